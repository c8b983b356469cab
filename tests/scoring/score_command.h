/* Runs `senone score` and extracts its error counts. */
#ifndef TEST_SCORE_COMMAND_H
#define TEST_SCORE_COMMAND_H

#include "support/support.h"

#include <jansson.h>

static inline test_result run_score(const char *reference, const char *hypothesis,
                                    const char *options)
{
    test_write("ref", reference);
    test_write("hyp", hypothesis);
    return test_run("senone score ref hyp %s", options);
}

/* Returns "words substitutions deletions insertions", or the error message on failure. */
static inline const char *get_counts(test_result result)
{
    int word_count, substitution_count, deletion_count, insertion_count;
    json_t *report = json_loads(result.out, 0, nullptr);
    const bool ok = json_unpack(report, "{si si si si}", "words", &word_count, "substitutions",
                                &substitution_count, "deletions", &deletion_count, "insertions",
                                &insertion_count)
                    == 0;
    json_decref(report);
    return ok ? test_format("%d %d %d %d", word_count, substitution_count, deletion_count,
                            insertion_count)
              : result.err;
}

#define assert_counts(reference, hypothesis, options, expected)                                    \
    assert_string_equal(get_counts(run_score(reference, hypothesis, "--format json " options)),    \
                        expected)

static inline void assert_rejected(test_result result, int expected_status,
                                   const char *expected_message)
{
    assert_contains(result.err, expected_message);
    assert_int_equal(result.status, expected_status);
    assert_string_equal(result.out, "");
}

/* As assert_counts, for `arguments` that name existing files. Also expects no warning. */
#define assert_file_counts(arguments, expected)                                                    \
    do {                                                                                           \
        const test_result score_result = test_run("senone score --format json %s", arguments);     \
        assert_string_equal(score_result.err, "");                                                 \
        assert_string_equal(get_counts(score_result), expected);                                   \
    } while (false)

#endif
