/* A trial allocation, for calls into libraries that crash or hang when an allocation fails. */
#ifndef SN_BASE_ALLOCATION_PROBE_H
#define SN_BASE_ALLOCATION_PROBE_H

#include <stdlib.h>

/* Returns whether `byte_count` bytes can be allocated now. Another thread may still allocate them
 * before the caller does. */
[[nodiscard]] static inline bool sn_can_allocate(size_t byte_count)
{
    void *volatile block = malloc(byte_count); /* volatile, or the compiler removes the call */
    const bool is_allocated = block != nullptr;
    free(block);
    return is_allocated;
}

#endif
