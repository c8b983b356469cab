#include "scoring/tokenizer.h"

#include "base/path.h"
#include "formats/fields.h"
#include "scoring/english/normalizer.h"
#include "text/break_iterator.h"

constexpr int SHORT_FIELD_INDEX_BITS = 14;

/* The units of a field of at most 8 bytes. Nine words in ten are that short, and this entry is
 * found without the unpredictable branches and indirections of a symbol table lookup. */
typedef struct sn_short_field {
    uint64_t bytes;
    uint32_t first_unit; /* in `field_units` */
    uint16_t unit_count;
    uint8_t length; /* 0 if the entry is free */
} short_field;

bool sn_scoring_tokenizer_init(sn_scoring_tokenizer *tokenizer, const senone_score_options *options,
                               const char *default_language, senone_error *error)
{
    *tokenizer = (sn_scoring_tokenizer){.unit = options->unit,
                                        .is_exact = options->exact,
                                        .is_sclite = options->sclite,
                                        .normalization = options->normalization,
                                        .language = options->language};
    tokenizer->short_fields = calloc((size_t)1 << SHORT_FIELD_INDEX_BITS, sizeof(short_field));
    if (!tokenizer->short_fields)
        return sn_fail_memory(error);
    if (options->exact || options->sclite)
        return true;
    const char *language = options->language ? options->language : default_language;
    /* In English they are silent, and training maps "dogs'" to the dictionary's "dogs". */
    tokenizer->should_trim_apostrophes =
        sn_matches_keyword((sn_span){language, strcspn(language, "-_")}, "en");
    tokenizer->normalizer = sn_text_normalizer_open(language, nullptr, error);
    return tokenizer->normalizer;
}

static bool add_unit(sn_scoring_tokenizer *tokenizer, const char *name, size_t length)
{
    const uint32_t unit = sn_symbol_table_add(&tokenizer->unit_names, name, length);
    return unit != SN_NONE && SN_PUSH(tokenizer->field_units, unit);
}

static bool is_ascii(const char *text, int32_t length)
{
    return length == 1 && (unsigned char)*text < 0x80;
}

static bool add_graphemes(sn_scoring_tokenizer *tokenizer, sn_span word)
{
    bool ok = sn_break_iterator_set_text(&tokenizer->grapheme_iterator, UBRK_CHARACTER, word);
    int32_t ascii_start = 0; /* offset of the pending ASCII run, which forms one unit */
    for (int32_t start = 0, end; ok && (end = ubrk_next(tokenizer->grapheme_iterator)) != UBRK_DONE;
         start = end) {
        if (tokenizer->unit == SENONE_UNIT_MIXED && is_ascii(word.text + start, end - start))
            continue;
        ok = (ascii_start == start
              || add_unit(tokenizer, word.text + ascii_start, (size_t)(start - ascii_start)))
             && add_unit(tokenizer, word.text + start, (size_t)(end - start));
        ascii_start = end;
    }
    const size_t remaining_length = word.length - (size_t)ascii_start;
    return ok
           && (remaining_length == 0
               || add_unit(tokenizer, word.text + ascii_start, remaining_length));
}

static bool add_word(sn_scoring_tokenizer *tokenizer, sn_span word)
{
    if (word.length == 0)
        return true;
    if (tokenizer->unit == SENONE_UNIT_WORD)
        return add_unit(tokenizer, word.text, word.length);
    return (tokenizer->unit != SENONE_UNIT_CHARACTER_SPACED || add_unit(tokenizer, " ", 1))
           && add_graphemes(tokenizer, word);
}

static bool add_english_readings(sn_scoring_tokenizer *tokenizer, sn_span field)
{
    sn_chars *text = &tokenizer->normalized_field;
    if (!sn_get_english_readings(field, text))
        return false;
    for (sn_span remaining = {text->items, text->count}, reading;
         sn_consume_until(&remaining, '|', &reading);) {
        for (sn_span word; sn_read_field(&reading, &word);)
            if (!add_word(tokenizer, word))
                return false;
        if (remaining.length && !SN_PUSH(tokenizer->field_units, SN_READING_SEPARATOR))
            return false;
    }
    return true;
}

static void remove_hyphens(sn_chars *text)
{
    const size_t length = text->count;
    text->count = 0;
    for (size_t i = 0; i < length; i++)
        if (text->items[i] != '-')
            text->items[text->count++] = text->items[i];
}

/* Like sclite, sclite mode folds only ASCII letters unless a language is specified. */
static bool fold_case(const sn_scoring_tokenizer *tokenizer, sn_span field, sn_chars *normalized)
{
    if (!tokenizer->is_exact && tokenizer->language)
        return sn_fold_case(field, tokenizer->language, normalized);
    normalized->count = 0;
    if (!sn_chars_append(normalized, field.text, field.length))
        return false;
    for (size_t i = 0; !tokenizer->is_exact && i < normalized->count; i++)
        normalized->items[i] = sn_to_ascii_lower(normalized->items[i]);
    return true;
}

static bool split_field(sn_scoring_tokenizer *tokenizer, sn_span field)
{
    if (tokenizer->should_trim_apostrophes) {
        sn_consume_prefix(&field, "'");
        field.length -= field.length && field.text[field.length - 1] == '\'';
    }
    if (tokenizer->normalization == SENONE_NORMALIZATION_ENGLISH)
        return add_english_readings(tokenizer, field);
    if (tokenizer->normalizer)
        return add_word(tokenizer, field);
    sn_chars *normalized = &tokenizer->normalized_field;
    if (!fold_case(tokenizer, field, normalized))
        return false;
    if (tokenizer->unit == SENONE_UNIT_MIXED
        && !tokenizer->is_exact) /* NIST's convention for mixed-script text */
        remove_hyphens(normalized);
    return add_word(tokenizer, (sn_span){normalized->items, normalized->count});
}

static bool find_or_split_field(sn_scoring_tokenizer *tokenizer, sn_span field, sn_sequence *result)
{
    const uint32_t field_id = sn_symbol_table_add(&tokenizer->fields, field.text, field.length);
    if (field_id == SN_NONE)
        return false;
    if (field_id == tokenizer->field_ends.count
        && !(SN_RESERVE(tokenizer->field_units, 1) && split_field(tokenizer, field)
             && SN_PUSH(tokenizer->field_ends, (uint32_t)tokenizer->field_units.count)))
        return false;
    const uint32_t start = field_id ? tokenizer->field_ends.items[field_id - 1] : 0;
    *result = (sn_sequence){tokenizer->field_units.items + start,
                            tokenizer->field_ends.items[field_id] - start};
    return true;
}

bool sn_scoring_tokenizer_split_field(sn_scoring_tokenizer *tokenizer, sn_span field,
                                      sn_sequence *result)
{
    if (field.length == 0 || field.length > sizeof(uint64_t))
        return find_or_split_field(tokenizer, field, result);
    uint64_t bytes = 0; /* padded with the last byte */
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes |= (uint64_t)(uint8_t)field.text[SN_MIN(i, field.length - 1)] << 8 * i;
    short_field *entry =
        &tokenizer->short_fields[bytes * 0x9e3779b97f4a7c15u >> (64 - SHORT_FIELD_INDEX_BITS)];
    if (entry->bytes != bytes || entry->length != field.length) {
        if (!find_or_split_field(tokenizer, field, result))
            return false;
        *entry = (short_field){bytes, (uint32_t)(result->items - tokenizer->field_units.items),
                               (uint16_t)result->count, (uint8_t)field.length};
    }
    *result = (sn_sequence){tokenizer->field_units.items + entry->first_unit, entry->unit_count};
    return true;
}

void sn_scoring_tokenizer_free(sn_scoring_tokenizer *tokenizer)
{
    free(tokenizer->short_fields);
    sn_text_normalizer_close(tokenizer->normalizer);
    sn_symbol_table_free(&tokenizer->unit_names);
    sn_symbol_table_free(&tokenizer->fields);
    SN_FREE_ARRAYS(&tokenizer->field_units, &tokenizer->field_ends, &tokenizer->normalized_field);
    if (tokenizer->grapheme_iterator)
        ubrk_close(tokenizer->grapheme_iterator);
}
