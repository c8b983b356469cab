#include "model/search_resource.h"

#include "lexicon/dictionary.h"
#include "lexicon/oov.h"
#include "lm/grammar/jsgf.h"
#include "lm/ngram/arpa.h"

static constexpr uint32_t TEXT_LM_ORDER = 3;
/* An LM with this many words approximates any speech, so rejection needs no phone loop. */
static constexpr uint32_t MIN_BACKGROUND_LM_WORDS = 5000;

/* Each word of the user's dictionary gets at least USER_WORD_PROBABILITY, the unigram probability
 * of a fairly frequent word, unless their total would exceed MAX_USER_WORD_MASS. */
static constexpr double USER_WORD_PROBABILITY = 3e-4;
static constexpr double MAX_USER_WORD_MASS = 0.05;

bool sn_search_resource_check_options(const senone_model_options *options, senone_error *error)
{
    if (!!options->lm + !!options->text + !!options->grammar > 1)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "give only one of a language model, a text and a grammar (got %s and %s)",
                       options->lm ? options->lm : options->text,
                       options->grammar ? options->grammar : options->text);
    if (options->rule && !options->grammar)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "rule \"%s\" requires a grammar",
                       options->rule);
    if (options->rescore && options->grammar)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the grammar %s cannot be rescored with %s; omit one of them",
                       options->grammar, options->rescore);
    return true;
}

/* Decodes the kind from an LM order as FSAs and model files store it. */
static sn_search_resource_kind get_kind_for_order(uint32_t order)
{
    switch (order) {
    case 0:
        return SN_SEARCH_RESOURCE_GRAMMAR;
    case 1:
        return SN_SEARCH_RESOURCE_WORD_LIST;
    default:
        return SN_SEARCH_RESOURCE_NGRAM_LM;
    }
}

static bool read_arpa(sn_lm_fsa *lm, const char *language, const senone_model_options *options,
                      senone_error *error)
{
    if (sn_factored_lm_is_file(options->lm))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s is not an ARPA file; if it is a factored model, give it to --rescore",
                       options->lm);
    const sn_arpa_options arpa_options = {.encoding = options->encoding, .language = language};
    return sn_lm_fsa_load_arpa(lm, options->lm, &arpa_options, error);
}

static bool read_lm_fsa(const sn_search_resource *resource, const senone_model_options *options,
                        sn_lm_fsa *lm, senone_error *error)
{
    const char *language = sn_model_get_language(resource->model);
    const sn_symbol_table *known_words = &resource->owned_lexicon.words;
    if (options->lm)
        return read_arpa(lm, language, options, error);
    if (options->grammar)
        return sn_lm_fsa_read_jsgf_with_options(lm, options->grammar, options->rule, known_words,
                                                language, error);
    if (!options->text)
        return sn_decoding_graph_extract_lm(&resource->model->graph, lm, error);
    SN_AUTO(sn_lm_text_free) sn_lm_text text = {};
    const sn_text_format format = {.language = language,
                                   .encoding = options->encoding,
                                   .known_words = known_words,
                                   .observer = &options->observer};
    return sn_lm_text_read(&text, &options->text, 1, &format, error)
           && sn_lm_fsa_estimate(lm, &text.words, (sn_tokens){text.tokens.items, text.tokens.count},
                                 TEXT_LM_ORDER, &(sn_pruning_options){}, error);
}

static uint32_t find_word(const sn_symbol_table *target_table, const sn_symbol_table *source_table,
                          uint32_t word)
{
    return sn_symbol_table_find(target_table, sn_symbol_table_get_name(source_table, word),
                                sn_symbol_table_get_length(source_table, word));
}

static bool boost_user_words(sn_lm_fsa *lm, const sn_symbol_table *user_words, senone_error *error)
{
    const double word_probability =
        fmax(USER_WORD_PROBABILITY, 1.0 / (lm->words.count + user_words->count));
    const float min_log_prob =
        (float)log(fmin(word_probability, MAX_USER_WORD_MASS / user_words->count));
    sn_lm_fsa extended_lm;
    if (!sn_lm_fsa_copy_with_words(&extended_lm, lm, user_words, min_log_prob, error))
        return false;
    sn_lm_fsa_free(lm);
    *lm = extended_lm;
    sn_lm_arc *unigrams = (sn_lm_arc *)lm->arcs; /* the copy is owned, not memory-mapped */
    for (sn_lm_arc *arc = unigrams; arc < unigrams + lm->states[1].first_arc; arc++)
        if (arc->log_prob < min_log_prob && find_word(user_words, &lm->words, arc->word) != SN_NONE)
            arc->log_prob = min_log_prob;
    return true;
}

static bool build_decoding_graph(sn_search_resource *resource, const senone_model_options *options,
                                 const char *source_path, senone_error *error)
{
    const sn_model *model = resource->model;
    sn_lexicon *lexicon = &resource->owned_lexicon;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table user_words = {};
    SN_AUTO(sn_lm_fsa_free) sn_lm_fsa lm = {};
    const char *language = sn_model_get_language(model);
    const sn_dictionary_options dictionary_options = {
        .encoding = options->dictionary_encoding ? options->dictionary_encoding : options->encoding,
        .language = language,
        .listed_words = &user_words};
    const sn_oov_options oov_options = {
        .language = language, .thread_count = options->threads, .observer = &options->observer};
    if (!sn_lexicon_copy(lexicon, &model->lexicon, error)
        || (options->dictionary
            && !sn_dictionary_read(lexicon, options->dictionary, &dictionary_options, error))
        || !read_lm_fsa(resource, options, &lm, error))
        return false;
    resource->kind = get_kind_for_order(lm.order);
    const bool should_boost = user_words.count > 0 && !sn_search_resource_is_grammar(resource);
    if ((should_boost && !boost_user_words(&lm, &user_words, error))
        || !sn_add_oov_pronunciations(model->g2p, lexicon, &lm.words, &oov_options, error))
        return false;
    resource->graph = &resource->owned_graph;
    return sn_decoding_graph_build(&resource->owned_graph, &lm, lexicon, resource->acoustic, error)
           || sn_fail_with_location(error, "%s: ", source_path);
}

/* The model's rescoring LM is used only with the model's first-pass LM: combined with the user's LM
 * it would bias the result toward another domain. */
static bool select_rescoring_lm(sn_search_resource *resource, const senone_model_options *options,
                                senone_error *error)
{
    if (options->rescore)
        return (resource->rescoring_lm = resource->owned_rescoring_lm =
                    sn_factored_lm_open(options->rescore, error))
               || sn_fail_with_location(
                   error, "rescoring needs a model from `senone lm train --factored`: ");
    if (!options->lm && !options->text && !options->grammar)
        resource->rescoring_lm = resource->model->rescoring_lm;
    return true;
}

sn_search_resource *sn_search_resource_open(const sn_model *model,
                                            const senone_model_options *options,
                                            senone_error *error)
{
    const bool uses_network = options->acoustic_model == SENONE_ACOUSTIC_NEURAL
                              || (options->acoustic_model == SENONE_ACOUSTIC_DEFAULT
                                  && model->hybrid.metadata.is_default);
    if (uses_network && !sn_model_has_network(model)) {
        sn_fail(error, SENONE_ERROR_ARGUMENT,
                "the model has no neural network; `senone train --neural` makes one that has");
        return nullptr;
    }
    const sn_decoding_graph *model_graph = uses_network ? &model->hybrid.graph : &model->graph;
    sn_search_resource *resource = malloc(sizeof *resource);
    if (!resource) {
        sn_fail_memory(error);
        return nullptr;
    }
    *resource = (sn_search_resource){
        .kind = get_kind_for_order(model->graph.summary.order),
        .model = model,
        .acoustic = uses_network ? &model->hybrid.acoustic : &model->acoustic,
        .model_graph = model_graph,
        .weights = uses_network ? model->hybrid.metadata.weights : model->metadata.weights,
        .graph = model_graph};
    const char *source_path = options->lm        ? options->lm
                              : options->text    ? options->text
                              : options->grammar ? options->grammar
                                                 : options->dictionary;
    if ((!source_path || build_decoding_graph(resource, options, source_path, error))
        && (!options->grammar || model->graph.summary.word_count >= MIN_BACKGROUND_LM_WORDS
            || sn_phone_loop_build(&resource->phone_loop, &model->lexicon.phones,
                                   resource->acoustic, error))
        && select_rescoring_lm(resource, options, error))
        return resource;
    sn_search_resource_close(resource);
    return nullptr;
}

void sn_search_resource_close(sn_search_resource *resource)
{
    if (!resource)
        return;
    sn_decoding_graph_free(&resource->owned_graph);
    sn_lexicon_free(&resource->owned_lexicon);
    sn_phone_loop_free(&resource->phone_loop);
    sn_factored_lm_free(resource->owned_rescoring_lm);
    free(resource);
}
