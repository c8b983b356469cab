/* The speakers on whom the GMM's weights were tuned are held out for the first half of the steps.
 * The average of the parameters before that point is then scored on the same speech as
 * that GMM, which was also about halfway through its schedule. */
#include "training/neural/hybrid.h"

#include "training/neural/filterbank.h"
#include "training/neural/sgd.h"
#include "training/steps.h"

#include <unistd.h>
#include <xxhash.h>

enum { CURVE_POINTS = 50, AVERAGED_PART = 16 /* one step in this many is averaged */ };

/* A network's scores have the same scale on any corpus. Tuning against the weak LM of the
 * transcripts would choose a lower LM weight than suits a real one. */
static const sn_lm_weights network_lm_weights = {.lm_weight = 17.5f, .word_penalty = 0.5f};

static const char group[] = "sgd";

/* What a checkpoint holds besides the arrays of parameters. It has no padding. */
typedef struct {
    uint64_t fingerprint, step;
    sn_hybrid_metadata metadata;
    sn_objective_values curve[CURVE_POINTS]; /* sums over equal parts of the steps */
} sgd_record;

typedef struct {
    sn_trainer *trainer;
    sn_hybrid_model *hybrid;
    sn_checkpoint *checkpoint; /* null when fine-tuning */
    sn_unit_graph graph;
    sn_sampler sampler;
    sn_sgd sgd;
    sgd_record record;
    uint32_t evaluation_step; /* 0 if nothing is held out */
    float *average;
} hybrid_job;

static void free_job(hybrid_job *job)
{
    sn_sgd_free(&job->sgd);
    sn_unit_graph_free(&job->graph);
    SN_FREE_ARRAYS(&job->sampler.ring);
}

static double count_hours(const sn_training_set *training_set)
{
    return (double)sn_count_training_frames(training_set) / (3600 * SN_FRAMES_PER_SECOND);
}

/* VTLP is applied to each chunk, so the cache needs no warped variants. Warnings about the audio
 * were given when the GMM's features were computed. */
static bool load_features(hybrid_job *job, bool update_prior_mean, senone_error *error)
{
    sn_trainer *trainer = job->trainer;
    senone_observer observer =
        trainer->config.observer ? *trainer->config.observer : (senone_observer){};
    observer.warning = nullptr;
    trainer->data.vtlp_variant_count = 1;
    job->hybrid->acoustic.feature_config = &trainer->model.hybrid_feature_config;
    job->sampler = (sn_sampler){.training_set = &trainer->data,
                                .mfcc = &trainer->model.hybrid_feature_config.mfcc,
                                .graph = &job->graph};
    return sn_training_set_load_features(&trainer->data, &trainer->model.hybrid_feature_config,
                                         update_prior_mean, sn_trainer_get_thread_limit(trainer),
                                         &observer, error);
}

static bool start_sgd(hybrid_job *job, const sn_neural_plan *plan, senone_error *error)
{
    const sn_trainer_config *config = &job->trainer->config;
    return sn_sgd_init(&job->sgd, plan, &job->sampler, config->thread_count, config->memory_limit,
                       error)
           && ((sn_sampler_select_utterances(&job->sampler)
                && (job->average =
                        SN_NEW(&job->sgd.arena, float, job->sgd.optimizer.parameter_count)))
               || sn_fail_memory(error));
}

enum { STATE_ARRAY_COUNT = 4 };

static const char *const state_array_names[STATE_ARRAY_COUNT] = {"parameters", "momentum",
                                                                 "second_moments", "average"};

static float *get_state_array(const hybrid_job *job, size_t index)
{
    const sn_optimizer *optimizer = &job->sgd.optimizer;
    return (float *[]){optimizer->parameters, optimizer->momentum, optimizer->second_moments,
                       job->average}[index];
}

/* As for the GMM, a failure to write gives one warning. */
static void save_checkpoint(hybrid_job *job)
{
    sn_container_writer writer = {};
    senone_error failure;
    job->record.step = job->sgd.step;
    job->record.metadata = job->hybrid->metadata;
    sn_container_add(&writer, group, "record", &job->record, 1, sizeof job->record);
    for (size_t i = 0; i < STATE_ARRAY_COUNT; i++)
        sn_container_add(&writer, group, state_array_names[i], get_state_array(job, i),
                         job->sgd.optimizer.parameter_count, sizeof(float));
    if (sn_container_write(&writer, job->checkpoint->network_path, &failure)
        || job->checkpoint->has_warned)
        return;
    sn_warn(job->trainer->config.observer, "%s; training continues without checkpoints",
            failure.message);
    job->checkpoint->has_warned = true;
}

static bool resume_from_checkpoint(hybrid_job *job, senone_error *error)
{
    const char *path = job->checkpoint->network_path;
    const size_t byte_count = job->sgd.optimizer.parameter_count * sizeof(float);
    job->record.fingerprint =
        XXH3_64bits_withSeed(&job->sgd.plan, sizeof job->sgd.plan, job->checkpoint->fingerprint);
    SN_AUTO(sn_container_close) sn_container file = {};
    const sgd_record *record =
        sn_container_open(&file, path, nullptr)
            ? sn_container_find_exact_section(&file, group, "record", sizeof *record, 1)
            : nullptr;
    bool is_valid = record && record->fingerprint == job->record.fingerprint
                    && record->step <= job->sgd.plan.step_count
                    && sn_is_valid_lm_weights(record->metadata.weights);
    const void *arrays[STATE_ARRAY_COUNT] = {};
    for (size_t i = 0; is_valid && i < STATE_ARRAY_COUNT; i++)
        is_valid = (arrays[i] = sn_container_find_exact_section(&file, group, state_array_names[i],
                                                                1, byte_count));
    bool is_equal;
    if (!sn_communicator_check_equal(&job->trainer->data.communicator, is_valid ? record->step : 0,
                                     &is_equal, error))
        return false;
    if (!is_valid || !is_equal) {
        if (access(path, F_OK) == 0)
            sn_warn(job->trainer->config.observer,
                    "%s is not from this run, so the network starts from the beginning", path);
        return true;
    }
    for (size_t i = 0; i < STATE_ARRAY_COUNT; i++)
        memcpy(get_state_array(job, i), arrays[i], byte_count);
    job->record = *record;
    job->hybrid->metadata = record->metadata;
    job->sgd.step = (uint32_t)record->step;
    return true;
}

static bool set_network(hybrid_job *job, const float *parameters, senone_error *error)
{
    sn_network_free(&job->hybrid->acoustic.network);
    return sn_network_quantize(&job->hybrid->acoustic.network, &job->sgd.plan.shape, parameters)
           || sn_fail_memory(error);
}

static bool evaluate_average(hybrid_job *job, senone_error *error)
{
    const uint32_t step = job->sgd.step,
                   averaged_count = 1 + job->sgd.plan.step_count / AVERAGED_PART;
    if (step > job->evaluation_step || step + averaged_count <= job->evaluation_step)
        return true;
    for (size_t i = 0; i < job->sgd.optimizer.parameter_count; i++)
        job->average[i] += job->sgd.optimizer.parameters[i] / (float)averaged_count;
    if (step < job->evaluation_step)
        return true;
    sn_hybrid_metadata *metadata = &job->hybrid->metadata;
    if (!set_network(job, job->average, error)
        || !sn_tune_lm_weights(job->trainer, &job->hybrid->acoustic, &(sn_lm_weights){},
                               &metadata->held_out_wer, error))
        return false;
    metadata->is_default =
        metadata->held_out_wer >= 0
        && metadata->held_out_wer < job->trainer->model.output.metadata.held_out_wer;
    return sn_sampler_select_utterances(&job->sampler) || sn_fail_memory(error);
}

static bool run_steps(hybrid_job *job, senone_error *error)
{
    sn_sgd *sgd = &job->sgd;
    const uint32_t step_count = sgd->plan.step_count;
    while (sgd->step < step_count) {
        sn_objective_values *point =
            &job->record.curve[(uint64_t)sgd->step * CURVE_POINTS / step_count];
        sn_objective_values values;
        if (!sn_report_progress(job->trainer->config.observer, "training the network",
                                (double)sgd->step / step_count, error)
            || !sn_sgd_take_step(sgd, &values, error) || !evaluate_average(job, error))
            return false;
        point->mmi += values.mmi;
        point->cross_entropy += values.cross_entropy;
        if (job->checkpoint && job->checkpoint->network_path[0]
            && sgd->step % sgd->plan.checkpoint_interval == 0)
            save_checkpoint(job);
    }
    return set_network(job, sgd->optimizer.parameters, error);
}

static bool record_learning_curve(const hybrid_job *job, senone_error *error)
{
    const sn_neural_plan *plan = &job->sgd.plan;
    for (uint64_t point = 0, first_step = 0; point < CURVE_POINTS; point++) {
        const uint64_t end_step =
            ((point + 1) * plan->step_count + CURVE_POINTS - 1) / CURVE_POINTS;
        const sn_objective_values sums = job->record.curve[point];
        const double step_count = (double)(end_step - first_step);
        const sn_learning_point mean = {
            .step = (uint32_t)end_step,
            .cross_entropy = sums.cross_entropy / step_count,
            .mmi = first_step < plan->cross_entropy_steps ? NAN : sums.mmi / step_count};
        if (end_step > first_step && !SN_PUSH(job->trainer->progress.learning_curve, mean))
            return sn_fail_memory(error);
        first_step = end_step;
    }
    return true;
}

bool sn_train_hybrid_model(sn_trainer *trainer, sn_checkpoint *checkpoint, double time_limit,
                           senone_error *error)
{
    sn_model *model = &trainer->model.output;
    SN_AUTO(free_job)
    hybrid_job job = {.trainer = trainer, .hybrid = &model->hybrid, .checkpoint = checkpoint};
    sn_tying *tying = &model->hybrid.acoustic.tying;
    tying->phone_count = model->acoustic.tying.phone_count;
    model->hybrid.metadata =
        (sn_hybrid_metadata){.weights = network_lm_weights, .held_out_wer = -1};
    sn_neural_plan plan =
        sn_plan_training(count_hours(&trainer->data), tying->phone_count, time_limit);
    sn_filterbank_init_config(&trainer->model.hybrid_feature_config,
                              trainer->model.feature_config.mfcc.sample_rate);
    if (!load_features(&job, true, error)
        || !sn_unit_graph_build(&job.graph, tying, &trainer->data, plan.shape.state_count, error))
        return false;
    plan.shape.state_count = tying->state_count;
    job.evaluation_step = plan.step_count / 2;
    if (!start_sgd(&job, &plan, error) || !resume_from_checkpoint(&job, error))
        return false;
    if (job.sgd.step < job.evaluation_step)
        sn_select_held_out_utterances(&trainer->data);
    return (sn_sampler_select_utterances(&job.sampler) || sn_fail_memory(error))
           && run_steps(&job, error) && record_learning_curve(&job, error);
}

bool sn_fine_tune_hybrid_model(sn_trainer *trainer, const sn_hybrid_model *base,
                               senone_error *error)
{
    sn_hybrid_model *hybrid = &trainer->model.output.hybrid;
    SN_AUTO(free_job) hybrid_job job = {.trainer = trainer, .hybrid = hybrid};
    *hybrid = (sn_hybrid_model){.metadata = base->metadata, .acoustic.tying = base->acoustic.tying};
    trainer->model.hybrid_feature_config = *base->acoustic.feature_config;
    const sn_neural_plan plan =
        sn_plan_fine_tuning(&base->acoustic.network.layout.shape, count_hours(&trainer->data));
    if (!load_features(&job, false, error)
        || !sn_unit_graph_build(&job.graph, &hybrid->acoustic.tying, &trainer->data, 0, error)
        || !start_sgd(&job, &plan, error))
        return false;
    sn_network_dequantize(&base->acoustic.network, job.sgd.optimizer.parameters);
    return run_steps(&job, error);
}
