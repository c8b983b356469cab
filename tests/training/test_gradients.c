/* Backpropagation and the objectives against finite differences and path enumeration. */
#include "support/random_network.h"
#include "training/neural/backpropagation.h"
#include "training/neural/objective.h"

enum { FRAME_COUNT = 12, ROW_COUNT = FRAME_COUNT * SN_SHARD_CHUNKS, OUTPUT_DIM = 32 };

/* Returns the sum of the reference outputs times `weights`. */
static double compute_reference_loss(const sn_activations *activations, const float *parameters,
                                     const float *weights)
{
    double loss = 0;
    for (size_t chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++) {
        output_rows outputs = {};
        compute_reference_outputs(
            activations->layout, parameters, activations->inputs + chunk * SN_NETWORK_INPUT_DIM,
            (size_t)SN_SHARD_CHUNKS * SN_NETWORK_INPUT_DIM, FRAME_COUNT, outputs);
        for (size_t t = 0; t < FRAME_COUNT; t++)
            for (size_t i = 0; i < OUTPUT_DIM; i++)
                loss += outputs[t][i] * weights[(t * SN_SHARD_CHUNKS + chunk) * OUTPUT_DIM + i];
    }
    return loss;
}

static void assert_gradient_matches(const sn_activations *activations, float *parameters,
                                    const float *weights, size_t index, float actual)
{
    const float value = parameters[index], above = value + 2e-6f, below = value - 2e-6f;
    parameters[index] = above;
    double difference = compute_reference_loss(activations, parameters, weights);
    parameters[index] = below;
    difference -= compute_reference_loss(activations, parameters, weights);
    parameters[index] = value;
    const double expected = difference / ((double)above - below);
    assert_near(actual, expected, 2e-3 * (1 + fabs(expected)));
}

static void test_gradient_of_every_layer_matches_finite_differences(void **)
{
    SN_AUTO_ARENA sn_arena arena = {};
    sn_random random = {3};
    senone_error error;
    sn_blas blas;
    sn_activations activations;
    const sn_network_layout layout = sn_network_compute_layout(&small_shape);
    float *parameters = create_parameters(&layout, &random, &arena);
    float *gradient = SN_NEW(&arena, float, layout.weight_count + layout.output_count);
    assert_ok(sn_blas_open(&blas, 1, &error), error);
    require(sn_activations_init(&activations, &layout, &blas, FRAME_COUNT, &arena));
    for (size_t i = 0; i < (size_t)ROW_COUNT * SN_NETWORK_INPUT_DIM; i++)
        activations.inputs[i] = (float)sn_random_normal(&random);
    sn_propagate_forward(&activations, parameters);
    float weights[ROW_COUNT * OUTPUT_DIM];
    double loss = 0;
    for (size_t i = 0; i < SN_COUNT(weights); i++) {
        weights[i] = (float)sn_random_normal(&random);
        loss += weights[i] * activations.outputs[i];
    }
    assert_near(loss, compute_reference_loss(&activations, parameters, weights), 1e-2);
    memcpy(activations.outputs, weights, sizeof weights);
    sn_propagate_backward(&activations, parameters, gradient);
    for (uint32_t l = 0; l < layout.layer_count; l++) {
        const sn_layer *layer = &layout.layers[l];
        for (int trial = 0; trial < (l % 2 ? 5 : 7); trial++) {
            const size_t index =
                trial < 5 ? layer->first_weight
                                + sn_random_below(&random, layer->input_dim * layer->output_dim)
                          : layout.weight_count + layer->first_output
                                + sn_random_below(&random, layer->output_dim);
            assert_gradient_matches(&activations, parameters, weights, index, gradient[index]);
        }
    }
}

enum {
    UNIT_COUNT = 3,
    SEQUENCE_FRAMES = 5,
    STRIDE = 16,
    SCORE_COUNT = SEQUENCE_FRAMES * SN_SHARD_CHUNKS * STRIDE
};

/* Units 1 and 2 share a loop state, and no arc leads from unit 1 to unit 0. */
static sn_unit units[UNIT_COUNT] = {{2, 0, 1, 0.5f}, {4, 2, 3, 0.3f}, {5, 4, 3, 0.2f}};
static sn_unit_arc arcs[] = {{0, 0.4f}, {2, 0.7f}, {0, 0.6f}, {2, 0.3f}, {1, 1}};
static const double arc_probabilities[UNIT_COUNT][UNIT_COUNT] = {
    {0.4, 0.6, 0}, {0, 0, 1}, {0.7, 0.3, 0}};
static float priors[STRIDE] = {0.1f, 0.3f, 0.2f, 0.3f, 0.1f};
static const sn_supervision supervision = {
    .unit_count = 3, .units = {0, 1, 2}, .first_frames = {-3, 2, 3}};

static double get_likelihood(const float *scores, size_t frame, uint32_t state)
{
    return exp((double)scores[frame * SN_SHARD_CHUNKS * STRIDE + state]);
}

/* Sums over every way to continue from `unit`, before `frame`, after any leak at that frame. */
static double enumerate_denominator(const float *scores, size_t frame, uint32_t unit)
{
    double total = 0;
    for (uint32_t move = 0; move <= UNIT_COUNT; move++) {
        const uint32_t next = move < UNIT_COUNT ? move : unit;
        const double weight = move < UNIT_COUNT
                                  ? arc_probabilities[unit][next]
                                        * get_likelihood(scores, frame, units[next].entry_state)
                                  : get_likelihood(scores, frame, units[unit].loop_state);
        if (frame + 1 == SEQUENCE_FRAMES)
            total += weight;
        for (uint32_t target = 0; frame + 1 < SEQUENCE_FRAMES && weight > 0 && target < UNIT_COUNT;
             target++)
            total += weight
                     * ((target == next ? 1.0 : 0.0)
                        + SN_LEAK_PROBABILITY * units[target].initial_probability)
                     * enumerate_denominator(scores, frame + 1, target);
    }
    return total;
}

/* Sums over the boundaries within one frame of those of `supervision`. */
static double enumerate_numerator(const float *scores)
{
    double total = 0;
    for (size_t second = 1; second <= 3; second++) {
        for (size_t third = SN_MAX(second + 1, (size_t)2); third <= 4; third++) {
            double likelihood = arc_probabilities[0][1] * arc_probabilities[1][2];
            for (size_t t = 0; t < SEQUENCE_FRAMES; t++) {
                const sn_unit *unit = &units[(t >= second) + (t >= third)];
                likelihood *= get_likelihood(
                    scores, t, t == second || t == third ? unit->entry_state : unit->loop_state);
            }
            total += likelihood;
        }
    }
    return total;
}

static double compute_reference_mmi(const float *scores)
{
    double objective = 0;
    for (size_t chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++, scores += STRIDE) {
        double denominator = 0;
        for (uint32_t unit = 0; unit < UNIT_COUNT; unit++)
            denominator += units[unit].initial_probability * enumerate_denominator(scores, 0, unit);
        objective += log(enumerate_numerator(scores) / denominator);
    }
    return objective;
}

static double compute_reference_cross_entropy(const float *scores)
{
    const uint32_t targets[SEQUENCE_FRAMES] = {1, 1, 2, 4, 3};
    double objective = 0;
    for (size_t chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++, scores += STRIDE) {
        for (size_t t = 0; t < SEQUENCE_FRAMES; t++) {
            double total = 0;
            for (uint32_t state = 0; state < STRIDE; state++)
                total += priors[state] * get_likelihood(scores, t, state);
            objective += log(priors[targets[t]] * get_likelihood(scores, t, targets[t]) / total);
        }
    }
    return objective;
}

static void assert_objective_matches(sn_objective_config config,
                                     double compute_reference(const float *))
{
    SN_AUTO_ARENA sn_arena arena = {};
    const sn_unit_graph graph = {.units = {.items = units, .count = UNIT_COUNT},
                                 .arcs = {.items = arcs, .count = SN_COUNT(arcs)},
                                 .state_priors = {.items = priors}};
    sn_objective objective;
    require(sn_objective_init(&objective, &graph, SEQUENCE_FRAMES, STRIDE, &arena));
    sn_random random = {5};
    float scores[SCORE_COUNT], gradient[SCORE_COUNT];
    sn_supervision supervisions[SN_SHARD_CHUNKS];
    for (size_t i = 0; i < SCORE_COUNT; i++)
        gradient[i] = scores[i] = (float)(2 * sn_random_normal(&random));
    for (size_t chunk = 0; chunk < SN_SHARD_CHUNKS; chunk++)
        supervisions[chunk] = supervision;
    const sn_objective_values values =
        sn_objective_evaluate(&objective, &config, supervisions, gradient);
    assert_near(config.mmi_weight > 0 ? values.mmi : values.cross_entropy,
                compute_reference(scores), 1e-3);
    for (int trial = 0; trial < 40; trial++) {
        const size_t i = (size_t)sn_random_below(&random, SCORE_COUNT / STRIDE) * STRIDE
                         + sn_random_below(&random, 6);
        scores[i] += 0.01f;
        double difference = compute_reference(scores);
        scores[i] -= 0.02f;
        difference -= compute_reference(scores);
        scores[i] += 0.01f;
        assert_near(gradient[i], difference / 0.02, 1e-3);
    }
    for (size_t i = 0; i < SCORE_COUNT; i++) /* the outputs of a network that has diverged */
        scores[i] = NAN;
    assert_true(
        isnan(sn_objective_evaluate(&objective, &config, supervisions, scores).cross_entropy));
}

static void test_objectives_match_path_enumeration_at_every_simd_level(void **)
{
    const sn_simd_level best_level = sn_simd_get_best_level();
    for (int level = 0; level <= (int)best_level; level++) {
        setenv("SENONE_CPU", sn_simd_get_level_name((sn_simd_level)level), 1);
        assert_objective_matches((sn_objective_config){.mmi_weight = 1, .tolerance = 1},
                                 compute_reference_mmi);
        assert_objective_matches((sn_objective_config){.cross_entropy_weight = 1},
                                 compute_reference_cross_entropy);
    }
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gradient_of_every_layer_matches_finite_differences),
        cmocka_unit_test(test_objectives_match_path_enumeration_at_every_simd_level)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
