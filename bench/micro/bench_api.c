/* CPU time of the public API's main calls, on one thread, for a recording and its text. */
#include "base/memory.h"
#include "bench.h"

#include <senone/align.h>
#include <senone/score.h>
#include <senone/transcribe.h>
#include <sndfile.h>
#include <unistd.h>

typedef struct {
    const char *audio_path, *text_path;
    float *samples;
    size_t sample_count;
    uint32_t sample_rate;
} recording;

static void read_samples(recording *speech)
{
    SF_INFO info = {};
    SNDFILE *file = sf_open(speech->audio_path, SFM_READ, &info);
    if (!file || info.channels != 1)
        exit(print_usage("bench_api MODEL MONO_AUDIO TEXT"));
    speech->samples = calloc((size_t)info.frames + 1, sizeof(float));
    check_success(speech->samples);
    speech->sample_count = (size_t)sf_readf_float(file, speech->samples, info.frames);
    speech->sample_rate = (uint32_t)info.samplerate;
    sf_close(file);
}

static void print_row(const char *call, const recording *speech, size_t word_count)
{
    const double seconds = get_lap_seconds();
    printf("| %s | %.1f | %.0f | %zu |\n", call, 1e3 * seconds,
           (double)speech->sample_count / speech->sample_rate / seconds, word_count);
}

static senone_transcribe_options get_single_thread_options(bool fast)
{
    senone_transcribe_options options = senone_transcribe_defaults();
    options.threads = 1;
    options.fast = fast;
    return options;
}

/* Writes the hypothesis to `text`, unless that is nullptr. */
static void time_transcription(const senone_model *model, const recording *speech, bool fast,
                               FILE *text)
{
    const senone_transcribe_options options = get_single_thread_options(fast);
    senone_decoder *decoder = senone_decoder_open(model, &options, &error);
    check_success(decoder);
    const senone_transcript *transcript = senone_transcribe_samples(
        decoder, speech->samples, speech->sample_count, speech->sample_rate, &error);
    check_success(transcript);
    print_row(fast ? "`senone_transcribe_samples`, fast" : "`senone_transcribe_samples`", speech,
              transcript->word_count);
    if (text)
        fputs(transcript->text, text);
    senone_decoder_close(decoder);
}

typedef struct {
    size_t word_count;
    sn_floats delays; /* seconds of audio from each final result's last word to its arrival */
} stream_stats;

static void consume_results(senone_stream *stream, double seconds_fed, stream_stats *stats)
{
    for (;;) {
        senone_stream_result result;
        check_success(senone_stream_next(stream, &result, &error));
        const senone_transcript *transcript = result.transcript;
        if (!transcript)
            return;
        if (result.final && transcript->word_count > 0) {
            stats->word_count += transcript->word_count;
            check_success(
                SN_PUSH(stats->delays,
                        (float)(seconds_fed - transcript->words[transcript->word_count - 1].end)));
        }
    }
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void time_streaming(const senone_model *model, const recording *speech)
{
    const senone_transcribe_options options = get_single_thread_options(true);
    senone_stream *stream = senone_stream_open(model, speech->sample_rate, &options, &error);
    check_success(stream);
    stream_stats stats = {};
    for (size_t offset = 0; offset < speech->sample_count;
         consume_results(stream, (double)offset / speech->sample_rate, &stats))
        offset +=
            senone_stream_feed(stream, speech->samples + offset,
                               SN_MIN(speech->sample_rate / 50, speech->sample_count - offset));
    senone_stream_flush(stream);
    consume_results(stream, (double)speech->sample_count / speech->sample_rate, &stats);
    print_row("`senone_stream_feed` and `_next`, fast, 20 ms at a time", speech, stats.word_count);
    const size_t delay_count = stats.delays.count;
    float *delays = stats.delays.items;
    if (delay_count > 0) {
        qsort(delays, delay_count, sizeof *delays, compare_floats);
        printf("| its %zu final results come %.2f s after their last word (median); 95%% within "
               "%.2f s, all within %.2f s | | | |\n",
               delay_count, delays[delay_count / 2], delays[delay_count * 19 / 20],
               delays[delay_count - 1]);
    }
    SN_FREE_ARRAYS(&stats.delays);
    senone_stream_close(stream);
}

static bool count_words(void *word_count, const senone_transcript *transcript, senone_error *)
{
    *(size_t *)word_count += transcript->word_count;
    return true;
}

static void time_alignment(const senone_model *model, const recording *speech)
{
    senone_align_options options = senone_align_defaults();
    options.text_file = speech->text_path;
    options.threads = 1;
    senone_aligner *aligner = senone_aligner_open(model, speech->audio_path, &options, &error);
    size_t word_count = 0;
    check_success(aligner
                  && senone_aligner_run(aligner, count_words, &word_count, nullptr, &error));
    print_row("`senone_aligner_run`", speech, word_count);
    senone_aligner_close(aligner);
}

static void time_scoring(const recording *speech, const char *hypothesis_path)
{
    senone_score_options options = senone_score_defaults();
    options.reference_layout = options.hypothesis_layout = SENONE_LAYOUT_DOCUMENT;
    senone_score *result = senone_score_files(speech->text_path, hypothesis_path, &options, &error);
    check_success(result);
    print_row("`senone_score_files`", speech, senone_score_get(result, 0)->counts.words);
    senone_score_free(result);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return print_usage("bench_api MODEL MONO_AUDIO TEXT");
    recording speech = {.audio_path = argv[2], .text_path = argv[3]};
    read_samples(&speech);
    puts("| call | CPU ms | × real time | words |\n|---|---|---|---|");
    get_lap_seconds();
    senone_model *model = senone_model_open(argv[1], nullptr, &error);
    check_success(model);
    printf("| `senone_model_open` | %.1f | | |\n", 1e3 * get_lap_seconds());

    char hypothesis_path[] = P_tmpdir "/senone-hypothesis-XXXXXX";
    const int descriptor = mkstemp(hypothesis_path);
    FILE *hypothesis_file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
    if (!hypothesis_file) {
        perror(hypothesis_path);
        exit(1);
    }
    time_transcription(model, &speech, true, nullptr);
    time_transcription(model, &speech, false, hypothesis_file);
    fclose(hypothesis_file);
    time_scoring(&speech, hypothesis_path);
    unlink(hypothesis_path);
    time_streaming(model, &speech);
    time_alignment(model, &speech);
    senone_model_close(model);
    free(speech.samples);
    return 0;
}
