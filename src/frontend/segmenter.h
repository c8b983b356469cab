/* Speech detection, segmentation and endpointing, on cepstra before CMN.
 *
 * The segmenter and the endpointer do not allocate, and need no release. A frame is the cepstra of
 * any one warp factor. */
#ifndef SN_FRONTEND_SEGMENTER_H
#define SN_FRONTEND_SEGMENTER_H

#include "base/memory.h"
#include "frontend/vad.h"

/* Returns whether any of the frames, `stride` floats apart, is speech. Silence, stationary noise,
 * hum, tones, beeps and clicks are not. */
bool sn_contains_speech(const sn_mfcc_config *config, const float *cepstra, size_t frame_count,
                        size_t stride);

/* Segmentation of a long recording at silences */

enum { SN_MAX_SEGMENT_FRAMES = 40 * SN_FRAMES_PER_SECOND };

/* The frames [start, end) of a recording. The segmenter's ranges are ordered and disjoint; each
 * contains speech, and the frames between them contain none. */
typedef struct {
    size_t start, end;
} sn_frame_range;

typedef SN_ARRAY(sn_frame_range) sn_frame_ranges;

/* Returns `segment` without leading and trailing digital silence, which is unlike any training
 * data. `segment` indexes the frames of `cepstra`, each of `frame_size` floats. */
sn_frame_range sn_trim_digital_silence(const float *cepstra, size_t frame_size,
                                       sn_frame_range segment);

/* The fields are private. */
typedef struct {
    sn_vad vad;
    size_t classified_count; /* frames classified so far */
    size_t start;            /* first frame of the current segment */
    size_t active_end;       /* one past the last frame above the noise floor */
    size_t speech_end;       /* one past the last speech frame */
    sn_vad_history history;
    float log_energy[SN_MAX_SEGMENT_FRAMES]; /* ring buffer */
} sn_segmenter;

/* Initializes `segmenter` for frames extracted with `config`. */
void sn_segmenter_init(sn_segmenter *segmenter, const sn_mfcc_config *config);
/* Consumes the next frame. Returns true and sets `segment` if that completes a segment. */
[[nodiscard]] bool sn_segmenter_push(sn_segmenter *segmenter, const float *frame,
                                     sn_frame_range *segment);
/* After the last frame, sets `segment` to the next remaining segment. Call until it returns false.
 */
[[nodiscard]] bool sn_segmenter_finish(sn_segmenter *segmenter, sn_frame_range *segment);
/* Returns the earliest frame at which a future segment can start, at most SN_MAX_SEGMENT_FRAMES +
 * SN_VAD_DELAY frames before the newest. */
size_t sn_segmenter_get_first_needed_frame(const sn_segmenter *segmenter);

/* Endpointing of a live stream */

/* The caller declares an endpoint when `is_in_speech` is set and `silence_frame_count` reaches its
 * threshold, and then clears `is_in_speech`. Without look-ahead, a sudden increase in noise is
 * classified as speech for 0.5 s, so check an utterance with sn_contains_speech before output. */
typedef struct {
    bool is_in_speech;
    size_t onset_frame;         /* first frame of speech; when set, at most 55 before the newest */
    size_t silence_frame_count; /* frames since the last possible speech frame */
    /* Private: */
    sn_vad vad;
    sn_vad_history history;
    size_t sound_start, sound_end;
    size_t last_gap_frame; /* the latest frame at the noise floor */
    float peak_log_energy;
} sn_endpointer;

/* Initializes `endpointer` for frames extracted with `config`. */
void sn_endpointer_init(sn_endpointer *endpointer, const sn_mfcc_config *config);
/* Consumes the next frame and updates the public members. */
void sn_endpointer_push(sn_endpointer *endpointer, const float *frame);
/* At an endpoint, returns one past the utterance's last frame. That is the number of frames pushed,
 * unless a much quieter sound has just begun, which belongs to the next utterance. */
size_t sn_endpointer_find_end_frame(const sn_endpointer *endpointer);

/* Replaces `parts` by the ranges of `cepstra` between its longest pauses, with margins. There is
 * one range if it has no pause of 0.15 s. Sets `*max_pause_frames` to the length of the longest.
 * Returns false if allocation fails. */
[[nodiscard]] bool sn_split_at_longest_pauses(const sn_mfcc_config *config, const float *cepstra,
                                              size_t frame_count, sn_frame_ranges *parts,
                                              size_t *max_pause_frames);

#endif
