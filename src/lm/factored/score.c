#include "lm/factored/factored.h"

/* <s> has the last value, because it is the only token that is never predicted. */
static uint32_t get_factor_value(const sn_factored_lm *lm, uint32_t factor, uint32_t word)
{
    static const uint32_t special_token_offsets[SN_SPECIAL_TOKEN_COUNT] = {
        [SN_UNKNOWN_WORD] = 0, [SN_SENTENCE_END] = 1, [SN_SENTENCE_START] = 2};
    const sn_factor *factor_table = &lm->factors[factor];
    return word < lm->words.count
               ? factor_table->values[word]
               : factor_table->value_count + special_token_offsets[word - lm->words.count];
}

static uint32_t get_value_range(const sn_factored_lm *lm, uint32_t factor)
{
    return lm->factors[factor].value_count + SN_SPECIAL_TOKEN_COUNT;
}

uint32_t sn_backoff_path_count_values(const sn_factored_lm *lm, const sn_backoff_path *backoff_path)
{
    uint32_t value_count = get_value_range(lm, backoff_path->child);
    for (uint32_t i = 0; i < backoff_path->parent_count; i++)
        value_count += get_value_range(lm, backoff_path->parents[i].factor);
    return value_count;
}

uint32_t sn_backoff_path_build_row(const sn_factored_lm *lm, const sn_backoff_path *backoff_path,
                                   const uint32_t *sentence, size_t position,
                                   uint32_t row[SN_MAX_PARENTS + 1])
{
    uint32_t parent_count = backoff_path->parent_count;
    while (parent_count > 0 && backoff_path->parents[parent_count - 1].distance > position + 1)
        parent_count--; /* as in an n-gram model, no parent precedes <s> */
    row[parent_count] = get_factor_value(lm, backoff_path->child, sentence[position]);
    for (uint32_t i = 0, base = get_value_range(lm, backoff_path->child); i < parent_count; i++) {
        const sn_flm_parent parent = backoff_path->parents[i];
        const uint32_t word = parent.distance > position ? lm->words.count + SN_SENTENCE_START
                                                         : sentence[position - parent.distance];
        row[parent_count - 1 - i] = base + get_factor_value(lm, parent.factor, word);
        base += get_value_range(lm, parent.factor);
    }
    return parent_count + 1;
}

sn_backoff_path_score sn_score_backoff_path(const sn_factored_lm *lm, uint32_t path_index,
                                            const uint32_t *sentence, size_t position)
{
    if (lm->spec.paths[path_index].conditional_index > 0 && sentence[position] >= lm->words.count)
        /* a special token's first factor determines the others */
        return (sn_backoff_path_score){.probability = 1, .weight_bucket = 0};
    const sn_ngram_model *ngram_model = &lm->path_models[path_index];
    uint32_t row[SN_MAX_PARENTS + 1];
    const uint32_t last =
        sn_backoff_path_build_row(lm, &lm->spec.paths[path_index], sentence, position, row) - 1;
    sn_ngram history = {};
    for (uint32_t i = 0; i < last; i++)
        sn_ngram_model_score_word(ngram_model, &history, row[i]);
    const float history_confidence = -2 * ngram_model->levels[history.level].backoff[history.index];
    const uint32_t confidence_bucket =
        (uint32_t)fminf(fmaxf(history_confidence, 0), SN_CONFIDENCE_BUCKETS - 1);
    const uint32_t weight_bucket = history.level * SN_CONFIDENCE_BUCKETS + confidence_bucket;
    return (sn_backoff_path_score){
        .probability = expf(sn_ngram_model_score_word(ngram_model, &history, row[last])),
        .weight_bucket = weight_bucket};
}

double sn_factored_lm_combine_paths(const sn_factored_lm *lm,
                                    const sn_backoff_path_score *path_scores,
                                    double probabilities[SN_MAX_FACTORS],
                                    double weight_sums[SN_MAX_FACTORS])
{
    for (uint32_t conditional_index = 0; conditional_index < SN_MAX_FACTORS; conditional_index++)
        probabilities[conditional_index] = weight_sums[conditional_index] = 0;
    for (uint32_t path_index = 0; path_index < lm->spec.path_count; path_index++) {
        const double weight =
            lm->weights.path_weights[path_index][path_scores[path_index].weight_bucket];
        probabilities[lm->spec.paths[path_index].conditional_index] +=
            weight * path_scores[path_index].probability;
        weight_sums[lm->spec.paths[path_index].conditional_index] += weight;
    }
    double product = 1;
    for (uint32_t conditional_index = 0; conditional_index < lm->spec.conditional_count;
         conditional_index++)
        product *= probabilities[conditional_index] /= weight_sums[conditional_index];
    return product;
}

float sn_factored_lm_score_word(const sn_factored_lm *lm, const uint32_t *sentence, size_t position)
{
    sn_backoff_path_score path_scores[SN_MAX_BACKOFF_PATHS];
    for (uint32_t path_index = 0; path_index < lm->spec.path_count; path_index++)
        path_scores[path_index] = sn_score_backoff_path(lm, path_index, sentence, position);
    double probabilities[SN_MAX_FACTORS], weight_sums[SN_MAX_FACTORS];
    const double product =
        sn_factored_lm_combine_paths(lm, path_scores, probabilities, weight_sums);
    return (float)log(fmin(fmax(product, 1e-99), 1)); /* finite even for a malformed file */
}

float sn_factored_lm_interpolate_scores(const sn_factored_lm *lm, float flm_score,
                                        float ngram_score)
{
    const double interpolation_weight = lm->weights.interpolation_weight;
    return (float)log(interpolation_weight * exp((double)flm_score)
                      + (1 - interpolation_weight) * exp((double)ngram_score));
}

float sn_factored_lm_score_interpolated(const sn_factored_lm *lm, const uint32_t *sentence,
                                        size_t position, float ngram_score)
{
    const bool is_known = sentence[position] != lm->words.count + SN_UNKNOWN_WORD;
    return sn_factored_lm_interpolate_scores(
        lm, is_known ? sn_factored_lm_score_word(lm, sentence, position) : -INFINITY, ngram_score);
}
