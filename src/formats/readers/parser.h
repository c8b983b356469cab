/* The parsers of the transcript formats, and the state that they share. */
#ifndef SN_FORMATS_READERS_PARSER_H
#define SN_FORMATS_READERS_PARSER_H

#include "formats/fields.h"
#include "formats/segments.h"

#include <math.h>

/* An allocation failure is recorded in `transcript->arena.failed`, and the affected spans are
 * empty, so parsers need not check each call. */
typedef struct {
    sn_parsed_transcript *transcript;
    const char *path;
    const sn_transcript_options *options;
    senone_error *error;
} sn_transcript_parser;

/* Appends the segments of `text` to the transcript. Returns false and sets the parser's error if
 * `text` is malformed. */
typedef bool sn_format_parser(sn_transcript_parser *parser, sn_span text);

sn_format_parser sn_plain_text_parse;
sn_format_parser sn_labels_parse;
sn_format_parser sn_timed_text_parse;
sn_format_parser sn_subtitles_parse;
sn_format_parser sn_ass_parse;
sn_format_parser sn_whisper_json_parse;
sn_format_parser sn_json_lines_parse;
sn_format_parser sn_textgrid_parse;
sn_format_parser sn_elan_parse;
sn_format_parser sn_chat_parse;
sn_format_parser sn_ctm_parse;
sn_format_parser sn_stm_parse;
sn_format_parser sn_trn_parse;

/* Predicates for format detection. Each `line` is trimmed. */
bool sn_is_label_line(sn_span line);
bool sn_is_timed_text_line(sn_span line);
bool sn_is_table_header(sn_span line);
bool sn_is_cue_timing_line(sn_span line);

/* Moves the speaker labels that start the text of the segments to their `speaker`, and removes the
 * segments that are then empty. */
void sn_extract_speaker_labels(sn_transcript_parser *parser);

/* Returns a segment without times or confidence. */
static inline sn_text_segment sn_make_segment(sn_span text, size_t line_number)
{
    return (sn_text_segment){
        .text = text, .start = NAN, .end = NAN, .confidence = NAN, .line_number = line_number};
}

/* Records an allocation failure if `is_allocated` is false. Returns `is_allocated`. */
static inline bool sn_parser_check_allocation(sn_transcript_parser *parser, bool is_allocated)
{
    parser->transcript->arena.failed |= !is_allocated;
    return is_allocated;
}

static inline void sn_parser_add_segment(sn_transcript_parser *parser,
                                         const sn_text_segment *segment)
{
    sn_parser_check_allocation(parser, SN_PUSH(parser->transcript->segments, *segment));
}

/* Appends `text` to `buffer`. */
static inline void sn_parser_append(sn_transcript_parser *parser, sn_chars *buffer, sn_span text)
{
    sn_parser_check_allocation(parser,
                               text.length == 0 || sn_chars_append(buffer, text.text, text.length));
}

/* Returns a trimmed, null-terminated copy of `text` that the transcript owns, with each run of
 * spaces and control characters replaced by one space. */
sn_span sn_parser_copy_text(sn_transcript_parser *parser, sn_span text);
/* As sn_parser_copy_text for the contents of `buffer`, which is then emptied. */
sn_span sn_parser_flush_text(sn_transcript_parser *parser, sn_chars *buffer);

/* Sorts `segments` by start time, and then by line number. */
void sn_sort_segments(sn_text_segment *segments, size_t segment_count);

/* Returns true if `next` continues `merged`. */
typedef bool sn_merge_predicate(const sn_text_segment *merged, const sn_text_segment *next);
/* Merges each run of consecutive segments from `first_segment` on that `should_merge` accepts. */
void sn_parser_merge_segments(sn_transcript_parser *parser, size_t first_segment,
                              sn_merge_predicate *should_merge);
/* Merges the words of one speaker and recording channel until a pause. */
sn_merge_predicate sn_should_merge_words;

/* Returns true if the comma-separated `names` include `name`. */
bool sn_is_name_listed(sn_span name, const char *names);

#endif
