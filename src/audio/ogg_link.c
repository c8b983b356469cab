#include "audio/ogg_link.h"

#include "base/memory.h"

#include <endian.h>
#include <string.h>

enum { FLAGS_OFFSET = 5, SERIAL_OFFSET = 14, SEQUENCE_OFFSET = 18, SEGMENT_COUNT_OFFSET = 26 };
enum { HEADER_SIZE = 27, MAX_PAGE_SIZE = 65307 };
enum { BEGINNING_OF_STREAM = 2, END_OF_STREAM = 4 };

/* Joined files may have the same serial number. A jump is at most this fraction of the link so far,
 * so that a later link cannot have reached the current page sequence number within it. */
constexpr int64_t JUMP_DIVISOR = 8;

/* With its terminator, which is the format's version. */
static const char capture_pattern[] = "OggS";

typedef struct {
    int64_t start, end; /* both are the file's size if there is no page */
    uint32_t serial_number, sequence_number;
    unsigned flags;
} ogg_page;

static uint32_t load_uint32(const unsigned char *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

/* Returns the first page that starts at or after `offset`. */
static ogg_page find_page(sn_byte_reader *input, int64_t offset)
{
    const unsigned char *data;
    const int64_t start =
        sn_byte_reader_find(input, offset, input->size, capture_pattern, sizeof capture_pattern);
    const size_t size = sn_byte_reader_peek(input, start, HEADER_SIZE + UINT8_MAX, &data);
    if (size < HEADER_SIZE || size < (size_t)HEADER_SIZE + data[SEGMENT_COUNT_OFFSET])
        return (ogg_page){.start = input->size, .end = input->size};
    ogg_page page = {.start = start,
                     .end = start + HEADER_SIZE + data[SEGMENT_COUNT_OFFSET],
                     .serial_number = load_uint32(data + SERIAL_OFFSET),
                     .sequence_number = load_uint32(data + SEQUENCE_OFFSET),
                     .flags = data[FLAGS_OFFSET]};
    for (size_t i = 0; i < data[SEGMENT_COUNT_OFFSET]; i++)
        page.end += data[HEADER_SIZE + i];
    return page;
}

/* Returns the page after `page`, which may be inside it if `page` is truncated. */
static ogg_page find_next_page(sn_byte_reader *input, const ogg_page *page)
{
    const bool is_whole =
        page->end == input->size || sn_byte_reader_matches(input, page->end, capture_pattern);
    return find_page(input, is_whole ? page->end : page->start + HEADER_SIZE);
}

sn_ogg_link sn_ogg_link_find(sn_byte_reader *input, int64_t start)
{
    ogg_page page = find_page(input, start), next = find_next_page(input, &page);
    if (next.flags & BEGINNING_OF_STREAM)
        return (sn_ogg_link){.end = input->size, .is_multiplexed = true};
    for (int64_t limit = input->size;
         next.start < input->size && !(next.flags & BEGINNING_OF_STREAM);
         next = find_next_page(input, &page)) {
        page = next;
        const int64_t jump = SN_MIN((page.start - start) / JUMP_DIVISOR, (limit - page.start) / 2);
        if (jump < MAX_PAGE_SIZE)
            continue;
        const ogg_page probe = find_page(input, page.start + jump);
        if (probe.serial_number == page.serial_number
            && probe.sequence_number > page.sequence_number)
            page = probe;
        else
            limit = page.start + jump;
    }
    return (sn_ogg_link){.end = next.start,
                         .is_complete = page.flags & END_OF_STREAM && page.end <= next.start};
}
