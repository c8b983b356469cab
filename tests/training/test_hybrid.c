/* Complete runs with a network, on Asterisk's prompts. Every WER is measured on held-out audio. */
#include "support/prompts.h"

/* The smallest network, for its minimum number of steps. */
static const char shortest_run[] = "--fast --neural --time-limit 0.001";

typedef struct {
    const char *path;
} interrupt_context;

static bool is_checkpoint_absent(void *context, const char *, double)
{
    return access(((const interrupt_context *)context)->path, F_OK) != 0;
}

static bool record_first_network_fraction(void *context, const char *stage, double fraction)
{
    double *first_fraction = context;
    if (*first_fraction < 0 && strstr(stage, "network"))
        *first_fraction = fraction;
    return true;
}

static senone_train_options get_shortest_run_options()
{
    senone_train_options options = senone_train_defaults();
    options.fast = options.neural = true;
    options.time_limit = 0.001;
    return options;
}

static void test_interrupted_run_on_one_thread_matches_run_on_two(void **)
{
    const char *corpus = write_short_prompts(44), *path = test_get_path("resumed");
    assert_success(test_run("senone train -j 2 %s %s -o uninterrupted", shortest_run, corpus));
    senone_train_options options = get_shortest_run_options();
    interrupt_context interrupt = {.path = test_get_path("resumed.checkpoint.network")};
    senone_error error;
    options.threads = 1;
    options.observer = (senone_observer){.progress = is_checkpoint_absent, .context = &interrupt};
    assert_false(senone_train(&corpus, 1, path, &options, nullptr, &error));
    assert_int_equal(error.status, SENONE_ERROR_CANCELLED);
    double first_fraction = -1;
    options.observer =
        (senone_observer){.progress = record_first_network_fraction, .context = &first_fraction};
    assert_ok(senone_train(&corpus, 1, path, &options, nullptr, &error), error);
    assert_true(first_fraction > 0.2);
    assert_success(test_run("cmp uninterrupted resumed >&2 && ! ls resumed.* >&2"));
}

static void test_undertrained_network_leaves_gmm_as_default(void **)
{
    const char *corpus = write_training_set(), *test_set = write_test_set();
    assert_success(test_run("senone train --fast %s -o plain", corpus));
    assert_contains(
        assert_success(test_run("senone train %s %s -o both", shortest_run, corpus)).err,
        "The default acoustic model is the GMM");
    assert_string_equal(assert_success(test_run("senone transcribe -m both %s", test_set)).out,
                        assert_success(test_run("senone transcribe -m plain %s", test_set)).out);
    const test_result rejected =
        test_run("senone transcribe -m plain --acoustic-model neural %s", test_set);
    assert_int_not_equal(rejected.status, 0);
    assert_contains(rejected.err, "no neural network");
    assert_contains(test_run("senone train --time-limit 5 %s -o none", corpus).err, "--neural");
}

static void test_network_decodes_files_streams_and_grammars(void **)
{
    const char *test_set = write_test_set(),
               *decode = "senone transcribe -m net --acoustic-model neural";
    assert_success(
        test_run("senone train --fast --neural --time-limit 0.1 --report report.html %s -o net",
                 write_training_set()));
    assert_near(measure_wer("net", test_set, "--acoustic-model neural --text test.txt"), 0, 0.25);
    assert_contains(test_read(test_get_path("report.html"), nullptr), "lattice-free MMI objective");

    const char *clip = test_format("%s/auth-thankyou.wav", sound_directory);
    test_write("thanks.gram", "#JSGF V1.0; grammar g; public <a> = thank you | goodbye | no more;");
    assert_contains(assert_success(test_run("%s --grammar thanks.gram %s", decode, clip)).out,
                    "thank you");
    assert_contains(
        assert_success(test_run("%s --stream --grammar thanks.gram %s", decode, clip)).out,
        "thank you");
    assert_contains(assert_success(test_run("%s --nbest 2 --format json %s", decode, clip)).out,
                    "\"alternatives\"");
    /* The clip lasts 0.96 s, so times that counted output frames would end before 0.33 s. */
    const double end = strtod(
        assert_success(
            test_run("%s --grammar thanks.gram --format ctm %s | awk 'END { print $3 + $4 }'",
                     decode, clip))
            .out,
        nullptr);
    assert_near(end, 0.8, 0.17);

    assert_success(test_run("senone adapt -m net %s -o adapted", write_training_set()));
    assert_near(measure_wer("adapted", test_set, "--acoustic-model neural --text test.txt"), 0,
                0.25);
}

static void test_single_short_utterance_trains_and_adapts_network(void **)
{
    const char *corpus = write_short_prompts(1);
    assert_success(test_run("senone train %s %s -o single", shortest_run, corpus));
    assert_success(test_run("senone adapt -m single %s -o single-adapted", corpus));
    assert_success(
        test_run("senone transcribe -m single-adapted --acoustic-model neural %s", corpus));
}

static bool shorten_audio_after_alignment(void *context, const char *stage, double)
{
    bool *is_shortened = context;
    if (!*is_shortened && strcmp(stage, "SI model") == 0)
        *is_shortened = test_run("sox original.wav changing.wav trim 0 0.4").status == 0;
    return true;
}

/* The network's features are computed in a second pass over the audio files. */
static void test_audio_that_changes_during_training_is_dropped(void **)
{
    assert_success(test_run("cp %s/auth-thankyou.wav original.wav && cp original.wav changing.wav "
                            "&& (cat %s; printf 'changing.wav\\tallison\\tThank you.\\n') "
                            "> changing.tsv",
                            sound_directory, write_short_prompts(12)));
    const char *corpus = test_get_path("changing.tsv");
    bool is_shortened = false;
    senone_train_options options = get_shortest_run_options();
    options.observer =
        (senone_observer){.progress = shorten_audio_after_alignment, .context = &is_shortened};
    static sn_training_run run;
    senone_error error;
    assert_ok(sn_train_model(&run, &corpus, 1, test_get_path("changing"), &options, &error), error);
    assert_true(is_shortened);
    size_t changed_count = 0;
    for (size_t i = 0; i < run.trainer.data.utterances.count; i++) {
        const char *drop_reason = run.trainer.data.utterances.items[i].drop_reason;
        changed_count += drop_reason && strstr(drop_reason, "the audio changed");
    }
    assert_int_equal(changed_count, 1);
    sn_training_run_free(&run);
}

static void test_two_ranks_train_same_network(void **)
{
    static rank_context ranks[2];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    for (uint32_t rank = 0; rank < 2; rank++) {
        rank_context *self = &ranks[rank];
        self->options = get_shortest_run_options();
        self->options.time_limit = 0.04; /* the shortest run ends within the warm-up */
        self->corpus = write_three_speaker_set();
        self->path = test_get_path("ranks");
        self->barrier = &barrier;
        self->other = &ranks[!rank];
        self->options.team =
            (senone_team){rank, 2, all_reduce_between_threads, broadcast_between_threads, self};
    }
    pthread_t second;
    require(pthread_create(&second, nullptr, train_rank, &ranks[1]) == 0);
    train_rank(&ranks[0]);
    pthread_join(second, nullptr);
    require(ranks[0].is_trained && ranks[1].is_trained);
    const sn_neural_network *first = &ranks[0].run.trainer.model.output.hybrid.acoustic.network;
    assert_memory_equal(first->weights,
                        ranks[1].run.trainer.model.output.hybrid.acoustic.network.weights,
                        first->layout.weight_count);
    const sn_training_progress *progress = &ranks[0].run.trainer.progress;
    assert_true(progress->learning_curve.items[progress->learning_curve.count - 1].cross_entropy
                > progress->learning_curve.items[0].cross_entropy + 0.5);
    for (uint32_t rank = 0; rank < 2; rank++)
        sn_training_run_free(&ranks[rank].run);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_interrupted_run_on_one_thread_matches_run_on_two),
        cmocka_unit_test(test_undertrained_network_leaves_gmm_as_default),
        cmocka_unit_test(test_network_decodes_files_streams_and_grammars),
        cmocka_unit_test(test_single_short_utterance_trains_and_adapts_network),
        cmocka_unit_test(test_audio_that_changes_during_training_is_dropped),
        cmocka_unit_test(test_two_ranks_train_same_network)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
