/* Splits text into whitespace-delimited tokens, and normalizes each token to zero or more words. */
#include "text/text_normalizer.h"

#include "text/normalization/annotations.h"
#include "text/normalization/token_normalizer.h"
#include "text/normalization/word_segmenter.h"

#include <stdio.h>
#include <unicode/uloc.h>

constexpr size_t MAX_DETACHED_MARKS = 2;
constexpr size_t MAX_ELISION_BYTES = 10;

struct sn_text_normalizer {
    char locale[ULOC_FULLNAME_CAPACITY];
    bool has_ascii_case_mapping; /* false for Turkish and Azerbaijani */
    const sn_language *language;
    sn_vocabulary vocabulary;
    sn_word_segmenter segmenter;
    sn_token_normalizer token_normalizer;
    SN_ARRAY(sn_normalized_word) words; /* key pointers are set last: `keys` may be reallocated */
    sn_chars keys, key;
    SN_ARRAY(sn_spoken_alternative) alternatives; /* likewise */
    sn_chars alternative_keys;
    const char *opening_punctuation; /* detached punctuation to attach to the next word */
    size_t closing_mark_count;
};

sn_text_normalizer *sn_text_normalizer_open(const char *language, const sn_symbol_table *vocabulary,
                                            senone_error *error)
{
    language = language && language[0] ? language : "en";
    char code[ULOC_LANG_CAPACITY] = {};
    UErrorCode status = U_ZERO_ERROR;
    const size_t length = strlen(language);
    if (length >= ULOC_FULLNAME_CAPACITY
        || uloc_getLanguage(language, code, sizeof code - 1, &status) > 3 || U_FAILURE(status)) {
        sn_fail(error, SENONE_ERROR_ARGUMENT,
                "\"%.40s\" is not a language code; expected one such as en, fr, yo or pt-BR",
                language);
        return nullptr;
    }
    sn_text_normalizer *normalizer = calloc(1, sizeof *normalizer);
    if (!normalizer) {
        sn_fail_memory(error);
        return nullptr;
    }
    const char *resolved_code = sn_language_resolve_alias(code);
    snprintf(normalizer->locale, sizeof normalizer->locale, "%s%s", resolved_code,
             language + strcspn(language, "-_.@"));
    normalizer->has_ascii_case_mapping = strcmp(code, "tr") != 0 && strcmp(code, "az") != 0;
    normalizer->language = sn_language_find(resolved_code);
    sn_number_verbalizer_init(&normalizer->token_normalizer.verbalizer, normalizer->locale,
                              normalizer->language);
    if (sn_vocabulary_init(&normalizer->vocabulary, vocabulary, normalizer->locale))
        return normalizer;
    sn_text_normalizer_close(normalizer);
    sn_fail_memory(error);
    return nullptr;
}

static bool is_in_vocabulary(const sn_text_normalizer *normalizer, sn_span key)
{
    return sn_vocabulary_contains(&normalizer->vocabulary, key);
}

/* The result is valid until the next call; its text is nullptr if allocation fails. */
static sn_span compute_key(sn_text_normalizer *normalizer, sn_span word)
{
    return sn_normalize_word(word, normalizer->locale, &normalizer->key)
               ? (sn_span){normalizer->key.items, normalizer->key.count}
               : (sn_span){};
}

/* Commits the null-terminated key that has been written at offset `keys.count`. */
static bool finish_word(sn_text_normalizer *normalizer, size_t key_length, sn_span written,
                        bool is_annotation)
{
    normalizer->keys.count += key_length + 1;
    normalizer->opening_punctuation = nullptr;
    normalizer->closing_mark_count = 0;
    return SN_PUSH(normalizer->words, (sn_normalized_word){.key.length = key_length,
                                                           .written = written,
                                                           .is_annotation = is_annotation});
}

static bool add_key(sn_text_normalizer *normalizer, sn_span key, sn_span written,
                    bool is_annotation)
{
    if (!key.text || !sn_chars_append(&normalizer->keys, key.text, key.length))
        return false;
    normalizer->keys.count -= key.length;
    return finish_word(normalizer, key.length, written, is_annotation);
}

static bool add_annotation(sn_text_normalizer *normalizer, sn_span annotation)
{
    const sn_span key = compute_key(normalizer, annotation);
    for (size_t i = 0; i < key.length; i++)
        if ((uint8_t)key.text[i] <= ' ')
            normalizer->key.items[i] = '_';
    return add_key(normalizer, key, annotation, true);
}

/* Maps an out-of-vocabulary word to in-vocabulary forms: l'appel to l' and appel, dogs' to dogs. */
static bool add_word(sn_text_normalizer *normalizer, sn_span key, sn_span written)
{
    const sn_language *language = normalizer->language;
    if (!key.text || !normalizer->vocabulary.words || is_in_vocabulary(normalizer, key))
        return add_key(normalizer, key, written, false);
    for (size_t length;
         (length = sn_vocabulary_split_compound(&normalizer->vocabulary, key)) < key.length;
         key = sn_span_slice(key, length, key.length))
        if (!add_key(normalizer, sn_span_slice(key, 0, length), written, false))
            return false;
    const char *apostrophe = memchr(key.text, '\'', key.length - 1);
    const size_t split_offset = apostrophe ? (size_t)(apostrophe + 1 - key.text) : 0;
    if (language->has_elision && split_offset > 1
        && is_in_vocabulary(normalizer, sn_span_slice(key, 0, split_offset)))
        return add_key(normalizer, sn_span_slice(key, 0, split_offset), written, false)
               && add_key(normalizer, sn_span_slice(key, split_offset, key.length), written, false);
    const sn_span stripped =
        sn_span_slice(key, split_offset == 1, key.length - (key.text[key.length - 1] == '\''));
    return add_key(normalizer,
                   language->has_single_quotes && is_in_vocabulary(normalizer, stripped) ? stripped
                                                                                         : key,
                   written, false);
}

/* Attaches a punctuation-only token to an adjacent word's written form, so subtitles retain it. */
static void attach_punctuation(sn_text_normalizer *normalizer, sn_span token)
{
    sn_normalized_word *words = normalizer->words.items;
    size_t word_count = normalizer->words.count;
    const sn_span previous_written = word_count ? words[word_count - 1].written : token;
    const UChar32 first_character = sn_peek_character(token, 0);
    const bool is_opening = U_GET_GC_MASK(first_character) & (U_GC_PS_MASK | U_GC_PI_MASK)
                            || first_character == 0xbf || first_character == 0xa1;
    if (is_opening || word_count == 0 || normalizer->opening_punctuation
        || ++normalizer->closing_mark_count > MAX_DETACHED_MARKS
        || memchr(previous_written.text + previous_written.length, '\n',
                  (size_t)(token.text - previous_written.text) - previous_written.length)) {
        normalizer->opening_punctuation = token.text;
        return;
    }
    for (; word_count > 0 && words[word_count - 1].written.text == previous_written.text;
         word_count--)
        words[word_count - 1].written.length =
            (size_t)(token.text + token.length - previous_written.text);
}

static sn_span get_written_span(const sn_text_normalizer *normalizer, sn_span token)
{
    const char *start =
        normalizer->opening_punctuation ? normalizer->opening_punctuation : token.text;
    return (sn_span){start, (size_t)(token.text + token.length - start)};
}

/* Adds the words in bytes [start, end) of `text`. */
static bool add_words(sn_text_normalizer *normalizer, const sn_chars *text, size_t start,
                      size_t end, sn_span written)
{
    if (start == end)
        return true;
    for (sn_span remaining = {text->items + start, end - start}, word;
         sn_read_field(&remaining, &word);)
        if (!add_word(normalizer, compute_key(normalizer, word), written))
            return false;
    return true;
}

/* Adds the keys from offset `first_key` to `readings`, as one string. Sets `*is_new` unless they
 * are empty or already present. */
static bool intern_reading(sn_text_normalizer *normalizer, size_t first_key,
                           sn_symbol_table *readings, bool *is_new)
{
    sn_chars *text = &normalizer->key;
    const size_t length = normalizer->keys.count - first_key, reading_count = readings->count;
    *is_new = false;
    if (length == 0)
        return true;
    text->count = 0;
    if (!sn_chars_append(text, normalizer->keys.items + first_key, length - 1))
        return false;
    for (size_t i = 0; i < text->count; i++)
        text->items[i] = text->items[i] ? text->items[i] : ' ';
    const uint32_t id = sn_symbol_table_add(readings, text->items, text->count);
    *is_new = id == reading_count;
    return id != SN_NONE;
}

/* Adds the default reading of a numeral or symbol, and the distinct ones among `reading_count`
 * alternatives. Those are added as words, so that they are normalized alike, and then removed. */
static bool add_readings(sn_text_normalizer *normalizer, const sn_reading *alternatives,
                         size_t reading_count, sn_span written)
{
    const sn_readings *readings = &normalizer->token_normalizer.verbalizer.readings;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table distinct_readings = {};
    const size_t first_word = normalizer->words.count, first_key = normalizer->keys.count;
    bool is_new;
    if (!add_words(normalizer, &readings->output, alternatives->start, alternatives->end, written)
        || !intern_reading(normalizer, first_key, &distinct_readings, &is_new))
        return false;
    const size_t end_word = normalizer->words.count, end_key = normalizer->keys.count;
    for (size_t i = 0; i < reading_count && end_word > first_word; i++) {
        if (!add_words(normalizer, &readings->alternative_text, alternatives[i].text_start,
                       alternatives[i].text_end, written)
            || !intern_reading(normalizer, end_key, &distinct_readings, &is_new))
            return false;
        normalizer->words.count = end_word;
        normalizer->keys.count = end_key;
        const sn_spoken_alternative alternative = {.first_word = first_word,
                                                   .word_count = end_word - first_word,
                                                   .keys.length = normalizer->key.count};
        if (is_new
            && !(sn_chars_append(&normalizer->alternative_keys, normalizer->key.items,
                                 normalizer->key.count + 1)
                 && SN_PUSH(normalizer->alternatives, alternative)))
            return false;
    }
    return true;
}

static bool add_verbalized_words(sn_text_normalizer *normalizer, sn_span written)
{
    const sn_readings *readings = &normalizer->token_normalizer.verbalizer.readings;
    const sn_reading *alternatives = readings->alternatives.items;
    size_t offset = 0;
    for (size_t first = 0, end = 0; first < readings->alternatives.count; first = end) {
        while (end < readings->alternatives.count
               && alternatives[end].start == alternatives[first].start)
            end++;
        if (!add_words(normalizer, &readings->output, offset, alternatives[first].start, written)
            || !add_readings(normalizer, alternatives + first, end - first, written))
            return false;
        offset = alternatives[first].end;
    }
    return add_words(normalizer, &readings->output, offset, readings->output.count, written);
}

static bool add_segment(sn_text_normalizer *normalizer, sn_span token)
{
    const sn_span written = get_written_span(normalizer, token);
    const sn_span key = sn_vocabulary_find_token(&normalizer->vocabulary, token);
    if (key.length)
        return add_key(normalizer, key, written, false);
    const size_t word_count = normalizer->words.count;
    if (!sn_normalize_token(&normalizer->token_normalizer, token)
        || !add_verbalized_words(normalizer, written))
        return false;
    if (normalizer->words.count == word_count)
        attach_punctuation(normalizer, token);
    return true;
}

/* The magnitude in "$5万" is part of the numeral, although it starts a segment. */
static bool add_general_token(sn_text_normalizer *normalizer, sn_span token)
{
    if (!sn_needs_segmentation(token)
        || sn_vocabulary_find_token(&normalizer->vocabulary, token).length)
        return add_segment(normalizer, token);
    if (!sn_segment_token(&normalizer->segmenter, &normalizer->vocabulary, token))
        return false;
    const sn_indices *ends = &normalizer->segmenter.ends;
    for (size_t i = 0, start = 0; i < ends->count; start = ends->items[i++]) {
        i += i + 1 < ends->count
             && sn_is_amount_continued(&normalizer->token_normalizer.verbalizer.parser,
                                       sn_span_slice(token, start, ends->items[i]),
                                       sn_span_slice(token, ends->items[i], token.length));
        if (!add_segment(normalizer, sn_span_slice(token, start, ends->items[i])))
            return false;
    }
    return true;
}

/* Fast path for nearly every token of a large text: ASCII letters with optional internal
 * apostrophes. Writes the key to `key`, or returns false for any other token. */
static bool try_normalize_ascii_word(const sn_text_normalizer *normalizer, sn_span token, char *key)
{
    for (size_t i = 0; i < token.length; i++) {
        const char character = token.text[i];
        key[i] = (char)(character | ('a' - 'A'));
        if ((uint8_t)(key[i] - 'a') < 26
                ? !normalizer->has_ascii_case_mapping && character == 'I'
                : character != '\'' || i == 0 || i + 1 == token.length || key[i - 1] == '\''
                      || normalizer->language->has_elision)
            return false;
    }
    key[token.length] = '\0';
    return true;
}

static bool is_split_digit_group(const sn_text_normalizer *normalizer, sn_span token, sn_span gap,
                                 sn_span next_token)
{
    size_t trailing_digit_count = 0, leading_digit_count = 0, offset = 0;
    while (trailing_digit_count < 4 && trailing_digit_count < token.length
           && u_isdigit(token.text[token.length - 1 - trailing_digit_count]))
        trailing_digit_count++;
    while (leading_digit_count < 4 && leading_digit_count < next_token.length
           && u_isdigit(next_token.text[leading_digit_count]))
        leading_digit_count++;
    const UChar32 space = sn_read_character(gap, &offset);
    return trailing_digit_count >= 1 && trailing_digit_count <= 3 && leading_digit_count == 3
           && offset == gap.length
           && (space > 0x7f || (space == ' ' && normalizer->language->has_spaced_thousands));
}

/* "l' appel" is joined to "l'appel" in English too, because that is scoring's default language and
 * a model's dictionary may split an elision that the reference does not. */
static bool is_split_elision(sn_text_normalizer *normalizer, sn_span token, sn_span next_token)
{
    static const char elisions[] = "c' d' j' l' m' n' s' t' qu' jusqu' lorsqu' puisqu' un' dell' "
                                   "dall' nell' sull' quest' quell'";
    const sn_language *language = normalizer->language;
    const UChar32 first_character = u_tolower(sn_peek_character(next_token, 0));
    if (token.length > MAX_ELISION_BYTES || normalizer->token_normalizer.is_in_quotes
        || !u_isalpha(first_character)
        || (first_character < 0x80 && !strchr("aeiouyh", first_character))
        || !(language->has_elision || language->is_english)
        || !strchr("'\x99", token.text[token.length - 1])) /* the last byte of ’ */
        return false;
    const sn_span key = compute_key(normalizer, token);
    for (sn_span remaining = sn_span_from_string(elisions), elision;
         sn_read_field(&remaining, &elision);)
        if (key.text && sn_span_equals(elision, key.text))
            return !is_in_vocabulary(normalizer, key);
    return false;
}

static void join_split_tokens(sn_text_normalizer *normalizer, sn_span *token, sn_span *remaining)
{
    for (sn_span lookahead = *remaining, next_token; sn_read_field(&lookahead, &next_token);
         *remaining = lookahead) {
        const sn_span gap = {remaining->text, (size_t)(next_token.text - remaining->text)};
        if (!is_split_digit_group(normalizer, *token, gap, next_token)
            && !is_split_elision(normalizer, *token, next_token)
            && !sn_is_amount_continued(&normalizer->token_normalizer.verbalizer.parser, *token,
                                       next_token))
            return;
        token->length = (size_t)(lookahead.text - token->text);
    }
}

/* An annotation may start inside `token` and end after it. */
static bool add_annotations_and_words(sn_text_normalizer *normalizer, sn_span token,
                                      sn_span *remaining)
{
    const sn_span text = normalizer->token_normalizer.text;
    join_split_tokens(normalizer, &token, remaining);
    size_t start = (size_t)(token.text - text.text);
    const size_t end = start + token.length;
    for (size_t offset = start; offset < end; offset++) {
        const size_t length = sn_get_annotation_length(text, offset);
        if (length == 0)
            continue;
        if ((offset > start && !add_general_token(normalizer, sn_span_slice(text, start, offset)))
            || !add_annotation(normalizer, sn_span_slice(text, offset, offset + length)))
            return false;
        start = offset + length;
        offset = start - 1;
    }
    if (start < end)
        return add_general_token(normalizer, sn_span_slice(text, start, end));
    *remaining = sn_span_slice(text, start, text.length);
    return true;
}

static bool add_token(sn_text_normalizer *normalizer, sn_span token, sn_span *remaining)
{
    if (normalizer->vocabulary.phrase_prefixes.count > 0
        && sn_get_annotation_length(normalizer->token_normalizer.text,
                                    (size_t)(token.text - normalizer->token_normalizer.text.text))
               == 0) {
        const sn_span phrase =
            sn_vocabulary_find_phrase(&normalizer->vocabulary, &token, remaining);
        if (phrase.length)
            return add_key(normalizer, phrase, get_written_span(normalizer, token), false);
    }
    sn_chars *keys = &normalizer->keys;
    if (!SN_RESERVE(*keys, keys->count + token.length + 1))
        return false;
    if (!try_normalize_ascii_word(normalizer, token, keys->items + keys->count))
        return add_annotations_and_words(normalizer, token, remaining);
    return finish_word(normalizer, token.length, get_written_span(normalizer, token), false);
}

static bool normalize_text(sn_text_normalizer *normalizer, sn_span text, bool should_enumerate,
                           senone_error *error)
{
    normalizer->words.count = normalizer->keys.count = normalizer->closing_mark_count = 0;
    normalizer->alternatives.count = normalizer->alternative_keys.count = 0;
    normalizer->token_normalizer.verbalizer.readings.should_enumerate = should_enumerate;
    normalizer->opening_punctuation = nullptr;
    normalizer->token_normalizer.text = text;
    normalizer->token_normalizer.closing_quote_offset = 0;
    normalizer->token_normalizer.is_in_quotes = false;
    normalizer->token_normalizer.verbalizer.last_value = 1;
    for (sn_span token; text.length && sn_read_field(&text, &token);)
        if (!add_token(normalizer, token, &text))
            return sn_fail_memory(error);
    const char *key = normalizer->keys.items;
    for (size_t i = 0; i < normalizer->words.count;
         key += normalizer->words.items[i++].key.length + 1)
        normalizer->words.items[i].key.text = key;
    key = normalizer->alternative_keys.items;
    for (size_t i = 0; i < normalizer->alternatives.count;
         key += normalizer->alternatives.items[i++].keys.length + 1)
        normalizer->alternatives.items[i].keys.text = key;
    return !normalizer->vocabulary.is_out_of_memory || sn_fail_memory(error);
}

bool sn_normalize_text(sn_text_normalizer *normalizer, sn_span text,
                       const sn_normalized_word **words, size_t *word_count, senone_error *error)
{
    if (!normalize_text(normalizer, text, false, error))
        return false;
    *words = normalizer->words.items;
    *word_count = normalizer->words.count;
    return true;
}

bool sn_normalize_text_with_alternatives(sn_text_normalizer *normalizer, sn_span text,
                                         sn_normalized_text *result, senone_error *error)
{
    if (!normalize_text(normalizer, text, true, error))
        return false;
    *result = (sn_normalized_text){.words = normalizer->words.items,
                                   .word_count = normalizer->words.count,
                                   .alternatives = normalizer->alternatives.items,
                                   .alternative_count = normalizer->alternatives.count};
    return true;
}

bool sn_text_normalizer_has_unverbalized_digits(const sn_text_normalizer *normalizer)
{
    const sn_spellout *spellout = &normalizer->token_normalizer.verbalizer.spellout;
    return spellout->is_initialized && !spellout->formatter;
}

void sn_text_normalizer_close(sn_text_normalizer *normalizer)
{
    if (!normalizer)
        return;
    sn_number_verbalizer_close(&normalizer->token_normalizer.verbalizer);
    sn_vocabulary_free(&normalizer->vocabulary);
    sn_word_segmenter_free(&normalizer->segmenter);
    SN_FREE_ARRAYS(&normalizer->words, &normalizer->keys, &normalizer->key,
                   &normalizer->alternatives, &normalizer->alternative_keys);
    free(normalizer);
}
