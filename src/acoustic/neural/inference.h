/* Incremental evaluation of a network on one utterance. Each row is quantized on its own, so the
 * outputs do not depend on how the input is divided into calls. */
#ifndef SN_ACOUSTIC_NEURAL_INFERENCE_H
#define SN_ACOUSTIC_NEURAL_INFERENCE_H

#include "acoustic/neural/network_kernels.h"

/* Working memory for one thread. Zero-initialize before use. */
typedef struct {
    const sn_neural_network *network;
    const sn_network_kernels *kernels;
    /* Ring buffers, indexed by frame. `hidden[b]` is the input of block b, and `reduced[b]` holds
     * the two taps of its first convolution. */
    float *inputs, *hidden[SN_MAX_BLOCKS + 1], *reduced[SN_MAX_BLOCKS];
    size_t input_count, hidden_count[SN_MAX_BLOCKS + 1], output_count; /* frames so far */
    int16_t *quantized;
    float row_scales[SN_NETWORK_BLOCK_ROWS];
    float *products; /* the rows of the last layer that was applied */
    sn_arena arena;
} sn_inference;

/* Starts an utterance with `network`, which must outlive its use. False when memory runs out. */
[[nodiscard]] bool sn_inference_start(sn_inference *inference, const sn_neural_network *network);
/* Releases the working memory and leaves `inference` empty. */
void sn_inference_free(sn_inference *inference);
/* Consumes up to `frame_count` frames that are `stride` floats apart, and returns how many. It
 * consumes none while a block of outputs is waiting for sn_inference_compute_block. */
size_t sn_inference_accept(sn_inference *inference, const float *frames, size_t stride,
                           size_t frame_count);
/* Computes the next SN_NETWORK_BLOCK_ROWS output frames if their inputs are complete, or fewer once
 * the input `has_ended`. Returns how many; they are the first rows of `inference->products`. */
size_t sn_inference_compute_block(sn_inference *inference, bool has_ended);

#endif
