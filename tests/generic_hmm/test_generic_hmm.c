/* Tests the HMM API against path enumeration and on synthetic data. */
#include "support/support.h"

#include "base/random.h"
#include "base/simd.h"
#include "generic_hmm/model.h"

#include <string.h>

enum { MAX_STATES = 4, MAX_STEPS = 6 };

static senone_error error;

/* Parses JSON written with single quotes, which need no escaping in C strings. */
static senone_hmm *parse_model(const char *text)
{
    char *json = strdup(text);
    require(json);
    for (char *c = json; (c = strchr(c, '\''));)
        *c = '"';
    senone_hmm *hmm = senone_hmm_parse(json, &error);
    free(json);
    assert_ok(hmm, error);
    return hmm;
}

static senone_hmm_sequence *sample_sequences(const senone_hmm *hmm, size_t sequence_count,
                                             size_t length, uint64_t seed, sn_arena *arena)
{
    senone_hmm_sequence *sequences = SN_NEW(arena, senone_hmm_sequence, sequence_count);
    require(sequences);
    for (size_t i = 0; i < sequence_count; i++) {
        senone_hmm_sample_buffer buffer = {.capacity = length,
                                           .symbols = SN_NEW(arena, uint32_t, length),
                                           .values =
                                               SN_NEW(arena, float, (length * hmm->dimension))};
        assert_ok(senone_hmm_sample(hmm, &seed, &buffer, &error), error);
        sequences[i] = (senone_hmm_sequence){
            .length = buffer.length, .symbols = buffer.symbols, .values = buffer.values};
    }
    return sequences;
}

static double *get_transitions(const senone_hmm *hmm, size_t from)
{
    return sn_hmm_get_transitions(hmm, &hmm->parameters.tables, from);
}

static double *get_emissions(const senone_hmm *hmm, size_t state)
{
    return sn_hmm_get_emissions(hmm, &hmm->parameters.tables, state);
}

static void perturb_row(double *row, size_t count, sn_random *random)
{
    for (size_t i = 0; i < count; i++)
        row[i] *= 0.05 + sn_random_uniform(random);
    sn_hmm_normalize_row(row, count);
}

static senone_hmm *create_random_model(uint32_t seed)
{
    const uint32_t state_count = 1 + seed % MAX_STATES;
    const char *final = "", *output = "";
    for (uint32_t s = 0; s < state_count; s++) {
        final = test_format("%s%s0.1", final, s ? "," : "");
        output = test_format(
            "%s%s%s", output, s ? "," : "",
            seed & 4 ? "[0.2, 0.3, 0.5]"
            : s % 2  ? test_format("{'mean': [%u, -1], 'variance': [0.5, 2]}", s)
                     : test_format("[{'weight': 0.3, 'mean': [%u, 0], 'variance': [1, 0.3]},"
                                   " {'weight': 0.7, 'mean': [-1, %u], 'variance': [2, 1]}]",
                                   s, s + 1));
    }
    senone_hmm *hmm =
        parse_model(test_format("{'states': %u, 'transitions': '%s', %s %s: [%s]}", state_count,
                                seed & 8 ? "ergodic" : "left-to-right",
                                seed & 16 ? test_format("'final': [%s],", final) : "",
                                seed & 4 ? "'symbols': 3, 'emissions'" : "'mixtures'", output));
    sn_random random = {seed};
    perturb_row(hmm->parameters.tables.initial, state_count, &random);
    for (uint32_t s = 0; s < state_count; s++) {
        perturb_row(get_transitions(hmm, s), state_count + 1, &random);
        perturb_row(get_emissions(hmm, s), hmm->symbols.count, &random);
    }
    return hmm;
}

static double compute_output_probability(const senone_hmm *hmm, const senone_hmm_sequence *sequence,
                                         size_t t, uint32_t state)
{
    if (!hmm->dimension)
        return get_emissions(hmm, state)[sequence->symbols[t]];
    const sn_gmm_set *gmm_set = &hmm->parameters.gmm_set;
    double sum = 0;
    for (size_t k = gmm_set->first_component[state]; k < gmm_set->first_component[state + 1]; k++) {
        double density = gmm_set->weights[k];
        for (size_t d = 0; d < gmm_set->dim; d++) {
            const double difference =
                sequence->values[t * gmm_set->dim + d] - gmm_set->means[k * gmm_set->dim + d];
            const double variance = gmm_set->variances[k * gmm_set->dim + d];
            density *= exp(-difference * difference / (2 * variance)) / sqrt(2 * M_PI * variance);
        }
        sum += density;
    }
    return sum;
}

static double compute_joint_probability(const senone_hmm *hmm, const senone_hmm_sequence *sequence,
                                        const uint32_t *path)
{
    double p = hmm->has_final_probabilities
                   ? get_transitions(hmm, path[sequence->length - 1])[hmm->states.count]
                   : 1;
    for (size_t t = 0; t < sequence->length; t++)
        p *= (t ? get_transitions(hmm, path[t - 1]) : hmm->parameters.tables.initial)[path[t]]
             * compute_output_probability(hmm, sequence, t, path[t]);
    return p;
}

typedef struct {
    uint32_t state_count;
    size_t step_count;
    double total, best, posteriors[MAX_STEPS][MAX_STATES], arcs[MAX_STATES][MAX_STATES + 1];
} path_stats;

static path_stats enumerate_paths(const senone_hmm *hmm, const senone_hmm_sequence *sequence)
{
    path_stats expected = {.state_count = hmm->states.count};
    uint32_t path[MAX_STEPS + 1] = {};
    require(sequence->length > 0 && sequence->length <= MAX_STEPS);
    while (path[sequence->length] == 0) {
        const double p = compute_joint_probability(hmm, sequence, path);
        expected.total += p;
        expected.best = fmax(expected.best, p);
        for (size_t t = 0; t < sequence->length; t++) {
            expected.posteriors[t][path[t]] += p;
            if (t + 1 < sequence->length || hmm->has_final_probabilities)
                expected
                    .arcs[path[t]][t + 1 < sequence->length ? path[t + 1] : expected.state_count] +=
                    p;
        }
        for (size_t t = 0; ++path[t] == expected.state_count && t < sequence->length; t++)
            path[t] = 0;
    }
    return expected;
}

static void check_posteriors(void *context, size_t sequence, size_t step, const float *posteriors)
{
    path_stats *expected = context;
    require(sequence == 0 && step == expected->step_count++);
    for (uint32_t s = 0; s < expected->state_count; s++)
        assert_near(posteriors[s], expected->posteriors[step][s] / expected->total, 2e-6);
}

static void assert_inference_matches_path_enumeration(void)
{
    for (uint32_t seed = 0; seed < 160; seed++) {
        SN_AUTO_ARENA sn_arena arena = {};
        senone_hmm *hmm = create_random_model(seed);
        const senone_hmm_sequence *sequence = sample_sequences(hmm, 1, 2 + seed / 32, seed, &arena);
        path_stats expected = enumerate_paths(hmm, sequence);
        double score;
        uint32_t path[MAX_STEPS];
        assert_ok(senone_hmm_likelihood(hmm, sequence, 1, nullptr, &score, &error), error);
        assert_near(score, log(expected.total), 1e-5);
        assert_ok(senone_hmm_decode(hmm, sequence, 1, nullptr, path, &score, &error), error);
        assert_near(score, log(expected.best), 1e-5);
        assert_near(compute_joint_probability(hmm, sequence, path) / expected.best, 1, 1e-5);
        assert_ok(senone_hmm_posteriors(hmm, sequence, 1, nullptr, check_posteriors, &expected,
                                        &score, &error),
                  error);
        assert_near(score, log(expected.total), 1e-5);
        assert_int_equal(expected.step_count, sequence->length);

        senone_hmm_options single_iteration = senone_hmm_defaults();
        single_iteration.iterations = 1;
        assert_ok(
            senone_hmm_train(hmm, sequence, 1, &single_iteration, &(senone_hmm_fit){}, &error),
            error);
        for (uint32_t from = 0; from < expected.state_count; from++)
            if (sn_hmm_normalize_row(expected.arcs[from], expected.state_count + 1)
                > 1e-9 * expected.total)
                for (uint32_t to = 0; to <= expected.state_count; to++)
                    assert_near(get_transitions(hmm, from)[to], expected.arcs[from][to], 1e-5);
        senone_hmm_free(hmm);
    }
}

static void test_inference_matches_path_enumeration(void **state)
{
    (void)state;
    const sn_simd_level best_level = sn_simd_get_best_level();
    /* The last iteration restores the initial level for the other tests. */
    for (sn_simd_level level = SN_SIMD_BASELINE; level <= best_level; level++) {
        setenv("SENONE_CPU", sn_simd_get_level_name(level), 1);
        assert_inference_matches_path_enumeration();
    }
}

static void test_training_never_decreases_likelihood(void **state)
{
    (void)state;
    senone_hmm_options single_iteration = senone_hmm_defaults();
    single_iteration.iterations = 1;
    for (uint32_t seed = 0; seed < 32; seed++) {
        SN_AUTO_ARENA sn_arena arena = {};
        senone_hmm *source = create_random_model(seed ^ 3), *hmm = create_random_model(seed + 32);
        const senone_hmm_sequence *data = sample_sequences(source, 20, 30, seed, &arena);
        double scores[20], previous = 0;
        assert_ok(senone_hmm_likelihood(hmm, data, 20, nullptr, scores, &error), error);
        for (size_t i = 0; i < 20; i++)
            previous += scores[i];
        const double first = previous;
        for (int iteration = 0; iteration < 25; iteration++) {
            senone_hmm_fit fit;
            assert_ok(senone_hmm_train(hmm, data, 20, &single_iteration, &fit, &error), error);
            /* The tolerance is the precision of a float. */
            assert_true(fit.log_likelihood >= previous - 2e-7 * fabs(previous));
            previous = fit.log_likelihood;
        }
        assert_true(previous > first);
        senone_hmm_free(source);
        senone_hmm_free(hmm);
    }
}

static senone_hmm *train_model(const senone_hmm *ground_truth, const char *untrained_json,
                               uint32_t thread_count)
{
    SN_AUTO_ARENA sn_arena arena = {};
    senone_hmm *hmm = parse_model(untrained_json);
    senone_hmm_options options = senone_hmm_defaults();
    options.restarts = 2;
    options.threads = thread_count;
    senone_hmm_fit fit;
    assert_ok(senone_hmm_train(hmm, sample_sequences(ground_truth, 500, 40, 7, &arena), 500,
                               &options, &fit, &error),
              error);
    assert_true(fit.converged);
    return hmm;
}

static void test_training_recovers_discrete_model(void **state)
{
    (void)state;
    senone_hmm *ground_truth =
        parse_model("{'states': 3, 'symbols': 4, 'initial': [0.6, 0.3, 0.1],"
                    "'transitions': [[0.9, 0.1, 0], [0, 0.8, 0.2], [0.2, 0.1, 0.7]],"
                    "'emissions': [[0.8, 0.1, 0, 0.1], [0, 0.7, 0.1, 0.2],"
                    "              [0.1, 0, 0.9, 0]]}");
    senone_hmm *hmm = train_model(ground_truth, "{'states': 3, 'symbols': 4}", 1);
    uint32_t match[3] = {}; /* match[i] is the state most likely to emit symbol i */
    for (uint32_t i = 0; i < 3; i++)
        for (uint32_t s = 0; s < 3; s++)
            match[i] = get_emissions(hmm, s)[i] > get_emissions(hmm, match[i])[i] ? s : match[i];
    for (uint32_t i = 0; i < 3; i++) {
        assert_near(hmm->parameters.tables.initial[match[i]],
                    ground_truth->parameters.tables.initial[i], 0.07);
        for (uint32_t j = 0; j < 3; j++)
            assert_near(get_transitions(hmm, match[i])[match[j]],
                        get_transitions(ground_truth, i)[j], 0.025);
        for (uint32_t symbol = 0; symbol < 4; symbol++)
            assert_near(get_emissions(hmm, match[i])[symbol],
                        get_emissions(ground_truth, i)[symbol], 0.025);
    }
    senone_hmm_free(ground_truth);
    senone_hmm_free(hmm);
}

static void test_training_recovers_mixtures_on_any_thread_count(void **state)
{
    (void)state;
    senone_hmm *ground_truth = parse_model(
        "{'states': 2, 'initial': [1, 0], 'transitions': [[0.95, 0.05], [0, 1]], 'mixtures': ["
        "[{'weight': 0.3, 'mean': [1000, 0], 'variance': [1, 0.5]},"
        " {'weight': 0.7, 'mean': [1005, 1], 'variance': [0.5, 1]}],"
        "[{'weight': 0.6, 'mean': [1001, 6], 'variance': [1, 1]},"
        " {'weight': 0.4, 'mean': [1008, 7], 'variance': [2, 0.5]}]]}");
    const char *untrained_json =
        "{'states': 2, 'transitions': 'left-to-right', 'dimension': 2, 'components': 2}";
    senone_hmm *hmm = train_model(ground_truth, untrained_json, 1),
               *threaded = train_model(ground_truth, untrained_json, 3);
    const sn_gmm_set *actual = &hmm->parameters.gmm_set,
                     *expected = &ground_truth->parameters.gmm_set;
    assert_near(get_transitions(hmm, 0)[1], 0.05, 0.01);
    assert_true(get_transitions(hmm, 1)[0] == 0);
    for (size_t k = 0; k < 4; k++) {
        const size_t first = k / 2 * 2,
                     matching_component =
                         k ^ (actual->means[first * 2] > actual->means[first * 2 + 2]);
        assert_near(actual->weights[matching_component], expected->weights[k], 0.02);
        for (size_t d = 0; d < 2; d++) {
            assert_near(actual->means[matching_component * 2 + d], expected->means[k * 2 + d], 0.1);
            assert_near(actual->variances[matching_component * 2 + d]
                            / expected->variances[k * 2 + d],
                        1, 0.1);
        }
    }
    assert_memory_equal(actual->variances, threaded->parameters.gmm_set.variances,
                        8 * sizeof(float));
    assert_memory_equal(get_transitions(hmm, 0), get_transitions(threaded, 0), 6 * sizeof(double));
    senone_hmm_free(ground_truth);
    senone_hmm_free(hmm);
    senone_hmm_free(threaded);
}

/* The textbook scaled forward pass, in doubles, for two states. */
static double run_scaled_forward(const senone_hmm *hmm, const senone_hmm_sequence *sequence)
{
    double prior[2] = {hmm->parameters.tables.initial[0], hmm->parameters.tables.initial[1]};
    double total = 0;
    for (size_t t = 0; t < sequence->length; t++) {
        const double a = prior[0] * get_emissions(hmm, 0)[sequence->symbols[t]];
        const double b = prior[1] * get_emissions(hmm, 1)[sequence->symbols[t]];
        total += log(a + b);
        for (size_t to = 0; to < 2; to++)
            prior[to] =
                (a * get_transitions(hmm, 0)[to] + b * get_transitions(hmm, 1)[to]) / (a + b);
    }
    return total;
}

static void test_long_sequence_runs_within_memory_limit(void **state)
{
    (void)state;
    enum { STEPS = 10000000 };
    SN_AUTO_ARENA sn_arena arena = {};
    senone_hmm *hmm =
        parse_model("{'states': 2, 'symbols': 2, 'transitions': [[0.9, 0.1], [0.3, 0.7]],"
                    " 'emissions': [[0.8, 0.2], [0.1, 0.9]]}");
    const senone_hmm_sequence *sequence = sample_sequences(hmm, 1, STEPS, 1, &arena);
    uint32_t *path = SN_NEW(&arena, uint32_t, STEPS);
    require(path);
    senone_hmm_options options = senone_hmm_defaults();
    options.memory_limit = 1 << 20;
    double total, best, path_score = log(0.5);
    assert_ok(senone_hmm_likelihood(hmm, sequence, 1, &options, &total, &error), error);
    assert_near(total / run_scaled_forward(hmm, sequence), 1, 5e-7);
    assert_ok(senone_hmm_decode(hmm, sequence, 1, &options, path, &best, &error), error);
    for (size_t t = 0; t < STEPS; t++)
        path_score += log(get_emissions(hmm, path[t])[sequence->symbols[t]]
                          * (t ? get_transitions(hmm, path[t - 1])[path[t]] : 1));
    assert_near(best / path_score, 1, 5e-7);
    senone_hmm_free(hmm);
}

static bool cancel_after_start(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage;
    return fraction == 0;
}

static void test_failed_training_preserves_model(void **state)
{
    (void)state;
    senone_hmm *hmm = parse_model("{'states': 1, 'symbols': 2, 'emissions': [[0.25, 0.75]]}");
    const senone_hmm_sequence valid = {.length = 2, .symbols = (uint32_t[]){0, 0}};
    const senone_hmm_sequence invalid = {.length = 2, .symbols = (uint32_t[]){0, 2}};
    senone_hmm_fit fit;
    assert_false(senone_hmm_train(hmm, &invalid, 1, nullptr, &fit, &error));
    assert_int_equal(error.status, SENONE_ERROR_ARGUMENT);
    assert_contains(error.message, "sequence 1: symbols[1] is 2; expected less than 2");
    senone_hmm_options options = senone_hmm_defaults();
    options.observer = &(senone_observer){.progress = cancel_after_start};
    assert_false(senone_hmm_train(hmm, &valid, 1, &options, &fit, &error));
    assert_int_equal(error.status, SENONE_ERROR_CANCELLED);
    assert_true(get_emissions(hmm, 0)[0] == 0.25);
    senone_hmm_free(hmm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_inference_matches_path_enumeration),
        cmocka_unit_test(test_training_never_decreases_likelihood),
        cmocka_unit_test(test_training_recovers_discrete_model),
        cmocka_unit_test(test_training_recovers_mixtures_on_any_thread_count),
        cmocka_unit_test(test_long_sequence_runs_within_memory_limit),
        cmocka_unit_test(test_failed_training_preserves_model),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
