/* zlib reads the file and passes anything but gzip through unchanged; liblzma decodes its output.
 */
#include "text/decompressor.h"

#include "base/memory.h"

#include <errno.h>
#include <lzma.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

constexpr uint64_t MAX_XZ_MEMORY_BYTES = 1 << 30; /* xz -9 needs 65 MiB */

struct sn_decompressor {
    const char *name;
    gzFile file;
    lzma_stream xz;
    bool has_started, is_xz, is_input_finished, is_output_finished;
    char xz_input[SN_DECOMPRESSOR_CHUNK_BYTES];
};

sn_decompressor *sn_decompressor_open(const char *path, const char *name, senone_error *error)
{
    sn_decompressor *decompressor = calloc(1, sizeof *decompressor);
    if (!decompressor) {
        sn_fail_memory(error);
        return nullptr;
    }
    decompressor->name = name;
    decompressor->file =
        strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (decompressor->file)
        return decompressor;
    sn_fail(error, SENONE_ERROR_IO, "cannot open %s: %s", name, strerror(errno));
    free(decompressor);
    return nullptr;
}

static bool read_file(sn_decompressor *decompressor, char *chunk, size_t *size, senone_error *error)
{
    const int byte_count = gzread(decompressor->file, chunk, SN_DECOMPRESSOR_CHUNK_BYTES);
    int status;
    gzerror(decompressor->file, &status);
    if (status == Z_MEM_ERROR)
        return sn_fail_memory(error);
    if (byte_count < 0 || status != Z_OK)
        return sn_fail(error, SENONE_ERROR_IO, "cannot read %s: %s", decompressor->name,
                       status == Z_ERRNO ? strerror(errno)
                                         : "the gzip data is corrupt or truncated");
    *size = (size_t)byte_count;
    decompressor->is_input_finished = *size < SN_DECOMPRESSOR_CHUNK_BYTES;
    return true;
}

static bool check_xz_status(const sn_decompressor *decompressor, lzma_ret status,
                            senone_error *error)
{
    if (status == LZMA_MEM_ERROR)
        return sn_fail_memory(error);
    if (status == LZMA_MEMLIMIT_ERROR)
        return sn_fail(
            error, SENONE_ERROR_LIMIT,
            "cannot read %s: its xz dictionary exceeds the limit of %d MiB; decompress it first",
            decompressor->name, (int)(MAX_XZ_MEMORY_BYTES >> 20));
    return status == LZMA_OK || status == LZMA_STREAM_END
           || sn_fail(error, SENONE_ERROR_IO, "cannot read %s: the xz data is corrupt or truncated",
                      decompressor->name);
}

static bool read_xz(sn_decompressor *decompressor, char *chunk, size_t *size, senone_error *error)
{
    lzma_stream *xz = &decompressor->xz;
    xz->next_out = (uint8_t *)chunk;
    xz->avail_out = SN_DECOMPRESSOR_CHUNK_BYTES;
    while (xz->avail_out > 0 && !decompressor->is_output_finished) {
        if (xz->avail_in == 0 && !decompressor->is_input_finished) {
            xz->next_in = (const uint8_t *)decompressor->xz_input;
            if (!read_file(decompressor, decompressor->xz_input, &xz->avail_in, error))
                return false;
        }
        const lzma_ret status =
            lzma_code(xz, decompressor->is_input_finished ? LZMA_FINISH : LZMA_RUN);
        if (!check_xz_status(decompressor, status, error))
            return false;
        decompressor->is_output_finished = status == LZMA_STREAM_END;
    }
    *size = SN_DECOMPRESSOR_CHUNK_BYTES - xz->avail_out;
    return true;
}

static bool has_signature(const char *chunk, size_t size, size_t offset, const char *signature)
{
    return size >= offset + strlen(signature)
           && memcmp(chunk + offset, signature, strlen(signature)) == 0;
}

/* Returns the name of a recognized but unsupported format, or nullptr. */
static const char *find_unsupported_format(const char *chunk, size_t size)
{
    if (has_signature(chunk, size, 0, "BZh") && has_signature(chunk, size, 4, "1AY&SY"))
        return "bzip2";
    if (has_signature(chunk, size, 0, "\x28\xb5\x2f\xfd"))
        return "Zstandard";
    return has_signature(chunk, size, 0, "PK\3\4") ? "ZIP" : nullptr;
}

bool sn_decompressor_read(sn_decompressor *decompressor, char chunk[SN_DECOMPRESSOR_CHUNK_BYTES],
                          size_t *size, senone_error *error)
{
    if (decompressor->is_xz)
        return read_xz(decompressor, chunk, size, error);
    if (!read_file(decompressor, chunk, size, error))
        return false;
    if (decompressor->has_started)
        return true;
    decompressor->has_started = true;
    const char *format = find_unsupported_format(chunk, *size);
    if (format)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s is a %s file; expected plain text, or text compressed with gzip or xz",
                       decompressor->name, format);
    decompressor->is_xz = has_signature(chunk, *size, 0, "\3757zXZ");
    if (!decompressor->is_xz)
        return true;
    const lzma_ret status =
        lzma_stream_decoder(&decompressor->xz, MAX_XZ_MEMORY_BYTES, LZMA_CONCATENATED);
    decompressor->xz.next_in = memcpy(decompressor->xz_input, chunk, *size);
    decompressor->xz.avail_in = *size;
    return check_xz_status(decompressor, status, error)
           && read_xz(decompressor, chunk, size, error);
}

void sn_decompressor_close(sn_decompressor *decompressor)
{
    if (!decompressor)
        return;
    lzma_end(&decompressor->xz);
    gzclose(decompressor->file);
    free(decompressor);
}
