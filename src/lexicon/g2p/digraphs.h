/* Digraphs: phones that replace two adjacent phones, such as "t-h", or word-final "k-e.". "-" and
 * "." are never graphemic phones, so the phone names define the whole model. */
#ifndef SN_LEXICON_G2P_DIGRAPHS_H
#define SN_LEXICON_G2P_DIGRAPHS_H

#include "lexicon/lexicon.h"

typedef struct {
    uint8_t first, second;
    bool is_word_final; /* only at the end of a word */
} sn_digraph;

/* Adds the phone of `digraph` to `phones`, unless its name would be too long. Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_digraph_add(sn_symbol_table *phones, sn_digraph digraph);
/* Replaces phone pairs of `pronunciation` in place by their digraphs, in order of phone id. Returns
 * the new length. */
uint32_t sn_digraphs_merge(const sn_symbol_table *phones, uint8_t *pronunciation, uint32_t length);

#endif
