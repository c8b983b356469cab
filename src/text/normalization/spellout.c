#include "text/normalization/spellout.h"

#include <stdio.h>
#include <unicode/uloc.h>
#include <unicode/ustring.h>

static const char RULE_SET_PREFIX[] = "%spellout-";

static bool check_icu_status(sn_spellout *spellout, UErrorCode status)
{
    spellout->is_out_of_memory |= status == U_MEMORY_ALLOCATION_ERROR;
    return U_SUCCESS(status);
}

static bool has_same_language(const char *first_locale, const char *second_locale)
{
    char first[ULOC_LANG_CAPACITY + 1] = {}, second[ULOC_LANG_CAPACITY + 1] = {};
    UErrorCode status = U_ZERO_ERROR;
    uloc_getLanguage(first_locale, first, ULOC_LANG_CAPACITY, &status);
    uloc_getLanguage(second_locale, second, ULOC_LANG_CAPACITY, &status);
    return strcmp(first, second) == 0;
}

/* For a language without spellout rules, ICU falls back to the default locale or the root. Any
 * other language is an alias, as he is for iw. */
static bool has_rules_for_locale(const sn_spellout *spellout)
{
    UErrorCode status = U_ZERO_ERROR;
    const char *locale = unum_getLocaleByType(spellout->formatter, ULOC_VALID_LOCALE, &status);
    return locale && locale[0] && strcmp(locale, "root") != 0
           && (has_same_language(locale, spellout->locale)
               || !has_same_language(locale, uloc_getDefault()));
}

static bool select_rule_set(sn_spellout *spellout, sn_span name)
{
    char full_name[128];
    UChar units[sizeof full_name];
    const int length =
        snprintf(full_name, sizeof full_name, "%s%.*s", RULE_SET_PREFIX, SN_QUOTE(name));
    u_charsToUChars(full_name, units, length + 1);
    UErrorCode status = U_ZERO_ERROR;
    unum_setTextAttribute(spellout->formatter, UNUM_DEFAULT_RULESET, units, length, &status);
    return check_icu_status(spellout, status);
}

sn_span sn_spellout_format(sn_spellout *spellout, double value, sn_span rule_set)
{
    if (!select_rule_set(spellout, rule_set))
        select_rule_set(spellout, sn_span_from_string("numbering"));
    UChar units[SN_MAX_SPELLOUT_UNITS];
    UErrorCode status = U_ZERO_ERROR;
    int32_t length = unum_formatDouble(spellout->formatter, value, units, SN_MAX_SPELLOUT_UNITS,
                                       nullptr, &status);
    int32_t output_length = 0;
    for (int32_t i = 0; U_SUCCESS(status) && i < length; i++)
        if (units[i] != 0xad) /* remove the soft hyphens in long German numerals */
            units[output_length++] = units[i] == 0x200b ? ' ' : units[i];
    u_strToUTF8(spellout->text, sizeof spellout->text, &length, units, output_length, &status);
    return (sn_span){spellout->text, check_icu_status(spellout, status) ? (size_t)length : 0};
}

static bool remove_prefix(sn_span *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->text, prefix, length) != 0)
        return false;
    *text = sn_span_slice(*text, length, text->length);
    return true;
}

static bool remove_suffix(sn_span *text, const char *suffix)
{
    const size_t length = strlen(suffix);
    if (text->length < length || memcmp(text->text + text->length - length, suffix, length) != 0)
        return false;
    text->length -= length;
    return true;
}

static void copy_word(char word[SN_SPELLOUT_WORD_SIZE], sn_span text)
{
    snprintf(word, SN_SPELLOUT_WORD_SIZE, "%.*s", SN_QUOTE(text));
}

/* ICU does not expose these words, so they are extracted from the spellout of -2, 2.2 and 2.22. A
 * language that names tenths and hundredths has no single decimal word. */
static void find_sign_words(sn_spellout *spellout)
{
    const sn_span rule_set = sn_span_from_string("numbering");
    char two[SN_SPELLOUT_WORD_SIZE];
    copy_word(two, sn_spellout_format(spellout, 2, rule_set));
    sn_span text = sn_spellout_format(spellout, -2, rule_set);
    if (remove_suffix(&text, two) || remove_prefix(&text, two))
        copy_word(spellout->minus_word, text);
    text = sn_spellout_format(spellout, 2.2, rule_set);
    if (remove_prefix(&text, two) && remove_suffix(&text, two))
        copy_word(spellout->decimal_word, text);
    text = sn_spellout_format(spellout, 2.22, rule_set);
    if (!remove_prefix(&text, two) || !remove_prefix(&text, spellout->decimal_word))
        spellout->decimal_word[0] = '\0';
}

static void load_rule_set_names(sn_spellout *spellout, UErrorCode *status)
{
    UChar names[4096];
    const int32_t length = unum_getTextAttribute(spellout->formatter, UNUM_PUBLIC_RULESETS, names,
                                                 SN_COUNT(names), status);
    if (U_SUCCESS(*status) && !SN_RESERVE(spellout->rule_sets, length + 1))
        *status = U_MEMORY_ALLOCATION_ERROR;
    if (U_FAILURE(*status))
        return;
    for (int32_t i = 0; i < length; i++)
        spellout->rule_sets.items[spellout->rule_sets.count++] =
            (char)(names[i] == ';' ? ' ' : names[i]);
}

bool sn_spellout_open(sn_spellout *spellout)
{
    if (spellout->is_initialized)
        return spellout->formatter != nullptr;
    spellout->is_initialized = true;
    UErrorCode status = U_ZERO_ERROR;
    UChar mark[8] = {};
    UNumberFormat *decimal =
        unum_open(UNUM_DECIMAL, nullptr, 0, spellout->locale, nullptr, &status);
    unum_getSymbol(decimal, UNUM_DECIMAL_SEPARATOR_SYMBOL, mark, SN_COUNT(mark), &status);
    spellout->has_indian_grouping =
        U_SUCCESS(status) && unum_getAttribute(decimal, UNUM_SECONDARY_GROUPING_SIZE) == 2;
    unum_close(decimal);
    spellout->decimal_mark = mark[0];
    spellout->plural_rules = uplrules_open(spellout->locale, &status);
    spellout->formatter = unum_open(UNUM_SPELLOUT, nullptr, 0, spellout->locale, nullptr, &status);
    /* For zh-HK, ICU selects colloquial Cantonese, which written Chinese does not use. */
    if (U_SUCCESS(status) && has_same_language(spellout->locale, "zh")
        && has_same_language(unum_getLocaleByType(spellout->formatter, ULOC_VALID_LOCALE, &status),
                             "yue")) {
        unum_close(spellout->formatter);
        spellout->formatter = unum_open(UNUM_SPELLOUT, nullptr, 0, "zh_Hant", nullptr, &status);
    }
    load_rule_set_names(spellout, &status);
    if (!check_icu_status(spellout, status) || !has_rules_for_locale(spellout)) {
        unum_close(spellout->formatter);
        spellout->formatter = nullptr;
        return false;
    }
    find_sign_words(spellout);
    return true;
}

size_t sn_spellout_list_rule_sets(const sn_spellout *spellout, const char *prefix, sn_span *names,
                                  size_t capacity)
{
    size_t name_count = 0;
    sn_span remaining = {spellout->rule_sets.items, spellout->rule_sets.count};
    for (sn_span name; name_count < capacity && sn_read_field(&remaining, &name);) {
        if (!remove_prefix(&name, RULE_SET_PREFIX))
            continue;
        names[name_count] = name;
        name_count += remove_prefix(&name, prefix);
    }
    return name_count;
}

size_t sn_spellout_get_plural_category(const sn_spellout *spellout, double value)
{
    if (!spellout->formatter)
        return 2;
    UChar category[16] = {};
    UErrorCode status = U_ZERO_ERROR;
    uplrules_select(spellout->plural_rules, value, category, SN_COUNT(category), &status);
    return u_strcmp(category, u"one") == 0 ? 0 : u_strcmp(category, u"few") == 0 ? 1 : 2;
}

void sn_spellout_close(sn_spellout *spellout)
{
    unum_close(spellout->formatter);
    uplrules_close(spellout->plural_rules);
    SN_FREE_ARRAYS(&spellout->rule_sets);
}
