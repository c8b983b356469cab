/* The deterministic back-off acceptor (FSA) to which n-gram models and grammars are compiled. */
#ifndef SN_LM_FSA_H
#define SN_LM_FSA_H

#include "lm/ngram/arpa.h"
#include "lm/ngram/prune.h"

/* Scores are natural-log probabilities. */
typedef struct {
    uint32_t first_arc;
    uint32_t backoff_state; /* a lower state id, or SN_NONE */
    float backoff;
    float final; /* end-of-sentence score, back-off included; -INFINITY if not final */
} sn_lm_state;

typedef struct {
    uint32_t word, next;
    float log_prob;
} sn_lm_arc;

/* A state's arcs are sorted by word id, with at most one per word. A history without continuations
 * has no state: its back-off weight is added to the arcs that would enter it. */
typedef struct {
    sn_symbol_table words;     /* normalized by sn_normalize_word; no <s>, </s> or <unk> */
    const sn_lm_state *states; /* plus a sentinel that ends the last state's arcs */
    const sn_lm_arc *arcs;
    uint32_t state_count, start;
    uint32_t order; /* 0 for a grammar; otherwise state 0 is the empty history */
    sn_arena arena; /* owns the arrays */
} sn_lm_fsa;

static inline bool sn_lm_fsa_is_grammar(const sn_lm_fsa *lm)
{
    return lm->order == 0;
}

/* Returns the log probability of `word` in `state`, backing off as needed, and sets `*next_state`.
 * If no arc accepts the word, returns -INFINITY and sets SN_NONE. */
float sn_lm_fsa_score_word(const sn_lm_fsa *lm, uint32_t state, uint32_t word,
                           uint32_t *next_state);
/* Releases the storage of `lm` and zeroes it. */
void sn_lm_fsa_free(sn_lm_fsa *lm);

/* Compiles `ngram_model` into `lm`, preserving word ids and omitting n-grams with <unk>. Like every
 * constructor below, it leaves `lm` zeroed on failure; otherwise call sn_lm_fsa_free. */
[[nodiscard]] bool sn_lm_fsa_compile_ngram_model(sn_lm_fsa *lm, const sn_ngram_model *ngram_model,
                                                 senone_error *error);

/* Copies the n-gram FSA `source` (which may be memory-mapped) to `lm`, and adds each OOV word of
 * `words` as a unigram with `log_prob`. Existing words keep their ids and scores. */
[[nodiscard]] bool sn_lm_fsa_copy_with_words(sn_lm_fsa *lm, const sn_lm_fsa *source,
                                             const sn_symbol_table *words, float log_prob,
                                             senone_error *error);

/* Estimates a modified Kneser-Ney model of `order` from `tokens` (ids in `words`, with SN_NONE
 * after each sentence) within the limits of `pruning`. Word ids are preserved unless words are
 * pruned, and unseen words get a small probability. */
[[nodiscard]] bool sn_lm_fsa_estimate(sn_lm_fsa *lm, const sn_symbol_table *words, sn_tokens tokens,
                                      uint32_t order, const sn_pruning_options *pruning,
                                      senone_error *error);

/* Loads the ARPA file `path` with sn_arpa_load and `options`, and compiles it into `lm`. */
[[nodiscard]] bool sn_lm_fsa_load_arpa(sn_lm_fsa *lm, const char *path,
                                       const sn_arpa_options *options, senone_error *error);

#endif
