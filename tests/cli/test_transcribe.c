/* End-to-end tests of the commands transcribe, info and pronounce. */
#include "support/speech_clips.h"

#include <stdlib.h>

static const char *get_checked_output(test_result result)
{
    assert_string_equal(result.status ? test_format("%d: %s", result.status, result.err) : "", "");
    return result.out;
}

/* Asserts that the command succeeded, printed `expected` and printed no diagnostics. */
static void assert_output(test_result result, const char *expected)
{
    assert_string_equal(result.err, "");
    assert_string_equal(get_checked_output(result), expected);
}

static void assert_one_line(test_result result, int status, const char *substring)
{
    assert_int_equal(result.status, status);
    assert_contains(result.err, substring);
    assert_string_equal(strchr(result.err, '\n'), "\n");
}

/* Creates a.wav, b.wav and their transcripts, clips.txt, in the scratch directory. */
static void copy_clips(void)
{
    get_checked_output(test_run("cp %s a.wav && cp %s b.wav", require_speech_clip(YOUNG_MAN),
                                require_speech_clip(AMIABLE)));
    write_clip_transcripts();
}

static void test_batch_continues_after_invalid_file(void **state)
{
    (void)state;
    copy_clips();
    test_write("empty.wav", "");
    test_write("words.wav", "this is not audio at all\n");
    assert_one_line(test_run("senone transcribe absent.wav"), 1, "absent.wav: No such file");
    assert_one_line(test_run("senone transcribe empty.wav"), 1, "empty.wav is empty");
    assert_one_line(test_run("senone transcribe words.wav"), 1, "words.wav is not audio");
    assert_one_line(test_run("senone transcribe --stream words.wav"), 1, "words.wav is not audio");
    assert_one_line(
        test_run("head -c 99999 \"$(senone info | sed -n 's/^file *//p')\" > cut.senone;"
                 "senone transcribe -m cut.senone a.wav"),
        1, "cut.senone: the model is truncated");

    const test_result batch = test_run("senone transcribe b.wav empty.wav a.wav --text clips.txt");
    assert_one_line(batch, 1, "empty.wav");
    assert_string_equal(batch.out, test_format("b %s\na %s\n", amiable_text, young_man_text));
    test_write("old.txt", "kept");
    assert_int_equal(test_run("senone transcribe empty.wav -o old.txt").status, 1);
    assert_string_equal(test_read(test_get_path("old.txt"), nullptr), "kept");
}

static void test_usage_errors_exit_with_2_and_preserve_inputs(void **state)
{
    (void)state;
    copy_clips();
    static const char *const commands[][2] = {
        {"", "name an audio file"},
        {"a.wav --format doc", "doc"},
        {"a.wav --nbest 3 --format srt", "JSON"},
        {"a.wav --beam 0", "beam"},
        {"a.wav --lm-weight -1", "LM weight"},
        {"a.wav --raw 16", "rate"},
        {"a.wav --text clips.txt --lm clips.txt", "only one"},
        {"a.wav b.wav --stream", "one audio file"},
        {"a.wav --stream -o a.TextGrid", "leave out --stream"},
        {". --encoding ansi", "unknown encoding"},
        {"a.wav b.wav --format srt", "-o DIRECTORY"},
        {"a.wav b.wav -o ./b.wav", "b.wav"},
        {"-o b.wav a.wav", "b.wav is a recording"}, /* as from `-o *.wav` */
        {"a.wav --text clips.txt -o clips.txt", "clips.txt"},
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_one_line(test_run("senone transcribe %s", commands[i][0]), 2, commands[i][1]);
    get_checked_output(
        test_run("cmp b.wav %s && grep -q amiable clips.txt", require_speech_clip(AMIABLE)));
}

static void test_adaptation_pools_only_labelled_speakers_on_any_thread_count(void **state)
{
    (void)state;
    copy_clips();
    get_checked_output(test_run("cp %s c.wav", require_speech_clip("cards/001.wav")));
    test_write("mixed.tsv", "path\tspeaker\ttext\na.wav\tann\t\nc.wav\tcy\t\nb.wav\tann\t\n");
    test_write("ann.tsv", "path\tspeaker\ttext\na.wav\tann\t\nb.wav\tann\t\n");
    const char *const command = "senone transcribe --format json";
    const char *mixed = get_checked_output(test_run("%s mixed.tsv -j 1", command));
    const char *files = get_checked_output(test_run("%s a.wav c.wav b.wav -j 3", command));
    assert_string_equal(get_checked_output(test_run("%s mixed.tsv -j 3", command)), mixed);
    assert_string_equal(
        get_checked_output(test_run("set -e; %s ann.tsv > ann; head -1 ann; %s c.wav; tail -1 ann",
                                    command, command)),
        mixed);
    assert_string_equal(
        get_checked_output(test_run("set -e; for f in a c b; do %s $f.wav; done", command)), files);
    assert_string_not_equal(files, mixed);
}

static void test_audio_formats_give_same_transcript(void **state)
{
    (void)state;
    require_speech_clip(YOUNG_MAN);
    const char *wav = test_require_shared_path("formats/wav");
    const char *expected = get_checked_output(test_run("senone transcribe %s/kaldi/test.wav", wav));
    assert_contains(expected, " "); /* the clip has no published transcript, but is several words */
    const char *const lossless_files[] = {"44k-24bit-stereo.wav", "antiphase.wav",
                                          "float32.wav",          "right-only.wav",
                                          "speech.flac",          "streamed-ffffffff.wav",
                                          "streamed-sox.wav",     "streamed-zero-length.wav",
                                          "unknown-length.flac",  "zero-padded.wav"};
    for (size_t i = 0; i < sizeof lossless_files / sizeof *lossless_files; i++)
        assert_output(test_run("senone transcribe %s/made/%s", wav, lossless_files[i]), expected);
    /* Lossy coding changes the hypothesis for this low-confidence clip, so these files need only
     * select its sentence from a grammar. */
    test_write("lossy.gram",
               test_format("#JSGF V1.0;\ngrammar lossy;\npublic <s> = %s | %s | %s;\n", expected,
                           young_man_text, amiable_text));
    const char *const lossy_files[] = {"speech.mp3", "speech.ogg", "speech.opus", "8k-ulaw.wav"};
    for (size_t i = 0; i < sizeof lossy_files / sizeof *lossy_files; i++)
        assert_output(
            test_run("senone transcribe --grammar lossy.gram %s/made/%s", wav, lossy_files[i]),
            expected);
    assert_string_equal(
        get_checked_output(
            test_run("tail -c +45 %s/kaldi/test.wav | senone transcribe --raw 16000 -", wav)),
        expected);
    assert_one_line(test_run("senone transcribe %s/made/truncated.wav", wav), 0, "is truncated");
    assert_one_line(test_run("senone transcribe %s/pocketsphinx/null.wav", wav), 1, "no audio");
    assert_output(test_run("senone transcribe --fast %s/pocketsphinx/chan3* > chan3.txt && "
                           "cut -s -d ' ' -f 2- chan3.txt | uniq -c | awk '{ print $1 }'",
                           wav),
                  "3\n");
    /* These files contain a few samples or a tone, and no decoder supports some of them. */
    const test_result scipy = test_run("senone transcribe %s/scipy > scipy.txt 2>&1", wav);
    assert_int_equal(scipy.status, 1);
    assert_string_equal(
        test_run("grep ' ' scipy.txt | grep -v 'cannot decode; export it as WAV'").out, "");
}

static void test_single_page_opus_is_not_reported_truncated(void **state)
{
    (void)state;
    const char *path = test_require_shared_path("data/an4/wav/an4_clstk/fash/an253-fash-b.opus");
    assert_string_equal(test_run("senone features %s", path).err, "");
    assert_contains(test_run("head -c 4000 %s > cut.opus; senone features cut.opus",
                             test_require_shared_path("formats/wav/made/speech.opus"))
                        .err,
                    "truncated");
}

static void test_user_words_are_recognized(void **state)
{
    (void)state;
    copy_clips();
    /* G2P cannot predict this pronunciation, and the word is not in the LM. */
    test_write("new.dict", "xqz EY M IY AH B AH L HH IH M S EH L F\n");
    assert_contains(get_checked_output(test_run("senone transcribe b.wav --dict new.dict")), "xqz");
    test_write("known.dict", "the EY M IY AH B AH L HH IH M S EH L F\n");
    assert_contains(get_checked_output(test_run("senone transcribe b.wav --dict known.dict")),
                    "made the\n");
    test_write("odd.txt", "He was not an ill-disposed YUNGG man.\n");
    const char *const expected = "he was not an ill disposed yungg man\n";
    assert_string_equal(get_checked_output(test_run("senone transcribe a.wav --text odd.txt")),
                        expected);
    assert_string_equal(
        get_checked_output(test_run("senone lm train -q odd.txt -o odd.arpa && senone "
                                    "transcribe a.wav --lm odd.arpa")),
        expected);
    test_write("bad.dict", "fine F AY N\nword W QQ D\n");
    assert_one_line(test_run("senone transcribe a.wav --dict bad.dict"), 1, "bad.dict:2");
}

static void test_grammar_rejects_out_of_grammar_speech(void **state)
{
    (void)state;
    copy_clips();
    const char *cards = require_speech_clip("cards");
    const char *command = test_format("senone transcribe --grammar %s/cards.gram", cards);
    assert_string_equal(
        get_checked_output(test_run("%s %s/001.wav a.wav b.wav %s/003.wav", command, cards, cards)),
        "001 ten of clubs\na\nb\n003 seven of clubs\n");
    assert_string_equal(
        get_checked_output(test_run("%s %s/001.wav --strictness 1000", command, cards)), "\n");
    assert_string_equal(get_checked_output(test_run("%s --stream %s/003.wav", command, cards)),
                        "seven of clubs\n");
    assert_string_equal(get_checked_output(test_run("%s --stream a.wav", command)), "");
}

/* The two words are homophones, so only a language model can distinguish them. */
static void test_rescoring_overrides_first_pass_lm(void **state)
{
    (void)state;
    copy_clips();
    test_write("twins.dict", "myte M AY T\nmighte M AY T\n");
    get_checked_output(test_run("say() { yes \"$(sed s/might/$1/ clips.txt)\" | head -$2; };"
                                "{ say myte 202; say mighte 200; } > first.txt;"
                                "{ say myte 2; say mighte 300; } > second.txt;"
                                "senone lm train -q --factored second.txt -o b.flm"));
    const char *const command = "senone transcribe b.wav --text first.txt --dict twins.dict";
    assert_contains(get_checked_output(test_run("%s", command)), "he myte even");
    const char *json = get_checked_output(test_run("%s --rescore b.flm --nbest 2", command));
    assert_contains(json, "\"id\": \"b\", \"text\": \"he mighte even");
    assert_contains(json, "[{\"text\": \"he mighte even");
    assert_contains(json, ", {\"text\": \"he myte even");
    assert_contains(get_checked_output(test_run("%s --rescore b.flm --stream --fast", command)),
                    "he mighte");
}

/* The writer keeps the pipe open until the final result has been printed. */
static void test_stream_emits_results_before_end_of_input(void **state)
{
    (void)state;
    copy_clips();
    const char *lines = get_checked_output(test_run(
        ": > live; { tail -c +45 a.wav; head -c 32000 /dev/zero; for i in $(seq 600); do grep -q "
        "'\"final\": true' live && cp live early && break; sleep 0.1; done; } | senone transcribe "
        "--stream --raw 16000 --text clips.txt --format json - > live && cat early"));
    assert_memory_equal(lines, "{\"final\": false, ", 17);
    assert_contains(lines, test_format("{\"final\": true, \"id\": \"stdin\", \"text\": \"%s\"",
                                       young_man_text));
    const test_result text = test_run("senone transcribe --stream --text clips.txt - < a.wav");
    assert_string_equal(get_checked_output(text), test_format("%s\n", young_man_text));
    assert_contains(text.err, "... he was not");
}

/* The pipe stays open without further audio, so no endpoint has been detected at the signal. */
static void test_sigterm_finalizes_stream(void **state)
{
    (void)state;
    copy_clips();
    assert_string_equal(
        get_checked_output(test_run(
            "mkfifo line; : > shown; senone transcribe --stream --raw 16000 --text clips.txt - -o "
            "notes.txt < line 2> shown & exec 3> line; tail -c +45 a.wav >&3; for i in $(seq 600); "
            "do grep -q 'young man' shown && break; sleep 0.1; done; kill $!; wait $!; echo $?; "
            "cat notes.txt")),
        test_format("143\n%s\n", young_man_text));
}

static void test_info_and_pronounce_describe_bundled_model(void **state)
{
    (void)state;
    require_speech_clip(YOUNG_MAN);
    assert_contains(get_checked_output(test_run("senone info")), "sample rate     16000 Hz\n");
    assert_string_equal(get_checked_output(test_run("echo 9 | senone pronounce Speech, - blick")),
                        "speech S P IY CH\nnine N AY N\nblick B L IH K\n");
    assert_string_equal(get_checked_output(test_run("senone pronounce splim")),
                        "splim S P L IH M\n");
    const test_result foreign = test_run("senone pronounce 語 speech");
    assert_one_line(foreign, 1, "語");
    assert_string_equal(foreign.out, "speech S P IY CH\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_batch_continues_after_invalid_file),
        cmocka_unit_test(test_usage_errors_exit_with_2_and_preserve_inputs),
        cmocka_unit_test(test_adaptation_pools_only_labelled_speakers_on_any_thread_count),
        cmocka_unit_test(test_audio_formats_give_same_transcript),
        cmocka_unit_test(test_single_page_opus_is_not_reported_truncated),
        cmocka_unit_test(test_user_words_are_recognized),
        cmocka_unit_test(test_grammar_rejects_out_of_grammar_speech),
        cmocka_unit_test(test_rescoring_overrides_first_pass_lm),
        cmocka_unit_test(test_stream_emits_results_before_end_of_input),
        cmocka_unit_test(test_sigterm_finalizes_stream),
        cmocka_unit_test(test_info_and_pronounce_describe_bundled_model)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
