/* A small network with random parameters, and a direct evaluation of it in double precision. */
#ifndef TEST_RANDOM_NETWORK_H
#define TEST_RANDOM_NETWORK_H

#include "acoustic/neural/network.h"
#include "base/random.h"
#include "support/support.h"

#include <string.h>

enum { MAX_OUTPUT_FRAMES = 80, MAX_WIDTH = 64 };

static const sn_network_shape small_shape = {.hidden_dim = 48,
                                             .bottleneck_dim = 16,
                                             .embedding_dim = 32,
                                             .block_count = 4,
                                             .state_count = 21,
                                             .left_dilation = {1, 2, 8, 3},
                                             .right_dilation = {1, 8, 2, 8}};

typedef double output_rows[MAX_OUTPUT_FRAMES][MAX_WIDTH];

/* As in a trained network, only the layers with an even index have biases. */
static inline float *create_parameters(const sn_network_layout *layout, sn_random *random,
                                       sn_arena *arena)
{
    float *parameters = SN_NEW(arena, float, layout->weight_count + layout->output_count);
    require(parameters);
    for (uint32_t l = 0; l < layout->layer_count; l++) {
        const sn_layer *layer = &layout->layers[l];
        for (size_t i = 0; i < (size_t)layer->input_dim * layer->output_dim; i++)
            parameters[layer->first_weight + i] =
                (float)(sn_random_normal(random) / sqrt(layer->input_dim));
        for (size_t i = 0; l % 2 == 0 && i < layer->output_dim; i++)
            parameters[layout->weight_count + layer->first_output + i] =
                (float)(0.3 * sn_random_normal(random));
    }
    return parameters;
}

static inline void apply_reference_layer(const sn_network_layout *layout, const float *parameters,
                                         uint32_t layer_index, const double *input, double *output)
{
    const sn_layer *layer = &layout->layers[layer_index];
    for (size_t o = 0; o < layer->output_dim; o++) {
        output[o] = parameters[layout->weight_count + layer->first_output + o];
        for (size_t i = 0; i < layer->input_dim; i++)
            output[o] += parameters[layer->first_weight + o * layer->input_dim + i] * input[i];
    }
}

/* Replaces `hidden` by its bypass plus the normalized ReLU of `values`. */
static inline void activate_reference_row(const double *values, uint32_t dim, double *hidden)
{
    double mean = 0, variance = 0;
    for (uint32_t i = 0; i < dim; i++)
        mean += fmax(values[i], 0) / dim;
    for (uint32_t i = 0; i < dim; i++)
        variance += pow(fmax(values[i], 0) - mean, 2) / dim;
    for (uint32_t i = 0; i < dim; i++)
        hidden[i] =
            SN_BYPASS_SCALE * hidden[i] + (fmax(values[i], 0) - mean) / sqrt(variance + 1e-5);
}

/* `inputs` has `frame_count` spliced rows, `stride` floats apart. */
static inline void compute_reference_outputs(const sn_network_layout *layout,
                                             const float *parameters, const float *inputs,
                                             size_t stride, size_t frame_count, output_rows outputs)
{
    const sn_network_shape *shape = &layout->shape;
    const size_t dim = shape->bottleneck_dim;
    output_rows hidden = {}, taps = {};
    double row[SN_NETWORK_INPUT_DIM] = {}, values[MAX_WIDTH] = {};
    for (size_t t = 0; t < frame_count; t++) {
        for (size_t i = 0; i < SN_NETWORK_INPUT_DIM; i++)
            row[i] = inputs[t * stride + i];
        apply_reference_layer(layout, parameters, 0, row, values);
        activate_reference_row(values, shape->hidden_dim, hidden[t]);
    }
    for (uint32_t block = 0; block < shape->block_count; block++) {
        const size_t left = shape->left_dilation[block];
        for (size_t t = 0; t < frame_count; t++)
            apply_reference_layer(layout, parameters, 2 * block + 1, hidden[t], taps[t]);
        for (size_t t = 0; t < frame_count; t++) {
            for (size_t i = 0; i < 2 * dim; i++) {
                const size_t frame = t + (i < dim ? 0 : shape->right_dilation[block]);
                row[i] = frame >= frame_count
                             ? 0
                             : taps[frame][i % dim]
                                   + (frame >= left ? taps[frame - left][dim + i % dim] : 0);
            }
            apply_reference_layer(layout, parameters, 2 * block + 2, row, values);
            activate_reference_row(values, shape->hidden_dim, hidden[t]);
        }
    }
    for (size_t t = 0; t < frame_count; t++) {
        apply_reference_layer(layout, parameters, layout->layer_count - 2, hidden[t], values);
        apply_reference_layer(layout, parameters, layout->layer_count - 1, values, outputs[t]);
    }
}

#endif
