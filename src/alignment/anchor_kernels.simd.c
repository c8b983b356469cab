#include "alignment/anchor_kernels.h"

#include "base/vector.h"

/* The 16 window lanes fill only half of a 512-bit vector, so that level uses 256-bit vectors. */
#if SN_VECTOR_BYTES > 32
typedef int16_t int16_vector SN_VECTOR(32);

static inline int16_vector select_minimum(int16_vector left, int16_vector right)
{
    const int16_vector is_left = left < right; /* compilers make this one instruction */
    return (is_left & left) | (~is_left & right);
}
#else
typedef sn_vs int16_vector;
#define select_minimum sn_vs_min
#endif

constexpr int LANE_COUNT = sizeof(int16_vector) / sizeof(int16_t);

/* Transition costs in units of 1/8 nat. At a typical speaking rate a step advances one state, at no
 * cost. DISALLOWED_COST applies to any advance in a non-speech frame. */
constexpr int16_t SELF_LOOP_COST = 8;
constexpr int16_t SKIP_ONE_COST = 8;
constexpr int16_t SKIP_TWO_COST = 24;
constexpr int16_t DISALLOWED_COST = 2000;

#define LANES_AT(costs, first) (*(int16_vector *)((costs).lane + (first)))

static void find_min_costs(const sn_window_lanes *costs, size_t state_count,
                           sn_window_lanes *min_costs)
{
    for (int first_lane = 0; first_lane < SN_WINDOW_COUNT; first_lane += LANE_COUNT) {
        int16_vector minimum = LANES_AT(costs[0], first_lane);
        for (size_t s = 1; s < state_count; s++)
            minimum = select_minimum(minimum, LANES_AT(costs[s], first_lane));
        LANES_AT(*min_costs, first_lane) = minimum;
    }
}

static void normalize_costs(sn_window_lanes *costs, size_t state_count,
                            const sn_window_lanes *min_costs, const sn_window_lanes *speech_mask)
{
    for (int first_lane = 0; first_lane < SN_WINDOW_COUNT; first_lane += LANE_COUNT) {
        const int16_vector minimum = LANES_AT(*min_costs, first_lane),
                           max_cost = LANES_AT(*speech_mask, first_lane) & SN_MAX_STEP_COST;
        for (size_t s = 0; s < state_count; s++)
            LANES_AT(costs[s], first_lane) =
                select_minimum((LANES_AT(costs[s], first_lane) - minimum) >> 1, max_cost);
    }
}

static void advance_paths(sn_window_lanes *paths, const uint16_t *state_sequence, size_t length,
                          const sn_window_lanes *costs, const sn_window_lanes *speech_mask)
{
    for (int first_lane = 0; first_lane < SN_WINDOW_COUNT; first_lane += LANE_COUNT) {
        const int16_vector self_loop_cost = LANES_AT(*speech_mask, first_lane) & SELF_LOOP_COST,
                           move_cost = ~LANES_AT(*speech_mask, first_lane) & DISALLOWED_COST;
        int16_vector previous1 = LANES_AT(paths[0], first_lane), previous2 = previous1,
                     previous3 = previous1;
        for (size_t i = 0; i < length; i++) {
            const int16_vector current = LANES_AT(paths[i], first_lane);
            const int16_vector moved =
                select_minimum(previous1,
                               select_minimum(previous2 + SKIP_ONE_COST, previous3 + SKIP_TWO_COST))
                + move_cost;
            LANES_AT(paths[i], first_lane) = select_minimum(current + self_loop_cost, moved)
                                             + LANES_AT(costs[state_sequence[i]], first_lane);
            previous3 = previous2;
            previous2 = previous1;
            previous1 = current;
        }
    }
}

const sn_anchor_kernels SN_SIMD_NAME(sn_anchor_kernels) = {.find_min_costs = find_min_costs,
                                                           .normalize_costs = normalize_costs,
                                                           .advance_paths = advance_paths};
