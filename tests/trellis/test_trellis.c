/* Tests the trellis against path enumeration and reference recursions, and tests checkpointing. */
#include "support/support.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/simd.h"
#include "trellis/trellis.h"

#include <string.h>

constexpr size_t LARGE_MEMORY_LIMIT = (size_t)1 << 30;

typedef struct {
    sn_arena arena;
    sn_random random;
    sn_hmm_graph graph;
    size_t frame_count, scored_frame_count;
    uint32_t output_count;
    float *emissions; /* [frame_count][output_count] */
} trellis_problem;

typedef struct {
    double best, total;
    uint32_t *path;
    double *posteriors, *arc_counts;
    uint32_t state_count;
    size_t next_frame;
} trellis_result;

static void *allocate_array(trellis_problem *problem, size_t count, size_t size)
{
    void *items = sn_arena_alloc(&problem->arena, count, size);
    require(items);
    return items;
}

/* Returns a multiple of 1/16 in (-range, 0]. */
static float sample_score(trellis_problem *problem, uint32_t range)
{
    return -(float)sn_random_below(&problem->random, 16 * range) / 16;
}

static bool sample_bernoulli(trellis_problem *problem, double probability)
{
    return sn_random_uniform(&problem->random) < probability;
}

/* A `density` of 0 generates a left-to-right chain with skips and short backward arcs. */
static void generate_graph(trellis_problem *problem, uint32_t state_count, double density,
                           uint32_t arc_range)
{
    const size_t max_arc_count = (size_t)state_count * (density > 0 ? state_count : 24);
    uint32_t *first_arc = allocate_array(problem, state_count + 1, 4),
             *source = allocate_array(problem, max_arc_count, 4);
    uint32_t *output = allocate_array(problem, state_count, 4), arc_count = 0;
    float *log_prob = allocate_array(problem, max_arc_count, 4);
    float *initial = allocate_array(problem, state_count, 4),
          *final = allocate_array(problem, state_count, 4);
    for (uint32_t to = 0; to < state_count; to++) {
        const uint32_t low = density > 0 || to < 20 ? 0 : to - 20;
        const uint32_t high = density > 0 ? state_count : SN_MIN(state_count, to + 3);
        for (uint32_t from = low; from < high; from++)
            if (density > 0 ? sample_bernoulli(problem, density)
                            : to - from <= 1 || sample_bernoulli(problem, 0.01)) {
                source[arc_count] = from;
                log_prob[arc_count++] = sample_score(problem, arc_range);
            }
        first_arc[to + 1] = arc_count;
        initial[to] = (density > 0 ? sample_bernoulli(problem, 0.8) : to == 0)
                          ? sample_score(problem, 3)
                          : -INFINITY;
        final[to] = (density > 0 ? sample_bernoulli(problem, 0.7) : to + 1 == state_count)
                        ? sample_score(problem, 3)
                        : -INFINITY;
        output[to] = sn_random_below(&problem->random, problem->output_count);
    }
    problem->graph = (sn_hmm_graph){.state_count = state_count,
                                    .first_arc = first_arc,
                                    .source = source,
                                    .log_prob = log_prob,
                                    .initial = initial,
                                    .final = final,
                                    .output = output};
}

static void generate_emissions(trellis_problem *problem, uint32_t range,
                               double zero_probability_rate)
{
    problem->emissions =
        allocate_array(problem, problem->frame_count * problem->output_count, sizeof(float));
    for (size_t i = 0; i < problem->frame_count * problem->output_count; i++)
        problem->emissions[i] = sample_bernoulli(problem, zero_probability_rate)
                                    ? -INFINITY
                                    : sample_score(problem, range);
}

static double get_emission(const trellis_problem *problem, size_t frame, uint32_t state)
{
    return problem->emissions[frame * problem->output_count + problem->graph.output[state]];
}

static void score_states(void *context, size_t frame, const uint32_t *outputs, size_t count,
                         float *scores)
{
    trellis_problem *problem = context;
    problem->scored_frame_count++;
    for (size_t i = 0; i < count; i++)
        scores[i] = problem->emissions[frame * problem->output_count + outputs[i]];
}

static trellis_result create_result(trellis_problem *problem)
{
    const uint32_t state_count = problem->graph.state_count;
    return (trellis_result){
        -INFINITY,
        -INFINITY,
        allocate_array(problem, problem->frame_count, sizeof(uint32_t)),
        allocate_array(problem, problem->frame_count * state_count, sizeof(double)),
        allocate_array(problem, problem->graph.first_arc[state_count], sizeof(double)),
        state_count,
        problem->frame_count};
}

static void collect_posteriors(void *context, size_t frame, uint32_t first_state,
                               const float *posteriors, size_t count)
{
    trellis_result *result = context;
    require(frame == --result->next_frame && first_state + count <= result->state_count);
    for (size_t i = 0; i < count; i++)
        result->posteriors[frame * result->state_count + first_state + i] = posteriors[i];
}

static trellis_result run_trellis(trellis_problem *problem, float beam, size_t memory_limit)
{
    senone_error error;
    trellis_result result = create_result(problem);
    const sn_emitter emitter = {
        .score = score_states, .context = problem, .frame_count = problem->frame_count};
    const sn_posterior_sink sink = {
        .accept_frame = collect_posteriors, .context = &result, .arc_counts = result.arc_counts};
    sn_trellis *trellis = sn_trellis_open(memory_limit, &error);
    assert_ok(trellis, error);
    double forward;
    assert_ok(
        sn_viterbi(trellis, &problem->graph, &emitter, beam, result.path, &result.best, &error),
        error);
    assert_ok(
        sn_forward_backward(trellis, &problem->graph, &emitter, beam, &sink, &result.total, &error),
        error);
    assert_ok(
        sn_forward_backward(trellis, &problem->graph, &emitter, beam, nullptr, &forward, &error),
        error);
    assert_true(forward == result.total);
    assert_int_equal(result.next_frame, result.total == -INFINITY ? problem->frame_count : 0);
    sn_trellis_close(trellis);
    return result;
}

static uint32_t find_arc(const sn_hmm_graph *graph, uint32_t from, uint32_t to)
{
    for (uint32_t arc = graph->first_arc[to]; arc < graph->first_arc[to + 1]; arc++)
        if (graph->source[arc] == from)
            return arc;
    return SN_NONE;
}

static double compute_path_score(const trellis_problem *problem, const uint32_t *path)
{
    double score = (double)problem->graph.initial[path[0]]
                   + problem->graph.final[path[problem->frame_count - 1]];
    for (size_t t = 0; t < problem->frame_count; t++) {
        score += get_emission(problem, t, path[t]);
        if (t > 0) {
            const uint32_t arc = find_arc(&problem->graph, path[t - 1], path[t]);
            score += arc == SN_NONE ? -INFINITY : problem->graph.log_prob[arc];
        }
    }
    return score;
}

static double log_add(double a, double b)
{
    return fmin(a, b) == -INFINITY ? fmax(a, b) : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* Advances `path` to the next state sequence. Returns false after the last one. */
static bool advance_path(const trellis_problem *problem, uint32_t *path)
{
    for (size_t t = 0; t < problem->frame_count; t++)
        if ((path[t] = (path[t] + 1) % problem->graph.state_count) != 0)
            return true;
    return false;
}

static trellis_result enumerate_paths(trellis_problem *problem)
{
    trellis_result result = create_result(problem);
    do {
        const double score = compute_path_score(problem, result.path);
        result.best = fmax(result.best, score);
        result.total = log_add(result.total, score);
    } while (advance_path(problem, result.path));
    do {
        const double weight = exp(compute_path_score(problem, result.path) - result.total);
        for (size_t t = 0; t < problem->frame_count && weight > 0; t++) {
            result.posteriors[t * result.state_count + result.path[t]] += weight;
            if (t > 0)
                result.arc_counts[find_arc(&problem->graph, result.path[t - 1], result.path[t])] +=
                    weight;
        }
    } while (advance_path(problem, result.path));
    return result;
}

/* Fills `table` with the textbook forward recursion, and returns the total. */
static double run_reference_forward(const trellis_problem *problem, double *table,
                                    double (*combine)(double, double))
{
    const sn_hmm_graph *graph = &problem->graph;
    double total = -INFINITY;
    for (size_t t = 0; t < problem->frame_count; t++)
        for (uint32_t s = 0; s < graph->state_count; s++) {
            double score = t ? -INFINITY : graph->initial[s];
            for (uint32_t arc = graph->first_arc[s]; t && arc < graph->first_arc[s + 1]; arc++)
                score = combine(score, table[(t - 1) * graph->state_count + graph->source[arc]]
                                           + graph->log_prob[arc]);
            table[t * graph->state_count + s] = score += get_emission(problem, t, s);
            if (t + 1 == problem->frame_count)
                total = combine(total, score + graph->final[s]);
        }
    return total;
}

static trellis_result run_reference_recursions(trellis_problem *problem)
{
    const sn_hmm_graph *graph = &problem->graph;
    trellis_result result = create_result(problem);
    const size_t n = result.state_count;
    double *alpha = allocate_array(problem, problem->frame_count * n, 8),
           *beta = allocate_array(problem, problem->frame_count * n, 8);
    result.best = run_reference_forward(problem, alpha, fmax);
    result.total = run_reference_forward(problem, alpha, log_add);
    for (size_t i = 0; i < problem->frame_count * n; i++)
        beta[i] = i / n + 1 == problem->frame_count ? graph->final[i % n] : -INFINITY;
    for (size_t t = problem->frame_count; t-- > 0;)
        for (uint32_t s = 0; s < n; s++) {
            result.posteriors[t * n + s] = exp(alpha[t * n + s] + beta[t * n + s] - result.total);
            for (uint32_t arc = graph->first_arc[s]; t && arc < graph->first_arc[s + 1]; arc++) {
                const size_t from = (t - 1) * n + graph->source[arc];
                const double continuation_score =
                    graph->log_prob[arc] + get_emission(problem, t, s) + beta[t * n + s];
                beta[from] = log_add(beta[from], continuation_score);
                result.arc_counts[arc] += exp(alpha[from] + continuation_score - result.total);
            }
        }
    return result;
}

static void assert_results_match(const trellis_problem *problem, const trellis_result *actual,
                                 const trellis_result *expected, double tolerance)
{
    assert_true(actual->best == expected->best);
    if (expected->total == -INFINITY) {
        assert_true(actual->total == -INFINITY);
        return;
    }
    assert_true(compute_path_score(problem, actual->path) == expected->best);
    assert_near(actual->total, expected->total, tolerance * 10);
    for (size_t i = 0; i < problem->frame_count * actual->state_count; i++)
        assert_near(actual->posteriors[i], expected->posteriors[i], tolerance);
    for (size_t arc = 0; arc < problem->graph.first_arc[actual->state_count]; arc++)
        assert_near(actual->arc_counts[arc], expected->arc_counts[arc],
                    tolerance * (1 + expected->arc_counts[arc]));
}

static void assert_all_simd_levels_match(trellis_problem *problem, const trellis_result *expected,
                                         double tolerance)
{
    unsetenv("SENONE_CPU");
    const sn_simd_level best_level = sn_simd_get_best_level();
    for (sn_simd_level level = SN_SIMD_BASELINE; level <= best_level; level++) {
        setenv("SENONE_CPU", sn_simd_get_level_name(level), 1);
        assert_int_equal(sn_simd_get_best_level(), level);
        const trellis_result actual = run_trellis(problem, INFINITY, LARGE_MEMORY_LIMIT);
        assert_results_match(problem, &actual, expected, tolerance);
    }
}

static void test_trellis_matches_path_enumeration(void **state)
{
    (void)state;
    uint32_t feasible_count = 0;
    for (uint32_t seed = 0; seed < 600; seed++) {
        trellis_problem problem = {
            .random = {seed}, .frame_count = 1 + seed % 6, .output_count = 4};
        const bool extreme = seed % 7 < 2;
        generate_graph(&problem, 1 + seed % 5, seed % 11 / 8.0, seed % 13 < 3 ? 150 : 4);
        generate_emissions(&problem, extreme ? 400 : 4, 0.05);
        const trellis_result expected = enumerate_paths(&problem);
        feasible_count += expected.total > -INFINITY;
        assert_all_simd_levels_match(&problem, &expected, extreme || seed % 13 < 3 ? 5e-5 : 2e-6);
        sn_arena_free(&problem.arena);
    }
    assert_in_range(feasible_count, 250, 550);
}

static void test_trellis_matches_reference_recursions(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {4, 7, 8, 9, 16, 17, 33, 70, 131};
    static const double densities[] = {0, 0.03, 0.4, 1};
    for (uint32_t seed = 0; seed < SN_COUNT(sizes) * 8; seed++) {
        const uint32_t state_count = sizes[seed / 8];
        const bool extreme = seed & 4;
        trellis_problem problem = {.random = {seed},
                                   .frame_count = seed % 4 ? 63 + seed % 3 + 64 * (state_count < 20)
                                                           : 3 * state_count,
                                   .output_count = 50};
        generate_graph(&problem, state_count, densities[seed % 4], extreme ? 120 : 4);
        generate_emissions(&problem, extreme ? 300 : 5, 0);
        const trellis_result expected = run_reference_recursions(&problem);
        assert_all_simd_levels_match(&problem, &expected, extreme ? 2e-4 : 2e-5);
        sn_arena_free(&problem.arena);
    }
}

/* Generates a chain whose emissions favor three frames per state, as in forced alignment. */
static trellis_problem generate_alignment_problem(uint32_t state_count)
{
    trellis_problem problem = {
        .random = {state_count}, .frame_count = 3 * state_count, .output_count = 200};
    generate_graph(&problem, state_count, 0, 2);
    generate_emissions(&problem, 40, 0);
    for (size_t t = 0; t < problem.frame_count; t++)
        problem.emissions[t * problem.output_count + problem.graph.output[t / 3]] =
            sample_score(&problem, 4);
    return problem;
}

static void test_wide_beam_preserves_result(void **state)
{
    (void)state;
    trellis_problem problem = generate_alignment_problem(300);
    const trellis_result expected = run_reference_recursions(&problem),
                         actual = run_trellis(&problem, 100, LARGE_MEMORY_LIMIT);
    assert_results_match(&problem, &actual, &expected, 2e-5);
    sn_arena_free(&problem.arena);
}

static void test_beam_can_prune_all_paths(void **state)
{
    (void)state;
    trellis_problem problem = generate_alignment_problem(300);
    problem.frame_count /= 2;
    assert_true(run_trellis(&problem, 50, LARGE_MEMORY_LIMIT).best == -INFINITY);
    assert_true(run_trellis(&problem, INFINITY, LARGE_MEMORY_LIMIT).best > -INFINITY);
    problem.frame_count = 0;
    assert_true(run_trellis(&problem, INFINITY, LARGE_MEMORY_LIMIT).total == -INFINITY);
    sn_arena_free(&problem.arena);
}

/* Within `single_level_limit` bytes, one level of checkpoints is sufficient. */
static void assert_checkpointing_matches(trellis_problem *problem, float beam,
                                         size_t single_level_limit)
{
    const size_t limits[] = {0, 3000, single_level_limit};
    const trellis_result expected = run_trellis(problem, beam, LARGE_MEMORY_LIMIT);
    assert_int_equal(problem->scored_frame_count, 3 * problem->frame_count);
    for (size_t i = 0; i < SN_COUNT(limits); i++) {
        problem->scored_frame_count = 0;
        const trellis_result actual = run_trellis(problem, beam, limits[i]);
        assert_results_match(problem, &actual, &expected, 0);
        assert_memory_equal(actual.path, expected.path, problem->frame_count * sizeof(uint32_t));
        assert_in_range(problem->scored_frame_count, 3 * problem->frame_count + 1,
                        (limits[i] == single_level_limit ? 5 : 13) * problem->frame_count);
    }
    sn_arena_free(&problem->arena);
}

static void test_checkpointed_trellis_matches_full_trellis(void **state)
{
    (void)state;
    trellis_problem chain = generate_alignment_problem(500),
                    ergodic = {.frame_count = 9000, .output_count = 9};
    assert_checkpointing_matches(&chain, 100, 40000);
    generate_graph(&ergodic, 11, 1, 4);
    generate_emissions(&ergodic, 4, 0);
    assert_checkpointing_matches(&ergodic, INFINITY, 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trellis_matches_path_enumeration),
        cmocka_unit_test(test_trellis_matches_reference_recursions),
        cmocka_unit_test(test_wide_beam_preserves_result),
        cmocka_unit_test(test_beam_can_prune_all_paths),
        cmocka_unit_test(test_checkpointed_trellis_matches_full_trellis),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
