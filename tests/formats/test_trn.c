#include "formats/trn.h"
#include "support/support.h"

static void test_valid_lines_yield_text_and_id(void **state)
{
    (void)state;
    static const struct {
        const char *line, *expected_text, *expected_id;
    } cases[] = {
        {"a b (u1)", "a b ", "u1"},
        {"(u1)", "", "u1"},
        {"a (b) ( u1 ) ", "a (b) ", "u1"},
        {"<s> a b </s> (u1 -4512)", "a b ", "u1"},
    };
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        sn_span text, id;
        require(sn_trn_parse_line(sn_span_from_string(cases[i].line), &text, &id));
        assert_true(sn_span_equals(text, cases[i].expected_text));
        assert_true(sn_span_equals(id, cases[i].expected_id));
    }
}

static void test_lines_without_id_are_rejected(void **state)
{
    (void)state;
    static const char *const lines[] = {"", "a", "(", ")", "a ()", "(u1) a", "a (b c)", "(u1 2 3)"};
    for (size_t i = 0; i < SN_COUNT(lines); i++) {
        sn_span text, id;
        assert_false(sn_trn_parse_line(sn_span_from_string(lines[i]), &text, &id));
    }
}

static void test_split_accepts_label_with_spaces(void **state)
{
    (void)state;
    sn_span text, label;
    require(sn_trn_split_line(sn_span_from_string("<s> a </s> (take one)"), &text, &label));
    assert_true(sn_span_equals(text, "<s> a </s> "));
    assert_true(sn_span_equals(label, "take one"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_valid_lines_yield_text_and_id),
                                       cmocka_unit_test(test_lines_without_id_are_rejected),
                                       cmocka_unit_test(test_split_accepts_label_with_spaces)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
