/* E-step statistics: a batch for each worker, merged into double-precision totals. */
#ifndef SN_TRAINING_GMM_ACCUMULATOR_H
#define SN_TRAINING_GMM_ACCUMULATOR_H

#include "training/pass.h"

typedef struct {
    sn_gmm_batch_stats batch;
    double log_likelihood, frame_count;
    char cache_line_padding[64];
} sn_worker_stats;

typedef struct {
    sn_trainer *trainer;
    sn_worker_stats *worker_stats; /* indexed by worker */
    sn_gmm_stats stats;
    double log_likelihood, frame_count;
    sn_arena arena;
} sn_gmm_accumulator;

/* Allocates zeroed statistics for the working GMM set. Free `accumulator` even on failure. */
[[nodiscard]] bool sn_gmm_accumulator_init(sn_gmm_accumulator *accumulator, sn_trainer *trainer,
                                           senone_error *error);
/* Releases the storage of `accumulator`. */
void sn_gmm_accumulator_free(sn_gmm_accumulator *accumulator);
/* A pass's `merge` callback: moves one worker's batch into the totals of the accumulator `context`.
 */
[[nodiscard]] bool sn_gmm_accumulator_merge(void *context, uint32_t worker_index,
                                            senone_error *error);
/* Sums the totals over all ranks. Call it after the pass. */
[[nodiscard]] bool sn_gmm_accumulator_all_reduce(sn_gmm_accumulator *accumulator,
                                                 senone_error *error);
/* Initializes `accumulator` and runs a whole E step on the alignments of `subset`, with the
 * features of `gmm_kind`. */
[[nodiscard]] bool sn_gmm_accumulator_accumulate(sn_gmm_accumulator *accumulator,
                                                 sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                                 sn_data_subset subset, senone_error *error);
/* Runs the M step on the trainer's working set, and records the iteration. If `max_gaussian_count`
 * is not 0, then splits and prunes components toward that count. */
[[nodiscard]] bool sn_gmm_accumulator_update_model(const sn_gmm_accumulator *accumulator,
                                                   uint32_t max_gaussian_count,
                                                   senone_error *error);

#endif
