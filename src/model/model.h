/* The model file: acoustic model, lexicon, G2P, decoding graph and rescoring LM. */
#ifndef SN_MODEL_MODEL_H
#define SN_MODEL_MODEL_H

#include "decoder/decoding_graph.h"
#include "decoder/word_transition_costs.h"
#include "lexicon/g2p.h"
#include "lm/factored/factored.h"

/* Default weights and training statistics. Stored in the section "model.notes". */
typedef struct {
    sn_lm_weights weights;
    float hours, held_out_wer; /* the WER is negative when nothing was held out */
    uint32_t utterance_count, speaker_count;
    uint32_t is_discriminative; /* 1 after MMI */
    char language[20];          /* null-terminated; empty if unspecified */
} sn_model_metadata;

static_assert(sizeof(sn_model_metadata) == 48);
static_assert(offsetof(sn_model_metadata, weights) == 0);
static_assert(offsetof(sn_model_metadata, hours) == 8);
static_assert(offsetof(sn_model_metadata, held_out_wer) == 12);
static_assert(offsetof(sn_model_metadata, utterance_count) == 16);
static_assert(offsetof(sn_model_metadata, speaker_count) == 20);
static_assert(offsetof(sn_model_metadata, is_discriminative) == 24);
static_assert(offsetof(sn_model_metadata, language) == 28);

/* Stored in the section "neural.notes". */
typedef struct {
    sn_lm_weights weights;
    float held_out_wer;  /* negative when nothing was held out */
    uint32_t is_default; /* 1 if it made fewer errors than the GMM on the held-out speech */
} sn_hybrid_metadata;

static_assert(sizeof(sn_hybrid_metadata) == 16);
static_assert(offsetof(sn_hybrid_metadata, weights) == 0);
static_assert(offsetof(sn_hybrid_metadata, held_out_wer) == 8);
static_assert(offsetof(sn_hybrid_metadata, is_default) == 12);

/* A network, with the decoding graph of the model's lexicon and LM over its tied states. */
typedef struct {
    sn_hybrid_metadata metadata;
    sn_acoustic_model acoustic;
    sn_decoding_graph graph;
} sn_hybrid_model;

typedef struct {
    sn_container file;
    sn_model_metadata metadata;
    sn_acoustic_model acoustic;
    sn_lexicon lexicon;
    sn_g2p *g2p;
    sn_decoding_graph graph;      /* points to `lexicon`, so a model must not be moved */
    sn_factored_lm *rescoring_lm; /* or nullptr */
    sn_hybrid_model hybrid;       /* empty unless sn_model_has_network */
} sn_model;

/* Returns true if `model` has a network besides its GMMs. */
static inline bool sn_model_has_network(const sn_model *model)
{
    return sn_acoustic_model_is_neural(&model->hybrid.acoustic);
}

/* Builds the decoding graph of `lm` for each of the acoustic models of `model`, which owns them. */
[[nodiscard]] bool sn_model_build_graphs(sn_model *model, const sn_lm_fsa *lm, senone_error *error);

/* Writes `model` to `path` atomically. Returns false on failure. */
[[nodiscard]] bool sn_model_write(const sn_model *model, const char *path, senone_error *error);
/* Memory-maps and validates the file `path` into `model`. Returns false on failure. Call
 * sn_model_close even on failure. */
[[nodiscard]] bool sn_model_open(sn_model *model, const char *path, senone_error *error);
/* Like sn_model_open, for a zeroed `model` whose `file` is already open. `path` is for messages. */
[[nodiscard]] bool sn_model_load(sn_model *model, const char *path, senone_error *error);
/* Releases the members of `model` and zeroes it. */
void sn_model_close(sn_model *model);

/* Stores `lm_weight` and `word_penalty` in `weights`; NAN leaves the corresponding member
 * unchanged. Returns false, with `weights` unchanged, if either is out of range. */
[[nodiscard]] bool sn_override_weights(sn_lm_weights *weights, double lm_weight,
                                       double word_penalty, senone_error *error);

/* Returns the language code, owned by `model`, or nullptr if it is unspecified. */
static inline const char *sn_model_get_language(const sn_model *model)
{
    return model->metadata.language[0] ? model->metadata.language : nullptr;
}

#endif
