/* A search resource: the lexicon and the LM, grammar or word list that a search uses. It borrows a
 * model and never modifies it, so any number of resources may share one model. */
#ifndef SN_MODEL_SEARCH_RESOURCE_H
#define SN_MODEL_SEARCH_RESOURCE_H

#include "model/phone_loop.h"

#include <senone/model.h>

typedef enum : uint8_t {
    SN_SEARCH_RESOURCE_NGRAM_LM, /* back-off LM of order 2 or more */
    SN_SEARCH_RESOURCE_GRAMMAR,  /* finite-state grammar; out-of-grammar speech is rejected */
    SN_SEARCH_RESOURCE_WORD_LIST /* weighted words in any sequence: a unigram LM */
} sn_search_resource_kind;

typedef struct {
    sn_search_resource_kind kind;
    const sn_model *model;
    const sn_acoustic_model *acoustic;    /* the model's GMMs or its network */
    const sn_decoding_graph *model_graph; /* the model's own graph for `acoustic` */
    sn_lm_weights weights;                /* the model's defaults for `acoustic` */
    const sn_decoding_graph
        *graph; /* `model_graph` or `owned_graph`; its lexicon defines word ids */
    sn_lexicon owned_lexicon;
    sn_decoding_graph owned_graph;
    sn_phone_loop phone_loop;           /* built only for a grammar on a small-vocabulary model */
    const sn_factored_lm *rescoring_lm; /* the model's, `owned_rescoring_lm` or nullptr */
    sn_factored_lm *owned_rescoring_lm;
} sn_search_resource;

/* Returns false if `options` contains mutually exclusive settings. */
[[nodiscard]] bool sn_search_resource_check_options(const senone_model_options *options,
                                                    senone_error *error);
/* Builds the resource that the checked `options` select for `model`, which must outlive it. Returns
 * a resource to release with sn_search_resource_close, or nullptr on failure. */
[[nodiscard]] sn_search_resource *sn_search_resource_open(const sn_model *model,
                                                          const senone_model_options *options,
                                                          senone_error *error);
/* Releases `resource`, which may be nullptr. */
void sn_search_resource_close(sn_search_resource *resource);

/* Returns true if `resource` is a grammar. */
static inline bool sn_search_resource_is_grammar(const sn_search_resource *resource)
{
    return resource->kind == SN_SEARCH_RESOURCE_GRAMMAR;
}

/* Returns the null-terminated text of word id `word`, valid for the lifetime of `resource`. */
static inline sn_span sn_search_resource_get_word(const sn_search_resource *resource, uint32_t word)
{
    const sn_symbol_table *words = &resource->graph->lexicon->words;
    return (sn_span){sn_symbol_table_get_name(words, word),
                     sn_symbol_table_get_length(words, word)};
}

#endif
