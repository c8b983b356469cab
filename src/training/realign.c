/* Viterbi alignment of the training set, transcript filtering and pronunciation probabilities. */
#include "training/steps.h"

#include "training/pass.h"

enum { SCORED_BLOCK_COUNT = 12 };

/* Wrong transcripts score from about 20; correct transcripts of unseen words score up to 13. */
static constexpr float min_outlier_mismatch_score = 14;

typedef struct {
    sn_trainer *trainer;
    bool filter_transcripts;
} realign_job;

/* The minimum and total cost over all tied states, for each frame of a block. */
typedef struct {
    int16_t min_cost[SN_BLOCK_FRAMES];
    int32_t total_cost[SN_BLOCK_FRAMES];
} block_costs;

static block_costs score_all_states(sn_acoustic_score_cache *cache, size_t block)
{
    block_costs costs = {};
    sn_acoustic_score_cache_score_states(cache, 0, cache->session.scorer.state_count, block);
    memcpy(costs.min_cost, cache->costs.items, sizeof costs.min_cost);
    for (size_t s = 0; s < cache->session.scorer.state_count; s++) {
        for (size_t lane = 0; lane < SN_BLOCK_FRAMES; lane++) {
            const int16_t cost = cache->costs.items[s * SN_BLOCK_FRAMES + lane];
            costs.min_cost[lane] = SN_MIN(costs.min_cost[lane], cost);
            costs.total_cost[lane] += cost;
        }
    }
    return costs;
}

/* Returns the mismatch score of a sample of blocks. It is normalized by the average state's cost,
 * because a difference in nats depends on the model's variances, which a small corpus reduces. */
static float compute_mismatch_score(sn_acoustic_score_cache *cache, const sn_alignment *alignment)
{
    const size_t spacing =
        (cache->frame_count / SN_BLOCK_FRAMES / SCORED_BLOCK_COUNT + 1) * SN_BLOCK_FRAMES;
    block_costs costs = {};
    double aligned_excess = 0, average_excess = 1, frame_count = 0;
    for (sn_state_segment segment = {}; sn_next_state_segment(alignment, &segment);) {
        for (size_t t = segment.first_frame; t < segment.end_frame; t++) {
            const size_t lane = t % spacing;
            if (lane == 0)
                costs = score_all_states(cache, t / SN_BLOCK_FRAMES);
            if (lane >= SN_BLOCK_FRAMES)
                continue;
            const int32_t excess_cost =
                sn_acoustic_score_cache_get_cost(cache, segment.state, t) - costs.min_cost[lane];
            /* Well-matched silence does not confirm the transcript, and would dilute the score.
             */
            if (segment.phone->phone_instance.pronunciation == SN_NONE
                && excess_cost <= 2 * SN_COST_SCALE)
                continue;
            aligned_excess += excess_cost;
            average_excess += (double)costs.total_cost[lane] / cache->session.scorer.state_count
                              - costs.min_cost[lane];
            frame_count++;
        }
    }
    /* The last factor shrinks the score of short utterances, which is unreliable. */
    return (float)(100 * aligned_excess / average_excess * frame_count / (frame_count + 20));
}

static bool align_utterance(void *context, const sn_pass_item *item, senone_error *error)
{
    const realign_job *job = context;
    sn_aligner *aligner = &job->trainer->workers[item->worker_index].aligner;
    sn_aligner_config aligner_config =
        sn_trainer_get_aligner_config(job->trainer, item->gmm_kind, 120);
    /* A model of so few utterances is overfitted, and any practical beam may prune the best path.
     */
    if (job->trainer->data.utterances.count < 20)
        aligner_config.max_beam = 1e6f;
    const sn_alignment_input input = sn_pass_item_get_alignment_input(job->trainer, item);
    sn_training_utterance *utterance = item->utterance;
    sn_alignment *result = &job->trainer->workers[item->worker_index].alignment,
                 *stored = &utterance->alignment;
    if (!sn_align(aligner, &aligner_config, &input, result, error))
        return false;
    stored->phones.count =
        result->phones.count <= stored->phones.capacity ? result->phones.count : 0;
    if (stored->phones.count > 0)
        memcpy(stored->phones.items, result->phones.items,
               stored->phones.count * sizeof *stored->phones.items);
    if (job->filter_transcripts)
        utterance->mismatch_score =
            utterance->alignment.phones.count
                ? compute_mismatch_score(&aligner->cache, &utterance->alignment)
                : INFINITY;
    return true;
}

static int compare_floats(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

static bool filter_bad_transcripts(sn_training_set *training_set, senone_error *error)
{
    float *scores = calloc(training_set->utterances.count, sizeof *scores);
    if (!scores)
        return sn_fail_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < training_set->utterances.count; i++)
        if (!training_set->utterances.items[i].drop_reason
            && !training_set->utterances.items[i].is_held_out
            && isfinite(training_set->utterances.items[i].mismatch_score))
            scores[count++] = training_set->utterances.items[i].mismatch_score;
    qsort(scores, count, sizeof *scores, compare_floats);
    const float median = scores[count / 2], spread = median - scores[count / 6];
    const float threshold = count < 20 ? INFINITY : median + fmaxf(6 * spread, 2);
    free(scores);
    for (sn_training_utterance *utterance = training_set->utterances.items;
         utterance < training_set->utterances.items + training_set->utterances.count; utterance++) {
        if (!utterance->is_held_out
            && (utterance->mismatch_score > fmaxf(threshold, min_outlier_mismatch_score)
                || isinf(utterance->mismatch_score)))
            sn_drop_mismatched_utterance(training_set, utterance);
    }
    return true;
}

bool sn_realign_utterances(sn_trainer *trainer, sn_gmm_kind gmm_kind, sn_data_subset subset,
                           bool filter_transcripts, senone_error *error)
{
    realign_job job = {.trainer = trainer, .filter_transcripts = filter_transcripts};
    const sn_training_pass pass = {.gmm_kind = gmm_kind,
                                   .subset = subset,
                                   .include_unaligned = true,
                                   .context = &job,
                                   .process_item = align_utterance};
    return sn_trainer_quantize(trainer, gmm_kind, error) && sn_run_pass(trainer, &pass, error)
           && sn_training_set_synchronize(&trainer->data, error)
           && (!filter_transcripts || filter_bad_transcripts(&trainer->data, error))
           && (trainer->config.has_fixed_transitions
               || sn_trainer_convert_alignments(trainer, error));
}

typedef struct {
    double occurrence_count, silence_count;
} pronunciation_counts;

static void set_pronunciation_costs(sn_lexicon *lexicon, const pronunciation_counts *counts,
                                    uint32_t word, double silence_rate)
{
    sn_pronunciation *pronunciations = lexicon->pronunciations.items;
    const uint32_t first = lexicon->first_pronunciation.items[word];
    pronunciation_counts total = {};
    double max_count = 0;
    for (uint32_t p = first; p != SN_NONE; p = pronunciations[p].next) {
        total.occurrence_count += counts[p].occurrence_count;
        total.silence_count += counts[p].silence_count;
        max_count = fmax(max_count, counts[p].occurrence_count);
    }
    const double word_rate =
        (total.silence_count + 10 * silence_rate) / (total.occurrence_count + 10);
    for (uint32_t p = first; p != SN_NONE; p = pronunciations[p].next) {
        const double rate =
            (counts[p].silence_count + 10 * word_rate) / (counts[p].occurrence_count + 10);
        if (total.occurrence_count > 0) /* an unseen word retains the dictionary's costs */
            pronunciations[p].cost =
                sn_lexicon_quantize_cost((counts[p].occurrence_count + 1) / (max_count + 1));
        pronunciations[p].silence_cost = sn_lexicon_quantize_cost(rate);
        pronunciations[p].no_silence_cost = sn_lexicon_quantize_cost(1 - rate);
    }
}

bool sn_estimate_pronunciation_probabilities(sn_trainer *trainer, senone_error *error)
{
    sn_lexicon *lexicon = &trainer->model.output.lexicon;
    SN_AUTO_POINTER pronunciation_counts *counts =
        calloc(lexicon->pronunciations.count, sizeof *counts);
    if (!counts)
        return sn_fail_memory(error);
    for (size_t i = 0; i < trainer->data.utterances.count; i++) {
        sn_spill_buffer_release_periodically(&trainer->data.spill_buffer, i);
        const sn_alignment *alignment = &trainer->data.utterances.items[i].alignment;
        for (size_t p = 0; p < alignment->phones.count; p++) {
            const sn_alignment_phone *unit = &alignment->phones.items[p].phone_instance;
            if (unit->pronunciation == SN_NONE
                || !(unit->triphone.context[SN_QUESTION_POSITION] & SN_WORD_END))
                continue;
            const bool precedes_silence = unit->triphone.context[SN_QUESTION_RIGHT] == SN_SILENCE;
            counts[unit->pronunciation].occurrence_count++;
            counts[unit->pronunciation].silence_count += precedes_silence;
        }
    }
    if (!sn_communicator_all_reduce(&trainer->data.communicator, &counts->occurrence_count,
                                    2 * lexicon->pronunciations.count, error))
        return false;
    double occurrence_count = 5, silence_count = 1;
    for (size_t p = 0; p < lexicon->pronunciations.count; p++) {
        occurrence_count += counts[p].occurrence_count;
        silence_count += counts[p].silence_count;
    }
    const double rate = SN_CLAMP(silence_count / occurrence_count, 0.05, 0.8);
    for (uint32_t word = 0; word < lexicon->words.count; word++)
        set_pronunciation_costs(lexicon, counts, word, rate);
    lexicon->silence_cost = sn_lexicon_quantize_cost(rate);
    lexicon->no_silence_cost = sn_lexicon_quantize_cost(1 - rate);
    return true;
}
