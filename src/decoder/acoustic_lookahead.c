#include "decoder/acoustic_lookahead.h"

constexpr int SCRATCH_ROW_COUNT = 3;

bool sn_acoustic_lookahead_init(sn_acoustic_lookahead *lookahead, const sn_acoustic_model *acoustic,
                                const sn_search_config *config)
{
    const sn_tying *tying = &acoustic->tying;
    const sn_simd_level simd_level = sn_simd_get_best_level();
    const uint32_t column_count = tying->state_count + SN_HMM_STATES * tying->phone_count;
    const uint32_t stride = SN_ROUND_UP(column_count + SN_LOOKAHEAD_PADDING, SN_LOOKAHEAD_PADDING);
    *lookahead = (sn_acoustic_lookahead){
        .layout = {.first_state = tying->first_state,
                   .phone_count = tying->phone_count,
                   .state_count = tying->state_count,
                   .stride = stride,
                   .phone_switch_cost = config->phone_switch_cost,
                   .has_one_frame_phones = sn_acoustic_model_is_neural(acoustic)},
        .min_lookahead_frames = (size_t)config->min_lookahead_frames,
        .kernels = SN_SIMD_SELECT(sn_acoustic_lookahead_kernels, simd_level)};
    lookahead->block = SN_NEW(&lookahead->arena, int16_t, (size_t)stride *SN_BLOCK_FRAMES);
    lookahead->lookahead_costs =
        SN_NEW(&lookahead->arena, int16_t, (size_t)stride *(SN_BLOCK_FRAMES + SCRATCH_ROW_COUNT));
    return !lookahead->arena.failed;
}

void sn_acoustic_lookahead_free(sn_acoustic_lookahead *lookahead)
{
    sn_scoring_free(&lookahead->session);
    SN_FREE_ARRAYS(&lookahead->costs);
    sn_arena_free(&lookahead->arena);
}

bool sn_acoustic_lookahead_start(sn_acoustic_lookahead *lookahead, sn_scorer scorer)
{
    assert(scorer.state_count == lookahead->layout.state_count);
    lookahead->scored_frame_count = 0;
    lookahead->ready_frame_count = 0;
    return sn_scoring_start(&lookahead->session, scorer);
}

bool sn_acoustic_lookahead_score_block(sn_acoustic_lookahead *lookahead, bool is_final,
                                       size_t *frame_count)
{
    *frame_count = sn_scoring_next_block(&lookahead->session, is_final);
    if (*frame_count == 0)
        return true;
    const sn_acoustic_lookahead_layout *layout = &lookahead->layout;
    const size_t row_count =
        (lookahead->retain_all_costs ? lookahead->scored_frame_count : 0) + 2 * SN_BLOCK_FRAMES;
    if (!SN_RESERVE(lookahead->costs, row_count * layout->stride))
        return false;
    sn_scoring_score_states(&lookahead->session, 0, layout->state_count, lookahead->block);
    lookahead->kernels->transpose_block(
        lookahead->block, layout->state_count,
        (int16_t *)sn_acoustic_lookahead_get_frame_costs(lookahead, lookahead->scored_frame_count),
        layout->stride);
    lookahead->scored_frame_count += *frame_count;
    return true;
}

size_t sn_acoustic_lookahead_advance(sn_acoustic_lookahead *lookahead, bool is_final)
{
    const size_t first = lookahead->ready_frame_count;
    const size_t end = SN_MIN(first + SN_BLOCK_FRAMES, lookahead->scored_frame_count);
    const size_t lookahead_end = end + lookahead->min_lookahead_frames;
    if (first == end || (!is_final && lookahead->scored_frame_count < lookahead_end))
        return 0;
    /* The scratch rows are a double buffer for the frames beyond the block, and a row of zeros. */
    int16_t *scratch_rows = lookahead->lookahead_costs + SN_BLOCK_FRAMES * lookahead->layout.stride;
    const int16_t *next_costs = scratch_rows + 2 * lookahead->layout.stride;
    int16_t min_cost = 0;
    for (size_t t = SN_MIN(lookahead_end, lookahead->scored_frame_count); t-- > first;) {
        int16_t *row = t < end ? (int16_t *)sn_acoustic_lookahead_get_lookahead_costs(lookahead, t)
                               : scratch_rows + t % 2 * lookahead->layout.stride;
        min_cost = lookahead->kernels->backward_step(
            &lookahead->layout, sn_acoustic_lookahead_get_frame_costs(lookahead, t), next_costs,
            min_cost, row);
        next_costs = row;
    }
    lookahead->ready_frame_count = end;
    return end - first;
}
