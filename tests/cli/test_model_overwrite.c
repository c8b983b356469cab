/* A model file that is modified while the program or the library uses it. */
#include "support/speech_clips.h"

#include <senone/transcribe.h>

static const char *copy_model(void)
{
    require_speech_clip(YOUNG_MAN);
    senone_model *model = senone_model_open(nullptr, nullptr, nullptr);
    require(model);
    assert_int_equal(test_run("cat '%s' >m.senone", senone_model_describe(model).path).status, 0);
    senone_model_close(model);
    return test_get_path("m.senone");
}

/* Runs `modification` after the program has opened the model, and before any speech arrives: the
 * silence exceeds the pipe's capacity, so writing it blocks until the program reads. */
static test_result transcribe_after(const char *modification, const char *options)
{
    copy_model();
    return test_run("(head -c 200000 /dev/zero; %s; tail -c +45 %s) 2>/dev/null"
                    " | senone transcribe -q -j2 -m m.senone %s --raw 16000 -",
                    modification, require_speech_clip(YOUNG_MAN), options);
}

static void test_program_reports_overwritten_model(void **state)
{
    (void)state;
    const char *const modifications[] = {
        ": >m.senone", "yes | head -c $(wc -c <m.senone) | dd of=m.senone bs=1M conv=notrunc",
        "printf x | dd of=m.senone bs=1 seek=100000 conv=notrunc"};
    for (size_t i = 0; i < sizeof modifications / sizeof *modifications; i++) {
        const test_result result = transcribe_after(modifications[i], i == 2 ? "" : "--stream");
        assert_contains(result.err, "m.senone was modified while in use");
        assert_int_equal(result.status, 1);
        assert_string_equal(result.out, "");
    }
}

static void test_program_keeps_model_replaced_by_rename(void **state)
{
    (void)state;
    const test_result result = transcribe_after("echo new >new && mv new m.senone", "--stream");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "young man");
}

static void test_library_is_unaffected_by_default(void **state)
{
    (void)state;
    senone_error error;
    const char *path = copy_model();
    senone_model *model = senone_model_open(path, nullptr, &error);
    assert_ok(model, error);
    senone_model *mapped_model =
        senone_model_open(path, &(senone_model_options){.map_file = true}, &error);
    assert_ok(mapped_model && senone_model_check_file(mapped_model, &error), error);
    require(truncate(path, 0) == 0);

    assert_false(senone_model_check_file(mapped_model, &error));
    assert_int_equal(error.status, SENONE_ERROR_IO);
    senone_model_close(mapped_model);

    senone_decoder *decoder = senone_decoder_open(model, nullptr, &error);
    assert_ok(decoder, error);
    const senone_transcript *transcript =
        senone_transcribe_file(decoder, require_speech_clip(YOUNG_MAN), &error);
    assert_ok(transcript && senone_model_check_file(model, &error), error);
    assert_contains(transcript->text, "young man");
    senone_decoder_close(decoder);
    senone_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_program_reports_overwritten_model),
        cmocka_unit_test(test_program_keeps_model_replaced_by_rename),
        cmocka_unit_test(test_library_is_unaffected_by_default)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
