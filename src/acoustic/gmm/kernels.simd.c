#include "acoustic/gmm/kernels.h"

#include "base/memory.h"
#include "base/vector.h"

#include <math.h>

#define UNROLLED _Pragma("GCC unroll 16")

enum { BLOCK_VECTORS = SN_BLOCK_FRAMES / SN_LANES };

typedef int16_t half_vector SN_VECTOR(SN_VECTOR_BYTES / 2);

/* Tree reduction, which has a shorter dependency chain than a scalar loop. */
static inline float sum_lanes(sn_vf v)
{
    typedef float quad SN_VECTOR(16);
    const quad *parts = (const quad *)&v;
    quad sum = parts[0];
    UNROLLED for (int i = 1; i < SN_LANES / 4; i++) sum += parts[i];
    sum += __builtin_shufflevector(sum, sum, 2, 3, 2, 3);
    return sum[0] + sum[1];
}

static inline float compute_dot_product(const float *a, const float *b, uint32_t stride)
{
    enum { CHAINS = SN_ROW_ALIGNMENT / SN_LANES };
    sn_vf sums[CHAINS] = {};
    for (size_t i = 0; i < stride; i += SN_ROW_ALIGNMENT) {
        UNROLLED for (int v = 0; v < CHAINS; v++) sums[v] +=
            ((const sn_vf *)(a + i))[v] * ((const sn_vf *)(b + i))[v];
    }
    UNROLLED for (int v = 1; v < CHAINS; v++) sums[0] += sums[v];
    return sum_lanes(sums[0]);
}

static float compute_posteriors(const float *natural_parameters, const float *gconsts,
                                uint32_t component_count, uint32_t stride, const float *moments,
                                float *posteriors)
{
    const uint32_t vector_count = (component_count + SN_LANES - 1) / SN_LANES;
    ((sn_vf *)posteriors)[vector_count - 1] = sn_vf_splat(-INFINITY);
    float best = -INFINITY;
    for (uint32_t k = 0; k < component_count; k++) {
        const float score =
            gconsts[k]
            + compute_dot_product(natural_parameters + (size_t)k * stride, moments, stride);
        posteriors[k] = score;
        best = score > best ? score : best;
    }
    sn_vf sums = {};
    for (uint32_t v = 0; v < vector_count; v++)
        sums += ((sn_vf *)posteriors)[v] = sn_vf_exp(((sn_vf *)posteriors)[v] - best);
    const float total = sum_lanes(sums);
    if (!(total > 0))
        return -INFINITY;
    for (uint32_t v = 0; v < vector_count; v++)
        ((sn_vf *)posteriors)[v] *= 1 / total;
    return best + logf(total);
}

static void add_row(float *sum, const float *row, float weight, uint32_t stride)
{
    for (uint32_t v = 0; v < stride / SN_LANES; v++)
        ((sn_vf *)sum)[v] += weight * ((const sn_vf *)row)[v];
}

static void compute_outer_product(const float *x, uint32_t size, float *products)
{
    for (uint32_t i = 0; i < size; products += ++i)
        for (uint32_t j = 0; j <= i; j += SN_LANES)
            *(sn_vf *)(products + j) = x[i] * *(const sn_vf *)(x + j);
}

static inline sn_vi round_to_int(sn_vf x)
{
    return (sn_vi)(x + 0x1.8p23f) - 0x4b400000;
}

static inline sn_vf clamp_magnitude(sn_vf x, float bound)
{
    return sn_vf_min(sn_vf_max(x, sn_vf_splat(-bound)), sn_vf_splat(bound));
}

static void quantize_frames(const float *columns, uint32_t dim, uint32_t *block)
{
    for (uint32_t v = 0; v < dim * BLOCK_VECTORS; v++) {
        const sn_vf x = clamp_magnitude(((const sn_vf *)columns)[v], 7.99f);
        const sn_vu linear = (sn_vu)round_to_int(x * (float)SN_LINEAR_SCALE);
        const sn_vu square = (sn_vu)round_to_int(x * x * (float)SN_SQUARE_SCALE);
        ((sn_vu *)block)[v] = (linear & 0xffff) | square << 16;
    }
}

/* Approximates log(e^a + e^b) within 0.05, in units of 1 / SN_PRODUCT_SCALE. */
static inline sn_vf log_add(sn_vf a, sn_vf b)
{
    const sn_vf high = sn_vf_max(a, b), difference = high - sn_vf_min(a, b);
    const sn_vf root = sn_vf_max(0.8326f * 256 - difference * (0.255f / 256), sn_vf_splat(0));
    return high + root * root;
}

static inline void score_gaussians(const uint32_t *rows, uint32_t dim, const sn_vu *block,
                                   sn_vf (*scores)[BLOCK_VECTORS])
{
    enum { VECTORS = BLOCK_VECTORS < 2 ? 1 : 2 }; /* the most that keep `sum` in registers */
    const size_t stride = dim + 1;
    for (int start = 0; start < BLOCK_VECTORS; start += VECTORS) {
        sn_vu sum[SN_GAUSSIAN_TILE_SIZE][VECTORS];
        UNROLLED for (int g = 0; g < SN_GAUSSIAN_TILE_SIZE; g++)
        {
            UNROLLED for (int v = 0; v < VECTORS; v++) sum[g][v] =
                rows[g * stride + dim] + (sn_vu){};
        }
        for (size_t d = 0; d < dim; d++) {
            const sn_vu *x = block + d * BLOCK_VECTORS + start;
            UNROLLED for (int g = 0; g < SN_GAUSSIAN_TILE_SIZE; g++)
            {
                const sn_vu factors = rows[g * stride + d] + (sn_vu){};
                UNROLLED for (int v = 0; v < VECTORS; v++) sum[g][v] +=
                    sn_vu_dot_pairs(factors, x[v]);
            }
        }
        UNROLLED for (int g = 0; g < SN_GAUSSIAN_TILE_SIZE; g++)
        {
            UNROLLED for (int v = 0; v < VECTORS; v++) scores[g][start + v] =
                __builtin_convertvector((sn_vi)sum[g][v], sn_vf);
        }
    }
}

static void score_block(const uint32_t *rows, const uint32_t *first_component,
                        uint32_t mixture_count, uint32_t dim, const uint32_t *block, int16_t *costs)
{
    alignas(64) sn_vf scores[SN_GAUSSIAN_TILE_SIZE][BLOCK_VECTORS] = {};
    uint32_t tile_index = SN_GAUSSIAN_TILE_SIZE; /* a tile may span several mixtures */
    for (uint32_t m = 0; m < mixture_count; m++) {
        sn_vf total[BLOCK_VECTORS];
        UNROLLED for (int v = 0; v < BLOCK_VECTORS; v++) total[v] = sn_vf_splat(-0x1p40f);
        for (uint32_t g = first_component[m]; g < first_component[m + 1]; g++, tile_index++) {
            if (tile_index == SN_GAUSSIAN_TILE_SIZE) {
                score_gaussians(rows + (size_t)g * (dim + 1), dim, (const sn_vu *)block, scores);
                tile_index = 0;
            }
            UNROLLED for (int v = 0; v < BLOCK_VECTORS; v++) total[v] =
                log_add(total[v], scores[tile_index][v]);
        }
        UNROLLED for (int v = 0; v < BLOCK_VECTORS; v++)
        {
            const sn_vf cost = total[v] * (-(float)SN_COST_SCALE / SN_PRODUCT_SCALE);
            ((half_vector *)(costs + (size_t)m * SN_BLOCK_FRAMES))[v] = __builtin_convertvector(
                round_to_int(clamp_magnitude(cost, (float)SN_MAX_FRAME_COST)), half_vector);
        }
    }
}

const sn_acoustic_kernel_table SN_SIMD_NAME(sn_acoustic_kernels) = {
    .matrix = &SN_SIMD_NAME(sn_matrix_kernels),
    .compute_posteriors = compute_posteriors,
    .compute_dot_product = compute_dot_product,
    .add_row = add_row,
    .compute_outer_product = compute_outer_product,
    .quantize_frames = quantize_frames,
    .score_block = score_block};
