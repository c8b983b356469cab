/* Conversion of manifest entries to utterances. */
#ifndef SN_CORPUS_ENTRY_H
#define SN_CORPUS_ENTRY_H

#include "corpus/reader.h"

/* Returns a copy of the speaker `name` that the corpus owns, or nullptr if it is empty. Speakers of
 * different corpora are distinct: if corpus 1 has a speaker "1", that of corpus 2 becomes "1@2". */
const char *sn_corpus_reader_copy_speaker(sn_corpus_reader *reader, sn_span name);
/* Appends a copy of `entry` to the corpus, or a diagnostic if it has a duplicate id or lacks a
 * required transcript. */
void sn_corpus_reader_add_entry(sn_corpus_reader *reader, const sn_corpus_entry *entry);

#endif
