/* The manifest fields, commands and layouts that select audio. */
#include "corpus/corpus.h"
#include "support/support.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *selections; /* one `id audio start-end/channel` line for each utterance */
    const char *labels;     /* one `speaker|text` line each */
    const char *clocks;     /* one `recording channel_name start_time` line each */
    const char *diagnostics, *warnings;
} corpus_summary;

static const char *get_text_or_dash(const char *text)
{
    return text ? text : "-";
}

static const char *join_lines(const char *const *lines, size_t line_count)
{
    const char *text = "";
    for (size_t i = 0; i < line_count; i++)
        text = test_format("%s%s\n", text, lines[i]);
    return text;
}

static corpus_summary read_corpus(const char *path)
{
    sn_corpus corpus;
    senone_error error;
    assert_ok(sn_corpus_read(&corpus, &path, 1, nullptr, &error), error);
    corpus_summary actual = {"", "", "",
                             join_lines(corpus.diagnostics.items, corpus.diagnostics.count),
                             join_lines(corpus.warnings.items, corpus.warnings.count)};
    for (size_t i = 0; i < corpus.utterances.count; i++) {
        const sn_utterance *utterance = &corpus.utterances.items[i];
        const sn_audio_source *audio = &utterance->audio;
        actual.selections = test_format("%s%s %s %g-%g/%u\n", actual.selections, utterance->id,
                                        audio->path, audio->start, audio->end, audio->channel);
        actual.labels =
            test_format("%s%s|%s\n", actual.labels, get_text_or_dash(utterance->speaker),
                        get_text_or_dash(utterance->text));
        actual.clocks =
            test_format("%s%s %s %g\n", actual.clocks, get_text_or_dash(utterance->recording),
                        get_text_or_dash(utterance->channel_name), utterance->start_time);
    }
    sn_corpus_free(&corpus);
    return actual;
}

static corpus_summary read_manifest(const char *path, const char *contents)
{
    test_write(path, contents);
    return read_corpus(path);
}

static void assert_selections(corpus_summary actual, const char *expected)
{
    assert_string_equal(actual.diagnostics, "");
    assert_string_equal(actual.selections, expected);
}

static void assert_rejected(corpus_summary actual, const char *expected_message)
{
    assert_string_equal(actual.selections, "");
    assert_contains(actual.diagnostics, expected_message);
}

/* Writes `seconds` of silence at 8 kHz, in Sun's AU format. */
static void write_audio(const char *path, uint8_t channel_count, size_t seconds)
{
    const uint8_t header[24] = {'.',
                                's',
                                'n',
                                'd',
                                [7] = 24,
                                0xff,
                                0xff,
                                0xff,
                                0xff,
                                [15] = 2,
                                [18] = 0x1f,
                                0x40,
                                [23] = channel_count};
    const size_t size = sizeof header + 8000 * seconds * channel_count;
    uint8_t *bytes = calloc(size, 1);
    require(bytes);
    memcpy(bytes, header, sizeof header);
    test_write_bytes(path, bytes, size);
    free(bytes);
}

static int write_recordings(void **state)
{
    (void)state;
    write_audio("talk.au", 1, 10);
    write_audio("call.au", 2, 10);
    write_audio("a b.au", 1, 2);
    return chdir(test_get_path("."));
}

static void test_time_columns_honor_their_units(void **state)
{
    (void)state;
    static const char *const tables[][2] = {
        {"start (s),end (s)", "3,4.5"},
        {"begin_time,end_time", "3,4.5"},
        {"start_ms,end_ms", "3000,4500"},
        {"startTimeMs,durationMs", "3000,1500"},
        {"Begin Time - hh:mm:ss.ms,Duration - msec", "00:00:03.000,1500"},
        {"start_sample,end_sample", "24000,36000"},
        {"segment_start,segment_end", "3s,4500 ms"},
        {"begin [min],offset_ms,tmax", "0.05,3000,4.5"},
        {"tmin,tmax", "3,4.5"},
        {"duration,start,stop", "1.5,24000,36000"},
        {"start,end,duration", "3000,4500,1.5"},
        {"start,end,duration", "3,4.5,10"},
        {"onset,offset", "3,4.5"},
    };
    for (size_t i = 0; i < SN_COUNT(tables); i++) {
        const corpus_summary actual = read_manifest(
            "m.csv", test_format("id,path,%s\nu,talk.au,%s\n", tables[i][0], tables[i][1]));
        assert_selections(actual, "u talk.au 3-4.5/0\n");
        assert_string_equal(actual.clocks, "talk - 3\n");
        assert_string_equal(actual.warnings, "");
    }
}

static void test_ambiguous_times_are_rejected_by_name(void **state)
{
    (void)state;
    static const char *const tables[][3] = {
        {"start,end", "00:00:00:03,00:00:06:00", "m.csv:2: \"start\" is \"00:00:00:03\", which"},
        {"start,end", "0,4500", "\"end\" is \"4500\", which in seconds is far beyond"},
        {"start,duration", "3000,150", "\"duration\" is \"150\", which in seconds is far beyond"},
        {"start_frame,end_frame", "300,450", "\"start_frame\" is \"300\", which counts frames"},
        {"start_ms,end_ms", "\"1,200\",4500", "\"start_ms\" is \"1,200\""},
        {"start,offset", "3,5", "\"start\" is 3 but \"offset\" is 5"},
        {"speech_start,speech_end", "3,5", "\"speech_start\" may select"},
        {"start,end,duration", "300,450,1.5", "less than the end minus the start"},
    };
    for (size_t i = 0; i < SN_COUNT(tables); i++)
        assert_rejected(read_manifest("m.csv", test_format("path,%s\ntalk.au,%s\n", tables[i][0],
                                                           tables[i][1])),
                        tables[i][2]);
}

static void test_ignored_columns_are_reported_once(void **state)
{
    (void)state;
    const corpus_summary actual =
        read_manifest("m.csv", "path,Anfang,gender,start_date,text,sentence\n"
                               "talk.au,3,f,2020,one,One.\ncall.au,4,m,2021,two,Two.\n");
    assert_string_equal(actual.labels, "-|one\n-|two\n");
    assert_string_equal(
        actual.warnings,
        "m.csv: the text is read from \"text\", and \"sentence\" is ignored\n"
        "m.csv: these fields are not recognized and are ignored: \"Anfang\", \"start_date\"\n");
}

static void test_duration_selects_audio_only_from_longer_file(void **state)
{
    (void)state;
    assert_selections(read_manifest("m.csv", "path,duration\ntalk.au,9.6\ncall.au,3\n"),
                      "talk talk.au 0-0/0\ncall call.au 0-3/0\n");
}

static void test_extracted_clip_is_read_whole(void **state)
{
    (void)state;
    assert_selections(read_manifest("m.csv", "path,begin_time,end_time\na b.au,1,3\ntalk.au,1,3\n"),
                      "a_b a b.au 0-0/0\ntalk-00001000 talk.au 1-3/0\n");
}

static void test_channel_column_selects_channel(void **state)
{
    (void)state;
    static const char *const labels[][2] = {{"2", "1"}, {"1", "0"}, {"B", "a"}, {"right", "L"}};
    for (size_t i = 0; i < SN_COUNT(labels); i++)
        assert_selections(
            read_manifest("m.csv", test_format("path,channel\ncall.au,%s\ncall.au,%s\n",
                                               labels[i][0], labels[i][1])),
            "call-2 call.au 0-0/2\ncall-1 call.au 0-0/1\n");
    assert_selections(read_manifest("m.csv", "path,channel\ntalk.au,1\na b.au,news\n"),
                      "talk talk.au 0-0/0\na_b a b.au 0-0/0\n");
    assert_contains(read_manifest("m.csv", "path,channel\ncall.au,1\n").warnings,
                    "channel 1 is read as the first");
    assert_rejected(read_manifest("m.csv", "path,channel\ncall.au,agent\n"),
                    "\"channel\" is \"agent\"");
    assert_selections(read_manifest("m.jsonl", "{\"path\": \"call.au\", \"channel_selector\": 1}"),
                      "call-2 call.au 0-0/2\n");
}

static void test_speaker_column_is_never_text(void **state)
{
    (void)state;
    static const char *const tables[][2] = {
        {"a.wav|He was not.|0\nb.wav|He might.|1\n", "0|He was not.\n1|He might.\n"},
        {"a|Mary Smith|he was not there\n", "Mary Smith|he was not there\n"},
        {"a.wav\the was not\tanna\n", "anna|he was not\n"},
        {"a|今天天气很好|SSB01\n", "SSB01|今天天气很好\n"},
        {"a|he was not|2.99\n", "-|he was not\n"},
        {"a|Dr. Lee paid $5|Doctor Lee paid five dollars\n", "-|Doctor Lee paid five dollars\n"},
    };
    for (size_t i = 0; i < SN_COUNT(tables); i++)
        assert_string_equal(read_manifest("list.csv", tables[i][0]).labels, tables[i][1]);
    assert_rejected(read_manifest("list.csv", "a|yes|anna\nb|no|jon\n"), "either column 2 or");
    assert_rejected(read_manifest("list.csv", "path,text\na.wav,he was,anna\n"), "has 3 cells");
    assert_rejected(read_manifest("list.csv", "b|he is|1|en\n"), "no header");
    assert_string_equal(read_manifest("list.csv", "path,text\na.wav,pay 1,200\n").labels,
                        "-|pay 1,200\n");
}

static void test_json_accepts_python_numbers(void **state)
{
    (void)state;
    const corpus_summary actual = read_manifest(
        "m.jsonl",
        "{\"id\": 18446744073709551615, \"audio\": \"talk.au\", \"text\": \"\\\" NaN\", \"snr\": "
        "NaN,"
        " \"begin_time\": 3, \"end_time\": 4}\n"
        "{\"wav\": {\"file\": \"talk.au\", \"start\": 5, \"stop\": 6}, \"snr\": -Infinity}\n");
    assert_selections(actual, "18446744073709551615 talk.au 3-4/0\ntalk-00005000 talk.au 5-6/0\n");
    assert_string_equal(actual.labels, "-|\" NaN\n-|-\n");
}

static void test_indented_array_continues_after_invalid_object(void **state)
{
    (void)state;
    const corpus_summary actual = read_manifest(
        "m.json", "[\n {\n  \"x\": oops,\n  \"y\": [\n   {\"path\": \"no.wav\"}\n  ]\n"
                  " },\n {\n  \"path\": \"talk.au\"\n }\n]\n");
    assert_string_equal(actual.selections, "talk talk.au 0-0/0\n");
    assert_contains(actual.diagnostics, "m.json:2: this is not a JSON object");
}

static void test_plain_commands_become_selections(void **state)
{
    (void)state;
    static const char *const commands[][2] = {
        {"cat 'a b.au' |", "a b.au 0-0/0"},
        {"/usr/bin/flac -cds a\\ b.au|", "a b.au 0-0/0"},
        {"sox -r 8k talk.au -r 16000 -c 1 -b 16 -t wav - |", "talk.au 0-0/0"},
        {"sox call.au -t wav - remix 2 rate -v 16k trim 1 =3 |", "call.au 1-3/2"},
        {"sph2pipe -f wav -p -c 2 -t 1: call.au | sox -t wav - -t wav - trim 1 2 |",
         "call.au 2-4/2"},
        {"ffmpeg -v 8 -ss 2 -i \"talk.au\" -t 1.5 -ar 16000 -f wav pipe:1 2>/dev/null |",
         "talk.au 2-3.5/0"},
        {"ffmpeg -i call.au -ss 2 -to 3 -af 'pan=mono|c0=c1' -f wav - |", "call.au 2-3/2"},
    };
    for (size_t i = 0; i < SN_COUNT(commands); i++)
        assert_selections(read_manifest("wav.scp", test_format("r %s\n", commands[i][0])),
                          test_format("r %s\n", commands[i][1]));
}

static void test_other_commands_are_rejected_by_name(void **state)
{
    (void)state;
    static const char *const commands[][2] = {
        {"sox talk.au -t wav - speed 0.9 |", "\"speed\""},
        {"sox talk.au call.au -t wav - |", "second file \"call.au\""},
        {"sox -r 9000 talk.au -t wav - |", "8000 Hz with 9000 Hz"},
        {"sox talk.au -t wav - trim 0 8000s |", "\"8000s\""},
        {"ffmpeg -i talk.au -af atempo=2 -f wav - |", "\"atempo=2\""},
        {"flac -cd --skip=100 talk.au |", "\"--skip=100\""},
        {"cat $DATA/talk.au |", "\"$\""},
        {"cat talk.au | wav-reverberate - - |", "\"wav-reverberate\""},
        {"|", "never executed"},
    };
    for (size_t i = 0; i < SN_COUNT(commands); i++)
        assert_rejected(read_manifest("wav.scp", test_format("r %s\n", commands[i][0])),
                        commands[i][1]);
}

static void test_kaldi_segments_use_recording_clock(void **state)
{
    (void)state;
    test_write("kaldi/wav.scp", "r1 sox talk.au -t wav - trim 2 4 |\nr2 call.au\n");
    test_write("kaldi/segments", "u r1 1 -1\nv r2 1 2\nw r2 1 2 x\n");
    test_write("kaldi/reco2file_and_channel", "r2 sw01 B\n");
    const corpus_summary actual = read_corpus("kaldi");
    assert_string_equal(actual.selections, "u talk.au 3-6/0\nv call.au 1-2/2\n");
    assert_string_equal(actual.clocks, "r1 - 1\nsw01 B 1\n");
    assert_contains(actual.diagnostics, "segments:3: expected");
}

static void test_sphinx_control_line_selects_frames(void **state)
{
    (void)state;
    test_write("x.transcription", "<s> one </s> (u1)\n<s> two </s> (u2)\n");
    const corpus_summary actual = read_manifest("x.fileids", "talk 0 150 u1\ntalk 150 -1 u2\n");
    assert_selections(actual, "u1 talk.au 0-1.5/0\nu2 talk.au 1.5-0/0\n");
    assert_string_equal(actual.labels, "-|one\n-|two\n");
}

static const char lhotse_recording[] =
    "{\"id\": \"r\", \"sampling_rate\": 8000, \"sources\": ["
    "{\"type\": \"file\", \"channels\": [0, 1], \"source\": \"call.au\"},"
    "{\"type\": \"command\", \"channels\": [2], \"source\": \"cat talk.au\"}]}";

static void test_lhotse_supervisions_join_recordings(void **state)
{
    (void)state;
    test_write("lhotse/set_recordings_dev.jsonl", lhotse_recording);
    test_write("lhotse/set_supervisions_dev.jsonl",
               "{\"id\": \"u\", \"recording_id\": \"r\", \"start\": 1, \"duration\": 2, "
               "\"channel\": 1, \"text\": \"one\", \"speaker\": \"s\"}\n"
               "{\"id\": \"v\", \"recording_id\": \"r\", \"start\": 0, \"duration\": 2, "
               "\"channel\": [2]}\n"
               "{\"id\": \"w\", \"recording_id\": \"q\", \"start\": 0, \"duration\": 2}\n");
    assert_int_equal(test_run("gzip lhotse/*").status, 0);
    static const char *const inputs[] = {"lhotse", "lhotse/set_recordings_dev.jsonl.gz"};
    for (size_t i = 0; i < SN_COUNT(inputs); i++) {
        const corpus_summary actual = read_corpus(inputs[i]);
        assert_string_equal(actual.selections, "u call.au 1-3/2\nv talk.au 0-2/0\n");
        assert_string_equal(actual.labels, "s|one\n-|-\n");
        assert_string_equal(actual.clocks, "r 2 1\nr 3 0\n");
        assert_contains(actual.diagnostics, ":3: \"w\": its recording \"q\" is missing");
    }
}

static void test_lhotse_supervision_is_relative_to_cut(void **state)
{
    (void)state;
    const corpus_summary actual = read_manifest(
        "cuts.jsonl",
        test_format(
            "{\"id\": \"c\", \"type\": \"MonoCut\", \"start\": 4, \"duration\": 3, "
            "\"channel\": 0, \"recording\": %s, \"supervisions\": [{\"id\": \"u\", "
            "\"start\": 0.5, \"duration\": 2, \"channel\": 0}]}\n"
            "{\"id\": \"d\", \"type\": \"MixedCut\"}\n"
            "{\"id\": \"e\", \"start\": 0, \"duration\": 1, \"recording\": {\"sources\": "
            "[{\"type\": \"file\", \"source\": \"talk.au\"}], \"transforms\": "
            "[{\"name\": \"Speed\"}]}}\n"
            "{\"id\": \"f\", \"start\": null, \"duration\": 3, \"recording\": %s, "
            "\"supervisions\": [{\"id\": \"v\", \"start\": 0, \"duration\": 2, \"channel\": 0}]}\n",
            lhotse_recording, lhotse_recording));
    assert_string_equal(actual.selections, "u call.au 4.5-6.5/1\n");
    assert_contains(actual.diagnostics, "cuts.jsonl:2: the cut type \"MixedCut\"");
    assert_contains(actual.diagnostics, "cuts.jsonl:3: \"e\": the transform \"Speed\"");
    assert_contains(actual.diagnostics, "cuts.jsonl:4: \"v\": its cut's \"start\" is missing");
}

static void test_stm_and_ctm_describe_corpus(void **state)
{
    (void)state;
    write_audio("nist/sph/c.au", 2, 5);
    write_audio("nist/sph/t.au", 1, 5);
    test_write("nist/stm/all.stm", ";; comment\nc B ann 1 2 <o,f0> hello\n"
                                   "t 1 jon 0 1 ignore_time_segment_in_scoring\nt 1 jon 1 3 bye\n");
    const corpus_summary stm = read_corpus("nist");
    assert_selections(stm, "c-2-00001000 nist/stm/../sph/c.au 1-2/2\n"
                           "t-00001000 nist/stm/../sph/t.au 1-3/0\n");
    assert_string_equal(stm.labels, "ann|hello\njon|bye\n");
    assert_string_equal(stm.clocks, "c B 1\nt 1 1\n");
    const corpus_summary ctm =
        read_manifest("words.ctm", "talk 1 1 0.5 good\ntalk 1 1.5 0.5 day\ngone 1 0 1 no\n");
    assert_string_equal(ctm.selections, "talk-00001000 talk.au 1-2/0\n");
    assert_string_equal(ctm.labels, "talk:1|good day\n");
    assert_contains(ctm.diagnostics, "words.ctm:3: found no audio file named \"gone\"");
}

static void write_transcribed_file(const char *stem)
{
    test_write(test_format("%s.wav", stem), "");
    test_write(test_format("%s.txt", stem), "x");
}

static void test_subdirectories_name_speakers(void **state)
{
    (void)state;
    write_transcribed_file("people/test/anna/1");
    write_transcribed_file("people/train/anna/wav/2");
    assert_string_equal(read_corpus("people").labels, "-|x\n-|x\n");
    write_transcribed_file("people/train/jon/3");
    write_transcribed_file("people/train/4");
    assert_string_equal(read_corpus("people").labels, "anna|x\n-|x\nanna|x\njon|x\n");
}

static void test_directory_search_accounts_for_every_media_file(void **state)
{
    (void)state;
    write_audio("tree/noextension", 1, 1);
    test_write("tree/README", "text");
    test_write("tree/.hidden.wav", "");
    test_write("tree/audio/listed.wav", "");
    test_write("tree/set/wavs/omitted.wav", "");
    test_write("tree/set/metadata.csv", "path,text\n../audio/listed.wav,x\n");
    const corpus_summary actual = read_corpus("tree");
    assert_selections(actual, "listed tree/set/../audio/listed.wav 0-0/0\n"
                              "noextension tree/noextension 0-0/0\n");
    assert_contains(actual.warnings, "tree/.hidden.wav is skipped");
    assert_contains(actual.warnings, "tree/set/wavs/omitted.wav is skipped");
}

static void test_recording_names_are_unique(void **state)
{
    (void)state;
    assert_string_equal(
        read_manifest("m.csv", "path,start\nx/a.wav,1\ny/a.wav,1\nx/a.wav,2\nb.wav,\n").clocks,
        "x/a - 1\ny/a - 1\nx/a - 2\n- - 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_time_columns_honor_their_units),
        cmocka_unit_test(test_ambiguous_times_are_rejected_by_name),
        cmocka_unit_test(test_ignored_columns_are_reported_once),
        cmocka_unit_test(test_duration_selects_audio_only_from_longer_file),
        cmocka_unit_test(test_extracted_clip_is_read_whole),
        cmocka_unit_test(test_channel_column_selects_channel),
        cmocka_unit_test(test_speaker_column_is_never_text),
        cmocka_unit_test(test_json_accepts_python_numbers),
        cmocka_unit_test(test_indented_array_continues_after_invalid_object),
        cmocka_unit_test(test_plain_commands_become_selections),
        cmocka_unit_test(test_other_commands_are_rejected_by_name),
        cmocka_unit_test(test_kaldi_segments_use_recording_clock),
        cmocka_unit_test(test_sphinx_control_line_selects_frames),
        cmocka_unit_test(test_lhotse_supervisions_join_recordings),
        cmocka_unit_test(test_lhotse_supervision_is_relative_to_cut),
        cmocka_unit_test(test_stm_and_ctm_describe_corpus),
        cmocka_unit_test(test_subdirectories_name_speakers),
        cmocka_unit_test(test_directory_search_accounts_for_every_media_file),
        cmocka_unit_test(test_recording_names_are_unique),
    };
    return cmocka_run_group_tests(tests, write_recordings, nullptr);
}
