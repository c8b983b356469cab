#include "audio/ffmpeg/module.h"

#include "audio/id3.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libswresample/swresample.h>
#include <math.h>

/* Self-contained formats only: playlists and scripts (hls, concat, dash) name other files. */
static const char allowed_formats[] =
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,loas,matroska,mov,mp3,mpc,mpc8,"
    "mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,tak,truehd,tta,voc,w64,wav,wv,xwma";

constexpr int IO_BUFFER_SIZE = 1 << 15;
/* Decoded before a seek target, to refill the codec's overlap buffer and bit reservoir. */
constexpr double PREROLL_SECONDS = 1;
/* A longer jump in the timestamps is a new clock, not a pause. Broadcast formats change clocks
 * routinely, so their limit is lower, as in the ffmpeg program. */
constexpr double MAX_GAP_SECONDS = 3600;
constexpr double MAX_BROADCAST_GAP_SECONDS = 10;
constexpr double MAX_OVERLAP_SECONDS = 1;
/* Containers round timestamps, and recorders take them from a wall clock. */
constexpr double CONTAINER_TIME_ACCURACY = 0.1;
constexpr double EXACT_TIME_ACCURACY = 0.002;

struct sn_ffmpeg_decoder {
    sn_ffmpeg_input input;
    int64_t offset;
    AVIOContext *io;
    AVFormatContext *format;
    bool is_mp3; /* a bare MPEG audio stream, which stores no timestamps */
    AVStream *stream;
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *frame;
    SwrContext *converter; /* to interleaved floats, from the two values below */
    int sample_format, channel_count;
    float *samples;
    unsigned samples_size;
    /* In seconds, on the clock of the first packet; NaN until known: */
    double origin, next_packet_time;
    double clock_offset; /* added to timestamps, to cancel discontinuities */
    double skip_time;    /* earlier packets are not decoded */
    bool has_lost_data;  /* since the last block */
};

/* The level is process-wide, but demuxers have no level of their own. */
[[gnu::constructor]] static void disable_logging(void)
{
    av_log_set_level(AV_LOG_QUIET);
}

static int read_input(void *context, uint8_t *destination, int capacity)
{
    sn_ffmpeg_decoder *decoder = context;
    const size_t byte_count =
        decoder->input.read(decoder->input.context, decoder->offset, destination, (size_t)capacity);
    decoder->offset += (int64_t)byte_count;
    return byte_count > 0 ? (int)byte_count : AVERROR_EOF;
}

/* FFmpeg converts relative offsets to SEEK_SET, and uses SEEK_END only if AVSEEK_SIZE fails. */
static int64_t seek_input(void *context, int64_t offset, int whence)
{
    sn_ffmpeg_decoder *decoder = context;
    if (whence == AVSEEK_SIZE)
        return FFMAX(decoder->input.size, 0); /* on an error, the MP3 length would be ignored */
    if (decoder->input.size < 0 || whence != SEEK_SET || offset < 0 || offset > INT64_MAX / 2)
        return AVERROR(EINVAL);
    return decoder->offset = offset;
}

static int reject_nested_open(AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **)
{
    return AVERROR(EPERM);
}

static sn_ffmpeg_status convert_error(int result, sn_ffmpeg_status default_status)
{
    return result == AVERROR(ENOMEM) ? SN_FFMPEG_OUT_OF_MEMORY : default_status;
}

static bool has_format(const sn_ffmpeg_decoder *decoder, const char *names)
{
    return av_match_list(decoder->format->iformat->name, names, ',') > 0;
}

static bool is_acceptable_format(const sn_ffmpeg_decoder *decoder, const char *name, int score)
{
    /* A short MP3 file that starts within a frame has exactly this score. */
    const int min_score = AVPROBE_SCORE_RETRY + (strcmp(name, "mp3") != 0);
    return (score >= min_score || decoder->input.has_signature)
           && av_match_list(name, allowed_formats, ',') > 0;
}

static sn_ffmpeg_status open_demuxer(sn_ffmpeg_decoder *decoder)
{
    uint8_t *buffer = av_malloc(IO_BUFFER_SIZE);
    if (buffer)
        decoder->io =
            avio_alloc_context(buffer, IO_BUFFER_SIZE, 0, decoder, read_input, nullptr, seek_input);
    if (!decoder->io) {
        av_free(buffer);
        return SN_FFMPEG_OUT_OF_MEMORY;
    }
    decoder->io->seekable = decoder->input.size < 0 ? 0 : AVIO_SEEKABLE_NORMAL;
    const AVInputFormat *input_format = nullptr;
    const int score = av_probe_input_buffer2(decoder->io, &input_format, "", nullptr, 0, 0);
    if (score < 0 || !is_acceptable_format(decoder, input_format->name, score))
        return convert_error(score, SN_FFMPEG_UNKNOWN_FORMAT);

    decoder->format = avformat_alloc_context();
    if (!decoder->format)
        return SN_FFMPEG_OUT_OF_MEMORY;
    decoder->format->pb = decoder->io;
    decoder->format->io_open = reject_nested_open;
    int result = avformat_open_input(&decoder->format, "", input_format, nullptr);
    /* This reads ahead and decodes video, so it is only for formats that declare no streams. */
    if (result >= 0 && decoder->format->ctx_flags & AVFMTCTX_NOHEADER)
        result = avformat_find_stream_info(decoder->format, nullptr);
    return result < 0 ? convert_error(result, SN_FFMPEG_INVALID_DATA) : SN_FFMPEG_OK;
}

/* Selects the first default audio track, or else the first. Returns whether there is video. */
static bool select_track(sn_ffmpeg_decoder *decoder, sn_ffmpeg_info *info)
{
    bool has_video = false;
    for (unsigned i = 0; i < decoder->format->nb_streams; i++) {
        AVStream *stream = decoder->format->streams[i];
        stream->discard = AVDISCARD_ALL;
        has_video |= stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO
                     && !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC);
        if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO)
            continue;
        info->track_count++;
        if (!decoder->stream
            || stream->disposition & ~decoder->stream->disposition & AV_DISPOSITION_DEFAULT) {
            decoder->stream = stream;
            info->track = info->track_count;
        }
    }
    return has_video;
}

static double convert_to_seconds(const sn_ffmpeg_decoder *decoder, int64_t timestamp)
{
    return timestamp == AV_NOPTS_VALUE ? NAN
                                       : (double)timestamp * av_q2d(decoder->stream->time_base);
}

/* Returns the duration in seconds if the header states it for the audio alone, or 0. */
static double get_declared_duration(const sn_ffmpeg_decoder *decoder)
{
    const AVFormatContext *format = decoder->format;
    if (has_format(decoder, "mp3,mov,wav,ape,wv,tta") && decoder->stream->duration > 0)
        return convert_to_seconds(decoder, decoder->stream->duration);
    if (has_format(decoder, "matroska") && format->nb_streams == 1 && format->duration > 0)
        return (double)format->duration / AV_TIME_BASE;
    return 0;
}

static sn_ffmpeg_status open_codec(sn_ffmpeg_decoder *decoder, sn_ffmpeg_info *info)
{
    const AVCodecParameters *parameters = decoder->stream->codecpar;
    info->codec_name = parameters->codec_id == AV_CODEC_ID_NONE
                           ? "unknown"
                           : avcodec_get_name(parameters->codec_id);
    const AVCodec *codec = avcodec_find_decoder(parameters->codec_id);
    if (!codec)
        return SN_FFMPEG_UNSUPPORTED_CODEC;
    decoder->codec = avcodec_alloc_context3(codec);
    decoder->packet = av_packet_alloc();
    decoder->frame = av_frame_alloc();
    if (!decoder->codec || !decoder->packet || !decoder->frame
        || avcodec_parameters_to_context(decoder->codec, parameters) < 0)
        return SN_FFMPEG_OUT_OF_MEMORY;
    decoder->codec->pkt_timebase = decoder->stream->time_base;
    const int result = avcodec_open2(decoder->codec, codec, nullptr);
    return result < 0 ? convert_error(result, SN_FFMPEG_INVALID_DATA) : SN_FFMPEG_OK;
}

static sn_ffmpeg_status open_decoder(const sn_ffmpeg_input *input, sn_ffmpeg_decoder **result,
                                     sn_ffmpeg_info *info)
{
    *info = (sn_ffmpeg_info){};
    sn_ffmpeg_decoder *decoder = *result = av_malloc(sizeof *decoder);
    if (!decoder)
        return SN_FFMPEG_OUT_OF_MEMORY;
    *decoder = (sn_ffmpeg_decoder){
        .input = *input, .origin = NAN, .next_packet_time = NAN, .skip_time = -INFINITY};
    const sn_ffmpeg_status status = open_demuxer(decoder);
    if (status != SN_FFMPEG_OK)
        return status;
    decoder->is_mp3 = has_format(decoder, "mp3");
    /* Subtitles must be on the video's clock, and the audio may start later. */
    if (select_track(decoder, info))
        decoder->origin = decoder->format->start_time == AV_NOPTS_VALUE
                              ? 0
                              : (double)decoder->format->start_time / AV_TIME_BASE;
    if (!decoder->stream)
        return SN_FFMPEG_NO_AUDIO_TRACK;
    decoder->stream->discard = AVDISCARD_DEFAULT;
    info->duration = get_declared_duration(decoder);
    return open_codec(decoder, info);
}

static double get_max_gap(const sn_ffmpeg_decoder *decoder)
{
    return decoder->format->iformat->flags & AVFMT_TS_DISCONT ? MAX_BROADCAST_GAP_SECONDS
                                                              : MAX_GAP_SECONDS;
}

/* Returns the current packet's duration in seconds. FFmpeg's MP3 parser adopts a new sample rate
 * several frames late, so a layer III frame's own header is used. */
static double get_packet_duration(const sn_ffmpeg_decoder *decoder)
{
    static const double mpeg1_rates[] = {44100, 48000, 32000};
    const uint8_t *header = decoder->packet->data;
    if (!decoder->is_mp3 || decoder->packet->size < 4 || header[0] != 0xff
        || (header[1] & 0xe6) != 0xe2 || (header[2] & 0x0c) == 0x0c)
        return convert_to_seconds(decoder, decoder->packet->duration);
    /* MPEG-2 halves both the rate and the frame size; MPEG-2.5 halves the rate again. */
    return (header[1] & 0x10 ? 1152 : 2304) / mpeg1_rates[header[2] >> 2 & 3];
}

/* Cancels any discontinuity before the current packet, and returns the packet's time. */
static double update_clock(sn_ffmpeg_decoder *decoder)
{
    AVPacket *packet = decoder->packet;
    if (decoder->is_mp3 && !isnan(decoder->next_packet_time))
        packet->pts = llround(decoder->next_packet_time / av_q2d(decoder->stream->time_base));
    double time = convert_to_seconds(decoder, packet->pts) + decoder->clock_offset;
    const double gap = time - decoder->next_packet_time;
    if (gap > get_max_gap(decoder) || gap < -MAX_OVERLAP_SECONDS) {
        decoder->clock_offset -= gap;
        time -= gap;
    }
    if (!isnan(time))
        decoder->next_packet_time = time + get_packet_duration(decoder);
    return time;
}

/* Returns whether the current packet fails to decode even in an intact file: it is the tags between
 * joined MP3 files, or a pause in AMR, whose comfort noise FFmpeg does not implement. */
static bool is_error_expected(const sn_ffmpeg_decoder *decoder)
{
    const uint8_t *data = decoder->packet->data;
    const enum AVCodecID codec = decoder->codec->codec_id;
    return codec == AV_CODEC_ID_AMR_NB || codec == AV_CODEC_ID_AMR_WB
           || (decoder->packet->size >= 8
               && (memcmp(data, "ID3", 3) == 0 || memcmp(data, "TAG", 3) == 0
                   || memcmp(data, "APETAGEX", 8) == 0));
}

/* FFmpeg skips an ID3v2 tag only at the start of a file, and finds false frames in a later tag's
 * picture. If such a tag extends beyond the current packet, skips both and returns true. */
static bool skip_id3_tag(sn_ffmpeg_decoder *decoder)
{
    const AVPacket *packet = decoder->packet;
    if (!decoder->is_mp3 || packet->data[0] == 0xff)
        return false;
    const uint8_t *tag = memmem(packet->data, (size_t)packet->size, "ID3", 3);
    if (!tag || packet->data + packet->size - tag < SN_ID3_HEADER_SIZE)
        return false;
    const int64_t tag_end = tag - packet->data + sn_id3_get_tag_size(tag);
    if (tag_end <= packet->size || avio_seek(decoder->io, packet->pos + tag_end, SEEK_SET) < 0)
        return false;
    avformat_flush(decoder->format);
    return true;
}

/* Passes the next packet, or the end of input, to the codec. Returns false if allocation fails. */
static bool send_packet(sn_ffmpeg_decoder *decoder)
{
    AVPacket *packet = decoder->packet;
    int result;
    do {
        av_packet_unref(packet);
        result = av_read_frame(decoder->format, packet);
    } while (result == AVERROR(EAGAIN)
             || (result >= 0
                 && (packet->stream_index != decoder->stream->index || packet->size == 0
                     || skip_id3_tag(decoder) || update_clock(decoder) < decoder->skip_time)));
    if (result < 0) {
        decoder->has_lost_data |= result != AVERROR_EOF;
        avcodec_send_packet(decoder->codec, nullptr);
    } else if ((result = avcodec_send_packet(decoder->codec, packet)) < 0) {
        decoder->has_lost_data |= !is_error_expected(decoder);
    }
    return result != AVERROR(ENOMEM);
}

static bool convert_frame(sn_ffmpeg_decoder *decoder)
{
    const AVFrame *frame = decoder->frame;
    if (frame->format != decoder->sample_format
        || frame->ch_layout.nb_channels != decoder->channel_count) {
        decoder->sample_format = frame->format;
        decoder->channel_count = frame->ch_layout.nb_channels;
        AVChannelLayout layout;
        av_channel_layout_default(&layout, decoder->channel_count);
        if (swr_alloc_set_opts2(&decoder->converter, &layout, AV_SAMPLE_FMT_FLT, 1, &layout,
                                frame->format, 1, 0, nullptr)
                < 0
            || swr_init(decoder->converter) < 0)
            return false;
    }
    av_fast_malloc(&decoder->samples, &decoder->samples_size,
                   (size_t)frame->nb_samples * (size_t)decoder->channel_count * sizeof(float));
    return decoder->samples
           && swr_convert(decoder->converter, &(uint8_t *){(uint8_t *)decoder->samples},
                          frame->nb_samples, (const uint8_t **)frame->extended_data,
                          frame->nb_samples)
                  == frame->nb_samples;
}

static bool decode_block(sn_ffmpeg_decoder *decoder, sn_ffmpeg_block *block)
{
    /* A codec may return the same error for as long as it is drained. */
    constexpr int MAX_CONSECUTIVE_ERRORS = 1000;
    const AVFrame *frame = decoder->frame;
    int result, error_count = 0;
    while ((result = avcodec_receive_frame(decoder->codec, decoder->frame)) < 0
           && result != AVERROR_EOF && error_count < MAX_CONSECUTIVE_ERRORS) {
        const bool needs_packet = result == AVERROR(EAGAIN);
        if (result == AVERROR(ENOMEM) || (needs_packet && !send_packet(decoder)))
            return false;
        error_count = needs_packet ? 0 : error_count + 1;
        decoder->has_lost_data |= !needs_packet && !is_error_expected(decoder);
    }
    *block = (sn_ffmpeg_block){.time = decoder->next_packet_time - decoder->origin,
                               .follows_data_loss = decoder->has_lost_data};
    decoder->has_lost_data = false;
    if (result < 0)
        return true;
    const bool is_first_block = !decoder->converter;
    if (!convert_frame(decoder))
        return false;

    const double time = convert_to_seconds(decoder, frame->pts) + decoder->clock_offset;
    if (is_first_block
        && !(time >= decoder->origin && time - decoder->origin <= get_max_gap(decoder)))
        decoder->origin = time;
    block->frames = decoder->samples;
    block->frame_count = (size_t)frame->nb_samples;
    block->sample_rate = (uint32_t)frame->sample_rate;
    block->channel_count = (uint32_t)decoder->channel_count;
    block->time = time - decoder->origin;
    block->time_accuracy =
        is_first_block || block->follows_data_loss || decoder->is_mp3 || has_format(decoder, "amr")
            ? EXACT_TIME_ACCURACY
            : CONTAINER_TIME_ACCURACY;
    return true;
}

static bool seek_decoder(sn_ffmpeg_decoder *decoder, double time)
{
    const double skip_time = decoder->origin + time - PREROLL_SECONDS;
    if (!(skip_time > decoder->next_packet_time))
        return false;
    decoder->skip_time = skip_time;
    /* Other formats seek by estimate, so their packets are read and counted, but not decoded. */
    const double timestamp =
        (skip_time - decoder->clock_offset) / av_q2d(decoder->stream->time_base);
    if (decoder->input.size >= 0 && has_format(decoder, "mov,matroska") && fabs(timestamp) < 0x1p62
        && av_seek_frame(decoder->format, decoder->stream->index, (int64_t)timestamp,
                         AVSEEK_FLAG_BACKWARD)
               >= 0)
        decoder->next_packet_time = NAN;
    avcodec_flush_buffers(decoder->codec);
    return true;
}

static void close_decoder(sn_ffmpeg_decoder *decoder)
{
    if (!decoder)
        return;
    av_free(decoder->samples);
    swr_free(&decoder->converter);
    av_frame_free(&decoder->frame);
    av_packet_free(&decoder->packet);
    avcodec_free_context(&decoder->codec);
    avformat_close_input(&decoder->format);
    if (decoder->io)
        av_free(decoder->io->buffer);
    avio_context_free(&decoder->io);
    av_free(decoder);
}

const sn_ffmpeg_module senone_ffmpeg_module = {
    .open = open_decoder, .decode = decode_block, .seek = seek_decoder, .close = close_decoder};
