#include "scoring/statistics.h"

#include "base/random.h"

#include <string.h>

constexpr int GROUP_INDEX_BITS = 12;
constexpr int MAX_GROUP_COUNT = 1 << GROUP_INDEX_BITS;
constexpr int INDICES_PER_DRAW = 4;
constexpr int RESAMPLE_COUNT = 2000;
constexpr int PERMUTATION_COUNT = 9999;
constexpr int SEED = 1;

/* Returns MAX_GROUP_COUNT group sums, which the caller frees, or nullptr. Resampling the sums of
 * random groups estimates the same variance as resampling utterances, at a bounded cost. */
static sn_utterance_errors *group_utterances(const sn_utterance_errors *utterance_errors,
                                             size_t utterance_count, sn_random *random)
{
    sn_utterance_errors *groups = calloc(MAX_GROUP_COUNT, sizeof *groups);
    for (size_t i = 0; groups && i < utterance_count; i++) {
        sn_utterance_errors *group =
            &groups[utterance_count <= MAX_GROUP_COUNT ? i
                                                       : sn_random_below(random, MAX_GROUP_COUNT)];
        group->error_count += utterance_errors[i].error_count;
        group->word_count += utterance_errors[i].word_count;
    }
    return groups;
}

static int compare_rates(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Returns the sum of `group_count` groups, drawn with replacement. With the maximum number of
 * groups an index is a bit field, so one random number supplies several. */
static sn_utterance_errors resample_groups(const sn_utterance_errors *groups, uint32_t group_count,
                                           sn_random *random)
{
    const uint32_t index_count = group_count == MAX_GROUP_COUNT ? INDICES_PER_DRAW : 1;
    sn_utterance_errors sum = {};
    for (uint32_t i = 0; i < group_count; i += index_count) {
        uint64_t bits =
            index_count > 1 ? sn_random_next(random) : sn_random_below(random, group_count);
        for (uint32_t j = 0; j < index_count; j++, bits >>= GROUP_INDEX_BITS) {
            sum.error_count += groups[bits % MAX_GROUP_COUNT].error_count;
            sum.word_count += groups[bits % MAX_GROUP_COUNT].word_count;
        }
    }
    return sum;
}

bool sn_compute_bootstrap_interval(const sn_utterance_errors *utterance_errors,
                                   size_t utterance_count, double *low, double *high)
{
    *low = *high = NAN;
    if (utterance_count < 2)
        return true;
    sn_random random = {SEED};
    sn_utterance_errors *groups = group_utterances(utterance_errors, utterance_count, &random);
    if (!groups)
        return false;
    const uint32_t group_count = (uint32_t)SN_MIN(utterance_count, (size_t)MAX_GROUP_COUNT);
    double rates[RESAMPLE_COUNT];
    size_t rate_count = 0;
    for (size_t resample = 0; resample < RESAMPLE_COUNT; resample++) {
        const sn_utterance_errors sum = resample_groups(groups, group_count, &random);
        if (sum.word_count)
            rates[rate_count++] = (double)sum.error_count / (double)sum.word_count;
    }
    free(groups);
    if (rate_count) {
        qsort(rates, rate_count, sizeof *rates, compare_rates);
        *low = rates[rate_count / 40];
        *high = rates[rate_count - 1 - rate_count / 40];
    }
    return true;
}

bool sn_run_permutation_test(const sn_utterance_errors *differences, size_t utterance_count,
                             double *p_value)
{
    sn_random random = {SEED};
    sn_utterance_errors *groups = group_utterances(differences, utterance_count, &random);
    if (!groups)
        return false;
    utterance_count = SN_MIN(utterance_count, (size_t)MAX_GROUP_COUNT);
    int64_t observed = 0;
    for (size_t i = 0; i < utterance_count; i++)
        observed += groups[i].error_count;
    size_t extreme_count = 1; /* includes the observed signs */
    for (size_t permutation = 0; permutation < PERMUTATION_COUNT; permutation++) {
        int64_t flipped_sum = 0;
        uint64_t sign_bits = 0;
        for (size_t i = 0; i < utterance_count; i++) {
            sign_bits = i % 64 ? sign_bits >> 1 : sn_random_next(&random);
            flipped_sum += (int64_t)(sign_bits & 1) * groups[i].error_count;
        }
        extreme_count += llabs(observed - 2 * flipped_sum) >= llabs(observed);
    }
    free(groups);
    *p_value = (double)extreme_count / (PERMUTATION_COUNT + 1);
    return true;
}

void sn_confidence_stats_accumulate(sn_confidence_stats *stats, double confidence, bool is_correct)
{
    constexpr double min_probability = 1e-7; /* as in sclite; keeps the logarithm finite */
    const double probability = is_correct ? confidence : 1 - confidence;
    stats->log_likelihood += log(SN_MAX(probability, min_probability));
    stats->correct_count += is_correct;
    stats->incorrect_count += !is_correct;
}

double sn_compute_normalized_cross_entropy(const sn_confidence_stats *stats)
{
    if (!stats->correct_count || !stats->incorrect_count)
        return NAN;
    const double correct_count = (double)stats->correct_count,
                 incorrect_count = (double)stats->incorrect_count,
                 word_count = correct_count + incorrect_count;
    return 1
           - stats->log_likelihood
                 / (correct_count * log(correct_count / word_count)
                    + incorrect_count * log(incorrect_count / word_count));
}
