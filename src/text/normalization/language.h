/* Per-language verbalization rules that ICU lacks. */
#ifndef SN_TEXT_NORMALIZATION_LANGUAGE_H
#define SN_TEXT_NORMALIZATION_LANGUAGE_H

#include "text/text.h"
#include "text/utf8.h"

/* Every list may be nullptr. */
typedef struct {
    const char *code;
    /* Space-separated pairs of a symbol and its word, where "_" stands for a space. A unit's word
     * lists plural forms separated by "/": for the categories one, optionally few, and other.
     * Synonyms follow, each after a "|". */
    const char *symbols;
    const char *ordinals;   /* pairs of an ordinal suffix and its ICU rule set */
    const char *subunits;   /* pairs of a currency symbol and the word for its hundredth */
    const char *magnitudes; /* pairs of a word that scales an amount of money and its reading */
    /* Pairs of the noun that marks a year and its ICU rule set. If nullptr, a year needs none. */
    const char *year_nouns;
    const char *short_prefixes; /* pairs of a large number's prefix and its colloquial form */
    const char *percent_prefix; /* precedes the number, and replaces "%" */
    const char *decimal_word;   /* overrides ICU's */
    bool is_english; /* enables fractions, plurals, and readings such as "oh" and "o'clock" */
    bool has_cardinal_fractions; /* the digits after the decimal separator are one number */
    bool has_han_numerals;       /* a numeral is a single word */
    bool has_single_quotes;      /* paired apostrophes are quotation marks, not letters */
    bool has_elision;            /* l'homme is two words */
    bool has_spaced_thousands;
    bool has_attached_suffixes; /* the suffix of 1990'da is part of the last number word */
    bool has_tone_digits;       /* digits after letters mark tones: ni3 hao3 */
} sn_language;

/* Returns the code that ICU has data for if `code` is an alias of it, or else `code`. */
const char *sn_language_resolve_alias(const char *code);
/* Returns the static rules for the language `code`; an unlisted language has empty rules. */
const sn_language *sn_language_find(const char *code);
/* Returns the value of `key` in the list `pairs` (may be nullptr), or an empty span if absent. */
sn_span sn_language_look_up_pair(const char *pairs, sn_span key);

#endif
