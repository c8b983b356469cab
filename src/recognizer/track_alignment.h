/* Combines the alignments of one text with each track of a recording. */
#ifndef SN_RECOGNIZER_TRACK_ALIGNMENT_H
#define SN_RECOGNIZER_TRACK_ALIGNMENT_H

#include "base/memory.h"

#include <senone/transcript.h>

/* One word for each token of the text, in order, and one for each untranscribed region. */
typedef struct {
    const senone_word *words;
    size_t word_count;
    uint32_t channel;              /* 1-based; 0 for a downmix or for several channels */
    const uint32_t *word_channels; /* nullptr unless the words come from several channels */
} sn_track_alignment;

/* Zero-initialize before use; release the arrays with SN_FREE_ARRAYS. */
typedef struct {
    sn_track_alignment alignment;
    SN_ARRAY(senone_word) words;
    sn_indices word_channels;
} sn_merged_alignment;

/* Returns the expected number of correctly aligned words among the `word_count` `words`. */
double sn_score_alignment(const senone_word *words, size_t word_count);

/* Sets `merged->alignment` to each token's word from the one of the `track_count` `tracks` in which
 * it was spoken. The words borrow from the tracks. Returns false on allocation failure. */
[[nodiscard]] bool sn_merge_track_alignments(const sn_track_alignment *tracks, uint32_t track_count,
                                             sn_merged_alignment *merged);

#endif
