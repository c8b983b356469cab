/* The vector arithmetic of network training, compiled for each SIMD level. */
#ifndef SN_TRAINING_NEURAL_TRAINING_KERNELS_H
#define SN_TRAINING_NEURAL_TRAINING_KERNELS_H

#include "acoustic/neural/network_kernels.h"
#include "training/neural/unit_graph.h"

/* A shard is this many chunks of speech. Its matrices have the row `frame * SN_SHARD_CHUNKS +
 * chunk`, so a shift in time is a shift of rows. */
enum { SN_SHARD_CHUNKS = 8 };

/* One value for each chunk of a shard. */
typedef float sn_chunk_vector
    __attribute__((vector_size(SN_SHARD_CHUNKS * sizeof(float)), aligned(1), may_alias));

/* The denominator's forward-backward pass over one shard. */
typedef struct {
    const sn_unit_graph *graph;
    size_t frame_count, state_stride;
    const sn_chunk_vector *likelihoods; /* [frame][state_stride] */
    sn_chunk_vector *posteriors;        /* the result, in the same form */
    sn_chunk_vector *forward;           /* scratch: [frame_count + 1][unit] */
    sn_chunk_vector *scales;            /* scratch: [frame] */
    sn_chunk_vector *current, *next;    /* scratch: [unit] */
} sn_denominator_pass;

typedef struct {
    /* The backward pass of activate_row. From the `gradient` of its output, writes that of its
     * input over `rectified`, and adds it to `bias_gradient`. */
    void (*backpropagate_activation)(const float *gradient, const float *dropout_scales,
                                     sn_row_normalization normalization, uint32_t dim,
                                     float *rectified, float *bias_gradient);
    /* Replaces each of `dim` scores by exp(score - max), at least exp(-30), and returns max. */
    float (*exponentiate)(float *scores, uint32_t dim);
    /* Returns the sum of the products of `dim` values. */
    float (*compute_dot_product)(const float *left, const float *right, size_t dim);
    /* Fills the posteriors, and returns the log likelihood summed over the chunks. */
    double (*run_denominator)(const sn_denominator_pass *pass);
} sn_training_kernels;

SN_SIMD_DECLARE(const sn_training_kernels, sn_training_kernels);

/* Returns the kernels of the best SIMD level of this CPU. */
static inline const sn_training_kernels *sn_get_training_kernels()
{
    const sn_simd_level level = sn_simd_get_best_level();
    return SN_SIMD_SELECT(sn_training_kernels, level);
}

#endif
