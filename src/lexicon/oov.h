/* Pronunciations for the out-of-vocabulary (OOV) words of language models and word lists, which
 * unlike the words of a transcript have not been verbalized. */
#ifndef SN_LEXICON_OOV_H
#define SN_LEXICON_OOV_H

#include "lexicon/g2p.h"

typedef struct {
    const char *language; /* as for sn_text_normalizer_open */
    uint32_t thread_count;
    const senone_observer *observer; /* may be nullptr */
} sn_oov_options;

/* Adds to `lexicon` a pronunciation for each OOV word of `words`. A word with digits, symbols or
 * spaces is pronounced as its spoken form, and any other by `g2p`. Warns about the words that get
 * none, which include class and noise tokens such as "$name" and "[noise]". */
[[nodiscard]] bool sn_add_oov_pronunciations(const sn_g2p *g2p, sn_lexicon *lexicon,
                                             const sn_symbol_table *words,
                                             const sn_oov_options *options, senone_error *error);

#endif
