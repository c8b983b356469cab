/* The HMM of one transcript: its words in order, with every pronunciation, optional silence between
 * them, and cross-word contexts. */
#ifndef SN_ALIGNMENT_ALIGNMENT_GRAPH_H
#define SN_ALIGNMENT_ALIGNMENT_GRAPH_H

#include "acoustic/acoustic_model.h"
#include "decoder/word_transition_costs.h"
#include "trellis/trellis.h"

/* A phone instance. Instance i consists of graph states 3i to 3i + 2. */
typedef struct {
    uint32_t word_index;    /* in the transcript; for silence, that of the next word */
    uint32_t pronunciation; /* SN_NONE for silence */
    sn_triphone triphone;
} sn_alignment_phone;

/* A word or silence exit that is not yet connected to the next word. */
typedef struct {
    uint32_t state; /* SN_NONE for the start of the utterance */
    uint8_t phone, right;
    float log_prob;
} sn_pending_exit;

/* Costs, in nats, for a transcript that may not match its audio. Before each word and after the
 * last is a garbage state, which accepts any frame and has arcs to later garbage states. Each has a
 * long garbage state, with a high entry cost, for long untranscribed speech. Their output ids are
 * the two after the last tied state, and their phone instance is that of silence. */
typedef struct {
    float entry_cost, exit_cost; /* of a garbage state */
    float word_skip_cost;        /* of skipping 1, 4, 16... words, which consumes one frame */
    float long_entry_cost;       /* of a long garbage state */
} sn_garbage_costs;

/* Zero-initialize before use. Rebuilding reuses the memory. */
typedef struct {
    sn_hmm_graph hmm;
    SN_ARRAY(sn_alignment_phone) phones;
    sn_indices first_arc, source, output;
    sn_floats log_prob, initial, final;
    SN_ARRAY(sn_pending_exit) pending_exits, next_pending_exits, predecessors;
    sn_indices garbage_states; /* by word boundary; empty without garbage costs */
} sn_alignment_graph;

/* Replaces `graph` by the HMM of `words`, which are word ids of `lexicon`. Returns false and sets
 * `error` on allocation failure. */
[[nodiscard]] bool sn_alignment_graph_build(sn_alignment_graph *graph,
                                            const sn_acoustic_model *acoustic,
                                            const sn_lexicon *lexicon, sn_lm_weights weights,
                                            const uint32_t *words, size_t word_count,
                                            senone_error *error);
/* As sn_alignment_graph_build, with garbage states unless `garbage_costs` is nullptr. */
[[nodiscard]] bool
sn_alignment_graph_build_with_garbage(sn_alignment_graph *graph, const sn_acoustic_model *acoustic,
                                      const sn_lexicon *lexicon, sn_lm_weights weights,
                                      const sn_garbage_costs *garbage_costs, const uint32_t *words,
                                      size_t word_count, senone_error *error);
/* Releases the graph's memory and leaves it empty. */
void sn_alignment_graph_free(sn_alignment_graph *graph);

#endif
