#include "training/run.h"

#include <unistd.h>

bool sn_read_training_corpora(sn_training_run *run, const char *const *corpora, size_t corpus_count,
                              const char *encoding, const char *tiers, senone_error *error)
{
    const sn_corpus_options corpus_options = {
        .encoding = encoding, .requires_text = true, .tiers = tiers};
    if (!sn_corpus_read(&run->corpus, corpora, corpus_count, &corpus_options, error))
        return false;
    for (size_t i = 0; i < corpus_count; i++)
        run->summary.missing_corpora +=
            strcmp(corpora[i], "-") != 0 && access(corpora[i], F_OK) != 0;
    const size_t problem_count = run->corpus.diagnostics.count;
    const bool is_empty = run->corpus.utterances.count == 0;
    if (is_empty && problem_count == 1)
        return sn_fail(error, SENONE_ERROR_FORMAT, "%s", run->corpus.diagnostics.items[0]);
    for (size_t i = 0; i < problem_count; i++)
        sn_warn(run->trainer.config.observer, "%s", run->corpus.diagnostics.items[i]);
    for (size_t i = 0; i < run->corpus.warnings.count; i++)
        sn_warn(run->trainer.config.observer, "%s", run->corpus.warnings.items[i]);
    run->summary.dropped = problem_count;
    return !is_empty
           || sn_fail(error, SENONE_ERROR_FORMAT, "the corpus has no recording with a transcript");
}

bool sn_check_not_input_path(const sn_training_run *run, const char *path,
                             const char *const *other_inputs, size_t other_count,
                             senone_error *error)
{
    const sn_corpus *corpus = &run->corpus;
    if (access(path, F_OK) != 0)
        return true;
    bool ok = true;
    for (size_t i = 0; ok && i < other_count; i++)
        ok = senone_output_differs(path, other_inputs[i], error);
    for (size_t i = 0; ok && i < corpus->manifest_paths.count; i++)
        ok = senone_output_differs(path, corpus->manifest_paths.items[i], error);
    for (size_t i = 0; ok && i < corpus->utterances.count; i++)
        ok = senone_output_differs(path, corpus->utterances.items[i].audio.path, error);
    return ok;
}

bool sn_check_output_path(const sn_training_run *run, const char *path,
                          const char *const *other_inputs, size_t other_count, senone_error *error)
{
    senone_output *probe = sn_check_not_input_path(run, path, other_inputs, other_count, error)
                               ? senone_output_open(path, error)
                               : nullptr;
    senone_output_discard(probe);
    return probe != nullptr;
}

bool sn_normalize_training_transcripts(sn_training_run *run, const char *language,
                                       senone_error *error)
{
    sn_training_set *training_set = &run->trainer.data;
    if (!sn_training_set_init(training_set, &run->corpus, language,
                              &run->trainer.model.output.lexicon.words, error))
        return false;
    if (training_set->has_unverbalized_digits)
        sn_warn(run->trainer.config.observer,
                "no number verbalizer exists for language \"%.20s\", so digits stay as they are; "
                "for a better model, write numbers as they were spoken",
                language ? language : "en");
    return training_set->vocabulary.count > 0
           || sn_fail(error, SENONE_ERROR_FORMAT, "the transcripts contain no words");
}

bool sn_report_dropped_utterances(sn_training_run *run, senone_error *error)
{
    sn_training_set *training_set = &run->trainer.data;
    run->summary.utterances = 0;
    run->summary.hours =
        (double)sn_count_training_frames(training_set) / (3600 * SN_FRAMES_PER_SECOND);
    for (sn_training_utterance *utterance = training_set->utterances.items;
         utterance < training_set->utterances.items + training_set->utterances.count; utterance++) {
        const char *source_location = utterance->corpus_entry->source_location;
        run->summary.utterances += !utterance->drop_reason;
        if (!utterance->drop_reason || utterance->is_drop_reported)
            continue;
        utterance->is_drop_reported = true;
        run->summary.dropped++;
        sn_warn(run->trainer.config.observer, "%s%sdropped %s: %s",
                source_location ? source_location : "", source_location ? ": " : "",
                utterance->corpus_entry->id, utterance->drop_reason);
    }
    return run->summary.utterances > 0
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "all %zu utterances were dropped, so there is no training data",
                      training_set->utterances.count);
}

void sn_training_run_free(sn_training_run *run)
{
    sn_trainer_free(&run->trainer);
    sn_corpus_free(&run->corpus);
    sn_container_close(&run->checkpoint.file);
}
