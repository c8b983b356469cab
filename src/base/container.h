/* The model file format: named, checksummed arrays that are used in place, without parsing. */
#ifndef SN_BASE_CONTAINER_H
#define SN_BASE_CONTAINER_H

#include "base/error.h"
#include "base/memory.h"

#include <time.h>

enum { SN_FORMAT_VERSION = 1, SN_SECTION_NAME_SIZE = 40 };

/* An entry of the section table. `offset` and `size` are in bytes; `checksum` is XXH3-64. */
typedef struct {
    char name[SN_SECTION_NAME_SIZE]; /* "group.part" */
    uint64_t offset, size, checksum;
} sn_section;

static_assert(sizeof(sn_section) == 64);
static_assert(offsetof(sn_section, name) == 0);
static_assert(offsetof(sn_section, offset) == 40);
static_assert(offsetof(sn_section, size) == 48);
static_assert(offsetof(sn_section, checksum) == 56);

/* Collects sections for writing. Zero-initialize before use. */
typedef struct {
    SN_ARRAY(sn_section) sections;
    SN_ARRAY(const void *) contents;
    sn_arena copies;
    bool has_failed;
} sn_container_writer;

/* Adds the section "group.part". `items` is borrowed until sn_container_write, which also reports
 * any allocation failure here. */
void sn_container_add(sn_container_writer *writer, const char *group, const char *part,
                      const void *items, size_t item_count, size_t item_size);
/* Like sn_container_add, but copies `record`, which must contain no padding bytes. */
void sn_container_add_copy(sn_container_writer *writer, const char *group, const char *part,
                           const void *record, size_t record_size);
/* Writes the sections to `path` atomically. Frees the writer, even on failure. */
[[nodiscard]] bool sn_container_write(sn_container_writer *writer, const char *path,
                                      senone_error *error);

/* The validated, read-only content of a model file. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    const sn_section *sections;
    uint32_t section_count;
    bool is_file_mapped; /* the members below are set only if this is true */
    int descriptor;
    struct timespec modification_time;
} sn_container;

/* Reads `path` into private memory, so that later changes to the file have no effect, and validates
 * its header and every checksum. On failure nothing is left to close. */
[[nodiscard]] bool sn_container_open(sn_container *container, const char *path,
                                     senone_error *error);
/* Like sn_container_open, but maps the file, which is faster and shares memory between processes.
 * If the file is then overwritten in place, the sections change or raise SIGBUS. */
[[nodiscard]] bool sn_container_map(sn_container *container, const char *path, senone_error *error);
/* Returns true if the mapped file has been modified since it was validated. Async-signal-safe. */
bool sn_container_is_modified(const sn_container *container);
/* Releases the content, which invalidates all pointers to its sections. */
void sn_container_close(sn_container *container);

/* Returns the items of section "group.part" and sets `*item_count`, or returns nullptr if it is
 * absent or its size is not a multiple of `item_size`. An invalid file can have valid checksums, so
 * the caller must validate any indices in the items. */
const void *sn_container_find_section(const sn_container *container, const char *group,
                                      const char *part, size_t item_size, size_t *item_count);
/* Like sn_container_find_section, but returns nullptr unless there are `item_count` items. */
const void *sn_container_find_exact_section(const sn_container *container, const char *group,
                                            const char *part, size_t item_size, size_t item_count);

/* Reports invalid data in the sections of `group`, and evaluates to false. */
#define sn_fail_corrupt_model(error, group)                                                        \
    sn_fail(error, SENONE_ERROR_FORMAT,                                                            \
            "the model is corrupt (in \"%s\"); copy or train it again", group)

#endif
