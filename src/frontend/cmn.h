/* Cepstral mean normalization (CMN). */
#ifndef SN_FRONTEND_CMN_H
#define SN_FRONTEND_CMN_H

#include "base/memory.h"
#include "frontend/mfcc.h"

/* Sums weighted toward high-energy frames, so that the amount of silence does not affect the mean.
 * Zero-initialize before use. */
typedef struct {
    double frame_count, sum[SN_MAX_CEPSTRA];
} sn_cmn_stats;

/* Adds `frame_count` frames of `dim` cepstra to `stats`. */
void sn_cmn_accumulate(sn_cmn_stats *stats, const float *cepstra, size_t frame_count, uint32_t dim);
/* Writes `dim` values to `mean`. All but c0 are smoothed toward `prior`, which may be nullptr. */
void sn_cmn_estimate_mean(const sn_cmn_stats *stats, const float *prior, uint32_t dim, float *mean);

/* Utterances whose levels differ by this much must not share a mean. */
constexpr float SN_CMN_MAX_LEVEL_SPREAD_DB = 12;

/* Returns the mean c0 of `frame_count` frames extracted with `config`, weighted as by
 * sn_cmn_accumulate, in dB. */
float sn_cmn_estimate_level_db(const sn_mfcc_config *config, const float *cepstra,
                               size_t frame_count);

#endif
