/* The interface between acoustic scoring and its users: the search and both aligners.
 *
 * A session accepts feature frames and yields blocks of output frames, for which it then computes
 * the costs of any range of tied states. */
#ifndef SN_ACOUSTIC_SCORER_H
#define SN_ACOUSTIC_SCORER_H

#include "acoustic/gmm/residual_scorer.h"
#include "acoustic/neural/inference.h"

typedef struct sn_scoring_session sn_scoring_session;

/* What an implementation provides; the functions below describe each method. */
typedef struct {
    bool (*start)(sn_scoring_session *session);
    size_t (*accept_frames)(sn_scoring_session *session, const float *features, size_t frame_count);
    size_t (*next_block)(sn_scoring_session *session, bool is_final);
    void (*score_states)(sn_scoring_session *session, uint32_t first_state, uint32_t state_count,
                         int16_t *costs);
} sn_scorer_methods;

/* A source of tied-state costs. It borrows `model`, is immutable, and is passed by value. */
typedef struct {
    const sn_scorer_methods *methods;
    const void *model;
    uint32_t state_count;
    uint32_t subsampling_factor; /* input frames for each output frame */
    uint32_t right_context;      /* later input frames that an output frame depends on */
} sn_scorer;

/* Returns a scorer for the Gaussians of `gmm` alone, whose frames are independent of each other. */
sn_scorer sn_scorer_from_gmm(const sn_gmm_scorer *gmm);
/* As sn_scorer_from_gmm, but scores with the dependency links of `gmm` if it has any. */
sn_scorer sn_scorer_from_linked_gmm(const sn_gmm_scorer *gmm);

/* The state of one utterance on one thread. Zero-initialize before use. */
struct sn_scoring_session {
    sn_scorer scorer;
    size_t pending_frame_count, block_count;
    float features[SN_BLOCK_FRAMES * SN_FEATURE_STRIDE]; /* the pending frames */
    sn_frame_block block;
    sn_link_history history;
    SN_ARRAY(int16_t) block_costs; /* [state][SN_BLOCK_FRAMES], if all states are scored at once */
    sn_inference inference;
};

/* Starts an utterance with `scorer`. Returns false on allocation failure. */
[[nodiscard]] bool sn_scoring_start(sn_scoring_session *session, sn_scorer scorer);
/* Releases the session's buffers. */
void sn_scoring_free(sn_scoring_session *session);

/* Consumes up to `frame_count` frames, SN_FEATURE_STRIDE floats apart, and returns how many. It
 * consumes at least one unless a complete block is waiting. */
static inline size_t sn_scoring_accept_frames(sn_scoring_session *session, const float *features,
                                              size_t frame_count)
{
    return session->scorer.methods->accept_frames(session, features, frame_count);
}

/* Makes the next block current and returns its number of frames: SN_BLOCK_FRAMES, fewer for the
 * last one if the input `is_final`, or 0 if no block is complete. */
static inline size_t sn_scoring_next_block(sn_scoring_session *session, bool is_final)
{
    return session->scorer.methods->next_block(session, is_final);
}

/* Writes costs[state - first_state][SN_BLOCK_FRAMES] for the current block. */
static inline void sn_scoring_score_states(sn_scoring_session *session, uint32_t first_state,
                                           uint32_t state_count, int16_t *costs)
{
    session->scorer.methods->score_states(session, first_state, state_count, costs);
}

/* Makes up to SN_BLOCK_FRAMES frames the current block, for a caller that visits frames out of
 * order. The scorer must be one from sn_scorer_from_gmm, or have no context in the same way. */
void sn_scoring_load_block(sn_scoring_session *session, const float *features, size_t frame_count);

#endif
