/* The forward and backward passes of a network in floating point, over one shard. */
#ifndef SN_TRAINING_NEURAL_BACKPROPAGATION_H
#define SN_TRAINING_NEURAL_BACKPROPAGATION_H

#include "training/neural/sgemm.h"
#include "training/neural/training_kernels.h"

/* The activations of one shard. Hidden layer 0 follows the input layer, and b + 1 follows block b.
 */
typedef struct {
    const sn_network_layout *layout;
    const sn_blas *blas;
    size_t row_count;
    float *inputs;         /* [row][SN_NETWORK_INPUT_DIM]; filled by the caller */
    float *dropout_scales; /* [hidden layer][chunk][hidden_dim]; initially 1 */
    float *outputs;        /* [row][output_dim] */
    float *rectified[SN_MAX_BLOCKS + 1], *hidden[SN_MAX_BLOCKS + 1], *spliced[SN_MAX_BLOCKS];
    sn_row_normalization *normalizations[SN_MAX_BLOCKS + 1];
    float *taps, *embedding, *embedding_gradient, *hidden_gradient;
} sn_activations;

/* Allocates `activations` from `arena` for chunks of `frame_count` output frames. `layout` and
 * `blas` must outlive them. Returns false when memory runs out. */
[[nodiscard]] bool sn_activations_init(sn_activations *activations, const sn_network_layout *layout,
                                       const sn_blas *blas, size_t frame_count, sn_arena *arena);
/* Computes the outputs from the inputs. `parameters` are ordered as for sn_network_quantize; the
 * biases of the reducing layers and of the embedding must be 0. */
void sn_propagate_forward(sn_activations *activations, const float *parameters);
/* After the caller has replaced the outputs by an objective's gradient, writes the gradient of
 * every parameter to `gradient`. The activations are no longer valid afterwards. */
void sn_propagate_backward(sn_activations *activations, const float *parameters, float *gradient);

#endif
