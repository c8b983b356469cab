/* The ARPA text format. */
#ifndef SN_LM_NGRAM_ARPA_H
#define SN_LM_NGRAM_ARPA_H

#include "lm/ngram/model.h"

/* Reads the ARPA file `path` into `lm`, without normalizing words. `encoding` is as for
 * sn_line_reader_open. On failure `lm` is zeroed; otherwise call sn_ngram_model_free. */
[[nodiscard]] bool sn_arpa_read(sn_ngram_model *lm, const char *path, const char *encoding,
                                senone_error *error);

/* The zero value detects the encoding and folds case by language-independent rules. */
typedef struct {
    const char *encoding; /* as for sn_line_reader_open */
    const char *language; /* as for sn_normalize_word */
    bool is_exact;        /* disables case folding */
} sn_arpa_options;

/* Reads the ARPA file `path` into `lm` and, unless `options->is_exact`, folds its case. On failure
 * `lm` is zeroed; otherwise call sn_ngram_model_free. */
[[nodiscard]] bool sn_arpa_load(sn_ngram_model *lm, const char *path,
                                const sn_arpa_options *options, senone_error *error);

/* Writes `lm` to `stream`. Fails only on allocation failure: the caller checks `stream` for write
 * errors. */
[[nodiscard]] bool sn_arpa_write(const sn_ngram_model *lm, FILE *stream, senone_error *error);

#endif
