/* Forced alignment of features with a transcript. */
#ifndef SN_ALIGNMENT_ALIGNER_H
#define SN_ALIGNMENT_ALIGNER_H

#include "acoustic/score_cache.h"
#include "alignment/alignment_graph.h"

typedef struct {
    sn_alignment_phone phone_instance;
    uint16_t states[SN_HMM_STATES];
    uint32_t frame_counts[SN_HMM_STATES];
} sn_aligned_phone;

/* Returns the duration of `phone` in frames. */
static inline uint32_t sn_count_phone_frames(const sn_aligned_phone *phone)
{
    return phone->frame_counts[0] + phone->frame_counts[1] + phone->frame_counts[2];
}

typedef struct {
    SN_ARRAY(sn_aligned_phone) phones; /* empty if no path was found */
    double log_likelihood;
} sn_alignment;

typedef struct {
    const sn_acoustic_model *acoustic;
    sn_scorer scorer;
    const sn_lexicon *lexicon;
    sn_lm_weights weights;
    float beam,
        max_beam; /* nats; the beam doubles until a path is found or it reaches `max_beam` */
} sn_aligner_config;

typedef struct {
    const float *features;
    size_t frame_count;
    const uint32_t *words;
    size_t word_count;
} sn_alignment_input;

/* Working memory for one thread. Zero-initialize before use. */
typedef struct {
    sn_trellis *trellis;
    sn_alignment_graph graph;
    sn_acoustic_score_cache cache;
    sn_indices path;
} sn_aligner;

/* Builds the graph and initializes the trellis and `emitter`, for passes other than Viterbi.
 * `emitter` borrows from `aligner` and `input`. Returns false and sets `error` on failure. */
[[nodiscard]] bool sn_aligner_prepare(sn_aligner *aligner, const sn_aligner_config *config,
                                      const sn_alignment_input *input, sn_emitter *emitter,
                                      senone_error *error);
/* Replaces `alignment` by the Viterbi alignment of `input`; the caller owns `alignment->phones`.
 * Finding no path is not a failure. Returns false and sets `error` on failure. */
[[nodiscard]] bool sn_align(sn_aligner *aligner, const sn_aligner_config *config,
                            const sn_alignment_input *input, sn_alignment *alignment,
                            senone_error *error);
/* Releases the working memory and leaves `aligner` reusable. */
void sn_aligner_free(sn_aligner *aligner);

/* Consecutive frames of an alignment in one HMM state. Zero-initialize to start iterating. */
typedef struct {
    size_t first_frame, end_frame;
    uint32_t state, hmm_state_index;
    const sn_aligned_phone *phone;
    size_t next_index;
} sn_state_segment;

/* Advances `segment` to the next state of `alignment`. Returns false after the last. */
static inline bool sn_next_state_segment(const sn_alignment *alignment, sn_state_segment *segment)
{
    if (segment->next_index == alignment->phones.count * SN_HMM_STATES)
        return false;
    segment->phone = &alignment->phones.items[segment->next_index / SN_HMM_STATES];
    segment->hmm_state_index = (uint32_t)(segment->next_index++ % SN_HMM_STATES);
    segment->state = segment->phone->states[segment->hmm_state_index];
    segment->first_frame = segment->end_frame;
    segment->end_frame += segment->phone->frame_counts[segment->hmm_state_index];
    return true;
}

#endif
