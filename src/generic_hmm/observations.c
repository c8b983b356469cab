#include "generic_hmm/observations.h"

#include "text/text.h"

#include <unicode/uchar.h>

typedef struct {
    senone_hmm_observations *observations;
    const senone_hmm *hmm;
    senone_error *error;
    sn_symbol_table normalized_symbols; /* lower-cased symbols; empty if any two collide */
    sn_chars normalized_name;           /* scratch */
    uint32_t ascii_symbols[128];        /* by character: its symbol id, or SN_NONE */
    bool is_symbol_prefix[128];         /* by character: it starts a symbol, so it is not markup */
    bool has_single_character_symbols;  /* if so, symbols need no separators */
    bool is_sequence_open;              /* the last sequence may continue on the next line */
    bool is_fasta;                      /* a FASTA header has been read */
    bool is_row_wise;                   /* a line with several symbols has been read */
    bool is_past_header;
    bool has_separator_symbol; /* a symbol contains a separator, so cells cannot be delimited */
    bool is_tab_separated;     /* the last line with values had a tab between them */
    size_t step_count;
} observation_reader;

static size_t get_first_character_length(sn_span span)
{
    size_t length = 1;
    while (length < span.length && U8_IS_TRAIL(span.text[length]))
        length++;
    return length;
}

static uint32_t find_symbol(observation_reader *reader, sn_span name)
{
    const uint32_t symbol = sn_symbol_table_find(&reader->hmm->symbols, name.text, name.length);
    if (symbol != SN_NONE || reader->normalized_symbols.count == 0
        || !sn_normalize_word(name, nullptr, &reader->normalized_name))
        return symbol;
    return sn_symbol_table_find(&reader->normalized_symbols, reader->normalized_name.items,
                                reader->normalized_name.count);
}

static bool is_separator(char c)
{
    return c == ',' || c == ';' || c == '"';
}

static bool index_symbols(observation_reader *reader)
{
    const sn_symbol_table *symbols = &reader->hmm->symbols;
    reader->has_single_character_symbols = true;
    for (uint32_t symbol = 0; symbol < symbols->count; symbol++) {
        const sn_span name = sn_span_from_string(sn_symbol_table_get_name(symbols, symbol));
        if (!sn_normalize_word(name, nullptr, &reader->normalized_name)
            || sn_symbol_table_add(&reader->normalized_symbols, reader->normalized_name.items,
                                   reader->normalized_name.count)
                   == SN_NONE)
            return sn_fail_memory(reader->error);
        reader->has_single_character_symbols &= get_first_character_length(name) == name.length;
        for (size_t i = 0; i < name.length; i++)
            reader->has_separator_symbol |= is_separator(name.text[i]);
        if ((uint8_t)name.text[0] < SN_COUNT(reader->is_symbol_prefix))
            reader->is_symbol_prefix[(uint8_t)name.text[0]] = true;
    }
    if (reader->normalized_symbols.count < symbols->count) {
        sn_symbol_table_free(&reader->normalized_symbols);
        reader->normalized_symbols = (sn_symbol_table){};
    }
    for (size_t c = 0; c < SN_COUNT(reader->ascii_symbols); c++)
        reader->ascii_symbols[c] = find_symbol(reader, (sn_span){&(char){(char)c}, 1});
    return true;
}

/* Consumes the next `token` of `rest`, delimited by commas, semicolons and quotes. */
static bool consume_token(sn_span *rest, sn_span *token)
{
    size_t start = 0;
    while (start < rest->length && is_separator(rest->text[start]))
        start++;
    size_t end = start;
    while (end < rest->length && !is_separator(rest->text[end]))
        end++;
    *token = (sn_span){rest->text + start, end - start};
    *rest = (sn_span){rest->text + end, rest->length - end};
    return end > start;
}

static bool push_symbol(observation_reader *reader, uint32_t symbol, sn_span name)
{
    if (symbol == SN_NONE)
        return sn_fail(reader->error, SENONE_ERROR_FORMAT,
                       "\"%.*s\" is not a symbol of the model; correct it, or add it to the model",
                       SN_QUOTE(name));
    return SN_PUSH(reader->observations->symbols, symbol) || sn_fail_memory(reader->error);
}

static bool read_characters(observation_reader *reader, sn_span run)
{
    for (size_t offset = 0, length; offset < run.length; offset += length) {
        length = get_first_character_length((sn_span){run.text + offset, run.length - offset});
        const sn_span character = {run.text + offset, length};
        const uint8_t byte = (uint8_t)run.text[offset];
        if (!push_symbol(reader,
                         byte < 128 ? reader->ascii_symbols[byte] : find_symbol(reader, character),
                         character))
            return false;
    }
    return true;
}

static bool read_field(observation_reader *reader, sn_span field, bool is_only_field)
{
    const uint32_t field_symbol = find_symbol(reader, field);
    if (field_symbol != SN_NONE)
        return push_symbol(reader, field_symbol, field);
    const size_t length = field.length;
    for (sn_span token; consume_token(&field, &token);) {
        /* Among other fields, "12" is an error rather than the symbols 1 and 2. */
        const bool is_number = token.text[0] >= '0' && token.text[0] <= '9';
        const bool is_character_run = reader->has_single_character_symbols
                                      && (!is_number || (is_only_field && token.length == length));
        if (!(is_character_run ? read_characters(reader, token)
                               : push_symbol(reader, find_symbol(reader, token), token)))
            return false;
    }
    return true;
}

static bool start_sequence(observation_reader *reader, const char *name, size_t length)
{
    reader->is_sequence_open = true;
    return SN_PUSH(reader->observations->sequences,
                   (senone_hmm_sequence){.name = name, .length = length})
           || sn_fail_memory(reader->error);
}

/* Appends one line's `step_count` observations. An empty line ends the sequence, except in FASTA.
 */
static bool add_steps(observation_reader *reader, size_t step_count)
{
    if (step_count == 0) {
        reader->is_sequence_open = reader->is_fasta;
        return true;
    }
    if ((reader->step_count += step_count) > SN_HMM_MAX_STEPS)
        return sn_fail(reader->error, SENONE_ERROR_LIMIT,
                       "more than %d observations; split the input into several files",
                       SN_HMM_MAX_STEPS);
    if (!reader->is_sequence_open)
        return start_sequence(reader, nullptr, step_count);
    reader->observations->sequences.items[reader->observations->sequences.count - 1].length +=
        step_count;
    return true;
}

/* Single-symbol lines are read as one column, until a longer line shows that each is a sequence. */
static bool switch_to_row_wise(observation_reader *reader)
{
    reader->is_row_wise = true;
    reader->observations->sequences.count = 0;
    for (size_t i = 0; i < reader->step_count; i++)
        if (!start_sequence(reader, nullptr, 1))
            return false;
    return true;
}

static bool read_symbols(observation_reader *reader, sn_span line)
{
    const size_t initial_count = reader->observations->symbols.count;
    sn_span field, next_field;
    bool has_field = sn_read_field(&line, &field);
    for (bool first = true; has_field; first = false, field = next_field) {
        has_field = sn_read_field(&line, &next_field);
        if (!read_field(reader, field, first && !has_field))
            return false;
    }
    const size_t count = reader->observations->symbols.count - initial_count;
    if (!reader->is_fasta && !reader->is_row_wise && count > 1 && !switch_to_row_wise(reader))
        return false;
    reader->is_sequence_open &= reader->is_fasta || !reader->is_row_wise;
    return add_steps(reader, count);
}

/* Returns whether `token` starts with a letter and is not a missing-value marker. */
static bool is_column_name(sn_span token)
{
    static const char *const missing_value_names[] = {"nan",  "NaN",  "NA",   "N/A", "inf", "Inf",
                                                      "null", "NULL", "None", "NAN", "na",  "n/a"};
    for (size_t i = 0; i < SN_COUNT(missing_value_names); i++)
        if (sn_span_equals(token, missing_value_names[i]))
            return false;
    const int32_t length = (int32_t)get_first_character_length(token);
    int32_t offset = 0;
    UChar32 first;
    U8_NEXT((const uint8_t *)token.text, offset, length, first);
    return u_isalpha(first);
}

static bool read_vector(observation_reader *reader, sn_span line)
{
    sn_span field, token, invalid_token = {};
    size_t count = 0;
    while (sn_read_field(&line, &field))
        while (consume_token(&field, &token)) {
            double value;
            if (!sn_parse_number(token, &value) || fabs(value) > SN_HMM_MAX_VALUE)
                invalid_token = invalid_token.text ? invalid_token : token;
            else if (++count <= reader->hmm->dimension
                     && !SN_PUSH(reader->observations->values, (float)value))
                return sn_fail_memory(reader->error);
        }
    const bool is_header = !reader->is_past_header && invalid_token.text && count == 0
                           && is_column_name(invalid_token);
    reader->is_past_header |= invalid_token.text || count;
    if (invalid_token.text && !is_header)
        return sn_fail(reader->error, SENONE_ERROR_FORMAT,
                       "\"%.*s\" is not a number between -1e12 and 1e12", SN_QUOTE(invalid_token));
    if (count && count != reader->hmm->dimension)
        return sn_fail(
            reader->error, SENONE_ERROR_FORMAT,
            "%zu number%s, but the model's dimension is %u; expected one observation per "
            "line, with \".\" as the decimal separator",
            count, count == 1 ? "" : "s", reader->hmm->dimension);
    return add_steps(reader, count ? 1 : 0);
}

static bool read_name(observation_reader *reader, sn_span header)
{
    sn_span name;
    const char *copy = nullptr;
    if (sn_read_field(&header, &name)
        && !(copy = sn_arena_copy_string(&reader->observations->names, name.text, name.length)))
        return sn_fail_memory(reader->error);
    reader->is_fasta = true;
    return start_sequence(reader, copy, 0);
}

/* Recognizes values such as #DIV/0! and #N/A, which must not be parsed as comments. */
static bool is_spreadsheet_error(sn_span field)
{
    sn_span cell;
    if (!consume_token(&field, &cell) || cell.length < 2 || cell.text[1] < 'A'
        || cell.text[1] > 'Z')
        return false;
    const char last = cell.text[cell.length - 1];
    return last == '!' || last == '?' || sn_span_equals(cell, "#N/A");
}

/* Returns the 1-based column of the first empty cell in `line`, or 0 if it has none. Empty cells
 * after the last value are padding, which spreadsheets add to short rows. */
static size_t find_empty_cell(observation_reader *reader, sn_span line)
{
    /* Tabs may indent a line or align vectors, whose missing values the dimension reveals. */
    const bool has_punctuation =
        memchr(line.text, ',', line.length) || memchr(line.text, ';', line.length);
    size_t column = 1, empty_column = 0;
    bool has_value = false, is_cell_empty = true, has_separator = false, has_tab = false;
    for (size_t i = 0; i < line.length; i++) {
        const char character = line.text[i];
        has_separator |= is_separator(character);
        has_tab |= character == '\t';
        if (character == ',' || character == ';'
            || (character == '\t' && has_value && !has_punctuation && !reader->hmm->dimension)) {
            empty_column = is_cell_empty && !empty_column ? column : empty_column;
            is_cell_empty = true;
            column++;
        } else if (!strchr(" \t\"", character)) {
            if (empty_column)
                return empty_column;
            has_value = true;
            is_cell_empty = false;
        }
    }
    if (!has_value)
        return has_separator || (has_tab && reader->is_tab_separated && reader->hmm->dimension > 1);
    reader->is_tab_separated = has_tab;
    return 0;
}

static bool read_line(observation_reader *reader, sn_span line)
{
    sn_span rest = line, first;
    if (sn_read_field(&rest, &first)) {
        const size_t remaining_length = line.length - (size_t)(first.text - line.text) - 1;
        if (first.text[0] == '#' && !reader->is_symbol_prefix['#'] && !is_spreadsheet_error(first))
            return true;
        if (first.text[0] == '>' && !reader->is_symbol_prefix['>'])
            return read_name(reader, (sn_span){first.text + 1, remaining_length});
    }
    const size_t empty_column = reader->has_separator_symbol ? 0 : find_empty_cell(reader, line);
    if (empty_column)
        return sn_fail(
            reader->error, SENONE_ERROR_FORMAT,
            "column %zu has no value; fill it in, or use a blank line to end the sequence",
            empty_column);
    return reader->hmm->dimension ? read_vector(reader, line) : read_symbols(reader, line);
}

static bool read_lines(observation_reader *reader, const char *path)
{
    sn_line_reader *lines = sn_line_reader_open(path, "UTF-8", reader->error);
    if (!lines)
        return false;
    bool ok = true;
    for (sn_span line; ok && sn_line_reader_read(lines, &line);)
        ok = read_line(reader, line)
             || sn_fail_with_location(reader->error, "%s:%zu: ", path,
                                      sn_line_reader_get_line_number(lines));
    if (!sn_line_reader_close(lines, ok ? reader->error : nullptr) || !ok)
        return false;
    return reader->step_count > 0
           || sn_fail(reader->error, SENONE_ERROR_FORMAT, "%s: no observations", path);
}

bool sn_hmm_observations_read(senone_hmm_observations *observations, const senone_hmm *hmm,
                              const char *path, senone_error *error)
{
    observation_reader reader = {.observations = observations, .hmm = hmm, .error = error};
    const bool ok = index_symbols(&reader) && read_lines(&reader, path);
    sn_symbol_table_free(&reader.normalized_symbols);
    SN_FREE_ARRAYS(&reader.normalized_name);
    for (size_t i = 0, time_step = 0; ok && i < observations->sequences.count; i++) {
        senone_hmm_sequence *sequence = &observations->sequences.items[i];
        if (hmm->dimension)
            sequence->values = observations->values.items + time_step * hmm->dimension;
        else
            sequence->symbols = observations->symbols.items + time_step;
        time_step += sequence->length;
    }
    return ok;
}

void sn_hmm_observations_free(senone_hmm_observations *observations)
{
    SN_FREE_ARRAYS(&observations->sequences, &observations->symbols, &observations->values);
    sn_arena_free(&observations->names);
}
