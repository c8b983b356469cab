/* Word lattices with exact LM scores: construction, pruning, posteriors and decoding. */
#ifndef SN_DECODER_LATTICE_LATTICE_H
#define SN_DECODER_LATTICE_LATTICE_H

#include "base/index_map.h"
#include "decoder/backpointer_table.h"
#include "decoder/decoding_graph.h"
#include "decoder/word_transition_costs.h"

typedef struct {
    uint32_t frame;
    uint8_t left, right; /* context phones */
    /* Log scores, set by sn_lattice_compute_viterbi or sn_lattice_compute_forward_backward. */
    double forward, backward;
} sn_lattice_node;

typedef struct {
    uint32_t from, to;
    uint32_t word, pronunciation; /* in the lexicon; SN_NONE for silence and for the end */
    int32_t acoustic_cost;
    float lm_log_prob;
    float pronunciation_log_prob; /* includes the probability of silence or no silence after it */
    float score;                  /* weighted sum of the three, in LM nats */
} sn_lattice_arc;

/* Nodes are in topological order, and arcs are sorted by `from`. Paths run from the first node to
 * the last; a lattice without arcs has no path. Zero-initialize before use. Rebuilding reuses the
 * memory. */
typedef struct {
    SN_ARRAY(sn_lattice_node) nodes;
    SN_ARRAY(sn_lattice_arc) arcs;
    struct sn_lattice_scratch *scratch;
} sn_lattice;

/* Replaces `lattice` by connecting each word in `backpointers` to all compatible successors, with
 * exact LM scores. Retains the paths within `beam` LM nats of the best. Returns false and sets
 * `error` on allocation failure. */
[[nodiscard]] bool sn_lattice_build(sn_lattice *lattice, const sn_backpointer_table *backpointers,
                                    const sn_decoding_graph *graph, sn_lm_weights weights,
                                    float beam, senone_error *error);
/* Releases the lattice's memory and leaves it empty. */
void sn_lattice_free(sn_lattice *lattice);

/* Recomputes every arc's `score` with `weights`. */
void sn_lattice_apply_weights(sn_lattice *lattice, sn_lm_weights weights);
/* Sets each node's `forward` and `backward` to Viterbi scores. Returns the best path's score, or
 * -INFINITY if there is no path. */
double sn_lattice_compute_viterbi(sn_lattice *lattice);
/* Sets each node's `forward` and `backward` to log sums, with arc scores multiplied by `scale`.
 * Returns the log sum over all paths, or -INFINITY if there is none. */
double sn_lattice_compute_forward_backward(sn_lattice *lattice, double scale);
/* Returns the posterior of `arc`. Call sn_lattice_compute_forward_backward with `scale` first. */
double sn_lattice_get_arc_posterior(const sn_lattice *lattice, const sn_lattice_arc *arc,
                                    double scale);
/* Removes the arcs and nodes that are on no path within `beam` of the best. Invalidates `forward`.
 */
void sn_lattice_prune(sn_lattice *lattice, float beam);

typedef struct {
    uint32_t word;
    uint32_t start, end; /* frames */
    float posterior;
} sn_timed_word;

typedef SN_ARRAY(sn_timed_word) sn_timed_words;

/* Replaces `words` by the Viterbi path, with posteriors of 1. Returns false on allocation failure.
 */
[[nodiscard]] bool sn_lattice_get_best_path(sn_lattice *lattice, sn_timed_words *words);
/* Replaces `words` by the minimum Bayes risk hypothesis and its word posteriors, with arc scores
 * multiplied by `scale`. Returns false on allocation failure. */
[[nodiscard]] bool sn_lattice_decode_mbr(sn_lattice *lattice, double scale, sn_timed_words *words);

typedef struct {
    size_t first_word, word_count; /* in `words` */
    double score;
} sn_nbest_entry;

typedef struct {
    SN_ARRAY(sn_nbest_entry) entries;
    sn_indices words;
} sn_nbest_list;

/* Replaces `list` by up to `max_entry_count` distinct word sequences, by decreasing score. The
 * caller owns the list's arrays. Returns false on allocation failure. */
[[nodiscard]] bool sn_lattice_get_nbest(sn_lattice *lattice, size_t max_entry_count,
                                        sn_nbest_list *list);

#endif
