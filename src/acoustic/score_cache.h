/* Computes tied-state costs on demand, one block of frames at a time, for passes that need only a
 * few states per frame. */
#ifndef SN_ACOUSTIC_SCORE_CACHE_H
#define SN_ACOUSTIC_SCORE_CACHE_H

#include "acoustic/scorer.h"
#include "trellis/trellis.h"

/* Zero-initialize before use, and release with sn_acoustic_score_cache_free. */
typedef struct {
    sn_scoring_session session;
    const float *features;
    size_t frame_count;
    size_t loaded_block_index;       /* index of the block that is current in `session` */
    sn_indices scored_block_indices; /* by state: index of the block that its `costs` belong to */
    SN_ARRAY(int16_t) costs;         /* [state][SN_BLOCK_FRAMES] */

} sn_acoustic_score_cache;

/* Resets the cache for an utterance of `frame_count` frames. `features` are borrowed, and `scorer`
 * must allow sn_scoring_load_block. Returns false if allocation fails. */
[[nodiscard]] bool sn_acoustic_score_cache_start(sn_acoustic_score_cache *cache, sn_scorer scorer,
                                                 const float *features, size_t frame_count);
/* Releases the cache's buffers. */
void sn_acoustic_score_cache_free(sn_acoustic_score_cache *cache);
/* Loads the `features` of block `block_index`. A caller that started the cache with null features
 * must call this before it requests any cost in that block. */
void sn_acoustic_score_cache_load_block(sn_acoustic_score_cache *cache, const float *features,
                                        size_t block_index);
/* Computes and caches the costs of `state_count` states from `first_state` in one block. */
void sn_acoustic_score_cache_score_states(sn_acoustic_score_cache *cache, uint32_t first_state,
                                          uint32_t state_count, size_t block_index);
/* Returns a trellis emitter that borrows `cache`. Its outputs are tied states. */
sn_emitter sn_acoustic_score_cache_get_emitter(sn_acoustic_score_cache *cache);

/* Returns the cost of the tied `state` at `frame`, scoring its block on a cache miss. */
static inline int32_t sn_acoustic_score_cache_get_cost(sn_acoustic_score_cache *cache,
                                                       uint32_t state, size_t frame)
{
    if (cache->scored_block_indices.items[state] != frame / SN_BLOCK_FRAMES)
        sn_acoustic_score_cache_score_states(cache, state, 1, frame / SN_BLOCK_FRAMES);
    return cache->costs.items[(size_t)state * SN_BLOCK_FRAMES + frame % SN_BLOCK_FRAMES];
}

#endif
