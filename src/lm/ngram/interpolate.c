#include "lm/ngram/interpolate.h"

#include "lm/evaluate.h"

/* The log likelihood is concave in the weight, so bisection on its derivative finds the maximum. */
static double find_best_weight(const sn_token_score *first_scores,
                               const sn_token_score *second_scores, size_t token_count)
{
    double low = 1e-3, high = 1 - low; /* each model's words must retain a nonzero probability */
    while (high - low > 1e-5) {
        const double weight = (low + high) / 2;
        double slope = 0;
        for (size_t position = 0; position < token_count; position++) {
            const double p =
                first_scores[position].is_known ? expf(first_scores[position].log_prob) : 0;
            const double q =
                second_scores[position].is_known ? expf(second_scores[position].log_prob) : 0;
            if (p + q > 0)
                slope += (p - q) / (weight * p + (1 - weight) * q);
        }
        if (slope >= 0)
            low = weight;
        if (!(slope > 0))
            high = weight;
    }
    return (low + high) / 2;
}

bool sn_ngram_model_fit_interpolation_weight(const sn_ngram_model *first_lm,
                                             const sn_ngram_model *second_lm,
                                             const sn_symbol_table *words, sn_tokens text,
                                             double *weight, senone_error *error)
{
    SN_AUTO_ARENA sn_arena scratch = {};
    const sn_token_score *first_scores =
        sn_ngram_model_score_tokens(first_lm, words, text, &scratch);
    const sn_token_score *second_scores =
        sn_ngram_model_score_tokens(second_lm, words, text, &scratch);
    const bool ok = first_scores && second_scores;
    if (ok)
        *weight = find_best_weight(first_scores, second_scores, text.count);
    return ok || sn_fail_memory(error);
}

static bool build_ngram_union(sn_ngram_model *interpolated,
                              const sn_ngram_model *const components[2], sn_arena *scratch,
                              senone_error *error)
{
    if (!sn_symbol_table_add_all(&interpolated->words, &components[0]->words)
        || !sn_symbol_table_add_all(&interpolated->words, &components[1]->words))
        return sn_fail_memory(error);
    sn_ngram_lists lists = {};
    bool ok = sn_ngram_model_init(interpolated, SN_MAX(components[0]->order, components[1]->order),
                                  error);
    for (size_t i = 0; ok && i < 2; i++) {
        const uint32_t *word_ids =
            sn_map_word_ids(&components[i]->words, &interpolated->words, scratch);
        ok = word_ids ? sn_ngram_lists_add_model(&lists, components[i], word_ids, error)
                      : sn_fail_memory(error);
    }
    ok = ok && sn_ngram_model_assemble(interpolated, &lists, error);
    sn_ngram_lists_free(&lists);
    return ok;
}

/* Adds the weighted probability under `component` to each `log_prob`, in the linear domain. */
static bool add_component(sn_ngram_model *interpolated, const sn_ngram_model *component,
                          double weight, sn_arena *scratch)
{
    const uint32_t *word_ids = sn_map_word_ids(&interpolated->words, &component->words, scratch);
    const uint32_t unknown = sn_ngram_model_get_special_token_id(component, SN_UNKNOWN_WORD);
    const sn_ngram *histories = SN_NEW(scratch, sn_ngram, 1);
    for (uint32_t n = 1; n <= interpolated->order; n++) {
        const sn_ngram_level *level = &interpolated->levels[n], *lower_level = level - 1;
        sn_ngram *next = SN_NEW(scratch, sn_ngram, n < interpolated->order ? level->count : 0);
        if (!word_ids || !histories || !next)
            return false;
        for (uint32_t h = 0; h < lower_level->count; h++) {
            for (uint32_t i = lower_level->first_child[h]; i < lower_level->first_child[h + 1];
                 i++) {
                const uint32_t word = level->word[i];
                sn_ngram history = histories[h];
                const double score = sn_ngram_model_score_word(component, &history, word_ids[word]);
                if (word_ids[word] != unknown || word >= interpolated->words.count)
                    level->log_prob[i] += (float)(weight * exp(fmin(score, 0)));
                if (n < interpolated->order)
                    next[i] = history;
            }
        }
        histories = next;
    }
    return true;
}

bool sn_ngram_model_interpolate(sn_ngram_model *interpolated, const sn_ngram_model *first_lm,
                                const sn_ngram_model *second_lm, double weight, senone_error *error)
{
    *interpolated = (sn_ngram_model){};
    SN_AUTO_ARENA sn_arena scratch = {};
    bool ok = build_ngram_union(interpolated, (const sn_ngram_model *[]){first_lm, second_lm},
                                &scratch, error);
    if (ok
        && !(add_component(interpolated, first_lm, weight, &scratch)
             && add_component(interpolated, second_lm, 1 - weight, &scratch)))
        ok = sn_fail_memory(error);
    if (!ok)
        return false;
    interpolated->levels[1]
        .log_prob[sn_ngram_model_get_special_token_id(interpolated, SN_SENTENCE_START)] = 0;
    sn_ngram_model_convert_to_log_probs(interpolated);
    for (uint32_t n = 1; n < interpolated->order; n++)
        sn_ngram_model_normalize_backoffs(interpolated, n);
    return true;
}
