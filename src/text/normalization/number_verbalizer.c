/* Option 0 of every choice is the default reading. */
#include "text/normalization/number_verbalizer.h"

#include <math.h>

constexpr size_t MAX_CARDINAL_DIGITS = 9;
constexpr size_t MAX_RULE_SETS = 48;
constexpr size_t MAX_WORD_FORMS = 8;

typedef enum { STYLE_CARDINAL, STYLE_YEAR, STYLE_DIGITS, STYLE_PAIRS, STYLE_ORDINAL } integer_style;

void sn_number_verbalizer_init(sn_number_verbalizer *verbalizer, const char *locale,
                               const sn_language *language)
{
    *verbalizer =
        (sn_number_verbalizer){.language = language,
                               .spellout.locale = locale,
                               .parser = {.language = language, .spellout = &verbalizer->spellout}};
}

static uint32_t choose_option(sn_number_verbalizer *verbalizer, size_t option_count)
{
    return sn_readings_choose(&verbalizer->readings, option_count);
}

/* Returns false in the default reading and, if `is_possible`, true in an alternative. */
static bool choose_variant(sn_number_verbalizer *verbalizer, bool is_possible)
{
    return is_possible && choose_option(verbalizer, 2) == 1;
}

static void append_numeral_words(sn_number_verbalizer *verbalizer, sn_span words)
{
    sn_readings_append(&verbalizer->readings, words, verbalizer->language->has_han_numerals);
}

static void append_string(sn_number_verbalizer *verbalizer, const char *words)
{
    append_numeral_words(verbalizer, sn_span_from_string(words));
}

static sn_span get_cardinal_rules(const sn_number_verbalizer *verbalizer)
{
    /* "numbering" has the written zero of Chinese, which is not a word. */
    return sn_span_from_string(verbalizer->language->has_han_numerals ? "cardinal" : "numbering");
}

static void append_cardinal(sn_number_verbalizer *verbalizer, double value)
{
    append_numeral_words(verbalizer, sn_spellout_format(&verbalizer->spellout, value,
                                                        get_cardinal_rules(verbalizer)));
}

/* Chooses `default_rules` or any rule set that starts with `prefix`. These differ in gender and
 * case, and in English in the "and" of "one hundred and five". */
static sn_span choose_rule_set(sn_number_verbalizer *verbalizer, sn_span default_rules,
                               const char *prefix)
{
    if (!verbalizer->readings.should_enumerate)
        return default_rules;
    sn_span names[MAX_RULE_SETS] = {default_rules};
    const size_t name_count =
        1 + sn_spellout_list_rule_sets(&verbalizer->spellout, prefix, names + 1, MAX_RULE_SETS - 1);
    return names[choose_option(verbalizer, name_count)];
}

/* Appends `words`, also with their colloquial prefix: "a hundred", "hundert", "тысяча". */
static void append_with_short_prefix(sn_number_verbalizer *verbalizer, sn_span words,
                                     bool is_short_default)
{
    const char *pairs = verbalizer->language->short_prefixes;
    sn_span remaining = sn_span_from_string(pairs ? pairs : ""), prefix, replacement;
    while (sn_read_field(&remaining, &prefix) && sn_read_field(&remaining, &replacement))
        if (words.length >= prefix.length && memcmp(words.text, prefix.text, prefix.length) == 0
            && choose_variant(verbalizer, true) != is_short_default) {
            append_numeral_words(verbalizer, replacement);
            sn_readings_append(&verbalizer->readings,
                               sn_span_slice(words, prefix.length, words.length), true);
            return;
        }
    append_numeral_words(verbalizer, words);
}

static void verbalize_cardinal(sn_number_verbalizer *verbalizer, double value, bool has_unit)
{
    static const char *const english_zeros[] = {"zero", "oh", "nought", "o"};
    if (verbalizer->language->is_english && value == 0) {
        append_string(verbalizer,
                      english_zeros[choose_option(verbalizer, SN_COUNT(english_zeros))]);
        return;
    }
    sn_span rules = get_cardinal_rules(verbalizer);
    if (!verbalizer->language->is_english || value > 100)
        rules = choose_rule_set(verbalizer, rules,
                                verbalizer->language->is_english ? "cardinal-verbose" : "cardinal");
    const sn_span words = sn_spellout_format(&verbalizer->spellout, value, rules);
    if (value >= 100 || (has_unit && verbalizer->language->is_english))
        append_with_short_prefix(verbalizer, words, false);
    else
        append_numeral_words(verbalizer, words);
}

static void verbalize_digits(sn_number_verbalizer *verbalizer, sn_span digits)
{
    static const char *const english_zeros[] = {"zero", "oh", "o"};
    const char *zero = nullptr;
    for (size_t offset = 0; offset < digits.length;) {
        const int32_t digit = u_charDigitValue(sn_read_character(digits, &offset));
        if (digit == 0 && verbalizer->language->is_english) {
            zero = zero ? zero : english_zeros[choose_option(verbalizer, SN_COUNT(english_zeros))];
            append_string(verbalizer, zero);
        } else {
            append_cardinal(verbalizer, digit);
        }
    }
}

/* English only: "fifteen hundred", "one oh five", "twenty ten". */
static void verbalize_pairs(sn_number_verbalizer *verbalizer, double value)
{
    const double remainder = fmod(value, 100);
    append_cardinal(verbalizer, floor(value / 100));
    if (remainder == 0) {
        append_string(verbalizer, "hundred");
        return;
    }
    static const char *const links[] = {"", "hundred", "hundred and"};
    const uint32_t link = choose_option(verbalizer, SN_COUNT(links));
    append_string(verbalizer, link == 0 && remainder < 10 ? "oh" : links[link]);
    append_cardinal(verbalizer, remainder);
}

static void verbalize_ordinal(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    const sn_span rules = choose_rule_set(
        verbalizer,
        numeral->ordinal_rules.length ? numeral->ordinal_rules : get_cardinal_rules(verbalizer),
        "ordinal");
    append_numeral_words(verbalizer,
                         sn_spellout_format(&verbalizer->spellout, numeral->integer.value, rules));
}

static void verbalize_year(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    const bool is_ordinal = !sn_span_equals(numeral->year_rules, "numbering-year");
    const sn_span rules =
        is_ordinal ? choose_rule_set(verbalizer, numeral->year_rules, "ordinal-masculine")
                   : numeral->year_rules;
    append_with_short_prefix(
        verbalizer, sn_spellout_format(&verbalizer->spellout, numeral->integer.value, rules),
        is_ordinal);
}

static integer_style choose_integer_style(sn_number_verbalizer *verbalizer,
                                          const sn_numeral *numeral)
{
    const sn_digit_run integer = numeral->integer;
    if (numeral->ordinal_rules.length && integer.digit_count <= SN_MAX_EXACT_DIGITS)
        return STYLE_ORDINAL;
    /* Codes and telephone numbers are read digit by digit. */
    const bool is_code = !numeral->is_grouped
                         && (integer.digit_count > MAX_CARDINAL_DIGITS
                             || (integer.digit_count > 1 && integer.has_leading_zero));
    integer_style styles[STYLE_ORDINAL + 1];
    size_t style_count = 0;
    if (is_code)
        styles[style_count++] = STYLE_DIGITS;
    if (numeral->year_rules.length)
        styles[style_count++] = STYLE_YEAR;
    if (integer.digit_count <= SN_MAX_EXACT_DIGITS)
        styles[style_count++] = STYLE_CARDINAL;
    if (!is_code && !numeral->is_grouped && !numeral->currency.length && integer.digit_count > 2)
        styles[style_count++] = STYLE_DIGITS;
    if (verbalizer->language->is_english && integer.value > 100 && integer.value < 10000
        && fmod(integer.value, 1000) != 0)
        styles[style_count++] = STYLE_PAIRS;
    if (numeral->may_be_ordinal && integer.digit_count <= SN_MAX_EXACT_DIGITS)
        styles[style_count++] = STYLE_ORDINAL;
    return styles[choose_option(verbalizer, style_count)];
}

static void verbalize_integer(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    switch (choose_integer_style(verbalizer, numeral)) {
    case STYLE_CARDINAL:
        verbalize_cardinal(verbalizer, numeral->integer.value,
                           numeral->currency.length && !numeral->fraction.digit_count);
        break;
    case STYLE_YEAR:
        verbalize_year(verbalizer, numeral);
        break;
    case STYLE_DIGITS:
        verbalize_digits(verbalizer, numeral->integer.text);
        break;
    case STYLE_PAIRS:
        verbalize_pairs(verbalizer, numeral->integer.value);
        break;
    case STYLE_ORDINAL:
        verbalize_ordinal(verbalizer, numeral);
        break;
    }
}

static double get_value(const sn_numeral *numeral)
{
    const double scale = pow(10, (double)numeral->fraction.digit_count);
    return (numeral->integer.value * scale + numeral->fraction.value) / scale;
}

static void verbalize_decimal(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    const sn_language *language = verbalizer->language;
    const char *decimal_word =
        language->decimal_word ? language->decimal_word : verbalizer->spellout.decimal_word;
    if (!decimal_word[0]) { /* ICU names the denominator: "three and five tenths" */
        append_cardinal(verbalizer, get_value(numeral));
        return;
    }
    const bool is_zero_optional = numeral->integer.value == 0;
    if (choose_variant(verbalizer, is_zero_optional) != (numeral->integer.digit_count > 0))
        verbalize_cardinal(verbalizer, numeral->integer.value, false);
    append_string(verbalizer, decimal_word);
    sn_digit_run fraction = numeral->fraction;
    if (choose_variant(verbalizer, fraction.value > 0 && fmod(fraction.value, 10) == 0))
        for (; fmod(fraction.value, 10) == 0; fraction.value /= 10, fraction.digit_count--)
            fraction.text.length -=
                U8_LENGTH(sn_peek_previous_character(fraction.text, fraction.text.length));
    if (!fraction.has_leading_zero && fraction.digit_count > 1 && fraction.digit_count <= 3
        && choose_variant(verbalizer, true) != language->has_cardinal_fractions)
        append_cardinal(verbalizer, fraction.value);
    else
        verbalize_digits(verbalizer, fraction.text);
}

static void verbalize_amount(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    if (numeral->fraction.digit_count)
        verbalize_decimal(verbalizer, numeral);
    else
        verbalize_integer(verbalizer, numeral);
}

/* Pluralizes the last word, for tokens such as "1990s" and "7's". */
static void pluralize_english_word(sn_number_verbalizer *verbalizer)
{
    sn_readings *readings = &verbalizer->readings;
    if (readings->output.count < readings->current_start + 2)
        return;
    char *last_letter = readings->output.items + readings->output.count - 2;
    const bool needs_vowel = *last_letter == 'y' || *last_letter == 'x';
    *last_letter = *last_letter == 'y' ? 'i' : *last_letter;
    sn_readings_append(readings, sn_span_from_string(needs_vowel ? "es" : "s"), true);
}

/* English only. */
static void verbalize_common_fraction(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    static const char *const links[] = {nullptr, "", "over", "out of"};
    const double numerator = numeral->integer.value, denominator = numeral->denominator;
    const char *link = links[choose_option(verbalizer, SN_COUNT(links))];
    if (link) {
        append_cardinal(verbalizer, numerator);
        append_string(verbalizer, link);
        append_cardinal(verbalizer, denominator);
        return;
    }
    if (choose_variant(verbalizer, true))
        append_string(verbalizer, "and");
    if (choose_variant(verbalizer, numerator == 1))
        append_string(verbalizer, choose_variant(verbalizer, true) ? ""
                                  : denominator == 8               ? "an"
                                                                   : "a");
    else
        append_cardinal(verbalizer, numerator);
    if (denominator == 2)
        append_string(verbalizer, "half");
    else if (denominator == 4 && !choose_variant(verbalizer, true))
        append_string(verbalizer, "quarter");
    else
        append_numeral_words(verbalizer, sn_spellout_format(&verbalizer->spellout, denominator,
                                                            sn_span_from_string("ordinal")));
    if (numerator > 1)
        pluralize_english_word(verbalizer);
}

static sn_span look_up_symbol(sn_number_verbalizer *verbalizer, const char *pairs, sn_span symbol)
{
    sn_chars *key = &verbalizer->symbol_key;
    if (sn_normalize_word(symbol, nullptr, key))
        return sn_language_look_up_pair(pairs, (sn_span){key->items, key->count});
    verbalizer->readings.is_out_of_memory = true;
    return sn_span_from_string("");
}

/* Appends one form of `entry` (see sn_language.symbols): by default, the plural form of `value`. */
static void append_unit(sn_number_verbalizer *verbalizer, sn_span entry, double value)
{
    sn_span forms[MAX_WORD_FORMS];
    size_t form_count = 0, plural_count = 1;
    for (size_t start = 0, end = 0; end <= entry.length && form_count < MAX_WORD_FORMS; end++)
        if (end == entry.length || strchr("/|", entry.text[end])) {
            plural_count += end < entry.length && entry.text[end] == '/';
            forms[form_count++] = sn_span_slice(entry, start, end);
            start = end + 1;
        }
    const size_t category = sn_spellout_get_plural_category(&verbalizer->spellout, value);
    const size_t default_form = SN_MIN(category, plural_count - 1);
    sn_readings_append(&verbalizer->readings,
                       forms[(default_form + choose_option(verbalizer, form_count)) % form_count],
                       false);
}

/* "$3.50" is "three dollars fifty", "three dollars [and] fifty cents" or "three fifty". */
static void verbalize_cents(sn_number_verbalizer *verbalizer, const sn_numeral *numeral,
                            sn_span unit)
{
    enum { FORM_PLAIN, FORM_NO_UNITS, FORM_SUBUNIT, FORM_CONJUNCTION, FORM_COUNT };
    const sn_language *language = verbalizer->language;
    const sn_span subunit = look_up_symbol(verbalizer, language->subunits, numeral->currency);
    const double cents = numeral->fraction.value;
    sn_numeral whole = *numeral;
    whole.fraction = (sn_digit_run){};
    if (whole.integer.value == 0 && cents > 0 && subunit.length
        && !choose_variant(verbalizer, true)) {
        append_cardinal(verbalizer, cents);
        append_unit(verbalizer, subunit, cents);
        return;
    }
    const uint32_t form =
        cents > 0 ? choose_option(verbalizer, subunit.length ? FORM_COUNT : FORM_SUBUNIT) : 0;
    verbalize_integer(verbalizer, &whole);
    if (form != FORM_NO_UNITS)
        append_unit(verbalizer, unit, whole.integer.value);
    if (form == FORM_CONJUNCTION)
        append_unit(verbalizer,
                    sn_language_look_up_pair(language->symbols, sn_span_from_string("&")), 1);
    if (form == FORM_NO_UNITS && cents < 10)
        verbalize_digits(verbalizer, numeral->fraction.text);
    else if (cents > 0)
        append_cardinal(verbalizer, cents);
    if (form >= FORM_SUBUNIT)
        append_unit(verbalizer, subunit, cents);
}

static void verbalize_money(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    const sn_language *language = verbalizer->language;
    const sn_span unit = look_up_symbol(verbalizer, language->symbols, numeral->currency);
    if (numeral->fraction.digit_count == 2 && !numeral->magnitude.length
        && !language->has_han_numerals && !choose_variant(verbalizer, true)) {
        verbalize_cents(verbalizer, numeral, unit);
        return;
    }
    verbalize_amount(verbalizer, numeral);
    append_numeral_words(verbalizer,
                         numeral->magnitude.length ? numeral->magnitude : sn_span_from_string(""));
    append_unit(verbalizer, unit, numeral->magnitude.length ? 1000 : get_value(numeral));
}

/* Turkish only. The t of "dört" is voiced before a vowel. */
static void attach_suffix(sn_number_verbalizer *verbalizer, sn_span suffix)
{
    sn_readings *readings = &verbalizer->readings;
    const size_t length = readings->output.count;
    const UChar32 initial = u_tolower(sn_peek_character(suffix, 0));
    if ((initial == 'e' || initial == U'ü') && length >= readings->current_start + 3
        && memcmp(readings->output.items + length - 3, "rt ", 3) == 0)
        readings->output.items[length - 2] = 'd';
    sn_readings_append(readings, suffix, true);
}

static void verbalize_numeral(sn_number_verbalizer *verbalizer, const sn_numeral *numeral)
{
    if (choose_variant(verbalizer, numeral->optional_prefix != nullptr))
        append_string(verbalizer, numeral->optional_prefix);
    if (numeral->is_negative)
        append_string(verbalizer, choose_variant(verbalizer, verbalizer->language->is_english)
                                      ? "negative"
                                      : verbalizer->spellout.minus_word);
    if (numeral->is_percentage)
        sn_readings_append(&verbalizer->readings,
                           sn_span_from_string(verbalizer->language->percent_prefix), false);
    if (numeral->denominator > 0)
        verbalize_common_fraction(verbalizer, numeral);
    else if (numeral->currency.length)
        verbalize_money(verbalizer, numeral);
    else
        verbalize_amount(verbalizer, numeral);
    if (numeral->attached_suffix.length)
        attach_suffix(verbalizer, numeral->attached_suffix);
    if (numeral->is_plural)
        pluralize_english_word(verbalizer);
    if (choose_variant(verbalizer, numeral->is_full_hour && verbalizer->language->is_english))
        append_string(verbalizer, choose_variant(verbalizer, true) ? "hundred" : "o'clock");
}

bool sn_verbalize_number(sn_number_verbalizer *verbalizer, sn_span text, sn_span token,
                         size_t *offset)
{
    sn_numeral numeral;
    if (!sn_parse_numeral(&verbalizer->parser, text, token, *offset, &numeral))
        return false;
    sn_readings_begin(&verbalizer->readings);
    do
        verbalize_numeral(verbalizer, &numeral);
    while (sn_readings_next(&verbalizer->readings));
    verbalizer->last_value = get_value(&numeral);
    *offset = numeral.end;
    return true;
}

void sn_verbalize_symbol(sn_number_verbalizer *verbalizer, sn_span symbol)
{
    const sn_span entry = look_up_symbol(verbalizer, verbalizer->language->symbols, symbol);
    if (entry.length == 0)
        return;
    sn_readings_begin(&verbalizer->readings);
    do
        append_unit(verbalizer, entry, verbalizer->last_value);
    while (sn_readings_next(&verbalizer->readings));
}

void sn_number_verbalizer_close(sn_number_verbalizer *verbalizer)
{
    sn_spellout_close(&verbalizer->spellout);
    sn_readings_free(&verbalizer->readings);
    SN_FREE_ARRAYS(&verbalizer->parser.key, &verbalizer->symbol_key);
}
