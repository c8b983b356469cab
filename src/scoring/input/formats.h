/* Layout detection, directories and time-based matching for scoring input. */
#ifndef SN_SCORING_INPUT_FORMATS_H
#define SN_SCORING_INPUT_FORMATS_H

#include "scoring/input/transcript_file.h"
#include "scoring/tokenizer.h"

/* detect.c */

/* Sets `file->layout` from `file` and its detected `format`; it may remain AUTO. Returns false and
 * sets `error` if the file may or may not be TRN. */
[[nodiscard]] bool sn_detect_layout(sn_transcript_file *file, sn_transcript_format format,
                                    senone_error *error);

/* documents.c */

/* Reads the single-recording transcript in `file->text` as one entry. Returns false and sets
 * `error` on failure. */
[[nodiscard]] bool sn_read_document(sn_transcript_file *file, const senone_score_options *options,
                                    senone_error *error);
/* Reads each transcript under the directory `file->path` as one entry, and warns about those that
 * it skips. Returns false and sets `error` if the directory cannot be listed. */
[[nodiscard]] bool sn_read_transcript_directory(sn_transcript_file *file,
                                                const senone_score_options *options,
                                                senone_error *error);
/* If `file` is a directory of transcripts or a document, adapts the ids that come from its file
 * names to the names in `other`. Returns false on allocation failure. */
[[nodiscard]] bool sn_match_file_names(sn_transcript_file *file, const sn_transcript_file *other);

/* timed_entries.c */

/* Gives a file of `pairing` the STM layout if it has times and its utterances can only be matched
 * through their recording. Returns false on allocation failure. */
[[nodiscard]] bool sn_convert_entries_to_timed_texts(sn_pairing *pairing);

/* recording_channels.c */

/* Fills `pairing->pairs` by assigning each CTM hypothesis word to an STM reference segment. Returns
 * false and sets `error` on failure. */
[[nodiscard]] bool sn_pair_by_time(sn_pairing *pairing, sn_scoring_tokenizer *tokenizer,
                                   senone_error *error);
/* Creates one entry for each recording channel in each timed file of `pairing`. Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_join_recording_channels(sn_pairing *pairing);

static inline bool sn_layout_has_times(senone_layout layout)
{
    return layout == SENONE_LAYOUT_STM || layout == SENONE_LAYOUT_CTM;
}

static inline bool sn_layout_lacks_ids(senone_layout layout)
{
    return layout == SENONE_LAYOUT_PLAIN || layout == SENONE_LAYOUT_DOCUMENT;
}

#endif
