/* Temporary files with no directory entry, which the kernel deletes when they are closed. */
#ifndef SN_BASE_TEMPORARY_FILE_H
#define SN_BASE_TEMPORARY_FILE_H

#include <sys/types.h>

/* Returns $TMPDIR, or `default_directory` if it is unset or empty. */
const char *sn_get_temporary_directory(const char *default_directory);

/* Opens an O_TMPFILE file with permissions `mode` in `directory`, for reading and writing; linkat
 * can give it a name later. Returns a close-on-exec descriptor that the caller owns, or -1 with
 * errno set, also when the file system does not support O_TMPFILE. */
[[nodiscard]] int sn_open_anonymous_file(const char *directory, mode_t mode);

/* Like sn_open_anonymous_file with mode 0600, but works on any file system: without O_TMPFILE it
 * creates a named file and unlinks it. */
[[nodiscard]] int sn_open_temporary_file(const char *directory);

#endif
