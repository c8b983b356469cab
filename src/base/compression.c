#include "base/compression.h"

#include "base/memory.h"
#include "base/path.h"

#define ZLIB_CONST
#include <errno.h>
#include <limits.h>
#include <lzma.h>
#include <zlib.h>

constexpr int GZIP_WINDOW_BITS = MAX_WBITS + 16; /* zlib writes a gzip header if 16 is added */
constexpr int GZIP_MEMORY_LEVEL = 8;             /* zlib's default */
constexpr uint32_t XZ_PRESET = 3;                /* needs 32 MiB; xz's default of 6 needs 94 MiB */

typedef struct sn_encoder {
    sn_compression compression;
    FILE *destination;
    z_stream gzip;
    lzma_stream xz;
    uint8_t buffer[1 << 16];
} sn_encoder;

sn_compression sn_get_path_compression(const char *path)
{
    return sn_path_has_suffix(path, ".gz")   ? SN_COMPRESSION_GZIP
           : sn_path_has_suffix(path, ".xz") ? SN_COMPRESSION_XZ
                                             : SN_COMPRESSION_NONE;
}

static bool write_buffer(sn_encoder *encoder, size_t unused_size)
{
    const size_t size = sizeof encoder->buffer - unused_size;
    return fwrite(encoder->buffer, 1, size, encoder->destination) == size;
}

static bool encode_gzip(sn_encoder *encoder, const uint8_t *bytes, uint32_t size, bool is_last)
{
    z_stream *gzip = &encoder->gzip;
    gzip->next_in = bytes;
    gzip->avail_in = size;
    do {
        gzip->next_out = encoder->buffer;
        gzip->avail_out = sizeof encoder->buffer;
        deflate(gzip, is_last ? Z_FINISH : Z_NO_FLUSH); /* cannot fail on an initialized stream */
        if (!write_buffer(encoder, gzip->avail_out))
            return false;
    } while (gzip->avail_out == 0);
    return true;
}

static bool encode_xz(sn_encoder *encoder, const uint8_t *bytes, uint32_t size, bool is_last)
{
    lzma_stream *xz = &encoder->xz;
    xz->next_in = bytes;
    xz->avail_in = size;
    for (lzma_ret status = LZMA_OK; is_last ? status != LZMA_STREAM_END : xz->avail_in > 0;) {
        xz->next_out = encoder->buffer;
        xz->avail_out = sizeof encoder->buffer;
        status = lzma_code(xz, is_last ? LZMA_FINISH : LZMA_RUN);
        if (status != LZMA_OK && status != LZMA_STREAM_END) {
            errno = status == LZMA_MEM_ERROR ? ENOMEM : EIO;
            return false;
        }
        if (!write_buffer(encoder, xz->avail_out))
            return false;
    }
    return true;
}

static bool encode_bytes(sn_encoder *encoder, const uint8_t *bytes, uint32_t size, bool is_last)
{
    return (encoder->compression == SN_COMPRESSION_GZIP ? encode_gzip : encode_xz)(encoder, bytes,
                                                                                   size, is_last);
}

/* The write function of fopencookie: it returns 0 on failure. */
static ssize_t write_bytes(void *encoder, const char *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset += INT_MAX)
        if (!encode_bytes(encoder, (const uint8_t *)bytes + offset,
                          (uint32_t)SN_MIN(size - offset, (size_t)INT_MAX), false))
            return 0;
    return (ssize_t)size;
}

bool sn_compressor_open(sn_compressor *compressor, sn_compression compression, FILE *destination)
{
    assert(compression != SN_COMPRESSION_NONE);
    sn_encoder *encoder = calloc(1, sizeof *encoder);
    *compressor = (sn_compressor){.encoder = encoder};
    if (!encoder)
        return false;
    encoder->compression = compression;
    encoder->destination = destination;
    if (compression == SN_COMPRESSION_GZIP
            ? deflateInit2(&encoder->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                           GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY)
                  == Z_OK
            : lzma_easy_encoder(&encoder->xz, XZ_PRESET, LZMA_CHECK_CRC64) == LZMA_OK)
        compressor->stream =
            fopencookie(encoder, "w", (cookie_io_functions_t){.write = write_bytes});
    if (compressor->stream)
        return true;
    sn_compressor_close(compressor);
    errno = ENOMEM;
    return false;
}

bool sn_compressor_finish(sn_compressor *compressor)
{
    return fflush(compressor->stream) == 0 && !ferror(compressor->stream)
           && encode_bytes(compressor->encoder, nullptr, 0, true);
}

void sn_compressor_close(sn_compressor *compressor)
{
    if (compressor->stream)
        fclose(compressor->stream);
    if (compressor->encoder) { /* both functions accept a zeroed stream */
        deflateEnd(&compressor->encoder->gzip);
        lzma_end(&compressor->encoder->xz);
    }
    free(compressor->encoder);
    *compressor = (sn_compressor){};
}
