#include "adaptation/mean_adaptation.h"

/* Prior counts, in frames, for smoothing each class's offset toward that of its parent class. */
constexpr float phone_map_tau = 300;
constexpr float hmm_state_map_tau = 100;
constexpr float tied_state_map_tau = 60;

bool sn_mean_adaptation_start(sn_mean_adaptation *adaptation, const sn_gmm_scorer *base,
                              const sn_tying *tying)
{
    sn_gmm_scorer *shifted = &adaptation->scorer;
    *shifted = *base;
    sn_dependency_links_free(&adaptation->links);
    if (base->residual_scorer) {
        if (!sn_residual_scorer_unpack_links(base->residual_scorer, &adaptation->links, nullptr))
            return false;
        adaptation->residual_scorer = *base->residual_scorer;
        shifted->residual_scorer = &adaptation->residual_scorer;
        shifted = &adaptation->residual_scorer.gmm_scorer;
        base = &base->residual_scorer->gmm_scorer;
    }
    const size_t row_width = base->dim + 1, row_count = base->first_component[base->mixture_count];
    if (!SN_RESERVE(adaptation->state_stats, base->mixture_count)
        || !SN_RESERVE(adaptation->rows, (row_count + SN_GAUSSIAN_TILE_SIZE) * row_width))
        return false;
    memset(adaptation->state_stats.items, 0,
           base->mixture_count * sizeof *adaptation->state_stats.items);
    memset(adaptation->rows.items + row_count * row_width, 0,
           SN_GAUSSIAN_TILE_SIZE * row_width * sizeof(uint32_t));
    adaptation->base = base;
    adaptation->tying = tying;
    shifted->rows = adaptation->rows.items;
    return true;
}

void sn_mean_adaptation_accumulate(sn_mean_adaptation *adaptation, sn_gmm_set *state_gmm,
                                   const sn_alignment *alignment, const float *features,
                                   const float *word_posteriors, float sign)
{
    const size_t dim = state_gmm->dim;
    sn_residual_reader reader = {&adaptation->links, .features = features};
    sn_gmm_posteriors posteriors;
    for (sn_state_segment segment = {}; sn_next_state_segment(alignment, &segment);) {
        const sn_alignment_phone *phone_instance = &segment.phone->phone_instance;
        const float weight = sign
                             * (phone_instance->pronunciation == SN_NONE
                                    ? 1
                                    : word_posteriors[phone_instance->word_index]);
        sn_regression_class_stats *stats = &adaptation->state_stats.items[segment.state];
        sn_gmm_scorer_dequantize_mixture(adaptation->base, segment.state, state_gmm);
        reader.frame_count = segment.end_frame;
        for (size_t t = segment.first_frame; t < segment.end_frame; t++) {
            float natural_parameters[2 * SN_FEATURE_STRIDE] = {};
            sn_gmm_compute_posteriors(
                state_gmm, 0, sn_residual_reader_get_frame(&reader, segment.state, t), &posteriors);
            sn_gmm_add_weighted_parameters(state_gmm, &posteriors, weight, natural_parameters);
            for (size_t d = 0; d < dim; d++) {
                stats->precision[d] -= 2 * natural_parameters[dim + d];
                stats->weighted_residual[d] -=
                    2 * natural_parameters[dim + d] * posteriors.moments[d] + natural_parameters[d];
            }
            stats->occupancy += weight;
        }
    }
}

typedef struct {
    float values[SN_FEATURE_STRIDE];
} mean_offset;

/* Returns the MAP estimate of the offset of tied states [first_state, end_state), with
 * `parent_offset` as the prior. At `map_tau` frames, the prior and the data have equal weight. */
static mean_offset estimate_class_offset(const sn_mean_adaptation *adaptation,
                                         mean_offset parent_offset, uint32_t first_state,
                                         uint32_t end_state, float map_tau)
{
    sn_regression_class_stats total = {};
    for (const sn_regression_class_stats *stats = adaptation->state_stats.items + first_state;
         stats < adaptation->state_stats.items + end_state; stats++) {
        total.occupancy += stats->occupancy;
        for (size_t d = 0; d < SN_FEATURE_STRIDE; d++) {
            total.precision[d] += stats->precision[d];
            total.weighted_residual[d] += stats->weighted_residual[d];
        }
    }
    const float interpolation_weight = total.occupancy / (total.occupancy + map_tau);
    for (uint32_t d = 0; total.occupancy > 0.1f && d < adaptation->base->dim; d++)
        parent_offset.values[d] += interpolation_weight
                                   * (adaptation->base->normalization->scale[d]
                                          * total.weighted_residual[d] / total.precision[d]
                                      - parent_offset.values[d]);
    return parent_offset;
}

/* Writes to `shifted` the quantized Gaussian `row` with `offsets` added to its normalized mean, and
 * corrects its constant term. */
static void shift_row(const uint32_t *row, uint32_t dim, const float *offsets,
                      uint32_t *restrict shifted)
{
    const float ratio = 2.0f * SN_SQUARE_SCALE / SN_LINEAR_SCALE;
    float change[SN_FEATURE_STRIDE] = {}, partial_sums[8] = {}, total = 0;
    for (uint32_t d = 0; d < dim; d++) {
        const float linear = (int16_t)row[d], square = (float)SN_MIN((int16_t)(row[d] >> 16), -1);
        const float target = SN_CLAMP(linear - ratio * square * offsets[d], -32000.0f, 32000.0f);
        const float rounded = target + 0x1.8p23f - 0x1.8p23f; /* to the nearest integer */
        shifted[d] = (row[d] & 0xffff0000) | (uint16_t)(int32_t)rounded;
        change[d] = (rounded * rounded - linear * linear) / square;
    }
    for (size_t d = 0; d < SN_FEATURE_STRIDE; d++)
        partial_sums[d % SN_COUNT(partial_sums)] += change[d];
    for (size_t i = 0; i < SN_COUNT(partial_sums); i++)
        total += partial_sums[i];
    shifted[dim] = row[dim] + (uint32_t)llrintf(total * SN_LINEAR_SCALE / (2 * ratio));
}

void sn_mean_adaptation_apply(sn_mean_adaptation *adaptation)
{
    const sn_gmm_scorer *base = adaptation->base;
    const size_t row_width = base->dim + 1;
    for (size_t phone = 0; phone < adaptation->tying->phone_count; phone++) {
        const uint32_t *first_state = adaptation->tying->first_state + phone * SN_HMM_STATES;
        const mean_offset phone_offset = estimate_class_offset(
            adaptation, (mean_offset){}, first_state[0], first_state[SN_HMM_STATES], phone_map_tau);
        for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES; hmm_state_index++) {
            const mean_offset hmm_state_offset =
                estimate_class_offset(adaptation, phone_offset, first_state[hmm_state_index],
                                      first_state[hmm_state_index + 1], hmm_state_map_tau);
            for (uint32_t state = first_state[hmm_state_index];
                 state < first_state[hmm_state_index + 1]; state++) {
                const mean_offset tied_state_offset = estimate_class_offset(
                    adaptation, hmm_state_offset, state, state + 1, tied_state_map_tau);
                for (size_t k = base->first_component[state]; k < base->first_component[state + 1];
                     k++)
                    shift_row(base->rows + k * row_width, base->dim, tied_state_offset.values,
                              adaptation->rows.items + k * row_width);
            }
        }
    }
}

void sn_mean_adaptation_free(sn_mean_adaptation *adaptation)
{
    sn_dependency_links_free(&adaptation->links);
    SN_FREE_ARRAYS(&adaptation->state_stats, &adaptation->rows);
}
