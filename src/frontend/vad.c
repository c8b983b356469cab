#include "frontend/vad.h"

#include "frontend/mfcc_tables.h"

#include <math.h>
#include <string.h>

enum {
    POINTS = SN_VAD_POINTS,
    BANDS = SN_VAD_BANDS,
    SMOOTHING_FRAMES = 5,     /* a whole number of periods of mains hum and of most beats */
    TONE_WIDTH = 4,           /* spectrum points that one tone covers */
    TONE_HANGOVER_FRAMES = 6, /* frames after a tonal frame that the tone's offset affects */
    BEEP_EDGE_FRAMES = 3,     /* frames whose window spans a beep's onset or offset */
    MIN_BEEP_FRAMES = 3,
    MAX_BEEP_FRAMES = 40,
    MIN_SPEECH_FRAMES = 8, /* nonstationary frames within HISTORY_FRAMES that indicate speech */
    HISTORY_FRAMES = 25
};

/* A band below this fraction of the total energy contains only spectral leakage. */
constexpr float LEAKAGE = 1e-3f;
/* The log energy by which stationary noise exceeds its minimum. Low bands have fewer FFT bins, and
 * so a higher variance. */
static const float NOISE_MARGIN[BANDS] = {1.35f, 1.15f, 1.0f, 0.9f, 0.8f, 0.7f, 0.65f, 0.55f};
/* Threshold on the log energy above those margins, summed over the bands. */
constexpr float MIN_EXCESS_ENERGY = 0.6f;
/* Maximum spectral change of a tone at lags of 1 or 2 frames, and of SMOOTHING_FRAMES. Even a
 * sustained vowel rarely stays within these limits. */
constexpr float MAX_SHORT_LAG_CHANGE = 0.03f;
constexpr float MAX_LONG_LAG_CHANGE = 0.05f;
/* Power ratios: one tone is 28 dB above the rest of the spectrum. Two peaks could be formants, so
 * they must be 38 dB above it. */
constexpr float ONE_TONE_DEPTH = 1.6e-3f;
constexpr float TWO_TONE_DEPTH = 1.6e-4f;
/* Power ratios: a beep rises and falls by 16 dB, and varies by at most 2 dB in between. */
constexpr float BEEP_STEP = 40;
constexpr float BEEP_RIPPLE = 1.6f;
/* The spectral shape is the cepstra below this index, in frames this close to the peak level. */
constexpr size_t SHAPE_CEPSTRA = 7;
constexpr float SHAPE_DYNAMIC_RANGE_DB = 15;
constexpr double MAX_VARIOGRAM_RATIO = 1.35;

static const sn_vad_frame *get_frame(const sn_vad *vad, size_t frame_index)
{
    return &vad->ring[frame_index % SN_VAD_RING_SIZE];
}

void sn_vad_init(sn_vad *vad, const sn_mfcc_config *config)
{
    memset(vad, 0, sizeof *vad);
    /* The thresholds are tuned for the spectral resolution of 13 cepstra. */
    vad->cepstrum_count = SN_MIN(config->cepstrum_count, 13);
    for (uint32_t c = 0; c < vad->cepstrum_count; c++) {
        const double scale =
            (c == 0 ? 1.0 : 2.0) / config->filter_count / sn_compute_cepstrum_scale(config, c);
        for (size_t point = 0; point < POINTS; point++)
            vad->inverse_dct[c][point] =
                (float)(scale * cos(M_PI * c * ((double)point + 0.5) / POINTS));
    }
}

static void reconstruct_spectrum(const sn_vad *vad, const float *cepstra, sn_vad_frame *frame)
{
    float log_power[POINTS] = {};
    for (uint32_t c = 0; c < vad->cepstrum_count; c++)
        for (size_t point = 0; point < POINTS; point++)
            log_power[point] += cepstra[c] * vad->inverse_dct[c][point];
    frame->total = 0;
    for (size_t point = 0; point < POINTS; point++) {
        frame->power[point] = expf(SN_CLAMP(log_power[point], -75.0f, 75.0f));
        frame->total += frame->power[point];
    }
}

static void compute_band_levels(const sn_vad *vad, size_t frame_index, sn_vad_frame *frame)
{
    const size_t frame_count = SN_MIN(frame_index + 1, SMOOTHING_FRAMES);
    float bands[BANDS] = {}, total = 0;
    for (size_t lag = 0; lag < frame_count; lag++)
        for (size_t point = 0; point < POINTS; point++)
            bands[point / (POINTS / BANDS)] += get_frame(vad, frame_index - lag)->power[point];
    for (size_t band = 0; band < BANDS; band++)
        total += bands[band];
    for (size_t band = 0; band < BANDS; band++)
        frame->level[band] = logf((bands[band] + LEAKAGE * total) / (float)frame_count);
    frame->log_energy = logf(total / (float)frame_count);
}

/* Excludes a recording's first frames once later ones exist, since their levels are less smoothed.
 */
static void compute_min_levels(const sn_vad *vad, size_t frame_index, sn_vad_frame *frame)
{
    float min_level[BANDS];
    memcpy(min_level, frame->level, sizeof min_level);
    const size_t oldest_frame =
        SN_MAX(frame_index + 1, SN_VAD_DELAY + SMOOTHING_FRAMES - 1) - SN_VAD_DELAY;
    for (size_t t = oldest_frame; t < frame_index; t++)
        for (size_t band = 0; band < BANDS; band++)
            min_level[band] = SN_MIN(min_level[band], get_frame(vad, t)->level[band]);
    memcpy(frame->min_level, min_level, sizeof min_level);
}

/* Returns the total variation distance between the normalized spectra of two frames `lag` apart. */
static float compute_spectral_change(const sn_vad *vad, size_t frame_index, size_t lag)
{
    const sn_vad_frame *a = get_frame(vad, frame_index), *b = get_frame(vad, frame_index - lag);
    const float scale_a = 1 / a->total, scale_b = 1 / b->total;
    float distance = 0;
    for (size_t point = 0; point < POINTS; point++)
        distance += fabsf(a->power[point] * scale_a - b->power[point] * scale_b);
    return distance / 2;
}

/* The short lags detect short beeps; the long lag detects beating tones and tones in noise. */
static bool is_stationary(const sn_vad *vad, size_t frame_index)
{
    return frame_index >= SMOOTHING_FRAMES
           && (compute_spectral_change(vad, frame_index, SMOOTHING_FRAMES) < MAX_LONG_LAG_CHANGE
               || (compute_spectral_change(vad, frame_index, 1) < MAX_SHORT_LAG_CHANGE
                   && compute_spectral_change(vad, frame_index, 2) < MAX_SHORT_LAG_CHANGE));
}

static size_t find_peak_point(const sn_vad_frame *frame)
{
    size_t peak = 0;
    for (size_t point = 1; point < POINTS; point++)
        peak = frame->power[point] > frame->power[peak] ? point : peak;
    return peak;
}

/* Detects nonstationary tones: sweeps, sirens and warble tones. */
static bool is_pure_tone(const sn_vad_frame *frame)
{
    const float peak = frame->power[find_peak_point(frame)];
    uint32_t one_tone_count = 0, two_tone_count = 0;
    for (size_t point = 0; point < POINTS; point++) {
        one_tone_count += frame->power[point] > ONE_TONE_DEPTH * peak;
        two_tone_count += frame->power[point] > TWO_TONE_DEPTH * peak;
    }
    return one_tone_count <= TONE_WIDTH || two_tone_count <= 2 * TONE_WIDTH;
}

static float sum_adjacent_power(const sn_vad *vad, size_t frame_index, size_t point)
{
    const float *power = get_frame(vad, frame_index)->power;
    return power[point - 1] + power[point] + (point + 1 < POINTS ? power[point + 1] : 0);
}

/* Marks the frames of a beep that has just ended as tonal. Noise masks a DTMF tone's spectrum, but
 * not its rectangular envelope. Low-frequency peaks are ignored: a short vowel's can be similar. */
static void mark_beep(sn_vad *vad, size_t frame_index)
{
    if (frame_index < 2 * BEEP_EDGE_FRAMES + MIN_BEEP_FRAMES)
        return;
    const size_t last_frame = frame_index - BEEP_EDGE_FRAMES,
                 point = find_peak_point(get_frame(vad, last_frame));
    if (point < POINTS / 4)
        return;
    float max_power = sum_adjacent_power(vad, last_frame, point), min_power = max_power;
    if (sum_adjacent_power(vad, frame_index, point) * BEEP_STEP > min_power)
        return;
    size_t first_frame = last_frame;
    for (; first_frame > BEEP_EDGE_FRAMES && last_frame - first_frame < MAX_BEEP_FRAMES;
         first_frame--) {
        const float power = sum_adjacent_power(vad, first_frame - 1, point);
        if (SN_MAX(max_power, power) > BEEP_RIPPLE * SN_MIN(min_power, power))
            break;
        max_power = SN_MAX(max_power, power);
        min_power = SN_MIN(min_power, power);
    }
    if (last_frame - first_frame + 1 >= MIN_BEEP_FRAMES
        && sum_adjacent_power(vad, first_frame - BEEP_EDGE_FRAMES, point) * BEEP_STEP <= min_power)
        for (size_t t = first_frame; t <= last_frame; t++)
            vad->ring[t % SN_VAD_RING_SIZE].is_tonal = true;
}

void sn_vad_push(sn_vad *vad, const float *cepstra)
{
    const size_t frame_index = vad->frame_count++;
    sn_vad_frame *frame = &vad->ring[frame_index % SN_VAD_RING_SIZE];
    reconstruct_spectrum(vad, cepstra, frame);
    compute_band_levels(vad, frame_index, frame);
    compute_min_levels(vad, frame_index, frame);
    frame->is_tonal = is_stationary(vad, frame_index) || is_pure_tone(frame);
    mark_beep(vad, frame_index);
}

/* For each band, the maximum of the minimum levels of the 0.5 s windows that contain the frame. */
static void estimate_noise_floor(const sn_vad *vad, size_t frame_index, float *noise_floor)
{
    const size_t last_frame = SN_MIN(frame_index + SN_VAD_DELAY, vad->frame_count) - 1;
    memcpy(noise_floor, get_frame(vad, last_frame)->min_level, BANDS * sizeof *noise_floor);
    for (size_t t = SN_MAX(frame_index, SN_VAD_DELAY - 1); t < last_frame; t++)
        for (size_t band = 0; band < BANDS; band++)
            noise_floor[band] = SN_MAX(noise_floor[band], get_frame(vad, t)->min_level[band]);
}

static bool is_near_tone(const sn_vad *vad, size_t frame_index)
{
    const size_t end = SN_MIN(frame_index + SN_TONE_LOOK_AHEAD + 1, vad->frame_count);
    for (size_t t = frame_index - SN_MIN(frame_index, TONE_HANGOVER_FRAMES); t < end; t++)
        if (get_frame(vad, t)->is_tonal)
            return true;
    return false;
}

sn_vad_decision sn_vad_classify_frame(const sn_vad *vad, size_t frame_index)
{
    assert(frame_index < vad->frame_count);
    const sn_vad_frame *frame = get_frame(vad, frame_index);
    float noise_floor[BANDS], excess = 0;
    estimate_noise_floor(vad, frame_index, noise_floor);
    for (size_t band = 0; band < BANDS; band++)
        excess += SN_MAX(frame->level[band] - noise_floor[band] - NOISE_MARGIN[band], 0);
    const bool is_above_noise = excess > MIN_EXCESS_ENERGY;
    return (sn_vad_decision){.log_energy = frame->log_energy,
                             .is_above_noise = is_above_noise,
                             .is_nonstationary = is_above_noise && !is_near_tone(vad, frame_index)};
}

bool sn_vad_history_push(sn_vad_history *history, sn_vad_decision decision)
{
    history->decision_bits =
        (history->decision_bits << 1 | decision.is_nonstationary) & ((1u << HISTORY_FRAMES) - 1);
    return decision.is_nonstationary
           && __builtin_popcount(history->decision_bits) >= MIN_SPEECH_FRAMES;
}

/* Returns the mean squared difference of the low-order cepstra between frames `lag` apart that both
 * have a c0 above `min_c0`, or 0 if there are none. */
static double compute_shape_variogram(const sn_mfcc_config *config, const float *cepstra,
                                      size_t frame_count, float min_c0, size_t lag)
{
    const size_t dim = config->cepstrum_count;
    double sum = 0;
    size_t pair_count = 0;
    for (uint32_t c = 1; c < SN_MIN(dim, SHAPE_CEPSTRA); c++) {
        const double scale = sn_compute_cepstrum_scale(config, c);
        for (size_t t = lag; t < frame_count; t++) {
            const float *a = cepstra + t * dim, *b = a - lag * dim;
            if (a[0] > min_c0 && b[0] > min_c0) {
                sum += (a[c] - b[c]) * (a[c] - b[c]) / (scale * scale);
                pair_count++;
            }
        }
    }
    return pair_count > 0 ? sum / (double)pair_count : 0;
}

bool sn_has_constant_spectral_shape(const sn_mfcc_config *config, const float *cepstra,
                                    size_t frame_count)
{
    float max_c0 = -INFINITY;
    for (size_t t = 0; t < frame_count; t++)
        max_c0 = SN_MAX(max_c0, cepstra[t * config->cepstrum_count]);
    const float min_c0 = max_c0 - SHAPE_DYNAMIC_RANGE_DB / sn_compute_db_per_c0(config);
    /* Windows at this lag do not overlap, so in noise any longer lag has the same variogram. */
    const size_t short_lag = config->window_length * SN_FRAMES_PER_SECOND / config->sample_rate + 1;
    const double limit = MAX_VARIOGRAM_RATIO
                         * compute_shape_variogram(config, cepstra, frame_count, min_c0, short_lag);
    for (size_t lag = 2 * short_lag; lag <= 8 * short_lag; lag *= 2)
        if (compute_shape_variogram(config, cepstra, frame_count, min_c0, lag) >= limit)
            return false;
    return true;
}
