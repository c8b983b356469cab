/* Old and malformed models, resource failures and out-of-range options. */
#include "support/support.h"

#include "model/model.h"

#define FIXTURES TEST_SOURCE_DIR "/tests/fixtures/"
#define TRANSCRIBE "senone transcribe -q -m m.senone "

static int set_up(void **state)
{
    (void)state;
    test_write("list.tsv", "path\tspeaker\ttext\nseven.wav\ta\tseven\nmonday.wav\ta\tmonday\n");
    test_write("ref.txt", "seven seven\nmonday monday\n");
    test_write("words.txt", "seven\n");
    test_write("new.dict", "heaven\n");
    return test_run("cp '%s'*.wav . && cp '%sformat-1.senone' m.senone && cp '%s'/weather.* .",
                    FIXTURES, FIXTURES, TEST_SOURCE_DIR "/docs/examples")
        .status;
}

static void test_format_1_model_loads_and_decodes(void **state)
{
    (void)state;
    sn_model model;
    senone_error error;
    assert_ok(sn_model_open(&model, FIXTURES "format-1.senone", &error), error);
    assert_int_equal(model.acoustic.feature_config->mfcc.sample_rate, 8000);
    assert_int_equal(model.acoustic.tying.state_count, 113);
    assert_int_equal(model.acoustic.fmllr_basis.matrix_count, 2);
    assert_int_equal(model.graph.summary.word_count, 95);
    assert_string_equal(model.metadata.language, "en");
    sn_model_close(&model);
    assert_string_equal(test_run(TRANSCRIBE "list.tsv").out, "seven seven\nmonday monday\n");
    assert_string_equal(test_run(TRANSCRIBE "--fast seven.wav").out, "seven\n");
    assert_string_equal(test_run("senone pronounce -m m.senone seven nines").out,
                        "seven S EH V AH N\nnines N AY N Z\n");
}

/* Sets `width` bytes at `offset` in every `stride` bytes of a section. */
typedef struct {
    const char *section;
    size_t offset, stride, width;
    uint64_t value;
} section_patch;

/* Writes patched.senone: the fixture model with `patch` applied and valid checksums. */
static void write_patched_model(section_patch patch)
{
    sn_container file;
    sn_container_writer writer = {};
    senone_error error;
    assert_ok(sn_container_open(&file, FIXTURES "format-1.senone", &error), error);
    for (uint32_t i = 0; i < file.section_count; i++) {
        const sn_section *section = &file.sections[i];
        uint8_t *bytes =
            sn_arena_copy(&writer.copies, file.bytes + section->offset, section->size, 1);
        require(bytes);
        if (strcmp(section->name, patch.section) == 0)
            for (size_t position = patch.offset; position + patch.width <= section->size;
                 position += patch.stride)
                memcpy(bytes + position, &patch.value, patch.width);
        const char *dot = strchr(section->name, '.');
        sn_container_add(&writer, test_format("%.*s", (int)(dot - section->name), section->name),
                         dot + 1, bytes, section->size, 1);
    }
    assert_ok(sn_container_write(&writer, test_get_path("patched.senone"), &error), error);
    sn_container_close(&file);
}

enum { NAN_BITS = 0x7fc00000, HUGE_BITS = 0x7f000000, LARGE_BITS = 0x4e000000 /* 2^29 */ };
#define FIELD(type, field) offsetof(type, field), sizeof(type), sizeof(((type *)0)->field)
#define PROJECTION offsetof(sn_feature_config, projection.offset), sizeof(float), sizeof(float)

static void test_malformed_models_are_rejected(void **state)
{
    (void)state;
    const section_patch patches[] = {
        {"acoustic.features", PROJECTION, NAN_BITS},
        {"acoustic.features", PROJECTION, HUGE_BITS},
        {"acoustic.features", FIELD(sn_feature_config, prior_mean[1]), NAN_BITS},
        {"adapted.range", 0, 4, 4, NAN_BITS},
        {"graph.endings", FIELD(sn_fanout_hmm, right_contexts.bits[0]), UINT64_MAX},
        {"graph.tree", FIELD(sn_tree_node, first_child), 1},
        {"graph.states", FIELD(sn_graph_state, backoff_state), 0},
        {"tying.nodes", FIELD(sn_tying_node, kind), SN_QUESTION_LEFT},
    };
    for (size_t i = 0; i < SN_COUNT(patches); i++) {
        write_patched_model(patches[i]);
        const test_result result = test_run("senone info patched.senone");
        assert_int_equal(result.status, 1);
        assert_contains(result.err, "corrupt");
    }
}

static void test_extreme_model_values_do_not_crash(void **state)
{
    (void)state;
    const section_patch patches[] = {
        {"acoustic.features", PROJECTION, LARGE_BITS},
        {"acoustic.basis", 0, 4, 4, NAN_BITS},
        {"acoustic.basis", 0, 4, 4, HUGE_BITS},
        {"acoustic.basis_inertia", 0, 4, 4, HUGE_BITS | 1u << 31},
        {"acoustic.leave_cost", 0, 2, 2, 0x8000},
        {"adapted.rows", 0, 4, 4, 0x7fff7fff},
        {"adapted.rows", 0, 4, 4, 0x80008000},
        {"graph.hmms", FIELD(sn_phone_hmm, transition_cost), 0x8000},
        {"graph.endings", FIELD(sn_fanout_hmm, hmm.transition_cost), 0x8000},
        {"graph.endings", FIELD(sn_fanout_hmm, hmm.transition_cost), 0x7fff},
        {"graph.states", FIELD(sn_graph_state, backoff_cost), 0x8000},
        {"graph.tree", FIELD(sn_tree_node, end_rank), UINT32_MAX},
        {"graph.tree", FIELD(sn_tree_node, phone), SN_SILENCE},
        {"graph.arcs", 0, sizeof(sn_graph_arc), 2, 0},
        {"graph.summary", FIELD(sn_graph_summary, order), 0},
    };
    for (size_t i = 0; i < SN_COUNT(patches); i++) {
        write_patched_model(patches[i]);
        const test_result result = test_run("timeout 600 senone transcribe -qj1 -m patched.senone "
                                            "list.tsv --nbest 2 --dict new.dict");
        assert_in_range(result.status, 0, 2);
        assert_null(strstr(result.err, "Sanitizer"));
        assert_null(strstr(result.err, "runtime error"));
    }
}

static const char *const output_commands[] = {
    (TRANSCRIBE "list.tsv --format json"),
    "senone align -q -m m.senone list.tsv",
    "senone features seven.wav",
    "senone score list.tsv ref.txt",
    "senone lm train -q ref.txt",
    "senone hmm train -q weather.json weather.txt",
    "senone adapt -q -m m.senone list.tsv",
};

static void test_write_failure_preserves_existing_output(void **state)
{
    (void)state;
    for (size_t i = 0; i < SN_COUNT(output_commands); i++) {
        const char *output_path = test_write("full/out", "old");
        const test_result result =
            test_run("(ulimit -f 0; %s -o full/out; echo status $?) 2>&1 | cat; ls -A full >&2",
                     output_commands[i]);
        assert_contains(result.out, "File too large");
        assert_contains(result.out, "status 1");
        assert_string_equal(result.err, "out\n");
        assert_string_equal(test_read(output_path, nullptr), "old");
    }
    const test_result result = test_run(TRANSCRIBE "seven.wav >/dev/full");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "No space");
}

/* After more than the pipe's capacity has been sent, the output is open and partly written. */
static void test_sigkill_preserves_existing_output(void **state)
{
    (void)state;
    const char *output_path = test_write("killed/out", "old");
    const test_result result =
        test_run("mkfifo pipe; senone features --raw 8000 - -o killed/out <pipe & exec 3>pipe;"
                 "head -c 2000000 /dev/zero >&3; kill -9 $!; wait $!; echo $?; ls -A killed");
    assert_string_equal(result.out, "137\nout\n");
    assert_string_equal(test_read(output_path, nullptr), "old");
}

static void test_input_path_is_rejected_as_output(void **state)
{
    (void)state;
    /* Symbolic links, because an audio extension is rejected before the check under test. */
    assert_int_equal(test_run("ln -s seven.wav seven.out && ln -s monday.wav monday.out").status,
                     0);
    const char *const commands[] = {
        (TRANSCRIBE "list.tsv -o monday.out"),
        (TRANSCRIBE "seven.wav -o ./model.out"),
        "senone align -m m.senone seven.wav words.txt --format json -o words.txt",
        "senone align -m m.senone list.tsv -o model.out",
        "senone features seven.wav -o seven.out",
        "senone score list.tsv ref.txt -o list.out",
        "senone lm train ref.txt -o ref.txt",
        "senone hmm train weather.json weather.txt -o weather.json",
        "senone hmm decode weather.json -o weather.txt <weather.txt",
        "senone train list.tsv -o list.out",
        "senone adapt -m m.senone list.tsv -o m.senone",
    };
    /* Under their own names, these inputs would be refused for their extensions first. */
    assert_int_equal(test_run("ln -s m.senone model.out && ln -s list.tsv list.out").status, 0);
    for (size_t i = 0; i < SN_COUNT(commands); i++) {
        const test_result result = test_run("%s", commands[i]);
        assert_contains(result.err, "both an input and the output");
        assert_int_equal(result.status, 2);
    }
}

static void skip_if_sanitized(void)
{
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
    skip(); /* sanitizers reserve terabytes of address space */
#endif
}

static test_result run_with_memory_limit(int megabytes, const char *command)
{
    return test_run("ulimit -v %d; timeout 600 %s -j2 -o limited.out", megabytes << 10, command);
}

static void assert_out_of_memory(test_result result)
{
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "out of memory");
}

static void test_commands_run_within_memory_limit(void **state)
{
    (void)state;
    skip_if_sanitized();
    for (size_t i = 0; i < SN_COUNT(output_commands); i++) {
        const test_result result = run_with_memory_limit(100, output_commands[i]);
        assert_string_equal(result.err, "");
        assert_int_equal(result.status, 0);
    }
}

/* A 20 MB string, such as audio embedded in a manifest, takes over 160 MB to parse, so allocation
 * fails in the middle of the token. */
static void test_allocation_failure_in_json_string_is_reported(void **state)
{
    (void)state;
    skip_if_sanitized();
    const char *end = "head -c 20000000 /dev/zero | tr '\\0' x; echo '\"}'";
    test_write("long.json", "{\"states\": 1, \"emissions\": \"observed\", \"comment\": \"");
    test_write("long.jsonl", "{\"id\": \"seven\", \"text\": \"seven\", \"bytes\": \"");
    assert_int_equal(test_run("(%s) | tee -a long.json >>long.jsonl", end).status, 0);
    for (int megabytes = 100; megabytes <= 120; megabytes += 20) {
        assert_out_of_memory(run_with_memory_limit(megabytes, "senone hmm draw long.json"));
        assert_out_of_memory(run_with_memory_limit(megabytes, "senone score ref.txt long.jsonl"));
    }
}

static void test_output_is_independent_of_batch_and_thread_count(void **state)
{
    (void)state;
    const char *expected = test_run(TRANSCRIBE "-j1 --format json monday.wav").out;
    assert_contains(expected, "\"text\": \"monday\"");
    assert_contains(test_run(TRANSCRIBE "-j1 --format json seven.wav monday.wav").out, expected);
    assert_contains(test_run(TRANSCRIBE "-j9999 --format json seven.wav monday.wav").out, expected);
}

static void test_option_ranges_are_enforced(void **state)
{
    (void)state;
    const char *const valid_options[] = {"--beam 6", "--beam 20", "--lm-weight 5", "--lm-weight 40",
                                         "-j0"};
    for (size_t i = 0; i < SN_COUNT(valid_options); i++)
        assert_string_equal(test_run(TRANSCRIBE "seven.wav %s", valid_options[i]).out, "seven\n");
    const char *const invalid_options[] = {
        "--beam 0.1",      "--beam 5",        "--beam 1000",  "--beam inf", "--beam nan",
        "--lm-weight 0.1", "--lm-weight inf", "--nbest 1001", "--raw 999",  "--raw 768001"};
    for (size_t i = 0; i < SN_COUNT(invalid_options); i++)
        assert_int_equal(test_run(TRANSCRIBE "seven.wav %s", invalid_options[i]).status, 2);
    assert_contains(test_run(TRANSCRIBE "seven.wav --beam 5.5").err, "5.500; expected 6 to 20");
    assert_contains(test_run(TRANSCRIBE "seven.wav --word-penalty -21").err,
                    "-21.000; expected -20 to 20");
    assert_contains(test_run(TRANSCRIBE "seven.wav --nbest 1001").err,
                    "1001; expected at most 1000");
    assert_contains(test_run("senone lm train ref.txt --order 99 -o x.arpa").err, "16");
    assert_contains(test_run("senone train list.tsv --order 99 -o x.senone").err, "16");
}

static void test_common_file_variants_are_parsed_or_diagnosed(void **state)
{
    (void)state;
    test_write("ref.csv", "id,text\nu1,\"Seven, then eight\"\nu2,\n");
    test_write("hyp.txt", "u2\nu1 seven ten eight\n");
    assert_contains(test_run("senone score ref.csv hyp.txt").out, "1 errors in 3 words");

    test_write("titled.dict", "My words\nWord\tIPA\nheaven\tEH V AH N\n");
    assert_contains(test_run("senone train list.tsv --dict titled.dict -o x.senone").err,
                    "titled.dict:2: a title");

    test_write("latin.txt", "caf\xe9\n");
    const char *message = test_run("senone hmm decode weather.json latin.txt").err;
    assert_contains(message, "save it as UTF-8");
    assert_null(strstr(message, "--encoding"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_format_1_model_loads_and_decodes),
        cmocka_unit_test(test_malformed_models_are_rejected),
        cmocka_unit_test(test_extreme_model_values_do_not_crash),
        cmocka_unit_test(test_write_failure_preserves_existing_output),
        cmocka_unit_test(test_sigkill_preserves_existing_output),
        cmocka_unit_test(test_input_path_is_rejected_as_output),
        cmocka_unit_test(test_commands_run_within_memory_limit),
        cmocka_unit_test(test_allocation_failure_in_json_string_is_reported),
        cmocka_unit_test(test_output_is_independent_of_batch_and_thread_count),
        cmocka_unit_test(test_option_ranges_are_enforced),
        cmocka_unit_test(test_common_file_variants_are_parsed_or_diagnosed),
    };
    return cmocka_run_group_tests(tests, set_up, nullptr);
}
