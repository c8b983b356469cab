/* Infers the roles of the two columns that follow the audio file in a table without a header. */
#ifndef SN_CORPUS_FORMATS_COLUMN_INFERENCE_H
#define SN_CORPUS_FORMATS_COLUMN_INFERENCE_H

#include "text/text.h"

typedef struct {
    size_t word_count, non_ascii_byte_count, number_count, fraction_count;
} sn_column_stats;

/* Zero-initialize before use. */
typedef struct {
    size_t row_count, similar_row_count;
    sn_column_stats columns[2];
} sn_column_pair_stats;

typedef enum {
    SN_COLUMNS_NOT_INFERRED,
    SN_COLUMNS_AMBIGUOUS,
    SN_COLUMNS_TEXT_NORMALIZED, /* LJSpeech's text and normalized text */
    SN_COLUMNS_TEXT_SPEAKER,
    SN_COLUMNS_SPEAKER_TEXT,
    SN_COLUMNS_TEXT_DURATION,
} sn_column_pair_layout;

/* Adds a row whose second and third cells are `cells`. */
void sn_column_pair_accumulate(sn_column_pair_stats *stats, const sn_span cells[static 2]);
/* Returns the layout that `stats` supports; SN_COLUMNS_TEXT_NORMALIZED if it has no rows. */
sn_column_pair_layout sn_column_pair_infer_layout(const sn_column_pair_stats *stats);

#endif
