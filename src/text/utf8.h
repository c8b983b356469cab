/* UTF-8 decoding of spans. */
#ifndef SN_TEXT_UTF8_H
#define SN_TEXT_UTF8_H

#include "text/span.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

/* Returns the code point at `*offset` and advances past it: 0 at the end, negative if malformed. */
static inline UChar32 sn_read_character(sn_span text, size_t *offset)
{
    if (*offset >= text.length)
        return 0;
    const uint8_t *bytes = (const uint8_t *)text.text + *offset;
    const int32_t available_size = (int32_t)SN_MIN(text.length - *offset, (size_t)U8_MAX_LENGTH);
    int32_t character_size = 0;
    UChar32 character;
    U8_NEXT(bytes, character_size, available_size, character);
    *offset += (size_t)character_size;
    return character;
}

/* Like sn_read_character, without advancing. */
static inline UChar32 sn_peek_character(sn_span text, size_t offset)
{
    return sn_read_character(text, &offset);
}

/* Returns the code point that ends at `offset`: 0 at the start, negative if malformed. */
static inline UChar32 sn_peek_previous_character(sn_span text, size_t offset)
{
    if (offset == 0)
        return 0;
    size_t start = offset - 1;
    while (start > 0 && offset - start < U8_MAX_LENGTH && U8_IS_TRAIL(text.text[start]))
        start--;
    return sn_peek_character(text, start);
}

#endif
