#include "text/normalization/vocabulary.h"

#include "text/unicode.h"
#include "text/utf8.h"

constexpr size_t MAX_COMPOUND_BYTES = 128;
constexpr size_t MAX_PHRASE_BYTES = 1024; /* bounds the size of the prefixes */

bool sn_vocabulary_init(sn_vocabulary *vocabulary, const sn_symbol_table *words, const char *locale)
{
    *vocabulary = (sn_vocabulary){.words = words, .locale = locale};
    if (!words || words->count == 0 || !memchr(words->text.items, ' ', words->text.count))
        return true;
    for (uint32_t word = 0; word < words->count; word++) {
        const char *name = sn_symbol_table_get_name(words, word);
        if (sn_symbol_table_get_length(words, word) > MAX_PHRASE_BYTES)
            continue;
        for (const char *space = name; (space = strchr(space, ' ')); space++)
            if (sn_symbol_table_add(&vocabulary->phrase_prefixes, name, (size_t)(space - name))
                == SN_NONE)
                return false;
    }
    return true;
}

bool sn_vocabulary_contains(const sn_vocabulary *vocabulary, sn_span key)
{
    return vocabulary->words
           && sn_symbol_table_find(vocabulary->words, key.text, key.length) != SN_NONE;
}

static sn_span compute_key(sn_vocabulary *vocabulary, sn_span text)
{
    if (sn_normalize_word(text, vocabulary->locale, &vocabulary->key))
        return (sn_span){vocabulary->key.items, vocabulary->key.count};
    vocabulary->is_out_of_memory = true;
    return sn_span_from_string("");
}

/* Removes the surrounding punctuation that is neither spoken nor part of a word or number. */
static sn_span strip_punctuation(sn_span key)
{
    size_t start = key.length, end = 0;
    for (size_t character_start = 0, offset = 0; character_start < key.length;
         character_start = offset) {
        const UChar32 character = sn_read_character(key, &offset);
        const bool starts_number = (character == '-' || (character == '.' && character_start == 0))
                                   && u_isdigit(sn_peek_character(key, offset));
        if (!u_ispunct(character) || (character < 0x80 && strchr("'%&#@", character))
            || starts_number) {
            start = SN_MIN(start, character_start);
            end = offset;
        }
    }
    return sn_span_slice(key, SN_MIN(start, end), end);
}

/* `key` is null-terminated. A final period is retained only in an initialism or if the form without
 * it is out of vocabulary, because dictionaries list "in." and "mass." as abbreviations. */
static sn_span find_key(const sn_vocabulary *vocabulary, sn_span key)
{
    const sn_span stripped = strip_punctuation(key);
    if (stripped.length == 0)
        return stripped;
    const sn_span dotted = {stripped.text,
                            stripped.length + (stripped.text[stripped.length] == '.')};
    const bool is_initialism = memchr(stripped.text, '.', stripped.length);
    const sn_span forms[] = {is_initialism ? dotted : stripped, stripped, dotted, key};
    for (size_t i = 0; i < SN_COUNT(forms); i++)
        if (sn_vocabulary_contains(vocabulary, forms[i]))
            return forms[i];
    return (sn_span){key.text, 0};
}

sn_span sn_vocabulary_find_token(sn_vocabulary *vocabulary, sn_span token)
{
    return vocabulary->words ? find_key(vocabulary, compute_key(vocabulary, token)) : (sn_span){};
}

sn_span sn_vocabulary_find_phrase(sn_vocabulary *vocabulary, sn_span *token, sn_span *remaining)
{
    sn_chars *phrase = &vocabulary->phrase;
    sn_span match = {}, lookahead = *remaining, field = *token;
    phrase->count = 0;
    for (size_t word_count = 1;; word_count++) {
        const sn_span key = compute_key(vocabulary, field);
        if ((word_count > 1 && !sn_chars_append(phrase, " ", 1))
            || !sn_chars_append(phrase, key.text, key.length)) {
            vocabulary->is_out_of_memory = true;
            return match;
        }
        const sn_span candidate = {phrase->items, phrase->count};
        const sn_span entry = word_count > 1 ? find_key(vocabulary, candidate) : (sn_span){};
        if (entry.length && memchr(entry.text, ' ', entry.length)) {
            const uint32_t word = sn_symbol_table_find(vocabulary->words, entry.text, entry.length);
            match = (sn_span){sn_symbol_table_get_name(vocabulary->words, word), entry.length};
            token->length = (size_t)(lookahead.text - token->text);
            *remaining = lookahead;
        }
        const char *prefix = strip_punctuation(candidate).text;
        if (sn_symbol_table_find(&vocabulary->phrase_prefixes, prefix,
                                 (size_t)(candidate.text + candidate.length - prefix))
                == SN_NONE
            || !sn_read_field(&lookahead, &field))
            return match;
    }
}

size_t sn_vocabulary_split_compound(const sn_vocabulary *vocabulary, sn_span key)
{
    if (!vocabulary->words || key.length > MAX_COMPOUND_BYTES
        || !sn_is_unspaced_script(sn_peek_character(key, 0)))
        return key.length;
    /* By offset: the end of an entry that starts there and leaves a splittable rest, or 0. */
    size_t entry_ends[MAX_COMPOUND_BYTES + 1] = {};
    entry_ends[key.length] = key.length;
    for (size_t start = key.length; start-- > 0;) {
        if (U8_IS_TRAIL(key.text[start]))
            continue;
        /* A single Thai letter or kana in a dictionary is the letter's name, not part of a word. */
        size_t min_end = start;
        const UChar32 first_character = sn_read_character(key, &min_end);
        min_end += !u_hasBinaryProperty(first_character, UCHAR_IDEOGRAPHIC);
        for (size_t end = key.length; end >= min_end && !entry_ends[start]; end--)
            if (entry_ends[end]
                && sn_vocabulary_contains(vocabulary, sn_span_slice(key, start, end)))
                entry_ends[start] = end;
    }
    return entry_ends[0] ? entry_ends[0] : key.length;
}

void sn_vocabulary_free(sn_vocabulary *vocabulary)
{
    sn_symbol_table_free(&vocabulary->phrase_prefixes);
    SN_FREE_ARRAYS(&vocabulary->key, &vocabulary->phrase);
}
