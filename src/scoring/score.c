/* Scoring driver: reads, matches and aligns the transcripts, and computes the summaries. */
#include "scoring/score.h"

#include "text/utf8.h"

#include <math.h>
#include <unicode/uscript.h>

constexpr size_t MAX_SAMPLED_LETTERS = 10000;

static bool check_arguments(const char *reference, const char *hypothesis,
                            const senone_score_options *options, senone_error *error)
{
    const int stdin_count = (strcmp(reference, "-") == 0) + (strcmp(hypothesis, "-") == 0)
                            + (options->rival && strcmp(options->rival, "-") == 0);
    if (stdin_count > 1)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "only one file can be standard input");
    if (options->sclite && options->unit == SENONE_UNIT_CHARACTER_SPACED)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "--spaces cannot be combined with --sclite");
    if (options->normalization > SENONE_NORMALIZATION_ENGLISH)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "normalization is %d (expected 0 to %d)",
                       (int)options->normalization, SENONE_NORMALIZATION_ENGLISH);
    if (options->normalization && (options->exact || options->sclite))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "--normalize english cannot be combined with --exact or --sclite");
    if (!sn_get_layout_name(options->reference_layout)
        || !sn_get_layout_name(options->hypothesis_layout) || options->unit > SENONE_UNIT_MIXED)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "unknown layout or unit: reference_layout is %d and hypothesis_layout is %d "
                       "(expected 0 to %d); unit is %d (expected 0 to %d)",
                       (int)options->reference_layout, (int)options->hypothesis_layout,
                       SENONE_LAYOUT_COUNT - 1, (int)options->unit, SENONE_UNIT_MIXED);
    return true;
}

static bool record_input_path(senone_score *score, const char *path)
{
    return sn_symbol_table_add(&score->input_paths, path, strlen(path)) != SN_NONE;
}

static bool record_input_paths(senone_score *score, const sn_transcript_file *file,
                               const char **name)
{
    for (size_t i = 0; i < file->source_paths.count; i++)
        if (!record_input_path(score, file->source_paths.items[i]))
            return false;
    *name = sn_arena_copy_string(&score->arena, file->name, strlen(file->name));
    return *name && record_input_path(score, file->path);
}

static sn_utterance_errors get_utterance_errors(const sn_system_result *system,
                                                size_t utterance_index)
{
    const senone_error_counts *counts = &system->utterances.items[utterance_index].counts;
    return (sn_utterance_errors){(int64_t)sn_get_error_count(counts), (int64_t)counts->words};
}

static bool compute_summary(sn_system_result *system, const senone_observer *observer)
{
    senone_score_summary *summary = &system->summary;
    summary->error_rate = sn_get_error_rate(&summary->counts);
    summary->nce = sn_compute_normalized_cross_entropy(&system->confidence_stats);
    const size_t confidence_count =
        system->confidence_stats.correct_count + system->confidence_stats.incorrect_count;
    if (confidence_count && confidence_count < system->hypothesis_units.count) {
        sn_warn(observer, "%s: not every word has a confidence from 0 to 1, so there is no NCE",
                system->name);
        summary->nce = NAN;
    }
    const size_t utterance_count = system->utterances.count;
    sn_utterance_errors *utterance_errors = calloc(utterance_count + 1, sizeof *utterance_errors);
    for (size_t i = 0; utterance_errors && i < utterance_count; i++)
        utterance_errors[i] = get_utterance_errors(system, i);
    const bool ok = utterance_errors
                    && sn_compute_bootstrap_interval(utterance_errors, utterance_count,
                                                     &summary->low, &summary->high);
    free(utterance_errors);
    return ok;
}

/* Returns English, which is also the default in training, unless most letters of `reference` are
 * not Latin. In that case returns the undetermined language, whose numerals are not spelled out. */
static const char *get_default_language(const sn_transcript_file *reference)
{
    const size_t entry_count = reference->entries.count;
    size_t letter_count = 0, latin_count = 0;
    for (size_t i = 0; i < entry_count + reference->timed_texts.count; i++) {
        const sn_span text = i < entry_count ? reference->entries.items[i].text
                                             : reference->timed_texts.items[i - entry_count].text;
        for (size_t offset = 0; offset < text.length && letter_count < MAX_SAMPLED_LETTERS;) {
            const UChar32 character = sn_read_character(text, &offset);
            if (u_isalpha(character)) {
                letter_count++;
                latin_count += uscript_hasScript(character, USCRIPT_LATIN);
            }
        }
    }
    return 2 * latin_count >= letter_count ? "en" : "und";
}

static bool add_system(senone_score *score, sn_transcript_file *reference, const char *path,
                       const senone_score_options *options, senone_error *error)
{
    assert(score->system_count < SN_COUNT(score->systems));
    sn_system_result *system = &score->systems[score->system_count++];
    sn_transcript_file hypothesis;
    sn_pairing pairing = {};
    senone_score_options hypothesis_options = *options;
    hypothesis_options.tiers = nullptr;
    bool ok = sn_transcript_file_read(&hypothesis, path, options->hypothesis_layout,
                                      &hypothesis_options, error)
              && sn_resolve_layouts(reference, &hypothesis, options, error)
              && (score->system_count > 1
                  || sn_scoring_tokenizer_init(&score->tokenizer, options,
                                               get_default_language(reference), error))
              && sn_match_transcripts(&pairing, reference, &hypothesis, &score->tokenizer,
                                      options->observer, error)
              && sn_score_pairs(score, system, &pairing, options, error);
    ok = ok
         && ((record_input_paths(score, &hypothesis, &system->name)
              && compute_summary(system, options->observer))
             || sn_fail_memory(error));
    system->summary.missing = pairing.missing_count;
    system->summary.unmatched = pairing.unmatched_count;
    system->summary.skipped = reference->skipped_count + hypothesis.skipped_count;
    SN_FREE_ARRAYS(&pairing.pairs);
    sn_transcript_file_free(&hypothesis);
    return ok;
}

static bool has_same_utterances(const sn_system_result *first, const sn_system_result *second)
{
    bool is_same = first->utterances.count == second->utterances.count;
    for (size_t i = 0; is_same && i < first->utterances.count; i++)
        is_same = strcmp(first->utterances.items[i].id, second->utterances.items[i].id) == 0;
    return is_same;
}

static bool compare_systems(senone_score *score, senone_error *error)
{
    const sn_system_result *first = &score->systems[0], *second = &score->systems[1];
    if (!has_same_utterances(first, second))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s and %s divide the reference into different utterances; use the same "
                       "format for both",
                       first->name, second->name);
    const size_t utterance_count = first->utterances.count;
    sn_utterance_errors *differences = calloc(utterance_count + 1, sizeof *differences);
    if (!differences)
        return sn_fail_memory(error);
    senone_score_comparison *result = &score->comparison;
    for (size_t i = 0; i < utterance_count; i++) {
        differences[i] = get_utterance_errors(first, i);
        differences[i].error_count =
            get_utterance_errors(second, i).error_count - differences[i].error_count;
        result->better += differences[i].error_count < 0;
        result->worse += differences[i].error_count > 0;
    }
    result->difference = second->summary.error_rate - first->summary.error_rate;
    const bool ok =
        sn_compute_bootstrap_interval(differences, utterance_count, &result->low, &result->high)
        && sn_run_permutation_test(differences, utterance_count, &result->p_value);
    free(differences);
    return ok || sn_fail_memory(error);
}

static bool score_files(senone_score *score, const char *reference_path,
                        const char *hypothesis_path, const senone_score_options *options,
                        senone_error *error)
{
    sn_transcript_file reference;
    bool ok =
        sn_transcript_file_read(&reference, reference_path, options->reference_layout, options,
                                error)
        && (record_input_paths(score, &reference, &score->reference_name) || sn_fail_memory(error))
        && add_system(score, &reference, hypothesis_path, options, error);
    if (ok && options->rival)
        ok = add_system(score, &reference, options->rival, options, error)
             && compare_systems(score, error);
    if (ok && score->tokenizer.normalizer
        && sn_text_normalizer_has_unverbalized_digits(score->tokenizer.normalizer))
        sn_warn(options->observer, "numerals are compared as written; %s",
                options->language ? "there are no rules to spell them out in this language"
                                  : "add --lang to compare them as spoken");
    sn_transcript_file_free(&reference);
    score->tokenizer.language = nullptr;
    return ok;
}

senone_score *sn_score_files(const char *reference_path, const char *hypothesis_path,
                             const senone_score_options *options, senone_error *error)
{
    if (!check_arguments(reference_path, hypothesis_path, options, error))
        return nullptr;
    senone_score *score = calloc(1, sizeof *score);
    if (score ? score_files(score, reference_path, hypothesis_path, options, error)
              : sn_fail_memory(error))
        return score;
    sn_score_free(score);
    return nullptr;
}

void sn_score_free(senone_score *score)
{
    if (!score)
        return;
    for (size_t i = 0; i < score->system_count; i++) {
        sn_system_result *system = &score->systems[i];
        SN_FREE_ARRAYS(&system->utterances, &system->edits, &system->reference_units,
                       &system->hypothesis_units);
    }
    sn_scoring_tokenizer_free(&score->tokenizer);
    sn_symbol_table_free(&score->speakers);
    sn_symbol_table_free(&score->input_paths);
    sn_arena_free(&score->arena);
    free(score);
}
