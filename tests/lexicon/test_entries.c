/* Dictionary entries that are phrases, hold digits or symbols, or depend on the language. */
#include "lexicon_support.h"

#include "lexicon/oov.h"

static void test_keys_use_case_mapping_of_language(void **state)
{
    (void)state;
    sn_lexicon lexicon = parse_lexicon("a a\n");
    senone_error error;
    assert_ok(sn_dictionary_read(&lexicon, test_write("tr.dict", "İstanbul i s\nIşık I S I k\n"),
                                 &(sn_dictionary_options){.language = "tr"}, &error),
              error);
    assert_string_equal(format_pronunciations(&lexicon, "istanbul"), "i s");
    assert_string_equal(format_pronunciations(&lexicon, "ışık"), "I S I k");
    sn_lexicon_free(&lexicon);
}

static void test_latin1_dictionary_needs_its_encoding(void **state)
{
    (void)state;
    sn_lexicon lexicon = parse_lexicon("a a\n");
    senone_error error;
    const char *path = test_write("latin1.dict", "DAY  D EY\nD\xc9J\xc0  D EY JH AA\n");
    assert_false(sn_dictionary_read(&lexicon, path, &(sn_dictionary_options){}, &error));
    assert_contains(error.message, "latin1.dict:2: ");
    assert_contains(error.message, "--dict-encoding");
    assert_ok(
        sn_dictionary_read(&lexicon, path, &(sn_dictionary_options){.encoding = "latin1"}, &error),
        error);
    assert_string_equal(format_pronunciations(&lexicon, "déjà"), "D EY JH AA");
    sn_lexicon_free(&lexicon);
}

static void test_output_field_is_skipped(void **state)
{
    (void)state;
    static const char *const files[] = {
        "<s> [] silB\ndeux [deux] d 2\nneuf\t[neuf]\tn 9 f\n",
        "DEUX [deux] 1.0 d 2 sp\nNEUF [le neuf] n 9 f sp\nEND [] sil\n",
        "0 [<s>] silB\n2 [deux] d 2\n2 [neuf] n 9 f\n", "deux /d 2/\nneuf [n 9 f]\n"};
    for (size_t i = 0; i < SN_COUNT(files); i++) {
        sn_lexicon lexicon = parse_lexicon(files[i]);
        assert_string_equal(format_pronunciations(&lexicon, "deux"), "d 2");
        assert_string_equal(format_pronunciations(&lexicon, "neuf"), "n 9 f");
        assert_int_equal(lexicon.words.count, 2);
        assert_int_equal(lexicon.phones.count, 6);
        sn_lexicon_free(&lexicon);
    }
}

static void test_phrase_ends_at_tab(void **state)
{
    (void)state;
    sn_lexicon lexicon =
        parse_lexicon("at\ta t\nvitamin a\tv a\nNew  York(2)\tn y\nRoute 66\tr s\n");
    assert_string_equal(format_pronunciations(&lexicon, "vitamin a"), "v a");
    assert_string_equal(format_pronunciations(&lexicon, "new york"), "n y");
    assert_string_equal(format_pronunciations(&lexicon, "route 66"), "r s");
    assert_string_equal(format_pronunciations(&lexicon, "vitamin"), "");
    sn_lexicon_free(&lexicon);
}

static void test_word_list_may_hold_phrases(void **state)
{
    (void)state;
    sn_lexicon lexicon = parse_lexicon("bode B OW D\n");
    lexicon.has_fixed_phones = true;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table words = {};
    const sn_dictionary_options options = {.listed_words = &words};
    senone_error error;
    const char *path =
        test_write("list.txt", "Vitamin D\nPlan B\nBank of America\nWindows 11\nOwe OW\n");
    assert_ok(sn_dictionary_read(&lexicon, path, &options, &error), error);
    static const char *const expected[] = {"vitamin d", "plan b", "bank of america", "windows 11",
                                           "owe"};
    assert_int_equal(words.count, SN_COUNT(expected));
    for (uint32_t i = 0; i < words.count; i++)
        assert_string_equal(sn_symbol_table_get_name(&words, i), expected[i]);
    assert_string_equal(format_pronunciations(&lexicon, "owe"), "OW");
    assert_int_equal(lexicon.words.count, 2);
    assert_false(
        sn_dictionary_read(&lexicon, test_write("typo.txt", "bowed B OWW D\n"), &options, &error));
    assert_contains(error.message, "no phone \"OWW\"");
    sn_lexicon_free(&lexicon);
}

static void record_warning(void *context, const char *message)
{
    const char **warnings = context;
    *warnings = test_format("%s%s\n", *warnings, message);
}

static void test_oov_words_are_pronounced_as_spoken(void **state)
{
    (void)state;
    sn_lexicon lexicon = parse_lexicon("three TH R IY\nm EH M\nc S IY\nplus P L AH S\nten T EH N\n"
                                       "name N EY M\nnet N EH T\n");
    senone_error error;
    sn_g2p *g2p = sn_g2p_train(&lexicon, &error);
    assert_ok(g2p, error);
    static const char *const names[] = {"3m",     "c++", "10",    "ten m",
                                        "10-men", "men", "$name", "[name]"};
    SN_AUTO(sn_symbol_table_free) sn_symbol_table words = {};
    for (size_t i = 0; i < SN_COUNT(names); i++)
        require(sn_symbol_table_add(&words, names[i], strlen(names[i])) != SN_NONE);
    const char *warnings = "";
    const senone_observer observer = {.warning = record_warning, .context = (void *)&warnings};
    assert_ok(sn_add_oov_pronunciations(g2p, &lexicon, &words,
                                        &(sn_oov_options){.thread_count = 1, .observer = &observer},
                                        &error),
              error);
    assert_string_equal(format_pronunciations(&lexicon, "3m"), "TH R IY EH M");
    assert_string_equal(format_pronunciations(&lexicon, "c++"), "S IY P L AH S P L AH S");
    assert_string_equal(format_pronunciations(&lexicon, "10"), "T EH N");
    assert_string_equal(format_pronunciations(&lexicon, "ten m"), "T EH N EH M");
    assert_string_equal(format_pronunciations(&lexicon, "10-men"),
                        test_format("T EH N %s", format_pronunciations(&lexicon, "men")));
    assert_string_equal(format_pronunciations(&lexicon, "$name"), "");
    assert_string_equal(format_pronunciations(&lexicon, "[name]"), "");
    assert_contains(warnings, "\"$name\" is a class or noise token (2 in all)");
    sn_g2p_free(g2p);
    sn_lexicon_free(&lexicon);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_keys_use_case_mapping_of_language),
                                       cmocka_unit_test(test_latin1_dictionary_needs_its_encoding),
                                       cmocka_unit_test(test_output_field_is_skipped),
                                       cmocka_unit_test(test_phrase_ends_at_tab),
                                       cmocka_unit_test(test_word_list_may_hold_phrases),
                                       cmocka_unit_test(test_oov_words_are_pronounced_as_spoken)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
