/* Selects dependency links and estimates their weights from the covariances of the regressors. */
#ifndef SN_TRAINING_GMM_LINKS_FIT_H
#define SN_TRAINING_GMM_LINKS_FIT_H

#include "acoustic/gmm/dependency_links.h"
#include "acoustic/gmm/gmm_set.h"

#include <senone/train.h>

/* The layout of the statistics: each class's scatter matrix, then a sum for each component. The
 * last regressor is the constant 1, so the last element of a sum is its count. */
typedef struct {
    const sn_dependency_links *links;
    const sn_gmm_set *gmm_set; /* of the links' residuals */
    uint32_t size, stride;     /* of a row */
    size_t component_offset, length;
} sn_link_stats_layout;

/* Returns the layout for `links` and `gmm_set`, which it borrows. */
sn_link_stats_layout sn_get_link_stats_layout(const sn_dependency_links *links,
                                              const sn_gmm_set *gmm_set);
/* Adds frames [first_frame, end_frame) of `reader`, all aligned to `state`, to `stats`. */
void sn_accumulate_link_stats(const sn_link_stats_layout *layout, sn_residual_reader *reader,
                              uint32_t state, size_t first_frame, size_t end_frame, float *stats);

typedef struct {
    bool is_selected[SN_MAX_FEATURES][SN_MAX_REGRESSORS];
} sn_link_selection;

/* Fills `shared` with the discriminative selection. It is common to all classes, with the criterion
 * averaged over states: scored on one class alone, a regressor that predicts a feature well in
 * every class would be selected by chance. */
[[nodiscard]] bool sn_select_shared_links(const sn_link_stats_layout *layout, const double *stats,
                                          const senone_link_options *options,
                                          sn_link_selection *shared, senone_error *error);
/* Re-estimates the links of class `class_index`, using the selection `shared` or, if that is
 * nullptr, the class's own. Updates the class's means; call sn_gmm_set_prepare afterwards. */
[[nodiscard]] bool sn_fit_links(const sn_link_stats_layout *layout, const double *stats,
                                const sn_link_selection *shared, const senone_link_options *options,
                                uint32_t class_index, senone_error *error);

#endif
