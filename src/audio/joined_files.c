#include "audio/joined_files.h"

#include "base/memory.h"

#include <string.h>

/* A container that is a sequence of top-level chunks, each with its size. */
typedef struct {
    const char *magic;
    int64_t magic_offset;
    int64_t first_chunk_offset;
    int64_t size_offset;   /* within a chunk */
    size_t size_bytes;     /* of the size field */
    int64_t excluded_size; /* bytes of the chunk that the size field does not count */
    bool is_big_endian;
    bool is_single_chunk; /* so whatever follows that chunk may be another file */
} chunk_layout;

static const chunk_layout chunk_layouts[] = {
    {"ftyp", 4, .size_bytes = 4, .is_big_endian = true},
    {"\x30\x26\xb2\x75", 0, .size_offset = 16, .size_bytes = 8},
    {"caff", 0, .first_chunk_offset = 8, .size_offset = 4, .size_bytes = 8, .excluded_size = 12,
     .is_big_endian = true},
    {"FORM", 0, .size_offset = 4, .size_bytes = 4, .excluded_size = 8, .is_big_endian = true,
     .is_single_chunk = true},
    {"RIFF", 0, .size_offset = 4, .size_bytes = 4, .excluded_size = 8, .is_single_chunk = true},
    {"riff", 0, .size_offset = 16, .size_bytes = 8, .is_single_chunk = true},
};

static bool is_audio_file_at(sn_byte_reader *input, int64_t offset)
{
    return sn_audio_header_parse(input, offset).kind != SN_FILE_UNKNOWN;
}

/* Returns the offset after the chunk at `offset`, or -1 if its size is invalid. */
static int64_t skip_chunk(sn_byte_reader *input, const chunk_layout *layout, int64_t offset)
{
    constexpr uint64_t MP4_EXTENDED_SIZE = 1;
    constexpr uint64_t MIN_CHUNK_SIZE = 8;
    uint64_t size = sn_byte_reader_read_unsigned(input, offset + layout->size_offset,
                                                 layout->size_bytes, layout->is_big_endian);
    if (size == MP4_EXTENDED_SIZE && layout->size_offset == 0)
        size = sn_byte_reader_read_unsigned(input, offset + 8, 8, true);
    return size <= (uint64_t)input->size && size + (uint64_t)layout->excluded_size >= MIN_CHUNK_SIZE
               ? offset + (int64_t)size + layout->excluded_size
               : -1;
}

static int64_t find_after_chunks(sn_byte_reader *input, const chunk_layout *layout, int64_t start)
{
    int64_t offset = start + layout->first_chunk_offset;
    while ((offset = skip_chunk(input, layout, offset)) >= 0 && offset < input->size) {
        if (layout->is_single_chunk
                ? is_audio_file_at(input, offset)
                : sn_byte_reader_matches(input, offset + layout->magic_offset, layout->magic))
            return offset;
        /* An AVI file of over 1 GB continues with further RIFF chunks. */
        if (layout->is_single_chunk && !sn_byte_reader_matches(input, offset + 8, "AVIX"))
            break;
    }
    return -1;
}

/* Returns the end of an AU or SPHERE file as its header declares it, or -1 for another format. */
static int64_t get_declared_end(sn_byte_reader *input, const sn_audio_header_info *header)
{
    const int64_t start = header->start;
    if (sn_byte_reader_matches(input, start, ".snd"))
        return start + (int64_t)sn_byte_reader_read_unsigned(input, start + 4, 4, true)
               + (int64_t)sn_byte_reader_read_unsigned(input, start + 8, 4, true);
    return header->sphere_frame_count > 0 ? header->declared_end : -1;
}

int64_t sn_find_joined_file(sn_byte_reader *input, const sn_audio_header_info *header)
{
    static const char amr_magic[] = "#!AMR";
    if (sn_byte_reader_is_pipe(input))
        return -1;
    for (const chunk_layout *layout = chunk_layouts;
         layout < chunk_layouts + SN_COUNT(chunk_layouts); layout++)
        if (sn_byte_reader_matches(input, header->start + layout->magic_offset, layout->magic))
            return find_after_chunks(input, layout, header->start);
    if (sn_byte_reader_matches(input, header->start, amr_magic))
        return sn_byte_reader_find(input, header->start + 1, input->size, amr_magic,
                                   strlen(amr_magic));
    const int64_t end = get_declared_end(input, header);
    return end > header->start && is_audio_file_at(input, end) ? end : -1;
}

int64_t sn_find_flac_file(sn_byte_reader *input, int64_t start, int64_t end)
{
    /* The signature and the header of the STREAMINFO block, when other blocks follow that. */
    static const char pattern[] = "fLaC\0\0\0\x22";
    return sn_byte_reader_find(input, start, end, pattern, sizeof pattern - 1);
}

/* The start of a FLAC frame header. */
typedef struct {
    unsigned char prefix[3]; /* sync code, block size and sample rate */
    unsigned char format;    /* the low 4 bits are the sample size */
    unsigned char number[7]; /* coded like UTF-8, so memcmp orders frames */
} flac_frame_header;

/* Exceeds the size of a usual FLAC frame. */
constexpr int64_t FLAC_PROBE_SIZE = 1 << 16;
/* A jump is at most this fraction of the frames so far, so that a later file cannot have reached
 * the current frame number within it. */
constexpr int64_t FLAC_JUMP_DIVISOR = 8;

static int64_t skip_flac_metadata(sn_byte_reader *input, int64_t start)
{
    constexpr uint64_t LAST_BLOCK_FLAG = UINT64_C(1) << 31;
    constexpr uint64_t SIZE_MASK = 0xffffff;
    int64_t offset = start + 4;
    for (uint64_t header = 0; !(header & LAST_BLOCK_FLAG) && offset < input->size;) {
        header = sn_byte_reader_read_unsigned(input, offset, 4, true);
        offset += 4 + (int64_t)(header & SIZE_MASK);
    }
    return offset;
}

static bool read_flac_frame_header(sn_byte_reader *input, int64_t offset, flac_frame_header *header)
{
    const unsigned char *data;
    if (sn_byte_reader_peek(input, offset, sizeof *header, &data) < sizeof *header)
        return false;
    memcpy(header, data, sizeof *header);
    return true;
}

/* Replaces `frame` by the first frame of its format after `offset`. Returns false if none is near,
 * or if the frame number has not increased. */
static bool advance_flac_frame(sn_byte_reader *input, int64_t offset, flac_frame_header *frame)
{
    const int64_t end = offset + FLAC_PROBE_SIZE;
    flac_frame_header next;
    do {
        offset = sn_byte_reader_find(input, offset + 1, end, frame->prefix, sizeof frame->prefix);
        if (!read_flac_frame_header(input, offset, &next))
            return false;
    } while ((next.format ^ frame->format) & 0x0f);
    const bool has_increased = memcmp(next.number, frame->number, sizeof next.number) > 0;
    *frame = next;
    return has_increased;
}

int64_t sn_find_joined_flac_file(sn_byte_reader *input, int64_t start)
{
    const int64_t first_frame_offset = skip_flac_metadata(input, start);
    /* No other file starts before `offset`. */
    int64_t offset = first_frame_offset + FLAC_JUMP_DIVISOR * FLAC_PROBE_SIZE;
    const int64_t early_file_offset = sn_find_flac_file(input, first_frame_offset, offset);
    if (early_file_offset >= 0)
        return early_file_offset;
    flac_frame_header frame;
    bool is_same_file = read_flac_frame_header(input, first_frame_offset, &frame)
                        && advance_flac_frame(input, offset, &frame);
    while (is_same_file) {
        const int64_t jump =
            SN_MIN((offset - first_frame_offset) / FLAC_JUMP_DIVISOR, (input->size - offset) / 2);
        is_same_file = jump >= FLAC_PROBE_SIZE && advance_flac_frame(input, offset + jump, &frame);
        offset += is_same_file ? jump : 0;
    }
    return sn_find_flac_file(input, offset, input->size);
}
