#include "acoustic/neural/network_kernels.h"

#include "base/vector.h"

#include <math.h>
#include <string.h>

#define UNROLLED _Pragma("GCC unroll 16")

enum {
    MAX_ACTIVATION = 4095,
    GROUP_VECTORS = SN_OUTPUT_GROUP / SN_LANES,
    TILE_VECTORS = GROUP_VECTORS < 2 ? 1 : 2 /* as many as leave the sums in registers */
};

typedef int8_t weight_pairs SN_VECTOR(SN_VECTOR_BYTES / 2);
typedef float float_octet SN_VECTOR(32);
typedef int32_t integer_octet SN_VECTOR(32);
typedef int16_t short_octet SN_VECTOR(16);

static float quantize_row(const float *values, uint32_t dim, int16_t *quantized)
{
    int32_t max_bits = 0x20000000; /* magnitudes compare as their bits do; this one is 1e-19 */
    for (uint32_t i = 0; i < dim; i++) {
        int32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        max_bits = SN_MAX(max_bits, bits & INT32_MAX);
    }
    float max_magnitude;
    memcpy(&max_magnitude, &max_bits, sizeof max_bits);
    const float factor = MAX_ACTIVATION / max_magnitude;
    for (uint32_t i = 0; i < dim; i += 8) { /* the offset rounds into the low mantissa bits */
        const float_octet shifted = *(const float_octet *)(values + i) * factor + 0x1.8p23f;
        *(short_octet *)(quantized + i) =
            __builtin_convertvector((integer_octet)shifted, short_octet);
    }
    return max_magnitude / MAX_ACTIVATION;
}

static inline sn_vu widen_weights(const int8_t *weights)
{
#if defined(__AVX2__) && SN_VECTOR_BYTES == 32 /* GCC would widen the two halves separately */
    return (sn_vu)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i_u *)weights));
#else
    return (sn_vu) __builtin_convertvector(*(const weight_pairs *)weights, sn_vs);
#endif
}

static inline void multiply_tile(const int8_t *weights, const int16_t *inputs, size_t input_dim,
                                 sn_vu sums[SN_TILE_ROWS][TILE_VECTORS])
{
    for (size_t i = 0; i < input_dim; i += 2, weights += 2 * SN_OUTPUT_GROUP) {
        sn_vu widened[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) widened[v] =
            widen_weights(weights + v * 2 * SN_LANES);
        UNROLLED for (int r = 0; r < SN_TILE_ROWS; r++)
        {
            uint32_t pair;
            memcpy(&pair, inputs + r * input_dim + i, sizeof pair);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[r][v] +=
                sn_vu_dot_pairs(widened[v], pair + (sn_vu){});
        }
    }
}

static void apply_layer(const sn_neural_network *network, const sn_layer *layer,
                        const int16_t *inputs, const float *input_scales, size_t row_count,
                        float *outputs)
{
    const size_t input_dim = layer->input_dim, output_dim = layer->output_dim;
    for (size_t column = 0; column < output_dim; column += TILE_VECTORS * SN_LANES) {
        const size_t in_group = column % SN_OUTPUT_GROUP;
        const int8_t *weights =
            network->weights + layer->first_weight + (column - in_group) * input_dim + 2 * in_group;
        const sn_vf *scales = (const sn_vf *)(network->scales + layer->first_output + column);
        const sn_vf *biases = (const sn_vf *)(network->biases + layer->first_output + column);
        for (size_t row = 0; row < row_count; row += SN_TILE_ROWS) {
            sn_vu sums[SN_TILE_ROWS][TILE_VECTORS] = {};
            multiply_tile(weights, inputs + row * input_dim, input_dim, sums);
            UNROLLED for (int r = 0; r < SN_TILE_ROWS; r++)
            {
                sn_vf *output = (sn_vf *)(outputs + (row + r) * output_dim + column);
                UNROLLED for (int v = 0; v < TILE_VECTORS; v++) output[v] =
                    __builtin_convertvector((sn_vi)sums[r][v], sn_vf)
                        * (scales[v] * input_scales[row + r])
                    + biases[v];
            }
        }
    }
}

static sn_row_normalization activate_row(float *values, uint32_t dim, const float *dropout_scales,
                                         const float *bypass, float *output)
{
    sn_vf *vectors = (sn_vf *)values, sum = {}, square_sum = {};
    for (uint32_t v = 0; v < dim / SN_LANES; v++) {
        const sn_vf rectified = vectors[v] = sn_vf_max(vectors[v], (sn_vf){});
        sum += rectified;
        square_sum += rectified * rectified;
    }
    const float mean = sn_vf_sum(sum) / (float)dim;
    const float variance = sn_vf_sum(square_sum) / (float)dim - mean * mean;
    const float inverse_deviation = 1 / sqrtf(SN_MAX(variance, 0.0f) + 1e-5f);
    for (uint32_t v = 0; v < dim / SN_LANES; v++) {
        sn_vf result = (vectors[v] - mean) * inverse_deviation;
        if (dropout_scales)
            result *= ((const sn_vf *)dropout_scales)[v];
        if (bypass)
            result += SN_BYPASS_SCALE * ((const sn_vf *)bypass)[v];
        ((sn_vf *)output)[v] = result;
    }
    return (sn_row_normalization){.mean = mean, .inverse_deviation = inverse_deviation};
}

static void convert_to_costs(const float *outputs, uint32_t output_count, uint32_t first_state,
                             uint32_t state_count, float scale, float max_cost, int16_t *costs)
{
    for (size_t row = 0; row < SN_NETWORK_BLOCK_ROWS; row++) {
        const float *scores = outputs + row * SN_ROUND_UP(output_count, SN_OUTPUT_GROUP);
        sn_vf lane_max = sn_vf_splat(-INFINITY);
        float best = -INFINITY;
        for (uint32_t v = 0; v < output_count / SN_LANES; v++)
            lane_max = sn_vf_max(lane_max, ((const sn_vf *)scores)[v]);
        for (uint32_t i = output_count / SN_LANES * SN_LANES; i < output_count; i++)
            best = SN_MAX(best, scores[i]);
        for (int lane = 0; lane < SN_LANES; lane++)
            best = SN_MAX(best, lane_max[lane]);
        for (size_t state = 0; state < state_count; state++) { /* NaN becomes the maximum */
            const float cost = (best - scores[first_state + state]) * scale + 0.5f;
            costs[state * SN_NETWORK_BLOCK_ROWS + row] =
                (int16_t)(cost < max_cost ? cost : max_cost);
        }
    }
}

const sn_network_kernels SN_SIMD_NAME(sn_network_kernels) = {.quantize_row = quantize_row,
                                                             .apply_layer = apply_layer,
                                                             .activate_row = activate_row,
                                                             .convert_to_costs = convert_to_costs};
