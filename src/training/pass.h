/* One parallel pass over the training set. */
#ifndef SN_TRAINING_PASS_H
#define SN_TRAINING_PASS_H

#include "training/trainer.h"

/* The inputs for one variant of one utterance. The features are valid during the callback only. */
typedef struct {
    sn_gmm_kind gmm_kind; /* that of the pass */
    sn_training_utterance *utterance;
    sn_speaker_variant *speaker_variant;
    uint32_t variant;
    uint32_t worker_index;
    size_t shard_index;
    float weight; /* 1 / variants per utterance, so that each original frame counts once */
    sn_cepstra_view cepstra;
    const float *features; /* fMLLR features if `gmm_kind` is SN_GMM_SAT and a transform exists */
    const float *untransformed_features; /* valid if the pass requests them */
} sn_pass_item;

typedef enum : uint8_t {
    SN_SHARD_EVENLY,
    SN_SHARD_BY_SPEAKER_VARIANT,
    SN_SHARD_BY_UTTERANCE
} sn_sharding;

/* The data is divided into shards that do not depend on the thread count. A worker calls
 * `process_item` for each item of a shard, then `end_shard`; `merge` then runs for one shard at a
 * time, in order. Only this rank's utterances are processed, so the caller combines the statistics
 * with sn_communicator_all_reduce. */
typedef struct {
    sn_gmm_kind gmm_kind;  /* the GMM set whose features are computed */
    sn_data_subset subset; /* with SN_SHARD_BY_SPEAKER_VARIANT, `frame_count` is per shard */
    sn_sharding sharding;
    bool is_serial; /* use one thread, so that `process_item` may write to shared state */
    bool include_unaligned;
    uint32_t max_utterance_frames; /* longer utterances are skipped; 0 for no limit */
    bool cepstra_only, needs_untransformed_features;
    bool use_utterance_cmn; /* for `untransformed_features`, instead of per-speaker CMN */
    void *context;
    bool (*process_item)(void *context, const sn_pass_item *item, senone_error *error);
    bool (*end_shard)(void *context, const sn_pass_item *last,
                      senone_error *error);                                   /* may be nullptr */
    bool (*merge)(void *context, uint32_t worker_index, senone_error *error); /* may be nullptr */
} sn_training_pass;

/* Runs `pass` and reports progress. Fails if a callback fails or the observer cancels. */
[[nodiscard]] bool sn_run_pass(sn_trainer *trainer, const sn_training_pass *pass,
                               senone_error *error);

/* Returns a view of the features and transcript of `item`. */
static inline sn_alignment_input sn_pass_item_get_alignment_input(const sn_trainer *trainer,
                                                                  const sn_pass_item *item)
{
    return (sn_alignment_input){.features = item->features,
                                .frame_count = item->utterance->frame_count,
                                .words =
                                    trainer->data.lexicon_words.items + item->utterance->first_word,
                                .word_count = item->utterance->word_count};
}

/* Returns a reader of the residuals of `item` under the trainer's links. It owns no storage. */
static inline sn_residual_reader sn_pass_item_create_residual_reader(const sn_trainer *trainer,
                                                                     const sn_pass_item *item)
{
    return (sn_residual_reader){.links = &trainer->model.links,
                                .features = item->features,
                                .frame_count = item->utterance->frame_count};
}

/* Returns the aligner configuration for the scorer `gmm_kind`, with an initial beam of `beam`. */
static inline sn_aligner_config sn_trainer_get_aligner_config(sn_trainer *trainer,
                                                              sn_gmm_kind gmm_kind, float beam)
{
    return (sn_aligner_config){.acoustic = &trainer->model.output.acoustic,
                               .scorer =
                                   sn_scorer_from_gmm(sn_trainer_get_scorer(trainer, gmm_kind)),
                               .lexicon = &trainer->model.output.lexicon,
                               .weights = {.lm_weight = 5},
                               .beam = beam,
                               .max_beam = 4 * beam};
}

#endif
