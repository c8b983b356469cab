#include "text/unicode.h"

#include "text/utf8.h"

#include <unicode/unorm2.h>
#include <unicode/uscript.h>
#include <unicode/ustring.h>

constexpr UChar32 TATWEEL = 0x640;
constexpr UChar32 NON_JOINER = 0x200c;
constexpr UChar32 JOINER = 0x200d;
constexpr UChar32 FIRST_UNSPACED_CHARACTER = 0xe01;
constexpr int MAX_DECOMPOSITION_UNITS = 4;

/* Substitutions that follow lowercasing and NFC. No replacement is longer than its variant. */
static const struct {
    const char *languages; /* space-separated codes, or nullptr for all */
    const UChar *variant, *replacement;
} substitutions[] = {
    {nullptr, u"i\u0307", u"i"},           /* the lowercase of U+0130 outside Turkish */
    {nullptr, u"\u0e4d\u0e32", u"\u0e33"}, /* Thai sara am typed as two characters */
    {nullptr, u"\u2010", u"-"},
    {nullptr, u"\u2011", u"-"},
    {"ar", u"\u06a9", u"\u0643"}, /* Persian and Arabic keyboards differ in kaf and yeh */
    {"ar", u"\u06cc", u"\u064a"},
    {"fa ur", u"\u0643", u"\u06a9"},
    {"fa ur", u"\u064a", u"\u06cc"},
    {"ro", u"\u015f", u"\u0219"}, /* cedillas from legacy encodings */
    {"ro", u"\u0163", u"\u021b"},
    {"be ru uk", u"\u0301", u""}, /* stress marks */
};

/* Returns whether the language subtag of `locale` is one of the space-separated `codes`. */
static bool is_language(const char *locale, const char *codes)
{
    const size_t length = locale ? strcspn(locale, "-_") : 0;
    for (sn_span remaining = sn_span_from_string(codes), code;
         length && sn_read_field(&remaining, &code);) {
        size_t i = 0;
        while (i < length && i < code.length && (locale[i] | ('a' - 'A')) == code.text[i])
            i++;
        if (i == length && i == code.length)
            return true;
    }
    return false;
}

bool sn_is_layout_character(int32_t character)
{
    return character == TATWEEL
           || (character >= 0x80
               && u_hasBinaryProperty(character, UCHAR_DEFAULT_IGNORABLE_CODE_POINT));
}

/* NFKC would also fold superscripts, fractions and Thai vowels, which distinguish words. */
static bool is_typographic_variant(UChar32 character)
{
    switch (u_getIntPropertyValue(character, UCHAR_DECOMPOSITION_TYPE)) {
    case U_DT_FONT:
    case U_DT_INITIAL:
    case U_DT_MEDIAL:
    case U_DT_FINAL:
    case U_DT_ISOLATED:
    case U_DT_WIDE:
    case U_DT_NARROW:
    case U_DT_SMALL:
    case U_DT_VERTICAL:
        return true;
    case U_DT_COMPAT: /* Latin digraphs and long s, Kangxi radicals, and ligatures */
        return (character < 0x250 && u_isalpha(character))
               || (character >= 0x2e80 && character < 0x2fe0)
               || (character >= 0xfb00 && character < 0xfb50);
    default:
        return false;
    }
}

/* Converts `word` to UTF-16 in `units`, and returns their count. */
static int32_t decode_word(sn_span word, bool should_fold_variants, UChar *units)
{
    int32_t length = 0;
    for (size_t offset = 0; offset < word.length;) {
        UChar32 character = sn_read_character(word, &offset);
        character = character < 0 ? 0xfffd : character;
        if (should_fold_variants && character >= 0x80) {
            /* Joiners are part of the spelling in Persian and in Indic scripts. */
            const bool is_spelling = (character == JOINER || character == NON_JOINER) && length > 0
                                     && units[length - 1] >= 0x600 && offset < word.length;
            if (sn_is_layout_character(character) && !is_spelling)
                continue;
            if (is_typographic_variant(character)) {
                UErrorCode status = U_ZERO_ERROR;
                const int32_t count =
                    unorm2_getDecomposition(unorm2_getNFKCInstance(&status), character,
                                            units + length, MAX_DECOMPOSITION_UNITS, &status);
                if (U_SUCCESS(status) && count > 0 && !u_memchr(units + length, ' ', count)) {
                    length += count;
                    continue;
                }
            }
        }
        U16_APPEND_UNSAFE(units, length, character);
    }
    return length;
}

/* Applies `substitutions` in place, and returns the new length. */
static int32_t substitute_variants(UChar *units, int32_t length, const char *language)
{
    for (size_t i = 0; i < SN_COUNT(substitutions); i++) {
        const UChar *variant = substitutions[i].variant,
                    *replacement = substitutions[i].replacement;
        if (!u_memchr(units, variant[0], length)
            || (substitutions[i].languages && !is_language(language, substitutions[i].languages)))
            continue;
        const int32_t variant_length = u_strlen(variant);
        int32_t output_length = 0;
        for (int32_t index = 0; index < length;) {
            if (length - index < variant_length
                || u_memcmp(units + index, variant, variant_length) != 0) {
                units[output_length++] = units[index++];
                continue;
            }
            index += variant_length;
            for (const UChar *unit = replacement; *unit; unit++)
                units[output_length++] = *unit;
        }
        length = output_length;
    }
    return length;
}

static bool fold_unicode_word(sn_span word, const char *language, bool should_fold_variants,
                              sn_chars *folded)
{
    if (word.length > INT32_MAX / 16)
        return false;
    /* No UTF-8 byte yields more than three UTF-16 units in any step. */
    const int32_t capacity = 3 * (int32_t)word.length + 8;
    SN_AUTO_ARRAY SN_ARRAY(UChar) buffer = {};
    if (!SN_RESERVE(buffer, 2 * (size_t)capacity) || !SN_RESERVE(*folded, 3 * (size_t)capacity + 1))
        return false;
    assert(buffer.items);
    UChar *units = buffer.items, *lower = units + capacity;
    UErrorCode status = U_ZERO_ERROR;
    int32_t length = decode_word(word, should_fold_variants, units);
    length = u_strToLower(lower, capacity, units, length, language ? language : "", &status);
    length =
        unorm2_normalize(unorm2_getNFCInstance(&status), lower, length, units, capacity, &status);
    if (U_FAILURE(status))
        return false;
    for (int32_t i = 0; i < length; i++)
        if (units[i] == 0x2019 || units[i] == 0x2018 || units[i] == 0x02bc)
            units[i] = '\'';
    if (should_fold_variants)
        length = substitute_variants(units, length, language);
    u_strToUTF8(folded->items, 3 * capacity + 1, &length, units, length, &status);
    folded->count = U_SUCCESS(status) ? (size_t)length : 0;
    return U_SUCCESS(status);
}

static bool fold_word(sn_span word, const char *language, bool should_fold_variants,
                      sn_chars *folded)
{
    if (!SN_RESERVE(*folded, word.length + 1))
        return false;
    char *lower = folded->items;
    for (size_t i = 0; i < word.length; i++) {
        const uint8_t byte = (uint8_t)word.text[i];
        /* Turkish and Azerbaijani lowercase I to U+0131. */
        if (byte >= 0x80 || (byte == 'I' && is_language(language, "tr az tur aze")))
            return fold_unicode_word(word, language, should_fold_variants, folded);
        lower[i] = (char)(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
    }
    lower[folded->count = word.length] = '\0';
    return true;
}

bool sn_fold_case(sn_span word, const char *language, sn_chars *folded)
{
    return fold_word(word, language, false, folded);
}

bool sn_normalize_word(sn_span word, const char *language, sn_chars *normalized)
{
    return fold_word(word, language, true, normalized)
           && (normalized->count > 0 || sn_fold_case(word, language, normalized));
}

bool sn_is_unspaced_script(int32_t character)
{
    return character >= FIRST_UNSPACED_CHARACTER
           && U_GET_GC_MASK(character) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_NL_MASK)
           && (uscript_hasScript(character, USCRIPT_HAN)
               || uscript_hasScript(character, USCRIPT_HIRAGANA)
               || uscript_hasScript(character, USCRIPT_KATAKANA)
               || u_getIntPropertyValue(character, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT);
}

static bool is_wide_punctuation(UChar32 character)
{
    const int32_t width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    return u_ispunct(character) && (width == U_EA_WIDE || width == U_EA_FULLWIDTH);
}

bool sn_needs_space_between(sn_span left, sn_span right)
{
    const UChar32 last = sn_peek_previous_character(left, left.length);
    const UChar32 first = sn_peek_character(right, 0);
    if (is_wide_punctuation(last) || is_wide_punctuation(first))
        return false;
    if (sn_is_unspaced_script(last))
        return !sn_is_unspaced_script(first) && !u_isdigit(first) && !u_ispunct(first);
    return !sn_is_unspaced_script(first) || !(u_isdigit(last) || (last > 0x7f && u_ispunct(last)));
}
