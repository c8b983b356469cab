/* A Kaldi data directory: wav.scp, text, and optionally utt2spk, segments and
 * reco2file_and_channel. */
#include "corpus/audio_probe.h"
#include "corpus/formats/audio_command.h"
#include "corpus/formats/columns.h"
#include "corpus/formats/key_value_file.h"
#include "formats/fields.h"

#include <math.h>

typedef struct {
    sn_corpus_reader *reader;
    const char *directory;
    sn_key_value_file recordings, segments, texts, speakers, channels;
} kaldi_data_directory;

/* Names `recording` and its channel as reco2file_and_channel does. The label selects the channel
 * too, if wav.scp does not. */
static void apply_channel_label(kaldi_data_directory *data, sn_span key, sn_corpus_entry *recording)
{
    const sn_key_value_line *line = sn_key_value_file_use_key(&data->channels, key);
    if (!line)
        return;
    sn_span remaining = line->value;
    if (sn_read_field(&remaining, &recording->recording)
        && sn_read_field(&remaining, &recording->channel_name) && !recording->audio.channel
        && sn_probe_is_multichannel(data->reader, recording->audio.path))
        recording->audio.channel = sn_parse_channel_label(recording->channel_name);
}

/* Returns the audio and names of the wav.scp entry `line`. On failure, adds a diagnostic and
 * returns an entry without an audio path. */
static sn_corpus_entry read_recording(kaldi_data_directory *data, const sn_key_value_line *line)
{
    sn_corpus_reader *reader = data->reader;
    const sn_span source = line->value;
    sn_corpus_entry recording = {};
    senone_error error;
    if (source.length > 0
        && sn_resolve_recipe_audio(reader, data->recordings.path, source,
                                   source.text[source.length - 1] == '|', &recording.audio,
                                   &error)) {
        recording.time_origin = recording.audio.start;
    } else if (reader->options->is_text_only) {
        recording.audio = (sn_audio_source){.path = ""};
    } else {
        sn_corpus_reader_add_diagnostic(
            reader, "%s:%zu: \"%.*s\" %s%s", data->recordings.path, line->line_number,
            SN_QUOTE(line->key), source.length ? "is a command pipeline; " : "has no audio; ",
            source.length ? error.message : "give the path of an audio file");
        return (sn_corpus_entry){};
    }
    if (data->segments.path || recording.audio.start > 0 || recording.audio.end > 0
        || recording.audio.channel)
        recording.recording = line->key;
    apply_channel_label(data, line->key, &recording);
    return recording;
}

/* Returns the 1-based channel of a zero-based number or a letter, or 0 if `label` is neither. */
static uint32_t parse_segment_channel(sn_span label)
{
    double number;
    if (!sn_parse_number(label, &number))
        return sn_parse_channel_label(label);
    return number >= 0 && number < UINT16_MAX && number == floor(number) ? (uint32_t)number + 1 : 0;
}

/* Sets `entry` from `recording start end [channel]`. An end of -1 is the end of the recording. On
 * failure, returns false after a diagnostic for this line or for its recording. */
static bool read_segment(kaldi_data_directory *data, const sn_key_value_line *line,
                         const sn_corpus_entry *recordings, sn_corpus_entry *entry)
{
    sn_span remaining = line->value, fields[5];
    const size_t field_count = sn_read_fields(&remaining, fields, SN_COUNT(fields));
    const uint32_t channel = field_count == 4 ? parse_segment_channel(fields[3]) : 0;
    double start, end = 0, number;
    if (!(field_count == 3 || channel) || !sn_parse_timestamp(fields[1], &start)
        || !((sn_parse_number(fields[2], &number) && number == -1)
             || (sn_parse_timestamp(fields[2], &end) && end > start))) {
        sn_corpus_reader_add_diagnostic(
            data->reader,
            "%s:%zu: expected \"utterance recording start end [channel]\", in seconds and with "
            "the end after the start; found \"%.*s\"",
            data->segments.path, line->line_number, SN_QUOTE(line->value));
        return false;
    }
    const sn_key_value_line *recording = sn_key_value_file_use_key(&data->recordings, fields[0]);
    if (!recording) {
        sn_corpus_reader_add_diagnostic(data->reader, "%s:%zu: the recording \"%.*s\" is not in %s",
                                        data->segments.path, line->line_number, SN_QUOTE(fields[0]),
                                        data->recordings.path);
        return false;
    }
    *entry = recordings[recording - data->recordings.lines.items];
    senone_error error;
    if (sn_audio_source_select_range(&entry->audio, start, end, &error)
        && sn_audio_source_select_channel(&entry->audio, channel, &error))
        return entry->audio.path != nullptr;
    sn_corpus_reader_add_diagnostic(data->reader, "%s:%zu: %s", data->segments.path,
                                    line->line_number, error.message);
    return false;
}

static void add_utterances(kaldi_data_directory *data)
{
    const bool has_segments = data->segments.path != nullptr;
    const size_t recording_count = has_segments ? data->recordings.lines.count : 0;
    sn_corpus_entry *recordings = SN_NEW(&data->reader->scratch, sn_corpus_entry, recording_count);
    if (!recordings)
        return;
    for (size_t i = 0; i < recording_count; i++)
        recordings[i] = read_recording(data, &data->recordings.lines.items[i]);
    const sn_key_value_file *manifest = has_segments ? &data->segments : &data->recordings;
    for (size_t i = 0; i < manifest->lines.count; i++) {
        const sn_key_value_line *line = &manifest->lines.items[i];
        const sn_key_value_line *text = sn_key_value_file_use_key(&data->texts, line->key);
        const sn_key_value_line *speaker = sn_key_value_file_use_key(&data->speakers, line->key);
        sn_corpus_entry entry = has_segments ? (sn_corpus_entry){} : read_recording(data, line);
        if (has_segments ? !read_segment(data, line, recordings, &entry) : !entry.audio.path)
            continue;
        entry.id = line->key;
        entry.speaker = speaker ? speaker->value : (sn_span){};
        entry.text = text ? text->value : (sn_span){};
        entry.manifest_path = manifest->path;
        entry.line_number = line->line_number;
        sn_corpus_reader_add_entry(data->reader, &entry);
    }
    sn_key_value_file_report_unused(&data->texts, data->reader, manifest->path);
}

static bool load_data_file(kaldi_data_directory *data, sn_key_value_file *file, const char *name,
                           bool is_required)
{
    const char *path = sn_corpus_reader_format_string(data->reader, "%s%s", data->directory, name);
    return (!is_required && !sn_path_is_file(path))
           || sn_key_value_file_load(file, data->reader, path, sn_split_leading_key);
}

void sn_read_kaldi(sn_corpus_reader *reader, const char *path)
{
    kaldi_data_directory data = {.reader = reader,
                                 .directory = sn_path_get_directory(reader, path)};
    bool ok = load_data_file(&data, &data.recordings, sn_path_get_basename(path), true);
    ok &= load_data_file(&data, &data.texts, "text", reader->options->requires_text);
    ok &= load_data_file(&data, &data.segments, "segments", false);
    ok &= load_data_file(&data, &data.speakers, "utt2spk", false);
    ok &= load_data_file(&data, &data.channels, "reco2file_and_channel", false);
    if (ok)
        add_utterances(&data);
    sn_key_value_file_free(&data.recordings);
    sn_key_value_file_free(&data.segments);
    sn_key_value_file_free(&data.texts);
    sn_key_value_file_free(&data.speakers);
    sn_key_value_file_free(&data.channels);
}
