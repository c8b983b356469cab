#include "audio/audio.h"

#include "audio/decoder.h"
#include "audio/downmix.h"
#include "audio/resampler.h"
#include "text/text.h"

#include <math.h>
#include <sys/stat.h>

enum { BUFFER_SAMPLES = SN_MAX_CHANNELS * SN_DOWNMIX_BLOCK };
constexpr double MAX_TIME_SECONDS = 1e9; /* keeps frame indices in range */

struct sn_audio {
    sn_audio_decoder decoder;
    const float *memory; /* in-memory samples; if set, `decoder` holds only format and position */
    size_t memory_count;
    sn_downmix downmix;
    uint32_t channel;
    sn_resampler *resampler;
    uint32_t resampler_input_rate, output_rate;
    double start_time, end_time;
    uint64_t invalid_sample_count;
    bool is_at_end;
    const float *pending; /* mono samples in `buffer` that the resampler has not consumed */
    size_t pending_count;
    float buffer[BUFFER_SAMPLES];
    char path[];
};

uint32_t sn_audio_get_file_rate(const sn_audio *audio)
{
    return audio->decoder.input.sample_rate;
}

uint32_t sn_audio_get_channel_count(const sn_audio *audio)
{
    return audio->decoder.input.channel_count;
}

static bool check_channel_count(const sn_audio *audio, senone_error *error)
{
    const sn_audio_input *input = &audio->decoder.input;
    return input->channel_count <= SN_MAX_CHANNELS
           || sn_fail(error, SENONE_ERROR_LIMIT, "%s has %u channels; the limit is %d",
                      input->bytes.name, input->channel_count, SN_MAX_CHANNELS);
}

static bool check_selected_channel(const sn_audio *audio, senone_error *error)
{
    const sn_audio_input *input = &audio->decoder.input;
    return audio->channel <= input->channel_count
           || sn_fail(error, SENONE_ERROR_FORMAT, "%s has no channel %u; its channel count is %u",
                      input->bytes.name, audio->channel, input->channel_count);
}

static bool open_source(sn_audio *audio, const sn_audio_source *source, senone_error *error)
{
    audio->memory = source->samples;
    audio->memory_count = source->sample_count;
    if (!audio->memory)
        return sn_audio_decoder_open(&audio->decoder, audio->path, source->raw_rate, error);
    audio->decoder.input = (sn_audio_input){.bytes.name = audio->path,
                                            .sample_rate = SN_MIN(source->raw_rate, INT32_MAX),
                                            .channel_count = 1,
                                            .declared_end_time = (double)source->sample_count
                                                                 / SN_MAX(source->raw_rate, 1)};
    return true;
}

static size_t read_memory(sn_audio *audio, size_t max_count)
{
    sn_audio_input *input = &audio->decoder.input;
    const size_t sample_count = SN_MIN(max_count, audio->memory_count - (size_t)input->position);
    memcpy(audio->buffer, audio->memory + input->position, sample_count * sizeof(float));
    input->position += (int64_t)sample_count;
    return sample_count;
}

/* Returns the number of frames from the current position to `time`, negative if that is past. */
static int64_t count_frames_until(const sn_audio *audio, double time)
{
    return llround(time * audio->decoder.input.sample_rate) - audio->decoder.input.position;
}

/* Reads interleaved frames into `buffer`, stopping at `end_time` or at the end of the part. */
static bool read_part(sn_audio *audio, double end_time, size_t *frame_count, senone_error *error)
{
    const uint32_t channel_count = sn_audio_get_channel_count(audio);
    const int64_t remaining_count = count_frames_until(audio, end_time);
    const size_t max_count = (size_t)SN_CLAMP(remaining_count, 0, BUFFER_SAMPLES / channel_count);
    const size_t min_count = channel_count > 1 ? SN_MIN(SN_DOWNMIX_BLOCK, max_count) : 1;
    *frame_count = audio->memory ? read_memory(audio, max_count) : 0;
    return audio->memory || max_count == 0
           || sn_audio_decoder_read(&audio->decoder, audio->buffer, min_count, max_count,
                                    frame_count, error);
}

/* After read_part has returned no frames, starts the next part if `end_time` is still ahead. Sets
 * `is_at_end` if there is none. */
static bool start_next_part(sn_audio *audio, double end_time, senone_error *error)
{
    bool has_part = false;
    if (!audio->memory && count_frames_until(audio, end_time) > 0
        && !sn_audio_decoder_start_next_part(&audio->decoder, &has_part, error))
        return false;
    audio->is_at_end = !has_part;
    return check_channel_count(audio, error);
}

static bool seek_to_start(sn_audio *audio, const sn_audio_source *source, senone_error *error)
{
    const double start = audio->start_time = source->start;
    const double end = audio->end_time =
        source->end == 0 || source->end > MAX_TIME_SECONDS ? MAX_TIME_SECONDS : source->end;
    char start_text[SN_NUMBER_SIZE], end_text[SN_NUMBER_SIZE];
    if (!(start >= 0 && start < end))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s: invalid time range %s s to %s s; expected 0 <= start < end",
                       audio->decoder.input.bytes.name, sn_format_number(start_text, start, 3),
                       sn_format_number(end_text, source->end, 3));
    while (!audio->is_at_end && count_frames_until(audio, start) > 0) {
        if (!audio->memory
            && !(sn_audio_decoder_seek(&audio->decoder, start, error)
                 && check_channel_count(audio, error)))
            return false;
        for (size_t skipped_count = 1; skipped_count > 0;)
            if (!read_part(audio, start, &skipped_count, error))
                return false;
        if (count_frames_until(audio, start) > 0 && !start_next_part(audio, start, error))
            return false;
    }
    return true;
}

/* Replaces the resampler by one for the current part. */
static bool open_resampler(sn_audio *audio, senone_error *error)
{
    audio->resampler_input_rate = sn_audio_get_file_rate(audio);
    if (audio->output_rate == 0)
        audio->output_rate = audio->resampler_input_rate;
    sn_resampler *resampler =
        sn_resampler_open(audio->resampler_input_rate, audio->output_rate, error);
    if (!resampler)
        return sn_fail_with_location(error, "%s: ", audio->decoder.input.bytes.name);
    sn_resampler_close(audio->resampler);
    audio->resampler = resampler;
    return true;
}

sn_audio *sn_audio_open(const sn_audio_source *source, uint32_t sample_rate, senone_error *error)
{
    if (source->reader)
        return source->reader;
    const size_t path_size = strlen(source->path) + 1;
    sn_audio *audio = calloc(1, sizeof *audio + path_size);
    if (!audio) {
        (void)sn_fail_memory(error);
        return nullptr;
    }
    memcpy(audio->path, source->path, path_size);
    audio->channel = source->channel;
    audio->downmix.track = source->track;
    audio->output_rate = sample_rate;
    if (open_source(audio, source, error) && check_channel_count(audio, error)
        && seek_to_start(audio, source, error) && check_selected_channel(audio, error)
        && open_resampler(audio, error))
        return audio;
    sn_audio_close(audio);
    return nullptr;
}

static bool finalize_input(sn_audio *audio, senone_error *error)
{
    sn_audio_input *input = &audio->decoder.input;
    const char *name = input->bytes.name;
    char duration_text[SN_NUMBER_SIZE], start_text[SN_NUMBER_SIZE];
    if (audio->start_time > 0 && count_frames_until(audio, audio->start_time) >= 0
        && count_frames_until(audio, audio->end_time) > 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s ends at %s s, before the requested start time of %s s", name,
                       sn_format_number(duration_text, sn_audio_input_get_time(input), 2),
                       sn_format_number(start_text, audio->start_time, 2));
    if (input->position == 0 && !audio->memory)
        return sn_fail(error, SENONE_ERROR_FORMAT, "%s has a header but no audio%s", name,
                       input->warning.status == SENONE_OK ? "" : ": it is truncated or corrupt");
    if (audio->invalid_sample_count > 0 && input->warning.status == SENONE_OK)
        sn_error_set(&input->warning, SENONE_ERROR_FORMAT,
                     "%s has samples that are NaN, infinite or far out of range (%llu); they were "
                     "read as silence",
                     name, (unsigned long long)audio->invalid_sample_count);
    return true;
}

/* Reads the next interleaved frames of the time range into `buffer`, from whichever part has them.
 */
static bool read_range(sn_audio *audio, size_t *frame_count, senone_error *error)
{
    *frame_count = 0;
    while (!audio->is_at_end && *frame_count == 0) {
        const uint32_t sample_rate = sn_audio_get_file_rate(audio);
        const uint32_t channel_count = sn_audio_get_channel_count(audio);
        if (!read_part(audio, audio->end_time, frame_count, error)
            || (*frame_count == 0 && !start_next_part(audio, audio->end_time, error)))
            return false;
        if (sample_rate != sn_audio_get_file_rate(audio)
            || channel_count != sn_audio_get_channel_count(audio))
            audio->downmix = (sn_downmix){}; /* a track describes only the first format */
    }
    return *frame_count > 0 || finalize_input(audio, error);
}

static void zero_invalid_samples(sn_audio *audio, size_t sample_count)
{
    audio->invalid_sample_count += sn_zero_invalid_samples(audio->buffer, sample_count);
}

bool sn_audio_read_frames(sn_audio *audio, const float **frames, size_t *frame_count,
                          senone_error *error)
{
    *frames = audio->buffer;
    if (!read_range(audio, frame_count, error))
        return false;
    zero_invalid_samples(audio, *frame_count * sn_audio_get_channel_count(audio));
    return true;
}

/* Refills `pending`. A part that lacks the selected channel is downmixed. */
static bool read_mono(sn_audio *audio, senone_error *error)
{
    audio->pending = audio->buffer;
    if (!read_range(audio, &audio->pending_count, error))
        return false;
    const uint32_t channel_count = sn_audio_get_channel_count(audio);
    if (channel_count > 1 && (audio->channel == 0 || audio->channel > channel_count)) {
        zero_invalid_samples(audio, audio->pending_count * channel_count);
        sn_downmix_frames(&audio->downmix, audio->buffer, audio->pending_count, channel_count);
        return true;
    }
    for (size_t i = 0; channel_count > 1 && i < audio->pending_count; i++)
        audio->buffer[i] = audio->buffer[i * channel_count + audio->channel - 1];
    zero_invalid_samples(audio, audio->pending_count);
    return true;
}

bool sn_audio_read(sn_audio *audio, float *samples, size_t capacity, size_t *sample_count,
                   senone_error *error)
{
    for (;;) {
        const bool has_new_rate = audio->resampler_input_rate != sn_audio_get_file_rate(audio);
        *sample_count = audio->is_at_end || has_new_rate
                            ? sn_resampler_drain(audio->resampler, samples, capacity)
                            : sn_resampler_feed(audio->resampler, &audio->pending,
                                                &audio->pending_count, samples, capacity);
        if (*sample_count > 0 || capacity == 0)
            return true;
        if (audio->is_at_end)
            return finalize_input(audio, error);
        if (!(has_new_rate ? open_resampler(audio, error) : read_mono(audio, error)))
            return false;
    }
}

double sn_audio_get_fraction_read(const sn_audio *audio)
{
    const sn_audio_input *input = &audio->decoder.input;
    const double duration = fmin(input->declared_end_time, audio->end_time) - audio->start_time;
    const double read_duration = sn_audio_input_get_time(input) - audio->start_time;
    return duration > 0 ? SN_CLAMP(read_duration / duration, 0, 1) : 0;
}

const char *sn_audio_get_warning(const sn_audio *audio)
{
    const senone_error *warning = &audio->decoder.input.warning;
    return warning->status == SENONE_OK ? nullptr : warning->message;
}

void sn_audio_close(sn_audio *audio)
{
    if (!audio)
        return;
    if (!audio->memory)
        sn_audio_decoder_close(&audio->decoder);
    sn_resampler_close(audio->resampler);
    free(audio);
}

bool sn_file_has_audio_signature(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    sn_byte_reader bytes;
    const bool has_signature = sn_byte_reader_open(&bytes, path, nullptr)
                               && sn_audio_header_parse(&bytes, 0).kind != SN_FILE_UNKNOWN;
    sn_byte_reader_close(&bytes);
    return has_signature;
}
