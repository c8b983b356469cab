/* Conversion between lexicons and text, for tests. */
#ifndef TEST_LEXICON_SUPPORT_H
#define TEST_LEXICON_SUPPORT_H

#include "lexicon/dictionary.h"
#include "support/support.h"

static inline sn_lexicon parse_lexicon(const char *text)
{
    sn_lexicon lexicon;
    senone_error error;
    assert_ok(sn_lexicon_init(&lexicon, &error), error);
    assert_ok(sn_dictionary_read(&lexicon, test_write("words.dict", text),
                                 &(sn_dictionary_options){}, &error),
              error);
    return lexicon;
}

/* Returns "A B / A C" for two pronunciations of `word`, and "" for none. */
static inline const char *format_pronunciations(const sn_lexicon *lexicon, const char *word)
{
    const uint32_t word_id = sn_symbol_table_find(&lexicon->words, word, strlen(word));
    const char *text = "";
    uint32_t index = word_id == SN_NONE ? SN_NONE : lexicon->first_pronunciation.items[word_id];
    for (; index != SN_NONE; index = lexicon->pronunciations.items[index].next)
        for (size_t i = 0; i < lexicon->pronunciations.items[index].length; i++) {
            const char *separator = i ? " " : " / ";
            text = test_format("%s%s%s", text, *text ? separator : "",
                               sn_symbol_table_get_name(&lexicon->phones,
                                                        sn_lexicon_get_phones(lexicon, index)[i]));
        }
    return text;
}

/* Points `copy` at a writable copy of the bytes of `container`, to simulate a malformed file with
 * valid checksums. The caller frees the result. */
static inline uint8_t *copy_container_bytes(sn_container *copy, const sn_container *container)
{
    uint8_t *bytes = malloc(container->size);
    require(bytes);
    *copy = *container;
    copy->bytes = memcpy(bytes, container->bytes, container->size);
    return bytes;
}

#endif
