/* Compares --sclite with NIST's published results, and with sclite if it is installed. */
#include "base/random.h"
#include "scoring/score.h"
#include "support/support.h"

static const char *get_scoring_path(const char *name)
{
    return test_require_shared_path(test_format("formats/scoring/%s", name));
}

/* Checks the `Scores:` lines of sclite's alignment report, which is in the reference's order. */
static void check_utterances(const senone_score *score, const char *report)
{
    const sn_system_result *system = &score->systems[0];
    for (size_t i = 0; i < system->utterances.count; i++) {
        const senone_error_counts *counts = &system->utterances.items[i].counts;
        const char *actual =
            test_format("Scores: (#C #S #D #I) %zu %zu %zu %zu\n", counts->correct,
                        counts->substitutions, counts->deletions, counts->insertions);
        report = strstr(report, "Scores:");
        require(report);
        if (strncmp(report++, actual, strlen(actual)) != 0)
            fail_msg("%s: %s, but sclite has %.40s", system->utterances.items[i].id, actual,
                     report);
    }
    assert_null(strstr(report, "Scores:"));
}

static senone_score *score_as_sclite(const char *reference, const char *hypothesis,
                                     senone_score_options options)
{
    senone_error error;
    options.sclite = true;
    senone_score *score = senone_score_files(reference, hypothesis, &options, &error);
    assert_ok(score, error);
    return score;
}

static void test_published_cases_match_per_utterance(void **state)
{
    (void)state;
    const senone_score_options default_options = {},
                               lenient = {.optional = true, .fragments = true};
    const struct {
        const char *name, *reference, *hypothesis;
        senone_score_options options;
    } cases[] = {
        {"test1", "csrnab.ref", "csrnab.hyp", default_options},
        {"test3", "lvc_ref.stm", "lvc_hyp.ctm", default_options},
        {"test3a", "lvc_refe.stm", "lvc_hyp.ctm", default_options},
        {"test7", "tests.ref", "tests.hyp", lenient},
        {"test7_noD", "tests.ref", "tests.hyp", {.fragments = true}},
        {"test7-utf8-2bytes", "tests.ref.utf8-2bytes", "tests.hyp.utf8-2bytes", lenient},
        {"test7-utf8-3bytes", "tests.ref.utf8-3bytes", "tests.hyp.utf8-3bytes", lenient},
        {"test7-utf8-4bytes", "tests.ref.utf8-4bytes", "tests.hyp.utf8-4bytes", lenient},
        {"test15_a", "test.cantonese.stm", "test.cantonese.ctm", default_options},
        {"test15_b", "test.cantonese.stm", "test.cantonese.ctm", {.unit = SENONE_UNIT_MIXED}},
        {"test15_c", "test.turkish.ref", "test.turkish.hyp", {.language = "tr"}},
        {"test15_d", "test.ukranian.ref", "test.ukranian.hyp", {.language = "uk"}},
        {"test16_9", "stm2ctm_missing.ref.stm", "stm2ctm_missing.hyp.ctm", default_options},
        {"test16_2", "stm2ctm_missing.ref.stm", "stm2ctm_missing.hyp-missall.ctm", default_options},
        {"test16_3", "stm2ctm_missing.ref.stm", "stm2ctm_missing.hyp-missfile1.ctm",
         default_options},
    };
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        senone_score *score =
            score_as_sclite(get_scoring_path(cases[i].reference),
                            get_scoring_path(cases[i].hypothesis), cases[i].options);
        size_t size;
        check_utterances(
            score,
            test_read(get_scoring_path(test_format("expected/%s.pra", cases[i].name)), &size));
        if (strcmp(cases[i].name, "test15_a") == 0)
            assert_near(senone_score_get(score, 0)->nce, -0.130, 0.0005);
        senone_score_free(score);
    }
}

static void write_markup(FILE *stream, sn_random *random, uint32_t item_count, int depth)
{
    static const char *const words[] = {"a",  "b",  "c",   "d",    "ab",   "cd",
                                        "a-", "-d", "(a)", "(cd)", "(c-)", "(-d)"};
    while (item_count--) {
        if (depth == 2 || sn_random_below(random, 5)) {
            fprintf(stream, "%s ", words[sn_random_below(random, SN_COUNT(words))]);
            continue;
        }
        fputs("{ ", stream);
        for (uint32_t remaining_count = 2 + sn_random_below(random, 2); remaining_count--;) {
            const uint32_t length = sn_random_below(random, 3);
            write_markup(stream, random, length, depth + 1);
            fprintf(stream, "%s%s", length ? "" : "@ ", remaining_count ? "/ " : "} ");
        }
    }
}

static const char *write_random_trn(const char *name, sn_random *random)
{
    FILE *stream = fopen(test_get_path(name), "w");
    require(stream);
    for (int i = 0; i < 1000; i++) {
        write_markup(stream, random, sn_random_below(random, 9), 0);
        fprintf(stream, "(s_%d)\n", i);
    }
    fclose(stream);
    return test_get_path(name);
}

static void test_random_networks_match_sclite(void **state)
{
    (void)state;
    if (test_run("command -v sctk").status != 0)
        skip();
    sn_random random = {3};
    const char *reference = write_random_trn("r.trn", &random);
    const char *hypothesis = write_random_trn("h.trn", &random);
    for (int flags = 0; flags < 4; flags++) {
        const senone_score_options options = {.optional = flags & 1, .fragments = flags & 2};
        senone_score *score = score_as_sclite(reference, hypothesis, options);
        check_utterances(score,
                         test_run("sctk sclite -r r.trn -h h.trn -i spu_id %s %s -o pra stdout",
                                  options.optional ? "-D" : "", options.fragments ? "-F" : "")
                             .out);
        senone_score_free(score);
    }
}

static void test_sclite_weights_can_increase_error_count(void **state)
{
    (void)state;
    test_write("ref", "u1 a b c d e\n");
    test_write("hyp", "u1 x y z a b\n");
    assert_contains(test_run("senone score ref hyp").out, "(5 errors in 5 words");
    assert_contains(test_run("senone score ref hyp --sclite").out,
                    "0 substitutions, 3 deletions, 3 insertions");
}

static void test_invalid_markup_reports_line_number(void **state)
{
    (void)state;
    test_write("hyp", "a (s_1)\nb (s_2)\n");
    test_write("open", "a (s_1)\n{ b / c (s_2)\n");
    test_write("shut", "a } (s_1)\nb (s_2)\n");
    assert_contains(test_run("senone score open hyp --sclite").err, "open:2: unmatched {");
    assert_contains(test_run("senone score hyp shut --sclite").err, "shut:1: unmatched }");
    assert_contains(test_run("senone score open hyp --exact").err,
                    "open:2: { a / b } counts as two words");
    assert_contains(
        test_run("(printf 'u1 '; seq -s ' ' 20000) > long; senone score long long --sclite").err,
        "long:1: --sclite aligns up to");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_published_cases_match_per_utterance),
        cmocka_unit_test(test_random_networks_match_sclite),
        cmocka_unit_test(test_sclite_weights_can_increase_error_count),
        cmocka_unit_test(test_invalid_markup_reports_line_number)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
