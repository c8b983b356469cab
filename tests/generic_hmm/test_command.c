/* Tests the `senone hmm` command: documented examples, file formats and invalid input. */
#include "support/support.h"

#include "base/memory.h"

#include <string.h>

#define EXAMPLES "'" TEST_SOURCE_DIR "/docs/examples/'"
#define WEATHER EXAMPLES "weather.json"
#define SPLICE EXAMPLES "splice.json"

static const char gaussian[] =
    "{\"states\": 1, \"mixtures\": [{\"mean\": [0, 1], \"variance\": [1, 4]}]}";

static const char *run_command(const char *command)
{
    const test_result result = test_run("%s", command);
    if (result.status != 0)
        test_stop(result.err, __FILE__, __LINE__);
    return result.out;
}

static void assert_fails(const char *command, int status, const char *message)
{
    const test_result result = test_run("%s", command);
    assert_contains(result.err, message);
    assert_int_equal(result.status, status);
}

static const char *run_likelihood(const char *model, const char *observations)
{
    test_write("data", observations);
    return run_command(test_format("senone hmm likelihood %s data", model));
}

static double parse_first_score(const char *table)
{
    const char *tab = strchr(table, '\t');
    require(tab);
    return strtod(tab, nullptr);
}

static void test_documented_examples_give_expected_scores(void **state)
{
    (void)state;
    const char *weather = run_command("echo soaked dry soaked | senone hmm decode " WEATHER);
    assert_contains(weather, "\train cloud rain\n");
    assert_near(parse_first_score(weather), log(0.2 * 0.8 * 0.4 * 0.3 * 0.3 * 0.8), 2e-6);
    /* The three sites differ only in which of two states emits the bases between them. */
    const double early = pow(0.5, 6) * pow(1.75, 3), late = pow(2, 2) / pow(1.75, 7);
    const char *site = run_command("senone hmm decode " SPLICE " " EXAMPLES "splice.fa --posteriors"
                                   "| awk '$2 == 16 { print $1 \"\\t\" $4 }'");
    assert_contains(site, "toy\t");
    assert_near(parse_first_score(site), 1 / (1 + early + late), 2e-6);
}

static void test_symbol_formats_give_identical_scores(void **state)
{
    (void)state;
    static const char *const forms[] = {"ACGTA\nGGTT\n",
                                        "\357\273\277acgta\r\n\r\nggtt",
                                        "# two reads\nA,C,G,T,A\nG;G;T;T;;\n",
                                        "\"A\", \"C\", \"G\", \"T\", \"A\"\nGG TT\n",
                                        ">\nACG\nTA\n\n>\nG\nGTT\n",
                                        "A\nC\nG\nT\nA\n\nG\nG\nT\nT\n"};
    const char *expected = run_likelihood(SPLICE, "A C G T A\nG G T T\n");
    for (size_t i = 0; i < SN_COUNT(forms); i++)
        assert_string_equal(run_likelihood(SPLICE, forms[i]), expected);
    assert_contains(run_likelihood(WEATHER, "dry\ndry\nDry damp\n"), "\n3\t");
}

static void test_vectors_are_parsed_one_per_line(void **state)
{
    (void)state;
    test_write("g.json", gaussian);
    const char *expected = run_likelihood("g.json", "1 1\n0 3\n\n0 1\n");
    assert_near(parse_first_score(expected), -1 - 2 * log(4 * M_PI), 2e-6);
    assert_string_equal(run_likelihood("g.json", "x,y\n1.0,1e0\n0,+3\n\n0\t1\n"), expected);
    assert_fails("printf '1 1\\n1,5 2,5\\n' | senone hmm decode g.json", 1, ":2: 4 numbers");
    assert_fails("echo '#DIV/0!,1' | senone hmm decode g.json", 1, "\"#DIV/0!\" is not");
    assert_fails("echo nan nan | senone hmm decode g.json", 1, ":1: \"nan\" is not a number");
}

static void test_markov_chain_training_matches_counts(void **state)
{
    (void)state;
    test_write("chain.json", "{\"states\": [\"a\", \"b\"], \"emissions\": \"observed\"}");
    run_command("echo aaabab | senone hmm train chain.json -o plain.json");
    assert_near(parse_first_score(run_likelihood("plain.json", "aab")), log(0.5 * 0.5), 2e-6);
    assert_string_equal(run_likelihood("plain.json", "abb"), "1\t-inf\n");
    run_command("echo aaabab | senone hmm train chain.json --pseudocount 1 -o smooth.json");
    assert_near(parse_first_score(run_likelihood("smooth.json", "abb")), log(2.0 / 3 * 0.5 / 3),
                2e-6);
}

static void test_model_json_round_trips(void **state)
{
    (void)state;
    test_write("g.json", gaussian);
    static const char *const models[] = {WEATHER, SPLICE, "g.json"};
    for (size_t i = 0; i < SN_COUNT(models); i++) {
        run_command(test_format("senone hmm sample %s --count 3 -o s && "
                                "senone hmm train %s s --iterations 0 -o copy.json",
                                models[i], models[i]));
        const char *expected = run_command(test_format("senone hmm decode %s s", models[i]));
        assert_contains(expected, "\n3\t");
        assert_string_equal(run_command("senone hmm decode copy.json s"), expected);
    }
}

static void test_dot_output_escapes_names(void **state)
{
    (void)state;
    test_write("odd.json", "{\"states\": [\"a\\\"];\\\\N&lt;\"], \"emissions\": \"observed\"}");
    assert_contains(run_command("senone hmm draw odd.json"), "0 [label=\"a\\\"];\\\\N&amp;lt;\"];");
    assert_contains(run_command("senone hmm draw " SPLICE), "3 -> 4 [label=\"0.050\"];");
}

static void test_invalid_model_reports_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\n'states': 2,\n}", "bad.json:3: not valid JSON"},
        {"[]", "expected an object"},
        {"{'states': 2, 'symbol': 2}", "unknown key \"symbol\""},
        {"{'states': 1e9, 'symbols': 2}", "states: the limit is 2048"},
        {"{'states': 2000, 'symbols': 100000}", "use a smaller model"},
        {"{'states': ['a', 'a'], 'symbols': 2}", "\"a\" is listed twice"},
        {"{'states': ['a b'], 'symbols': 2}", "one word"},
        {"{'states': 2}", "one kind of output"},
        {"{'states': 2, 'symbols': 2}", "train it first"},
        {"{'states': 2, 'symbols': 2, 'initial': [1]}", "initial: 1 entries, where 2"},
        {"{'states': 2, 'symbols': 2, 'initial': {'2': 1}}", "\"2\" is not among"},
        {"{'states': 2, 'symbols': 2, 'initial': [1.5, -0.5]}", "from 0 to 1"},
        {"{'states': 1, 'symbols': 2, 'emissions': [[0.5, 0.4]]}",
         "state \"0\": the probabilities sum to 0.900"},
        {"{'states': 1, 'mixtures': [{'mean': 0, 'variance': 0}]}", "\"variance\""},
        {"{'states': 2, 'mixtures': {'0': {'mean': 0, 'variance': 1}}}",
         "components of state \"1\""}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        test_write("quoted", cases[i][0]);
        assert_fails("tr \\' \\\" <quoted >bad.json; senone hmm sample bad.json", 1, cases[i][1]);
    }
}

static void test_invalid_input_preserves_existing_output(void **state)
{
    (void)state;
    test_write("reads", "AAAA\nAGTA\n");
    const test_result result = test_run("senone hmm decode " SPLICE " reads");
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "exon G T intron\n");
    assert_contains(result.err, "cannot produce sequence 1");
    const char *existing_output = test_write("kept", "old");
    assert_fails("senone hmm train " SPLICE " reads -o kept", 1, "cannot produce sequence 1");
    assert_string_equal(test_read(existing_output, &(size_t){}), "old");
    assert_int_not_equal(test_run("senone hmm likelihood " SPLICE " reads -o reads").status, 0);
    assert_fails("echo ACNT | senone hmm decode " SPLICE, 1, ":1: \"N\" is not a symbol");
    assert_fails("senone hmm decode " SPLICE " </dev/null", 1, "no observations");
    assert_fails("senone hmm solve " SPLICE, 2, "start with likelihood");
    assert_fails("senone hmm likelihood " SPLICE " reads --restarts 3", 2, "go with train");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_documented_examples_give_expected_scores),
        cmocka_unit_test(test_symbol_formats_give_identical_scores),
        cmocka_unit_test(test_vectors_are_parsed_one_per_line),
        cmocka_unit_test(test_markov_chain_training_matches_counts),
        cmocka_unit_test(test_model_json_round_trips),
        cmocka_unit_test(test_dot_output_escapes_names),
        cmocka_unit_test(test_invalid_model_reports_cause),
        cmocka_unit_test(test_invalid_input_preserves_existing_output),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
