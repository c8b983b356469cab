/* Reads a directory tree: first its manifests, then the media files that none of them lists. */
#include "base/index_map.h"
#include "corpus/formats/columns.h"
#include "corpus/formats/directory_listing.h"
#include "corpus/formats/formats.h"
#include "formats/extensions.h"
#include "formats/fields.h"

#include <sys/stat.h>

constexpr size_t MAX_REPORTED_FILES = 100;

typedef struct {
    sn_directory_listing listing;
    bool has_manifest;                     /* in itself or in a directory above it */
    size_t first_utterance, end_utterance; /* read from its unlisted files */
} visited_directory;

typedef struct {
    sn_corpus_reader *reader;
    SN_ARRAY(visited_directory) directories; /* in depth-first order, from the root */
    sn_index_map visited_ids;                /* guards against symbolic link cycles */
    sn_symbol_table listed_files;            /* the keys of the audio files in the manifests */
    sn_chars key_directory, key;             /* see make_file_key */
    uint64_t key_directory_id;
    size_t omitted_count;
} directory_search;

/* Returns a hash of the device and inode of `path`, or 0 if it does not exist. */
static uint64_t get_directory_id(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino ^ status.st_dev * 0x9e3779b97f4a7c15u : 0;
}

static bool mark_visited(directory_search *search, const char *path)
{
    const uint64_t id = get_directory_id(path);
    if (id == 0)
        return true;
    uint32_t *visit_marker = sn_index_map_find_or_insert(&search->visited_ids, id);
    if (!visit_marker)
        return sn_corpus_reader_check_allocation(search->reader, false);
    const bool is_first_visit = *visit_marker == SN_NONE;
    *visit_marker = 1;
    return is_first_visit;
}

static bool read_librispeech_chapters(sn_corpus_reader *reader, const sn_path_list *files)
{
    bool has_chapter = false;
    for (size_t i = 0; i < files->count; i++)
        if (sn_find_corpus_format_reader(files->items[i]) == sn_read_librispeech) {
            sn_read_librispeech(reader, files->items[i]);
            has_chapter = true;
        }
    return has_chapter;
}

/* Lists the tree at `path` and reads its manifests, except those below another manifest. */
static void visit_directory(directory_search *search, const char *path, bool has_manifest)
{
    sn_corpus_reader *reader = search->reader;
    if (sn_corpus_reader_has_failed(reader) || !mark_visited(search, path))
        return;
    visited_directory directory = {.listing = sn_list_directory(reader, path)};
    has_manifest = has_manifest || sn_read_directory_manifest(reader, &directory.listing);
    directory.has_manifest =
        has_manifest || read_librispeech_chapters(reader, &directory.listing.files);
    if (!sn_corpus_reader_check_allocation(reader, SN_PUSH(search->directories, directory)))
        sn_directory_listing_free(&directory.listing);
    for (size_t i = 0; i < directory.listing.subdirectories.count; i++)
        visit_directory(search, directory.listing.subdirectories.items[i], has_manifest);
}

/* Returns true if `files` has a transcript in another format than CTM. */
static bool has_non_ctm_transcript(const sn_path_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        const sn_transcript_format format = sn_get_transcript_extension(files->items[i]).format;
        if (format != SN_TRANSCRIPT_AUTO && format != SN_TRANSCRIPT_CTM)
            return true;
    }
    return false;
}

/* Reads the files of `format`, STM or CTM, and returns true if there are any. */
static bool read_nist_files(directory_search *search, sn_transcript_format format)
{
    bool has_file = false;
    for (size_t i = 0; i < search->directories.count; i++) {
        const sn_path_list *files = &search->directories.items[i].listing.files;
        if (search->directories.items[i].has_manifest)
            continue;
        for (size_t j = 0; j < files->count; j++)
            if (sn_get_transcript_extension(files->items[j]).format == format) {
                sn_read_nist(search->reader, files->items[j]);
                has_file = true;
            }
    }
    return has_file;
}

/* A CTM file is often an earlier recognition result, so it is read only if a transcript is required
 * and the tree has no other. */
static void read_nist_transcripts(directory_search *search)
{
    if (read_nist_files(search, SN_TRANSCRIPT_STM) || !search->reader->options->requires_text)
        return;
    for (size_t i = 0; i < search->directories.count; i++)
        if (search->directories.items[i].has_manifest
            || has_non_ctm_transcript(&search->directories.items[i].listing.files))
            return;
    read_nist_files(search, SN_TRANSCRIPT_CTM);
}

/* Returns the id of the directory of `path` followed by its file name, which is the same for every
 * spelling of the directory. The result is valid until the next call. */
static sn_span make_file_key(directory_search *search, const char *path)
{
    const char *name = sn_path_get_basename(path);
    const sn_span directory =
        name > path ? (sn_span){path, (size_t)(name - path)} : sn_span_from_string(".");
    bool ok = true;
    if (search->key_directory.count == 0
        || !sn_span_equals(directory, search->key_directory.items)) {
        search->key_directory.count = 0;
        ok = sn_chars_append(&search->key_directory, directory.text, directory.length);
        search->key_directory_id = ok ? get_directory_id(search->key_directory.items) : 0;
    }
    search->key.count = 0;
    ok = ok
         && sn_chars_append(&search->key, (const char *)&search->key_directory_id,
                            sizeof search->key_directory_id)
         && sn_chars_append(&search->key, name, strlen(name));
    return sn_corpus_reader_check_allocation(search->reader, ok)
               ? (sn_span){search->key.items, search->key.count}
               : sn_span_from_string("");
}

static void index_listed_files(directory_search *search, size_t first_utterance)
{
    const sn_corpus *corpus = search->reader->corpus;
    for (size_t i = first_utterance; i < corpus->utterances.count; i++) {
        const sn_span key = make_file_key(search, corpus->utterances.items[i].audio.path);
        sn_corpus_reader_check_allocation(
            search->reader,
            sn_symbol_table_add(&search->listed_files, key.text, key.length) != SN_NONE);
    }
}

static void remove_listed_files(directory_search *search, sn_path_list *files)
{
    if (search->listed_files.count == 0)
        return;
    size_t retained_count = 0;
    for (size_t i = 0; i < files->count; i++) {
        const sn_span key = make_file_key(search, files->items[i]);
        if (sn_symbol_table_find(&search->listed_files, key.text, key.length) == SN_NONE)
            files->items[retained_count++] = files->items[i];
    }
    files->count = retained_count;
}

static bool has_media_extension(const char *path)
{
    return sn_path_is_audio(path) || sn_path_is_unsupported_media(path);
}

/* Returns true if the contents of `path` are audio or video, but its extension is not. */
static bool is_misnamed_media(const char *path)
{
    static const char non_media_extensions[] =
        ".csv .tsv .md .xml .html .pdf .jpg .jpeg .png .heic .heif .avif .npy .npz .pt .mfc .ark "
        ".gz .zip .phn .wrd .senone";
    return !has_media_extension(path)
           && sn_get_transcript_extension(path).format == SN_TRANSCRIPT_AUTO
           && !sn_find_in_word_list(non_media_extensions,
                                    sn_span_from_string(sn_path_get_extension(path)))
           && sn_file_has_audio_signature(path);
}

static void report_omitted_files(directory_search *search, const sn_path_list *files)
{
    for (size_t i = 0; i < files->count && !search->reader->options->is_text_only; i++)
        if ((has_media_extension(files->items[i]) || is_misnamed_media(files->items[i]))
            && ++search->omitted_count <= MAX_REPORTED_FILES)
            sn_corpus_reader_add_warning(search->reader,
                                         "%s is skipped: the manifest has no valid entry for it",
                                         files->items[i]);
}

static void read_unlisted_files(sn_corpus_reader *reader, const sn_path_list *files)
{
    sn_read_unlisted_files(reader, files->items, files->count);
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i];
        if (is_misnamed_media(path))
            sn_read_sidecar_transcript(reader, path);
        else if (sn_path_is_unsupported_media(path)
                 && sn_path_find_audio(reader, sn_path_replace_extension(reader, path, "")))
            sn_corpus_reader_add_warning(
                reader, "%s is skipped, because an audio file has the same base name", path);
    }
}

/* Returns `relative_path` without the components that cannot name a speaker. */
static sn_span get_directory_speaker(sn_corpus_reader *reader, const char *relative_path)
{
    static const char generic_names[] =
        "wav wavs wave flac mp3 sph audio audios clips recordings sounds speech data corpus train "
        "training dev test testing eval valid validation val";
    const char *speaker = "";
    for (sn_span remaining = sn_span_from_string(relative_path), component;
         sn_consume_until(&remaining, '/', &component);)
        if (!sn_find_in_word_list(generic_names, component))
            speaker =
                sn_corpus_reader_format_string(reader, "%s%s%.*s", speaker, speaker[0] ? "/" : "",
                                               (int)component.length, component.text);
    return sn_span_from_string(speaker);
}

static bool needs_speaker(const sn_utterance *utterance)
{
    return utterance->text && !utterance->speaker;
}

/* Labels transcribed files with their subdirectory, as the Montreal Forced Aligner does. A single
 * subdirectory may hold any number of speakers, so at least two must have such files. */
static void assign_directory_speakers(const directory_search *search)
{
    sn_corpus_reader *reader = search->reader;
    sn_utterance *utterances = reader->corpus->utterances.items;
    sn_span *speakers = SN_NEW(&reader->scratch, sn_span, search->directories.count);
    sn_span previous_speaker = {};
    bool has_several_speakers = false;
    for (size_t i = 1; speakers && i < search->directories.count; i++) {
        const visited_directory *directory = &search->directories.items[i];
        for (size_t j = directory->first_utterance;
             j < directory->end_utterance && !speakers[i].text; j++)
            if (needs_speaker(&utterances[j]))
                speakers[i] = get_directory_speaker(
                    reader,
                    directory->listing.path + strlen(search->directories.items[0].listing.path));
        if (speakers[i].length == 0)
            continue;
        has_several_speakers |=
            previous_speaker.length && !sn_are_spans_equal(previous_speaker, speakers[i]);
        previous_speaker = speakers[i];
    }
    for (size_t i = 1; has_several_speakers && i < search->directories.count; i++) {
        const visited_directory *directory = &search->directories.items[i];
        const char *speaker = sn_corpus_reader_copy_speaker(reader, speakers[i]);
        for (size_t j = directory->first_utterance; j < directory->end_utterance; j++)
            if (needs_speaker(&utterances[j]))
                utterances[j].speaker = speaker;
    }
}

void sn_read_directory(sn_corpus_reader *reader, const char *path)
{
    const size_t first_utterance = reader->corpus->utterances.count;
    directory_search search = {.reader = reader};
    visit_directory(&search, path, false);
    sn_corpus_reader_begin_corpus(reader);
    read_nist_transcripts(&search);
    if (!sn_corpus_reader_has_failed(reader))
        index_listed_files(&search, first_utterance);
    const bool has_listed_files = search.listed_files.count > 0;
    for (size_t i = 0; i < search.directories.count && !sn_corpus_reader_has_failed(reader); i++) {
        visited_directory *directory = &search.directories.items[i];
        remove_listed_files(&search, &directory->listing.files);
        directory->first_utterance = reader->corpus->utterances.count;
        if (!directory->has_manifest)
            read_unlisted_files(reader, &directory->listing.files);
        else if (has_listed_files) /* otherwise the manifest has failed as a whole */
            report_omitted_files(&search, &directory->listing.files);
        directory->end_utterance = reader->corpus->utterances.count;
    }
    if (search.omitted_count > MAX_REPORTED_FILES)
        sn_corpus_reader_add_warning(
            reader, "%s: %zu more media files are skipped, because no manifest lists them", path,
            search.omitted_count - MAX_REPORTED_FILES);
    if (!sn_corpus_reader_has_failed(reader))
        assign_directory_speakers(&search);
    for (size_t i = 0; i < search.directories.count; i++)
        sn_directory_listing_free(&search.directories.items[i].listing);
    SN_FREE_ARRAYS(&search.directories, &search.key_directory, &search.key);
    sn_index_map_free(&search.visited_ids);
    sn_symbol_table_free(&search.listed_files);
}
