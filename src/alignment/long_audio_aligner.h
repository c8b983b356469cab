/* Alignment of a recording of any length with a transcript that may not match it. */
#ifndef SN_ALIGNMENT_LONG_AUDIO_ALIGNER_H
#define SN_ALIGNMENT_LONG_AUDIO_ALIGNER_H

#include "alignment/aligned_segments.h"
#include "alignment/aligner.h"
#include "alignment/anchor_search.h"

typedef struct {
    sn_lm_weights weights;
    float beam;           /* initial beam, in nats */
    size_t trellis_bytes; /* above this size the trellis is checkpointed and recomputed */
} sn_long_audio_options;

/* Returns the default options for a model whose decoding weights are `model_weights`. */
sn_long_audio_options sn_long_audio_get_default_options(sn_lm_weights model_weights);

/* Working memory for one thread, and the last result. Zero-initialize before use. */
typedef struct {
    sn_aligned_segments segments;
    /* Private: */
    sn_anchor_search anchor_search;
    sn_aligner forced_aligner;
    sn_indices words;        /* lexicon ids of the words in the alignment graph */
    sn_indices word_indices; /* their indices in the transcript */
} sn_long_audio_aligner;

/* Replaces `aligner->segments` by the alignment of `input`. Returns false and sets `error` on
 * failure; a transcript that does not match is not a failure. */
[[nodiscard]] bool sn_align_long_audio(sn_long_audio_aligner *aligner,
                                       const sn_long_audio_input *input,
                                       const sn_long_audio_options *options, senone_error *error);
/* Releases the result and the working memory, and leaves `aligner` reusable. */
void sn_long_audio_aligner_free(sn_long_audio_aligner *aligner);

#endif
