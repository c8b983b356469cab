/* Reads reference and hypothesis files, and matches their utterances. */
#ifndef SN_SCORING_INPUT_TRANSCRIPTS_H
#define SN_SCORING_INPUT_TRANSCRIPTS_H

#include "scoring/input/transcript_file.h"
#include "scoring/tokenizer.h"

/* Initializes `file` from `path`, which it borrows ("-" is standard input). Detects `layout` if it
 * is AUTO. Returns false and sets `error` on failure. Call sn_transcript_file_free even on
 * failure. */
[[nodiscard]] bool sn_transcript_file_read(sn_transcript_file *file, const char *path,
                                           senone_layout layout,
                                           const senone_score_options *options,
                                           senone_error *error);
/* Releases everything that `file` owns. */
void sn_transcript_file_free(sn_transcript_file *file);
/* Returns the static name of `layout`, or nullptr if it is out of range. */
const char *sn_get_layout_name(senone_layout layout);

/* Resolves and parses each file whose layout is still AUTO, by comparing it with the other. Returns
 * false and sets `error` if it is ambiguous or on allocation failure. */
[[nodiscard]] bool sn_resolve_layouts(sn_transcript_file *reference, sn_transcript_file *hypothesis,
                                      const senone_score_options *options, senone_error *error);
/* Initializes `pairing` by matching the utterances of `reference` and `hypothesis` by id, position
 * or time. Their layouts must be resolved. Warns about missing and unmatched utterances. Returns
 * false and sets `error` if the files cannot be matched. */
[[nodiscard]] bool sn_match_transcripts(sn_pairing *pairing, sn_transcript_file *reference,
                                        sn_transcript_file *hypothesis,
                                        sn_scoring_tokenizer *tokenizer,
                                        const senone_observer *observer, senone_error *error);

#endif
