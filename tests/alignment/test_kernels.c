/* The anchor search's kernels at every SIMD level. */
#include "alignment/anchor_search.h"
#include "base/random.h"
#include "support/support.h"

#include <string.h>

/* Each window's costs are generated from a known range of the state sequence, with non-speech
 * frames inserted. Only that path has zero cost. */
static void test_simd_kernels_find_synthetic_paths(void **state)
{
    (void)state;
    enum { STATE_COUNT = 300, LENGTH = 500, WINDOW_SPACING = 20, SILENCE_PERIOD = 5 };
    static sn_window_lanes costs[STATE_COUNT], paths[LENGTH];
    for (sn_simd_level simd_level = SN_SIMD_BASELINE; simd_level <= sn_simd_get_best_level();
         simd_level++) {
        const sn_anchor_kernels *kernels = SN_SIMD_SELECT(sn_anchor_kernels, simd_level);
        sn_random random = {7};
        uint16_t state_sequence[LENGTH];
        size_t expected_positions[SN_WINDOW_COUNT];
        for (size_t i = 0; i < LENGTH; i++)
            state_sequence[i] = (uint16_t)sn_random_below(&random, STATE_COUNT);
        for (size_t w = 0; w < SN_WINDOW_COUNT; w++)
            expected_positions[w] = WINDOW_SPACING * (w + 1);
        memset(paths, 0, sizeof paths);
        for (size_t time_step = 0; time_step < SN_WINDOW_STEPS; time_step++) {
            sn_window_lanes speech, min_costs;
            for (size_t w = 0; w < SN_WINDOW_COUNT; w++) {
                for (size_t s = 0; s < STATE_COUNT; s++)
                    costs[s].lane[w] = (int16_t)((int32_t)sn_random_below(&random, 8000) - 900);
                speech.lane[w] = (time_step + w) % SILENCE_PERIOD ? -1 : 0;
                if (speech.lane[w])
                    costs[state_sequence[++expected_positions[w]]].lane[w] = -1000;
            }
            kernels->find_min_costs(costs, STATE_COUNT, &min_costs);
            kernels->normalize_costs(costs, STATE_COUNT, &min_costs, &speech);
            kernels->advance_paths(paths, state_sequence, LENGTH, costs, &speech);
        }
        for (size_t w = 0; w < SN_WINDOW_COUNT; w++)
            for (size_t i = 0; i < LENGTH; i++)
                assert_true(i == expected_positions[w] ? paths[i].lane[w] == 0
                                                       : paths[i].lane[w] > 0);
    }
}

int main()
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_simd_kernels_find_synthetic_paths)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
