/* Reads an ARPA file, then evaluates, samples, writes and compiles it. */
#include "support.h"

#include "lm/fsa.h"

#include <math.h>
#include <senone/lm.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_write_file("input.arpa", data, size), *text = "sentences.txt";
    senone_error error = {};
    senone_lm *lm = senone_lm_read(path, nullptr, &error);
    if (!lm) {
        fuzz_check_error(&error);
        return 0;
    }
    senone_lm_result result;
    senone_lm_evaluate(lm, &text, 1, nullptr, &result, &error);
    senone_lm_sample(lm, 1, 1, fuzz_get_null_stream(), &error);
    require(senone_lm_write(lm, "/dev/null", &error));
    senone_lm_free(lm);

    sn_lm_fsa automaton = {};
    if (sn_lm_fsa_load_arpa(&automaton, path, &(sn_arpa_options){}, &error))
        for (uint32_t word = 0, state = automaton.start; word < automaton.words.count; word++) {
            uint32_t next = state;
            if (isfinite(sn_lm_fsa_score_word(&automaton, state, word, &next)))
                state = next;
            require(state < automaton.state_count);
        }
    sn_lm_fsa_free(&automaton);
    return 0;
}
