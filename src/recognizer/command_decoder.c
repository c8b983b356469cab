#include "recognizer/command_decoder.h"

#include "frontend/segmenter.h"

#include <string.h>

/* Shorter pauses are common within a sentence. They separate commands from each other, but not
 * from other speech, whose words would otherwise be accepted as short commands. */
static constexpr size_t MIN_SENTENCE_PAUSE_FRAMES = 30;

/* Part of an utterance, between pauses. */
typedef struct {
    sn_decoder_utterance *parent;
    uint32_t first_frame;   /* in `parent` */
    bool is_prefix;         /* it precedes the parent's words */
    bool requires_siblings; /* it is a command only if all parts of `parent` contain commands */
} part_location;

/* Parallel arrays. Each part is adjacent to its parent's words once the earlier parts are merged.
 */
typedef struct {
    SN_ARRAY(sn_decoder_utterance) utterances;
    SN_ARRAY(part_location) locations;
} part_list;

static void free_parts(part_list *parts)
{
    for (size_t i = 0; i < parts->utterances.count; i++)
        sn_decoder_utterance_free(&parts->utterances.items[i]);
    SN_FREE_ARRAYS(&parts->utterances, &parts->locations);
}

static bool decode_single_commands(sn_utterance_verifier *verifier, const sn_settings *settings,
                                   sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                                   size_t utterance_count, senone_error *error)
{
    SN_AUTO_POINTER sn_lattice *lattices = calloc(utterance_count, sizeof *lattices);
    if (!lattices)
        return sn_fail_memory(error);
    for (size_t i = 0; i < utterance_count; i++)
        utterances[i].lattice = &lattices[i];
    const bool ok =
        sn_decode_and_verify(verifier, settings, recognizer, utterances, utterance_count, error);
    for (size_t i = 0; i < utterance_count; i++) {
        sn_lattice_free(&lattices[i]);
        utterances[i].lattice = nullptr;
    }
    return ok;
}

static bool add_part(part_list *parts, part_location location, sn_frame_range range,
                     const sn_mfcc_config *config)
{
    const sn_decoder_utterance part = {.cepstra = location.parent->cepstra
                                                  + range.start * config->cepstrum_count,
                                       .frame_count = range.end - range.start};
    location.first_frame = (uint32_t)range.start;
    return !sn_contains_speech(config, part.cepstra, part.frame_count, config->cepstrum_count)
           || (SN_PUSH(parts->locations, location) && SN_PUSH(parts->utterances, part));
}

/* Adds the parts of `parent` that are before or after all of its words. */
static bool add_undecoded_parts(part_list *parts, sn_decoder_utterance *parent,
                                const sn_mfcc_config *config)
{
    SN_AUTO_ARRAY sn_frame_ranges ranges = {};
    size_t max_pause_frames;
    if (!sn_split_at_longest_pauses(config, parent->cepstra, parent->frame_count, &ranges,
                                    &max_pause_frames))
        return false;
    if (ranges.count < 2)
        return true;
    const sn_timed_words words = parent->words;
    const size_t words_start = words.count ? words.items[0].start : 0,
                 words_end = words.count ? words.items[words.count - 1].end : 0;
    part_location location = {.parent = parent,
                              .is_prefix = true,
                              .requires_siblings = max_pause_frames < MIN_SENTENCE_PAUSE_FRAMES};
    for (size_t i = ranges.count; i-- > 0;)
        if (ranges.items[i].end <= words_start
            && !add_part(parts, location, ranges.items[i], config))
            return false;
    location.is_prefix = false;
    for (size_t i = 0; i < ranges.count; i++)
        if (ranges.items[i].start >= words_end
            && !add_part(parts, location, ranges.items[i], config))
            return false;
    return true;
}

static bool append_entry_words(sn_indices *words, const sn_nbest_list *list, size_t entry_index)
{
    const sn_nbest_entry entry = list->entries.items[entry_index];
    for (size_t w = 0; w < entry.word_count; w++)
        if (!SN_PUSH(*words, list->words.items[entry.first_word + w]))
            return false;
    return true;
}

static int compare_entries(const void *first, const void *second)
{
    const sn_nbest_entry *a = first, *b = second;
    if (a->score != b->score)
        return a->score < b->score ? 1 : -1;
    return (a->first_word > b->first_word) - (a->first_word < b->first_word);
}

/* Sets `result` to the best concatenations. Both lists are sorted, so the pair of the i-th and j-th
 * entries has rank i * j or worse. */
static bool concatenate_alternatives(const sn_nbest_list *first, const sn_nbest_list *second,
                                     size_t max_entry_count, sn_nbest_list *result)
{
    for (size_t i = 0; i < first->entries.count; i++)
        for (size_t j = 0; j < second->entries.count && (i + 1) * (j + 1) <= max_entry_count; j++) {
            const sn_nbest_entry *a = &first->entries.items[i], *b = &second->entries.items[j];
            const sn_nbest_entry entry = {.first_word = result->words.count,
                                          .word_count = a->word_count + b->word_count,
                                          .score = a->score + b->score};
            if (!SN_PUSH(result->entries, entry) || !append_entry_words(&result->words, first, i)
                || !append_entry_words(&result->words, second, j))
                return false;
        }
    if (result->entries.count > 1)
        qsort(result->entries.items, result->entries.count, sizeof(sn_nbest_entry),
              compare_entries);
    result->entries.count = SN_MIN(result->entries.count, max_entry_count);
    return true;
}

static bool merge_alternatives(sn_nbest_list *parent, sn_nbest_list *part, bool is_prefix,
                               size_t max_entry_count)
{
    sn_nbest_list merged = {};
    bool ok = true;
    if (parent->entries.count == 0) {
        merged = *part;
        *part = (sn_nbest_list){};
    } else {
        ok = concatenate_alternatives(is_prefix ? part : parent, is_prefix ? parent : part,
                                      max_entry_count, &merged);
    }
    SN_FREE_ARRAYS(&parent->entries, &parent->words);
    *parent = merged;
    return ok;
}

static bool merge_part(sn_decoder_utterance *part, part_location location, size_t nbest_count)
{
    sn_timed_words *words = &location.parent->words;
    const size_t added_count = part->words.count;
    if (added_count == 0)
        return true;
    if (!SN_RESERVE(*words, words->count + added_count))
        return false;
    sn_timed_word *added = words->items + (location.is_prefix ? 0 : words->count);
    if (location.is_prefix)
        memmove(added + added_count, added, words->count * sizeof *added);
    for (size_t w = 0; w < added_count; w++) {
        added[w] = part->words.items[w];
        added[w].start += location.first_frame;
        added[w].end += location.first_frame;
    }
    words->count += added_count;
    return merge_alternatives(&location.parent->alternatives, &part->alternatives,
                              location.is_prefix, nbest_count);
}

static void reject_parts_of_other_speech(part_list *parts)
{
    const part_location *locations = parts->locations.items;
    for (size_t first = 0, end = 0; first < parts->locations.count; first = end) {
        bool has_other_speech = false;
        for (; end < parts->locations.count && locations[end].parent == locations[first].parent;
             end++)
            has_other_speech |= parts->utterances.items[end].words.count == 0;
        for (size_t i = first; has_other_speech && locations[first].requires_siblings && i < end;
             i++)
            parts->utterances.items[i].words.count = 0;
    }
}

/* The recursion ends because each level's parts have shorter pauses than the previous level's. */
bool sn_decode_commands(sn_utterance_verifier *verifier, const sn_settings *settings,
                        sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                        size_t utterance_count, senone_error *error)
{
    if (!decode_single_commands(verifier, settings, recognizer, utterances, utterance_count, error))
        return false;
    SN_AUTO(free_parts) part_list parts = {};
    for (size_t i = 0; i < utterance_count; i++)
        if (!add_undecoded_parts(&parts, &utterances[i], &settings->acoustic->feature_config->mfcc))
            return sn_fail_memory(error);
    if (parts.utterances.count > 0
        && !sn_decode_commands(verifier, settings, recognizer, parts.utterances.items,
                               parts.utterances.count, error))
        return false;
    reject_parts_of_other_speech(&parts);
    for (size_t i = 0; i < parts.utterances.count; i++)
        if (!merge_part(&parts.utterances.items[i], parts.locations.items[i],
                        settings->search.nbest))
            return sn_fail_memory(error);
    return true;
}
