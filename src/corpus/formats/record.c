#include "corpus/formats/record.h"

#include "corpus/audio_probe.h"
#include "corpus/formats/formats.h"
#include "corpus/formats/record_times.h"
#include "formats/fields.h"

#include <math.h>

constexpr uint32_t MAX_REPORTED_COLUMNS = 20;
constexpr double MAX_CHANNEL_NUMBER = 1024;

static void record_ignored_column(sn_manifest *manifest, sn_span name)
{
    if (name.length > 0 && manifest->ignored_names.count < MAX_REPORTED_COLUMNS)
        sn_corpus_reader_check_allocation(
            manifest->reader,
            sn_symbol_table_add(&manifest->ignored_names, name.text, name.length) != SN_NONE);
}

void sn_manifest_set_cell(sn_manifest *manifest, sn_manifest_record *record,
                          const sn_column *column, sn_span value)
{
    const sn_record_cell cell = {*column, value};
    if (column->field >= SN_FIELD_COUNT) {
        if (column->field == SN_FIELD_UNKNOWN && value.length > 0)
            record_ignored_column(manifest, column->name);
        if (column->suspected_field < SN_FIELD_COUNT)
            record->suspected[column->suspected_field] = cell;
        return;
    }
    sn_record_cell *preferred = &record->cells[column->field];
    const bool is_empty_selector = column->field >= SN_FIELD_START && preferred->value.length == 0;
    if (!preferred->value.text || is_empty_selector
        || (column->rank < preferred->column.rank
            && (column->field < SN_FIELD_START || value.length > 0))) {
        record->secondary[column->field] = *preferred;
        *preferred = cell;
    } else {
        record->secondary[column->field] = cell;
    }
}

static void report_secondary_columns(sn_manifest *manifest, const sn_manifest_record *record)
{
    static const char *const field_names[] = {
        [SN_FIELD_AUDIO] = "audio file",    [SN_FIELD_TEXT] = "text",
        [SN_FIELD_SPEAKER] = "speaker",     [SN_FIELD_ID] = "id",
        [SN_FIELD_RECORDING] = "recording", [SN_FIELD_CHANNEL] = "channel"};
    for (size_t field = 0; field < SN_COUNT(field_names); field++) {
        const sn_record_cell *cell = &record->cells[field], *secondary = &record->secondary[field];
        if (field_names[field] && secondary->value.length > 0
            && !sn_are_spans_equal(cell->value, secondary->value))
            sn_corpus_reader_add_warning(
                manifest->reader, "%s: the %s is read from \"%.*s\", and \"%.*s\" is ignored",
                manifest->path, field_names[field], SN_QUOTE(cell->column.name),
                SN_QUOTE(secondary->column.name));
    }
}

/* Fails if an unknown column may be the only source of a time or of the channel. */
static bool check_suspected_columns(const sn_manifest_record *record, senone_error *error)
{
    static const char *const field_names[SN_FIELD_COUNT] = {
        [SN_FIELD_START] = "start", [SN_FIELD_END] = "end", [SN_FIELD_CHANNEL] = "channel"};
    for (size_t field = SN_FIELD_START; field < SN_FIELD_COUNT; field++) {
        const sn_record_cell *cell = &record->suspected[field];
        double seconds;
        if (cell->value.length > 0 && !record->cells[field].value.text
            && sn_parse_timestamp(cell->value, &seconds))
            return sn_fail(error, SENONE_ERROR_FORMAT,
                           "\"%.*s\" may select part of the audio; rename it \"%s\" if it does, or "
                           "remove it",
                           SN_QUOTE(cell->column.name), field_names[field]);
    }
    return true;
}

static bool read_channel(sn_manifest *manifest, const sn_record_cell *cell,
                         sn_pending_entry *pending, senone_error *error)
{
    sn_audio_source *audio = &pending->entry.audio;
    double number;
    if (cell->value.length == 0
        || sn_find_in_word_list("all both mix mono stereo average", cell->value))
        return true;
    if (sn_parse_number(cell->value, &number) && number >= 0 && number <= MAX_CHANNEL_NUMBER
        && number == floor(number)) {
        audio->channel = (uint32_t)number;
        pending->has_channel_number = true;
        manifest->is_zero_based |= audio->channel == 0 || cell->column.is_zero_based;
        manifest->max_channel_number = SN_MAX(manifest->max_channel_number, audio->channel);
        return true;
    }
    if ((audio->channel = sn_parse_channel_label(cell->value))) {
        if (cell->value.length == 1)
            pending->entry.channel_name = cell->value;
        return true;
    }
    /* In a mono file, a value such as the name of a broadcaster can select nothing. */
    return !sn_probe_is_multichannel(manifest->reader, audio->path)
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "\"%.*s\" is \"%.*s\"; expected a number, A, B, left or right. If it is not "
                      "an audio channel, rename it",
                      SN_QUOTE(cell->column.name), SN_QUOTE(cell->value));
}

static bool resolve_audio_path(sn_manifest *manifest, sn_span name, sn_corpus_entry *entry,
                               senone_error *error)
{
    static const char *const search_directories[] = {"",     "clips/", "wavs/",
                                                     "wav/", "audio/", nullptr};
    sn_corpus_reader *reader = manifest->reader;
    if (name.length > 1 && name.text[0] == '"' && name.text[name.length - 1] == '"')
        name = (sn_span){name.text + 1, name.length - 2}; /* unparsed CSV quotes */
    const char *path =
        name.length ? sn_path_resolve_audio(reader, sn_path_get_directory(reader, manifest->path),
                                            search_directories, name)
                    : "";
    entry->audio.path = path;
    /* A title or total row has neither a transcript nor a file name. */
    return (path[0]
            && (entry->text.length || sn_path_get_extension(path)[0] || sn_path_is_file(path)))
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "no audio file is specified; set its \"path\", or delete the line");
}

/* Copies the spans of `pending`, which outlives its record, and appends it. */
static void defer_entry(sn_manifest *manifest, sn_pending_entry pending)
{
    sn_corpus_entry *entry = &pending.entry;
    sn_span *spans[] = {&entry->id, &entry->speaker, &entry->text, &entry->recording,
                        &entry->channel_name};
    for (size_t i = 0; i < SN_COUNT(spans); i++)
        if (spans[i]->text)
            spans[i]->text =
                sn_arena_copy_string(&manifest->reader->scratch, spans[i]->text, spans[i]->length);
    sn_corpus_reader_check_allocation(manifest->reader,
                                      SN_PUSH(manifest->pending_entries, pending));
}

void sn_manifest_add_record(sn_manifest *manifest, const sn_manifest_record *record)
{
    const sn_record_cell *cells = record->cells;
    const bool has_times = cells[SN_FIELD_START].value.length || cells[SN_FIELD_END].value.length;
    sn_pending_entry pending = {
        .entry = {.id = cells[SN_FIELD_ID].value,
                  .speaker = cells[SN_FIELD_SPEAKER].value,
                  .text = cells[SN_FIELD_TEXT].value,
                  .recording = has_times ? cells[SN_FIELD_RECORDING].value : (sn_span){},
                  .manifest_path = manifest->path,
                  .line_number = record->line_number}};
    senone_error error;
    report_secondary_columns(manifest, record);
    if (!resolve_audio_path(manifest, cells[SN_FIELD_AUDIO].value, &pending.entry, &error)
        || !check_suspected_columns(record, &error)
        || !sn_read_record_times(manifest, record, &pending.entry, &error)
        || !read_channel(manifest, &cells[SN_FIELD_CHANNEL], &pending, &error))
        sn_corpus_reader_add_diagnostic(manifest->reader, "%s:%zu: %s", manifest->path,
                                        record->line_number, error.message);
    else if (pending.has_channel_number || manifest->pending_entries.count > 0)
        defer_entry(manifest, pending);
    else
        sn_corpus_reader_add_entry(manifest->reader, &pending.entry);
}

static void add_pending_entries(sn_manifest *manifest)
{
    sn_corpus_reader *reader = manifest->reader;
    /* If every number is the first channel of a mono file, the column selects nothing. */
    bool is_selecting = manifest->max_channel_number + manifest->is_zero_based > 1;
    for (size_t i = 0; !is_selecting && i < manifest->pending_entries.count; i++)
        is_selecting =
            sn_probe_is_multichannel(reader, manifest->pending_entries.items[i].entry.audio.path);
    if (is_selecting && !manifest->is_zero_based && manifest->max_channel_number == 1)
        sn_corpus_reader_add_warning(
            reader, "%s: channel 1 is read as the first channel; write B for the second",
            manifest->path);
    for (size_t i = 0; i < manifest->pending_entries.count; i++) {
        sn_pending_entry *pending = &manifest->pending_entries.items[i];
        uint32_t *channel = &pending->entry.audio.channel;
        if (pending->has_channel_number)
            *channel = is_selecting ? *channel + manifest->is_zero_based : 0;
        sn_corpus_reader_add_entry(reader, &pending->entry);
    }
}

void sn_manifest_finish(sn_manifest *manifest)
{
    add_pending_entries(manifest);
    const char *names = "";
    for (uint32_t i = 0; i < manifest->ignored_names.count; i++)
        names =
            sn_corpus_reader_format_string(manifest->reader, "%s%s\"%.40s\"", names, i ? ", " : "",
                                           sn_symbol_table_get_name(&manifest->ignored_names, i));
    if (names[0])
        sn_corpus_reader_add_warning(manifest->reader,
                                     "%s: these fields are not recognized and are ignored: %s",
                                     manifest->path, names);
    sn_symbol_table_free(&manifest->ignored_names);
    SN_FREE_ARRAYS(&manifest->pending_entries);
}
