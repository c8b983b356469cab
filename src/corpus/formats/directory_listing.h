/* Lists a directory and selects the manifest that describes it. */
#ifndef SN_CORPUS_FORMATS_DIRECTORY_LISTING_H
#define SN_CORPUS_FORMATS_DIRECTORY_LISTING_H

#include "corpus/reader.h"

typedef SN_ARRAY(const char *) sn_path_list;

/* The paths are in the reader's scratch arena, in byte order. */
typedef struct {
    const char *path; /* with a trailing slash */
    sn_path_list files, subdirectories;
} sn_directory_listing;

/* Returns the entries of the directory `path` that are not hidden, for sn_directory_listing_free.
 * Adds a diagnostic if it cannot be read. */
sn_directory_listing sn_list_directory(sn_corpus_reader *reader, const char *path);
/* Releases the arrays of `directory`. */
void sn_directory_listing_free(sn_directory_listing *directory);
/* Reads the manifest of `directory`, or adds a diagnostic if it has several. Returns false if it
 * has none. */
bool sn_read_directory_manifest(sn_corpus_reader *reader, const sn_directory_listing *directory);

#endif
