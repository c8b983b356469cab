/* Helpers shared by the language model tests. */
#ifndef TEST_LM_MODELS_H
#define TEST_LM_MODELS_H

#include "lm/evaluate.h"
#include "lm/text.h"
#include "support/support.h"

static inline sn_lm_text read_text(const char *path)
{
    sn_lm_text text = {};
    senone_error error;
    assert_ok(sn_lm_text_read(&text, &path, 1, &(sn_text_format){.is_exact = true}, &error), error);
    return text;
}

/* Writes sentences over the words a0, b0, ..., with one ground-truth class per letter, and returns
 * the path. Each class is usually followed by the next, and low indices are the most frequent. */
static inline const char *write_synthetic_text(uint64_t seed, uint32_t sentence_count,
                                               uint32_t class_count, uint32_t words_per_class)
{
    const char *path =
        test_get_path(test_format("synthetic-%u-%u", (unsigned)seed, sentence_count));
    FILE *file = fopen(path, "w");
    require(file);
    sn_random random = {seed};
    for (uint32_t sentence = 0; sentence < sentence_count; sentence++) {
        for (uint32_t remaining_count = 1 + sn_random_below(&random, 9), class_index = 0;
             remaining_count > 0; remaining_count--) {
            const double quantile = sn_random_uniform(&random);
            fprintf(file, "%c%u%c", 'a' + class_index,
                    (uint32_t)(quantile * quantile * quantile * words_per_class),
                    remaining_count > 1 ? ' ' : '\n');
            class_index = (class_index + 1 + (sn_random_below(&random, 8) == 0)) % class_count;
        }
    }
    fclose(file);
    return path;
}

/* Asserts that the command succeeded, and returns the number after `name` in its output. */
static inline double parse_metric(test_result result, const char *name)
{
    assert_string_equal(result.status ? result.err : "", "");
    const char *found = strstr(test_format("%s%s", result.out, result.err), name);
    require(found);
    return strtod(found + strlen(name), nullptr);
}

#endif
