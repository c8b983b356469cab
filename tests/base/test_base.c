#include "support/support.h"

#include "base/index_map.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/symbol_table.h"
#include "base/temporary_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void test_temporary_file_is_readable_and_has_no_name(void **state)
{
    (void)state;
    test_write("temporary/other", "");
    const int descriptor = sn_open_temporary_file(test_get_path("temporary"));
    require(descriptor >= 0);
    char actual[4] = {};
    assert_int_equal(write(descriptor, "abc", 3), 3);
    assert_int_equal(pread(descriptor, actual, 3, 0), 3);
    assert_string_equal(actual, "abc");
    assert_string_equal(test_run("ls -A temporary").out, "other\n");
    close(descriptor);

    assert_int_equal(sn_open_temporary_file(test_get_path("missing")), -1);
    assert_int_equal(errno, ENOENT);
}

static void test_index_map_matches_reference_array(void **state)
{
    (void)state;
    sn_index_map map = {};
    sn_random random = {2};
    for (int iteration = 0; iteration < 3; iteration++) {
        uint32_t expected[500];
        memset(expected, 0xff, sizeof expected);
        sn_index_map_clear(&map);
        for (uint32_t i = 0; i < 1000; i++) {
            const uint64_t key = sn_random_below(&random, SN_COUNT(expected));
            assert_int_equal(sn_index_map_find(&map, key << 40), expected[key]);
            uint32_t *value = sn_index_map_find_or_insert(&map, key << 40);
            require(value);
            *value = expected[key] = i;
        }
    }
    sn_index_map_free(&map);
}

static void test_container_round_trips_and_detects_corruption(void **state)
{
    (void)state;
    senone_error error;
    sn_symbol_table names = {}, mapped;
    for (uint32_t i = 0; i < 100; i++)
        assert_int_equal(sn_symbol_table_add(&names, test_format("%03u", i % 40), 3), i % 40);
    sn_container_writer writer = {};
    sn_symbol_table_store(&names, &writer, "names");
    assert_ok(sn_container_write(&writer, test_get_path("box"), &error), error);
    sn_symbol_table_free(&names);

    sn_container container, corrupt_container;
    assert_ok(sn_container_open(&container, test_get_path("box"), &error), error);
    assert_ok(sn_symbol_table_load_mapped(&mapped, &container, "names", &error), error);
    assert_int_equal(sn_symbol_table_find(&mapped, "017", 3), 17);
    assert_int_equal(sn_symbol_table_find(&mapped, "040", 3), SN_NONE);
    char *bytes = (char *)test_read(test_get_path("box"), nullptr);
    for (size_t offset = container.sections[2].offset; offset < container.size; offset += 7) {
        bytes[offset] ^= 1;
        assert_false(sn_container_open(&corrupt_container,
                                       test_write_bytes("bad", bytes, container.size), &error));
        bytes[offset] ^= 1;
    }
    assert_false(sn_container_open(&corrupt_container,
                                   test_write_bytes("bad", bytes, container.size - 1), &error));
    assert_contains(error.message, "truncated");
    sn_container_close(&container);
}

static void test_discarded_output_preserves_existing_file(void **state)
{
    (void)state;
    senone_error error;
    const char *path = test_write("out/result", "old");
    senone_output *output = senone_output_open(path, &error);
    assert_ok(output, error);
    fputs("new", senone_output_stream(output));
    senone_output_discard(output);
    assert_string_equal(test_run("ls out; cat out/result").out, "result\nold");
    assert_false(senone_output_differs(path, test_get_path("out/../out/result"), &error));
}

static bool fail_from_index_70(void *context, size_t index, uint32_t worker_index,
                               senone_error *error)
{
    (void)context, (void)worker_index;
    return index < 70 || sn_fail(error, SENONE_ERROR_IO, "task %zu", index);
}

static bool count_in_order(void *context, size_t index, uint32_t worker_index, senone_error *error)
{
    (void)worker_index, (void)error;
    size_t *next_index = context;
    *next_index += index == *next_index ? 1 : 1000;
    return true;
}

static void test_parallel_ordered_finishes_in_order_until_first_failure(void **state)
{
    (void)state;
    senone_error error;
    size_t next_index = 0;
    assert_false(
        sn_parallel_ordered(100, 4, fail_from_index_70, count_in_order, &next_index, &error));
    assert_int_equal(next_index, 70);
    assert_string_equal(error.message, "task 70");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_temporary_file_is_readable_and_has_no_name),
        cmocka_unit_test(test_index_map_matches_reference_array),
        cmocka_unit_test(test_container_round_trips_and_detects_corruption),
        cmocka_unit_test(test_discarded_output_preserves_existing_file),
        cmocka_unit_test(test_parallel_ordered_finishes_in_order_until_first_failure),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
