/* Compares the bit-parallel aligner with the full dynamic programming table. */
#include "base/random.h"
#include "scoring/edit_distance.h"
#include "support/support.h"

constexpr int MAX_LENGTH = 2500;

static size_t compute_naive_distance(sn_sequence reference, sn_sequence hypothesis)
{
    size_t row[2 * MAX_LENGTH + 1];
    for (size_t j = 0; j <= hypothesis.count; j++)
        row[j] = j;
    for (size_t i = 0; i < reference.count; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= hypothesis.count; j++) {
            const size_t paired = diagonal + (reference.items[i] != hypothesis.items[j - 1]);
            diagonal = row[j];
            row[j] = SN_MIN(paired, SN_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[hypothesis.count];
}

/* Asserts that `edits` transforms `reference` into `hypothesis`, and returns the error count. */
static size_t verify_edits(const sn_edits *edits, sn_sequence reference, sn_sequence hypothesis)
{
    size_t i = 0, j = 0, error_count = 0;
    for (size_t edit_index = 0; edit_index < edits->count; edit_index++) {
        const sn_edit edit = edits->items[edit_index];
        i += edit != SN_EDIT_INSERTION;
        j += edit != SN_EDIT_DELETION;
        require(i <= reference.count && j <= hypothesis.count);
        if (edit <= SN_EDIT_SUBSTITUTION)
            assert_int_equal(edit, reference.items[i - 1] != hypothesis.items[j - 1]);
        error_count += edit != SN_EDIT_CORRECT;
    }
    assert_true(i == reference.count && j == hypothesis.count);
    return error_count;
}

/* Applies random errors, and a rotation that moves the best path far from the diagonal. */
static size_t corrupt_sequence(sn_random *random, sn_sequence reference, uint32_t symbol_count,
                               uint32_t *corrupted)
{
    const double rate = pow(sn_random_uniform(random), 2);
    const uint32_t rotation =
        sn_random_below(random, 2) * sn_random_below(random, (uint32_t)reference.count / 3 + 1);
    const double deletion_rate = rate * sn_random_uniform(random);
    size_t count = 0;
    for (size_t i = 0; i < reference.count; i++) {
        if (sn_random_uniform(random) >= deletion_rate)
            corrupted[count++] = reference.items[(i + rotation) % reference.count];
        if (sn_random_uniform(random) < rate / 2)
            corrupted[count++] = sn_random_below(random, symbol_count);
    }
    return count;
}

static void test_alignments_are_valid_and_minimal(void **state)
{
    (void)state;
    static uint32_t reference_symbols[MAX_LENGTH], hypothesis_symbols[2 * MAX_LENGTH];
    sn_random random = {1};
    sn_edit_aligner aligner = {};
    SN_AUTO_ARRAY sn_edits edits = {};
    for (uint32_t trial = 0; trial < 3000; trial++) {
        const uint32_t symbol_count = 2 + sn_random_below(&random, trial % 3 ? 4 : 300);
        const sn_sequence reference = {reference_symbols,
                                       sn_random_below(&random, trial % 50 ? 200 : MAX_LENGTH)};
        for (size_t i = 0; i < reference.count; i++)
            reference_symbols[i] = sn_random_below(&random, symbol_count);
        const sn_sequence hypothesis = {
            hypothesis_symbols,
            corrupt_sequence(&random, reference, symbol_count, hypothesis_symbols)};
        edits.count = 0;
        require(sn_edit_align(&aligner, reference, hypothesis, symbol_count, &edits));
        assert_int_equal(verify_edits(&edits, reference, hypothesis),
                         compute_naive_distance(reference, hypothesis));
    }
    sn_edit_aligner_free(&aligner);
}

static void test_error_count_accepts_sparse_word_ids(void **state)
{
    (void)state;
    const uint32_t reference_symbols[] = {7, SN_NONE, 4000000000u, 9},
                   hypothesis_symbols[] = {SN_NONE, 4000000000u, 8, 9, 9};
    size_t error_count;
    require(sn_count_word_errors(reference_symbols, 4, hypothesis_symbols, 5, &error_count));
    assert_int_equal(error_count, 3);
    require(sn_count_word_errors(nullptr, 0, hypothesis_symbols, 5, &error_count));
    assert_int_equal(error_count, 5);
    require(sn_count_word_errors(reference_symbols, 4, nullptr, 0, &error_count));
    assert_int_equal(error_count, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_alignments_are_valid_and_minimal),
                                       cmocka_unit_test(test_error_count_accepts_sparse_word_ids)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
