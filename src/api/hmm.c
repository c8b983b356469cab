#include <senone/hmm.h>

#include "generic_hmm/inference.h"
#include "generic_hmm/observations.h"
#include "text/text.h"

senone_hmm *senone_hmm_load(const char *path, senone_error *error)
{
    SN_AUTO_ARRAY sn_chars text = {};
    senone_hmm *hmm = nullptr;
    if (sn_read_text_file(path, "UTF-8", &text, error))
        hmm = sn_hmm_parse_json(text.count ? text.items : "", text.count, path, error);
    return hmm;
}

senone_hmm *senone_hmm_parse(const char *json, senone_error *error)
{
    return sn_hmm_parse_json(json, strlen(json), "model", error);
}

void senone_hmm_free(senone_hmm *hmm)
{
    sn_hmm_free(hmm);
}

bool senone_hmm_write(const senone_hmm *hmm, FILE *stream, senone_error *error)
{
    return sn_hmm_write_json(hmm, stream, error);
}

void senone_hmm_draw(const senone_hmm *hmm, FILE *stream)
{
    sn_hmm_write_dot(hmm, stream);
}

senone_hmm_shape senone_hmm_get_shape(const senone_hmm *hmm)
{
    return (senone_hmm_shape){.states = hmm->states.count,
                              .symbols = hmm->symbols.count,
                              .dimension = hmm->dimension,
                              .ends = hmm->has_final_probabilities};
}

const char *senone_hmm_state_name(const senone_hmm *hmm, uint32_t state)
{
    return state < hmm->states.count ? sn_symbol_table_get_name(&hmm->states, state) : nullptr;
}

const char *senone_hmm_symbol_name(const senone_hmm *hmm, uint32_t symbol)
{
    return symbol < hmm->symbols.count ? sn_symbol_table_get_name(&hmm->symbols, symbol) : nullptr;
}

senone_hmm_observations *senone_hmm_observations_read(const senone_hmm *hmm, const char *path,
                                                      senone_error *error)
{
    senone_hmm_observations *observations = calloc(1, sizeof *observations);
    if (observations ? sn_hmm_observations_read(observations, hmm, path, error)
                     : sn_fail_memory(error))
        return observations;
    senone_hmm_observations_free(observations);
    return nullptr;
}

const senone_hmm_sequence *senone_hmm_observations_get(const senone_hmm_observations *observations,
                                                       size_t *sequence_count)
{
    *sequence_count = observations->sequences.count;
    return observations->sequences.items;
}

void senone_hmm_observations_free(senone_hmm_observations *observations)
{
    if (observations)
        sn_hmm_observations_free(observations);
    free(observations);
}

static const senone_hmm_options defaults = {
    .memory_limit = 256 << 20, .iterations = 200, .tolerance = 1e-6, .seed = 1};

senone_hmm_options senone_hmm_defaults(void)
{
    return defaults;
}

bool senone_hmm_likelihood(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                           size_t sequence_count, const senone_hmm_options *options,
                           double *log_likelihoods, senone_error *error)
{
    return sn_hmm_infer(hmm, sequences, sequence_count, options ? options : &defaults,
                        (sn_hmm_query){.scores = log_likelihoods}, error);
}

bool senone_hmm_decode(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                       size_t sequence_count, const senone_hmm_options *options, uint32_t *paths,
                       double *scores, senone_error *error)
{
    return sn_hmm_infer(hmm, sequences, sequence_count, options ? options : &defaults,
                        (sn_hmm_query){.scores = scores, .paths = paths}, error);
}

bool senone_hmm_posteriors(const senone_hmm *hmm, const senone_hmm_sequence *sequences,
                           size_t sequence_count, const senone_hmm_options *options,
                           senone_hmm_step *step_callback, void *context, double *log_likelihoods,
                           senone_error *error)
{
    return sn_hmm_infer(hmm, sequences, sequence_count, options ? options : &defaults,
                        (sn_hmm_query){.scores = log_likelihoods,
                                       .step_callback = step_callback,
                                       .context = context},
                        error);
}

bool senone_hmm_train(senone_hmm *hmm, const senone_hmm_sequence *sequences, size_t sequence_count,
                      const senone_hmm_options *options, senone_hmm_fit *fit, senone_error *error)
{
    return sn_hmm_train(hmm, sequences, sequence_count, options ? options : &defaults, fit, error);
}

bool senone_hmm_sample(const senone_hmm *hmm, uint64_t *seed, senone_hmm_sample_buffer *buffer,
                       senone_error *error)
{
    return sn_hmm_sample(hmm, seed, buffer, error);
}
