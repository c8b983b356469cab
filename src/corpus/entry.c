#include "corpus/entry.h"

#include "corpus/utterance_ids.h"

const char *sn_corpus_reader_copy_speaker(sn_corpus_reader *reader, sn_span name)
{
    if (name.length == 0)
        return nullptr;
    const uint32_t speaker_id = sn_symbol_table_add(&reader->speakers, name.text, name.length);
    if (!sn_corpus_reader_check_allocation(
            reader, speaker_id != SN_NONE
                        && (speaker_id < reader->speaker_corpus_indices.count
                            || SN_PUSH(reader->speaker_corpus_indices, reader->corpus_index))))
        return nullptr;
    if (reader->speaker_corpus_indices.items[speaker_id] != reader->corpus_index)
        name = sn_span_from_string(sn_corpus_reader_format_string(
            reader, "%.*s@%u", (int)name.length, name.text, reader->corpus_index + 1));
    return sn_corpus_reader_copy_string(reader, name);
}

static const char *copy_as_single_line(sn_corpus_reader *reader, sn_span text)
{
    text = sn_span_trim(text);
    char *copy = SN_NEW(&reader->corpus->arena, char, text.length + 1), *output = copy;
    for (size_t i = 0; copy && i < text.length; i++)
        if ((uint8_t)text.text[i] > ' ')
            *output++ = text.text[i];
        else if (output > copy && output[-1] != ' ')
            *output++ = ' ';
    return copy;
}

/* Returns a copy of `label` as a single field, or nullptr if it is empty. */
static const char *copy_label(sn_corpus_reader *reader, sn_span label)
{
    return label.length ? sn_corpus_reader_copy_string(
                              reader, sn_span_from_string(sn_sanitize_id(reader, label)))
                        : nullptr;
}

void sn_corpus_reader_add_entry(sn_corpus_reader *reader, const sn_corpus_entry *entry)
{
    if (sn_corpus_reader_has_failed(reader))
        return;
    const char *source_location =
        entry->line_number ? sn_corpus_reader_format_string(reader, "%s:%zu", entry->manifest_path,
                                                            entry->line_number)
                           : entry->manifest_path;
    /* An empty scoring reference denotes silence; an empty training transcript is missing data. */
    const bool has_text =
        entry->text.text && (reader->options->is_text_only || sn_span_trim(entry->text).length > 0);
    if (reader->options->requires_text && !has_text) {
        if (source_location)
            sn_corpus_reader_add_diagnostic(reader, "%s: %s has no transcript", source_location,
                                            entry->audio.path);
        else
            sn_corpus_reader_add_diagnostic(reader,
                                            "%s has no transcript; add a .txt, .lab, .TextGrid or "
                                            ".eaf file with the same base name to its directory",
                                            entry->audio.path);
        return;
    }
    if (!sn_add_utterance_id_path(reader, entry))
        return;
    sn_utterance utterance = {
        .speaker = sn_corpus_reader_copy_speaker(reader, entry->speaker),
        .text = entry->text.text ? copy_as_single_line(reader, entry->text) : nullptr,
        .source_location = source_location ? sn_corpus_reader_copy_string(
                                                 reader, sn_span_from_string(source_location))
                                           : nullptr,
        .audio = entry->audio,
        .recording = copy_label(reader, entry->recording),
        .channel_name = copy_label(reader, entry->channel_name),
        .start_time = entry->audio.start - entry->time_origin,
    };
    utterance.audio.path =
        sn_corpus_reader_copy_string(reader, sn_span_from_string(entry->audio.path));
    sn_corpus_reader_check_allocation(reader, SN_PUSH(reader->corpus->utterances, utterance));
}
