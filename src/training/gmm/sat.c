/* Speaker-adaptive training: per-speaker fMLLR transforms, and the basis for short utterances. */
#include "training/steps.h"

#include "training/eigen.h"
#include "training/pass.h"

static bool start_fmllr_estimators(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error)
{
    bool ok = sn_trainer_quantize(trainer, gmm_kind, error);
    for (uint32_t w = 0; ok && w < trainer->config.thread_count; w++)
        ok = sn_fmllr_estimator_start(&trainer->workers[w].fmllr_estimator,
                                      sn_trainer_get_scorer(trainer, gmm_kind), error);
    return ok;
}

static void accumulate_fmllr_stats(sn_trainer *trainer, const sn_pass_item *item,
                                   double max_frame_count)
{
    sn_fmllr_estimator_accumulate(&trainer->workers[item->worker_index].fmllr_estimator,
                                  sn_trainer_get_scorer(trainer, item->gmm_kind),
                                  &item->utterance->alignment, item->untransformed_features,
                                  item->features, nullptr, max_frame_count);
}

static bool accumulate_speaker_stats(void *trainer, const sn_pass_item *item, senone_error *error)
{
    (void)error;
    accumulate_fmllr_stats(trainer, item, INFINITY);
    return true;
}

static bool estimate_speaker_transform(void *context, const sn_pass_item *last, senone_error *error)
{
    sn_trainer *trainer = context;
    sn_fmllr_estimator *fmllr_estimator = &trainer->workers[last->worker_index].fmllr_estimator;
    last->speaker_variant->transform = last->speaker_variant->transform_storage;
    return sn_fmllr_estimator_finish(fmllr_estimator, &trainer->model.output.acoustic.fmllr_basis,
                                     last->speaker_variant->transform, error)
           && sn_fmllr_estimator_start(fmllr_estimator,
                                       sn_trainer_get_scorer(trainer, last->gmm_kind), error);
}

bool sn_estimate_speaker_transforms(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                    sn_variant_selection variants, size_t frame_count,
                                    senone_error *error)
{
    const sn_training_pass pass = {.gmm_kind = gmm_kind,
                                   .subset = {.frame_count = frame_count, .variants = variants},
                                   .sharding = SN_SHARD_BY_SPEAKER_VARIANT,
                                   .needs_untransformed_features = true,
                                   .context = trainer,
                                   .process_item = accumulate_speaker_stats,
                                   .end_shard = estimate_speaker_transform};
    return start_fmllr_estimators(trainer, gmm_kind, error) && sn_run_pass(trainer, &pass, error);
}

typedef struct {
    sn_trainer *trainer;
    sn_transform_sufficient_stats total;
} global_accumulator;

static bool accumulate_global_stats(void *context, const sn_pass_item *item, senone_error *error)
{
    return accumulate_speaker_stats(((global_accumulator *)context)->trainer, item, error);
}

static bool merge_global_stats(void *context, uint32_t worker_index, senone_error *error)
{
    (void)error;
    global_accumulator *accumulator = context;
    sn_transform_accumulator_drain(
        accumulator->trainer->workers[worker_index].fmllr_estimator.stats, &accumulator->total);
    return true;
}

bool sn_estimate_global_transform(sn_trainer *trainer, double prior_count, senone_error *error)
{
    global_accumulator *accumulator = calloc(1, sizeof *accumulator);
    if (!accumulator)
        return sn_fail_memory(error);
    accumulator->trainer = trainer;
    const sn_training_pass pass = {.gmm_kind = SN_GMM_SI,
                                   .context = accumulator,
                                   .process_item = accumulate_global_stats,
                                   .merge = merge_global_stats};
    sn_affine transform;
    sn_affine_set_identity(&transform, trainer->model.gmm_set.dim);
    const bool ok =
        start_fmllr_estimators(trainer, SN_GMM_SI, error) && sn_run_pass(trainer, &pass, error)
        && SN_COMMUNICATOR_ALL_REDUCE(&trainer->data.communicator, accumulator->total, error)
        && sn_transform_optimize_rows(&accumulator->total, trainer->model.gmm_set.dim, prior_count,
                                      20, &transform, error);
    free(accumulator);
    if (ok)
        sn_trainer_append_transform(trainer, &transform);
    return ok;
}

/* Basis fMLLR (Povey and Yao, 2012): the principal directions of the per-utterance gradients,
 * preconditioned by the average Hessian. */
typedef struct {
    sn_trainer *trainer;
    uint32_t dim;
    sn_floats gradients; /* one row for each utterance */
    sn_transform_sufficient_stats total;
} basis_accumulator;

enum { MAX_BASIS_SIZE = 150, MAX_FRAMES_PER_UTTERANCE = 500, MAX_BASIS_UTTERANCES = 3000 };

static bool accumulate_basis_stats(void *context, const sn_pass_item *item, senone_error *error)
{
    (void)error;
    sn_trainer *trainer = ((basis_accumulator *)context)->trainer;
    accumulate_fmllr_stats(trainer, item, MAX_FRAMES_PER_UTTERANCE);
    sn_transform_accumulator_flush(trainer->workers[item->worker_index].fmllr_estimator.stats);
    return true;
}

static bool merge_basis_stats(void *context, uint32_t worker_index, senone_error *error)
{
    basis_accumulator *accumulator = context;
    sn_transform_accumulator *stats =
        accumulator->trainer->workers[worker_index].fmllr_estimator.stats;
    const size_t dim = accumulator->dim, stride = sn_fmllr_basis_get_stride(accumulator->dim);
    if (!SN_RESERVE(accumulator->gradients, accumulator->gradients.count + stride))
        return sn_fail_memory(error);
    sn_affine identity, gradient;
    sn_affine_set_identity(&identity, accumulator->dim);
    sn_transform_compute_objective(&stats->stats, accumulator->dim, &identity, &gradient);
    float *row = accumulator->gradients.items + accumulator->gradients.count;
    const float scale = 1 / sqrtf((float)stats->stats.occupancy + 1);
    for (size_t i = 0; i < dim; i++)
        for (size_t j = 0; j <= dim; j++)
            row[i * (dim + 1) + j] = scale * gradient.row[i][j];
    accumulator->gradients.count += stride;
    sn_transform_accumulator_drain(stats, &accumulator->total);
    return true;
}

static bool receive_gradients(void *context, uint32_t rank, const void *bytes, size_t size,
                              senone_error *error)
{
    (void)rank;
    sn_floats *gradients = context;
    if (!SN_RESERVE(*gradients, gradients->count + size / sizeof(float)))
        return sn_fail_memory(error);
    if (size > 0)
        memcpy(gradients->items + gradients->count, bytes, size);
    gradients->count += size / sizeof(float);
    return true;
}

static bool all_gather_gradients(basis_accumulator *accumulator, senone_error *error)
{
    const senone_team *communicator = &accumulator->trainer->data.communicator;
    if (sn_is_single_process(communicator))
        return true;
    SN_AUTO_ARRAY sn_floats local = accumulator->gradients;
    accumulator->gradients = (sn_floats){};
    return sn_communicator_all_gather(communicator, local.items, local.count * sizeof(float),
                                      receive_gradients, &accumulator->gradients, error)
           && SN_COMMUNICATOR_ALL_REDUCE(communicator, accumulator->total, error);
}

static void fill_hessian(const basis_accumulator *accumulator, float *hessian)
{
    const size_t dim = accumulator->dim, width = dim + 1, size = dim * width;
    for (size_t i = 0; i < dim; i++) {
        const double *triangle = accumulator->total.quadratic[i];
        for (size_t j = 0; j < width; triangle += ++j) {
            float *row = hessian + (i * width + j) * size;
            for (size_t k = 0; k <= j; k++)
                row[i * width + k] = (float)(triangle[k] / accumulator->total.occupancy);
            row[i * width + j] += 0.2f; /* rotations have almost no curvature */
            if (j <= i)                 /* the log determinant couples element (i, j) with (j, i) */
                row[j * width + i] += 1;
        }
    }
}

static bool solve_basis(const basis_accumulator *accumulator, sn_arena *arena, senone_error *error)
{
    sn_trainer *trainer = accumulator->trainer;
    const size_t stride = sn_fmllr_basis_get_stride(accumulator->dim),
                 utterance_count = accumulator->gradients.count / stride;
    const uint32_t size = accumulator->dim * (accumulator->dim + 1),
                   basis_count = (uint32_t)SN_MIN(utterance_count / 2, (size_t)MAX_BASIS_SIZE);
    if (basis_count == 0)
        return true;
    float *scatter = SN_NEW(arena, float, (size_t)size *size),
          *hessian = SN_NEW(arena, float, (size_t)size *size);
    float *vectors = SN_NEW(arena, float, (size_t)size *basis_count), values[SN_MAX_BASIS_MATRICES];
    if (arena->failed || !SN_RESERVE(trainer->model.basis, basis_count * (stride + 1)))
        return sn_fail_memory(error);
    fill_hessian(accumulator, hessian);
    bool is_solved;
    if (!sn_compute_scatter_matrix(accumulator->gradients.items, utterance_count, stride, size,
                                   scatter, error)
        || !sn_compute_top_eigenvectors(scatter, hessian, size, basis_count, values, vectors,
                                        &is_solved, error))
        return false;
    float *basis_matrices =
        memset(trainer->model.basis.items, 0, basis_count * stride * sizeof(float));
    float *prior_precisions = basis_matrices + basis_count * stride;
    for (size_t n = 0; is_solved && n < basis_count; n++) {
        memcpy(basis_matrices + n * stride, vectors + n * size, size * sizeof(float));
        prior_precisions[n] = (float)accumulator->total.occupancy
                              / fmaxf(values[n], 1e-3f); /* inverse variance of the coefficient */
    }
    trainer->model.output.acoustic.fmllr_basis =
        (sn_fmllr_basis){.matrix_count = is_solved ? basis_count : 0,
                         .basis_matrices = basis_matrices,
                         .prior_counts = prior_precisions};
    return true;
}

bool sn_estimate_fmllr_basis(sn_trainer *trainer, senone_error *error)
{
    SN_AUTO_ARENA sn_arena arena = {};
    basis_accumulator *accumulator = SN_NEW(&arena, basis_accumulator, 1);
    if (!accumulator)
        return sn_fail_memory(error);
    accumulator->trainer = trainer;
    accumulator->dim = trainer->model.gmm_set.dim;
    const size_t frame_count = sn_count_training_frames(&trainer->data),
                 utterance_count = trainer->data.utterances.count;
    const bool use_all_variants =
        utterance_count * sn_get_variant_count(&trainer->data) <= MAX_BASIS_UTTERANCES;
    const sn_training_pass pass = {
        .gmm_kind = SN_GMM_SAT,
        .subset = {.frame_count = frame_count / utterance_count * MAX_BASIS_UTTERANCES,
                   .variants = use_all_variants ? SN_ALL_VARIANTS : SN_ANY_VARIANT},
        .sharding = SN_SHARD_BY_UTTERANCE,
        .needs_untransformed_features = true,
        .use_utterance_cmn = true,
        .context = accumulator,
        .process_item = accumulate_basis_stats,
        .merge = merge_basis_stats};
    const bool ok =
        start_fmllr_estimators(trainer, SN_GMM_SAT, error) && sn_run_pass(trainer, &pass, error)
        && all_gather_gradients(accumulator, error) && solve_basis(accumulator, &arena, error);
    SN_FREE_ARRAYS(&accumulator->gradients);
    return ok;
}
