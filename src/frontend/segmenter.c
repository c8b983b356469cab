#include "frontend/segmenter.h"

#include <math.h>
#include <string.h>

enum {
    MARGIN_FRAMES = 40,         /* retained before and after the sound */
    LONG_SILENCE_FRAMES = 150,  /* ends a segment of any length */
    SHORT_SEGMENT_FRAMES = 500, /* only a long silence ends a shorter segment */
    LONG_SEGMENT_FRAMES = 3000,
    /* The silence that ends a segment decreases linearly between these values as the segment grows
     * from SHORT_SEGMENT_FRAMES to LONG_SEGMENT_FRAMES. */
    RAMP_START_SILENCE_FRAMES = 60,
    RAMP_END_SILENCE_FRAMES = 15,
    ENERGY_WINDOW_FRAMES = 16, /* for locating the energy minimum */
    MIN_PAUSE_FRAMES = 15,     /* longer than the closure of a stop consonant */
    MIN_GAP_FRAMES = 20        /* sounds separated by a shorter gap are merged */
};

/* 28 dB in natural-log energy. Breaths and reverberation are that far below an utterance's peak,
 * and must not delay its endpoint. */
constexpr float ENDPOINT_DYNAMIC_RANGE = 6.5f;
/* Pauses of this fraction of the longest one's length are as likely to separate sentences. */
constexpr double SIMILAR_PAUSE_RATIO = 0.7;
/* Log energy per frame: 2 dB per second. */
constexpr float PEAK_DECAY = 0.0046f;

bool sn_contains_speech(const sn_mfcc_config *config, const float *cepstra, size_t frame_count,
                        size_t stride)
{
    sn_vad vad;
    sn_vad_init(&vad, config);
    sn_vad_history history = {};
    for (size_t t = 0; t < frame_count; t++) {
        while (vad.frame_count < SN_MIN(t + SN_VAD_DELAY, frame_count))
            sn_vad_push(&vad, cepstra + vad.frame_count * stride);
        if (sn_vad_history_push(&history, sn_vad_classify_frame(&vad, t)))
            return true;
    }
    return false;
}

sn_frame_range sn_trim_digital_silence(const float *cepstra, size_t frame_size,
                                       sn_frame_range segment)
{
    enum { OVERLAP_FRAMES = 2 }; /* windows that span both silence and sound */
    const size_t frame_bytes = frame_size * sizeof *cepstra;
    size_t first_frame = segment.start, last_frame = segment.end - (segment.end > segment.start);
    while (first_frame < last_frame
           && !memcmp(cepstra + first_frame * frame_size, cepstra + (first_frame + 1) * frame_size,
                      frame_bytes))
        first_frame++;
    while (last_frame > first_frame
           && !memcmp(cepstra + last_frame * frame_size, cepstra + (last_frame - 1) * frame_size,
                      frame_bytes))
        last_frame--;
    if (last_frame - first_frame <= 2 * (OVERLAP_FRAMES + 1))
        return segment;
    return (sn_frame_range){
        .start = first_frame > segment.start ? first_frame + 1 + OVERLAP_FRAMES : segment.start,
        .end = last_frame + 1 < segment.end ? last_frame - OVERLAP_FRAMES : segment.end};
}

void sn_segmenter_init(sn_segmenter *segmenter, const sn_mfcc_config *config)
{
    *segmenter = (sn_segmenter){};
    sn_vad_init(&segmenter->vad, config);
}

static size_t get_min_silence_frames(size_t segment_length)
{
    if (segment_length < SHORT_SEGMENT_FRAMES)
        return LONG_SILENCE_FRAMES;
    const size_t remaining_length =
        LONG_SEGMENT_FRAMES - SN_MIN(segment_length, LONG_SEGMENT_FRAMES);
    return RAMP_END_SILENCE_FRAMES
           + (RAMP_START_SILENCE_FRAMES - RAMP_END_SILENCE_FRAMES) * remaining_length
                 / (LONG_SEGMENT_FRAMES - SHORT_SEGMENT_FRAMES);
}

/* Searches the second half of the current segment, excluding the last LONG_SILENCE_FRAMES so that
 * the next segment is not too short. */
static size_t find_min_energy_frame(const sn_segmenter *segmenter)
{
    size_t best_frame = 0;
    float min_energy = INFINITY;
    for (size_t t = (segmenter->start + segmenter->classified_count) / 2;
         t + LONG_SILENCE_FRAMES < segmenter->classified_count; t++) {
        float sum = 0;
        for (size_t i = t - ENERGY_WINDOW_FRAMES / 2; i < t + ENERGY_WINDOW_FRAMES / 2; i++)
            sum += segmenter->log_energy[i % SN_MAX_SEGMENT_FRAMES];
        if (best_frame == 0 || sum < min_energy) {
            min_energy = sum;
            best_frame = t;
        }
    }
    return best_frame;
}

/* Returns false, discarding the segment, if it contains no speech. */
static bool end_segment(sn_segmenter *segmenter, size_t end, sn_frame_range *segment)
{
    const bool has_speech = segmenter->speech_end > segmenter->start;
    if (has_speech)
        *segment = (sn_frame_range){.start = segmenter->start, .end = end};
    segmenter->start = end;
    return has_speech;
}

static bool classify_next_frame(sn_segmenter *segmenter, sn_frame_range *segment)
{
    const sn_vad_decision decision =
        sn_vad_classify_frame(&segmenter->vad, segmenter->classified_count);
    segmenter->log_energy[segmenter->classified_count % SN_MAX_SEGMENT_FRAMES] =
        decision.log_energy;
    const size_t frame_end = ++segmenter->classified_count;
    if (sn_vad_history_push(&segmenter->history, decision))
        segmenter->speech_end = frame_end;
    if (decision.is_above_noise)
        segmenter->active_end = frame_end;

    if (segmenter->active_end <= segmenter->start) {
        segmenter->start = SN_MAX(segmenter->start, frame_end - SN_MIN(frame_end, MARGIN_FRAMES));
        return false;
    }
    const size_t silence_frame_count = frame_end - segmenter->active_end;
    if (silence_frame_count >= get_min_silence_frames(segmenter->active_end - segmenter->start))
        return end_segment(segmenter,
                           segmenter->active_end + SN_MIN(silence_frame_count / 2, MARGIN_FRAMES),
                           segment);
    return frame_end - segmenter->start == SN_MAX_SEGMENT_FRAMES
           && end_segment(segmenter, find_min_energy_frame(segmenter), segment);
}

bool sn_segmenter_push(sn_segmenter *segmenter, const float *frame, sn_frame_range *segment)
{
    sn_vad_push(&segmenter->vad, frame);
    return segmenter->vad.frame_count >= SN_VAD_DELAY && classify_next_frame(segmenter, segment);
}

bool sn_segmenter_finish(sn_segmenter *segmenter, sn_frame_range *segment)
{
    while (segmenter->classified_count < segmenter->vad.frame_count)
        if (classify_next_frame(segmenter, segment))
            return true;
    const size_t end = SN_MIN(segmenter->active_end + MARGIN_FRAMES, segmenter->classified_count);
    return end > segmenter->start && end_segment(segmenter, end, segment);
}

size_t sn_segmenter_get_first_needed_frame(const sn_segmenter *segmenter)
{
    return segmenter->start;
}

void sn_endpointer_init(sn_endpointer *endpointer, const sn_mfcc_config *config)
{
    *endpointer = (sn_endpointer){};
    sn_vad_init(&endpointer->vad, config);
}

void sn_endpointer_push(sn_endpointer *endpointer, const float *frame)
{
    sn_vad *vad = &endpointer->vad;
    sn_vad_push(vad, frame);
    if (vad->frame_count <= SN_TONE_LOOK_AHEAD)
        return;
    const size_t frame_index = vad->frame_count - 1 - SN_TONE_LOOK_AHEAD;
    const sn_vad_decision decision = sn_vad_classify_frame(vad, frame_index);
    if (decision.is_above_noise && frame_index >= endpointer->sound_end + MIN_GAP_FRAMES)
        endpointer->sound_start = frame_index;
    if (decision.is_above_noise)
        endpointer->sound_end = frame_index + 1;
    else
        endpointer->last_gap_frame = frame_index;

    if (sn_vad_history_push(&endpointer->history, decision) && !endpointer->is_in_speech) {
        endpointer->is_in_speech = true;
        endpointer->onset_frame =
            SN_MAX(endpointer->sound_start, frame_index - SN_MIN(frame_index, SN_VAD_DELAY));
        endpointer->peak_log_energy = decision.log_energy;
    }
    endpointer->peak_log_energy =
        SN_MAX(endpointer->peak_log_energy - PEAK_DECAY, decision.log_energy);
    const bool is_audible =
        decision.is_above_noise
        && decision.log_energy > endpointer->peak_log_energy - ENDPOINT_DYNAMIC_RANGE;
    endpointer->silence_frame_count = is_audible ? 0 : endpointer->silence_frame_count + 1;
}

size_t sn_endpointer_find_end_frame(const sn_endpointer *endpointer)
{
    const size_t frame_count = endpointer->vad.frame_count,
                 classified_count = frame_count - SN_TONE_LOOK_AHEAD,
                 silence_start = classified_count - endpointer->silence_frame_count,
                 gap_end = endpointer->last_gap_frame + 1;
    if (gap_end == classified_count || gap_end <= silence_start)
        return frame_count;
    return gap_end - SN_MIN((gap_end - silence_start) / 2, MIN_GAP_FRAMES);
}

static bool find_pauses(const sn_mfcc_config *config, const float *cepstra, size_t frame_count,
                        sn_frame_ranges *pauses)
{
    sn_endpointer endpointer;
    sn_endpointer_init(&endpointer, config);
    for (size_t t = 0; t < frame_count; t++) {
        const size_t length = endpointer.is_in_speech ? endpointer.silence_frame_count : 0;
        sn_endpointer_push(&endpointer, cepstra + t * config->cepstrum_count);
        const size_t end = t - SN_TONE_LOOK_AHEAD;
        if (length >= MIN_PAUSE_FRAMES && endpointer.silence_frame_count == 0
            && !SN_PUSH(*pauses, (sn_frame_range){end - length, end}))
            return false;
    }
    return true;
}

bool sn_split_at_longest_pauses(const sn_mfcc_config *config, const float *cepstra,
                                size_t frame_count, sn_frame_ranges *parts,
                                size_t *max_pause_frames)
{
    SN_AUTO_ARRAY sn_frame_ranges pauses = {};
    if (!find_pauses(config, cepstra, frame_count, &pauses)
        || !SN_RESERVE(*parts, pauses.count + 1))
        return false;
    size_t max_length = 0, start = 0;
    for (size_t i = 0; i < pauses.count; i++)
        max_length = SN_MAX(max_length, pauses.items[i].end - pauses.items[i].start);
    const size_t min_length =
        SN_MIN((size_t)(SIMILAR_PAUSE_RATIO * (double)max_length), LONG_SILENCE_FRAMES);
    *max_pause_frames = max_length;
    parts->count = 0;
    for (size_t i = 0; i < pauses.count; i++) {
        const sn_frame_range pause = pauses.items[i];
        if (pause.end - pause.start < min_length)
            continue;
        const size_t margin = SN_MIN((pause.end - pause.start) / 2, MARGIN_FRAMES);
        parts->items[parts->count++] = (sn_frame_range){start, pause.start + margin};
        start = pause.end - margin;
    }
    parts->items[parts->count++] = (sn_frame_range){start, frame_count};
    for (size_t i = 0; i < parts->count; i++)
        parts->items[i] = sn_trim_digital_silence(cepstra, config->cepstrum_count, parts->items[i]);
    return true;
}
