/* Tunes the LM weight and the word penalty on held-out speech. */
#include "training/steps.h"

#include "base/parallel.h"
#include "recognizer/recognizer.h"
#include "scoring/edit_distance.h"

enum {
    MIN_UTTERANCES = 40,
    MIN_SPEAKERS = 10,
    TUNING_FRAMES = 30000,
    MAX_FRAMES_PER_SPEAKER = 6000, /* so that several speakers are decoded */
    WEIGHT_COUNT = 13,
    PENALTY_COUNT = 7,
    DEFAULT_WEIGHT_INDEX = WEIGHT_COUNT / 2,
    DEFAULT_PENALTY_INDEX = PENALTY_COUNT / 2
};

/* Returns the weights at one grid point. The centre of the grid is the default. */
static sn_lm_weights get_grid_weights(int32_t weight_index, int32_t penalty_index)
{
    return (sn_lm_weights){.lm_weight =
                               17.5f * powf(1.08f, (float)(weight_index - DEFAULT_WEIGHT_INDEX)),
                           .word_penalty = 0.5f * (float)(penalty_index - DEFAULT_PENALTY_INDEX)};
}

void sn_select_held_out_utterances(sn_training_set *training_set)
{
    const size_t frame_count = sn_count_training_frames(training_set);
    const bool by_speaker = training_set->speaker_count >= MIN_SPEAKERS;
    size_t usable_count = 0, held_out_frame_count = 0;
    for (size_t i = 0; i < training_set->utterances.count; i++)
        usable_count += !training_set->utterances.items[i].drop_reason;
    const uint32_t spacing =
        SN_MAX(8, (uint32_t)SN_MIN(training_set->speaker_count / 5, frame_count / TUNING_FRAMES));
    for (size_t i = 0; usable_count >= MIN_UTTERANCES && i < training_set->utterances.count; i++) {
        sn_training_utterance *utterance = &training_set->utterances.items[i];
        utterance->is_held_out =
            !utterance->drop_reason
            && (by_speaker ? utterance->speaker % spacing == spacing / 2
                           : i % 10 == 5 && held_out_frame_count < TUNING_FRAMES);
        held_out_frame_count += utterance->is_held_out ? utterance->frame_count : 0;
    }
    /* If the held-out speakers have most of the data, hold out only a tenth of their utterances. */
    for (size_t i = 0; held_out_frame_count > frame_count / 2 && i < training_set->utterances.count;
         i++)
        training_set->utterances.items[i].is_held_out &= i % 10 == 5;
}

typedef struct {
    size_t first, count; /* range in `utterance_indices` */
} speaker_group;

typedef struct {
    size_t errors[WEIGHT_COUNT][PENALTY_COUNT];
} error_grid;

typedef struct {
    sn_trainer *trainer;
    const sn_acoustic_model *acoustic;
    sn_decoding_graph graph;
    sn_indices utterance_indices; /* of the utterances to decode */
    SN_ARRAY(speaker_group) groups;
    sn_recognizer **recognizers; /* indexed by worker */
    error_grid *grids;           /* indexed by worker */
    size_t word_count;
} tuning_job;

static bool select_utterances(tuning_job *job)
{
    const sn_training_set *training_set = &job->trainer->data;
    size_t frame_count = 0, group_frame_count = 0;
    for (uint32_t i = 0, speaker = SN_NONE;
         i < training_set->utterances.count && frame_count < TUNING_FRAMES; i++) {
        const sn_training_utterance *utterance = &training_set->utterances.items[i];
        if (!utterance->is_held_out)
            continue;
        const bool is_group_full = group_frame_count >= MAX_FRAMES_PER_SPEAKER;
        if (utterance->speaker == speaker && is_group_full
            && training_set->speaker_count >= MIN_SPEAKERS)
            continue;
        if (utterance->speaker != speaker || is_group_full) {
            if (!SN_PUSH(job->groups, (speaker_group){.first = job->utterance_indices.count}))
                return false;
            speaker = utterance->speaker;
            group_frame_count = 0;
        }
        if (!SN_PUSH(job->utterance_indices, i))
            return false;
        job->groups.items[job->groups.count - 1].count++;
        job->word_count += utterance->word_count;
        frame_count += utterance->frame_count;
        group_frame_count += utterance->frame_count;
    }
    return true;
}

static bool count_errors(const sn_training_set *training_set,
                         const sn_training_utterance *utterance, sn_decoder_utterance *result,
                         error_grid *grid)
{
    SN_AUTO_ARRAY sn_indices hypothesis = {};
    bool ok = true;
    for (int32_t cell = 0; ok && cell < WEIGHT_COUNT * PENALTY_COUNT; cell++) {
        size_t error_count = 0;
        sn_lattice_apply_weights(result->lattice,
                                 get_grid_weights(cell / PENALTY_COUNT, cell % PENALTY_COUNT));
        ok = sn_lattice_get_best_path(result->lattice, &result->words)
             && SN_RESERVE(hypothesis, result->words.count);
        for (size_t w = 0; ok && w < result->words.count; w++)
            hypothesis.items[w] = result->words.items[w].word;
        ok = ok
             && sn_count_word_errors(training_set->lexicon_words.items + utterance->first_word,
                                     utterance->word_count, hypothesis.items, result->words.count,
                                     &error_count);
        grid->errors[cell / PENALTY_COUNT][cell % PENALTY_COUNT] += error_count;
    }
    return ok;
}

static bool decode_group(void *context, size_t index, uint32_t worker_index, senone_error *error)
{
    const tuning_job *job = context;
    const sn_training_set *training_set = &job->trainer->data;
    const speaker_group group = job->groups.items[index];
    if (training_set->utterances.items[job->utterance_indices.items[group.first]].is_remote)
        return true;
    const sn_recognizer_options options = {
        .weights = get_grid_weights(DEFAULT_WEIGHT_INDEX, DEFAULT_PENALTY_INDEX)};
    sn_recognizer **recognizer = &job->recognizers[worker_index];
    SN_AUTO_ARENA sn_arena arena = {};
    sn_decoder_utterance *results = SN_NEW(&arena, sn_decoder_utterance, group.count);
    sn_lattice *lattices = SN_NEW(&arena, sn_lattice, group.count);
    sn_floats *cepstra = SN_NEW(&arena, sn_floats, group.count);
    bool ok =
        (!arena.failed || sn_fail_memory(error))
        && (*recognizer
            || (*recognizer = sn_recognizer_open(job->acoustic, &job->graph, &options, error)));
    for (size_t i = 0; ok && i < group.count; i++) {
        const sn_training_utterance *utterance =
            &training_set->utterances.items[job->utterance_indices.items[group.first + i]];
        ok = sn_training_set_read_cepstra(training_set, utterance, 0, &cepstra[i], error);
        results[i] = (sn_decoder_utterance){.cepstra = cepstra[i].items,
                                            .frame_count = utterance->frame_count,
                                            .lattice = &lattices[i]};
    }
    ok = ok && sn_recognize(*recognizer, results, group.count, error);
    for (size_t i = 0; !arena.failed && i < group.count; i++) {
        const sn_training_utterance *utterance =
            &training_set->utterances.items[job->utterance_indices.items[group.first + i]];
        ok = ok
             && (count_errors(training_set, utterance, &results[i], &job->grids[worker_index])
                 || sn_fail_memory(error));
        sn_decoder_utterance_free(&results[i]);
        sn_lattice_free(&lattices[i]);
        SN_FREE_ARRAYS(&cepstra[i]);
    }
    return ok;
}

static bool all_reduce_errors(const tuning_job *job, error_grid *total, senone_error *error)
{
    double sums[WEIGHT_COUNT * PENALTY_COUNT] = {};
    for (uint32_t w = 0; w < job->trainer->config.thread_count; w++)
        for (int32_t weight_index = 0; weight_index < WEIGHT_COUNT; weight_index++)
            for (int32_t penalty_index = 0; penalty_index < PENALTY_COUNT; penalty_index++)
                sums[weight_index * PENALTY_COUNT + penalty_index] +=
                    (double)job->grids[w].errors[weight_index][penalty_index];
    const bool ok = SN_COMMUNICATOR_ALL_REDUCE(&job->trainer->data.communicator, sums, error);
    for (int32_t cell = 0; cell < WEIGHT_COUNT * PENALTY_COUNT; cell++)
        total->errors[cell / PENALTY_COUNT][cell % PENALTY_COUNT] = (size_t)sums[cell];
    return ok;
}

/* A few hundred words cannot distinguish neighbouring grid points, so the squared distance from the
 * default is penalized. */
static void select_weights(const tuning_job *job, error_grid total, sn_lm_weights *weights,
                           float *held_out_wer)
{
    const double step_cost =
        0.2 * sqrt((double)total.errors[DEFAULT_WEIGHT_INDEX][DEFAULT_PENALTY_INDEX] + 10);
    double min_cost = INFINITY;
    for (int32_t weight_index = 0; weight_index < WEIGHT_COUNT; weight_index++) {
        for (int32_t penalty_index = 0; penalty_index < PENALTY_COUNT; penalty_index++) {
            const int32_t weight_distance = weight_index - DEFAULT_WEIGHT_INDEX,
                          penalty_distance = penalty_index - DEFAULT_PENALTY_INDEX;
            const double cost =
                (double)total.errors[weight_index][penalty_index]
                + step_cost
                      * (weight_distance * weight_distance + penalty_distance * penalty_distance);
            if (cost < min_cost) {
                min_cost = cost;
                *weights = get_grid_weights(weight_index, penalty_index);
                *held_out_wer =
                    (float)total.errors[weight_index][penalty_index] / (float)job->word_count;
            }
        }
    }
}

bool sn_tune_lm_weights(sn_trainer *trainer, const sn_acoustic_model *acoustic,
                        sn_lm_weights *weights, float *held_out_wer, senone_error *error)
{
    *weights = get_grid_weights(DEFAULT_WEIGHT_INDEX, DEFAULT_PENALTY_INDEX);
    *held_out_wer = -1;
    sn_lm_fsa lm = {};
    tuning_job job = {.trainer = trainer,
                      .acoustic = acoustic,
                      .recognizers = calloc(trainer->config.thread_count, sizeof(sn_recognizer *)),
                      .grids = calloc(trainer->config.thread_count, sizeof(error_grid))};
    bool ok = (job.recognizers && job.grids && select_utterances(&job)) || sn_fail_memory(error);
    if (ok && job.word_count > 0) {
        error_grid total;
        ok = sn_estimate_transcript_lm(trainer, 3, &lm, error)
             && sn_decoding_graph_build(&job.graph, &lm, &trainer->model.output.lexicon, acoustic,
                                        error)
             && sn_parallel_for(job.groups.count, sn_trainer_get_thread_limit(trainer),
                                decode_group, &job, error)
             && all_reduce_errors(&job, &total, error);
        if (ok)
            select_weights(&job, total, weights, held_out_wer);
    }
    for (size_t i = 0; i < trainer->data.utterances.count; i++)
        trainer->data.utterances.items[i].is_held_out = false;
    for (uint32_t w = 0; job.recognizers && w < trainer->config.thread_count; w++)
        sn_recognizer_close(job.recognizers[w]);
    sn_decoding_graph_free(&job.graph);
    sn_lm_fsa_free(&lm);
    free(job.recognizers);
    free(job.grids);
    SN_FREE_ARRAYS(&job.utterance_indices, &job.groups);
    return ok;
}
