/* Assignment of unique utterance ids. */
#ifndef SN_CORPUS_UTTERANCE_IDS_H
#define SN_CORPUS_UTTERANCE_IDS_H

#include "corpus/reader.h"

/* Returns a copy of `text`, in the scratch arena, that is a single UTF-8 field: whitespace, control
 * characters and invalid bytes become underscores. */
const char *sn_sanitize_id(sn_corpus_reader *reader, sn_span text);
/* Appends a unique id path for `entry`, the next utterance. Returns false on allocation failure, or
 * with a diagnostic if `entry` has a duplicate id. */
[[nodiscard]] bool sn_add_utterance_id_path(sn_corpus_reader *reader, const sn_corpus_entry *entry);
/* Sets each utterance's id to the shortest suffix of its id path that is unique. Names the
 * recordings that the corpus does not name likewise, from their audio paths. */
void sn_assign_utterance_ids(sn_corpus_reader *reader);

#endif
