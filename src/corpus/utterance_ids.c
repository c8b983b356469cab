/* Each utterance has a unique id path, such as /data/talks/monday/intro. Its id is the shortest
 * suffix of that path that no other utterance shares. */
#include "corpus/utterance_ids.h"

#include "corpus/path_resolution.h"

#include <math.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

const char *sn_sanitize_id(sn_corpus_reader *reader, sn_span text)
{
    char *field = SN_NEW(&reader->scratch, char, text.length + 1), *output = field;
    for (int32_t offset = 0; field && offset < (int32_t)text.length;) {
        const int32_t start = offset;
        UChar32 character;
        U8_NEXT((const uint8_t *)text.text, offset, (int32_t)text.length, character);
        if (character < 0 || character == 0xfeff || u_isUWhiteSpace(character)
            || u_iscntrl(character))
            *output++ = '_';
        else
            output = mempcpy(output, text.text + start, (size_t)(offset - start));
    }
    return field ? field : "";
}

static sn_utterance_id_path make_manifest_id_path(sn_corpus_reader *reader,
                                                  const sn_corpus_entry *entry)
{
    const char *manifest_prefix = sn_path_make_absolute(reader, entry->manifest_path);
    const bool is_kaldi = sn_path_has_suffix(manifest_prefix, "/wav.scp")
                          || sn_path_has_suffix(manifest_prefix, "/segments");
    manifest_prefix = is_kaldi ? sn_path_get_directory(reader, manifest_prefix)
                               : sn_path_replace_extension(reader, manifest_prefix, "/");
    manifest_prefix = sn_sanitize_id(reader, sn_span_from_string(manifest_prefix));
    return (sn_utterance_id_path){sn_corpus_reader_format_string(reader, "%s%s", manifest_prefix,
                                                                 sn_sanitize_id(reader, entry->id)),
                                  strlen(manifest_prefix)};
}

/* Returns an id path whose id is the file name of `absolute_path`. */
static sn_utterance_id_path make_file_id_path(const char *absolute_path)
{
    const char *file_name = sn_path_get_basename(absolute_path); /* empty for the root directory */
    return (sn_utterance_id_path){absolute_path,
                                  *file_name ? (size_t)(file_name - absolute_path) : 0};
}

static sn_utterance_id_path make_audio_id_path(sn_corpus_reader *reader,
                                               const sn_corpus_entry *entry, bool with_extension)
{
    const sn_audio_source *audio = &entry->audio;
    if (strcmp(audio->path, "-") == 0)
        return (sn_utterance_id_path){"stdin", 0};
    const char *absolute_path = sn_path_make_absolute(reader, audio->path);
    if (!with_extension)
        absolute_path = sn_path_replace_extension(reader, absolute_path, "");
    if (audio->channel)
        absolute_path =
            sn_corpus_reader_format_string(reader, "%s-%u", absolute_path, audio->channel);
    if ((audio->start > 0 || audio->end > 0) && !entry->is_sole_utterance)
        absolute_path = sn_corpus_reader_format_string(reader, "%s-%08.0f", absolute_path,
                                                       rint(1000 * audio->start));
    return make_file_id_path(sn_sanitize_id(reader, sn_span_from_string(absolute_path)));
}

/* Appends the recording index of `entry`, which is SN_NONE unless it is part of an unnamed
 * recording. Returns false on allocation failure. */
static bool add_recording_index(sn_corpus_reader *reader, const sn_corpus_entry *entry)
{
    const sn_audio_source *audio = &entry->audio;
    if (entry->recording.length || !(audio->start > 0 || audio->end > 0 || audio->channel))
        return SN_PUSH(reader->recording_indices, SN_NONE);
    const char *path =
        make_audio_id_path(reader, &(sn_corpus_entry){.audio.path = audio->path}, false)
            .absolute_path;
    const uint32_t index = sn_symbol_table_add(&reader->recording_paths, path, strlen(path));
    return index != SN_NONE && SN_PUSH(reader->recording_indices, index);
}

static uint32_t find_id_path(const sn_corpus_reader *reader, sn_utterance_id_path id_path)
{
    return sn_symbol_table_find(&reader->id_path_table, id_path.absolute_path,
                                strlen(id_path.absolute_path));
}

bool sn_add_utterance_id_path(sn_corpus_reader *reader, const sn_corpus_entry *entry)
{
    sn_utterance_id_path id_path = entry->id.length ? make_manifest_id_path(reader, entry)
                                                    : make_audio_id_path(reader, entry, false);
    const uint32_t existing_index = find_id_path(reader, id_path);
    if (existing_index != SN_NONE && !sn_corpus_reader_has_failed(reader)) {
        const sn_utterance *first_utterance =
            &reader->corpus->utterances
                 .items[reader->first_utterance_indices.items[existing_index]];
        if (entry->id.length) {
            sn_corpus_reader_add_diagnostic(
                reader, "%s:%zu: the id \"%.*s\" is already used at %s", entry->manifest_path,
                entry->line_number, SN_QUOTE(entry->id),
                first_utterance->source_location ? first_utterance->source_location
                                                 : first_utterance->audio.path);
            return false;
        }
        const char *duplicate_path = id_path.absolute_path;
        if (strcmp(sn_path_get_extension(first_utterance->audio.path),
                   sn_path_get_extension(entry->audio.path))
            != 0)
            id_path = make_audio_id_path(reader, entry, true);
        while (find_id_path(reader, id_path) != SN_NONE && !sn_corpus_reader_has_failed(reader))
            id_path.absolute_path = sn_corpus_reader_format_string(
                reader, "%s~%u", duplicate_path, ++reader->duplicate_counts.items[existing_index]);
    }
    return !sn_corpus_reader_has_failed(reader)
           && sn_corpus_reader_check_allocation(
               reader,
               sn_symbol_table_add(&reader->id_path_table, id_path.absolute_path,
                                   strlen(id_path.absolute_path))
                       != SN_NONE
                   && SN_PUSH(reader->first_utterance_indices, (uint32_t)reader->id_paths.count)
                   && SN_PUSH(reader->duplicate_counts, 1) && SN_PUSH(reader->id_paths, id_path)
                   && add_recording_index(reader, entry));
}

/* Extends the id by one parent directory. The last extension is the whole path, which is unique. */
static void extend_id(sn_utterance_id_path *id_path)
{
    const char *slash = id_path->id_offset > 1
                            ? memrchr(id_path->absolute_path, '/', id_path->id_offset - 1)
                            : nullptr;
    id_path->id_offset = slash ? (size_t)(slash + 1 - id_path->absolute_path) : 0;
}

/* Extends each of the distinct `id_paths` until its id is unique. */
static void make_ids_unique(sn_corpus_reader *reader, sn_utterance_id_path *id_paths,
                            size_t path_count)
{
    size_t pending_count = path_count;
    uint32_t *pending_indices = SN_NEW(&reader->scratch, uint32_t, pending_count);
    uint32_t *suffix_ids = SN_NEW(&reader->scratch, uint32_t, pending_count);
    SN_AUTO(sn_symbol_table_free) sn_symbol_table suffixes = {};
    SN_AUTO_ARRAY sn_indices use_counts = {};
    for (uint32_t i = 0; pending_indices && i < pending_count; i++)
        pending_indices[i] = i;
    while (pending_count > 0 && pending_indices && suffix_ids
           && !sn_corpus_reader_has_failed(reader)) {
        for (size_t i = 0; i < pending_count && !sn_corpus_reader_has_failed(reader); i++) {
            const sn_utterance_id_path *id_path = &id_paths[pending_indices[i]];
            const sn_span suffix = sn_span_from_string(id_path->absolute_path + id_path->id_offset);
            suffix_ids[i] = sn_symbol_table_add(&suffixes, suffix.text, suffix.length);
            if (sn_corpus_reader_check_allocation(
                    reader, suffix_ids[i] != SN_NONE
                                && (suffix_ids[i] < use_counts.count || SN_PUSH(use_counts, 0))))
                use_counts.items[suffix_ids[i]]++;
        }
        size_t next_pending_count = 0;
        for (size_t i = 0;
             i < pending_count && use_counts.items && !sn_corpus_reader_has_failed(reader); i++) {
            sn_utterance_id_path *id_path = &id_paths[pending_indices[i]];
            if (use_counts.items[suffix_ids[i]] > 1 && id_path->id_offset > 0) {
                extend_id(id_path);
                pending_indices[next_pending_count++] = pending_indices[i];
            }
        }
        pending_count = next_pending_count;
    }
}

static const char *copy_id(sn_corpus_reader *reader, sn_utterance_id_path id_path)
{
    return sn_corpus_reader_copy_string(
        reader, sn_span_from_string(id_path.absolute_path + id_path.id_offset));
}

void sn_assign_utterance_ids(sn_corpus_reader *reader)
{
    const uint32_t recording_count = reader->recording_paths.count;
    sn_utterance_id_path *recordings =
        SN_NEW(&reader->scratch, sn_utterance_id_path, recording_count);
    if (!recordings || sn_corpus_reader_has_failed(reader))
        return;
    for (uint32_t i = 0; i < recording_count; i++)
        recordings[i] = make_file_id_path(sn_symbol_table_get_name(&reader->recording_paths, i));
    make_ids_unique(reader, recordings, recording_count);
    make_ids_unique(reader, reader->id_paths.items, reader->id_paths.count);
    for (size_t i = 0; i < reader->id_paths.count; i++) {
        sn_utterance *utterance = &reader->corpus->utterances.items[i];
        utterance->id = copy_id(reader, reader->id_paths.items[i]);
        if (reader->recording_indices.items[i] != SN_NONE)
            utterance->recording = copy_id(reader, recordings[reader->recording_indices.items[i]]);
    }
}
