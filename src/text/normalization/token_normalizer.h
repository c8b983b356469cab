/* Normalizes one token: removes punctuation, and verbalizes digits and symbols. */
#ifndef SN_TEXT_NORMALIZATION_TOKEN_NORMALIZER_H
#define SN_TEXT_NORMALIZATION_TOKEN_NORMALIZER_H

#include "text/normalization/number_verbalizer.h"

typedef struct {
    sn_number_verbalizer verbalizer;
    sn_span text; /* the entire input, into which each token points */
    /* Offset of the next candidate closing quote in `text`, or `text.length` if there is none. */
    size_t closing_quote_offset;
    bool is_in_quotes;
} sn_token_normalizer;

/* Returns whether `character` is an apostrophe or a curly single quotation mark. */
static inline bool sn_is_apostrophe(UChar32 character)
{
    return character == '\'' || character == 0x2019 || character == 0x2018 || character == 0xff07;
}

/* Replaces `normalizer->verbalizer.readings` by the words of `token`. Returns false if allocation
 * fails. */
[[nodiscard]] bool sn_normalize_token(sn_token_normalizer *normalizer, sn_span token);

#endif
