#include "acoustic/neural/network_scorer.h"

static_assert((int)SN_NETWORK_BLOCK_ROWS == (int)SN_BLOCK_FRAMES);

static bool start_inference(sn_scoring_session *session)
{
    return sn_inference_start(&session->inference, session->scorer.model);
}

static size_t accept_frames(sn_scoring_session *session, const float *features, size_t frame_count)
{
    return sn_inference_accept(&session->inference, features, SN_FEATURE_STRIDE, frame_count);
}

static size_t compute_next_block(sn_scoring_session *session, bool is_final)
{
    return sn_inference_compute_block(&session->inference, is_final);
}

static void convert_outputs(sn_scoring_session *session, uint32_t first_state, uint32_t state_count,
                            int16_t *costs)
{
    const sn_inference *inference = &session->inference;
    inference->kernels->convert_to_costs(
        inference->products, session->scorer.state_count, first_state, state_count,
        SN_NETWORK_SCORE_SCALE * SN_COST_SCALE, SN_MAX_FRAME_COST, costs);
}

sn_scorer sn_scorer_from_network(const sn_neural_network *network)
{
    static const sn_scorer_methods methods = {.start = start_inference,
                                              .accept_frames = accept_frames,
                                              .next_block = compute_next_block,
                                              .score_states = convert_outputs};
    const sn_network_shape *shape = &network->layout.shape;
    return (sn_scorer){.methods = &methods,
                       .model = network,
                       .state_count = shape->state_count,
                       .subsampling_factor = SN_SUBSAMPLING,
                       .right_context = (sn_network_get_right_context(shape) + 1) * SN_SUBSAMPLING};
}
