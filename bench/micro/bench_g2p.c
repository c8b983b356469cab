/* Trains G2P on 90% of a dictionary's words and tests it on the rest: first with a tenth of the
 * training words, then with all of them. */
#include "base/random.h"
#include "bench.h"
#include "lexicon/dictionary.h"
#include "lexicon/g2p.h"

#include <unistd.h>

static void split_lexicon(const sn_lexicon *full_lexicon, uint32_t sampling_stride,
                          sn_lexicon *train, sn_symbol_table *test)
{
    sn_random random = {1};
    check_success(sn_lexicon_init(train, &error)
                  && sn_symbol_table_add_all(&train->phones, &full_lexicon->phones));
    for (uint32_t word = 0; word < full_lexicon->words.count; word++) {
        const sn_span name =
            sn_span_from_string(sn_symbol_table_get_name(&full_lexicon->words, word));
        const uint32_t draw = sn_random_below(&random, 100);
        if (draw < 10)
            check_success(sn_symbol_table_add(test, name.text, name.length) != SN_NONE);
        else if (draw % sampling_stride == 0)
            for (uint32_t pronunciation_index = full_lexicon->first_pronunciation.items[word];
                 pronunciation_index != SN_NONE;
                 pronunciation_index = full_lexicon->pronunciations.items[pronunciation_index].next)
                check_success(sn_lexicon_add(
                    train, name, sn_lexicon_get_phones(full_lexicon, pronunciation_index),
                    full_lexicon->pronunciations.items[pronunciation_index].length, 0, &error));
    }
}

/* A prediction is correct if it equals any of the word's pronunciations in `full_lexicon`. */
static bool is_correct_pronunciation(const sn_lexicon *full_lexicon, const sn_lexicon *predicted,
                                     const char *word)
{
    const uint32_t word_id = sn_symbol_table_find(&predicted->words, word, strlen(word));
    if (word_id == SN_NONE)
        return false;
    const uint32_t prediction_index = predicted->first_pronunciation.items[word_id];
    const size_t length = predicted->pronunciations.items[prediction_index].length;
    uint32_t pronunciation_index =
        full_lexicon->first_pronunciation
            .items[sn_symbol_table_find(&full_lexicon->words, word, strlen(word))];
    for (; pronunciation_index != SN_NONE;
         pronunciation_index = full_lexicon->pronunciations.items[pronunciation_index].next)
        if (full_lexicon->pronunciations.items[pronunciation_index].length == length
            && memcmp(sn_lexicon_get_phones(full_lexicon, pronunciation_index),
                      sn_lexicon_get_phones(predicted, prediction_index), length)
                   == 0)
            return true;
    return false;
}

static void store_model(const sn_lexicon *lexicon, const sn_g2p *g2p, sn_container *container)
{
    char path[] = P_tmpdir "/senone-bench-XXXXXX";
    const int file = mkstemp(path);
    check_success(file >= 0 && close(file) == 0);
    sn_container_writer writer = {};
    sn_lexicon_store(lexicon, &writer);
    sn_g2p_store(g2p, &writer);
    const bool ok =
        sn_container_write(&writer, path, &error) && sn_container_open(container, path, &error);
    unlink(path);
    check_success(ok);
}

static double get_g2p_megabytes(const sn_container *container)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < container->section_count; i++)
        if (strncmp(container->sections[i].name, "speller.", 8) == 0)
            size += container->sections[i].size;
    return (double)size / 1e6;
}

static void measure_g2p(const sn_lexicon *full_lexicon, uint32_t sampling_stride)
{
    sn_lexicon train, mapped;
    sn_symbol_table test = {};
    sn_container container;
    split_lexicon(full_lexicon, sampling_stride, &train, &test);
    get_lap_seconds();
    sn_g2p *g2p = sn_g2p_train(&train, &error);
    check_success(g2p);
    printf("%u words: trained in %.2f s", train.words.count, get_lap_seconds());
    store_model(&train, g2p, &container);
    sn_g2p_free(g2p);
    get_lap_seconds();
    check_success(sn_lexicon_load_mapped(&mapped, &container, &error));
    printf(", lexicon checked in %.2f ms", 1e3 * get_lap_seconds());
    check_success((g2p = sn_g2p_load_mapped(&container, train.phones.count, &error)));
    printf(", G2P model (%.2f MB) in %.2f ms\n", get_g2p_megabytes(&container),
           1e3 * get_lap_seconds());
    check_success(sn_g2p_add_oov_words(g2p, &train, &test, 1, &error));
    const double seconds = get_lap_seconds();
    uint32_t error_count = 0;
    for (uint32_t i = 0; i < test.count; i++)
        error_count +=
            !is_correct_pronunciation(full_lexicon, &train, sn_symbol_table_get_name(&test, i));
    printf("  %u held-out words: %.2f%% word error rate, %.0f words per second\n", test.count,
           100.0 * error_count / test.count, test.count / seconds);
    sn_g2p_free(g2p);
    sn_container_close(&container);
    sn_symbol_table_free(&test);
    sn_lexicon_free(&train);
}

int main(int argc, char **argv)
{
    const char *path =
        argc > 1 ? argv[1] : "/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict";
    sn_lexicon full_lexicon;
    get_lap_seconds();
    check_success(sn_lexicon_init(&full_lexicon, &error)
                  && sn_dictionary_read(&full_lexicon, path, &(sn_dictionary_options){}, &error));
    printf("%zu pronunciations read in %.0f ms\n", full_lexicon.pronunciations.count,
           1e3 * get_lap_seconds());
    measure_g2p(&full_lexicon, 10);
    measure_g2p(&full_lexicon, 1);
    sn_lexicon_free(&full_lexicon);
    return 0;
}
