/* As in SRILM and KenLM, only ASCII whitespace separates fields. */
#include "lm/ngram/arpa.h"
#include "lm/ngram/case_fold.h"

#include <math.h>

typedef struct {
    sn_ngram_model *lm;
    sn_ngram_lists lists;
    uint32_t order;   /* highest order declared in the header */
    uint32_t section; /* the order being read; 0 in the header */
    double declared_counts[SN_MAX_ORDER + 1];
    size_t actual_counts[SN_MAX_ORDER + 1];
    uint32_t words[SN_MAX_ORDER]; /* ids from the previous line, which the next often repeats */
    bool has_end_marker;
} arpa_reader;

/* Base of the special tokens' provisional ids. Their final ids depend on the vocabulary size. */
constexpr uint32_t PROVISIONAL_SPECIAL_ID = SN_NONE - SN_SPECIAL_TOKEN_COUNT;

#define fail_format(error, ...) sn_fail(error, SENONE_ERROR_FORMAT, __VA_ARGS__)

static bool parse_order(sn_span text, uint32_t *order, senone_error *error)
{
    double value;
    if (!sn_parse_number(sn_span_trim(text), &value) || value < 1 || value != floor(value))
        return fail_format(error, "\"%.*s\" is not an n-gram order; expected a positive integer",
                           SN_QUOTE(text));
    if (value > SN_MAX_ORDER)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "the order is %.*s; orders above %d are not supported", SN_QUOTE(text),
                       SN_MAX_ORDER);
    *order = (uint32_t)value;
    return true;
}

static bool read_ngram_count(arpa_reader *reader, sn_span keyword, sn_span rest,
                             senone_error *error)
{
    const char *equals = memchr(rest.text, '=', rest.length);
    if (!equals || !sn_span_equals(keyword, "ngram"))
        return fail_format(error, "expected \"ngram 1=COUNT\" or \"\\1-grams:\", not \"%.*s\"",
                           SN_QUOTE(keyword));
    const size_t order_length = (size_t)(equals - rest.text);
    const sn_span count_text = sn_span_trim((sn_span){equals + 1, rest.length - order_length - 1});
    uint32_t n;
    if (!parse_order((sn_span){rest.text, order_length}, &n, error))
        return false;
    reader->order = SN_MAX(reader->order, n);
    return sn_parse_number(count_text, &reader->declared_counts[n])
           || fail_format(error, "\"%.*s\" is not a count", SN_QUOTE(count_text));
}

static void assign_special_token_ids(arpa_reader *reader)
{
    const sn_indices *rows = &reader->lists.rows[1];
    for (size_t position = 0; position < rows->count;
         position += rows->count / reader->actual_counts[1])
        if (rows->items[position] >= PROVISIONAL_SPECIAL_ID)
            rows->items[position] = sn_ngram_model_get_special_token_id(
                reader->lm, rows->items[position] - PROVISIONAL_SPECIAL_ID);
    reader->words[0] = 0;
}

static bool read_heading(arpa_reader *reader, sn_span heading, senone_error *error)
{
    static const char suffix[] = "-grams:";
    const size_t suffix_length = sizeof suffix - 1;
    if (reader->section == 1)
        assign_special_token_ids(reader);
    reader->has_end_marker = sn_span_equals(heading, "\\end\\");
    if (reader->has_end_marker)
        return true;
    if (heading.length <= suffix_length
        || !sn_span_equals((sn_span){heading.text + heading.length - suffix_length, suffix_length},
                           suffix))
        return fail_format(error, "\"%.*s\" is not a section of an ARPA file", SN_QUOTE(heading));
    uint32_t n;
    if (!parse_order((sn_span){heading.text + 1, heading.length - 1 - suffix_length}, &n, error))
        return false;
    if (n <= reader->section || n > reader->order)
        return fail_format(error, "the %u-grams are out of order, or not in the header", n);
    reader->section = n;
    return true;
}

static bool parse_word(arpa_reader *reader, sn_span name, uint32_t *word, senone_error *error)
{
    sn_ngram_model *lm = reader->lm;
    if (reader->section == 1) {
        const sn_special_token special_token = sn_parse_special_token(name);
        *word = special_token == SN_SPECIAL_TOKEN_COUNT
                    ? sn_symbol_table_add(&lm->words, name.text, name.length)
                    : PROVISIONAL_SPECIAL_ID + special_token;
        return *word != SN_NONE || sn_fail_memory(error);
    }
    if (*word < lm->words.count && sn_symbol_table_get_length(&lm->words, *word) == name.length
        && memcmp(sn_symbol_table_get_name(&lm->words, *word), name.text, name.length) == 0)
        return true;
    *word = sn_get_word_id(&lm->words, name);
    if (*word < lm->words.count || sn_parse_special_token(name) != SN_SPECIAL_TOKEN_COUNT)
        return true;
    return fail_format(error, "\"%.*s\" is not among the 1-grams; add it there or remove this line",
                       SN_QUOTE(name));
}

static bool parse_score(sn_span text, float *score, senone_error *error)
{
    /* keeps sums finite; -99 conventionally means zero probability */
    constexpr double max_magnitude = 999;
    double value;
    if (!sn_parse_number(text, &value) || value > max_magnitude)
        return fail_format(error, "expected a logarithm, not \"%.*s\"", SN_QUOTE(text));
    *score = (float)(SN_MAX(value, -max_magnitude) * M_LN10);
    return true;
}

static bool read_ngram(arpa_reader *reader, sn_span field, sn_span rest, senone_error *error)
{
    const uint32_t n = reader->section;
    float log_prob, backoff = 0;
    if (!parse_score(field, &log_prob, error))
        return false;
    for (uint32_t i = 0; i < n; i++) {
        if (!sn_read_ascii_field(&rest, &field))
            return fail_format(error, "too few words for a %u-gram; the file may be truncated", n);
        if (!parse_word(reader, field, &reader->words[i], error))
            return false;
    }
    if (rest.length && sn_read_ascii_field(&rest, &field) && !parse_score(field, &backoff, error))
        return false;
    if (rest.length && sn_read_ascii_field(&rest, &field))
        return fail_format(error, "too many fields for a %u-gram", n);
    reader->actual_counts[n]++;
    return sn_ngram_lists_add(&reader->lists, reader->words, n, log_prob, backoff, error);
}

static bool read_sections(arpa_reader *reader, sn_line_reader *line_reader, const char *path,
                          senone_error *error)
{
    sn_span line, field;
    bool has_data_marker = false;
    while (!has_data_marker && sn_line_reader_read(line_reader, &line))
        has_data_marker = sn_span_equals(sn_span_trim(line), "\\data\\");
    if (!has_data_marker)
        return fail_format(error,
                           "%s is not an ARPA language model: it has no \\data\\ line "
                           "(\"senone lm train\" makes one from text)",
                           path);
    while (!reader->has_end_marker && sn_line_reader_read(line_reader, &line)) {
        if (!sn_read_ascii_field(&line, &field))
            continue;
        if (!(field.text[0] == '\\' ? read_heading(reader, field, error)
              : reader->section     ? read_ngram(reader, field, line, error)
                                    : read_ngram_count(reader, field, line, error)))
            return sn_fail_with_location(error, "%s:%zu: ", path,
                                         sn_line_reader_get_line_number(line_reader));
    }
    return true;
}

/* Manually edited files often have counts that differ from the header. They are accepted if the end
 * marker shows that the file is not truncated. */
static bool check_complete(arpa_reader *reader, const char *path, senone_error *error)
{
    bool is_complete = reader->section == reader->order;
    for (uint32_t n = 1; n <= reader->order; n++)
        is_complete &= (double)reader->actual_counts[n] >= reader->declared_counts[n];
    if (!reader->has_end_marker && !is_complete)
        return fail_format(error, "%s is truncated: it ends before \\end\\; copy it again", path);
    if (!reader->has_end_marker && reader->section == 1)
        assign_special_token_ids(reader);
    return reader->lm->words.count > 0 || fail_format(error, "%s contains no words", path);
}

static bool read_model(sn_ngram_model *lm, sn_line_reader *line_reader, const char *path,
                       senone_error *error)
{
    arpa_reader reader = {.lm = lm};
    const bool ok = read_sections(&reader, line_reader, path, error)
                    && check_complete(&reader, path, error)
                    && sn_ngram_model_init(lm, reader.order, error)
                    && sn_ngram_model_assemble(lm, &reader.lists, error);
    sn_ngram_lists_free(&reader.lists);
    return ok;
}

bool sn_arpa_read(sn_ngram_model *lm, const char *path, const char *encoding, senone_error *error)
{
    *lm = (sn_ngram_model){};
    sn_line_reader *line_reader = sn_line_reader_open_preferring_utf8(path, encoding, error);
    if (!line_reader)
        return false;
    const bool ok = read_model(lm, line_reader, path, error);
    if (sn_line_reader_close(line_reader, error) && ok)
        return true;
    sn_ngram_model_free(lm);
    return false;
}

bool sn_arpa_load(sn_ngram_model *lm, const char *path, const sn_arpa_options *options,
                  senone_error *error)
{
    if (!sn_arpa_read(lm, path, options->encoding, error))
        return false;
    if (options->is_exact || sn_ngram_model_fold_case(lm, options->language, error))
        return true;
    sn_ngram_model_free(lm);
    return false;
}
