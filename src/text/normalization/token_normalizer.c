#include "text/normalization/token_normalizer.h"

enum { ZERO_WIDTH_SPACE = 0x200b, NON_JOINER = 0x200c, JOINER = 0x200d, MIDDLE_DOT = 0xb7 };

static bool is_word_start(UChar32 character)
{
    const bool is_tone_letter =
        u_charType(character) == U_MODIFIER_SYMBOL && character >= 0x2c2 && character < 0xab00;
    const bool is_radical = character >= 0x2e80 && character < 0x2fe0; /* PDFs have these for Han */
    return is_tone_letter || is_radical
           || (U_GET_GC_MASK(character) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_CO_MASK)
               && !sn_is_layout_character(character));
}

static bool is_word_continuation(UChar32 character, UChar32 next)
{
    const bool is_joiner =
        character == NON_JOINER || character == JOINER || character == MIDDLE_DOT;
    const bool is_geresh = character == 0x5f3 || character == 0x5f4;
    return U_GET_GC_MASK(character) & U_GC_M_MASK || is_geresh || (is_joiner && u_isalpha(next));
}

/* Layout characters, and Armenian emphasis, exclamation and question marks. */
static bool is_ignorable(UChar32 character)
{
    return ((u_charType(character) == U_FORMAT_CHAR || sn_is_layout_character(character))
            && character != ZERO_WIDTH_SPACE)
           || (character >= 0x55b && character <= 0x55e && character != 0x55d);
}

static bool has_closing_quote(sn_token_normalizer *normalizer, size_t start)
{
    const sn_span text = normalizer->text;
    if (normalizer->closing_quote_offset < start) {
        size_t offset = start;
        for (UChar32 previous = ' ', character;
             (normalizer->closing_quote_offset = offset) < text.length; previous = character) {
            character = sn_read_character(text, &offset);
            if (sn_is_apostrophe(character) && !u_isUWhiteSpace(previous)
                && !is_word_start(sn_peek_character(text, offset)))
                break;
        }
    }
    return normalizer->closing_quote_offset < text.length;
}

/* A word-initial or word-final apostrophe is part of the word, as in 'tis, dogs' or Hausa 'ya,
 * unless it is one of a pair of quotation marks. */
static bool is_apostrophe_in_word(sn_token_normalizer *normalizer, UChar32 mark, bool is_in_word,
                                  sn_span remaining)
{
    sn_span next;
    const size_t offset = (size_t)(remaining.text - normalizer->text.text);
    remaining.length = SN_MIN(remaining.length, (size_t)16);
    const bool is_before_word =
        sn_read_field(&remaining, &next) && is_word_start(sn_peek_character(next, 0));
    if (is_in_word && is_before_word)
        return true;
    if (is_before_word) {
        const bool is_opening_quote =
            (mark == 0x2018 || normalizer->verbalizer.language->has_single_quotes) && mark != 0x2019
            && !normalizer->is_in_quotes && has_closing_quote(normalizer, offset);
        normalizer->is_in_quotes |= is_opening_quote;
        return !is_opening_quote;
    }
    const bool is_closing_quote = normalizer->is_in_quotes;
    normalizer->is_in_quotes = false;
    return is_in_word && !is_closing_quote;
}

static bool is_web_address(sn_span token)
{
    static const char *const domains[] = {".com", ".org", ".net", ".edu", ".gov"};
    for (size_t i = 0; i < SN_COUNT(domains); i++) {
        const char *match = memmem(token.text, token.length, domains[i], 4);
        if (match && !u_isalpha(sn_peek_character(token, (size_t)(match + 4 - token.text))))
            return true;
    }
    return false;
}

/* In "press * to pause", * is a keypad key. Elsewhere * and # are bullets, rules or emphasis. */
static bool is_keypad_key(const sn_token_normalizer *normalizer, sn_span token)
{
    const sn_span text = normalizer->text;
    const size_t start = (size_t)(token.text - text.text);
    return start > 1 && text.text[start - 1] == ' '
           && u_isalpha(sn_peek_previous_character(text, start - 1))
           && (token.length == 1 ? sn_peek_character(text, start + 2) != token.text[0]
                                 : token.length == 2 && strchr(".,", token.text[1]));
}

static bool should_verbalize_symbol(const sn_token_normalizer *normalizer, sn_span token,
                                    UChar32 character, UChar32 next, bool is_url)
{
    if (character == '*' || character == '#')
        return is_keypad_key(normalizer, token);
    if (character == '.')
        return is_url && is_word_start(next);
    return next != character || character == '+'; /* "====" is a horizontal rule */
}

/* Sphinx and TED-LIUM append the index of a pronunciation to a word, as in "the(2)". */
static bool is_pronunciation_index(sn_span suffix)
{
    return suffix.length == 3 && suffix.text[0] == '(' && u_isdigit(suffix.text[1])
           && suffix.text[2] == ')';
}

bool sn_normalize_token(sn_token_normalizer *normalizer, sn_span token)
{
    sn_number_verbalizer *verbalizer = &normalizer->verbalizer;
    const bool is_url = is_web_address(token);
    bool is_in_word = false, ok = true;
    sn_readings *readings = &verbalizer->readings;
    sn_readings_clear(readings);
    UChar32 previous = 0, character;
    for (size_t start = 0, offset = 0; ok && start < token.length;
         start = offset, previous = character) {
        if (is_in_word && is_pronunciation_index(sn_span_slice(token, start, token.length)))
            break;
        const bool is_tone_position =
            verbalizer->language->has_tone_digits && is_in_word && previous < 0x250;
        character = sn_peek_character(token, start);
        if (!is_tone_position && !u_isalpha(character)
            && sn_verbalize_number(verbalizer, normalizer->text, token, &offset)) {
            is_in_word = false;
            continue;
        }
        sn_read_character(token, &offset);
        const UChar32 next = sn_peek_character(token, offset);
        sn_span output = sn_span_slice(token, start, offset);
        if (is_word_start(character) || (is_in_word && is_word_continuation(character, next))) {
            is_in_word = true;
        } else if (is_ignorable(character)
                   || (is_in_word && sn_is_apostrophe(previous) && u_isUWhiteSpace(character))) {
            continue;
        } else if (sn_is_apostrophe(character)
                   || ((character == '`' || character == 0xb4) && is_in_word && u_isalpha(next))) {
            is_in_word = !sn_is_apostrophe(previous)
                         && is_apostrophe_in_word(normalizer, character, is_in_word,
                                                  sn_span_slice(token, offset, token.length));
            output = sn_span_from_string(is_in_word ? "'" : " ");
        } else {
            if (should_verbalize_symbol(normalizer, token, character, next, is_url)
                && (previous != character || character == '+'))
                sn_verbalize_symbol(verbalizer, output);
            is_in_word = false;
            output = sn_span_from_string(" ");
        }
        ok = sn_chars_append(&readings->output, output.text, output.length);
    }
    return ok && !readings->is_out_of_memory && !verbalizer->spellout.is_out_of_memory;
}
