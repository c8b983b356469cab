#include "text/normalization/numeral.h"

constexpr size_t MAX_KEYWORD_BYTES = 32;
constexpr int MAX_DENOMINATOR = 10;
constexpr UChar32 MINUS_SIGN = 0x2212;
constexpr UChar32 FULLWIDTH_OFFSET = 0xfee0;

/* Reads a character, folding fullwidth forms except the comma, which separates list items. */
static UChar32 read_sign(sn_span text, size_t *offset)
{
    const UChar32 character = sn_read_character(text, offset);
    return character > 0xff00 && character < 0xff5f && character != 0xff0c
               ? character - FULLWIDTH_OFFSET
               : character;
}

static UChar32 peek_sign(sn_span text, size_t offset)
{
    return read_sign(text, &offset);
}

static bool is_currency(UChar32 character)
{
    return u_charType(character) == U_CURRENCY_SYMBOL;
}

static size_t get_end_offset(sn_span outer, sn_span inner)
{
    return (size_t)(inner.text - outer.text) + inner.length;
}

static size_t skip_space(sn_span text, size_t offset)
{
    for (size_t next = offset; u_isUWhiteSpace(sn_read_character(text, &next));)
        offset = next;
    return offset;
}

static sn_digit_run read_digits(sn_span token, size_t start)
{
    sn_digit_run run = {.text = sn_span_slice(token, start, start)};
    for (size_t offset = start;; run.text.length = offset - start, run.digit_count++) {
        const int32_t digit = u_charDigitValue(sn_read_character(token, &offset));
        if (digit < 0)
            return run;
        run.has_leading_zero |= digit == 0 && run.digit_count == 0;
        run.value = run.digit_count < SN_MAX_EXACT_DIGITS ? 10 * run.value + digit : run.value;
    }
}

/* Reads the separator that follows `previous`, and the digits that follow the separator. */
static sn_digit_run read_next_digits(sn_span token, sn_digit_run previous, UChar32 *separator)
{
    size_t offset = get_end_offset(token, previous.text);
    *separator = read_sign(token, &offset);
    return read_digits(token, offset);
}

/* Returns the key of `word`, valid until the next call. */
static sn_span compute_key(sn_numeral_parser *parser, sn_span word)
{
    if (sn_normalize_word(word, nullptr, &parser->key))
        return (sn_span){parser->key.items, parser->key.count};
    parser->spellout->is_out_of_memory = true;
    return sn_span_from_string("");
}

/* Returns the end of the letters at `offset`. A Han character is a word by itself. */
static size_t skip_letters(sn_span text, size_t offset)
{
    size_t next = offset;
    UChar32 character = sn_read_character(text, &next);
    if (sn_is_unspaced_script(character))
        return next;
    for (const size_t start = offset;
         offset - start < MAX_KEYWORD_BYTES
         && (u_isalpha(character) || u_charType(character) == U_NON_SPACING_MARK);
         character = sn_read_character(text, &next))
        offset = next;
    return offset;
}

/* Looks up the word at `start` in `pairs`, and sets `*end` after it. */
static sn_span look_up_word(sn_numeral_parser *parser, const char *pairs, sn_span text,
                            size_t start, size_t *end)
{
    *end = skip_letters(text, start);
    return sn_language_look_up_pair(pairs, compute_key(parser, sn_span_slice(text, start, *end)));
}

/* Accepts groups of three digits, after groups of two as in 1,00,000. Outside Indian locales the
 * latter are a list of numbers unless a group starts with zero. */
static void read_groups(const sn_numeral_parser *parser, sn_span token, sn_numeral *numeral)
{
    sn_digit_run integer = numeral->integer;
    const UChar32 mark = peek_sign(token, get_end_offset(token, integer.text));
    if (integer.digit_count == 0 || integer.digit_count > 3 || integer.has_leading_zero
        || mark == parser->spellout->decimal_mark
        || !(mark == ',' || mark == '.' || mark == '\'' || mark == 0x2019 || mark == 0x066c
             || u_isUWhiteSpace(mark)))
        return;
    const bool allows_pairs = integer.digit_count < 3 && mark == ',';
    bool has_pairs = false, is_indian = parser->spellout->has_indian_grouping;
    while (integer.digit_count + 3 <= SN_MAX_EXACT_DIGITS) {
        UChar32 separator;
        const sn_digit_run group = read_next_digits(token, integer, &separator);
        const bool is_pair = group.digit_count == 2 && allows_pairs && !numeral->is_grouped;
        if (separator != mark || (group.digit_count != 3 && !is_pair))
            return;
        integer.text.length = get_end_offset(integer.text, group.text);
        integer.digit_count += group.digit_count;
        integer.value = (is_pair ? 100 : 1000) * integer.value + group.value;
        has_pairs |= is_pair;
        is_indian |= group.has_leading_zero;
        if (!is_pair && (!has_pairs || is_indian)) {
            numeral->integer = integer;
            numeral->is_grouped = true;
        }
    }
}

/* Returns the digits after `integer` and one separator, or an empty run if they are part of a chain
 * such as 1.2.3 or 1/2/2000. */
static sn_digit_run read_unchained_digits(sn_span token, sn_digit_run integer, UChar32 *separator)
{
    UChar32 next_separator;
    const size_t start = (size_t)(integer.text.text - token.text);
    const sn_digit_run digits = read_next_digits(token, integer, separator);
    const bool is_chained =
        (read_next_digits(token, digits, &next_separator).digit_count
         && next_separator == *separator)
        || (start > 1 && token.text[start - 1] == *separator && u_isdigit(token.text[start - 2]));
    return is_chained ? (sn_digit_run){} : digits;
}

/* "." is a decimal separator in every language. */
static void read_fraction(const sn_numeral_parser *parser, sn_span token, sn_numeral *numeral)
{
    UChar32 mark;
    const sn_digit_run integer = numeral->integer;
    const sn_digit_run digits = read_unchained_digits(token, integer, &mark);
    if (digits.digit_count == 0)
        return;
    if ((mark == '.' || mark == 0x066b || mark == parser->spellout->decimal_mark)
        && integer.digit_count + digits.digit_count <= SN_MAX_EXACT_DIGITS)
        numeral->fraction = digits;
    else if ((mark == '/' || mark == 0x2044) && parser->language->is_english
             && !numeral->currency.length && !integer.has_leading_zero && !digits.has_leading_zero
             && integer.value < digits.value && digits.value <= MAX_DENOMINATOR)
        numeral->denominator = digits.value;
    else if (mark == ':' && digits.digit_count == 2 && digits.value == 0)
        numeral->is_full_hour = true;
    else
        return;
    numeral->end = get_end_offset(token, digits.text);
}

/* Parses a character such as U+00BD. */
static bool read_vulgar_fraction(sn_numeral_parser *parser, sn_span token, size_t offset,
                                 sn_numeral *numeral)
{
    const UChar32 character = sn_read_character(token, &offset);
    if (character < 0x80 || !parser->language->is_english
        || u_getIntPropertyValue(character, UCHAR_DECOMPOSITION_TYPE) != U_DT_FRACTION)
        return false;
    const double value = u_getNumericValue(character);
    for (int denominator = 2; denominator <= MAX_DENOMINATOR; denominator++)
        for (int numerator = 1; numerator < denominator; numerator++)
            if ((double)numerator / denominator == value) {
                numeral->integer.value = numerator;
                numeral->denominator = denominator;
                numeral->end = offset;
                return sn_spellout_open(parser->spellout);
            }
    return false;
}

/* Reads what follows an amount: a magnitude, a postfix currency symbol, or a percent sign. */
static void read_unit(sn_numeral_parser *parser, sn_span token, sn_numeral *numeral)
{
    const size_t start = skip_space(token, numeral->end);
    size_t end = start;
    if (numeral->currency.length) {
        numeral->magnitude = look_up_word(parser, parser->language->magnitudes, token, start, &end);
        numeral->end = numeral->magnitude.length ? end : numeral->end;
        return;
    }
    const UChar32 sign = read_sign(token, &end);
    if (sign == '%' && parser->language->percent_prefix)
        numeral->is_percentage = true;
    else if (is_currency(sign) && !u_isdigit(sn_peek_character(token, end)))
        numeral->currency = sn_span_slice(token, start, end);
    else
        return;
    numeral->end = end;
}

static void read_suffix(sn_numeral_parser *parser, sn_span token, sn_numeral *numeral)
{
    size_t start = numeral->end;
    const UChar32 mark = sn_read_character(token, &start);
    const bool has_mark = mark == '-' || mark == '.' || mark == '\'' || mark == 0x2019;
    const size_t end = skip_letters(token, has_mark ? start : numeral->end);
    const sn_span suffix = compute_key(parser, sn_span_slice(token, numeral->end, end));
    numeral->ordinal_rules = sn_language_look_up_pair(parser->language->ordinals, suffix);
    numeral->is_plural = parser->language->is_english
                         && (sn_span_equals(suffix, "s") || sn_span_equals(suffix, "'s"));
    numeral->may_be_ordinal = !parser->language->is_english && sn_span_equals(suffix, ".");
    if (numeral->ordinal_rules.length || numeral->is_plural)
        numeral->end = end;
}

static void read_attached_suffix(sn_span token, sn_numeral *numeral)
{
    size_t start = numeral->end;
    const UChar32 mark = sn_read_character(token, &start);
    if (mark != '\'' && mark != 0x2019)
        return;
    numeral->attached_suffix = sn_span_slice(token, start, skip_letters(token, start));
    if (numeral->attached_suffix.length)
        numeral->end = get_end_offset(token, numeral->attached_suffix);
}

static bool is_month(sn_numeral_parser *parser, sn_span text, size_t start)
{
    static const char months[] = "january 1 february 2 march 3 april 4 may 5 june 6 july 7 "
                                 "august 8 september 9 october 10 november 11 december 12";
    size_t end;
    return look_up_word(parser, months, text, start, &end).length > 0;
}

/* Uses the adjacent words of `text` to recognize years and days of the month. */
static void read_context(sn_numeral_parser *parser, sn_span text, size_t end, sn_numeral *numeral)
{
    const double value = numeral->integer.value;
    const size_t next_word = skip_space(text, end);
    if (!numeral->is_grouped && value >= 1400 && value < 2100)
        numeral->year_rules =
            parser->language->year_nouns
                ? look_up_word(parser, parser->language->year_nouns, text, next_word, &end)
                : sn_span_from_string("numbering-year");
    if (!parser->language->is_english || value < 1 || value > 31)
        return;
    size_t previous_word = (size_t)(numeral->integer.text.text - text.text);
    previous_word -= previous_word > 0;
    for (size_t length = 0;
         previous_word > 0 && length < MAX_KEYWORD_BYTES && u_isalpha(text.text[previous_word - 1]);
         length++)
        previous_word--;
    numeral->may_be_ordinal =
        is_month(parser, text, previous_word) || is_month(parser, text, next_word);
}

/* Returns the English word for the mark before `offset`, which speakers may omit, or nullptr. */
static const char *find_optional_prefix(sn_span token, size_t offset)
{
    const UChar32 mark = sn_peek_previous_character(token, offset);
    if (mark == '#')
        return "number";
    if (mark <= 0 || !u_isdigit(sn_peek_previous_character(token, offset - U8_LENGTH(mark))))
        return nullptr;
    return mark == '.' ? "point" : u_charType(mark) == U_DASH_PUNCTUATION ? "to" : nullptr;
}

/* A minus sign or a bare decimal point starts a numeral only at the start of a word. */
static bool is_word_boundary(sn_span token, size_t offset)
{
    const UChar32 previous = sn_peek_previous_character(token, offset);
    return offset == 0 || previous == '"' || previous == '=' || previous == '~'
           || U_GET_GC_MASK(previous) & (U_GC_PS_MASK | U_GC_PI_MASK);
}

bool sn_parse_numeral(sn_numeral_parser *parser, sn_span text, sn_span token, size_t offset,
                      sn_numeral *numeral)
{
    *numeral = (sn_numeral){};
    const bool is_word_start = is_word_boundary(token, offset);
    numeral->optional_prefix =
        parser->language->is_english ? find_optional_prefix(token, offset) : nullptr;
    size_t next = offset;
    UChar32 character = read_sign(token, &next);
    numeral->is_negative = is_word_start && (character == '-' || character == MINUS_SIGN);
    if (numeral->is_negative) {
        offset = next;
        character = read_sign(token, &next);
    }
    if (is_currency(character)) {
        numeral->currency = sn_span_slice(token, offset, next);
        offset = next;
        character = read_sign(token, &next);
    }
    const bool is_bare_fraction = character == '.' && (is_word_start || numeral->currency.length)
                                  && u_isdigit(sn_peek_character(token, next));
    if (!u_isdigit(character) && !is_bare_fraction)
        return read_vulgar_fraction(parser, token, offset, numeral);
    if (!sn_spellout_open(parser->spellout))
        return false;
    numeral->integer = read_digits(token, offset);
    read_groups(parser, token, numeral);
    const size_t integer_end = numeral->end = get_end_offset(token, numeral->integer.text);
    read_fraction(parser, token, numeral);
    if (is_bare_fraction && numeral->fraction.digit_count == 0)
        return false;
    read_unit(parser, token, numeral);
    if (parser->language->has_attached_suffixes)
        read_attached_suffix(token, numeral);
    if (numeral->end > integer_end || numeral->currency.length)
        return true;
    read_suffix(parser, token, numeral);
    if (!numeral->is_negative && !numeral->ordinal_rules.length)
        read_context(parser, text, (size_t)(token.text - text.text) + numeral->end, numeral);
    return true;
}

bool sn_is_amount_continued(sn_numeral_parser *parser, sn_span token, sn_span next_token)
{
    size_t start = token.length, end = 0;
    while (start > 0 && token.length - start < MAX_KEYWORD_BYTES
           && strchr("0123456789.,", token.text[start - 1]))
        start--;
    if (!u_isdigit(token.text[token.length - 1]))
        return false;
    if (is_currency(sn_peek_previous_character(token, start)))
        return look_up_word(parser, parser->language->magnitudes, next_token, 0, &end).length > 0
               && end > 1;
    const bool has_cents = token.length - start > 3 && strchr(".,", token.text[token.length - 3]);
    return has_cents && is_currency(sn_read_character(next_token, &end))
           && !u_isdigit(sn_peek_character(next_token, end));
}
