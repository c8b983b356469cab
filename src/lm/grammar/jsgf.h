/* Grammars in the JSpeech Grammar Format. */
#ifndef SN_LM_GRAMMAR_JSGF_H
#define SN_LM_GRAMMAR_JSGF_H

#include "lm/fsa.h"
#include "lm/grammar/limits.h"

/* Compiles the grammar file `path` into `lm`, which accepts exactly the sentences of `rule` or, if
 * that is nullptr, of all public rules. The FSA has order 0 and no back-off, and every state is on
 * a successful path. `known_words` and `language` are as for sn_text_normalizer_open; a locale in
 * the header overrides `language`. On failure `lm` is zeroed; otherwise call sn_lm_fsa_free. */
[[nodiscard]] bool sn_lm_fsa_read_jsgf_with_options(sn_lm_fsa *lm, const char *path,
                                                    const char *rule,
                                                    const sn_symbol_table *known_words,
                                                    const char *language, senone_error *error);

/* Adds `path` and the paths of the grammars that it imports, directly or not, to `paths`. Does not
 * read `path` unless it is a regular file, since a pipe can be read only once. */
[[nodiscard]] bool sn_jsgf_list_files(const char *path, sn_symbol_table *paths,
                                      senone_error *error);

/* Calls sn_lm_fsa_read_jsgf_with_options with no known words and the default language. */
static inline bool sn_lm_fsa_read_jsgf(sn_lm_fsa *lm, const char *path, const char *rule,
                                       senone_error *error)
{
    return sn_lm_fsa_read_jsgf_with_options(lm, path, rule, nullptr, nullptr, error);
}

#endif
