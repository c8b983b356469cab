#include "base/random.h"
#include "lexicon/g2p/digraphs.h"
#include "lexicon/prune.h"
#include "lexicon_support.h"

static sn_symbol_table parse_words(const char *text)
{
    sn_symbol_table words = {};
    for (sn_span rest = sn_span_from_string(text), word; sn_read_field(&rest, &word);)
        require(sn_symbol_table_add(&words, word.text, word.length) != SN_NONE);
    return words;
}

static const char *predict_pronunciation(const sn_g2p *g2p, sn_lexicon *lexicon, const char *word)
{
    senone_error error;
    sn_symbol_table words = parse_words(word);
    assert_ok(sn_g2p_add_oov_words(g2p, lexicon, &words, 1, &error), error);
    sn_symbol_table_free(&words);
    return format_pronunciations(lexicon, word);
}

static sn_g2p *train_g2p(const sn_lexicon *lexicon)
{
    senone_error error;
    sn_g2p *g2p = sn_g2p_train(lexicon, &error);
    assert_ok(g2p, error);
    return g2p;
}

/* A language with a digraph, a letter of two phones, a soft c and a silent final e. */
static const char *get_ground_truth_phones(const char *word)
{
    const char *phones = "";
    for (const char *cursor = word; *cursor; cursor++) {
        const char default_phone[] = {(char)(*cursor - 'a' + 'A'), '\0'}, *phone = default_phone;
        if (cursor[0] == 's' && cursor[1] == 'h')
            phone = "SH";
        else if (*cursor == 'x')
            phone = "K S";
        else if (*cursor == 'c')
            phone = cursor[1] == 'i' ? "S" : "K";
        else if (*cursor == 'h' || (*cursor == 'e' && !cursor[1]))
            continue;
        phones = test_format("%s%s%s", phones, *phones ? " " : "", phone);
    }
    return phones;
}

static const char *generate_word(sn_random *random)
{
    static const char *const onsets[] = {"b", "c", "s", "sh", "x", "t", "k", "st", "m"};
    const char *word = "";
    for (uint32_t remaining_count = 2 + sn_random_below(random, 3); remaining_count > 0;
         remaining_count--) {
        const char *onset = onsets[sn_random_below(random, SN_COUNT(onsets))];
        word = test_format("%s%s%c", word, onset, "aeiou"[sn_random_below(random, 5)]);
    }
    return word;
}

static sn_lexicon generate_lexicon(sn_random *random, int word_count)
{
    SN_AUTO_ARRAY sn_chars text = {};
    for (int i = 0; i < word_count; i++) {
        const char *word = generate_word(random);
        const char *line = test_format("%s %s\n", word, get_ground_truth_phones(word));
        require(sn_chars_append(&text, line, strlen(line)));
    }
    const sn_lexicon lexicon = parse_lexicon(text.items);
    return lexicon;
}

static void test_g2p_recovers_synthetic_rules_at_any_thread_count(void **state)
{
    (void)state;
    sn_random random = {1};
    sn_lexicon lexicon = generate_lexicon(&random, 2000), threaded;
    sn_g2p *g2p = train_g2p(&lexicon);
    sn_symbol_table words = {};
    senone_error error;
    while (words.count < 500) {
        const char *word = generate_word(&random);
        require(sn_symbol_table_add(&words, word, strlen(word)) != SN_NONE);
    }
    assert_ok(sn_lexicon_copy(&threaded, &lexicon, &error), error);
    assert_ok(sn_g2p_add_oov_words(g2p, &lexicon, &words, 1, &error), error);
    assert_ok(sn_g2p_add_oov_words(g2p, &threaded, &words, 3, &error), error);
    for (uint32_t i = 0; i < words.count; i++)
        assert_string_equal(format_pronunciations(&lexicon, sn_symbol_table_get_name(&words, i)),
                            get_ground_truth_phones(sn_symbol_table_get_name(&words, i)));
    assert_int_equal(lexicon.phone_ids.count, threaded.phone_ids.count);
    assert_memory_equal(lexicon.phone_ids.items, threaded.phone_ids.items, lexicon.phone_ids.count);
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "bäshømí"), "B A SH O M I");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "ba-ж-to"), "B A T O");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "e"),
                        "E"); /* a pronunciation is never empty */
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "жук"), "");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, test_format("%0300d", 0)), "");
    sn_symbol_table_free(&words);
    sn_g2p_free(g2p);
    sn_lexicon_free(&threaded);
    sn_lexicon_free(&lexicon);
}

static void assert_prediction(const char *dictionary, const char *word, const char *expected)
{
    sn_lexicon lexicon = parse_lexicon(dictionary);
    sn_g2p *g2p = train_g2p(&lexicon);
    assert_string_equal(predict_pronunciation(g2p, &lexicon, word), expected);
    sn_g2p_free(g2p);
    sn_lexicon_free(&lexicon);
}

static void test_g2p_trains_on_tiny_dictionaries_in_any_script(void **state)
{
    (void)state;
    assert_prediction("cat K AE T\ndog D AA G\nsit S IH T\n", "tags", "T AE G S");
    assert_prediction("кот k o t\nдом d o m\nмак m a k\n", "мода", "m o d a");
    assert_prediction("中国 zh ong g uo\n中文 zh ong w en\n国人 g uo r en\n", "文人", "w en r en");
    assert_prediction("가나 g a n a\n모 m o\n", "노마", "n o m a");
    assert_prediction("w D AH B AH L Y UW\n", "ww", ""); /* no entry can be aligned */
    assert_prediction("o'k O K\n", "'", "");
}

static void test_g2p_trained_on_an4_predicts_regular_words(void **state)
{
    (void)state;
    const char *dictionary =
        test_read(test_require_shared_path("data/an4/etc/an4.dic"), &(size_t){});
    assert_prediction(dictionary, "nineteenth", "N AY N T IY N TH");
    assert_prediction(dictionary, "tops", "T AA P S");
}

static sn_g2p *create_graphemic_g2p(sn_lexicon *lexicon, const char *text,
                                    uint32_t frequent_word_count)
{
    sn_symbol_table words = parse_words(text);
    uint32_t *counts = calloc(words.count + 1, sizeof *counts);
    senone_error error;
    require(counts);
    for (uint32_t i = 0; i < words.count; i++)
        counts[i] = i < frequent_word_count ? 10000 : 1;
    assert_ok(sn_lexicon_init(lexicon, &error), error);
    sn_g2p *g2p = sn_g2p_create_graphemic(lexicon, &words, counts, &error);
    assert_ok(g2p, error);
    sn_symbol_table_free(&words);
    free(counts);
    return g2p;
}

static void test_graphemic_phones_fall_back_for_rare_clusters(void **state)
{
    (void)state;
    sn_lexicon lexicon;
    sn_g2p *g2p = create_graphemic_g2p(&lexicon, "ọ̀rọ̀ má ma k'o-s. rä ж", 4);
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "mọ̀rá"), "m ọ̀ r á");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "s'a-k."), "s ' a k");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "räßõ"), "r a s s o");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "жaю"), "<other> a <other>");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "'-"), "");
    sn_g2p_free(g2p);
    sn_lexicon_free(&lexicon);

    g2p = create_graphemic_g2p(&lexicon, "yes no", 0); /* equal counts, so no cluster is rare */
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "nosy-z"), "n o s y");
    assert_int_equal(lexicon.phones.count, 6);
    sn_g2p_free(g2p);
    sn_lexicon_free(&lexicon);
}

static uint8_t find_phone(const sn_lexicon *lexicon, const char *name)
{
    return (uint8_t)sn_symbol_table_find(&lexicon->phones, name, strlen(name));
}

static void test_digraphs_merge_in_insertion_order(void **state)
{
    (void)state;
    sn_lexicon lexicon;
    sn_g2p *g2p = create_graphemic_g2p(&lexicon, "eighth kite", 2);
    const struct {
        const char *first, *second;
        bool is_word_final;
    } pairs[] = {{"g", "h", false}, {"h", "t", false}, {"i", "g-h", false}, {"t", "e", true}};
    for (size_t i = 0; i < SN_COUNT(pairs); i++)
        require(sn_digraph_add(&lexicon.phones, (sn_digraph){find_phone(&lexicon, pairs[i].first),
                                                             find_phone(&lexicon, pairs[i].second),
                                                             pairs[i].is_word_final}));
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "tighte"), "t i-g-h t-e.");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "tehtig"), "t e h-t i g");
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "t-e"), "t-e.");
    sn_g2p_free(g2p);
    sn_lexicon_free(&lexicon);
}

static void test_pruning_preserves_pronunciations(void **state)
{
    (void)state;
    sn_random random = {4};
    sn_lexicon lexicon = generate_lexicon(&random, 600), pruned;
    senone_error error;
    const char *extra_path = test_write("more.dict", "bata B A T A\nbeto B E T O\nbatu K I\n"
                                                     "ba'ti B A T I\nbato B A T O\nbato B O\n");
    assert_ok(sn_dictionary_read(&lexicon, extra_path, &(sn_dictionary_options){}, &error), error);
    sn_g2p *g2p = train_g2p(&lexicon);
    sn_symbol_table required_words = parse_words("beto");
    assert_ok(sn_lexicon_prune(&pruned, &lexicon, g2p, &required_words, 2, &error), error);
    assert_true(pruned.words.count < 30);
    assert_string_equal(format_pronunciations(&pruned, "bata"), "");
    assert_string_equal(format_pronunciations(&pruned, "beto"), "B E T O");
    assert_string_equal(format_pronunciations(&pruned, "ba'ti"), "B A T I");
    for (uint32_t word = 0; word < lexicon.words.count; word++) {
        const char *name = sn_symbol_table_get_name(&lexicon.words, word);
        assert_string_equal(predict_pronunciation(g2p, &pruned, name),
                            format_pronunciations(&lexicon, name));
    }
    sn_symbol_table_free(&required_words);
    sn_g2p_free(g2p);
    sn_lexicon_free(&pruned);
    sn_lexicon_free(&lexicon);
}

/* Returns single-character words from the three-byte range of UTF-8. */
static const char *generate_characters(uint32_t first, uint32_t count, uint32_t stride)
{
    const char *text = "";
    for (uint32_t c = first; count-- > 0; c += stride)
        text =
            test_format("%s%c%c%c ", text, 0xe0 | c >> 12, 0x80 | (c >> 6 & 63), 0x80 | (c & 63));
    return text;
}

static void test_large_scripts_fit_phone_set(void **state)
{
    (void)state;
    sn_lexicon lexicon;
    sn_g2p *g2p = create_graphemic_g2p(&lexicon, generate_characters(U'가', 1000, 11), 1000);
    assert_int_equal(lexicon.phones.count, 1 + 19 + 21 + 27); /* silence and the jamo */
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "한"), "\u1112 \u1161 \u11ab");
    sn_g2p_free(g2p);
    sn_lexicon_free(&lexicon);

    g2p = create_graphemic_g2p(&lexicon, generate_characters(U'一', 600, 1), 400);
    assert_int_equal(lexicon.phones.count, SN_MAX_PHONES);
    assert_string_equal(predict_pronunciation(g2p, &lexicon, "一龍"), "一 <other>");
    sn_g2p_free(g2p);
    sn_lexicon_free(&lexicon);
}

static void store_g2p(const sn_g2p *g2p, sn_container *container)
{
    sn_container_writer writer = {};
    senone_error error;
    sn_g2p_store(g2p, &writer);
    assert_ok(sn_container_write(&writer, test_get_path("model"), &error), error);
    assert_ok(sn_container_open(container, test_get_path("model"), &error), error);
}

static void assert_storage_round_trip(sn_g2p *g2p, sn_lexicon *lexicon, const char *expected)
{
    sn_container container, corrupted;
    sn_lexicon copy;
    senone_error error;
    store_g2p(g2p, &container);
    sn_g2p_free(g2p);
    uint8_t *bytes = copy_container_bytes(&corrupted, &container);
    size_t rejected_count = 0;
    for (size_t bit = 8 * container.sections[0].offset; bit < 8 * container.size; bit += 3) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        g2p = sn_g2p_load_mapped(&corrupted, lexicon->phones.count, &error);
        rejected_count += !g2p;
        assert_ok(sn_lexicon_copy(&copy, lexicon, &error), error);
        if (g2p)
            predict_pronunciation(g2p, &copy, "tact");
        for (size_t i = 0; i < copy.phone_ids.count; i++)
            assert_in_range(copy.phone_ids.items[i], 1, copy.phones.count - 1);
        sn_lexicon_free(&copy);
        sn_g2p_free(g2p);
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(rejected_count > 0);
    assert_ok(g2p = sn_g2p_load_mapped(&container, lexicon->phones.count, &error), error);
    assert_string_equal(predict_pronunciation(g2p, lexicon, "tact"), expected);
    free(bytes);
    sn_g2p_free(g2p);
    sn_container_close(&container);
    sn_lexicon_free(lexicon);
}

static void test_stored_g2p_round_trips_and_tolerates_corruption(void **state)
{
    (void)state;
    sn_lexicon lexicon = parse_lexicon("cat K AE T\nact AE K T\n");
    assert_storage_round_trip(train_g2p(&lexicon), &lexicon, "T AE K T");
    assert_storage_round_trip(create_graphemic_g2p(&lexicon, "cat", 1), &lexicon, "t a c t");
    lexicon = parse_lexicon("w D AH B AH L Y UW\n");
    assert_storage_round_trip(train_g2p(&lexicon), &lexicon, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_g2p_recovers_synthetic_rules_at_any_thread_count),
        cmocka_unit_test(test_g2p_trains_on_tiny_dictionaries_in_any_script),
        cmocka_unit_test(test_g2p_trained_on_an4_predicts_regular_words),
        cmocka_unit_test(test_graphemic_phones_fall_back_for_rare_clusters),
        cmocka_unit_test(test_digraphs_merge_in_insertion_order),
        cmocka_unit_test(test_pruning_preserves_pronunciations),
        cmocka_unit_test(test_large_scripts_fit_phone_set),
        cmocka_unit_test(test_stored_g2p_round_trips_and_tolerates_corruption)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
