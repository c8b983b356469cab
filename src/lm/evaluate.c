#include "lm/evaluate.h"

uint32_t *sn_map_word_ids(const sn_symbol_table *source_words, const sn_symbol_table *target_words,
                          sn_arena *arena)
{
    uint32_t *word_ids =
        SN_NEW(arena, uint32_t, (size_t)source_words->count + SN_SPECIAL_TOKEN_COUNT);
    for (uint32_t word = 0; word_ids && word < source_words->count + SN_SPECIAL_TOKEN_COUNT; word++)
        word_ids[word] = sn_get_word_id(target_words, sn_get_word_name(source_words, word));
    return word_ids;
}

sn_token_score *sn_ngram_model_score_tokens(const sn_ngram_model *lm, const sn_symbol_table *words,
                                            sn_tokens tokens, sn_arena *arena)
{
    const uint32_t *word_ids = sn_map_word_ids(words, &lm->words, arena);
    sn_token_score *scores = SN_NEW(arena, sn_token_score, tokens.count);
    if (!word_ids || !scores)
        return nullptr;
    const sn_ngram start = sn_ngram_model_get_start_history(lm);
    sn_ngram history = start;
    for (size_t position = 0; position < tokens.count; position++) {
        const uint32_t word = word_ids[sn_get_token_word_id(tokens.items[position], words->count)];
        const float score = sn_ngram_model_score_word(lm, &history, word);
        scores[position] = (sn_token_score){
            .log_prob = score,
            .is_known = word != sn_ngram_model_get_special_token_id(lm, SN_UNKNOWN_WORD)
                        && isfinite(score)};
        if (tokens.items[position] == SN_NONE)
            history = start;
    }
    return scores;
}

/* Inverse CDF of the distribution after `history`. The explicit continuations of `history` come
 * first, then those that each back-off history adds. Returns SN_NONE if the total probability is at
 * most `quantile`. */
static uint32_t find_word_at_quantile(const sn_ngram_model *lm, sn_ngram history, double quantile)
{
    const uint32_t start_id = sn_ngram_model_get_special_token_id(lm, SN_SENTENCE_START);
    const uint32_t *seen = nullptr, *seen_end = nullptr;
    for (;; history = sn_ngram_model_get_backoff_history(lm, history)) {
        const sn_ngram_level *level = &lm->levels[history.level], *higher_level = level + 1;
        const uint32_t *range = &level->first_child[history.index];
        for (uint32_t i = range[0]; i < range[1]; i++) {
            if (seen != seen_end && *seen == higher_level->word[i])
                seen++;
            else if (higher_level->word[i] != start_id
                     && (quantile -= expf(higher_level->log_prob[i])) < 0)
                return higher_level->word[i];
        }
        if (history.level == 0)
            return SN_NONE;
        quantile /= exp((double)level->backoff[history.index]);
        seen = higher_level->word + range[0];
        seen_end = higher_level->word + range[1];
    }
}

uint32_t sn_ngram_model_sample_sentence(const sn_ngram_model *lm, sn_random *random,
                                        uint32_t words[SN_MAX_SAMPLED_WORDS])
{
    /* bounds the loop if special tokens have nearly all the probability mass */
    constexpr int MAX_REJECTIONS = 1000;
    sn_ngram history = sn_ngram_model_get_start_history(lm);
    uint32_t length = 0;
    for (uint32_t rejection_count = 0;
         length < SN_MAX_SAMPLED_WORDS && rejection_count < MAX_REJECTIONS;) {
        const uint32_t word = find_word_at_quantile(lm, history, sn_random_uniform(random));
        if (word == sn_ngram_model_get_special_token_id(lm, SN_SENTENCE_END))
            break;
        if (word < lm->words.count)
            sn_ngram_model_score_word(lm, &history, words[length++] = word);
        else
            rejection_count++;
    }
    return length;
}
