/* Converts words to the ids of the scoring units: words or characters. */
#ifndef SN_SCORING_TOKENIZER_H
#define SN_SCORING_TOKENIZER_H

#include "base/symbol_table.h"
#include "scoring/edit_distance.h"
#include "text/text_normalizer.h"

#include <senone/score.h>

constexpr uint32_t SN_READING_SEPARATOR = SN_NONE;

typedef struct {
    senone_unit unit;
    bool is_exact, is_sclite;
    bool should_trim_apostrophes; /* at the start and end of a word */
    senone_normalization normalization;
    const char *language;
    sn_text_normalizer *normalizer; /* nullptr if `is_exact` or `is_sclite` */

    sn_symbol_table unit_names; /* indexed by unit id */
    sn_symbol_table fields;     /* cache, so that each distinct field is split once */
    sn_indices field_units, field_ends;
    struct sn_short_field *short_fields; /* direct-mapped cache in front of `fields` */
    sn_chars normalized_field;
    struct UBreakIterator *grapheme_iterator;
} sn_scoring_tokenizer;

/* Initializes `tokenizer` from `options`, whose language it borrows. `default_language` applies to
 * the normalizer if `options` has none. Returns false and sets `error` if the language code is
 * invalid. Call sn_scoring_tokenizer_free even on failure. */
[[nodiscard]] bool sn_scoring_tokenizer_init(sn_scoring_tokenizer *tokenizer,
                                             const senone_score_options *options,
                                             const char *default_language, senone_error *error);
/* Sets `result` to the unit ids of `field`, which is a normalized word if there is a normalizer.
 * They are valid until the next call. If spaces are scored, one precedes each word. English
 * normalization may give several readings, with SN_READING_SEPARATOR between them. Returns false on
 * allocation failure. */
[[nodiscard]] bool sn_scoring_tokenizer_split_field(sn_scoring_tokenizer *tokenizer, sn_span field,
                                                    sn_sequence *result);
/* Releases everything that `tokenizer` owns. */
void sn_scoring_tokenizer_free(sn_scoring_tokenizer *tokenizer);

/* Returns the NUL-terminated text of `unit`, owned by `tokenizer`. */
static inline sn_span sn_get_unit_name(const sn_scoring_tokenizer *tokenizer, uint32_t unit)
{
    return (sn_span){sn_symbol_table_get_name(&tokenizer->unit_names, unit),
                     sn_symbol_table_get_length(&tokenizer->unit_names, unit)};
}

#endif
