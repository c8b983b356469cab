/* Buffered input from a file or pipe, with look-ahead for inspecting headers before decoding. */
#ifndef SN_AUDIO_BYTE_READER_H
#define SN_AUDIO_BYTE_READER_H

#include "base/error.h"

enum {
    SN_BYTE_READER_WINDOW_SIZE = 1 << 18,
    SN_BYTE_READER_LOOK_BACK = 1 << 15 /* bytes before the last offset that a pipe retains */
};

typedef struct {
    const char *name; /* for messages */
    bool is_standard_input;
    int descriptor;
    int read_errno;        /* errno of a failed read, or 0 */
    int64_t size;          /* in bytes; -1 for a pipe */
    bool is_at_end;        /* the pipe's writer has closed it */
    unsigned char *window; /* holds the `window_count` bytes from offset `window_start` */
    int64_t window_start;
    size_t window_count;
    int64_t file_start; /* initial file position: standard input may be a partly read file */
} sn_byte_reader;

/* Opens `path` ("-" for standard input), which must outlive `reader`. Close it even on failure. */
[[nodiscard]] bool sn_byte_reader_open(sn_byte_reader *reader, const char *path,
                                       senone_error *error);
/* Returns whether the input is not seekable. */
static inline bool sn_byte_reader_is_pipe(const sn_byte_reader *reader)
{
    return reader->size < 0;
}
/* Points `*data` at the bytes from `offset`, valid until the next call, and returns their count: at
 * least `requested_count` (at most half the window size) unless the input ends. Blocks only for
 * that many. On a pipe, offsets before the window are unavailable; the window advances when full.
 */
size_t sn_byte_reader_peek(sn_byte_reader *reader, int64_t offset, size_t requested_count,
                           const unsigned char **data);
/* Returns whether the bytes at `offset` equal `text`. */
bool sn_byte_reader_matches(sn_byte_reader *reader, int64_t offset, const char *text);
/* Returns the integer of `size` bytes at `offset`, or 0 past the end of the input. */
uint64_t sn_byte_reader_read_unsigned(sn_byte_reader *reader, int64_t offset, size_t size,
                                      bool is_big_endian);
/* Returns the first offset in [start, end) that has the `size` bytes of `pattern`, or -1. */
int64_t sn_byte_reader_find(sn_byte_reader *reader, int64_t start, int64_t end, const void *pattern,
                            size_t size);
/* Makes a pipe seekable by copying it, from `offset` to its end, to an anonymous temporary file. */
[[nodiscard]] bool sn_byte_reader_spool(sn_byte_reader *reader, int64_t offset,
                                        senone_error *error);
/* Returns false, with `error` set, if any read has failed. */
[[nodiscard]] bool sn_byte_reader_check_error(const sn_byte_reader *reader, senone_error *error);
/* Frees the window and closes the descriptor, unless it is standard input. */
void sn_byte_reader_close(sn_byte_reader *reader);

#endif
