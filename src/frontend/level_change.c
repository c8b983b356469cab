#include "frontend/level_change.h"

#include "frontend/mfcc_config.h"

#include <math.h>

enum {
    MAX_NUCLEUS_FRAMES = 30,
    MIN_PAUSE_FRAMES = 25,  /* a shorter gap between nuclei may be a consonant */
    ENERGY_HALF_WINDOW = 8, /* for locating the energy minimum of a gap */
    DECAY_FRAMES = 30       /* voicing this soon after a louder nucleus may be its reverberation */
};

/* The level of one speaker varies by less. */
constexpr double MIN_LEVEL_CHANGE_DB = 13;
/* A run with less voicing is a lip noise, a click or a weak syllable, and not a speaker. */
constexpr double MIN_RUN_SECONDS = 0.2;
/* Cost of a boundary, in squared dB times seconds of voicing. */
constexpr double PAUSE_PENALTY = 60;
constexpr double NO_PAUSE_PENALTY = 200;

/* Consecutive voiced frames, usually a syllable's. Only these show the speech level. */
typedef struct {
    size_t start, end;
    float level_db; /* the maximum */
    /* The best partition of the nuclei up to this one: its cost, and where its last run starts. */
    double cost;
    size_t run_start;
} nucleus;

typedef SN_ARRAY(nucleus) nucleus_list;

/* Sums weighted by duration in seconds. */
typedef struct {
    double weight, sum, square_sum;
} level_stats;

/* Returns whether `candidate` starts without an onset, in the decay of `previous`. */
static bool is_reverberation(const sn_voicing_frame *frames, const nucleus *previous,
                             const nucleus *candidate)
{
    constexpr float min_onset_db = 8;
    if (candidate->start > previous->end + DECAY_FRAMES
        || candidate->level_db > previous->level_db - min_onset_db)
        return false;
    for (size_t t = previous->end; t < candidate->start; t++)
        if (frames[t].level_db + min_onset_db < candidate->level_db)
            return false;
    return true;
}

/* Returns the level above which an unvoiced sound, such as a bang, would distort the noise floor
 * and the cepstral mean, and so counts as a nucleus. */
static float compute_min_burst_level(const sn_voicing_frame *frames, size_t frame_count)
{
    float max_voiced_level = -INFINITY;
    for (size_t t = 0; t < frame_count; t++)
        if (frames[t].is_voiced)
            max_voiced_level = SN_MAX(max_voiced_level, frames[t].level_db);
    return isfinite(max_voiced_level) ? max_voiced_level + (float)MIN_LEVEL_CHANGE_DB : INFINITY;
}

static bool is_nucleus_frame(sn_voicing_frame frame, float min_burst_level)
{
    return frame.is_voiced || frame.level_db > min_burst_level;
}

static bool find_nuclei(const sn_voicing_frame *frames, size_t frame_count, nucleus_list *nuclei)
{
    const float min_burst_level = compute_min_burst_level(frames, frame_count);
    for (size_t t = 0; t < frame_count;) {
        if (!is_nucleus_frame(frames[t], min_burst_level)) {
            t++;
            continue;
        }
        nucleus current = {.start = t, .level_db = frames[t].level_db};
        for (; t < SN_MIN(frame_count, current.start + MAX_NUCLEUS_FRAMES)
               && is_nucleus_frame(frames[t], min_burst_level);
             t++)
            current.level_db = SN_MAX(current.level_db, frames[t].level_db);
        current.end = t;
        if (nuclei->count > 0
            && is_reverberation(frames, &nuclei->items[nuclei->count - 1], &current))
            continue;
        if (!SN_PUSH(*nuclei, current))
            return false;
    }
    return true;
}

static void accumulate_level(level_stats *stats, const nucleus *source)
{
    const double weight = (double)(source->end - source->start) / SN_FRAMES_PER_SECOND;
    stats->weight += weight;
    stats->sum += weight * source->level_db;
    stats->square_sum += weight * source->level_db * source->level_db;
}

/* Minimizes the squared deviation of the levels within runs plus the boundary penalties, by dynamic
 * programming. */
static void partition_nuclei(nucleus *nuclei, size_t nucleus_count)
{
    for (size_t last = 0; last < nucleus_count; last++) {
        level_stats stats = {};
        nuclei[last].cost = INFINITY;
        for (size_t first = last + 1; first-- > 0;) {
            accumulate_level(&stats, &nuclei[first]);
            double cost = stats.square_sum - stats.sum * stats.sum / stats.weight;
            if (first > 0)
                cost += nuclei[first - 1].cost
                        + (nuclei[first].start >= nuclei[first - 1].end + MIN_PAUSE_FRAMES
                               ? PAUSE_PENALTY
                               : NO_PAUSE_PENALTY);
            if (cost < nuclei[last].cost) {
                nuclei[last].cost = cost;
                nuclei[last].run_start = first;
            }
        }
    }
}

/* Returns the frame from `first_frame` to `last_frame` with the minimum smoothed c0. */
static size_t find_quietest_frame(const float *cepstra, size_t frame_count, size_t stride,
                                  size_t first_frame, size_t last_frame)
{
    size_t best_frame = first_frame;
    float min_mean = INFINITY;
    for (size_t t = first_frame; t <= last_frame; t++) {
        const size_t start = t - SN_MIN(t, ENERGY_HALF_WINDOW),
                     end = SN_MIN(t + ENERGY_HALF_WINDOW, frame_count);
        float sum = 0;
        for (size_t i = start; i < end; i++)
            sum += cepstra[i * stride];
        if (sum / (float)(end - start) < min_mean) {
            min_mean = sum / (float)(end - start);
            best_frame = t;
        }
    }
    return best_frame;
}

bool sn_find_level_changes(const sn_voicing_frame *frames, const float *cepstra, size_t frame_count,
                           size_t stride, sn_indices *boundaries)
{
    SN_AUTO_ARRAY nucleus_list list = {};
    if (!find_nuclei(frames, frame_count, &list) || !SN_RESERVE(*boundaries, list.count + 1))
        return false;
    const nucleus *nuclei = list.items;
    partition_nuclei(list.items, list.count);

    /* The backtrace finds the boundaries in descending order. */
    boundaries->items[0] = (uint32_t)frame_count;
    boundaries->count = 1;
    double following_level = 0;
    size_t following_start = 0; /* first frame of the following run; 0 if there is none */
    for (size_t end = list.count; end > 0; end = nuclei[end - 1].run_start) {
        level_stats stats = {};
        for (size_t i = nuclei[end - 1].run_start; i < end; i++)
            accumulate_level(&stats, &nuclei[i]);
        if (stats.weight < MIN_RUN_SECONDS)
            continue;
        const double level = stats.sum / stats.weight;
        if (following_start > 0 && fabs(level - following_level) >= MIN_LEVEL_CHANGE_DB)
            boundaries->items[boundaries->count++] = (uint32_t)find_quietest_frame(
                cepstra, frame_count, stride, nuclei[end - 1].end, following_start);
        following_level = level;
        following_start = nuclei[nuclei[end - 1].run_start].start;
    }
    for (size_t i = 0, j = boundaries->count - 1; i < j; i++, j--) {
        const uint32_t boundary = boundaries->items[i];
        boundaries->items[i] = boundaries->items[j];
        boundaries->items[j] = boundary;
    }
    return true;
}
