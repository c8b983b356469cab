/* Builds the initial lexicon of a new model. */
#ifndef SN_TRAINING_INITIAL_LEXICON_H
#define SN_TRAINING_INITIAL_LEXICON_H

#include "training/run.h"

/* Reads the dictionary and the transcripts, creates the model's G2P, and adds the OOV words to the
 * lexicon. Their ids start at `*dictionary_word_count`. */
[[nodiscard]] bool sn_build_initial_lexicon(sn_training_run *run,
                                            const senone_train_options *options,
                                            uint32_t *dictionary_word_count, senone_error *error);

#endif
