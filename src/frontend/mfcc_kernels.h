/* SIMD kernels before and after the FFT. Each processes one frame, so the result is independent of
 * chunking. */
#ifndef SN_FRONTEND_MFCC_KERNELS_H
#define SN_FRONTEND_MFCC_KERNELS_H

#include "base/simd.h"
#include "frontend/mfcc_tables.h"

typedef struct {
    float mean, variance;
} sn_window_stats;

typedef struct {
    sn_window_stats (*compute_window_stats)(const float *samples, uint32_t sample_count);
    /* Subtracts `offset`, then applies pre-emphasis and the window function to one frame. */
    void (*preemphasize_and_window)(const sn_mfcc_tables *tables, const float *samples,
                                    float offset, float *windowed);
    /* Computes the real signal's power spectrum from `packed`, the complex FFT of its even and odd
     * samples, which must have capacity for one extra complex value. */
    void (*compute_power_spectrum)(const sn_mfcc_tables *tables, float *packed, float *power);
    /* Applies the filter bank, adds white noise of `noise_variance`, and takes the log and DCT. */
    void (*compute_cepstra)(const sn_mfcc_tables *tables, const sn_filter_bank *bank,
                            const float *power, float noise_variance, float *cepstra);
} sn_mfcc_kernels;

SN_SIMD_DECLARE(const sn_mfcc_kernels, sn_mfcc_kernels);

#endif
