#include "corpus/corpus.h"
#include "support/support.h"

#include <string.h>
#include <unistd.h>

static const sn_corpus_options audio_only = {}, with_text = {.requires_text = true};

typedef struct {
    const char *utterances; /* one `id|speaker|audio[@start-end]|text` line each */
    const char *diagnostics;
    size_t utterance_count, diagnostic_count;
    bool is_single_audio_file;
} corpus_summary;

/* Reads the comma-separated `inputs`, which are relative to the temporary directory. */
static corpus_summary read_corpus(const sn_corpus_options *options, const char *inputs)
{
    const char *paths[8];
    size_t path_count = 0;
    for (size_t length; *inputs; inputs += length + (inputs[length] == ','))
        paths[path_count++] = test_format("%.*s", (int)(length = strcspn(inputs, ",")), inputs);
    sn_corpus corpus;
    senone_error error;
    assert_ok(sn_corpus_read(&corpus, paths, path_count, options, &error), error);
    corpus_summary actual = {"", "", corpus.utterances.count, corpus.diagnostics.count,
                             corpus.is_single_audio_file};
    for (size_t i = 0; i < SN_MIN(actual.utterance_count, (size_t)20); i++) {
        const sn_utterance *utterance = &corpus.utterances.items[i];
        const bool is_segment = utterance->audio.start > 0 || utterance->audio.end > 0;
        actual.utterances = test_format(
            "%s%s|%s|%s%s|%s\n", actual.utterances, utterance->id,
            utterance->speaker ? utterance->speaker : "-", utterance->audio.path,
            is_segment ? test_format("@%.4g-%.4g", utterance->audio.start, utterance->audio.end)
                       : "",
            utterance->text ? utterance->text : "-");
    }
    for (size_t i = 0; i < actual.diagnostic_count; i++)
        actual.diagnostics = test_format("%s%s\n", actual.diagnostics, corpus.diagnostics.items[i]);
    sn_corpus_free(&corpus);
    return actual;
}

static void assert_utterances(const sn_corpus_options *options, const char *inputs,
                              const char *expected)
{
    const corpus_summary actual = read_corpus(options, inputs);
    assert_string_equal(actual.diagnostics, "");
    assert_string_equal(actual.utterances, expected);
}

static void test_root_directory_as_audio_path_gets_id(void **state)
{
    (void)state;
    test_write("root.tsv", "path\ttext\n/\tten\n");
    assert_utterances(&with_text, "root.tsv", "/|-|/|ten\n");
}

static void create_empty_files(const char *names)
{
    for (size_t length; *names; names += length + (names[length] == ','))
        test_write(test_format("%.*s", (int)(length = strcspn(names, ",")), names), "");
}

static void test_directory_traversal_is_sorted_with_unique_ids(void **state)
{
    (void)state;
    create_empty_files(
        "f/b.wav,f/b.flac,f/a b.MP3,f/._b.wav,f/README.txt,f/b.m4a,f/c.m4a,f/x/1/t.wav,f/y/1/t.wav,"
        "f/y/2/t.wav");
    test_write("f/lengths.csv", "file,seconds\nb.wav,3\n");
    require(symlink("..", "f/x/loop") == 0);
    assert_utterances(
        &audio_only, "f",
        "a_b|-|f/a b.MP3|-\nb|-|f/b.flac|-\nb.m4a|-|f/b.m4a|-\nb.wav|-|f/b.wav|-\nc|-|f/c.m4a|-\n"
        "x/1/t|-|f/x/1/t.wav|-\ny/1/t|-|f/y/1/t.wav|-\n2/t|-|f/y/2/t.wav|-\n");
    assert_utterances(&audio_only, "f/b.wav,-,./f/b.wav",
                      "b|-|f/b.wav|-\nstdin|-|-|-\nb~2|-|./f/b.wav|-\n");
    assert_true(read_corpus(&audio_only, "f/b.wav").is_single_audio_file);
    assert_false(read_corpus(&audio_only, "f/y/2").is_single_audio_file);
}

static void test_reading_continues_after_invalid_input(void **state)
{
    (void)state;
    create_empty_files("bad/ok.wav,bad/empty/notes.md");
    test_write("bad/words.csv", "one,two\n3,4\n");
    test_write("bad/header.tsv", "path\ttext\n");
    const corpus_summary actual =
        read_corpus(&audio_only, "gone,bad/empty,bad/ok.wav,bad/words.csv,bad/header.tsv");
    assert_int_equal(actual.utterance_count, 1);
    assert_int_equal(actual.diagnostic_count, 4);
    assert_contains(actual.diagnostics, "cannot open gone");
    assert_contains(actual.diagnostics, "bad/empty: found no audio files");
    assert_contains(actual.diagnostics, "words.csv: no header names an audio column");
    assert_contains(actual.diagnostics, "header.tsv lists no utterances");
}

static void test_table_dialects_yield_same_utterances(void **state)
{
    (void)state;
    static const char *const file_contents[] = {
        "path\tspeaker\ttext\na.wav\tann\tOh, \"hi\"; bye\nb.wav\t\ttwo lines\n",
        "\ufeffPath,Speaker ID,Text\r\na.wav,ann,\"Oh, \"\"hi\"\"; "
        "bye\"\r\n\r\n,,\r\nb.wav,,\"two\r\nlines\"",
        "sep=;\nAudio\n;;\n\"Transcript\";File name;speaker;\n\"Oh, \"\"hi\"\"; "
        "bye\";a.wav;ann;\ntwo lines;b.wav\n",
        "path, speaker, text\na.wav, ann, Oh, \"hi\"; bye\npath, speaker, text\nb.wav, , two "
        "lines\n",
        "audio\tspk\ttext\n\"a.wav\"\tann\t\"Oh, \"\"hi\"\"; bye\"\nb\t\t\"two\nlines\"\n",
    };
    create_empty_files("t/b.wav");
    for (size_t i = 0; i < SN_COUNT(file_contents); i++) {
        test_write("t/list.csv", file_contents[i]);
        assert_utterances(&with_text, i % 2 ? "t" : "t/list.csv",
                          "a|ann|t/a.wav|Oh, \"hi\"; bye\nb|-|t/b.wav|two lines\n");
    }
}

static void test_invalid_rows_report_line_number(void **state)
{
    (void)state;
    test_write("rows.csv",
               "id,path,text,start,end\nu1,a.wav,\"one\ntwo\",\"1,5\",0:02\nu1,b.wav,x\n"
               "u2,,x\nu3,c.wav,x,3,2\nu4,d.wav,x,y,1,2\nu5,e.wav,\n,Total,,4,9\n");
    const corpus_summary actual = read_corpus(&with_text, "rows.csv");
    assert_string_equal(actual.utterances, "u1|-|a.wav@1.5-2|one two\n");
    assert_contains(actual.diagnostics,
                    "rows.csv:4: the id \"u1\" is already used at rows.csv:2\n");
    assert_contains(actual.diagnostics, "rows.csv:5: no audio file");
    assert_contains(actual.diagnostics, "rows.csv:6: times must");
    assert_contains(actual.diagnostics, "rows.csv:7: the row has 6 cells");
    assert_contains(actual.diagnostics, "rows.csv:8: e.wav has no transcript");
    assert_contains(actual.diagnostics, "rows.csv:9: no audio file");
    assert_contains(
        read_corpus(&(sn_corpus_options){.requires_text = true, .is_text_only = true}, "rows.csv")
            .utterances,
        "u5|-|e.wav|\n");
}

static void test_non_utf8_manifest_requires_encoding_option(void **state)
{
    (void)state;
    test_write("old/list.tsv", "path\ttext\na.wav\tcaf\xe9\n");
    assert_contains(read_corpus(&with_text, "old").diagnostics, "--encoding");
    assert_utterances(&(sn_corpus_options){.encoding = "windows-1252"}, "old",
                      "a|-|old/a.wav|café\n");
}

static void test_unrelated_table_does_not_silently_exclude_audio(void **state)
{
    (void)state;
    create_empty_files("stray/a.wav,stray/a.flac,stray/b.wav");
    test_write("stray/notes.csv", "Name;Gr\xf6\xdf\n");
    const corpus_summary unreadable = read_corpus(&audio_only, "stray");
    assert_int_equal(unreadable.utterance_count, 3);
    assert_contains(unreadable.diagnostics, "notes.csv:1: this is not UTF-8");
    test_write("stray/notes.csv", "file,text\na.wav,done\n");
    assert_contains(read_corpus(&audio_only, "stray").diagnostics,
                    "notes.csv omits 1 of the recordings in its directory, such as b.wav");
    assert_utterances(&audio_only, "stray/notes.csv", "a|-|stray/a.wav|done\n");
}

static void test_path_list_matches_nfc_and_nfd_names(void **state)
{
    (void)state;
    create_empty_files("mac/e\u0301.wav,mac/clips/\u00f1.wav,mac/list.xlsx");
    test_write("mac/list.txt", "\u00e9.wav\r\n\r\nn\u0303.wav\r\nyes, no.wav\r\n");
    assert_utterances(
        &audio_only, "mac/list.txt",
        "e\u0301|-|mac/e\u0301.wav|-\n\u00f1|-|mac/clips/\u00f1.wav|-\nyes,_no|-|mac/yes, "
        "no.wav|-\n");
    assert_contains(read_corpus(&with_text, "mac/list.xlsx").diagnostics, "save it as CSV");
}

static void test_subtitle_reader_strips_timestamps_and_retains_numbers(void **state)
{
    (void)state;
    static const char *const file_contents[] = {
        "1\r\n00:00:00,200 --> 00:00:01,400\r\nR&D\r\n\r\n1984\r\n2\r\n00:00:01,400 --> "
        "00:00:02,900\r\nbye",
        "WEBVTT - a talk\nKind: captions\n\nNOTE not\nsaid\n\nintro\n00:00.200 --> 00:01.400 "
        "line:0\nR&amp;D\n1984\n\n00:01.400 --> 00:02.900\nbye\n"};
    create_empty_files("cues/a.wav");
    for (size_t i = 0; i < SN_COUNT(file_contents); i++) {
        test_write("cues/a.wav.txt", file_contents[i]);
        assert_utterances(&with_text, "cues", "a|-|cues/a.wav|R&D 1984 bye\n");
    }
}

static void test_common_voice_quotes_are_literal(void **state)
{
    (void)state;
    static const char header[] = "client_id\tpath\tsentence_id\tsentence\tup_votes\n";
    create_empty_files("cv/clips/1.mp3,cv/clips/2.mp3,cv/clips/3.mp3");
    test_write("cv/train.tsv", header);
    test_write("cv/test.tsv", header);
    assert_contains(read_corpus(&with_text, "cv").diagnostics, "contains 2 manifests");
    test_write("cv/validated.tsv", test_format("%sx\t1.mp3\ts\t\"Open\t2\nx\t2.mp3\ts\tshut.\"\t2\n"
                                               "y\t3.mp3\ts\t\"No,\" I said\t2\n",
                                               header));
    assert_utterances(
        &with_text, "cv",
        "1|x|cv/clips/1.mp3|\"Open\n2|x|cv/clips/2.mp3|shut.\"\n3|y|cv/clips/3.mp3|\"No,\" I "
        "said\n");
}

static void test_ljspeech_uses_normalized_text(void **state)
{
    (void)state;
    create_empty_files("lj/wavs/LJ1.wav,lj/wavs/LJ2.wav");
    test_write("lj/metadata.csv",
               "LJ1|\"In 1455, a file|\"In fourteen fifty-five, a file\nLJ2|Short, file\n");
    assert_utterances(
        &with_text, "lj",
        "LJ1|-|lj/wavs/LJ1.wav|\"In fourteen fifty-five, a file\nLJ2|-|lj/wavs/LJ2.wav|Short, "
        "file\n");
}

static void test_json_objects_yield_utterances(void **state)
{
    (void)state;
    test_write(
        "j/m.jsonl",
        "{\"audio_filepath\": \"a.wav\", \"duration\": 3.2, \"text\": \"caf\\u00e9\", \"speaker\": "
        "7}\n\n"
        "{\"audio\": \"b.wav\", \"text\": \"cut\n"
        "{\"audio\": {\"path\": \"/c.wav\"}, \"offset\": 1.5, \"duration\": 2, \"text\": \"c\"}\n");
    const corpus_summary actual = read_corpus(&with_text, "j");
    assert_string_equal(actual.utterances, "a|7|j/a.wav|café\nc-00001500|-|/c.wav@1.5-3.5|c\n");
    assert_int_equal(actual.diagnostic_count, 1);
    assert_contains(actual.diagnostics, "j/m.jsonl:3: this is not a JSON object");
    test_write("array.json",
               "[\n {\"path\": \"a.wav\",\n  \"id\": \"x y\"},\n {\"path\": \"b.wav\"}\n]");
    assert_utterances(&audio_only, "array.json", "x_y|-|a.wav|-\nb|-|b.wav|-\n");
}

static void test_kaldi_reader_joins_files_without_running_commands(void **state)
{
    (void)state;
    create_empty_files("k/audio/r 1.wav");
    test_write("k/data/train/wav.scp",
               "r1 audio/r 1.wav\nr2 touch ran |\nr3 flac -c -d -s /r3.flac |\n");
    test_write("k/data/train/segments", "a r1 0.5 2\nb r2 0 1\nc r3 4 -1\nd r9 0 1\ne r1 2\n");
    test_write("k/data/train/text", "c C\na ONE  TWO\nb X\nd X\ne X\nz X\n");
    test_write("k/data/train/utt2spk", "a s1\n");
    const corpus_summary actual = read_corpus(&with_text, "k/data/train");
    assert_string_equal(
        actual.utterances,
        "a|s1|k/data/train/../../audio/r 1.wav@0.5-2|ONE TWO\nc|-|/r3.flac@4-0|C\n");
    assert_int_equal(actual.diagnostic_count, 4);
    assert_contains(actual.diagnostics, "wav.scp:2: \"r2\" is a command pipeline");
    assert_contains(actual.diagnostics, "segments:4: the recording \"r9\"");
    assert_contains(actual.diagnostics, "segments:5: expected");
    assert_contains(actual.diagnostics, "text:6: \"z\" has a transcript but");
    assert_int_equal(
        read_corpus(&(sn_corpus_options){.is_text_only = true}, "k/data/train").utterance_count, 3);
    assert_int_not_equal(access("ran", F_OK), 0);
}

static void test_sphinx_markup_is_stripped(void **state)
{
    (void)state;
    create_empty_files("s/wav/ann/u1.sph,s/wav/u2.raw");
    test_write("s/etc/all.fileids", "ann/u1\nu2\n");
    test_write("s/etc/all.transcription", "B (u2)\n<s> A(2) <sil> ++UM++ </s> (u1)\n");
    assert_utterances(&with_text, "s",
                      "u1|ann|s/etc/../wav/ann/u1.sph|A ++UM++\nu2|-|s/etc/../wav/u2.raw|B\n");
}

static void test_multiple_corpora_have_distinct_ids_and_speakers(void **state)
{
    (void)state;
    test_write("one/wav.scp", "u /a.wav\nv /b.wav\n");
    test_write("one/utt2spk", "u s\nv s\n");
    test_write("two.csv", "id,path,speaker\nu,/c.wav,s\n");
    assert_utterances(&audio_only, "one,two.csv",
                      "one/u|s|/a.wav|-\nv|s|/b.wav|-\ntwo/u|s@2|/c.wav|-\n");
}

static void test_sidecar_transcripts_are_found(void **state)
{
    (void)state;
    create_empty_files("b/1.wav,b/2.wav,b/3.wav,b/4.wav,b/5.wav");
    test_write("b/1.txt", "1 2\r\n3 4\r\n");
    test_write("b/2.lab", "0 2500000 hello\n2500000 9000000 there\n");
    test_write("b/3.txt", "caf\xe9");
    test_write("b/5.txt", "0.50\t1.25\tlabel\n");
    test_write("b/6.lab", "lost");
    const corpus_summary actual = read_corpus(&with_text, "b");
    assert_string_equal(actual.utterances, "6|-|b/6.wav|lost\n1|-|b/1.wav|1 2 3 4\n"
                                           "2|-|b/2.wav|hello there\n5|-|b/5.wav|label\n");
    assert_contains(actual.diagnostics, "b/3.txt:1: this is not UTF-8");
    assert_contains(actual.diagnostics, "b/4.wav has no transcript");
    const corpus_summary audio_only_result = read_corpus(&audio_only, "b");
    assert_int_equal(audio_only_result.utterance_count, 5);
    assert_int_equal(audio_only_result.diagnostic_count, 0);
    assert_utterances(&with_text, "b/5.wav", "5|-|b/5.wav|label\n");
}

static const char textgrid[] =
    "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n0 9 <exists> 3 ! 3 tiers\n"
    "\"IntervalTier\" \"Amina\" 0 9 3\n0 1 \"\"\n1 2.5 \"Say \"\"hi\"\"\"\n6 9 \"bye\"\n"
    "\"TextTier\" \"pitch\" 0 9 1\n4 \"120\"\n\"IntervalTier\" \"B\" 0 9 1\n3 4 \"yes\"\n";

static void test_textgrid_tiers_map_to_speakers(void **state)
{
    (void)state;
    create_empty_files("g/talk.flac");
    test_write("g/talk.TextGrid", textgrid);
    assert_utterances(&with_text, "g",
                      "talk-00001000|Amina|g/talk.flac@1-2.5|Say \"hi\"\n"
                      "talk-00003000|g/talk.flac:B|g/talk.flac@3-4|yes\ntalk-00006000|Amina|g/"
                      "talk.flac@6-9|bye\n");
    assert_utterances(&(sn_corpus_options){.tiers = "C, B"}, "g/talk.TextGrid",
                      "talk|g/talk.flac:B|g/talk.flac@3-4|yes\n");
    for (size_t size = 0; size < sizeof textgrid - 2; size++) {
        test_write_bytes("g/talk.TextGrid", textgrid, size);
        const corpus_summary truncated = read_corpus(&with_text, "g");
        assert_int_equal(truncated.utterance_count, 0);
        assert_int_equal(truncated.diagnostic_count, 1);
    }
}

static void test_elan_annotations_inherit_parent_times(void **state)
{
    (void)state;
    create_empty_files("e/day one.wav");
    test_write(
        "e/notes.eaf",
        "<?xml version='1.0' encoding='UTF-8'?><ANNOTATION_DOCUMENT><HEADER>"
        "<MEDIA_DESCRIPTOR MEDIA_URL='file:///C:/field/day%20one.mp4'/></HEADER><TIME_ORDER>"
        "<TIME_SLOT TIME_SLOT_ID='t1' TIME_VALUE='500'/><TIME_SLOT TIME_SLOT_ID='t2' "
        "TIME_VALUE='2000'/>"
        "</TIME_ORDER><TIER TIER_ID='tx@A' PARENT_REF='ref@A' PARTICIPANT='Ade'><ANNOTATION>"
        "<REF_ANNOTATION ANNOTATION_ID='a2' ANNOTATION_REF='a1'><ANNOTATION_VALUE>bẹ́ẹ̀ &amp; ni"
        "</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER><TIER TIER_ID='ref@A'><ANNOTATION>"
        "<ALIGNABLE_ANNOTATION ANNOTATION_ID='a1' TIME_SLOT_REF1='t1' TIME_SLOT_REF2='t2'>"
        "<ANNOTATION_VALUE>001</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>"
        "<TIER TIER_ID='English' PARENT_REF='tx@A'><ANNOTATION><REF_ANNOTATION ANNOTATION_ID='a3' "
        "ANNOTATION_REF='a2'><ANNOTATION_VALUE>yes</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
        "</TIER></ANNOTATION_DOCUMENT>");
    assert_utterances(&with_text, "e", "day_one|Ade|e/day one.wav@0.5-2|bẹ́ẹ̀ & ni\n");
    assert_contains(read_corpus(&(sn_corpus_options){.tiers = "English"}, "e").utterances,
                    "@0.5-2|yes\n");
    test_write("dtd.eaf", "<!DOCTYPE a [<!ENTITY b 'c'>]><a/>");
    assert_contains(read_corpus(&with_text, "dtd.eaf").diagnostics,
                    "dtd.eaf:1: this is not an ELAN file");
}

static void test_public_textgrids_are_parsed(void **state)
{
    (void)state;
    static const char bobby[] = "@0.06469-1.117|BOBBY RIPPED THE LEDGER\n",
                      mary[] = "@0.3154-1.518|mary rolled the barrel\n";
    static const struct {
        const char *name, *expected_substring;
        size_t count;
    } files[] = {
        {"bobby_words", bobby, 1},
        {"bobby_words_with_newlines", bobby, 1},
        {"bobby_words_with_newlines_longfile", bobby, 1},
        {"bobby_words_with_newlines_longfile_elan", bobby, 1},
        {"mary", mary, 1},
        {"mary_longfile", mary, 1},
        {"mary_longfile_with_negative_zero", mary, 1},
        {"mary_with_negative_zero", mary, 1},
        {"mary_with_constrained_tier_times", mary, 1},
        {"textgrid_to_merge", "|sarah|", 11},
        {"textgrid_to_merge_longfile", "|sarah|", 11},
        {"all_tiers_have_the_same_name", "|Maary\n", 3},
        {"bobby_phones", "it has \"phone\"", 0},
        {"bobby_phones_elan", "it has \"phone\"", 0},
        {"empty_textgrid", "no tier contains", 0},
    };
    for (size_t i = 0; i < SN_COUNT(files); i++) {
        const corpus_summary actual = read_corpus(
            &with_text,
            test_require_shared_path(test_format("formats/textgrid/%s.TextGrid", files[i].name)));
        assert_contains(actual.utterance_count ? actual.utterances : actual.diagnostics,
                        files[i].expected_substring);
        assert_int_equal(actual.utterance_count, files[i].count);
        assert_int_equal(actual.diagnostic_count, actual.utterance_count == 0);
    }
}

static void test_public_corpora_are_read_completely(void **state)
{
    (void)state;
    const corpus_summary dev =
        read_corpus(&with_text, test_require_shared_path("data/librispeech/dev"));
    assert_int_equal(dev.utterance_count, 1089);
    assert_contains(dev.utterances, "1272-135031-0000|1272-135031|");
    assert_contains(dev.utterances, "/1272-135031-0000.opus|BECAUSE YOU WERE");
    const corpus_summary an4 =
        read_corpus(&with_text, test_require_shared_path("data/an4/etc/an4_train.fileids"));
    assert_int_equal(an4.utterance_count, 948);
    assert_contains(an4.utterances, "/fash/an251-fash-b.opus|YES\n");
    assert_int_equal(dev.diagnostic_count + an4.diagnostic_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_root_directory_as_audio_path_gets_id),
        cmocka_unit_test(test_directory_traversal_is_sorted_with_unique_ids),
        cmocka_unit_test(test_reading_continues_after_invalid_input),
        cmocka_unit_test(test_table_dialects_yield_same_utterances),
        cmocka_unit_test(test_invalid_rows_report_line_number),
        cmocka_unit_test(test_non_utf8_manifest_requires_encoding_option),
        cmocka_unit_test(test_unrelated_table_does_not_silently_exclude_audio),
        cmocka_unit_test(test_path_list_matches_nfc_and_nfd_names),
        cmocka_unit_test(test_subtitle_reader_strips_timestamps_and_retains_numbers),
        cmocka_unit_test(test_common_voice_quotes_are_literal),
        cmocka_unit_test(test_ljspeech_uses_normalized_text),
        cmocka_unit_test(test_json_objects_yield_utterances),
        cmocka_unit_test(test_kaldi_reader_joins_files_without_running_commands),
        cmocka_unit_test(test_sphinx_markup_is_stripped),
        cmocka_unit_test(test_multiple_corpora_have_distinct_ids_and_speakers),
        cmocka_unit_test(test_sidecar_transcripts_are_found),
        cmocka_unit_test(test_textgrid_tiers_map_to_speakers),
        cmocka_unit_test(test_elan_annotations_inherit_parent_times),
        cmocka_unit_test(test_public_textgrids_are_parsed),
        cmocka_unit_test(test_public_corpora_are_read_completely),
    };
    return chdir(test_get_path(".")) != 0 || cmocka_run_group_tests(tests, nullptr, nullptr);
}
