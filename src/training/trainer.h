/* The state of a training run: its data, model, configuration and progress.
 *
 * In this directory, a function that returns bool and takes `error` returns false and fills `error`
 * on failure. */
#ifndef SN_TRAINING_TRAINER_H
#define SN_TRAINING_TRAINER_H

#include "acoustic/gmm/residual_scorer.h"
#include "adaptation/fmllr_estimator.h"
#include "model/model.h"
#include "training/training_set.h"

#include <senone/train.h>

/* The variance floor, as a fraction of each feature's global variance. */
constexpr float SN_VARIANCE_FLOOR = 0.025f;

/* Selects one of an acoustic model's two GMM sets, and with it the features that the set models. */
typedef enum : uint8_t {
    SN_GMM_SI, /* speaker-independent: untransformed features */
    SN_GMM_SAT /* speaker-adapted: fMLLR features */
} sn_gmm_kind;

/* The parameters being estimated. */
typedef struct {
    sn_model output; /* the model to write; its acoustic model points to the members below */
    sn_feature_config feature_config, hybrid_feature_config;
    sn_gmm_set gmm_set;           /* floating-point working copy of the GMM set being trained */
    sn_dependency_links links;    /* while non-empty, `gmm_set` models their residuals */
    sn_floats self_loop_log_prob; /* indexed by tied state */
    SN_ARRAY(int16_t) exit_cost;  /* indexed by tied state */
    sn_floats basis;              /* storage of the fMLLR basis */
    float variance_floor[SN_FEATURE_STRIDE];
} sn_training_model;

/* Settings that are fixed before the first pass. */
typedef struct {
    uint32_t thread_count;
    uint64_t memory_limit;      /* in bytes */
    bool keep_deltas;           /* use delta features instead of LDA and MLLT */
    bool has_fixed_transitions; /* realignment does not re-estimate the transitions */
    senone_link_options link_options;
    const senone_observer *observer; /* borrowed; may be nullptr */
} sn_trainer_config;

/* The record of one EM or MMI iteration, for the report. */
typedef struct {
    const char *stage;
    double objective; /* per frame */
    uint32_t state_count, gaussian_count;
    sn_mixup_result mixup_result;
} sn_training_iteration;

/* A network's objectives per frame, averaged over the steps since the previous point. */
typedef struct {
    uint32_t step;
    double cross_entropy, mmi; /* log probabilities; `mmi` is NaN before that objective starts */
} sn_learning_point;

/* The position in the schedule. */
typedef struct {
    uint32_t pass_count; /* completed passes; rotates the utterances and variants of a subset */
    const char *stage;
    double stage_start, stage_end; /* fractions of the whole run */
    uint32_t stage_pass_count;
    SN_ARRAY(sn_training_iteration) history;
    SN_ARRAY(sn_learning_point) learning_curve;
} sn_training_progress;

/* Scratch storage of one thread. */
typedef struct {
    sn_floats cepstra, features, untransformed_features;
    sn_projection projection;
    sn_aligner aligner;
    sn_alignment alignment;
    sn_fmllr_estimator fmllr_estimator;
} sn_training_worker;

/* Zero-initialize before sn_trainer_init. Contains pointers to itself, so it must not be moved. */
typedef struct {
    sn_training_set data;
    sn_training_model model;
    sn_trainer_config config;
    sn_training_progress progress;
    sn_training_worker *workers; /* `config.thread_count` entries */
} sn_trainer;

/* Allocates `thread_count` workers (0 selects the default). `observer` must outlive the trainer.
 * Call sn_trainer_free even on failure. */
[[nodiscard]] bool sn_trainer_init(sn_trainer *trainer, uint32_t thread_count,
                                   const senone_observer *observer, senone_error *error);
/* Releases everything that `trainer` owns. */
void sn_trainer_free(sn_trainer *trainer);

/* Returns how many of the configured threads fit in the memory limit; at least 1. */
uint32_t sn_trainer_get_thread_limit(const sn_trainer *trainer);
/* Computes the training set's features, reporting to `observer`, and reserves storage for its
 * alignments and transforms. */
[[nodiscard]] bool sn_trainer_load_features(sn_trainer *trainer, const senone_observer *observer,
                                            senone_error *error);
/* Starts the stage named `stage` (borrowed), which ends at `end_fraction` of the whole run. */
void sn_trainer_begin_stage(sn_trainer *trainer, const char *stage, double end_fraction);

/* Returns the quantized GMM set `gmm_kind`, which the trainer owns. */
static inline sn_gmm_scorer *sn_trainer_get_scorer(sn_trainer *trainer, sn_gmm_kind gmm_kind)
{
    sn_acoustic_model *acoustic = &trainer->model.output.acoustic;
    return gmm_kind == SN_GMM_SAT ? &acoustic->sat_scorer : &acoustic->si_scorer;
}

/* Quantizes the working GMM set into the scorer `gmm_kind` or, while there are links, into that
 * scorer's residual scorer. */
[[nodiscard]] bool sn_trainer_quantize(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                       senone_error *error);
/* Replaces the working GMM set and the variance floor with those of the scorer `gmm_kind`. */
[[nodiscard]] bool sn_trainer_dequantize(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                         senone_error *error);
/* If `scorer` has links, loads them and replaces the working GMM set with that of their
 * residuals. */
[[nodiscard]] bool sn_trainer_dequantize_links(sn_trainer *trainer, const sn_gmm_scorer *scorer,
                                               senone_error *error);
/* Composes the feature projection with `transform`, which is applied last. */
void sn_trainer_append_transform(sn_trainer *trainer, const sn_affine *transform);
/* Maps the alignments to the current tree's tied states, and re-estimates the transitions. */
[[nodiscard]] bool sn_trainer_convert_alignments(sn_trainer *trainer, senone_error *error);
/* Reads the transitions from the acoustic model, and disables their re-estimation. */
[[nodiscard]] bool sn_trainer_fix_transitions(sn_trainer *trainer, senone_error *error);
/* Estimates an n-gram of order `order` from the transcripts that are not held out, over the whole
 * vocabulary. The caller frees `lm`. */
[[nodiscard]] bool sn_estimate_transcript_lm(const sn_trainer *trainer, uint32_t order,
                                             sn_lm_fsa *lm, senone_error *error);

#endif
