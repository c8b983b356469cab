/* Augmented chunks of speech with their supervision. This process's aligned utterances are joined
 * in a ring, and each epoch cuts the ring at other positions and visits the chunks in another
 * order. A chunk depends only on its index, so any thread can make it and a resumed run repeats it.
 */
#ifndef SN_TRAINING_NEURAL_SAMPLER_H
#define SN_TRAINING_NEURAL_SAMPLER_H

#include "training/neural/objective.h"
#include "training/training_set.h"

typedef struct {
    const sn_training_utterance *utterance;
    uint64_t end_frame; /* in the ring */
} sn_ring_entry;

/* Zero-initialize before use, and release `ring` with SN_FREE_ARRAYS. */
typedef struct {
    const sn_training_set *training_set;
    const sn_mfcc_config *mfcc;
    const sn_unit_graph *graph;
    SN_ARRAY(sn_ring_entry) ring;
} sn_sampler;

/* Fills the ring with the utterances that are aligned and not held out. It may then be empty.
 * Returns false when memory runs out. */
[[nodiscard]] bool sn_sampler_select_utterances(sn_sampler *sampler);
/* Makes chunk number `chunk_index` of a ring that is not empty. Writes SN_CHUNK_FRAMES rows of
 * network inputs, SN_SHARD_CHUNKS rows apart, to `inputs`. `cepstra` is scratch space. */
[[nodiscard]] bool sn_sampler_make_chunk(const sn_sampler *sampler, uint64_t chunk_index,
                                         sn_floats *cepstra, float *inputs,
                                         sn_supervision *supervision, senone_error *error);

#endif
