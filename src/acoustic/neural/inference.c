#include "acoustic/neural/inference.h"

#include <string.h>

enum { RING_ROWS = 64, BLOCK_ROWS = SN_NETWORK_BLOCK_ROWS };

static_assert(RING_ROWS >= 2 * BLOCK_ROWS + SN_MAX_RIGHT_CONTEXT + SN_MAX_DILATION);
static_assert(RING_ROWS >= SN_SUBSAMPLING * BLOCK_ROWS + SN_NETWORK_SPLICE);

static bool allocate_buffers(sn_inference *inference)
{
    const sn_network_layout *layout = &inference->network->layout;
    const sn_network_shape *shape = &layout->shape;
    sn_arena *arena = &inference->arena;
    size_t max_dim = SN_NETWORK_INPUT_DIM;
    for (uint32_t layer = 0; layer < layout->layer_count; layer++)
        max_dim = SN_MAX(max_dim, layout->layers[layer].output_dim);
    inference->inputs = SN_NEW(arena, float, RING_ROWS *SN_NETWORK_BANDS);
    inference->quantized = SN_NEW(arena, int16_t, BLOCK_ROWS *max_dim);
    inference->products = SN_NEW(arena, float, BLOCK_ROWS *max_dim);
    for (uint32_t block = 0; block <= shape->block_count; block++)
        inference->hidden[block] = SN_NEW(arena, float, (size_t)RING_ROWS * shape->hidden_dim);
    for (uint32_t block = 0; block < shape->block_count; block++)
        inference->reduced[block] =
            SN_NEW(arena, float, (size_t)RING_ROWS * 2 * shape->bottleneck_dim);
    return !arena->failed;
}

bool sn_inference_start(sn_inference *inference, const sn_neural_network *network)
{
    if (inference->network != network) {
        sn_inference_free(inference);
        inference->network = network;
        inference->kernels = sn_get_network_kernels();
        if (!allocate_buffers(inference)) {
            sn_inference_free(inference);
            return false;
        }
    }
    inference->input_count = inference->output_count = 0;
    memset(inference->hidden_count, 0, sizeof inference->hidden_count);
    return true;
}

void sn_inference_free(sn_inference *inference)
{
    sn_arena_free(&inference->arena);
    *inference = (sn_inference){};
}

static float *get_ring_row(float *ring, size_t frame, size_t dim)
{
    return ring + frame % RING_ROWS * dim;
}

static void set_layer_input(sn_inference *inference, size_t row, const float *values, uint32_t dim)
{
    inference->row_scales[row] =
        inference->kernels->quantize_row(values, dim, inference->quantized + row * dim);
}

static void apply_layer(sn_inference *inference, uint32_t layer, size_t row_count)
{
    inference->kernels->apply_layer(inference->network, &inference->network->layout.layers[layer],
                                    inference->quantized, inference->row_scales, row_count,
                                    inference->products);
}

/* Activates `row_count` rows of products as the next inputs of `block`, and reduces them. */
static void append_hidden_rows(sn_inference *inference, uint32_t block, size_t row_count)
{
    const sn_network_shape *shape = &inference->network->layout.shape;
    const uint32_t dim = shape->hidden_dim, reduced_dim = 2 * shape->bottleneck_dim;
    const size_t first_frame = inference->hidden_count[block];
    inference->hidden_count[block] += row_count;
    for (size_t row = 0; row < row_count; row++) {
        const size_t frame = first_frame + row;
        float *hidden = get_ring_row(inference->hidden[block], frame, dim);
        inference->kernels->activate_row(
            inference->products + row * dim, dim, nullptr,
            block ? get_ring_row(inference->hidden[block - 1], frame, dim) : nullptr, hidden);
        if (block < shape->block_count)
            set_layer_input(inference, row, hidden, dim);
    }
    if (block == shape->block_count)
        return;
    apply_layer(inference, 2 * block + 1, row_count);
    for (size_t row = 0; row < row_count; row++)
        memcpy(get_ring_row(inference->reduced[block], first_frame + row, reduced_dim),
               inference->products + row * reduced_dim, reduced_dim * sizeof(float));
}

/* The first and last input frames are repeated beyond the ends of the utterance. */
static void run_input_layer(sn_inference *inference, size_t row_count)
{
    float spliced[SN_NETWORK_SPLICE][SN_NETWORK_BANDS];
    for (size_t row = 0; row < row_count; row++) {
        for (size_t i = 0; i < SN_NETWORK_SPLICE; i++) {
            const size_t padded = (inference->hidden_count[0] + row) * SN_SUBSAMPLING + i;
            const size_t frame = SN_MAX(padded, (size_t)SN_SUBSAMPLING) - SN_SUBSAMPLING;
            memcpy(spliced[i],
                   get_ring_row(inference->inputs, SN_MIN(frame, inference->input_count - 1),
                                SN_NETWORK_BANDS),
                   sizeof spliced[i]);
        }
        set_layer_input(inference, row, (const float *)spliced, SN_NETWORK_INPUT_DIM);
    }
    apply_layer(inference, 0, row_count);
    append_hidden_rows(inference, 0, row_count);
}

static void sum_taps(const sn_inference *inference, uint32_t block, size_t frame,
                     float *restrict bottleneck)
{
    const sn_network_shape *shape = &inference->network->layout.shape;
    const size_t dim = shape->bottleneck_dim, dilation = shape->left_dilation[block];
    if (frame >= inference->hidden_count[block]) {
        memset(bottleneck, 0, dim * sizeof *bottleneck);
        return;
    }
    memcpy(bottleneck, get_ring_row(inference->reduced[block], frame, 2 * dim),
           dim * sizeof *bottleneck);
    if (frame < dilation)
        return;
    const float *earlier = get_ring_row(inference->reduced[block], frame - dilation, 2 * dim) + dim;
    for (size_t i = 0; i < dim; i++)
        bottleneck[i] += earlier[i];
}

static void run_blocks(sn_inference *inference, bool has_ended)
{
    const sn_network_shape *shape = &inference->network->layout.shape;
    alignas(64) float spliced[SN_MAX_LAYER_INPUTS];
    for (uint32_t block = 0; block < shape->block_count; block++) {
        const size_t dilation = shape->right_dilation[block];
        const size_t available = inference->hidden_count[block];
        const size_t end = has_ended ? available : available - SN_MIN(available, dilation);
        for (size_t first; (first = inference->hidden_count[block + 1]) < end;) {
            const size_t row_count = SN_MIN(end - first, (size_t)BLOCK_ROWS);
            for (size_t row = 0; row < row_count; row++) {
                sum_taps(inference, block, first + row, spliced);
                sum_taps(inference, block, first + row + dilation, spliced + shape->bottleneck_dim);
                set_layer_input(inference, row, spliced, 2 * shape->bottleneck_dim);
            }
            apply_layer(inference, 2 * block + 2, row_count);
            append_hidden_rows(inference, block + 1, row_count);
        }
    }
}

static size_t count_pending_outputs(const sn_inference *inference)
{
    return inference->hidden_count[inference->network->layout.shape.block_count]
           - inference->output_count;
}

size_t sn_inference_accept(sn_inference *inference, const float *frames, size_t stride,
                           size_t frame_count)
{
    if (count_pending_outputs(inference) >= BLOCK_ROWS)
        return 0;
    const size_t block_end = (inference->hidden_count[0] + BLOCK_ROWS + 1) * SN_SUBSAMPLING;
    frame_count = SN_MIN(frame_count, block_end - inference->input_count);
    for (size_t i = 0; i < frame_count; i++)
        memcpy(get_ring_row(inference->inputs, inference->input_count++, SN_NETWORK_BANDS),
               frames + i * stride, SN_NETWORK_BANDS * sizeof *frames);
    if (inference->input_count == block_end) {
        run_input_layer(inference, BLOCK_ROWS);
        run_blocks(inference, false);
    }
    return frame_count;
}

size_t sn_inference_compute_block(sn_inference *inference, bool has_ended)
{
    const sn_network_layout *layout = &inference->network->layout;
    const size_t end = (inference->input_count + SN_SUBSAMPLING - 1) / SN_SUBSAMPLING;
    while (has_ended && count_pending_outputs(inference) < BLOCK_ROWS
           && inference->hidden_count[layout->shape.block_count] < end) {
        run_input_layer(inference, SN_MIN(end - inference->hidden_count[0], (size_t)BLOCK_ROWS));
        run_blocks(inference, inference->hidden_count[0] == end);
    }
    const size_t row_count = SN_MIN(count_pending_outputs(inference), (size_t)BLOCK_ROWS);
    if (row_count < (has_ended ? 1 : BLOCK_ROWS))
        return 0;
    const uint32_t dim = layout->shape.hidden_dim, embedding_dim = layout->shape.embedding_dim;
    for (size_t row = 0; row < row_count; row++)
        set_layer_input(inference, row,
                        get_ring_row(inference->hidden[layout->shape.block_count],
                                     inference->output_count + row, dim),
                        dim);
    apply_layer(inference, layout->layer_count - 2, row_count);
    for (size_t row = 0; row < row_count; row++)
        set_layer_input(inference, row, inference->products + row * embedding_dim, embedding_dim);
    apply_layer(inference, layout->layer_count - 1, row_count);
    inference->output_count += row_count;
    return row_count;
}
