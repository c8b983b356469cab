/* Saves the trainer's state between stages, next to the model file, so that an interrupted run
 * resumes to a byte-identical model. Features are recomputed, and their hash verifies the audio. */
#ifndef SN_TRAINING_CHECKPOINT_H
#define SN_TRAINING_CHECKPOINT_H

#include "training/trainer.h"

#include <limits.h>

/* Zero-initialize before use. A resumed trainer points into `file`, so close that last. */
typedef struct {
    char path[PATH_MAX], temporary_path[PATH_MAX]; /* empty if checkpoints are disabled */
    char network_path[PATH_MAX]; /* the same, for the state of a network's training */
    uint64_t fingerprint;
    sn_container file;
    bool has_warned;
} sn_checkpoint;

/* Returns a hash of the words, speakers and settings that the stages depend on. It is equal on all
 * ranks. */
uint64_t sn_trainer_compute_fingerprint(const sn_trainer *trainer);

/* Derives this rank's paths from `model_path`. Disables checkpoints if that is a device or a pipe.
 */
void sn_checkpoint_set_paths(sn_checkpoint *checkpoint, const char *model_path,
                             const senone_team *communicator);
/* Restores `trainer`, whose features must be loaded, and sets `*stage` to the next stage to run.
 * That is 0 if the checkpoint is absent, and 0 with a warning if it is corrupt or from other
 * inputs. */
[[nodiscard]] bool sn_checkpoint_resume(sn_checkpoint *checkpoint, sn_trainer *trainer,
                                        uint32_t *stage, senone_error *error);
/* Atomically replaces the checkpoint. A write failure gives a warning and is not an error. */
[[nodiscard]] bool sn_checkpoint_save(sn_checkpoint *checkpoint, sn_trainer *trainer,
                                      uint32_t next_stage, senone_error *error);
/* Deletes this rank's checkpoint files, if they exist. */
void sn_checkpoint_remove(const sn_checkpoint *checkpoint);

#endif
