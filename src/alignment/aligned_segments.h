/* The result of long-audio alignment: phone and untranscribed-speech segments, in time order. */
#ifndef SN_ALIGNMENT_ALIGNED_SEGMENTS_H
#define SN_ALIGNMENT_ALIGNED_SEGMENTS_H

#include "lexicon/lexicon.h"

/* A phone of the transcript, or untranscribed speech. Frames between segments are silence. */
typedef struct {
    uint32_t word_index; /* in the transcript; for untranscribed speech, that of the next word */
    uint32_t start, end; /* frames */
    uint8_t phone;       /* SN_SILENCE for untranscribed speech */
    float log_likelihood_ratio; /* of the phone against the garbage model, in nats */
} sn_aligned_segment;

/* A word without segments is unaligned. */
typedef SN_ARRAY(sn_aligned_segment) sn_aligned_segments;

static inline bool sn_is_untranscribed(const sn_aligned_segment *segment)
{
    return segment->phone == SN_SILENCE;
}

/* Appends untranscribed speech in frames [start, end) before word `next_word`, or extends the last
 * segment if it is also untranscribed. Returns false on allocation failure. */
[[nodiscard]] bool sn_add_untranscribed_segment(sn_aligned_segments *segments, uint32_t next_word,
                                                uint32_t start, uint32_t end);
/* Returns true if all `word_count` words are aligned and no speech is untranscribed. */
bool sn_is_fully_aligned(const sn_aligned_segments *segments, size_t word_count);
/* Relabels short matched regions next to untranscribed speech as untranscribed, because among many
 * unaligned words a few match by chance. `word_count` is the length of the transcript. */
void sn_remove_spurious_matches(sn_aligned_segments *segments, size_t word_count);

#endif
