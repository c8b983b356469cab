/* Verbalization of numbers and symbols. */
#ifndef SN_TEXT_NORMALIZATION_NUMBER_VERBALIZER_H
#define SN_TEXT_NORMALIZATION_NUMBER_VERBALIZER_H

#include "text/normalization/numeral.h"
#include "text/normalization/readings.h"

typedef struct {
    const sn_language *language;
    sn_spellout spellout;
    sn_numeral_parser parser;
    sn_readings readings; /* the result */
    sn_chars symbol_key;
    double last_value; /* selects the plural form of a following unit */
} sn_number_verbalizer;

/* Initializes `verbalizer`, which must not be moved afterwards. `locale` is borrowed. */
void sn_number_verbalizer_init(sn_number_verbalizer *verbalizer, const char *locale,
                               const sn_language *language);
/* Verbalizes the number at `*offset` in `token`, which is part of `text`, and advances past it.
 * Returns false if no number starts there or the language has no spellout rules. */
[[nodiscard]] bool sn_verbalize_number(sn_number_verbalizer *verbalizer, sn_span text,
                                       sn_span token, size_t *offset);
/* Appends the word for `symbol`, if the language has one. */
void sn_verbalize_symbol(sn_number_verbalizer *verbalizer, sn_span symbol);
/* Releases the ICU objects and buffers. */
void sn_number_verbalizer_close(sn_number_verbalizer *verbalizer);

#endif
