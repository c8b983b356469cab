/* Empty cells in observation files. */
#include "support/support.h"

static const char vector_model[] =
    "{\"states\":1,\"mixtures\":[{\"mean\":[0,0],\"variance\":[1,1]}]}",
                  scalar_model[] = "{\"states\":1,\"mixtures\":[{\"mean\":[0],\"variance\":[1]}]}",
                  symbol_model[] =
                      "{\"states\":1,\"symbols\":[\"dry\",\"damp\"],\"emissions\":[[0.5,0.5]]}";

static test_result decode_observations(const char *model, const char *observations)
{
    test_write("model.json", model);
    test_write("data.csv", observations);
    return test_run("senone hmm decode model.json data.csv");
}

static void test_empty_cell_is_rejected(void **state)
{
    (void)state;
    static const char *const inputs[][3] = {
        {vector_model, "x,y\n1,1\n,\n2,2\n", "data.csv:3: column 1 has no value"},
        {vector_model, "1\t1\n\t\n2\t2\n", "data.csv:2: column 1"},
        {vector_model, "1;;1\n", "data.csv:1: column 2"},
        {scalar_model, "x\n1\n\"\"\n2\n", "data.csv:3: column 1"},
        {scalar_model, "None\n1\n", "data.csv:1: \"None\" is not a number"},
        {symbol_model, "dry,,damp\n", "data.csv:1: column 2"},
        {symbol_model, "dry\t\tdamp\n", "data.csv:1: column 2"},
        {symbol_model, "\"\", dry\n", "data.csv:1: column 1"},
    };
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        const test_result actual = decode_observations(inputs[i][0], inputs[i][1]);
        assert_int_equal(actual.status, 1);
        assert_contains(actual.err, inputs[i][2]);
    }
}

static void test_trailing_empty_cells_are_padding(void **state)
{
    (void)state;
    const test_result expected = decode_observations(symbol_model, "dry damp dry\ndry damp\n");
    assert_int_equal(expected.status, 0);
    assert_string_equal(decode_observations(symbol_model, "dry, \"damp\",dry\ndry,damp,\n").out,
                        expected.out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_empty_cell_is_rejected),
        cmocka_unit_test(test_trailing_empty_cells_are_padding),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
