#include "recognizer/settings.h"

#include "audio/resampler.h"
#include "text/text.h"

/* A grammar is small, and has no back-off arcs to recover through if the correct path is pruned. */
static constexpr float GRAMMAR_BEAM = 20;

static float get_value_or_default(double value, float default_value)
{
    return isnan(value) ? default_value : (float)SN_CLAMP(value, -1e9, 1e9);
}

static bool check_options(const sn_settings *settings, senone_error *error)
{
    const senone_transcribe_options *options = &settings->options;
    char value_text[SN_NUMBER_SIZE];
    if (options->beam < SENONE_MIN_BEAM || options->beam > SENONE_MAX_BEAM)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "the beam is %s; expected %d to %d",
                       sn_format_number(value_text, options->beam, 3), SENONE_MIN_BEAM,
                       SENONE_MAX_BEAM);
    if (!(options->pause >= 0.1 && options->pause <= 10))
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "the pause is %s seconds; expected 0.1 to 10",
                       sn_format_number(value_text, options->pause, 3));
    if (isnan(options->strictness))
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "the strictness is NaN; expected a number");
    if (options->nbest > SENONE_MAX_NBEST)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "nbest is %u; expected at most %d",
                       options->nbest, SENONE_MAX_NBEST);
    if (options->raw_rate
        && (options->raw_rate < SN_MIN_SAMPLE_RATE || options->raw_rate > SN_MAX_SAMPLE_RATE))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the sample rate of raw audio is %u Hz; expected %d to %d",
                       options->raw_rate, SN_MIN_SAMPLE_RATE, SN_MAX_SAMPLE_RATE);
    return true;
}

bool sn_settings_init(sn_settings *settings, const sn_search_resource *resource,
                      const senone_transcribe_options *options, senone_error *error)
{
    *settings = (sn_settings){
        .resource = resource,
        .acoustic = resource->acoustic,
        .options = *options,
        .search = {.fast = options->fast,
                   .weights = resource->weights,
                   .beam = get_value_or_default(
                       options->beam, sn_search_resource_is_grammar(resource) ? GRAMMAR_BEAM : 0),
                   .nbest = options->nbest,
                   .rescoring_lm = resource->rescoring_lm}};
    return check_options(settings, error)
           && sn_override_weights(&settings->search.weights, options->lm_weight,
                                  options->word_penalty, error);
}

sn_audio_source sn_settings_configure_source(const sn_settings *settings, sn_audio_source source)
{
    if (source.samples)
        return source;
    source.channel = settings->options.channel ? settings->options.channel : source.channel;
    source.raw_rate = settings->options.raw_rate;
    return source;
}
