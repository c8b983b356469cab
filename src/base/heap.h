/* A binary heap stored in an SN_ARRAY of any item type. The order in which items of equal priority
 * are removed depends only on the sequence of operations, so results are reproducible. */
#ifndef SN_BASE_HEAP_H
#define SN_BASE_HEAP_H

#include "base/memory.h"

/* Returns true if item `first` has strictly higher priority than item `second`. */
typedef bool sn_heap_comparator(const void *first, const void *second);

/* Copies `item` into the heap of `item_count` items at `items`, which must have capacity for one
 * more. `item` must not point into the heap. */
void sn_heap_insert(void *items, size_t item_count, size_t item_size, const void *item,
                    sn_heap_comparator *has_priority);
/* Moves the highest-priority item of the non-empty heap of `item_count` items to `top`. The first
 * `item_count - 1` items then form the heap. */
void sn_heap_remove_top(void *items, size_t item_count, size_t item_size, void *top,
                        sn_heap_comparator *has_priority);

/* Inserts `*item` into the SN_ARRAY `heap`. Evaluates to false on allocation failure. Both macros
 * evaluate `heap` more than once. */
#define SN_HEAP_PUSH(heap, item, has_priority)                                                     \
    (SN_RESERVE(heap, (heap).count + 1)                                                            \
     && (sn_heap_insert((heap).items, (heap).count++, sizeof *(heap).items, item, has_priority),   \
         true))
/* Moves the highest-priority item of the non-empty SN_ARRAY `heap` to `*top`. */
#define SN_HEAP_POP(heap, top, has_priority)                                                       \
    sn_heap_remove_top((heap).items, (heap).count--, sizeof *(heap).items, top, has_priority)

#endif
