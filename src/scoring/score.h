/* Alignments of hypotheses with references, and their error counts. */
#ifndef SN_SCORING_SCORE_H
#define SN_SCORING_SCORE_H

#include "scoring/input/transcripts.h"
#include "scoring/statistics.h"
#include "scoring/tokenizer.h"

typedef struct {
    const char *id;
    uint32_t speaker_id; /* SN_NONE if unknown */
    bool is_missing;
    size_t first_edit, edit_count, first_reference_unit, first_hypothesis_unit;
    senone_error_counts counts;
} sn_scored_utterance;

typedef struct {
    const char *name; /* of the hypothesis file */
    SN_ARRAY(sn_scored_utterance) utterances;
    sn_edits edits;
    sn_indices reference_units, hypothesis_units; /* words or characters, as tokenizer ids */
    sn_confidence_stats confidence_stats;
    senone_score_summary summary;
} sn_system_result;

struct senone_score {
    const char *reference_name;
    sn_scoring_tokenizer tokenizer;
    sn_symbol_table speakers, input_paths;
    sn_system_result systems[2]; /* with the same utterances, in the same order */
    size_t system_count;
    senone_score_comparison comparison;
    sn_arena arena;
};

/* Scores the file at `hypothesis_path`, and `options->rival` if set, against `reference_path`.
 * Returns a score that the caller releases with sn_score_free, or nullptr with `error` set. */
[[nodiscard]] senone_score *sn_score_files(const char *reference_path, const char *hypothesis_path,
                                           const senone_score_options *options,
                                           senone_error *error);
/* Releases `score`, which may be nullptr. */
void sn_score_free(senone_score *score);

/* Aligns each pair of `pairing` and adds it to the utterances and counts of `system`. Returns false
 * and sets `error` on invalid markup, an exceeded length limit or allocation failure. */
[[nodiscard]] bool sn_score_pairs(senone_score *score, sn_system_result *system,
                                  const sn_pairing *pairing, const senone_score_options *options,
                                  senone_error *error);

/* Adds `counts` to `sum`. */
void sn_error_counts_add(senone_error_counts *sum, const senone_error_counts *counts);

/* Returns the sum of substitutions, deletions and insertions. */
static inline size_t sn_get_error_count(const senone_error_counts *counts)
{
    return counts->substitutions + counts->deletions + counts->insertions;
}

/* Returns errors per reference word, or NaN if `counts` has no words. */
double sn_get_error_rate(const senone_error_counts *counts);

/* Iterates over the edits of one utterance's alignment. */
typedef struct {
    sn_edit edit;
    uint32_t reference_unit, hypothesis_unit; /* SN_NONE for the side without a unit */

    const sn_system_result *system;
    size_t next_edit, end_edit, next_reference_unit, next_hypothesis_unit;
} sn_edit_iterator;

/* Returns an iterator positioned before the first edit of `utterance`. It borrows `system`. */
static inline sn_edit_iterator sn_edit_iterator_create(const sn_system_result *system,
                                                       const sn_scored_utterance *utterance)
{
    return (sn_edit_iterator){.system = system,
                              .next_edit = utterance->first_edit,
                              .end_edit = utterance->first_edit + utterance->edit_count,
                              .next_reference_unit = utterance->first_reference_unit,
                              .next_hypothesis_unit = utterance->first_hypothesis_unit};
}

/* Advances `iterator` to the next edit. Returns false at the end. */
static inline bool sn_edit_iterator_next(sn_edit_iterator *iterator)
{
    if (iterator->next_edit == iterator->end_edit)
        return false;
    const sn_edit edit = iterator->edit = iterator->system->edits.items[iterator->next_edit++];
    const bool has_reference = edit != SN_EDIT_INSERTION && edit != SN_EDIT_OPTIONAL_INSERTION;
    const bool has_hypothesis = edit != SN_EDIT_DELETION && edit != SN_EDIT_OPTIONAL_DELETION;
    iterator->reference_unit =
        has_reference ? iterator->system->reference_units.items[iterator->next_reference_unit++]
                      : SN_NONE;
    iterator->hypothesis_unit =
        has_hypothesis ? iterator->system->hypothesis_units.items[iterator->next_hypothesis_unit++]
                       : SN_NONE;
    return true;
}

#endif
