/* The input is an HMM's JSON, a form feed, and observations. Trains the HMM and writes it. */
#include "support.h"

#include <senone/hmm.h>
#include <string.h>

static void train_on_observations(senone_hmm *hmm, const char *path)
{
    senone_error error = {};
    senone_hmm_observations *observations = senone_hmm_observations_read(hmm, path, &error);
    senone_hmm_options options = senone_hmm_defaults();
    options.threads = options.iterations = 1;
    size_t sequence_count = 0;
    const senone_hmm_sequence *sequences =
        observations ? senone_hmm_observations_get(observations, &sequence_count) : nullptr;
    senone_hmm_fit fit;
    if (!observations || !senone_hmm_train(hmm, sequences, sequence_count, &options, &fit, &error))
        fuzz_check_error(&error);
    senone_hmm_observations_free(observations);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *separator = memchr(data, '\f', size);
    const size_t json_size = separator ? (size_t)(separator - data) : size;
    senone_error error = {};
    senone_hmm *hmm = senone_hmm_load(fuzz_write_file("input.json", data, json_size), &error);
    if (!hmm) {
        fuzz_check_error(&error);
        return 0;
    }
    if (separator)
        train_on_observations(hmm,
                              fuzz_write_file("observations", separator + 1, size - json_size - 1));
    senone_hmm_draw(hmm, fuzz_get_null_stream());
    require(senone_hmm_write(hmm, fuzz_get_null_stream(), &error));
    senone_hmm_free(hmm);
    return 0;
}
