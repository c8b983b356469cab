/* Induces stems and suffixes from the vocabulary: a string is a suffix if appending it to many
 * words gives other words. */
#include "lm/factored/factors.h"

constexpr int MIN_STEM_LENGTH = 3;   /* characters */
constexpr int MAX_SUFFIX_LENGTH = 4; /* characters */
constexpr int MAX_SUFFIX_COUNT = 32;

typedef struct {
    uint32_t word, stem, candidate;
} word_split;

typedef SN_ARRAY(word_split) word_splits;

static bool is_utf8_lead_byte(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* Appends every split of `word`, shortest suffix first. */
static bool add_splits(const sn_symbol_table *words, uint32_t word, sn_symbol_table *candidates,
                       word_splits *splits)
{
    const sn_span name = sn_get_word_name(words, word);
    size_t character_count = 0, suffix_length = 0;
    for (size_t offset = 0; offset < name.length; offset++)
        character_count += is_utf8_lead_byte(name.text[offset]);
    for (size_t offset = name.length;
         suffix_length < MAX_SUFFIX_LENGTH && suffix_length + MIN_STEM_LENGTH < character_count;) {
        if (!is_utf8_lead_byte(name.text[--offset]))
            continue;
        suffix_length++;
        const uint32_t stem = sn_symbol_table_find(words, name.text, offset);
        if (stem == SN_NONE)
            continue;
        const uint32_t candidate =
            sn_symbol_table_add(candidates, name.text + offset, name.length - offset);
        if (candidate == SN_NONE
            || !SN_PUSH(*splits, (word_split){.word = word, .stem = stem, .candidate = candidate}))
            return false;
    }
    return true;
}

/* Assigns ids from 1 to the most frequent candidates, and returns their count. */
static uint32_t select_suffixes(uint32_t *use_counts, uint32_t candidate_count,
                                uint32_t *suffix_ids)
{
    uint32_t selected_count = 0;
    while (selected_count < SN_MIN(candidate_count, (uint32_t)MAX_SUFFIX_COUNT)) {
        uint32_t best = 0;
        for (uint32_t candidate = 1; candidate < candidate_count; candidate++)
            best = use_counts[candidate] > use_counts[best] ? candidate : best;
        if (use_counts[best] < 2)
            break;
        use_counts[best] = 0;
        suffix_ids[best] = ++selected_count;
    }
    return selected_count;
}

static void assign_factors(uint32_t word_count, const word_splits *splits,
                           const uint32_t *suffix_ids, sn_factor *stems, sn_factor *suffixes)
{
    for (uint32_t word = 0; word < word_count; word++) {
        if (stems)
            stems->values[word] = word;
        if (suffixes)
            suffixes->values[word] = 0;
    }
    for (size_t i = splits->count; i-- > 0;) { /* in reverse, so that the shortest suffix wins */
        const word_split split = splits->items[i];
        if (suffix_ids[split.candidate] && stems)
            stems->values[split.word] = split.stem;
        if (suffix_ids[split.candidate] && suffixes)
            suffixes->values[split.word] = suffix_ids[split.candidate];
    }
}

bool sn_factors_split_words(const sn_symbol_table *words, sn_factor *stems, sn_factor *suffixes,
                            senone_error *error)
{
    sn_symbol_table candidates = {};
    SN_AUTO_ARRAY word_splits splits = {};
    SN_AUTO_ARENA sn_arena scratch = {};
    bool ok = true;
    for (uint32_t word = 0; ok && word < words->count; word++)
        ok = add_splits(words, word, &candidates, &splits);
    uint32_t *use_counts = SN_NEW(&scratch, uint32_t, candidates.count);
    uint32_t *suffix_ids = SN_NEW(&scratch, uint32_t, candidates.count);
    ok = ok && use_counts && suffix_ids;
    if (ok) {
        for (size_t i = 0; i < splits.count; i++)
            use_counts[splits.items[i].candidate]++;
        const uint32_t suffix_count = select_suffixes(use_counts, candidates.count, suffix_ids);
        assign_factors(words->count, &splits, suffix_ids, stems, suffixes);
        if (stems)
            stems->value_count = words->count;
        if (suffixes)
            suffixes->value_count = suffix_count + 1;
    }
    sn_symbol_table_free(&candidates);
    return ok || sn_fail_memory(error);
}
