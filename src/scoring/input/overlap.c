/* A beam search over the hypothesis units in time order. A search state holds the number of
 * consumed reference units in each active segment. Deletions are counted when a later unit matches
 * or the segment ends. */
#include "scoring/input/overlap.h"

#include "scoring/tokenized_text.h"

#include <math.h>

constexpr size_t MAX_ACTIVE_SEGMENTS = 16;
constexpr size_t MAX_STATE_COUNT = 64;
constexpr size_t MAX_SKIPPED_UNITS = 64; /* consecutive deletions before a match */

/* The cost is twice the errors minus the consumed reference units. All complete paths consume the
 * same number, and the second term keeps partial paths comparable. */
constexpr int MATCH_COST = -1;
constexpr int SUBSTITUTION_COST = 1;
constexpr int DELETION_COST = 1;
constexpr int INSERTION_COST = 2;

typedef struct {
    uint32_t positions[MAX_ACTIVE_SEGMENTS];
    int64_t cost;
    uint32_t backpointer_index; /* SN_NONE before the first word */
    uint32_t slot_index;        /* of the segment that receives the current word */
} search_state;

typedef struct {
    uint32_t previous_index, segment_index;
} backpointer;

typedef struct {
    const sn_timed_text *segment; /* nullptr if the slot is free */
    sn_tokenized_text text;
} segment_slot;

typedef struct {
    const sn_overlap_group *group;
    sn_scoring_tokenizer *tokenizer;
    segment_slot slots[MAX_ACTIVE_SEGMENTS];
    size_t next_segment_index;
    sn_tokenized_text word;
    SN_ARRAY(search_state) states, successors;
    SN_ARRAY(backpointer) backpointers;
} overlap_search;

static void close_segments(overlap_search *search, double time)
{
    for (size_t i = 0; i < MAX_ACTIVE_SEGMENTS; i++) {
        segment_slot *slot = &search->slots[i];
        if (!slot->segment || slot->segment->end >= time)
            continue;
        for (size_t j = 0; j < search->states.count; j++) {
            search_state *state = &search->states.items[j];
            state->cost += DELETION_COST * (int64_t)(slot->text.units.count - state->positions[i]);
            state->positions[i] = 0;
        }
        slot->segment = nullptr;
    }
}

/* Activates the segments that intersect the interval from `start` to `end`. */
static bool open_segments(overlap_search *search, double start, double end, senone_error *error)
{
    const sn_overlap_group *group = search->group;
    while (search->next_segment_index < group->segment_count
           && group->segments[search->next_segment_index].start <= end) {
        const sn_timed_text *segment = &group->segments[search->next_segment_index++];
        if (segment->end < start)
            continue;
        size_t i = 0;
        while (i < MAX_ACTIVE_SEGMENTS && search->slots[i].segment)
            i++;
        if (i == MAX_ACTIVE_SEGMENTS)
            return sn_fail(
                error, SENONE_ERROR_LIMIT,
                "more than %zu segments of \"%.*s\" overlap at %g s; correct their times",
                MAX_ACTIVE_SEGMENTS, SN_QUOTE(segment->recording), segment->start);
        search->slots[i].segment = segment;
        const sn_span text = segment->is_ignored ? sn_span_from_string("") : segment->text;
        if (!sn_tokenize_text(search->tokenizer, text, &search->slots[i].text, error))
            return false;
    }
    return true;
}

static bool add_successor(overlap_search *search, search_state state, size_t consumed_count,
                          int64_t cost)
{
    state.positions[state.slot_index] += (uint32_t)consumed_count;
    state.cost += cost;
    return SN_PUSH(search->successors, state);
}

/* Only the next occurrence of `unit` is matched, as that path dominates those of later ones. */
static bool expand_state(overlap_search *search, const search_state *state, uint32_t unit)
{
    const segment_slot *slot = &search->slots[state->slot_index];
    const size_t position = state->positions[state->slot_index];
    const uint32_t *units = slot->text.units.items + position;
    const size_t count = SN_MIN(slot->text.units.count - position, MAX_SKIPPED_UNITS);
    size_t skipped_count = 0;
    while (skipped_count < count && units[skipped_count] != unit)
        skipped_count++;
    return add_successor(search, *state, 0, slot->segment->is_ignored ? 0 : INSERTION_COST)
           && (skipped_count == 0 || add_successor(search, *state, 1, SUBSTITUTION_COST))
           && (skipped_count == count
               || add_successor(search, *state, skipped_count + 1,
                                MATCH_COST + DELETION_COST * (int64_t)skipped_count));
}

/* Orders by cost. The other members make the order total, and so the result reproducible. */
static int compare_states(const void *first, const void *second)
{
    const search_state *a = first, *b = second;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    if (a->backpointer_index != b->backpointer_index)
        return a->backpointer_index < b->backpointer_index ? -1 : 1;
    if (a->slot_index != b->slot_index)
        return a->slot_index < b->slot_index ? -1 : 1;
    return memcmp(a->positions, b->positions, sizeof a->positions);
}

/* Moves the best distinct successors to `states`. Inside a word, the slot distinguishes states. */
static void prune_successors(overlap_search *search, bool is_inside_word)
{
    qsort(search->successors.items, search->successors.count, sizeof(search_state), compare_states);
    search->states.count = 0;
    for (size_t i = 0; i < search->successors.count && search->states.count < MAX_STATE_COUNT;
         i++) {
        const search_state *successor = &search->successors.items[i];
        bool is_duplicate = false;
        for (size_t j = 0; !is_duplicate && j < search->states.count; j++) {
            const search_state *state = &search->states.items[j];
            is_duplicate =
                memcmp(state->positions, successor->positions, sizeof state->positions) == 0
                && (!is_inside_word || state->slot_index == successor->slot_index);
        }
        if (!is_duplicate)
            search->states.items[search->states.count++] = *successor;
    }
    search->successors.count = 0;
}

/* Adds the successors of every state for every segment that contains `time`. */
static bool start_word(overlap_search *search, double time)
{
    const sn_indices *units = &search->word.units;
    for (uint32_t i = 0; i < MAX_ACTIVE_SEGMENTS; i++) {
        const sn_timed_text *segment = search->slots[i].segment;
        if (!segment || segment->start > time || segment->end < time)
            continue;
        for (size_t j = 0; j < search->states.count; j++) {
            search_state state = search->states.items[j];
            state.slot_index = i;
            if (!(units->count ? expand_state(search, &state, units->items[0])
                               : add_successor(search, state, 0, 0)))
                return false;
        }
    }
    assert(search->successors.count > 0);
    return true;
}

static bool advance_states(overlap_search *search, double time)
{
    if (!start_word(search, time))
        return false;
    for (size_t i = 1; i < search->word.units.count; i++) {
        prune_successors(search, true);
        for (size_t j = 0; j < search->states.count; j++)
            if (!expand_state(search, &search->states.items[j], search->word.units.items[i]))
                return false;
    }
    prune_successors(search, false);
    for (size_t i = 0; i < search->states.count; i++) {
        search_state *state = &search->states.items[i];
        const sn_timed_text *segment = search->slots[state->slot_index].segment;
        if (!SN_PUSH(search->backpointers,
                     (backpointer){state->backpointer_index,
                                   (uint32_t)(segment - search->group->segments)}))
            return false;
        state->backpointer_index = (uint32_t)search->backpointers.count - 1;
    }
    return true;
}

/* Times are clamped to the group, so that some segment contains every word. */
static bool add_word(overlap_search *search, const sn_timed_text *word, senone_error *error)
{
    const sn_overlap_group *group = search->group;
    const double start = SN_CLAMP(word->start, group->segments[0].start, group->end);
    const double midpoint = SN_CLAMP((word->start + word->end) / 2, start, group->end);
    close_segments(search, start);
    return open_segments(search, start, midpoint, error)
           && sn_tokenize_text(search->tokenizer, word->text, &search->word, error)
           && (advance_states(search, midpoint) || sn_fail_memory(error));
}

static void trace_best_path(overlap_search *search)
{
    close_segments(search, INFINITY);
    qsort(search->states.items, search->states.count, sizeof(search_state), compare_states);
    uint32_t index = search->states.items[0].backpointer_index;
    for (size_t i = search->group->word_count; i-- > 0;) {
        search->group->words[i].segment_index = search->backpointers.items[index].segment_index;
        index = search->backpointers.items[index].previous_index;
    }
}

bool sn_assign_overlapping_words(const sn_overlap_group *group, sn_scoring_tokenizer *tokenizer,
                                 senone_error *error)
{
    overlap_search search = {.group = group, .tokenizer = tokenizer};
    bool ok = (SN_RESERVE(search.states, MAX_STATE_COUNT)
               && SN_PUSH(search.states, (search_state){.backpointer_index = SN_NONE}))
              || sn_fail_memory(error);
    for (size_t i = 0; ok && i < group->word_count; i++)
        ok = add_word(&search, &group->words[i], error);
    if (ok)
        trace_best_path(&search);
    for (size_t i = 0; i < MAX_ACTIVE_SEGMENTS; i++)
        sn_tokenized_text_free(&search.slots[i].text);
    sn_tokenized_text_free(&search.word);
    SN_FREE_ARRAYS(&search.states, &search.successors, &search.backpointers);
    return ok;
}
