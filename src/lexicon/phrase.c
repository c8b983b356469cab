#include "lexicon/phrase.h"

#include "text/utf8.h"

constexpr size_t MAX_LETTERS_PER_PHONE = 5; /* French "oeufs" */

typedef struct {
    size_t letter_count, lowercase_count, digit_count;
    bool is_capitalized, has_phonetic_symbols;
} spelling_summary;

static spelling_summary summarize_spelling(sn_span field)
{
    spelling_summary summary = {};
    for (size_t offset = 0; offset < field.length;) {
        const UChar32 character = sn_read_character(field, &offset);
        summary.letter_count += u_isalpha(character) != 0;
        summary.lowercase_count += u_isalpha(character) && !u_isupper(character);
        summary.digit_count += u_isdigit(character) != 0;
        /* IPA letters, modifier letters, and the brackets of a transcription */
        summary.has_phonetic_symbols |=
            (character >= 0x250 && character < 0x300 && character != 0x2bc) || character == '/'
            || character == '[' || character == '\\';
    }
    summary.is_capitalized = u_isupper(sn_peek_character(field, 0)) && summary.lowercase_count > 0;
    return summary;
}

void sn_phrase_detector_add_field(sn_phrase_detector *detector, sn_span field, bool is_phone)
{
    const spelling_summary summary = summarize_spelling(field);
    const bool is_word = summary.letter_count > 3
                         || (summary.letter_count == 3 && summary.lowercase_count > 0)
                         || (summary.letter_count == 0 && summary.digit_count > 0);
    detector->field_count++;
    detector->phone_count += is_phone;
    detector->word_count += !is_phone && is_word;
    detector->has_phonetic_symbols |= summary.has_phonetic_symbols;
    detector->last_field = field;
}

bool sn_phrase_detector_is_phrase(const sn_phrase_detector *detector, sn_span first_word)
{
    if (detector->has_phonetic_symbols)
        return false;
    if (detector->word_count > 0)
        return detector->phone_count <= detector->word_count;
    if (detector->field_count > 1)
        return false;
    /* One short field, as in "Vitamin D", cannot be the whole pronunciation of a long word. */
    const spelling_summary word = summarize_spelling(first_word);
    return word.letter_count > MAX_LETTERS_PER_PHONE
           || (word.is_capitalized && word.letter_count > 2
               && u_isupper(sn_peek_character(detector->last_field, 0))
               && (detector->last_field.length == 1 || detector->phone_count == 0));
}
