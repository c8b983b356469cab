/* Complete training runs on real speech: Asterisk's prompts from Debian, and AN4. Every WER is
 * measured on held-out speech, and every test creates all the files that it reads. */
#include "support/prompts.h"
#include "training/schedule.h"
#include "training/train.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* Compares the first and last iterations, because adjacent ones use different VTLP variants. */
static void assert_objective_increases(const sn_trainer *trainer, const char *stage)
{
    double first = NAN, last = NAN;
    for (size_t i = 0; i < trainer->progress.history.count; i++) {
        if (strcmp(trainer->progress.history.items[i].stage, stage) == 0) {
            last = trainer->progress.history.items[i].objective;
            first = isnan(first) ? last : first;
        }
    }
    assert_true(last > first);
}

/* The first run uses the library on one thread; the second uses the program on two threads, with
 * BLAS limited to one. */
static void test_mmi_objective_increases_and_model_is_independent_of_thread_count(void **state)
{
    (void)state;
    static sn_training_run run;
    const char *corpus = write_training_set();
    senone_train_options options = senone_train_defaults();
    options.threads = 1;
    senone_error error;
    assert_ok(sn_train_model(&run, &corpus, 1, test_get_path("serial.senone"), &options, &error),
              error);
    assert_true(run.summary.utterances >= 95
                && run.trainer.model.output.metadata.held_out_wer >= 0);
    assert_objective_increases(&run.trainer, "MMI of the SAT model");
    assert_objective_increases(&run.trainer, "MMI of the SI model");
    sn_training_run_free(&run);
    assert_success(
        test_run("OPENBLAS_NUM_THREADS=1 senone train -j 2 %s -o parallel.senone", corpus));
    assert_success(test_run("cmp serial.senone parallel.senone >&2"));
    assert_near(measure_test_set_wer("parallel.senone"), 0, 0.13);
}

/* The package has two different recordings of each of these sentences. The models are trained on
 * one and on three utterances, and must recognize most words of the other recordings. */
static void test_tiny_corpus_trains_usable_model(void **state)
{
    (void)state;
    const struct {
        const char *training_prompts, *test_prompts;
        double max_wer;
    } cases[] = {{"conf-muted", "confbridge-muted", 0.3},
                 {"conf-muted|please-try-again|confbridge-menu-exit-in",
                  "confbridge-muted|vm-pls-try-again|confbridge-menu-exit-out", 0.5}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        const char *training_set = write_manifest(
            "tiny-train.tsv", test_format("$1 ~ /^(%s)$/", cases[i].training_prompts));
        const char *test_set =
            write_manifest("tiny-test.tsv", test_format("$1 ~ /^(%s)$/", cases[i].test_prompts));
        assert_success(test_run("senone train %s -o tiny.senone", training_set));
        assert_near(measure_wer("tiny.senone", test_set, ""), 0, cases[i].max_wer);
    }
}

/* The text is large enough for a rescoring LM, which must be retained or replaced with its n-gram.
 */
static void test_text_lm_has_rescoring_model_and_weights_are_stored(void **state)
{
    (void)state;
    const char *corpus = write_training_set(), *test_set = write_test_set();
    assert_success(
        test_run("for i in $(seq 200); do cat test.txt; done > text && senone train %s "
                 "--fast --text text --trim-dict --lm-weight 12 --word-penalty -1 -o built.senone",
                 corpus));
    const char *info = assert_success(test_run("senone info built.senone")).out;
    assert_contains(info, "rescored with   c: c1 c2");
    assert_contains(info, "LM weight       12\nword penalty    -1\n");
    assert_near(measure_wer("built.senone", test_set, ""), 0, 0.21);
    assert_success(test_run("senone adapt %s -m built.senone -o kept.senone", corpus));
    assert_contains(assert_success(test_run("senone info kept.senone")).out, "rescored with");
    assert_success(test_run("senone adapt %s -m built.senone --text text -o new.senone", corpus));
    assert_null(strstr(assert_success(test_run("senone info new.senone")).out, "rescored with"));
    assert_int_equal(test_run("senone train %s --lm-weight 1 -o no.senone", corpus).status, 2);
}

static void test_links_are_trained_adapted_and_decoded(void **state)
{
    (void)state;
    const char *corpus = write_training_set();
    const char *const choices[] = {"full", "discriminative --link-count 1 --deltas"};
    for (size_t i = 0; i < SN_COUNT(choices); i++) {
        assert_success(test_run("senone train %s --links %s -o first.senone", corpus, choices[i]));
        assert_near(measure_test_set_wer("first.senone"), 0, 0.2);
        assert_success(test_run("senone adapt %s -m first.senone -o linked.senone", corpus));
        sn_model model;
        senone_error error;
        assert_ok(sn_model_open(&model, test_get_path("linked.senone"), &error), error);
        assert_non_null(model.acoustic.sat_scorer.residual_scorer);
        sn_model_close(&model);
        assert_near(measure_test_set_wer("linked.senone"), 0, 0.2);
    }
}

/* Writes two seconds of one sample value, in Sun AU format. */
static void write_constant_audio(const char *name, uint8_t byte)
{
    static uint8_t file[24 + 32000] = {'.', 's', 'n', 'd', 0, 0, 0,  24, 0xff, 0xff, 0xff, 0xff,
                                       0,   0,   0,   3,   0, 0, 31, 64, 0,    0,    0,    1};
    memset(file + 24, byte, sizeof file - 24);
    test_write_bytes(name, file, sizeof file);
}

static void assert_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_true(isfinite(values[i]));
}

static void assert_trains_finite_model(const char *corpus)
{
    static sn_training_run run;
    run = (sn_training_run){};
    const senone_train_options options = senone_train_defaults();
    senone_error error;
    assert_ok(sn_train_model(&run, &corpus, 1, test_get_path("flat.senone"), &options, &error),
              error);
    const sn_gmm_set *gmm_set = &run.trainer.model.gmm_set;
    for (size_t i = 0; i < run.trainer.progress.history.count; i++)
        assert_true(isfinite(run.trainer.progress.history.items[i].objective));
    assert_finite(gmm_set->natural_parameters,
                  (size_t)sn_gmm_set_get_component_count(gmm_set) * gmm_set->stride);
    assert_finite(run.trainer.model.basis.items,
                  run.trainer.model.output.acoustic.fmllr_basis.matrix_count
                      * (sn_fmllr_basis_get_stride(gmm_set->dim) + 1));
    sn_training_run_free(&run);
    const char *output =
        assert_success(test_run("senone transcribe -m flat.senone --format json %s", corpus)).out;
    assert_contains(output, "\"words\"");
    assert_null(strcasestr(output, "nan"));
}

static void test_silent_and_constant_audio_give_finite_models(void **state)
{
    (void)state;
    write_constant_audio("silent.au", 0);
    write_constant_audio("constant.au", 0x20);
    const char *rows = "silent.au\tnobody\thello there\nconstant.au\thum\tgood day\n";
    assert_trains_finite_model(
        test_write("flat.tsv", test_format("path\tspeaker\ttext\n%s", rows)));
    assert_trains_finite_model(test_write(
        "mixed.tsv", test_format("%s%s", test_read(write_short_prompts(3), nullptr), rows)));
}

static void test_unusable_corpus_reports_cause(void **state)
{
    (void)state;
    write_constant_audio("silent.au", 0);
    /* Two of these need more frames than the audio has. */
    const char *word = "pneumonoultramicroscopicsilicovolcanoconiosis";
    const char *const cases[][2] = {{"absent.wav\thello", "absent.wav"},
                                    {"silent.au\t...", "no words"},
                                    {test_format("silent.au\t%s %s", word, word), "align"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        test_write("bad.tsv", test_format("path\ttext\n%s\n", cases[i][0]));
        const test_result result = test_run("senone train bad.tsv -o bad.senone");
        assert_int_equal(result.status, 1);
        assert_contains(result.err, cases[i][1]);
        assert_int_not_equal(access(test_get_path("bad.senone"), F_OK), 0);
    }
}

static void test_invalid_entries_and_unverbalized_digits_are_reported(void **state)
{
    (void)state;
    write_constant_audio("silent.au", 0);
    test_write("junk.wav", "not audio");
    const char *rows = "absent.wav\tx\thello\njunk.wav\tx\tdial 911\nsilent.au\tx\t...\n";
    test_write("faulty.tsv", test_format("%s%s", test_read(write_short_prompts(3), nullptr), rows));
    const char *diagnostics =
        assert_success(test_run("senone train faulty.tsv --lang zu --fast -o faulty")).err;
    for (uint32_t line = 5; line <= 7; line++)
        assert_contains(diagnostics, test_format("faulty.tsv:%u: ", line));
    assert_contains(diagnostics, "digits stay as they are");
    assert_contains(diagnostics, "3 dropped");
}

static void test_small_dictionary_is_combined_with_graphemic_lexicon(void **state)
{
    (void)state;
    test_write("two.dict", "agent EY JH AH N T\nin IH N\n");
    const char *corpus = write_training_set();
    const char *diagnostics =
        assert_success(test_run("senone train %s --dict two.dict --fast -o two", corpus)).err;
    assert_contains(diagnostics, "use graphemes as phones");
    assert_contains(diagnostics, "0 dropped");
    assert_contains(assert_success(test_run("senone pronounce -m two agent")).out, "EY JH AH N T");
    assert_near(measure_test_set_wer("two"), 0, 0.18);
}

static void test_report_escapes_markup(void **state)
{
    (void)state;
    assert_success(
        test_run("awk '{ print (NR > 1 ? \"<img/src=\" NR \">\" : \"id\") \"\\t\" $0 (NR > 1 ? "
                 "\" <script>\" : \"\") }' %s > marked.tsv"
                 " && senone train marked.tsv -o marked --report marked.html",
                 write_short_prompts(3)));
    const char *page = test_read(test_get_path("marked.html"), nullptr);
    assert_contains(page, "&lt;img/src=2&gt;");
    assert_contains(page, "&lt;script&gt;");
    assert_true(!strstr(page, "<img") && !strstr(page, "<script"));
    assert_contains(page, "<circle");
    assert_int_equal(test_run("senone train marked.tsv -o marked --report marked.tsv").status, 2);
    assert_int_equal(test_run("senone train marked.tsv -o marked --report ./marked").status, 2);
}

typedef struct {
    const char *path; /* of the checkpoint */
    ino_t initial_inode;
    senone_error warning;
} interrupt_context;

static ino_t get_inode(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static bool is_checkpoint_unchanged(void *context, const char *stage, double fraction)
{
    (void)stage, (void)fraction;
    const interrupt_context *stop = context;
    return get_inode(stop->path) == stop->initial_inode;
}

static void record_warning(void *context, const char *message)
{
    sn_error_set(&((interrupt_context *)context)->warning, SENONE_OK, "%s", message);
}

/* Trains `model_name` for one more stage, and returns true if that completes it. */
static bool train_one_stage(const char *corpus, const char *model_name,
                            senone_train_options options, uint32_t *resumed_stage_count,
                            const char **warning)
{
    interrupt_context stop = {.path = test_get_path(test_format("%s.checkpoint", model_name))};
    stop.initial_inode = get_inode(stop.path);
    options.observer = (senone_observer){is_checkpoint_unchanged, record_warning, &stop};
    senone_train_summary summary;
    senone_error error;
    const bool done =
        senone_train(&corpus, 1, test_get_path(model_name), &options, &summary, &error);
    assert_ok(done || error.status == SENONE_ERROR_CANCELLED, error);
    *resumed_stage_count = summary.stages_resumed;
    *warning = test_format("%s", stop.warning.message);
    return done;
}

/* The memory limit of 1 MB also moves the alignments and transforms to disk. */
static void test_resuming_after_every_stage_gives_identical_model(void **state)
{
    (void)state;
    senone_train_options options = senone_train_defaults();
    options.memory = 1;
    const char *corpus = write_short_prompts(44), *warning;
    assert_success(test_run("senone train %s -o uninterrupted", corpus));
    uint32_t run_count = 0, resumed_stage_count = 0;
    for (; !train_one_stage(corpus, "resumed", options, &resumed_stage_count, &warning);
         run_count++)
        assert_in_range(resumed_stage_count, run_count, SN_STAGE_COUNT - 1);
    assert_true(run_count >= SN_STAGE_COUNT / 2 && resumed_stage_count >= run_count);
    assert_success(test_run("cmp uninterrupted resumed >&2 && ! ls resumed.* >&2"));
}

static void test_stale_or_corrupt_checkpoint_is_ignored(void **state)
{
    (void)state;
    assert_success(test_run(
        "sed 's|^[^\t]*/|own/|' %s > own.tsv && mkdir own && cp $(cut -f1 %s | tail -n +2) own",
        write_short_prompts(3), write_short_prompts(3)));
    const char *const changes[][2] = {
        {"sed -i '2s/$/ too/' own.tsv", "other inputs"},
        {"set -- own/*; printf xxxxxxxx | dd of=$1 bs=1 seek=6000 conv=notrunc", "other inputs"},
        {"truncate -s -1 stale.checkpoint", "corrupt"},
        {"printf xxxxxxxx | dd of=stale.checkpoint bs=1 seek=9000 conv=notrunc", "corrupt"},
        {"printf x | dd of=stale.checkpoint bs=1 seek=$(($(wc -c < stale.checkpoint) - 9)) "
         "conv=notrunc",
         "corrupt"},
        {"true", "other inputs or options"}};
    senone_train_options options = senone_train_defaults();
    const char *corpus = test_get_path("own.tsv"), *warning;
    uint32_t resumed_stage_count;
    assert_false(train_one_stage(corpus, "stale", options, &resumed_stage_count, &warning));
    for (size_t i = 0; i < SN_COUNT(changes); i++) {
        assert_success(test_run("%s", changes[i][0]));
        options.fast = i + 1 == SN_COUNT(changes);
        assert_false(train_one_stage(corpus, "stale", options, &resumed_stage_count, &warning));
        assert_int_equal(resumed_stage_count, 0);
        assert_contains(warning, changes[i][1]);
    }
}

/* Copies the 8 kHz WAV files of `manifest` with a header that states 5600 Hz, which scales their
 * speed and pitch by 0.7, and lists the copies in `output_name`. */
static void write_slowed_corpus(const char *manifest, const char *output_name)
{
    static const uint8_t rate_fields[] = {0xe0, 0x15, 0, 0, 0xc0, 0x2b, 0, 0}; /* 5600, 11200 */
    test_write_bytes("rate_fields", rate_fields, sizeof rate_fields);
    assert_success(test_run(
        "mkdir -p slow && for f in $(cut -f1 %s | tail -n +2); do "
        "{ head -c 24 $f && cat rate_fields && tail -c +33 $f; } > slow/${f##*/} || exit; done"
        " && sed 's|^[^\t]*/|slow/|' %s > %s",
        manifest, manifest, output_name));
}

static void test_adaptation_reduces_wer_on_changed_speaker(void **state)
{
    (void)state;
    const char *corpus = write_training_set();
    assert_success(test_run("senone train %s -o base.senone", corpus));
    write_slowed_corpus(corpus, "slow-train.tsv");
    write_slowed_corpus(write_test_set(), "slow-test.tsv");
    test_write("new.dict", "abed\n");
    assert_success(
        test_run("senone adapt slow-train.tsv -m base.senone --dict new.dict -o slow.senone"));
    assert_true(measure_wer("base.senone", "slow-test.tsv", "--text test.txt") > 0.5);
    assert_near(measure_wer("slow.senone", "slow-test.tsv", "--text test.txt"), 0, 0.2);
    assert_int_equal(test_run("senone adapt slow-train.tsv -m base.senone -o base.senone").status,
                     2);
}

/* A missing all-reduce would leave the ranks with different Gaussians. */
static void test_two_ranks_agree_and_match_single_process(void **state)
{
    (void)state;
    static rank_context ranks[3]; /* the last is the single-process run */
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    const char *corpus = write_three_speaker_set();
    for (uint32_t rank = 0; rank < 3; rank++) {
        rank_context *self = &ranks[rank];
        self->options = senone_train_defaults();
        self->corpus = corpus;
        self->path = test_get_path("team");
        self->barrier = &barrier;
        self->other = &ranks[!rank];
        if (rank < 2)
            self->options.team =
                (senone_team){rank, 2, all_reduce_between_threads, broadcast_between_threads, self};
    }
    train_rank(&ranks[2]);
    pthread_t second;
    require(pthread_create(&second, nullptr, train_rank, &ranks[1]) == 0);
    train_rank(&ranks[0]);
    pthread_join(second, nullptr);
    require(ranks[0].is_trained && ranks[1].is_trained && ranks[2].is_trained);
    const sn_trainer *a = &ranks[0].run.trainer, *b = &ranks[1].run.trainer,
                     *single_process = &ranks[2].run.trainer;
    assert_true(a->data.utterances.items->is_remote != b->data.utterances.items->is_remote);
    assert_memory_equal(a->model.gmm_set.means, b->model.gmm_set.means,
                        (size_t)sn_gmm_set_get_component_count(&a->model.gmm_set)
                            * a->model.gmm_set.dim * sizeof(float));
    assert_memory_equal(a->model.basis.items, b->model.basis.items,
                        sn_fmllr_basis_get_stride(a->model.gmm_set.dim) * sizeof(float));
    assert_int_equal(sn_trainer_compute_fingerprint(a), sn_trainer_compute_fingerprint(b));
    assert_near(a->model.output.metadata.held_out_wer, b->model.output.metadata.held_out_wer, 0);
    for (size_t i = 0; i < 6; i++) /* in later iterations, rounding may change a split */
        assert_near(a->progress.history.items[i].objective,
                    single_process->progress.history.items[i].objective, 0.01);
    assert_near(measure_test_set_wer("team"), 0, 0.16);
    for (uint32_t rank = 0; rank < 3; rank++)
        sn_training_run_free(&ranks[rank].run);
}

static void test_mpirun_partitions_work_and_propagates_failure(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* Open MPI leaks */
#endif
    if (test_run("mpirun --version | grep -q 'Open MPI' && test -f $(command -v senone)-mpi.so")
            .status
        != 0)
        skip();
    const char *corpus = write_three_speaker_set();
    const char *launch = "mpirun --allow-run-as-root --oversubscribe --mca btl self,tcp --mca "
                         "btl_tcp_if_include lo --mca oob_tcp_if_include lo";
    assert_success(test_run("%s -n 2 senone train %s --fast -o mpi", launch, corpus));
    const char *command = test_format("senone transcribe -m mpi --nbest 2 %s", corpus);
    assert_string_equal(assert_success(test_run("%s -n 2 %s", launch, command)).out,
                        assert_success(test_run("%s", command)).out);
    const test_result failed = test_run(
        "%s -n 1 senone train absent.tsv -o no : -n 1 senone train %s -o no", launch, corpus);
    assert_int_equal(failed.status, 1);
    assert_contains(failed.err, "absent.tsv");
}

static void test_an4_wer_is_within_bound(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* takes minutes, and covers no code that the other tests do not */
#endif
    const char *manifest_directory = test_require_shared_path("data/an4/etc");
    assert_success(
        test_run("senone train %s/an4_train.fileids --dict %s/an4.dic --lm %s/an4.lm -o an4",
                 manifest_directory, manifest_directory, manifest_directory));
    /* The measured WER is 5.6%. */
    assert_near(measure_wer("an4", test_format("%s/an4_test.fileids", manifest_directory), ""), 0,
                0.065);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mmi_objective_increases_and_model_is_independent_of_thread_count),
        cmocka_unit_test(test_text_lm_has_rescoring_model_and_weights_are_stored),
        cmocka_unit_test(test_links_are_trained_adapted_and_decoded),
        cmocka_unit_test(test_tiny_corpus_trains_usable_model),
        cmocka_unit_test(test_silent_and_constant_audio_give_finite_models),
        cmocka_unit_test(test_unusable_corpus_reports_cause),
        cmocka_unit_test(test_invalid_entries_and_unverbalized_digits_are_reported),
        cmocka_unit_test(test_small_dictionary_is_combined_with_graphemic_lexicon),
        cmocka_unit_test(test_report_escapes_markup),
        cmocka_unit_test(test_resuming_after_every_stage_gives_identical_model),
        cmocka_unit_test(test_stale_or_corrupt_checkpoint_is_ignored),
        cmocka_unit_test(test_adaptation_reduces_wer_on_changed_speaker),
        cmocka_unit_test(test_two_ranks_agree_and_match_single_process),
        cmocka_unit_test(test_mpirun_partitions_work_and_propagates_failure),
        cmocka_unit_test(test_an4_wer_is_within_bound),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
