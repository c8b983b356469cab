#include "corpus/formats/directory_listing.h"

#include "corpus/formats/formats.h"
#include "formats/extensions.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

/* A file is classified by at least this many lines and bytes. */
constexpr size_t MIN_SAMPLED_LINES = 60;
constexpr size_t MIN_SAMPLED_BYTES = 1 << 14;

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_paths(sn_path_list *paths)
{
    if (paths->count > 1)
        qsort(paths->items, paths->count, sizeof *paths->items, compare_paths);
}

sn_directory_listing sn_list_directory(sn_corpus_reader *reader, const char *path)
{
    sn_directory_listing directory = {
        .path = sn_path_has_suffix(path, "/")
                    ? path
                    : sn_corpus_reader_format_string(reader, "%s/", path)};
    DIR *stream = opendir(directory.path);
    if (!stream) {
        sn_corpus_reader_check_allocation(reader, errno != ENOMEM);
        sn_corpus_reader_add_diagnostic(reader, "cannot open %s: %s", directory.path,
                                        strerror(errno));
        return directory;
    }
    for (const struct dirent *entry; (entry = readdir(stream));) {
        const char *entry_path =
            sn_corpus_reader_format_string(reader, "%s%s", directory.path, entry->d_name);
        struct stat status;
        if (entry->d_name[0] == '.') {
            /* A name that starts with "._" holds the macOS metadata of another file. */
            if (entry->d_name[1] != '_' && sn_path_is_audio(entry_path))
                sn_corpus_reader_add_warning(reader, "%s is skipped, because it is hidden",
                                             entry_path);
        } else if (entry->d_type == DT_REG || stat(entry_path, &status) != 0
                   || S_ISREG(status.st_mode)) {
            /* A dangling symbolic link counts as a file, so that it is reported. */
            sn_corpus_reader_check_allocation(reader, SN_PUSH(directory.files, entry_path));
        } else if (S_ISDIR(status.st_mode)) {
            sn_corpus_reader_check_allocation(reader,
                                              SN_PUSH(directory.subdirectories, entry_path));
        }
    }
    closedir(stream);
    sort_paths(&directory.files);
    sort_paths(&directory.subdirectories);
    return directory;
}

void sn_directory_listing_free(sn_directory_listing *directory)
{
    SN_FREE_ARRAYS(&directory->files, &directory->subdirectories);
}

static bool is_manifest_file(sn_corpus_reader *reader, const char *path)
{
    sn_corpus_format_reader *format_reader = sn_find_corpus_format_reader(path);
    if (format_reader == sn_read_kaldi || sn_path_has_suffix(path, ".fileids"))
        return true;
    if ((format_reader != sn_read_table && format_reader != sn_read_json)
        || sn_get_transcript_extension(path).format == SN_TRANSCRIPT_PLAIN)
        return false;
    SN_AUTO_ARRAY sn_chars leading_text = {};
    senone_error error = {};
    sn_line_reader *line_reader = sn_line_reader_open(path, reader->options->encoding, &error);
    for (sn_span line; line_reader
                       && (sn_line_reader_get_line_number(line_reader) < MIN_SAMPLED_LINES
                           || leading_text.count < MIN_SAMPLED_BYTES)
                       && sn_line_reader_read(line_reader, &line);)
        sn_corpus_reader_check_allocation(reader,
                                          sn_chars_append(&leading_text, line.text, line.length)
                                              && sn_chars_append(&leading_text, "\n", 1));
    sn_line_reader_close(line_reader, &error);
    sn_corpus_reader_check_allocation(reader, error.status != SENONE_ERROR_MEMORY);
    const sn_span text = {leading_text.items, leading_text.count};
    /* If transcripts are required, an unreadable file is treated as the manifest, so that its error
     * is reported. */
    const bool is_unreadable = leading_text.count == 0 && error.status != SENONE_OK;
    if (is_unreadable && !reader->options->requires_text)
        sn_corpus_reader_add_error(reader, &error);
    const bool is_manifest =
        leading_text.count == 0          ? is_unreadable && reader->options->requires_text
        : format_reader == sn_read_table ? sn_table_is_manifest(reader, path, text)
                                         : sn_json_file_is_manifest(reader, path, text);
    return is_manifest;
}

static void find_manifests(sn_corpus_reader *reader, const sn_directory_listing *directory,
                           sn_path_list *manifest_paths)
{
    for (size_t i = 0; i < directory->files.count; i++)
        if (is_manifest_file(reader, directory->files.items[i]))
            sn_corpus_reader_check_allocation(reader,
                                              SN_PUSH(*manifest_paths, directory->files.items[i]));
}

static void find_sphinx_manifests(sn_corpus_reader *reader, const sn_directory_listing *directory,
                                  sn_path_list *manifest_paths)
{
    for (size_t i = 0; i < directory->subdirectories.count; i++) {
        if (strcmp(sn_path_get_basename(directory->subdirectories.items[i]), "etc") != 0)
            continue;
        sn_directory_listing etc = sn_list_directory(reader, directory->subdirectories.items[i]);
        find_manifests(reader, &etc, manifest_paths);
        sn_directory_listing_free(&etc);
    }
}

/* Reports audio files that `manifest_path` omits. An automatically selected manifest may be an
 * unrelated file, such as earlier recognition results. */
static void report_unlisted_audio(sn_corpus_reader *reader, const sn_directory_listing *directory,
                                  const char *manifest_path, size_t first_utterance)
{
    const sn_corpus *corpus = reader->corpus;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table listed_stems = {};
    for (size_t i = first_utterance; i < corpus->utterances.count; i++) {
        const sn_span name =
            sn_span_from_string(sn_path_get_basename(corpus->utterances.items[i].audio.path));
        sn_corpus_reader_check_allocation(
            reader, sn_symbol_table_add(&listed_stems, name.text,
                                        (size_t)(sn_path_get_extension(name.text) - name.text))
                        != SN_NONE);
    }
    size_t unlisted_count = 0;
    const char *example = nullptr;
    for (size_t i = 0; listed_stems.count > 0 && i < directory->files.count; i++) {
        const char *name = sn_path_get_basename(directory->files.items[i]);
        if (sn_path_is_audio(name)
            && sn_symbol_table_find(&listed_stems, name,
                                    (size_t)(sn_path_get_extension(name) - name))
                   == SN_NONE
            && unlisted_count++ == 0)
            example = name;
    }
    if (example)
        sn_corpus_reader_add_diagnostic(
            reader,
            "%s omits %zu of the recordings in its directory, such as %s; specify either the "
            "manifest or the recordings as the input",
            manifest_path, unlisted_count, example);
}

/* Reads the only manifest, or the one whose name conventionally denotes the whole corpus. Other
 * manifests are likely to be training and test subsets, so the user must select one. */
static void read_default_manifest(sn_corpus_reader *reader, const sn_directory_listing *directory,
                                  const sn_path_list *manifest_paths)
{
    static const char *const default_names[] = {
        "wav.scp",           "manifest.tsv",  "manifest.csv",
        "manifest.jsonl",    "manifest.json", "metadata.csv",
        "metadata.jsonl",    "validated.tsv", "supervisions.jsonl.gz",
        "supervisions.jsonl"};
    const char *default_path = nullptr;
    for (size_t name_index = 0; name_index < SN_COUNT(default_names) && !default_path; name_index++)
        for (size_t i = 0; i < manifest_paths->count; i++)
            if (strcmp(sn_path_get_basename(manifest_paths->items[i]), default_names[name_index])
                == 0)
                default_path = manifest_paths->items[i];
    if (default_path || manifest_paths->count == 1) {
        const char *manifest_path = default_path ? default_path : manifest_paths->items[0];
        const size_t first_utterance = reader->corpus->utterances.count,
                     initial_diagnostic_count = reader->corpus->diagnostics.count;
        sn_corpus_reader_begin_corpus(reader);
        sn_find_corpus_format_reader(manifest_path)(reader, manifest_path);
        if (!default_path && !reader->options->is_text_only
            && reader->corpus->diagnostics.count == initial_diagnostic_count
            && !sn_corpus_reader_has_failed(reader))
            report_unlisted_audio(reader, directory, manifest_path, first_utterance);
    } else {
        sn_corpus_reader_add_diagnostic(
            reader, "%s contains %zu manifests; specify one, such as %s or %s", directory->path,
            manifest_paths->count, manifest_paths->items[0],
            manifest_paths->items[manifest_paths->count - 1]);
    }
}

bool sn_read_directory_manifest(sn_corpus_reader *reader, const sn_directory_listing *directory)
{
    SN_AUTO_ARRAY sn_path_list manifest_paths = {};
    find_manifests(reader, directory, &manifest_paths);
    if (manifest_paths.count == 0)
        find_sphinx_manifests(reader, directory, &manifest_paths);
    if (manifest_paths.count > 0)
        read_default_manifest(reader, directory, &manifest_paths);
    return manifest_paths.count > 0;
}
