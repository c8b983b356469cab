/* Finds letter pairs that represent one sound. A phone lasts at least three frames, so a silent
 * letter is aligned with exactly that minimum duration. */
#include "training/steps.h"

#include "lexicon/g2p/digraphs.h"

/* With more digraphs than this, each has too few training tokens. */
enum { MAX_DIGRAPHS_PER_ITERATION = 30 };
/* A pair is merged if more than `min_short_fraction` of its occurrences have a minimum-duration
 * phone, after adding `prior_count` occurrences that do not. */
static constexpr double min_short_fraction = 0.35;
static constexpr double prior_count = 30;

typedef struct {
    double total_count, short_count;
} pair_counts;

typedef struct {
    pair_counts pairs[SN_MAX_PHONES][SN_MAX_PHONES][2];
} pair_table;

static bool has_min_duration(const sn_aligned_phone *phone)
{
    return phone->frame_counts[0] + phone->frame_counts[1] + phone->frame_counts[2]
           == SN_HMM_STATES;
}

static bool is_word_final(const sn_aligned_phone *phone)
{
    return phone->phone_instance.pronunciation == SN_NONE
           || phone->phone_instance.triphone.context[SN_QUESTION_POSITION] & SN_WORD_END;
}

static void count_pairs(const sn_alignment *alignment, pair_table *table)
{
    for (size_t p = 1; p < alignment->phones.count; p++) {
        const sn_aligned_phone *second = &alignment->phones.items[p], *first = second - 1;
        if (is_word_final(first))
            continue;
        pair_counts *pair =
            &table->pairs[first->phone_instance.triphone.phone]
                         [second->phone_instance.triphone.phone][is_word_final(second)];
        pair->total_count++;
        pair->short_count += has_min_duration(first) || has_min_duration(second);
    }
}

/* Moves the pair with the highest fraction above the threshold to `best`; false if there is none.
 */
static bool pop_best_pair(pair_table *table, uint32_t phone_count, sn_digraph *best)
{
    double best_fraction = min_short_fraction;
    bool found = false;
    for (uint32_t i = 0; i < phone_count * phone_count * 2; i++) {
        const sn_digraph pair = {.first = (uint8_t)(i / 2 / phone_count),
                                 .second = (uint8_t)(i / 2 % phone_count),
                                 .is_word_final = i % 2};
        const pair_counts counts = table->pairs[pair.first][pair.second][pair.is_word_final];
        const double fraction = counts.short_count / (counts.total_count + prior_count);
        if (fraction > best_fraction) {
            best_fraction = fraction;
            *best = pair;
            found = true;
        }
    }
    if (found)
        table->pairs[best->first][best->second][best->is_word_final].short_count = 0;
    return found;
}

static bool add_digraphs(sn_lexicon *lexicon, pair_table *table)
{
    sn_symbol_table *phones = &lexicon->phones;
    const uint32_t initial_phone_count = phones->count,
                   max_phone_count =
                       SN_MIN(initial_phone_count + MAX_DIGRAPHS_PER_ITERATION, SN_MAX_PHONES);
    sn_digraph pair;
    while (phones->count < max_phone_count && pop_best_pair(table, initial_phone_count, &pair))
        if (!sn_digraph_add(phones, pair))
            return false;
    for (uint32_t p = 0; p < lexicon->pronunciations.count; p++) {
        sn_pronunciation *pronunciation = &lexicon->pronunciations.items[p];
        pronunciation->length = (uint8_t)sn_digraphs_merge(
            phones, lexicon->phone_ids.items + pronunciation->first_phone, pronunciation->length);
    }
    return true;
}

bool sn_merge_digraphs(sn_trainer *trainer, senone_error *error)
{
    sn_training_set *training_set = &trainer->data;
    pair_table *table = calloc(1, sizeof *table);
    if (!table)
        return sn_fail_memory(error);
    for (size_t i = 0; i < training_set->utterances.count; i++) {
        count_pairs(&training_set->utterances.items[i].alignment, table);
        sn_spill_buffer_release_periodically(&training_set->spill_buffer, i);
    }
    const bool ok =
        SN_COMMUNICATOR_ALL_REDUCE(&training_set->communicator, *table, error)
        && (add_digraphs(&trainer->model.output.lexicon, table) || sn_fail_memory(error));
    free(table);
    return ok;
}
