#include "acoustic/gmm/residual_scorer.h"

#include <math.h>
#include <string.h>

/* In packed links the constant regressor has a fixed index, independent of the lag count. */
enum { BIAS_REGRESSOR = SN_MAX_REGRESSORS - 1, MAX_CLASSES = 1024 };

static sn_residual_scorer *reset_residual_scorer(sn_gmm_scorer *scorer)
{
    if (scorer->residual_scorer)
        sn_gmm_scorer_free(&scorer->residual_scorer->gmm_scorer);
    else if (!(scorer->residual_scorer = SN_NEW(&scorer->arena, sn_residual_scorer, 1)))
        return nullptr;
    const sn_simd_level simd_level = sn_simd_get_best_level();
    scorer->residual_scorer->kernels = SN_SIMD_SELECT(sn_link_kernels, simd_level);
    return scorer->residual_scorer;
}

/* Returns the number of links of residual `row`, and writes them unless `packed` is nullptr. */
static uint32_t pack_residual(const sn_dependency_links *links, size_t row,
                              const sn_feature_normalization *normalization,
                              sn_dependency_link *packed)
{
    const size_t d = row % links->dim,
                 bias_regressor = sn_get_regressor_count(links->dim, links->lag_count) - 1;
    const float *weights = sn_dependency_links_get_weights(links, row / links->dim) + d;
    uint32_t link_count = 0;
    for (size_t regressor = 0; regressor <= bias_regressor; regressor++) {
        const float weight = weights[regressor * SN_FEATURE_STRIDE]
                             - (regressor == bias_regressor ? normalization->mean[d] : 0);
        if (weight != 0 && packed)
            packed[link_count] = (sn_dependency_link){
                .regressor = regressor == bias_regressor ? BIAS_REGRESSOR : (uint32_t)regressor,
                .weight = weight * normalization->scale[d]};
        link_count += weight != 0;
    }
    return link_count;
}

bool sn_gmm_scorer_attach_links(sn_gmm_scorer *scorer, const sn_dependency_links *links,
                                const sn_gmm_set *residual_gmm_set, const float *bias,
                                senone_error *error)
{
    sn_residual_scorer *residual_scorer = reset_residual_scorer(scorer);
    if (!residual_scorer)
        return sn_fail_memory(error);
    if (!sn_gmm_scorer_quantize(&residual_scorer->gmm_scorer, residual_gmm_set, bias, error))
        return false;
    sn_arena *arena = &residual_scorer->gmm_scorer.arena;
    const sn_feature_normalization *normalization = residual_scorer->gmm_scorer.normalization;
    const size_t row_count = (size_t)links->class_count * links->dim;
    uint32_t *first_link = SN_NEW(arena, uint32_t, row_count + 1);
    for (size_t row = 0; first_link && row < row_count; row++)
        first_link[row + 1] = first_link[row] + pack_residual(links, row, normalization, nullptr);
    sn_dependency_link *packed =
        first_link ? SN_NEW(arena, sn_dependency_link, first_link[row_count]) : nullptr;
    for (size_t row = 0; packed && row < row_count; row++)
        pack_residual(links, row, normalization, packed + first_link[row]);
    residual_scorer->class_count = links->class_count;
    residual_scorer->first_state =
        sn_arena_copy(arena, links->first_state, links->class_count + 1, sizeof(uint32_t));
    residual_scorer->first_link = first_link;
    residual_scorer->links = packed;
    return !arena->failed || sn_fail_memory(error);
}

static void unpack_residual(const sn_residual_scorer *residual_scorer, size_t row,
                            sn_dependency_links *links)
{
    const size_t d = row % links->dim,
                 bias_regressor = sn_get_regressor_count(links->dim, links->lag_count) - 1;
    const sn_feature_normalization *normalization = residual_scorer->gmm_scorer.normalization;
    float *weights = sn_dependency_links_get_weights(links, row / links->dim) + d;
    for (size_t i = residual_scorer->first_link[row]; i < residual_scorer->first_link[row + 1]; i++)
        weights[SN_MIN(residual_scorer->links[i].regressor, bias_regressor) * SN_FEATURE_STRIDE] =
            residual_scorer->links[i].weight / normalization->scale[d];
    weights[bias_regressor * SN_FEATURE_STRIDE] += normalization->mean[d];
}

bool sn_residual_scorer_unpack_links(const sn_residual_scorer *residual_scorer,
                                     sn_dependency_links *links, senone_error *error)
{
    const uint32_t dim = residual_scorer->gmm_scorer.dim,
                   row_count = residual_scorer->class_count * dim;
    uint32_t max_regressor = 0;
    for (size_t i = 0; i < residual_scorer->first_link[row_count]; i++)
        if (residual_scorer->links[i].regressor != BIAS_REGRESSOR)
            max_regressor = SN_MAX(max_regressor, residual_scorer->links[i].regressor);
    if (!sn_dependency_links_create(links, dim, max_regressor / dim, residual_scorer->first_state,
                                    residual_scorer->class_count, error))
        return false;
    for (size_t row = 0; row < row_count; row++)
        unpack_residual(residual_scorer, row, links);
    return true;
}

static void gather_block_regressors(const float *features, size_t frame_count, size_t dim,
                                    sn_link_history *history, float (*regressors)[SN_BLOCK_FRAMES])
{
    float window[SN_MAX_LAGS + SN_BLOCK_FRAMES][SN_FEATURE_STRIDE];
    memcpy(window, history, sizeof *history);
    for (size_t t = 0; t < SN_BLOCK_FRAMES; t++)
        memcpy(window[SN_MAX_LAGS + t], features + SN_MIN(t, frame_count - 1) * SN_FEATURE_STRIDE,
               sizeof *window);
    memcpy(history, window + frame_count, sizeof *history);
    for (size_t lag = 0; lag <= SN_MAX_LAGS; lag++)
        for (size_t d = 0; d < dim; d++)
            for (size_t t = 0; t < SN_BLOCK_FRAMES; t++)
                regressors[lag * dim + d][t] = window[SN_MAX_LAGS + t - lag][d];
    for (size_t t = 0; t < SN_BLOCK_FRAMES; t++)
        regressors[BIAS_REGRESSOR][t] = 1;
}

void sn_gmm_scorer_score_all_states(const sn_gmm_scorer *scorer, const float *features,
                                    size_t frame_count, bool is_first_block,
                                    sn_link_history *history, int16_t *costs)
{
    const sn_residual_scorer *residual_scorer = scorer->residual_scorer;
    sn_frame_block block;
    if (!residual_scorer) {
        sn_gmm_scorer_quantize_frames(scorer, features, frame_count, &block);
        sn_gmm_scorer_score_block(scorer, &block, 0, scorer->mixture_count, costs);
        return;
    }
    alignas(64) float regressors[SN_MAX_REGRESSORS][SN_BLOCK_FRAMES];
    alignas(64) float residuals[SN_MAX_FEATURES * SN_BLOCK_FRAMES];
    for (size_t lag = 0; is_first_block && lag < SN_MAX_LAGS; lag++)
        memcpy(history->frames[lag], features, sizeof history->frames[lag]);
    gather_block_regressors(features, frame_count, scorer->dim, history, regressors);
    for (size_t class_index = 0; class_index < residual_scorer->class_count; class_index++) {
        const uint32_t first_state = residual_scorer->first_state[class_index];
        residual_scorer->kernels->compute_residuals(
            residual_scorer->links, residual_scorer->first_link + class_index * scorer->dim,
            scorer->dim, (const float *)regressors, residuals);
        scorer->kernels->quantize_frames(residuals, scorer->dim, block.lanes);
        sn_gmm_scorer_score_block(&residual_scorer->gmm_scorer, &block, first_state,
                                  residual_scorer->first_state[class_index + 1] - first_state,
                                  costs + (size_t)first_state * SN_BLOCK_FRAMES);
    }
}

void sn_residual_scorer_store(const sn_gmm_scorer *scorer, sn_container_writer *writer,
                              const char *group)
{
    const sn_residual_scorer *residual_scorer = scorer->residual_scorer;
    if (!residual_scorer)
        return;
    const size_t row_count = (size_t)residual_scorer->class_count * scorer->dim;
    sn_container_add(writer, group, "first_state", residual_scorer->first_state,
                     residual_scorer->class_count + 1, sizeof(uint32_t));
    sn_container_add(writer, group, "first_link", residual_scorer->first_link, row_count + 1,
                     sizeof(uint32_t));
    sn_container_add(writer, group, "links", residual_scorer->links,
                     residual_scorer->first_link[row_count], sizeof(sn_dependency_link));
    sn_gmm_scorer_store(&residual_scorer->gmm_scorer, writer, group);
}

/* Returns whether `boundaries` divides [0, total) into `range_count` consecutive ranges. */
static bool is_partition(const uint32_t *boundaries, size_t range_count, size_t total)
{
    bool ok = boundaries && boundaries[0] == 0 && boundaries[range_count] == total;
    for (size_t i = 0; ok && i < range_count; i++)
        ok = boundaries[i] <= boundaries[i + 1];
    return ok;
}

bool sn_residual_scorer_load_mapped(sn_gmm_scorer *scorer, const sn_container *container,
                                    const char *group, senone_error *error)
{
    size_t boundary_count, link_count = 0;
    const uint32_t *first_state = sn_container_find_section(container, group, "first_state",
                                                            sizeof(uint32_t), &boundary_count);
    if (!first_state)
        return true;
    if (boundary_count < 2 || boundary_count - 1 > SN_MIN(scorer->mixture_count, MAX_CLASSES))
        return sn_fail_corrupt_model(error, group);
    sn_residual_scorer *residual_scorer = reset_residual_scorer(scorer);
    if (!residual_scorer)
        return sn_fail_memory(error);
    const size_t row_count = (boundary_count - 1) * scorer->dim;
    residual_scorer->class_count = (uint32_t)boundary_count - 1;
    residual_scorer->first_state = first_state;
    residual_scorer->first_link = sn_container_find_exact_section(container, group, "first_link",
                                                                  sizeof(uint32_t), row_count + 1);
    residual_scorer->links = sn_container_find_section(container, group, "links",
                                                       sizeof(sn_dependency_link), &link_count);
    bool ok = residual_scorer->links && link_count <= row_count * SN_MAX_REGRESSORS
              && is_partition(first_state, residual_scorer->class_count, scorer->mixture_count)
              && is_partition(residual_scorer->first_link, row_count, link_count);
    for (size_t i = 0; ok && i < link_count; i++) {
        const sn_dependency_link link = residual_scorer->links[i];
        ok = (link.regressor < (SN_MAX_LAGS + 1) * scorer->dim || link.regressor == BIAS_REGRESSOR)
             && fabsf(link.weight) < 1e6f;
    }
    if (!ok)
        return sn_fail_corrupt_model(error, group);
    return sn_gmm_scorer_load_mapped(&residual_scorer->gmm_scorer, container, group, scorer->dim,
                                     scorer->mixture_count, error);
}
