#include "model/model.h"

#include "text/text.h"

static const char section_group[] = "model", hybrid_group[] = "neural";

bool sn_model_build_graphs(sn_model *model, const sn_lm_fsa *lm, senone_error *error)
{
    return sn_decoding_graph_build(&model->graph, lm, &model->lexicon, &model->acoustic, error)
           && (!sn_model_has_network(model)
               || sn_decoding_graph_build(&model->hybrid.graph, lm, &model->lexicon,
                                          &model->hybrid.acoustic, error));
}

bool sn_model_write(const sn_model *model, const char *path, senone_error *error)
{
    sn_container_writer writer = {};
    sn_container_add(&writer, section_group, "notes", &model->metadata, 1, sizeof model->metadata);
    sn_acoustic_model_store(&model->acoustic, &writer);
    sn_lexicon_store(&model->lexicon, &writer);
    sn_g2p_store(model->g2p, &writer);
    sn_decoding_graph_store(&model->graph, &writer, "graph");
    if (model->rescoring_lm)
        sn_factored_lm_store(model->rescoring_lm, &writer);
    if (sn_model_has_network(model)) {
        const sn_hybrid_model *hybrid = &model->hybrid;
        sn_container_add(&writer, hybrid_group, "notes", &hybrid->metadata, 1,
                         sizeof hybrid->metadata);
        sn_acoustic_model_store(&hybrid->acoustic, &writer);
        sn_decoding_graph_store(&hybrid->graph, &writer, "neural_graph");
    }
    return sn_container_write(&writer, path, error);
}

static bool load_hybrid_sections(sn_model *model, senone_error *error)
{
    const sn_container *file = &model->file;
    sn_hybrid_model *hybrid = &model->hybrid;
    if (!sn_container_find_section(file, hybrid_group, "notes", 1, &(size_t){}))
        return true;
    const sn_hybrid_metadata *metadata =
        sn_container_find_exact_section(file, hybrid_group, "notes", sizeof *metadata, 1);
    if (!metadata || !sn_is_valid_lm_weights(metadata->weights))
        return sn_fail_corrupt_model(error, hybrid_group);
    hybrid->metadata = *metadata;
    return sn_acoustic_model_load_mapped_neural(&hybrid->acoustic, file,
                                                model->lexicon.phones.count, error)
           && sn_decoding_graph_load_mapped(&hybrid->graph, file, "neural_graph", &model->lexicon,
                                            &hybrid->acoustic, error);
}

static bool load_sections(sn_model *model, senone_error *error)
{
    const sn_container *file = &model->file;
    const sn_model_metadata *metadata =
        sn_container_find_exact_section(file, section_group, "notes", sizeof *metadata, 1);
    if (!metadata || !sn_is_valid_lm_weights(metadata->weights)
        || metadata->language[sizeof metadata->language - 1])
        return sn_fail_corrupt_model(error, section_group);
    model->metadata = *metadata;
    if (!sn_lexicon_load_mapped(&model->lexicon, file, error))
        return false;
    const uint32_t phone_count = model->lexicon.phones.count;
    return sn_acoustic_model_load_mapped(&model->acoustic, file, phone_count, error)
           && (model->g2p = sn_g2p_load_mapped(file, phone_count, error))
           && load_hybrid_sections(model, error)
           && sn_decoding_graph_load_mapped(&model->graph, file, "graph", &model->lexicon,
                                            &model->acoustic, error)
           && (!sn_factored_lm_is_in_container(file)
               || (model->rescoring_lm = sn_factored_lm_load_mapped(file, error)));
}

bool sn_model_load(sn_model *model, const char *path, senone_error *error)
{
    return load_sections(model, error) || sn_fail_with_location(error, "%s: ", path);
}

bool sn_model_open(sn_model *model, const char *path, senone_error *error)
{
    *model = (sn_model){};
    return sn_container_open(&model->file, path, error) && sn_model_load(model, path, error);
}

void sn_model_close(sn_model *model)
{
    sn_decoding_graph_free(&model->graph);
    sn_decoding_graph_free(&model->hybrid.graph);
    sn_network_free(&model->hybrid.acoustic.network);
    sn_tying_free(&model->hybrid.acoustic.tying);
    sn_factored_lm_free(model->rescoring_lm);
    sn_g2p_free(model->g2p);
    sn_lexicon_free(&model->lexicon);
    sn_tying_free(&model->acoustic.tying);
    sn_gmm_scorer_free(&model->acoustic.si_scorer);
    sn_gmm_scorer_free(&model->acoustic.sat_scorer);
    sn_container_close(&model->file);
    *model = (sn_model){};
}

bool sn_override_weights(sn_lm_weights *weights, double lm_weight, double word_penalty,
                         senone_error *error)
{
    /* The beam is in LM-scale nats, so with a lower weight no word end survives pruning. */
    constexpr int min_lm_weight = 5;
    char value_text[SN_NUMBER_SIZE];
    if (lm_weight < min_lm_weight || lm_weight > SN_MAX_LM_WEIGHT)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "the LM weight is %s; expected %d to %d",
                       sn_format_number(value_text, lm_weight, 3), min_lm_weight, SN_MAX_LM_WEIGHT);
    if (fabs(word_penalty) > SN_MAX_WORD_PENALTY)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "the word penalty is %s; expected -%d to %d",
                       sn_format_number(value_text, word_penalty, 3), SN_MAX_WORD_PENALTY,
                       SN_MAX_WORD_PENALTY);
    if (!isnan(lm_weight))
        weights->lm_weight = (float)lm_weight;
    if (!isnan(word_penalty))
        weights->word_penalty = (float)word_penalty;
    return true;
}
