/* Reads a pronunciation dictionary and trains G2P on it. */
#include "support.h"

#include "lexicon/dictionary.h"
#include "lexicon/oov.h"

static void check_entries(const sn_lexicon *lexicon)
{
    for (uint32_t pronunciation_index = 0; pronunciation_index < lexicon->pronunciations.count;
         pronunciation_index++) {
        const sn_pronunciation *entry = &lexicon->pronunciations.items[pronunciation_index];
        const uint8_t *phones = sn_lexicon_get_phones(lexicon, pronunciation_index);
        require(entry->word < lexicon->words.count && entry->length > 0);
        for (size_t i = 0; i < entry->length; i++)
            require(phones[i] != SN_SILENCE && phones[i] < lexicon->phones.count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    senone_error error = {};
    sn_lexicon lexicon;
    sn_symbol_table listed_words = {};
    sn_g2p *g2p = nullptr;
    require(sn_lexicon_init(&lexicon, &error));
    /* Phrases without phones are recognized only when words are added to a trained model. */
    lexicon.has_fixed_phones = size % 2;
    for (const char *phone = "ABDEIKT"; lexicon.has_fixed_phones && *phone; phone++)
        require(sn_symbol_table_add(&lexicon.phones, phone, 1) != SN_NONE);
    if (sn_dictionary_read(&lexicon, fuzz_write_file("input.dict", data, size),
                           &(sn_dictionary_options){.listed_words = &listed_words}, &error)
        && (g2p = sn_g2p_train(&lexicon, &error))
        && sn_add_oov_pronunciations(g2p, &lexicon, &listed_words,
                                     &(sn_oov_options){.thread_count = 1}, &error))
        check_entries(&lexicon);
    else
        fuzz_check_error(&error);
    sn_g2p_free(g2p);
    sn_symbol_table_free(&listed_words);
    sn_lexicon_free(&lexicon);
    return 0;
}
