/* The binary heap, checked against a linear search. */
#include "support/support.h"

#include "base/heap.h"
#include "base/random.h"

/* The size is not a power of two, and `checksum` detects a partial copy. */
typedef struct {
    uint32_t cost, id, checksum;
} heap_item;

typedef SN_ARRAY(heap_item) item_array;

static bool has_lower_cost(const void *first, const void *second)
{
    return ((const heap_item *)first)->cost < ((const heap_item *)second)->cost;
}

static heap_item create_item(uint32_t cost, uint32_t id)
{
    return (heap_item){.cost = cost, .id = id, .checksum = ~(cost + id)};
}

/* Asserts that `actual` is an item of minimum cost in `reference`, and removes it. */
static void remove_minimum(item_array *reference, heap_item actual)
{
    size_t index = reference->count;
    for (size_t i = 0; i < reference->count; i++) {
        assert_true(actual.cost <= reference->items[i].cost);
        if (reference->items[i].id == actual.id)
            index = i;
    }
    require(index < reference->count);
    assert_memory_equal(&actual, &reference->items[index], sizeof actual);
    reference->items[index] = reference->items[--reference->count];
}

static void test_pop_returns_items_in_priority_order(void **)
{
    for (uint32_t item_count = 1; item_count <= 18; item_count++) {
        for (int is_descending = 0; is_descending < 2; is_descending++) {
            SN_AUTO_ARRAY item_array heap = {};
            for (uint32_t id = 0; id < item_count; id++) {
                const heap_item item = create_item(is_descending ? item_count - 1 - id : id, id);
                require(SN_HEAP_PUSH(heap, &item, has_lower_cost));
            }
            assert_int_equal(heap.count, item_count);
            for (uint32_t expected = 0; expected < item_count; expected++) {
                heap_item actual;
                SN_HEAP_POP(heap, &actual, has_lower_cost);
                assert_int_equal(actual.cost, expected);
            }
            assert_int_equal(heap.count, 0);
        }
    }
}

/* There are only 20 distinct costs, so ties are frequent. */
static void test_interleaved_operations_match_linear_search(void **)
{
    constexpr uint32_t push_count = 3000;
    SN_AUTO_ARRAY item_array heap = {};
    SN_AUTO_ARRAY item_array reference = {};
    sn_random random = {.state = 1};
    for (uint32_t id = 0; id < push_count || reference.count > 0;) {
        if (id < push_count && (reference.count == 0 || sn_random_below(&random, 5) < 3)) {
            const heap_item item = create_item(sn_random_below(&random, 20), id++);
            require(SN_HEAP_PUSH(heap, &item, has_lower_cost) && SN_PUSH(reference, item));
        } else {
            heap_item actual;
            SN_HEAP_POP(heap, &actual, has_lower_cost);
            remove_minimum(&reference, actual);
        }
        assert_int_equal(heap.count, reference.count);
    }
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pop_returns_items_in_priority_order),
        cmocka_unit_test(test_interleaved_operations_match_linear_search)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
