#include "lm/ngram/prune.h"

#include <math.h>

static bool mark_excluded_words(const sn_ngram_model *lm, const sn_pruning_options *pruning,
                                sn_prune_mask *prune_mask)
{
    if (!pruning->vocabulary && !pruning->max_word_count)
        return true;
    const uint32_t *words = sn_ngram_model_sort_words_by_frequency(lm, &prune_mask->arena);
    for (uint32_t rank = 0, allowed_count = 0; words && rank < lm->words.count; rank++) {
        const sn_span name = sn_get_word_name(&lm->words, words[rank]);
        const bool is_allowed =
            !pruning->vocabulary
            || sn_symbol_table_find(pruning->vocabulary, name.text, name.length) != SN_NONE;
        allowed_count += is_allowed;
        prune_mask->is_pruned[1][words[rank]] =
            !is_allowed || (pruning->max_word_count && allowed_count > pruning->max_word_count);
    }
    return words;
}

static void mark_rare_ngrams(const sn_ngram_model *lm, uint32_t min_order, uint32_t min_count,
                             sn_prune_mask *prune_mask)
{
    assert(min_order >= 2 && lm->order <= SN_MAX_ORDER);
    for (uint32_t n = min_order; n <= lm->order; n++) {
        const sn_ngram_level *level = &lm->levels[n], *lower_level = level - 1;
        const bool *is_lower_pruned = prune_mask->is_pruned[n - 1];
        for (uint32_t h = 0; h < lower_level->count; h++)
            for (uint32_t i = lower_level->first_child[h]; i < lower_level->first_child[h + 1]; i++)
                prune_mask->is_pruned[n][i] = level->counts[i] < min_count || is_lower_pruned[h]
                                              || is_lower_pruned[level->suffix[i]];
    }
}

/* Stolcke's relative entropy between the model with and without each continuation of `history`. The
 * history is weighted by its count, because Kneser-Ney's lower orders do not estimate its
 * probability. */
static void compute_relative_entropy(const sn_ngram_model *lm, sn_ngram history,
                                     const bool *is_pruned, float *pruning_scores)
{
    const sn_ngram_level *lower_level = &lm->levels[history.level], *level = lower_level + 1;
    const uint32_t *range = &lower_level->first_child[history.index];
    const double min_mass = 1e-9, backoff = lower_level->backoff[history.index];
    const double weight = (double)lower_level->counts[history.index] / lm->levels[0].counts[0];
    double lower_backoff_mass = 1;
    for (uint32_t i = range[0]; i < range[1]; i++)
        if (!is_pruned[i])
            lower_backoff_mass -= expf(lower_level->log_prob[level->suffix[i]]);
    lower_backoff_mass = fmax(lower_backoff_mass, min_mass);
    const double backoff_mass = exp(backoff) * lower_backoff_mass;
    for (uint32_t i = range[0]; i < range[1]; i++) {
        if (is_pruned[i])
            continue;
        const float log_prob = level->log_prob[i],
                    lower_log_prob = lower_level->log_prob[level->suffix[i]];
        const double p = expf(log_prob),
                     new_backoff =
                         log((backoff_mass + p) / (lower_backoff_mass + expf(lower_log_prob)));
        const double loss =
            p * (log_prob - lower_log_prob - new_backoff) + backoff_mass * (backoff - new_backoff);
        pruning_scores[i] = SN_MAX(pruning_scores[i], (float)fmax(weight * loss, 1e-30));
    }
}

/* An n-gram scores at least as high as any that has it as a prefix or suffix. N-grams that are
 * already pruned score 0. */
static void compute_pruning_scores(const sn_ngram_model *lm, const sn_prune_mask *prune_mask,
                                   float *const *pruning_scores)
{
    for (uint32_t n = lm->order; n >= 2; n--) {
        const sn_ngram_level *level = &lm->levels[n], *lower_level = level - 1;
        for (uint32_t h = 0; h < lower_level->count; h++) {
            compute_relative_entropy(lm, (sn_ngram){n - 1, h}, prune_mask->is_pruned[n],
                                     pruning_scores[n]);
            for (uint32_t i = lower_level->first_child[h]; i < lower_level->first_child[h + 1];
                 i++) {
                float *prefix = &pruning_scores[n - 1][h],
                      *suffix = &pruning_scores[n - 1][level->suffix[i]];
                *prefix = SN_MAX(*prefix, pruning_scores[n][i]);
                *suffix = SN_MAX(*suffix, pruning_scores[n][i]);
            }
        }
    }
}

/* Returns the lowest threshold that retains at most `max_retained_count` n-grams. Bisects on the
 * bit pattern, which orders positive floats. */
static float find_threshold_for_size(const sn_ngram_model *lm, float *const *pruning_scores,
                                     size_t max_retained_count)
{
    uint32_t bits = 0; /* the highest threshold that retains too many */
    float threshold;
    for (uint32_t bit = 1u << 30; bit; bit >>= 1) {
        size_t retained_count = 0;
        memcpy(&threshold, &(uint32_t){bits | bit}, sizeof threshold);
        for (uint32_t n = 2; n <= lm->order; n++)
            for (uint32_t i = 0; i < lm->levels[n].count; i++)
                retained_count += pruning_scores[n][i] >= threshold;
        bits |= retained_count > max_retained_count ? bit : 0;
    }
    memcpy(&threshold, &(uint32_t){bits + 1}, sizeof threshold);
    return threshold;
}

static bool mark_by_entropy(const sn_ngram_model *lm, uint32_t min_order,
                            const sn_pruning_options *pruning, sn_prune_mask *prune_mask)
{
    SN_AUTO_ARENA sn_arena scratch = {};
    float *pruning_scores[SN_MAX_ORDER + 1] = {};
    for (uint32_t n = 1; n <= lm->order; n++)
        pruning_scores[n] = SN_NEW(&scratch, float, lm->levels[n].count);
    const bool ok = !scratch.failed;
    if (ok) {
        compute_pruning_scores(lm, prune_mask, pruning_scores);
        float threshold = (float)pruning->threshold;
        size_t max_retained_count = pruning->max_ngram_count;
        for (uint32_t word = 0; word < lm->levels[1].count; word++)
            max_retained_count -= max_retained_count && !prune_mask->is_pruned[1][word];
        if (pruning->max_ngram_count)
            threshold =
                fmaxf(threshold, find_threshold_for_size(lm, pruning_scores, max_retained_count));
        for (uint32_t n = min_order; n <= lm->order; n++)
            for (uint32_t i = 0; i < lm->levels[n].count; i++)
                prune_mask->is_pruned[n][i] |= pruning_scores[n][i] < threshold;
    }
    return ok;
}

/* `new_indices[n][i]` is the number of retained n-grams before i, which is the new index of i. */
static void compact_levels(sn_ngram_model *lm, const sn_prune_mask *prune_mask,
                           uint32_t *const *new_indices)
{
    for (uint32_t n = 0; n <= lm->order; n++) {
        sn_ngram_level *level = &lm->levels[n];
        for (uint32_t i = 0; n > 0 && i < level->count; i++) {
            if (prune_mask->is_pruned[n][i])
                continue;
            const uint32_t new_index = new_indices[n][i];
            level->word[new_index] = new_indices[1][level->word[i]];
            level->suffix[new_index] = new_indices[n - 1][level->suffix[i]];
            level->log_prob[new_index] = level->log_prob[i];
            if (n < lm->order) {
                level->backoff[new_index] = level->backoff[i];
                level->first_child[new_index] = new_indices[n + 1][level->first_child[i]];
            }
        }
        const uint32_t retained_count = new_indices[n][level->count];
        if (n < lm->order)
            level->first_child[retained_count] =
                new_indices[n + 1][level->first_child[level->count]];
        level->count = retained_count;
        level->counts = nullptr;
    }
}

static bool remove_pruned_words(sn_symbol_table *words, const bool *is_pruned)
{
    sn_symbol_table old_words = *words;
    *words = (sn_symbol_table){};
    bool ok = true;
    for (uint32_t word = 0; ok && word < old_words.count; word++) {
        const sn_span name = sn_get_word_name(&old_words, word);
        ok = is_pruned[word] || sn_symbol_table_add(words, name.text, name.length) != SN_NONE;
    }
    sn_symbol_table_free(&old_words);
    return ok;
}

static bool remove_pruned_ngrams(sn_ngram_model *lm, sn_prune_mask *prune_mask)
{
    uint32_t *new_indices[SN_MAX_ORDER + 1] = {};
    for (uint32_t n = 0; n <= lm->order; n++) {
        new_indices[n] = SN_NEW(&prune_mask->arena, uint32_t, (size_t)lm->levels[n].count + 1);
        if (!new_indices[n])
            return false;
        for (uint32_t i = 0; i < lm->levels[n].count; i++)
            new_indices[n][i + 1] = new_indices[n][i] + !prune_mask->is_pruned[n][i];
    }
    compact_levels(lm, prune_mask, new_indices);
    const bool has_all_words = lm->levels[1].count == lm->words.count + SN_SPECIAL_TOKEN_COUNT;
    return has_all_words || remove_pruned_words(&lm->words, prune_mask->is_pruned[1]);
}

static bool prune_model(sn_ngram_model *lm, const sn_smoothing_config *smoothing,
                        const sn_pruning_options *pruning, sn_prune_mask *prune_mask,
                        senone_error *error)
{
    for (uint32_t n = 0; n <= lm->order; n++)
        prune_mask->is_pruned[n] = SN_NEW(&prune_mask->arena, bool, lm->levels[n].count);
    if (prune_mask->arena.failed || !mark_excluded_words(lm, pruning, prune_mask))
        return sn_fail_memory(error);
    const uint32_t min_order =
        smoothing->fixed_parent_count + 2; /* the first level that backs off */
    mark_rare_ngrams(lm, min_order, pruning->min_count, prune_mask);
    if (!sn_ngram_model_smooth(lm, smoothing, prune_mask, error))
        return false;
    if (pruning->threshold > 0 || pruning->max_ngram_count) {
        if (!mark_by_entropy(lm, min_order, pruning, prune_mask))
            return sn_fail_memory(error);
        if (!sn_ngram_model_smooth(lm, smoothing, prune_mask, error))
            return false;
    }
    return remove_pruned_ngrams(lm, prune_mask) || sn_fail_memory(error);
}

bool sn_ngram_model_smooth_and_prune(sn_ngram_model *lm, const sn_smoothing_config *smoothing,
                                     const sn_pruning_options *pruning, senone_error *error)
{
    if (!pruning->vocabulary && !pruning->max_word_count && pruning->min_count < 2
        && !(pruning->threshold > 0) && !pruning->max_ngram_count)
        return sn_ngram_model_smooth(lm, smoothing, nullptr, error);
    sn_prune_mask prune_mask = {};
    const bool ok = prune_model(lm, smoothing, pruning, &prune_mask, error);
    sn_arena_free(&prune_mask.arena);
    return ok;
}
