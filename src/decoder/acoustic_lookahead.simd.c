#include "decoder/acoustic_lookahead.h"

#include "base/vector.h"

constexpr int WIDE_LANES = 2 * SN_LANES;
constexpr int MAX_FUTURE_COST = 8000;

typedef int16_t int16x8 SN_VECTOR(16);
/* Unsigned, because arithmetic on padding lanes may overflow. */
typedef uint16_t uint16_vector SN_VECTOR(SN_VECTOR_BYTES);

/* Three rounds of interleaving transpose an 8 by 8 tile. */
static inline void transpose_tile(const int16_t *in, int16_t *out, size_t stride)
{
    int16x8 rows[8], interleaved[8];
    for (int i = 0; i < 8; i++)
        rows[i] = *(const int16x8 *)(in + i * SN_BLOCK_FRAMES);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 4; i++) {
            interleaved[2 * i] =
                __builtin_shufflevector(rows[i], rows[i + 4], 0, 8, 1, 9, 2, 10, 3, 11);
            interleaved[2 * i + 1] =
                __builtin_shufflevector(rows[i], rows[i + 4], 4, 12, 5, 13, 6, 14, 7, 15);
        }
        for (int i = 0; i < 8; i++)
            rows[i] = interleaved[i];
    }
    for (int i = 0; i < 8; i++)
        *(int16x8 *)(out + i * stride) = rows[i];
}

static void transpose_block(const int16_t *block, uint32_t state_count, int16_t *rows,
                            size_t stride)
{
    for (size_t t = 0; t < SN_BLOCK_FRAMES; t += 8)
        for (size_t s = 0; s < state_count; s += 8)
            transpose_tile(block + s * SN_BLOCK_FRAMES + t, rows + t * stride + s, stride);
}

/* Returns the minimum lane of `v`. All lanes must be non-negative. */
static inline int16_t reduce_min(sn_vs v)
{
#ifdef __SSE4_1__
    __m128i minimum = ((const __m128i_u *)&v)[0];
    for (int i = 1; i < WIDE_LANES / 8; i++)
        minimum = _mm_min_epi16(minimum, ((const __m128i_u *)&v)[i]);
    return (int16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(minimum));
#else
    int16_t minimum = v[0];
    for (int i = 1; i < WIDE_LANES; i++)
        minimum = SN_MIN(minimum, v[i]);
    return minimum;
#endif
}

static inline sn_vs broadcast(int32_t x)
{
    return (int16_t)x + (sn_vs){};
}

static int16_t backward_step(const sn_acoustic_lookahead_layout *input_layout, const int16_t *costs,
                             const int16_t *next_costs, int16_t next_min_cost,
                             int16_t *lookahead_costs)
{
    const sn_acoustic_lookahead_layout layout = *input_layout;
    const uint32_t phone_count = layout.phone_count;
    const int16_t *next_tree_costs = next_costs + layout.state_count;
    int16_t tree_costs[SN_HMM_STATES * SN_MAX_PHONES];
    int16_t min_cost = INT16_MAX, min_phone_start_cost = INT16_MAX;
    for (uint32_t phone = 0; phone < phone_count; phone++)
        min_phone_start_cost = SN_MIN(min_phone_start_cost, next_tree_costs[phone]);
    sn_vs lane_indices = {};
    for (int i = 0; i < WIDE_LANES; i++)
        lane_indices[i] = (int16_t)i;

    const uint32_t *first_state = layout.first_state;
    for (uint32_t phone = 0; phone < phone_count; phone++) {
        for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES;
             hmm_state_index++, first_state++) {
            const int32_t switch_cost = min_phone_start_cost + layout.phone_switch_cost;
            int32_t exit_cost = hmm_state_index + 1 < SN_HMM_STATES
                                    ? next_tree_costs[(hmm_state_index + 1) * phone_count + phone]
                                    : switch_cost;
            if (layout.has_one_frame_phones) /* either state may end the phone, and the third is
                                                unused */
                exit_cost = hmm_state_index == 0   ? SN_MIN(exit_cost, switch_cost)
                            : hmm_state_index == 1 ? switch_cost
                                                   : INT16_MAX;
            const bool has_self_loop = !layout.has_one_frame_phones || hmm_state_index == 1;
            const sn_vs exit_costs = broadcast(SN_MIN(exit_cost - next_min_cost, MAX_FUTURE_COST));
            sn_vs minimum = broadcast(INT16_MAX);
            /* Lanes past the tree's last state are written too; the next tree overwrites them. */
            for (uint32_t s = first_state[0]; s < first_state[1]; s += WIDE_LANES) {
                const sn_vs self_loop_costs =
                    (sn_vs)(*(const uint16_vector *)(next_costs + s) - (uint16_t)next_min_cost);
                const sn_vs future_costs =
                    has_self_loop ? sn_vs_min(self_loop_costs, exit_costs) : exit_costs;
                const sn_vs total_costs =
                    (sn_vs)(*(const uint16_vector *)(costs + s) + (uint16_t)SN_MAX_FRAME_COST
                            + (uint16_vector)future_costs
                            - (uint16_vector)(future_costs >> SN_LOOKAHEAD_DECAY_SHIFT));
                *(sn_vs *)(lookahead_costs + s) = total_costs;
                const sn_vs padding_mask =
                    lane_indices >= broadcast((int32_t)SN_MIN(first_state[1] - s, WIDE_LANES));
                minimum = sn_vs_min(minimum, (total_costs | padding_mask) & INT16_MAX);
            }
            tree_costs[hmm_state_index * phone_count + phone] = reduce_min(minimum);
            min_cost = SN_MIN(min_cost, tree_costs[hmm_state_index * phone_count + phone]);
        }
    }
    memcpy(lookahead_costs + layout.state_count, tree_costs,
           SN_HMM_STATES * phone_count * sizeof *tree_costs);
    return min_cost;
}

const sn_acoustic_lookahead_kernels SN_SIMD_NAME(sn_acoustic_lookahead_kernels) = {
    .transpose_block = transpose_block, .backward_step = backward_step};
