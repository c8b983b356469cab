/* Checks and times each acoustic and look-ahead kernel at each SIMD level that this CPU supports.
 */
#include "support/kernel_cases.h"

#include "bench.h" /* last, because the cases have locals named `error` */

constexpr size_t TRIAL_COUNT = 5;
constexpr size_t SIMD_LEVEL_COUNT = SN_SIMD_AVX512 + 1;

/* Returns the minimum over TRIAL_COUNT trials. Batching amortizes the cost of reading the clock. */
static double measure_nanoseconds_per_unit(kernel_workload *workload,
                                           size_t (*run)(kernel_workload *))
{
    double min_nanoseconds = INFINITY;
    for (size_t trial = 0, batch_size = 1; trial < TRIAL_COUNT;) {
        size_t unit_count = 0;
        get_lap_seconds();
        for (size_t i = 0; i < batch_size; i++)
            unit_count += run(workload);
        const double seconds = get_lap_seconds();
        if (seconds < 0.005) {
            batch_size *= 2;
        } else {
            min_nanoseconds = fmin(min_nanoseconds, 1e9 * seconds / (double)unit_count);
            trial++;
        }
    }
    return min_nanoseconds;
}

static bool time_kernels(kernel_workload_size size)
{
    static kernel_workload workloads[SIMD_LEVEL_COUNT];
    const size_t level_count = (size_t)sn_simd_get_best_level() + 1;
    for (size_t level = 0; level < level_count; level++)
        workload_init(&workloads[level], size, (sn_simd_level)level);
    printf("%u states, %u Gaussians, %u dimensions\n\n| kernel | ns per |", size.state_count,
           sn_gmm_set_get_component_count(&workloads[0].gmm_set), size.dim);
    for (size_t level = 0; level < level_count; level++)
        printf(" %s |", sn_simd_get_level_name((sn_simd_level)level));
    printf(" maximum error |\n|---|---|---|%.*s\n", 4 * (int)level_count, "---|---|---|");
    bool is_correct = true;
    for (size_t k = 0; k < SN_COUNT(kernel_cases); k++) {
        double max_error = 0;
        printf("| `%s` | %s |", kernel_cases[k].name, kernel_cases[k].unit);
        for (size_t level = 0; level < level_count; level++) {
            max_error = fmax(max_error, kernel_cases[k].check(&workloads[level]));
            printf(" %.3g |", measure_nanoseconds_per_unit(&workloads[level], kernel_cases[k].run));
        }
        printf(" %.2g%s |\n", max_error, max_error > kernel_cases[k].tolerance ? " FAILED" : "");
        is_correct &= max_error <= kernel_cases[k].tolerance;
    }
    printf("\n");
    for (size_t level = 0; level < level_count; level++)
        workload_free(&workloads[level]);
    return is_correct;
}

int main(void)
{
    bool is_correct = true;
    for (uint32_t state_count = 250; state_count <= 2500; state_count *= 10)
        is_correct &= time_kernels((kernel_workload_size){
            .dim = 40, .phone_count = 40, .state_count = state_count, .max_component_count = 11});
    return is_correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
