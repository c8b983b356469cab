/* Times Viterbi and forward-backward: on left-to-right graphs with a beam, and on ergodic HMMs. */
#include "base/memory.h"
#include "base/random.h"
#include "bench.h"
#include "trellis/trellis.h"

#include <sys/resource.h>

constexpr size_t OUTPUT_COUNT = 1024;
constexpr size_t MEMORY_LIMIT = 32 << 20;

typedef struct {
    sn_arena arena;
    sn_hmm_graph graph;
    size_t frame_count, scored_count;
    float beam, noise[2 * OUTPUT_COUNT];
} workload;

/* With a beam, the state on the diagonal scores tens of nats above the others, as in speech. */
static void score_emissions(void *context, size_t frame, const uint32_t *outputs, size_t count,
                            float *scores)
{
    workload *state = context;
    const float *noise = state->noise + frame * 37 % OUTPUT_COUNT;
    for (size_t i = 0; i < count; i++)
        scores[i] = noise[outputs[i]];
    const size_t diagonal_state = frame * state->graph.state_count / state->frame_count;
    const size_t diagonal_index = diagonal_state - (size_t)(outputs - state->graph.output);
    if (state->beam < INFINITY && diagonal_index < count)
        scores[diagonal_index] = 5;
    state->scored_count += count;
}

static void discard_posteriors(void *, size_t, uint32_t, const float *, size_t)
{
}

static bool build_graph(workload *state, uint32_t state_count, bool is_chain)
{
    const size_t max_arc_count = (size_t)state_count * (is_chain ? 3 : state_count);
    uint32_t *first_arc = SN_NEW(&state->arena, uint32_t, state_count + 1), arc_count = 0;
    uint32_t *source = SN_NEW(&state->arena, uint32_t, max_arc_count);
    uint32_t *output = SN_NEW(&state->arena, uint32_t, state_count);
    float *log_prob = SN_NEW(&state->arena, float, max_arc_count);
    float *initial = SN_NEW(&state->arena, float, state_count),
          *final = SN_NEW(&state->arena, float, state_count);
    if (state->arena.failed)
        return false;
    sn_random random = {1};
    for (uint32_t to = 0; to < state_count; to++) {
        if (is_chain && to % 15 == 14)
            source[arc_count++] = to - 4; /* skips an optional silence */
        for (uint32_t from = is_chain && to ? to - 1 : 0; from < (is_chain ? to + 1 : state_count);
             from++)
            source[arc_count++] = from;
        first_arc[to + 1] = arc_count;
        initial[to] = is_chain && to > 0 ? -INFINITY : 0;
        final[to] = is_chain && to + 1 < state_count ? -INFINITY : 0;
        output[to] = to % OUTPUT_COUNT;
    }
    for (uint32_t arc = 0; arc < arc_count; arc++)
        log_prob[arc] = (float)(-sn_random_uniform(&random) - (is_chain ? 0 : log(state_count)));
    for (size_t i = 0; i < SN_COUNT(state->noise); i++)
        state->noise[i] = (float)(-sn_random_uniform(&random) * (is_chain ? 10 : 3));
    state->graph = (sn_hmm_graph){.state_count = state_count,
                                  .first_arc = first_arc,
                                  .source = source,
                                  .log_prob = log_prob,
                                  .initial = initial,
                                  .final = final,
                                  .output = output};
    return true;
}

static bool time_trellis(sn_trellis *trellis, uint32_t state_count, size_t frame_count,
                         size_t call_count, float beam)
{
    workload state = {.frame_count = frame_count, .beam = beam};
    uint32_t *path = SN_NEW(&state.arena, uint32_t, frame_count);
    bool ok = build_graph(&state, state_count, beam < INFINITY);
    double *counts = SN_NEW(&state.arena, double, ok ? state.graph.first_arc[state_count] : 1);
    const sn_emitter emitter = {
        .score = score_emissions, .context = &state, .frame_count = frame_count};
    const sn_posterior_sink sink = {.accept_frame = discard_posteriors, .arc_counts = counts};
    printf("%7u %8zu %5.0f", state_count, frame_count, beam);
    for (int job = 0; job < 3 && ok; job++) {
        get_lap_seconds();
        state.scored_count = 0;
        for (size_t call = 0; call < call_count && ok; call++) {
            double score;
            ok = !state.arena.failed
                 && (job == 0
                         ? sn_viterbi(trellis, &state.graph, &emitter, beam, path, &score, nullptr)
                         : sn_forward_backward(trellis, &state.graph, &emitter, beam,
                                               job == 1 ? nullptr : &sink, &score, nullptr))
                 && isfinite(score);
        }
        if (job == 0)
            printf(" %7.0f", (double)state.scored_count / (double)(frame_count * call_count));
        printf(" %9.1f", 1e9 * get_lap_seconds() / (double)(frame_count * call_count));
    }
    struct rusage resource_usage;
    getrusage(RUSAGE_SELF, &resource_usage);
    printf(" %7ld\n", resource_usage.ru_maxrss / 1024);
    sn_arena_free(&state.arena);
    return ok;
}

int main(void)
{
    sn_trellis *trellis = sn_trellis_open(MEMORY_LIMIT, nullptr);
    puts("CPU nanoseconds per frame; `scored` is emissions per frame, including recomputation\n"
         " states   frames  beam  scored   Viterbi   forward  fwd-back peak MB");
    const bool ok = trellis && time_trellis(trellis, 600, 1200, 200, 200)
                    && time_trellis(trellis, 20000, 36000, 5, 200)
                    && time_trellis(trellis, 200000, 360000, 1, 200)
                    && time_trellis(trellis, 4, 100000, 20, INFINITY)
                    && time_trellis(trellis, 32, 100000, 4, INFINITY)
                    && time_trellis(trellis, 256, 10000, 1, INFINITY);
    sn_trellis_close(trellis);
    return !ok;
}
