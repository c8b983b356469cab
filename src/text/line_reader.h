/* Reads a text file of any size as UTF-8 lines. */
#ifndef SN_TEXT_LINE_READER_H
#define SN_TEXT_LINE_READER_H

#include "base/error.h"
#include "text/span.h"

enum { SN_MAX_LINE_BYTES = 64 << 20 };

typedef struct sn_line_reader sn_line_reader;

/* Opens `path` ("-" for standard input), decompressing it if it is gzip or xz. A byte-order mark
 * overrides `encoding`, which defaults to UTF-8 if nullptr. Lines end in LF, CRLF or CR. Returns a
 * reader for sn_line_reader_close, or nullptr on failure. */
[[nodiscard]] sn_line_reader *sn_line_reader_open(const char *path, const char *encoding,
                                                  senone_error *error);
/* As sn_line_reader_open, but `encoding` applies only if the first non-ASCII text is not UTF-8. For
 * ARPA files and dictionaries, which are often UTF-8 when a corpus is not. A short transcript in a
 * legacy encoding can be valid UTF-8 by chance, so this does not suit transcripts. */
[[nodiscard]] sn_line_reader *
sn_line_reader_open_preferring_utf8(const char *path, const char *encoding, senone_error *error);
/* Sets the command-line option, a string literal, that a decoding error suggests. */
void sn_line_reader_set_encoding_option(sn_line_reader *reader, const char *option);
/* Sets `line` to the next line, null-terminated, without its line ending, and valid until the next
 * call. Returns false at end of file and on an error, which sn_line_reader_close reports. */
[[nodiscard]] bool sn_line_reader_read(sn_line_reader *reader, sn_span *line);
/* Returns the 1-based number of the last line read. */
size_t sn_line_reader_get_line_number(const sn_line_reader *reader);
/* Frees `reader`, which may be nullptr. Returns false and sets `error` only if reading failed. */
bool sn_line_reader_close(sn_line_reader *reader, senone_error *error);

/* Appends every line of `path`, each followed by LF, to `text`. See sn_line_reader_open. */
[[nodiscard]] bool sn_read_text_file(const char *path, const char *encoding, sn_chars *text,
                                     senone_error *error);

#endif
