/* Path manipulation and audio file search. Results are in the reader's scratch arena. */
#ifndef SN_CORPUS_PATH_RESOLUTION_H
#define SN_CORPUS_PATH_RESOLUTION_H

#include "corpus/paths.h"
#include "corpus/reader.h"

/* Returns the directory of `path` with its trailing slash, or "" if it has none. */
const char *sn_path_get_directory(sn_corpus_reader *reader, const char *path);
/* Returns `path` with its extension replaced by `extension`. */
const char *sn_path_replace_extension(sn_corpus_reader *reader, const char *path,
                                      const char *extension);
/* Returns `path` as an absolute path without "." or ".." components. */
const char *sn_path_make_absolute(sn_corpus_reader *reader, const char *path);
/* Returns the existing file that is `stem` plus an audio extension, or nullptr. */
const char *sn_path_find_audio(sn_corpus_reader *reader, const char *stem);
/* Returns the path of the audio file `name`, which may lack its extension. Searches the
 * nullptr-terminated `search_directories`, which are relative to `directory`. If the file is not
 * found, returns its path in the first of them that exists. */
const char *sn_path_resolve_audio(sn_corpus_reader *reader, const char *directory,
                                  const char *const *search_directories, sn_span name);

#endif
