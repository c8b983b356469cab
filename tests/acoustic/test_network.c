/* 8-bit network inference against a direct evaluation, and the network's sections. */
#include "acoustic/neural/network_scorer.h"
#include "support/random_network.h"

enum { MAX_INPUT_FRAMES = MAX_OUTPUT_FRAMES * SN_SUBSAMPLING, STATE_COUNT = 21 };

typedef struct {
    sn_arena arena;
    sn_neural_network network;
    float *parameters;
    float features[MAX_INPUT_FRAMES][SN_FEATURE_STRIDE];
} network_fixture;

static void init_fixture(network_fixture *fixture)
{
    sn_random random = {7};
    const sn_network_layout layout = sn_network_compute_layout(&small_shape);
    fixture->parameters = create_parameters(&layout, &random, &fixture->arena);
    require(sn_network_quantize(&fixture->network, &small_shape, fixture->parameters));
    for (size_t t = 0; t < MAX_INPUT_FRAMES; t++)
        for (size_t band = 0; band < SN_NETWORK_BANDS; band++)
            fixture->features[t][band] = (float)sn_random_normal(&random);
}

static void free_fixture(network_fixture *fixture)
{
    sn_network_free(&fixture->network);
    sn_arena_free(&fixture->arena);
}

typedef int16_t cost_rows[MAX_OUTPUT_FRAMES][STATE_COUNT];

static size_t score_utterance(const network_fixture *fixture, size_t frame_count, size_t chunk_size,
                              cost_rows costs)
{
    SN_AUTO(sn_scoring_free) sn_scoring_session session = {};
    require(sn_scoring_start(&session, sn_scorer_from_network(&fixture->network)));
    size_t output_count = 0;
    for (size_t fed_count = 0; fed_count < frame_count;) {
        fed_count += sn_scoring_accept_frames(&session, fixture->features[fed_count],
                                              SN_MIN(chunk_size, frame_count - fed_count));
        for (size_t row_count;
             (row_count = sn_scoring_next_block(&session, fed_count == frame_count));) {
            int16_t block[STATE_COUNT][SN_BLOCK_FRAMES];
            sn_scoring_score_states(&session, 0, STATE_COUNT, (int16_t *)block);
            for (size_t row = 0; row < row_count; row++, output_count++)
                for (size_t state = 0; state < STATE_COUNT; state++)
                    costs[output_count][state] = block[state][row];
        }
    }
    return output_count;
}

/* Returns the largest error in nats of the network's output. */
static double measure_max_error(const network_fixture *fixture, const float *parameters,
                                size_t frame_count)
{
    static float spliced[MAX_OUTPUT_FRAMES][SN_NETWORK_SPLICE][SN_NETWORK_BANDS];
    cost_rows actual = {};
    output_rows expected = {};
    const size_t output_count = score_utterance(fixture, frame_count, frame_count, actual);
    assert_int_equal(output_count, (frame_count + 2) / 3);
    for (int t = 0; t < (int)output_count; t++)
        for (int i = 0; i < SN_NETWORK_SPLICE; i++)
            memcpy(spliced[t][i],
                   fixture->features[SN_CLAMP(3 * t - 3 + i, 0, (int)frame_count - 1)],
                   sizeof spliced[t][i]);
    compute_reference_outputs(&fixture->network.layout, parameters, (const float *)spliced,
                              SN_NETWORK_INPUT_DIM, output_count, expected);
    double max_error = 0;
    for (size_t t = 0; t < output_count; t++) {
        double best = -INFINITY;
        for (size_t state = 0; state < STATE_COUNT; state++)
            best = fmax(best, expected[t][state]);
        for (size_t state = 0; state < STATE_COUNT; state++)
            max_error = fmax(max_error, fabs(best - expected[t][state]
                                             - (float)actual[t][state]
                                                   / (SN_NETWORK_SCORE_SCALE * SN_COST_SCALE)));
    }
    return max_error;
}

static void test_quantized_scores_match_reference_at_every_simd_level(void **)
{
    static network_fixture fixture;
    init_fixture(&fixture);
    const sn_network_layout *layout = &fixture.network.layout;
    float *rounded = SN_NEW(&fixture.arena, float, layout->weight_count + layout->output_count);
    require(rounded);
    sn_network_dequantize(&fixture.network, rounded);
    const sn_simd_level best_level = sn_simd_get_best_level();
    for (int level = 0; level <= (int)best_level; level++) {
        setenv("SENONE_CPU", sn_simd_get_level_name((sn_simd_level)level), 1);
        const size_t frame_counts[] = {1, 3, 4, 50, 51, 52, 99, 100, 148, MAX_INPUT_FRAMES};
        for (size_t i = 0; i < SN_COUNT(frame_counts); i++) {
            assert_near(measure_max_error(&fixture, rounded, frame_counts[i]), 0, 0.015);
            assert_near(measure_max_error(&fixture, fixture.parameters, frame_counts[i]), 0, 0.2);
        }
    }
    free_fixture(&fixture);
}

static void test_scores_are_independent_of_chunk_size(void **)
{
    static network_fixture fixture;
    init_fixture(&fixture);
    cost_rows expected = {};
    score_utterance(&fixture, 233, 233, expected);
    for (size_t chunk_size = 1; chunk_size < 120; chunk_size += 1 + chunk_size / 3) {
        cost_rows actual = {};
        assert_int_equal(score_utterance(&fixture, 233, chunk_size, actual), 78);
        assert_memory_equal(actual, expected, sizeof expected);
    }
    free_fixture(&fixture);
}

static bool can_load(const sn_neural_network *network, uint32_t state_count)
{
    senone_error error;
    sn_container_writer writer = {};
    sn_network_store(network, &writer);
    assert_ok(sn_container_write(&writer, test_get_path("network"), &error), error);
    SN_AUTO(sn_container_close) sn_container container = {};
    assert_ok(sn_container_open(&container, test_get_path("network"), &error), error);
    sn_neural_network loaded = {};
    if (sn_network_load_mapped(&loaded, &container, state_count, &error)) {
        assert_memory_equal(loaded.weights, network->weights, network->layout.weight_count);
        return true;
    }
    assert_contains(error.message, "network");
    return false;
}

static void test_malformed_sections_are_rejected(void **)
{
    static network_fixture fixture;
    init_fixture(&fixture);
    assert_true(can_load(&fixture.network, STATE_COUNT));
    assert_false(can_load(&fixture.network, STATE_COUNT + 1));
    sn_neural_network malformed[8];
    for (size_t i = 0; i < SN_COUNT(malformed); i++)
        malformed[i] = fixture.network;
    malformed[0].layout.shape.hidden_dim = 40;
    malformed[1].layout.shape.bottleneck_dim = 1u << 31;
    malformed[2].layout.shape.embedding_dim = 0;
    malformed[3].layout.shape.block_count = SN_MAX_BLOCKS + 1;
    malformed[4].layout.shape.left_dilation[0] = SN_MAX_DILATION + 1;
    malformed[5].layout.shape.right_dilation[0] = SN_MAX_DILATION; /* the total is too large */
    malformed[6].layout.weight_count--;
    malformed[7].layout.output_count--;
    for (size_t i = 0; i < SN_COUNT(malformed); i++)
        assert_false(can_load(&malformed[i], STATE_COUNT));
    ((float *)fixture.network.scales)[5] = NAN;
    assert_false(can_load(&fixture.network, STATE_COUNT));
    free_fixture(&fixture);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_quantized_scores_match_reference_at_every_simd_level),
        cmocka_unit_test(test_scores_are_independent_of_chunk_size),
        cmocka_unit_test(test_malformed_sections_are_rejected)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
