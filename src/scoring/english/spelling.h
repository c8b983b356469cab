/* Converts British spellings to American ones. */
#ifndef SN_SCORING_ENGLISH_SPELLING_H
#define SN_SCORING_ENGLISH_SPELLING_H

#include "text/span.h"

/* Appends the American spelling of the lowercase `word` to `output`. Returns false on allocation
 * failure. */
[[nodiscard]] bool sn_append_american_spelling(sn_span word, sn_chars *output);

#endif
