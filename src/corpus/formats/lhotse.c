#include "corpus/formats/lhotse.h"

#include "corpus/formats/audio_command.h"
#include "corpus/formats/columns.h"
#include "corpus/formats/formats.h"

#include <math.h>

static const char *get_string(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

sn_lhotse_kind sn_lhotse_get_kind(const char *path, const json_t *first_object)
{
    if (!json_object_get(first_object, "id"))
        return SN_LHOTSE_NONE;
    if (sn_path_has_suffix(get_string(first_object, "type"), "Cut")
        || json_is_array(json_object_get(first_object, "supervisions")))
        return SN_LHOTSE_CUTS;
    if (json_is_array(json_object_get(first_object, "sources"))
        && json_object_get(first_object, "sampling_rate"))
        return SN_LHOTSE_RECORDINGS;
    return json_object_get(first_object, "recording_id")
                   && strstr(sn_path_get_basename(path), "supervisions")
               ? SN_LHOTSE_SUPERVISIONS
               : SN_LHOTSE_NONE;
}

/* Returns the existing file whose name is that of `path` with `word` changed to `replacement`,
 * gzipped or not, or nullptr. */
static const char *find_paired_file(sn_corpus_reader *reader, const char *path, const char *word,
                                    const char *replacement)
{
    const char *match = strstr(sn_path_get_basename(path), word);
    if (!match)
        return nullptr;
    path = sn_corpus_reader_format_string(reader, "%.*s%s%s", (int)(match - path), path,
                                          replacement, match + strlen(word));
    if (!sn_path_is_file(path))
        path = sn_path_has_suffix(path, ".gz")
                   ? sn_path_replace_extension(reader, path, "")
                   : sn_corpus_reader_format_string(reader, "%s.gz", path);
    return sn_path_is_file(path) ? path : nullptr;
}

const char *sn_lhotse_find_supervisions(sn_corpus_reader *reader, const char *recordings_path)
{
    return find_paired_file(reader, recordings_path, "recordings", "supervisions");
}

/* Returns the 1-based position of `channel` in the list `channels`, or 0 if it is absent. */
static uint32_t find_channel(const json_t *channels, const json_t *channel)
{
    for (uint32_t i = 0; i < json_array_size(channels); i++)
        if (json_equal(json_array_get(channels, i), channel))
            return i + 1;
    return 0;
}

/* Returns the source of `recording` that holds `channel`, which is a number, a list or nullptr for
 * all channels, or nullptr if none does. Sets `file_channel` as in sn_audio_source. */
static const json_t *find_source(const json_t *recording, const json_t *channel,
                                 uint32_t *file_channel)
{
    const json_t *sources = json_object_get(recording, "sources");
    *file_channel = 0;
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        const json_t *channels = json_object_get(source, "channels");
        if (channel ? json_equal(channels, channel) : json_array_size(sources) == 1)
            return source;
        const uint32_t position = find_channel(channels, channel);
        if (position) {
            *file_channel = json_array_size(channels) > 1 ? position : 0;
            return source;
        }
    }
    return nullptr;
}

static bool check_transforms(const json_t *recording, senone_error *error)
{
    const json_t *transforms = json_object_get(recording, "transforms");
    for (size_t i = 0; i < json_array_size(transforms); i++) {
        const sn_span name = sn_span_from_string(get_string(json_array_get(transforms, i), "name"));
        if (!sn_find_in_word_list("resample volume", name))
            return sn_fail(error, SENONE_ERROR_FORMAT,
                           "the transform \"%.*s\" is not supported; use the manifest without "
                           "augmentation, or save its audio to files",
                           SN_QUOTE(name));
    }
    return true;
}

/* Sets the audio of `entry` to all of `channel` in `recording`. */
static bool select_recording(sn_corpus_reader *reader, const json_t *recording,
                             const json_t *channel, sn_corpus_entry *entry, senone_error *error)
{
    channel = json_array_size(channel) == 1 ? json_array_get(channel, 0) : channel;
    uint32_t file_channel;
    const json_t *source = find_source(recording, channel, &file_channel);
    const sn_span location = sn_span_from_string(get_string(source, "source"));
    const char *type = get_string(source, "type");
    const bool is_command = strcmp(type, "command") == 0;
    if (location.length == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "\"channel\" must be one channel of the recording \"%.80s\", or all "
                       "channels of one of its sources",
                       get_string(recording, "id"));
    if (!is_command && strcmp(type, "file") != 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "the source type \"%.80s\" is not supported; save the audio to a file",
                       type);
    if (json_array_size(json_object_get(recording, "sources")) > 1 && json_is_integer(channel))
        entry->channel_name = sn_span_from_string(sn_corpus_reader_format_string(
            reader, "%llu", (unsigned long long)json_integer_value(channel) + 1));
    if (!check_transforms(recording, error)
        || !sn_resolve_recipe_audio(reader, entry->manifest_path, location, is_command,
                                    &entry->audio, error))
        return false;
    entry->time_origin = entry->audio.start;
    return sn_audio_source_select_channel(&entry->audio, file_channel, error);
}

/* Narrows the audio of `entry` to the "start" and "duration" of `segment`, a supervision or a cut,
 * whose times are relative to `offset`, which is NaN if the enclosing cut has no valid start. */
static bool select_segment(const json_t *segment, double offset, sn_corpus_entry *entry,
                           senone_error *error)
{
    const json_t *start = json_object_get(segment, "start");
    const double start_time = offset + json_number_value(start),
                 end_time = start_time + json_number_value(json_object_get(segment, "duration"));
    char duration_text[SN_NUMBER_SIZE];
    if (isnan(offset))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "its cut's \"start\" is missing or not a number; expected seconds");
    if (!json_is_number(start) || !json_is_number(json_object_get(segment, "duration")))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "\"%s\" is missing or not a number; expected seconds",
                       json_is_number(start) ? "duration" : "start");
    if (end_time <= SN_MAX(start_time, 0))
        return sn_fail(
            error, SENONE_ERROR_FORMAT,
            "\"duration\" is %s, which selects no audio; expected a positive number of seconds",
            sn_format_number(duration_text, end_time - start_time, 3));
    return sn_audio_source_select_range(&entry->audio, SN_MAX(start_time, 0), end_time, error);
}

/* Adds `segment`, which is a supervision, a cut without supervisions or `recording` itself. */
static void add_segment(const sn_json_objects *objects, const json_t *recording,
                        const json_t *segment, double offset)
{
    sn_corpus_reader *reader = objects->reader;
    char id_buffer[SN_NUMBER_SIZE], speaker_buffer[SN_NUMBER_SIZE];
    const bool is_whole_recording = segment == recording;
    sn_corpus_entry entry = {
        .id = sn_json_format_scalar(json_object_get(segment, "id"), id_buffer),
        .speaker = sn_json_format_scalar(json_object_get(segment, "speaker"), speaker_buffer),
        .text = json_is_string(json_object_get(segment, "text"))
                    ? sn_span_from_string(get_string(segment, "text"))
                    : (sn_span){},
        .recording = sn_span_from_string(recording && !is_whole_recording
                                             ? get_string(recording, "id")
                                             : get_string(segment, "recording_id")),
        .manifest_path = objects->path,
        .line_number = objects->line_number};
    senone_error error;
    bool ok = recording ? select_recording(reader, recording, json_object_get(segment, "channel"),
                                           &entry, &error)
                        : sn_fail(&error, SENONE_ERROR_FORMAT,
                                  "its recording \"%.*s\" is missing from the manifests",
                                  SN_QUOTE(entry.recording));
    if (!ok && reader->options->is_text_only) {
        entry.audio = (sn_audio_source){.path = ""};
        ok = true;
    }
    if (ok && (is_whole_recording || select_segment(segment, offset, &entry, &error)))
        sn_corpus_reader_add_entry(reader, &entry);
    else
        sn_corpus_reader_add_diagnostic(reader, "%s:%zu: \"%.80s\": %s", objects->path,
                                        objects->line_number, get_string(segment, "id"),
                                        error.message);
}

static void add_cut(const sn_json_objects *cuts)
{
    const json_t *cut = cuts->object, *recording = json_object_get(cut, "recording"),
                 *supervisions = json_object_get(cut, "supervisions");
    const sn_span type = sn_span_from_string(get_string(cut, "type"));
    if (type.length && !sn_find_in_word_list("monocut multicut cut", type)) {
        sn_corpus_reader_add_diagnostic(
            cuts->reader,
            "%s:%zu: the cut type \"%.*s\" is not supported; save its audio to a file", cuts->path,
            cuts->line_number, SN_QUOTE(type));
        return;
    }
    if (json_array_size(supervisions) == 0)
        add_segment(cuts, recording, cut, 0);
    const json_t *start = json_object_get(cut, "start");
    for (size_t i = 0; i < json_array_size(supervisions); i++)
        add_segment(cuts, recording, json_array_get(supervisions, i),
                    json_is_number(start) ? json_number_value(start) : NAN);
}

/* Returns an iterator over the file at `path`; it is empty if `path` is nullptr or unreadable. */
static sn_json_objects load_objects(sn_corpus_reader *reader, const char *path)
{
    sn_span text = {};
    const bool is_loaded = path && sn_corpus_reader_load_file(reader, path, &text);
    return sn_json_objects_create(reader, path, is_loaded ? text : (sn_span){});
}

static void add_supervisions(sn_json_objects *recordings, sn_json_objects *supervisions)
{
    sn_corpus_reader *reader = recordings->reader;
    json_auto_t *recordings_by_id = json_object();
    while (sn_json_objects_read(recordings)) {
        const char *id = get_string(recordings->object, "id");
        if (json_object_get(recordings_by_id, id))
            sn_corpus_reader_add_diagnostic(reader, "%s:%zu: the id \"%.80s\" is already used",
                                            recordings->path, recordings->line_number, id);
        else
            sn_corpus_reader_check_allocation(
                reader, json_object_set(recordings_by_id, id, recordings->object) == 0);
    }
    while (sn_json_objects_read(supervisions))
        add_segment(
            supervisions,
            json_object_get(recordings_by_id, get_string(supervisions->object, "recording_id")),
            supervisions->object, 0);
}

void sn_read_lhotse(sn_json_objects *objects, sn_lhotse_kind kind)
{
    sn_corpus_reader *reader = objects->reader;
    const char *paired_path =
        kind == SN_LHOTSE_RECORDINGS ? sn_lhotse_find_supervisions(reader, objects->path)
        : kind == SN_LHOTSE_SUPERVISIONS
            ? find_paired_file(reader, objects->path, "supervisions", "recordings")
            : nullptr;
    SN_AUTO(sn_json_objects_free) sn_json_objects paired = load_objects(reader, paired_path);
    if (kind == SN_LHOTSE_SUPERVISIONS && !paired_path && !reader->options->is_text_only)
        sn_corpus_reader_add_diagnostic(
            reader,
            "%s: its recordings are missing; expected a file of the same name with "
            "\"recordings\" in place of \"supervisions\"",
            objects->path);
    else if (kind == SN_LHOTSE_SUPERVISIONS)
        add_supervisions(&paired, objects);
    else if (paired_path)
        add_supervisions(objects, &paired);
    else
        while (sn_json_objects_read(objects))
            if (kind == SN_LHOTSE_CUTS)
                add_cut(objects);
            else
                add_segment(objects, objects->object, objects->object, 0);
}
