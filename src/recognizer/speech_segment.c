#include "recognizer/speech_segment.h"

#include "frontend/cmn.h"
#include "frontend/level_change.h"

#include <string.h>

/* Consonants and devoiced syllables are within this distance of a voiced frame. */
static constexpr size_t VOICING_MARGIN_FRAMES = 40;
/* A posterior compares words only with each other, so it can be high in noise. An unvoiced word may
 * also be whispered, so it is retained, with its confidence scaled by this. */
static constexpr float UNVOICED_CONFIDENCE_SCALE = 0.2f;
/* If the running noise floor changes the speech level by less, it does not mask the speech. It is
 * then preferred, because it is not raised by a loud sound later in the segment. */
static constexpr float MAX_FLOOR_EFFECT_DB = 0.5f;
/* A running peak within 3 dB of the segment's own cannot mask it, so no extraction is needed. */
static constexpr float MAX_UNMASKED_PEAK_RATIO = 2;

static bool find_unvoiced_ranges(const sn_voicing_frame *voicing, size_t frame_count,
                                 sn_frame_ranges *ranges)
{
    size_t start = 0;
    for (size_t t = 0; t < frame_count; t++) {
        if (!voicing[t].is_voiced)
            continue;
        if (t > start + VOICING_MARGIN_FRAMES
            && !SN_PUSH(*ranges, (sn_frame_range){start, t - VOICING_MARGIN_FRAMES}))
            return false;
        start = t + 1 + VOICING_MARGIN_FRAMES;
    }
    return start >= frame_count || SN_PUSH(*ranges, (sn_frame_range){start, frame_count});
}

static size_t count_unvoiced_frames(const sn_speech_segment *segment, size_t start, size_t end)
{
    size_t frame_count = 0;
    for (size_t i = 0; i < segment->unvoiced_ranges.count; i++) {
        const sn_frame_range range = segment->unvoiced_ranges.items[i];
        if (range.start < end && start < range.end)
            frame_count += SN_MIN(range.end, end) - SN_MAX(range.start, start);
    }
    return frame_count;
}

/* Writes the cepstra of `range`, with its own noise floor if the running one masks its speech. */
static void compute_cepstra(sn_speech_region region, sn_frame_range range, sn_mfcc *mfcc,
                            float *cepstra)
{
    const sn_mfcc_config *config = sn_mfcc_get_config(mfcc);
    const size_t frame_count = range.end - range.start;
    const float *samples =
        region.samples + range.start * (config->sample_rate / SN_FRAMES_PER_SECOND);
    const float *original_cepstra = region.cepstra + range.start * config->cepstrum_count;
    sn_mfcc_reset(mfcc);
    sn_mfcc_preview(mfcc, samples, sn_mfcc_count_samples(config, frame_count));
    if (region.peak_variances[range.start]
        > MAX_UNMASKED_PEAK_RATIO * sn_mfcc_get_peak_variance(mfcc)) {
        sn_mfcc_extract_utterance(mfcc, samples, frame_count, cepstra);
        if (sn_cmn_estimate_level_db(config, original_cepstra, frame_count)
            >= sn_cmn_estimate_level_db(config, cepstra, frame_count) + MAX_FLOOR_EFFECT_DB)
            return;
    }
    memcpy(cepstra, original_cepstra, frame_count * config->cepstrum_count * sizeof *cepstra);
}

static sn_speech_segment *create_segment(sn_speech_region region, const sn_voicing_frame *voicing,
                                         sn_frame_range range, sn_mfcc *mfcc)
{
    const sn_mfcc_config *config = sn_mfcc_get_config(mfcc);
    const size_t frame_count = range.end - range.start;
    sn_speech_segment *segment = calloc(1, sizeof *segment);
    if (!segment
        || !(segment->cepstra =
                 reallocarray(nullptr, frame_count, config->cepstrum_count * sizeof(float)))
        || !find_unvoiced_ranges(voicing + range.start, frame_count, &segment->unvoiced_ranges)) {
        sn_speech_segments_free(segment);
        return nullptr;
    }
    compute_cepstra(region, range, mfcc, segment->cepstra);
    segment->first_frame = region.first_frame + range.start;
    segment->utterance.cepstra = segment->cepstra;
    segment->utterance.frame_count = frame_count;
    return segment;
}

static bool is_noise(const sn_speech_segment *segment, const sn_mfcc_config *config)
{
    const size_t frame_count = segment->utterance.frame_count;
    return count_unvoiced_frames(segment, 0, frame_count) == frame_count
           && sn_has_constant_spectral_shape(config, segment->cepstra, frame_count);
}

bool sn_speech_segments_create(sn_speech_region region, sn_mfcc *mfcc,
                               sn_speech_segment **first_segment)
{
    assert(region.frame_count > 0);
    const sn_mfcc_config *config = sn_mfcc_get_config(mfcc);
    SN_AUTO_POINTER sn_voicing_frame *voicing = calloc(region.frame_count, sizeof *voicing);
    SN_AUTO_ARRAY sn_indices boundaries = {};
    sn_speech_segment **link = first_segment;
    *link = nullptr;
    if (!voicing
        || !sn_analyze_voicing(region.samples, sn_mfcc_count_samples(config, region.frame_count),
                               config->sample_rate, voicing, region.frame_count)
        || !sn_find_level_changes(voicing, region.cepstra, region.frame_count,
                                  config->cepstrum_count, &boundaries))
        return false;
    for (size_t i = 0; i < boundaries.count; i++) {
        const sn_frame_range range = sn_trim_digital_silence(
            region.cepstra, config->cepstrum_count,
            (sn_frame_range){i > 0 ? boundaries.items[i - 1] : 0, boundaries.items[i]});
        sn_speech_segment *segment = create_segment(region, voicing, range, mfcc);
        if (!segment)
            return false;
        if (is_noise(segment, config)) {
            sn_speech_segments_free(segment);
        } else {
            *link = segment;
            link = &segment->next;
        }
    }
    return true;
}

float sn_speech_segment_get_confidence(const sn_speech_segment *segment, const sn_timed_word *word)
{
    const bool is_unvoiced =
        2 * count_unvoiced_frames(segment, word->start, word->end) > word->end - word->start;
    return sn_calibrate_confidence(word->posterior) * (is_unvoiced ? UNVOICED_CONFIDENCE_SCALE : 1);
}

void sn_speech_segments_free(sn_speech_segment *first_segment)
{
    for (sn_speech_segment *next; first_segment; first_segment = next) {
        next = first_segment->next;
        sn_decoder_utterance_free(&first_segment->utterance);
        SN_FREE_ARRAYS(&first_segment->unvoiced_ranges);
        free(first_segment->cepstra);
        free(first_segment);
    }
}
