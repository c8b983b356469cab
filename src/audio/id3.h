/* The header of an ID3v2 tag. Inline, because the FFmpeg module does not link the library. */
#ifndef SN_AUDIO_ID3_H
#define SN_AUDIO_ID3_H

#include <stdint.h>
#include <string.h>

enum { SN_ID3_HEADER_SIZE = 10 };

/* Returns the size in bytes of the tag that starts with `header`, or 0 if it is not a tag. */
static inline int64_t sn_id3_get_tag_size(const unsigned char header[static SN_ID3_HEADER_SIZE])
{
    enum { MAX_VERSION = 4, FOOTER_FLAG = 0x10 };
    if (memcmp(header, "ID3", 3) != 0 || header[3] > MAX_VERSION)
        return 0;
    int64_t size = 0;
    for (int i = 6; i < SN_ID3_HEADER_SIZE; i++)
        size = size << 7 | (header[i] & 0x7f);
    return size + (header[5] & FOOTER_FLAG ? 2 * SN_ID3_HEADER_SIZE : SN_ID3_HEADER_SIZE);
}

#endif
