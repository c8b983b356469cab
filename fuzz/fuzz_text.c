/* Normalizes text with numbers, symbols and annotations, and writes the words in each format. */
#include "support.h"

#include "text/text_normalizer.h"

#include <senone/formats.h>

static void write_words(const sn_normalized_word *normalized_words, size_t word_count,
                        senone_format format)
{
    senone_word *words = calloc(word_count + 1, sizeof *words);
    require(words);
    for (size_t i = 0; i < word_count; i++) {
        const sn_span key = normalized_words[i].key;
        require(key.length > 0 && key.text[key.length] == '\0');
        words[i] = (senone_word){.word = key.text, .start = (double)i, .end = (double)i + 0.5};
    }
    const senone_transcript transcript = {.id = "a", .words = words, .word_count = word_count};
    require(senone_transcript_write(&transcript, format, true, fuzz_get_null_stream(), nullptr));
    free(words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const languages[] = {"en", "fr", "ru", "tr", "yo", "zh", "th"};
    static sn_text_normalizer *normalizers[SN_COUNT(languages)];
    if (size == 0)
        return 0;
    const size_t selected_index = (uint8_t)(data[0] - '0') % SN_COUNT(languages);
    senone_error error;
    require(normalizers[selected_index]
            || (normalizers[selected_index] =
                    sn_text_normalizer_open(languages[selected_index], nullptr, &error)));
    sn_normalized_text result;
    const sn_span text = {(const char *)data + 1, size - 1};
    require(
        sn_normalize_text_with_alternatives(normalizers[selected_index], text, &result, &error));
    for (size_t i = 0; i < result.alternative_count; i++) {
        const sn_spoken_alternative *alternative = &result.alternatives[i];
        require(alternative->word_count > 0 && alternative->keys.length > 0
                && alternative->first_word + alternative->word_count <= result.word_count);
    }
    write_words(result.words, result.word_count,
                (senone_format)(size % (SENONE_FORMAT_TEXTGRID + 1)));
    return 0;
}
