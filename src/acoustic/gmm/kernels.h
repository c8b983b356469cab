/* The inner loops of GMM scoring and training, compiled for each SIMD level. */
#ifndef SN_ACOUSTIC_GMM_KERNELS_H
#define SN_ACOUSTIC_GMM_KERNELS_H

#include "base/matrix.h"

#include <stddef.h>
#include <stdint.h>

enum {
    SN_BLOCK_FRAMES = 16, /* frames scored at once, one in each vector lane */
    SN_COST_SCALE = 16,   /* a cost is a negative natural log in units of 1/16 */
    SN_MAX_FRAME_COST = 8000,
    SN_MAX_COMPONENTS = 256,   /* in one mixture */
    SN_GAUSSIAN_TILE_SIZE = 4, /* Gaussians scored at once; also the number of padding rows */
                               /* Fixed-point scales of x, x squared and a log likelihood. */
    SN_LINEAR_SCALE = 4096,
    SN_SQUARE_SCALE = 512,
    SN_PRODUCT_SCALE = 65536
};

typedef struct {
    const sn_matrix_kernels *matrix;
    /* Writes the softmax of gconsts[k] + natural_parameters[k] . moments to `posteriors`, which is
     * padded to SN_ROW_ALIGNMENT. Returns the log of the normalizer. */
    float (*compute_posteriors)(const float *natural_parameters, const float *gconsts,
                                uint32_t component_count, uint32_t stride, const float *moments,
                                float *posteriors);
    /* `stride`, here and in add_row, is a multiple of SN_ROW_ALIGNMENT. */
    float (*compute_dot_product)(const float *a, const float *b, uint32_t stride);
    /* sum += weight * row */
    void (*add_row)(float *sum, const float *row, float weight, uint32_t stride);
    /* Writes the packed lower triangle of x x'. Accesses up to SN_ROW_ALIGNMENT floats past the end
     * of `x` and of `products`. */
    void (*compute_outer_product)(const float *x, uint32_t size, float *products);
    /* Quantizes normalized features, columns[dim][SN_BLOCK_FRAMES], into `block`. */
    void (*quantize_frames)(const float *columns, uint32_t dim, uint32_t *block);
    /* Writes costs[mixture][frame] for the mixtures whose rows start at first_component[mixture]. A
     * row is `dim` pairs of 16-bit factors and a 32-bit constant. */
    void (*score_block)(const uint32_t *rows, const uint32_t *first_component,
                        uint32_t mixture_count, uint32_t dim, const uint32_t *block,
                        int16_t *costs);
} sn_acoustic_kernel_table;

SN_SIMD_DECLARE(const sn_acoustic_kernel_table, sn_acoustic_kernels);

/* Returns the static kernel table for the best supported SIMD level. */
static inline const sn_acoustic_kernel_table *sn_get_acoustic_kernels(void)
{
    const sn_simd_level simd_level = sn_simd_get_best_level();
    return SN_SIMD_SELECT(sn_acoustic_kernels, simd_level);
}

#endif
