/* Trains the hybrid model's network on the alignments of a finished GMM. */
#ifndef SN_TRAINING_NEURAL_HYBRID_H
#define SN_TRAINING_NEURAL_HYBRID_H

#include "training/checkpoint.h"

/* Sets the hybrid part of the trainer's output model, but for its decoding graph. The training
 * set's features are replaced by the network's. `time_limit` is as for sn_plan_training. Progress
 * is saved in, and resumed from, `checkpoint->network_path`. */
[[nodiscard]] bool sn_train_hybrid_model(sn_trainer *trainer, sn_checkpoint *checkpoint,
                                         double time_limit, senone_error *error);
/* Sets the hybrid part of the trainer's output model to that of `base`, fine-tuned on the training
 * set. The result borrows from `base`, which must outlive it. */
[[nodiscard]] bool sn_fine_tune_hybrid_model(sn_trainer *trainer, const sn_hybrid_model *base,
                                             senone_error *error);

#endif
