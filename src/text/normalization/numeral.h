/* Parses a written numeral with its sign, currency and suffix. */
#ifndef SN_TEXT_NORMALIZATION_NUMERAL_H
#define SN_TEXT_NORMALIZATION_NUMERAL_H

#include "text/normalization/language.h"
#include "text/normalization/spellout.h"

constexpr size_t SN_MAX_EXACT_DIGITS = 15; /* that a double represents exactly */

typedef struct {
    sn_span text;
    size_t digit_count;
    double value; /* of the first SN_MAX_EXACT_DIGITS digits */
    bool has_leading_zero;
} sn_digit_run;

/* An absent part is empty or zero. */
typedef struct {
    sn_digit_run integer, fraction;
    double denominator;          /* of a common fraction, whose numerator is `integer` */
    sn_span currency;            /* the symbol */
    sn_span magnitude;           /* the reading of "million" in "$2.5 million" */
    sn_span ordinal_rules;       /* the ICU rule set that the suffix selects */
    sn_span year_rules;          /* the ICU rule set, if this is probably a year */
    sn_span attached_suffix;     /* "da" in the Turkish 1990'da */
    const char *optional_prefix; /* "to" for the 12 of 10-12, or "number" for #1 */
    bool is_negative, is_grouped;
    bool is_percentage;  /* only in a language with a percent prefix */
    bool is_plural;      /* 1990s */
    bool is_full_hour;   /* 9:00 */
    bool may_be_ordinal; /* May 5, or German 5. */
    size_t end;          /* offset in the token */
} sn_numeral;

/* Zero-initialize, and set `language` and `spellout`. */
typedef struct {
    const sn_language *language;
    sn_spellout *spellout; /* opened at the first digit */
    sn_chars key;
} sn_numeral_parser;

/* Parses the numeral at `offset` in `token`, which is part of `text`. Returns false if none starts
 * there or the language has no spellout rules. */
[[nodiscard]] bool sn_parse_numeral(sn_numeral_parser *parser, sn_span text, sn_span token,
                                    size_t offset, sn_numeral *numeral);
/* Returns whether `next_token` continues an amount of money that ends `token`, as in "$2 million"
 * and "3,50 €". */
bool sn_is_amount_continued(sn_numeral_parser *parser, sn_span token, sn_span next_token);

#endif
