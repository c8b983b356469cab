#include "lm/ngram/model.h"

#include <math.h>

static const char *const special_token_names[SN_SPECIAL_TOKEN_COUNT] = {"<unk>", "<s>", "</s>"};

sn_special_token sn_parse_special_token(sn_span name)
{
    if (name.length && name.text[0] == '<')
        for (sn_special_token special_token = 0; special_token < SN_SPECIAL_TOKEN_COUNT;
             special_token++)
            if (name.length == strlen(special_token_names[special_token])
                && strncasecmp(name.text, special_token_names[special_token], name.length) == 0)
                return special_token;
    return SN_SPECIAL_TOKEN_COUNT;
}

sn_span sn_get_word_name(const sn_symbol_table *words, uint32_t word)
{
    if (word >= words->count)
        return sn_span_from_string(special_token_names[word - words->count]);
    return (sn_span){sn_symbol_table_get_name(words, word),
                     sn_symbol_table_get_length(words, word)};
}

uint32_t sn_get_word_id(const sn_symbol_table *words, sn_span name)
{
    const uint32_t word = sn_symbol_table_find(words, name.text, name.length);
    if (word != SN_NONE)
        return word;
    const sn_special_token special_token = sn_parse_special_token(name);
    return words->count
           + (special_token == SN_SPECIAL_TOKEN_COUNT ? SN_UNKNOWN_WORD : special_token);
}

bool sn_ngram_model_allocate_level(sn_ngram_model *lm, uint32_t level, uint32_t ngram_count,
                                   senone_error *error)
{
    assert(level <= lm->order && lm->order <= SN_MAX_ORDER);
    sn_ngram_level *new_level = &lm->levels[level];
    sn_arena_free(&new_level->arena);
    *new_level = (sn_ngram_level){.count = ngram_count};
    new_level->word = SN_NEW(&new_level->arena, uint32_t, ngram_count);
    new_level->suffix = SN_NEW(&new_level->arena, uint32_t, ngram_count);
    new_level->log_prob = SN_NEW(&new_level->arena, float, ngram_count);
    if (level < lm->order) {
        new_level->backoff = SN_NEW(&new_level->arena, float, ngram_count);
        new_level->first_child = SN_NEW(&new_level->arena, uint32_t, (size_t)ngram_count + 1);
    }
    return !new_level->arena.failed || sn_fail_memory(error);
}

bool sn_ngram_model_init(sn_ngram_model *lm, uint32_t order, senone_error *error)
{
    if (order < 1 || order > SN_MAX_ORDER)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "the order must be from 1 to %d, not %u",
                       SN_MAX_ORDER, order);
    const uint32_t ngram_count = lm->words.count + SN_SPECIAL_TOKEN_COUNT;
    lm->order = order;
    if (!sn_ngram_model_allocate_level(lm, 0, 1, error)
        || !sn_ngram_model_allocate_level(lm, 1, ngram_count, error))
        return false;
    lm->levels[0].first_child[1] = ngram_count;
    for (uint32_t word = 0; word < ngram_count; word++)
        lm->levels[1].word[word] = word;
    return true;
}

void sn_ngram_model_free(sn_ngram_model *lm)
{
    sn_symbol_table_free(&lm->words);
    for (uint32_t level = 0; level <= SN_MAX_ORDER; level++)
        sn_arena_free(&lm->levels[level].arena);
    *lm = (sn_ngram_model){};
}

float sn_ngram_model_score_word(const sn_ngram_model *lm, sn_ngram *history, uint32_t word)
{
    assert(word != SN_NONE); /* a unigram is always found, which ends the back-off */
    sn_ngram context = *history;
    float score = 0;
    uint32_t child;
    while ((child = sn_ngram_model_find_child(lm, context, word)) == SN_NONE) {
        score += lm->levels[context.level].backoff[context.index];
        context = sn_ngram_model_get_backoff_history(lm, context);
    }
    const sn_ngram_level *higher_level = &lm->levels[context.level + 1];
    *history = context.level + 1 < lm->order
                   ? (sn_ngram){context.level + 1, child}
                   : (sn_ngram){context.level, higher_level->suffix[child]};
    return score + higher_level->log_prob[child];
}

sn_ngram sn_ngram_model_get_start_history(const sn_ngram_model *lm)
{
    sn_ngram history = {};
    sn_ngram_model_score_word(lm, &history,
                              sn_ngram_model_get_special_token_id(lm, SN_SENTENCE_START));
    return history;
}

void sn_ngram_model_convert_to_log_probs(sn_ngram_model *lm)
{
    for (uint32_t n = 1; n <= lm->order; n++)
        for (uint32_t i = 0; i < lm->levels[n].count; i++)
            lm->levels[n].log_prob[i] = logf(lm->levels[n].log_prob[i]);
}

void sn_ngram_model_normalize_backoffs(sn_ngram_model *lm, uint32_t level)
{
    assert(level < lm->order);        /* the top level has no back-off weights */
    constexpr double min_mass = 1e-7; /* the magnitude of rounding error */
    const sn_ngram_level *histories = &lm->levels[level], *higher_level = histories + 1;
    for (uint32_t h = 0; h < histories->count; h++) {
        double backoff_mass = 1, lower_backoff_mass = 1;
        for (uint32_t i = histories->first_child[h]; i < histories->first_child[h + 1]; i++) {
            backoff_mass -= exp((double)higher_level->log_prob[i]);
            lower_backoff_mass -= exp((double)histories->log_prob[higher_level->suffix[i]]);
        }
        histories->backoff[h] =
            (float)log(fmax(backoff_mass, min_mass) / fmax(lower_backoff_mass, min_mass));
    }
}

bool sn_ngram_iterator_next(sn_ngram_iterator *iterator)
{
    const sn_ngram_level *levels = iterator->lm->levels;
    if (iterator->visited_count == levels[iterator->level].count)
        return false;
    iterator->prefix_indices[iterator->level] = iterator->visited_count++;
    for (uint32_t n = iterator->level; n > 0; n--) {
        iterator->words[n - 1] = levels[n].word[iterator->prefix_indices[n]];
        while (levels[n - 1].first_child[iterator->prefix_indices[n - 1] + 1]
               <= iterator->prefix_indices[n])
            iterator->prefix_indices[n - 1]++;
    }
    return true;
}
