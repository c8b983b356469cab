/* Estimates the feature projection: LDA of spliced cepstra, then MLLT for diagonal covariances. */
#include "training/steps.h"

#include "training/eigen.h"
#include "training/pass.h"

enum { CHUNK_ROWS = 64 };
/* After LDA the remaining gain is in rotations, for which row-by-row updates converge slowly. */
enum { MLLT_ITERATIONS = 200 };

/* A row is a spliced frame with a 1 appended, so that the last element of a sum is its count. */
typedef struct {
    sn_trainer *trainer;
    uint32_t size, stride;
    size_t length;        /* of the statistics: the scatter matrix, then a sum for each state */
    float **worker_stats; /* indexed by worker; each is followed by CHUNK_ROWS rows of scratch */
    double *total;
} lda_accumulator;

static void add_rows(const lda_accumulator *accumulator, float *worker_stats, size_t row_count)
{
    const float *rows = worker_stats + accumulator->length;
    accumulator->trainer->model.gmm_set.kernels->matrix->multiply_add(
        (sn_matrix_view){rows, 1, accumulator->stride}, rows, worker_stats, accumulator->size,
        row_count, accumulator->size);
}

static bool accumulate_lda_stats(void *context, const sn_pass_item *item, senone_error *error)
{
    (void)error;
    const lda_accumulator *accumulator = context;
    float *worker_stats = accumulator->worker_stats[item->worker_index],
          *state_sums = worker_stats + (size_t)accumulator->size * accumulator->stride;
    size_t pending_count = 0;
    for (sn_state_segment segment = {};
         sn_next_state_segment(&item->utterance->alignment, &segment);) {
        for (size_t t = segment.first_frame;
             t < segment.end_frame && segment.phone->phone_instance.pronunciation != SN_NONE; t++) {
            float *row = worker_stats + accumulator->length + pending_count * accumulator->stride;
            sn_splice_copy_frames(item->cepstra, accumulator->trainer->data.cepstrum_count, t, 1,
                                  row);
            row[accumulator->size - 1] = 1;
            accumulator->trainer->model.gmm_set.kernels->add_row(
                state_sums + (size_t)segment.state * accumulator->stride, row, 1,
                accumulator->stride);
            if (++pending_count == CHUNK_ROWS) {
                add_rows(accumulator, worker_stats, pending_count);
                pending_count = 0;
            }
        }
    }
    add_rows(accumulator, worker_stats, pending_count);
    return true;
}

static bool merge_lda_stats(void *context, uint32_t worker_index, senone_error *error)
{
    (void)error;
    const lda_accumulator *accumulator = context;
    for (size_t i = 0; i < accumulator->length; i++)
        accumulator->total[i] += accumulator->worker_stats[worker_index][i];
    memset(accumulator->worker_stats[worker_index], 0, accumulator->length * sizeof(float));
    return true;
}

static void fill_covariances(const lda_accumulator *accumulator, float *between, float *within)
{
    const size_t n = accumulator->size - 1, stride = accumulator->stride;
    const double *scatter = accumulator->total, *sum = scatter + n * stride, frame_count = sum[n];
    for (size_t i = 0; i < n; i++) {
        double mean_scatter[SN_MAX_SPLICED_DIM] = {};
        for (const double *state = sum + stride; state < accumulator->total + accumulator->length;
             state += stride)
            for (size_t j = 0; j <= i && state[n] > 0; j++)
                mean_scatter[j] += state[i] / state[n] * state[j];
        for (size_t j = 0; j <= i; j++) {
            between[i * n + j] =
                (float)((mean_scatter[j] - sum[i] * sum[j] / frame_count) / frame_count);
            within[i * n + j] = (float)((scatter[i * stride + j] - mean_scatter[j]) / frame_count);
        }
        /* The ridge term regularizes the estimate when there are only seconds of speech. */
        within[i * n + i] = within[i * n + i] * (float)(1.0001 + 20 / frame_count) + 1e-4f;
    }
}

static bool solve_lda(const lda_accumulator *accumulator, uint32_t dim, sn_arena *arena,
                      senone_error *error)
{
    const size_t n = accumulator->size - 1;
    const double *sum = accumulator->total + n * accumulator->stride;
    float *between = SN_NEW(arena, float, n *n), *within = SN_NEW(arena, float, n *n);
    float *vectors = SN_NEW(arena, float, n *dim), values[SN_FEATURE_STRIDE];
    if (arena->failed)
        return sn_fail_memory(error);
    bool is_solved = sum[n] > 0;
    if (is_solved)
        fill_covariances(accumulator, between, within);
    if (is_solved
        && !sn_compute_top_eigenvectors(between, within, (uint32_t)n, dim, values, vectors,
                                        &is_solved, error))
        return false;
    if (!is_solved) /* retain the delta features */
        return true;
    sn_projection *projection = &accumulator->trainer->model.feature_config.projection;
    *projection = (sn_projection){.cepstrum_count = projection->cepstrum_count, .dim = dim};
    for (size_t d = 0; d < dim; d++) {
        for (size_t i = 0; i < n; i++) {
            projection->weight[i][d] = vectors[d * n + i];
            projection->offset[d] -= (float)(vectors[d * n + i] * sum[i] / sum[n]);
        }
    }
    return true;
}

bool sn_estimate_lda(sn_trainer *trainer, sn_data_subset subset, uint32_t dim, senone_error *error)
{
    SN_AUTO_ARENA sn_arena arena = {};
    lda_accumulator accumulator = {.trainer = trainer,
                                   .size = SN_SPLICE_WIDTH * trainer->data.cepstrum_count + 1};
    accumulator.stride = SN_ROUND_UP(accumulator.size, SN_ROW_ALIGNMENT);
    accumulator.length =
        (size_t)(accumulator.size + trainer->model.gmm_set.mixture_count) * accumulator.stride;
    accumulator.total = SN_NEW(&arena, double, accumulator.length);
    accumulator.worker_stats = SN_NEW(&arena, float *, trainer->config.thread_count);
    for (uint32_t w = 0; accumulator.worker_stats && w < trainer->config.thread_count; w++)
        accumulator.worker_stats[w] =
            SN_NEW(&arena, float, accumulator.length + (size_t)CHUNK_ROWS * accumulator.stride);
    const sn_training_pass pass = {.subset = subset,
                                   .cepstra_only = true,
                                   .context = &accumulator,
                                   .process_item = accumulate_lda_stats,
                                   .merge = merge_lda_stats};
    return (!arena.failed || sn_fail_memory(error)) && sn_run_pass(trainer, &pass, error)
           && sn_communicator_all_reduce(&trainer->data.communicator, accumulator.total,
                                         accumulator.length, error)
           && solve_lda(&accumulator, dim, &arena, error)
           /* Another machine's LAPACK may choose other signs. */
           && sn_communicator_broadcast(&trainer->data.communicator,
                                        &trainer->model.feature_config.projection,
                                        sizeof trainer->model.feature_config.projection, error);
}

typedef struct {
    sn_trainer *trainer;
    sn_transform_accumulator *worker_stats; /* indexed by worker */
    sn_transform_sufficient_stats total;
} mllt_accumulator;

static bool accumulate_mllt_stats(void *context, const sn_pass_item *item, senone_error *error)
{
    (void)error;
    const mllt_accumulator *accumulator = context;
    const sn_gmm_set *gmm_set = &accumulator->trainer->model.gmm_set;
    sn_gmm_posteriors posteriors;
    for (sn_state_segment segment = {};
         sn_next_state_segment(&item->utterance->alignment, &segment);) {
        if (segment.phone->phone_instance.pronunciation == SN_NONE)
            continue;
        /* Adjacent frames are highly correlated, so every second frame is sufficient. */
        for (size_t t = SN_ROUND_UP(segment.first_frame, 2); t < segment.end_frame; t += 2) {
            const float *frame = item->features + t * SN_FEATURE_STRIDE;
            sn_gmm_compute_posteriors(gmm_set, segment.state, frame, &posteriors);
            sn_transform_accumulate_mllt(&accumulator->worker_stats[item->worker_index], frame,
                                         gmm_set, &posteriors);
        }
    }
    return true;
}

static bool merge_mllt_stats(void *context, uint32_t worker_index, senone_error *error)
{
    (void)error;
    mllt_accumulator *accumulator = context;
    sn_transform_accumulator_drain(&accumulator->worker_stats[worker_index], &accumulator->total);
    return true;
}

static void transform_vector(const sn_affine *transform, uint32_t dim, float *vector)
{
    float transformed[SN_FEATURE_STRIDE] = {};
    for (uint32_t i = 0; i < dim; i++)
        for (uint32_t j = 0; j < dim; j++)
            transformed[i] += transform->row[i][j] * vector[j];
    memcpy(vector, transformed, dim * sizeof *vector);
}

bool sn_estimate_mllt(sn_trainer *trainer, sn_data_subset subset, senone_error *error)
{
    sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    SN_AUTO_ARENA sn_arena arena = {};
    mllt_accumulator *accumulator = SN_NEW(&arena, mllt_accumulator, 1);
    sn_transform_accumulator *worker_stats =
        SN_NEW(&arena, sn_transform_accumulator, trainer->config.thread_count);
    bool ok = !arena.failed || sn_fail_memory(error);
    sn_affine transform;
    sn_affine_set_identity(&transform, gmm_set->dim);
    if (ok) {
        accumulator->trainer = trainer;
        accumulator->worker_stats = worker_stats;
        for (uint32_t w = 0; w < trainer->config.thread_count; w++)
            sn_transform_accumulator_reset(&worker_stats[w], gmm_set->dim, gmm_set->kernels);
        const sn_training_pass pass = {.gmm_kind = SN_GMM_SI,
                                       .subset = subset,
                                       .context = accumulator,
                                       .process_item = accumulate_mllt_stats,
                                       .merge = merge_mllt_stats};
        ok = sn_run_pass(trainer, &pass, error)
             && SN_COMMUNICATOR_ALL_REDUCE(&trainer->data.communicator, accumulator->total, error)
             && sn_transform_optimize_rows(&accumulator->total, gmm_set->dim, 50, MLLT_ITERATIONS,
                                           &transform, error);
    }
    if (!ok)
        return false;
    for (uint32_t i = 0; i < gmm_set->dim; i++)
        transform.row[i][gmm_set->dim] = 0;
    sn_trainer_append_transform(trainer, &transform);
    for (size_t k = 0; k < sn_gmm_set_get_component_count(gmm_set); k++)
        transform_vector(&transform, gmm_set->dim, gmm_set->means + k * gmm_set->dim);
    sn_gmm_set_prepare(gmm_set);
    return true;
}
