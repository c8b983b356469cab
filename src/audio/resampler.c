#include "audio/resampler.h"

#include "base/allocation_probe.h"
#include "base/memory.h"

#include <math.h>
#include <pthread.h>
#include <soxr.h>
#include <string.h>

/* soxr grows its queues to fit each call, so limiting the chunk size bounds the queues. */
enum { CHUNK_SAMPLES = 1024, WARM_UP_SAMPLES = 1 << 16 };
/* soxr checks few of its allocations, so a trial allocation of these sizes precedes them. */
enum { TABLE_BYTES = 1 << 20, QUEUE_GROWTH = 4 };

/* Above 2^31, since some programs store integer samples in float files unscaled. */
constexpr float MAX_SAMPLE_MAGNITUDE = 1e10f;

/* soxr initializes shared FFT tables without locking. */
static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;

struct sn_resampler {
    uint32_t input_rate, output_rate;
    soxr_t soxr;                  /* nullptr when the rates are equal */
    float envelope;               /* a decaying peak of the input, at least 1 */
    size_t pending_silence_count; /* output samples from preallocate_queues still to discard */
};

size_t sn_zero_invalid_samples(float *samples, size_t sample_count)
{
    /* Invalid samples are rare, and the counting loop vectorizes. */
    uint32_t invalid_count = 0;
    for (size_t i = 0; i < sample_count; i++)
        invalid_count += !(fabsf(samples[i]) <= MAX_SAMPLE_MAGNITUDE);
    for (size_t i = 0; invalid_count > 0 && i < sample_count; i++)
        if (!(fabsf(samples[i]) <= MAX_SAMPLE_MAGNITUDE))
            samples[i] = 0;
    return invalid_count;
}

sn_resampler *sn_resampler_open(uint32_t input_rate, uint32_t output_rate, senone_error *error)
{
    if (SN_MIN(input_rate, output_rate) < SN_MIN_SAMPLE_RATE
        || SN_MAX(input_rate, output_rate) > SN_MAX_SAMPLE_RATE) {
        sn_error_set(error, SENONE_ERROR_LIMIT,
                     "cannot resample from %u Hz to %u Hz; expected sample rates from %d to %d Hz",
                     input_rate, output_rate, SN_MIN_SAMPLE_RATE, SN_MAX_SAMPLE_RATE);
        return nullptr;
    }
    sn_resampler *resampler = malloc(sizeof *resampler);
    if (!resampler) {
        (void)sn_fail_memory(error);
        return nullptr;
    }
    *resampler = (sn_resampler){.input_rate = input_rate, .output_rate = output_rate};
    if (sn_resampler_reset(resampler, error))
        return resampler;
    sn_resampler_close(resampler);
    return nullptr;
}

static uint32_t compute_gcd(uint32_t a, uint32_t b)
{
    return b == 0 ? a : compute_gcd(b, a % b);
}

/* Grows soxr's queues beyond what later calls need, by processing one large chunk of silence. Its
 * duration is a whole number of samples at both rates, so discarding it causes no time shift. */
static bool preallocate_queues(sn_resampler *resampler)
{
    const uint32_t divisor = compute_gcd(resampler->input_rate, resampler->output_rate);
    const size_t input_period = resampler->input_rate / divisor,
                 output_period = resampler->output_rate / divisor;
    const size_t period_count = WARM_UP_SAMPLES / SN_MAX(input_period, output_period) + 1;
    float *silence = calloc(period_count * (input_period + output_period), sizeof *silence);
    size_t output_count = 0;
    const bool ok = silence
                    && sn_can_allocate(QUEUE_GROWTH * period_count * (input_period + output_period)
                                       * sizeof *silence)
                    && !soxr_process(resampler->soxr, silence, period_count * input_period, nullptr,
                                     silence + period_count * input_period,
                                     period_count * output_period, &output_count);
    free(silence);
    resampler->pending_silence_count = period_count * output_period - output_count;
    return ok;
}

bool sn_resampler_reset(sn_resampler *resampler, senone_error *error)
{
    resampler->envelope = 1;
    if (resampler->input_rate == resampler->output_rate)
        return true;
    if (!sn_can_allocate(TABLE_BYTES))
        return sn_fail_memory(error);
    /* 16-bit precision and the smallest DFT size minimize streaming latency. */
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_16_BITQ, 0);
    soxr_runtime_spec_t runtime = soxr_runtime_spec(1);
    runtime.log2_min_dft_size = 8;
    pthread_mutex_lock(&creation_lock);
    soxr_t new_soxr = soxr_create(resampler->input_rate, resampler->output_rate, 1, nullptr,
                                  nullptr, &quality, &runtime);
    pthread_mutex_unlock(&creation_lock);
    if (!new_soxr)
        return sn_fail_memory(error);
    soxr_delete(resampler->soxr);
    resampler->soxr = new_soxr;
    return preallocate_queues(resampler) || sn_fail_memory(error);
}

/* Passes `input` to soxr (nullptr signals the end), and returns the number of samples written. */
static size_t process_chunk(sn_resampler *resampler, const float *input, size_t input_count,
                            float *output, size_t capacity)
{
    const size_t chunk_capacity = SN_MIN(capacity, CHUNK_SAMPLES);
    size_t output_count = 0;
    for (; resampler->pending_silence_count > 0; input_count = 0) {
        soxr_process(resampler->soxr, input, input_count, nullptr, output,
                     SN_MIN(chunk_capacity, resampler->pending_silence_count), &output_count);
        if (output_count == 0)
            return 0;
        resampler->pending_silence_count -= output_count;
    }
    soxr_process(resampler->soxr, input, input_count, nullptr, output, chunk_capacity,
                 &output_count);
    return output_count;
}

/* Zeroes invalid samples and limits outliers: soxr would spread one huge sample over 100 ms as
 * rounding noise. The limit follows the envelope, which reaches the level of unscaled 16-bit
 * samples within three of them. */
static void sanitize_samples(sn_resampler *resampler, float *samples, size_t sample_count)
{
    constexpr float MAX_GROWTH = 16;
    constexpr float DECAY_FACTOR = 0.999f;
    uint32_t overload_count = 0;
    for (size_t i = 0; i < sample_count; i++)
        overload_count += !(fabsf(samples[i]) <= 1);
    if (overload_count > 0)
        sn_zero_invalid_samples(samples, sample_count);
    float envelope = resampler->envelope;
    for (size_t i = 0; i < sample_count && (overload_count > 0 || envelope > 1); i++) {
        samples[i] = SN_CLAMP(samples[i], -MAX_GROWTH * envelope, MAX_GROWTH * envelope);
        envelope = fmaxf(1, fmaxf(DECAY_FACTOR * envelope, fabsf(samples[i])));
    }
    resampler->envelope = envelope;
}

static size_t consume_samples(sn_resampler *resampler, const float **input, size_t *input_count,
                              float *copy, size_t capacity)
{
    const size_t consumed_count = SN_MIN(*input_count, capacity);
    if (consumed_count > 0) {
        memcpy(copy, *input, consumed_count * sizeof *copy);
        sanitize_samples(resampler, copy, consumed_count);
        *input += consumed_count;
        *input_count -= consumed_count;
    }
    return consumed_count;
}

size_t sn_resampler_feed(sn_resampler *resampler, const float **input, size_t *input_count,
                         float *output, size_t capacity)
{
    if (!resampler->soxr)
        return consume_samples(resampler, input, input_count, output, capacity);
    float sanitized[CHUNK_SAMPLES] = {};
    size_t written_count = 0;
    while (written_count < capacity) {
        /* Empty soxr's queue before adding to it. */
        size_t output_count = process_chunk(resampler, sanitized, 0, output + written_count,
                                            capacity - written_count);
        if (output_count == 0) {
            const size_t consumed_count =
                consume_samples(resampler, input, input_count, sanitized, CHUNK_SAMPLES);
            if (consumed_count == 0)
                break;
            output_count = process_chunk(resampler, sanitized, consumed_count,
                                         output + written_count, capacity - written_count);
        }
        written_count += output_count;
    }
    return written_count;
}

size_t sn_resampler_drain(sn_resampler *resampler, float *output, size_t capacity)
{
    return resampler->soxr ? process_chunk(resampler, nullptr, 0, output, capacity) : 0;
}

void sn_resampler_close(sn_resampler *resampler)
{
    if (resampler)
        soxr_delete(resampler->soxr);
    free(resampler);
}
