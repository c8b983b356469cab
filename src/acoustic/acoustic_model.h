/* An acoustic model: feature configuration, decision trees, and either GMMs or a network. */
#ifndef SN_ACOUSTIC_ACOUSTIC_MODEL_H
#define SN_ACOUSTIC_ACOUSTIC_MODEL_H

#include "acoustic/neural/network_scorer.h"
#include "acoustic/transform.h"
#include "acoustic/tying.h"

/* Feature extraction settings. Stored in models. */
typedef struct {
    sn_mfcc_config mfcc;
    float prior_mean[SN_MAX_CEPSTRA]; /* prior for CMN */
    sn_projection projection;
} sn_feature_config;

static_assert(sizeof(sn_feature_config) == 41808);
static_assert(offsetof(sn_feature_config, mfcc) == 0);
static_assert(offsetof(sn_feature_config, prior_mean) == 40);
static_assert(offsetof(sn_feature_config, projection) == 136);

typedef struct {
    const sn_feature_config *feature_config;
    sn_tying tying;
    /* By tied state: the exit cost minus the self-loop cost. The self-loop cost is included in
     * every frame's score, so a search adds no per-frame transition cost. */
    const int16_t *exit_costs;
    sn_gmm_scorer si_scorer;  /* speaker-independent, for untransformed features */
    sn_gmm_scorer sat_scorer; /* speaker-adapted, for fMLLR features */
    sn_fmllr_basis fmllr_basis;
    /* A hybrid model has this in place of the four members above. Its phones use two states: the
     * first for one frame exactly, then the second for any number of frames, which may be none. */
    sn_neural_network network;
} sn_acoustic_model;

/* Returns true if `model` is scored by a network. */
static inline bool sn_acoustic_model_is_neural(const sn_acoustic_model *model)
{
    return model->network.weights != nullptr;
}

/* Returns the scorer of `model` that needs no adaptation to the speaker. It borrows `model`. */
sn_scorer sn_acoustic_model_get_scorer(const sn_acoustic_model *model);

/* The HMM of one phone in context. Stored in models. */
typedef struct {
    uint16_t states[SN_HMM_STATES];
    int16_t transition_cost; /* sum of the states' exit costs */
} sn_phone_hmm;

static_assert(sizeof(sn_phone_hmm) == 8);
static_assert(offsetof(sn_phone_hmm, states) == 0);
static_assert(offsetof(sn_phone_hmm, transition_cost) == 6);

/* Returns the tied states and the transition cost of `triphone`. */
sn_phone_hmm sn_acoustic_model_get_phone_hmm(const sn_acoustic_model *model, sn_triphone triphone);

/* Writes the `phone_count` * SN_HMM_STATES tied states of the pronunciation `phones` to `states`.
 * `left_phone` and `right_phone` are its cross-word contexts. Returns the total transition cost. */
int32_t sn_acoustic_model_expand_pronunciation(const sn_acoustic_model *model,
                                               const uint8_t *phones, size_t phone_count,
                                               uint8_t left_phone, uint8_t right_phone,
                                               uint16_t *states);

/* Adds the model's sections to `writer`. `model` must stay valid until they are written. */
void sn_acoustic_model_store(const sn_acoustic_model *model, sn_container_writer *writer);
/* Validates the sections in `container` and points `model` at them; `container` must outlive it.
 * Even on failure, release both scorers with sn_gmm_scorer_free. */
[[nodiscard]] bool sn_acoustic_model_load_mapped(sn_acoustic_model *model,
                                                 const sn_container *container,
                                                 uint32_t phone_count, senone_error *error);
/* As sn_acoustic_model_load_mapped, for the sections of a model that is scored by a network. */
[[nodiscard]] bool sn_acoustic_model_load_mapped_neural(sn_acoustic_model *model,
                                                        const sn_container *container,
                                                        uint32_t phone_count, senone_error *error);

#endif
