/* The libraries, examples and packaging of the build tree. .ci/install.sh checks them installed. */
#include "api/clips.h"

#include <string.h>

static const char *get_build_path(const char *name)
{
    const char *program = TEST_PROGRAM;
    return test_format("'%.*s/%s'", (int)(strrchr(program, '/') - program), program, name);
}

static const char *get_command_output(const char *command)
{
    const test_result result = test_run("%s", command);
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    return result.out;
}

/* A sanitized library links and loads only in a sanitized program. */
static void skip_if_sanitized(void)
{
    if (test_run("nm %s | grep -q '__[at]san_init'", get_build_path("libsenone.a")).status == 0)
        skip();
}

static const char *get_exported_symbols(const char *table, const char *library)
{
    return get_command_output(
        test_format("nm --defined-only %s %s | awk 'NF == 3 { print $3 }' | sort", table,
                    get_build_path(library)));
}

static void test_library_exports_match_headers(void **state)
{
    (void)state;
    const char *declared = get_command_output(
        "cat '" TEST_SOURCE_DIR "'/include/senone/*.h | grep -v '^#' | tr -d '\\n'"
        " | grep -o 'SENONE_API[^(]*' | grep -o 'senone_[a-z0-9_]*$' | sort");
    assert_contains(declared, "senone_model_open\n");
    assert_string_equal(get_exported_symbols("-D", "libsenone.so"), declared);
    assert_string_equal(get_exported_symbols("-g", "libsenone.a"), declared);
}

static void test_umbrella_header_includes_all_headers(void **state)
{
    (void)state;
    assert_string_equal(
        get_command_output("sed -n 's/^#include <\\(.*\\)>/\\1/p' '" TEST_SOURCE_DIR
                           "/include/senone.h'"),
        get_command_output("cd '" TEST_SOURCE_DIR "/include' && LC_ALL=C ls senone/*.h"));
}

static void test_header_example_matches_cli(void **state)
{
    (void)state;
    skip_if_sanitized();
    const char *clip = require_clip(CLIP_YOUNG_MAN);
    get_command_output(
        test_format("sed -n 's/^ \\*     //p' '%s/include/senone.h' >example.c && "
                    "cc -Wall -Wextra -I'%s/include' example.c -L%s -lsenone -o example",
                    TEST_SOURCE_DIR, TEST_SOURCE_DIR, get_build_path("")));
    assert_string_equal(get_command_output(test_format("LD_LIBRARY_PATH=%s ./example %s",
                                                       get_build_path(""), clip)),
                        get_command_output(test_format("senone transcribe -q %s", clip)));
}

static void check_example(const char *example)
{
    const char *clip = require_clip(CLIP_YOUNG_MAN);
    const char *expected = get_command_output(test_format(
        "senone transcribe -q %s && senone transcribe -q %s --format ctm | awk '{print $3, $5}'",
        clip, clip));
    assert_contains(expected, "young man");
    const char *words = get_command_output(
        test_format("%s %s | awk 'NR == 1 { print } NR > 1 { print $1, $3 }'", example, clip));
    assert_string_equal(words, expected);

    const test_result missing = test_run("%s missing.wav", example);
    assert_int_equal(missing.status, 1);
    assert_contains(missing.err, "missing.wav");
}

static void test_c_example_matches_cli(void **state)
{
    (void)state;
    check_example(get_build_path("examples/transcribe"));
    check_example(get_build_path("examples/transcribe_static"));
}

static void test_python_example_matches_cli(void **state)
{
    (void)state;
    skip_if_sanitized();
    check_example(test_format("LD_LIBRARY_PATH=%s python3 '%s/examples/transcribe.py'",
                              get_build_path(""), TEST_SOURCE_DIR));
}

static void test_relocated_program_finds_relocated_model(void **state)
{
    (void)state;
    test_write("prefix/share/senone/english.senone", "the one in the prefix");
    get_command_output("mkdir prefix/bin && cp '" TEST_PROGRAM
                       "' prefix/bin && ln -s prefix/bin/senone link");
    assert_contains(test_run("./link info").err, "/prefix/share/senone/english.senone: not a");
    assert_contains(test_run("SENONE_MODEL=mine.senone ./link info").err, "mine.senone");
}

static const char *get_completions(const char *words)
{
    return get_command_output(test_format(
        "bash -c '. \"$0\"; COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1)); "
        "_senone senone \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo \"${COMPREPLY[*]}\"' "
        "'%s/packaging/completion.bash' senone %s",
        TEST_SOURCE_DIR, words));
}

static void test_bash_completes_commands_and_options(void **state)
{
    (void)state;
    assert_string_equal(get_completions("tra"), "train transcribe\n");
    assert_string_equal(get_completions("hmm d"), "decode draw\n");
    assert_string_equal(get_completions("transcribe a.wav --gra"), "--grammar\n");
    assert_string_equal(get_completions("train --out"), "--output\n");
    assert_string_equal(get_completions("transcribe ''"), "\n"); /* left to file names */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_library_exports_match_headers),
        cmocka_unit_test(test_umbrella_header_includes_all_headers),
        cmocka_unit_test(test_header_example_matches_cli),
        cmocka_unit_test(test_c_example_matches_cli),
        cmocka_unit_test(test_python_example_matches_cli),
        cmocka_unit_test(test_relocated_program_finds_relocated_model),
        cmocka_unit_test(test_bash_completes_commands_and_options)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
