/* The destination of transcripts: one stream, or one file per recording in a directory. */
#include "api/sidecar_guard.h"
#include "base/compression.h"
#include "base/output_stamp.h"
#include "formats/writers/writers.h"
#include "lm/grammar/jsgf.h"

#include <errno.h>
#include <sys/stat.h>

struct senone_sink {
    senone_format format;
    bool has_multiple_recordings;
    sn_chars path;           /* of the current file; empty for standard output */
    size_t directory_length; /* of the output directory prefix of `path`; 0 if there is none */
    senone_output *output;
    sn_transcript_writer writer;
    sn_symbol_table input_files, written_files; /* sets of (device, inode) pairs */
    sn_sidecar_guard sidecar_guard;
    bool may_overwrite;
};

senone_sink_options senone_sink_defaults(void)
{
    return (senone_sink_options){.format = SENONE_FORMAT_TEXT};
}

/* Returns true if the file at `path` is in `files`. With `should_insert`, inserts it if it exists,
 * and returns false only on allocation failure. */
static bool find_or_insert_file(sn_symbol_table *files, const char *path, bool should_insert)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return should_insert;
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    return (should_insert ? sn_symbol_table_add(files, (const char *)identity, sizeof identity)
                          : sn_symbol_table_find(files, (const char *)identity, sizeof identity))
           != SN_NONE;
}

/* Creates each directory of `sink->path` whose slash is at or after `start_offset`. Rejects a
 * symbolic link below the output directory, as it could point outside. */
static bool create_directories(senone_sink *sink, size_t start_offset, senone_error *error)
{
    char *path = sink->path.items;
    for (char *slash = path + start_offset; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        struct stat status;
        const bool is_subdirectory = (size_t)(slash - path) >= sink->directory_length;
        if (mkdir(path, 0777) == 0)
            continue;
        const int error_number = errno == EEXIST ? ENOTDIR : errno;
        if ((is_subdirectory ? lstat : stat)(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
            sn_error_set(error, SENONE_ERROR_IO, "cannot create the directory %s: %s", path,
                         strerror(error_number));
            *slash = '/';
            return false;
        }
    }
    return true;
}

static bool open_file(senone_sink *sink, senone_error *error)
{
    sink->output = senone_output_open(sink->path.count ? sink->path.items : nullptr, error);
    sink->writer = (sn_transcript_writer){
        .stream = sink->output ? senone_output_stream(sink->output) : nullptr,
        .with_id = sink->writer.with_id,
        .joins_parts = !sink->has_multiple_recordings};
    return sink->output != nullptr;
}

static bool resolve_destination(senone_sink *sink, const char *path, senone_error *error)
{
    const sn_output_format *format = &sn_output_formats[sink->format];
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    const bool is_directory = exists ? S_ISDIR(status.st_mode) : sn_path_has_suffix(path, "/");
    const bool requires_directory = sink->has_multiple_recordings && format->is_single_recording;
    if (requires_directory && !is_directory
        && (!path[0] || exists || sn_path_has_suffix(path, format->extension)
            || sn_get_path_compression(path) != SN_COMPRESSION_NONE))
        return sn_fail(
            error, SENONE_ERROR_ARGUMENT,
            "a %s file contains one recording, but the input has several; specify -o DIRECTORY",
            format->extension);
    if (!sn_chars_append(&sink->path, path, strlen(path)))
        return sn_fail_memory(error);
    if (!is_directory && !requires_directory)
        return open_file(sink, error);
    if (!sn_path_has_suffix(path, "/") && !sn_chars_append(&sink->path, "/", 1))
        return sn_fail_memory(error);
    sink->directory_length = sink->path.count;
    sink->writer.with_id = false;
    return create_directories(sink, 1, error);
}

senone_sink *senone_sink_open(const senone_sink_options *options, senone_error *error)
{
    if (!sn_check_output_format(options->format, error))
        return nullptr;
    senone_sink *sink = calloc(1, sizeof *sink);
    if (!sink) {
        sn_fail_memory(error);
        return nullptr;
    }
    sink->format = options->format;
    sink->has_multiple_recordings = options->several;
    sink->writer.with_id = options->with_id || options->several;
    const bool has_path = options->path && strcmp(options->path, "-") != 0;
    if (resolve_destination(sink, has_path ? options->path : "", error))
        return sink;
    senone_sink_discard(sink);
    return nullptr;
}

bool senone_sink_protect(senone_sink *sink, const char *input, senone_error *error)
{
    if (sink->directory_length == 0)
        return senone_output_differs(sink->path.items, input, error);
    return !input || find_or_insert_file(&sink->input_files, input, true) || sn_fail_memory(error);
}

bool senone_sink_protect_grammar(senone_sink *sink, const char *grammar, senone_error *error)
{
    if (!grammar || sink->path.count == 0)
        return true;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table paths = {};
    bool ok = sn_jsgf_list_files(grammar, &paths, error);
    for (uint32_t i = 0; ok && i < paths.count; i++)
        ok = senone_sink_protect(sink, sn_symbol_table_get_name(&paths, i), error);
    return ok;
}

void senone_sink_allow_overwrite(senone_sink *sink)
{
    sink->may_overwrite = true;
}

static bool check_not_transcript(senone_sink *sink, senone_error *error)
{
    return sink->may_overwrite || sink->path.count == 0
           || sn_sidecar_guard_check(&sink->sidecar_guard, sink->path.items, error);
}

/* Appends `id` to `path`. Slashes create subdirectories; empty components and leading dots are
 * replaced by underscores. */
static bool append_id(sn_chars *path, const char *id)
{
    const size_t start = path->count;
    if (!sn_chars_append(path, id, strlen(id)))
        return false;
    for (char *cursor = path->items + start; *cursor; cursor++)
        if ((uint8_t)*cursor < ' ' || *cursor == '\\'
            || (cursor[-1] == '/' && (*cursor == '.' || *cursor == '/')))
            *cursor = '_';
    return path->items[path->count - 1] != '/' || sn_chars_append(path, "_", 1);
}

/* Sets `sink->path` for `id`. Adds a "~N" suffix if the file was already written, as two ids can
 * collide after sanitization or on a case-insensitive file system. */
static bool build_file_path(senone_sink *sink, const char *id)
{
    sink->path.count = sink->directory_length;
    if (!append_id(&sink->path, id ? id : ""))
        return false;
    const size_t stem_length = sink->path.count;
    const char *extension = sn_output_formats[sink->format].extension;
    bool ok = sn_chars_append(&sink->path, extension, strlen(extension));
    for (uint32_t duplicate_number = 2;
         ok && find_or_insert_file(&sink->written_files, sink->path.items, false);
         duplicate_number++) {
        char suffix[32];
        sink->path.count = stem_length;
        ok = sn_chars_append(
            &sink->path, suffix,
            (size_t)snprintf(suffix, sizeof suffix, "~%u%s", duplicate_number, extension));
    }
    return ok;
}

static bool open_file_in_directory(senone_sink *sink, const char *id, senone_error *error)
{
    if (!build_file_path(sink, id))
        return sn_fail_memory(error);
    const char *path = sink->path.items;
    struct stat status;
    /* A corpus directory lists the output of an earlier run among its transcripts. */
    if (find_or_insert_file(&sink->input_files, path, false) && !sn_is_unmodified_output(path))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "%s is an input and is not replaced; specify another output directory",
                       path);
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return sn_fail(error, SENONE_ERROR_IO, "cannot write %s: it is not a regular file", path);
    return check_not_transcript(sink, error)
           && create_directories(sink, sink->directory_length, error) && open_file(sink, error);
}

bool senone_sink_write(senone_sink *sink, const senone_transcript *transcript, senone_error *error)
{
    if (!sink->output ? !open_file_in_directory(sink, transcript->id, error)
                      : sink->writer.transcript_count == 0 && !check_not_transcript(sink, error))
        return false;
    const bool ok =
        sn_write_transcript(&sink->writer, sink->format, transcript, error)
        && ((fflush(sink->writer.stream) == 0 && !ferror(sink->writer.stream))
            || sn_fail(error, SENONE_ERROR_IO, "cannot write %s: %s",
                       sink->path.count ? sink->path.items : "standard output", strerror(errno)));
    if (sink->directory_length == 0 || !sink->has_multiple_recordings)
        return ok;
    senone_output *finished = sink->output;
    sink->output = nullptr;
    if (!ok)
        senone_output_discard(finished);
    return ok && senone_output_commit(finished, error)
           && (find_or_insert_file(&sink->written_files, sink->path.items, true)
               || sn_fail_memory(error));
}

bool senone_sink_commit(senone_sink *sink, senone_error *error)
{
    bool ok = true;
    if (sink->output && sink->writer.transcript_count > 0) {
        sn_finish_transcripts(&sink->writer);
        ok = senone_output_commit(sink->output, error);
        sink->output = nullptr;
    }
    senone_sink_discard(sink);
    return ok;
}

void senone_sink_discard(senone_sink *sink)
{
    if (!sink)
        return;
    sink->writer.stream = nullptr;
    sn_finish_transcripts(&sink->writer);
    senone_output_discard(sink->output);
    SN_FREE_ARRAYS(&sink->path);
    sn_symbol_table_free(&sink->input_files);
    sn_symbol_table_free(&sink->written_files);
    sn_sidecar_guard_free(&sink->sidecar_guard);
    free(sink);
}
