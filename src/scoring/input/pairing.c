/* Matches hypotheses to references by id, position or time. */
#include "base/symbol_table.h"
#include "scoring/input/formats.h"
#include "scoring/input/transcripts.h"

typedef struct {
    bool fold_case;
    sn_symbol_table ids;           /* reference ids first, in file order */
    sn_indices hypothesis_indices; /* entry index for each id, or SN_NONE */
    sn_chars key;
} id_table;

static uint32_t intern_id(id_table *table, sn_span id)
{
    if (table->fold_case && !sn_fold_case(id, nullptr, &table->key))
        return SN_NONE;
    if (table->fold_case)
        id = (sn_span){table->key.items, table->key.count};
    const uint32_t id_index = sn_symbol_table_add(&table->ids, id.text, id.length);
    return id_index != table->hypothesis_indices.count
                   || SN_PUSH(table->hypothesis_indices, SN_NONE)
               ? id_index
               : SN_NONE;
}

static bool fail_duplicate_id(const sn_transcript_file *file, size_t first_index,
                              size_t duplicate_index, senone_error *error)
{
    const sn_transcript_entry *entries = file->entries.items;
    if (entries[first_index].line_number == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s: two transcripts match the id \"%.*s\"; rename or remove one",
                       file->name, SN_QUOTE(entries[duplicate_index].id));
    sn_error_set(error, SENONE_ERROR_FORMAT,
                 "the id \"%.*s\" is already used on line %zu; ids must be unique",
                 SN_QUOTE(entries[duplicate_index].id), entries[first_index].line_number);
    return sn_fail_with_entry_location(error, file, &entries[duplicate_index]);
}

static bool match_ids(sn_pairing *pairing, id_table *table, senone_error *error)
{
    const sn_transcript_file *reference = pairing->reference, *hypothesis = pairing->hypothesis;
    for (size_t i = 0; i < reference->entries.count; i++) {
        const sn_transcript_pair pair = {.reference = reference->entries.items[i],
                                         .is_missing = true};
        const uint32_t id_index = intern_id(table, pair.reference.id);
        if (id_index == SN_NONE || !SN_PUSH(pairing->pairs, pair))
            return sn_fail_memory(error);
        if (id_index != i)
            return fail_duplicate_id(reference, id_index, i, error);
    }
    for (size_t i = 0; i < hypothesis->entries.count; i++) {
        const sn_transcript_entry *entry = &hypothesis->entries.items[i];
        const uint32_t id_index = intern_id(table, entry->id);
        if (id_index == SN_NONE)
            return sn_fail_memory(error);
        if (table->hypothesis_indices.items[id_index] != SN_NONE)
            return fail_duplicate_id(hypothesis, table->hypothesis_indices.items[id_index], i,
                                     error);
        table->hypothesis_indices.items[id_index] = (uint32_t)i;
        if (id_index < pairing->pairs.count) {
            pairing->pairs.items[id_index].hypothesis = *entry;
            pairing->pairs.items[id_index].is_missing = false;
        } else if (pairing->unmatched_count++ == 0) {
            pairing->first_unmatched_id = entry->id;
        }
    }
    return true;
}

static bool pair_by_id(sn_pairing *pairing, bool fold_case, senone_error *error)
{
    id_table table = {.fold_case = fold_case};
    const bool ok = match_ids(pairing, &table, error);
    sn_symbol_table_free(&table.ids);
    SN_FREE_ARRAYS(&table.hypothesis_indices, &table.key);
    return ok;
}

/* Appends `pair`. If neither side has an id, `pair_number` is used. */
static bool add_numbered_pair(sn_pairing *pairing, sn_transcript_pair pair, size_t pair_number)
{
    if (pair.reference.id.length == 0)
        pair.reference.id = pair.hypothesis.id;
    if (pair.reference.id.length == 0) {
        char digits[SN_NUMBER_SIZE];
        const size_t length = (size_t)snprintf(digits, sizeof digits, "%zu", pair_number);
        pair.reference.id =
            (sn_span){sn_arena_copy_string(&pairing->reference->arena, digits, length), length};
    }
    return pair.reference.id.text && SN_PUSH(pairing->pairs, pair);
}

static bool join_entries(sn_transcript_file *file, sn_transcript_entry *joined)
{
    const sn_transcript_entry *entries = file->entries.items;
    if (file->entries.count == 1) {
        *joined = entries[0];
        return true;
    }
    size_t length = 0;
    for (size_t i = 0; i < file->entries.count; i++)
        length += entries[i].text.length + 1;
    char *text = SN_NEW(&file->arena, char, length + 1), *output = text;
    for (size_t i = 0; text && i < file->entries.count; i++) {
        output = mempcpy(output, entries[i].text.text, entries[i].text.length);
        *output++ = '\n';
    }
    *joined = (sn_transcript_entry){.text = {text, length}, .line_number = 1};
    return text;
}

static bool pair_whole_files(sn_pairing *pairing)
{
    sn_transcript_pair pair = {};
    return join_entries(pairing->reference, &pair.reference)
           && join_entries(pairing->hypothesis, &pair.hypothesis)
           && add_numbered_pair(pairing, pair, 1);
}

/* A plain file has a position for each line, as a blank line may be an empty utterance. */
static size_t get_position_count(const sn_transcript_file *file)
{
    return file->layout == SENONE_LAYOUT_PLAIN ? file->lines.count : file->entries.count;
}

static size_t get_used_position_count(const sn_transcript_file *file)
{
    const size_t count = file->entries.count;
    return count && file->layout == SENONE_LAYOUT_PLAIN ? file->entries.items[count - 1].line_number
                                                        : count;
}

static sn_transcript_entry get_entry(const sn_transcript_file *file, size_t position,
                                     bool include_blank_lines)
{
    if (include_blank_lines && file->layout == SENONE_LAYOUT_PLAIN)
        return (sn_transcript_entry){.text = file->lines.items[position],
                                     .line_number = position + 1};
    return file->entries.items[position];
}

static bool pair_positions(sn_pairing *pairing, size_t count, bool include_blank_lines)
{
    for (size_t i = 0; i < count; i++) {
        const sn_transcript_pair pair = {
            .reference = get_entry(pairing->reference, i, include_blank_lines),
            .hypothesis = get_entry(pairing->hypothesis, i, include_blank_lines)};
        const bool is_blank = !pair.reference.id.length && !pair.reference.text.length
                              && !pair.hypothesis.text.length;
        if (!is_blank && !add_numbered_pair(pairing, pair, i + 1))
            return false;
    }
    return true;
}

static bool pair_by_position(sn_pairing *pairing, senone_error *error)
{
    const sn_transcript_file *reference = pairing->reference, *hypothesis = pairing->hypothesis;
    const size_t reference_count = reference->entries.count,
                 hypothesis_count = hypothesis->entries.count;
    const size_t position_count =
        SN_MAX(get_used_position_count(reference), get_used_position_count(hypothesis));
    const bool is_line_based =
        reference->layout != SENONE_LAYOUT_DOCUMENT && hypothesis->layout != SENONE_LAYOUT_DOCUMENT;
    /* Blank lines in only one file are skipped if the entry counts are then equal. */
    const bool has_enough_lines =
        position_count <= SN_MIN(get_position_count(reference), get_position_count(hypothesis));
    const bool should_skip_blank_lines =
        reference_count == hypothesis_count
        && (!has_enough_lines || get_used_position_count(reference) == reference_count
            || get_used_position_count(hypothesis) == hypothesis_count);
    if (is_line_based && (has_enough_lines || should_skip_blank_lines))
        return pair_positions(pairing, should_skip_blank_lines ? reference_count : position_count,
                              !should_skip_blank_lines)
               || sn_fail_memory(error);
    if (!is_line_based || reference_count <= 1 || hypothesis_count <= 1)
        return pair_whole_files(pairing) || sn_fail_memory(error);
    return sn_fail(error, SENONE_ERROR_ARGUMENT,
                   "%s has %zu lines and %s has %zu, so they cannot be paired; leave a blank line "
                   "for an utterance with no words, or add `--ref-format document` to score each "
                   "file as one text",
                   reference->name, reference_count, hypothesis->name, hypothesis_count);
}

static bool report_unmatched(sn_pairing *pairing, const senone_observer *observer,
                             senone_error *error)
{
    const char *reference = pairing->reference->name, *hypothesis = pairing->hypothesis->name;
    if (pairing->pairs.count == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT, "%s contains no utterances to score", reference);
    sn_span first_missing_id = {};
    for (size_t i = 0; i < pairing->pairs.count; i++) {
        sn_transcript_pair *pair = &pairing->pairs.items[i];
        if (pair->is_missing && pairing->missing_count++ == 0)
            first_missing_id = pair->reference.id;
        if (!pair->hypothesis.text.text)
            pair->hypothesis.text = sn_span_from_string("");
    }
    if (pairing->unmatched_count && pairing->missing_count == pairing->pairs.count)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s and %s have no id in common: the first has \"%.*s\" and the second "
                       "\"%.*s\"; if those are words, add `--ref-format plain --hyp-format plain`",
                       reference, hypothesis, SN_QUOTE(first_missing_id),
                       SN_QUOTE(pairing->first_unmatched_id));
    if (pairing->missing_count)
        sn_warn(observer, "%s: missing %zu of %zu utterances, counted as deletions (first: %.*s)",
                hypothesis, pairing->missing_count, pairing->pairs.count,
                SN_QUOTE(first_missing_id));
    if (pairing->unmatched_count)
        sn_warn(observer, "%s: ignored %zu utterances that are not in the reference (first: %.*s)",
                hypothesis, pairing->unmatched_count, SN_QUOTE(pairing->first_unmatched_id));
    return true;
}

bool sn_match_transcripts(sn_pairing *pairing, sn_transcript_file *reference,
                          sn_transcript_file *hypothesis, sn_scoring_tokenizer *tokenizer,
                          const senone_observer *observer, senone_error *error)
{
    *pairing = (sn_pairing){.reference = reference, .hypothesis = hypothesis};
    if (!sn_convert_entries_to_timed_texts(pairing))
        return sn_fail_memory(error);
    bool ok;
    if (reference->layout == SENONE_LAYOUT_STM && hypothesis->layout == SENONE_LAYOUT_CTM)
        ok = sn_pair_by_time(pairing, tokenizer, error);
    else if (!sn_join_recording_channels(pairing))
        ok = sn_fail_memory(error);
    else if (sn_layout_lacks_ids(reference->layout) || sn_layout_lacks_ids(hypothesis->layout))
        ok = pair_by_position(pairing, error);
    else
        ok = pair_by_id(pairing, tokenizer->is_sclite, error);
    return ok && report_unmatched(pairing, observer, error);
}
