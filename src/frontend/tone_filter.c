#include "frontend/tone_filter.h"

#include <kiss_fftr.h>
#include <math.h>
#include <string.h>

enum {
    WINDOW_FRAMES = 5,     /* non-overlapping analysis frames in the detection window */
    MIN_STEADY_FRAMES = 3, /* of those; speech may disturb the others */
    PEAK_HALF_WIDTH = 4,   /* in bins: excludes the main lobe of a harmonic 50 Hz away */
    MAX_TONES = 128,
    TONE_TIMEOUT_FRAMES = 80 /* a notch is removed if its tone is not detected for this long */
};

constexpr double FRAME_SECONDS = 0.128;
constexpr double NOTCH_WIDTH_HZ = 10;
/* Power ratios: a tone is 10 dB above the adjacent spectrum, and varies by at most 1.5 dB. */
constexpr float MIN_PROMINENCE = 10;
constexpr float MAX_POWER_RATIO = 1.4f;
constexpr float MAX_FREQUENCY_DEVIATION = 0.08f; /* in bins */
/* A notch also removes some speech, so a tone 30 dB below the recent peak power is retained. The
 * harmonics of a stronger tone mask speech together, and are removed down to 45 dB. */
constexpr float MIN_RELATIVE_POWER = 1e-3f;
constexpr float MIN_RELATIVE_HARMONIC_POWER = 3e-5f;
constexpr float PEAK_DECAY = 0.94f; /* per frame: 2 dB per second */

typedef struct {
    float bin, power;
    size_t detection_frame;
    float real, imaginary; /* phasor; `real` predicts the tone's next sample */
    float cosine, sine;    /* of the phase increment per sample */
} tone;

struct sn_tone_filter {
    sn_arena arena;
    kiss_fftr_cfg fft;
    size_t frame_length, bin_count, delay;
    size_t frame_count, retained_count;
    size_t position; /* index in `history` of the next input sample */
    float step_size, peak_power;
    float *history;      /* ring buffer of WINDOW_FRAMES frames */
    float *spectra;      /* [frame % WINDOW_FRAMES][bin], power */
    float *min_spectrum; /* over the detection window */
    float *window_function, *windowed;
    kiss_fft_cpx *transform;
    size_t tone_count;
    tone tones[MAX_TONES];
};

sn_tone_filter *sn_tone_filter_open(uint32_t sample_rate, bool is_live)
{
    sn_tone_filter *filter = calloc(1, sizeof *filter);
    if (!filter)
        return nullptr;
    const size_t bin_count =
                     (size_t)kiss_fft_next_fast_size((int)(sample_rate * FRAME_SECONDS / 2)),
                 length = 2 * bin_count;
    filter->frame_length = length;
    filter->bin_count = bin_count;
    filter->delay = is_live ? 0 : WINDOW_FRAMES * length;
    filter->step_size = (float)(2 * M_PI * NOTCH_WIDTH_HZ / sample_rate);
    filter->history = SN_NEW(&filter->arena, float, WINDOW_FRAMES *length);
    filter->spectra = SN_NEW(&filter->arena, float, WINDOW_FRAMES *bin_count);
    filter->min_spectrum = SN_NEW(&filter->arena, float, bin_count);
    filter->window_function = SN_NEW(&filter->arena, float, length);
    filter->windowed = SN_NEW(&filter->arena, float, length);
    filter->transform = SN_NEW(&filter->arena, kiss_fft_cpx, bin_count + 1);
    filter->fft = kiss_fftr_alloc((int)length, 0, nullptr, nullptr);
    if (filter->arena.failed || !filter->fft) {
        sn_tone_filter_close(filter);
        return nullptr;
    }
    /* A Hann window with a sum of 2, so that a tone's bin has the tone's amplitude. */
    for (size_t i = 0; i < length; i++)
        filter->window_function[i] =
            2 * (1 - cosf((float)(2 * M_PI * (double)i / (double)length))) / (float)length;
    return filter;
}

size_t sn_tone_filter_get_delay(const sn_tone_filter *filter)
{
    return filter->delay;
}

static const float *get_spectrum(const sn_tone_filter *filter, size_t slot)
{
    return filter->spectra + slot * filter->bin_count;
}

static void update_spectra(sn_tone_filter *filter)
{
    const size_t slot = filter->frame_count++ % WINDOW_FRAMES;
    const float *samples = filter->history + slot * filter->frame_length;
    for (size_t i = 0; i < filter->frame_length; i++)
        filter->windowed[i] = samples[i] * filter->window_function[i];
    kiss_fftr(filter->fft, filter->windowed, filter->transform);
    float *spectrum = filter->spectra + slot * filter->bin_count, total_power = 0;
    for (size_t bin = 0; bin < filter->bin_count; bin++) {
        const kiss_fft_cpx value = filter->transform[bin];
        filter->min_spectrum[bin] = spectrum[bin] = value.r * value.r + value.i * value.i;
        total_power += bin >= PEAK_HALF_WIDTH ? spectrum[bin] : 0; /* excludes DC */
    }
    filter->peak_power = SN_MAX(filter->peak_power * PEAK_DECAY, total_power);
    for (size_t other_slot = 0; other_slot < WINDOW_FRAMES; other_slot++) {
        const float *other = get_spectrum(filter, other_slot);
        for (size_t bin = 0; bin < filter->bin_count; bin++)
            filter->min_spectrum[bin] = SN_MIN(filter->min_spectrum[bin], other[bin]);
    }
}

static bool is_persistent_peak(const sn_tone_filter *filter, size_t bin, float min_power)
{
    const float *power = filter->min_spectrum + bin;
    if (power[0] <= min_power || power[0] <= power[-1] || power[0] < power[1])
        return false;
    for (ptrdiff_t offset = PEAK_HALF_WIDTH - 1; offset <= PEAK_HALF_WIDTH; offset++)
        if (power[0] <= MIN_PROMINENCE * SN_MAX(power[-offset], power[offset]))
            return false;
    return true;
}

/* Returns the fractional bin of the peak at `bin` if enough frames agree on it, and otherwise 0. */
static float estimate_steady_frequency(const sn_tone_filter *filter, size_t bin)
{
    float offsets[WINDOW_FRAMES], powers[WINDOW_FRAMES];
    for (size_t slot = 0; slot < WINDOW_FRAMES; slot++) {
        const float *power = get_spectrum(filter, slot) + bin;
        const float below = sqrtf(power[-1]), center = sqrtf(power[0]), above = sqrtf(power[1]);
        offsets[slot] = 2 * (above - below) / (below + 2 * center + above); /* exact for Hann */
        powers[slot] = power[0];
    }
    size_t best_count = MIN_STEADY_FRAMES - 1;
    float frequency = 0;
    for (size_t i = 0; i < WINDOW_FRAMES; i++) {
        size_t steady_count = 0;
        float offset_sum = 0;
        for (size_t j = 0; j < WINDOW_FRAMES; j++)
            if (offsets[j] >= offsets[i] && offsets[j] < offsets[i] + MAX_FREQUENCY_DEVIATION
                && SN_MAX(powers[i], powers[j]) < MAX_POWER_RATIO * SN_MIN(powers[i], powers[j])) {
                steady_count++;
                offset_sum += offsets[j];
            }
        if (steady_count > best_count) {
            best_count = steady_count;
            frequency = (float)bin + offset_sum / (float)steady_count;
        }
    }
    return frequency;
}

/* Measures the phasor in the frame that is adjacent to the next output sample, so that the notch
 * has no settling time. */
static void initialize_phasor(const sn_tone_filter *filter, tone *target, double phase_increment)
{
    const size_t slot = (filter->frame_count - (filter->delay == 0)) % WINDOW_FRAMES;
    const float *samples = filter->history + slot * filter->frame_length;
    const double origin = filter->delay == 0 ? (double)filter->frame_length : 0;
    target->real = target->imaginary = 0;
    for (size_t i = 0; i < filter->frame_length; i++) {
        const float value = samples[i] * filter->window_function[i],
                    phase = (float)(phase_increment * (origin - (double)i));
        target->real += value * cosf(phase);
        target->imaginary += value * sinf(phase);
    }
}

/* Retunes the notch within one bin of `bin`, or adds one, replacing the weakest if necessary. */
static void track_tone(sn_tone_filter *filter, float bin, float power)
{
    const double phase_increment = M_PI * bin / (double)filter->bin_count;
    tone *target = filter->tones, *weakest = target, *end = target + filter->tone_count;
    for (; target < end && fabsf(target->bin - bin) > 1; target++)
        weakest = target->power < weakest->power ? target : weakest;
    if (target == end) {
        if (filter->tone_count < MAX_TONES)
            filter->tone_count++;
        else if (power > MAX_POWER_RATIO * weakest->power)
            target = weakest;
        else
            return;
        initialize_phasor(filter, target, phase_increment);
    }
    target->bin = bin;
    target->power = power;
    target->detection_frame = filter->frame_count;
    target->cosine = (float)cos(phase_increment);
    target->sine = (float)sin(phase_increment);
}

static bool has_tone_ended(const sn_tone_filter *filter, const tone *candidate)
{
    float max_power = 0;
    for (size_t slot = 0; slot < WINDOW_FRAMES; slot++)
        max_power = fmaxf(max_power, get_spectrum(filter, slot)[lroundf(candidate->bin)]);
    return MIN_PROMINENCE * max_power < candidate->power
           || filter->frame_count > candidate->detection_frame + TONE_TIMEOUT_FRAMES;
}

static float get_min_tone_power(const sn_tone_filter *filter)
{
    for (size_t i = 0; i < filter->tone_count; i++)
        if (filter->tones[i].power > MIN_RELATIVE_POWER * filter->peak_power)
            return MIN_RELATIVE_HARMONIC_POWER * filter->peak_power;
    return MIN_RELATIVE_POWER * filter->peak_power;
}

static void update_tones(sn_tone_filter *filter)
{
    for (size_t i = filter->tone_count; i-- > 0;)
        if (has_tone_ended(filter, &filter->tones[i]))
            filter->tones[i] = filter->tones[--filter->tone_count];
    float min_power = get_min_tone_power(filter);
    for (size_t bin = PEAK_HALF_WIDTH; bin + PEAK_HALF_WIDTH < filter->bin_count; bin++) {
        const float frequency =
            is_persistent_peak(filter, bin, min_power) ? estimate_steady_frequency(filter, bin) : 0;
        if (frequency > 0) {
            track_tone(filter, frequency, filter->min_spectrum[bin]);
            min_power = get_min_tone_power(filter);
        }
    }
}

/* Subtracts the predicted tones, and adapts their phasors by least mean squares (LMS). */
static float cancel_tones(sn_tone_filter *filter, float sample)
{
    tone *const end = filter->tones + filter->tone_count;
    for (const tone *current = filter->tones; current < end; current++)
        sample -= current->real;
    for (tone *current = filter->tones; current < end; current++) {
        const float real = current->real + filter->step_size * sample;
        current->real = real * current->cosine - current->imaginary * current->sine;
        current->imaginary = real * current->sine + current->imaginary * current->cosine;
    }
    return sample;
}

/* Stores `input`, which is within one frame, and writes as many samples to `output`. They may
 * overlap. */
static void filter_block(sn_tone_filter *filter, const float *input, size_t sample_count,
                         float *output)
{
    float *history = filter->history + filter->position;
    const size_t byte_count = sample_count * sizeof *input;
    memcpy(filter->windowed, filter->delay ? history : input, byte_count); /* as scratch storage */
    memcpy(history, input, byte_count);
    memcpy(output, filter->windowed, byte_count);
    for (size_t i = 0; filter->tone_count > 0 && i < sample_count; i++)
        output[i] = cancel_tones(filter, output[i]);
}

size_t sn_tone_filter_feed(sn_tone_filter *filter, float *samples, size_t sample_count)
{
    size_t output_count = 0;
    for (const float *input = samples, *end = samples + sample_count; input < end;) {
        size_t block_length = SN_MIN(
            (size_t)(end - input), filter->frame_length - filter->position % filter->frame_length);
        if (filter->retained_count < filter->delay) {
            block_length = SN_MIN(block_length, filter->delay - filter->retained_count);
            memcpy(filter->history + filter->position, input, block_length * sizeof *input);
            filter->retained_count += block_length;
        } else {
            filter_block(filter, input, block_length, samples + output_count);
            output_count += block_length;
        }
        input += block_length;
        filter->position =
            (filter->position + block_length) % (WINDOW_FRAMES * filter->frame_length);
        if (filter->position % filter->frame_length == 0) {
            update_spectra(filter);
            update_tones(filter);
        }
    }
    return output_count;
}

size_t sn_tone_filter_flush(sn_tone_filter *filter, float *output)
{
    const size_t output_count = filter->retained_count;
    for (size_t i = 0; i < output_count; i++)
        output[i] = cancel_tones(
            filter,
            filter->history[(filter->position + filter->delay - output_count + i) % filter->delay]);
    filter->retained_count = 0;
    return output_count;
}

void sn_tone_filter_close(sn_tone_filter *filter)
{
    if (!filter)
        return;
    kiss_fftr_free(filter->fft);
    sn_arena_free(&filter->arena);
    free(filter);
}
