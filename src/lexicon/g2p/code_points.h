/* Decomposition of words into code points, shared by both G2P methods. */
#ifndef SN_LEXICON_G2P_CODE_POINTS_H
#define SN_LEXICON_G2P_CODE_POINTS_H

#include "lexicon/lexicon.h"

constexpr int SN_MAX_CODE_POINTS = 255;

typedef struct {
    uint32_t count;
    uint32_t items[SN_MAX_CODE_POINTS];
} sn_code_points;

/* A predicted pronunciation. `length` is 0 if there is none. */
typedef struct {
    uint32_t length;
    uint8_t phones[SN_MAX_PRONUNCIATION_LENGTH];
} sn_g2p_pronunciation;

/* Returns the name of `symbol`, borrowed from `symbols`. */
static inline sn_span sn_get_symbol_span(const sn_symbol_table *symbols, uint32_t symbol)
{
    return (sn_span){sn_symbol_table_get_name(symbols, symbol),
                     sn_symbol_table_get_length(symbols, symbol)};
}

/* qsort comparator for ascending uint64_t. */
static inline int sn_compare_uint64(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Sets `code_points` to the compatibility decomposition (NFKD) of `text`: an accent follows its
 * letter, and a Hangul syllable becomes jamo. The result is empty if it would exceed
 * SN_MAX_CODE_POINTS. */
void sn_decompose_text(sn_span text, sn_code_points *code_points);
/* Returns static ASCII text for a Latin `code_point` that has no decomposition, such as "ss" for ß;
 * otherwise "". */
const char *sn_transliterate_code_point(uint32_t code_point);
/* Returns true if `code_point` is in Unicode general category M. */
[[nodiscard]] bool sn_is_combining_mark(uint32_t code_point);
/* Returns true if `code_point` is punctuation, a separator, or a control or format character. */
[[nodiscard]] bool sn_is_ignorable_code_point(uint32_t code_point);

#endif
