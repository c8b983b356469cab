/* File path utilities. */
#ifndef SN_BASE_PATH_H
#define SN_BASE_PATH_H

#include "base/error.h"

/* Like tolower, but independent of the locale. */
static inline char sn_to_ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Returns the part of `path` after its last slash. */
const char *sn_path_get_basename(const char *path);
/* Returns the extension in `path`, including the dot, or the end of `path` if it has none. */
const char *sn_path_get_extension(const char *path);
/* Returns whether `path` ends with `suffix`, ignoring ASCII case. */
bool sn_path_has_suffix(const char *path, const char *suffix);
/* Returns whether sn_path_has_suffix is true for any of `suffixes`. */
bool sn_path_has_any_suffix(const char *path, const char *const *suffixes, size_t suffix_count);
/* Returns whether `path` exists and is not a directory. */
bool sn_path_is_file(const char *path);

#endif
