/* Interprets the start, end and duration of a manifest record. */
#ifndef SN_CORPUS_FORMATS_RECORD_TIMES_H
#define SN_CORPUS_FORMATS_RECORD_TIMES_H

#include "corpus/formats/record.h"

/* Sets the time range of `entry`, whose audio path is set, from `record`. Returns false and sets
 * `error`, without a source location, if the times are invalid or ambiguous. */
[[nodiscard]] bool sn_read_record_times(sn_manifest *manifest, const sn_manifest_record *record,
                                        sn_corpus_entry *entry, senone_error *error);

#endif
