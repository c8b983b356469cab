/* Sliding-window cepstral mean normalization, for recordings whose speaker or channel may change.
 */
#ifndef SN_ALIGNMENT_SLIDING_CMN_H
#define SN_ALIGNMENT_SLIDING_CMN_H

#include "acoustic/acoustic_model.h"

/* Subtracts from each of the `frame_count` frames of `cepstra`, in place, the mean of the speech
 * within a few seconds of it. Returns false on allocation failure. */
[[nodiscard]] bool sn_apply_sliding_cmn(const sn_feature_config *feature_config, float *cepstra,
                                        size_t frame_count);

#endif
