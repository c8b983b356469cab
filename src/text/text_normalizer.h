/* Text normalization: converts written text to spoken-form words. */
#ifndef SN_TEXT_TEXT_NORMALIZER_H
#define SN_TEXT_TEXT_NORMALIZER_H

#include "base/symbol_table.h"
#include "text/text.h"

typedef struct {
    sn_span key; /* as produced by sn_normalize_word */
    /* The source token, including punctuation. The words of "$21," or "well-known" have the same
     * span, and a detached "!" or "«" is included in its word's span. */
    sn_span written;
    bool is_annotation; /* a non-speech annotation such as [laughter] */
} sn_normalized_word;

/* Another reading of `word_count` words, such as "a hundred and five" for "one hundred five". */
typedef struct {
    size_t first_word, word_count;
    sn_span keys; /* one or more, separated by single spaces */
} sn_spoken_alternative;

/* The alternatives are sorted by `first_word`, and their ranges are either equal or disjoint. */
typedef struct {
    const sn_normalized_word *words; /* the default reading */
    size_t word_count;
    const sn_spoken_alternative *alternatives;
    size_t alternative_count;
} sn_normalized_text;

typedef struct sn_text_normalizer sn_text_normalizer; /* not thread-safe */

/* `language` is a code such as "fr" or "pt-BR" (nullptr for English) that selects case mapping and
 * the verbalization of digits and symbols. A token in `vocabulary` (borrowed; may be nullptr), such
 * as "a.m." or "x-ray", is not split, and neither is a phrase in it. Returns a normalizer to close,
 * or nullptr on failure. */
[[nodiscard]] sn_text_normalizer *sn_text_normalizer_open(const char *language,
                                                          const sn_symbol_table *vocabulary,
                                                          senone_error *error);
/* Sets `*words` and `*word_count` to the words of `text`. The normalizer owns them until the next
 * call, and their `written` spans point into `text`. */
[[nodiscard]] bool sn_normalize_text(sn_text_normalizer *normalizer, sn_span text,
                                     const sn_normalized_word **words, size_t *word_count,
                                     senone_error *error);
/* Like sn_normalize_text, and also lists the other readings of each numeral and symbol. */
[[nodiscard]] bool sn_normalize_text_with_alternatives(sn_text_normalizer *normalizer, sn_span text,
                                                       sn_normalized_text *result,
                                                       senone_error *error);
/* Returns whether any digits were left unchanged because ICU cannot verbalize the language. */
bool sn_text_normalizer_has_unverbalized_digits(const sn_text_normalizer *normalizer);
/* Frees `normalizer`, which may be nullptr. */
void sn_text_normalizer_close(sn_text_normalizer *normalizer);

#endif
