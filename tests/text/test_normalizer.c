#include "base/random.h"
#include "support/support.h"
#include "text/text_normalizer.h"

typedef struct {
    const char *input, *expected; /* annotations are prefixed with "#" */
} normalization_case;

static sn_text_normalizer *open_normalizer(const char *language, const sn_symbol_table *vocabulary)
{
    senone_error error;
    sn_text_normalizer *normalizer = sn_text_normalizer_open(language, vocabulary, &error);
    assert_ok(normalizer, error);
    return normalizer;
}

static const char *normalize_to_string(sn_text_normalizer *normalizer, const char *text,
                                       bool use_written_form)
{
    senone_error error;
    const sn_normalized_word *words;
    size_t word_count;
    assert_ok(sn_normalize_text(normalizer, sn_span_from_string(text), &words, &word_count, &error),
              error);
    const char *result = "";
    for (size_t i = 0; i < word_count; i++) {
        const sn_span word = use_written_form ? words[i].written : words[i].key;
        result = test_format("%s%s%s%.*s", result,
                             !i                 ? ""
                             : use_written_form ? "|"
                                                : " ",
                             words[i].is_annotation ? "#" : "", (int)word.length, word.text);
    }
    return result;
}

static void check_normalization(const char *language, const char *vocabulary_words,
                                const normalization_case *cases)
{
    sn_symbol_table vocabulary = {};
    for (sn_span remaining = sn_span_from_string(vocabulary_words), word;
         sn_read_field(&remaining, &word);)
        sn_symbol_table_add(&vocabulary, word.text, word.length);
    sn_text_normalizer *normalizer =
        open_normalizer(language, vocabulary.count ? &vocabulary : nullptr);
    for (; cases->input; cases++)
        assert_string_equal(normalize_to_string(normalizer, cases->input, false), cases->expected);
    sn_text_normalizer_close(normalizer);
    sn_symbol_table_free(&vocabulary);
}

#define CHECK_NORMALIZATION(language, known, ...)                                                  \
    check_normalization(language, known, (const normalization_case[]){__VA_ARGS__, {0}})

static void test_case_and_punctuation_are_removed(void **state)
{
    (void)state;
    CHECK_NORMALIZATION(nullptr, "", {"", ""}, {" ... ", ""}, {"Hello,\tWORLD!\n", "hello world"},
                        {"“It’s well-known”—isn´t it?", "it's well known isn't it"},
                        {"hy\u00adphen\u00a0a.m. _so_ **very**", "hyphen a m so very"},
                        {"Cafe\u0301 CAF\u00c9 ❤️", "caf\u00e9 caf\u00e9"}, {"==== R&D", "r and d"},
                        {"See www.example.org.", "see www dot example dot org"},
                        {"press * or #. * * *", "press star or pound"});
    CHECK_NORMALIZATION("tr", "", {"IŞIK İzmir KIZ", "ışık izmir kız"});
    CHECK_NORMALIZATION("ru", "", {"«Звёздочку» - нажмите", "звёздочку нажмите"});
}

static void test_apostrophes_and_diacritics_are_preserved(void **state)
{
    (void)state;
    CHECK_NORMALIZATION("en", "", {"'Tis so", "'tis so"}, {"the dogs' bowls", "the dogs' bowls"},
                        {"'Go home,' he said; ‘don’t’", "go home he said don't"},
                        {"the letter 'c' is", "the letter c is"});
    CHECK_NORMALIZATION("ha", "", {"'ya'ya ba'", "'ya'ya ba'"});
    CHECK_NORMALIZATION("yo", "", {"O\u0323\u0300RO\u0323\u0300,", "\u1ecd\u0300r\u1ecd\u0300"},
                        {"ma˥˩ ʻokina ta⁵⁵", "ma˥˩ ʻokina ta⁵⁵"});
    CHECK_NORMALIZATION("hi", "", {"नमस्ते दुनिया।", "नमस्ते दुनिया"});
    CHECK_NORMALIZATION("fa", "", {"می\u200cروم\u200f", "می\u200cروم"});
    CHECK_NORMALIZATION("zh", "", {"ni3 hao3，第3", "ni3 hao3 第 三"});
}

static void test_english_numbers_are_verbalized(void **state)
{
    (void)state;
    CHECK_NORMALIZATION(
        "en", "", {"Press 7.", "press seven"}, {"3D MP3", "three d mp three"},
        {"1,200,000", "one million two hundred thousand"}, {"1,2,3", "one two three"},
        {"28.8 2.0 0.50", "twenty eight point eight two point zero zero point five zero"},
        {"1.2.3", "one two three"}, {"-5 10-12", "minus five ten twelve"},
        {"21st 2ND", "twenty first second"}, {"007", "zero zero seven"},
        {"in 1984, the 1990s", "in nineteen eighty four the nineteen nineties"},
        {"$21, $1 £3.50", "twenty one dollars one dollar three pounds fifty"},
        {"5% 1°", "five percent one degree"}, {"10:30 9:00", "ten thirty nine"},
        {"5551234567", "five five five one two three four five six seven"}, {"٤٢", "forty two"});
}

static void test_number_verbalization_depends_on_language(void **state)
{
    (void)state;
    CHECK_NORMALIZATION("fr", "", {"17 1er 1re 2e", "dix sept premier première deuxième"},
                        {"10 000 €", "dix mille euros"},
                        {"2,5 2.5", "deux virgule cinq deux virgule cinq"});
    CHECK_NORMALIZATION("es", "", {"Marque 500", "marque quinientos"},
                        {"2.000 3.ª", "dos mil tercera"});
    CHECK_NORMALIZATION("de-AT", "", {"21 1.000", "einundzwanzig eintausend"});
    CHECK_NORMALIZATION("ru", "", {"1% 2% 5 %", "один процент два процента пять процентов"},
                        {"1-й 2-го", "первый второго"});
}

static void test_unsupported_language_preserves_digits(void **state)
{
    (void)state;
    const char *codes[] = {"yo", "und", "xx"};
    for (size_t i = 0; i < SN_COUNT(codes); i++) {
        sn_text_normalizer *normalizer = open_normalizer(codes[i], nullptr);
        assert_string_equal(normalize_to_string(normalizer, "a & b", false), "a b");
        assert_false(sn_text_normalizer_has_unverbalized_digits(normalizer));
        assert_string_equal(normalize_to_string(normalizer, "$21 ma55", false), "21 ma55");
        assert_true(sn_text_normalizer_has_unverbalized_digits(normalizer));
        sn_text_normalizer_close(normalizer);
    }
    senone_error error;
    assert_null(sn_text_normalizer_open("French", nullptr, &error));
    assert_contains(error.message, "not a language code");
}

static void test_annotations_are_marked_as_non_speech(void **state)
{
    (void)state;
    CHECK_NORMALIZATION(
        "en", "",
        {"so[Door slams], <unk> {cough}++UM++", "so #[door_slams] #<unk> #{cough} #++um++"},
        {"(3 seconds of quiet)", "#(3_seconds_of_quiet)"},
        {"Hang up. (a tone plays)", "hang up #(a_tone_plays)"},
        {"he (Laughs) left", "he #(laughs) left"}, {"he (the elder) left", "he the elder left"},
        {"a < b and c > d [open", "a b and c d open"});
}

static void test_in_vocabulary_tokens_are_not_split(void **state)
{
    (void)state;
    CHECK_NORMALIZATION("en", "a.m. x-ray in in. c c++ 'em dogs mp3",
                        {"(X-ray), 9 A.M., come in.", "x-ray nine a.m. come in"},
                        {"C++ MP3 'em dogs' well-known", "c++ mp3 'em dogs well known"});
}

static void test_elision_splitting_depends_on_vocabulary(void **state)
{
    (void)state;
    CHECK_NORMALIZATION("fr", "",
                        {"L’appel, l' appel, aujourd'hui", "l'appel l'appel aujourd'hui"});
    CHECK_NORMALIZATION("fr", "l' qu' c'est c'",
                        {"L'appel qu’il l' a c'est", "l' appel qu' il l' a c'est"});
    CHECK_NORMALIZATION(nullptr, "", {"l' appel", "l'appel"});
}

static void test_words_reference_written_tokens(void **state)
{
    (void)state;
    sn_text_normalizer *normalizer = open_normalizer("fr", nullptr);
    assert_string_equal(normalize_to_string(normalizer, "« Dis-le ! » 17, [rire]\n— Non", true),
                        "« Dis-le ! »|« Dis-le ! »|17,|17,|#[rire]|— Non");
    sn_text_normalizer_close(normalizer);
}

/* Scoring normalizes recognizer output again, so normalization must be idempotent. */
static void test_normalization_is_idempotent(void **state)
{
    (void)state;
    static const char *const parts[] = {" ",    " ",  "a",  "É",  "\u0301", "1", "20",
                                        ".",    ",",  "-",  "$",  "%",      "(", "]",
                                        "\xff", "\n", "th", "’s", "\u00a0"};
    sn_text_normalizer *normalizer = open_normalizer("en", nullptr);
    sn_random random = {5};
    for (size_t iteration = 0; iteration < 500; iteration++) {
        const char *text = "";
        for (size_t i = 0; i < 10; i++)
            text = test_format("%s%s", text, parts[sn_random_below(&random, SN_COUNT(parts))]);
        const char *normalized = normalize_to_string(normalizer, text, false);
        assert_string_equal(normalize_to_string(normalizer, normalized, false), normalized);
    }
    sn_text_normalizer_close(normalizer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_case_and_punctuation_are_removed),
        cmocka_unit_test(test_apostrophes_and_diacritics_are_preserved),
        cmocka_unit_test(test_english_numbers_are_verbalized),
        cmocka_unit_test(test_number_verbalization_depends_on_language),
        cmocka_unit_test(test_unsupported_language_preserves_digits),
        cmocka_unit_test(test_annotations_are_marked_as_non_speech),
        cmocka_unit_test(test_in_vocabulary_tokens_are_not_split),
        cmocka_unit_test(test_elision_splitting_depends_on_vocabulary),
        cmocka_unit_test(test_words_reference_written_tokens),
        cmocka_unit_test(test_normalization_is_idempotent),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
