/* SIMD kernels of the anchor search. Each lane is a different window of the recording, so one pass
 * over the state sequence serves all windows, without gather instructions. */
#ifndef SN_ALIGNMENT_ANCHOR_KERNELS_H
#define SN_ALIGNMENT_ANCHOR_KERNELS_H

#include "acoustic/gmm/kernels.h"

constexpr int SN_WINDOW_COUNT = SN_BLOCK_FRAMES;
/* Subsampled frames per window. */
constexpr int SN_WINDOW_STEPS = 128;
/* In units of 1/8 nat. The sum over a window fits in 16 bits. */
constexpr int SN_MAX_STEP_COST = 200;

typedef struct {
    int16_t lane[SN_WINDOW_COUNT];
} sn_window_lanes;

typedef struct {
    /* Sets each lane of `min_costs` to the minimum over `state_count` rows of `costs`. */
    void (*find_min_costs)(const sn_window_lanes *costs, size_t state_count,
                           sn_window_lanes *min_costs);
    /* Converts `costs` to units of 1/8 nat above `min_costs`. Lanes whose `speech_mask` is 0 rather
     * than -1 become 0. */
    void (*normalize_costs)(sn_window_lanes *costs, size_t state_count,
                            const sn_window_lanes *min_costs, const sn_window_lanes *speech_mask);
    /* One Viterbi step over the `length` tied states of `state_sequence`. Paths in lanes whose
     * `speech_mask` is 0 do not advance. */
    void (*advance_paths)(sn_window_lanes *paths, const uint16_t *state_sequence, size_t length,
                          const sn_window_lanes *costs, const sn_window_lanes *speech_mask);
} sn_anchor_kernels;

SN_SIMD_DECLARE(const sn_anchor_kernels, sn_anchor_kernels);

#endif
