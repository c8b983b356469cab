/* Tells a phrase without phones ("New York") from a word and its phones in a dictionary line. */
#ifndef SN_LEXICON_PHRASE_H
#define SN_LEXICON_PHRASE_H

#include "text/span.h"

/* Zero-initialize, and add each field that follows the line's first word. */
typedef struct {
    size_t field_count;
    size_t phone_count; /* fields that name a phone of the model */
    size_t word_count;  /* other fields that no phone set would contain */
    bool has_phonetic_symbols;
    sn_span last_field;
} sn_phrase_detector;

/* Counts `field`; `is_phone` tells whether it names a phone of the model. */
void sn_phrase_detector_add_field(sn_phrase_detector *detector, sn_span field, bool is_phone);
/* Returns whether `first_word` and the one or more added fields are a phrase. If not, they are a
 * pronunciation, possibly with a mistyped phone. */
bool sn_phrase_detector_is_phrase(const sn_phrase_detector *detector, sn_span first_word);

#endif
