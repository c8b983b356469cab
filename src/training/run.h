/* State and steps common to training and adaptation: corpus input, output checks, diagnostics. */
#ifndef SN_TRAINING_RUN_H
#define SN_TRAINING_RUN_H

#include "training/checkpoint.h"

#include <senone/train.h>

/* Too large for the stack. Zero-initialize before use, and free it even on failure. */
typedef struct {
    sn_trainer trainer;
    sn_corpus corpus;
    sn_checkpoint checkpoint;
    senone_observer observer; /* warns on rank 0 only; for diagnostics common to all ranks */
    senone_train_summary summary;
} sn_training_run;

/* Reads `corpus_count` labelled corpora into `run->corpus`, and warns of each invalid entry.
 * `encoding` and `tiers` are as in sn_corpus_options. Fails if there is no utterance. */
[[nodiscard]] bool sn_read_training_corpora(sn_training_run *run, const char *const *corpora,
                                            size_t corpus_count, const char *encoding,
                                            const char *tiers, senone_error *error);
/* Fails if `path` is a file of the corpus or one of `other_inputs`, which may contain nullptr. */
[[nodiscard]] bool sn_check_not_input_path(const sn_training_run *run, const char *path,
                                           const char *const *other_inputs, size_t other_count,
                                           senone_error *error);
/* As sn_check_not_input_path, and also fails if `path` is not writable. Call it before training, so
 * that no work is lost. */
[[nodiscard]] bool sn_check_output_path(const sn_training_run *run, const char *path,
                                        const char *const *other_inputs, size_t other_count,
                                        senone_error *error);
/* Initializes the training set from the corpus, normalizing the transcripts for `language` with the
 * words of the trainer's current lexicon. */
[[nodiscard]] bool sn_normalize_training_transcripts(sn_training_run *run, const char *language,
                                                     senone_error *error);
/* Updates the summary and warns of the utterances dropped since the last call. Fails if no
 * utterance remains. */
[[nodiscard]] bool sn_report_dropped_utterances(sn_training_run *run, senone_error *error);
/* Releases everything that `run` owns, but not `run` itself. */
void sn_training_run_free(sn_training_run *run);

#endif
