/* Selects the readings of a reference and a hypothesis that give the fewest errors. */
#ifndef SN_SCORING_READING_SELECTION_H
#define SN_SCORING_READING_SELECTION_H

#include "scoring/tokenized_text.h"
#include "scoring/word_network.h"

/* Reusable scratch storage. Zero-initialize before use. Arrays of two hold the reference first. */
typedef struct {
    sn_edit_aligner aligner;
    sn_edits default_edits, window_edits;
    sn_word_network networks[2];
    sn_floats costs;
    sn_indices units[2], field_indices[2];
} sn_reading_selector;

/* Replaces the units of `reference` and `hypothesis` by their best readings, and removes their
 * alternatives. Ties prefer the default reading. Returns false and sets `error` on failure. */
[[nodiscard]] bool sn_select_readings(sn_reading_selector *selector,
                                      const sn_scoring_tokenizer *tokenizer,
                                      sn_tokenized_text *reference, sn_tokenized_text *hypothesis,
                                      senone_error *error);
/* Releases the storage of `selector`. */
void sn_reading_selector_free(sn_reading_selector *selector);

#endif
