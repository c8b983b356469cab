#include "training/initial_lexicon.h"

#include "lexicon/dictionary.h"

enum { MIN_G2P_TRAINING_WORDS = 500 };

/* Sets `counts` to each word's frequency if it is out of vocabulary, else 0. Returns the OOV rate.
 */
static double count_oov_words(const sn_trainer *trainer, uint32_t *counts)
{
    const sn_training_set *training_set = &trainer->data;
    size_t oov_count = 0, token_count = 0;
    memset(counts, 0, training_set->vocabulary.count * sizeof *counts);
    for (size_t i = 0; i < training_set->tokens.count; i++)
        if (training_set->tokens.items[i] != SN_NONE)
            counts[training_set->tokens.items[i]]++;
    for (uint32_t word = 0; word < training_set->vocabulary.count; word++) {
        const sn_span name =
            sn_span_from_string(sn_symbol_table_get_name(&training_set->vocabulary, word));
        token_count += counts[word];
        if (sn_symbol_table_find(&trainer->model.output.lexicon.words, name.text, name.length)
            != SN_NONE)
            counts[word] = 0;
        oov_count += counts[word];
    }
    return (double)oov_count / (double)token_count;
}

static bool apply_g2p(sn_trainer *trainer, sn_g2p *g2p, senone_error *error)
{
    sn_g2p_free(trainer->model.output.g2p);
    trainer->model.output.g2p = g2p;
    return g2p
           && sn_g2p_add_oov_words(g2p, &trainer->model.output.lexicon, &trainer->data.vocabulary,
                                   trainer->config.thread_count, error);
}

/* G2P trained on few words is worse than a graphemic lexicon, and cannot cover another alphabet. In
 * those cases the graphemes are added to the dictionary's phone set. */
static bool add_oov_pronunciations(sn_trainer *trainer, uint32_t *counts, senone_error *error)
{
    sn_lexicon *lexicon = &trainer->model.output.lexicon;
    const uint32_t dictionary_word_count = lexicon->words.count;
    double oov_rate = count_oov_words(trainer, counts);
    if (dictionary_word_count >= MIN_G2P_TRAINING_WORDS || oov_rate < 0.1) {
        if (!apply_g2p(trainer, sn_g2p_train(lexicon, error), error))
            return false;
        if ((oov_rate = count_oov_words(trainer, counts)) < 0.1)
            return true;
    }
    if (dictionary_word_count > 0)
        sn_warn(trainer->config.observer,
                "the dictionary (%u words) is too small to train G2P for the %.0f%% of tokens that "
                "it lacks, so those words use graphemes as phones",
                dictionary_word_count, 100 * oov_rate);
    sn_g2p *graphemic_g2p =
        sn_g2p_create_graphemic(lexicon, &trainer->data.vocabulary, counts, error);
    if (!graphemic_g2p || lexicon->phones.count <= SN_MAX_PHONES)
        return apply_g2p(trainer, graphemic_g2p, error);
    sn_g2p_free(graphemic_g2p);
    return sn_fail(error, SENONE_ERROR_LIMIT,
                   "the dictionary's phones and the other words' graphemes total %u; expected at "
                   "most %d; give a larger dictionary, or none",
                   lexicon->phones.count, SN_MAX_PHONES);
}

bool sn_build_initial_lexicon(sn_training_run *run, const senone_train_options *options,
                              uint32_t *dictionary_word_count, senone_error *error)
{
    sn_trainer *trainer = &run->trainer;
    sn_lexicon *lexicon = &trainer->model.output.lexicon;
    const sn_dictionary_options dictionary_options = {
        .encoding = options->dictionary_encoding ? options->dictionary_encoding : options->encoding,
        .language = options->language};
    if (!sn_lexicon_init(lexicon, error)
        || (options->dictionary
            && !sn_dictionary_read(lexicon, options->dictionary, &dictionary_options, error))
        || !sn_normalize_training_transcripts(run, options->language, error))
        return false;
    *dictionary_word_count = lexicon->words.count;
    uint32_t *counts = calloc(trainer->data.vocabulary.count, sizeof *counts);
    const bool ok = counts ? add_oov_pronunciations(trainer, counts, error) : sn_fail_memory(error);
    free(counts);
    run->summary.spelled_words =
        options->dictionary ? lexicon->words.count - *dictionary_word_count : 0;
    return ok && sn_training_set_look_up_words(&trainer->data, lexicon, error);
}
