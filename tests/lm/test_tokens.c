/* Tokens of ARPA files and grammars, and the files that a grammar imports. */
#include "lm/grammar/jsgf.h"
#include "support/support.h"

static bool has_word(const sn_symbol_table *words, const char *word)
{
    return sn_symbol_table_find(words, word, strlen(word)) != SN_NONE;
}

static void test_arpa_words_may_contain_unicode_spaces(void **state)
{
    (void)state;
    senone_error error;
    SN_AUTO(sn_lm_fsa_free) sn_lm_fsa lm = {};
    const char *path =
        test_write("spaces.arpa", "\\data\\\nngram 1=3\n\\1-grams:\n-1\toui\u00a0!\t0\n"
                                  "-1\t\u3000\t0\n-1\tIŞIK\n\\end\\\n");
    assert_ok(sn_lm_fsa_load_arpa(&lm, path, &(sn_arpa_options){.language = "tr"}, &error), error);
    assert_true(has_word(&lm.words, "oui\u00a0!"));
    assert_true(has_word(&lm.words, "\u3000"));
    assert_true(has_word(&lm.words, "ışık"));
}

static const char *write_grammar(const char *expansion)
{
    return test_write("test.gram",
                      test_format("#JSGF V1.0;\ngrammar test;\npublic <a> = %s;\n", expansion));
}

static void test_grammar_range_lists_its_numbers(void **state)
{
    (void)state;
    senone_error error;
    SN_AUTO(sn_lm_fsa_free) sn_lm_fsa lm = {};
    assert_ok(sn_lm_fsa_read_jsgf(&lm, write_grammar("(1..3){hour} (10..30,10)"), nullptr, &error),
              error);
    static const char *const expected[] = {"one", "two", "three", "ten", "twenty", "thirty"};
    assert_int_equal(lm.words.count, SN_COUNT(expected));
    for (size_t i = 0; i < SN_COUNT(expected); i++)
        assert_true(has_word(&lm.words, expected[i]));
    assert_int_equal(lm.states[lm.start + 1].first_arc - lm.states[lm.start].first_arc, 3);
}

static void test_grammar_rejects_other_extensions(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"(5..1)", "test.gram:3: 5..1 is not a valid range"},
                                           {"(1..999999)", "at most 100000"},
                                           {"play $movies", "the slot $movies is not JSGF"},
                                           {"on:enable", "the substitution on:enable is not JSGF"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        senone_error error;
        sn_lm_fsa lm;
        assert_false(sn_lm_fsa_read_jsgf(&lm, write_grammar(cases[i][0]), nullptr, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void test_file_list_includes_indirect_imports(void **state)
{
    (void)state;
    const char *paths[] = {test_write("a.gram", "import <b.*>; public <a> = <b>;"),
                           test_write("b.gram", "import <c.*>; public <b> = <c>;"),
                           test_write("c.gram", "public <c> = stop;")};
    senone_error error;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table actual = {};
    assert_ok(sn_jsgf_list_files(paths[0], &actual, &error), error);
    assert_int_equal(actual.count, SN_COUNT(paths));
    for (size_t i = 0; i < SN_COUNT(paths); i++)
        assert_true(has_word(&actual, paths[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_arpa_words_may_contain_unicode_spaces),
                                       cmocka_unit_test(test_grammar_range_lists_its_numbers),
                                       cmocka_unit_test(test_grammar_rejects_other_extensions),
                                       cmocka_unit_test(test_file_list_includes_indirect_imports)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
