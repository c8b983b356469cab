/* Output for results that are a time range or a channel of a recording, or that merge channels. */
#include "formats/writers/writers.h"
#include "support/support.h"

static const senone_word call_words[] = {
    {.word = "good", .start = 0.25, .end = 0.5, .confidence = 1},
    {.word = "morning", .start = 0.5, .end = 1.5, .confidence = 1},
    {.word = "hello", .start = 0.75, .end = 2, .confidence = 1},
    {.word = "bye", .start = 4, .end = 5, .confidence = 1}};
static const uint32_t call_channels[] = {2, 2, 1, 2};
static const senone_transcript call = {.id = "call",
                                       .text = "good morning hello bye",
                                       .duration = 5,
                                       .words = call_words,
                                       .word_count = SN_COUNT(call_words),
                                       .word_channels = call_channels};

static const senone_word segment_word = {.word = "yes", .start = 0.5, .end = 1.5, .confidence = 1};
static const senone_transcript segment = {.id = "u2",
                                          .text = "yes",
                                          .duration = 2,
                                          .words = &segment_word,
                                          .word_count = 1,
                                          .recording = "my talk",
                                          .channel = "B",
                                          .speaker = "Ann",
                                          .start = 60};

static const char *format_parts(const senone_transcript *transcript, senone_format format,
                                sn_transcript_writer writer, size_t part_count)
{
    senone_error error;
    require(writer.stream = fopen(test_get_path("written"), "w"));
    for (size_t i = 0; i < part_count; i++)
        assert_ok(sn_write_transcript(&writer, format, transcript, &error), error);
    sn_finish_transcripts(&writer);
    fclose(writer.stream);
    return test_read(test_get_path("written"), nullptr);
}

static const char *format_transcript(const senone_transcript *transcript, senone_format format)
{
    return format_parts(transcript, format, (sn_transcript_writer){}, 1);
}

static void test_segment_uses_recording_name_channel_and_clock(void **)
{
    assert_string_equal(format_transcript(&segment, SENONE_FORMAT_CTM),
                        "my_talk B 60.500 1.000 yes 1.000\n");
    assert_string_equal(format_transcript(&segment, SENONE_FORMAT_SRT),
                        "1\n00:01:00,500 --> 00:01:01,500\nyes\n\n");
    const char *textgrid = format_transcript(&segment, SENONE_FORMAT_TEXTGRID);
    assert_contains(textgrid, "xmin = 0 \nxmax = 62.000 \n");
    assert_contains(textgrid,
                    "xmin = 60.500 \n            xmax = 61.500 \n            text = \"yes");
    assert_contains(format_transcript(&segment, SENONE_FORMAT_JSON),
                    "{\"id\": \"u2\", \"recording\": \"my talk\", \"channel\": \"B\", \"speaker\": "
                    "\"Ann\", \"start\": 60.000, \"end\": 62.000, \"text\": \"yes\", \"words\": "
                    "[{\"word\": \"yes\", \"start\": 0.500");
}

static void test_channel_of_file_is_json_number(void **)
{
    assert_contains(
        format_transcript(&(senone_transcript){.id = "a", .channel = "2"}, SENONE_FORMAT_JSON),
        "\"recording\": \"a\", \"channel\": 2, \"speaker\": null");
}

static void test_line_formats_label_merged_channels(void **)
{
    assert_string_equal(format_transcript(&call, SENONE_FORMAT_TEXT),
                        "[channel 2] good morning\n[channel 1] hello\n[channel 2] bye\n");
    assert_string_equal(
        format_parts(&call, SENONE_FORMAT_TEXT, (sn_transcript_writer){.with_id = true}, 1),
        "call [channel 2] good morning [channel 1] hello [channel 2] bye\n");
    assert_string_equal(format_transcript(&call, SENONE_FORMAT_TRN),
                        "good morning hello bye (call)\n");
    assert_string_equal(format_transcript(&call, SENONE_FORMAT_CTM),
                        "call 1 0.750 1.250 hello 1.000\ncall 2 0.250 0.250 good 1.000\n"
                        "call 2 0.500 1.000 morning 1.000\ncall 2 4.000 1.000 bye 1.000\n");
    assert_contains(format_transcript(&call, SENONE_FORMAT_JSON),
                    "\"end\": 2.000, \"confidence\": 1.000, \"channel\": 1}");
}

static void test_overlapping_channels_keep_their_times(void **)
{
    assert_string_equal(format_transcript(&call, SENONE_FORMAT_VTT),
                        "WEBVTT\n\n1\n00:00:00.250 --> 00:00:01.500\n<v channel 2>good morning\n\n"
                        "2\n00:00:00.750 --> 00:00:02.000\n<v channel 1>hello\n\n"
                        "3\n00:00:04.000 --> 00:00:05.000\n<v channel 2>bye\n\n");
    assert_contains(format_transcript(&call, SENONE_FORMAT_SRT), "02,000\n[channel 1] hello\n");
    const char *textgrid = format_transcript(&call, SENONE_FORMAT_TEXTGRID);
    assert_contains(textgrid, "\nsize = 4 \n");
    assert_contains(textgrid, "name = \"channel 2 - words\"");
    assert_contains(textgrid,
                    "xmin = 0.750 \n            xmax = 2.000 \n            text = \"hello");
}

static void test_trn_escapes_parentheses_and_joins_parts(void **)
{
    const senone_transcript part = {.id = "talk (1)", .text = "yes"};
    assert_string_equal(format_transcript(&part, SENONE_FORMAT_TRN), "yes (talk_%281%29)\n");
    assert_string_equal(
        format_parts(&part, SENONE_FORMAT_TRN, (sn_transcript_writer){.joins_parts = true}, 2),
        "yes yes (talk_%281%29)\n");
}

static void test_written_tokens_read_back(void **)
{
    const senone_word words[] = {{.word = "$2 million", .end = 1},
                                 {.word = "oui !", .start = 1, .end = 2},
                                 {.word = "a\\e'", .start = 2, .end = 3},
                                 {.word = "我们", .start = 5, .end = 6},
                                 {.word = "喝茶。", .start = 6, .end = 7}};
    const senone_transcript transcript = {.id = "a", .words = words, .word_count = SN_COUNT(words)};
    assert_contains(format_transcript(&transcript, SENONE_FORMAT_CTM), " $2_million ");
    assert_contains(format_transcript(&transcript, SENONE_FORMAT_CTM), " oui! ");
    assert_contains(format_transcript(&transcript, SENONE_FORMAT_TEXTGRID), "\"a\\bse'\"");
    assert_contains(format_transcript(&transcript, SENONE_FORMAT_SRT), "\n我们喝茶。\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_segment_uses_recording_name_channel_and_clock),
        cmocka_unit_test(test_channel_of_file_is_json_number),
        cmocka_unit_test(test_line_formats_label_merged_channels),
        cmocka_unit_test(test_overlapping_channels_keep_their_times),
        cmocka_unit_test(test_trn_escapes_parentheses_and_joins_parts),
        cmocka_unit_test(test_written_tokens_read_back),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
