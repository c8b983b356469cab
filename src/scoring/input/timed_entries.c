/* Corpus utterances, JSON results and annotation tiers can be parts of a recording. If the other
 * file names only whole recordings, as CTM does, these parts are treated as STM segments. */
#include "formats/fields.h"
#include "scoring/input/formats.h"

#include <math.h>

static bool is_part_of_recording(const sn_transcript_entry *entry)
{
    return entry->recording.length && !sn_are_spans_equal(entry->recording, entry->id);
}

static bool has_parts_of_recordings(const sn_transcript_file *file)
{
    for (size_t i = 0; i < file->entries.count; i++)
        if (is_part_of_recording(&file->entries.items[i]))
            return true;
    return false;
}

/* Returns true if `names` has the recording of some part of a recording, and the id of none. */
static bool matches_only_recordings(const sn_transcript_file *file, const sn_symbol_table *names)
{
    bool has_recording = false;
    for (size_t i = 0; i < file->entries.count; i++) {
        const sn_transcript_entry *entry = &file->entries.items[i];
        if (is_part_of_recording(entry) && sn_has_name(names, entry->id))
            return false;
        has_recording |= sn_has_name(names, entry->recording);
    }
    return has_recording;
}

static bool convert_entries(sn_transcript_file *file, const sn_transcript_file *other)
{
    if (!has_parts_of_recordings(file))
        return true;
    SN_AUTO(sn_symbol_table_free) sn_symbol_table other_names = {};
    if (!sn_collect_names(other, &other_names))
        return false;
    if (!matches_only_recordings(file, &other_names))
        return true;
    for (size_t i = 0; i < file->entries.count; i++) {
        const sn_transcript_entry *entry = &file->entries.items[i];
        if (!SN_PUSH(
                file->timed_texts,
                (sn_timed_text){.id = entry->id,
                                .recording = entry->recording.length ? entry->recording : entry->id,
                                .channel = entry->channel,
                                .speaker = entry->speaker,
                                .text = entry->text,
                                .start = isnan(entry->start) ? 0 : entry->start,
                                .end = isnan(entry->end) ? INFINITY : entry->end,
                                .confidence = NAN,
                                .line_number = entry->line_number}))
            return false;
    }
    file->entries.count = 0;
    file->layout = SENONE_LAYOUT_STM;
    return true;
}

/* Subtitle times are too approximate to assign words by, so only annotation formats qualify. */
static bool has_overlapping_tiers(const sn_parsed_transcript *parsed)
{
    if (parsed->format != SN_TRANSCRIPT_TEXTGRID && parsed->format != SN_TRANSCRIPT_ELAN
        && parsed->format != SN_TRANSCRIPT_CHAT)
        return false;
    bool has_overlap = false;
    for (size_t i = 0; i < parsed->segments.count; i++) {
        const sn_text_segment *segment = &parsed->segments.items[i];
        if (isnan(segment->start) || isnan(segment->end))
            return false;
        has_overlap |= i > 0 && segment->start < segment[-1].end;
    }
    return has_overlap;
}

static bool has_single_recording(const sn_transcript_file *file)
{
    const sn_timed_text *items = file->timed_texts.items;
    for (size_t i = 1; i < file->timed_texts.count; i++)
        if (!sn_are_spans_equal(items[i].recording, items[0].recording))
            return false;
    return file->timed_texts.count > 0;
}

/* Simultaneous speech has no single word order, so it is scored by time where that is possible. */
static bool convert_tiers(sn_transcript_file *reference, const sn_transcript_file *hypothesis)
{
    const sn_parsed_transcript *parsed = &reference->parsed;
    if (hypothesis->layout != SENONE_LAYOUT_CTM || sn_layout_has_times(reference->layout)
        || !has_overlapping_tiers(parsed))
        return true;
    sn_span recording = reference->entries.items[0].id;
    if (recording.length == 0 && !has_single_recording(hypothesis))
        return true;
    if (recording.length == 0) {
        /* The reference outlives the first of two hypotheses. */
        recording = hypothesis->timed_texts.items[0].recording;
        recording.text = sn_arena_copy_string(&reference->arena, recording.text, recording.length);
    }
    const double time_origin = parsed->media.count ? parsed->media.items[0].time_origin : 0;
    bool ok = recording.text;
    for (size_t i = 0; ok && i < parsed->segments.count; i++) {
        const sn_text_segment *segment = &parsed->segments.items[i];
        ok = SN_PUSH(reference->timed_texts, (sn_timed_text){.recording = recording,
                                                             .channel = sn_span_from_string(""),
                                                             .speaker = segment->speaker,
                                                             .text = segment->text,
                                                             .start = time_origin + segment->start,
                                                             .end = time_origin + segment->end,
                                                             .confidence = NAN,
                                                             .line_number = segment->line_number});
    }
    reference->entries.count = 0;
    reference->layout = SENONE_LAYOUT_STM;
    return ok;
}

bool sn_convert_entries_to_timed_texts(sn_pairing *pairing)
{
    return convert_tiers(pairing->reference, pairing->hypothesis)
           && convert_entries(pairing->reference, pairing->hypothesis)
           && convert_entries(pairing->hypothesis, pairing->reference);
}
