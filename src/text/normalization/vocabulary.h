/* Matches written text against the words and phrases of a dictionary. */
#ifndef SN_TEXT_NORMALIZATION_VOCABULARY_H
#define SN_TEXT_NORMALIZATION_VOCABULARY_H

#include "base/symbol_table.h"
#include "text/span.h"

typedef struct {
    const sn_symbol_table *words; /* borrowed; may be nullptr. A phrase has single spaces. */
    const char *locale;
    sn_symbol_table phrase_prefixes; /* each phrase up to each of its spaces */
    sn_chars key, phrase;
    bool is_out_of_memory; /* sticky */
} sn_vocabulary;

/* Initializes `vocabulary`, to be freed even on failure. Returns false if allocation fails. */
[[nodiscard]] bool sn_vocabulary_init(sn_vocabulary *vocabulary, const sn_symbol_table *words,
                                      const char *locale);
/* Returns whether the normalized `key` is an entry. */
bool sn_vocabulary_contains(const sn_vocabulary *vocabulary, sn_span key);
/* Returns the entry that `token` spells, ignoring surrounding punctuation, or an empty span. The
 * result is valid until the next call. */
sn_span sn_vocabulary_find_token(sn_vocabulary *vocabulary, sn_span token);
/* Returns the longest phrase that starts with `*token` and continues in `*remaining`, extending the
 * former and advancing the latter; or an empty span. The result is valid until the next call. */
sn_span sn_vocabulary_find_phrase(sn_vocabulary *vocabulary, sn_span *token, sn_span *remaining);
/* If `key` is in a script without spaces and is a concatenation of entries, returns the length of
 * the first, preferring long ones. Otherwise returns the length of `key`. */
size_t sn_vocabulary_split_compound(const sn_vocabulary *vocabulary, sn_span key);
/* Releases the storage of `vocabulary`. */
void sn_vocabulary_free(sn_vocabulary *vocabulary);

#endif
