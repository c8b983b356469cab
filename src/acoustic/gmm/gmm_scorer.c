#include "acoustic/gmm/gmm_scorer.h"

#include <math.h>
#include <string.h>

/* In normalized units. Together they keep a log likelihood above -32768, where the integer sums
 * would overflow: (20 + 12)^2 / (2 * 0.016) is 32000. */
constexpr float min_variance = 0.016f;
constexpr float max_feature_norm = SN_MAX_FEATURE_NORM;
constexpr float max_mean_norm = 12;

constexpr float linear_unit = (float)SN_PRODUCT_SCALE / SN_LINEAR_SCALE;
constexpr float square_unit = (float)SN_PRODUCT_SCALE / SN_SQUARE_SCALE;

static void compute_normalization(const sn_gmm_set *gmm_set,
                                  sn_feature_normalization *normalization)
{
    double sum[SN_FEATURE_STRIDE] = {}, square[SN_FEATURE_STRIDE] = {};
    for (size_t k = 0; k < sn_gmm_set_get_component_count(gmm_set); k++) {
        for (size_t d = 0; d < gmm_set->dim; d++) {
            const double mean = gmm_set->means[k * gmm_set->dim + d];
            sum[d] += gmm_set->weights[k] * mean;
            square[d] +=
                gmm_set->weights[k] * (gmm_set->variances[k * gmm_set->dim + d] + mean * mean);
        }
    }
    for (size_t d = 0; d < gmm_set->dim; d++) {
        const double global_mean = sum[d] / gmm_set->mixture_count;
        normalization->mean[d] = (float)global_mean;
        normalization->scale[d] =
            (float)(1 / sqrt(square[d] / gmm_set->mixture_count - global_mean * global_mean));
    }
}

/* Returns the factor that limits the norm of `vector` to `max_norm`. */
static float compute_norm_clipping_scale(const float *vector, uint32_t dim, float max_norm)
{
    float squared_norm = 0;
    for (uint32_t d = 0; d < dim; d++)
        squared_norm += vector[d] * vector[d];
    return squared_norm > max_norm * max_norm ? max_norm / sqrtf(squared_norm) : 1;
}

/* Writes the `mean` and `variance`, in feature units, of the Gaussian that the quantized factors in
 * `row` define. Returns its log normalization constant. */
static double dequantize_row(const sn_gmm_scorer *scorer, const uint32_t *row, float *mean,
                             float *variance)
{
    float distance[SN_FEATURE_STRIDE];
    for (uint32_t d = 0; d < scorer->dim; d++) {
        const float linear = (float)(int16_t)row[d] / linear_unit;
        const float normalized_variance =
            square_unit / (-2 * (float)SN_MIN((int16_t)(row[d] >> 16), -1));
        const float unit = 1 / scorer->normalization->scale[d];
        distance[d] = linear * linear * normalized_variance;
        mean[d] = scorer->normalization->mean[d] + linear * normalized_variance * unit;
        variance[d] = normalized_variance * unit * unit;
    }
    double sum = 0, volume = 1;
    for (uint32_t d = 0; d < scorer->dim; d++) {
        sum += distance[d];
        volume *= 2 * M_PI * variance[d];
    }
    return -0.5 * (sum + log(volume));
}

static void quantize_row(const sn_gmm_scorer *scorer, const sn_gmm_set *gmm_set, size_t k,
                         float bias, uint32_t *row)
{
    const uint32_t dim = gmm_set->dim;
    float mean[SN_FEATURE_STRIDE], variance[SN_FEATURE_STRIDE];
    for (uint32_t d = 0; d < dim; d++) {
        const float scale = scorer->normalization->scale[d];
        mean[d] = (gmm_set->means[k * dim + d] - scorer->normalization->mean[d]) * scale;
        variance[d] =
            SN_CLAMP(gmm_set->variances[k * dim + d] * scale * scale, min_variance, 32.0f);
    }
    const float mean_scale = compute_norm_clipping_scale(mean, dim, max_mean_norm);
    for (uint32_t d = 0; d < dim; d++) {
        const int32_t square = (int32_t)(square_unit / (2 * variance[d]) + 0.5f);
        const float linear = mean_scale * mean[d] * 2 * (float)square * (linear_unit / square_unit);
        row[d] = (uint16_t)lrintf(linear) | (uint32_t)-square << 16;
    }
    const double constant = dequantize_row(scorer, row, mean, variance)
                            + logf(SN_MAX(gmm_set->weights[k], 1e-20f)) + bias;
    row[dim] = (uint32_t)llrint(constant * SN_PRODUCT_SCALE);
}

static size_t get_row_word_count(const sn_gmm_scorer *scorer)
{
    return ((size_t)scorer->first_component[scorer->mixture_count] + SN_GAUSSIAN_TILE_SIZE)
           * (scorer->dim + 1);
}

bool sn_gmm_scorer_quantize(sn_gmm_scorer *scorer, const sn_gmm_set *gmm_set, const float *bias,
                            senone_error *error)
{
    assert(gmm_set->dim <= SN_MAX_FEATURES);
    *scorer = (sn_gmm_scorer){.dim = gmm_set->dim,
                              .mixture_count = gmm_set->mixture_count,
                              .first_component = gmm_set->first_component,
                              .kernels = gmm_set->kernels};
    uint32_t *rows = SN_NEW(&scorer->arena, uint32_t, get_row_word_count(scorer));
    sn_feature_normalization *normalization = SN_NEW(&scorer->arena, sn_feature_normalization, 1);
    scorer->first_component =
        sn_arena_copy(&scorer->arena, gmm_set->first_component, gmm_set->mixture_count + 1,
                      sizeof *gmm_set->first_component);
    if (scorer->arena.failed) {
        sn_gmm_scorer_free(scorer);
        return sn_fail_memory(error);
    }
    compute_normalization(gmm_set, normalization);
    scorer->normalization = normalization;
    scorer->rows = rows;
    for (uint32_t m = 0; m < gmm_set->mixture_count; m++)
        for (size_t k = gmm_set->first_component[m]; k < gmm_set->first_component[m + 1]; k++)
            quantize_row(scorer, gmm_set, k, bias ? bias[m] : 0, rows + k * (gmm_set->dim + 1));
    return true;
}

static void dequantize_mixture(const sn_gmm_scorer *scorer, uint32_t mixture, sn_gmm_set *gmm_set,
                               size_t first_target)
{
    const size_t dim = scorer->dim, component_count = scorer->first_component[mixture + 1]
                                                      - scorer->first_component[mixture];
    const uint32_t *row = scorer->rows + scorer->first_component[mixture] * (dim + 1);
    float total = 0;
    for (size_t k = first_target; k < first_target + component_count; k++, row += dim + 1) {
        const double log_weight =
            (double)(int32_t)row[dim] / SN_PRODUCT_SCALE
            - dequantize_row(scorer, row, gmm_set->means + k * dim, gmm_set->variances + k * dim);
        total += gmm_set->weights[k] = expf((float)SN_CLAMP(log_weight, -60.0, 20.0));
    }
    /* Normalizing the weights removes the bias. */
    for (size_t k = first_target; k < first_target + component_count; k++)
        gmm_set->weights[k] /= total;
}

bool sn_gmm_scorer_dequantize(const sn_gmm_scorer *scorer, sn_gmm_set *gmm_set, senone_error *error)
{
    if (!sn_gmm_set_create_like(gmm_set, scorer->dim, scorer->mixture_count,
                                scorer->first_component, error))
        return false;
    for (uint32_t m = 0; m < scorer->mixture_count; m++)
        dequantize_mixture(scorer, m, gmm_set, gmm_set->first_component[m]);
    sn_gmm_set_prepare(gmm_set);
    return true;
}

void sn_gmm_scorer_dequantize_mixture(const sn_gmm_scorer *scorer, uint32_t mixture,
                                      sn_gmm_set *single_gmm_set)
{
    single_gmm_set->first_component[1] =
        scorer->first_component[mixture + 1] - scorer->first_component[mixture];
    dequantize_mixture(scorer, mixture, single_gmm_set, 0);
    sn_gmm_set_prepare(single_gmm_set);
}

void sn_gmm_scorer_free(sn_gmm_scorer *scorer)
{
    if (scorer->residual_scorer)
        sn_arena_free(&scorer->residual_scorer->gmm_scorer.arena);
    sn_arena_free(&scorer->arena);
    *scorer = (sn_gmm_scorer){};
}

void sn_gmm_scorer_quantize_frames(const sn_gmm_scorer *scorer, const float *features,
                                   size_t frame_count, sn_frame_block *block)
{
    assert(frame_count >= 1 && frame_count <= SN_BLOCK_FRAMES);
    float columns[SN_MAX_FEATURES][SN_BLOCK_FRAMES], squares[SN_BLOCK_FRAMES] = {};
    for (uint32_t d = 0; d < scorer->dim; d++) {
        for (size_t t = 0; t < SN_BLOCK_FRAMES; t++)
            columns[d][t] = features[SN_MIN(t, frame_count - 1) * SN_FEATURE_STRIDE + d];
        for (size_t t = 0; t < SN_BLOCK_FRAMES; t++) {
            columns[d][t] =
                (columns[d][t] - scorer->normalization->mean[d]) * scorer->normalization->scale[d];
            squares[t] += columns[d][t] * columns[d][t];
        }
    }
    for (size_t t = 0; t < frame_count; t++)
        for (uint32_t d = 0; squares[t] > max_feature_norm * max_feature_norm && d < scorer->dim;
             d++)
            columns[d][t] *= max_feature_norm / sqrtf(squares[t]);
    scorer->kernels->quantize_frames((const float *)columns, scorer->dim, block->lanes);
}

void sn_gmm_scorer_store(const sn_gmm_scorer *scorer, sn_container_writer *writer,
                         const char *group)
{
    sn_container_add(writer, group, "first", scorer->first_component, scorer->mixture_count + 1,
                     sizeof(uint32_t));
    sn_container_add(writer, group, "rows", scorer->rows, get_row_word_count(scorer),
                     sizeof(uint32_t));
    sn_container_add(writer, group, "range", scorer->normalization, 1,
                     sizeof *scorer->normalization);
}

bool sn_gmm_scorer_load_mapped(sn_gmm_scorer *scorer, const sn_container *container,
                               const char *group, uint32_t dim, uint32_t mixture_count,
                               senone_error *error)
{
    *scorer = (sn_gmm_scorer){.dim = dim,
                              .mixture_count = mixture_count,
                              .first_component = sn_container_find_exact_section(
                                  container, group, "first", sizeof(uint32_t), mixture_count + 1),
                              .normalization = sn_container_find_exact_section(
                                  container, group, "range", sizeof(sn_feature_normalization), 1),
                              .kernels = sn_get_acoustic_kernels()};
    bool ok = scorer->first_component && scorer->normalization && scorer->first_component[0] == 0;
    for (uint32_t m = 0; ok && m < mixture_count; m++)
        ok = scorer->first_component[m + 1] - scorer->first_component[m] - 1 < SN_MAX_COMPONENTS;
    for (uint32_t d = 0; ok && d < dim; d++)
        ok = fabsf(scorer->normalization->mean[d]) < 1e6f && scorer->normalization->scale[d] > 1e-6f
             && scorer->normalization->scale[d] < 1e6f;
    if (ok)
        scorer->rows = sn_container_find_exact_section(container, group, "rows", sizeof(uint32_t),
                                                       get_row_word_count(scorer));
    return scorer->rows || sn_fail_corrupt_model(error, group);
}
