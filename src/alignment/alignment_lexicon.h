/* A lexicon that covers the transcripts to be aligned, with G2P pronunciations for OOV words. */
#ifndef SN_ALIGNMENT_ALIGNMENT_LEXICON_H
#define SN_ALIGNMENT_ALIGNMENT_LEXICON_H

#include "corpus/corpus.h"
#include "model/search_resource.h"

#include <senone/align.h>

/* Zero-initialize before use, and free even on failure. */
typedef struct {
    sn_lexicon lexicon; /* the model's words, the user dictionary's, and the G2P entries */
    /* Excludes the G2P entries, which must not affect text normalization. */
    sn_symbol_table dictionary_words;
} sn_alignment_lexicon;

/* Copies the lexicon of `resource`, and adds `options->dictionary` and the OOV words of `corpus`.
 * Sets `*g2p_word_count` to the number of words that G2P added, and warns if any word has no
 * pronunciation. Returns false and sets `error` on failure. */
[[nodiscard]] bool sn_alignment_lexicon_build(sn_alignment_lexicon *alignment_lexicon,
                                              const sn_search_resource *resource,
                                              const sn_corpus *corpus,
                                              const senone_align_options *options,
                                              size_t *g2p_word_count, senone_error *error);
/* Releases the lexicon and the symbol table. */
void sn_alignment_lexicon_free(sn_alignment_lexicon *alignment_lexicon);

#endif
