#include "training/neural/backpropagation.h"

#include <string.h>

bool sn_activations_init(sn_activations *activations, const sn_network_layout *layout,
                         const sn_blas *blas, size_t frame_count, sn_arena *arena)
{
    const sn_network_shape *shape = &layout->shape;
    const size_t row_count = frame_count * SN_SHARD_CHUNKS;
    const size_t hidden_size = row_count * shape->hidden_dim;
    const size_t tap_size = row_count * 2 * shape->bottleneck_dim;
    const size_t scale_count =
        (size_t)(shape->block_count + 1) * SN_SHARD_CHUNKS * shape->hidden_dim;
    const size_t output_size = row_count * layout->layers[layout->layer_count - 1].output_dim;
    *activations = (sn_activations){
        .layout = layout,
        .blas = blas,
        .row_count = row_count,
        .inputs = SN_NEW(arena, float, row_count *SN_NETWORK_INPUT_DIM),
        .dropout_scales = SN_NEW(arena, float, scale_count),
        .outputs = SN_NEW(arena, float, output_size),
        .taps = SN_NEW(arena, float, tap_size),
        .embedding = SN_NEW(arena, float, row_count * shape->embedding_dim),
        .embedding_gradient = SN_NEW(arena, float, row_count * shape->embedding_dim),
        .hidden_gradient = SN_NEW(arena, float, hidden_size)};
    for (uint32_t i = 0; i <= shape->block_count; i++) {
        activations->rectified[i] = SN_NEW(arena, float, hidden_size);
        activations->hidden[i] = SN_NEW(arena, float, hidden_size);
        activations->normalizations[i] = SN_NEW(arena, sn_row_normalization, row_count);
        if (i < shape->block_count)
            activations->spliced[i] = SN_NEW(arena, float, tap_size);
    }
    for (size_t i = 0; !arena->failed && i < scale_count; i++)
        activations->dropout_scales[i] = 1;
    return !arena->failed;
}

static void multiply_forward(const sn_activations *activations, const float *parameters,
                             uint32_t layer_index, bool has_bias, const float *inputs,
                             float *outputs)
{
    const sn_layer *layer = &activations->layout->layers[layer_index];
    const float *biases = parameters + activations->layout->weight_count + layer->first_output;
    for (size_t row = 0; has_bias && row < activations->row_count; row++)
        memcpy(outputs + row * layer->output_dim, biases, layer->output_dim * sizeof *biases);
    sn_blas_multiply(activations->blas, sn_as_matrix(inputs, layer->input_dim),
                     sn_as_transpose(parameters + layer->first_weight, layer->input_dim),
                     activations->row_count, layer->output_dim, layer->input_dim, has_bias,
                     outputs);
}

static const float *get_dropout_scales(const sn_activations *activations, size_t hidden_index,
                                       size_t row)
{
    return activations->dropout_scales
           + (hidden_index * SN_SHARD_CHUNKS + row % SN_SHARD_CHUNKS)
                 * activations->layout->shape.hidden_dim;
}

static void compute_hidden_layer(sn_activations *activations, const float *parameters,
                                 uint32_t index, const float *inputs)
{
    const sn_network_kernels *kernels = sn_get_network_kernels();
    const uint32_t dim = activations->layout->shape.hidden_dim;
    multiply_forward(activations, parameters, 2 * index, true, inputs,
                     activations->rectified[index]);
    for (size_t row = 0; row < activations->row_count; row++)
        activations->normalizations[index][row] =
            kernels->activate_row(activations->rectified[index] + row * dim, dim,
                                  get_dropout_scales(activations, index, row),
                                  index ? activations->hidden[index - 1] + row * dim : nullptr,
                                  activations->hidden[index] + row * dim);
}

/* Each row of `source` and `target` has two halves of `dim` values. The first half of a target row
 * is the first half of its source row plus the second half of the source row `sum_shift` earlier,
 * and its second half is the first half of the target row `copy_shift` later. With the shifts
 * exchanged, this map is its own transpose, so it also serves the backward pass. */
static void splice_taps(const float *restrict source, size_t row_count, size_t dim,
                        size_t sum_shift, size_t copy_shift, float *restrict target)
{
    for (size_t row = row_count; row-- > 0;) {
        float *sum = memcpy(target + 2 * row * dim, source + 2 * row * dim, dim * sizeof *sum);
        if (row >= sum_shift)
            for (size_t i = 0; i < dim; i++)
                sum[i] += source[(2 * (row - sum_shift) + 1) * dim + i];
        if (row + copy_shift < row_count)
            memcpy(sum + dim, sum + 2 * copy_shift * dim, dim * sizeof *sum);
        else
            memset(sum + dim, 0, dim * sizeof *sum);
    }
}

void sn_propagate_forward(sn_activations *activations, const float *parameters)
{
    const sn_network_layout *layout = activations->layout;
    const sn_network_shape *shape = &layout->shape;
    compute_hidden_layer(activations, parameters, 0, activations->inputs);
    for (uint32_t block = 0; block < shape->block_count; block++) {
        multiply_forward(activations, parameters, 2 * block + 1, false, activations->hidden[block],
                         activations->taps);
        splice_taps(activations->taps, activations->row_count, shape->bottleneck_dim,
                    (size_t)shape->left_dilation[block] * SN_SHARD_CHUNKS,
                    (size_t)shape->right_dilation[block] * SN_SHARD_CHUNKS,
                    activations->spliced[block]);
        compute_hidden_layer(activations, parameters, block + 1, activations->spliced[block]);
    }
    multiply_forward(activations, parameters, layout->layer_count - 2, false,
                     activations->hidden[shape->block_count], activations->embedding);
    multiply_forward(activations, parameters, layout->layer_count - 1, true, activations->embedding,
                     activations->outputs);
}

typedef struct {
    sn_activations *activations;
    const float *parameters;
    float *gradient;
} backward_pass;

/* Writes the gradient of a layer's weights. Unless `input_gradient` is null, scales it by
 * `bypass_scale` and adds the gradient of the layer's inputs. */
static void multiply_backward(const backward_pass *pass, uint32_t layer_index, const float *inputs,
                              const float *output_gradient, float bypass_scale,
                              float *input_gradient)
{
    const sn_activations *activations = pass->activations;
    const sn_layer *layer = &activations->layout->layers[layer_index];
    sn_blas_multiply(activations->blas, sn_as_transpose(output_gradient, layer->output_dim),
                     sn_as_matrix(inputs, layer->input_dim), layer->output_dim, layer->input_dim,
                     activations->row_count, 0, pass->gradient + layer->first_weight);
    if (input_gradient)
        sn_blas_multiply(activations->blas, sn_as_matrix(output_gradient, layer->output_dim),
                         sn_as_matrix(pass->parameters + layer->first_weight, layer->input_dim),
                         activations->row_count, layer->input_dim, layer->output_dim, bypass_scale,
                         input_gradient);
}

static void backpropagate_hidden_layer(const backward_pass *pass, uint32_t index,
                                       const float *inputs, float *input_gradient)
{
    const sn_training_kernels *kernels = sn_get_training_kernels();
    const sn_activations *activations = pass->activations;
    const sn_network_layout *layout = activations->layout;
    const uint32_t dim = layout->shape.hidden_dim;
    float *bias_gradient =
        pass->gradient + layout->weight_count + layout->layers[2 * (size_t)index].first_output;
    for (size_t row = 0; row < activations->row_count; row++)
        kernels->backpropagate_activation(activations->hidden_gradient + row * dim,
                                          get_dropout_scales(activations, index, row),
                                          activations->normalizations[index][row], dim,
                                          activations->rectified[index] + row * dim, bias_gradient);
    multiply_backward(pass, 2 * index, inputs, activations->rectified[index], 0, input_gradient);
}

void sn_propagate_backward(sn_activations *activations, const float *parameters, float *gradient)
{
    const sn_network_layout *layout = activations->layout;
    const sn_network_shape *shape = &layout->shape;
    const sn_layer *last_layer = &layout->layers[layout->layer_count - 1];
    const backward_pass pass = {
        .activations = activations, .parameters = parameters, .gradient = gradient};
    float *bias_gradients =
        memset(gradient + layout->weight_count, 0, layout->output_count * sizeof *gradient);
    for (size_t row = 0; row < activations->row_count; row++)
        for (size_t i = 0; i < last_layer->output_dim; i++)
            bias_gradients[last_layer->first_output + i] +=
                activations->outputs[row * last_layer->output_dim + i];
    multiply_backward(&pass, layout->layer_count - 1, activations->embedding, activations->outputs,
                      0, activations->embedding_gradient);
    multiply_backward(&pass, layout->layer_count - 2, activations->hidden[shape->block_count],
                      activations->embedding_gradient, 0, activations->hidden_gradient);
    for (uint32_t block = shape->block_count; block-- > 0;) {
        float *spliced = activations->spliced[block];
        backpropagate_hidden_layer(&pass, block + 1, spliced, activations->taps);
        splice_taps(activations->taps, activations->row_count, shape->bottleneck_dim,
                    (size_t)shape->right_dilation[block] * SN_SHARD_CHUNKS,
                    (size_t)shape->left_dilation[block] * SN_SHARD_CHUNKS, spliced);
        multiply_backward(&pass, 2 * block + 1, activations->hidden[block], spliced,
                          SN_BYPASS_SCALE, activations->hidden_gradient);
    }
    backpropagate_hidden_layer(&pass, 0, activations->inputs, nullptr);
}
