/* The speed of augmentation, MFCC extraction and segmentation, on a tenth of the recordings and on
 * all, and the number of recordings in which VAD misses the speech. */
#include "base/simd.h"
#include "bench.h"
#include "frontend/cepstra.h"
#include "frontend/segmenter.h"
#include "training/augmentation.h"

#include <string.h>

constexpr uint32_t SAMPLE_RATE = 16000;
constexpr size_t CEPSTRUM_COUNT = 13;

typedef struct {
    sn_floats *recordings;
    size_t recording_count;
    float *samples, *cepstra; /* buffers sized for the longest recording */
    sn_mfcc_config config;
} workload;

static sn_floats read_recording(const char *path)
{
    sn_audio *audio = sn_audio_open(&(sn_audio_source){.path = path}, SAMPLE_RATE, &error);
    check_success(audio);
    sn_floats samples = {};
    for (size_t read_count = 1; read_count > 0; samples.count += read_count)
        check_success(SN_RESERVE(samples, samples.count + SAMPLE_RATE)
                      && sn_audio_read(audio, samples.items + samples.count, SAMPLE_RATE,
                                       &read_count, &error));
    sn_audio_close(audio);
    return samples;
}

typedef struct {
    double audio_seconds, augmentation_seconds, mfcc_seconds, segmentation_seconds;
    size_t missed_count;
} timings;

static timings time_front_end(const workload *work, size_t recording_count,
                              sn_augmentation_config augmentation)
{
    static sn_segmenter segmenter;
    sn_mfcc *mfcc = sn_mfcc_open(&work->config, nullptr, 0, &error);
    check_success(mfcc);
    sn_random random = {1};
    timings stats = {};
    for (const sn_floats *clean = work->recordings; clean < work->recordings + recording_count;
         clean++) {
        memcpy(work->samples, clean->items, clean->count * sizeof(float));
        const double start = get_cpu_seconds();
        check_success(sn_augment_audio(work->samples, clean->count, SAMPLE_RATE, &augmentation,
                                       &random, &error));
        const double augmentation_end = get_cpu_seconds();
        sn_mfcc_reset(mfcc);
        sn_mfcc_preview(mfcc, work->samples, SN_MIN(clean->count, 4 * SAMPLE_RATE));
        const size_t frame_count = sn_mfcc_feed(mfcc, work->samples, clean->count, work->cepstra);
        const double mfcc_end = get_cpu_seconds();
        sn_frame_range segment;
        size_t segment_count = 0;
        sn_segmenter_init(&segmenter, &work->config);
        for (size_t t = 0; t < frame_count; t++)
            segment_count +=
                sn_segmenter_push(&segmenter, work->cepstra + t * CEPSTRUM_COUNT, &segment);
        while (sn_segmenter_finish(&segmenter, &segment))
            segment_count++;
        stats.segmentation_seconds += get_cpu_seconds() - mfcc_end;
        stats.mfcc_seconds += mfcc_end - augmentation_end;
        stats.augmentation_seconds += augmentation_end - start;
        stats.audio_seconds += (double)clean->count / SAMPLE_RATE;
        stats.missed_count += segment_count == 0;
    }
    sn_mfcc_close(mfcc);
    return stats;
}

static void print_timings(const workload *work, size_t recording_count)
{
    static const struct {
        const char *name;
        sn_augmentation_config augmentation;
    } conditions[] = {{"pink noise, 15 dB", {.has_noise = true, .snr_db = 15, .noise_slope = 1}},
                      {"pink noise, 5 dB", {.has_noise = true, .snr_db = 5, .noise_slope = 1}},
                      {"telephone", {.bandwidth = SN_BANDWIDTH_TELEPHONE}},
                      {"reverb, 0.7 s", {.reverb_seconds = 0.7f}},
                      {"all three",
                       {.reverb_seconds = 0.7f,
                        .has_noise = true,
                        .snr_db = 10,
                        .noise_slope = 1,
                        .bandwidth = SN_BANDWIDTH_TELEPHONE}}};
    printf("%zu recordings; speeds are times real time\n", recording_count);
    const sn_simd_level best_level = sn_simd_get_best_level();
    for (sn_simd_level simd_level = SN_SIMD_BASELINE; simd_level <= best_level; simd_level++) {
        setenv("SENONE_CPU", sn_simd_get_level_name(simd_level), 1);
        const timings stats = time_front_end(work, recording_count, (sn_augmentation_config){});
        printf("  clean, %-11s MFCC         %6.0f  segmenter %6.0f  missed %zu\n",
               sn_simd_get_level_name(simd_level), stats.audio_seconds / stats.mfcc_seconds,
               stats.audio_seconds / stats.segmentation_seconds, stats.missed_count);
    }
    for (size_t i = 0; i < SN_COUNT(conditions); i++) {
        const timings stats = time_front_end(work, recording_count, conditions[i].augmentation);
        printf("  %-18s augmentation %6.0f  segmenter %6.0f  missed %zu\n", conditions[i].name,
               stats.audio_seconds / stats.augmentation_seconds,
               stats.audio_seconds / stats.segmentation_seconds, stats.missed_count);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return print_usage("bench_frontend AUDIO...");
    SN_AUTO_ARENA sn_arena arena = {};
    workload work = {.recording_count = (size_t)argc - 1,
                     .config = sn_mfcc_get_default_config(SAMPLE_RATE)};
    work.recordings = SN_NEW(&arena, sn_floats, work.recording_count);
    check_success(work.recordings);
    size_t max_sample_count = 0;
    for (size_t i = 0; i < work.recording_count; i++) {
        work.recordings[i] = read_recording(argv[i + 1]);
        max_sample_count = SN_MAX(max_sample_count, work.recordings[i].count);
    }
    work.samples = SN_NEW(&arena, float, max_sample_count);
    work.cepstra = SN_NEW(&arena, float, max_sample_count);
    check_success(!arena.failed);
    print_timings(&work, (work.recording_count + 9) / 10);
    print_timings(&work, work.recording_count);
    for (size_t i = 0; i < work.recording_count; i++)
        SN_FREE_ARRAYS(&work.recordings[i]);
    return 0;
}
