/* Word segmentation for scripts without spaces, with ICU's dictionary-based break iterator. */
#ifndef SN_TEXT_NORMALIZATION_WORD_SEGMENTER_H
#define SN_TEXT_NORMALIZATION_WORD_SEGMENTER_H

#include "text/normalization/vocabulary.h"

/* Zero-initialize before use. The break iterator is opened when a token first needs it. */
typedef struct {
    struct UBreakIterator *iterator;
    sn_indices breaks; /* ICU's word ends in one run of letters */
    sn_indices ends;   /* the result: the offset after each segment of the token */
} sn_word_segmenter;

/* Returns whether `token` contains a character for which sn_is_unspaced_script is true. */
bool sn_needs_segmentation(sn_span token);
/* Sets `segmenter->ends` to a partition of `token` into words, each with its adjacent punctuation.
 * Adjacent words are merged if `vocabulary` has them as one entry, or if they are Han numerals.
 * Returns false if allocation fails. */
[[nodiscard]] bool sn_segment_token(sn_word_segmenter *segmenter, sn_vocabulary *vocabulary,
                                    sn_span token);
/* Releases the storage of `segmenter`. */
void sn_word_segmenter_free(sn_word_segmenter *segmenter);

#endif
