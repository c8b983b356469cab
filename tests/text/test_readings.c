/* Numerals and their alternative readings, Unicode variants, segmentation and phrases. */
#include "support/support.h"
#include "text/text_normalizer.h"

typedef struct {
    const char *keys, *written; /* each word followed by "|" */
    const char *readings;       /* the text with one alternative applied, each between "|" */
} normalization_result;

static const char *join_keys(const sn_normalized_text *text, size_t first_word, size_t end_word)
{
    const char *result = "";
    for (size_t i = first_word; i < end_word; i++)
        result = test_format("%s %s", result, text->words[i].key.text);
    return result;
}

/* `entries` is a null-terminated vocabulary, or nullptr. */
static normalization_result normalize(const char *language, const char *const *entries,
                                      const char *input)
{
    senone_error error;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table vocabulary = {};
    for (; entries && *entries; entries++)
        require(sn_symbol_table_add(&vocabulary, *entries, strlen(*entries)) != SN_NONE);
    sn_text_normalizer *normalizer =
        sn_text_normalizer_open(language, entries ? &vocabulary : nullptr, &error);
    assert_ok(normalizer, error);
    sn_normalized_text text;
    assert_ok(
        sn_normalize_text_with_alternatives(normalizer, sn_span_from_string(input), &text, &error),
        error);
    normalization_result result = {"", "", "|"};
    for (size_t i = 0; i < text.word_count; i++) {
        const sn_span written = text.words[i].written;
        result.keys = test_format("%s%s|", result.keys, text.words[i].key.text);
        result.written = test_format("%s%.*s|", result.written, (int)written.length, written.text);
    }
    for (size_t i = 0; i < text.alternative_count; i++) {
        const sn_spoken_alternative *alternative = &text.alternatives[i];
        const char *reading = test_format(
            "%s %s%s|", join_keys(&text, 0, alternative->first_word), alternative->keys.text,
            join_keys(&text, alternative->first_word + alternative->word_count, text.word_count));
        result.readings = test_format("%s%s", result.readings, reading + 1);
    }
    sn_text_normalizer_close(normalizer);
    return result;
}

static void test_default_reading_follows_language(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"en", "$2.5 million.", "two|point|five|million|dollars|"},
        {"en", "£1bn, $5 more", "one|billion|pounds|five|dollars|more|"},
        {"en", "$0.05", "five|cents|"},
        {"en", "x .5 (-5)", "x|point|five|minus|five|"},
        {"en", "1/2 ¾ 24/7", "one|half|three|quarters|twenty|four|seven|"},
        {"en-IN", "1,00,000", "one|lakh|"},
        {"en", "1,00,000", "one|hundred|thousand|"},
        {"fr", "3,50 € 3,14", "trois|euros|cinquante|trois|virgule|quatorze|"},
        {"zh", "1500 元 1984年 105", "一千五百|元|一九八四|年|一百零五|"},
        {"zh", "3.5%，$5万", "百分之三点五|五万|美元|"},
        {"zh-HK", "21", "二十一|"},
        {"ja", "1984年 3.14", "千九百八十四|年|三点一四|"},
        {"ru", "в 1984 году", "в|тысяча|девятьсот|восемьдесят|четвертом|году|"},
        {"ru", "1500 рублей", "одна|тысяча|пятьсот|рублей|"},
        {"tr", "1990'da %4'ü", "bin|dokuz|yüz|doksanda|yüzde|dördü|"},
        {"pl", "2 000 $ 5%", "dwa|tysiące|dolarów|pięć|procent|"},
        {"de", "5 000", "fünftausend|"},
        {"ko", "50%", "오십|퍼센트|"},
        {"hi", "50%", "पचास|प्रतिशत|"},
        {"kk", "3,50", "үш|бүтін|оннан|бес|"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++)
        assert_string_equal(normalize(cases[i][0], nullptr, cases[i][1]).keys, cases[i][2]);
    assert_string_equal(normalize("tl", nullptr, "21").keys, normalize("fil", nullptr, "21").keys);
}

static void test_numerals_have_alternative_readings(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"en", "room 105 please", "|room a hundred and five please|"},
        {"en", "room 105 please", "|room one oh five please|"},
        {"en", "1984", "|one thousand nine hundred eighty four|"},
        {"en", "2005", "|two thousand and five|"},
        {"en", "1,500", "|fifteen hundred|"},
        {"en", "$3.50", "|three dollars and fifty cents|"},
        {"en", "$3.50", "|three fifty|"},
        {"en", "0.5", "|point five|"},
        {"en", "9:00-9:05", "|nine o'clock nine zero five|"},
        {"en", "9:00-9:05", "|nine nine oh five|"},
        {"en", "10-12", "|ten to twelve|"},
        {"en", "#1", "|number one|"},
        {"en", "May 5", "|may fifth|"},
        {"en", "-5%", "|negative five percent|"},
        {"en", "-5%", "|minus five per cent|"},
        {"de", "am 3. Mai", "|am dritten mai|"},
        {"fr", "21 ans", "|vingt et une ans|"},
        {"ru", "2 книги", "|две книги|"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++)
        assert_contains(normalize(cases[i][0], nullptr, cases[i][1]).readings, cases[i][2]);
    assert_string_equal(normalize("en", nullptr, "plain words and 21").readings, "|");
    assert_string_equal(normalize("en", nullptr, "-5").readings, "|negative five|");
}

static void test_unicode_variants_give_same_words(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"ar", "مـــرحبا ـــ \ufefb", "مرحبا لا"},
        {"fa", "\u0643تاب عل\u064a", "\u06a9تاب عل\u06cc"},
        {"en", "\ufb01ne Ｗｉｄｅ １２％ 𝐛old İstanbul", "fine wide 12% bold istanbul"},
        {"ja", "ｶﾞｽ", "ガス"},
        {"th", "ท\u0e4d\u0e32", "ท\u0e33"},
        {"ro", "\u015fi", "\u0219i"},
        {"ru", "за\u0301мок", "замок"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++)
        assert_string_equal(normalize(cases[i][0], nullptr, cases[i][1]).keys,
                            normalize(cases[i][0], nullptr, cases[i][2]).keys);
    SN_AUTO_ARRAY sn_chars key = {};
    require(sn_normalize_word(sn_span_from_string("Co\u00adop\u2011\ufb01t"), nullptr, &key));
    assert_string_equal(key.items, "coop-fit");
    require(sn_fold_case(sn_span_from_string("A\ufb01"), nullptr, &key));
    assert_string_equal(key.items, "a\ufb01");
}

static void test_unspaced_scripts_are_segmented(void **state)
{
    (void)state;
    const normalization_result result = normalize("zh", nullptr, "我们喜欢。“他们”是-5度，OK");
    assert_string_equal(result.keys, "我们|喜欢|他们|是|负五|度|ok|");
    assert_string_equal(result.written, "我们|喜欢。|“他们”|是|-5|度，|OK|");
    assert_string_equal(normalize("zh", nullptr, "一千五百元").keys, "一千五百|元|");
    assert_string_equal(normalize("th", nullptr, "ฉันชอบดื่มชา").keys, "ฉัน|ชอบ|ดื่ม|ชา|");
    assert_string_equal(normalize(nullptr, nullptr, "私は東京").keys, "私|は|東京|");
    assert_false(sn_needs_space_between(sn_span_from_string("茶。"), sn_span_from_string("OK")));
    assert_false(sn_needs_space_between(sn_span_from_string("我们"), sn_span_from_string("喜欢")));
    assert_true(sn_needs_space_between(sn_span_from_string("tea."), sn_span_from_string("OK")));
}

static void test_segmentation_prefers_vocabulary_entries(void **state)
{
    (void)state;
    static const char *const entries[] = {"我们喜欢", "喝", "茶", nullptr};
    assert_string_equal(normalize("zh", entries, "我们喜欢喝茶。他们").keys,
                        "我们喜欢|喝|茶|他们|");
}

static void test_longest_phrase_is_one_word(void **state)
{
    (void)state;
    static const char *const entries[] = {"new york", "new york city", "windows 11", nullptr};
    const normalization_result result =
        normalize("en", entries, "(New  York City), new York; new. York new Windows 11");
    assert_string_equal(result.keys, "new york city|new york|new|york|new|windows 11|");
    assert_string_equal(result.written, "(New  York City),|new York;|new.|York|new|Windows 11|");
}

static void test_trim_removes_unicode_spaces_at_both_ends(void **state)
{
    (void)state;
    assert_true(sn_span_equals(sn_span_trim(sn_span_from_string("\u3000 a à\u00a0\t")), "a à"));
    assert_true(sn_span_equals(sn_span_trim(sn_span_from_string("a \xa0")), "a \xa0"));
    assert_int_equal(sn_span_trim(sn_span_from_string(" \u00a0")).length, 0);
}

static void test_recognizer_markup_is_not_spoken(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"the(2) end (2) now", "the|end|two|now|"},
        {"%HESITATION (%um) !SIL 5%hesitation", "%hesitation|(%um)|!sil|five|percent|hesitation|"},
        {"<|en|><|0.00|> a <00:02.50>b <5", "<|en|>|<|0.00|>|a|<00:02.50>|b|five|"},
        {"a (talk-1.5-F0_M)", "a|(talk-1.5-f0_m)|"},
        {"No. (in Spanish) Yes", "no|(in_spanish)|yes|"},
        {"(iii) Yes (or so) I said", "iii|yes|or|so|i|said|"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++)
        assert_string_equal(normalize("en", nullptr, cases[i][0]).keys, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_recognizer_markup_is_not_spoken),
        cmocka_unit_test(test_trim_removes_unicode_spaces_at_both_ends),
        cmocka_unit_test(test_default_reading_follows_language),
        cmocka_unit_test(test_numerals_have_alternative_readings),
        cmocka_unit_test(test_unicode_variants_give_same_words),
        cmocka_unit_test(test_unspaced_scripts_are_segmented),
        cmocka_unit_test(test_segmentation_prefers_vocabulary_entries),
        cmocka_unit_test(test_longest_phrase_is_one_word)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
