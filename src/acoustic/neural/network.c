#include "acoustic/neural/network.h"

#include <math.h>

static const char group[] = "network";

static void append_layer(sn_network_layout *layout, uint32_t input_dim, uint32_t output_dim)
{
    layout->layers[layout->layer_count++] = (sn_layer){.input_dim = input_dim,
                                                       .output_dim = output_dim,
                                                       .first_weight = layout->weight_count,
                                                       .first_output = layout->output_count};
    layout->weight_count += (size_t)input_dim * output_dim;
    layout->output_count += output_dim;
}

sn_network_layout sn_network_compute_layout(const sn_network_shape *shape)
{
    assert(shape->block_count <= SN_MAX_BLOCKS);
    sn_network_layout layout = {.shape = *shape};
    append_layer(&layout, SN_NETWORK_INPUT_DIM, shape->hidden_dim);
    for (uint32_t block = 0; block < shape->block_count; block++) {
        append_layer(&layout, shape->hidden_dim, 2 * shape->bottleneck_dim);
        append_layer(&layout, 2 * shape->bottleneck_dim, shape->hidden_dim);
    }
    append_layer(&layout, shape->hidden_dim, shape->embedding_dim);
    append_layer(&layout, shape->embedding_dim, SN_ROUND_UP(shape->state_count, SN_OUTPUT_GROUP));
    return layout;
}

uint32_t sn_network_get_right_context(const sn_network_shape *shape)
{
    uint32_t frame_count = 0;
    for (uint32_t block = 0; block < shape->block_count; block++)
        frame_count += shape->right_dilation[block];
    return frame_count;
}

static size_t get_packed_index(const sn_layer *layer, size_t output, size_t input)
{
    return layer->first_weight + output / SN_OUTPUT_GROUP * SN_OUTPUT_GROUP * layer->input_dim
           + (input / 2 * SN_OUTPUT_GROUP + output % SN_OUTPUT_GROUP) * 2 + input % 2;
}

bool sn_network_quantize(sn_neural_network *network, const sn_network_shape *shape,
                         const float *parameters)
{
    *network = (sn_neural_network){.layout = sn_network_compute_layout(shape)};
    const sn_network_layout *layout = &network->layout;
    int8_t *weights = SN_NEW(&network->arena, int8_t, layout->weight_count);
    float *scales = SN_NEW(&network->arena, float, layout->output_count);
    network->biases = sn_arena_copy(&network->arena, parameters + layout->weight_count,
                                    layout->output_count, sizeof(float));
    if (network->arena.failed)
        return false;
    for (const sn_layer *layer = layout->layers; layer < layout->layers + layout->layer_count;
         layer++) {
        for (size_t output = 0; output < layer->output_dim; output++) {
            const float *row = parameters + layer->first_weight + output * layer->input_dim;
            float max_magnitude = 1e-20f;
            for (size_t i = 0; i < layer->input_dim; i++)
                max_magnitude = fmaxf(max_magnitude, fabsf(row[i]));
            const float scale = scales[layer->first_output + output] = max_magnitude / INT8_MAX;
            for (size_t i = 0; i < layer->input_dim; i++)
                weights[get_packed_index(layer, output, i)] = (int8_t)lrintf(row[i] / scale);
        }
    }
    network->weights = weights;
    network->scales = scales;
    return true;
}

void sn_network_dequantize(const sn_neural_network *network, float *parameters)
{
    const sn_network_layout *layout = &network->layout;
    for (const sn_layer *layer = layout->layers; layer < layout->layers + layout->layer_count;
         layer++)
        for (size_t output = 0; output < layer->output_dim; output++)
            for (size_t i = 0; i < layer->input_dim; i++)
                *parameters++ = network->scales[layer->first_output + output]
                                * (float)network->weights[get_packed_index(layer, output, i)];
    for (size_t output = 0; output < layout->output_count; output++)
        parameters[output] = network->biases[output];
}

void sn_network_free(sn_neural_network *network)
{
    sn_arena_free(&network->arena);
    *network = (sn_neural_network){};
}

void sn_network_store(const sn_neural_network *network, sn_container_writer *writer)
{
    const sn_network_layout *layout = &network->layout;
    sn_container_add(writer, group, "shape", &layout->shape, 1, sizeof layout->shape);
    sn_container_add(writer, group, "weights", network->weights, layout->weight_count, 1);
    sn_container_add(writer, group, "scales", network->scales, layout->output_count, sizeof(float));
    sn_container_add(writer, group, "biases", network->biases, layout->output_count, sizeof(float));
}

static bool is_valid_width(uint32_t width, uint32_t max_width)
{
    return width > 0 && width <= max_width && width % SN_OUTPUT_GROUP == 0;
}

static bool is_valid_shape(const sn_network_shape *shape)
{
    bool is_valid = is_valid_width(shape->hidden_dim, SN_MAX_LAYER_INPUTS)
                    && is_valid_width(shape->bottleneck_dim, SN_MAX_LAYER_INPUTS / 2)
                    && is_valid_width(shape->embedding_dim, SN_MAX_LAYER_INPUTS)
                    && shape->block_count <= SN_MAX_BLOCKS;
    for (uint32_t block = 0; is_valid && block < shape->block_count; block++)
        is_valid = shape->left_dilation[block] <= SN_MAX_DILATION
                   && shape->right_dilation[block] <= SN_MAX_DILATION;
    return is_valid && sn_network_get_right_context(shape) <= SN_MAX_RIGHT_CONTEXT;
}

/* False for NaN too. */
static bool are_within_bounds(const float *values, size_t value_count)
{
    bool is_within = values != nullptr;
    for (size_t i = 0; is_within && i < value_count; i++)
        is_within = fabsf(values[i]) < 1e4f;
    return is_within;
}

bool sn_network_load_mapped(sn_neural_network *network, const sn_container *container,
                            uint32_t state_count, senone_error *error)
{
    const sn_network_shape *shape =
        sn_container_find_exact_section(container, group, "shape", sizeof *shape, 1);
    if (!shape || shape->state_count != state_count || !is_valid_shape(shape))
        return sn_fail_corrupt_model(error, group);
    const sn_network_layout layout = sn_network_compute_layout(shape);
    *network = (sn_neural_network){
        .layout = layout,
        .weights =
            sn_container_find_exact_section(container, group, "weights", 1, layout.weight_count),
        .scales = sn_container_find_exact_section(container, group, "scales", sizeof(float),
                                                  layout.output_count),
        .biases = sn_container_find_exact_section(container, group, "biases", sizeof(float),
                                                  layout.output_count)};
    return (network->weights && are_within_bounds(network->scales, layout.output_count)
            && are_within_bounds(network->biases, layout.output_count))
           || sn_fail_corrupt_model(error, group);
}
