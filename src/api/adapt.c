#include "training/adapt.h"

#include "api/handles.h"

senone_adapt_options senone_adapt_defaults(void)
{
    return (senone_adapt_options){};
}

bool senone_adapt(const char *const *corpora, size_t corpus_count, const char *new_model_path,
                  const senone_adapt_options *options, senone_train_summary *summary,
                  senone_error *error)
{
    senone_adapt_options resolved_options = options ? *options : senone_adapt_defaults();
    const senone_model_options model_options = {.dictionary = resolved_options.dictionary,
                                                .lm = resolved_options.lm,
                                                .text = resolved_options.text,
                                                .encoding = resolved_options.encoding,
                                                .threads = resolved_options.threads,
                                                .observer = resolved_options.observer,
                                                .dictionary_encoding =
                                                    resolved_options.dictionary_encoding};
    SN_AUTO_POINTER sn_training_run *run = calloc(1, sizeof *run);
    if (!run)
        return sn_fail_memory(error);
    senone_model *base_model = senone_model_open(resolved_options.model, &model_options, error);
    resolved_options.model = base_model ? base_model->path : nullptr;
    const bool ok = base_model
                    && sn_adapt_model(run, base_model->search_resource, corpora, corpus_count,
                                      new_model_path, &resolved_options, error);
    if (summary)
        *summary = run->summary;
    sn_training_run_free(run);
    senone_model_close(base_model);
    return ok;
}
