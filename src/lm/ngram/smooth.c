#include "lm/ngram/smooth.h"

#include <math.h>

constexpr int DISCOUNT_COUNT = 4; /* for counts of 0, 1, 2, and 3 or more */

typedef struct {
    sn_ngram_model *lm;
    const sn_smoothing_config *smoothing;
    const sn_prune_mask *prune_mask;
    const uint32_t *counts[SN_MAX_ORDER + 1];
    float discounts[SN_MAX_ORDER + 1][DISCOUNT_COUNT];
} smoothing_context;

/* Chen and Goodman's estimates, or k / 2 if small or synthetic text puts them out of range. */
static void estimate_discounts(const uint32_t *counts, uint32_t ngram_count, float *discounts)
{
    size_t count_of_counts[DISCOUNT_COUNT + 2] = {};
    for (uint32_t i = 0; i < ngram_count; i++)
        count_of_counts[SN_MIN(counts[i], (uint32_t)DISCOUNT_COUNT + 1)]++;
    bool is_valid = count_of_counts[1] && count_of_counts[2] && count_of_counts[3];
    for (uint32_t k = 1; is_valid && k < DISCOUNT_COUNT; k++) {
        const double y =
            (double)count_of_counts[1] / (double)(count_of_counts[1] + 2 * count_of_counts[2]);
        discounts[k] =
            (float)(k - (k + 1) * y * (double)count_of_counts[k + 1] / (double)count_of_counts[k]);
        is_valid = discounts[k] > 0 && discounts[k] < (float)k;
    }
    for (uint32_t k = 1; !is_valid && k < DISCOUNT_COUNT; k++)
        discounts[k] = 0.5f * (float)k;
}

/* Computes continuation counts: a lower-order n-gram counts once per distinct preceding word,
 * because it applies only where the higher-order n-gram is unseen. A pruned higher-order n-gram
 * contributes its whole count. */
static void count_continuations(const smoothing_context *context, uint32_t n,
                                const bool *is_higher_pruned, uint32_t *counts)
{
    const sn_ngram_level *level = &context->lm->levels[n], *higher_level = level + 1;
    memset(counts, 0, level->count * sizeof *counts);
    for (uint32_t i = 0; i < higher_level->count; i++)
        counts[higher_level->suffix[i]] +=
            is_higher_pruned && is_higher_pruned[i] ? context->counts[n + 1][i] : 1;
    for (uint32_t i = 0; i < level->count; i++)
        if (context->smoothing->predicted_value_count
            && level->word[i] >= context->smoothing->predicted_value_count)
            counts[i] = 0;
        else if (counts[i] == 0) /* <s> has no predecessor */
            counts[i] = level->counts[i];
    if (n == 1)
        counts[sn_ngram_model_get_special_token_id(context->lm, SN_SENTENCE_START)] = 0;
}

static bool prepare_counts(smoothing_context *context, sn_arena *scratch)
{
    const sn_ngram_model *lm = context->lm;
    const bool is_kneser_ney = context->smoothing->method == SN_KNESER_NEY;
    for (uint32_t n = lm->order; n > 0; n--) {
        const sn_ngram_level *level = &lm->levels[n];
        const bool has_continuation_counts = is_kneser_ney && n < lm->order;
        uint32_t *counts = level->counts;
        if (has_continuation_counts || n == 1)
            counts = sn_arena_copy(scratch, counts, level->count, sizeof *counts);
        if (!counts)
            return false;
        context->counts[n] = counts;
        if (has_continuation_counts)
            count_continuations(context, n, nullptr, counts);
        else if (n == 1)
            counts[sn_ngram_model_get_special_token_id(lm, SN_SENTENCE_START)] = 0;
        const bool has_backoff = !context->smoothing->fixed_parent_count
                                 || n > context->smoothing->fixed_parent_count + 1;
        if (is_kneser_ney && has_backoff)
            estimate_discounts(counts, level->count, context->discounts[n]);
        else if (!is_kneser_ney
                 && (n == 1 || context->smoothing->method == SN_SINGLETON_DISCOUNTING))
            context->discounts[n][1] = 0.5f;
        if (has_continuation_counts && context->prune_mask)
            count_continuations(context, n, context->prune_mask->is_pruned[n + 1], counts);
    }
    return true;
}

/* Stores the discounted probabilities, in the linear domain, of one history's continuations `begin`
 * to `end` - 1. Returns the back-off mass. */
static double compute_discounted_probabilities(const smoothing_context *context, uint32_t n,
                                               uint32_t begin, uint32_t end)
{
    const uint32_t *counts = context->counts[n];
    const bool *is_pruned = context->prune_mask ? context->prune_mask->is_pruned[n] : nullptr;
    float *probabilities = context->lm->levels[n].log_prob;
    uint32_t total = 0;
    double discounted_mass = 0;
    for (uint32_t i = begin; i < end; i++) {
        const float discount =
            is_pruned && is_pruned[i]
                ? (float)counts[i]
                : context->discounts[n][SN_MIN(counts[i], (uint32_t)DISCOUNT_COUNT - 1)];
        probabilities[i] = (float)counts[i] - discount;
        total += counts[i];
        discounted_mass += discount;
    }
    if (total == 0)
        return 1;
    double weight = 0; /* of the lower order, in addition to the discounted mass */
    if (n > 1 && context->smoothing->method == SN_JELINEK_MERCER)
        weight = context->smoothing->interpolation_weights[n][sn_get_count_bucket(total)];
    else if (n > 1 && context->smoothing->method == SN_SINGLETON_DISCOUNTING
             && discounted_mass == 0)
        weight = 0.5 / (total + 0.5); /* no singletons: reserve half a count */
    const double scale = (1 - weight) / total;
    for (uint32_t i = begin; i < end; i++)
        probabilities[i] = (float)(probabilities[i] * scale);
    return weight + discounted_mass * scale;
}

/* Kneser-Ney distributes the unigram back-off mass over all words; the other methods, over unseen
 * words. */
static bool should_receive_backoff_mass(const smoothing_context *context, uint32_t word)
{
    if (word == sn_ngram_model_get_special_token_id(context->lm, SN_SENTENCE_START)
        || (context->smoothing->predicted_value_count
            && word >= context->smoothing->predicted_value_count)
        || (context->prune_mask && context->prune_mask->is_pruned[1][word]))
        return false;
    return context->smoothing->method == SN_KNESER_NEY || context->counts[1][word] == 0
           || word == sn_ngram_model_get_special_token_id(context->lm, SN_UNKNOWN_WORD);
}

static void smooth_unigrams(const smoothing_context *context)
{
    const sn_ngram_level *unigrams = &context->lm->levels[1];
    const double backoff_mass = compute_discounted_probabilities(context, 1, 0, unigrams->count);
    uint32_t recipient_count = 0;
    for (uint32_t word = 0; word < unigrams->count; word++)
        recipient_count += should_receive_backoff_mass(context, word);
    for (uint32_t word = 0; word < unigrams->count; word++)
        if (should_receive_backoff_mass(context, word))
            unigrams->log_prob[word] += (float)(backoff_mass / recipient_count);
}

static void smooth_level(const smoothing_context *context, uint32_t n)
{
    const sn_ngram_level *level = &context->lm->levels[n], *lower_level = level - 1;
    /* Prefetching in a separate loop overlaps the cache misses. */
    constexpr int BATCH_SIZE = 1024;
    for (uint32_t h = 0; h < lower_level->count;) {
        const uint32_t first = h, limit = SN_MIN(h + BATCH_SIZE, lower_level->count);
        for (uint32_t i = lower_level->first_child[first]; i < lower_level->first_child[limit]; i++)
            __builtin_prefetch(&lower_level->log_prob[level->suffix[i]]);
        for (; h < limit; h++) {
            const uint32_t begin = lower_level->first_child[h],
                           end = lower_level->first_child[h + 1];
            const float backoff_mass =
                (float)compute_discounted_probabilities(context, n, begin, end);
            for (uint32_t i = begin; i < end; i++)
                level->log_prob[i] += backoff_mass * lower_level->log_prob[level->suffix[i]];
            lower_level->backoff[h] = logf(backoff_mass);
        }
    }
}

bool sn_ngram_model_smooth(sn_ngram_model *lm, const sn_smoothing_config *smoothing,
                           const sn_prune_mask *prune_mask, senone_error *error)
{
    if (lm->order == 0)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the model's order is 0; count n-grams before smoothing");
    SN_AUTO_ARENA sn_arena scratch = {};
    smoothing_context context = {.lm = lm, .smoothing = smoothing, .prune_mask = prune_mask};
    const bool ok = prepare_counts(&context, &scratch);
    if (ok) {
        smooth_unigrams(&context);
        for (uint32_t n = 2; n <= lm->order; n++)
            smooth_level(&context, n);
        sn_ngram_model_convert_to_log_probs(lm);
    }
    return ok || sn_fail_memory(error);
}
