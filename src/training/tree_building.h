/* Decision-tree state tying. */
#ifndef SN_TRAINING_TREE_BUILDING_H
#define SN_TRAINING_TREE_BUILDING_H

#include "acoustic/tying.h"
#include "training/clusters.h"

/* The statistics of one HMM state of one triphone. */
typedef struct {
    sn_gaussian_stats stats;
    sn_triphone triphone;
    uint32_t hmm_state_index;
} sn_context_stats;

typedef struct {
    uint32_t phone_count, max_states;
    float min_frames, min_gain; /* per child, and per split */
    sn_clustering_config clustering;
} sn_tree_options;

/* Builds `tying` from `contexts`: derives questions by clustering the phones, splits leaves best
 * first, then merges leaves whose loss is below the smallest split gain. Silence is never split.
 * The caller frees `tying`, even on failure. */
[[nodiscard]] bool sn_build_trees(sn_tying *tying, const sn_context_stats *contexts,
                                  size_t context_count, const sn_tree_options *options,
                                  senone_error *error);

#endif
