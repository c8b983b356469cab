/* Decoders and streams, on samples in memory. */
#include "base/random.h"
#include "recognizer/transcript_builder.h"
#include "support/speech_clips.h"

#include <senone/transcribe.h>

enum { RATE = 16000 };

static _Thread_local size_t allocation_count;

#if defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

/* The C library and the sanitizers determine these reserved names and their parameters. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
#define INTERPOSED __attribute__((visibility("default")))
#if SANITIZED
INTERPOSED void __sanitizer_malloc_hook(const volatile void *block, size_t size);
void __sanitizer_malloc_hook(const volatile void *block, size_t size)
{
    (void)block, (void)size;
    allocation_count++;
}
#else
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

INTERPOSED void *malloc(size_t size)
{
    allocation_count++;
    return __libc_malloc(size);
}

INTERPOSED void *calloc(size_t count, size_t size)
{
    allocation_count++;
    return __libc_calloc(count, size);
}

INTERPOSED void *realloc(void *block, size_t size)
{
    allocation_count++;
    return __libc_realloc(block, size);
}
#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)

static void add_clip(sn_floats *audio, const char *name, uint32_t rate)
{
    senone_error error;
    sn_audio *file =
        sn_audio_open(&(sn_audio_source){.path = require_speech_clip(name)}, rate, &error);
    assert_ok(file, error);
    for (size_t count = 1; count > 0; audio->count += count) {
        require(SN_RESERVE(*audio, audio->count + rate));
        assert_ok(sn_audio_read(file, audio->items + audio->count, rate, &count, &error), error);
    }
    sn_audio_close(file);
}

/* A level of 0 is digital silence. */
static void add_noise(sn_floats *audio, size_t count, double level)
{
    sn_random random = {audio->count};
    for (size_t i = 0; i < count; i++)
        require(SN_PUSH(*audio, (float)(level * sn_random_normal(&random))));
}

static senone_model *open_model(bool use_bundled_lm)
{
    require_speech_clip(YOUNG_MAN);
    senone_error error;
    const senone_model_options options = {.text =
                                              use_bundled_lm ? nullptr : write_clip_transcripts()};
    senone_model *model = senone_model_open(nullptr, &options, &error);
    assert_ok(model, error);
    return model;
}

static senone_decoder *open_decoder(const senone_model *model, uint32_t thread_count)
{
    senone_error error;
    senone_transcribe_options options = senone_transcribe_defaults();
    options.threads = thread_count;
    senone_decoder *decoder = senone_decoder_open(model, &options, &error);
    assert_ok(decoder, error);
    return decoder;
}

static const senone_transcript *transcribe_samples(senone_decoder *decoder, sn_floats audio,
                                                   uint32_t rate)
{
    senone_error error;
    const senone_transcript *transcript =
        senone_transcribe_samples(decoder, audio.items, audio.count, rate, &error);
    assert_ok(transcript, error);
    return transcript;
}

/* Formats each word with its confidence and its times minus `delay`. */
static const char *format_words(const senone_transcript *transcript, double delay)
{
    const char *text = "";
    for (const senone_word *word = transcript->words;
         word < transcript->words + transcript->word_count; word++)
        text = test_format("%s%s %.2f %.2f %.2f, ", text, word->word, word->start - delay,
                           word->end - delay, word->confidence);
    return text;
}

static void test_samples_match_file_regardless_of_decoder_history(void **state)
{
    (void)state;
    senone_model *model = open_model(true);
    senone_decoder *decoder = open_decoder(model, 1);
    SN_AUTO_ARRAY sn_floats audio = {};
    SN_AUTO_ARRAY sn_floats other = {};
    add_clip(&audio, AMIABLE, RATE);
    add_clip(&other, YOUNG_MAN, 44100);
    const char *first = format_words(transcribe_samples(decoder, audio, RATE), 0);
    assert_contains(first, "might");
    assert_contains(transcribe_samples(decoder, other, 44100)->text, "young man");
    senone_error error;
    const senone_transcript *transcript =
        senone_transcribe_file(decoder, require_speech_clip(AMIABLE), &error);
    assert_ok(transcript, error);
    assert_string_equal(format_words(transcript, 0), first);
    assert_near(transcript->duration, (double)audio.count / RATE, 1e-9);

    assert_string_equal(transcribe_samples(decoder, (sn_floats){}, RATE)->text, "");
    assert_null(senone_transcribe_samples(decoder, audio.items, audio.count, 0, &error));
    assert_null(senone_transcribe_file(decoder, "absent.wav", &error));
    assert_contains(error.message, "absent.wav");
    senone_decoder_close(decoder);
    senone_model_close(model);
}

static void test_silence_and_noise_do_not_change_words_or_times(void **state)
{
    (void)state;
    senone_model *model = open_model(true);
    senone_decoder *decoder = open_decoder(model, 1);
    SN_AUTO_ARRAY sn_floats audio = {};
    add_clip(&audio, AMIABLE, RATE);
    const char *clean = format_words(transcribe_samples(decoder, audio, RATE), 0);
    for (size_t seconds = 1; seconds <= 13; seconds += 12) {
        audio.count = 0;
        add_noise(&audio, seconds * RATE, 0);
        add_clip(&audio, AMIABLE, RATE);
        add_noise(&audio, seconds * RATE, 0);
        assert_string_equal(format_words(transcribe_samples(decoder, audio, RATE), (double)seconds),
                            clean);
    }
    for (int kind = 0; kind < 3; kind++) { /* silence, white noise, and a tone burst */
        audio.count = 0;
        add_noise(&audio, 4 * RATE, kind == 1 ? 0.05 : 0);
        for (size_t i = RATE; kind == 2 && i < 2 * RATE; i++)
            audio.items[i] = 0.3f * sinf((float)i * 0.17f);
        assert_string_equal(transcribe_samples(decoder, audio, RATE)->text, "");
    }
    senone_decoder_close(decoder);
    senone_model_close(model);
}

static bool cancel_immediately(void *call_count, const char *stage, double fraction)
{
    (void)stage;
    *(size_t *)call_count += fraction >= 0 && fraction <= 1;
    return false;
}

enum { SEGMENT_COUNT = 4, SEGMENT_SECONDS = 20 };

/* Alternates the two clips, each padded to SEGMENT_SECONDS. */
static sn_floats make_long_recording(uint32_t rate)
{
    sn_floats audio = {};
    for (size_t segment = 0; segment < SEGMENT_COUNT; segment++) {
        add_clip(&audio, segment % 2 ? AMIABLE : YOUNG_MAN, rate);
        add_noise(&audio, (segment + 1) * SEGMENT_SECONDS * rate - audio.count,
                  segment < 2 ? 1e-3 : 0);
    }
    return audio;
}

static void test_long_recording_is_independent_of_thread_count(void **state)
{
    (void)state;
    senone_model *model = open_model(false);
    senone_decoder *single_threaded = open_decoder(model, 1),
                   *multi_threaded = open_decoder(model, 3);
    SN_AUTO_ARRAY sn_floats audio = make_long_recording(RATE);
    const senone_transcript *transcript = transcribe_samples(single_threaded, audio, RATE);
    assert_string_equal(transcript->text, test_format("%s %s %s %s", young_man_text, amiable_text,
                                                      young_man_text, amiable_text));
    for (size_t w = 1; w < 16; w++) /* in whole frames, to exclude rounding error */
        assert_near(round(100 * (transcript->words[w + 16].start - transcript->words[w].start)),
                    200 * SEGMENT_SECONDS, 6);
    assert_string_equal(format_words(transcribe_samples(multi_threaded, audio, RATE), 0),
                        format_words(transcript, 0));

    size_t call_count = 0;
    senone_error error;
    senone_transcribe_options options = senone_transcribe_defaults();
    options.observer = (senone_observer){.progress = cancel_immediately, .context = &call_count};
    senone_decoder *cancelled = senone_decoder_open(model, &options, &error);
    assert_null(senone_transcribe_samples(cancelled, audio.items, audio.count, RATE, &error));
    assert_int_equal(error.status, SENONE_ERROR_CANCELLED);
    assert_int_equal(call_count, 1);
    senone_decoder_close(cancelled);
    senone_decoder_close(single_threaded);
    senone_decoder_close(multi_threaded);
    senone_model_close(model);
}

typedef struct {
    const char *texts, *details; /* of the final results */
    size_t partial_count, feed_allocation_count;
    double max_latency; /* seconds of audio from the end of the last word to the final result */
} stream_log;

static void collect_results(senone_stream *stream, double audio_time, stream_log *log)
{
    for (;;) {
        senone_stream_result result;
        senone_error error;
        assert_ok(senone_stream_next(stream, &result, &error), error);
        const senone_transcript *transcript = result.transcript;
        if (!transcript)
            return;
        log->partial_count += !result.final;
        if (!result.final || transcript->word_count == 0)
            continue;
        log->texts = test_format("%s%s.", log->texts, transcript->text);
        log->details = test_format("%s%s", log->details, format_words(transcript, 0));
        log->max_latency =
            fmax(log->max_latency, audio_time - transcript->words[transcript->word_count - 1].end);
    }
}

static stream_log run_stream(const senone_model *model, sn_floats audio, uint32_t rate, bool fast,
                             size_t chunk_size)
{
    senone_error error;
    senone_transcribe_options options = senone_transcribe_defaults();
    options.fast = fast;
    const size_t count_before_open = allocation_count;
    senone_stream *stream = senone_stream_open(model, rate, &options, &error);
    assert_ok(stream, error);
    assert_true(allocation_count > count_before_open); /* verifies the counter */
    stream_log log = {.texts = "", .details = ""};
    for (size_t offset = 0; offset < audio.count;) {
        const size_t count_before_feed = allocation_count;
        const size_t consumed_count = senone_stream_feed(stream, audio.items + offset,
                                                         SN_MIN(chunk_size, audio.count - offset));
        log.feed_allocation_count += allocation_count - count_before_feed;
        require(consumed_count > 0);
        offset += consumed_count;
        collect_results(stream, (double)offset / rate, &log);
    }
    senone_stream_flush(stream);
    collect_results(stream, (double)audio.count / rate, &log);
    senone_stream_close(stream);
    return log;
}

static void test_stream_has_bounded_latency_and_feed_does_not_allocate(void **state)
{
    (void)state;
    senone_model *model = open_model(false);
    for (int fast = 0; fast < 2; fast++) {
        const uint32_t rate = fast ? 22050 : RATE;
        SN_AUTO_ARRAY sn_floats audio = make_long_recording(rate);
        const stream_log live = run_stream(model, audio, rate, fast, 157);
        assert_string_equal(live.texts, test_format("%s.%s.%s.%s.", young_man_text, amiable_text,
                                                    young_man_text, amiable_text));
        assert_in_range(live.partial_count, 2 * SEGMENT_COUNT, 20 * SEGMENT_COUNT);
        assert_in_range(lround(1000 * live.max_latency), 200, 600);
        assert_int_equal(live.feed_allocation_count, 0);
        assert_string_equal(run_stream(model, audio, rate, fast, SIZE_MAX).details, live.details);
    }
    senone_model_close(model);
}

static void test_stream_continues_after_flush(void **state)
{
    (void)state;
    senone_model *model = open_model(false);
    senone_error error;
    senone_stream *stream = senone_stream_open(model, RATE, nullptr, &error);
    assert_ok(stream, error);
    SN_AUTO_ARRAY sn_floats audio = {};
    for (int segment = 0; segment < 2; segment++) {
        audio.count = 0;
        add_clip(&audio, segment ? AMIABLE : YOUNG_MAN, RATE);
        const size_t count = audio.count - RATE / 10; /* too little silence for an endpoint */
        assert_int_equal(senone_stream_feed(stream, audio.items, count), count);
        senone_stream_flush(stream);
    }
    stream_log log = {.texts = "", .details = ""};
    collect_results(stream, 0, &log);
    assert_string_equal(log.texts, test_format("%s.%s.", young_man_text, amiable_text));
    senone_stream_close(stream);
    senone_model_close(model);
}

static int compare_descending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x < y) - (x > y);
}

static void test_multi_segment_nbest_matches_sorted_enumeration(void **state)
{
    (void)state;
    enum {
        SEGMENTS = 3,
        ENTRIES_PER_SEGMENT = 4,
        COMBINATION_COUNT = ENTRIES_PER_SEGMENT * ENTRIES_PER_SEGMENT * ENTRIES_PER_SEGMENT,
        NBEST = 20
    };
    sn_search_resource resource = {.graph = &resource.owned_graph};
    resource.owned_graph.lexicon = &resource.owned_lexicon;
    uint32_t words[ENTRIES_PER_SEGMENT];
    for (size_t w = 0; w < ENTRIES_PER_SEGMENT; w++)
        words[w] = sn_symbol_table_add(&resource.owned_lexicon.words, &"abcd"[w], 1);
    sn_random random = {7};
    sn_nbest_entry sentences[SEGMENTS][ENTRIES_PER_SEGMENT];
    sn_speech_segment segments[SEGMENTS];
    for (size_t p = 0; p < SEGMENTS; p++) {
        for (size_t s = 0; s < ENTRIES_PER_SEGMENT; s++)
            sentences[p][s] = (sn_nbest_entry){
                s, 1, s ? sentences[p][s - 1].score - sn_random_uniform(&random) : 0};
        segments[p] =
            (sn_speech_segment){.utterance.alternatives = {{sentences[p], ENTRIES_PER_SEGMENT, 0},
                                                           {words, ENTRIES_PER_SEGMENT, 0}},
                                .next = p + 1 < SEGMENTS ? &segments[p + 1] : nullptr};
    }
    double expected_scores[COMBINATION_COUNT];
    for (size_t i = 0; i < COMBINATION_COUNT; i++)
        expected_scores[i] = sentences[0][i % ENTRIES_PER_SEGMENT].score
                             + sentences[1][i / ENTRIES_PER_SEGMENT % ENTRIES_PER_SEGMENT].score
                             + sentences[2][i / ENTRIES_PER_SEGMENT / ENTRIES_PER_SEGMENT].score;
    qsort(expected_scores, COMBINATION_COUNT, sizeof *expected_scores, compare_descending);

    sn_transcript_builder builder = {};
    require(sn_build_transcript(
        &builder, &resource, (sn_decoded_recording){.id = "", .duration = 1, .segments = segments},
        NBEST));
    assert_int_equal(builder.transcript.alternative_count, NBEST);
    for (size_t i = 0; i < NBEST; i++) {
        const senone_alternative actual = builder.transcript.alternatives[i];
        require(strlen(actual.text) == 2 * SEGMENTS - 1);
        double recomputed_score = 0;
        for (size_t p = 0; p < SEGMENTS; p++)
            recomputed_score += sentences[p][actual.text[2 * p] - 'a'].score;
        assert_near(actual.score, expected_scores[i], 1e-12);
        assert_near(recomputed_score, expected_scores[i], 1e-12);
    }
    sn_transcript_builder_free(&builder);
    sn_symbol_table_free(&resource.owned_lexicon.words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_samples_match_file_regardless_of_decoder_history),
        cmocka_unit_test(test_silence_and_noise_do_not_change_words_or_times),
        cmocka_unit_test(test_long_recording_is_independent_of_thread_count),
        cmocka_unit_test(test_stream_has_bounded_latency_and_feed_does_not_allocate),
        cmocka_unit_test(test_stream_continues_after_flush),
        cmocka_unit_test(test_multi_segment_nbest_matches_sorted_enumeration)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
