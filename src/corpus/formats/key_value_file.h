/* Files of `key value` lines, as in Kaldi, Sphinx and LibriSpeech corpora. */
#ifndef SN_CORPUS_FORMATS_KEY_VALUE_FILE_H
#define SN_CORPUS_FORMATS_KEY_VALUE_FILE_H

#include "corpus/formats/formats.h"

typedef struct {
    sn_span key, value;
    size_t line_number;
    bool is_used;
} sn_key_value_line;

/* Zero-initialize before use. The spans point into the reader's scratch arena. */
typedef struct {
    const char *path;
    SN_ARRAY(sn_key_value_line) lines;
    sn_symbol_table keys; /* a key's id is its index in `lines` */
} sn_key_value_file;

/* Sets the key and value of `entry` from the nonblank `line`. */
typedef void sn_line_splitter(sn_span line, sn_key_value_line *entry);
/* Uses the first field as the key and the remainder as the value. */
sn_line_splitter sn_split_leading_key;

/* Reads `path` into `file` with `split_line`. A line with a duplicate key is skipped and reported.
 * Returns false on a read or allocation failure, which `reader` records. */
[[nodiscard]] bool sn_key_value_file_load(sn_key_value_file *file, sn_corpus_reader *reader,
                                          const char *path, sn_line_splitter *split_line);
/* Returns the line of `key`, owned by `file`, and marks it as used. Returns nullptr if absent. */
const sn_key_value_line *sn_key_value_file_use_key(sn_key_value_file *file, sn_span key);
/* Adds a diagnostic for each unused line, stating that `other_path` lacks its key. */
void sn_key_value_file_report_unused(const sn_key_value_file *file, sn_corpus_reader *reader,
                                     const char *other_path);
/* Releases the arrays of `file`. */
void sn_key_value_file_free(sn_key_value_file *file);

#endif
