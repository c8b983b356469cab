/* The rules of `--normalize english`. They apply to the lowercase words of the text normalizer. */
#ifndef SN_SCORING_ENGLISH_NORMALIZER_H
#define SN_SCORING_ENGLISH_NORMALIZER_H

#include "text/span.h"

/* Returns the replacement of `word` between `previous` and `next`, either of which may be empty.
 * The result is `word` itself, a static string, or empty if the word is removed. */
sn_span sn_apply_english_context_rules(sn_span previous, sn_span word, sn_span next);

/* Replaces `readings` by the readings of `word`, separated by "|", with the default first. A
 * reading has zero or more words: "he's" gives "he is|he has", and "um" gives "". Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_get_english_readings(sn_span word, sn_chars *readings);

#endif
