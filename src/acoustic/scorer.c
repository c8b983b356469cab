#include "acoustic/scorer.h"

#include <string.h>

bool sn_scoring_start(sn_scoring_session *session, sn_scorer scorer)
{
    session->scorer = scorer;
    session->pending_frame_count = session->block_count = 0;
    return !scorer.methods->start || scorer.methods->start(session);
}

void sn_scoring_free(sn_scoring_session *session)
{
    sn_inference_free(&session->inference);
    SN_FREE_ARRAYS(&session->block_costs);
}

void sn_scoring_load_block(sn_scoring_session *session, const float *features, size_t frame_count)
{
    assert(session->scorer.subsampling_factor == 1 && session->scorer.right_context == 0);
    [[maybe_unused]] const size_t accepted_count =
        sn_scoring_accept_frames(session, features, frame_count);
    assert(accepted_count == frame_count);
    sn_scoring_next_block(session, true);
}

static size_t buffer_frames(sn_scoring_session *session, const float *features, size_t frame_count)
{
    frame_count = SN_MIN(frame_count, SN_BLOCK_FRAMES - session->pending_frame_count);
    memcpy(session->features + session->pending_frame_count * SN_FEATURE_STRIDE, features,
           frame_count * SN_FEATURE_STRIDE * sizeof *features);
    session->pending_frame_count += frame_count;
    return frame_count;
}

static size_t consume_pending_frames(sn_scoring_session *session, bool is_final)
{
    const size_t frame_count = session->pending_frame_count;
    if (frame_count < SN_BLOCK_FRAMES && !is_final)
        return 0;
    session->pending_frame_count = 0;
    return frame_count;
}

static size_t quantize_next_block(sn_scoring_session *session, bool is_final)
{
    const size_t frame_count = consume_pending_frames(session, is_final);
    if (frame_count > 0)
        sn_gmm_scorer_quantize_frames(session->scorer.model, session->features, frame_count,
                                      &session->block);
    return frame_count;
}

static void score_mixtures(sn_scoring_session *session, uint32_t first_state, uint32_t state_count,
                           int16_t *costs)
{
    sn_gmm_scorer_score_block(session->scorer.model, &session->block, first_state, state_count,
                              costs);
}

sn_scorer sn_scorer_from_gmm(const sn_gmm_scorer *gmm)
{
    static const sn_scorer_methods methods = {.accept_frames = buffer_frames,
                                              .next_block = quantize_next_block,
                                              .score_states = score_mixtures};
    return (sn_scorer){.methods = &methods,
                       .model = gmm,
                       .state_count = gmm->mixture_count,
                       .subsampling_factor = 1};
}

static bool reserve_block_costs(sn_scoring_session *session)
{
    return SN_RESERVE(session->block_costs, (size_t)session->scorer.state_count * SN_BLOCK_FRAMES);
}

static size_t score_next_linked_block(sn_scoring_session *session, bool is_final)
{
    const size_t frame_count = consume_pending_frames(session, is_final);
    if (frame_count > 0)
        sn_gmm_scorer_score_all_states(session->scorer.model, session->features, frame_count,
                                       session->block_count++ == 0, &session->history,
                                       session->block_costs.items);
    return frame_count;
}

static void copy_block_costs(sn_scoring_session *session, uint32_t first_state,
                             uint32_t state_count, int16_t *costs)
{
    memcpy(costs, session->block_costs.items + (size_t)first_state * SN_BLOCK_FRAMES,
           (size_t)state_count * SN_BLOCK_FRAMES * sizeof *costs);
}

sn_scorer sn_scorer_from_linked_gmm(const sn_gmm_scorer *gmm)
{
    static const sn_scorer_methods methods = {.start = reserve_block_costs,
                                              .accept_frames = buffer_frames,
                                              .next_block = score_next_linked_block,
                                              .score_states = copy_block_costs};
    sn_scorer scorer = sn_scorer_from_gmm(gmm);
    if (gmm->residual_scorer)
        scorer.methods = &methods;
    return scorer;
}
