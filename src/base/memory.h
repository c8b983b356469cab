/* Arenas and growable arrays. Zero-initialize both before use. Allocation failure never aborts. */
#ifndef SN_BASE_MEMORY_H
#define SN_BASE_MEMORY_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define SN_NONE UINT32_MAX /* the invalid index */
#define SN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SN_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SN_CLAMP(x, low, high) SN_MIN(SN_MAX(x, low), high)
#define SN_ROUND_UP(x, alignment) (((x) + (alignment) - 1) / (alignment) * (alignment))

/* Owns allocations with a common lifetime. `failed` is sticky, so one check can follow many
 * allocations. */
typedef struct {
    struct sn_arena_block *blocks;
    char *free_space;
    size_t free_size;
    bool failed;
} sn_arena;

/* Returns `item_count` zeroed items that the arena owns, or nullptr on failure only (a count of 0
 * succeeds). Allocations of 64 bytes or more are aligned to 64 bytes. */
[[nodiscard]] void *sn_arena_alloc(sn_arena *arena, size_t item_count, size_t item_size);
/* Like sn_arena_alloc, initialized from `items`. */
[[nodiscard]] void *sn_arena_copy(sn_arena *arena, const void *items, size_t item_count,
                                  size_t item_size);
/* Returns a null-terminated copy of `length` bytes of `text`, or nullptr on failure. */
[[nodiscard]] char *sn_arena_copy_string(sn_arena *arena, const char *text, size_t length);
/* Releases all allocations, and leaves the arena empty and usable. */
void sn_arena_free(sn_arena *arena);

#define SN_NEW(arena, type, count) ((type *)sn_arena_alloc(arena, count, sizeof(type)))

/* A growable array. Zero-initialize before use, and release with SN_AUTO_ARRAY or SN_FREE_ARRAYS.
 */
#define SN_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): `type` is a type name */               \
        size_t count, capacity;                                                                    \
    }

typedef SN_ARRAY(char) sn_chars;
typedef SN_ARRAY(uint32_t) sn_indices;
typedef SN_ARRAY(float) sn_floats;

/* Releases the SN_ARRAY at `array` and leaves it empty. */
void sn_array_free(void *array);
/* Releases the heap block whose address is stored at `pointer`. */
void sn_pointer_free(void *pointer);
/* Calls sn_array_free on each of `array_count` arrays. */
void sn_arrays_free(void *const *arrays, size_t array_count);

/* Attributes that release a local variable when it leaves its scope. The variable must have an
 * initializer. SN_AUTO takes any function whose parameter is a pointer to the variable. */
#define SN_AUTO(free_function) [[gnu::cleanup(free_function)]]
#define SN_AUTO_ARRAY SN_AUTO(sn_array_free)
#ifdef __clang__ /* its analyzer ignores the cleanup attribute, and would report a leak */
#define SN_AUTO_POINTER [[clang::suppress]] SN_AUTO(sn_pointer_free)
#else
#define SN_AUTO_POINTER SN_AUTO(sn_pointer_free)
#endif
#define SN_AUTO_ARENA SN_AUTO(sn_arena_free)

/* Releases arrays that are struct members: SN_FREE_ARRAYS(&search->tokens, &search->exits). */
#define SN_FREE_ARRAYS(...)                                                                        \
    sn_arrays_free((void *const[]){__VA_ARGS__}, SN_COUNT(((void *const[]){__VA_ARGS__})))

/* Reallocates `items` for at least `min_capacity` items and updates `*capacity`. On failure returns
 * `items` with `*capacity` unchanged. */
[[nodiscard]] void *sn_array_grow(void *items, size_t *capacity, size_t min_capacity,
                                  size_t item_size);

/* These evaluate to false if allocation fails, and evaluate their arguments more than once. */
#define SN_RESERVE(array, min_capacity)                                                            \
    ((size_t)(min_capacity) <= (array).capacity                                                    \
     || ((array).items = sn_array_grow((array).items, &(array).capacity, min_capacity,             \
                                       sizeof(typeof((array).items[0])[1])),                       \
         (size_t)(min_capacity) <= (array).capacity))
#define SN_PUSH(array, ...)                                                                        \
    (SN_RESERVE(array, (array).count + 1)                                                          \
     && ((array).items[(array).count] = (__VA_ARGS__), ++(array).count))

/* Appends `length` bytes of `text` and a null terminator, which `count` excludes. Returns false if
 * allocation fails. */
[[nodiscard]] bool sn_chars_append(sn_chars *chars, const char *text, size_t length);

#endif
