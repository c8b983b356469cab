/* Jelinek-Mercer interpolation weights, fitted by EM on held-out text. */
#include "lm/ngram/smooth.h"

#include <math.h>

/* A held-out word whose history occurs in the training text. */
typedef struct {
    float lower_probability, relative_frequency;
    uint32_t bucket;
} held_out_event;

static size_t collect_events(const sn_ngram_model *lm, uint32_t n, sn_tokens text,
                             held_out_event *events)
{
    const sn_ngram_level *level = &lm->levels[n], *lower_level = level - 1;
    size_t event_count = 0;
    sn_ngram state = sn_ngram_model_get_start_history(lm);
    for (size_t position = 0; position < text.count; position++) {
        const uint32_t word = sn_get_token_word_id(text.items[position], lm->words.count);
        sn_ngram history = state;
        sn_ngram_model_score_word(lm, &state, word);
        if (text.items[position] == SN_NONE)
            state = sn_ngram_model_get_start_history(lm);
        while (history.level >= n)
            history = sn_ngram_model_get_backoff_history(lm, history);
        if (history.level < n - 1 || !lower_level->counts[history.index]
            || !lm->levels[1].counts[word])
            continue;
        const uint32_t history_count = lower_level->counts[history.index];
        const uint32_t child = sn_ngram_model_find_child(lm, history, word);
        sn_ngram backoff_history = sn_ngram_model_get_backoff_history(lm, history);
        events[event_count++] = (held_out_event){
            .lower_probability = expf(sn_ngram_model_score_word(lm, &backoff_history, word)),
            .relative_frequency =
                child == SN_NONE ? 0 : (float)level->counts[child] / (float)history_count,
            .bucket = sn_get_count_bucket(history_count)};
    }
    return event_count;
}

/* Each bucket has a prior of PRIOR_COUNT events at the previous bucket's weight, which also defines
 * the weights of empty buckets. */
static void fit_weights(const held_out_event *events, size_t event_count, float *weights)
{
    constexpr int ITERATION_COUNT = 50;
    constexpr int PRIOR_COUNT = 2;
    for (uint32_t iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        double posterior_sums[SN_COUNT_BUCKETS] = {}, event_counts[SN_COUNT_BUCKETS] = {};
        for (const held_out_event *event = events; event < events + event_count; event++) {
            const double weight = weights[event->bucket],
                         weighted_lower = weight * event->lower_probability;
            posterior_sums[event->bucket] +=
                weighted_lower / (weighted_lower + (1 - weight) * event->relative_frequency);
            event_counts[event->bucket]++;
        }
        for (uint32_t bucket = 1; bucket < SN_COUNT_BUCKETS; bucket++)
            weights[bucket] =
                (float)fmax((posterior_sums[bucket] + PRIOR_COUNT * weights[bucket - 1])
                                / (event_counts[bucket] + PRIOR_COUNT),
                            1e-3);
    }
}

bool sn_fit_jelinek_mercer_weights(sn_smoothing_config *smoothing, sn_ngram_model *lm,
                                   sn_tokens held_out, senone_error *error)
{
    for (uint32_t n = 0; n <= SN_MAX_ORDER; n++)
        for (uint32_t bucket = 0; bucket < SN_COUNT_BUCKETS; bucket++)
            smoothing->interpolation_weights[n][bucket] = 0.5f;
    held_out_event *events = calloc(held_out.count + 1, sizeof *events);
    bool ok = events || sn_fail_memory(error);
    for (uint32_t n = 2; ok && n <= lm->order; n++)
        if ((ok = sn_ngram_model_smooth(lm, smoothing, nullptr, error)))
            fit_weights(events, collect_events(lm, n, held_out, events),
                        smoothing->interpolation_weights[n]);
    free(events);
    return ok;
}
