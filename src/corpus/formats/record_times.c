#include "corpus/formats/record_times.h"

#include "corpus/audio_probe.h"
#include "formats/fields.h"

#include <math.h>

/* Manifests round the duration of a whole file, some to whole seconds. */
constexpr double DURATION_TOLERANCE_SECONDS = 1;
/* Two times that differ by less are equal, allowing for rounding and codec padding. */
constexpr double TIME_TOLERANCE_SECONDS = 0.1;

typedef struct {
    sn_corpus_reader *reader;
    const char *audio_path;
    senone_error *error;
} time_parser;

/* Removes a unit such as " ms" from the end of `value`, and returns it. */
static sn_time_unit remove_unit_suffix(sn_span *value)
{
    size_t length = value->length;
    while (length > 0 && (value->text[length - 1] < '0' || value->text[length - 1] > '9'))
        length--;
    const sn_time_unit unit =
        sn_parse_time_unit(sn_span_trim(sn_span_slice(*value, length, value->length)));
    if (unit)
        value->length = length;
    return unit;
}

static bool fail_with_cell(const time_parser *parser, const sn_record_cell *cell, const char *cause)
{
    return sn_fail(parser->error, SENONE_ERROR_FORMAT, "\"%.*s\" is \"%.*s\"%s",
                   SN_QUOTE(cell->column.name), SN_QUOTE(cell->value), cause);
}

static bool parse_time(const time_parser *parser, const sn_record_cell *cell, double *seconds)
{
    static const double unit_seconds[] = {
        [SN_UNIT_UNSPECIFIED] = 1,     [SN_UNIT_SECONDS] = 1,  [SN_UNIT_MILLISECONDS] = 1e-3,
        [SN_UNIT_MICROSECONDS] = 1e-6, [SN_UNIT_MINUTES] = 60, [SN_UNIT_HOURS] = 3600};
    sn_span value = cell->value;
    const sn_time_unit suffix_unit = remove_unit_suffix(&value);
    const sn_time_unit unit = suffix_unit ? suffix_unit : cell->column.unit;
    size_t separator_count = 0;
    for (size_t i = 0; i < value.length; i++)
        separator_count += value.text[i] == ':' || value.text[i] == ';';
    if (unit == SN_UNIT_FRAMES || separator_count > 2)
        return fail_with_cell(parser, cell,
                              ", which counts frames at an unknown rate; convert it to seconds");
    if (unit <= SN_UNIT_SECONDS
            ? !sn_parse_timestamp(value, seconds)
            : !sn_parse_number(value, seconds) || !(*seconds >= 0) || *seconds > 1e15)
        return fail_with_cell(parser, cell,
                              unit <= SN_UNIT_SECONDS
                                  ? "; expected a time such as 12.5 or 0:00:12.5"
                                  : "; expected a nonnegative number, without separators");
    if (unit != SN_UNIT_SAMPLES) {
        *seconds *= unit_seconds[unit];
        return true;
    }
    const uint32_t sample_rate = sn_probe_sample_rate(parser->reader, parser->audio_path);
    *seconds /= SN_MAX(sample_rate, 1u);
    return sample_rate || parser->reader->options->is_text_only
           || sn_fail(parser->error, SENONE_ERROR_FORMAT,
                      "\"%.*s\" is in samples, but the sample rate of %s cannot be read",
                      SN_QUOTE(cell->column.name), parser->audio_path);
}

/* Sets `seconds` to the time in `field`, or to NaN if it is absent or -1, which denotes the end of
 * the file. */
static bool parse_field(const time_parser *parser, const sn_manifest_record *record,
                        sn_manifest_field field, double *seconds)
{
    const sn_record_cell *cell = &record->cells[field], *secondary = &record->secondary[field];
    double number;
    *seconds = NAN;
    if (cell->value.length == 0
        || (field != SN_FIELD_START && sn_parse_number(cell->value, &number) && number == -1))
        return true;
    if (!parse_time(parser, cell, seconds))
        return false;
    return secondary->value.length == 0 || field == SN_FIELD_DURATION
           || !parse_time(parser, secondary, &number)
           || fabs(number - *seconds) < TIME_TOLERANCE_SECONDS
           || sn_fail(parser->error, SENONE_ERROR_FORMAT,
                      "\"%.*s\" is %.*s but \"%.*s\" is %.*s; rename the one that is not a time in "
                      "the audio file",
                      SN_QUOTE(cell->column.name), SN_QUOTE(cell->value),
                      SN_QUOTE(secondary->column.name), SN_QUOTE(secondary->value));
}

/* Rescales a range that exceeds `duration` because it is in milliseconds or, as in SpeechBrain's
 * manifests, in samples. */
static bool infer_range_unit(const time_parser *parser, const sn_manifest_record *record,
                             double duration, sn_audio_source *audio)
{
    const double rates[] = {1000, sn_probe_sample_rate(parser->reader, audio->path)};
    for (size_t i = 0; i < SN_COUNT(rates) && !record->cells[SN_FIELD_END].column.unit; i++)
        if (rates[i] > 0
            && fabs((audio->end - audio->start) / rates[i] - duration) < TIME_TOLERANCE_SECONDS) {
            audio->start /= rates[i];
            audio->end /= rates[i];
            return true;
        }
    return parser->reader->options->is_text_only
           || fail_with_cell(parser, &record->cells[SN_FIELD_DURATION],
                             ", which is less than the end minus the start; add their unit to "
                             "their names, as in \"start_ms\" or \"start_sample\"");
}

/* Returns true if `audio` has a range without a unit that ends after twice the length of its
 * file, as when it is in milliseconds or samples. Ranges of a usual length do not cause the file to
 * be opened. */
static bool is_range_in_unknown_unit(const time_parser *parser, const sn_record_cell *last_cell,
                                     const sn_audio_source *audio)
{
    constexpr double MIN_SUSPECT_SECONDS = 100;
    const double duration = audio->end - audio->start;
    double number;
    return duration >= MIN_SUSPECT_SECONDS && !last_cell->column.unit
           && !parser->reader->options->is_text_only && sn_parse_number(last_cell->value, &number)
           && sn_probe_sample_rate(parser->reader, audio->path) > 0
           && !sn_probe_is_longer_than(parser->reader, audio->path, audio->end / 2);
}

/* A duration without a start usually describes the whole file. It selects audio only if the file is
 * longer. */
static void apply_lone_duration(sn_manifest *manifest, const sn_column *column, double duration,
                                sn_corpus_entry *entry)
{
    if (!(duration > 0) || manifest->reader->options->is_text_only
        || !sn_probe_is_longer_than(manifest->reader, entry->audio.path,
                                    duration + DURATION_TOLERANCE_SECONDS))
        return;
    entry->audio.end = duration;
    entry->is_sole_utterance = true;
    sn_corpus_reader_add_warning(
        manifest->reader,
        "%s: where \"%.*s\" is shorter than the audio file, only that much is read; rename it to "
        "read whole files",
        manifest->path, SN_QUOTE(column->name));
}

/* Returns true if the file is exactly as long as the range, which therefore refers to the recording
 * that the file was cut from, as in the Hugging Face copies of GigaSpeech and AMI. */
static bool is_extracted_clip(sn_manifest *manifest, const sn_audio_source *audio)
{
    const double duration = audio->end - audio->start;
    const bool is_same_file =
        manifest->previous_audio_path && strcmp(manifest->previous_audio_path, audio->path) == 0;
    manifest->previous_audio_path = audio->path;
    return !is_same_file && audio->start > 2 * TIME_TOLERANCE_SECONDS
           && duration > TIME_TOLERANCE_SECONDS
           && !sn_probe_is_longer_than(manifest->reader, audio->path,
                                       duration + TIME_TOLERANCE_SECONDS)
           && sn_probe_is_longer_than(manifest->reader, audio->path,
                                      duration - TIME_TOLERANCE_SECONDS);
}

/* Beside an onset, and without an end, "offset" is the end, as in sound event annotations. */
static bool has_onset_and_offset(const sn_manifest_record *record)
{
    return sn_contains_keyword(record->cells[SN_FIELD_START].column.name, "onset")
           && sn_contains_keyword(record->secondary[SN_FIELD_START].column.name, "offset")
           && !record->cells[SN_FIELD_END].value.text;
}

bool sn_read_record_times(sn_manifest *manifest, const sn_manifest_record *record,
                          sn_corpus_entry *entry, senone_error *error)
{
    sn_audio_source *audio = &entry->audio;
    const time_parser parser = {manifest->reader, audio->path, error};
    sn_manifest_record corrected_record;
    if (has_onset_and_offset(record)) {
        corrected_record = *record;
        corrected_record.cells[SN_FIELD_END] = record->secondary[SN_FIELD_START];
        corrected_record.secondary[SN_FIELD_START] = (sn_record_cell){};
        record = &corrected_record;
    }
    double start, end, duration;
    if (!parse_field(&parser, record, SN_FIELD_START, &start)
        || !parse_field(&parser, record, SN_FIELD_END, &end))
        return false;
    if (!parse_field(&parser, record, SN_FIELD_DURATION, &duration)) {
        if (!isnan(start) && isnan(end))
            return false;
        duration = NAN; /* the range does not depend on it */
    }
    if (isnan(start) && isnan(end)) {
        apply_lone_duration(manifest, &record->cells[SN_FIELD_DURATION].column, duration, entry);
        return true;
    }
    audio->start = isnan(start) ? 0 : start;
    const sn_record_cell *last_cell = &record->cells[isnan(end) ? SN_FIELD_DURATION : SN_FIELD_END];
    end = isnan(end) ? audio->start + duration : end;
    if (end <= audio->start)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "times must have the end after the start, but \"%.*s\" is \"%.*s\"",
                       SN_QUOTE(last_cell->column.name), SN_QUOTE(last_cell->value));
    audio->end = isnan(end) ? 0 : end;
    if (!isnan(start) && duration > 0 && end - start > duration + DURATION_TOLERANCE_SECONDS
        && !infer_range_unit(&parser, record, duration, audio))
        return false;
    if (is_extracted_clip(manifest, audio)) {
        entry->time_origin = entry->recording.length ? -audio->start : 0;
        audio->start = audio->end = 0;
    }
    return !is_range_in_unknown_unit(&parser, last_cell, audio)
           || fail_with_cell(&parser, last_cell,
                             ", which in seconds is far beyond the end of the audio; add the unit "
                             "to the names, as in \"end_ms\" or \"end_sample\"");
}
