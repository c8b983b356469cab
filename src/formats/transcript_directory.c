#include "formats/transcript_directory.h"

#include "base/path.h"
#include "formats/extensions.h"
#include "formats/fields.h"

#include <errno.h>
#include <fts.h>

static int compare_stems(sn_span first, sn_span second)
{
    const int order = memcmp(first.text, second.text, SN_MIN(first.length, second.length));
    return order ? order : (first.length > second.length) - (first.length < second.length);
}

static int compare_files(const void *a, const void *b)
{
    const sn_listed_transcript *first = a, *second = b;
    const int order = compare_stems(first->stem, second->stem);
    if (order)
        return order;
    const uint32_t first_rank = sn_get_transcript_extension(first->path).rank,
                   second_rank = sn_get_transcript_extension(second->path).rank;
    return first_rank != second_rank ? (first_rank < second_rank ? -1 : 1)
                                     : strcmp(first->path, second->path);
}

/* `prefix_length` is that of the listed directory's path. */
static bool add_file(sn_transcript_listing *listing, const FTSENT *entry, size_t prefix_length)
{
    const sn_transcript_extension extension = sn_get_transcript_extension(entry->fts_name);
    const sn_span name = {entry->fts_name, extension.stem_length};
    if (!extension.format || sn_matches_keyword(name, "README")
        || sn_matches_keyword(name, "LICENSE"))
        return true;
    const char *path = sn_arena_copy_string(&listing->arena, entry->fts_path, entry->fts_pathlen);
    if (!path)
        return false;
    sn_span stem = {path, entry->fts_pathlen - entry->fts_namelen + extension.stem_length};
    stem = sn_skip_bytes(stem, prefix_length);
    sn_consume_prefix(&stem, "/");
    return SN_PUSH(listing->files, (sn_listed_transcript){path, stem});
}

static bool fail_to_list(const char *path, int error_number, senone_error *error)
{
    return error_number == ENOMEM ? sn_fail_memory(error)
                                  : sn_fail(error, SENONE_ERROR_IO, "cannot open %s: %s", path,
                                            strerror(error_number));
}

static bool traverse(sn_transcript_listing *listing, FTS *tree, const char *directory,
                     senone_error *error)
{
    size_t prefix_length = 0;
    for (FTSENT *entry; (errno = 0, entry = fts_read(tree));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR
                 || entry->fts_info == FTS_NS)
            return fail_to_list(entry->fts_path, entry->fts_errno, error);
        else if (entry->fts_level == 0)
            prefix_length = entry->fts_pathlen - sn_path_has_suffix(entry->fts_path, "/");
        /* A dangling symbolic link is listed, so that reading it reports the error. */
        else if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE)
                 && !add_file(listing, entry, prefix_length))
            return sn_fail_memory(error);
    }
    return errno == 0 || fail_to_list(directory, errno, error);
}

bool sn_list_transcripts(sn_transcript_listing *listing, const char *directory, senone_error *error)
{
    char *const roots[] = {sn_arena_copy_string(&listing->arena, directory, strlen(directory)),
                           nullptr};
    FTS *tree = roots[0] ? fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, nullptr) : nullptr;
    if (!tree)
        return fail_to_list(directory, roots[0] ? errno : ENOMEM, error);
    const bool ok = traverse(listing, tree, directory, error);
    fts_close(tree);
    sn_listed_transcript *files = listing->files.items;
    if (!ok || listing->files.count == 0)
        return ok;
    qsort(files, listing->files.count, sizeof *files, compare_files);
    size_t last = 0;
    for (size_t i = 1; i < listing->files.count; i++)
        if (!sn_are_spans_equal(files[i].stem, files[last].stem))
            files[++last] = files[i];
    listing->files.count = last + 1;
    return true;
}

void sn_transcript_listing_free(sn_transcript_listing *listing)
{
    SN_FREE_ARRAYS(&listing->files);
    sn_arena_free(&listing->arena);
}
