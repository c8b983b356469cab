/* Splitting and pruning of GMM components between EM iterations. */
#include "acoustic/gmm/gmm_set.h"

#include "base/random.h"

#include <string.h>

/* An action's value is the number of components that it produces. */
typedef enum : uint8_t { ACTION_PRUNE = 0, ACTION_KEEP = 1, ACTION_SPLIT = 2 } mixup_action;

constexpr float split_offset = 0.2f; /* in standard deviations */
/* A small exponent, so that rare states get nearly as many components as frequent ones. */
constexpr double occupancy_exponent = 0.25;

typedef struct {
    const sn_gmm_set *gmm_set;
    const sn_gmm_stats *stats;
    const sn_mixup_options *options;
    mixup_action *actions;      /* by component */
    uint32_t *component_counts; /* by mixture, after splitting and pruning */
    double *allocation_weights; /* by mixture */
} mixup_plan;

static bool should_prune(const mixup_plan *plan, uint32_t k, uint32_t component_count)
{
    return plan->gmm_set->weights[k] < 1 / ((float)component_count * plan->options->prune_ratio)
           || plan->stats->occupancy[k] < plan->options->min_occupancy;
}

static bool should_split(const mixup_plan *plan, uint32_t k, uint32_t component_count)
{
    return plan->gmm_set->weights[k] >= plan->options->split_ratio / (float)component_count
           && plan->stats->occupancy[k] >= 2 * plan->options->min_occupancy;
}

static uint32_t find_max_weight_component(const mixup_plan *plan, uint32_t m, mixup_action action)
{
    uint32_t best = SN_NONE;
    for (uint32_t k = plan->gmm_set->first_component[m]; k < plan->gmm_set->first_component[m + 1];
         k++)
        if (plan->actions[k] == action
            && (best == SN_NONE || plan->gmm_set->weights[k] > plan->gmm_set->weights[best]))
            best = k;
    return best;
}

static void plan_mixture(mixup_plan *plan, uint32_t m, uint32_t target_component_count,
                         sn_mixup_result *result)
{
    const uint32_t first_component = plan->gmm_set->first_component[m],
                   component_count = plan->gmm_set->first_component[m + 1] - first_component;
    const uint32_t max_weight_component = find_max_weight_component(plan, m, ACTION_PRUNE);
    uint32_t new_component_count = 0;
    for (uint32_t k = first_component; k < first_component + component_count; k++)
        new_component_count += plan->actions[k] =
            k == max_weight_component || !should_prune(plan, k, component_count) ? ACTION_KEEP
                                                                                 : ACTION_PRUNE;
    result->pruned_count += component_count - new_component_count;
    for (; new_component_count < target_component_count;
         new_component_count++, result->split_count++) {
        const uint32_t k = find_max_weight_component(plan, m, ACTION_KEEP);
        if (k == SN_NONE || !should_split(plan, k, component_count))
            break;
        plan->actions[k] = ACTION_SPLIT;
    }
    plan->component_counts[m] = new_component_count;
}

static uint32_t get_target_component_count(const mixup_plan *plan, uint32_t m, double rate)
{
    return (uint32_t)SN_CLAMP(rate * plan->allocation_weights[m], 1.0, (double)SN_MAX_COMPONENTS);
}

/* Returns the most components per unit of allocation weight that `max_gaussian_count` allows. */
static double find_allocation_rate(const mixup_plan *plan)
{
    double low = 0, high = SN_MAX_COMPONENTS;
    for (int iteration = 0; iteration < 30; iteration++) {
        const double rate = (low + high) / 2;
        uint64_t total = 0;
        for (uint32_t m = 0; m < plan->gmm_set->mixture_count; m++)
            total +=
                SN_MAX(get_target_component_count(plan, m, rate),
                       plan->gmm_set->first_component[m + 1] - plan->gmm_set->first_component[m]);
        *(total <= plan->options->max_gaussian_count ? &low : &high) = rate;
    }
    return low + 1e-9;
}

static void apply_mixup_plan(const mixup_plan *plan, uint32_t m, sn_gmm_set *new_gmm_set)
{
    const sn_gmm_set *gmm_set = plan->gmm_set;
    const size_t dim = gmm_set->dim;
    float retained_weight = 0;
    for (size_t k = gmm_set->first_component[m]; k < gmm_set->first_component[m + 1]; k++)
        retained_weight += plan->actions[k] == ACTION_PRUNE ? 0 : gmm_set->weights[k];
    size_t target = new_gmm_set->first_component[m];
    for (size_t k = gmm_set->first_component[m]; k < gmm_set->first_component[m + 1]; k++) {
        for (size_t copy_index = 0; copy_index < plan->actions[k]; copy_index++) {
            new_gmm_set->weights[target + copy_index] =
                gmm_set->weights[k] / retained_weight / (float)plan->actions[k];
            memcpy(new_gmm_set->means + (target + copy_index) * dim, gmm_set->means + k * dim,
                   dim * sizeof(float));
            memcpy(new_gmm_set->variances + (target + copy_index) * dim,
                   gmm_set->variances + k * dim, dim * sizeof(float));
        }
        /* A different direction for each split, or repeated splits would be collinear. */
        sn_random random = {.state = target};
        for (size_t d = 0; plan->actions[k] == ACTION_SPLIT && d < dim; d++) {
            const float sign = sn_random_below(&random, 2) ? 1.0f : -1.0f;
            const float offset = sign * split_offset * sqrtf(gmm_set->variances[k * dim + d]);
            new_gmm_set->means[target * dim + d] += offset;
            new_gmm_set->means[(target + 1) * dim + d] -= offset;
        }
        target += plan->actions[k];
    }
}

bool sn_gmm_set_mix_up(sn_gmm_set *gmm_set, const sn_gmm_stats *stats,
                       const sn_mixup_options *options, sn_mixup_result *result,
                       senone_error *error)
{
    SN_AUTO_ARENA sn_arena scratch = {};
    mixup_plan plan = {.gmm_set = gmm_set,
                       .stats = stats,
                       .options = options,
                       .actions =
                           SN_NEW(&scratch, mixup_action, sn_gmm_set_get_component_count(gmm_set)),
                       .component_counts = SN_NEW(&scratch, uint32_t, gmm_set->mixture_count),
                       .allocation_weights = SN_NEW(&scratch, double, gmm_set->mixture_count)};
    if (scratch.failed)
        return sn_fail_memory(error);
    for (uint32_t m = 0; m < gmm_set->mixture_count; m++)
        plan.allocation_weights[m] =
            pow(sn_gmm_get_occupancy(gmm_set, stats, m), occupancy_exponent);
    const double rate = find_allocation_rate(&plan);
    *result = (sn_mixup_result){};
    for (uint32_t m = 0; m < gmm_set->mixture_count; m++)
        plan_mixture(&plan, m, get_target_component_count(&plan, m, rate), result);

    sn_gmm_set new_gmm_set;
    if (!sn_gmm_set_create(&new_gmm_set, gmm_set->dim, gmm_set->mixture_count,
                           plan.component_counts, error))
        return false;
    for (uint32_t m = 0; m < gmm_set->mixture_count; m++)
        apply_mixup_plan(&plan, m, &new_gmm_set);
    sn_gmm_set_prepare(&new_gmm_set);
    sn_gmm_set_free(gmm_set);
    *gmm_set = new_gmm_set;
    return true;
}
