#include "corpus/corpus.h"
#include "support/support.h"

/* Returns one "start-end|text" line for each utterance, then the diagnostics and warnings. */
static const char *describe_corpus(const char *name, bool requires_text)
{
    SN_AUTO(sn_corpus_free) sn_corpus corpus = {};
    const char *path = test_get_path(name), *description = "";
    senone_error error;
    assert_ok(sn_corpus_read(&corpus, &path, 1,
                             &(sn_corpus_options){.requires_text = requires_text}, &error),
              error);
    for (size_t i = 0; i < corpus.utterances.count; i++) {
        const sn_utterance *utterance = &corpus.utterances.items[i];
        description = test_format("%s%g-%g|%s\n", description, utterance->audio.start,
                                  utterance->audio.end, utterance->text ? utterance->text : "");
    }
    for (size_t i = 0; i < corpus.diagnostics.count; i++)
        description = test_format("%serror: %s\n", description, corpus.diagnostics.items[i]);
    for (size_t i = 0; i < corpus.warnings.count; i++)
        description = test_format("%swarning: %s\n", description, corpus.warnings.items[i]);
    return description;
}

static const char *describe_elan(const char *units, const char *media)
{
    test_write("e/talk.wav", "");
    test_write("e/talk.eaf",
               test_format("<ANNOTATION_DOCUMENT><HEADER TIME_UNITS='%s'>%s</HEADER>"
                           "<TIME_SLOT TIME_SLOT_ID='1' TIME_VALUE='0'/>"
                           "<TIME_SLOT TIME_SLOT_ID='2' TIME_VALUE='3000'/><TIER TIER_ID='A'>"
                           "<ALIGNABLE_ANNOTATION ANNOTATION_ID='a' TIME_SLOT_REF1='1' "
                           "TIME_SLOT_REF2='2'><ANNOTATION_VALUE>hi</ANNOTATION_VALUE>"
                           "</ALIGNABLE_ANNOTATION></TIER></ANNOTATION_DOCUMENT>",
                           units, media));
    return describe_corpus("e", true);
}

#define MEDIA(name, origin)                                                                        \
    "<MEDIA_DESCRIPTOR MEDIA_URL='file:///" name "' TIME_ORIGIN='" origin "'/>"

static void test_elan_time_origin_shifts_utterances(void **state)
{
    (void)state;
    assert_string_equal(describe_elan("milliseconds", MEDIA("old.wav", "2500")), "2.5-5.5|hi\n");
    assert_string_equal(
        describe_elan("milliseconds", MEDIA("talk.mp4", "9") MEDIA("talk.wav", "500")),
        "0.5-3.5|hi\n");
    assert_contains(describe_elan("milliseconds", MEDIA("a.mp4", "9") MEDIA("b.wav", "500")),
                    "different TIME_ORIGIN values");
    assert_contains(describe_elan("milliseconds", MEDIA("talk.wav", "x")), "TIME_ORIGIN is \"x\"");
}

static void test_elan_time_units_are_converted_or_rejected(void **state)
{
    (void)state;
    assert_string_equal(describe_elan("PAL-frames", ""), "0-120|hi\n");
    assert_string_equal(describe_elan("NTSC-frames", ""), "0-100.1|hi\n");
    assert_contains(describe_elan("samples", ""), "TIME_UNITS is \"samples\"");
}

static void test_skipped_tier_is_reported_once(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        test_write(test_format("g/%d.wav", i), "");
        test_write(test_format("g/%d.TextGrid", i),
                   "\"ooTextFile\" \"TextGrid\" 0 9 2 \"IntervalTier\" \"text\" 0 9 1 1 2 \"a\" "
                   "\"IntervalTier\" \"French\" 0 9 1 1 2 \"b\"");
    }
    assert_string_equal(
        describe_corpus("g", true),
        test_format("1-2|a\n1-2|a\nwarning: %s: skipped the text of tier \"French\"; "
                    "use --tier to select the tiers that hold speech\n",
                    test_get_path("g/0.TextGrid")));
}

static void test_subtitle_sidecar_is_used_only_for_missing_text(void **state)
{
    (void)state;
    test_write("s/a.wav", "");
    test_write("s/a.srt", "1\n00:00:01,000 --> 00:00:02,000\n<i>one</i>\n");
    assert_string_equal(describe_corpus("s", true), "1-2|one\n");
    assert_string_equal(describe_corpus("s", false), "0-0|\n");
    test_write("s/a.txt", "ANN: two\n");
    assert_string_equal(describe_corpus("s", true), "0-0|two\n");
    assert_string_equal(describe_corpus("s/a.srt", true), "1-2|one\n");
}

static void test_chat_file_selects_its_media(void **state)
{
    (void)state;
    test_write("c/tape.wav", "");
    test_write("c/notes.cha", "@Begin\n@Media:\ttape, audio\n*CHI:\thi . \0251000_2000\025\n");
    assert_string_equal(describe_corpus("c", true), "1-2|hi\n");
}

static void test_shared_transcript_is_read_once(void **state)
{
    (void)state;
    test_write("v/a.wav", "");
    test_write("v/a.mp4", "");
    test_write("v/a.txt", "one\n");
    assert_string_equal(describe_corpus("v", true), "0-0|one\n");
    assert_string_equal(describe_corpus("v", false), "0-0|one\n0-0|one\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_elan_time_origin_shifts_utterances),
        cmocka_unit_test(test_elan_time_units_are_converted_or_rejected),
        cmocka_unit_test(test_skipped_tier_is_reported_once),
        cmocka_unit_test(test_subtitle_sidecar_is_used_only_for_missing_text),
        cmocka_unit_test(test_chat_file_selects_its_media),
        cmocka_unit_test(test_shared_transcript_is_read_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
