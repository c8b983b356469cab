/* Explicit factors, annotated in the text as bundles such as word|stem|tag. */
#include "lm/factored/factors.h"
#include "lm/factored/spec.h"

typedef struct {
    const sn_symbol_table *bundles;
    const sn_text_format *format;
    uint32_t factor_count; /* excluding the word */
    sn_symbol_table words;
    uint32_t *bundle_words; /* by bundle: a token, or SN_NONE for <s> and </s> */
} factored_token_parser;

/* Splits from the right, so that the word may contain "|". */
static bool split_bundle(sn_span bundle, uint32_t factor_count, sn_span *fields)
{
    for (; factor_count > 0; factor_count--) {
        const char *bar = memrchr(bundle.text, '|', bundle.length);
        if (!bar || bar == bundle.text)
            return false;
        const size_t prefix_length = (size_t)(bar - bundle.text);
        fields[factor_count] = (sn_span){bar + 1, bundle.length - prefix_length - 1};
        bundle.length = prefix_length;
    }
    fields[0] = bundle;
    return true;
}

static bool intern_word(factored_token_parser *parser, sn_span word, sn_chars *key, uint32_t *token)
{
    const sn_special_token special_token = sn_parse_special_token(word);
    if (special_token != SN_SPECIAL_TOKEN_COUNT) {
        *token = special_token == SN_UNKNOWN_WORD ? SN_UNKNOWN_TOKEN : SN_NONE;
        return true;
    }
    if (!parser->format->is_exact) {
        if (!sn_normalize_word(word, parser->format->language, key))
            return false;
        word = (sn_span){key->items, key->count};
    }
    *token = sn_symbol_table_add(&parser->words, word.text, word.length);
    return *token != SN_NONE;
}

static bool extract_words(factored_token_parser *parser, senone_error *error)
{
    SN_AUTO_ARRAY sn_chars key = {};
    bool ok = true;
    for (uint32_t bundle_id = 0; ok && bundle_id < parser->bundles->count; bundle_id++) {
        const sn_span bundle = sn_get_word_name(parser->bundles, bundle_id);
        sn_span fields[SN_MAX_FACTORS];
        if (split_bundle(bundle, parser->factor_count, fields))
            ok = intern_word(parser, fields[0], &key, &parser->bundle_words[bundle_id])
                 || sn_fail_memory(error);
        else
            ok = sn_fail(error, SENONE_ERROR_FORMAT,
                         "\"%.*s\" in the text lacks factors: each word needs %u, each after a |",
                         SN_QUOTE(bundle), parser->factor_count);
    }
    return ok
           && (parser->words.count > 0
               || sn_fail(error, SENONE_ERROR_FORMAT, "the text has no words"));
}

static void remap_tokens(const factored_token_parser *parser, sn_indices *tokens)
{
    size_t retained_count = 0;
    for (size_t position = 0; position < tokens->count; position++) {
        const uint32_t token = tokens->items[position];
        if (token >= parser->bundles->count)
            tokens->items[retained_count++] = token;
        else if (parser->bundle_words[token] != SN_NONE)
            tokens->items[retained_count++] = parser->bundle_words[token];
    }
    tokens->count = retained_count;
}

static const uint32_t *find_most_frequent_bundles(const factored_token_parser *parser,
                                                  sn_tokens tokens, sn_arena *arena)
{
    uint32_t *use_counts = SN_NEW(arena, uint32_t, parser->bundles->count);
    uint32_t *best_bundles = SN_NEW(arena, uint32_t, parser->words.count);
    if (!use_counts || !best_bundles)
        return nullptr;
    memset(best_bundles, 0xff, parser->words.count * sizeof *best_bundles);
    for (size_t position = 0; position < tokens.count; position++) {
        const uint32_t bundle_id = tokens.items[position];
        if (bundle_id >= parser->bundles->count
            || parser->bundle_words[bundle_id] >= parser->words.count)
            continue;
        uint32_t *best_bundle = &best_bundles[parser->bundle_words[bundle_id]];
        use_counts[bundle_id]++;
        if (*best_bundle == SN_NONE || use_counts[bundle_id] > use_counts[*best_bundle])
            *best_bundle = bundle_id;
    }
    return best_bundles;
}

static bool assign_value_ids(const factored_token_parser *parser, const uint32_t *best_bundles,
                             uint32_t field, sn_factor *factor, sn_arena *arena)
{
    sn_symbol_table values = {};
    factor->values = SN_NEW(arena, uint32_t, (size_t)parser->words.count + SN_SPECIAL_TOKEN_COUNT);
    bool ok = factor->values;
    for (uint32_t word = 0; ok && word < parser->words.count; word++) {
        sn_span fields[SN_MAX_FACTORS] = {};
        split_bundle(sn_get_word_name(parser->bundles, best_bundles[word]), parser->factor_count,
                     fields);
        factor->values[word] =
            sn_symbol_table_add(&values, fields[field].text, fields[field].length);
        ok = factor->values[word] != SN_NONE;
    }
    factor->value_count = values.count;
    sn_symbol_table_free(&values);
    return ok;
}

bool sn_factors_extract_explicit(sn_lm_text *text, const sn_text_format *format,
                                 uint32_t factor_count, sn_factor *factors, sn_arena *arena,
                                 senone_error *error)
{
    SN_AUTO_ARENA sn_arena scratch = {};
    sn_symbol_table bundles = text->words;
    assert(factor_count < SN_MAX_FACTORS);
    factored_token_parser parser = {.bundles = &bundles,
                                    .format = format,
                                    .factor_count = factor_count,
                                    .bundle_words = SN_NEW(&scratch, uint32_t, bundles.count)};
    bool ok = parser.bundle_words ? extract_words(&parser, error) : sn_fail_memory(error);
    if (ok && factors) {
        const uint32_t *best_bundles =
            find_most_frequent_bundles(&parser, sn_lm_text_get_tokens(text), &scratch);
        for (uint32_t i = 0; ok && i < factor_count; i++)
            ok =
                (best_bundles && assign_value_ids(&parser, best_bundles, i + 1, &factors[i], arena))
                || sn_fail_memory(error);
    }
    if (ok)
        remap_tokens(&parser, &text->tokens);
    text->words = parser.words;
    sn_symbol_table_free(&bundles);
    return ok;
}
