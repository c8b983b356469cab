/* Supervised adaptation of a trained model to a small labelled corpus. */
#ifndef SN_TRAINING_ADAPT_H
#define SN_TRAINING_ADAPT_H

#include "model/search_resource.h"
#include "training/run.h"

#include <senone/adapt.h>

/* Adapts the model of `base` to `corpora`, and writes the result to `path`. `base` must already
 * include the dictionary and LM of `options`, and must outlive `run`, which the caller frees. */
[[nodiscard]] bool sn_adapt_model(sn_training_run *run, const sn_search_resource *base,
                                  const char *const *corpora, size_t corpus_count, const char *path,
                                  const senone_adapt_options *options, senone_error *error);

#endif
