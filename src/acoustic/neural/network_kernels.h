/* The arithmetic of network inference, compiled for each SIMD level. */
#ifndef SN_ACOUSTIC_NEURAL_NETWORK_KERNELS_H
#define SN_ACOUSTIC_NEURAL_NETWORK_KERNELS_H

#include "acoustic/neural/network.h"
#include "base/simd.h"

enum {
    SN_TILE_ROWS = 4,          /* rows that are multiplied at once */
    SN_NETWORK_BLOCK_ROWS = 16 /* output frames that are computed together */
};

/* What layer normalization subtracted from a row, and then multiplied it by. */
typedef struct {
    float mean, inverse_deviation;
} sn_row_normalization;

typedef struct {
    /* Rounds `dim` values, a multiple of 8, to 13-bit integers. Returns the value of one unit. */
    float (*quantize_row)(const float *values, uint32_t dim, int16_t *quantized);
    /* outputs[row] = weights * inputs[row] * input_scales[row] + biases, with exact integer sums.
     * All three arrays have capacity for `row_count` rounded up to SN_TILE_ROWS. */
    void (*apply_layer)(const sn_neural_network *network, const sn_layer *layer,
                        const int16_t *inputs, const float *input_scales, size_t row_count,
                        float *outputs);
    /* Applies ReLU to `values` in place, and writes their layer normalization to `output`, times
     * `dropout_scales` and plus SN_BYPASS_SCALE times `bypass`. Either of those may be null. */
    sn_row_normalization (*activate_row)(float *values, uint32_t dim, const float *dropout_scales,
                                         const float *bypass, float *output);
    /* From a block of `output_count` outputs in each row, padded to SN_OUTPUT_GROUP, writes
     * costs[state - first_state][row]: `scale` times the distance below the row's best output, at
     * most `max_cost`. */
    void (*convert_to_costs)(const float *outputs, uint32_t output_count, uint32_t first_state,
                             uint32_t state_count, float scale, float max_cost, int16_t *costs);
} sn_network_kernels;

SN_SIMD_DECLARE(const sn_network_kernels, sn_network_kernels);

/* Returns the kernels of the best SIMD level of this CPU. */
static inline const sn_network_kernels *sn_get_network_kernels(void)
{
    const sn_simd_level level = sn_simd_get_best_level();
    return SN_SIMD_SELECT(sn_network_kernels, level);
}

#endif
