/* Multithreaded forced alignment of a corpus. */
#ifndef SN_RECOGNIZER_ALIGN_BATCH_H
#define SN_RECOGNIZER_ALIGN_BATCH_H

#include "corpus/corpus.h"
#include "model/search_resource.h"

#include <senone/align.h>

/* Aligns each utterance of `corpus`, all of which must have a text, with the model and lexicon of
 * `resource`. Calls `receiver` with `context` in input order, and adds the counts to `summary`.
 * Returns false only if the whole run fails or is cancelled. */
[[nodiscard]] bool sn_align_corpus(const sn_search_resource *resource, const sn_corpus *corpus,
                                   const senone_align_options *options,
                                   senone_alignment_receiver *receiver, void *context,
                                   senone_align_summary *summary, senone_error *error);

#endif
