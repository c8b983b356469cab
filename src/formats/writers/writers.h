/* The writers of the transcript output formats. */
#ifndef SN_FORMATS_WRITERS_WRITERS_H
#define SN_FORMATS_WRITERS_WRITERS_H

#include "base/path.h"
#include "text/escape.h"

#include <senone/formats.h>

/* The state of one output file. The caller owns `stream`. */
typedef struct {
    FILE *stream;
    bool with_id;
    size_t transcript_count, cue_count; /* written so far */
    /* All transcripts are successive parts of one recording, so they form one TRN line, which
     * sn_finish_transcripts completes. */
    bool joins_parts;
    char *pending_id; /* of the incomplete TRN line; owned */
} sn_transcript_writer;

/* Writes `transcript` to `writer->stream`. Returns false on allocation failure; the caller detects
 * write errors with ferror. */
typedef bool sn_format_writer(sn_transcript_writer *writer, const senone_transcript *transcript);
sn_format_writer sn_write_text, sn_write_trn, sn_write_ctm, sn_write_json, sn_write_srt,
    sn_write_vtt, sn_write_textgrid;

typedef struct {
    const char *name, *extension;
    bool is_single_recording;
    sn_format_writer *write;
} sn_output_format;

constexpr uint32_t SN_FORMAT_COUNT = SENONE_FORMAT_TEXTGRID + 1;
extern const sn_output_format sn_output_formats[SN_FORMAT_COUNT];

/* Returns false and sets `error` if `format` is out of range. */
[[nodiscard]] bool sn_check_output_format(senone_format format, senone_error *error);
/* Writes `transcript` in the valid `format`. Returns false and sets `error` on allocation failure
 * or on a second transcript in one TextGrid. */
[[nodiscard]] bool sn_write_transcript(sn_transcript_writer *writer, senone_format format,
                                       const senone_transcript *transcript, senone_error *error);

/* Completes the output and releases the members of `writer`. If its `stream` is nullptr, only
 * releases them. */
void sn_finish_transcripts(sn_transcript_writer *writer);

/* Returns the channel that labels word `index` of `transcript`, or 0 if the words have no labels.
 */
static inline uint32_t sn_get_word_channel(const senone_transcript *transcript, size_t index)
{
    return transcript->word_channels ? transcript->word_channels[index] : 0;
}

/* Returns the lowest channel above `channel` that labels a word of `transcript`, or 0 if there is
 * none. Starting from 0, it enumerates the labelled channels, or yields 0 for an unlabelled result.
 */
uint32_t sn_find_next_channel(const senone_transcript *transcript, uint32_t channel);

/* Rounds `seconds`, clamped to 0 to 1e9. Writers round each time once, so that adjacent intervals
 * remain adjacent and disjoint ones remain disjoint. */
int64_t sn_round_to_milliseconds(double seconds);
/* Writes `milliseconds` to `stream` as seconds with three decimals. */
void sn_write_seconds(FILE *stream, int64_t milliseconds);

#endif
