/* Converts an utterance to scoring units, with the alternative readings of its numerals and
 * contractions. */
#ifndef SN_SCORING_TOKENIZED_TEXT_H
#define SN_SCORING_TOKENIZED_TEXT_H

#include "scoring/tokenizer.h"

/* A reading that may replace the units [first_unit, end_unit). */
typedef struct {
    size_t first_unit, end_unit;
    size_t first_replacement, end_replacement; /* in `replacement_units` */
    uint32_t field_index;
} sn_alternative_reading;

/* Zero-initialize before use. Reusable. */
typedef struct {
    sn_indices units;         /* the default reading */
    sn_indices field_indices; /* the source field of each unit; empty unless `has_field_indices` */
    bool has_field_indices;   /* set by the caller */
    SN_ARRAY(sn_alternative_reading) alternatives; /* sorted; two ranges are equal or disjoint */
    sn_indices replacement_units;
} sn_tokenized_text;

/* Replaces the contents of `result` by the units of `text`. Each line of `text` is normalized
 * separately. Returns false and sets `error` on allocation failure. */
[[nodiscard]] bool sn_tokenize_text(sn_scoring_tokenizer *tokenizer, sn_span text,
                                    sn_tokenized_text *result, senone_error *error);
/* Releases the arrays of `text`. */
void sn_tokenized_text_free(sn_tokenized_text *text);

#endif
