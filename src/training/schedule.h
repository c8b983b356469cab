/* The sequence of training stages. */
#ifndef SN_TRAINING_SCHEDULE_H
#define SN_TRAINING_SCHEDULE_H

#include "training/trainer.h"

constexpr uint32_t SN_STAGE_COUNT = 8;

/* Adds digraphs to a graphemic lexicon, using trial models. Call it before the first stage. */
[[nodiscard]] bool sn_discover_digraphs(sn_trainer *trainer, senone_error *error);
/* Runs the stage with index `stage`, which is less than SN_STAGE_COUNT. Stages run in order. */
[[nodiscard]] bool sn_run_stage(sn_trainer *trainer, uint32_t stage, senone_error *error);

#endif
