/* A coarse pass over every third frame of a recording. It computes garbage-model costs, and finds
 * anchors: the position in the transcript of each window of a few seconds. */
#ifndef SN_ALIGNMENT_ANCHOR_SEARCH_H
#define SN_ALIGNMENT_ANCHOR_SEARCH_H

#include "acoustic/acoustic_model.h"
#include "alignment/anchor_kernels.h"

constexpr int SN_SUBSAMPLING_FACTOR = 3;
/* Transcripts of up to this many words are aligned without anchors. */
constexpr int SN_MAX_UNANCHORED_WORDS = 100;

typedef struct {
    const sn_acoustic_model *acoustic;
    const sn_lexicon *lexicon;
    sn_cepstra_view cepstra;
    const uint32_t *words;
    size_t word_count;
} sn_long_audio_input;

/* Subsampled frame i represents frames [3i, 3i + 3), and is scored on the center one. */
typedef struct {
    /* Garbage-model cost: typically above that of correct words and below that of incorrect ones.
     */
    int16_t garbage_cost;
    /* `garbage_cost` for speech; otherwise slightly above the cost of silence. */
    int16_t garbage_state_cost;
    bool is_speech;
} sn_subsampled_frame;

/* Returns the frame on which `subsampled_index` is scored, limited to the last of `frame_count`. */
static inline size_t sn_get_center_frame(size_t subsampled_index, size_t frame_count)
{
    return SN_MIN(subsampled_index * SN_SUBSAMPLING_FACTOR + 1, frame_count - 1);
}

/* At `frame` the speaker has not passed word index `word`, and reaches it within a few seconds. */
typedef struct {
    size_t frame;
    uint32_t word;
} sn_anchor;

/* Zero-initialize before use. Later runs reuse the memory. */
typedef struct {
    SN_ARRAY(sn_subsampled_frame) subsampled_frames;
    SN_ARRAY(sn_anchor) anchors; /* monotonic in both `frame` and `word` */
    /* Private: */
    SN_ARRAY(uint16_t) state_sequence; /* the transcript's tied states */
    sn_indices word_ends;              /* indices in `state_sequence` */
    SN_ARRAY(sn_window_lanes) costs, paths;
    sn_floats features;
} sn_anchor_search;

/* Replaces `subsampled_frames` and `anchors` by those of `input`. Returns false on allocation
 * failure. */
[[nodiscard]] bool sn_anchor_search_run(sn_anchor_search *anchor_search,
                                        const sn_long_audio_input *input);
/* Releases all arrays and leaves `anchor_search` reusable. */
void sn_anchor_search_free(sn_anchor_search *anchor_search);

#endif
