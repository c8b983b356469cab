/* Sorts timed text and groups it by recording channel. Channel names are compared only if either
 * file has several channels for the recording, as tools name a single channel inconsistently. */
#include "base/symbol_table.h"
#include "formats/fields.h"
#include "scoring/input/formats.h"
#include "scoring/input/overlap.h"

#include <math.h>

typedef struct {
    bool fold_case; /* of recording names; channel names are always folded */
    sn_symbol_table multichannel_recordings;
    sn_symbol_table merged_recordings; /* those that one file gives without a channel */
    sn_symbol_table names;
    uint32_t reference_name_count; /* 0 until the reference's channels have been added */
    sn_chars name, channel;
} channel_table;

/* Returns true if item `i` has the previous item's recording and channel, which avoids a lookup. */
static bool has_previous_channel(const sn_transcript_file *file, size_t i)
{
    const sn_timed_text *item = &file->timed_texts.items[i];
    return i && sn_are_spans_equal(item->recording, item[-1].recording)
           && sn_are_spans_equal(item->channel, item[-1].channel);
}

static bool set_recording_name(channel_table *table, const sn_timed_text *item)
{
    table->name.count = 0;
    return table->fold_case
               ? sn_fold_case(item->recording, nullptr, &table->name)
               : sn_chars_append(&table->name, item->recording.text, item->recording.length);
}

static bool append_channel_name(channel_table *table, const sn_timed_text *item)
{
    return sn_fold_case(item->channel, nullptr, &table->channel)
           && sn_chars_append(&table->name, "-", 1)
           && sn_chars_append(&table->name, table->channel.items, table->channel.count);
}

static bool find_multichannel_recordings(channel_table *table, const sn_transcript_file *file)
{
    sn_symbol_table recordings = {}, channels = {};
    bool ok = true;
    for (size_t i = 0; ok && i < file->timed_texts.count; i++) {
        if (has_previous_channel(file, i))
            continue;
        const uint32_t previous_recording_count = recordings.count,
                       previous_channel_count = channels.count;
        ok = set_recording_name(table, &file->timed_texts.items[i]);
        const size_t length = table->name.count;
        if (ok && file->timed_texts.items[i].channel.length == 0)
            ok = sn_symbol_table_add(&table->merged_recordings, table->name.items, length)
                 != SN_NONE;
        ok = ok && append_channel_name(table, &file->timed_texts.items[i])
             && sn_symbol_table_add(&recordings, table->name.items, length) != SN_NONE
             && sn_symbol_table_add(&channels, table->name.items, table->name.count) != SN_NONE;
        if (ok && recordings.count == previous_recording_count
            && channels.count > previous_channel_count)
            ok = sn_symbol_table_add(&table->multichannel_recordings, table->name.items, length)
                 != SN_NONE;
    }
    sn_symbol_table_free(&recordings);
    sn_symbol_table_free(&channels);
    return ok;
}

/* Returns the id of `table->name` with its channel 1 or 2 renamed A or B, or the reverse, or
 * SN_NONE if there is no such channel. */
static uint32_t find_equivalent_channel(channel_table *table)
{
    static const char channels[] = {'1', '2', 'a', 'b'}, equivalents[] = {'a', 'b', '1', '2'};
    const char *match = table->channel.count == 1
                            ? memchr(channels, table->channel.items[0], sizeof channels)
                            : nullptr;
    if (!match)
        return SN_NONE;
    char *last_character = &table->name.items[table->name.count - 1];
    *last_character = equivalents[match - channels];
    const uint32_t id = sn_symbol_table_find(&table->names, table->name.items, table->name.count);
    *last_character = *match;
    return id;
}

static uint32_t intern_recording_channel(channel_table *table, const sn_timed_text *item)
{
    if (!set_recording_name(table, item))
        return SN_NONE;
    const sn_span recording = {table->name.items, table->name.count};
    if (sn_has_name(&table->multichannel_recordings, recording)
        && !sn_has_name(&table->merged_recordings, recording)) {
        if (!append_channel_name(table, item))
            return SN_NONE;
        const uint32_t equivalent_id = find_equivalent_channel(table);
        if (equivalent_id < table->reference_name_count
            && !sn_has_name(&table->names, (sn_span){table->name.items, table->name.count}))
            return equivalent_id;
    }
    return sn_symbol_table_add(&table->names, table->name.items, table->name.count);
}

static int compare_times(const void *first, const void *second)
{
    const sn_timed_text *a = first, *b = second;
    if (a->recording_channel != b->recording_channel)
        return a->recording_channel < b->recording_channel ? -1 : 1;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->line_number > b->line_number) - (a->line_number < b->line_number);
}

static bool sort_by_channel(channel_table *table, sn_transcript_file *file)
{
    bool is_sorted = true;
    for (size_t i = 0; i < file->timed_texts.count; i++) {
        sn_timed_text *item = &file->timed_texts.items[i];
        item->recording_channel = has_previous_channel(file, i)
                                      ? item[-1].recording_channel
                                      : intern_recording_channel(table, item);
        if (item->recording_channel == SN_NONE)
            return false;
        is_sorted = is_sorted && (i == 0 || compare_times(item - 1, item) < 0);
    }
    if (!is_sorted)
        qsort(file->timed_texts.items, file->timed_texts.count, sizeof(sn_timed_text),
              compare_times);
    return true;
}

/* A file without times has no channels for the recordings that it names, or for any recording if it
 * is a single text. */
static bool find_merged_recordings(channel_table *table, const sn_transcript_file *file,
                                   const sn_transcript_file *other)
{
    if (sn_layout_has_times(file->layout) || !sn_layout_has_times(other->layout))
        return true;
    const bool is_single_text =
        file->layout == SENONE_LAYOUT_DOCUMENT
        || (file->layout == SENONE_LAYOUT_PLAIN && file->entries.count == 1);
    return sn_collect_names(is_single_text ? other : file, &table->merged_recordings);
}

/* Assigns channel ids and sorts both files. The reference's channels get the lowest ids. */
static bool assign_channel_ids(channel_table *table, const sn_pairing *pairing)
{
    if (!find_merged_recordings(table, pairing->reference, pairing->hypothesis)
        || !find_merged_recordings(table, pairing->hypothesis, pairing->reference)
        || !find_multichannel_recordings(table, pairing->reference)
        || !find_multichannel_recordings(table, pairing->hypothesis)
        || !sort_by_channel(table, pairing->reference))
        return false;
    table->reference_name_count = table->names.count;
    return sort_by_channel(table, pairing->hypothesis);
}

static void free_channel_table(channel_table *table)
{
    sn_symbol_table_free(&table->multichannel_recordings);
    sn_symbol_table_free(&table->merged_recordings);
    sn_symbol_table_free(&table->names);
    SN_FREE_ARRAYS(&table->name, &table->channel);
}

static bool join_timed_texts(sn_transcript_file *file, size_t first, size_t end,
                             sn_transcript_entry *entry)
{
    const sn_timed_text *items = file->timed_texts.items;
    size_t length = 0;
    bool has_confidences = end > first;
    for (size_t i = first; i < end; i++) {
        length += items[i].text.length + 1;
        has_confidences = has_confidences && !isnan(items[i].confidence);
    }
    char *text = SN_NEW(&file->arena, char, length + 1), *output = text;
    float *confidences = has_confidences ? SN_NEW(&file->arena, float, end - first) : nullptr;
    if (file->arena.failed)
        return false;
    for (size_t i = first; i < end; i++) {
        if (!items[i].is_ignored)
            output = mempcpy(output, items[i].text.text, items[i].text.length);
        *output++ = file->layout == SENONE_LAYOUT_CTM ? ' ' : '\n';
        if (confidences)
            confidences[i - first] = items[i].confidence;
    }
    entry->text = (sn_span){text, (size_t)(output - text)};
    entry->confidences = confidences;
    entry->line_number = end > first ? items[first].line_number : 0;
    return true;
}

static size_t find_channel_end(const sn_transcript_file *file, size_t index,
                               uint32_t recording_channel)
{
    while (index < file->timed_texts.count
           && file->timed_texts.items[index].recording_channel == recording_channel)
        index++;
    return index;
}

/* Sets `id` to the name of `recording_channel`, followed by "-" and `start` unless that is
 * nullptr. */
static bool make_id(const channel_table *table, sn_transcript_file *file,
                    uint32_t recording_channel, const char *start, sn_span *id)
{
    const size_t size = sn_symbol_table_get_length(&table->names, recording_channel)
                        + (start ? strlen(start) + 2 : 1);
    char *text = SN_NEW(&file->arena, char, size);
    if (text)
        snprintf(text, size, "%s-%s", sn_symbol_table_get_name(&table->names, recording_channel),
                 start ? start : "");
    *id = (sn_span){text, size - 1};
    return text;
}

static bool join_file_channels(const channel_table *table, sn_transcript_file *file)
{
    if (sn_layout_has_times(file->layout))
        file->entries.count = 0;
    for (size_t first = 0, end; first < file->timed_texts.count; first = end) {
        const sn_timed_text *item = &file->timed_texts.items[first];
        end = find_channel_end(file, first, item->recording_channel);
        sn_transcript_entry entry = {};
        if (!make_id(table, file, item->recording_channel, nullptr, &entry.id)
            || !join_timed_texts(file, first, end, &entry) || !SN_PUSH(file->entries, entry))
            return false;
    }
    return true;
}

bool sn_join_recording_channels(sn_pairing *pairing)
{
    channel_table table = {};
    const bool ok = assign_channel_ids(&table, pairing)
                    && join_file_channels(&table, pairing->reference)
                    && join_file_channels(&table, pairing->hypothesis);
    free_channel_table(&table);
    return ok;
}

static bool add_segment(sn_pairing *pairing, const channel_table *table,
                        const sn_timed_text *segment, size_t first_word, size_t end_word,
                        bool is_missing)
{
    sn_transcript_pair pair = {.reference = {.id = segment->id,
                                             .speaker = segment->speaker,
                                             .text = segment->text,
                                             .line_number = segment->line_number},
                               .is_missing = is_missing};
    char start[SN_NUMBER_SIZE];
    return (segment->id.length
            || make_id(table, pairing->reference, segment->recording_channel,
                       sn_format_number(start, segment->start, 2), &pair.reference.id))
           && join_timed_texts(pairing->hypothesis, first_word, end_word, &pair.hypothesis)
           && SN_PUSH(pairing->pairs, pair);
}

static int compare_segment_indices(const void *first, const void *second)
{
    const sn_timed_text *a = first, *b = second;
    if (a->segment_index != b->segment_index)
        return a->segment_index < b->segment_index ? -1 : 1;
    return compare_times(first, second);
}

/* Adds a pair for each segment of `group`, whose words start at `first_word` in the hypothesis. */
static bool add_group(sn_pairing *pairing, const channel_table *table,
                      const sn_overlap_group *group, size_t first_word, bool is_missing,
                      sn_scoring_tokenizer *tokenizer, senone_error *error)
{
    if (group->segment_count > 1 && group->word_count) {
        if (!sn_assign_overlapping_words(group, tokenizer, error))
            return sn_fail_with_location(error, "%s: ", pairing->reference->name);
        qsort(group->words, group->word_count, sizeof *group->words, compare_segment_indices);
    }
    for (size_t i = 0, start = 0, end = 0; i < group->segment_count; i++, start = end) {
        while (end < group->word_count && group->words[end].segment_index == i)
            end++;
        if (!group->segments[i].is_ignored
            && !add_segment(pairing, table, &group->segments[i], first_word + start,
                            first_word + end, is_missing))
            return sn_fail_memory(error);
    }
    return true;
}

/* Returns the first of `segments`, with all that overlap it transitively if `allow_overlap`. */
static sn_overlap_group find_group(const sn_timed_text *segments, size_t segment_count,
                                   bool allow_overlap)
{
    sn_overlap_group group = {.segments = segments, .segment_count = 1, .end = segments[0].end};
    while (allow_overlap && group.segment_count < segment_count
           && segments[group.segment_count].start < group.end)
        group.end = fmax(group.end, segments[group.segment_count++].end);
    return group;
}

/* As in sclite, assigns each word to the first group that ends after the word's midpoint, or else
 * to the last group. sclite has no groups of more than one segment. */
static bool assign_words_to_segments(sn_pairing *pairing, const channel_table *table,
                                     sn_scoring_tokenizer *tokenizer, senone_error *error)
{
    const sn_transcript_file *reference = pairing->reference, *hypothesis = pairing->hypothesis;
    const sn_timed_text *segments = reference->timed_texts.items;
    sn_timed_text *words = hypothesis->timed_texts.items;
    size_t word_index = 0;
    for (size_t segment_index = 0; segment_index < reference->timed_texts.count;) {
        const uint32_t recording_channel = segments[segment_index].recording_channel;
        const size_t segments_end = find_channel_end(reference, segment_index, recording_channel);
        const size_t words_end = find_channel_end(hypothesis, word_index, recording_channel);
        for (const bool is_missing = word_index == words_end; segment_index < segments_end;) {
            sn_overlap_group group = find_group(
                segments + segment_index, segments_end - segment_index, !tokenizer->is_sclite);
            segment_index += group.segment_count;
            const double end = segment_index < segments_end ? (float)group.end : INFINITY;
            const size_t first_word = word_index;
            while (word_index < words_end
                   && (words[word_index].start + words[word_index].end) / 2 < end)
                word_index++;
            group.word_count = word_index - first_word;
            group.words = group.word_count ? &words[first_word] : nullptr;
            if (!add_group(pairing, table, &group, first_word, is_missing, tokenizer, error))
                return false;
        }
    }
    if (word_index < hypothesis->timed_texts.count)
        pairing->first_unmatched_id = words[word_index].recording;
    for (; word_index < hypothesis->timed_texts.count;
         word_index = find_channel_end(hypothesis, word_index, words[word_index].recording_channel))
        pairing->unmatched_count++;
    return true;
}

bool sn_pair_by_time(sn_pairing *pairing, sn_scoring_tokenizer *tokenizer, senone_error *error)
{
    channel_table table = {.fold_case = tokenizer->is_sclite};
    const bool ok = (assign_channel_ids(&table, pairing) || sn_fail_memory(error))
                    && assign_words_to_segments(pairing, &table, tokenizer, error);
    free_channel_table(&table);
    return ok;
}
