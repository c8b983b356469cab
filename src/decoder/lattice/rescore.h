/* Lattice rescoring: interpolates the lattice's n-gram scores with a factored language model. */
#ifndef SN_DECODER_LATTICE_RESCORE_H
#define SN_DECODER_LATTICE_RESCORE_H

#include "decoder/lattice/lattice.h"
#include "lm/factored/factored.h"

/* Working memory for one thread. Zero-initialize before use. */
typedef struct {
    struct sn_rescore_scratch *scratch;
} sn_rescorer;

/* Expands `lattice` in place by the histories that `lm` conditions on, rescores it, and prunes it
 * to approximately `beam`. `words` is the symbol table of the arcs' words. Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_lattice_rescore(sn_lattice *lattice, const sn_symbol_table *words,
                                      const sn_factored_lm *lm, float beam, sn_rescorer *rescorer);
/* Releases the working memory and leaves `rescorer` reusable. */
void sn_rescorer_free(sn_rescorer *rescorer);

#endif
