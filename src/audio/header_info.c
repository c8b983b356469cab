#include "audio/header_info.h"

#include "audio/id3.h"
#include "base/memory.h"

#include <string.h>

enum { CHUNK_HEADER_SIZE = 8, MAX_CHUNKS = 1000, MAX_TAG_PADDING = 1 << 16 };
enum { WAVE_FORMAT_MP3 = 0x55, MPEG_PACK_START_CODE = 0x1ba };

static const struct {
    int64_t offset;
    const char *magic;
    sn_file_kind kind;
    bool requires_seeking;
} signatures[] = {
    {8, "WAVE", SN_FILE_WAV, true},
    {0, "fLaC", SN_FILE_FLAC, false},
    {0, "OggS", SN_FILE_OGG, true},
    {0, "FORM", SN_FILE_SNDFILE, true},
    {0, ".snd", SN_FILE_SNDFILE, true},
    {0, "NIST", SN_FILE_SNDFILE, true},
    {0, "caff", SN_FILE_SNDFILE, true},
    {0, "riff", SN_FILE_SNDFILE, true},
    {4, "ftyp", SN_FILE_FFMPEG, true}, /* MP4 and QuickTime, whose index may be at the end */
    {4, "moov", SN_FILE_FFMPEG, true},
    {4, "mdat", SN_FILE_FFMPEG, true},
    {8, "AVI ", SN_FILE_FFMPEG, true},
    {0, "\x1a\x45\xdf\xa3", SN_FILE_FFMPEG, false}, /* Matroska and WebM */
    {0, "\x30\x26\xb2\x75", SN_FILE_FFMPEG, true},  /* Windows Media */
    {0, "#!AMR", SN_FILE_FFMPEG, true},
    {0, "FLV\x01", SN_FILE_FFMPEG, false},
    {0, "\xff\xf1", SN_FILE_FFMPEG, false}, /* AAC */
    {0, "\xff\xf9", SN_FILE_FFMPEG, false},
};

/* Returns the offset after any ID3v2 tags at `offset`. Taggers add them to FLAC and WAV too. */
static int64_t skip_id3_tags(sn_byte_reader *input, int64_t offset)
{
    const unsigned char *data;
    while (sn_byte_reader_peek(input, offset, SN_ID3_HEADER_SIZE, &data) >= SN_ID3_HEADER_SIZE
           && sn_id3_get_tag_size(data) > 0) {
        offset += sn_id3_get_tag_size(data);
        const int64_t end = offset;
        while (offset < end + MAX_TAG_PADDING && sn_byte_reader_peek(input, offset, 1, &data) > 0
               && data[0] == 0)
            offset++;
    }
    return offset;
}

bool sn_is_placeholder_size(uint64_t size)
{
    return size == 0 || (size >= 0x7f000000 && size <= 0x80000000)
           || (size >= 0xffff0000 && size <= 0xffffffff) || size > INT64_MAX / 2;
}

static void find_wav_samples(sn_byte_reader *input, sn_audio_header_info *header)
{
    const bool is_big_endian = header->is_big_endian =
        sn_byte_reader_matches(input, header->start, "RIFX");
    const int64_t declared_end = header->declared_end =
        header->start + CHUNK_HEADER_SIZE
        + (int64_t)sn_byte_reader_read_unsigned(input, header->start + 4, 4, is_big_endian);
    uint64_t ds64_size = 0;
    int64_t offset = header->start + 12;
    for (int i = 0; i < MAX_CHUNKS
                    && sn_byte_reader_read_unsigned(input, offset, CHUNK_HEADER_SIZE, false) != 0;
         i++) {
        uint64_t size = sn_byte_reader_read_unsigned(input, offset + 4, 4, is_big_endian);
        if (sn_byte_reader_matches(input, offset, "data")) {
            size = size == UINT32_MAX ? ds64_size : size;
            header->samples_start = offset + CHUNK_HEADER_SIZE;
            header->samples_size = sn_is_placeholder_size(size) ? -1 : (int64_t)size;
            header->is_data_chunk_last =
                declared_end < header->samples_start + header->samples_size + CHUNK_HEADER_SIZE;
            return;
        }
        if (sn_byte_reader_matches(input, offset, "fmt ")
            && sn_byte_reader_read_unsigned(input, offset + CHUNK_HEADER_SIZE, 2, is_big_endian)
                   == WAVE_FORMAT_MP3)
            header->kind = SN_FILE_FFMPEG;
        if (sn_byte_reader_matches(input, offset, "ds64"))
            ds64_size = sn_byte_reader_read_unsigned(input, offset + 16, 8, false);
        offset += CHUNK_HEADER_SIZE + (int64_t)SN_ROUND_UP(size, 2);
        if (sn_byte_reader_is_pipe(input)
            && offset > header->start + SN_BYTE_READER_WINDOW_SIZE / 2)
            return; /* reading further would evict the header from the window */
    }
}

/* Returns the integer after `field` in the SPHERE header `text`, or 0 if it is not in [0, `max`].
 */
static int64_t get_sphere_field(const char *text, const char *field, int64_t max)
{
    const char *match = strstr(text, field);
    const int64_t value = match ? strtoll(match + strlen(field), nullptr, 10) : 0;
    return value >= 0 && value <= max ? value : 0;
}

static void parse_sphere_header(sn_byte_reader *input, sn_audio_header_info *header)
{
    char text[1024] = "";
    const unsigned char *data;
    const size_t size = sn_byte_reader_peek(input, header->start, sizeof text, &data);
    memcpy(text, data, SN_MIN(size, sizeof text - 1));
    header->sphere_frame_count = get_sphere_field(text, "sample_count -i ", INT64_C(1) << 48);
    header->declared_end = header->start + get_sphere_field(text, "NIST_1A", INT32_MAX)
                           + header->sphere_frame_count
                                 * get_sphere_field(text, "channel_count -i ", 1024)
                                 * get_sphere_field(text, "sample_n_bytes -i ", 8);
}

/* Every packet of an MPEG transport stream has a sync byte. In M2TS, a timestamp precedes it. */
static bool is_transport_stream(sn_byte_reader *input, int64_t start, int64_t timestamp_size)
{
    constexpr int64_t PACKET_SIZE = 188;
    constexpr int64_t CHECKED_PACKETS = 5;
    for (int64_t i = 0; i < CHECKED_PACKETS; i++)
        if (!sn_byte_reader_matches(
                input, start + timestamp_size + i * (PACKET_SIZE + timestamp_size), "\x47"))
            return false;
    return true;
}

/* Layers II and III only: a layer I header also matches the start of UTF-16 text and of raw PCM. */
static bool is_mpeg_frame(uint64_t header)
{
    const uint64_t layer = header >> 17 & 3, bit_rate = header >> 12 & 15;
    return header >> 21 == 0x7ff && (layer == 1 || layer == 2) && bit_rate != 0 && bit_rate != 15;
}

sn_audio_header_info sn_audio_header_parse(sn_byte_reader *input, int64_t offset)
{
    sn_audio_header_info header = {.start = skip_id3_tags(input, offset), .samples_size = -1};
    const uint64_t first_word = sn_byte_reader_read_unsigned(input, header.start, 4, true);
    if (is_mpeg_frame(first_word) || first_word == MPEG_PACK_START_CODE)
        header.kind = SN_FILE_FFMPEG;
    for (size_t i = 0; i < SN_COUNT(signatures) && header.kind == SN_FILE_UNKNOWN; i++)
        if (sn_byte_reader_matches(input, header.start + signatures[i].offset,
                                   signatures[i].magic)) {
            header.kind = signatures[i].kind;
            header.requires_seeking = signatures[i].requires_seeking;
        }
    if (header.kind == SN_FILE_WAV)
        find_wav_samples(input, &header);
    else if (sn_byte_reader_matches(input, header.start, "NIST"))
        parse_sphere_header(input, &header);
    else if (header.kind == SN_FILE_UNKNOWN
             && (is_transport_stream(input, header.start, 0)
                 || is_transport_stream(input, header.start, 4)))
        header.kind = SN_FILE_FFMPEG;
    return header;
}

static bool is_chunk_id_character(unsigned char character)
{
    return (character >= 'A' && character <= 'Z') || (character >= 'a' && character <= 'z')
           || (character >= '0' && character <= '9');
}

bool sn_audio_header_has_more_samples(const sn_audio_header_info *header, sn_byte_reader *input)
{
    enum { MIN_TRAILING_BYTES = 64 };
    const unsigned char *data;
    const int64_t end = header->samples_start + header->samples_size;
    if (!header->is_data_chunk_last
        || sn_byte_reader_peek(input, end, MIN_TRAILING_BYTES, &data) < MIN_TRAILING_BYTES)
        return false;
    /* An appended tag or chunk starts with an alphanumeric id. */
    data += header->samples_size % 2;
    return !(is_chunk_id_character(data[0]) && is_chunk_id_character(data[1])
             && is_chunk_id_character(data[2]));
}
