/* The training report, a self-contained HTML page. */
#ifndef SN_TRAINING_REPORT_H
#define SN_TRAINING_REPORT_H

#include "training/run.h"

/* Writes the report of `run`, whose model is at `model_path`, to `path`. Lexicon words with ids
 * from `dictionary_word_count` are listed as out of vocabulary. */
[[nodiscard]] bool sn_write_training_report(const sn_training_run *run,
                                            uint32_t dictionary_word_count, const char *model_path,
                                            const char *path, senone_error *error);

#endif
