#include "audio/channel_relation.h"

#include <math.h>

constexpr size_t WINDOW_FRAMES = SN_LEVEL_FRAMES_PER_SECOND / 2;
/* Covers the echo of a telephone line. */
constexpr size_t MAX_DELAY_FRAMES = SN_LEVEL_FRAMES_PER_SECOND / 2;
constexpr size_t MIN_ECHO_FRAMES = 2;
constexpr size_t MIN_WINDOW_ACTIVE_FRAMES = 4;
constexpr size_t MIN_CORRELATION_CELLS = 40;
/* Keeps the edges of digital silence from dominating a correlation. */
constexpr int MAX_LEVEL_CHANGE_DB = 12;
constexpr float SHARED_CORRELATION = 0.5f;
constexpr size_t MIN_POOLED_CELLS = 500;
constexpr float POOLED_CROSSTALK_CORRELATION = 0.25f;
constexpr float IDENTICAL_CORRELATION = 0.95f;
/* Required to mute a range: if crosstalk is evident elsewhere in the recording, and if it is not.
 */
constexpr float EXPECTED_CROSSTALK_CORRELATION = 0.1f;
constexpr float UNEXPECTED_CROSSTALK_CORRELATION = 0.7f;
/* The band spread of one sound field is below a limit that grows with the correlation, because
 * talkers at different positions in a stereo image increase both. */
constexpr float MAX_UNCORRELATED_SPREAD_DB = 6;
constexpr float MAX_CORRELATED_SPREAD_DB = 14;
/* The level difference of one sound field varies by less than this. */
constexpr int MIN_SEPARATION_DB = 15;
/* A shared sound with at most this level difference is at the centre of a stereo image. */
constexpr int MAX_CENTRE_DIFFERENCE_DB = 4;
/* Crosstalk exceeds its median level by less than this. */
constexpr int CROSSTALK_MARGIN_DB = 12;
/* Reverberation makes crosstalk outlast its source. */
constexpr size_t DECAY_FRAMES = 15;
constexpr int DECAY_DB_PER_FRAME = 1;
/* Shorter excursions above the threshold are not a channel's own sound. */
constexpr size_t MIN_OWN_FRAMES = 3;
/* Frames retained on each side of a channel's own sound, and the shortest range to mute. */
constexpr size_t HANGOVER_FRAMES = 6;
constexpr size_t MIN_CROSSTALK_FRAMES = 8;

enum { MAX_DIFFERENCE = UINT8_MAX };

typedef struct {
    int64_t product_sum, source_energy, target_energy;
    size_t cell_count;
} correlation_stats;

/* Of level differences from -MAX_DIFFERENCE to MAX_DIFFERENCE. */
typedef struct {
    uint32_t counts[2 * MAX_DIFFERENCE + 1];
    size_t total_count;
} difference_histogram;

static void add_correlation(correlation_stats *sum, correlation_stats stats)
{
    sum->product_sum += stats.product_sum;
    sum->source_energy += stats.source_energy;
    sum->target_energy += stats.target_energy;
    sum->cell_count += stats.cell_count;
}

/* Correlates the level changes of `target` in [start, end) with those of `source`, `delay` frames
 * earlier, in the bands where both are above their noise. */
static correlation_stats accumulate_correlation(const sn_band_levels *target,
                                                const sn_band_levels *source, size_t delay,
                                                size_t start, size_t end)
{
    correlation_stats stats = {};
    for (size_t t = SN_MAX(start, delay + 1); t < end && t + 1 < target->frames.count; t++) {
        const sn_level_frame *x = &source->frames.items[t - delay], *y = &target->frames.items[t];
        int product_sum = 0, source_energy = 0, target_energy = 0, cell_count = 0;
        for (size_t band = 0; band < SN_LEVEL_BAND_COUNT; band++) {
            const int is_used = ((x[-1].bands[band] | x[1].bands[band]) != 0)
                                & ((y[-1].bands[band] | y[1].bands[band]) != 0);
            const int x_change = is_used
                                 * SN_CLAMP(x[1].bands[band] - x[-1].bands[band],
                                            -MAX_LEVEL_CHANGE_DB, MAX_LEVEL_CHANGE_DB);
            const int y_change = is_used
                                 * SN_CLAMP(y[1].bands[band] - y[-1].bands[band],
                                            -MAX_LEVEL_CHANGE_DB, MAX_LEVEL_CHANGE_DB);
            product_sum += x_change * y_change;
            source_energy += x_change * x_change;
            target_energy += y_change * y_change;
            cell_count += is_used;
        }
        add_correlation(&stats, (correlation_stats){product_sum, source_energy, target_energy,
                                                    (size_t)cell_count});
    }
    return stats;
}

static float compute_correlation(correlation_stats stats)
{
    return (float)stats.product_sum
           / sqrtf(1 + (float)stats.source_energy * (float)stats.target_energy);
}

typedef struct {
    size_t delay;
    correlation_stats stats; /* of the whole recording at that delay */
} delay_estimate;

static delay_estimate estimate_delay(const sn_band_levels *target, const sn_band_levels *source)
{
    delay_estimate best = {};
    for (size_t delay = 0;
         delay <= MAX_DELAY_FRAMES && compute_correlation(best.stats) < IDENTICAL_CORRELATION;
         delay++) {
        const correlation_stats stats =
            accumulate_correlation(target, source, delay, 0, target->frames.count);
        if (stats.product_sum > best.stats.product_sum)
            best = (delay_estimate){.delay = delay, .stats = stats};
    }
    return best;
}

/* Returns the highest level at which `source` can leak into another channel at `frame`. */
static int compute_envelope(const sn_band_levels *source, size_t delay, size_t frame)
{
    const size_t newest = SN_MIN(SN_MAX(frame, delay) - delay + 1, source->frames.count - 1);
    int envelope = 0;
    for (size_t age = 0; age <= SN_MIN(DECAY_FRAMES, newest); age++)
        envelope = SN_MAX(envelope, source->frames.items[newest - age].total_level
                                        - DECAY_DB_PER_FRAME * SN_MAX((int)age - 2, 0));
    return envelope;
}

static void add_difference(difference_histogram *histogram, int difference)
{
    histogram->counts[MAX_DIFFERENCE + difference]++;
    histogram->total_count++;
}

/* Returns the difference that `rank` others exceed, or the minimum if there are fewer. */
static int find_ranked_difference(const difference_histogram *histogram, size_t rank)
{
    size_t index = SN_COUNT(histogram->counts) - 1;
    for (size_t count = histogram->counts[index]; index > 0 && count <= rank;)
        count += histogram->counts[--index];
    return (int)index - MAX_DIFFERENCE;
}

/* Returns how much the level in `band` of `own` can exceed what `other` explains. The sound reaches
 * `other` later by `delay` frames, which may be negative. */
static int estimate_band_dominance(const sn_band_levels *own, const sn_band_levels *other,
                                   ptrdiff_t delay, size_t band)
{
    difference_histogram histogram = {};
    const size_t frame_count = own->frames.count - SN_MIN((size_t)labs(delay), own->frames.count);
    const sn_level_frame *own_frames = own->frames.items + (frame_count ? SN_MAX(-delay, 0) : 0),
                         *other_frames = other->frames.items + (frame_count ? SN_MAX(delay, 0) : 0);
    int decayed_level = 0;
    for (size_t t = 1; t + 1 < frame_count; t++) {
        decayed_level = SN_MAX(decayed_level - DECAY_DB_PER_FRAME, other_frames[t - 1].bands[band]);
        const int envelope = SN_MAX(
            decayed_level, SN_MAX(other_frames[t].bands[band], other_frames[t + 1].bands[band]));
        if (own_frames[t].bands[band] > 0)
            add_difference(&histogram, own_frames[t].bands[band] - envelope);
    }
    return histogram.total_count > 0
               ? find_ranked_difference(&histogram, histogram.total_count / 10)
               : -MAX_DIFFERENCE;
}

/* Returns the range, in dB, of the level difference within a band, averaged over the bands. It is
 * large if the channels have different sounds at once, and independent of their gains. */
static int estimate_band_spread(const sn_band_levels *first, const sn_band_levels *second,
                                ptrdiff_t delay)
{
    int spread_sum = 0, band_count = 0;
    for (size_t band = 0; band < SN_LEVEL_BAND_COUNT; band++) {
        const int first_dominance = estimate_band_dominance(first, second, delay, band),
                  second_dominance = estimate_band_dominance(second, first, -delay, band);
        if (SN_MIN(first_dominance, second_dominance) == -MAX_DIFFERENCE)
            continue;
        spread_sum += first_dominance + second_dominance;
        band_count++;
    }
    return band_count > 0 ? spread_sum / band_count : MAX_DIFFERENCE;
}

/* The windows in which one channel is active, by how much louder than the other it is. */
typedef struct {
    difference_histogram active, shared;
    size_t centre_count;
} dominance_stats;

static void add_window(dominance_stats *stats, const sn_band_levels *own,
                       const sn_band_levels *other, size_t incoming_delay, size_t outgoing_delay,
                       size_t start)
{
    const size_t frame_count = own->frames.count, end = SN_MIN(start + WINDOW_FRAMES, frame_count);
    size_t active_count = 0;
    int own_level = 0, other_level = 0;
    for (size_t t = start; t < end; t++) {
        active_count += own->frames.items[t].signal_level > 0;
        own_level = SN_MAX(own_level, own->frames.items[t].signal_level);
        other_level =
            SN_MAX(other_level,
                   other->frames.items[SN_MIN(t + outgoing_delay, frame_count - 1)].total_level);
    }
    if (active_count < MIN_WINDOW_ACTIVE_FRAMES)
        return;
    const correlation_stats outgoing = accumulate_correlation(
        other, own, outgoing_delay, start + outgoing_delay, end + outgoing_delay);
    if (outgoing.cell_count >= MIN_CORRELATION_CELLS
        && compute_correlation(outgoing) >= SHARED_CORRELATION) {
        add_difference(&stats->shared, own_level - other_level);
        stats->centre_count += abs(own_level - other_level) <= MAX_CENTRE_DIFFERENCE_DB;
    }
    for (size_t t = start; t < end; t++) {
        const int envelope = compute_envelope(other, incoming_delay, t);
        other_level = SN_MAX(other_level, envelope);
    }
    add_difference(&stats->active, own_level - other_level);
}

/* Returns how much louder the channel is where its own source is alone. The highest percentile of
 * the windows is ignored, so that a click does not decide. */
static int estimate_dominance(const dominance_stats *stats)
{
    return stats->active.total_count > 0
               ? find_ranked_difference(&stats->active, stats->active.total_count / 100)
               : 0;
}

/* `source` has the windows of the channel whose own talker is louder than `boundary` dB. */
static sn_crosstalk_path estimate_crosstalk(const dominance_stats *source, int boundary,
                                            size_t delay)
{
    size_t own_count = 0;
    for (int difference = boundary + 1; difference <= MAX_DIFFERENCE; difference++)
        own_count += source->shared.counts[MAX_DIFFERENCE + difference];
    const int attenuation = own_count > 0 ? find_ranked_difference(&source->shared, own_count / 2)
                                          : estimate_dominance(source);
    return (sn_crosstalk_path){.delay = delay,
                               .threshold = SN_MIN(-boundary, CROSSTALK_MARGIN_DB - attenuation)};
}

sn_channel_relation sn_compare_channels(const sn_band_levels *first, const sn_band_levels *second)
{
    assert(first->frames.count == second->frames.count);
    const delay_estimate into_first = estimate_delay(first, second),
                         into_second = estimate_delay(second, first);
    dominance_stats first_stats = {}, second_stats = {};
    for (size_t start = 0; start < first->frames.count; start += WINDOW_FRAMES / 2) {
        add_window(&first_stats, first, second, into_first.delay, into_second.delay, start);
        add_window(&second_stats, second, first, into_second.delay, into_first.delay, start);
    }
    const int first_dominance = estimate_dominance(&first_stats),
              second_dominance = estimate_dominance(&second_stats);
    const bool is_first_earlier = into_second.stats.product_sum >= into_first.stats.product_sum;
    const delay_estimate strongest = is_first_earlier ? into_second : into_first;
    const ptrdiff_t delay = (is_first_earlier ? 1 : -1) * (ptrdiff_t)strongest.delay;
    const float max_spread = fmaxf(MAX_UNCORRELATED_SPREAD_DB,
                                   MAX_CORRELATED_SPREAD_DB * compute_correlation(strongest.stats));
    const bool is_mostly_centred =
        3 * (first_stats.centre_count + second_stats.centre_count)
        > 2 * (first_stats.active.total_count + second_stats.active.total_count);
    sn_crosstalk_path crosstalk = estimate_crosstalk(
        &second_stats, (second_dominance - first_dominance) / 2, into_first.delay);
    /* Talkers who always overlap hide the true attenuation, which is at least the separation. */
    crosstalk.threshold -= SN_MAX(MIN_SEPARATION_DB - first_dominance - second_dominance, 0);
    return (sn_channel_relation){
        .is_same_source = is_mostly_centred
                          || (first_dominance + second_dominance < MIN_SEPARATION_DB
                              && (float)estimate_band_spread(first, second, delay) < max_spread),
        .is_echo = strongest.delay >= MIN_ECHO_FRAMES,
        .crosstalk = crosstalk};
}

static bool has_own_sound(const sn_band_levels *target, const sn_band_levels *source,
                          sn_crosstalk_path path, size_t frame)
{
    const int level = target->frames.items[frame].signal_level;
    return level > 0 && level > compute_envelope(source, path.delay, frame) + path.threshold;
}

/* Finds the next range [*start, *end), from `*end` onward, in which `target` is too quiet to have
 * its own sound. Returns false if there is none. */
static bool find_quiet_range(const sn_band_levels *target, const sn_band_levels *source,
                             sn_crosstalk_path path, size_t *start, size_t *end)
{
    const size_t frame_count = target->frames.count;
    *start = *end;
    for (size_t t = *start, own_run_length = 0; t < frame_count; t++) {
        own_run_length = has_own_sound(target, source, path, t) ? own_run_length + 1 : 0;
        if (own_run_length < MIN_OWN_FRAMES)
            continue;
        const size_t onset = t + 1 - MIN_OWN_FRAMES;
        if (*start + MIN_CROSSTALK_FRAMES + HANGOVER_FRAMES <= onset) {
            *end = onset - HANGOVER_FRAMES;
            return true;
        }
        *start = t + 1 + HANGOVER_FRAMES;
    }
    *end = frame_count;
    return *start + MIN_CROSSTALK_FRAMES <= frame_count;
}

/* The level alone would mute quiet speech that overlaps loud speech, so the sound must also follow
 * that of `source`: closely, unless the quiet ranges together show that there is crosstalk. */
void sn_mark_crosstalk(const sn_band_levels *target, const sn_band_levels *source,
                       sn_crosstalk_path path, bool *is_crosstalk)
{
    correlation_stats pooled = {};
    for (size_t start, end = 0; find_quiet_range(target, source, path, &start, &end);)
        add_correlation(&pooled, accumulate_correlation(target, source, path.delay, start, end));
    const bool is_expected = pooled.cell_count >= MIN_POOLED_CELLS
                             && compute_correlation(pooled) >= POOLED_CROSSTALK_CORRELATION;
    const float min_correlation =
        is_expected ? EXPECTED_CROSSTALK_CORRELATION : UNEXPECTED_CROSSTALK_CORRELATION;
    for (size_t start, end = 0; find_quiet_range(target, source, path, &start, &end);)
        if (compute_correlation(accumulate_correlation(target, source, path.delay, start, end))
            >= min_correlation)
            for (size_t t = start; t < end; t++)
                is_crosstalk[t] = true;
}
