/* A factorized time-delay neural network (TDNN-F; Povey et al., 2018) with 8-bit weights.
 *
 * The input layer reads nine frames of log mel energies and produces one row every three frames.
 * Each residual block reduces its input to a bottleneck with a two-tap convolution that looks back,
 * and expands it with one that looks ahead, followed by ReLU and layer normalization. A linear
 * embedding precedes the output layer, which has one pseudo log likelihood for each tied state.
 * Convolutions read zeros outside the utterance. */
#ifndef SN_ACOUSTIC_NEURAL_NETWORK_H
#define SN_ACOUSTIC_NEURAL_NETWORK_H

#include "base/container.h"

enum {
    SN_SUBSAMPLING = 3,                     /* input frames for each output frame */
    SN_NETWORK_SPLICE = 3 * SN_SUBSAMPLING, /* input frames that the input layer reads */
    SN_NETWORK_BANDS = 40,                  /* values in an input frame */
    SN_NETWORK_INPUT_DIM = SN_NETWORK_SPLICE * SN_NETWORK_BANDS,
    SN_OUTPUT_GROUP = 16,       /* layer widths are multiples of this */
    SN_MAX_LAYER_INPUTS = 2048, /* keeps the integer sums within 32 bits */
    SN_MAX_BLOCKS = 16,
    SN_MAX_LAYERS = 2 * SN_MAX_BLOCKS + 3,
    SN_MAX_DILATION = 8,
    SN_MAX_RIGHT_CONTEXT = 24 /* output frames, summed over the blocks */
};

/* The factor on a residual block's input, as in Kaldi's TDNN-F. */
constexpr float SN_BYPASS_SCALE = 0.66f;

/* Stored in models. */
typedef struct {
    uint32_t hidden_dim, bottleneck_dim, embedding_dim, block_count;
    uint32_t state_count;
    uint8_t left_dilation[SN_MAX_BLOCKS], right_dilation[SN_MAX_BLOCKS]; /* in output frames */
} sn_network_shape;

static_assert(sizeof(sn_network_shape) == 52);
static_assert(offsetof(sn_network_shape, hidden_dim) == 0);
static_assert(offsetof(sn_network_shape, bottleneck_dim) == 4);
static_assert(offsetof(sn_network_shape, embedding_dim) == 8);
static_assert(offsetof(sn_network_shape, block_count) == 12);
static_assert(offsetof(sn_network_shape, state_count) == 16);
static_assert(offsetof(sn_network_shape, left_dilation) == 20);
static_assert(offsetof(sn_network_shape, right_dilation) == 36);

/* The size of one layer, and its position in the concatenated weights and biases of all layers. */
typedef struct {
    uint32_t input_dim, output_dim;
    size_t first_weight, first_output;
} sn_layer;

/* Layer 0 is the input layer, layers 2b + 1 and 2b + 2 reduce and expand in block b, and the last
 * two are the embedding and the output layer. */
typedef struct {
    sn_network_shape shape;
    sn_layer layers[SN_MAX_LAYERS];
    uint32_t layer_count;
    size_t weight_count, output_count; /* over all layers */
} sn_network_layout;

/* Returns the layers of a valid `shape`. */
sn_network_layout sn_network_compute_layout(const sn_network_shape *shape);
/* Returns the number of later output frames that an output frame depends on. */
uint32_t sn_network_get_right_context(const sn_network_shape *shape);

typedef struct {
    sn_network_layout layout;
    const int8_t *weights;        /* for each layer, [output group][input pair][output][2] */
    const float *scales, *biases; /* by output */
    sn_arena arena;               /* empty if the network is memory-mapped */
} sn_neural_network;

/* Rounds `parameters` to 8 bits with one scale for each output. They are every layer's weights as
 * [output][input], then every layer's biases. Returns false when memory runs out. Release `network`
 * with sn_network_free, even on failure. */
[[nodiscard]] bool sn_network_quantize(sn_neural_network *network, const sn_network_shape *shape,
                                       const float *parameters);
/* Writes the weights and biases of `network` to `parameters`, in the order above. */
void sn_network_dequantize(const sn_neural_network *network, float *parameters);
/* Releases what `network` owns and leaves it empty. */
void sn_network_free(sn_neural_network *network);

/* Adds the sections of `network`, which must outlive `writer`. */
void sn_network_store(const sn_neural_network *network, sn_container_writer *writer);
/* Points `network` at the sections of `container`. Fails if they are malformed, or if the network
 * does not have `state_count` outputs. */
[[nodiscard]] bool sn_network_load_mapped(sn_neural_network *network, const sn_container *container,
                                          uint32_t state_count, senone_error *error);

#endif
