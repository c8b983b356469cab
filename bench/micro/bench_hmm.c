/* Prints the CPU seconds of the HMM API's likelihood, decoding and training calls, on one thread
 * and with the observations already in memory. `bench/run hmm` runs it. */
#include "base/memory.h"
#include "bench.h"

#include <math.h>
#include <senone/hmm.h>

constexpr int REPEAT_COUNT = 3;
constexpr uint32_t ITERATION_COUNT = 3;

static void time_calls(senone_hmm *hmm, const senone_hmm_sequence *sequence)
{
    senone_hmm_options options = senone_hmm_defaults();
    options.threads = 1;
    options.iterations = ITERATION_COUNT;
    options.tolerance = 0;
    SN_AUTO_POINTER uint32_t *path = calloc(sequence->length + 1, sizeof *path);
    check_success(path);
    double likelihood_seconds = INFINITY, decoding_seconds = INFINITY, score;
    get_lap_seconds();
    for (int i = 0; i < REPEAT_COUNT; i++) {
        check_success(senone_hmm_likelihood(hmm, sequence, 1, &options, &score, &error));
        likelihood_seconds = fmin(likelihood_seconds, get_lap_seconds());
        check_success(senone_hmm_decode(hmm, sequence, 1, &options, path, &score, &error));
        decoding_seconds = fmin(decoding_seconds, get_lap_seconds());
    }
    senone_hmm_fit fit;
    check_success(senone_hmm_train(hmm, sequence, 1, &options, &fit, &error));
    printf("%.6f\n%.6f\n%.6f\n", likelihood_seconds, decoding_seconds, get_lap_seconds());
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return print_usage("bench_hmm HMM_JSON OBSERVATIONS");
    senone_hmm *hmm = senone_hmm_load(argv[1], &error);
    check_success(hmm);
    senone_hmm_observations *observations = senone_hmm_observations_read(hmm, argv[2], &error);
    check_success(observations);
    size_t sequence_count;
    time_calls(hmm, senone_hmm_observations_get(observations, &sequence_count));
    senone_hmm_observations_free(observations);
    senone_hmm_free(hmm);
    return 0;
}
