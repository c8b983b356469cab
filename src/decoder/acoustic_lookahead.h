/* Acoustic scoring and look-ahead: the cost and look-ahead cost of every tied state at each frame.
 *
 * The look-ahead cost is the frame's cost plus the Viterbi cost of the next 8 to 24 frames in a
 * context-independent phone loop. Pruning on it removes a hypothesis several frames earlier than
 * pruning on the path cost would, and prevents most tokens from being created. */
#ifndef SN_DECODER_ACOUSTIC_LOOKAHEAD_H
#define SN_DECODER_ACOUSTIC_LOOKAHEAD_H

#include "acoustic/acoustic_model.h"
#include "acoustic/scorer.h"
#include "decoder/search_config.h"

/* Columns after the end of a row that the kernels may overwrite. */
constexpr int SN_LOOKAHEAD_PADDING = 32;

/* Future costs decay by a factor of 1 - 2^-SN_LOOKAHEAD_DECAY_SHIFT per frame. */
constexpr int SN_LOOKAHEAD_DECAY_SHIFT = 4;

/* A row has one column per tied state, followed by the minimum over each decision tree's states, at
 * column state_count + hmm_state_index * phone_count + phone. */
typedef struct {
    const uint32_t *first_state; /* by decision tree */
    uint32_t phone_count, state_count;
    uint32_t stride; /* elements per row */
    int32_t phone_switch_cost;
    bool has_one_frame_phones; /* the topology of a hybrid model */
} sn_acoustic_lookahead_layout;

typedef struct {
    /* Transposes `block`, [state][SN_BLOCK_FRAMES], to one row per frame. Rounds `state_count` up
     * to a multiple of 8. */
    void (*transpose_block)(const int16_t *block, uint32_t state_count, int16_t *rows,
                            size_t stride);
    /* Computes one frame's `lookahead_costs` from its `costs` and the next frame's look-ahead
     * costs, whose minimum is `next_min_cost`. Returns the minimum of the new row. Look-ahead costs
     * are comparable within one frame only. */
    int16_t (*backward_step)(const sn_acoustic_lookahead_layout *layout, const int16_t *costs,
                             const int16_t *next_costs, int16_t next_min_cost,
                             int16_t *lookahead_costs);
} sn_acoustic_lookahead_kernels;

SN_SIMD_DECLARE(const sn_acoustic_lookahead_kernels, sn_acoustic_lookahead_kernels);

typedef struct {
    sn_acoustic_lookahead_layout layout;
    const sn_acoustic_lookahead_kernels *kernels;
    sn_scoring_session session; /* the caller gives it the features */
    bool retain_all_costs;   /* retain the costs of all frames, not only of the last two blocks */
    SN_ARRAY(int16_t) costs; /* one row per frame */
    int16_t *block, *lookahead_costs;
    size_t min_lookahead_frames;
    size_t scored_frame_count;
    size_t ready_frame_count; /* frames whose look-ahead costs have been computed */
    sn_arena arena;
} sn_acoustic_lookahead;

/* Allocates buffers for the states of `acoustic`, which must outlive `lookahead`. Returns false on
 * allocation failure. Call sn_acoustic_lookahead_free even on failure. */
[[nodiscard]] bool sn_acoustic_lookahead_init(sn_acoustic_lookahead *lookahead,
                                              const sn_acoustic_model *acoustic,
                                              const sn_search_config *config);
/* Releases the buffers. */
void sn_acoustic_lookahead_free(sn_acoustic_lookahead *lookahead);
/* Starts an utterance with `scorer`. Returns false on allocation failure. */
[[nodiscard]] bool sn_acoustic_lookahead_start(sn_acoustic_lookahead *lookahead, sn_scorer scorer);

/* Scores the session's next block, if it has one, and sets `*frame_count` to its length or to 0.
 * Returns false on allocation failure. */
[[nodiscard]] bool sn_acoustic_lookahead_score_block(sn_acoustic_lookahead *lookahead,
                                                     bool is_final, size_t *frame_count);
/* Computes the look-ahead costs of up to one block from `ready_frame_count`, if `is_final` or if
 * `min_lookahead_frames` beyond the block are scored. Returns the number of frames made ready. */
size_t sn_acoustic_lookahead_advance(sn_acoustic_lookahead *lookahead, bool is_final);

/* Returns the row of state costs of `frame`, which must be scored and still retained. */
static inline const int16_t *
sn_acoustic_lookahead_get_frame_costs(const sn_acoustic_lookahead *lookahead, size_t frame)
{
    const size_t row = lookahead->retain_all_costs ? frame : frame % (2 * SN_BLOCK_FRAMES);
    return lookahead->costs.items + row * lookahead->layout.stride;
}

/* Returns the row of look-ahead costs of `frame`, which must be in the last block made ready. */
static inline const int16_t *
sn_acoustic_lookahead_get_lookahead_costs(const sn_acoustic_lookahead *lookahead, size_t frame)
{
    return lookahead->lookahead_costs + frame % SN_BLOCK_FRAMES * lookahead->layout.stride;
}

#endif
