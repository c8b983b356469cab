/* What every command may replace, output extensions and repeated options. */
#include "support/speech_clips.h"

#include "base/memory.h"

#include <sys/xattr.h>

#define TRANSCRIBE "senone transcribe -q -j1 --fast --text clips.txt "

static const char manual_text[] = "He was not an ill-disposed young man.\n";

static void assert_success(test_result result)
{
    assert_string_equal(result.status ? test_format("%d: %s", result.status, result.err) : "", "");
}

static void assert_refused(const char *command, const char *expected_message)
{
    const test_result result = test_run("%s", command);
    assert_contains(result.err, expected_message);
    assert_int_not_equal(result.status, 0);
}

static const char *read_file(const char *name)
{
    return test_read(test_get_path(name), nullptr);
}

/* Creates corpus/a.wav and corpus/b.wav, and a transcript of the first. */
static void create_corpus(void)
{
    assert_success(
        test_run("rm -rf corpus; mkdir corpus && cp %s corpus/a.wav && cp %s corpus/b.wav",
                 require_speech_clip(YOUNG_MAN), require_speech_clip(AMIABLE)));
    test_write("corpus/a.txt", manual_text);
    write_clip_transcripts();
}

static void test_no_command_replaces_sidecar_transcript(void **state)
{
    (void)state;
    create_corpus();
    assert_success(test_run("cp corpus/b.wav a.wav && ln -s corpus/a.txt link"));
    const char *const commands[] = {TRANSCRIBE "corpus/a.wav -o corpus/a.txt",
                                    TRANSCRIBE "corpus/b.wav -o link",
                                    TRANSCRIBE "a.wav -o corpus",
                                    TRANSCRIBE "--stream a.wav -o corpus/",
                                    TRANSCRIBE "corpus/*.wav -o corpus/",
                                    "senone features corpus/a.wav -o corpus/a.txt",
                                    "senone lm train clips.txt -o corpus/a.txt",
                                    "senone score clips.txt clips.txt -o corpus/a.txt"};
    for (size_t i = 0; i < SN_COUNT(commands); i++) {
        assert_refused(commands[i], "is the transcript of the recording beside it");
        assert_string_equal(read_file("corpus/a.txt"), manual_text);
    }
    assert_contains(read_file("corpus/b.txt"), amiable_text); /* the batch continued */

    test_write("corpus/a.en.srt", "1\n");
    assert_refused("senone align corpus/a.wav corpus/a.txt -o corpus/a.en.srt", "--overwrite");
    test_write("corpus/a.ctm", "a 1 0.2 0.1 he\n");
    test_write("list.tsv",
               test_format("corpus/a.wav\t%s\ncorpus/b.wav\t%s\n", young_man_text, amiable_text));
    assert_refused("senone align list.tsv --format ctm -o corpus/", "a.ctm is the transcript");
    assert_contains(read_file("corpus/b.ctm"), "amiable");
    assert_success(test_run(TRANSCRIBE "corpus/a.wav -o corpus/ --overwrite"));
    assert_contains(read_file("corpus/a.txt"), young_man_text);
}

static void test_own_output_is_replaced_until_edited(void **state)
{
    (void)state;
    create_corpus();
    if (setxattr(test_get_path("clips.txt"), "user.test", "", 0, 0) != 0)
        skip();
    assert_success(test_run("rm corpus/a.txt"));
    for (int run = 0; run < 2; run++) {
        assert_success(test_run(TRANSCRIBE "corpus -o corpus/"));
        assert_success(test_run(TRANSCRIBE "corpus/a.wav -o corpus/a.srt"));
        assert_success(test_run("senone lm train -o lm.txt clips.txt"));
    }
    assert_success(test_run("echo correction >>corpus/a.srt; echo correction >>corpus/b.txt"));
    assert_refused(TRANSCRIBE "corpus/a.wav -o corpus/a.srt", "is not replaced");
    assert_refused(TRANSCRIBE "corpus -o corpus/", "is not replaced");
    assert_contains(read_file("corpus/a.srt"), "correction");
    assert_contains(read_file("corpus/b.txt"), "correction");
}

static void test_wildcard_after_output_option_is_refused(void **state)
{
    (void)state;
    test_write("books/a.txt", "one two\n");
    test_write("books/b.txt", "two three\n");
    assert_refused("senone lm train -o books/*.txt", "may be an input");
    assert_string_equal(read_file("books/a.txt"), "one two\n");
}

static void test_imported_grammar_is_not_replaced(void **state)
{
    (void)state;
    create_corpus();
    const char *imported = "grammar names; public <x> = he was;\n";
    test_write("names.gram", imported);
    test_write("main.gram", "grammar main; import <names.x>; public <y> = <x> not;\n");
    assert_refused(
        "ln names.gram result && senone transcribe --grammar main.gram corpus/a.wav -o result",
        "both an input and the output");
    assert_refused("senone transcribe --grammar main.gram corpus/a.wav -o names.gram",
                   "names.gram");
    assert_string_equal(read_file("names.gram"), imported);
}

static void test_redirected_file_keeps_its_content(void **state)
{
    (void)state;
    test_write("text", "a b\n");
    const char *expected =
        test_format("before\n%safter\n", test_run("senone lm train text -o -").out);
    const struct {
        const char *path;
        int descriptor;
    } cases[] = {{"/dev/stdout", 1}, {"/dev/stderr", 2}, {"/dev/fd/3", 3}, {"log", 1}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        const int descriptor = cases[i].descriptor;
        assert_success(
            test_run("{ echo before >&%d; senone lm train -q text -o %s; echo after >&%d; } %d>log",
                     descriptor, cases[i].path, descriptor, descriptor));
        assert_string_equal(read_file("log"), expected);
    }
}

static void test_extension_of_another_format_is_refused(void **state)
{
    (void)state;
    const char *const commands[] = {"transcribe a.wav -o new.slf",
                                    "transcribe a.wav -o new.DOCX",
                                    "transcribe a.wav -o new.srt.bz2",
                                    "transcribe a.wav -o new.csv.gz",
                                    "transcribe a.wav -o new.vtt --format srt",
                                    "align a.wav a.txt -o new.html",
                                    "features a.wav -o new.ark",
                                    "features a.wav --binary -o new.npy",
                                    "lm train a.txt -o new.json",
                                    "lm train a.txt --factored -o new.arpa",
                                    "lm train a.txt --factored -o new.flm.gz",
                                    "hmm draw hmm.json -o new.png",
                                    "train corpus -o new.senone.gz",
                                    "train corpus -o new.senone --report new.pdf",
                                    "adapt corpus -o new.zip"};
    for (size_t i = 0; i < SN_COUNT(commands); i++)
        assert_refused(test_format("senone %s", commands[i]), "use the extension");
    assert_refused("senone align a.wav a.txt -o new.txt", "holds no times");
    assert_int_not_equal(test_run("ls new.*").status, 0);
}

static void test_extension_selects_format_and_compression(void **state)
{
    (void)state;
    create_corpus();
    assert_contains(test_run(TRANSCRIBE "corpus/a.wav -o out.vtt.gz && gzip -dc out.vtt.gz").out,
                    "WEBVTT");
    assert_contains(test_run("senone lm train clips.txt -o lm.arpa.xz && xz -dc lm.arpa.xz").out,
                    "\\data\\");
    assert_success(test_run("senone lm ppl lm.arpa.xz clips.txt"));
    assert_contains(test_run(TRANSCRIBE "corpus/a.wav -o hyp.dev && cat hyp.dev").out,
                    young_man_text);
}

static void test_repeated_option_is_refused(void **state)
{
    (void)state;
    assert_refused("senone transcribe a.wav --dict a --dict b",
                   "--dict is given twice, as \"a\" and \"b\"");
    assert_refused("senone lm train text -o a --output=b", "--output is given twice");
    assert_refused("senone features a.wav -j1 -j2", "--jobs is given twice");
    test_write("text", "a b\n");
    assert_success(test_run("senone lm train text -q -q --order 2 --order 2 -o -"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_command_replaces_sidecar_transcript),
        cmocka_unit_test(test_own_output_is_replaced_until_edited),
        cmocka_unit_test(test_wildcard_after_output_option_is_refused),
        cmocka_unit_test(test_imported_grammar_is_not_replaced),
        cmocka_unit_test(test_redirected_file_keeps_its_content),
        cmocka_unit_test(test_extension_of_another_format_is_refused),
        cmocka_unit_test(test_extension_selects_format_and_compression),
        cmocka_unit_test(test_repeated_option_is_refused)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
