#include "scoring/english/normalizer.h"

#include "scoring/english/spelling.h"
#include "scoring/english/word_list.h"
#include "text/utf8.h"

#include <unicode/unorm2.h>

static const char FILLERS[] = "ah ahh eh ehm er erm hm hmm hmmm mhm mm mmm uh uhh uhm um umm";
static const char MAGNITUDES[] = "hundred thousand million billion trillion";
static const char NUMBERS_BELOW_HUNDRED[] =
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety "
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth fortieth "
    "fiftieth sixtieth seventieth eightieth ninetieth";
/* After these words, 's is never possessive. */
static const char PRONOUNS[] = "he she it that there here what who where when why how";

/* Irregular contractions, informal spellings and abbreviations, with their readings. */
static const char *const WORD_READINGS[][2] = {
    {"ain't", "ain't|am not|is not|are not|has not|have not"},
    {"can't", "can not"},
    {"cannot", "can not"},
    {"shan't", "shall not"},
    {"won't", "will not"},
    {"let's", "let us"},
    {"y'all", "you all"},
    {"ma'am", "madam"},
    {"cause", "cause|because"},
    {"cuz", "because"},
    {"em", "em|them"},
    {"til", "till"},
    {"coulda", "could have"},
    {"shoulda", "should have"},
    {"woulda", "would have"},
    {"dunno", "do not know"},
    {"gimme", "give me"},
    {"lemme", "let me"},
    {"gonna", "going to"},
    {"gotta", "got to|got a"},
    {"wanna", "want to|want a"},
    {"imma", "i am going to"},
    {"kinda", "kind of"},
    {"sorta", "sort of"},
    {"outta", "out of"},
    {"alright", "all right"},
    {"ok", "okay"},
    {"am", "am|a m"},
    {"pm", "p m"},
    {"mr", "mister"},
    {"mrs", "missus"},
    {"ms", "ms|miss"},
    {"dr", "doctor|drive"},
    {"st", "saint|street"},
    {"mt", "mount"},
    {"prof", "professor"},
    {"capt", "captain"},
    {"lt", "lieutenant"},
    {"sgt", "sergeant"},
    {"col", "col|colonel"},
    {"gen", "gen|general"},
    {"gov", "gov|governor"},
    {"hon", "hon|honorable"},
    {"rep", "rep|representative"},
    {"rev", "rev|reverend"},
    {"sen", "sen|senator"},
    {"jr", "junior"},
    {"sr", "senior"},
    {"ave", "avenue"},
    {"blvd", "boulevard"},
    {"rd", "road"},
    {"km", "kilometers|kilometer"},
    {"cm", "centimeters|centimeter"},
    {"kg", "kilograms|kilogram|kilos|kilo"},
    {"mg", "milligrams|milligram"},
    {"ml", "ml|milliliters|milliliter"},
    {"lb", "pounds|pound"},
    {"lbs", "pounds"},
    {"oz", "oz|ounces|ounce"},
    {"ft", "ft|feet|foot"},
    {"mph", "miles per hour|miles an hour"},
    {"vs", "versus"},
    {"etc", "et cetera"},
    {"etcetera", "et cetera"},
};

typedef struct {
    const char *suffix;
    const char *expansions[3]; /* the text that replaces `suffix` in each reading */
} contraction;

static const contraction CONTRACTIONS[] = {
    {"n't", {" not"}},
    {"'re", {" are"}},
    {"'ve", {" have"}},
    {"'m", {" am"}},
    {"'ll", {" will", " shall"}},
    {"'d", {" would", " had"}},
    {"n't've", {" not have"}},
    {"'d've", {" would have"}},
};
static const contraction PRONOUN_CONTRACTION = {"'s", {" is", " has"}};
static const contraction NOUN_CONTRACTION = {"'s", {"'s", " is", " has"}};

sn_span sn_apply_english_context_rules(sn_span previous, sn_span word, sn_span next)
{
    if (sn_span_equals(word, "a") && sn_is_in_word_list(MAGNITUDES, next))
        return sn_span_from_string("one");
    if (sn_span_equals(word, "per") && sn_span_equals(next, "cent"))
        return sn_span_from_string("percent");
    const bool is_removed =
        (sn_span_equals(word, "cent") && sn_span_equals(previous, "per"))
        || (sn_span_equals(word, "and") && sn_is_in_word_list(MAGNITUDES, previous)
            && sn_is_in_word_list(NUMBERS_BELOW_HUNDRED, next));
    return is_removed ? sn_span_from_string("") : word;
}

/* Replaces each accented Latin letter of `word` by its ASCII base letter. */
static bool remove_diacritics(sn_span word, sn_chars *result)
{
    bool ok = sn_chars_append(result, "", 0);
    for (size_t start = 0, end = 0; ok && start < word.length; start = end) {
        const UChar32 character = sn_read_character(word, &end);
        UChar decomposition[8];
        UErrorCode status = U_ZERO_ERROR;
        const bool has_ascii_base =
            character >= 0x80
            && unorm2_getDecomposition(unorm2_getNFDInstance(&status), character, decomposition,
                                       SN_COUNT(decomposition), &status)
                   > 0
            && U_SUCCESS(status) && decomposition[0] >= 'a' && decomposition[0] <= 'z';
        ok = has_ascii_base ? sn_chars_append(result, &(char){(char)decomposition[0]}, 1)
                            : sn_chars_append(result, word.text + start, end - start);
    }
    return ok;
}

/* Returns the contraction with the longest suffix that `word` ends in, or nullptr. */
static const contraction *find_contraction(sn_span word)
{
    for (size_t i = SN_COUNT(CONTRACTIONS); i-- > 0;)
        if (sn_has_proper_suffix(word, CONTRACTIONS[i].suffix))
            return &CONTRACTIONS[i];
    if (!sn_has_proper_suffix(word, "'s"))
        return nullptr;
    return sn_is_in_word_list(PRONOUNS, sn_span_slice(word, 0, word.length - 2))
               ? &PRONOUN_CONTRACTION
               : &NOUN_CONTRACTION;
}

static bool append_string(sn_chars *text, const char *string)
{
    return sn_chars_append(text, string, strlen(string));
}

static bool append_readings(sn_span word, sn_chars *readings)
{
    if (sn_is_in_word_list(FILLERS, word))
        return true;
    for (size_t i = 0; i < SN_COUNT(WORD_READINGS); i++)
        if (sn_span_equals(word, WORD_READINGS[i][0]))
            return append_string(readings, WORD_READINGS[i][1]);
    const contraction *match = find_contraction(word);
    if (!match)
        return sn_append_american_spelling(word, readings);
    const sn_span stem = sn_span_slice(word, 0, word.length - strlen(match->suffix));
    for (size_t i = 0; i < SN_COUNT(match->expansions) && match->expansions[i]; i++)
        if (!append_string(readings, i ? "|" : "") || !sn_append_american_spelling(stem, readings)
            || !append_string(readings, match->expansions[i]))
            return false;
    return true;
}

bool sn_get_english_readings(sn_span word, sn_chars *readings)
{
    SN_AUTO_ARRAY sn_chars unaccented = {};
    readings->count = 0;
    return append_string(readings, "") && remove_diacritics(word, &unaccented)
           && append_readings((sn_span){unaccented.items, unaccented.count}, readings);
}
