/* TSV and CSV manifests, including those of Common Voice and LJSpeech. */
#include "corpus/formats/column_inference.h"
#include "corpus/formats/formats.h"
#include "corpus/formats/record.h"
#include "formats/fields.h"

#include <csv.h>

constexpr int MAX_LINES_ABOVE_HEADER = 50;
constexpr int MAX_LINES_IN_ROW = 1000;
constexpr int MAX_HEADER_BYTES = 1 << 16;
constexpr size_t MAX_INFERENCE_ROWS = 1000;

typedef struct {
    sn_corpus_reader *reader;
    const char *path;
    sn_span remaining;
    size_t read_line_count;
    char delimiter;
    SN_ARRAY(sn_column) columns;
    uint32_t column_indices[SN_FIELD_COUNT]; /* of the preferred columns; SN_NONE when absent */
    sn_column_pair_layout layout;            /* inferred if there is no header */
    SN_ARRAY(sn_span) cells;
    bool is_row_complete;
    bool is_keyed_by_id; /* the table has ids but no audio column, which suffices for scoring */
} table_parser;

static void append_cell(void *bytes, size_t length, void *context)
{
    table_parser *table = context;
    const char *copy = sn_arena_copy_string(&table->reader->scratch, bytes, length);
    sn_corpus_reader_check_allocation(table->reader,
                                      copy && SN_PUSH(table->cells, (sn_span){copy, length}));
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((table_parser *)context)->is_row_complete = true;
}

/* Parses one row as strict CSV; a quoted cell may span lines. On failure, consumes no input and
 * returns false. */
static bool parse_quoted_row(table_parser *table)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT);
    csv_set_delim(&parser, (unsigned char)table->delimiter);
    table->is_row_complete = false;
    sn_span remaining = table->remaining, line;
    size_t line_count = 0;
    bool ok = true;
    while (ok && !table->is_row_complete && line_count++ < MAX_LINES_IN_ROW
           && sn_consume_until(&remaining, '\n', &line))
        ok = csv_parse(&parser, line.text, line.length, append_cell, end_row, table) == line.length
             && csv_parse(&parser, "\n", 1, append_cell, end_row, table) == 1;
    sn_corpus_reader_check_allocation(table->reader, csv_error(&parser) != CSV_ENOMEM);
    csv_free(&parser);
    ok = ok && table->is_row_complete;
    /* Common Voice and LJSpeech do not quote cells, so a multiline cell that contains their
     * delimiter is really two literal quotes and the rows between them. */
    for (size_t i = 0;
         ok && line_count > 1 && strchr("\t|", table->delimiter) && i < table->cells.count; i++)
        ok = !memchr(table->cells.items[i].text, table->delimiter, table->cells.items[i].length);
    if (ok) {
        table->remaining = remaining;
        table->read_line_count += line_count;
    }
    return ok;
}

static bool read_row(table_parser *table)
{
    sn_span remaining = table->remaining, line;
    if (!sn_consume_until(&remaining, '\n', &line))
        return false;
    table->cells.count = 0;
    if (memchr(line.text, '"', line.length) && parse_quoted_row(table))
        return true;
    table->cells.count = 0;
    for (sn_span cell; sn_consume_until(&line, table->delimiter, &cell);)
        sn_corpus_reader_check_allocation(table->reader, SN_PUSH(table->cells, cell));
    if (line.text > table->remaining.text && line.text[-1] == table->delimiter)
        sn_corpus_reader_check_allocation(table->reader, SN_PUSH(table->cells, line));
    table->remaining = remaining;
    table->read_line_count++;
    return true;
}

/* Sets the columns from `names`. Returns the number of recognized fields, or 0 if the key column
 * (audio or id) is absent. */
static uint32_t set_columns(table_parser *table, const sn_span *names, size_t name_count)
{
    uint32_t field_count = 0;
    table->columns.count = 0;
    memset(table->column_indices, 0xff, sizeof table->column_indices);
    while (name_count > 0 && sn_span_trim(names[name_count - 1]).length == 0)
        name_count--;
    for (uint32_t i = 0; i < name_count; i++) {
        const sn_column column = sn_classify_column(names[i]);
        if (!sn_corpus_reader_check_allocation(table->reader, SN_PUSH(table->columns, column)))
            return 0;
        if (column.field >= SN_FIELD_COUNT)
            continue;
        uint32_t *index = &table->column_indices[column.field];
        field_count += *index == SN_NONE;
        if (*index == SN_NONE || column.rank < table->columns.items[*index].rank)
            *index = i;
    }
    return table->column_indices[table->is_keyed_by_id ? SN_FIELD_ID : SN_FIELD_AUDIO] == SN_NONE
               ? 0
               : field_count;
}

static uint32_t try_header(table_parser *table, sn_span line, char delimiter)
{
    table->remaining = (sn_span){line.text, SN_MIN(line.length, (size_t)MAX_HEADER_BYTES)};
    table->delimiter = delimiter;
    return read_row(table) ? set_columns(table, table->cells.items, table->cells.count) : 0;
}

/* Selects the leading line and the delimiter that yield the most recognized fields. Returns false
 * if there are fewer than `min_field_count`. */
static bool find_header(table_parser *table, sn_span text, uint32_t min_field_count)
{
    uint32_t max_field_count = 0;
    size_t header_line_number = 0;
    sn_span header = {}, body = {}, line;
    char delimiter = 0;
    for (size_t line_number = 1;
         line_number <= MAX_LINES_ABOVE_HEADER && sn_consume_until(&text, '\n', &line);
         line_number++)
        for (const char *candidate_delimiter = "\t,;|"; *candidate_delimiter;
             candidate_delimiter++) {
            const uint32_t field_count = try_header(table, line, *candidate_delimiter);
            if (field_count <= max_field_count)
                continue;
            max_field_count = field_count;
            header = line;
            header_line_number = line_number;
            body = text;
            delimiter = *candidate_delimiter;
        }
    if (max_field_count < min_field_count)
        return false;
    try_header(table, header, delimiter);
    table->remaining = body;
    table->read_line_count = header_line_number;
    return true;
}

/* Starts reading `text` as if it had the comma-separated `header`. */
static void start_without_header(table_parser *table, sn_span text, const char *header)
{
    sn_span names[3], remaining = sn_span_from_string(header);
    size_t name_count = 0;
    while (name_count < SN_COUNT(names) && sn_consume_until(&remaining, ',', &names[name_count]))
        name_count++;
    set_columns(table, names, name_count);
    table->remaining = text;
    table->read_line_count = 0;
}

/* Returns the number of cells in the current row, without the empty ones at its end. */
static size_t count_cells(const table_parser *table)
{
    size_t cell_count = table->cells.count;
    while (cell_count > 0 && sn_span_trim(table->cells.items[cell_count - 1]).length == 0)
        cell_count--;
    return cell_count;
}

static void infer_text_column(table_parser *table, sn_span text)
{
    static const char *const headers[] = {[SN_COLUMNS_AMBIGUOUS] = "path",
                                          [SN_COLUMNS_TEXT_NORMALIZED] = "path,text,text",
                                          [SN_COLUMNS_TEXT_SPEAKER] = "path,text,speaker",
                                          [SN_COLUMNS_SPEAKER_TEXT] = "path,speaker,text",
                                          [SN_COLUMNS_TEXT_DURATION] = "path,text,size"};
    sn_column_pair_stats stats = {};
    table->remaining = text;
    while (stats.row_count < MAX_INFERENCE_ROWS && read_row(table))
        if (count_cells(table) > 2)
            sn_column_pair_accumulate(&stats, table->cells.items + 1);
    table->layout = sn_column_pair_infer_layout(&stats);
    start_without_header(table, text, stats.row_count ? headers[table->layout] : "path,text");
}

/* Detects a headerless table: an audio file, its text, and perhaps a third column such as
 * LJSpeech's normalized text or a speaker. */
static bool infer_columns(table_parser *table, sn_span text)
{
    sn_span remaining = sn_span_trim(text), line;
    if (!sn_consume_until(&remaining, '\n', &line))
        return false;
    for (const char *delimiter = "|\t,;"; *delimiter; delimiter++) {
        try_header(table, line, *delimiter);
        if (table->cells.count < 2 || count_cells(table) > (*delimiter == ',' ? 2 : 3))
            continue;
        const sn_span first_cell = sn_span_trim(table->cells.items[0]);
        const bool is_audio_path = sn_path_is_audio(sn_corpus_reader_format_string(
            table->reader, "%.*s", (int)first_cell.length, first_cell.text));
        const bool is_ljspeech =
            *delimiter == '|'
            || (*delimiter != ',' && sn_path_has_suffix(table->path, "metadata.csv"));
        if (is_ljspeech || (is_audio_path && count_cells(table) == 3))
            infer_text_column(table, text);
        else if (is_audio_path && count_cells(table) == 2)
            start_without_header(table, text, "path,text");
        else
            continue;
        return true;
    }
    return false;
}

/* Detects a list with one audio path per line, as `ls` and `find` write. */
static bool detect_path_list(table_parser *table, sn_span text)
{
    sn_span remaining = sn_span_trim(text), line;
    if (table->reader->options->requires_text || !sn_consume_until(&remaining, '\n', &line)
        || memchr(line.text, '\t', line.length)
        || !sn_path_is_audio(sn_corpus_reader_format_string(
            table->reader, "%.*s", (int)sn_span_trim(line).length, line.text)))
        return false;
    start_without_header(table, text, "path");
    table->delimiter = '\t';
    return true;
}

/* Rejoins cells `first_index` to `end_index` - 1, as the text in the last column may contain
 * unquoted delimiters. */
static sn_span join_last_cells(table_parser *table, size_t first_index, size_t end_index)
{
    size_t length = 0;
    for (size_t i = first_index; i < end_index; i++)
        length += table->cells.items[i].length + 1;
    char *joined = SN_NEW(&table->reader->scratch, char, length), *output = joined;
    for (size_t i = first_index; joined && i < end_index; i++) {
        output = mempcpy(output, table->cells.items[i].text, table->cells.items[i].length);
        *output++ = table->delimiter;
    }
    return joined ? (sn_span){joined, length - 1} : sn_span_from_string("");
}

/* Returns true if the cells beyond the last column continue its text. A tab or a bar is not
 * punctuation, and a last cell such as "0" or "anna" is more likely an unnamed column. */
static bool has_unquoted_text(const table_parser *table, size_t cell_count)
{
    if (table->column_indices[SN_FIELD_TEXT] != table->columns.count - 1
        || strchr("\t|", table->delimiter))
        return false;
    const sn_span last = table->cells.items[cell_count - 1],
                  previous = table->cells.items[cell_count - 2];
    const bool splits_number = previous.length > 0
                               && sn_is_ascii_digit(previous.text[previous.length - 1])
                               && sn_is_ascii_digit(last.text[0]);
    return splits_number || memchr(last.text, ' ', last.length)
           || strchr(".?!\"", last.text[last.length - 1]);
}

/* Returns true if the current row repeats the header, as in concatenated manifests. */
static bool is_repeated_header(const table_parser *table)
{
    static const sn_manifest_field fields[] = {SN_FIELD_AUDIO, SN_FIELD_TEXT};
    for (size_t i = 0; i < SN_COUNT(fields); i++) {
        const uint32_t index = table->column_indices[fields[i]];
        if (index >= table->cells.count
            || !sn_get_field_name_rank(fields[i], table->cells.items[index]))
            return false;
    }
    return true;
}

static void add_row(table_parser *table, sn_manifest *manifest, size_t line_number)
{
    const size_t cell_count = count_cells(table), column_count = table->columns.count;
    sn_span *cells = table->cells.items;
    if (cell_count == 0 || is_repeated_header(table))
        return;
    if (cell_count > column_count) {
        if (!has_unquoted_text(table, cell_count)) {
            sn_corpus_reader_add_diagnostic(table->reader,
                                            "%s:%zu: the row has %zu cells and the table %zu "
                                            "columns; name every column in a header, and "
                                            "quote any text that contains the delimiter",
                                            table->path, line_number, cell_count, column_count);
            return;
        }
        cells[column_count - 1] = join_last_cells(table, column_count - 1, cell_count);
    }
    if (table->layout == SN_COLUMNS_TEXT_NORMALIZED && cell_count > 2)
        cells[1] = cells[2];
    sn_manifest_record record = {.line_number = line_number};
    for (size_t i = 0; i < SN_MIN(table->cells.count, column_count); i++)
        sn_manifest_set_cell(manifest, &record, &table->columns.items[i], sn_span_trim(cells[i]));
    if (table->is_keyed_by_id) /* a placeholder that is never opened */
        record.cells[SN_FIELD_AUDIO].value = sn_span_from_string("none.wav");
    sn_manifest_add_record(manifest, &record);
}

static void add_rows(table_parser *table)
{
    static const char *const layout_names[] = {[SN_COLUMNS_TEXT_SPEAKER] = "path, text, speaker",
                                               [SN_COLUMNS_SPEAKER_TEXT] = "path, speaker, text",
                                               [SN_COLUMNS_TEXT_DURATION] =
                                                   "path, text and an ignored number"};
    if (layout_names[table->layout])
        sn_corpus_reader_add_warning(table->reader, "%s has no header; its columns are read as %s",
                                     table->path, layout_names[table->layout]);
    sn_manifest manifest = {.reader = table->reader, .path = table->path};
    for (size_t line_number = table->read_line_count + 1;
         !sn_corpus_reader_has_failed(table->reader) && read_row(table);
         line_number = table->read_line_count + 1)
        add_row(table, &manifest, line_number);
    sn_manifest_finish(&manifest);
}

bool sn_table_is_manifest(sn_corpus_reader *reader, const char *path, sn_span leading_text)
{
    table_parser table = {.reader = reader, .path = path};
    const bool is_manifest =
        find_header(&table, leading_text, 2)
            ? table.column_indices[SN_FIELD_TEXT] != SN_NONE
            : sn_path_has_suffix(path, "metadata.csv") && infer_columns(&table, leading_text);
    SN_FREE_ARRAYS(&table.cells, &table.columns);
    return is_manifest;
}

static bool find_columns(table_parser *table, sn_span text)
{
    if (find_header(table, text, 2))
        return true;
    table->is_keyed_by_id = table->reader->options->is_text_only;
    if (table->is_keyed_by_id && find_header(table, text, 2))
        return true;
    table->is_keyed_by_id = false;
    /* A single "file" or "audio" may be a transcript word, so one-field headers are tried late. */
    return infer_columns(table, text) || find_header(table, text, 1)
           || detect_path_list(table, text);
}

void sn_read_table(sn_corpus_reader *reader, const char *path)
{
    sn_span text;
    if (!sn_corpus_reader_load_file(reader, path, &text))
        return;
    table_parser table = {.reader = reader, .path = path};
    if (!find_columns(&table, text))
        sn_corpus_reader_add_diagnostic(
            reader,
            "%s: no header names an audio column; start the manifest with a row such as "
            "\"path,speaker,text\"",
            path);
    else if (table.layout == SN_COLUMNS_AMBIGUOUS)
        sn_corpus_reader_add_diagnostic(reader,
                                        "%s: either column 2 or column 3 may be the text; start "
                                        "the manifest with a header such as "
                                        "\"path%ctext%cspeaker\"",
                                        path, table.delimiter, table.delimiter);
    else if (reader->options->requires_text && table.column_indices[SN_FIELD_TEXT] == SN_NONE)
        sn_corpus_reader_add_diagnostic(
            reader, "%s:%zu: the header has no transcript column; name it \"text\"", path,
            table.read_line_count);
    else
        add_rows(&table);
    SN_FREE_ARRAYS(&table.cells, &table.columns);
}
