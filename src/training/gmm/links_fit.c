#include "training/gmm/links_fit.h"

#include "base/random.h"

#include <string.h>

/* Prior count, in frames, of uncorrelated regressors. It shrinks the weights toward 0. */
static constexpr double prior_count = 300;
/* Spliced frames overlap, so some regressors are exact linear combinations of others. */
static constexpr double max_correlation = 0.999;

sn_link_stats_layout sn_get_link_stats_layout(const sn_dependency_links *links,
                                              const sn_gmm_set *gmm_set)
{
    const uint32_t size = sn_get_regressor_count(links->dim, links->lag_count);
    const uint32_t stride = SN_ROUND_UP(size, SN_ROW_ALIGNMENT);
    const size_t component_offset = (size_t)links->class_count * size * stride;
    return (sn_link_stats_layout){
        .links = links,
        .gmm_set = gmm_set,
        .size = size,
        .stride = stride,
        .component_offset = component_offset,
        .length = component_offset + (size_t)sn_gmm_set_get_component_count(gmm_set) * stride};
}

void sn_accumulate_link_stats(const sn_link_stats_layout *layout, sn_residual_reader *reader,
                              uint32_t state, size_t first_frame, size_t end_frame, float *stats)
{
    enum { CHUNK_ROWS = 16 };
    const sn_dependency_links *links = layout->links;
    const size_t stride = layout->stride;
    float *scatter = stats + (size_t)links->state_classes[state] * layout->size * stride;
    alignas(64) float rows[CHUNK_ROWS * SN_MAX_REGRESSORS];
    sn_gmm_posteriors posteriors;
    for (; first_frame < end_frame; first_frame += CHUNK_ROWS) {
        const size_t row_count = SN_MIN(end_frame - first_frame, (size_t)CHUNK_ROWS);
        memset(rows, 0, row_count * stride * sizeof *rows);
        for (size_t i = 0; i < row_count; i++) {
            float *row = rows + i * stride;
            sn_gather_regressors(reader->features, first_frame + i, links->dim, links->lag_count,
                                 row);
            sn_gmm_compute_posteriors(layout->gmm_set, state,
                                      sn_residual_reader_get_frame(reader, state, first_frame + i),
                                      &posteriors);
            for (size_t k = 0; k < posteriors.component_count; k++)
                if (posteriors.posteriors[k] > 1e-6f)
                    links->kernels->add_row(stats + layout->component_offset
                                                + (posteriors.first_component + k) * stride,
                                            row, posteriors.posteriors[k], layout->stride);
        }
        links->kernels->matrix->multiply_add((sn_matrix_view){rows, 1, stride}, rows, scatter,
                                             layout->size, row_count, layout->size);
    }
}

static const double *get_class_scatter(const sn_link_stats_layout *layout, const double *stats,
                                       size_t class_index)
{
    return stats + class_index * layout->size * layout->stride;
}

static void add_scatter(const sn_link_stats_layout *layout, const double *scatter, double *matrix)
{
    for (size_t i = 0; i < layout->size; i++)
        for (size_t j = 0; j < layout->size; j++)
            matrix[i * layout->size + j] += scatter[i * layout->stride + j];
}

/* Subtracts from the scatter `matrix` the contribution of the pooled mean of components
 * [first, end). */
static void remove_mean(const sn_link_stats_layout *layout, const double *stats, size_t first,
                        size_t end, double *matrix)
{
    const size_t size = layout->size;
    double sum[SN_MAX_REGRESSORS] = {};
    for (size_t k = first; k < end; k++)
        for (size_t i = 0; i < size; i++)
            sum[i] += stats[layout->component_offset + k * layout->stride + i];
    for (size_t i = 0; i < size && sum[size - 1] > 0; i++) {
        const double mean = sum[i] / sum[size - 1];
        for (size_t j = 0; j < size; j++)
            matrix[i * size + j] -= mean * sum[j];
    }
}

/* Converts a scatter matrix to a positive definite covariance, in place. */
static void smooth_covariance(double *matrix, size_t size, double frame_count)
{
    const double scale = max_correlation / (frame_count + 1 + prior_count);
    for (size_t i = 0; i < size; i++) {
        const double variance = fmax(matrix[i * size + i] / (frame_count + 1), 0) + 1e-4;
        for (size_t j = 0; j < size; j++)
            matrix[i * size + j] *= scale;
        matrix[i * size + i] = variance;
    }
}

/* Computes the covariance of one class's regressors about the mean of each Gaussian or, with
 * `by_state`, of each state. `matrix` must be zeroed. Returns the class's frame count. */
static double compute_class_covariance(const sn_link_stats_layout *layout, const double *stats,
                                       size_t class_index, bool by_state, double *matrix)
{
    const uint32_t *first = layout->gmm_set->first_component,
                   *states = layout->links->first_state + class_index;
    add_scatter(layout, get_class_scatter(layout, stats, class_index), matrix);
    const double frame_count = matrix[layout->size * layout->size - 1];
    for (size_t state = states[0]; state < states[1]; state++) {
        const size_t stride = by_state ? first[state + 1] - first[state] : 1;
        for (size_t k = first[state]; k < first[state + 1]; k += stride)
            remove_mean(layout, stats, k, k + stride, matrix);
    }
    smooth_covariance(matrix, layout->size, frame_count);
    return frame_count;
}

/* As compute_class_covariance, for all frames about their global mean. */
static double compute_global_covariance(const sn_link_stats_layout *layout, const double *stats,
                                        double *matrix)
{
    for (size_t c = 0; c < layout->links->class_count; c++)
        add_scatter(layout, get_class_scatter(layout, stats, c), matrix);
    const double frame_count = matrix[layout->size * layout->size - 1];
    remove_mean(layout, stats, 0, sn_gmm_set_get_component_count(layout->gmm_set), matrix);
    smooth_covariance(matrix, layout->size, frame_count);
    return frame_count;
}

/* A link's score is a weighted sum of its mutual information under several covariances. */
typedef struct {
    const sn_link_stats_layout *layout;
    const senone_link_options *options;
    size_t covariance_count, element_count;
    double *weights, *covariances;
    double *conditional_covariances; /* conditioned on the regressors selected so far */
    sn_random random;
} link_search;

/* Release it with free(search.weights), which is nullptr if memory ran out. */
static link_search create_link_search(const sn_link_stats_layout *layout,
                                      const senone_link_options *options, size_t covariance_count)
{
    assert(layout->size > 0 && layout->size <= SN_MAX_REGRESSORS);
    const size_t element_count = (size_t)layout->size * layout->size;
    link_search search = {.layout = layout,
                          .options = options,
                          .covariance_count = covariance_count,
                          .element_count = element_count,
                          .weights =
                              calloc(covariance_count * (1 + 2 * element_count), sizeof(double))};
    if (search.weights) {
        search.covariances = search.weights + covariance_count;
        search.conditional_covariances = search.covariances + covariance_count * element_count;
    }
    return search;
}

/* A Gauss-Jordan step. After it the rows of the pivots so far hold regression weights, and the
 * other rows hold covariances given the pivots. */
static void condition_on_pivot(double *matrix, size_t size, size_t pivot)
{
    double row[SN_MAX_REGRESSORS];
    for (size_t j = 0; j < size; j++)
        row[j] = matrix[pivot * size + j] / matrix[pivot * size + pivot];
    for (size_t i = 0; i < size; i++) {
        const double factor = matrix[i * size + pivot];
        for (size_t j = 0; j < size; j++)
            matrix[i * size + j] -= factor * row[j];
    }
    memcpy(matrix + pivot * size, row, size * sizeof *row);
}

/* The mutual information of two jointly Gaussian variables. */
static double compute_mutual_information(const double *covariance, size_t size, size_t x, size_t z)
{
    const double squared_covariance = covariance[x * size + z] * covariance[x * size + z];
    return -0.5
           * log1p(-squared_covariance / (covariance[x * size + x] * covariance[z * size + z]));
}

static double compute_link_score(link_search *search, size_t x, size_t z)
{
    if (search->options->choice == SENONE_LINKS_FULL)
        return 0; /* ties are selected in index order */
    if (search->options->choice == SENONE_LINKS_RANDOM)
        return sn_random_uniform(&search->random);
    double sum = 0;
    for (size_t covariance_index = 0; covariance_index < search->covariance_count;
         covariance_index++)
        sum += search->weights[covariance_index]
               * compute_mutual_information(search->conditional_covariances
                                                + covariance_index * search->element_count,
                                            search->layout->size, x, z);
    return sum;
}

/* Greedy selection for feature `x`. Each link is scored conditionally on the earlier ones, which
 * avoids redundancy. Only later regressors are candidates, so the precision factor is triangular.
 */
static void select_links(link_search *search, size_t x, bool *is_selected)
{
    const size_t size = search->layout->size, candidate_count = size - 2 - x;
    const size_t link_count = search->options->choice == SENONE_LINKS_FULL
                                  ? search->layout->links->dim - 1 - x
                                  : SN_MIN(search->options->count, candidate_count);
    memcpy(search->conditional_covariances, search->covariances,
           search->covariance_count * search->element_count * sizeof(double));
    for (size_t n = 0; n < link_count; n++) {
        size_t best = 0;
        double best_score = 0;
        for (size_t z = x + 1; z < size - 1; z++) {
            if (is_selected[z])
                continue;
            const double score = compute_link_score(search, x, z);
            if (best == 0 || score > best_score) {
                best = z;
                best_score = score;
            }
        }
        is_selected[best] = true;
        for (size_t covariance_index = 0; covariance_index < search->covariance_count;
             covariance_index++)
            condition_on_pivot(search->conditional_covariances
                                   + covariance_index * search->element_count,
                               size, best);
    }
}

bool sn_select_shared_links(const sn_link_stats_layout *layout, const double *stats,
                            const senone_link_options *options, sn_link_selection *shared,
                            senone_error *error)
{
    const size_t class_count = layout->links->class_count;
    link_search search = create_link_search(layout, options, class_count + 1);
    if (!search.weights)
        return sn_fail_memory(error);
    for (size_t c = 0; c < class_count; c++)
        search.weights[c] = compute_class_covariance(layout, stats, c, true,
                                                     search.covariances + c * search.element_count);
    search.weights[class_count] = -compute_global_covariance(
        layout, stats, search.covariances + class_count * search.element_count);
    memset(shared, 0, sizeof *shared);
    for (size_t x = 0; x < layout->links->dim; x++)
        select_links(&search, x, shared->is_selected[x]);
    free(search.weights);
    return true;
}

static void apply_selection(link_search *search, const bool *is_selected)
{
    memcpy(search->conditional_covariances, search->covariances,
           search->element_count * sizeof(double));
    for (size_t z = 0; z < search->layout->size; z++)
        if (is_selected[z])
            condition_on_pivot(search->conditional_covariances, search->layout->size, z);
}

/* Regressors are centred on the class mean, so that residuals have the range of the features. */
static void set_weights(const link_search *search, size_t x, const bool *is_selected,
                        const double *sum, float *weights)
{
    const size_t size = search->layout->size;
    double offset = 0;
    for (size_t z = 0; z < size - 1; z++) {
        const double weight = is_selected[z] ? search->conditional_covariances[z * size + x] : 0;
        weights[z * SN_FEATURE_STRIDE + x] = z == x ? 1 : (float)-weight;
        offset += weight * sum[z] / fmax(sum[size - 1], 1);
    }
    weights[(size - 1) * SN_FEATURE_STRIDE + x] = (float)offset;
}

/* The next EM iteration updates the variances. */
static void update_means(const sn_link_stats_layout *layout, const double *stats,
                         uint32_t class_index)
{
    const sn_gmm_set *gmm_set = layout->gmm_set;
    const uint32_t *states = layout->links->first_state + class_index;
    const float *weights = sn_dependency_links_get_weights(layout->links, class_index);
    for (size_t k = gmm_set->first_component[states[0]]; k < gmm_set->first_component[states[1]];
         k++) {
        const double *sum = stats + layout->component_offset + k * layout->stride;
        const double frame_count = sum[layout->size - 1];
        for (size_t d = 0; frame_count > 1e-3 && d < gmm_set->dim; d++) {
            double total = 0;
            for (size_t z = 0; z < layout->size; z++)
                total += sum[z] * weights[z * SN_FEATURE_STRIDE + d];
            gmm_set->means[k * gmm_set->dim + d] = (float)(total / frame_count);
        }
    }
}

bool sn_fit_links(const sn_link_stats_layout *layout, const double *stats,
                  const sn_link_selection *shared, const senone_link_options *options,
                  uint32_t class_index, senone_error *error)
{
    link_search search = create_link_search(layout, options, 1);
    if (!search.weights)
        return sn_fail_memory(error);
    search.random = (sn_random){class_index};
    search.weights[0] = 1;
    compute_class_covariance(layout, stats, class_index, false, search.covariances);
    const double *sum =
        get_class_scatter(layout, stats, class_index) + (layout->size - 1) * layout->stride;
    for (size_t x = 0; x < layout->links->dim; x++) {
        bool local_selection[SN_MAX_REGRESSORS] = {};
        if (shared)
            apply_selection(&search, shared->is_selected[x]);
        else
            select_links(&search, x, local_selection);
        set_weights(&search, x, shared ? shared->is_selected[x] : local_selection, sum,
                    sn_dependency_links_get_weights(layout->links, class_index));
    }
    update_means(layout, stats, class_index);
    free(search.weights);
    return true;
}
