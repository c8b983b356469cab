/* Streams that write gzip or xz. */
#ifndef SN_BASE_COMPRESSION_H
#define SN_BASE_COMPRESSION_H

#include <stdio.h>

typedef enum { SN_COMPRESSION_NONE, SN_COMPRESSION_GZIP, SN_COMPRESSION_XZ } sn_compression;

/* Returns the compression that the extension of `path` names, ignoring ASCII case. */
sn_compression sn_get_path_compression(const char *path);

/* Compresses the data written to `stream`. Zero-initialize before use. */
typedef struct {
    FILE *stream;
    struct sn_encoder *encoder;
} sn_compressor;

/* Opens `compressor->stream`, which writes to the borrowed `destination`. `compression` is gzip or
 * xz. Returns false, with errno set, on failure. */
[[nodiscard]] bool sn_compressor_open(sn_compressor *compressor, sn_compression compression,
                                      FILE *destination);
/* Writes the pending data and the format's trailer. Returns false, with errno set, on failure. */
[[nodiscard]] bool sn_compressor_finish(sn_compressor *compressor);
/* Releases `compressor`. Without sn_compressor_finish, readers detect the output as truncated. */
void sn_compressor_close(sn_compressor *compressor);

#endif
