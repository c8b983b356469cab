#include "lexicon/lexicon.h"

#include <math.h>

uint8_t sn_lexicon_quantize_cost(double probability)
{
    const double cost = probability > 0 ? -log(probability) * SN_LEXICON_COST_SCALE : UINT8_MAX;
    return (uint8_t)SN_CLAMP(cost + 0.5, 0, UINT8_MAX);
}

bool sn_lexicon_init(sn_lexicon *lexicon, senone_error *error)
{
    const uint8_t default_cost = sn_lexicon_quantize_cost(0.5);
    *lexicon = (sn_lexicon){.silence_cost = default_cost, .no_silence_cost = default_cost};
    if (sn_symbol_table_add(&lexicon->phones, "SIL", 3) == SN_SILENCE)
        return true;
    sn_lexicon_free(lexicon);
    return sn_fail_memory(error);
}

#define COPY_ARRAY(copy, source)                                                                   \
    (SN_RESERVE(copy, (source).count + 1)                                                          \
     && (((copy).count = (source).count) == 0                                                      \
         || memcpy((copy).items, (source).items, (source).count * sizeof *(source).items)))

bool sn_lexicon_copy(sn_lexicon *copy, const sn_lexicon *source, senone_error *error)
{
    *copy = (sn_lexicon){.silence_cost = source->silence_cost,
                         .no_silence_cost = source->no_silence_cost,
                         .has_fixed_phones = source->has_fixed_phones};
    if (!sn_symbol_table_add_all(&copy->phones, &source->phones)
        || !sn_symbol_table_add_all(&copy->words, &source->words)
        || !COPY_ARRAY(copy->first_pronunciation, source->first_pronunciation)
        || !COPY_ARRAY(copy->pronunciations, source->pronunciations)
        || !COPY_ARRAY(copy->phone_ids, source->phone_ids)) {
        sn_lexicon_free(copy);
        return sn_fail_memory(error);
    }
    /* sn_lexicon_load_mapped does not detect duplicate names, which would shift the copy's ids. */
    if (copy->phones.count == source->phones.count && copy->words.count == source->words.count)
        return true;
    sn_lexicon_free(copy);
    return sn_fail_corrupt_model(error, "lexicon");
}

void sn_lexicon_free(sn_lexicon *lexicon)
{
    sn_symbol_table_free(&lexicon->phones);
    sn_symbol_table_free(&lexicon->words);
    if (!lexicon->is_memory_mapped)
        SN_FREE_ARRAYS(&lexicon->first_pronunciation, &lexicon->pronunciations,
                       &lexicon->phone_ids);
    *lexicon = (sn_lexicon){};
}

bool sn_lexicon_add(sn_lexicon *lexicon, sn_span word, const uint8_t *phones, size_t length,
                    uint8_t cost, senone_error *error)
{
    assert(!lexicon->is_memory_mapped);
    if (length == 0 || length > SN_MAX_PRONUNCIATION_LENGTH)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "\"%.*s\" has %s phones; expected from 1 to %d phones", SN_QUOTE(word),
                       length == 0 ? "no" : "too many", SN_MAX_PRONUNCIATION_LENGTH);
    /* Reserve first, so that a failure leaves no word without a pronunciation. */
    const uint32_t word_count = lexicon->words.count;
    if (lexicon->phone_ids.count + length >= UINT32_MAX
        || !SN_RESERVE(lexicon->phone_ids, lexicon->phone_ids.count + length)
        || !SN_RESERVE(lexicon->pronunciations, lexicon->pronunciations.count + 1)
        || !SN_RESERVE(lexicon->first_pronunciation, (size_t)word_count + 1))
        return sn_fail_memory(error);
    const uint32_t word_id = sn_symbol_table_add(&lexicon->words, word.text, word.length);
    if (word_id == SN_NONE)
        return sn_fail_memory(error);
    if (word_id == word_count)
        lexicon->first_pronunciation.items[lexicon->first_pronunciation.count++] = SN_NONE;

    uint32_t *link = &lexicon->first_pronunciation.items[word_id], existing_count = 0;
    for (; *link != SN_NONE; link = &lexicon->pronunciations.items[*link].next, existing_count++)
        if (lexicon->pronunciations.items[*link].length == length
            && memcmp(sn_lexicon_get_phones(lexicon, *link), phones, length) == 0)
            return true;
    if (existing_count == SN_MAX_WORD_PRONUNCIATIONS)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "\"%.*s\" has more than %d pronunciations; keep only the most probable",
                       SN_QUOTE(word), SN_MAX_WORD_PRONUNCIATIONS);
    *link = (uint32_t)lexicon->pronunciations.count++;
    lexicon->pronunciations.items[*link] =
        (sn_pronunciation){.word = word_id,
                           .next = SN_NONE,
                           .first_phone = (uint32_t)lexicon->phone_ids.count,
                           .length = (uint8_t)length,
                           .cost = cost,
                           .silence_cost = lexicon->silence_cost,
                           .no_silence_cost = lexicon->no_silence_cost};
    memcpy(lexicon->phone_ids.items + lexicon->phone_ids.count, phones, length);
    lexicon->phone_ids.count += length;
    return true;
}

void sn_lexicon_store(const sn_lexicon *lexicon, sn_container_writer *writer)
{
    const uint8_t silence_costs[2] = {lexicon->silence_cost, lexicon->no_silence_cost};
    sn_symbol_table_store(&lexicon->phones, writer, "lexicon.phones");
    sn_symbol_table_store(&lexicon->words, writer, "lexicon.words");
    sn_container_add(writer, "lexicon", "first", lexicon->first_pronunciation.items,
                     lexicon->words.count, sizeof(uint32_t));
    sn_container_add(writer, "lexicon", "pronunciations", lexicon->pronunciations.items,
                     lexicon->pronunciations.count, sizeof(sn_pronunciation));
    sn_container_add(writer, "lexicon", "phone_text", lexicon->phone_ids.items,
                     lexicon->phone_ids.count, 1);
    sn_container_add_copy(writer, "lexicon", "pause_costs", silence_costs, sizeof silence_costs);
}

static bool has_valid_phones(const sn_lexicon *lexicon)
{
    uint8_t max_phone = 0; /* minus one, so that silence wraps around to 255 */
    for (size_t i = 0; i < lexicon->phone_ids.count; i++) {
        const uint8_t phone = (uint8_t)(lexicon->phone_ids.items[i] - 1);
        max_phone = SN_MAX(max_phone, phone);
    }
    return lexicon->phones.count > 0 && lexicon->phones.count <= SN_MAX_PHONES
           && (lexicon->phone_ids.count == 0 || max_phone < lexicon->phones.count - 1);
}

/* Chains have increasing indices and a single word, so they are disjoint. They cover all
 * pronunciations if their lengths sum to the pronunciation count. */
static bool has_valid_chains(const sn_lexicon *lexicon)
{
    size_t visited_count = 0, phone_count = 0;
    for (uint32_t word = 0; word < lexicon->words.count; word++) {
        uint32_t index = lexicon->first_pronunciation.items[word], chain_length = 0;
        do {
            if (index >= lexicon->pronunciations.count
                || ++chain_length > SN_MAX_WORD_PRONUNCIATIONS)
                return false;
            const sn_pronunciation *entry = &lexicon->pronunciations.items[index];
            if (entry->word != word || entry->next <= index || entry->length == 0
                || (uint64_t)entry->first_phone + entry->length > lexicon->phone_ids.count)
                return false;
            phone_count += entry->length;
            index = entry->next;
        } while (index != SN_NONE);
        visited_count += chain_length;
    }
    return visited_count == lexicon->pronunciations.count
           && phone_count <= lexicon->phone_ids.count;
}

bool sn_lexicon_load_mapped(sn_lexicon *lexicon, const sn_container *container, senone_error *error)
{
    *lexicon = (sn_lexicon){};
    sn_lexicon loaded = {.has_fixed_phones = true, .is_memory_mapped = true};
    if (!sn_symbol_table_load_mapped(&loaded.phones, container, "lexicon.phones", error)
        || !sn_symbol_table_load_mapped(&loaded.words, container, "lexicon.words", error))
        return false;
    loaded.first_pronunciation.count = loaded.words.count;
    loaded.first_pronunciation.items = (uint32_t *)sn_container_find_exact_section(
        container, "lexicon", "first", sizeof(uint32_t), loaded.words.count);
    loaded.pronunciations.items = (sn_pronunciation *)sn_container_find_section(
        container, "lexicon", "pronunciations", sizeof(sn_pronunciation),
        &loaded.pronunciations.count);
    loaded.phone_ids.items = (uint8_t *)sn_container_find_section(
        container, "lexicon", "phone_text", 1, &loaded.phone_ids.count);
    const uint8_t *silence_costs =
        sn_container_find_exact_section(container, "lexicon", "pause_costs", 1, 2);
    if (!loaded.first_pronunciation.items || !loaded.pronunciations.items || !loaded.phone_ids.items
        || !silence_costs || !has_valid_phones(&loaded) || !has_valid_chains(&loaded))
        return sn_fail_corrupt_model(error, "lexicon");
    loaded.silence_cost = silence_costs[0];
    loaded.no_silence_cost = silence_costs[1];
    *lexicon = loaded;
    return true;
}
