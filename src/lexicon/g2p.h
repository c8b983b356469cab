/* Grapheme-to-phoneme conversion (G2P): pronunciations for out-of-vocabulary (OOV) words. */
#ifndef SN_LEXICON_G2P_H
#define SN_LEXICON_G2P_H

#include "lexicon/lexicon.h"

typedef struct sn_g2p sn_g2p;

/* Trains a joint-sequence model on `lexicon`. Returns a G2P to release with sn_g2p_free, or nullptr
 * on failure. */
[[nodiscard]] sn_g2p *sn_g2p_train(const sn_lexicon *lexicon, senone_error *error);
/* Creates a graphemic G2P, for use without a dictionary: the grapheme clusters of `words`, which
 * occur `counts` times each, become the phones of the empty `lexicon`. The result is as for
 * sn_g2p_train. */
[[nodiscard]] sn_g2p *sn_g2p_create_graphemic(sn_lexicon *lexicon, const sn_symbol_table *words,
                                              const uint32_t *counts, senone_error *error);
/* Releases `g2p`, which may be nullptr. */
void sn_g2p_free(sn_g2p *g2p);

/* Adds a predicted pronunciation to `lexicon` for each OOV word of `words`. Skips words with no
 * letter known to `g2p`. The result does not depend on `thread_count`. */
[[nodiscard]] bool sn_g2p_add_oov_words(const sn_g2p *g2p, sn_lexicon *lexicon,
                                        const sn_symbol_table *words, uint32_t thread_count,
                                        senone_error *error);

/* Adds the sections of `g2p` to `writer`. `g2p` must outlive the write. */
void sn_g2p_store(const sn_g2p *g2p, sn_container_writer *writer);
/* Loads the G2P in `container`, which must outlive it, and checks that its phone ids are below
 * `phone_count`. The result is as for sn_g2p_train. */
[[nodiscard]] sn_g2p *sn_g2p_load_mapped(const sn_container *container, uint32_t phone_count,
                                         senone_error *error);

#endif
