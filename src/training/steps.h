/* The estimation steps that the schedule and adaptation are composed of.
 *
 * Steps update the trainer's working GMM set. `gmm_kind` states which of the model's two sets that
 * is, and so selects the features and the scorer. `subset` selects the data. Every rank must call
 * the same steps in the same order. */
#ifndef SN_TRAINING_STEPS_H
#define SN_TRAINING_STEPS_H

#include "training/trainer.h"

/* Trains SI monophones from a flat start, by Baum-Welch on the shortest utterances. */
[[nodiscard]] bool sn_run_flat_start(sn_trainer *trainer, senone_error *error);
/* Quantizes the working set and Viterbi-aligns `subset`. With `filter_transcripts`, also drops the
 * utterances whose mismatch score is an outlier. */
[[nodiscard]] bool sn_realign_utterances(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                         sn_data_subset subset, bool filter_transcripts,
                                         senone_error *error);
/* Runs one EM iteration on the alignments. If `max_gaussian_count` is not 0, then splits and prunes
 * components toward that count. */
[[nodiscard]] bool sn_reestimate_gmms(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                      sn_data_subset subset, uint32_t max_gaussian_count,
                                      senone_error *error);
/* Reinitializes the working set from the alignments, with one Gaussian for each tied state. If
 * `max_state_count` is not 0, first builds new trees with at most that many leaves. */
[[nodiscard]] bool sn_initialize_gmms(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                      sn_data_subset subset, uint32_t max_state_count,
                                      senone_error *error);
/* Replaces the projection with an LDA of dimension `dim`. Call sn_initialize_gmms next. */
[[nodiscard]] bool sn_estimate_lda(sn_trainer *trainer, sn_data_subset subset, uint32_t dim,
                                   senone_error *error);
/* Estimates an MLLT for the SI set, and applies it to the projection and the means. */
[[nodiscard]] bool sn_estimate_mllt(sn_trainer *trainer, sn_data_subset subset,
                                    senone_error *error);
/* Estimates an fMLLR transform for each speaker and each of `variants`, from about `frame_count`
 * frames. With SN_GMM_SAT, existing transforms are used for the Gaussian posteriors. */
[[nodiscard]] bool sn_estimate_speaker_transforms(sn_trainer *trainer, sn_gmm_kind gmm_kind,
                                                  sn_variant_selection variants, size_t frame_count,
                                                  senone_error *error);
/* Estimates one fMLLR transform of all the data for the SI set, with a prior of `prior_count`
 * frames, and appends it to the projection. */
[[nodiscard]] bool sn_estimate_global_transform(sn_trainer *trainer, double prior_count,
                                                senone_error *error);
/* Estimates the fMLLR basis for the SAT set. */
[[nodiscard]] bool sn_estimate_fmllr_basis(sn_trainer *trainer, senone_error *error);
/* Estimates pronunciation and silence probabilities from the alignments. */
[[nodiscard]] bool sn_estimate_pronunciation_probabilities(sn_trainer *trainer,
                                                           senone_error *error);
/* Rewrites a graphemic lexicon with one phone for each letter pair that the alignments show to be a
 * single sound. Invalidates the acoustic model and the alignments. */
[[nodiscard]] bool sn_merge_digraphs(sn_trainer *trainer, senone_error *error);
/* Quantizes the working set for use in alignment and adaptation, then estimates the configured
 * links, if any. Only EM, MMI and quantization may follow until the links are freed. */
[[nodiscard]] bool sn_train_links(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error);
/* Runs boosted MMI on both quantized sets, with a unigram LM of the transcripts. */
[[nodiscard]] bool sn_train_mmi(sn_trainer *trainer, senone_error *error);

/* Marks some speakers as held out or, if there are too few speakers, some utterances. */
void sn_select_held_out_utterances(sn_training_set *training_set);
/* Tunes `weights` for `acoustic` on the held-out utterances, sets `held_out_wer` to their WER or to
 * -1 if there are none, and returns them to the training data. The training set must hold the
 * features of `acoustic`, and both sets of a GMM must be quantized. */
[[nodiscard]] bool sn_tune_lm_weights(sn_trainer *trainer, const sn_acoustic_model *acoustic,
                                      sn_lm_weights *weights, float *held_out_wer,
                                      senone_error *error);

#endif
