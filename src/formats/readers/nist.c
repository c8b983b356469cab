/* NIST's formats: TRN for utterances, STM for timed segments and CTM for timed words. */
#include "formats/readers/parser.h"

#include "formats/trn.h"

static bool read_data_line(sn_line_cursor *cursor, sn_span *line)
{
    while (sn_read_nonblank_line(cursor, line))
        if (!sn_has_prefix(*line, ";;"))
            return true;
    return false;
}

/* sclite cannot read parentheses in an id, so Senone writes them as %28 and %29. */
static sn_span decode_trn_id(sn_transcript_parser *parser, sn_span id)
{
    char *decoded = memchr(id.text, '%', id.length)
                        ? SN_NEW(&parser->transcript->arena, char, id.length + 1)
                        : nullptr;
    if (!decoded)
        return id;
    size_t length = 0;
    while (id.length > 0) {
        if (sn_consume_prefix(&id, "%28")) {
            decoded[length++] = '(';
        } else if (sn_consume_prefix(&id, "%29")) {
            decoded[length++] = ')';
        } else {
            decoded[length++] = id.text[0];
            id = sn_skip_bytes(id, 1);
        }
    }
    return (sn_span){decoded, length};
}

bool sn_trn_parse(sn_transcript_parser *parser, sn_span text)
{
    sn_line_cursor cursor = {.remaining = text};
    for (sn_span line; read_data_line(&cursor, &line);) {
        sn_text_segment segment = sn_make_segment(line, cursor.line_number);
        if (!sn_trn_parse_line(line, &segment.text, &segment.id))
            return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                           "%s:%zu: the line does not end in an id; trn is `words (id)`",
                           parser->path, cursor.line_number);
        segment.id = decode_trn_id(parser, segment.id);
        sn_parser_add_segment(parser, &segment);
    }
    return true;
}

static bool parse_time(sn_span field, double *seconds)
{
    return sn_parse_number(field, seconds) && isfinite(*seconds);
}

/* Labels such as <o,f0,male> may follow the times. Like sclite, treats any <...> there as
 * labels. */
static sn_span skip_labels(sn_span text)
{
    sn_span remaining = text, first;
    const bool has_labels = sn_read_field(&remaining, &first) && first.text[0] == '<'
                            && first.text[first.length - 1] == '>';
    return sn_span_trim(has_labels ? remaining : text);
}

bool sn_stm_parse(sn_transcript_parser *parser, sn_span text)
{
    sn_line_cursor cursor = {.remaining = text};
    for (sn_span line, fields[5]; read_data_line(&cursor, &line);) {
        sn_text_segment segment = sn_make_segment(line, cursor.line_number);
        if (sn_read_fields(&line, fields, 5) < 5 || !parse_time(fields[3], &segment.start)
            || !parse_time(fields[4], &segment.end))
            return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                           "%s:%zu: an stm line is `recording channel speaker start end words`, "
                           "with times in seconds such as 1.25",
                           parser->path, cursor.line_number);
        segment.recording = fields[0];
        segment.channel = fields[1];
        segment.speaker = fields[2];
        segment.text = skip_labels(line);
        sn_parser_add_segment(parser, &segment);
    }
    return true;
}

/* Parser state for the rows from <ALT_BEGIN> to <ALT_END>. */
typedef struct {
    bool is_open, is_past_first_branch;
    size_t first_word; /* index in the segments */
} ctm_alternation;

static const char *get_alternation_delimiter(sn_span word)
{
    static const char *const tags[][2] = {{"<ALT_BEGIN>", "{"}, {"<ALT>", "/"}, {"<ALT_END>", "}"}};
    for (size_t i = 0; word.text[0] == '<' && i < SN_COUNT(tags); i++)
        if (sn_matches_keyword(word, tags[i][0]))
            return tags[i][1];
    return nullptr;
}

/* Gives all rows of an alternation the earliest start and the latest midpoint, so that they sort
 * together and are assigned to one segment. */
static void unify_times(sn_text_segment *words, size_t word_count)
{
    double start = INFINITY, midpoint = -INFINITY;
    for (size_t i = 0; i < word_count; i++) {
        start = fmin(start, words[i].start);
        midpoint = fmax(midpoint, (words[i].start + words[i].end) / 2);
    }
    for (size_t i = 0; i < word_count; i++) {
        words[i].start = isfinite(start) ? start : 0;
        words[i].end = isfinite(start) ? 2 * midpoint - start : 0;
    }
}

static bool parse_delimiter_row(sn_transcript_parser *parser, ctm_alternation *alternation,
                                const sn_text_segment *row)
{
    sn_parsed_transcript *transcript = parser->transcript;
    const char delimiter = row->text.text[0];
    if (alternation->is_open == (delimiter == '{'))
        return sn_fail(
            parser->error, SENONE_ERROR_FORMAT,
            "%s:%zu: expected <ALT_BEGIN>, <ALT>, <ALT_END> in that order, without nesting",
            parser->path, row->line_number);
    alternation->is_open = delimiter != '}';
    alternation->is_past_first_branch = delimiter == '/';
    if (delimiter == '{')
        alternation->first_word = transcript->segments.count;
    if (parser->options->keep_alternatives)
        sn_parser_add_segment(parser, row);
    if (delimiter == '}' && transcript->segments.count > alternation->first_word)
        unify_times(transcript->segments.items + alternation->first_word,
                    transcript->segments.count - alternation->first_word);
    return true;
}

static bool parse_ctm_row(sn_transcript_parser *parser, ctm_alternation *alternation, sn_span line,
                          size_t line_number)
{
    sn_span fields[6] = {};
    const size_t field_count = sn_read_fields(&line, fields, 6);
    sn_text_segment word = sn_make_segment(fields[4], line_number);
    word.recording = fields[0];
    word.channel = fields[1];
    const char *delimiter = field_count >= 5 ? get_alternation_delimiter(fields[4]) : nullptr;
    if (delimiter) {
        word.text = sn_span_from_string(delimiter);
        word.confidence = 1;
        return parse_delimiter_row(parser, alternation, &word);
    }
    double duration, confidence = NAN;
    if (field_count < 5 || !parse_time(fields[2], &word.start) || !parse_time(fields[3], &duration)
        || (field_count == 6 && !sn_parse_number(fields[5], &confidence)
            && !sn_span_equals(fields[5], "NA") && !sn_span_equals(fields[5], "<NA>")))
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "%s:%zu: a ctm line is `recording channel start duration word "
                       "[confidence]`, with numbers such as 0.25",
                       parser->path, line_number);
    word.end = word.start + duration;
    word.confidence = confidence >= 0 && confidence <= 1 ? (float)confidence : NAN;
    if (parser->options->keep_alternatives || !alternation->is_open
        || !(alternation->is_past_first_branch || sn_span_equals(word.text, "@")))
        sn_parser_add_segment(parser, &word);
    return true;
}

bool sn_ctm_parse(sn_transcript_parser *parser, sn_span text)
{
    ctm_alternation alternation = {};
    sn_line_cursor cursor = {.remaining = text};
    for (sn_span line; read_data_line(&cursor, &line);)
        if (!parse_ctm_row(parser, &alternation, line, cursor.line_number))
            return false;
    return !alternation.is_open
           || sn_fail(parser->error, SENONE_ERROR_FORMAT,
                      "%s: the last <ALT_BEGIN> has no <ALT_END>", parser->path);
}
