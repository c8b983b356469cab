/* Tests the text normalization of `senone score`. */
#include "base/random.h"
#include "score_command.h"
#include "scoring/english/spelling.h"

static void test_written_and_spoken_forms_are_equal(void **state)
{
    (void)state;
    const char *written = "u1 It costs $21. [laughs]\n",
               *spoken = "u1 it costs twenty one dollars\n";
    assert_counts(written, spoken, "", "5 0 0 0");
    assert_counts(spoken, written, "", "5 0 0 0");
    assert_counts(written, spoken, "--cer", "23 0 0 0");
    assert_counts(written, spoken, "--spaces", "27 0 0 0");
    assert_counts(written, spoken, "--exact", "4 3 0 1");
    assert_counts(written, spoken, "--sclite", "4 2 0 1");
    assert_counts("u1 it is -5 degrees\n", "u1 it is 5 degrees\n", "", "5 0 1 0");
    assert_counts("u1 the workers' pay\n", "u1 the workers pay\n", "", "3 0 0 0");
    assert_counts("u1 [music]\n", "u1 <unk>\n", "", "0 0 0 0");
}

static void test_any_reading_of_numeral_is_correct(void **state)
{
    (void)state;
    assert_counts("u1 in 2019\n", "u1 in twenty nineteen\n", "", "3 0 0 0");
    assert_counts("u1 in 2019\n", "u1 in two thousand nineteen\n", "", "4 0 0 0");
    assert_counts("u1 in two thousand and nineteen\n", "u1 in 2019\n", "", "5 0 0 0");
    assert_counts("u1 room 105\n", "u1 room one oh five\n", "", "4 0 0 0");
    assert_counts("u1 in 2019\n", "u1 in two thousand eighteen\n", "", "4 1 0 0");
    assert_counts("u1 room 105\n", "u1 room 106\n", "", "4 1 0 0");
}

static void test_long_utterance_selects_each_reading(void **state)
{
    (void)state;
    static const char *const readings[] = {"one oh five", "one hundred five", "one zero five"};
    FILE *reference = fopen(test_get_path("long.ref"), "w");
    FILE *hypothesis = fopen(test_get_path("long.hyp"), "w");
    require(reference && hypothesis);
    sn_random random = {1};
    fputs("u1", reference);
    fputs("u1", hypothesis);
    for (int i = 0; i < 3000; i++) {
        fputs(" he took the bus number 105 to work", reference);
        fprintf(hypothesis, " he took the bus number %s to %s",
                readings[sn_random_below(&random, SN_COUNT(readings))], i % 10 ? "work" : "walk");
    }
    fclose(reference);
    fclose(hypothesis);
    assert_file_counts("long.ref long.hyp", "30000 300 0 0");
}

static void test_language_selects_numerals(void **state)
{
    (void)state;
    assert_counts("u1 il a 21 ans\n", "u1 il a vingt et un ans\n", "--lang fr", "6 0 0 0");
    assert_rejected(run_score("u1 a\n", "u1 a\n", "--lang klingonese"), 2, "language code");
    const test_result result =
        run_score("u1 今天是25号\n", "u1 今天是26号\n", "--cer --format json");
    assert_string_equal(get_counts(result), "6 1 0 0");
    assert_contains(result.err, "add --lang");
}

static void test_unicode_variants_are_equal(void **state)
{
    (void)state;
    assert_counts("u1 مرحـــبا بكم\n", "u1 مرحبا بكم\n", "--lang ar", "2 0 0 0");
    assert_counts("u1 ﬁne ｗｏｒｋ\n", "u1 fine work\n", "", "2 0 0 0");
    assert_counts("u1 ﬁne ｗｏｒｋ\n", "u1 fine work\n", "--sclite --lang en", "2 2 0 0");
}

static void test_confidences_follow_spelled_out_numerals(void **state)
{
    (void)state;
    /* Three of four words are correct: H0 is 3.245 bits, and H is -log2(0.5^3 * 0.75). */
    const char *ctm = "u1 1 0.1 0.1 [noise] 0.1\nu1 1 0.2 0.1 105 0.5\nu1 1 0.3 0.1 x 0.25\n";
    assert_contains(run_score("u1 one oh five b\n", ctm, "").out, "NCE of the confidences -0.052");
}

static void test_nist_alternations_are_alternative_readings(void **state)
{
    (void)state;
    const char *reference = "{ @ / um } i { am / was not / { is / be } } here (s_1)\n";
    assert_counts(reference, "s_1 i am here\n", "", "3 0 0 0");
    assert_counts(reference, "s_1 um i was not here\n", "", "5 0 0 0");
    assert_counts(reference, "s_1 i is here\n", "", "3 0 0 0");
    assert_counts(reference, "s_1 i ran here\n", "", "3 1 0 0");
    assert_counts("{ @ / um } (s_1)\n", "s_1\n", "", "0 0 0 0");
}

static void test_english_equates_contractions_and_fillers(void **state)
{
    (void)state;
    static const char *const equal_pairs[][2] = {
        {"I can't, and they won't.", "i cannot and they will not"},
        {"She's gone, and he's here.", "she has gone and he is here"},
        {"We'd left; I'd go.", "we had left i would go"},
        {"Um, we're, uh, gonna see Dr. Lee.", "we are going to see doctor lee"},
        {"The neighbour's late.", "the neighbor is late"},
        {"a hundred and five per cent", "105%"},
        {"one hundred and five", "one hundred five"},
        {"9 a.m. to 5 p.m.", "nine am to five pm"},
        {"an e-mail to co-ordinate", "an email to coordinate"},
        {"the U.S. on T.V.", "the US on tv"},
        {"the U.S. is well-known", "the u s is well known"},
        {"5km at 1 mph", "five kilometres at one miles per hour"},
        {"a naïve café", "a naive cafe"}};
    for (size_t i = 0; i < SN_COUNT(equal_pairs); i++) {
        const char *first = test_format("u1 %s\n", equal_pairs[i][0]);
        const char *second = test_format("u1 %s\n", equal_pairs[i][1]);
        assert_contains(run_score(first, second, "--normalize english").out, "(0 errors");
        assert_contains(run_score(second, first, "--normalize english").out, "(0 errors");
    }
    assert_counts("u1 um it's\n", "u1 it is\n", "", "2 2 0 0");
    assert_counts("u1 we're in its way\n", "u1 were in it's way\n", "--normalize english",
                  "5 2 1 1");
    assert_counts("u1 John's dog\n", "u1 john's dog\n", "--normalize english", "2 0 0 0");
    assert_rejected(run_score("u1 a\n", "u1 a\n", "--normalize french"), 2, "spoken or english");
    assert_rejected(run_score("u1 a\n", "u1 a\n", "--normalize english --exact"), 2, "--exact");
}

static const char *convert_spellings(const char *text)
{
    SN_AUTO_ARRAY sn_chars output = {};
    for (sn_span remaining = sn_span_from_string(text), word; sn_read_field(&remaining, &word);)
        require(sn_append_american_spelling(word, &output) && sn_chars_append(&output, " ", 1));
    return test_format("%.*s", (int)output.count - 1, output.items);
}

static void test_british_spellings_become_american(void **state)
{
    (void)state;
    assert_string_equal(
        convert_spellings("colourised unfavourable organisations analysed kilometres centred "
                          "defence travelling fulfilment catalogue programmes anaesthetist foetus "
                          "manoeuvring practised judgement tyres"),
        "colorized unfavorable organizations analyzed kilometers centered defense traveling "
        "fulfillment catalog programs anesthetist fetus maneuvering practiced judgment tires");
    const char *common_spellings =
        "four hour tour mourning advise advertising surprised exercise otherwise praised acre "
        "timbre filled controlled compelling sentence programmer aerial poet shoe cost discuss "
        "exchequer greyhound fulfill";
    assert_string_equal(convert_spellings(common_spellings), common_spellings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_written_and_spoken_forms_are_equal),
        cmocka_unit_test(test_any_reading_of_numeral_is_correct),
        cmocka_unit_test(test_long_utterance_selects_each_reading),
        cmocka_unit_test(test_language_selects_numerals),
        cmocka_unit_test(test_unicode_variants_are_equal),
        cmocka_unit_test(test_confidences_follow_spelled_out_numerals),
        cmocka_unit_test(test_nist_alternations_are_alternative_readings),
        cmocka_unit_test(test_english_equates_contractions_and_fillers),
        cmocka_unit_test(test_british_spellings_become_american)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
