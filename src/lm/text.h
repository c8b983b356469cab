/* Reads text files as sequences of word ids. */
#ifndef SN_LM_TEXT_H
#define SN_LM_TEXT_H

#include "lm/ngram/count.h"

constexpr uint32_t SN_UNKNOWN_TOKEN = SN_NONE - 1; /* represents <unk> in the text */

/* Any of the pointers may be nullptr. */
typedef struct {
    const char *language, *encoding;
    const sn_symbol_table *known_words; /* as for sn_text_normalizer_open */
    bool is_exact;                      /* split at whitespace, without normalization */
    const senone_observer *observer;    /* warned of skipped tiers */
} sn_text_format;

/* Zero-initialize before use. */
typedef struct {
    sn_symbol_table words;
    sn_indices tokens; /* with SN_NONE after each sentence */
} sn_lm_text;

/* Appends the transcript files or directories `paths` to `text`, one sentence per line or cue.
 * Skips non-speech annotations, <s> and </s>. Fails if there are no words. Free `text` even on
 * failure. */
[[nodiscard]] bool sn_lm_text_read(sn_lm_text *text, const char *const *paths, size_t path_count,
                                   const sn_text_format *format, senone_error *error);
/* Releases the storage of `text` and zeroes it. */
void sn_lm_text_free(sn_lm_text *text);

/* Retains the `max_word_count` most frequent words, with new ids in order of frequency, and
 * replaces the others by SN_UNKNOWN_TOKEN. */
[[nodiscard]] bool sn_lm_text_limit_vocabulary(sn_lm_text *text, uint32_t max_word_count,
                                               senone_error *error);

/* Adds the first field of each line of `path`, which may therefore be a dictionary, to
 * `text->words`. Adds no tokens. Free `text` even on failure. */
[[nodiscard]] bool sn_lm_text_read_vocabulary(sn_lm_text *text, const char *path,
                                              const sn_text_format *format, senone_error *error);

/* Returns a view of the tokens of `text`. */
static inline sn_tokens sn_lm_text_get_tokens(const sn_lm_text *text)
{
    return (sn_tokens){text->tokens.items, text->tokens.count};
}

/* Training and held-out text for fitting weights. Zero-initialize before use, and release
 * `arena`. */
typedef struct {
    sn_tokens training, held_out;
    sn_arena arena;
} sn_text_split;

/* Sets `split` to `text` and `held_out` or, if `held_out` is nullptr, holds out about 10% of
 * `text`. Both parts use the word ids of `text`, which must outlive `split`. */
[[nodiscard]] bool sn_lm_text_split(const sn_lm_text *text, const sn_lm_text *held_out,
                                    sn_text_split *split, senone_error *error);

#endif
