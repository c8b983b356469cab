#include "acoustic/acoustic_model.h"

#include "acoustic/gmm/residual_scorer.h"

#include <math.h>
#include <string.h>

static const char group[] = "acoustic", neural_group[] = "neural",
                  neural_tying_group[] = "neural_tying";

sn_scorer sn_acoustic_model_get_scorer(const sn_acoustic_model *model)
{
    return sn_acoustic_model_is_neural(model) ? sn_scorer_from_network(&model->network)
                                              : sn_scorer_from_linked_gmm(&model->si_scorer);
}

sn_phone_hmm sn_acoustic_model_get_phone_hmm(const sn_acoustic_model *model, sn_triphone triphone)
{
    sn_phone_hmm hmm = {};
    sn_tying_get_states(&model->tying, triphone, hmm.states);
    if (!model->exit_costs)
        return hmm;
    for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES; hmm_state_index++)
        hmm.transition_cost =
            (int16_t)(hmm.transition_cost + model->exit_costs[hmm.states[hmm_state_index]]);
    return hmm;
}

int32_t sn_acoustic_model_expand_pronunciation(const sn_acoustic_model *model,
                                               const uint8_t *phones, size_t phone_count,
                                               uint8_t left_phone, uint8_t right_phone,
                                               uint16_t *states)
{
    int32_t transition_cost = 0;
    for (size_t i = 0; i < phone_count; i++) {
        const sn_triphone triphone = {
            .phone = phones[i],
            .context = {[SN_QUESTION_LEFT] = i > 0 ? phones[i - 1] : left_phone,
                        [SN_QUESTION_RIGHT] = i + 1 < phone_count ? phones[i + 1] : right_phone,
                        [SN_QUESTION_POSITION] = sn_get_word_position(i, phone_count)}};
        const sn_phone_hmm hmm = sn_acoustic_model_get_phone_hmm(model, triphone);
        memcpy(states + i * SN_HMM_STATES, hmm.states, sizeof hmm.states);
        transition_cost += hmm.transition_cost;
    }
    return transition_cost;
}

void sn_acoustic_model_store(const sn_acoustic_model *model, sn_container_writer *writer)
{
    if (sn_acoustic_model_is_neural(model)) {
        sn_container_add(writer, neural_group, "features", model->feature_config, 1,
                         sizeof *model->feature_config);
        sn_tying_store(&model->tying, writer, neural_tying_group);
        sn_network_store(&model->network, writer);
        return;
    }
    const sn_fmllr_basis *basis = &model->fmllr_basis;
    sn_container_add(writer, group, "features", model->feature_config, 1,
                     sizeof *model->feature_config);
    sn_container_add(writer, group, "leave_cost", model->exit_costs, model->tying.state_count,
                     sizeof *model->exit_costs);
    sn_container_add(writer, group, "basis", basis->basis_matrices,
                     basis->matrix_count
                         * sn_fmllr_basis_get_stride(model->feature_config->projection.dim),
                     sizeof(float));
    sn_container_add(writer, group, "basis_inertia", basis->prior_counts, basis->matrix_count,
                     sizeof(float));
    sn_tying_store(&model->tying, writer, "tying");
    sn_gmm_scorer_store(&model->si_scorer, writer, "independent");
    sn_gmm_scorer_store(&model->sat_scorer, writer, "adapted");
    sn_residual_scorer_store(&model->si_scorer, writer, "independent_links");
    sn_residual_scorer_store(&model->sat_scorer, writer, "adapted_links");
}

/* Returns false for NaN too. The bound keeps the squared features within the range of a float. */
static bool is_array_within_bounds(const float *values, size_t count)
{
    uint32_t violations = 0;
    for (size_t i = 0; i < count; i++)
        violations |= !(fabsf(values[i]) < 1e9f);
    return !violations;
}

static bool has_bounded_values(const sn_feature_config *feature_config)
{
    const sn_projection *projection = &feature_config->projection;
    bool ok = is_array_within_bounds(feature_config->prior_mean, projection->cepstrum_count)
              && is_array_within_bounds(projection->offset, projection->dim);
    for (uint32_t row = 0; ok && row < SN_SPLICE_WIDTH * projection->cepstrum_count; row++)
        ok = is_array_within_bounds(projection->weight[row], projection->dim);
    return ok;
}

static bool is_valid_feature_config(const sn_feature_config *feature_config)
{
    return sn_mfcc_config_is_valid(&feature_config->mfcc)
           && feature_config->projection.cepstrum_count == feature_config->mfcc.cepstrum_count
           && feature_config->projection.dim >= SN_MIN_FEATURES
           && feature_config->projection.dim <= SN_MAX_FEATURES
           && has_bounded_values(feature_config);
}

bool sn_acoustic_model_load_mapped(sn_acoustic_model *model, const sn_container *container,
                                   uint32_t phone_count, senone_error *error)
{
    *model =
        (sn_acoustic_model){.feature_config = sn_container_find_exact_section(
                                container, group, "features", sizeof *model->feature_config, 1)};
    if (!model->feature_config || !is_valid_feature_config(model->feature_config))
        return sn_fail_corrupt_model(error, group);
    if (!sn_tying_load_mapped(&model->tying, container, "tying", phone_count, error))
        return false;
    const uint32_t dim = model->feature_config->projection.dim,
                   state_count = model->tying.state_count;
    size_t basis_count;
    model->exit_costs = sn_container_find_exact_section(container, group, "leave_cost",
                                                        sizeof(int16_t), state_count);
    model->fmllr_basis.prior_counts =
        sn_container_find_section(container, group, "basis_inertia", sizeof(float), &basis_count);
    model->fmllr_basis.basis_matrices = sn_container_find_exact_section(
        container, group, "basis", sn_fmllr_basis_get_stride(dim) * sizeof(float), basis_count);
    model->fmllr_basis.matrix_count = (uint32_t)basis_count;
    if (!model->exit_costs || !model->fmllr_basis.prior_counts || !model->fmllr_basis.basis_matrices
        || basis_count > SN_MAX_BASIS_MATRICES)
        return sn_fail_corrupt_model(error, group);
    return sn_gmm_scorer_load_mapped(&model->si_scorer, container, "independent", dim, state_count,
                                     error)
           && sn_gmm_scorer_load_mapped(&model->sat_scorer, container, "adapted", dim, state_count,
                                        error)
           && sn_residual_scorer_load_mapped(&model->si_scorer, container, "independent_links",
                                             error)
           && sn_residual_scorer_load_mapped(&model->sat_scorer, container, "adapted_links", error);
}

bool sn_acoustic_model_load_mapped_neural(sn_acoustic_model *model, const sn_container *container,
                                          uint32_t phone_count, senone_error *error)
{
    *model = (sn_acoustic_model){
        .feature_config = sn_container_find_exact_section(container, neural_group, "features",
                                                          sizeof *model->feature_config, 1)};
    if (!model->feature_config || !is_valid_feature_config(model->feature_config)
        || model->feature_config->projection.dim != SN_NETWORK_BANDS)
        return sn_fail_corrupt_model(error, neural_group);
    return sn_tying_load_mapped(&model->tying, container, neural_tying_group, phone_count, error)
           && sn_network_load_mapped(&model->network, container, model->tying.state_count, error);
}
