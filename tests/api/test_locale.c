/* The library in a program that has called setlocale. The Turkish locale has both hazards: a
 * decimal comma, and an I whose lower case is not i. */
#include "support/support.h"

#include <ctype.h>
#include <locale.h>
#include <senone.h>
#include <stdlib.h>

#define FIXTURES TEST_SOURCE_DIR "/tests/fixtures/"

static bool has_turkish;

static int set_up(void **state)
{
    (void)state;
    has_turkish = test_run("localedef -i tr_TR -f UTF-8 ./tr_TR.UTF-8").status == 0;
    return setenv("LOCPATH", test_get_path("."), 1);
}

static const char *get_output_in_locale(const char *locale, void (*write_output)(FILE *))
{
    const char *path = test_get_path("output");
    FILE *stream = fopen(path, "w");
    require(stream && setlocale(LC_ALL, locale));
    write_output(stream);
    assert_int_equal(fclose(stream), 0);
    return test_read(path, nullptr);
}

static void check_locale_independence(void (*write_output)(FILE *), const char *expected_substring)
{
    if (!has_turkish)
        skip();
    const char *turkish = get_output_in_locale("tr_TR.UTF-8", write_output);
    assert_string_equal(test_format("%.1f", 0.5), "0,5");
    assert_int_not_equal(tolower('I'), 'i');
    assert_string_equal(turkish, get_output_in_locale("C", write_output));
    assert_contains(turkish, expected_substring);
}

static void write_transcripts(FILE *stream)
{
    senone_error error;
    const senone_model_options model_options = {
        .grammar = test_write("a.gram", "#JSGF V1.0; grammar a;\n"
                                        "public <a> = /2.5e-1/ SEVEN | /0.75/ SIX;\n"),
        .dictionary = test_write("a.dict", "SIX 5.0e-1 S IH K S\n")};
    senone_model *model = senone_model_open(FIXTURES "format-1.senone", &model_options, &error);
    assert_ok(model, error);
    senone_decoder *decoder = senone_decoder_open(model, nullptr, &error);
    assert_ok(decoder, error);
    const senone_transcript *transcript =
        senone_transcribe_file(decoder, FIXTURES "seven.wav", &error);
    assert_ok(transcript, error);
    for (senone_format format = SENONE_FORMAT_TEXT; format <= SENONE_FORMAT_TEXTGRID; format++)
        assert_ok(senone_transcript_write(transcript, format, true, stream, &error), error);
    senone_decoder_close(decoder);
    senone_model_close(model);
}

static void write_pronunciation(void *stream, const senone_pronunciation *entry)
{
    fprintf(stream, "%s %s%s\n", entry->word, entry->phones, entry->guessed ? " (G2P)" : "");
}

/* Each upper-case I must fold to i, for the lexicon lookups and the format name to match. */
static void write_pronunciations(FILE *stream)
{
    senone_error error;
    const senone_model_options options = {.dictionary = test_write("b.dict", "FINISH N AY N\n")};
    senone_model *model = senone_model_open(FIXTURES "format-1.senone", &options, &error);
    assert_ok(model, error);
    assert_ok(senone_model_pronounce(model, "NINE finish", write_pronunciation, stream, &error),
              error);
    senone_model_close(model);
    senone_format format;
    assert_ok(senone_format_from_name("TEXTGRID", &format, &error), error);
    assert_int_equal(format, SENONE_FORMAT_TEXTGRID);
    assert_int_equal(senone_format_from_path("A.TEXTGRID", SENONE_FORMAT_TEXT),
                     SENONE_FORMAT_TEXTGRID);
}

static void write_score_reports(FILE *stream)
{
    senone_error error;
    const senone_score_options options = senone_score_defaults();
    const char *reference = test_write("ref.stm", "r A s 0.0 2.5e0 IT IS\n"
                                                  "r A s 2.5 4.0 ignore_time_segment_in_scoring\n");
    const char *hypothesis = test_write("hyp.ctm", "r A 0.5 0.5 it 0.75\n"
                                                   "r A * * <alt_begin>\n"
                                                   "r A 1.5 0.5 was 0.25\n"
                                                   "r A * * <alt_end>\n"
                                                   "r A 3.0 0.5 noise 0.5\n");
    senone_score *result = senone_score_files(reference, hypothesis, &options, &error);
    assert_ok(result, error);
    senone_report_options report = {.speakers = true, .confusions = true, .alignments = true};
    for (; report.format <= SENONE_REPORT_HTML; report.format++)
        assert_ok(senone_score_report(result, &report, stream, &error), error);
    senone_score_free(result);
}

static void copy_language_model(FILE *stream)
{
    senone_error error;
    const char *path = test_write("a.arpa", "\\data\\\nngram 1=3\n\\1-grams:\n"
                                            "-99 <S>\n-3.0103e-1 </S>\n-0.30103 IT\n\\end\\\n");
    senone_lm *lm = senone_lm_read(path, nullptr, &error);
    assert_ok(lm && senone_lm_write(lm, path, &error), error);
    fputs(test_read(path, nullptr), stream);
    senone_lm_free(lm);
}

static void train_hmm(FILE *stream)
{
    senone_error error;
    senone_hmm *hmm = senone_hmm_parse(
        "{\"states\": 1, \"mixtures\": [{\"mean\": 0.5, \"variance\": 1.5}]}", &error);
    assert_ok(hmm, error);
    senone_hmm_observations *observations =
        senone_hmm_observations_read(hmm, test_write("values", "1.5e0\n3.5\n"), &error);
    assert_ok(observations, error);
    size_t count;
    const senone_hmm_sequence *sequences = senone_hmm_observations_get(observations, &count);
    senone_hmm_fit fit;
    senone_hmm_draw(hmm, stream);
    assert_ok(senone_hmm_train(hmm, sequences, count, nullptr, &fit, &error)
                  && senone_hmm_write(hmm, stream, &error),
              error);
    senone_hmm_observations_free(observations);
    senone_hmm_free(hmm);
}

static void test_transcripts_are_locale_independent(void **state)
{
    (void)state;
    check_locale_independence(write_transcripts, "\"text\": \"seven\"");
}

static void test_case_folding_is_locale_independent(void **state)
{
    (void)state;
    check_locale_independence(write_pronunciations, "nine N AY N\nfinish N AY N\n");
}

static void test_scores_are_locale_independent(void **state)
{
    (void)state;
    check_locale_independence(write_score_reports, "WER 50.00% (1 errors in 2 words");
}

static void test_language_models_are_locale_independent(void **state)
{
    (void)state;
    check_locale_independence(copy_language_model, "\tit\n");
}

static void test_hmms_are_locale_independent(void **state)
{
    (void)state;
    check_locale_independence(train_hmm, "\"mean\": [2.5]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_transcripts_are_locale_independent),
        cmocka_unit_test(test_case_folding_is_locale_independent),
        cmocka_unit_test(test_scores_are_locale_independent),
        cmocka_unit_test(test_language_models_are_locale_independent),
        cmocka_unit_test(test_hmms_are_locale_independent),
    };
    return cmocka_run_group_tests(tests, set_up, nullptr);
}
