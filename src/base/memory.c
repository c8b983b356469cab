#include "base/memory.h"

#include <stdckdint.h>
#include <string.h>

constexpr size_t VECTOR_ALIGNMENT = 64;
constexpr size_t SHARED_BLOCK_SIZE = 1 << 16;

#ifdef __SANITIZE_ADDRESS__
/* One block per allocation, so that AddressSanitizer detects overruns. */
constexpr size_t MAX_SHARED_ALLOCATION = 0;
#else
constexpr size_t MAX_SHARED_ALLOCATION = SHARED_BLOCK_SIZE / 8;
#endif

struct sn_arena_block {
    struct sn_arena_block *next;
};

static size_t compute_padding(const char *address, size_t alignment)
{
    return (size_t)(-(uintptr_t)address & (alignment - 1));
}

static char *add_block(sn_arena *arena, size_t byte_count)
{
    struct sn_arena_block *block =
        byte_count < PTRDIFF_MAX / 2 ? calloc(1, VECTOR_ALIGNMENT + byte_count) : nullptr;
    if (!block) {
        arena->failed = true;
        return nullptr;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    char *space = (char *)(block + 1);
    return space + compute_padding(space, VECTOR_ALIGNMENT);
}

void *sn_arena_alloc(sn_arena *arena, size_t item_count, size_t item_size)
{
    size_t byte_count;
    if (ckd_mul(&byte_count, item_count, item_size))
        byte_count = SIZE_MAX;
    if (byte_count > MAX_SHARED_ALLOCATION)
        return add_block(arena, byte_count);
    const size_t alignment = item_size == 1 && byte_count < VECTOR_ALIGNMENT ? 1
                             : byte_count < VECTOR_ALIGNMENT                 ? alignof(max_align_t)
                                                                             : VECTOR_ALIGNMENT;
    size_t padding = compute_padding(arena->free_space, alignment);
    if (!arena->free_space || padding + byte_count > arena->free_size) {
        char *space = add_block(arena, SHARED_BLOCK_SIZE);
        if (!space)
            return nullptr;
        arena->free_space = space;
        arena->free_size = SHARED_BLOCK_SIZE;
        padding = 0;
    }
    char *result = arena->free_space + padding;
    arena->free_space = result + byte_count;
    arena->free_size -= padding + byte_count;
    return result;
}

void *sn_arena_copy(sn_arena *arena, const void *items, size_t item_count, size_t item_size)
{
    void *copy = sn_arena_alloc(arena, item_count, item_size);
    return copy && item_count ? memcpy(copy, items, item_count * item_size) : copy;
}

char *sn_arena_copy_string(sn_arena *arena, const char *text, size_t length)
{
    char *copy = sn_arena_alloc(arena, length + 1, 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

void sn_arena_free(sn_arena *arena)
{
    struct sn_arena_block *block = arena->blocks;
    *arena = (sn_arena){}; /* reset first: the arena may be stored in one of its own blocks */
    while (block) {
        struct sn_arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void *sn_array_grow(void *items, size_t *capacity, size_t min_capacity, size_t item_size)
{
    const size_t new_capacity = SN_MAX(min_capacity, *capacity + *capacity / 2 + 16);
    void *new_items = reallocarray(items, new_capacity, item_size);
    if (!new_items)
        return items;
    *capacity = new_capacity;
    return new_items;
}

bool sn_chars_append(sn_chars *chars, const char *text, size_t length)
{
    if (!SN_RESERVE(*chars, chars->count + length + 1))
        return false;
    if (length)
        memcpy(chars->items + chars->count, text, length);
    chars->count += length;
    chars->items[chars->count] = '\0';
    return true;
}

void sn_pointer_free(void *pointer)
{
    void *block;
    memcpy((void *)&block, pointer, sizeof block);
    free(block);
}

void sn_array_free(void *array)
{
    sn_pointer_free(array);
    memset(array, 0, sizeof(sn_chars));
}

void sn_arrays_free(void *const *arrays, size_t array_count)
{
    for (size_t i = 0; i < array_count; i++)
        sn_array_free(arrays[i]);
}
