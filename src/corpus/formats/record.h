/* Converts the rows of a table, or the objects of a JSON manifest, to utterances. */
#ifndef SN_CORPUS_FORMATS_RECORD_H
#define SN_CORPUS_FORMATS_RECORD_H

#include "corpus/formats/columns.h"
#include "corpus/reader.h"

typedef struct {
    sn_column column;
    sn_span value; /* its text is nullptr if the cell is absent */
} sn_record_cell;

/* Zero-initialize before use. The cells borrow their names and values. */
typedef struct {
    size_t line_number;
    sn_record_cell cells[SN_FIELD_COUNT];     /* the preferred cell of each field */
    sn_record_cell secondary[SN_FIELD_COUNT]; /* another cell of the same field */
    sn_record_cell suspected[SN_FIELD_COUNT]; /* an unknown column that may hold the field */
} sn_manifest_record;

typedef struct {
    sn_corpus_entry entry;
    bool has_channel_number; /* `entry.audio.channel` is the number as written */
} sn_pending_entry;

/* Set `reader` and `path`, zero the other members, and call sn_manifest_finish. */
typedef struct {
    sn_corpus_reader *reader;
    const char *path;
    sn_symbol_table ignored_names;
    /* Entries from the first channel number onward, which wait until its base is known. */
    SN_ARRAY(sn_pending_entry) pending_entries;
    bool is_zero_based;
    uint32_t max_channel_number;
    const char *previous_audio_path;
} sn_manifest;

/* Assigns `value` to the field of `column`, or records that the column is ignored. */
void sn_manifest_set_cell(sn_manifest *manifest, sn_manifest_record *record,
                          const sn_column *column, sn_span value);
/* Adds the utterance that `record` describes, or a diagnostic if it is invalid or ambiguous. */
void sn_manifest_add_record(sn_manifest *manifest, const sn_manifest_record *record);
/* Adds the pending utterances, reports the ignored columns and releases `manifest`. */
void sn_manifest_finish(sn_manifest *manifest);

#endif
