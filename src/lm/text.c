#include "lm/text.h"

#include "formats/sentence_reader.h"
#include "lm/evaluate.h"
#include "text/text_normalizer.h"

static bool add_word(sn_lm_text *text, sn_span name, sn_special_token special_token)
{
    if (special_token != SN_SPECIAL_TOKEN_COUNT)
        return special_token != SN_UNKNOWN_WORD || SN_PUSH(text->tokens, SN_UNKNOWN_TOKEN);
    const uint32_t word = sn_symbol_table_add(&text->words, name.text, name.length);
    return word != SN_NONE && SN_PUSH(text->tokens, word);
}

static bool add_exact_line(sn_lm_text *text, sn_span line, senone_error *error)
{
    for (sn_span field; sn_read_field(&line, &field);)
        if (!add_word(text, field, sn_parse_special_token(field)))
            return sn_fail_memory(error);
    return true;
}

static bool add_normalized_line(sn_lm_text *text, sn_text_normalizer *normalizer, sn_span line,
                                senone_error *error)
{
    const sn_normalized_word *words;
    size_t word_count;
    if (!sn_normalize_text(normalizer, line, &words, &word_count, error))
        return false;
    for (const sn_normalized_word *word = words; word < words + word_count; word++) {
        const sn_special_token special_token = sn_parse_special_token(word->written);
        if ((!word->is_annotation || special_token != SN_SPECIAL_TOKEN_COUNT)
            && !add_word(text, word->key, special_token))
            return sn_fail_memory(error);
    }
    return true;
}

typedef struct {
    sn_lm_text *text;
    sn_text_normalizer *normalizer; /* nullptr for exact text */
} sentence_sink;

static bool add_sentence(void *context, sn_span sentence, senone_error *error)
{
    const sentence_sink *sink = context;
    sn_lm_text *text = sink->text;
    const size_t previous_token_count = text->tokens.count;
    if (sn_span_equals(sentence, "\\data\\"))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "expected text, but found the header of an ARPA model");
    if (previous_token_count > SN_MAX_NGRAMS)
        return sn_fail(error, SENONE_ERROR_LIMIT, "the text has %zu tokens; the limit is %u",
                       previous_token_count, SN_MAX_NGRAMS);
    if (!(sink->normalizer ? add_normalized_line(text, sink->normalizer, sentence, error)
                           : add_exact_line(text, sentence, error)))
        return false;
    return text->tokens.count == previous_token_count || SN_PUSH(text->tokens, SN_NONE)
           || sn_fail_memory(error);
}

bool sn_lm_text_read(sn_lm_text *text, const char *const *paths, size_t path_count,
                     const sn_text_format *format, senone_error *error)
{
    if (path_count == 0)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "no text file was given");
    sn_text_normalizer *normalizer = nullptr;
    if (!format->is_exact
        && !(normalizer = sn_text_normalizer_open(format->language, format->known_words, error)))
        return false;
    const sn_sentence_reader reader = {
        .options = {.encoding = format->encoding, .is_verbatim = format->is_exact},
        .receive = add_sentence,
        .context = &(sentence_sink){text, normalizer},
        .observer = format->observer};
    bool ok = true;
    for (size_t i = 0; ok && i < path_count; i++)
        ok = sn_read_sentences(&reader, paths[i], error);
    if (normalizer)
        sn_text_normalizer_close(normalizer);
    if (ok && text->words.count == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT, "there are no words in %s%s", paths[0],
                       path_count > 1 ? " or the other files" : "");
    return ok;
}

void sn_lm_text_free(sn_lm_text *text)
{
    sn_symbol_table_free(&text->words);
    SN_FREE_ARRAYS(&text->tokens);
    *text = (sn_lm_text){};
}

bool sn_lm_text_read_vocabulary(sn_lm_text *text, const char *path, const sn_text_format *format,
                                senone_error *error)
{
    sn_line_reader *line_reader = sn_line_reader_open(path, format->encoding, error);
    if (!line_reader)
        return false;
    SN_AUTO_ARRAY sn_chars key = {};
    bool ok = true;
    for (sn_span line, word; ok && sn_line_reader_read(line_reader, &line);) {
        if (!sn_read_field(&line, &word))
            continue;
        if (!format->is_exact && (ok = sn_normalize_word(word, format->language, &key)))
            word = (sn_span){key.items, key.count};
        ok = ok && sn_symbol_table_add(&text->words, word.text, word.length) != SN_NONE;
    }
    return sn_line_reader_close(line_reader, error) && (ok || sn_fail_memory(error));
}

static bool retain_words(sn_lm_text *text, const uint32_t *words, uint32_t word_count,
                         sn_arena *arena)
{
    sn_symbol_table old_words = text->words;
    text->words = (sn_symbol_table){};
    bool ok = true;
    for (uint32_t i = 0; ok && i < word_count; i++) {
        const sn_span name = sn_get_word_name(&old_words, words[i]);
        ok = sn_symbol_table_add(&text->words, name.text, name.length) != SN_NONE;
    }
    const uint32_t *word_ids = ok ? sn_map_word_ids(&old_words, &text->words, arena) : nullptr;
    for (size_t position = 0; word_ids && position < text->tokens.count; position++) {
        uint32_t *token = &text->tokens.items[position];
        if (*token < old_words.count)
            *token = word_ids[*token] < word_count ? word_ids[*token] : SN_UNKNOWN_TOKEN;
    }
    sn_symbol_table_free(&old_words);
    return word_ids;
}

bool sn_lm_text_limit_vocabulary(sn_lm_text *text, uint32_t max_word_count, senone_error *error)
{
    sn_ngram_model unigram_model;
    SN_AUTO_ARENA sn_arena scratch = {};
    bool ok = sn_ngram_model_count_text(&unigram_model, &text->words, sn_lm_text_get_tokens(text),
                                        1, error);
    const uint32_t *words_by_frequency =
        ok ? sn_ngram_model_sort_words_by_frequency(&unigram_model, &scratch) : nullptr;
    ok = ok
         && ((words_by_frequency
              && retain_words(text, words_by_frequency, SN_MIN(max_word_count, text->words.count),
                              &scratch))
             || sn_fail_memory(error));
    sn_ngram_model_free(&unigram_model);
    return ok;
}

/* Holds out a few contiguous blocks. Isolated sentences would have their neighbors in the training
 * text, which biases the weights toward the models that overfit most. */
static void split_held_out(sn_tokens source, uint32_t *tokens, sn_text_split *split)
{
    constexpr int BLOCK_COUNT = 8;
    constexpr int MAX_HELD_OUT_TOKENS = 400000;
    const size_t period = source.count / BLOCK_COUNT + 1;
    const size_t target_count = SN_MIN(source.count / 10 + 1, (size_t)MAX_HELD_OUT_TOKENS);
    uint32_t *held_out_start = tokens + source.count;
    size_t training_count = 0, held_out_count = 0;
    for (size_t begin = 0, end; begin < source.count; begin = end) {
        for (end = begin + 1; source.items[end - 1] != SN_NONE;)
            end++;
        const size_t length = end - begin;
        const bool is_held_out =
            held_out_count < (begin + period / 2) / period * target_count / BLOCK_COUNT;
        memcpy(is_held_out ? (held_out_start -= length) : tokens + training_count,
               source.items + begin, length * sizeof *tokens);
        *(is_held_out ? &held_out_count : &training_count) += length;
    }
    split->training = (sn_tokens){tokens, training_count};
    split->held_out = (sn_tokens){held_out_start, held_out_count};
}

bool sn_lm_text_split(const sn_lm_text *text, const sn_lm_text *held_out, sn_text_split *split,
                      senone_error *error)
{
    const sn_tokens source = sn_lm_text_get_tokens(held_out ? held_out : text);
    uint32_t *tokens = SN_NEW(&split->arena, uint32_t, source.count);
    if (!tokens)
        return sn_fail_memory(error);
    if (!held_out) {
        split_held_out(source, tokens, split);
        return true;
    }
    const uint32_t *word_ids = sn_map_word_ids(&held_out->words, &text->words, &split->arena);
    if (!word_ids)
        return sn_fail_memory(error);
    for (size_t position = 0; position < source.count; position++)
        tokens[position] = source.items[position] < held_out->words.count
                               ? word_ids[source.items[position]]
                               : source.items[position];
    split->training = sn_lm_text_get_tokens(text);
    split->held_out = (sn_tokens){tokens, source.count};
    return true;
}
