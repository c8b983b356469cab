/* A stream that is fed from a file or a pipe. A file has one stream for each of its tracks. */
#include "audio/tracks.h"
#include "recognizer/stream.h"
#include "recognizer/transcript_builder.h"

static constexpr size_t READ_SAMPLES = 2048;

typedef struct {
    sn_stream *stream;
    sn_audio *audio;
    uint32_t channel;
    size_t sample_count; /* fed so far */
    bool is_at_end;
} track_stream;

typedef struct {
    sn_utterance utterance;
    sn_track_list track_list;
    track_stream tracks[SN_MAX_CHANNELS];
    sn_indices word_channels;
    const senone_observer *observer;
    senone_stream_handler *handler;
    void *context;
} file_stream;

static bool deliver_result(file_stream *input, uint32_t channel, senone_stream_result result,
                           senone_error *error)
{
    senone_transcript transcript = *result.transcript;
    char channel_label[SN_CHANNEL_LABEL_SIZE];
    sn_set_transcript_origin(&transcript, &input->utterance, channel, channel_label);
    if (input->track_list.track_count > 1) {
        if (!SN_RESERVE(input->word_channels, transcript.word_count))
            return sn_fail_memory(error);
        for (size_t i = 0; i < transcript.word_count; i++)
            input->word_channels.items[i] = channel;
        transcript.word_channels = input->word_channels.items;
    }
    result.transcript = &transcript;
    sn_error_set(error, SENONE_ERROR_CANCELLED, "cancelled"); /* the handler may overwrite it */
    return input->handler(input->context, &result, error);
}

static bool feed_track(file_stream *input, track_stream *track, senone_error *error)
{
    float samples[READ_SAMPLES];
    size_t sample_count;
    if (!sn_audio_read(track->audio, samples, READ_SAMPLES, &sample_count, error))
        return false;
    /* No frames are pending, so the stream consumes all the samples. */
    sn_stream_feed(track->stream, samples, sample_count);
    track->sample_count += sample_count;
    track->is_at_end = sample_count == 0;
    if (track->is_at_end)
        sn_stream_flush(track->stream);
    for (senone_stream_result result; sn_stream_get_result(track->stream, &result, error);) {
        if (!result.transcript)
            return sn_report_progress(input->observer, "transcribing",
                                      sn_audio_get_fraction_read(track->audio), error);
        if (!deliver_result(input, track->channel, result, error))
            break;
    }
    return false;
}

/* Returns the track that has been fed the least, or nullptr if all have ended. */
static track_stream *find_earliest_track(file_stream *input)
{
    track_stream *earliest = nullptr;
    for (track_stream *track = input->tracks; track < input->tracks + input->track_list.track_count;
         track++)
        if (!track->is_at_end && (!earliest || track->sample_count < earliest->sample_count))
            earliest = track;
    return earliest;
}

static bool feed_audio(file_stream *input, senone_error *error)
{
    for (track_stream *track; (track = find_earliest_track(input));)
        if (!feed_track(input, track, error))
            return false;
    if (sn_audio_get_warning(input->tracks[0].audio))
        sn_warn(input->observer, "%s", sn_audio_get_warning(input->tracks[0].audio));
    return true;
}

static bool open_tracks(file_stream *input, const sn_search_resource *resource,
                        const senone_transcribe_options *options, senone_error *error)
{
    const uint32_t sample_rate = resource->acoustic->feature_config->mfcc.sample_rate;
    if (!sn_track_list_open_live(&input->track_list, &input->utterance.audio, sample_rate, error))
        return false;
    for (uint32_t i = 0; i < input->track_list.track_count; i++) {
        track_stream *track = &input->tracks[i];
        const sn_audio_source source = sn_track_list_take_source(&input->track_list, i);
        track->channel = sn_track_list_get_channel(&input->track_list, i);
        if (!(track->stream =
                  sn_stream_open(resource, input->utterance.id, sample_rate, options, error)))
            return false;
        if (!(track->audio = sn_audio_open(&source, sample_rate, error)))
            return false;
    }
    return true;
}

bool sn_stream_decode_file(const sn_search_resource *resource, const char *path,
                           const senone_transcribe_options *options, senone_stream_handler *handler,
                           void *context, senone_error *error)
{
    SN_AUTO_ARRAY sn_chars id = {};
    if (!sn_get_recording_id(path, &id))
        return sn_fail_memory(error);
    const sn_audio_source source = {
        .path = path, .channel = options->channel, .raw_rate = options->raw_rate};
    file_stream input = {.utterance = {.id = id.items, .audio = source},
                         .observer = &options->observer,
                         .handler = handler,
                         .context = context};
    const bool ok = open_tracks(&input, resource, options, error) && feed_audio(&input, error);
    for (uint32_t i = 0; i < input.track_list.track_count; i++) {
        sn_audio_close(input.tracks[i].audio);
        sn_stream_close(input.tracks[i].stream);
    }
    sn_track_list_free(&input.track_list);
    SN_FREE_ARRAYS(&input.word_channels);
    return ok;
}
