/* The HMM topology of a network, and the denominator graph of lattice-free MMI.
 *
 * A unit is a phone with its left neighbour and its position in the word. It spends its first 30 ms
 * frame in an entry state and any others in a loop state, so it can be crossed in one frame. The
 * graph is an unsmoothed bigram of the units in the alignments, which makes it a phone trigram. */
#ifndef SN_TRAINING_NEURAL_UNIT_GRAPH_H
#define SN_TRAINING_NEURAL_UNIT_GRAPH_H

#include "acoustic/tying.h"
#include "base/index_map.h"

/* At each frame, this fraction of the denominator's paths restarts anywhere (Kaldi's leaky HMM). */
constexpr float SN_LEAK_PROBABILITY = 0.05f;

typedef struct {
    uint32_t end_arc; /* the arcs into this unit start where those of the previous one end */
    uint16_t entry_state, loop_state;
    float initial_probability; /* its fraction of all frames */
} sn_unit;

typedef struct {
    uint32_t source;
    float probability;
} sn_unit_arc;

/* Zero-initialize before use. */
typedef struct {
    SN_ARRAY(sn_unit) units;
    SN_ARRAY(sn_unit_arc) arcs;
    sn_floats state_priors;    /* by tied state, padded with zeros to SN_OUTPUT_GROUP */
    sn_index_map unit_indices; /* by sn_get_unit_key */
} sn_unit_graph;

/* Returns the key of the unit that `triphone` belongs to. Silence has no context. */
static inline uint32_t sn_get_unit_key(sn_triphone triphone)
{
    if (triphone.phone == SN_SILENCE)
        return 0;
    return (uint32_t)triphone.phone << 16 | (uint32_t)triphone.context[SN_QUESTION_LEFT] << 8
           | triphone.context[SN_QUESTION_POSITION];
}

struct sn_training_set;

/* Builds `graph` from the alignments of every process's utterances, and gives its units their
 * states in `tying`. If `max_state_count` is not 0, first builds `tying` with at most that many
 * states; the third tree of each phone then has one state, which no path uses. Release the graph
 * with sn_unit_graph_free, even on failure. */
[[nodiscard]] bool sn_unit_graph_build(sn_unit_graph *graph, sn_tying *tying,
                                       const struct sn_training_set *training_set,
                                       uint32_t max_state_count, senone_error *error);
/* Returns the log probability of the arc from `source` to `target`, or that of a leak. */
float sn_unit_graph_score_arc(const sn_unit_graph *graph, uint32_t source, uint32_t target);
/* Releases what `graph` owns and leaves it empty. */
void sn_unit_graph_free(sn_unit_graph *graph);

#endif
