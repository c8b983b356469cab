#include "lexicon/prune.h"

#include "lexicon/g2p/code_points.h"

#include <unicode/uchar.h>

static bool init_with_phone_set(sn_lexicon *empty, const sn_lexicon *source, senone_error *error)
{
    *empty = (sn_lexicon){.silence_cost = source->silence_cost,
                          .no_silence_cost = source->no_silence_cost};
    return sn_symbol_table_add_all(&empty->phones, &source->phones) || sn_fail_memory(error);
}

/* Text normalization looks up words with punctuation or digits in the lexicon, so only alphabetic
 * words are removable. */
static bool is_alphabetic(sn_span word)
{
    sn_code_points code_points;
    sn_decompose_text(word, &code_points);
    for (uint32_t i = 0; i < code_points.count; i++)
        if (!u_isalpha((UChar32)code_points.items[i]))
            return false;
    return true;
}

static bool is_predicted_exactly(const sn_lexicon *source, uint32_t word,
                                 const sn_lexicon *predictions)
{
    const sn_span name = sn_get_symbol_span(&source->words, word);
    const uint32_t predicted_word =
        sn_symbol_table_find(&predictions->words, name.text, name.length);
    if (predicted_word == SN_NONE)
        return false;
    const uint32_t source_index = source->first_pronunciation.items[word],
                   predicted_index = predictions->first_pronunciation.items[predicted_word];
    const sn_pronunciation *pronunciation = &source->pronunciations.items[source_index];
    return pronunciation->next == SN_NONE
           && pronunciation->length == predictions->pronunciations.items[predicted_index].length
           && memcmp(sn_lexicon_get_phones(source, source_index),
                     sn_lexicon_get_phones(predictions, predicted_index), pronunciation->length)
                  == 0;
}

static bool copy_word(sn_lexicon *copy, const sn_lexicon *source, uint32_t word,
                      senone_error *error)
{
    for (uint32_t index = source->first_pronunciation.items[word]; index != SN_NONE;
         index = source->pronunciations.items[index].next) {
        const sn_pronunciation *pronunciation = &source->pronunciations.items[index];
        if (!sn_lexicon_add(copy, sn_get_symbol_span(&source->words, word),
                            sn_lexicon_get_phones(source, index), pronunciation->length,
                            pronunciation->cost, error))
            return false;
        sn_pronunciation *added = &copy->pronunciations.items[copy->pronunciations.count - 1];
        added->silence_cost = pronunciation->silence_cost;
        added->no_silence_cost = pronunciation->no_silence_cost;
    }
    return true;
}

static bool collect_removable_words(sn_symbol_table *removable_words, const sn_lexicon *source,
                                    const sn_symbol_table *required_words, senone_error *error)
{
    for (uint32_t word = 0; word < source->words.count; word++) {
        const sn_span name = sn_get_symbol_span(&source->words, word);
        if (sn_symbol_table_find(required_words, name.text, name.length) == SN_NONE
            && is_alphabetic(name)
            && sn_symbol_table_add(removable_words, name.text, name.length) == SN_NONE)
            return sn_fail_memory(error);
    }
    return true;
}

bool sn_lexicon_prune(sn_lexicon *pruned, const sn_lexicon *source, const sn_g2p *g2p,
                      const sn_symbol_table *required_words, uint32_t thread_count,
                      senone_error *error)
{
    sn_lexicon predictions = {};
    sn_symbol_table removable_words = {};
    bool ok = init_with_phone_set(pruned, source, error)
              && init_with_phone_set(&predictions, source, error)
              && collect_removable_words(&removable_words, source, required_words, error)
              && sn_g2p_add_oov_words(g2p, &predictions, &removable_words, thread_count, error);
    for (uint32_t word = 0; ok && word < source->words.count; word++)
        if (!is_predicted_exactly(source, word, &predictions))
            ok = copy_word(pruned, source, word, error);
    sn_symbol_table_free(&removable_words);
    sn_lexicon_free(&predictions);
    return ok;
}
