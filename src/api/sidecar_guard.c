#include "api/sidecar_guard.h"

#include "base/output_stamp.h"
#include "base/path.h"
#include "formats/extensions.h"

#include <senone/formats.h>

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static bool has_transcript_extension(const char *path)
{
    /* Annotations that are not read as sidecar transcripts. */
    static const char *const other_extensions[] = {".tsv", ".csv", ".text",
                                                   ".wrd", ".phn", ".rttm"};
    return sn_get_transcript_extension(path).format != SN_TRANSCRIPT_AUTO
           || sn_path_has_any_suffix(path, other_extensions, SN_COUNT(other_extensions));
}

/* Caches the audio files in the directory of `path`. Returns false on allocation failure. */
static bool add_audio_stems(sn_sidecar_guard *guard, const char *path)
{
    const size_t directory_length = (size_t)(sn_path_get_basename(path) - path);
    if (sn_symbol_table_find(&guard->directories, path, directory_length) != SN_NONE)
        return true;
    SN_AUTO_ARRAY sn_chars entry_path = {};
    if (!sn_chars_append(&entry_path, path, directory_length))
        return false;
    DIR *directory = opendir(directory_length ? entry_path.items : ".");
    if (!directory)
        return errno != ENOMEM;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(directory));) {
        entry_path.count = directory_length;
        ok = sn_chars_append(&entry_path, entry->d_name, strlen(entry->d_name));
        if (ok && senone_path_is_recording(entry_path.items)) {
            const char *stem = entry_path.items;
            ok = sn_symbol_table_add(&guard->audio_stems, stem,
                                     (size_t)(sn_path_get_extension(stem) - stem))
                 != SN_NONE;
        }
    }
    closedir(directory);
    return ok && sn_symbol_table_add(&guard->directories, path, directory_length) != SN_NONE;
}

/* Tries each dot, so that "a.en.srt" and "a.wav.txt" match "a.wav" as "a.txt" does. */
static bool check_not_sidecar(sn_sidecar_guard *guard, const char *path, senone_error *error)
{
    if (!has_transcript_extension(path))
        return true;
    if (!add_audio_stems(guard, path))
        return sn_fail_memory(error);
    for (const char *dot = sn_path_get_basename(path); (dot = strchr(dot, '.')); dot++)
        if (sn_symbol_table_find(&guard->audio_stems, path, (size_t)(dot - path)) != SN_NONE)
            return sn_fail(error, SENONE_ERROR_ARGUMENT,
                           "%s is the transcript of the recording beside it and is not replaced; "
                           "choose another output path, or give --overwrite",
                           path);
    return true;
}

bool sn_sidecar_guard_check(sn_sidecar_guard *guard, const char *path, senone_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0
        || sn_is_unmodified_output(path))
        return true;
    char target_path[PATH_MAX];
    const bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    return check_not_sidecar(guard, path, error)
           && (!is_link || !realpath(path, target_path)
               || check_not_sidecar(guard, target_path, error));
}

void sn_sidecar_guard_free(sn_sidecar_guard *guard)
{
    sn_symbol_table_free(&guard->directories);
    sn_symbol_table_free(&guard->audio_stems);
}

bool senone_output_check_not_transcript(const char *path, senone_error *error)
{
    SN_AUTO(sn_sidecar_guard_free) sn_sidecar_guard guard = {};
    return sn_sidecar_guard_check(&guard, path, error);
}
