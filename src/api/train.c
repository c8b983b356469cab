#include "training/train.h"

senone_train_options senone_train_defaults(void)
{
    return (senone_train_options){
        .order = 3, .lm_weight = NAN, .word_penalty = NAN, .links = {.count = 4, .frames = 3}};
}

bool senone_train(const char *const *corpora, size_t corpus_count, const char *model_path,
                  const senone_train_options *options, senone_train_summary *summary,
                  senone_error *error)
{
    const senone_train_options resolved_options = options ? *options : senone_train_defaults();
    sn_training_run *run = calloc(1, sizeof *run);
    if (!run)
        return sn_fail_memory(error);
    const bool ok =
        sn_train_model(run, corpora, corpus_count, model_path, &resolved_options, error);
    if (summary)
        *summary = run->summary;
    sn_training_run_free(run);
    free(run);
    return ok;
}
