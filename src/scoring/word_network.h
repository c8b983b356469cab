/* Word networks, which represent text with alternatives, and their alignment. */
#ifndef SN_SCORING_WORD_NETWORK_H
#define SN_SCORING_WORD_NETWORK_H

#include "scoring/tokenizer.h"

typedef struct {
    uint32_t first, count; /* in the network's `links` */
} sn_link_range;

typedef struct {
    uint32_t unit;              /* SN_NONE for an epsilon arc, written "@" */
    uint32_t field_index;       /* zero-based index of the source field */
    sn_link_range predecessors; /* all have lower indices than this arc */
    bool is_optional, is_fragment;
} sn_word_network_arc;

/* Arc 0 is the start. Zero-initialize and set the first two members before use. Reusable. */
typedef struct {
    bool allow_optional, allow_fragments;

    SN_ARRAY(sn_word_network_arc) arcs;
    sn_indices links;
    sn_link_range final_arcs;
    size_t link_count; /* total length of all `predecessors` */
    sn_indices path;   /* indices of the non-epsilon arcs in the alignment */
    sn_indices branch_ends;
    sn_chars word;
} sn_word_network;

/* An alternation whose branches are being added. */
typedef struct {
    sn_link_range predecessors;
    size_t first_branch_end; /* in `branch_ends` */
} sn_alternation;

/* These build a network from left to right, and return false on allocation failure. */
[[nodiscard]] bool sn_word_network_reset(sn_word_network *network);
/* Appends `arc` after the final arcs, which become its predecessors. */
[[nodiscard]] bool sn_word_network_add_arc(sn_word_network *network, sn_word_network_arc arc);
/* Starts the first branch of an alternation. */
sn_alternation sn_word_network_open_alternation(const sn_word_network *network);
/* Ends the current branch of `alternation`, and starts the next. */
[[nodiscard]] bool sn_word_network_end_branch(sn_word_network *network, sn_alternation alternation);
/* Ends the last branch of `alternation`. */
[[nodiscard]] bool sn_word_network_close_alternation(sn_word_network *network,
                                                     sn_alternation alternation);

/* Replaces the contents of `network` by the parse of NIST's markup in `text`. Returns false and
 * sets `error` on unbalanced or too deeply nested braces, or on allocation failure. */
[[nodiscard]] bool sn_word_network_parse(sn_word_network *network, sn_span text,
                                         sn_scoring_tokenizer *tokenizer, senone_error *error);
/* Releases the arrays of `network`. */
void sn_word_network_free(sn_word_network *network);

/* Appends the minimum-cost alignment to `edits`, and sets the `path` of both networks. Edits have
 * NIST's costs if `tokenizer->is_sclite`, and otherwise equal costs. `costs` is scratch storage.
 * Returns false and sets `error` if the networks are too large or on allocation failure. */
[[nodiscard]] bool sn_word_network_align(sn_word_network *reference, sn_word_network *hypothesis,
                                         const sn_scoring_tokenizer *tokenizer, sn_floats *costs,
                                         sn_edits *edits, senone_error *error);

#endif
