#include "audio/tracks.h"

#include "audio/channel_relation.h"

#include <errno.h>
#include <sndfile.h>
#include <string.h>
#include <sys/stat.h>

/* A channel with fewer active frames has no word. */
constexpr size_t MIN_ACTIVE_FRAMES = 5;
/* A channel is left out of its track if both its noise and its signal-to-noise ratio are worse than
 * those of the track's best channel by more than this. */
constexpr int MAX_NOISE_DIFFERENCE_DB = 6;
/* A source belongs to a channel that is louder than its other channels by this much. */
constexpr int MIN_LABEL_DIFFERENCE_DB = 10;

typedef struct {
    uint32_t channel_count;
    bool has_format_change; /* the rate or the channel count changes, so the levels are invalid */
    size_t shift;           /* audio frames per level frame */
    sn_band_levels levels[SN_MAX_CHANNELS];
    uint32_t best_channels[SN_MAX_CHANNELS]; /* by track */
} channel_analysis;

static void free_analysis(channel_analysis *analysis)
{
    for (uint32_t channel = 0; channel < analysis->channel_count; channel++)
        SN_FREE_ARRAYS(&analysis->levels[channel].frames);
}

static bool is_regular_file(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool fail_spool(const char *path, const char *cause, senone_error *error)
{
    return sn_fail(error, SENONE_ERROR_IO,
                   "cannot copy the channels of %s to a temporary file: %s; select one channel, or "
                   "save the audio to a file",
                   strcmp(path, "-") == 0 ? "standard input" : path, cause);
}

/* A pipe can be read only once, so the analysis copies it to an unlinked file. */
static SNDFILE *open_spool(sn_track_list *list, const sn_audio *audio, senone_error *error)
{
    if (!(list->spool = tmpfile())) {
        fail_spool(list->source.path, strerror(errno), error);
        return nullptr;
    }
    snprintf(list->spool_path, sizeof list->spool_path, "/proc/self/fd/%d", fileno(list->spool));
    SF_INFO info = {.samplerate = (int)sn_audio_get_file_rate(audio),
                    .channels = (int)list->channel_count,
                    .format = SF_FORMAT_RF64 | SF_FORMAT_FLOAT};
    SNDFILE *file = sf_open_fd(fileno(list->spool), SFM_WRITE, &info, SF_FALSE);
    if (!file)
        fail_spool(list->source.path, sf_strerror(nullptr), error);
    return file;
}

static bool read_levels(const sn_track_list *list, sn_audio *audio, SNDFILE *spool,
                        channel_analysis *analysis, senone_error *error)
{
    const uint32_t sample_rate = sn_audio_get_file_rate(audio);
    sn_level_analyzer *analyzer =
        sn_level_analyzer_open(analysis->levels, list->channel_count, sample_rate);
    if (!analyzer)
        return sn_fail_memory(error);
    bool ok = true;
    for (size_t frame_count = 1; ok && frame_count > 0;) {
        const float *frames = nullptr;
        ok = sn_audio_read_frames(audio, &frames, &frame_count, error);
        analysis->has_format_change = sn_audio_get_file_rate(audio) != sample_rate
                                      || sn_audio_get_channel_count(audio) != list->channel_count;
        if (ok && analysis->has_format_change) {
            ok = !spool
                 || fail_spool(list->source.path, "the rate or the channel count changes", error);
            break;
        }
        ok = ok && (sn_level_analyzer_feed(analyzer, frames, frame_count) || sn_fail_memory(error))
             && (!spool
                 || sf_writef_float(spool, frames, (sf_count_t)frame_count)
                        == (sf_count_t)frame_count
                 || fail_spool(list->source.path, sf_strerror(spool), error));
    }
    analysis->shift = sn_level_analyzer_get_shift(analyzer);
    sn_level_analyzer_finish(analyzer);
    sn_level_analyzer_close(analyzer);
    return ok;
}

static int get_snr(const sn_band_levels *levels)
{
    return levels->peak_level - levels->noise_level;
}

/* Returns the channel of the nonzero `channel_mask` with the best signal-to-noise ratio. */
static uint32_t find_best_channel(const channel_analysis *analysis, uint64_t channel_mask)
{
    uint32_t best = (uint32_t)__builtin_ctzll(channel_mask);
    assert(best < SN_MAX_CHANNELS);
    for (uint32_t channel = best + 1; channel < analysis->channel_count; channel++)
        if (channel_mask >> channel & 1
            && get_snr(&analysis->levels[channel]) > get_snr(&analysis->levels[best]))
            best = channel;
    return best;
}

static bool is_noisier(const sn_band_levels *levels, const sn_band_levels *reference)
{
    return levels->noise_level > reference->noise_level + MAX_NOISE_DIFFERENCE_DB
           && get_snr(levels) < get_snr(reference) - MAX_NOISE_DIFFERENCE_DB;
}

/* Removes the channels with the same source as `best_channel` from `*remaining_mask`, and returns
 * the mask of those that are worth mixing. */
static uint64_t extract_track(const channel_analysis *analysis, uint32_t best_channel,
                              uint64_t *remaining_mask)
{
    const sn_band_levels *best = &analysis->levels[best_channel];
    uint64_t channel_mask = 0;
    for (uint32_t channel = 0; channel < analysis->channel_count; channel++) {
        const uint64_t bit = UINT64_C(1) << channel;
        const sn_band_levels *levels = &analysis->levels[channel];
        if (!(*remaining_mask & bit))
            continue;
        sn_channel_relation relation = {.is_same_source = true};
        if (channel != best_channel)
            relation = sn_compare_channels(best, levels);
        if (!relation.is_same_source)
            continue;
        *remaining_mask &= ~bit;
        if (!relation.is_echo && !is_noisier(levels, best))
            channel_mask |= bit;
    }
    return channel_mask;
}

/* Returns the 1-based channel of `channel_mask` that is much louder than the others, or 0. */
static uint32_t find_dominant_channel(const channel_analysis *analysis, uint64_t channel_mask)
{
    uint32_t loudest = 0;
    int max_level = 0, second_level = 0;
    for (uint32_t channel = 0; channel < analysis->channel_count; channel++) {
        const int level = channel_mask >> channel & 1 ? analysis->levels[channel].peak_level : 0;
        second_level = SN_MAX(second_level, SN_MIN(level, max_level));
        loudest = level > max_level ? channel : loudest;
        max_level = SN_MAX(max_level, level);
    }
    return max_level >= second_level + MIN_LABEL_DIFFERENCE_DB ? loudest + 1 : 0;
}

static int compare_tracks(const void *a, const void *b)
{
    return (int)((const sn_track *)a)->channel - (int)((const sn_track *)b)->channel;
}

static void group_channels(sn_track_list *list, channel_analysis *analysis)
{
    assert(analysis->channel_count > 1 && analysis->channel_count <= SN_MAX_CHANNELS);
    uint64_t remaining_mask = 0, used_mask = 0;
    for (uint32_t channel = 0; channel < analysis->channel_count; channel++)
        if (analysis->levels[channel].active_frame_count >= MIN_ACTIVE_FRAMES)
            remaining_mask |= UINT64_C(1) << channel;
    list->track_count = 0;
    while (remaining_mask != 0) {
        const uint64_t previous_mask = remaining_mask;
        const uint64_t channel_mask =
            extract_track(analysis, find_best_channel(analysis, remaining_mask), &remaining_mask);
        const uint64_t source_mask = previous_mask & ~remaining_mask;
        uint32_t channel = find_dominant_channel(analysis, source_mask);
        if (channel == 0 && (list->track_count > 0 || remaining_mask != 0))
            channel = (uint32_t)__builtin_ctzll(source_mask) + 1;
        list->tracks[list->track_count++] =
            (sn_track){.channel_mask = channel_mask, .channel = channel};
        used_mask |= channel_mask;
    }
    if (list->track_count == 0)
        list->tracks[list->track_count++].channel_mask = used_mask =
            UINT64_MAX >> (SN_MAX_CHANNELS - analysis->channel_count);
    qsort(list->tracks, list->track_count, sizeof *list->tracks, compare_tracks);
    list->tracks[list->track_count].channel_mask = used_mask;
    for (uint32_t i = 0; i < list->track_count; i++)
        analysis->best_channels[i] = find_best_channel(analysis, list->tracks[i].channel_mask);
}

static bool mute_crosstalk(sn_track_list *list, const channel_analysis *analysis, uint32_t index)
{
    const sn_band_levels *target = &analysis->levels[analysis->best_channels[index]];
    const size_t frame_count = target->frames.count;
    SN_AUTO_POINTER bool *is_crosstalk = calloc(frame_count + 1, sizeof *is_crosstalk);
    if (!is_crosstalk)
        return false;
    for (uint32_t i = 0; i < list->track_count; i++) {
        const sn_band_levels *source = &analysis->levels[analysis->best_channels[i]];
        if (i != index)
            sn_mark_crosstalk(target, source, sn_compare_channels(target, source).crosstalk,
                              is_crosstalk);
    }
    SN_AUTO_ARRAY SN_ARRAY(sn_sample_range) ranges = {};
    for (size_t start = 0, end = 0; start < frame_count; start = ++end) {
        while (is_crosstalk[end])
            end++;
        const sn_sample_range range = {start * analysis->shift,
                                       end < frame_count ? end * analysis->shift : UINT64_MAX};
        if (end > start && !SN_PUSH(ranges, range))
            return false;
    }
    sn_track *track = &list->tracks[index];
    track->muted_range_count = ranges.count;
    return ranges.count == 0
           || (track->muted_ranges =
                   sn_arena_copy(&list->arena, ranges.items, ranges.count, sizeof *ranges.items));
}

static bool analyze_channels(sn_track_list *list, sn_audio *audio, senone_error *error)
{
    SN_AUTO(free_analysis) channel_analysis analysis = {.channel_count = list->channel_count};
    SNDFILE *spool = nullptr;
    if (!is_regular_file(list->source.path) && !(spool = open_spool(list, audio, error)))
        return false;
    const bool ok = read_levels(list, audio, spool, &analysis, error);
    if (spool) {
        sf_close(spool);
        list->source = (sn_audio_source){.path = list->spool_path};
    }
    if (!ok || analysis.has_format_change)
        return ok;
    if (sn_audio_get_warning(audio))
        sn_error_set(&list->warning, SENONE_ERROR_FORMAT, "%s", sn_audio_get_warning(audio));
    if (!(list->tracks = SN_NEW(&list->arena, sn_track, list->channel_count + 1)))
        return sn_fail_memory(error);
    group_channels(list, &analysis);
    for (uint32_t i = 0; list->track_count > 1 && i < list->track_count; i++)
        if (!mute_crosstalk(list, &analysis, i))
            return sn_fail_memory(error);
    return true;
}

static void reset_to_single_track(sn_track_list *list, const sn_audio_source *source)
{
    sn_track_list_free(list);
    list->source = *source;
    list->track_count = 1;
}

bool sn_track_list_open(sn_track_list *list, const sn_audio_source *source, uint32_t sample_rate,
                        senone_error *error)
{
    reset_to_single_track(list, source);
    if (source->channel != 0 || source->samples)
        return true;
    sn_audio *audio = sn_audio_open(source, sample_rate, error);
    if (!audio)
        return false;
    list->channel_count = sn_audio_get_channel_count(audio);
    if (list->channel_count == 1) {
        list->source.reader = audio;
        return true;
    }
    const bool ok = analyze_channels(list, audio, error);
    sn_audio_close(audio);
    return ok;
}

bool sn_track_list_open_live(sn_track_list *list, const sn_audio_source *source,
                             uint32_t sample_rate, senone_error *error)
{
    if (is_regular_file(source->path))
        return sn_track_list_open(list, source, sample_rate, error);
    reset_to_single_track(list, source);
    return true;
}

sn_audio_source sn_track_list_take_source(sn_track_list *list, uint32_t index)
{
    assert(index <= list->track_count);
    sn_audio_source source = list->source;
    source.track = list->tracks ? &list->tracks[index] : nullptr;
    list->source.reader = nullptr;
    return source;
}

uint32_t sn_track_list_get_channel(const sn_track_list *list, uint32_t index)
{
    return list->tracks ? list->tracks[index].channel : list->source.channel;
}

void sn_track_list_free(sn_track_list *list)
{
    sn_audio_close(list->source.reader);
    if (list->spool)
        fclose(list->spool);
    sn_arena_free(&list->arena);
    *list = (sn_track_list){};
}
