/* Reads a transcript of any format. Every command that takes text starts here. */
#ifndef SN_FORMATS_TRANSCRIPT_READER_H
#define SN_FORMATS_TRANSCRIPT_READER_H

#include "formats/segments.h"

/* Returns the format of the file at `path`, given all or the first lines of its `text`. Never
 * returns AUTO. Text that may be either TRN or prose with parentheses is PLAIN. */
sn_transcript_format sn_detect_transcript_format(const char *path, sn_span text);

/* Returns true if most lines of `text` may be either CTM or STM, or plain text with two decimals,
 * as in "u1 pay 1.50 2.50 now". Such text is detected as PLAIN. */
bool sn_has_ambiguous_times(sn_span text);

/* Parses `text`, whose lines end in LF, into the zeroed `transcript`, which borrows from `text`.
 * `path` is used for detection and in messages. Free `transcript` even on failure. */
[[nodiscard]] bool sn_parse_transcript(sn_parsed_transcript *transcript, const char *path,
                                       sn_span text, const sn_transcript_options *options,
                                       senone_error *error);
/* As sn_parse_transcript, for the file at `path`, or standard input if it is "-". */
[[nodiscard]] bool sn_read_transcript(sn_parsed_transcript *transcript, const char *path,
                                      const sn_transcript_options *options, senone_error *error);

/* Prepares the segments for uses other than scoring: merges CTM words until a pause, and removes
 * NIST's excluded regions and all but the first branch of each "{ a / b }". Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_convert_to_utterances(sn_parsed_transcript *transcript);
/* Calls sn_convert_to_utterances and appends the text of the segments to `text`, one on each line.
 * Fails if they belong to several recordings; `path` is used in that message. */
[[nodiscard]] bool sn_join_transcript_text(sn_parsed_transcript *transcript, const char *path,
                                           sn_chars *text, senone_error *error);

#endif
