#include "text/normalization/word_segmenter.h"

#include "text/break_iterator.h"
#include "text/unicode.h"
#include "text/utf8.h"

#include <unicode/ustring.h>

constexpr size_t MAX_MERGED_WORDS = 6;

bool sn_needs_segmentation(sn_span token)
{
    for (size_t offset = 0; offset < token.length; offset++)
        if ((uint8_t)token.text[offset] >= 0xe0
            && sn_is_unspaced_script(sn_peek_character(token, offset)))
            return true;
    return false;
}

static size_t skip_han_numerals(sn_span text, size_t offset)
{
    for (size_t next = offset; next < text.length
                               && u_strchr32(u"〇零一二三四五六七八九十百千万萬亿億两兩",
                                             sn_read_character(text, &next));)
        offset = next;
    return offset;
}

/* ICU's dictionary has words such as 五百元. They are split after the numeral, as 500元 is. */
static bool add_break(sn_indices *breaks, sn_span run, size_t end)
{
    const size_t start = breaks->count ? breaks->items[breaks->count - 1] : 0;
    const size_t numeral_end = skip_han_numerals(sn_span_slice(run, 0, end), start);
    return (numeral_end - start <= strlen("一") || numeral_end == end
            || SN_PUSH(*breaks, (uint32_t)numeral_end))
           && SN_PUSH(*breaks, (uint32_t)end);
}

static bool find_breaks(sn_word_segmenter *segmenter, sn_span run)
{
    bool ok = sn_break_iterator_set_text(&segmenter->iterator, UBRK_WORD, run);
    segmenter->breaks.count = 0;
    for (int32_t end; ok && (end = ubrk_next(segmenter->iterator)) != UBRK_DONE;)
        ok = add_break(&segmenter->breaks, run, (size_t)end);
    return ok;
}

static bool is_han_numeral(sn_span word)
{
    return skip_han_numerals(word, 0) == word.length;
}

/* Returns the index of the break that ends the word whose first break has index `first`. */
static size_t merge_words(const sn_indices *breaks, sn_vocabulary *vocabulary, sn_span run,
                          size_t first)
{
    const size_t start = first ? breaks->items[first - 1] : 0;
    for (size_t last = SN_MIN(first + MAX_MERGED_WORDS, breaks->count) - 1; last > first; last--)
        if (sn_vocabulary_find_token(vocabulary, sn_span_slice(run, start, breaks->items[last]))
                .length)
            return last;
    size_t last = first;
    if (is_han_numeral(sn_span_slice(run, start, breaks->items[first])))
        while (last + 1 < breaks->count
               && is_han_numeral(sn_span_slice(run, breaks->items[last], breaks->items[last + 1])))
            last++;
    return last;
}

/* Adds the word ends inside the run of letters at `*offset`, and advances past the run. */
static bool segment_run(sn_word_segmenter *segmenter, sn_vocabulary *vocabulary, sn_span token,
                        size_t *offset)
{
    const size_t start = *offset;
    for (size_t next = start; next < token.length; *offset = next) {
        const UChar32 character = sn_read_character(token, &next);
        if (!sn_is_unspaced_script(character) && !(U_GET_GC_MASK(character) & U_GC_M_MASK))
            break;
    }
    const sn_span run = sn_span_slice(token, start, *offset);
    if (!find_breaks(segmenter, run))
        return false;
    const sn_indices *breaks = &segmenter->breaks;
    for (size_t index = 0; index < breaks->count; index++) {
        index = merge_words(breaks, vocabulary, run, index);
        if (index + 1 < breaks->count
            && !SN_PUSH(segmenter->ends, (uint32_t)start + breaks->items[index]))
            return false;
    }
    return true;
}

bool sn_segment_token(sn_word_segmenter *segmenter, sn_vocabulary *vocabulary, sn_span token)
{
    segmenter->ends.count = 0;
    bool has_word = false, is_word_complete = false;
    size_t next_start = SIZE_MAX; /* of the opening punctuation that precedes the next word */
    for (size_t offset = 0; offset < token.length;) {
        size_t next = offset;
        const UChar32 character = sn_read_character(token, &next);
        const bool is_unspaced = sn_is_unspaced_script(character);
        const bool is_minus = character == '-' && u_isdigit(sn_peek_character(token, next));
        if (U_GET_GC_MASK(character) & (U_GC_PS_MASK | U_GC_PI_MASK)) {
            next_start = SN_MIN(next_start, offset);
        } else if (u_ispunct(character) && !is_minus) {
            /* Ideographic commas and stops also end Latin words and numbers. */
            is_word_complete |= character == 0x3001 || character == 0x3002 || character == 0xff0c;
        } else if (!sn_is_layout_character(character)) {
            if (has_word && (is_unspaced || is_word_complete)
                && !SN_PUSH(segmenter->ends, (uint32_t)SN_MIN(next_start, offset)))
                return false;
            has_word = true;
            is_word_complete = is_unspaced;
            next_start = SIZE_MAX;
        }
        if (!is_unspaced)
            offset = next;
        else if (!segment_run(segmenter, vocabulary, token, &offset))
            return false;
    }
    return SN_PUSH(segmenter->ends, (uint32_t)token.length);
}

void sn_word_segmenter_free(sn_word_segmenter *segmenter)
{
    if (segmenter->iterator)
        ubrk_close(segmenter->iterator);
    SN_FREE_ARRAYS(&segmenter->breaks, &segmenter->ends);
}
