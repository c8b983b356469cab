/* Reads the bytes of a file, decompressing gzip and xz, which are detected from the content. */
#ifndef SN_TEXT_DECOMPRESSOR_H
#define SN_TEXT_DECOMPRESSOR_H

#include "base/error.h"

#include <stddef.h>

constexpr size_t SN_DECOMPRESSOR_CHUNK_BYTES = 1 << 16;

typedef struct sn_decompressor sn_decompressor;

/* Opens `path` ("-" for standard input). Messages call it `name`, which is borrowed. Returns a
 * decompressor to close, or nullptr on failure. */
[[nodiscard]] sn_decompressor *sn_decompressor_open(const char *path, const char *name,
                                                    senone_error *error);
/* Reads the next chunk into `chunk`. `*size` is less than its capacity only at the end of the data.
 */
[[nodiscard]] bool sn_decompressor_read(sn_decompressor *decompressor,
                                        char chunk[SN_DECOMPRESSOR_CHUNK_BYTES], size_t *size,
                                        senone_error *error);
/* Frees `decompressor`, which may be nullptr. */
void sn_decompressor_close(sn_decompressor *decompressor);

#endif
