#include "base/random.h"
#include "support/support.h"
#include "text/text.h"

#include <jansson.h>
#include <senone/formats.h>
#include <unistd.h>

static const senone_phone phones[] = {{"HH", 0.5, 0.6}, {"AY", 0.6, 0.9}};
static const senone_word words[] = {
    {"\"Hi\",", 0.5, 0.9, 0.75f, SENONE_WORD_SPOKEN, phones, 2},
    {"my", 0.9, 0.9, 0, SENONE_WORD_UNSPOKEN, nullptr, 0},
    {"dear", 0.9, 0.9, 0, SENONE_WORD_UNSPOKEN, nullptr, 0},
    {"", 0.9, 1.2, 0, SENONE_WORD_UNWRITTEN, nullptr, 0},
    {"<b>&é\n-->", 1.25, 1.7, 1, SENONE_WORD_SPOKEN, nullptr, 0},
};
static const senone_alternative alternatives[] = {{"hi", 0}, {"high\\\xff", -INFINITY}};
static const senone_transcript sample = {.id = "a b",
                                         .text = "Hi,\nthere",
                                         .duration = 2,
                                         .words = words,
                                         .word_count = 5,
                                         .alternatives = alternatives,
                                         .alternative_count = 2};

static const char *format_transcript(const senone_transcript *transcript, senone_format format,
                                     bool with_id)
{
    senone_error error;
    FILE *stream = fopen(test_get_path("written"), "w");
    require(stream);
    assert_ok(senone_transcript_write(transcript, format, with_id, stream, &error), error);
    fclose(stream);
    return test_read(test_get_path("written"), nullptr);
}

static void test_format_lookup_accepts_name_and_extension(void **state)
{
    (void)state;
    senone_format format;
    senone_error error;
    assert_ok(senone_format_from_name("TextGrid", &format, &error), error);
    assert_int_equal(format, SENONE_FORMAT_TEXTGRID);
    assert_false(senone_format_from_name("rtext", &format, &error));
    assert_contains(error.message, "choose text, trn");
    for (format = SENONE_FORMAT_TEXT; format <= SENONE_FORMAT_TEXTGRID; format++)
        assert_int_equal(
            senone_format_from_path(test_format("a%s", senone_format_extension(format)), !format),
            format);
    assert_int_equal(senone_format_from_path("a.out", SENONE_FORMAT_CTM), SENONE_FORMAT_CTM);
}

static void test_line_formats_escape_delimiters(void **state)
{
    (void)state;
    assert_string_equal(format_transcript(&sample, SENONE_FORMAT_TEXT, false), "Hi, there\n");
    assert_string_equal(format_transcript(&sample, SENONE_FORMAT_TEXT, true), "a_b Hi, there\n");
    assert_string_equal(format_transcript(&sample, SENONE_FORMAT_TRN, true), "Hi, there (a_b)\n");
    assert_string_equal(format_transcript(&sample, SENONE_FORMAT_CTM, true),
                        "a_b 1 0.500 0.400 \"Hi\", 0.750\n"
                        ";; unspoken: a_b 1 0.900 0.000 my 0.000\n"
                        ";; unspoken: a_b 1 0.900 0.000 dear 0.000\n"
                        ";; unwritten: a_b 1 0.900 0.300\n"
                        "a_b 1 1.250 0.450 <b>&é--> 1.000\n");
    const senone_transcript silent = {.id = "quiet", .text = ""};
    assert_string_equal(format_transcript(&silent, SENONE_FORMAT_TEXT, true), "quiet\n");
    assert_string_equal(format_transcript(&silent, SENONE_FORMAT_VTT, true), "WEBVTT\n\n");
    assert_string_equal(format_transcript(&silent, SENONE_FORMAT_JSON, true),
                        "{\"id\": \"quiet\", \"text\": \"\", \"words\": []}\n");
}

static void test_json_output_parses_with_jansson(void **state)
{
    (void)state;
    json_t *root = json_loads(format_transcript(&sample, SENONE_FORMAT_JSON, true), 0, nullptr);
    const char *word, *phone, *unspoken, *unwritten, *alternative_text;
    double end, confidence, score;
    require(json_unpack(root,
                        "{s:[{s:s, s:f, s:[{}, {s:s, s:f}]}, {s:s, s:[!]}, {}, {s:s}],"
                        " s:[{}, {s:s, s:F}]}",
                        "words", "word", &word, "confidence", &confidence, "phones", "phone",
                        &phone, "end", &end, "kind", &unspoken, "phones", "kind", &unwritten,
                        "alternatives", "text", &alternative_text, "score", &score)
            == 0);
    assert_string_equal(word, "\"Hi\",");
    assert_string_equal(phone, "AY");
    assert_near(end, 0.9, 1e-9);
    assert_near(confidence, 0.75, 1e-9);
    assert_string_equal(unspoken, "unspoken");
    assert_string_equal(unwritten, "unwritten");
    assert_string_equal(alternative_text, "high\\\ufffd");
    assert_true(score < -1e9);
    json_decref(root);
}

static void test_subtitles_escape_markup(void **state)
{
    (void)state;
    assert_string_equal(format_transcript(&sample, SENONE_FORMAT_VTT, false),
                        "WEBVTT\n\n1\n00:00:00.500 --> 00:00:01.700\n"
                        "\"Hi\", […] &lt;b&gt;&amp;é --&gt;\n\n");
    assert_string_equal(format_transcript(&sample, SENONE_FORMAT_SRT, false),
                        "1\n00:00:00,500 --> 00:00:01,700\n"
                        "\"Hi\", […] <\u2060b\u2060>&é --\u2060>\n\n");
}

static long parse_timestamp_ms(const char *timestamp)
{
    return ((strtol(timestamp, nullptr, 10) * 60 + strtol(timestamp + 3, nullptr, 10)) * 60
            + strtol(timestamp + 6, nullptr, 10))
               * 1000
           + strtol(timestamp + 9, nullptr, 10);
}

/* Asserts the numbering, timing and size limits of each cue in `srt`. Sets `cue_count` and returns
 * the number of letters. */
static size_t check_cues(const char *srt, size_t *cue_count)
{
    size_t letter_count = 0;
    long last_end = 0;
    for (*cue_count = 0; *srt; srt++) {
        assert_int_equal(strtol(srt, nullptr, 10), ++*cue_count);
        srt += strcspn(srt, "\n") + 1;
        const long start = parse_timestamp_ms(srt), end = parse_timestamp_ms(srt + 17);
        assert_true(start >= last_end);
        assert_in_range(end - start, 1, 7000);
        last_end = end;
        srt += strcspn(srt, "\n") + 1;
        for (size_t line_count = 1; *srt != '\n'; line_count++, srt++) {
            size_t width = 0;
            for (; *srt != '\n'; srt++) {
                width += (*srt & 0xc0) != 0x80;
                letter_count += *srt == "ж"[0];
            }
            assert_in_range(line_count, 1, 2);
            assert_in_range(width, 1, 42);
        }
    }
    return letter_count;
}

static void test_cues_satisfy_limits_and_preserve_text(void **state)
{
    (void)state;
    static senone_word random_words[3000];
    char letters[2 * 100 + 1] = {};
    for (size_t i = 0; i < 100; i++)
        mempcpy(letters + 2 * i, "ж", 2);
    sn_random random = {1};
    size_t expected_letter_count = 0, cue_count;
    double time = 3500;
    for (size_t i = 0; i < SN_COUNT(random_words); i++) {
        const size_t length = 1 + sn_random_below(&random, i % 97 ? 12 : 100);
        time += i % 7 ? 0 : 0.01 * (double)sn_random_below(&random, 170) - 0.1;
        random_words[i] = (senone_word){.word = letters + 2 * (100 - length), .start = time};
        random_words[i].end = time += 0.01 * (double)sn_random_below(&random, i % 211 ? 70 : 1200);
        expected_letter_count += length;
    }
    const senone_transcript transcript = {
        .duration = time, .words = random_words, .word_count = SN_COUNT(random_words)};
    assert_int_equal(
        check_cues(format_transcript(&transcript, SENONE_FORMAT_SRT, false), &cue_count),
        expected_letter_count);
    assert_true(cue_count < SN_COUNT(random_words) / 4);
}

static void test_cues_break_at_pauses(void **state)
{
    (void)state;
    senone_word timed_words[24];
    for (size_t i = 0; i < SN_COUNT(timed_words); i++) {
        const double start = 0.3 * (double)i + (i >= 9 ? 0.2 : 0) + (i >= 23 ? 2 : 0);
        timed_words[i] = (senone_word){.word = "word", .start = start, .end = start + 0.3};
    }
    const senone_transcript transcript = {
        .duration = 20, .words = timed_words, .word_count = SN_COUNT(timed_words)};
    const char *srt = format_transcript(&transcript, SENONE_FORMAT_SRT, false);
    assert_contains(srt, "1\n00:00:00,000 --> 00:00:02,700\n");
    assert_contains(srt, "2\n00:00:02,900 --> 00:00:07,100\n");
    assert_contains(srt, "3\n00:00:09,100 --> 00:00:10,100\nword\n");
}

/* Returns the TextGrid's values without their labels, as Praat parses them. */
static const char *get_textgrid_values(const senone_transcript *transcript)
{
    const char *values = "";
    for (const char *cursor = format_transcript(transcript, SENONE_FORMAT_TEXTGRID, false);
         (cursor = strstr(cursor, "= ")); cursor += 2)
        values = test_format("%s%.*s", values, (int)strcspn(cursor + 2, "\n"), cursor + 2);
    return strstr(values, "0 ");
}

static void test_textgrid_tiers_cover_duration_and_mark_mismatches(void **state)
{
    (void)state;
    assert_string_equal(
        get_textgrid_values(&sample),
        "0 2.000 3 \"IntervalTier\" \"words\" 0 2.000 6 0.000 0.500 \"\" 0.500 0.900 "
        "\"\"\"Hi\"\",\" "
        "0.900 1.200 \"<unwritten>\" 1.200 1.250 \"\" 1.250 1.700 \"<b>&é -->\" 1.700 2.000 \"\" "
        "\"IntervalTier\" \"phones\" 0 2.000 4 0.000 0.500 \"\" 0.500 0.600 \"HH\" "
        "0.600 0.900 \"AY\" 0.900 2.000 \"\" \"TextTier\" \"unspoken\" 0 2.000 1 0.900 \"my "
        "dear\" ");
    const senone_word overlapping_words[] = {{.word = "a", .end = 1},
                                             {.word = "b", .start = 0.5, .end = 1}};
    assert_string_equal(
        get_textgrid_values(
            &(senone_transcript){.duration = 0.9, .words = overlapping_words, .word_count = 2}),
        "0 1.001 2 \"IntervalTier\" \"words\" 0 1.001 2 0.000 1.000 \"a\" 1.000 1.001 \"b\" "
        "\"IntervalTier\" \"phones\" 0 1.001 1 0.000 1.001 \"\" ");
}

static senone_sink *open_sink(senone_format format, const char *path, bool has_multiple_recordings)
{
    senone_error error;
    senone_sink *sink = senone_sink_open(
        &(senone_sink_options){format, path, has_multiple_recordings, false}, &error);
    assert_ok(sink, error);
    return sink;
}

static bool write_to_sink(senone_sink *sink, const char *id, senone_error *error)
{
    return senone_sink_write(
        sink, &(senone_transcript){.id = id, .text = "hi", .words = words, .word_count = 1}, error);
}

static void test_sink_replaces_file_only_on_commit(void **state)
{
    (void)state;
    senone_error error;
    const char *path = test_write("out.txt", "old");
    senone_sink *sink = open_sink(SENONE_FORMAT_TEXT, path, true);
    assert_ok(write_to_sink(sink, "a", &error), error);
    assert_false(senone_sink_protect(sink, path, &error));
    senone_sink_discard(sink);
    assert_ok(senone_sink_commit(open_sink(SENONE_FORMAT_TEXT, path, true), &error), error);
    assert_string_equal(test_read(path, nullptr), "old");

    sink = open_sink(SENONE_FORMAT_TEXT, path, true);
    assert_ok(write_to_sink(sink, "a", &error) && write_to_sink(sink, "b", &error), error);
    assert_ok(senone_sink_commit(sink, &error), error);
    assert_string_equal(test_read(path, nullptr), "a hi\nb hi\n");
}

static void test_sink_appends_segments_of_one_recording(void **state)
{
    (void)state;
    senone_error error;
    senone_sink *sink =
        open_sink(SENONE_FORMAT_VTT, test_format("%s/", test_get_path("live")), false);
    assert_ok(write_to_sink(sink, "a", &error) && write_to_sink(sink, "a", &error), error);
    assert_ok(senone_sink_commit(sink, &error), error);
    const char *vtt = test_read(test_get_path("live/a.vtt"), nullptr);
    assert_contains(vtt, "\n\n2\n");
    assert_null(strstr(vtt + 1, "WEBVTT"));
}

static void test_multiple_subtitle_outputs_require_directory(void **state)
{
    (void)state;
    const char *paths[] = {nullptr, "-", test_get_path("all.srt"), test_write("taken", "")};
    for (size_t i = 0; i < SN_COUNT(paths); i++) {
        senone_error error;
        assert_null(senone_sink_open(
            &(senone_sink_options){SENONE_FORMAT_SRT, paths[i], true, false}, &error));
        assert_int_equal(error.status, SENONE_ERROR_ARGUMENT);
        assert_contains(error.message, "-o DIRECTORY");
    }
}

static void test_sink_prevents_path_traversal_and_input_overwrite(void **state)
{
    (void)state;
    senone_error error;
    const char *input = test_write("top/out/mine.srt", "mine");
    require(symlink("..", test_get_path("top/out/link")) == 0);
    senone_sink *sink = open_sink(SENONE_FORMAT_SRT, test_get_path("top/out"), true);
    assert_ok(senone_sink_protect(sink, input, &error), error);
    assert_false(write_to_sink(sink, "mine", &error));
    assert_contains(error.message, "is an input");
    assert_false(write_to_sink(sink, "link/a", &error));
    const char *ids[] = {"../up", "/root", "day/one", "_./up", ""};
    for (size_t i = 0; i < SN_COUNT(ids); i++)
        assert_ok(write_to_sink(sink, ids[i], &error), error);
    assert_ok(senone_sink_commit(sink, &error), error);
    assert_string_equal(test_run("cd top && find . -type f | LC_ALL=C sort").out,
                        "./out/_./up.srt\n./out/_./up~2.srt\n./out/_.srt\n./out/_root.srt\n"
                        "./out/day/one.srt\n./out/mine.srt\n");
    assert_string_equal(test_read(input, nullptr), "mine");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_format_lookup_accepts_name_and_extension),
        cmocka_unit_test(test_line_formats_escape_delimiters),
        cmocka_unit_test(test_json_output_parses_with_jansson),
        cmocka_unit_test(test_subtitles_escape_markup),
        cmocka_unit_test(test_cues_satisfy_limits_and_preserve_text),
        cmocka_unit_test(test_cues_break_at_pauses),
        cmocka_unit_test(test_textgrid_tiers_cover_duration_and_mark_mismatches),
        cmocka_unit_test(test_sink_replaces_file_only_on_commit),
        cmocka_unit_test(test_sink_appends_segments_of_one_recording),
        cmocka_unit_test(test_multiple_subtitle_outputs_require_directory),
        cmocka_unit_test(test_sink_prevents_path_traversal_and_input_overwrite),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
