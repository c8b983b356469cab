#include "lexicon/g2p/code_points.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

static void decompose_nfkd(sn_span text, sn_code_points *code_points)
{
    constexpr int CAPACITY = U16_MAX_LENGTH * SN_MAX_CODE_POINTS;
    UChar composed[CAPACITY], decomposed[CAPACITY];
    UErrorCode status = U_ZERO_ERROR;
    int32_t length = 0;
    u_strFromUTF8WithSub(composed, CAPACITY, &length, text.text, (int32_t)text.length, 0xfffd,
                         nullptr, &status);
    const UNormalizer2 *normalizer = unorm2_getNFKDInstance(&status);
    length = unorm2_normalize(normalizer, composed, length, decomposed, CAPACITY, &status);
    u_strToUTF32((UChar32 *)code_points->items, SN_MAX_CODE_POINTS, &length, decomposed, length,
                 &status);
    code_points->count = U_SUCCESS(status) ? (uint32_t)length : 0;
}

void sn_decompose_text(sn_span text, sn_code_points *code_points)
{
    code_points->count = 0;
    if (text.length > U8_MAX_LENGTH * (size_t)SN_MAX_CODE_POINTS)
        return;
    for (size_t i = 0; i < text.length; i++) {
        if (i == SN_MAX_CODE_POINTS || !U8_IS_SINGLE(text.text[i])) {
            decompose_nfkd(text, code_points);
            return;
        }
        code_points->items[code_points->count++] = (uint8_t)text.text[i];
    }
}

const char *sn_transliterate_code_point(uint32_t code_point)
{
    static const struct {
        uint32_t code_point;
        char ascii[4];
    } table[] = {{U'ß', "ss"}, {U'æ', "ae"}, {U'œ', "oe"}, {U'ø', "o"},  {U'ł', "l"}, {U'đ', "d"},
                 {U'ð', "th"}, {U'þ', "th"}, {U'ı', "i"},  {U'ħ', "h"},  {U'ŧ', "t"}, {U'ŋ', "ng"},
                 {U'ə', "e"},  {U'ɛ', "e"},  {U'ɔ', "o"},  {U'ɲ', "ny"}, {U'ɓ', "b"}, {U'ɗ', "d"},
                 {U'ƙ', "k"},  {U'ɨ', "i"},  {U'ʉ', "u"}};
    for (size_t i = 0; i < SN_COUNT(table); i++)
        if (table[i].code_point == code_point)
            return table[i].ascii;
    return "";
}

bool sn_is_combining_mark(uint32_t code_point)
{
    return U_GET_GC_MASK((UChar32)code_point) & U_GC_M_MASK;
}

bool sn_is_ignorable_code_point(uint32_t code_point)
{
    return U_GET_GC_MASK((UChar32)code_point)
           & (U_GC_P_MASK | U_GC_Z_MASK | U_GC_CC_MASK | U_GC_CF_MASK);
}
