#include "api/lm.h"

#include "lm/ngram/interpolate.h"
#include "text/text.h"

static const char default_backoff_paths[] = "c: w1 c2 | c1 c2 | k1 k2 k3; w: w1 | k1 | w2";

typedef struct {
    const senone_lm_train_options *options;
    uint32_t order;
    sn_lm_text text, held_out, vocabulary;
    sn_text_split split;
    sn_factor explicit_factors[SN_MAX_FACTORS];
    sn_arena arena;
    sn_smoothing_config smoothing;
    sn_pruning_options pruning;
} lm_job;

senone_lm_train_options senone_lm_train_defaults(void)
{
    return (senone_lm_train_options){.smoothing = SENONE_SMOOTHING_KNESER_NEY, .weight = NAN};
}

static bool is_factored(const senone_lm_train_options *options)
{
    return options->factored || options->routes || options->text.factors;
}

static bool should_fit_weights(const senone_lm_train_options *options)
{
    return is_factored(options) || options->smoothing == SENONE_SMOOTHING_MIXTURE
           || (options->mix && isnan(options->weight));
}

/* Returns a message if `options` has an invalid combination of settings, else nullptr. */
static const char *find_option_error(const senone_lm_train_options *options)
{
    if (options->held_out && !should_fit_weights(options))
        return "held-out text is for fitting weights, and this model has none to fit";
    if (!options->mix && !isnan(options->weight))
        return "an interpolation weight requires a model to mix with";
    if (!is_factored(options))
        return options->classes ? "word classes require a factored model" : nullptr;
    if (options->smoothing != SENONE_SMOOTHING_KNESER_NEY || options->mix || options->vocabulary
        || options->max_ngrams)
        return "a factored model supports no other smoothing, no model to mix with, no vocabulary "
               "and "
               "no n-gram limit; prune it by count or threshold";
    if (options->max_words && options->text.factors)
        return "the word count cannot be limited for a text with explicit factors";
    return nullptr;
}

static bool check_options(const senone_lm_train_options *options, senone_error *error)
{
    char value_text[SN_NUMBER_SIZE];
    if (options->smoothing > SENONE_SMOOTHING_EXPLICIT)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "unknown smoothing %u; expected a senone_smoothing value",
                       (unsigned)options->smoothing);
    if (!(options->prune >= 0 && options->prune < 1))
        return sn_fail(
            error, SENONE_ERROR_ARGUMENT,
            "the pruning threshold is %s; expected at least 0 and less than 1, such as 1e-7",
            sn_format_number(value_text, options->prune, 9));
    const char *message = find_option_error(options);
    if (message)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "%s", message);
    if (options->order > SN_MAX_ORDER)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "the order is %u; expected at most %d",
                       options->order, SN_MAX_ORDER);
    if (options->classes > SN_MAX_CLASSES)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the number of classes is %u; expected at most %d", options->classes,
                       SN_MAX_CLASSES);
    sn_flm_spec spec;
    return sn_lm_check_weight(options->weight, error)
           && (!options->mix || sn_lm_require_ngram_model(options->mix, "mixing", error))
           && (!options->routes || sn_flm_spec_parse(&spec, options->routes, error));
}

static bool read_inputs(lm_job *job, const char *const *paths, size_t path_count,
                        senone_error *error)
{
    const senone_lm_train_options *options = job->options;
    const senone_lm_text_options *text = &options->text;
    const sn_symbol_table *known_words = options->mix ? &options->mix->ngrams.words : nullptr;
    if (options->vocabulary) {
        const sn_text_format format = {
            .language = text->language, .encoding = text->encoding, .is_exact = text->exact};
        if (!sn_lm_text_read_vocabulary(&job->vocabulary, options->vocabulary, &format, error))
            return false;
        known_words = job->pruning.vocabulary = &job->vocabulary.words;
    }
    if (!sn_report_progress(options->observer, "reading", 0, error)
        || !sn_lm_read_text(&job->text, paths, path_count, text, known_words, job->explicit_factors,
                            &job->arena, options->observer, error))
        return false;
    if (is_factored(options) && options->max_words
        && !sn_lm_text_limit_vocabulary(&job->text, options->max_words, error))
        return false;
    if (options->held_out
        && !sn_lm_read_text(&job->held_out, &options->held_out, 1, text, known_words, nullptr,
                            nullptr, options->observer, error))
        return false;
    return !should_fit_weights(options)
           || sn_lm_text_split(&job->text, options->held_out ? &job->held_out : nullptr,
                               &job->split, error);
}

/* Estimates the smoothing and interpolation weights on the held-out text, with a model of the
 * remaining text. */
static bool fit_weights(lm_job *job, double *weight, senone_error *error)
{
    const sn_symbol_table *words = &job->text.words;
    const sn_tokens held_out = job->split.held_out;
    sn_ngram_model training_model;
    bool ok =
        sn_ngram_model_count_text(&training_model, words, job->split.training, job->order, error);
    if (ok && job->smoothing.method == SN_JELINEK_MERCER)
        ok = sn_fit_jelinek_mercer_weights(&job->smoothing, &training_model, held_out, error);
    if (ok && job->options->mix && isnan(*weight))
        ok = sn_ngram_model_smooth_and_prune(&training_model, &job->smoothing, &job->pruning, error)
             && sn_ngram_model_fit_interpolation_weight(&training_model, &job->options->mix->ngrams,
                                                        words, held_out, weight, error);
    sn_ngram_model_free(&training_model);
    return ok;
}

static bool train_ngrams(lm_job *job, senone_lm *lm, senone_error *error)
{
    const senone_lm_train_options *options = job->options;
    if (options->mix)
        lm->weight = options->weight;
    if ((should_fit_weights(options) && !fit_weights(job, &lm->weight, error))
        || !sn_report_progress(options->observer, "counting", 0.3, error)
        || !sn_ngram_model_count_text(&lm->ngrams, &job->text.words,
                                      sn_lm_text_get_tokens(&job->text), job->order, error)
        || !sn_report_progress(options->observer, "smoothing", 0.6, error)
        || !sn_ngram_model_smooth_and_prune(&lm->ngrams, &job->smoothing, &job->pruning, error))
        return false;
    if (lm->ngrams.words.count == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT, "no word of the text is in %s",
                       options->vocabulary);
    if (!options->mix)
        return true;
    sn_ngram_model text_model = lm->ngrams;
    const bool ok = sn_ngram_model_interpolate(&lm->ngrams, &text_model, &options->mix->ngrams,
                                               lm->weight, error);
    sn_ngram_model_free(&text_model);
    return ok;
}

static bool train_factored(const lm_job *job, senone_lm *lm, senone_error *error)
{
    const senone_lm_train_options *options = job->options;
    sn_factored_lm_options settings = {
        .spec_text = options->routes ? options->routes : default_backoff_paths,
        .explicit_factor_letters = options->text.factors ? options->text.factors : "",
        .explicit_factors = job->explicit_factors,
        .class_count = options->classes,
        .ngram_order = job->order,
        .pruning = job->pruning,
        .observer = options->observer};
    /* The text's vocabulary is already limited, and a back-off path's values are not words. */
    settings.pruning.max_word_count = 0;
    if (!options->min_count) /* singletons are two thirds of the size and do not lower perplexity */
        settings.pruning.min_count = 2;
    lm->factored = sn_factored_lm_train(&job->text, &job->split, &settings, error);
    return lm->factored;
}

senone_lm *senone_lm_train(const char *const *text_paths, size_t path_count,
                           const senone_lm_train_options *options, senone_error *error)
{
    static const sn_smoothing_method methods[] = {[SENONE_SMOOTHING_KNESER_NEY] = SN_KNESER_NEY,
                                                  [SENONE_SMOOTHING_MIXTURE] = SN_JELINEK_MERCER,
                                                  [SENONE_SMOOTHING_EXPLICIT] =
                                                      SN_SINGLETON_DISCOUNTING};
    const senone_lm_train_options defaults = senone_lm_train_defaults();
    options = options ? options : &defaults;
    senone_lm *lm = check_options(options, error) ? sn_lm_create(error) : nullptr;
    if (!lm)
        return nullptr;
    const uint32_t default_order = options->smoothing == SENONE_SMOOTHING_KNESER_NEY ? 3 : 2;
    lm_job job = {.options = options,
                  .order = options->order ? options->order : default_order,
                  .smoothing.method = methods[options->smoothing],
                  .pruning = {.max_word_count = options->max_words,
                              .min_count = options->min_count,
                              .threshold = options->prune,
                              .max_ngram_count = options->max_ngrams}};
    const bool ok =
        read_inputs(&job, text_paths, path_count, error)
        && (is_factored(options) ? train_factored(&job, lm, error) : train_ngrams(&job, lm, error));
    sn_lm_text_free(&job.text);
    sn_lm_text_free(&job.held_out);
    sn_lm_text_free(&job.vocabulary);
    sn_arena_free(&job.split.arena);
    sn_arena_free(&job.arena);
    return sn_lm_free_on_failure(lm, ok);
}
