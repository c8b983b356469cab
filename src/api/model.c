#include "api/bundled.h"
#include "api/handles.h"
#include "model/pronounce.h"

#include <limits.h>

senone_model *senone_model_open(const char *path, const senone_model_options *options,
                                senone_error *error)
{
    const senone_model_options resolved_options = options ? *options : (senone_model_options){};
    char bundled_path[PATH_MAX];
    if (!sn_search_resource_check_options(&resolved_options, error)
        || (!path && !sn_find_bundled_model(bundled_path, sizeof bundled_path, error)))
        return nullptr;
    path = path ? path : bundled_path;
    const size_t path_size = strlen(path) + 1;
    senone_model *handle = calloc(1, sizeof *handle + path_size);
    if (!handle) {
        sn_fail_memory(error);
        return nullptr;
    }
    memcpy(handle->path, path, path_size);
    if ((resolved_options.map_file ? sn_container_map : sn_container_open)(&handle->model.file,
                                                                           path, error)
        && sn_model_load(&handle->model, path, error)
        && (handle->search_resource =
                sn_search_resource_open(&handle->model, &resolved_options, error)))
        return handle;
    senone_model_close(handle);
    return nullptr;
}

bool senone_model_check_file(const senone_model *model, senone_error *error)
{
    if (!sn_container_is_modified(&model->model.file))
        return true;
    if (error)
        sn_error_set(
            error, SENONE_ERROR_IO,
            "%s was modified while in use; replace a model by renaming, and run the command again",
            model->path);
    return false;
}

void senone_model_close(senone_model *model)
{
    if (!model)
        return;
    sn_search_resource_close(model->search_resource);
    sn_model_close(&model->model);
    free(model);
}

bool senone_model_pronounce(const senone_model *model, const char *text,
                            senone_pronunciation_handler *handler, void *context,
                            senone_error *error)
{
    return sn_pronounce(model->search_resource, text, handler, context, error);
}

const char *senone_model_phone(const senone_model *model, uint32_t index)
{
    const sn_symbol_table *phones = &model->model.lexicon.phones;
    return index < phones->count ? sn_symbol_table_get_name(phones, index) : nullptr;
}

senone_model_info senone_model_describe(const senone_model *model)
{
    const sn_model *inner = &model->model;
    const sn_acoustic_model *acoustic = &inner->acoustic;
    const sn_decoding_graph *graph = model->search_resource->graph;
    const sn_factored_lm *rescoring = model->search_resource->rescoring_lm;
    const uint32_t state_count = acoustic->tying.state_count;
    return (senone_model_info){
        .path = model->path,
        .format_version = SN_FORMAT_VERSION,
        .file_size = inner->file.size,
        .language = sn_model_get_language(inner),
        .sample_rate = acoustic->feature_config->mfcc.sample_rate,
        .feature_dim = acoustic->feature_config->projection.dim,
        .phones = acoustic->tying.phone_count,
        .states = state_count,
        .independent_gaussians = acoustic->si_scorer.first_component[state_count],
        .adapted_gaussians = acoustic->sat_scorer.first_component[state_count],
        .dictionary_words = graph->lexicon->words.count,
        .lm_order = graph->summary.order,
        .lm_words = graph->summary.word_count,
        .lm_ngrams = graph->summary.ngram_count,
        .rescoring_routes = rescoring ? rescoring->spec_text : nullptr,
        .lm_weight = model->search_resource->weights.lm_weight,
        .word_penalty = model->search_resource->weights.word_penalty,
        .hours = inner->metadata.hours,
        .utterances = inner->metadata.utterance_count,
        .speakers = inner->metadata.speaker_count,
        .held_out_wer = inner->metadata.held_out_wer,
        .discriminative = inner->metadata.is_discriminative,
        .network_weights = (uint32_t)inner->hybrid.acoustic.network.layout.weight_count,
        .network_states = inner->hybrid.acoustic.tying.state_count,
        .network_held_out_wer =
            sn_model_has_network(inner) ? inner->hybrid.metadata.held_out_wer : -1,
        .uses_network = sn_acoustic_model_is_neural(model->search_resource->acoustic)};
}
