/* Assigns hypothesis words to reference segments that overlap in time. */
#ifndef SN_SCORING_INPUT_OVERLAP_H
#define SN_SCORING_INPUT_OVERLAP_H

#include "scoring/input/transcript_file.h"
#include "scoring/tokenizer.h"

/* Both arrays are sorted by start time. */
typedef struct {
    const sn_timed_text *segments; /* each but the first starts before an earlier one ends */
    size_t segment_count;
    double end; /* the latest end of a segment */
    sn_timed_text *words;
    size_t word_count;
} sn_overlap_group;

/* Sets the `segment_index` of each word of `group` to that of a segment that contains the word's
 * midpoint, so as to minimize the errors. Returns false and sets `error` if too many segments are
 * simultaneous, or on allocation failure. */
[[nodiscard]] bool sn_assign_overlapping_words(const sn_overlap_group *group,
                                               sn_scoring_tokenizer *tokenizer,
                                               senone_error *error);

#endif
