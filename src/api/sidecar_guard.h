/* Keeps an output from replacing a transcript that a user keeps beside its audio file. */
#ifndef SN_API_SIDECAR_GUARD_H
#define SN_API_SIDECAR_GUARD_H

#include "base/symbol_table.h"

/* Caches directory listings, so that each directory is read once. Zero-initialize before use. */
typedef struct {
    sn_symbol_table directories, audio_stems;
} sn_sidecar_guard;

/* Returns false and sets `error` if `path`, or its target, is a non-empty transcript with the base
 * name of an audio file in its directory, unless it is Senone's own unmodified output. */
[[nodiscard]] bool sn_sidecar_guard_check(sn_sidecar_guard *guard, const char *path,
                                          senone_error *error);
/* Releases the cache of `guard`. */
void sn_sidecar_guard_free(sn_sidecar_guard *guard);

#endif
