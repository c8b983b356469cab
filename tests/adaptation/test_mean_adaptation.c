/* Mean adaptation on frames sampled from a model whose means have known offsets. */
#include "adaptation/mean_adaptation.h"
#include "support/toy_language.h"

constexpr uint32_t DIM = 6;
constexpr uint32_t ADAPTED_PHONE = 2;
/* For parameters that adaptation must not change. */
constexpr double UNCHANGED_TOLERANCE = 1e-6;

typedef struct {
    toy_language language; /* supplies the state tying and the random generator */
    sn_gmm_set gmm_set;    /* one Gaussian per tied state */
    sn_gmm_set state_gmm;
    sn_gmm_scorer scorer;
    sn_mean_adaptation adaptation;
} adaptation_fixture;

/* One word that consists of ADAPTED_PHONE. */
typedef struct {
    sn_alignment alignment;
    sn_floats features;
} aligned_utterance;

static void init_fixture(adaptation_fixture *fixture)
{
    *fixture = (adaptation_fixture){};
    toy_language_init(&fixture->language, 1, 1);
    const sn_tying *tying = &fixture->language.acoustic.tying;
    fixture->gmm_set =
        create_random_gmm_set(&fixture->language.random, DIM, tying->state_count, 1, 1);
    const uint32_t component_capacity = SN_MAX_COMPONENTS;
    require(sn_gmm_set_create(&fixture->state_gmm, DIM, 1, &component_capacity, nullptr));
    require(sn_gmm_scorer_quantize(&fixture->scorer, &fixture->gmm_set, nullptr, nullptr));
    /* The reference is the dequantized model, so that quantization error is not an offset. */
    sn_gmm_set_free(&fixture->gmm_set);
    require(sn_gmm_scorer_dequantize(&fixture->scorer, &fixture->gmm_set, nullptr));
    require(sn_mean_adaptation_start(&fixture->adaptation, &fixture->scorer, tying));
}

static void free_fixture(adaptation_fixture *fixture)
{
    sn_mean_adaptation_free(&fixture->adaptation);
    sn_gmm_scorer_free(&fixture->scorer);
    sn_gmm_set_free(&fixture->state_gmm);
    sn_gmm_set_free(&fixture->gmm_set);
    toy_language_free(&fixture->language);
}

static void free_utterance(aligned_utterance *utterance)
{
    SN_FREE_ARRAYS(&utterance->alignment.phones, &utterance->features);
}

/* The offset differs in sign and magnitude between dimensions. */
static float get_synthetic_offset(float scale, size_t dimension)
{
    return scale * ((float)dimension - 2.5f) / 2.5f;
}

/* Samples `frames_per_state` frames for each HMM state, from its first tied state. */
static aligned_utterance sample_utterance(adaptation_fixture *fixture, uint32_t frames_per_state,
                                          float offset_scale)
{
    const uint32_t *first_state =
        fixture->adaptation.tying->first_state + ADAPTED_PHONE * SN_HMM_STATES;
    aligned_utterance utterance = {};
    sn_aligned_phone phone = {.phone_instance = {.triphone = {.phone = ADAPTED_PHONE}}};
    for (size_t i = 0; i < SN_HMM_STATES; i++) {
        phone.states[i] = (uint16_t)first_state[i];
        phone.frame_counts[i] = frames_per_state;
        for (uint32_t t = 0; t < frames_per_state; t++) {
            float frame[SN_FEATURE_STRIDE] = {};
            sample_frame(&fixture->language.random, &fixture->gmm_set, first_state[i], frame);
            for (size_t d = 0; d < SN_FEATURE_STRIDE; d++)
                require(SN_PUSH(utterance.features,
                                d < DIM ? frame[d] + get_synthetic_offset(offset_scale, d) : 0));
        }
    }
    require(SN_PUSH(utterance.alignment.phones, phone));
    return utterance;
}

static void accumulate_utterance(adaptation_fixture *fixture, const aligned_utterance *utterance,
                                 float word_posterior, float sign)
{
    sn_mean_adaptation_accumulate(&fixture->adaptation, &fixture->state_gmm, &utterance->alignment,
                                  utterance->features.items, &word_posterior, sign);
}

/* Returns the adapted model, which the caller frees. */
static sn_gmm_set compute_adapted_gmms(adaptation_fixture *fixture)
{
    sn_gmm_set adapted;
    sn_mean_adaptation_apply(&fixture->adaptation);
    require(sn_gmm_scorer_dequantize(&fixture->adaptation.scorer, &adapted, nullptr));
    return adapted;
}

/* Returns the maximum absolute difference between two models' means. */
static double compute_max_mean_difference(const sn_gmm_set *first, const sn_gmm_set *second)
{
    double max_difference = 0;
    for (size_t i = 0; i < (size_t)sn_gmm_set_get_component_count(first) * DIM; i++)
        max_difference = fmax(max_difference, fabsf(first->means[i] - second->means[i]));
    return max_difference;
}

/* The phone's unseen tied states inherit the offset from their parent classes. */
static void test_adaptation_recovers_offset_of_one_phone(void **state)
{
    (void)state;
    adaptation_fixture fixture;
    init_fixture(&fixture);
    SN_AUTO(free_utterance) aligned_utterance utterance = sample_utterance(&fixture, 5000, 1);
    accumulate_utterance(&fixture, &utterance, 1, 1);
    sn_gmm_set adapted = compute_adapted_gmms(&fixture);
    const sn_tying *tying = fixture.adaptation.tying;
    const uint32_t first_state = tying->first_state[ADAPTED_PHONE * SN_HMM_STATES];
    const uint32_t end_state = tying->first_state[(ADAPTED_PHONE + 1) * SN_HMM_STATES];
    assert_true(end_state - first_state > SN_HMM_STATES);
    for (size_t s = 0; s < tying->state_count; s++) {
        const bool is_adapted = s >= first_state && s < end_state;
        for (size_t d = 0, i = s * DIM; d < DIM; d++, i++) {
            assert_near(adapted.means[i] - fixture.gmm_set.means[i],
                        is_adapted ? get_synthetic_offset(1, d) : 0,
                        is_adapted ? 0.08 : UNCHANGED_TOLERANCE);
            assert_near(adapted.variances[i], fixture.gmm_set.variances[i], UNCHANGED_TOLERANCE);
        }
    }
    sn_gmm_set_free(&adapted);
    free_fixture(&fixture);
}

static void test_prior_limits_offset_from_few_frames(void **state)
{
    (void)state;
    adaptation_fixture fixture;
    init_fixture(&fixture);
    SN_AUTO(free_utterance) aligned_utterance utterance = sample_utterance(&fixture, 3, 3);
    accumulate_utterance(&fixture, &utterance, 1, 1);
    sn_gmm_set adapted = compute_adapted_gmms(&fixture);
    const double max_offset = compute_max_mean_difference(&adapted, &fixture.gmm_set);
    assert_true(max_offset > 0.1 && max_offset < 0.6);
    sn_gmm_set_free(&adapted);
    free_fixture(&fixture);
}

static void test_word_with_zero_posterior_leaves_means_unchanged(void **state)
{
    (void)state;
    adaptation_fixture fixture;
    init_fixture(&fixture);
    SN_AUTO(free_utterance) aligned_utterance utterance = sample_utterance(&fixture, 200, 1);
    accumulate_utterance(&fixture, &utterance, 0, 1);
    sn_gmm_set adapted = compute_adapted_gmms(&fixture);
    assert_true(compute_max_mean_difference(&adapted, &fixture.gmm_set) < UNCHANGED_TOLERANCE);
    sn_gmm_set_free(&adapted);
    free_fixture(&fixture);
}

static void test_leave_one_out_matches_adaptation_without_utterance(void **state)
{
    (void)state;
    adaptation_fixture fixture;
    init_fixture(&fixture);
    SN_AUTO(free_utterance) aligned_utterance retained = sample_utterance(&fixture, 200, 1);
    SN_AUTO(free_utterance) aligned_utterance held_out = sample_utterance(&fixture, 200, -1);
    accumulate_utterance(&fixture, &retained, 1, 1);
    sn_gmm_set expected = compute_adapted_gmms(&fixture);
    accumulate_utterance(&fixture, &held_out, 0.8f, 1);
    sn_gmm_set combined = compute_adapted_gmms(&fixture);
    accumulate_utterance(&fixture, &held_out, 0.8f, -1);
    sn_gmm_set actual = compute_adapted_gmms(&fixture);
    assert_true(compute_max_mean_difference(&combined, &expected) > 0.5);
    assert_true(compute_max_mean_difference(&actual, &expected) < 0.005);
    sn_gmm_set_free(&expected);
    sn_gmm_set_free(&combined);
    sn_gmm_set_free(&actual);
    free_fixture(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_adaptation_recovers_offset_of_one_phone),
        cmocka_unit_test(test_prior_limits_offset_from_few_frames),
        cmocka_unit_test(test_word_with_zero_posterior_leaves_means_unchanged),
        cmocka_unit_test(test_leave_one_out_matches_adaptation_without_utterance),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
