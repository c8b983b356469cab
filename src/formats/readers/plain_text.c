/* Formats with one segment on each line: plain text and label files. */
#include "formats/readers/parser.h"

static const char timestamp_bytes[] = "0123456789:.,";

/* Returns the number of colons in `field` if it is a timestamp, otherwise 0. */
static size_t count_timestamp_colons(sn_span field)
{
    double seconds;
    size_t colon_count = 0;
    for (size_t i = 0; i < field.length; i++)
        colon_count += field.text[i] == ':';
    return colon_count && sn_is_ascii_digit(field.text[field.length - 1])
                   && sn_parse_timestamp(field, &seconds)
               ? colon_count
               : 0;
}

/* Consumes a timestamp, and returns its number of colons. Returns 0 if there is none. */
static size_t consume_clock_time(sn_span *remaining)
{
    const sn_span timestamp = {remaining->text,
                               sn_count_leading_bytes(*remaining, timestamp_bytes)};
    const size_t colon_count = count_timestamp_colons(timestamp);
    *remaining = sn_skip_bytes(*remaining, colon_count ? timestamp.length : 0);
    return colon_count;
}

/* Consumes the " - 1:05" of "1:02 - 1:05". */
static void consume_range_end(sn_span *remaining)
{
    sn_span text = sn_span_trim(*remaining);
    if (!sn_consume_prefix(&text, "-") && !sn_consume_prefix(&text, "–"))
        return;
    text = sn_span_trim(text);
    if (consume_clock_time(&text))
        *remaining = text;
}

/* Removes a leading "[1:02]", "(1:02)" or "00:01:02", or a range of such times. A bare "1:02" may
 * be a spoken time, so it is removed only if `has_timestamp_column`. */
static sn_span remove_leading_timestamp(sn_span line, bool has_timestamp_column)
{
    const bool is_bracketed = line.text[0] == '[' || line.text[0] == '(';
    sn_span remaining = sn_skip_bytes(line, is_bracketed);
    const size_t colon_count = consume_clock_time(&remaining);
    if (colon_count == 0)
        return line;
    consume_range_end(&remaining);
    const bool is_timestamp =
        is_bracketed ? sn_consume_prefix(&remaining, "]") || sn_consume_prefix(&remaining, ")")
                     : has_timestamp_column || (colon_count > 1 && line.text[0] == '0');
    return is_timestamp ? sn_span_trim(remaining) : line;
}

/* Returns true if the first lines all start with a time. The first must have seconds or lie in the
 * first minute, which distinguishes them from the times of day of a schedule. */
static bool detect_timestamp_column(sn_span text)
{
    sn_line_cursor cursor = {.remaining = text};
    size_t line_count = 0;
    for (sn_span line; line_count < 4 && sn_read_nonblank_line(&cursor, &line); line_count++) {
        const bool is_first_minute = sn_has_prefix(line, "0:") || sn_has_prefix(line, "00:");
        if (consume_clock_time(&line) < (line_count > 0 || is_first_minute ? 1u : 2u))
            return false;
    }
    return line_count > 1;
}

/* Removes a final "#00:01:02-3#", as the f4 transcription editor writes it. */
static sn_span remove_trailing_timestamp(sn_span line)
{
    const char *opening = line.length > 1 && line.text[line.length - 1] == '#'
                              ? memrchr(line.text, '#', line.length - 1)
                              : nullptr;
    if (!opening)
        return line;
    const sn_span speech = {line.text, (size_t)(opening - line.text)};
    const sn_span suffix = sn_skip_bytes(line, speech.length + 1);
    return count_timestamp_colons(
               (sn_span){suffix.text, sn_count_leading_bytes(suffix, timestamp_bytes)})
               ? sn_span_trim(speech)
               : line;
}

/* Returns true if lines that hold only a timestamp alternate with lines of speech, as in a
 * transcript copied from a video site. */
static bool has_timestamp_lines(sn_span text)
{
    sn_line_cursor cursor = {.remaining = text};
    size_t line_count = 0;
    for (sn_span line; line_count < 4 && sn_read_nonblank_line(&cursor, &line); line_count++)
        if ((count_timestamp_colons(line) > 0) != (line_count % 2 == 0))
            return false;
    return line_count == 4;
}

bool sn_plain_text_parse(sn_transcript_parser *parser, sn_span text)
{
    const bool is_verbatim = parser->options->is_verbatim;
    const bool skips_timestamp_lines = !is_verbatim && has_timestamp_lines(text);
    const bool has_timestamp_column = detect_timestamp_column(text);
    sn_line_cursor cursor = {.remaining = text};
    for (sn_span line; sn_read_nonblank_line(&cursor, &line);) {
        if (skips_timestamp_lines && count_timestamp_colons(line))
            continue;
        if (!is_verbatim) {
            line = remove_trailing_timestamp(remove_leading_timestamp(line, has_timestamp_column));
            if (sn_consume_prefix(&line, ">>")) /* a captioner's change of speaker */
                line = sn_span_trim(line);
        }
        const sn_text_segment segment = sn_make_segment(line, cursor.line_number);
        if (line.length > 0)
            sn_parser_add_segment(parser, &segment);
    }
    if (!is_verbatim)
        sn_extract_speaker_labels(parser);
    return true;
}

/* Consumes the two times that start an HTK, TIMIT or Audacity label line. Small integers, such as
 * "1 2 3", are treated as spoken digits instead. Only Audacity's times, which have fractions, have
 * a known unit; the others are left as NaN. */
static bool consume_label_times(sn_span *line, sn_text_segment *segment)
{
    sn_span fields[2];
    double start, end;
    if (sn_read_fields(line, fields, 2) < 2)
        return false;
    /* Audacity writes the locale's decimal separator, and separates fields with tabs. */
    const bool has_tab = fields[0].text[fields[0].length] == '\t';
    const size_t start_digits = sn_count_leading_bytes(fields[0], "0123456789");
    const size_t end_digits = sn_count_leading_bytes(fields[1], "0123456789");
    if (end_digits == fields[1].length)
        return sn_parse_number(fields[0], &start) && sn_parse_number(fields[1], &end)
               && end >= start && end >= 10000;
    const char separator = fields[1].text[end_digits];
    if (!(separator == '.' || (separator == ',' && has_tab))
        || !sn_parse_timestamp(fields[0], &start) || !sn_parse_timestamp(fields[1], &end)
        || end < start || (start_digits == fields[0].length && start != 0))
        return false;
    segment->start = start;
    segment->end = end;
    return true;
}

/* Audacity writes a label's frequency range on a second line. */
static bool is_frequency_line(sn_span line)
{
    return sn_has_prefix(line, "\\\t");
}

bool sn_is_label_line(sn_span line)
{
    return is_frequency_line(line) || consume_label_times(&line, &(sn_text_segment){});
}

bool sn_labels_parse(sn_transcript_parser *parser, sn_span text)
{
    sn_line_cursor cursor = {.remaining = text};
    for (sn_span line; sn_read_nonblank_line(&cursor, &line);) {
        sn_text_segment segment = sn_make_segment(line, cursor.line_number);
        if (is_frequency_line(line))
            continue;
        if (consume_label_times(&line, &segment))
            segment.text = sn_span_trim(line);
        if (segment.text.length > 0)
            sn_parser_add_segment(parser, &segment);
    }
    sn_extract_speaker_labels(parser);
    return true;
}
