#include "scoring/tokenized_text.h"

#include "formats/fields.h"
#include "scoring/english/normalizer.h"

typedef struct {
    sn_scoring_tokenizer *tokenizer;
    sn_tokenized_text *result;
    sn_span unread_text;  /* the text after the current field */
    uint32_t field_count; /* including the current field */
    senone_error *error;
} text_builder;

/* The state of NIST's `{ a / b / @ }` markup in a line. The first nonempty branch is the default
 * reading. A nested alternation contributes only its first branch. */
typedef struct {
    size_t depth;
    size_t skipped_depth;        /* of the nested alternation whose later branch is being read */
    size_t first_unit, end_unit; /* of the default reading */
    bool has_empty_branch;
} alternation_state;

/* Advances to the field in which `written` starts. */
static void seek_field(text_builder *builder, sn_span written)
{
    for (sn_span field; builder->result->has_field_indices
                        && builder->unread_text.text <= written.text
                        && sn_read_field(&builder->unread_text, &field);)
        builder->field_count++;
}

static bool append_units(sn_indices *destination, sn_sequence units)
{
    if (!SN_RESERVE(*destination, destination->count + units.count))
        return false;
    for (size_t i = 0; i < units.count; i++)
        destination->items[destination->count++] = units.items[i];
    return true;
}

static bool add_default_units(text_builder *builder, sn_sequence units)
{
    sn_tokenized_text *result = builder->result;
    for (size_t i = 0; result->has_field_indices && i < units.count; i++)
        if (!SN_PUSH(result->field_indices, builder->field_count - 1))
            return false;
    return append_units(&result->units, units);
}

/* Records that the replacement units from `first_replacement` may replace the default units from
 * `first_unit`. Both ranges extend to the end of their arrays. */
static bool add_alternative(text_builder *builder, size_t first_unit, size_t first_replacement)
{
    sn_tokenized_text *result = builder->result;
    return SN_PUSH(result->alternatives,
                   (sn_alternative_reading){first_unit, result->units.count, first_replacement,
                                            result->replacement_units.count,
                                            builder->field_count - 1});
}

/* Removes the first reading from `readings` and returns it. */
static sn_sequence consume_reading(sn_sequence *readings)
{
    sn_sequence reading = {readings->items, 0};
    while (reading.count < readings->count && reading.items[reading.count] != SN_READING_SEPARATOR)
        reading.count++;
    const size_t length = SN_MIN(reading.count + 1, readings->count);
    *readings = (sn_sequence){readings->items + length, readings->count - length};
    return reading;
}

static bool split_word(sn_scoring_tokenizer *tokenizer, sn_span previous, sn_span word,
                       sn_span next, sn_sequence *readings)
{
    if (tokenizer->normalization == SENONE_NORMALIZATION_ENGLISH)
        word = sn_apply_english_context_rules(previous, word, next);
    return sn_scoring_tokenizer_split_field(tokenizer, word, readings);
}

static sn_span get_key(const sn_normalized_text *text, size_t index)
{
    return index < text->word_count ? text->words[index].key : sn_span_from_string("");
}

/* Returns true if word segmentation, not a space, separates the word at `index` from the last. */
static bool is_attached(const sn_normalized_text *text, size_t index)
{
    const sn_normalized_word *word = &text->words[index];
    return index && word->written.text == word[-1].written.text + word[-1].written.length;
}

static bool add_word(text_builder *builder, const sn_normalized_text *text, size_t index,
                     bool should_add_alternatives)
{
    const sn_normalized_word *word = &text->words[index];
    if (word->is_annotation)
        return true;
    sn_sequence readings;
    if (!split_word(builder->tokenizer, get_key(text, index - 1), word->key,
                    get_key(text, index + 1), &readings))
        return false;
    seek_field(builder, word->written);
    if (readings.count == 1 && !builder->result->has_field_indices) /* the usual case */
        return SN_PUSH(builder->result->units, readings.items[0]);
    sn_sequence units = consume_reading(&readings);
    if (builder->tokenizer->unit == SENONE_UNIT_CHARACTER_SPACED && units.count
        && is_attached(text, index))
        units = (sn_sequence){units.items + 1, units.count - 1};
    sn_tokenized_text *result = builder->result;
    const size_t first_unit = result->units.count;
    bool ok = add_default_units(builder, units);
    while (ok && should_add_alternatives && readings.count) {
        const size_t first_replacement = result->replacement_units.count;
        ok = append_units(&result->replacement_units, consume_reading(&readings))
             && add_alternative(builder, first_unit, first_replacement);
    }
    return ok;
}

static bool add_spoken_alternative(text_builder *builder, const sn_normalized_text *text,
                                   const sn_spoken_alternative *alternative, size_t first_unit)
{
    sn_indices *replacement_units = &builder->result->replacement_units;
    const size_t first_replacement = replacement_units->count;
    sn_span remaining = alternative->keys, previous = get_key(text, alternative->first_word - 1);
    for (sn_span word; sn_read_field(&remaining, &word); previous = word) {
        sn_span lookahead = remaining, next;
        if (!sn_read_field(&lookahead, &next))
            next = get_key(text, alternative->first_word + alternative->word_count);
        sn_sequence readings;
        if (!split_word(builder->tokenizer, previous, word, next, &readings)
            || !append_units(replacement_units, consume_reading(&readings)))
            return false;
    }
    return add_alternative(builder, first_unit, first_replacement);
}

/* Returns the end of the words from `first_word` that were written as one token, such as "e-mail"
 * or "U.S.". Stops at `end_word`, and at a word that may have readings of its own. */
static size_t find_compound_end(const sn_normalized_text *text, size_t first_word, size_t end_word)
{
    size_t index = first_word;
    for (const sn_normalized_word *word = &text->words[index];
         index < end_word && word->written.text == text->words[first_word].written.text
         && !word->is_annotation && !memchr(word->key.text, '\'', word->key.length);
         word++)
        index++;
    return index;
}

/* Adds the words of a compound, with their concatenation as an alternative reading. */
static bool add_compound(text_builder *builder, const sn_normalized_text *text, size_t first_word,
                         size_t end_word)
{
    const size_t first_unit = builder->result->units.count;
    SN_AUTO_ARRAY sn_chars concatenation = {};
    for (size_t i = first_word; i < end_word; i++)
        if (!add_word(builder, text, i, false)
            || !sn_chars_append(&concatenation, text->words[i].key.text, text->words[i].key.length))
            return false;
    const sn_spoken_alternative alternative = {.first_word = first_word,
                                               .word_count = end_word - first_word,
                                               .keys = {concatenation.items, concatenation.count}};
    return builder->result->units.count == first_unit /* only fillers, as in "uh-um" */
           || add_spoken_alternative(builder, text, &alternative, first_unit);
}

static bool add_words_with_alternatives(text_builder *builder, const sn_normalized_text *text)
{
    for (size_t word_index = 0, alternative_index = 0; word_index < text->word_count;) {
        const size_t first_word = word_index, first_unit = builder->result->units.count;
        if (builder->tokenizer->normalization == SENONE_NORMALIZATION_ENGLISH) {
            const size_t end_word =
                find_compound_end(text, first_word,
                                  alternative_index < text->alternative_count
                                      ? text->alternatives[alternative_index].first_word
                                      : text->word_count);
            if (end_word > first_word + 1) {
                if (!add_compound(builder, text, first_word, end_word))
                    return false;
                word_index = end_word;
                continue;
            }
        }
        size_t end_alternative = alternative_index;
        while (end_alternative < text->alternative_count
               && text->alternatives[end_alternative].first_word == first_word)
            end_alternative++;
        const bool has_alternatives = end_alternative > alternative_index;
        const size_t word_count =
            has_alternatives ? text->alternatives[alternative_index].word_count : 1;
        while (word_index < first_word + word_count)
            if (!add_word(builder, text, word_index++, !has_alternatives))
                return false;
        while (alternative_index < end_alternative)
            if (!add_spoken_alternative(builder, text, &text->alternatives[alternative_index++],
                                        first_unit))
                return false;
    }
    return true;
}

static bool add_normalized_text(text_builder *builder, sn_span source, bool should_add_alternatives)
{
    sn_normalized_text text;
    if (!sn_normalize_text_with_alternatives(builder->tokenizer->normalizer, source, &text,
                                             builder->error))
        return false;
    bool ok = !should_add_alternatives || add_words_with_alternatives(builder, &text);
    for (size_t i = 0; ok && !should_add_alternatives && i < text.word_count; i++)
        ok = add_word(builder, &text, i, false);
    return ok || sn_fail_memory(builder->error);
}

/* Makes the units after the default reading an alternative of it. */
static bool end_branch(text_builder *builder, alternation_state *state, bool is_last)
{
    sn_tokenized_text *result = builder->result;
    const sn_sequence branch = {result->units.items + state->end_unit,
                                result->units.count - state->end_unit};
    state->has_empty_branch |= branch.count == 0;
    if (state->end_unit == state->first_unit) {
        state->end_unit = result->units.count;
    } else if (branch.count) {
        const size_t first_replacement = result->replacement_units.count;
        result->units.count = state->end_unit;
        result->field_indices.count = SN_MIN(result->field_indices.count, state->end_unit);
        if (!append_units(&result->replacement_units, branch)
            || !add_alternative(builder, state->first_unit, first_replacement))
            return false;
    }
    return !is_last || !state->has_empty_branch || state->end_unit == state->first_unit
           || add_alternative(builder, state->first_unit, result->replacement_units.count);
}

static bool apply_delimiter(text_builder *builder, alternation_state *state, char delimiter)
{
    const size_t unit_count = builder->result->units.count;
    if (delimiter == '{' && state->depth++ == 0)
        *state = (alternation_state){.depth = 1, .first_unit = unit_count, .end_unit = unit_count};
    if (delimiter != '/' && delimiter != '}')
        return true;
    const size_t depth = state->depth;
    state->depth -= delimiter == '}';
    if (depth == 1)
        return end_branch(builder, state, delimiter == '}');
    if (delimiter == '/' && !state->skipped_depth)
        state->skipped_depth = depth;
    else if (delimiter == '}' && state->skipped_depth == depth)
        state->skipped_depth = 0;
    return true;
}

static bool add_line(text_builder *builder, sn_span line)
{
    alternation_state state = {};
    sn_span remaining = line, field;
    const bool has_alternation =
        memchr(line.text, '{', line.length) && sn_find_substring(line, "{ ");
    while (has_alternation && sn_read_field(&remaining, &field)) {
        if (field.length != 1 || !strchr(state.depth ? "{/}@" : "{", field.text[0]))
            continue;
        const sn_span preceding_text = {line.text, (size_t)(field.text - line.text)};
        line = remaining;
        if (!state.skipped_depth && !add_normalized_text(builder, preceding_text, state.depth == 0))
            return false;
        if (!apply_delimiter(builder, &state, field.text[0]))
            return sn_fail_memory(builder->error);
    }
    return add_normalized_text(builder, line, true);
}

static bool add_verbatim_fields(text_builder *builder)
{
    for (sn_span field; sn_read_field(&builder->unread_text, &field);) {
        builder->field_count++;
        sn_sequence units;
        if (!sn_scoring_tokenizer_split_field(builder->tokenizer, field, &units)
            || !add_default_units(builder, units))
            return false;
    }
    return true;
}

bool sn_tokenize_text(sn_scoring_tokenizer *tokenizer, sn_span text, sn_tokenized_text *result,
                      senone_error *error)
{
    result->units.count = result->field_indices.count = 0;
    result->alternatives.count = result->replacement_units.count = 0;
    text_builder builder = {
        .tokenizer = tokenizer, .result = result, .unread_text = text, .error = error};
    if (!SN_RESERVE(result->units, 1))
        return sn_fail_memory(error);
    if (!tokenizer->normalizer)
        return add_verbatim_fields(&builder) || sn_fail_memory(error);
    for (sn_span line; sn_consume_until(&text, '\n', &line);)
        if (!add_line(&builder, line))
            return false;
    return true;
}

void sn_tokenized_text_free(sn_tokenized_text *text)
{
    SN_FREE_ARRAYS(&text->units, &text->field_indices, &text->alternatives,
                   &text->replacement_units);
}
