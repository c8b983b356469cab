/* Lexicon pruning: removes the words whose pronunciation G2P reproduces. */
#ifndef SN_LEXICON_PRUNE_H
#define SN_LEXICON_PRUNE_H

#include "lexicon/g2p.h"

/* Copies `source` to `pruned`, without the words that `g2p` predicts exactly and that are not in
 * `required_words`. Free `pruned` even on failure. */
[[nodiscard]] bool sn_lexicon_prune(sn_lexicon *pruned, const sn_lexicon *source, const sn_g2p *g2p,
                                    const sn_symbol_table *required_words, uint32_t thread_count,
                                    senone_error *error);

#endif
