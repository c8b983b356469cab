/* A back-off n-gram model, as a trie of sorted arrays with one level per order. */
#ifndef SN_LM_NGRAM_MODEL_H
#define SN_LM_NGRAM_MODEL_H

#include "base/symbol_table.h"
#include "text/text.h"

constexpr int SN_MAX_ORDER = 16;
/* Per order; also the maximum token count of a text. */
constexpr uint32_t SN_MAX_NGRAMS = UINT32_MAX / 2;

/* Special tokens take the ids after the ordinary words, in this order. */
typedef enum : uint32_t {
    SN_UNKNOWN_WORD,
    SN_SENTENCE_START,
    SN_SENTENCE_END,
    SN_SPECIAL_TOKEN_COUNT
} sn_special_token;

/* The sorted n-grams of one order. Scores are natural-log probabilities. */
typedef struct {
    uint32_t count;
    uint32_t *word;   /* id of the last word */
    uint32_t *suffix; /* index, in the next lower level, of the n-gram without its first word */
    float *log_prob;
    float *backoff; /* nullptr in the top level, as is `first_child` */
    /* start of its continuations in the next higher level, plus a sentinel entry */
    uint32_t *first_child;
    uint32_t *counts; /* nullptr unless the model was counted from text */
    sn_arena arena;
} sn_ngram_level;

/* Level 0 is the empty history. Level 1 is indexed by the id of every word and special token; an
 * absent special token scores -INFINITY. Every n-gram's prefix and suffix are present. */
typedef struct {
    sn_symbol_table words;
    uint32_t order;
    sn_ngram_level levels[SN_MAX_ORDER + 1];
} sn_ngram_model;

/* A trie node. As a history, the longest n-gram that is a suffix of the preceding words. The zero
 * value is the empty history. */
typedef struct {
    uint32_t level, index;
} sn_ngram;

/* Returns the word id of `special_token` in `lm`. */
static inline uint32_t sn_ngram_model_get_special_token_id(const sn_ngram_model *lm,
                                                           sn_special_token special_token)
{
    return lm->words.count + special_token;
}

/* Returns the special token that `name` matches, ignoring case, or SN_SPECIAL_TOKEN_COUNT. */
sn_special_token sn_parse_special_token(sn_span name);
/* Returns the name of the word or special token `word`. The span is borrowed from `words`, or
 * static. */
sn_span sn_get_word_name(const sn_symbol_table *words, uint32_t word);
/* Returns the id of the word or special token `name`, or that of <unk> for an OOV word. */
uint32_t sn_get_word_id(const sn_symbol_table *words, sn_span name);

/* Sets the order of `lm`, whose `words` must be set, and allocates and links levels 0 and 1 with
 * zero scores. Free `lm` even on failure. */
[[nodiscard]] bool sn_ngram_model_init(sn_ngram_model *lm, uint32_t order, senone_error *error);
/* Replaces `level` of `lm` by `ngram_count` zeroed n-grams. */
[[nodiscard]] bool sn_ngram_model_allocate_level(sn_ngram_model *lm, uint32_t level,
                                                 uint32_t ngram_count, senone_error *error);
/* Releases the storage of `lm` and zeroes it. */
void sn_ngram_model_free(sn_ngram_model *lm);

/* Returns the index, in the next higher level, of `history` followed by `word`, or SN_NONE. */
static inline uint32_t sn_ngram_model_find_child(const sn_ngram_model *lm, sn_ngram history,
                                                 uint32_t word)
{
    if (history.level == 0)
        return word;
    const uint32_t *range = &lm->levels[history.level].first_child[history.index];
    const uint32_t *words = lm->levels[history.level + 1].word;
    uint32_t child = range[0], child_count = range[1] - child;
    for (; child_count > 1; child_count -= child_count / 2)
        child += words[child + child_count / 2] <= word ? child_count / 2 : 0;
    return child_count && words[child] == word ? child : SN_NONE;
}

/* Returns `history`, which must not be empty, without its oldest word. */
static inline sn_ngram sn_ngram_model_get_backoff_history(const sn_ngram_model *lm,
                                                          sn_ngram history)
{
    return (sn_ngram){history.level - 1, lm->levels[history.level].suffix[history.index]};
}

/* Returns the log probability of `word` after `*history`, backing off as needed, and advances
 * `*history`. */
float sn_ngram_model_score_word(const sn_ngram_model *lm, sn_ngram *history, uint32_t word);
/* Returns the history after <s>. */
sn_ngram sn_ngram_model_get_start_history(const sn_ngram_model *lm);
/* Replaces the linear probabilities in every `log_prob` array by their natural logs. */
void sn_ngram_model_convert_to_log_probs(sn_ngram_model *lm);
/* Sets the back-off weights of `level` so that the distribution of each history sums to one. */
void sn_ngram_model_normalize_backoffs(sn_ngram_model *lm, uint32_t level);

/* Adds the trie of `lm`, without word names, to `writer` under `group`. `lm` must outlive the
 * write. */
void sn_ngram_model_store(const sn_ngram_model *lm, sn_container_writer *writer, const char *group);
/* Points `lm` at the trie stored under `group`, and validates it against `value_count` and `order`.
 * `container` must outlive `lm`. */
[[nodiscard]] bool sn_ngram_model_load_mapped(sn_ngram_model *lm, const sn_container *container,
                                              const char *group, uint32_t value_count,
                                              uint32_t order, senone_error *error);

/* Iterates over one level's n-grams in sorted order. Initialize as {.lm = ..., .level = ...}. */
typedef struct {
    const sn_ngram_model *lm;
    uint32_t level, visited_count;
    uint32_t prefix_indices[SN_MAX_ORDER + 1]; /* indexed by prefix length */
    uint32_t words[SN_MAX_ORDER];
} sn_ngram_iterator;

/* Advances `iterator` to the next n-gram. Returns false at the end of the level. */
[[nodiscard]] bool sn_ngram_iterator_next(sn_ngram_iterator *iterator);

/* Unsorted n-grams, the input of sn_ngram_model_assemble. Zero-initialize before use. */
typedef struct {
    sn_indices rows[SN_MAX_ORDER + 1]; /* n word ids, then the bit patterns of the two scores */
} sn_ngram_lists;

/* Appends the n-gram of `length` `words`. A `log_prob` of NAN means the back-off estimate. */
[[nodiscard]] bool sn_ngram_lists_add(sn_ngram_lists *lists, const uint32_t *words, uint32_t length,
                                      float log_prob, float backoff, senone_error *error);
/* Appends every n-gram of `lm` with zero scores, mapping its words through `word_ids`. */
[[nodiscard]] bool sn_ngram_lists_add_model(sn_ngram_lists *lists, const sn_ngram_model *lm,
                                            const uint32_t *word_ids, senone_error *error);
/* Releases the storage of `lists` and zeroes it. */
void sn_ngram_lists_free(sn_ngram_lists *lists);
/* Fills `lm`, after sn_ngram_model_init, from `lists`, which it sorts and extends. The first of
 * duplicate n-grams is used. Missing prefixes and suffixes are added without changing any score. */
[[nodiscard]] bool sn_ngram_model_assemble(sn_ngram_model *lm, sn_ngram_lists *lists,
                                           senone_error *error);

#endif
