/* ICU's break iterators over UTF-8 text. */
#ifndef SN_TEXT_BREAK_ITERATOR_H
#define SN_TEXT_BREAK_ITERATOR_H

#include "text/span.h"

#include <unicode/ubrk.h>
#include <unicode/utext.h>

/* Positions `*iterator` at the start of `text`, which it borrows. Opens an iterator of `type` if
 * `*iterator` is nullptr; release it with ubrk_close. Returns false on allocation failure. */
[[nodiscard]] static inline bool sn_break_iterator_set_text(UBreakIterator **iterator,
                                                            UBreakIteratorType type, sn_span text)
{
    UErrorCode status = U_ZERO_ERROR;
    if (!*iterator)
        *iterator = ubrk_open(type, "", nullptr, 0, &status);
    UText unicode_text = UTEXT_INITIALIZER;
    utext_openUTF8(&unicode_text, text.text, (int64_t)text.length, &status);
    if (U_SUCCESS(status))
        ubrk_setUText(*iterator, &unicode_text, &status); /* makes a shallow clone */
    utext_close(&unicode_text);
    return U_SUCCESS(status);
}

#endif
