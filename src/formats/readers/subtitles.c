/* Subtitles. SRT, WebVTT and SBV share one parser, because hand-edited files mix their syntax and
 * blank lines do not reliably delimit their cues. */
#include "formats/readers/cue_markup.h"

constexpr double MAX_TRANSITION_SECONDS = 0.05; /* YouTube's scrolling cues last 10 ms */
constexpr size_t MAX_ROLLING_LINES = 4;

typedef struct {
    size_t first_segment, end_segment; /* one segment for each line */
    size_t first_timed_segment;        /* first line with inline timestamps, or SIZE_MAX */
    size_t repeated_count;             /* leading lines that ended the previous cue */
    bool has_underline;
} cue_extent;

typedef SN_ARRAY(cue_extent) cue_extents;

static bool parse_cue_timing(sn_span line, double *start, double *end)
{
    sn_span remaining = line, start_field;
    if (!sn_is_ascii_digit(line.text[0]) || !memchr(line.text, ':', line.length))
        return false;
    if (sn_consume_time_range(&remaining, start, end))
        return true;
    /* SBV: "0:00:01.000,0:00:02.500" */
    return sn_consume_until(&remaining, ',', &start_field)
           && memchr(start_field.text, '.', start_field.length)
           && memchr(remaining.text, ':', remaining.length)
           && sn_parse_timestamp(start_field, start) && sn_parse_timestamp(remaining, end);
}

bool sn_is_cue_timing_line(sn_span line)
{
    double start, end;
    return parse_cue_timing(line, &start, &end);
}

/* Returns the text after the times of a timing line, unless it is only settings such as
 * "align:start" or "X1:40". */
static sn_span get_inline_payload(sn_span line)
{
    double start, end;
    if (!sn_consume_time_range(&line, &start, &end))
        return (sn_span){};
    for (sn_span remaining = line, field; sn_read_field(&remaining, &field);)
        if (!memchr(field.text, ':', field.length - 1))
            return line;
    return (sn_span){};
}

/* Returns true if `line`, which precedes `cursor`, is a cue number or a WebVTT cue identifier. In
 * a double-spaced file a blank line follows the number, which `is_detached` from the previous cue.
 */
static bool is_cue_identifier(sn_span line, sn_line_cursor cursor, bool may_be_name,
                              bool is_detached)
{
    const size_t line_number = cursor.line_number;
    sn_span next_line;
    sn_consume_prefix(&line, "\ufeff"); /* of concatenated files */
    const bool is_number = sn_count_leading_bytes(line, "0123456789") == line.length;
    if (!(is_number || may_be_name) || !sn_read_nonblank_line(&cursor, &next_line)
        || !sn_is_cue_timing_line(next_line))
        return false;
    return cursor.line_number == line_number + 1 || (is_number && is_detached);
}

static bool starts_metadata_block(sn_span line)
{
    sn_span keyword;
    sn_consume_prefix(&line, "\ufeff");
    return sn_read_field(&line, &keyword)
           && (sn_span_equals(keyword, "WEBVTT") || sn_span_equals(keyword, "NOTE")
               || sn_span_equals(keyword, "STYLE") || sn_span_equals(keyword, "REGION"));
}

static bool has_inline_timestamp(sn_span line)
{
    for (size_t i = 0; i + 3 < line.length; i++)
        if (line.text[i] == '<' && sn_is_ascii_digit(line.text[i + 1]) && line.text[i + 3] == ':')
            return true;
    return false;
}

static size_t count_repeated_lines(const sn_text_segment *segments, const cue_extent *previous,
                                   const cue_extent *cue)
{
    size_t line_count = SN_MIN(cue->end_segment, cue->first_timed_segment) - cue->first_segment;
    line_count = SN_MIN(line_count, previous->end_segment - previous->first_segment);
    for (line_count = SN_MIN(line_count, MAX_ROLLING_LINES); line_count > 0; line_count--) {
        size_t i = 0;
        while (i < line_count
               && sn_are_spans_equal(segments[previous->end_segment - line_count + i].text,
                                     segments[cue->first_segment + i].text))
            i++;
        if (i == line_count)
            break;
    }
    return line_count;
}

/* Sets the `repeated_count` of each cue. Returns true if the repeats are a display effect, as
 * opposed to repeated speech: most cues scroll, a repeat is too short to be spoken, or the repeats
 * underline one word after another. */
static bool detect_rolling_captions(const sn_text_segment *segments, cue_extents *cues)
{
    size_t scrolling_count = 0;
    bool has_display_repeat = false;
    for (size_t i = 1; i < cues->count; i++) {
        cue_extent *cue = &cues->items[i];
        const size_t repeated_count = count_repeated_lines(segments, cue - 1, cue);
        if (repeated_count == 0)
            continue;
        const sn_text_segment *line = &segments[cue->first_segment];
        const bool has_new_lines = cue->first_segment + repeated_count < cue->end_segment;
        const bool is_transition = line->end - line->start < MAX_TRANSITION_SECONDS;
        if (!has_new_lines && !is_transition && line->start - line[-1].end > MAX_TRANSITION_SECONDS)
            continue;
        cue->repeated_count = repeated_count;
        scrolling_count += has_new_lines;
        has_display_repeat |= is_transition || cue->first_timed_segment != SIZE_MAX
                              || (cue->has_underline && cue[-1].has_underline);
    }
    return has_display_repeat || (scrolling_count > 0 && 2 * scrolling_count >= cues->count);
}

static void remove_repeated_lines(sn_parsed_transcript *transcript, const cue_extents *cues)
{
    sn_text_segment *segments = transcript->segments.items;
    size_t retained_count = cues->items[0].first_segment;
    for (const cue_extent *cue = cues->items; cue < cues->items + cues->count; cue++) {
        const size_t first_new_segment = cue->first_segment + cue->repeated_count;
        if (cue->repeated_count > 0 && first_new_segment == cue->end_segment)
            segments[retained_count - 1].end = segments[cue->first_segment].end;
        for (size_t i = first_new_segment; i < cue->end_segment; i++)
            segments[retained_count++] = segments[i];
    }
    transcript->segments.count = retained_count;
}

static bool should_merge_cue_lines(const sn_text_segment *merged, const sn_text_segment *next)
{
    return next->start == merged->start && sn_are_spans_equal(merged->speaker, next->speaker);
}

static void merge_cue_lines(sn_transcript_parser *parser)
{
    sn_extract_speaker_labels(parser);
    sn_parser_merge_segments(parser, 0, should_merge_cue_lines);
}

static void add_payload_line(sn_transcript_parser *parser, sn_text_segment *cue, cue_extents *cues,
                             sn_chars *buffer)
{
    const size_t first_segment = parser->transcript->segments.count;
    sn_add_cue_line(parser, cue, buffer);
    if (cues->count == 0)
        return;
    cue_extent *extent = &cues->items[cues->count - 1];
    extent->end_segment = parser->transcript->segments.count;
    extent->has_underline |= sn_find_substring(cue->text, "<u>") != nullptr;
    if (has_inline_timestamp(cue->text))
        extent->first_timed_segment = SN_MIN(extent->first_timed_segment, first_segment);
}

bool sn_subtitles_parse(sn_transcript_parser *parser, sn_span text)
{
    sn_parsed_transcript *transcript = parser->transcript;
    SN_AUTO_ARRAY cue_extents cues = {};
    SN_AUTO_ARRAY sn_chars buffer = {};
    sn_text_segment cue = sn_make_segment((sn_span){}, 0);
    sn_line_cursor cursor = {.remaining = text};
    sn_span signature;
    const bool is_webvtt = sn_read_field(&text, &signature) && sn_has_prefix(signature, "WEBVTT");
    bool is_in_metadata = false, is_cue_empty = false;
    size_t previous_line_number = 0;
    for (sn_span line; sn_read_nonblank_line(&cursor, &line);
         previous_line_number = cursor.line_number) {
        const bool starts_block = cursor.line_number > previous_line_number + 1;
        if (is_webvtt && (starts_block || cues.count == 0))
            is_in_metadata = cues.count == 0 || starts_metadata_block(line);
        double start, end;
        if (parse_cue_timing(line, &start, &end)) {
            cue = (sn_text_segment){.start = start, .end = end, .confidence = NAN};
            const size_t segment_count = transcript->segments.count;
            if (!SN_PUSH(cues, (cue_extent){.first_segment = segment_count,
                                            .end_segment = segment_count,
                                            .first_timed_segment = SIZE_MAX}))
                return sn_fail_memory(parser->error);
            is_in_metadata = false;
            cue.text = get_inline_payload(line);
            cue.line_number = cursor.line_number;
            is_cue_empty = cue.text.length == 0;
            if (!is_cue_empty)
                add_payload_line(parser, &cue, &cues, &buffer);
        } else if (sn_is_ascii_digit(line.text[0]) && sn_find_substring(line, "-->")
                   && memchr(line.text, ':', line.length)) {
            return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                           "%s:%zu: \"%.*s\" is not a cue timing such as 00:01:02,500 --> "
                           "00:01:04,000",
                           parser->path, cursor.line_number, SN_QUOTE(line));
        } else if (!is_in_metadata
                   && !is_cue_identifier(line, cursor, is_webvtt && starts_block,
                                         (starts_block || cues.count == 0) && !is_cue_empty)) {
            cue.text = line;
            cue.line_number = cursor.line_number;
            add_payload_line(parser, &cue, &cues, &buffer);
            is_cue_empty = false;
        }
    }
    if (detect_rolling_captions(transcript->segments.items, &cues))
        remove_repeated_lines(transcript, &cues);
    merge_cue_lines(parser);
    return true;
}

/* The columns of an event line. The text is always last, and may contain commas. */
typedef struct {
    size_t start, end, name, text;
} ass_columns;

static ass_columns parse_ass_format(sn_span line)
{
    ass_columns columns = {SIZE_MAX, SIZE_MAX, SIZE_MAX, 0};
    size_t column = 0;
    for (sn_span name; sn_consume_until(&line, ',', &name); columns.text = column++) {
        name = sn_span_trim(name);
        columns.start = sn_matches_keyword(name, "start") ? column : columns.start;
        columns.end = sn_matches_keyword(name, "end") ? column : columns.end;
        columns.name = sn_matches_keyword(name, "name") ? column : columns.name;
    }
    return columns;
}

static bool parse_ass_event(sn_span line, const ass_columns *columns, sn_text_segment *cue)
{
    for (size_t column = 0; column < columns->text; column++) {
        sn_span field;
        if (!sn_consume_until(&line, ',', &field))
            return false;
        field = sn_span_trim(field);
        if ((column == columns->start && !sn_parse_timestamp(field, &cue->start))
            || (column == columns->end && !sn_parse_timestamp(field, &cue->end)))
            return false;
        if (column == columns->name)
            cue->speaker = field;
    }
    cue->text = line;
    return !isnan(cue->start) && !isnan(cue->end);
}

bool sn_ass_parse(sn_transcript_parser *parser, sn_span text)
{
    SN_AUTO_ARRAY sn_chars buffer = {};
    ass_columns columns = {.start = 1, .end = 2, .name = 4, .text = 9};
    sn_line_cursor cursor = {.remaining = text};
    bool is_in_events = false;
    for (sn_span line; sn_read_nonblank_line(&cursor, &line);) {
        sn_text_segment cue = sn_make_segment(line, cursor.line_number);
        if (line.text[0] == '[') {
            is_in_events = sn_matches_keyword(line, "[Events]");
        } else if (is_in_events && sn_consume_prefix(&line, "Format:")) {
            columns = parse_ass_format(line);
        } else if (sn_consume_prefix(&line, "Dialogue:")) {
            if (!parse_ass_event(line, &columns, &cue))
                return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                               "%s:%zu: the Dialogue line does not match the Format line of "
                               "[Events]",
                               parser->path, cursor.line_number);
            sn_add_cue_line(parser, &cue, &buffer);
        }
    }
    merge_cue_lines(parser);
    /* Events may be stored in any order. */
    sn_sort_segments(parser->transcript->segments.items, parser->transcript->segments.count);
    return true;
}
