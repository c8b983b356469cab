/* Format detection. A signature in the text overrides the extension, so that a renamed file or
 * standard input is read like any other. */
#include "formats/extensions.h"
#include "formats/readers/parser.h"
#include "formats/transcript_reader.h"
#include "formats/trn.h"

constexpr size_t MAX_SAMPLED_LINES = 200;
constexpr size_t MAX_PREAMBLE_LINES = 10; /* before the first cue or timed line */

/* `cursor` is after `first_line`. */
static sn_transcript_format detect_json(sn_span first_line, sn_line_cursor cursor)
{
    sn_span next_line = {};
    const bool has_next_line = sn_read_nonblank_line(&cursor, &next_line);
    const sn_span contents =
        first_line.length > 1 ? sn_span_trim(sn_skip_bytes(first_line, 1)) : next_line;
    if (first_line.text[0] == '[')
        return sn_has_prefix(contents, "{")
                       && (contents.length == 1 || sn_find_substring(contents, "\":"))
                   ? SN_TRANSCRIPT_WHISPER_JSON
                   : SN_TRANSCRIPT_AUTO;
    if (first_line.text[0] != '{' || !sn_has_prefix(contents, "\""))
        return SN_TRANSCRIPT_AUTO;
    if (has_next_line)
        return first_line.text[first_line.length - 1] == '}' ? SN_TRANSCRIPT_JSON_LINES
                                                             : SN_TRANSCRIPT_WHISPER_JSON;
    return sn_find_substring(first_line, "\"id\"")
                   && !sn_find_substring(first_line, "\"segments\":")
                   && !sn_find_substring(first_line, "\"transcription\":")
               ? SN_TRANSCRIPT_JSON_LINES
               : SN_TRANSCRIPT_WHISPER_JSON;
}

static sn_transcript_format detect_signature(sn_span text)
{
    static const struct {
        const char *prefix;
        sn_transcript_format format;
    } signatures[] = {{"WEBVTT", SN_TRANSCRIPT_SUBTITLES},
                      {"[Script Info]", SN_TRANSCRIPT_ASS},
                      {"File type = \"ooTextFile", SN_TRANSCRIPT_TEXTGRID},
                      {"\"ooTextFile", SN_TRANSCRIPT_TEXTGRID},
                      {"\"Praat chronological TextGrid", SN_TRANSCRIPT_TEXTGRID},
                      {"<?xml", SN_TRANSCRIPT_ELAN},
                      {"<ANNOTATION_DOCUMENT", SN_TRANSCRIPT_ELAN},
                      {"@UTF8", SN_TRANSCRIPT_CHAT},
                      {"@Begin", SN_TRANSCRIPT_CHAT}};
    sn_line_cursor cursor = {.remaining = text};
    sn_span line;
    if (!sn_read_nonblank_line(&cursor, &line))
        return SN_TRANSCRIPT_AUTO;
    for (size_t i = 0; i < SN_COUNT(signatures); i++)
        if (sn_has_prefix(line, signatures[i].prefix))
            return signatures[i].format;
    const sn_transcript_format json_format = detect_json(line, cursor);
    if (json_format)
        return json_format;
    size_t line_count = 0;
    do {
        if (sn_is_cue_timing_line(line))
            return SN_TRANSCRIPT_SUBTITLES;
        if (sn_is_timed_text_line(line) || (line_count == 0 && sn_is_table_header(line)))
            return SN_TRANSCRIPT_TIMED_TEXT;
    } while (++line_count < MAX_PREAMBLE_LINES && sn_read_nonblank_line(&cursor, &line));
    return SN_TRANSCRIPT_AUTO;
}

/* Integers could be words, so at least one of two times must have a fraction. */
static bool is_time_pair(const sn_span fields[2])
{
    double time;
    return sn_parse_number(fields[0], &time) && sn_parse_number(fields[1], &time)
           && (memchr(fields[0].text, '.', fields[0].length)
               || memchr(fields[1].text, '.', fields[1].length));
}

static bool is_channel_name(sn_span field)
{
    return sn_is_ascii_digit(field.text[field.length - 1]) || sn_span_equals(field, "A")
           || sn_span_equals(field, "B");
}

/* Counts of the sampled lines that have each shape. */
typedef struct {
    size_t line_count, label_count, ctm_count, stm_count, trn_count, id_count;
    /* A line with times names a channel, or repeats the first field of the previous line, so it is
     * not an `id words` line whose words include two decimals. */
    bool has_recording_column;
} line_shapes;

static line_shapes count_line_shapes(sn_span text)
{
    line_shapes shapes = {};
    sn_line_cursor cursor = {.remaining = text};
    sn_span previous_field = {};
    for (sn_span line, words, id, fields[9];
         shapes.line_count < MAX_SAMPLED_LINES && sn_read_nonblank_line(&cursor, &line);) {
        if (sn_has_prefix(line, ";;"))
            continue;
        shapes.line_count++;
        shapes.label_count += sn_is_label_line(line);
        if (sn_trn_parse_line(line, &words, &id)) {
            shapes.trn_count++;
            shapes.id_count += sn_is_id_like(id);
        }
        const size_t field_count = sn_read_fields(&line, fields, SN_COUNT(fields));
        if (field_count < 5)
            continue;
        if (field_count <= 8
            && (is_time_pair(fields + 2)
                || (sn_span_equals(fields[2], "*") && sn_has_prefix(fields[4], "<"))))
            shapes.ctm_count++;
        else if (is_time_pair(fields + 3))
            shapes.stm_count++;
        else
            continue;
        shapes.has_recording_column |=
            is_channel_name(fields[1]) || sn_are_spans_equal(fields[0], previous_field);
        previous_field = fields[0];
    }
    return shapes;
}

bool sn_has_ambiguous_times(sn_span text)
{
    const line_shapes shapes = count_line_shapes(text);
    return !shapes.has_recording_column
           && 2 * SN_MAX(shapes.ctm_count, shapes.stm_count) > shapes.line_count;
}

/* The majority of lines decides, so that a malformed line is reported instead of changing the
 * format. */
static sn_transcript_format detect_line_format(sn_span text)
{
    const line_shapes shapes = count_line_shapes(text);
    if (shapes.line_count > 0 && shapes.label_count == shapes.line_count)
        return SN_TRANSCRIPT_LABELS;
    if (shapes.has_recording_column && 2 * shapes.ctm_count > shapes.line_count)
        return SN_TRANSCRIPT_CTM;
    if (shapes.has_recording_column && 2 * shapes.stm_count > shapes.line_count)
        return SN_TRANSCRIPT_STM;
    return 2 * shapes.trn_count > shapes.line_count && 2 * shapes.id_count >= shapes.line_count
               ? SN_TRANSCRIPT_TRN
               : SN_TRANSCRIPT_PLAIN;
}

sn_transcript_format sn_detect_transcript_format(const char *path, sn_span text)
{
    const sn_transcript_format signature_format = detect_signature(text);
    const sn_transcript_format extension_format = sn_get_transcript_extension(path).format;
    if (signature_format == SN_TRANSCRIPT_WHISPER_JSON
        && extension_format == SN_TRANSCRIPT_JSON_LINES)
        return extension_format;
    return signature_format                         ? signature_format
           : extension_format > SN_TRANSCRIPT_PLAIN ? extension_format
                                                    : detect_line_format(text);
}
