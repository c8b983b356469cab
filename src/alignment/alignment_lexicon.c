#include "alignment/alignment_lexicon.h"

#include "lexicon/dictionary.h"
#include "text/text_normalizer.h"

static bool collect_oov_words(sn_symbol_table *oov_words, sn_text_normalizer *normalizer,
                              const sn_lexicon *lexicon, const char *text, senone_error *error)
{
    const sn_normalized_word *words;
    size_t word_count;
    if (!sn_normalize_text(normalizer, sn_span_from_string(text), &words, &word_count, error))
        return false;
    for (size_t i = 0; i < word_count; i++) {
        const sn_span key = words[i].key;
        if (!words[i].is_annotation
            && sn_symbol_table_find(&lexicon->words, key.text, key.length) == SN_NONE
            && sn_symbol_table_add(oov_words, key.text, key.length) == SN_NONE)
            return sn_fail_memory(error);
    }
    return true;
}

static void warn_unpronounceable_words(const sn_lexicon *lexicon, const sn_symbol_table *oov_words,
                                       size_t g2p_word_count, const senone_observer *observer)
{
    for (uint32_t i = 0; i < oov_words->count; i++) {
        const sn_span word = {sn_symbol_table_get_name(oov_words, i),
                              sn_symbol_table_get_length(oov_words, i)};
        if (sn_symbol_table_find(&lexicon->words, word.text, word.length) == SN_NONE) {
            sn_warn(
                observer,
                "the model cannot pronounce \"%.*s\" (unpronounceable words: %zu), so it is marked "
                "as unspoken; add its pronunciation with --dict",
                SN_QUOTE(word), oov_words->count - g2p_word_count);
            return;
        }
    }
}

bool sn_alignment_lexicon_build(sn_alignment_lexicon *alignment_lexicon,
                                const sn_search_resource *resource, const sn_corpus *corpus,
                                const senone_align_options *options, size_t *g2p_word_count,
                                senone_error *error)
{
    const sn_model *model = resource->model;
    sn_lexicon *lexicon = &alignment_lexicon->lexicon;
    if (!sn_lexicon_copy(lexicon, resource->graph->lexicon, error))
        return false;
    lexicon->has_fixed_phones = true;
    const sn_dictionary_options dictionary_options = {
        .encoding = options->dictionary_encoding ? options->dictionary_encoding : options->encoding,
        .language = sn_model_get_language(model)};
    if (options->dictionary
        && !sn_dictionary_read(lexicon, options->dictionary, &dictionary_options, error))
        return false;
    if (!sn_symbol_table_add_all(&alignment_lexicon->dictionary_words, &lexicon->words))
        return sn_fail_memory(error);
    sn_text_normalizer *normalizer = sn_text_normalizer_open(
        sn_model_get_language(model), &alignment_lexicon->dictionary_words, error);
    sn_symbol_table oov_words = {};
    bool ok = normalizer != nullptr;
    for (size_t i = 0; ok && i < corpus->utterances.count; i++)
        ok = collect_oov_words(&oov_words, normalizer, lexicon, corpus->utterances.items[i].text,
                               error);
    ok = ok && sn_g2p_add_oov_words(model->g2p, lexicon, &oov_words, options->threads, error);
    if (ok) {
        *g2p_word_count = lexicon->words.count - alignment_lexicon->dictionary_words.count;
        warn_unpronounceable_words(lexicon, &oov_words, *g2p_word_count, &options->observer);
    }
    sn_symbol_table_free(&oov_words);
    sn_text_normalizer_close(normalizer);
    return ok;
}

void sn_alignment_lexicon_free(sn_alignment_lexicon *alignment_lexicon)
{
    sn_lexicon_free(&alignment_lexicon->lexicon);
    sn_symbol_table_free(&alignment_lexicon->dictionary_words);
}
