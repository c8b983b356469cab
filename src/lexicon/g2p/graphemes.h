/* Graphemic G2P: grapheme clusters as phones. The phone names define the whole model. */
#ifndef SN_LEXICON_G2P_GRAPHEMES_H
#define SN_LEXICON_G2P_GRAPHEMES_H

#include "lexicon/g2p/code_points.h"

#include <unicode/ubrk.h>

/* Adds to `phones` the clusters, or code points of clusters, that are frequent enough to train.
 * `counts` has the occurrence count of each of `words`. */
[[nodiscard]] bool sn_graphemes_select_phones(sn_symbol_table *phones, const sn_symbol_table *words,
                                              const uint32_t *counts, senone_error *error);

/* ICU grapheme break iterator, one per thread. Zero-initialize before use. */
typedef struct {
    UBreakIterator *breaks;
    UText *text;
} sn_grapheme_iterator;

/* Releases the ICU objects of `iterator` and zeroes it. */
void sn_grapheme_iterator_free(sn_grapheme_iterator *iterator);

/* Sets `prediction` to the ids in `phones` of the graphemes of `word`. Returns false on allocation
 * failure. */
[[nodiscard]] bool sn_graphemes_predict_pronunciation(const sn_symbol_table *phones,
                                                      sn_grapheme_iterator *iterator, sn_span word,
                                                      sn_g2p_pronunciation *prediction);

#endif
