/* Search resources of each kind over one model. */
#include "model/search_resource.h"
#include "support/support.h"

static void test_resources_share_model_and_report_kind(void **state)
{
    (void)state;
    sn_model model;
    senone_error error;
    assert_ok(sn_model_open(&model, TEST_SOURCE_DIR "/tests/fixtures/format-1.senone", &error),
              error);
    const char *dictionary = test_write("a.dict", "heaven\n");
    const char *unigram = test_write("a.arpa", "\\data\\\nngram 1=3\n\\1-grams:\n"
                                               "-99 <s>\n-0.3 </s>\n-0.3 seven\n\\end\\\n");
    const char *grammar =
        test_write("a.gram", "#JSGF V1.0; grammar a; public <a> = seven | six;\n");
    /* A dictionary adds its word to an LM or a word list, but not to a grammar. */
    const struct {
        senone_model_options options;
        sn_search_resource_kind kind;
        uint32_t word_count;
    } cases[] = {
        {{}, SN_SEARCH_RESOURCE_NGRAM_LM, 95},
        {{.dictionary = dictionary}, SN_SEARCH_RESOURCE_NGRAM_LM, 96},
        {{.dictionary = dictionary, .lm = unigram}, SN_SEARCH_RESOURCE_WORD_LIST, 2},
        {{.dictionary = dictionary, .grammar = grammar}, SN_SEARCH_RESOURCE_GRAMMAR, 2},
    };
    sn_search_resource *resources[SN_COUNT(cases)];
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        resources[i] = sn_search_resource_open(&model, &cases[i].options, &error);
        assert_ok(resources[i], error);
    }
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        assert_int_equal(resources[i]->kind, cases[i].kind);
        assert_int_equal(resources[i]->graph->summary.word_count, cases[i].word_count);
        sn_search_resource_close(resources[i]);
    }
    sn_model_close(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_resources_share_model_and_report_kind)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
