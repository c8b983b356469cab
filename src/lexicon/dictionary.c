#include "lexicon/dictionary.h"

#include "lexicon/phrase.h"
#include "text/utf8.h"

/* Montreal's fields: pronunciation probability, probability of following silence, and two
 * corrections for preceding silence. */
constexpr int MAX_NUMERIC_FIELDS = 4;
constexpr int MAX_TITLE_LINES = 3;

typedef struct {
    sn_lexicon *lexicon;
    sn_symbol_table *listed_words;
    const char *language;
    sn_symbol_table phone_names; /* as written in the file */
    sn_indices phones;           /* phone id by index in `phone_names` */
    sn_chars phrase, key, name_key, phone_key;
    size_t entry_count;
    bool has_weights;
    bool has_tab_separator; /* a tab has directly followed a word */
} dictionary_reader;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_enclosed(sn_span span, char open, char close)
{
    return span.length > 2 && span.text[0] == open && span.text[span.length - 1] == close;
}

static bool is_one_of(sn_span span, const char *const *names)
{
    while (*names && !sn_span_equals(span, *names))
        names++;
    return *names;
}

static bool is_noise_phone(sn_span phone)
{
    static const char *const names[] = {"SIL", "sil", "Sil",  "SPN",  "spn",
                                        "NSN", "nsn", "silB", "silE", nullptr};
    return is_one_of(phone, names) || is_enclosed(phone, '+', '+') || is_enclosed(phone, '<', '>');
}

static bool is_noise_word(sn_span word)
{
    return is_enclosed(word, '<', '>') || is_enclosed(word, '[', ']')
           || is_enclosed(word, '+', '+');
}

static bool fail_unknown_phone(const sn_symbol_table *phones, sn_span phone_name,
                               senone_error *error)
{
    char list[640] = "";
    size_t list_length = 0;
    for (uint32_t i = SN_SILENCE + 1; i < phones->count; i++) {
        const bool fits =
            list_length + sn_symbol_table_get_length(phones, i) + sizeof "  ..." <= sizeof list;
        list_length += (size_t)snprintf(list + list_length, sizeof list - list_length, " %s",
                                        fits ? sn_symbol_table_get_name(phones, i) : "...");
        if (!fits)
            break;
    }
    return sn_fail(error, SENONE_ERROR_FORMAT, "the model has no phone \"%.*s\"; its phones are%s",
                   SN_QUOTE(phone_name), list);
}

/* Matches `phone_name` ignoring case, and ignoring its stress digit if the model's phones have
 * none. */
static bool match_phone(dictionary_reader *reader, sn_span phone_name, uint32_t *phone,
                        senone_error *error)
{
    const sn_symbol_table *phones = &reader->lexicon->phones;
    bool has_stress_marks = false;
    for (uint32_t i = SN_SILENCE + 1; i < phones->count; i++) {
        const size_t length = sn_symbol_table_get_length(phones, i);
        has_stress_marks |= length > 1 && is_digit(sn_symbol_table_get_name(phones, i)[length - 1]);
    }
    sn_span base_name = phone_name;
    base_name.length -=
        !has_stress_marks && base_name.length > 1 && is_digit(base_name.text[base_name.length - 1]);
    if ((*phone = sn_symbol_table_find(phones, base_name.text, base_name.length)) != SN_NONE)
        return true;
    if (!sn_fold_case(base_name, nullptr, &reader->phone_key))
        return sn_fail_memory(error);
    uint32_t match_count = 0;
    for (uint32_t i = SN_SILENCE + 1; i < phones->count; i++) {
        if (!sn_fold_case(sn_span_from_string(sn_symbol_table_get_name(phones, i)), nullptr,
                          &reader->name_key))
            return sn_fail_memory(error);
        if (strcmp(reader->name_key.items, reader->phone_key.items) == 0) {
            *phone = i;
            match_count++;
        }
    }
    return match_count == 1 || fail_unknown_phone(phones, phone_name, error);
}

static bool resolve_phone(dictionary_reader *reader, sn_span phone_name, uint32_t *phone,
                          senone_error *error)
{
    sn_symbol_table *phones = &reader->lexicon->phones;
    if ((*phone = sn_symbol_table_find(phones, phone_name.text, phone_name.length)) != SN_NONE)
        return true;
    if (is_noise_phone(phone_name)) {
        *phone = SN_SILENCE;
        return true;
    }
    double number;
    /* Julius writes a class member's probability as @-1.5. */
    const sn_span digits = sn_span_slice(phone_name, phone_name.text[0] == '@', phone_name.length);
    if (memchr(digits.text, '.', digits.length) && sn_parse_number(digits, &number))
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "the number %.*s appears among the phones; at most %d numbers may "
                       "directly follow the word",
                       SN_QUOTE(phone_name), MAX_NUMERIC_FIELDS);
    if (reader->lexicon->has_fixed_phones)
        return match_phone(reader, phone_name, phone, error);
    if (phones->count == SN_MAX_PHONES)
        return sn_fail(
            error, SENONE_ERROR_LIMIT,
            "\"%.*s\" exceeds the limit of %d distinct phones; each line must be a word and "
            "then its phones, with spaces between them",
            SN_QUOTE(phone_name), SN_MAX_PHONES - 1);
    *phone = sn_symbol_table_add(phones, phone_name.text, phone_name.length);
    return *phone != SN_NONE || sn_fail_memory(error);
}

static bool find_phone(dictionary_reader *reader, sn_span phone_name, uint32_t *phone,
                       senone_error *error)
{
    const uint32_t name_id =
        sn_symbol_table_find(&reader->phone_names, phone_name.text, phone_name.length);
    if (name_id < reader->phones.count) {
        *phone = reader->phones.items[name_id];
        return true;
    }
    return resolve_phone(reader, phone_name, phone, error)
           && ((sn_symbol_table_add(&reader->phone_names, phone_name.text, phone_name.length)
                    != SN_NONE
                && SN_PUSH(reader->phones, *phone))
               || sn_fail_memory(error));
}

/* SAMPA uses digits as phones, so the only single digit accepted is a 1 that is not a phone. */
static bool parse_probability(const dictionary_reader *reader, sn_span field, double *value)
{
    char text[SN_NUMBER_SIZE];
    const char first = field.text[0];
    if ((!is_digit(first) && first != '.' && first != '-') || field.length > sizeof text)
        return false;
    if (field.length == 1
        && (first != '1' || sn_symbol_table_find(&reader->lexicon->phones, "1", 1) != SN_NONE))
        return false;
    for (size_t i = 0; i < field.length; i++)
        text[i] = (char)(field.text[i] == ',' ? '.' : field.text[i]);
    return sn_parse_number((sn_span){text, field.length}, value);
}

/* Removes a variant suffix such as "(2)". */
static sn_span strip_variant(sn_span word)
{
    if (word.text[word.length - 1] != ')')
        return word;
    size_t index = word.length - 1;
    while (index > 0 && is_digit(word.text[index - 1]))
        index--;
    return index > 1 && index < word.length - 1 && word.text[index - 1] == '('
               ? (sn_span){word.text, index - 1}
               : word;
}

static bool read_uncommented_field(sn_span *rest, sn_span *field)
{
    return sn_read_field(rest, field) && field->text[0] != '#';
}

/* `name` holds only lower-case ASCII letters. */
static bool is_equal_ignoring_case(sn_span span, const char *name)
{
    size_t matched_length = 0;
    while (matched_length < span.length
           && (span.text[matched_length] | 0x20) == name[matched_length])
        matched_length++;
    return matched_length == span.length && !name[matched_length];
}

/* Detects a header row such as "Word  Pronunciation" or "spelling  probability  IPA". */
static bool is_header(sn_span word, sn_span rest)
{
    static const char *const word_headings[] = {"word",     "words",       "headword",
                                                "spelling", "orthography", nullptr};
    static const char *const pronunciation_headings[] = {
        "pronunciation", "pronunciations", "phones", "phonemes", "transcription",
        "ipa",           "arpabet",        "sampa",  nullptr};
    const char *const *heading = word_headings;
    while (*heading && !is_equal_ignoring_case(word, *heading))
        heading++;
    if (!*heading)
        return false;
    for (sn_span field; read_uncommented_field(&rest, &field);)
        for (const char *const *name = pronunciation_headings; *name; name++)
            if (is_equal_ignoring_case(field, *name))
                return true;
    return false;
}

/* Rejects lines in which a phone would be parsed as part of the word. */
static bool check_delimiters(sn_span word, senone_error *error)
{
    bool has_delimiters =
        word.text[0] == '"' && word.length > 1 && word.text[word.length - 1] == '"';
    for (size_t i = 1; i < word.length; i++)
        has_delimiters |=
            (word.text[i] == ',' || word.text[i] == ';' || word.text[i] == '|')
            && !(is_digit(word.text[i - 1]) && i + 1 < word.length && is_digit(word.text[i + 1]));
    return !has_delimiters
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "%.*s looks like delimited fields; separate a word from its phones "
                      "by spaces or tabs, without quotes",
                      SN_QUOTE(word));
}

/* Returns the length of the part of `rest` that continues a phrase up to a tab, or 0. */
static size_t find_phrase_before_tab(dictionary_reader *reader, sn_span rest)
{
    const char *tab = memchr(rest.text, '\t', rest.length);
    if (!tab)
        return 0;
    const size_t length = (size_t)(tab - rest.text);
    sn_span before = sn_span_slice(rest, 0, length), extra_field, phone;
    sn_span after = sn_span_slice(rest, length, rest.length);
    double number;
    reader->has_tab_separator |= length == 0;
    if (memchr(before.text, '#', before.length) || !sn_read_field(&before, &extra_field)
        || extra_field.text[0] == '['
        || (parse_probability(reader, extra_field, &number) && number <= 1)
        || !read_uncommented_field(&after, &phone)
        || (!reader->has_tab_separator
            && sn_symbol_table_find(&reader->phone_names, extra_field.text, extra_field.length)
                   != SN_NONE))
        return 0;
    return length;
}

/* Sets `*length` to that of the part of `rest` that continues a phrase without phones, or 0. That
 * can be told from a pronunciation only if the phone set is known. */
static bool find_phrase_without_phones(dictionary_reader *reader, sn_span word, sn_span rest,
                                       size_t *length, senone_error *error)
{
    *length = 0;
    if (!reader->lexicon->has_fixed_phones || (rest.length && rest.text[0] == '\t'))
        return true;
    sn_phrase_detector detector = {};
    for (sn_span remaining = rest, field; read_uncommented_field(&remaining, &field);) {
        double number;
        uint32_t phone;
        senone_error phone_error = {};
        if (is_noise_phone(field) || (parse_probability(reader, field, &number) && number <= 1))
            return true;
        sn_phrase_detector_add_field(&detector, field,
                                     find_phone(reader, field, &phone, &phone_error));
        if (phone_error.status == SENONE_ERROR_MEMORY)
            return sn_fail_memory(error);
    }
    if (detector.field_count > 0 && sn_phrase_detector_is_phrase(&detector, word))
        *length = (size_t)(detector.last_field.text + detector.last_field.length - rest.text);
    return true;
}

/* Extends `*word` by the rest of its phrase, if any, and advances `*rest` past that. */
static bool read_phrase(dictionary_reader *reader, sn_span *word, sn_span *rest,
                        senone_error *error)
{
    size_t length = find_phrase_before_tab(reader, *rest);
    if (length == 0 && !find_phrase_without_phones(reader, *word, *rest, &length, error))
        return false;
    if (length == 0)
        return true;
    sn_chars *phrase = &reader->phrase;
    phrase->count = 0;
    bool ok = sn_chars_append(phrase, word->text, word->length);
    for (sn_span remaining = sn_span_slice(*rest, 0, length), field;
         ok && sn_read_field(&remaining, &field);)
        ok = sn_chars_append(phrase, " ", 1) && sn_chars_append(phrase, field.text, field.length);
    if (!ok)
        return sn_fail_memory(error);
    *word = sn_span_trim(strip_variant((sn_span){phrase->items, phrase->count}));
    *rest = sn_span_slice(*rest, length, rest->length);
    return true;
}

static bool is_all_digits(sn_span word)
{
    return strspn(word.text, "0123456789") >= word.length;
}

/* Skips the [output] field of HTK and Julius. In a Julius grammar's dictionary that is the word,
 * and the first field is a category number. Brackets or slashes around all the phones are removed.
 */
static bool read_output_field(sn_span *word, sn_span *rest, senone_error *error)
{
    sn_span remaining = *rest, field;
    if (!sn_read_field(&remaining, &field) || !strchr("[/", field.text[0]))
        return true;
    const char *start = field.text + 1, *end = rest->text + rest->length;
    const char *closer = memchr(start, field.text[0] == '[' ? ']' : '/', (size_t)(end - start));
    if (!closer)
        return true;
    const sn_span content = sn_span_trim((sn_span){start, (size_t)(closer - start)});
    remaining = (sn_span){closer + 1, (size_t)(end - closer - 1)};
    if (field.text[0] == '[' && read_uncommented_field(&remaining, &field)) {
        *rest = (sn_span){field.text, (size_t)(end - field.text)};
        *word = is_all_digits(*word) && content.length ? content : *word;
        return true;
    }
    if (read_uncommented_field(&remaining, &field))
        return true;
    *rest = content;
    return content.length <= U8_MAX_LENGTH || memchr(content.text, ' ', content.length)
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "\"%.*s\" has only the bracketed field \"%.*s\"; expected phones separated "
                      "by spaces",
                      SN_QUOTE(*word), SN_QUOTE(content));
}

typedef struct {
    double numbers[MAX_NUMERIC_FIELDS];
    /* one extra, so that sn_lexicon_add rejects the length */
    uint8_t phones[SN_MAX_PRONUNCIATION_LENGTH + 1];
    size_t number_count, length;
    bool has_noise;
} dictionary_entry;

/* HTK ends pronunciations with an optional pause, which is no phone. */
static bool is_short_pause(const dictionary_reader *reader, sn_span field, sn_span rest)
{
    return sn_span_equals(field, "sp") && !read_uncommented_field(&rest, &field)
           && sn_symbol_table_find(&reader->lexicon->phones, "sp", 2) == SN_NONE;
}

static bool parse_entry(dictionary_reader *reader, sn_span rest, dictionary_entry *entry,
                        senone_error *error)
{
    sn_span field;
    entry->number_count = entry->length = 0;
    entry->has_noise = false;
    while (entry->length < sizeof entry->phones && read_uncommented_field(&rest, &field)) {
        double *number = &entry->numbers[entry->number_count];
        if (entry->length == 0 && entry->number_count < MAX_NUMERIC_FIELDS
            && parse_probability(reader, field, number)) {
            if (++entry->number_count <= 2 && !(*number >= 0 && *number <= 1))
                return sn_fail(error, SENONE_ERROR_FORMAT,
                               "%.*s is not a probability between 0 and 1", SN_QUOTE(field));
            continue;
        }
        if (is_short_pause(reader, field, rest))
            break;
        uint32_t phone;
        if (!find_phone(reader, field, &phone, error))
            return false;
        if (phone == SN_SILENCE)
            entry->has_noise = true;
        else
            entry->phones[entry->length++] = (uint8_t)phone;
    }
    return true;
}

static bool add_entry(dictionary_reader *reader, sn_span key, const dictionary_entry *entry,
                      senone_error *error)
{
    sn_lexicon *lexicon = reader->lexicon;
    const size_t pronunciation_index = lexicon->pronunciations.count;
    const uint8_t cost = entry->number_count ? sn_lexicon_quantize_cost(entry->numbers[0]) : 0;
    reader->has_weights |= cost > 0;
    if (!sn_lexicon_add(lexicon, key, entry->phones, entry->length, cost, error))
        return false;
    if (entry->number_count > 1 && lexicon->pronunciations.count > pronunciation_index) {
        const double silence_probability =
            SN_CLAMP(entry->numbers[1], 0.01, 0.99); /* keeps both costs finite */
        lexicon->pronunciations.items[pronunciation_index].silence_cost =
            sn_lexicon_quantize_cost(silence_probability);
        lexicon->pronunciations.items[pronunciation_index].no_silence_cost =
            sn_lexicon_quantize_cost(1 - silence_probability);
    }
    return true;
}

static bool read_line(dictionary_reader *reader, sn_span rest, senone_error *error)
{
    sn_span word;
    if (!read_uncommented_field(&rest, &word) || word.text[0] == ';'
        || is_noise_word(word = strip_variant(word)))
        return true;
    if (is_header(word, rest)) /* a later header belongs to a concatenated file */
        return reader->entry_count == 0 || reader->entry_count > MAX_TITLE_LINES
               || sn_fail(error, SENONE_ERROR_FORMAT,
                          "a title above this header would be read as a word and its phones; "
                          "delete it, or begin it with #");
    dictionary_entry entry;
    if (!check_delimiters(word, error) || !read_output_field(&word, &rest, error))
        return false;
    if (is_noise_word(word))
        return true;
    if (!read_phrase(reader, &word, &rest, error) || !parse_entry(reader, rest, &entry, error))
        return false;
    /* A list of words without phones is useful only to a trained model. */
    if (entry.length == 0
        && (entry.has_noise || !(reader->listed_words || reader->lexicon->has_fixed_phones)))
        return true;
    reader->entry_count++;
    if (!sn_normalize_word(word, reader->language, &reader->key))
        return sn_fail_memory(error);
    const sn_span key = {reader->key.items, reader->key.count};
    if (reader->listed_words
        && sn_symbol_table_add(reader->listed_words, key.text, key.length) == SN_NONE)
        return sn_fail_memory(error);
    return entry.length == 0 || add_entry(reader, key, &entry, error);
}

/* A file's probabilities may sum to one per word; in a lexicon their maximum is one. */
static void make_costs_relative(sn_lexicon *lexicon)
{
    sn_pronunciation *pronunciations = lexicon->pronunciations.items;
    for (uint32_t word = 0; word < lexicon->words.count; word++) {
        const uint32_t first = lexicon->first_pronunciation.items[word];
        uint8_t min_cost = UINT8_MAX;
        for (uint32_t index = first; index != SN_NONE; index = pronunciations[index].next)
            min_cost = SN_MIN(min_cost, pronunciations[index].cost);
        for (uint32_t index = first; index != SN_NONE; index = pronunciations[index].next)
            pronunciations[index].cost = (uint8_t)(pronunciations[index].cost - min_cost);
    }
}

bool sn_dictionary_read(sn_lexicon *lexicon, const char *path, const sn_dictionary_options *options,
                        senone_error *error)
{
    sn_line_reader *line_reader =
        sn_line_reader_open_preferring_utf8(path, options->encoding, error);
    if (!line_reader)
        return false;
    sn_line_reader_set_encoding_option(line_reader, "--dict-encoding");
    dictionary_reader reader = {
        .lexicon = lexicon, .listed_words = options->listed_words, .language = options->language};
    bool ok = true;
    for (sn_span line; ok && sn_line_reader_read(line_reader, &line);)
        ok = read_line(&reader, line, error)
             || sn_fail_with_location(error, "%s:%zu: ", path,
                                      sn_line_reader_get_line_number(line_reader));
    ok = sn_line_reader_close(line_reader, ok ? error : nullptr) && ok;
    if (ok && reader.entry_count == 0)
        ok = sn_fail(error, SENONE_ERROR_FORMAT,
                     "%s: no pronunciations; each line must be a word and then its phones", path);
    if (reader.has_weights)
        make_costs_relative(lexicon);
    sn_symbol_table_free(&reader.phone_names);
    SN_FREE_ARRAYS(&reader.phones, &reader.phrase, &reader.key, &reader.name_key,
                   &reader.phone_key);
    return ok;
}
