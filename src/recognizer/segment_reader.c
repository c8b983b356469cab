#include "recognizer/segment_reader.h"

#include <string.h>

/* A short recording is split only at silences longer than this, plus the segmenter's margins,
 * because each split resets the LM history. */
static constexpr size_t MAX_RETAINED_SILENCE_FRAMES = SN_FRAMES_PER_SECOND;

static void close_audio(sn_segment_reader *reader)
{
    sn_cepstra_reader_close(reader->cepstra_reader);
    reader->cepstra_reader = nullptr;
}

static bool read_cepstra(sn_segment_reader *reader, senone_error *error)
{
    size_t added_frame_count = 0;
    const bool ok =
        sn_cepstra_reader_read(reader->cepstra_reader, &reader->cepstra, &added_frame_count, error);
    if (!ok || added_frame_count == 0)
        close_audio(reader);
    sn_floats *peaks = &reader->peak_variances;
    if (!SN_RESERVE(*peaks, reader->cepstra.frame_count))
        return sn_fail_memory(error);
    while (peaks->count < reader->cepstra.frame_count)
        peaks->items[peaks->count++] = sn_mfcc_get_peak_variance(reader->mfcc);
    return ok;
}

static size_t get_frame_shift(const sn_segment_reader *reader)
{
    return sn_mfcc_get_config(reader->mfcc)->sample_rate / SN_FRAMES_PER_SECOND;
}

static void discard_values(sn_floats *values, size_t discarded_count)
{
    values->count -= discarded_count;
    memmove(values->items, values->items + discarded_count, values->count * sizeof(float));
}

static void discard_frames_before(sn_segment_reader *reader, size_t first_needed_frame)
{
    const size_t frame_count = first_needed_frame - reader->dropped_frame_count;
    if (frame_count == 0)
        return;
    sn_cepstra_discard_frames(&reader->cepstra, frame_count);
    discard_values(&reader->samples, frame_count * get_frame_shift(reader));
    discard_values(&reader->peak_variances, frame_count);
    reader->dropped_frame_count = first_needed_frame;
}

/* `range` is empty at the end of the recording. */
static bool find_next_range(sn_segment_reader *reader, sn_frame_range *range, senone_error *error)
{
    sn_cepstra *cepstra = &reader->cepstra;
    const size_t frame_size = sn_mfcc_get_frame_size(reader->mfcc);
    *range = (sn_frame_range){};
    for (;;) {
        while (reader->pushed_frame_count < reader->dropped_frame_count + cepstra->frame_count) {
            const size_t window_index = reader->pushed_frame_count++ - reader->dropped_frame_count;
            if (sn_segmenter_push(&reader->segmenter,
                                  cepstra->values.items + window_index * frame_size, range))
                return true;
        }
        if (!reader->cepstra_reader) {
            if (!sn_segmenter_finish(&reader->segmenter, range))
                *range = (sn_frame_range){};
            return true;
        }
        discard_frames_before(reader, sn_segmenter_get_first_needed_frame(&reader->segmenter));
        if (!read_cepstra(reader, error))
            return false;
    }
}

bool sn_segment_reader_open(sn_segment_reader *reader, const sn_mfcc_config *config,
                            const sn_audio_source *source, bool is_single_sentence,
                            senone_error *error)
{
    const sn_floats values = reader->cepstra.values;
    reader->cepstra = (sn_cepstra){.values = {.items = values.items, .capacity = values.capacity}};
    reader->dropped_frame_count = reader->pushed_frame_count = reader->samples.count =
        reader->peak_variances.count = 0;
    sn_speech_segments_free(reader->pending_segments);
    reader->pending_segments = nullptr;
    reader->max_silence_frames =
        is_single_sentence ? SN_MAX_SEGMENT_FRAMES : MAX_RETAINED_SILENCE_FRAMES;
    close_audio(reader);
    if ((!reader->mfcc && !(reader->mfcc = sn_mfcc_open(config, nullptr, 0, error)))
        || (!reader->segment_mfcc
            && !(reader->segment_mfcc = sn_mfcc_open(config, nullptr, 0, error)))
        || !(reader->cepstra_reader = sn_cepstra_reader_open(reader->mfcc, source, false, error))
        || !sn_cepstra_reader_enable_prefilter(reader->cepstra_reader, &reader->samples, error))
        return false;
    while (reader->cepstra_reader && reader->cepstra.frame_count <= SN_MAX_SEGMENT_FRAMES)
        if (!read_cepstra(reader, error))
            return false;
    reader->is_short = !reader->cepstra_reader;
    sn_segmenter_init(&reader->segmenter, config);
    return !reader->is_short || find_next_range(reader, &reader->next_range, error);
}

static sn_frame_range trim_digital_silence(const sn_segment_reader *reader, sn_frame_range range)
{
    const size_t offset = reader->dropped_frame_count;
    range =
        sn_trim_digital_silence(reader->cepstra.values.items, sn_mfcc_get_frame_size(reader->mfcc),
                                (sn_frame_range){range.start - offset, range.end - offset});
    return (sn_frame_range){range.start + offset, range.end + offset};
}

/* Merges the ranges of a short recording across brief silences. It cannot fail, because the whole
 * recording is buffered. */
static sn_frame_range merge_ranges(sn_segment_reader *reader)
{
    sn_frame_range range = reader->next_range;
    if (range.end == 0)
        return range;
    while (find_next_range(reader, &reader->next_range, nullptr) && reader->next_range.end > 0
           && reader->next_range.start - range.end <= reader->max_silence_frames)
        range.end = reader->next_range.end;
    const sn_frame_range signal_range =
        trim_digital_silence(reader, (sn_frame_range){0, reader->cepstra.frame_count});
    if (range.start <= signal_range.start + MAX_RETAINED_SILENCE_FRAMES)
        range.start = SN_MIN(range.start, signal_range.start);
    if (range.end + MAX_RETAINED_SILENCE_FRAMES >= signal_range.end)
        range.end = SN_MAX(range.end, signal_range.end);
    return range;
}

/* If only digital silence precedes `range`, extracts it again as the start of the recording, so
 * that zero padding does not change its noise floor. */
static void compensate_zero_padding(sn_segment_reader *reader, sn_frame_range range)
{
    if (range.start == 0 || reader->dropped_frame_count > 0
        || trim_digital_silence(reader, (sn_frame_range){0, range.end}).start != range.start)
        return;
    sn_mfcc *mfcc = reader->segment_mfcc;
    const sn_mfcc_config *config = sn_mfcc_get_config(mfcc);
    const float *samples = reader->samples.items + range.start * get_frame_shift(reader);
    const size_t sample_count = sn_mfcc_count_samples(config, range.end - range.start);
    sn_mfcc_reset(mfcc);
    sn_mfcc_preview(mfcc, samples,
                    SN_MIN(sample_count, (size_t)SN_PREVIEW_SECONDS * config->sample_rate));
    sn_mfcc_feed(mfcc, samples, sample_count,
                 reader->cepstra.values.items + range.start * sn_mfcc_get_frame_size(mfcc));
}

static bool create_segments(sn_segment_reader *reader, sn_frame_range range)
{
    range = trim_digital_silence(reader, range);
    compensate_zero_padding(reader, range);
    const size_t window_index = range.start - reader->dropped_frame_count;
    const sn_speech_region region = {
        .first_frame = range.start,
        .frame_count = range.end - range.start,
        .cepstra =
            reader->cepstra.values.items + window_index * sn_mfcc_get_frame_size(reader->mfcc),
        .peak_variances = reader->peak_variances.items + window_index,
        .samples = reader->samples.items + window_index * get_frame_shift(reader)};
    return sn_speech_segments_create(region, reader->segment_mfcc, &reader->pending_segments);
}

bool sn_segment_reader_read(sn_segment_reader *reader, sn_speech_segment **segment,
                            senone_error *error)
{
    *segment = nullptr;
    while (!reader->pending_segments) {
        sn_frame_range range;
        if (reader->is_short)
            range = merge_ranges(reader);
        else if (!find_next_range(reader, &range, error))
            return false;
        if (range.end == 0)
            return true;
        if (!create_segments(reader, range))
            return sn_fail_memory(error);
    }
    *segment = reader->pending_segments;
    reader->pending_segments = (*segment)->next;
    (*segment)->next = nullptr;
    return true;
}

void sn_segment_reader_free(sn_segment_reader *reader)
{
    close_audio(reader);
    sn_mfcc_close(reader->mfcc);
    sn_mfcc_close(reader->segment_mfcc);
    sn_speech_segments_free(reader->pending_segments);
    SN_FREE_ARRAYS(&reader->cepstra.values, &reader->samples, &reader->peak_variances);
}
