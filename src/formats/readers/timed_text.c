/* Whisper's timed text, and tables whose header names a text column. */
#include "formats/readers/parser.h"

#include "base/path.h"

/* Column indices; SIZE_MAX if absent. */
typedef struct {
    char delimiter; /* 0 if the line is not a header */
    size_t column_count, text, start, end, speaker, audio;
} table_columns;

/* Consumes a cell and its delimiter. Quotes delimit a cell only if they enclose all of it. */
static bool consume_cell(sn_span *row, char delimiter, sn_span *cell)
{
    for (size_t i = 1; i < row->length && row->text[0] == '"'; i++) {
        if (row->text[i] != '"')
            continue;
        if (i + 1 == row->length || row->text[i + 1] == delimiter) {
            *cell = sn_span_trim(sn_span_slice(*row, 1, i));
            *row = sn_skip_bytes(*row, SN_MIN(i + 2, row->length));
            return true;
        }
        if (row->text[++i] != '"')
            break;
    }
    if (!sn_consume_until(row, delimiter, cell))
        return false;
    *cell = sn_span_trim(*cell);
    return true;
}

/* Returns true if `name` is one of the comma-separated `keywords`, in any case. */
static bool is_column_name(sn_span name, const char *keywords)
{
    char lower[32];
    if (name.length > sizeof lower)
        return false;
    for (size_t i = 0; i < name.length; i++)
        lower[i] = (char)(name.text[i] == '_' ? ' ' : sn_to_ascii_lower(name.text[i]));
    return sn_is_name_listed((sn_span){lower, name.length}, keywords);
}

static table_columns parse_header(sn_span line)
{
    for (const char *delimiter = "\t,;|"; *delimiter; delimiter++) {
        table_columns columns = {*delimiter, 0, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};
        bool has_key = false;
        for (sn_span remaining = line, name; consume_cell(&remaining, *delimiter, &name);
             columns.column_count++) {
            if (is_column_name(name, "text,sentence,transcript,transcription"))
                columns.text = SN_MIN(columns.text, columns.column_count);
            else if (is_column_name(name, "start,start time"))
                columns.start = columns.column_count;
            else if (is_column_name(name, "end,end time"))
                columns.end = columns.column_count;
            else if (is_column_name(name, "speaker,speaker name"))
                columns.speaker = columns.column_count;
            else if (is_column_name(name, "path,audio,file,file name,filename,wav filename"))
                columns.audio = columns.column_count;
            else
                has_key |= is_column_name(name, "id");
        }
        /* "Audio, text, and video" is a sentence. */
        const bool is_prose = sn_find_substring(line, ", ") || sn_find_substring(line, "; ");
        if (columns.text != SIZE_MAX
            && (!is_prose || (columns.start != SIZE_MAX && columns.end != SIZE_MAX))
            && (has_key || columns.audio != SIZE_MAX || columns.start != SIZE_MAX
                || columns.speaker != SIZE_MAX))
            return columns;
    }
    return (table_columns){};
}

bool sn_is_table_header(sn_span line)
{
    return parse_header(line).delimiter != '\0';
}

/* Whisper's times are whole milliseconds; times with a fraction or a colon are seconds. */
static bool parse_table_time(sn_span cell, double *seconds)
{
    if (cell.length == 0)
        return true;
    if (!sn_parse_timestamp(cell, seconds))
        return false;
    *seconds /= sn_count_leading_bytes(cell, "0123456789") == cell.length ? 1000 : 1;
    return true;
}

/* The last column may contain unquoted delimiters, and may be empty. */
static bool parse_table_row(sn_span row, const table_columns *columns, sn_text_segment *segment)
{
    for (size_t column = 0; column < columns->column_count; column++) {
        const bool is_last = column + 1 == columns->column_count;
        sn_span cell = {row.text, 0};
        if (!consume_cell(&row, (char)(is_last ? '\n' : columns->delimiter), &cell)
            && column <= columns->text && !(is_last && column > 1))
            return false;
        if ((column == columns->start && !parse_table_time(cell, &segment->start))
            || (column == columns->end && !parse_table_time(cell, &segment->end)))
            return false;
        segment->speaker = column == columns->speaker ? cell : segment->speaker;
        segment->recording = column == columns->audio ? cell : segment->recording;
        segment->text = column == columns->text ? cell : segment->text;
    }
    if (isnan(segment->start) || isnan(segment->end))
        segment->start = segment->end = NAN;
    return true;
}

static bool parse_bracketed_range(sn_span line, sn_text_segment *segment)
{
    double start, end;
    if (!sn_consume_prefix(&line, "[") || !sn_consume_time_range(&line, &start, &end)
        || !sn_consume_prefix(&line, "]"))
        return false;
    segment->start = start;
    segment->end = end;
    segment->text = sn_span_trim(line);
    return true;
}

bool sn_is_timed_text_line(sn_span line)
{
    const table_columns columns = parse_header(line);
    return (columns.delimiter && columns.start != SIZE_MAX)
           || parse_bracketed_range(line, &(sn_text_segment){});
}

bool sn_timed_text_parse(sn_transcript_parser *parser, sn_span text)
{
    sn_line_cursor cursor = {.remaining = text};
    table_columns columns = {};
    sn_span header = {};
    bool has_timed_lines = false;
    for (sn_span line; sn_read_nonblank_line(&cursor, &line);) {
        sn_text_segment segment = sn_make_segment(line, cursor.line_number);
        const bool has_range = !columns.delimiter && parse_bracketed_range(line, &segment);
        has_timed_lines |= has_range;
        while (line.text > text.text && line.text[-1] == '\t') /* an empty first cell */
            line = (sn_span){line.text - 1, line.length + 1};
        if (!columns.delimiter && !has_timed_lines && (columns = parse_header(line)).delimiter) {
            header = line;
            if (parser->transcript->segments.count > 0)
                parser->transcript->warning = "skipped the lines above the table's header";
            parser->transcript->segments.count = 0;
        }
        if (sn_are_spans_equal(line, header)) /* concatenated files repeat it */
            continue;
        if (columns.delimiter && !parse_table_row(line, &columns, &segment))
            return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                           "%s:%zu: expected the columns \"%.*s\", but found \"%.*s\"",
                           parser->path, cursor.line_number, SN_QUOTE(header), SN_QUOTE(line));
        /* Whisper prints its language detection to the same stream as the transcript. */
        if (!columns.delimiter && !has_range
            && (sn_has_prefix(line, "Detecting language")
                || sn_has_prefix(line, "Detected language")))
            continue;
        if (segment.text.length > 0)
            sn_parser_add_segment(parser, &segment);
    }
    sn_extract_speaker_labels(parser);
    return true;
}
