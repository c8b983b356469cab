/* Reads pronouncing dictionaries in the CMUdict, Sphinx, Kaldi, HTK, Julius and Montreal Forced
 * Aligner formats. */
#ifndef SN_LEXICON_DICTIONARY_H
#define SN_LEXICON_DICTIONARY_H

#include "lexicon/lexicon.h"

/* Every member may be nullptr. */
typedef struct {
    const char *encoding; /* as for sn_line_reader_open */
    const char *language; /* as for sn_normalize_word */
    /* Receives every word of the file, including those without phones, which are left to G2P. */
    sn_symbol_table *listed_words;
} sn_dictionary_options;

/* Adds the entries of the dictionary `path` to `lexicon`. A phrase becomes one word that contains
 * spaces. */
[[nodiscard]] bool sn_dictionary_read(sn_lexicon *lexicon, const char *path,
                                      const sn_dictionary_options *options, senone_error *error);

#endif
