#include "base/heap.h"

#include <string.h>

void sn_heap_insert(void *items, size_t item_count, size_t item_size, const void *item,
                    sn_heap_comparator *has_priority)
{
    char *bytes = items;
    size_t index = item_count;
    for (; index > 0; index = (index - 1) / 2) {
        const char *parent = bytes + (index - 1) / 2 * item_size;
        if (!has_priority(item, parent))
            break;
        memcpy(bytes + index * item_size, parent, item_size);
    }
    memcpy(bytes + index * item_size, item, item_size);
}

void sn_heap_remove_top(void *items, size_t item_count, size_t item_size, void *top,
                        sn_heap_comparator *has_priority)
{
    assert(item_count > 0);
    char *bytes = items;
    const size_t remaining_count = item_count - 1;
    const char *last = bytes + remaining_count * item_size;
    memcpy(top, bytes, item_size);
    size_t index = 0;
    for (size_t child; (child = 2 * index + 1) < remaining_count; index = child) {
        child += child + 1 < remaining_count
                 && has_priority(bytes + (child + 1) * item_size, bytes + child * item_size);
        if (!has_priority(bytes + child * item_size, last))
            break;
        memcpy(bytes + index * item_size, bytes + child * item_size, item_size);
    }
    memmove(bytes + index * item_size, last,
            item_size); /* the same item if the heap is now empty */
}
