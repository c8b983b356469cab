/* MMI denominator lattices. Their arcs are aligned to tied states once, so that each MMI iteration
 * only rescores them. */
#ifndef SN_TRAINING_GMM_DENOMINATOR_LATTICE_H
#define SN_TRAINING_GMM_DENOMINATOR_LATTICE_H

#include "decoder/lattice/lattice.h"
#include "decoder/search.h"
#include "training/pass.h"

enum { SN_MMI_LM_WEIGHT = 15 };

/* One state over a range of frames. The (state, frame) pairs of all spans are numbered
 * consecutively. */
typedef struct {
    uint16_t state, first_frame, frame_count;
} sn_state_span;

/* The (state, frame) pairs of one span that one arc passes through. */
typedef struct {
    uint32_t first, end;
} sn_state_frame_range;

/* Zero-initialize before use. */
typedef struct {
    sn_lattice lattice;  /* an arc's acoustic cost is only that of its transitions */
    sn_indices arc_ends; /* for each arc, the end of its entries in `ranges` */
    SN_ARRAY(sn_state_frame_range) ranges;
    SN_ARRAY(sn_state_span) spans; /* disjoint; they include the reference alignment */
} sn_denominator_lattice;

/* Releases the storage of `denominator`. */
void sn_denominator_lattice_free(sn_denominator_lattice *denominator);

/* Scratch storage of one thread. Zero-initialize before use. */
typedef struct {
    sn_search *search;
    sn_trellis *trellis;
    SN_ARRAY(sn_state_span) arc_spans; /* one for each range */
    sn_indices state_frame_indices;    /* indexed by frame, for the current state */
    sn_indices order, path, first_of_state;
} sn_denominator_lattice_generator;

/* Realigns the reference of `item` and decodes it with `graph`, replacing the contents of
 * `denominator`. The lattice is empty if no path reaches the last frame. */
[[nodiscard]] bool
sn_generate_denominator_lattice(sn_denominator_lattice_generator *generator, sn_trainer *trainer,
                                const sn_decoding_graph *graph, const sn_pass_item *item,
                                sn_denominator_lattice *denominator, senone_error *error);
/* Releases the storage of `generator` and leaves it empty. */
void sn_denominator_lattice_generator_free(sn_denominator_lattice_generator *generator);

/* Appends `denominator` to `spill_file`, and sets `*offset` to its position. Not thread-safe. */
[[nodiscard]] bool sn_denominator_lattice_write(const sn_denominator_lattice *denominator,
                                                FILE *spill_file, uint64_t *offset,
                                                senone_error *error);
/* Reads the lattice at `offset` into `denominator`. Only the node count is restored, because
 * forward-backward does not need the nodes' frames. */
[[nodiscard]] bool sn_denominator_lattice_read(sn_denominator_lattice *denominator,
                                               FILE *spill_file, uint64_t offset,
                                               senone_error *error);

#endif
