/* Opens a factored LM's file, including its back-off path notation, and computes a perplexity. */
#include "support.h"

#include <senone/lm.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = "sentences.txt";
    senone_error error = {};
    senone_lm *lm = senone_lm_read(fuzz_write_container("input.flm", data, size), nullptr, &error);
    senone_lm_result result;
    if (!lm || !senone_lm_evaluate(lm, &text, 1, nullptr, &result, &error))
        fuzz_check_error(&error);
    senone_lm_free(lm);
    fuzz_free_sections();
    return 0;
}
