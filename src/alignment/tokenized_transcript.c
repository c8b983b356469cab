#include "alignment/tokenized_transcript.h"

#include "frontend/mfcc.h"

#include <math.h>

bool sn_tokenized_transcript_parse(sn_tokenized_transcript *transcript,
                                   sn_text_normalizer *normalizer, const sn_lexicon *lexicon,
                                   const char *text, senone_error *error)
{
    const sn_normalized_word *words;
    size_t word_count;
    transcript->tokens.count = transcript->words.count = 0;
    if (!sn_normalize_text(normalizer, sn_span_from_string(text), &words, &word_count, error))
        return false;
    for (size_t i = 0; i < word_count; i++) {
        if (words[i].is_annotation)
            continue;
        const uint32_t word =
            sn_symbol_table_find(&lexicon->words, words[i].key.text, words[i].key.length);
        const bool starts_token = i == 0 || words[i - 1].is_annotation
                                  || words[i].written.text != words[i - 1].written.text;
        if ((word != SN_NONE && !SN_PUSH(transcript->words, word))
            || (starts_token
                && !SN_PUSH(transcript->tokens, (sn_transcript_token){words[i].written, 0})))
            return sn_fail_memory(error);
        transcript->tokens.items[transcript->tokens.count - 1].end_word =
            (uint32_t)transcript->words.count;
    }
    return true;
}

static double convert_to_seconds(uint32_t frame)
{
    return (double)frame / SN_FRAMES_PER_SECOND;
}

/* Logistic function of the log-likelihood ratio, divided by sqrt(frame_count) because frames are
 * correlated. Fitted on read English with 5% of the words substituted. */
static float compute_confidence(float log_likelihood_ratio, uint32_t frame_count)
{
    return 1 / (1 + expf(-(0.16f * log_likelihood_ratio / sqrtf((float)frame_count) + 1.8f)));
}

/* Sets the times, phones and confidence of `word` from the `segments` of one token. Untranscribed
 * speech within the token, as in a number that was verbalized differently, is included in it. */
static void assign_token_times(sn_tokenized_transcript *transcript, const sn_lexicon *lexicon,
                               const sn_aligned_segment *segments, size_t segment_count,
                               uint32_t word_count, senone_word *word)
{
    float log_likelihood_ratio = 0;
    uint32_t frame_count = 0, aligned_word_count = 0, last_word = SN_NONE;
    word->phones = transcript->phones.items + transcript->phones.count;
    for (const sn_aligned_segment *segment = segments; segment < segments + segment_count;
         segment++) {
        if (sn_is_untranscribed(segment))
            continue;
        transcript->phones.items[transcript->phones.count++] =
            (senone_phone){sn_symbol_table_get_name(&lexicon->phones, segment->phone),
                           convert_to_seconds(segment->start), convert_to_seconds(segment->end)};
        word->phone_count++;
        log_likelihood_ratio += segment->log_likelihood_ratio;
        frame_count += segment->end - segment->start;
        aligned_word_count += segment->word_index != last_word;
        last_word = segment->word_index;
    }
    word->kind = SENONE_WORD_SPOKEN;
    word->start = convert_to_seconds(segments[0].start);
    word->end = convert_to_seconds(segments[segment_count - 1].end);
    word->confidence = compute_confidence(log_likelihood_ratio, frame_count)
                       * (float)aligned_word_count / (float)word_count;
}

static senone_word make_untranscribed_word(const sn_aligned_segment *segment)
{
    return (senone_word){.word = "",
                         .start = convert_to_seconds(segment->start),
                         .end = convert_to_seconds(segment->end),
                         .kind = SENONE_WORD_UNWRITTEN};
}

bool sn_tokenized_transcript_assign_times(sn_tokenized_transcript *transcript,
                                          const sn_lexicon *lexicon,
                                          const sn_aligned_segment *segments, size_t segment_count)
{
    size_t untranscribed_count = 0;
    for (size_t i = 0; i < segment_count; i++)
        untranscribed_count += sn_is_untranscribed(&segments[i]);
    transcript->timed_words.count = transcript->phones.count = 0;
    sn_arena_free(&transcript->strings);
    if (!SN_RESERVE(transcript->timed_words, transcript->tokens.count + untranscribed_count)
        || !SN_RESERVE(transcript->phones, segment_count))
        return false;
    size_t position = 0;
    for (size_t i = 0, first_word = 0; i < transcript->tokens.count; i++) {
        const sn_transcript_token *token = &transcript->tokens.items[i];
        size_t end = position;
        for (size_t next = position;
             next < segment_count && segments[next].word_index < token->end_word; next++)
            if (!sn_is_untranscribed(&segments[next]))
                end = next + 1;
        if (end > position && sn_is_untranscribed(&segments[position]))
            transcript->timed_words.items[transcript->timed_words.count++] =
                make_untranscribed_word(&segments[position++]);
        const double previous_end = position ? convert_to_seconds(segments[position - 1].end) : 0;
        senone_word *word = &transcript->timed_words.items[transcript->timed_words.count++];
        *word = (senone_word){.word = sn_arena_copy_string(
                                  &transcript->strings, token->written.text, token->written.length),
                              .start = previous_end,
                              .end = previous_end,
                              .kind = SENONE_WORD_UNSPOKEN};
        if (end > position)
            assign_token_times(transcript, lexicon, segments + position, end - position,
                               token->end_word - (uint32_t)first_word, word);
        position = end;
        first_word = token->end_word;
    }
    if (position < segment_count)
        transcript->timed_words.items[transcript->timed_words.count++] =
            make_untranscribed_word(&segments[position]);
    return !transcript->strings.failed;
}

void sn_tokenized_transcript_free(sn_tokenized_transcript *transcript)
{
    SN_FREE_ARRAYS(&transcript->tokens, &transcript->words, &transcript->timed_words,
                   &transcript->phones);
    sn_arena_free(&transcript->strings);
    *transcript = (sn_tokenized_transcript){};
}
