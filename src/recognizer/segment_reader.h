/* Reads a recording of any length as speech segments, each of which is decoded as one utterance. */
#ifndef SN_RECOGNIZER_SEGMENT_READER_H
#define SN_RECOGNIZER_SEGMENT_READER_H

#include "frontend/cepstra.h"
#include "recognizer/recognizer.h"
#include "recognizer/speech_segment.h"

/* Zero-initialize before use. Its buffers are reused across recordings. */
typedef struct {
    sn_cepstra
        cepstra;   /* sliding window of frames; its duration and warning are final at the end */
    bool is_short; /* the recording has at most SN_MAX_SEGMENT_FRAMES frames */
    /* Private: */
    sn_floats samples;        /* of the window, after the prefilter */
    sn_floats peak_variances; /* per frame: the running peak after the read that gave it */
    sn_mfcc *mfcc, *segment_mfcc;
    sn_speech_segment *pending_segments; /* created and not yet returned */
    sn_cepstra_reader *cepstra_reader;   /* nullptr after the end */
    sn_segmenter segmenter;
    size_t dropped_frame_count; /* frames before the window */
    size_t pushed_frame_count;  /* frames passed to the segmenter */
    size_t max_silence_frames;
    sn_frame_range next_range;
} sn_segment_reader;

/* Opens `source` for analysis with `config`, which must be the same on every call. If
 * `is_single_sentence`, a short recording is not split at silences. Returns false on failure. */
[[nodiscard]] bool sn_segment_reader_open(sn_segment_reader *reader, const sn_mfcc_config *config,
                                          const sn_audio_source *source, bool is_single_sentence,
                                          senone_error *error);
/* Sets `*segment` to the next segment, to release with sn_speech_segments_free, or to nullptr at
 * the end. Returns false on failure. */
[[nodiscard]] bool sn_segment_reader_read(sn_segment_reader *reader, sn_speech_segment **segment,
                                          senone_error *error);
/* Releases the members of `reader`. */
void sn_segment_reader_free(sn_segment_reader *reader);

#endif
