/* A complete training run, from corpora to a model file. */
#ifndef SN_TRAINING_TRAIN_H
#define SN_TRAINING_TRAIN_H

#include "training/run.h"

/* Trains a model on `corpus_count` `corpora` and writes it to `model_path`, resuming from a
 * matching checkpoint if one exists. The caller zero-initializes `run`, and frees it even on
 * failure. */
[[nodiscard]] bool sn_train_model(sn_training_run *run, const char *const *corpora,
                                  size_t corpus_count, const char *model_path,
                                  const senone_train_options *options, senone_error *error);

#endif
