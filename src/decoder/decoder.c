#include "decoder/decoder.h"

void sn_decoder_utterance_free(sn_decoder_utterance *utterance)
{
    SN_FREE_ARRAYS(&utterance->words, &utterance->alternatives.entries,
                   &utterance->alternatives.words);
}

bool sn_decoder_init(sn_decoder *decoder, const sn_acoustic_model *acoustic,
                     const sn_decoding_graph *graph, senone_error *error)
{
    *decoder = (sn_decoder){.graph = graph,
                            .subsampling_factor =
                                sn_acoustic_model_get_scorer(acoustic).subsampling_factor,
                            .search = sn_search_open(acoustic, graph, error)};
    return decoder->search != nullptr;
}

void sn_decoder_free(sn_decoder *decoder)
{
    sn_search_close(decoder->search);
    sn_lattice_free(&decoder->lattice);
    sn_rescorer_free(&decoder->rescorer);
}

bool sn_decoder_finalize(sn_decoder *decoder, const sn_pass_options *options,
                         sn_decoder_utterance *utterance, senone_error *error)
{
    sn_lattice *lattice = utterance->lattice ? utterance->lattice : &decoder->lattice;
    const sn_search_config *config = sn_search_get_config(decoder->search);
    const float beam = config->lattice_beam_scale * options->search.beam;
    if (!sn_search_finish(decoder->search, error)
        || !sn_lattice_build(lattice, sn_search_get_backpointer_table(decoder->search),
                             decoder->graph, options->search.weights, beam, error))
        return false;
    for (size_t i = 0; decoder->subsampling_factor > 1 && i < lattice->nodes.count; i++) {
        uint32_t *frame = &lattice->nodes.items[i].frame; /* results count input frames */
        *frame = SN_MIN(*frame * decoder->subsampling_factor, (uint32_t)utterance->frame_count);
    }
    return ((!options->rescoring_lm
             || sn_lattice_rescore(lattice, &decoder->graph->lexicon->words, options->rescoring_lm,
                                   beam, &decoder->rescorer))
            && sn_lattice_decode_mbr(lattice, config->posterior_scale, &utterance->words)
            && (options->nbest_count == 0
                || sn_lattice_get_nbest(lattice, options->nbest_count, &utterance->alternatives)))
           || sn_fail_memory(error);
}

float sn_calibrate_confidence(float posterior)
{
    /* Platt scaling: an affine function of the posterior's logit. */
    constexpr float slope = 0.75f;
    constexpr float offset = 0.15f;
    const float p = SN_CLAMP(posterior, 0.001f, 0.999f);
    return 1 / (1 + expf(-(slope * logf(p / (1 - p)) - offset)));
}
