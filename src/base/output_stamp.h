/* Distinguishes Senone's own output from a file that a user wrote or edited. */
#ifndef SN_BASE_OUTPUT_STAMP_H
#define SN_BASE_OUTPUT_STAMP_H

/* Records the size and modification time of the complete file `descriptor` in an extended
 * attribute. On a file system without extended attributes, the file stays unstamped. */
void sn_stamp_output(int descriptor);
/* Returns true if `path` has a stamp and has not been modified since. */
bool sn_is_unmodified_output(const char *path);

#endif
