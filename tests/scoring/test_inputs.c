/* Tests how `senone score` reads and matches documents, directories and timed files. */
#include "base/memory.h"
#include "base/random.h"
#include "score_command.h"

static const char SRT_TEXT[] = "1\n00:00:00,200 --> 00:00:02,100\n<i>The train is late.</i>\n\n"
                               "2\n00:00:02,400 --> 00:00:03,600\n(door closes)\n\n"
                               "3\n00:00:04,000 --> 00:00:05,000\nWait here.\n";

static void test_document_markup_is_not_scored(void **state)
{
    (void)state;
    const char *const documents[][2] = {
        {"a.srt", SRT_TEXT},
        {"a.vtt", "WEBVTT\n\n00:00.200 --> 00:02.100\n<v Ann>The train is late. Wait here.\n"},
        {"a.json", "{\"text\": \" The train is late. Wait here.\", \"segments\": [{\"id\": 0, "
                   "\"start\": 0, \"end\": 5, \"text\": \" The train is late. Wait here.\"}]}\n"},
        {"timed.txt", "[00:00.000 --> 00:02.000] The train is late.\n"
                      "[00:02.000 --> 00:04.000] Wait here.\n"},
        {"turns.txt", "ANN: The train. BOB: Is late.\nANN: Wait.\nBOB: Here.\n"},
        {"labelled.txt", "ANN: The train is late.\nBOB: Wait\nANN: here.\n"}};
    test_write("text", "the train is late wait here\n");
    for (size_t i = 0; i < SN_COUNT(documents); i++) {
        const char *name = documents[i][0];
        test_write(name, documents[i][1]);
        assert_file_counts(test_format("text %s", name), "6 0 0 0");
        assert_file_counts(test_format("%s text", name), "6 0 0 0");
        assert_file_counts(test_format("text - --ref-format document < %s", name), "6 0 0 0");
    }
}

static void test_document_is_matched_by_file_name(void **state)
{
    (void)state;
    test_write("talk.srt", SRT_TEXT);
    test_write("talks", "talk the train is late wait there\n");
    assert_file_counts("talks talk.srt", "6 1 0 0");
    test_write("the.srt", SRT_TEXT);
    test_write("text", "the train is late wait here\n");
    assert_file_counts("text the.srt", "6 0 0 0");
}

static void test_directories_are_paired_by_file_name(void **state)
{
    (void)state;
    test_write("reference/day 1.txt", "The train is late.\nWait here.\n");
    test_write("reference/ann/intro.txt", "good morning\n");
    test_write("reference/bob/intro.lab", "good evening\n");
    test_write("reference/bob/end.txt", "bye\n");
    test_write("hypothesis/day 1.srt", SRT_TEXT);
    test_write("hypothesis/ann/intro.wav.txt", "good mourning\n");
    test_write("hypothesis/bob/intro.txt", "good evening\n");
    test_write("hypothesis/end.txt", "");
    assert_file_counts("reference hypothesis", "11 1 1 0");
    test_write("ids", "day_1 the train is late wait here\nann/intro good morning\n"
                      "bob/intro good evening\nend by\n");
    assert_file_counts("reference ids", "11 1 0 0");
    assert_int_not_equal(test_run("senone score reference ids -o reference/bob/end.txt").status, 0);

    test_write("hypothesis/bob/intro.txt", "good \xff evening\n");
    const test_result result = test_run("senone score reference hypothesis --format json");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "hypothesis/bob/intro.txt");
    assert_string_equal(get_counts(result), "11 1 3 0");
}

static void test_overlapping_segments_get_their_own_words(void **state)
{
    (void)state;
    const char *stm = "m 1 ann 0.0 4.0 take the last bus\nm 1 bob 1.0 3.0 the train\n"
                      "m 1 bob 5.0 6.0 okay\n";
    const char *ctm = "m 1 0.1 0.2 take\nm 1 1.1 0.2 the\nm 1 1.4 0.2 the\nm 1 1.8 0.2 last\n"
                      "m 1 2.2 0.2 train\nm 1 3.2 0.2 bus\nm 1 5.2 0.2 okay\n";
    assert_counts(stm, ctm, "", "7 0 0 0");
    assert_counts(stm, ctm, "--sclite", "7 0 2 2");
    assert_counts(stm, "m 1 0.1 0.2 the\nm 1 0.4 0.2 train\nm 1 5.2 0.2 okay\n", "", "7 1 4 0");
    assert_counts("m 1 ann 0.0 4.0 take it\nm 1 x 1.0 2.0 IGNORE_TIME_SEGMENT_IN_SCORING\n",
                  "m 1 0.1 0.2 take\nm 1 1.1 0.2 um\nm 1 1.5 0.2 it\n", "", "2 0 0 0");
    test_run("for i in $(seq 17); do echo m 1 s$i 0.0 9.0 a; done > crowd.stm");
    assert_rejected(test_run("senone score crowd.stm hyp"), 1, "more than 16 segments");
}

/* Three speakers talk throughout, with a vocabulary of eight words. */
static void test_interleaved_speakers_have_no_errors(void **state)
{
    (void)state;
    FILE *stm = fopen(test_get_path("meeting.stm"), "w");
    FILE *ctm = fopen(test_get_path("meeting.ctm"), "w");
    require(stm && ctm);
    sn_random random = {2};
    for (int speaker = 0; speaker < 3; speaker++)
        for (int segment = 0; segment < 20; segment++) {
            const double start = 10 * segment + 3.3 * speaker;
            fprintf(stm, "m 1 s%d %.2f %.2f", speaker, start, start + 10);
            for (int i = 0; i < 10; i++) {
                const int word = 'a' + (int)sn_random_below(&random, 8);
                fprintf(stm, " %c", word);
                fprintf(ctm, "m 1 %.2f 0.2 %c\n", start + i + 0.1 * sn_random_below(&random, 7),
                        word);
            }
            fputc('\n', stm);
        }
    fclose(stm);
    fclose(ctm);
    assert_file_counts("meeting.stm meeting.ctm", "600 0 0 0");
}

static void test_overlapping_tiers_are_scored_by_time(void **state)
{
    (void)state;
    test_write("meeting.TextGrid",
               "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n0\n4\n<exists>\n2\n"
               "\"IntervalTier\"\n\"ann\"\n0\n4\n1\n0\n4\n\"take the last bus\"\n"
               "\"IntervalTier\"\n\"bob\"\n0\n4\n1\n1\n3\n\"why not\"\n");
    test_write("hyp.ctm", "m 1 0.1 0.2 take\nm 1 1.1 0.2 why\nm 1 1.4 0.2 the\nm 1 1.8 0.2 not\n"
                          "m 1 2.2 0.2 last\nm 1 3.2 0.2 bus\n");
    assert_file_counts("meeting.TextGrid hyp.ctm", "6 0 0 0");
    assert_file_counts("meeting.TextGrid hyp.ctm --tiers ann", "4 0 0 2");
}

static void test_channels_are_matched_or_merged(void **state)
{
    (void)state;
    const char *ctm = "call 1 0.1 0.2 hello\ncall 1 2.0 0.2 fine\ncall 2 1.0 0.2 well\n";
    assert_counts("call A x 0.0 3.0 hello fine\ncall B y 0.0 3.0 well\n", ctm, "", "3 0 0 0");
    assert_counts("call 2 x 0.0 3.0 hello fine\ncall 1 y 0.0 3.0 well\n", ctm, "", "3 2 1 1");
    assert_counts("call hello well fine\n", ctm, "", "3 0 0 0");
    assert_counts("call-1 hello fine\ncall-2 well\n", ctm, "", "3 0 0 0");
}

static void test_segments_are_matched_through_their_recording(void **state)
{
    (void)state;
    test_write("data/wav.scp", "talk audio.wav\n");
    test_write("data/segments", "u1 talk 0 2\nu2 talk 2 4\n");
    test_write("data/text", "u1 good morning\nu2 sit down\n");
    test_write("talk.ctm", "talk 1 0.1 0.2 good\ntalk 1 1.0 0.2 morning\ntalk 1 2.5 0.2 sit\n");
    assert_file_counts("data talk.ctm", "4 0 1 0");
    assert_contains(test_run("senone score data talk.ctm --alignments").out, "u2: 1 correct");

    test_write("talk.stm", "talk 1 ann 0.0 4.0 good morning sit down\n");
    test_write(
        "talk.jsonl",
        "{\"id\": \"u2\", \"recording\": \"talk\", \"start\": 2, \"text\": \"sit\"}\n"
        "{\"id\": \"u1\", \"recording\": \"talk\", \"start\": 0, \"text\": \"good morning\"}\n");
    assert_file_counts("talk.stm talk.jsonl", "4 0 1 0");
    assert_contains(test_run("senone score data talk.jsonl").out, "1 of 2 utterances");
}

static void test_trn_ids_may_contain_parentheses(void **state)
{
    (void)state;
    assert_counts("talk_(1) a b\ntalk_(2) c\n", "a b (talk_%281%29)\nd (talk_(2))\n", "",
                  "3 1 0 0");
}

static void test_every_output_format_is_read_back(void **state)
{
    (void)state;
    const char *clip =
        "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0930.wav";
    if (test_run("cp %s 'clip (1).wav'", clip).status != 0)
        skip();
    assert_int_equal(test_run("senone transcribe 'clip (1).wav' -o expected/").status, 0);
    const char *counts = get_counts(test_run("senone score expected expected --format json"));
    assert_true(strtol(counts, nullptr, 10) >= 6);
    const char *const formats[] = {"text", "trn", "ctm", "json", "srt", "vtt", "textgrid"};
    for (size_t i = 0; i < SN_COUNT(formats); i++) {
        assert_int_equal(test_run("senone transcribe 'clip (1).wav' --format %s -o out.%s.d/",
                                  formats[i], formats[i])
                             .status,
                         0);
        assert_file_counts(test_format("expected out.%s.d", formats[i]), counts);
        assert_file_counts(test_format("out.%s.d/* expected", formats[i]), counts);
    }
}

static void test_decimals_are_not_assumed_to_be_times(void **state)
{
    (void)state;
    const char *text = "u1 pay 1.50 2.50 now\nu2 pay 3.50 4.50 later\n";
    assert_rejected(run_score(text, text, ""), 2, "may be times or words");
    assert_counts(text, text, "--exact --ref-format ids --hyp-format ids", "8 0 0 0");
}

static void test_whisper_csv_is_read_as_document(void **state)
{
    (void)state;
    test_write("talk.csv", "start,end,text\n0,2000,\" Hello, there.\"\n");
    test_write("talk.txt", "hello there\n");
    assert_file_counts("talk.txt talk.csv", "2 0 0 0");
}

static void test_labels_and_timestamps_are_not_ids(void **state)
{
    (void)state;
    assert_counts("[SPEAKER_00]: one two\n[SPEAKER_00]: three\n", "one two\nthree\n", "",
                  "3 0 0 0");
    assert_counts("00:00:01 one two\n00:00:04 three\n", "one two\nthree\n", "", "3 0 0 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_labels_and_timestamps_are_not_ids),
        cmocka_unit_test(test_whisper_csv_is_read_as_document),
        cmocka_unit_test(test_decimals_are_not_assumed_to_be_times),
        cmocka_unit_test(test_document_markup_is_not_scored),
        cmocka_unit_test(test_document_is_matched_by_file_name),
        cmocka_unit_test(test_directories_are_paired_by_file_name),
        cmocka_unit_test(test_overlapping_segments_get_their_own_words),
        cmocka_unit_test(test_interleaved_speakers_have_no_errors),
        cmocka_unit_test(test_overlapping_tiers_are_scored_by_time),
        cmocka_unit_test(test_channels_are_matched_or_merged),
        cmocka_unit_test(test_segments_are_matched_through_their_recording),
        cmocka_unit_test(test_every_output_format_is_read_back),
        cmocka_unit_test(test_trn_ids_may_contain_parentheses)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
