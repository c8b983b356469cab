/* An upper bound on a model's decoding speed: the speed if the Gaussians' multiply-adds were the
 * only work. Their rate is that of the scoring kernel on a few high-dimensional Gaussians, which
 * fit in the L1 cache and make its other work negligible. */
#include "acoustic/gmm/kernels.h"
#include "base/memory.h"
#include "bench.h"

#include <senone/model.h>

constexpr uint32_t DIM = 256;
constexpr uint32_t GAUSSIAN_COUNT = 8;
constexpr int CALL_COUNT = 20000;
constexpr int TRIAL_COUNT = 9;

static double measure_multiply_add_rate(void)
{
    static uint32_t rows[(GAUSSIAN_COUNT + SN_GAUSSIAN_TILE_SIZE) * (DIM + 1)];
    static alignas(64) uint32_t block[DIM * SN_BLOCK_FRAMES];
    static alignas(64) int16_t costs[SN_BLOCK_FRAMES];
    const uint32_t first_gaussian[] = {0, GAUSSIAN_COUNT};
    for (uint32_t i = 0; i < SN_COUNT(rows); i++)
        rows[i] = i;
    for (uint32_t i = 0; i < SN_COUNT(block); i++)
        block[i] = i;
    const sn_acoustic_kernel_table *kernels = sn_get_acoustic_kernels();
    double max_rate = 0;
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        get_lap_seconds();
        for (int call = 0; call < CALL_COUNT; call++)
            kernels->score_block(rows, first_gaussian, 1, DIM, block, costs);
        const double rate =
            2.0 * DIM * GAUSSIAN_COUNT * SN_BLOCK_FRAMES * CALL_COUNT / get_lap_seconds();
        max_rate = SN_MAX(max_rate, rate);
    }
    return max_rate;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return print_usage("bench_gmm_bound MODEL");
    senone_model *model = senone_model_open(argv[1], nullptr, &error);
    check_success(model);
    const senone_model_info info = senone_model_describe(model);
    const double rate = measure_multiply_add_rate();
    printf("One core does %.0f billion 16-bit multiply-adds per second. At that rate, one pass:\n\n"
           "| Gaussians of %u dimensions | microseconds per frame | upper bound, × real time |\n"
           "|---|---|---|\n",
           rate / 1e9, info.feature_dim);
    const uint32_t gaussian_counts[] = {info.independent_gaussians, info.adapted_gaussians};
    for (size_t i = 0; i < SN_COUNT(gaussian_counts); i++) {
        const double seconds = 2.0 * info.feature_dim * gaussian_counts[i] / rate;
        printf("| %u %s | %.1f | %.0f |\n", gaussian_counts[i],
               i ? "adapted" : "speaker-independent", 1e6 * seconds, 0.01 / seconds);
    }
    senone_model_close(model);
    return 0;
}
