#include "acoustic/score_cache.h"

#include <string.h>

bool sn_acoustic_score_cache_start(sn_acoustic_score_cache *cache, sn_scorer scorer,
                                   const float *features, size_t frame_count)
{
    if (!sn_scoring_start(&cache->session, scorer)
        || !SN_RESERVE(cache->scored_block_indices, scorer.state_count)
        || !SN_RESERVE(cache->costs, (size_t)scorer.state_count * SN_BLOCK_FRAMES))
        return false;
    memset(cache->scored_block_indices.items, 0xff,
           scorer.state_count * sizeof *cache->scored_block_indices.items);
    cache->features = features;
    cache->frame_count = frame_count;
    cache->loaded_block_index = SIZE_MAX;
    return true;
}

void sn_acoustic_score_cache_free(sn_acoustic_score_cache *cache)
{
    sn_scoring_free(&cache->session);
    SN_FREE_ARRAYS(&cache->scored_block_indices, &cache->costs);
}

void sn_acoustic_score_cache_load_block(sn_acoustic_score_cache *cache, const float *features,
                                        size_t block_index)
{
    const size_t frame_count =
        SN_MIN(cache->frame_count - block_index * SN_BLOCK_FRAMES, (size_t)SN_BLOCK_FRAMES);
    sn_scoring_load_block(&cache->session, features, frame_count);
    cache->loaded_block_index = block_index;
}

void sn_acoustic_score_cache_score_states(sn_acoustic_score_cache *cache, uint32_t first_state,
                                          uint32_t state_count, size_t block_index)
{
    assert(first_state + state_count <= cache->session.scorer.state_count);
    if (cache->loaded_block_index != block_index)
        sn_acoustic_score_cache_load_block(
            cache, cache->features + block_index * SN_BLOCK_FRAMES * SN_FEATURE_STRIDE,
            block_index);
    sn_scoring_score_states(&cache->session, first_state, state_count,
                            cache->costs.items + (size_t)first_state * SN_BLOCK_FRAMES);
    for (uint32_t i = 0; i < state_count; i++)
        cache->scored_block_indices.items[first_state + i] = (uint32_t)block_index;
}

static void score_states(void *cache, size_t frame, const uint32_t *states, size_t state_count,
                         float *log_likelihoods)
{
    for (size_t i = 0; i < state_count; i++)
        log_likelihoods[i] = (float)sn_acoustic_score_cache_get_cost(cache, states[i], frame)
                             * (-1.0f / SN_COST_SCALE);
}

sn_emitter sn_acoustic_score_cache_get_emitter(sn_acoustic_score_cache *cache)
{
    return (sn_emitter){.score = score_states, .context = cache, .frame_count = cache->frame_count};
}
