#include "model/pronounce.h"

#include "text/text_normalizer.h"

typedef struct {
    const sn_lexicon *base_lexicon;
    sn_lexicon g2p_lexicon;
    sn_chars word, phones;
    senone_pronunciation_handler *handler;
    void *context;
} pronunciation_lookup;

static bool predict_oov_pronunciations(pronunciation_lookup *lookup, const sn_g2p *g2p,
                                       const sn_normalized_word *words, size_t word_count,
                                       senone_error *error)
{
    SN_AUTO(sn_symbol_table_free) sn_symbol_table oov_words = {};
    bool ok = sn_symbol_table_add_all(&lookup->g2p_lexicon.phones, &lookup->base_lexicon->phones);
    for (const sn_normalized_word *word = words; ok && word < words + word_count; word++)
        if (sn_symbol_table_find(&lookup->base_lexicon->words, word->key.text, word->key.length)
            == SN_NONE)
            ok = sn_symbol_table_add(&oov_words, word->key.text, word->key.length) != SN_NONE;
    return ok ? sn_g2p_add_oov_words(g2p, &lookup->g2p_lexicon, &oov_words, 1, error)
              : sn_fail_memory(error);
}

static bool format_phones(const sn_lexicon *lexicon, uint32_t pronunciation, sn_chars *names)
{
    const uint8_t *phones = sn_lexicon_get_phones(lexicon, pronunciation);
    names->count = 0;
    for (size_t i = 0; i < lexicon->pronunciations.items[pronunciation].length; i++)
        if ((i > 0 && !sn_chars_append(names, " ", 1))
            || !sn_chars_append(names, sn_symbol_table_get_name(&lexicon->phones, phones[i]),
                                sn_symbol_table_get_length(&lexicon->phones, phones[i])))
            return false;
    return true;
}

static bool report_pronunciations(pronunciation_lookup *lookup, sn_span key)
{
    const bool is_oov =
        sn_symbol_table_find(&lookup->base_lexicon->words, key.text, key.length) == SN_NONE;
    const sn_lexicon *lexicon = is_oov ? &lookup->g2p_lexicon : lookup->base_lexicon;
    const uint32_t word = sn_symbol_table_find(&lexicon->words, key.text, key.length);
    lookup->word.count = 0;
    if (!sn_chars_append(&lookup->word, key.text, key.length))
        return false;
    if (word == SN_NONE) {
        lookup->handler(
            lookup->context,
            &(senone_pronunciation){.word = lookup->word.items, .phones = "", .guessed = true});
        return true;
    }
    for (uint32_t pronunciation_index = lexicon->first_pronunciation.items[word];
         pronunciation_index != SN_NONE;
         pronunciation_index = lexicon->pronunciations.items[pronunciation_index].next) {
        if (!format_phones(lexicon, pronunciation_index, &lookup->phones))
            return false;
        lookup->handler(lookup->context, &(senone_pronunciation){.word = lookup->word.items,
                                                                 .phones = lookup->phones.items,
                                                                 .guessed = is_oov});
    }
    return true;
}

bool sn_pronounce(const sn_search_resource *resource, const char *text,
                  senone_pronunciation_handler *handler, void *context, senone_error *error)
{
    pronunciation_lookup lookup = {
        .base_lexicon = resource->graph->lexicon, .handler = handler, .context = context};
    sn_text_normalizer *normalizer = sn_text_normalizer_open(sn_model_get_language(resource->model),
                                                             &lookup.base_lexicon->words, error);
    if (!normalizer)
        return false;
    const sn_normalized_word *words = nullptr;
    size_t word_count = 0;
    bool ok =
        sn_normalize_text(normalizer, sn_span_from_string(text), &words, &word_count, error)
        && sn_lexicon_init(&lookup.g2p_lexicon, error)
        && predict_oov_pronunciations(&lookup, resource->model->g2p, words, word_count, error);
    for (size_t i = 0; ok && i < word_count; i++)
        ok = words[i].is_annotation || report_pronunciations(&lookup, words[i].key)
             || sn_fail_memory(error);
    sn_text_normalizer_close(normalizer);
    sn_lexicon_free(&lookup.g2p_lexicon);
    SN_FREE_ARRAYS(&lookup.word, &lookup.phones);
    return ok;
}
