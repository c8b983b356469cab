/* Levenshtein alignment: the minimum number of substitutions, deletions and insertions. */
#ifndef SN_SCORING_EDIT_DISTANCE_H
#define SN_SCORING_EDIT_DISTANCE_H

#include "base/memory.h"

typedef enum {
    SN_EDIT_CORRECT,
    SN_EDIT_SUBSTITUTION,
    SN_EDIT_DELETION,
    SN_EDIT_INSERTION,
    SN_EDIT_OPTIONAL_DELETION, /* NIST counts edits of optional words as correct */
    SN_EDIT_OPTIONAL_INSERTION,
    SN_EDIT_KIND_COUNT
} sn_edit;

typedef SN_ARRAY(uint8_t) sn_edits;

typedef struct {
    const uint32_t *items;
    size_t count;
} sn_sequence;

/* Bit i is set if the cost in row i + 1 exceeds by one that of the cell above, or to the left. */
typedef struct {
    uint64_t above, left;
} sn_edit_column;

/* Reusable scratch storage. Zero-initialize before use. */
typedef struct {
    SN_ARRAY(uint64_t) symbol_masks; /* rows that match each symbol; zero between strips */
    SN_ARRAY(sn_edit_column) columns;
    SN_ARRAY(uint8_t) forward, backward; /* horizontal cost deltas along one row */
} sn_edit_aligner;

/* Appends to `edits` a minimal alignment of `reference` and `hypothesis`, in linear memory. Every
 * symbol must be less than `symbol_count`. Returns false on allocation failure. */
[[nodiscard]] bool sn_edit_align(sn_edit_aligner *aligner, sn_sequence reference,
                                 sn_sequence hypothesis, size_t symbol_count, sn_edits *edits);
/* Releases the storage of `aligner`, which remains usable. */
void sn_edit_aligner_free(sn_edit_aligner *aligner);

/* Sets `error_count` to the edit distance of two sequences of arbitrary word ids. Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_count_word_errors(const uint32_t *reference, size_t reference_count,
                                        const uint32_t *hypothesis, size_t hypothesis_count,
                                        size_t *error_count);

#endif
