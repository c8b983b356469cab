#include "formats/transcript_directory.h"
#include "formats/transcript_reader.h"
#include "support/support.h"

typedef struct {
    const char *name, *text, *expected;
} reader_case;

/* Returns one "start-end|speaker|text" line for each utterance, then the warning; or the error. */
static const char *describe_transcript(const char *name, const char *text, const char *tiers)
{
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    senone_error error;
    if (!sn_parse_transcript(&transcript, name, sn_span_from_string(text),
                             &(sn_transcript_options){.tiers = tiers}, &error))
        return test_format("%s", error.message);
    require(sn_convert_to_utterances(&transcript));
    const char *description = "";
    for (size_t i = 0; i < transcript.segments.count; i++) {
        const sn_text_segment *segment = &transcript.segments.items[i];
        description = test_format(
            "%s%s|%.*s|%.*s\n", description,
            isnan(segment->start) ? "" : test_format("%g-%g", segment->start, segment->end),
            (int)segment->speaker.length, segment->speaker.length ? segment->speaker.text : "",
            (int)segment->text.length, segment->text.text);
    }
    return test_format("%s%s", description, transcript.warning ? transcript.warning : "");
}

static void assert_cases(const reader_case *cases, size_t case_count)
{
    for (size_t i = 0; i < case_count; i++)
        assert_string_equal(describe_transcript(cases[i].name, cases[i].text, nullptr),
                            cases[i].expected);
}

#define SRT_CUE "1\n00:00:01,000 --> 00:00:02,500\n"
#define VTT_CUE "WEBVTT\n\n00:01.000 --> 00:02.500 line:0\n"

static void test_subtitle_markup_is_removed(void **state)
{
    (void)state;
    static const reader_case cases[] = {
        {"a.srt", SRT_CUE "{\\an8}A res<i>pon</i>se\n<font color=\"red\">now</font>\n",
         "1-2.5||A response now\n"},
        {"-", SRT_CUE "- One\\Ntwo<br>three\n- ♪ four ♪\n", "1-2.5||One two three four\n"},
        {"a.srt", SRT_CUE "1 < 2 > 0, AT&T; -5\n", "1-2.5||1 < 2 > 0, AT&T; -5\n"},
        {"a.vtt", VTT_CUE "&lrm;&quot;caf&eacute;&quot;&nbsp;it&amp;#39;s&#x2e;\n",
         "1-2.5||\"café\" it's.\n"},
        {"a.vtt", VTT_CUE "a<00:00:01.400><c.x> b</c> <ruby>漢<rt>かん</rt></ruby>\n",
         "1-2.5||a b 漢\n"},
        {"a.vtt", VTT_CUE "<v.loud Ann Lee>Hi</v> <v Bo>&gt;&gt; Yes\n",
         "1-2.5|Ann Lee|Hi\n1-2.5|Bo|Yes\n"},
        {"a.srt", SRT_CUE "JOHN (V.O.): Come\nhere.\n", "1-2.5|JOHN|Come here.\n"},
        {"a.ass",
         "[Script Info]\nTitle: x\n[Events]\nFormat: Layer, Start, End, Name, Text\n"
         "Dialogue: 0,0:00:03.00,0:00:04.00,,later\nComment: 0,0:00:00.00,0:00:01.00,,no\n"
         "Dialogue: 0,0:00:01.00,0:00:02.50,Ann,{\\i1}Yes,{note}\\Nsir\n",
         "1-2.5|Ann|Yes, sir\n3-4||later\n"},
    };
    assert_cases(cases, SN_COUNT(cases));
}

static void test_cue_structure_is_not_text(void **state)
{
    (void)state;
    static const reader_case cases[] = {
        {"a.txt", SRT_CUE "42\n2\n00:00:03.000-->00:00:04:000\nb\n\nc\n", "1-2.5||42\n3-4||b c\n"},
        {"a.srt",
         "1\n\n00:00:01,000 --> 00:00:02,000\n\na\n\n\n2\n\n00:00:03,000 --> 00:00:04,000\n\nb\n",
         "1-2||a\n3-4||b\n"},
        {"a.vtt",
         "WEBVTT - title\nKind: captions\n\nSTYLE\n::cue {}\n\nintro\n00:01.000 --> "
         "00:02.000\na\n\n"
         "NOTE one\ntwo\n\nend\n00:03.000 --> 00:04.000\nNOTE this\n",
         "1-2||a\n3-4||NOTE this\n"},
        {"a.sbv", "0:00:01.000,0:00:02.500\na\n", "1-2.5||a\n"},
        {"a.srt", SRT_CUE "a\n\n2\n00:00:0x,000 --> 00:00:04,000\nb\n",
         "a.srt:6: \"00:00:0x,000 --> 00:00:04,000\" is not a cue timing such as 00:01:02,500 --> "
         "00:01:04,000"},
    };
    assert_cases(cases, SN_COUNT(cases));
}

static void test_rolling_captions_yield_each_line_once(void **state)
{
    (void)state;
    static const reader_case cases[] = {
        {"a.vtt",
         "WEBVTT\n\n00:00.000 --> 00:01.000\n \ngo<00:00:00.400><c> on</c>\n\n"
         "00:01.000 --> 00:01.010\ngo on\n \n\n"
         "00:01.010 --> 00:02.000\ngo on\ngo<00:00:01.400><c> on</c>\n\n"
         "00:02.000 --> 00:02.010\ngo on\n \n\n00:02.010 --> 00:03.000\ngo on\nstop\n",
         "0-1.01||go on\n1.01-2.01||go on\n2.01-3||stop\n"},
        {"a.srt",
         "00:00:01,000 --> 00:00:02,000\na\n\n00:00:02,000 --> 00:00:03,000\na\nb\n\n"
         "00:00:03,000 --> 00:00:04,000\na\nb\nc\n\n00:00:04,000 --> 00:00:05,000\nb\nc\nd\n",
         "1-2||a\n2-3||b\n3-4||c\n4-5||d\n"},
        {"a.srt",
         "00:00:01,000 --> 00:00:02,000\n<u>a</u> b\n\n00:00:02,000 --> 00:00:03,000\na <u>b</u>\n",
         "1-3||a b\n"},
        {"a.srt", "00:00:01,000 --> 00:00:02,000\nNo.\n\n00:00:02,000 --> 00:00:03,000\nNo.\n",
         "1-2||No.\n2-3||No.\n"},
    };
    assert_cases(cases, SN_COUNT(cases));
}

static void test_whisper_outputs_yield_same_segments(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "Detected language: English\n[00:01.000 --> 00:02.500]  Hi there.\n",
        "[1.00s -> 2.50s] \033[38;5;196mHi\033[0m there.\n",
        "{\"a\": \"\\\"\", \"segments\": [{\"start\": 1, \"end\": 2.5, \"score\": NaN, \"text\": "
        "\"Hi there.\"}]}",
        "start\tend\ttext\n1000\t2500\tHi there.\n",
        "start,end,text\n1000,2500,\" Hi there.\"\n",
        "{\"text\": \"x\", \"segments\": [{\"id\": 0, \"start\": 1, \"end\": 2.5, \"text\": \" Hi "
        "there.\"}]}",
        "{\n\"transcription\": [{\"offsets\": {\"from\": 1000, \"to\": 2500}, \"text\": \"Hi "
        "there.\"}]\n}\n",
        "{\"text\": \"x\", \"chunks\": [{\"timestamp\": [1, 2.5], \"text\": \"Hi there.\"}]}",
        "[\n{\"start\": 1, \"end\": 2.5, \"text\": \"Hi\\nthere.\"}]",
    };
    for (size_t i = 0; i < SN_COUNT(texts); i++)
        assert_string_equal(describe_transcript("-", texts[i], nullptr), "1-2.5||Hi there.\n");
    assert_contains(describe_transcript("a.json", "{\"rate\": 8000}", nullptr),
                    "a.json is not a JSON transcript");
}

static void test_speaker_labels_are_not_text(void **state)
{
    (void)state;
    static const reader_case cases[] = {
        {"-", "HOST: He was\nnot.\n\nANN:\nYes.\n", "|HOST|He was\n|HOST|not.\n|ANN|Yes.\n"},
        {"-", "Dr. van Dyke: a\n**Zoë:** b\n", "|Dr. van Dyke|a\n|Zoë|b\n"},
        {"-", "[00:01:02] Speaker 1: a #00:01:04-2#\n", "|Speaker 1|a\n"},
        {"-", "Ann Lee  0:03\na\nBo (01:10): b\n", "|Ann Lee|a\n|Bo|b\n"},
        {"-", "张三：你好\n李四：再见\n", "|张三|你好\n|李四|再见\n"},
        {"-", "HOST: One. OK. MR. LEE: Two: three.\n", "|HOST|One. OK.\n|MR. LEE|Two: three.\n"},
        {"-", "[Ann]: a\n", "|Ann|a\n"},
        {"-", "0:00\na\n0:04\nb\n", "||a\n||b\n"},
        {"-", "0,50\t1,25\ta\n\\\t100.0\t200.0\n", "0.5-1.25||a\n"},
    };
    assert_cases(cases, SN_COUNT(cases));
}

static void test_speech_with_colons_is_retained(void **state)
{
    (void)state;
    static const char *const lines[] = {"WARNING: wet floor", "He said: go",   "Paris: a history",
                                        "At 10:30",           "10:30 is late", "John 3:16",
                                        "HTTP://a.b",         "ONE THING: GO", "Step 1: mix",
                                        "the host said: go",  "1 2 3",         "see it (now)",
                                        "[music] {laughs}"};
    for (size_t i = 0; i < SN_COUNT(lines); i++)
        assert_string_equal(describe_transcript("a.txt", lines[i], nullptr),
                            test_format("||%s\n", lines[i]));
}

static void test_chat_yields_only_spoken_words(void **state)
{
    (void)state;
    static const char text[] =
        "@UTF8\n@Begin\n@Participants:\tCHI Child,\n\tMOT Mother\n"
        "*CHI:\t<I wa:nt> [/] &-um (.) 0the ice+cream@c &=laughs xxx\n"
        "\t(be)cause [* p] it's +... \025500_2700\025\n%com:\tread\n\taloud\n"
        "*MOT:\t+< no [: not] . 3000_3500\n*MOT:\t0 [=! nods] .\n@End\n";
    assert_string_equal(describe_transcript("-", text, nullptr),
                        "0.5-2.7|CHI|I want um ice cream because it's\n3-3.5|MOT|no\n");
    assert_string_equal(describe_transcript("-", text, "MOT"), "3-3.5|MOT|no\n");
}

static void test_nist_formats_yield_utterances(void **state)
{
    (void)state;
    static const reader_case cases[] = {
        {"-", ";; c\nr A 0.0 0.5 a 0.9\nr A 0.5 0.5 b\nr A 3.0 1.0 c\nr B 4.0 1.0 d\n",
         "0-1||a b\n3-4||c\n4-5||d\n"},
        {"a.stm",
         "r 1 ann 0 1 <o,f0> a { b / c } { @ / d }\nr 1 x 1 2 ignore_time_segment_in_scoring\n",
         "0-1|ann|a b\n"},
        {"-", "<s> a b </s> (u_1)\n", "||a b\n"},
        {"-", "{\"id\": 1, \"text\": \"a\", \"speaker\": \"s\"}\n", "|s|a\n"},
    };
    assert_cases(cases, SN_COUNT(cases));
}

static void test_trn_ids_retain_parentheses(void **state)
{
    (void)state;
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    senone_error error;
    assert_ok(sn_parse_transcript(&transcript, "a.trn",
                                  sn_span_from_string("a (b) (talk_(1))\nc (5%_%282%29)\n"),
                                  &(sn_transcript_options){}, &error),
              error);
    require(transcript.segments.count == 2);
    assert_true(sn_span_equals(transcript.segments.items[0].id, "talk_(1)"));
    assert_true(sn_span_equals(transcript.segments.items[1].id, "5%_(2)"));
}

#define TEXTGRID(tier_count)                                                                       \
    "File type = \"ooTextFile\"\n\"TextGrid\" 0 9 <exists> " #tier_count "\n"
#define TIER(name, interval) "\"IntervalTier\" \"" name "\" 0 9 1 " interval "\n"

static void test_textgrid_trigraphs_are_decoded(void **state)
{
    (void)state;
    assert_string_equal(
        describe_transcript(
            "-",
            TEXTGRID(1) TIER("text", "0 1 \"V\\e'rl\\o\"\"c \\ng\\sw\\:f 5\\%  \\bse' \\qq\\\""),
            nullptr),
        "0-1|text|Vérlöc ŋəː 5% \\e' \\qq\\\n");
}

static void test_tiers_are_read_or_reported(void **state)
{
    (void)state;
    static const char text[] =
        TEXTGRID(5) TIER("transcript", "0 3 \"a\"") TIER("Interviewer", "2.5 6 \"b\"")
            TIER("English", "0 3 \"c\"") TIER("phones", "0 1 \"d\"") TIER("empty", "0 9 \" \"");
    assert_string_equal(describe_transcript("-", text, nullptr),
                        "0-3|transcript|a\n2.5-6|Interviewer|b\nskipped the text of tier "
                        "\"English\", \"phones\"; use --tier to select the tiers that hold speech");
    assert_string_equal(describe_transcript("-", text, "English"), "0-3|English|c\n");
}

static void test_unsupported_markup_is_rejected(void **state)
{
    (void)state;
    assert_contains(describe_transcript("a.txt", "{\\rtf1 a}", nullptr), "a.txt is RTF");
    assert_contains(describe_transcript("a.xml", "<?xml version='1.0'?><tt>a</tt>", nullptr),
                    "a.xml:1: the root element is \"tt\"");
}

static void test_directory_listing_selects_one_file_for_each_stem(void **state)
{
    (void)state;
    static const char *const names[] = {"d/b.srt",     "d/b.txt",        "d/a.wav.txt.gz",
                                        "d/a.wav",     "d/s/c.TextGrid", "d/.git/x.txt",
                                        "d/README.txt"};
    for (size_t i = 0; i < SN_COUNT(names); i++)
        test_write(names[i], "");
    for (int has_slash = 0; has_slash < 2; has_slash++) {
        SN_AUTO(sn_transcript_listing_free) sn_transcript_listing listing = {};
        senone_error error;
        assert_ok(sn_list_transcripts(&listing, test_get_path(has_slash ? "d/" : "d"), &error),
                  error);
        require(listing.files.count == 3);
        assert_true(sn_span_equals(listing.files.items[0].stem, "a.wav"));
        assert_string_equal(listing.files.items[1].path, test_get_path("d/b.txt"));
        assert_true(sn_span_equals(listing.files.items[2].stem, "s/c"));
    }
}

static void test_exported_transcripts_yield_only_speech(void **state)
{
    (void)state;
    static const reader_case cases[] = {
        {"a.txt", "00:01.000 --> 00:02.000 one\n00:02.000 --> 00:03.000 X1:4 Y1:5\ntwo\n",
         "1-2||one\n2-3||two\n"},
        {"a.ass",
         "[Script Info]\nDialogue: 0,0:00:01.00,0:00:02.00,D,,0,0,0,,{\\pos(1,2)}a "
         "{\\pos(1,2)\\p1}m 0 0{\\p0}b\n",
         "1-2||a b\n"},
        {"a.txt", "0:00 one\n0:02 two\n", "||one\n||two\n"},
        {"a.txt", "10:01:02 one\n10:01:05 two\n", "||one\n||two\n"},
        {"a.txt", "10:30 tea\n11:00 talk\n", "||10:30 tea\n||11:00 talk\n"},
        {"a.txt", "(0:00 - 0:02) one\n", "||one\n"},
        {"a.txt", "00:00:00:00 - 00:00:02:10\nSpeaker 1\none\n", "|Speaker 1|one\n"},
        {"a.txt", "[Ann Lee] 10:01:02\none\n", "|Ann Lee|one\n"},
        {"a.txt", "Lee, Ann: one\nbo chen: two\nLee, Ann: three\nbo chen: four\n",
         "|Lee, Ann|one\n|bo chen|two\n|Lee, Ann|three\n|bo chen|four\n"},
        {"a.txt", "Well, Ann: one\nlike this: two\n", "||Well, Ann: one\n||like this: two\n"},
        {"a.ctm", "r 1 0.25 0.25 two\nr 1 0.0 0.25 one\n", "0-0.5||one two\n"},
        {"a.txt", "u1 pay 1.50 2.50 now\n", "||u1 pay 1.50 2.50 now\n"},
        {"a.txt", "r left 0.0 0.5 one\nr left 0.5 0.5 two\n", "0-1||one two\n"},
        {"a.TextGrid",
         "\"ooTextFile\" \"TextGrid\" 0 9 <exists> 2 \"IntervalTier\" \"text\" 0 9 1 0 1 \"one\" "
         "\"TextTier\" \"B\" 0 9 1 4 \"two\"\n",
         "0-1|text|one\nskipped the text of tier \"B\" (points); use --tier to select the tiers "
         "that hold speech"},
        {"a.json",
         "{\"transcription\": [{\"offsets\": {\"from\": 0, \"to\": 500}, \"text\": \" Hel\"}, "
         "{\"offsets\": {\"from\": 500, \"to\": 1000}, \"text\": \"lo\"}, {\"offsets\": {\"from\": "
         "1000, \"to\": 2000}, \"text\": \" Ann\"}]}\n",
         "0-1||Hello\n1-2||Ann\n"},
        {"a.sub", "{1}{50}one\n", "a.sub is MicroDVD; save it as plain text or SRT"},
        {"a.scc", "Scenarist_SCC V1.0\n", "a.scc is Scenarist SCC; save it as plain text or SRT"}};
    assert_cases(cases, SN_COUNT(cases));
}

static void test_table_columns_are_selected_by_header(void **state)
{
    (void)state;
    static const reader_case cases[] = {
        {"a.csv", "start,end,speaker,text\n0,2000,1,\" Yes, sir\"\n2000,3000,0,no, sir\n",
         "0-2|1|Yes, sir\n2-3|0|no, sir\n"},
        {"a.csv",
         "\"Speaker Name\";\"Start Time\";\"End "
         "Time\";\"Text\"\n\"A\";\"00:01\";\"00:02\";\"one\"\n",
         "1-2|A|one\n"},
        {"a.tsv",
         "client_id\tpath\tsentence\tvotes\nx\ta.mp3\t\"No,\" he said\t2\ny\tb.mp3\tone\t\n",
         "||\"No,\" he said\n||one\n"},
        {"a.tsv", "Title\n\tstart\tend\ttext\n0\t1.5\t2.5\tone\n",
         "1.5-2.5||one\nskipped the lines above the table's header"},
        {"a.txt", "Audio, text, and video\none\n", "||Audio, text, and video\n||one\n"},
        {"a.csv", "id,text\n1,\"one\ntwo\"\n",
         "a.csv:3: expected the columns \"id,text\", but found \"two\"\""}};
    assert_cases(cases, SN_COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_table_columns_are_selected_by_header),
        cmocka_unit_test(test_exported_transcripts_yield_only_speech),
        cmocka_unit_test(test_subtitle_markup_is_removed),
        cmocka_unit_test(test_cue_structure_is_not_text),
        cmocka_unit_test(test_rolling_captions_yield_each_line_once),
        cmocka_unit_test(test_whisper_outputs_yield_same_segments),
        cmocka_unit_test(test_speaker_labels_are_not_text),
        cmocka_unit_test(test_speech_with_colons_is_retained),
        cmocka_unit_test(test_chat_yields_only_spoken_words),
        cmocka_unit_test(test_nist_formats_yield_utterances),
        cmocka_unit_test(test_trn_ids_retain_parentheses),
        cmocka_unit_test(test_textgrid_trigraphs_are_decoded),
        cmocka_unit_test(test_tiers_are_read_or_reported),
        cmocka_unit_test(test_unsupported_markup_is_rejected),
        cmocka_unit_test(test_directory_listing_selects_one_file_for_each_stem),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
