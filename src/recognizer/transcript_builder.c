#include "recognizer/transcript_builder.h"

#include "audio/downmix.h"
#include "corpus/paths.h"

#include <stdio.h>

/* A turn continues across a shorter pause even if another channel has started to speak. */
constexpr double MIN_TURN_PAUSE_SECONDS = 0.6;

/* A prefix of an alternative: one N-best entry from each segment so far. */
typedef struct {
    double score;
    uint32_t parent_index; /* the prefix that this one extends, or SN_NONE */
    uint32_t entry_index;  /* in `list` */
    const sn_nbest_list *list;
} nbest_prefix;

typedef SN_ARRAY(nbest_prefix) nbest_prefixes;

static bool append_word(sn_chars *text, sn_span word)
{
    const bool is_first_word = text->count == 0 || text->items[text->count - 1] == '\0';
    return (is_first_word || sn_chars_append(text, " ", 1))
           && sn_chars_append(text, word.text, word.length);
}

/* A lexicon entry may be a phrase, whose duration is divided among its words by their length. */
static bool add_phrase(sn_transcript_builder *builder, senone_word phrase)
{
    if (!strchr(phrase.word, ' '))
        return SN_PUSH(builder->track_words, phrase);
    sn_span remaining = sn_span_from_string(phrase.word);
    const double seconds_per_byte = (phrase.end - phrase.start) / (double)remaining.length;
    senone_word word = phrase;
    for (sn_span field; sn_read_field(&remaining, &field); word.start = word.end) {
        word.word = sn_arena_copy_string(&builder->phrase_words, field.text, field.length);
        word.end = phrase.end - seconds_per_byte * (double)remaining.length;
        if (!word.word || !SN_PUSH(builder->track_words, word))
            return false;
    }
    return true;
}

static bool add_words(sn_transcript_builder *builder, const sn_search_resource *resource,
                      const sn_speech_segment *segment, double duration)
{
    for (size_t i = 0; i < segment->utterance.words.count; i++) {
        const sn_timed_word hypothesis = segment->utterance.words.items[i];
        const sn_span name = sn_search_resource_get_word(resource, hypothesis.word);
        const senone_word word = {
            .word = name.text,
            .start = fmin((double)(segment->first_frame + hypothesis.start) / SN_FRAMES_PER_SECOND,
                          duration),
            .end = fmin((double)(segment->first_frame + hypothesis.end) / SN_FRAMES_PER_SECOND,
                        duration),
            .confidence = sn_speech_segment_get_confidence(segment, &hypothesis)};
        if (!add_phrase(builder, word))
            return false;
    }
    return true;
}

/* The words of one track that have not been merged. */
typedef struct {
    size_t next_index, end_index;
    uint32_t channel;
} word_range;

/* Interleaves the tracks turn by turn, so that overlapping sentences stay whole. */
static bool merge_turns(sn_transcript_builder *builder, word_range *ranges, size_t range_count)
{
    const senone_word *words = builder->track_words.items;
    for (word_range *current = nullptr; builder->words.count < builder->track_words.count;) {
        if (!current || current->next_index == current->end_index
            || words[current->next_index].start - words[current->next_index - 1].end
                   >= MIN_TURN_PAUSE_SECONDS) {
            current = nullptr;
            for (word_range *range = ranges; range < ranges + range_count; range++)
                if (range->next_index < range->end_index
                    && (!current
                        || words[range->next_index].start < words[current->next_index].start))
                    current = range;
        }
        assert(current);
        const senone_word word = words[current->next_index++];
        if (!SN_PUSH(builder->words, word)
            || (range_count > 1 && !SN_PUSH(builder->word_channels, current->channel))
            || !append_word(&builder->text, sn_span_from_string(word.word)))
            return false;
    }
    return sn_chars_append(&builder->text, "", 1);
}

/* Sets `*channel` to the channel of all the words, or to 0 if there is no such channel. */
static bool add_tracks(sn_transcript_builder *builder, const sn_search_resource *resource,
                       const sn_decoded_recording *recording, uint32_t *channel)
{
    word_range ranges[SN_MAX_CHANNELS];
    size_t range_count = 0;
    for (size_t i = 0; i < recording->track_count; i++) {
        const sn_decoded_track *track = &recording->tracks[i];
        const size_t first_index = builder->track_words.count;
        for (const sn_speech_segment *segment = track->segments; segment; segment = segment->next)
            if (!add_words(builder, resource, segment, recording->duration))
                return false;
        if (builder->track_words.count > first_index || recording->track_count == 1)
            ranges[range_count++] =
                (word_range){first_index, builder->track_words.count, track->channel};
    }
    *channel = range_count == 1 ? ranges[0].channel : 0;
    return merge_turns(builder, ranges, range_count);
}

static int compare_prefixes(const void *a, const void *b)
{
    const nbest_prefix *x = a, *y = b;
    if (x->score != y->score)
        return x->score < y->score ? 1 : -1;
    if (x->parent_index != y->parent_index)
        return x->parent_index > y->parent_index ? 1 : -1;
    return (x->entry_index > y->entry_index) - (x->entry_index < y->entry_index);
}

/* Extends the prefixes from `*first_index` onward with the entries of `list`, and retains the
 * `nbest` best. Both are sorted, so at least i * j pairs score as well as the pair of ranks (i, j),
 * and only pairs with i * j <= nbest are generated. */
static bool extend_prefixes(nbest_prefixes *prefixes, size_t *first_index,
                            const sn_nbest_list *list, uint32_t nbest)
{
    const size_t end_index = prefixes->count;
    for (size_t i = *first_index; i < end_index; i++)
        for (uint32_t j = 0; j < list->entries.count && (i - *first_index + 1) * (j + 1) <= nbest;
             j++) {
            const double score_difference =
                list->entries.items[0].score - list->entries.items[j].score;
            const nbest_prefix extended = {.score = prefixes->items[i].score - score_difference,
                                           .parent_index = (uint32_t)i,
                                           .entry_index = j,
                                           .list = list};
            if (!SN_PUSH(*prefixes, extended))
                return false;
        }
    qsort(prefixes->items + end_index, prefixes->count - end_index, sizeof(nbest_prefix),
          compare_prefixes);
    prefixes->count = SN_MIN(prefixes->count, end_index + nbest);
    *first_index = end_index;
    return true;
}

static bool format_alternative(sn_chars *text, const sn_search_resource *resource,
                               const nbest_prefix *prefixes, uint32_t last_index, sn_indices *chain)
{
    for (uint32_t index = last_index; prefixes[index].parent_index != SN_NONE;
         index = prefixes[index].parent_index)
        if (!SN_PUSH(*chain, index))
            return false;
    while (chain->count > 0) {
        const nbest_prefix *prefix = &prefixes[chain->items[--chain->count]];
        const sn_nbest_entry entry = prefix->list->entries.items[prefix->entry_index];
        for (size_t w = entry.first_word; w < entry.first_word + entry.word_count; w++)
            if (!append_word(text,
                             sn_search_resource_get_word(resource, prefix->list->words.items[w])))
                return false;
    }
    return sn_chars_append(text, "", 1);
}

/* The caller sets the alternatives' text pointers, because the text buffer may be reallocated. */
static bool add_alternatives(sn_transcript_builder *builder, const sn_search_resource *resource,
                             const sn_decoded_recording *recording, uint32_t nbest)
{
    SN_AUTO_ARRAY nbest_prefixes prefixes = {};
    SN_AUTO_ARRAY sn_indices chain = {};
    size_t first_index = 0;
    bool ok = SN_PUSH(prefixes, (nbest_prefix){.parent_index = SN_NONE});
    for (size_t i = 0; i < recording->track_count; i++)
        for (const sn_speech_segment *segment = recording->tracks[i].segments; ok && segment;
             segment = segment->next)
            if (segment->utterance.alternatives.entries.count > 0)
                ok = extend_prefixes(&prefixes, &first_index, &segment->utterance.alternatives,
                                     nbest);
    for (size_t i = first_index; ok && i < prefixes.count; i++)
        ok = SN_PUSH(builder->alternatives, (senone_alternative){.score = prefixes.items[i].score})
             && format_alternative(&builder->text, resource, prefixes.items, (uint32_t)i, &chain);
    return ok;
}

bool sn_build_transcript(sn_transcript_builder *builder, const sn_search_resource *resource,
                         sn_decoded_recording recording, uint32_t nbest)
{
    builder->words.count = builder->alternatives.count = builder->text.count = 0;
    builder->track_words.count = builder->word_channels.count = 0;
    sn_arena_free(&builder->phrase_words);
    const sn_decoded_track only_track = {.segments = (sn_speech_segment *)recording.segments};
    if (recording.track_count == 0) {
        recording.tracks = &only_track;
        recording.track_count = 1;
    }
    uint32_t channel;
    if (!add_tracks(builder, resource, &recording, &channel)
        || (nbest && !add_alternatives(builder, resource, &recording, nbest)))
        return false;
    const char *text = builder->text.items;
    for (size_t i = 0; i < builder->alternatives.count; i++)
        builder->alternatives.items[i].text = text += strlen(text) + 1;
    builder->transcript = (senone_transcript){.id = recording.id,
                                              .text = builder->text.items,
                                              .duration = recording.duration,
                                              .words = builder->words.items,
                                              .word_count = builder->words.count,
                                              .alternatives = builder->alternatives.items,
                                              .alternative_count = builder->alternatives.count};
    if (builder->word_channels.count > 0)
        builder->transcript.word_channels = builder->word_channels.items;
    if (recording.utterance)
        sn_set_transcript_origin(&builder->transcript, recording.utterance, channel,
                                 builder->channel_label);
    return true;
}

void sn_transcript_builder_free(sn_transcript_builder *builder)
{
    SN_FREE_ARRAYS(&builder->words, &builder->alternatives, &builder->text, &builder->track_words,
                   &builder->word_channels);
    sn_arena_free(&builder->phrase_words);
}

void sn_set_transcript_origin(senone_transcript *transcript, const sn_utterance *utterance,
                              uint32_t channel, char label[static SN_CHANNEL_LABEL_SIZE])
{
    transcript->id = utterance->id;
    transcript->recording = utterance->recording;
    transcript->speaker = utterance->speaker;
    transcript->start = utterance->start_time;
    transcript->channel = utterance->channel_name;
    const bool is_overridden = utterance->audio.channel && utterance->audio.channel != channel;
    if (channel && (!utterance->channel_name || is_overridden)) {
        snprintf(label, SN_CHANNEL_LABEL_SIZE, "%u", channel);
        transcript->channel = label;
    }
}

bool sn_get_recording_id(const char *path, sn_chars *id)
{
    const char *name = strcmp(path, "-") == 0 ? "stdin" : sn_path_get_basename(path);
    id->count = 0;
    return sn_chars_append(id, name, (size_t)(sn_path_get_extension(name) - name));
}
