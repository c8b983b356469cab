/* Reads corpora: utterances with their audio sources, speakers and transcripts. */
#ifndef SN_CORPUS_CORPUS_H
#define SN_CORPUS_CORPUS_H

#include "corpus/corpus_types.h"

/* Initializes `corpus` from `paths`, each an audio file, a directory or a manifest in a supported
 * format. `options` may be nullptr. An invalid input or entry is skipped and recorded in
 * `corpus->diagnostics`; an audio file is opened only where its entry is ambiguous. Returns false
 * and sets `error` on an unknown encoding or allocation failure. Call sn_corpus_free even on
 * failure. */
[[nodiscard]] bool sn_corpus_read(sn_corpus *corpus, const char *const *paths, size_t path_count,
                                  const sn_corpus_options *options, senone_error *error);
/* Releases everything that `corpus` owns and zeroes it. */
void sn_corpus_free(sn_corpus *corpus);

#endif
