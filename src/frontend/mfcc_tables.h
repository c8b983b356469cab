/* Precomputed MFCC tables: the window function, mel filter banks and DCT matrix. */
#ifndef SN_FRONTEND_MFCC_TABLES_H
#define SN_FRONTEND_MFCC_TABLES_H

#include "base/memory.h"
#include "frontend/mfcc_config.h"

enum {
    SN_MFCC_PADDING = 16, /* zeros after a table, so that the widest vector can read past its end */
    SN_DCT_ROW_STRIDE = SN_ROUND_UP(SN_MAX_CEPSTRA, SN_MFCC_PADDING)
};

typedef struct {
    uint32_t first_bin, bin_count;
    const float *weights;
} sn_mel_filter;

typedef struct {
    sn_mel_filter filters[SN_MAX_FILTERS];
    float noise_gain[SN_MAX_FILTERS]; /* each filter's energy for white noise of variance 1 */
} sn_filter_bank;

typedef struct {
    sn_mfcc_config config;
    uint32_t bin_count; /* half the FFT's length; the Nyquist bin has no weight in any filter */
    uint32_t bank_count;
    const sn_filter_bank *banks; /* one per warp factor */
    const float *window_function;
    const float *twiddle_cos, *twiddle_sin; /* of pi * bin / bin_count */
    const float *dct_matrix;                /* [filter][SN_DCT_ROW_STRIDE], including the lifter */
} sn_mfcc_tables;

/* Returns the scale of cepstrum `index`: its lifter weight times the DCT normalization. */
double sn_compute_cepstrum_scale(const sn_mfcc_config *config, uint32_t index);
/* Returns the gain in dB that raises c0 by 1. */
float sn_compute_db_per_c0(const sn_mfcc_config *config);

/* Builds `tables` in `arena` from a valid `config`. Returns false if allocation fails. */
[[nodiscard]] bool sn_mfcc_tables_build(sn_mfcc_tables *tables, const sn_mfcc_config *config,
                                        const float *warp_factors, uint32_t warp_count,
                                        sn_arena *arena);

#endif
