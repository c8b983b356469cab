/* Speech segments, each of which is decoded as one utterance at its own level. */
#ifndef SN_RECOGNIZER_SPEECH_SEGMENT_H
#define SN_RECOGNIZER_SPEECH_SEGMENT_H

#include "decoder/decoder.h"
#include "frontend/segmenter.h"

typedef struct sn_speech_segment {
    size_t first_frame; /* index in the recording */
    sn_decoder_utterance utterance;
    float *cepstra; /* owned storage of `utterance.cepstra`; nullptr after decoding */
    struct sn_speech_segment *next;
    sn_frame_ranges unvoiced_ranges; /* far from any voiced frame; relative to `first_frame` */
} sn_speech_segment;

/* Frames of a recording in which the VAD found speech, and the samples that their windows span. */
typedef struct {
    size_t first_frame, frame_count;
    const float *cepstra, *samples;
    const float *peak_variances; /* per frame: the running peak that set the floor of `cepstra` */
} sn_speech_region;

/* Splits `region` where the speech level changes, and extracts each part's cepstra with `mfcc`,
 * which is reset, so that the noise floor follows that part's level. Parts that are only noise are
 * omitted. Sets `*first_segment` to a list, possibly empty, to release with sn_speech_segments_free
 * even on failure. Returns false if allocation fails. */
[[nodiscard]] bool sn_speech_segments_create(sn_speech_region region, sn_mfcc *mfcc,
                                             sn_speech_segment **first_segment);
/* Returns the probability that `word`, one of the words of `segment`, is correct. */
float sn_speech_segment_get_confidence(const sn_speech_segment *segment, const sn_timed_word *word);
/* Releases the list that starts at `first_segment`, which may be nullptr. */
void sn_speech_segments_free(sn_speech_segment *first_segment);

#endif
