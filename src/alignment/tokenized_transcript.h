/* A transcript's written tokens, each with its normalized words. */
#ifndef SN_ALIGNMENT_TOKENIZED_TRANSCRIPT_H
#define SN_ALIGNMENT_TOKENIZED_TRANSCRIPT_H

#include "alignment/aligned_segments.h"
#include "text/text_normalizer.h"

#include <senone/transcript.h>

constexpr int SN_MAX_TRANSCRIPT_WORDS = 500000;

/* A whitespace-delimited token, such as "$21,". */
typedef struct {
    sn_span written;
    uint32_t end_word; /* end of its range in `words`, which is empty if it is unpronounceable */
} sn_transcript_token;

/* Zero-initialize before use. Parsing again reuses the memory. */
typedef struct {
    SN_ARRAY(sn_transcript_token) tokens;
    sn_indices words; /* lexicon word ids */

    /* Set by sn_tokenized_transcript_assign_times. */
    SN_ARRAY(senone_word) timed_words;
    SN_ARRAY(senone_phone) phones;
    sn_arena strings;
} sn_tokenized_transcript;

/* Replaces `tokens` and `words` by those of `text`, omitting non-speech annotations. The tokens
 * point into `text`. Returns false and sets `error` on failure. */
[[nodiscard]] bool sn_tokenized_transcript_parse(sn_tokenized_transcript *transcript,
                                                 sn_text_normalizer *normalizer,
                                                 const sn_lexicon *lexicon, const char *text,
                                                 senone_error *error);
/* Replaces `timed_words` by one entry per token and per region of untranscribed speech in
 * `segments`. Phone names point into `lexicon`. Returns false on allocation failure. */
[[nodiscard]] bool sn_tokenized_transcript_assign_times(sn_tokenized_transcript *transcript,
                                                        const sn_lexicon *lexicon,
                                                        const sn_aligned_segment *segments,
                                                        size_t segment_count);
/* Releases all arrays and strings, and leaves `transcript` reusable. */
void sn_tokenized_transcript_free(sn_tokenized_transcript *transcript);

#endif
