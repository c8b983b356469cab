/* Brings all speech in a recording to one level, for uses that process it without segmentation.
 *
 * The cepstra are unchanged up to the first level change. From there on, each part is extracted
 * again with its own noise floor, and c0 is shifted to the level of the recording's first speech.
 */
#ifndef SN_FRONTEND_LEVEL_NORMALIZER_H
#define SN_FRONTEND_LEVEL_NORMALIZER_H

#include "base/memory.h"
#include "frontend/mfcc.h"

/* Zero-initialize before use, and release with sn_level_normalizer_free. */
typedef struct {
    sn_floats samples; /* the caller appends the recording's samples; used ones are removed */
    /* Private: */
    size_t first_frame; /* the first frame that is not yet normalized, at which `samples` starts */
    bool has_reference;
    float reference_level_db, gain_db;
    sn_mfcc *mfcc; /* nullptr until the first level change */
} sn_level_normalizer;

/* Normalizes `cepstra`, all `frame_count` frames of the recording so far, in place. It defers the
 * latest frames unless `is_at_end`. Returns false on failure. */
[[nodiscard]] bool sn_level_normalizer_update(sn_level_normalizer *normalizer,
                                              const sn_mfcc_config *config, float *cepstra,
                                              size_t frame_count, bool is_at_end,
                                              senone_error *error);
/* Releases the members of `normalizer`. */
void sn_level_normalizer_free(sn_level_normalizer *normalizer);

#endif
