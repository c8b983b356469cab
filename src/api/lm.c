#include "api/lm.h"

#include "lm/ngram/arpa.h"
#include "lm/ngram/interpolate.h"
#include "text/text.h"

#include <errno.h>

static const senone_lm_text_options default_text_options = {};

senone_lm *sn_lm_create(senone_error *error)
{
    senone_lm *lm = calloc(1, sizeof *lm);
    if (lm)
        lm->weight = 1;
    else
        sn_fail_memory(error);
    return lm;
}

senone_lm *sn_lm_free_on_failure(senone_lm *lm, bool ok)
{
    if (ok)
        return lm;
    senone_lm_free(lm);
    return nullptr;
}

void senone_lm_free(senone_lm *lm)
{
    if (!lm)
        return;
    sn_ngram_model_free(&lm->ngrams);
    sn_factored_lm_free(lm->factored);
    free(lm);
}

bool sn_lm_require_ngram_model(const senone_lm *lm, const char *purpose, senone_error *error)
{
    return !lm->factored
           || sn_fail(error, SENONE_ERROR_FORMAT, "%s needs an ARPA model, not a factored one",
                      purpose);
}

bool sn_lm_check_weight(double weight, senone_error *error)
{
    char value_text[SN_NUMBER_SIZE];
    return isnan(weight) || (weight >= 0 && weight <= 1)
           || sn_fail(error, SENONE_ERROR_ARGUMENT,
                      "the weight is %s; expected a number from 0 to 1",
                      sn_format_number(value_text, weight, 3));
}

static bool check_factor_letters(const char *letters, senone_error *error)
{
    const size_t factor_count = strlen(letters);
    bool ok = factor_count > 0 && factor_count < SN_MAX_FACTORS;
    for (const char *letter = letters; ok && *letter; letter++)
        ok = *letter >= 'a' && *letter <= 'z' && *letter != 'w' && !strchr(letter + 1, *letter);
    return ok
           || sn_fail(error, SENONE_ERROR_ARGUMENT,
                      "the factors are \"%s\"; expected up to %d different letters other than w, "
                      "such as \"sm\" "
                      "for word|stem|tag",
                      letters, SN_MAX_FACTORS - 1);
}

bool sn_lm_read_text(sn_lm_text *text, const char *const *paths, size_t path_count,
                     const senone_lm_text_options *options, const sn_symbol_table *known_words,
                     sn_factor *factors, sn_arena *arena, const senone_observer *observer,
                     senone_error *error)
{
    options = options ? options : &default_text_options;
    const sn_text_format format = {.language = options->language,
                                   .encoding = options->encoding,
                                   .known_words = known_words,
                                   .is_exact = options->exact,
                                   .observer = observer};
    if (!options->factors)
        return sn_lm_text_read(text, paths, path_count, &format, error);
    const sn_text_format factored_format = {
        .encoding = options->encoding, .is_exact = true, .observer = observer};
    return check_factor_letters(options->factors, error)
           && sn_lm_text_read(text, paths, path_count, &factored_format, error)
           && sn_factors_extract_explicit(text, &format, (uint32_t)strlen(options->factors),
                                          factors, arena, error);
}

senone_lm *senone_lm_read(const char *path, const senone_lm_text_options *text_options,
                          senone_error *error)
{
    text_options = text_options ? text_options : &default_text_options;
    senone_lm *lm = sn_lm_create(error);
    if (!lm)
        return nullptr;
    if (sn_factored_lm_is_file(path))
        return sn_lm_free_on_failure(lm,
                                     (lm->factored = sn_factored_lm_open(path, error)) != nullptr);
    const sn_arpa_options options = {.encoding = text_options->encoding,
                                     .language = text_options->language,
                                     .is_exact = text_options->exact};
    return sn_lm_free_on_failure(lm, sn_arpa_load(&lm->ngrams, path, &options, error));
}

static bool fit_interpolation_weight(const sn_ngram_model *first_model,
                                     const sn_ngram_model *second_model, const char *path,
                                     const senone_lm_text_options *options, double *weight,
                                     senone_error *error)
{
    if (!path)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "mixing needs a weight, or held-out text to fit it on");
    sn_lm_text text = {};
    const bool ok =
        sn_lm_read_text(&text, &path, 1, options, &first_model->words, nullptr, nullptr, nullptr,
                        error)
        && sn_ngram_model_fit_interpolation_weight(first_model, second_model, &text.words,
                                                   sn_lm_text_get_tokens(&text), weight, error);
    sn_lm_text_free(&text);
    return ok;
}

senone_lm *senone_lm_mix(const senone_lm *first, const senone_lm *second, double weight,
                         const char *held_out, const senone_lm_text_options *text_options,
                         senone_error *error)
{
    const sn_ngram_model *first_model = &first->ngrams, *second_model = &second->ngrams;
    if (!sn_lm_require_ngram_model(first, "mixing", error)
        || !sn_lm_require_ngram_model(second, "mixing", error) || !sn_lm_check_weight(weight, error)
        || (isnan(weight)
            && !fit_interpolation_weight(first_model, second_model, held_out, text_options, &weight,
                                         error)))
        return nullptr;
    senone_lm *lm = sn_lm_create(error);
    if (!lm)
        return nullptr;
    lm->weight = weight;
    return sn_lm_free_on_failure(
        lm, sn_ngram_model_interpolate(&lm->ngrams, first_model, second_model, weight, error));
}

bool senone_lm_write(const senone_lm *lm, const char *path, senone_error *error)
{
    if (lm->factored)
        return sn_factored_lm_write(lm->factored, path, error);
    senone_output *output = senone_output_open(path, error);
    if (!output)
        return false;
    if (sn_arpa_write(&lm->ngrams, senone_output_stream(output), error))
        return senone_output_commit(output, error);
    senone_output_discard(output);
    return false;
}

static size_t count_ngrams(const sn_ngram_model *ngrams)
{
    size_t ngram_count = 0;
    for (uint32_t n = 1; n <= ngrams->order; n++)
        ngram_count += ngrams->levels[n].count;
    return ngram_count;
}

senone_lm_info senone_lm_describe(const senone_lm *lm)
{
    const sn_factored_lm *factored = lm->factored;
    if (!factored)
        return (senone_lm_info){.order = lm->ngrams.order,
                                .words = lm->ngrams.words.count,
                                .ngrams = count_ngrams(&lm->ngrams),
                                .weight = lm->weight};
    senone_lm_info info = {.words = factored->words.count,
                           .weight = factored->weights.interpolation_weight};
    for (uint32_t r = 0; r < factored->spec.path_count; r++)
        info.ngrams += count_ngrams(&factored->path_models[r]);
    return info;
}

bool senone_lm_sample(const senone_lm *lm, uint64_t seed, size_t sentence_count, FILE *stream,
                      senone_error *error)
{
    if (!sn_lm_require_ngram_model(lm, "sampling", error))
        return false;
    sn_random random = {seed};
    uint32_t words[SN_MAX_SAMPLED_WORDS];
    for (size_t sentence = 0; sentence < sentence_count && !ferror(stream); sentence++) {
        const uint32_t length = sn_ngram_model_sample_sentence(&lm->ngrams, &random, words);
        for (uint32_t i = 0; i < length; i++)
            fprintf(stream, "%s%s", i ? " " : "",
                    sn_symbol_table_get_name(&lm->ngrams.words, words[i]));
        fputc('\n', stream);
    }
    return !ferror(stream)
           || sn_fail(error, SENONE_ERROR_IO, "cannot write the sentences: %s", strerror(errno));
}
