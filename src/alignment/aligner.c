#include "alignment/aligner.h"

constexpr size_t TRELLIS_BYTES = 64 << 20;

bool sn_aligner_prepare(sn_aligner *aligner, const sn_aligner_config *config,
                        const sn_alignment_input *input, sn_emitter *emitter, senone_error *error)
{
    if (!aligner->trellis && !(aligner->trellis = sn_trellis_open(TRELLIS_BYTES, error)))
        return false;
    if (!sn_acoustic_score_cache_start(&aligner->cache, config->scorer, input->features,
                                       input->frame_count))
        return sn_fail_memory(error);
    *emitter = sn_acoustic_score_cache_get_emitter(&aligner->cache);
    return sn_alignment_graph_build(&aligner->graph, config->acoustic, config->lexicon,
                                    config->weights, input->words, input->word_count, error);
}

static bool convert_path(const sn_aligner *aligner, size_t frame_count, sn_alignment *alignment)
{
    const uint32_t *path = aligner->path.items;
    for (size_t t = 0; t < frame_count; t++) {
        const uint32_t hmm_state_index = path[t] % SN_HMM_STATES;
        if (hmm_state_index == 0 && (t == 0 || path[t] != path[t - 1])
            && !SN_PUSH(
                alignment->phones,
                (sn_aligned_phone){.phone_instance =
                                       aligner->graph.phones.items[path[t] / SN_HMM_STATES]}))
            return false;
        sn_aligned_phone *phone = &alignment->phones.items[alignment->phones.count - 1];
        phone->states[hmm_state_index] = (uint16_t)aligner->graph.output.items[path[t]];
        phone->frame_counts[hmm_state_index]++;
    }
    return true;
}

bool sn_align(sn_aligner *aligner, const sn_aligner_config *config, const sn_alignment_input *input,
              sn_alignment *alignment, senone_error *error)
{
    alignment->phones.count = 0;
    alignment->log_likelihood = -INFINITY;
    if (input->frame_count < SN_HMM_STATES * SN_MAX(input->word_count, 1))
        return true;
    sn_emitter emitter;
    if (!sn_aligner_prepare(aligner, config, input, &emitter, error))
        return false;
    if (!SN_RESERVE(aligner->path, input->frame_count))
        return sn_fail_memory(error);
    float beam = config->beam;
    while (sn_viterbi(aligner->trellis, &aligner->graph.hmm, &emitter, beam, aligner->path.items,
                      &alignment->log_likelihood, error)) {
        if (alignment->log_likelihood > -INFINITY)
            return convert_path(aligner, input->frame_count, alignment) || sn_fail_memory(error);
        if (beam >= config->max_beam)
            return true;
        beam *= 2;
    }
    return false;
}

void sn_aligner_free(sn_aligner *aligner)
{
    sn_trellis_close(aligner->trellis);
    sn_alignment_graph_free(&aligner->graph);
    sn_acoustic_score_cache_free(&aligner->cache);
    SN_FREE_ARRAYS(&aligner->path);
    *aligner = (sn_aligner){};
}
