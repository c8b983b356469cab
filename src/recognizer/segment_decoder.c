#include "recognizer/segment_decoder.h"

#include "frontend/cmn.h"
#include "recognizer/command_decoder.h"

#include <math.h>

typedef struct {
    float level_db;
    bool is_decoded;
} utterance_state;

static bool decode_subset(sn_segment_decoder *segment_decoder, const sn_settings *settings,
                          sn_decoder_utterance *utterances, size_t utterance_count,
                          senone_error *error)
{
    if (sn_search_resource_is_grammar(settings->resource))
        return sn_decode_commands(&segment_decoder->verifier, settings, segment_decoder->recognizer,
                                  utterances, utterance_count, error);
    return sn_recognize(segment_decoder->recognizer, utterances, utterance_count, error);
}

/* Sets `indices` to the undecoded utterances near the level of the longest one, and returns their
 * count, which is 0 if none needs decoding. */
static size_t select_subset(const sn_decoder_utterance *utterances, utterance_state *states,
                            size_t utterance_count, size_t *indices)
{
    size_t longest = SIZE_MAX, subset_count = 0;
    for (size_t i = 0; i < utterance_count; i++)
        if (!states[i].is_decoded && !utterances[i].is_adaptation_only
            && (longest == SIZE_MAX || utterances[i].frame_count > utterances[longest].frame_count))
            longest = i;
    for (size_t i = 0; longest != SIZE_MAX && i < utterance_count; i++)
        if (i == longest
            || (!states[i].is_decoded
                && fabsf(states[i].level_db - states[longest].level_db)
                       < SN_CMN_MAX_LEVEL_SPREAD_DB)) {
            states[i].is_decoded = true;
            indices[subset_count++] = i;
        }
    return subset_count;
}

bool sn_decode_segments(sn_segment_decoder *segment_decoder, const sn_settings *settings,
                        sn_decoder_utterance *utterances, size_t utterance_count,
                        senone_error *error)
{
    if (!segment_decoder->recognizer
        && !(segment_decoder->recognizer = sn_recognizer_open(
                 settings->acoustic, settings->resource->graph, &settings->search, error)))
        return false;
    SN_AUTO_ARENA sn_arena arena = {};
    utterance_state *states = SN_NEW(&arena, utterance_state, utterance_count);
    size_t *indices = SN_NEW(&arena, size_t, utterance_count);
    sn_decoder_utterance *subset = SN_NEW(&arena, sn_decoder_utterance, utterance_count);
    if (arena.failed)
        return sn_fail_memory(error);
    for (size_t i = 0; i < utterance_count; i++)
        states[i].level_db =
            sn_cmn_estimate_level_db(&settings->acoustic->feature_config->mfcc,
                                     utterances[i].cepstra, utterances[i].frame_count);
    bool ok = true;
    for (size_t subset_count;
         ok && (subset_count = select_subset(utterances, states, utterance_count, indices)) > 0;) {
        for (size_t i = 0; i < subset_count; i++)
            subset[i] = utterances[indices[i]];
        ok = decode_subset(segment_decoder, settings, subset, subset_count, error);
        for (size_t i = 0; i < subset_count; i++)
            utterances[indices[i]] = subset[i];
    }
    return ok;
}

void sn_segment_decoder_free(sn_segment_decoder *segment_decoder)
{
    sn_recognizer_close(segment_decoder->recognizer);
    sn_utterance_verifier_free(&segment_decoder->verifier);
}
