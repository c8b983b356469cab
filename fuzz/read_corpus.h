#ifndef FUZZ_READ_CORPUS_H
#define FUZZ_READ_CORPUS_H

#include "support.h"

#include "base/symbol_table.h"
#include "corpus/corpus.h"

#include <string.h>

/* Asserts that reading `path` succeeds (invalid entries are only reported), that ids are unique and
 * contain no whitespace, and that every utterance has text if that is required. */
static inline void fuzz_read_corpus(const char *path, bool need_text)
{
    senone_error error;
    sn_corpus corpus;
    sn_symbol_table ids = {};
    require(sn_corpus_read(&corpus, &path, 1, &(sn_corpus_options){.requires_text = need_text},
                           &error));
    for (size_t i = 0; i < corpus.utterances.count; i++) {
        const sn_utterance *utterance = &corpus.utterances.items[i];
        require(utterance->id[0] && !strpbrk(utterance->id, " \t\n"));
        require(sn_symbol_table_add(&ids, utterance->id, strlen(utterance->id)) == i);
        require(utterance->text ? !strchr(utterance->text, '\n') : !need_text);
    }
    sn_symbol_table_free(&ids);
    sn_corpus_free(&corpus);
}

#endif
