#include "training/training_set.h"

#include "text/text_normalizer.h"

#include <stdarg.h>

static int compare_utterances(const void *first, const void *second)
{
    const sn_training_utterance *a = first, *b = second;
    if (a->speaker != b->speaker)
        return a->speaker < b->speaker ? -1 : 1;
    return (a->corpus_entry > b->corpus_entry) - (a->corpus_entry < b->corpus_entry);
}

/* An utterance without a speaker label gets a speaker id of its own. */
static bool assign_speaker_ids(sn_training_set *training_set, const sn_corpus *corpus)
{
    sn_symbol_table names = {};
    uint32_t *speaker_ids = calloc(corpus->utterances.count + 1, sizeof *speaker_ids);
    bool ok = speaker_ids != nullptr;
    for (size_t i = 0; ok && i < corpus->utterances.count; i++) {
        const sn_utterance *utterance = &corpus->utterances.items[i];
        const uint32_t name_count = names.count;
        uint32_t speaker = training_set->speaker_count;
        if (utterance->speaker) {
            const uint32_t name =
                sn_symbol_table_add(&names, utterance->speaker, strlen(utterance->speaker));
            if (!(ok = name != SN_NONE))
                break;
            speaker = speaker_ids[name] = name < name_count ? speaker_ids[name] : speaker;
        }
        training_set->speaker_count += speaker == training_set->speaker_count;
        ok = SN_PUSH(training_set->utterances,
                     (sn_training_utterance){.corpus_entry = utterance, .speaker = speaker});
    }
    if (ok && training_set->utterances.count)
        qsort(training_set->utterances.items, training_set->utterances.count,
              sizeof(sn_training_utterance), compare_utterances);
    sn_symbol_table_free(&names);
    free(speaker_ids);
    return ok;
}

static bool tokenize_transcript(sn_training_set *training_set, sn_training_utterance *utterance,
                                sn_text_normalizer *normalizer, senone_error *error)
{
    const sn_normalized_word *words;
    size_t count = 0;
    senone_error failure;
    if (!sn_normalize_text(normalizer, sn_span_from_string(utterance->corpus_entry->text), &words,
                           &count, &failure)) {
        if (failure.status == SENONE_ERROR_MEMORY)
            return sn_fail_memory(error);
        sn_drop_utterance(training_set, utterance, "%s", failure.message);
        count = 0;
    }
    utterance->first_word = (uint32_t)training_set->tokens.count;
    for (size_t i = 0; i < count; i++) {
        if (words[i].is_annotation) /* modelled by the silence phone */
            continue;
        const uint32_t word =
            sn_symbol_table_add(&training_set->vocabulary, words[i].key.text, words[i].key.length);
        if (word == SN_NONE || !SN_PUSH(training_set->tokens, word))
            return sn_fail_memory(error);
        utterance->word_count++;
    }
    if (utterance->word_count > 0)
        return SN_PUSH(training_set->tokens, SN_NONE) || sn_fail_memory(error);
    sn_drop_utterance(training_set, utterance, "its transcript has no words");
    return true;
}

bool sn_training_set_init(sn_training_set *training_set, const sn_corpus *corpus,
                          const char *language, const sn_symbol_table *known_words,
                          senone_error *error)
{
    *training_set = (sn_training_set){.vtlp_variant_count = 1};
    if (!assign_speaker_ids(training_set, corpus))
        return sn_fail_memory(error);
    sn_text_normalizer *normalizer = sn_text_normalizer_open(language, known_words, error);
    bool ok = normalizer != nullptr;
    for (size_t i = 0; ok && i < training_set->utterances.count; i++)
        ok = tokenize_transcript(training_set, &training_set->utterances.items[i], normalizer,
                                 error);
    training_set->has_unverbalized_digits =
        ok && sn_text_normalizer_has_unverbalized_digits(normalizer);
    sn_text_normalizer_close(normalizer);
    return ok;
}

bool sn_training_set_look_up_words(sn_training_set *training_set, const sn_lexicon *lexicon,
                                   senone_error *error)
{
    if (!SN_RESERVE(training_set->lexicon_words, training_set->tokens.count))
        return sn_fail_memory(error);
    training_set->lexicon_words.count = training_set->tokens.count;
    for (size_t i = 0; i < training_set->utterances.count; i++) {
        sn_training_utterance *utterance = &training_set->utterances.items[i];
        for (size_t w = utterance->first_word; w < utterance->first_word + utterance->word_count;
             w++) {
            const sn_span word = sn_span_from_string(
                sn_symbol_table_get_name(&training_set->vocabulary, training_set->tokens.items[w]));
            training_set->lexicon_words.items[w] =
                sn_symbol_table_find(&lexicon->words, word.text, word.length);
            if (training_set->lexicon_words.items[w] == SN_NONE)
                sn_drop_utterance(training_set, utterance,
                                  "\"%.*s\" has no pronunciation; add it to the dictionary",
                                  SN_QUOTE(word));
        }
    }
    return true;
}

bool sn_training_set_get_lm_text(const sn_training_set *training_set, sn_lm_text *text,
                                 senone_error *error)
{
    sn_indices *tokens = &text->tokens;
    if (!sn_symbol_table_add_all(&text->words, &training_set->vocabulary)
        || !SN_RESERVE(*tokens, training_set->tokens.count + 1))
        return sn_fail_memory(error);
    for (const sn_training_utterance *utterance = training_set->utterances.items;
         utterance < training_set->utterances.items + training_set->utterances.count; utterance++) {
        if (utterance->is_held_out || utterance->word_count == 0)
            continue;
        memcpy(tokens->items + tokens->count, training_set->tokens.items + utterance->first_word,
               (utterance->word_count + 1) * sizeof *tokens->items);
        tokens->count += utterance->word_count + 1;
    }
    return true;
}

void sn_drop_utterance(sn_training_set *training_set, sn_training_utterance *utterance,
                       const char *format, ...)
{
    if (utterance->drop_reason)
        return;
    senone_error reason;
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start
    vsnprintf(reason.message, sizeof reason.message, format, arguments);
    va_end(arguments);
    const char *drop_reason =
        sn_arena_copy_string(&training_set->arena, reason.message, strlen(reason.message));
    utterance->drop_reason = drop_reason ? drop_reason : "out of memory";
    utterance->alignment.phones.count = 0;
}

void sn_drop_mismatched_utterance(sn_training_set *training_set, sn_training_utterance *utterance)
{
    sn_drop_utterance(training_set, utterance, "its transcript does not fit its audio");
}

/* Returns the size in bytes of the alignments and transforms. If `bytes` is not nullptr, also
 * assigns their storage from it. */
static size_t assign_storage(sn_training_set *training_set, uint8_t *bytes)
{
    size_t byte_count = 0;
    for (size_t i = 0, speaker = SIZE_MAX; i < training_set->utterances.count; i++) {
        sn_training_utterance *utterance = &training_set->utterances.items[i];
        if (utterance->drop_reason || utterance->is_remote)
            continue;
        for (uint32_t variant = 0;
             utterance->speaker != speaker && variant < sn_get_variant_count(training_set);
             variant++, byte_count += sizeof(sn_affine))
            sn_get_speaker_variant(training_set, utterance->speaker, variant)->transform_storage =
                bytes ? (void *)(bytes + byte_count) : nullptr;
        speaker = utterance->speaker;
        utterance->alignment.phones.items = bytes ? (void *)(bytes + byte_count) : nullptr;
        utterance->alignment.phones.capacity = utterance->frame_count / SN_HMM_STATES;
        byte_count += utterance->alignment.phones.capacity * sizeof(sn_aligned_phone);
    }
    return byte_count;
}

bool sn_training_set_reserve_storage(sn_training_set *training_set, uint64_t max_memory_bytes,
                                     senone_error *error)
{
    const size_t size = assign_storage(training_set, nullptr);
    if (!sn_spill_buffer_open(&training_set->spill_buffer, size + 1, size > max_memory_bytes,
                              error))
        return false;
    assign_storage(training_set, training_set->spill_buffer.bytes);
    return true;
}

size_t sn_count_training_frames(const sn_training_set *training_set)
{
    size_t frame_count = 0;
    for (size_t i = 0; i < training_set->utterances.count; i++)
        if (!training_set->utterances.items[i].drop_reason
            && !training_set->utterances.items[i].is_held_out)
            frame_count += training_set->utterances.items[i].frame_count;
    return frame_count;
}

void sn_training_set_free(sn_training_set *training_set)
{
    sn_spill_buffer_close(&training_set->spill_buffer);
    if (training_set->feature_cache)
        fclose(training_set->feature_cache);
    SN_FREE_ARRAYS(&training_set->utterances, &training_set->tokens, &training_set->lexicon_words);
    sn_symbol_table_free(&training_set->vocabulary);
    sn_arena_free(&training_set->arena);
}
