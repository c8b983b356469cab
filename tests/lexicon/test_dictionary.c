#include "lexicon_support.h"

static void test_dictionary_formats_give_same_lexicon(void **state)
{
    (void)state;
    static const char *const files[] = {
        ";;; CMUdict\nREAD  R EH D\nREAD(1)  R IY D\nIT'S  IH T S\n",
        "read R EH D # past\r\nread(2) R IY D\r\n\r\nit\xe2\x80\x99s IH T S",
        "!SIL SIL\n<unk> SPN\n[laughter] LAU\nread R EH D\nit's IH T S\nread R IY D\nread R EH D\n",
        "<s> SIL\n++UM++ +UM+\nread 1.0 R EH D SIL\nread 1 R IY D #1\nit's 0,5 IH T S\n",
        ("word\tphones\nread\t0.99\t0.2\t1.3\t0.9\tR EH D\nread\t1\t0.1\t1.0\t1.0\tR IY D\n"
         "it's\tIH T S\t\nunsaid\n")};
    for (size_t i = 0; i < SN_COUNT(files); i++) {
        sn_lexicon lexicon = parse_lexicon(files[i]);
        assert_string_equal(format_pronunciations(&lexicon, "read"), "R EH D / R IY D");
        assert_string_equal(format_pronunciations(&lexicon, "it's"), "IH T S");
        assert_int_equal(lexicon.words.count, 2);
        assert_int_equal(lexicon.phones.count, 8);
        sn_lexicon_free(&lexicon);
    }
}

static void test_probabilities_become_relative_costs(void **state)
{
    (void)state;
    sn_lexicon lexicon = parse_lexicon("a 0.2 0.1 1.0 1.0 EY\na 0.8 AH\noeufs 2\n");
    const sn_pronunciation *pronunciations = lexicon.pronunciations.items;
    assert_near(pronunciations[0].cost, -log(0.25) * SN_LEXICON_COST_SCALE, 1);
    assert_near(pronunciations[0].silence_cost, -log(0.1) * SN_LEXICON_COST_SCALE, 0.5);
    assert_near(pronunciations[0].no_silence_cost, -log(0.9) * SN_LEXICON_COST_SCALE, 0.5);
    assert_int_equal(pronunciations[1].cost, 0);
    assert_int_equal(pronunciations[1].silence_cost, lexicon.silence_cost);
    assert_string_equal(format_pronunciations(&lexicon, "oeufs"), "2");
    sn_lexicon_free(&lexicon);
}

static void test_added_words_use_fixed_phone_set(void **state)
{
    (void)state;
    sn_lexicon lexicon = parse_lexicon("cat K AE T\n");
    sn_symbol_table listed_words = {};
    senone_error error;
    lexicon.has_fixed_phones = true;
    const char *path = test_write("more.dict", "Tack t ae1 K\ncat K AE T\nunsaid\n<unk> SPN\n");
    assert_ok(sn_dictionary_read(&lexicon, path,
                                 &(sn_dictionary_options){.listed_words = &listed_words}, &error),
              error);
    assert_string_equal(format_pronunciations(&lexicon, "tack"), "T AE K");
    assert_string_equal(format_pronunciations(&lexicon, "cat"), "K AE T");
    assert_int_equal(listed_words.count, 3);
    path = test_write("more.dict", "at AE T\ndog D AO G\n");
    assert_false(sn_dictionary_read(&lexicon, path, &(sn_dictionary_options){}, &error));
    assert_contains(error.message,
                    "more.dict:2: the model has no phone \"D\"; its phones are K AE T");
    sn_symbol_table_free(&listed_words);
    sn_lexicon_free(&lexicon);
}

static void assert_rejected(const char *text, const char *message)
{
    sn_lexicon lexicon;
    senone_error error;
    assert_ok(sn_lexicon_init(&lexicon, &error), error);
    assert_false(sn_dictionary_read(&lexicon, test_write("bad.dict", text),
                                    &(sn_dictionary_options){}, &error));
    assert_contains(error.message, message);
    sn_lexicon_free(&lexicon);
}

static void test_malformed_dictionary_reports_cause(void **state)
{
    (void)state;
    assert_rejected("", "no pronunciations");
    assert_rejected("just\nwords\n", "no pronunciations");
    assert_rejected("a AH\nb 1.5 B\n", "bad.dict:2: 1.5 is not a probability");
    assert_rejected("cat,K AE T\n", "delimited fields");
    assert_rejected("a n/a 0.2 AH\n", "0.2 appears among the phones");
    const char *long_word = "word", *many_phones = "", *many_pronunciations = "";
    for (int i = 0; i <= SN_MAX_PRONUNCIATION_LENGTH; i++) {
        long_word = test_format("%s A", long_word);
        many_phones = test_format("%sw%d P%d\n", many_phones, i, i);
    }
    for (int i = 0; i <= SN_MAX_WORD_PRONUNCIATIONS; i++)
        many_pronunciations = test_format("%sw A%d B%d\n", many_pronunciations, i / 40, i % 40);
    assert_rejected(long_word, "from 1 to 255 phones");
    assert_rejected(many_phones, "bad.dict:255: \"P254\" exceeds the limit of 254");
    assert_rejected(many_pronunciations, "more than 1000 pronunciations");
}

static void test_stored_lexicon_round_trips_and_rejects_corruption(void **state)
{
    (void)state;
    sn_lexicon source = parse_lexicon("a AH\nbe B IY\na(2) EY\n"), mapped, copy;
    sn_container_writer writer = {};
    sn_container container, corrupted;
    senone_error error;
    sn_lexicon_store(&source, &writer);
    assert_ok(sn_container_write(&writer, test_get_path("model"), &error), error);
    assert_ok(sn_container_open(&container, test_get_path("model"), &error), error);
    assert_ok(sn_lexicon_load_mapped(&mapped, &container, &error), error);
    assert_ok(sn_lexicon_copy(&copy, &mapped, &error), error);
    assert_ok(sn_lexicon_add(&copy, sn_span_from_string("be"), (const uint8_t[]){2}, 1, 0, &error),
              error);
    assert_string_equal(format_pronunciations(&mapped, "a"), "AH / EY");
    assert_string_equal(format_pronunciations(&copy, "be"), "B IY / B");
    sn_lexicon_free(&copy);

    uint8_t *bytes = copy_container_bytes(&corrupted, &container);
    size_t rejected_count = 0;
    for (size_t bit = 8 * container.sections[0].offset; bit < 8 * container.size; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        if (sn_lexicon_load_mapped(&mapped, &corrupted, &error))
            assert_null(strstr(test_format("%s%s", format_pronunciations(&mapped, "a"),
                                           format_pronunciations(&mapped, "be")),
                               "SIL"));
        else
            rejected_count++;
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(rejected_count > 0);
    free(bytes);
    sn_container_close(&container);
    sn_lexicon_free(&source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dictionary_formats_give_same_lexicon),
        cmocka_unit_test(test_probabilities_become_relative_costs),
        cmocka_unit_test(test_added_words_use_fixed_phone_set),
        cmocka_unit_test(test_malformed_dictionary_reports_cause),
        cmocka_unit_test(test_stored_lexicon_round_trips_and_rejects_corruption)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
