/* Mutates containers and recomputes their checksums, so that inputs reach the section loaders. */
#include "support.h"

#include "base/container.h"

#include <string.h>
#include <xxhash.h>

/* As in base/container.c. */
typedef struct {
    uint64_t magic, version_and_order, file_size, section_count, table_checksum;
    sn_section sections[];
} file_header;

static size_t get_section_count(const file_header *header, size_t size)
{
    return size < sizeof *header
               ? 0
               : SN_MIN(header->section_count, (size - sizeof *header) / sizeof(sn_section));
}

static bool is_section_in_bounds(const sn_section *section, size_t size)
{
    return section->offset <= size && section->size <= size - section->offset;
}

const char *fuzz_write_container(const char *path, const uint8_t *data, size_t size)
{
    file_header *header = malloc(size + 1);
    require(header);
    const uint8_t *bytes = memcpy(header, data, size);
    const size_t count = get_section_count(header, size);
    for (sn_section *section = header->sections; section < header->sections + count; section++)
        if (is_section_in_bounds(section, size))
            section->checksum = XXH3_64bits(bytes + section->offset, section->size);
    if (count)
        header->table_checksum = XXH3_64bits(header->sections, count * sizeof(sn_section));
    fuzz_write_file(path, bytes, size);
    free(header);
    return path;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Selects a section uniformly; selecting by size would mutate little except the Gaussians. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    file_header *header = (file_header *)data;
    const size_t count = get_section_count(header, size), selected_index = seed % (count + 2);
    if (count && selected_index == count) {
        const size_t table_end = sizeof *header + count * sizeof(sn_section);
        LLVMFuzzerMutate(data, table_end, table_end);
        return size;
    }
    if (selected_index >= count || !is_section_in_bounds(&header->sections[selected_index], size))
        return LLVMFuzzerMutate(data, size, max_size);
    const sn_section section = header->sections[selected_index];
    if (section.size)
        header->sections[selected_index].size =
            LLVMFuzzerMutate(data + section.offset, section.size, section.size);
    return size;
}

static SN_ARRAY(void *) section_copies;

static const void *copy_to_heap(const void *items, size_t size)
{
    void *copy = nullptr;
    if (items) {
        require(posix_memalign(&copy, 64, size) == 0 && SN_PUSH(section_copies, copy));
        memcpy(copy, items, size);
    }
    return copy;
}

void fuzz_free_sections(void)
{
    while (section_copies.count)
        free(section_copies.items[--section_copies.count]);
}

/* The linker's --wrap redirects the library's section look-ups to these functions. */
extern typeof(sn_container_find_section)
    real_find_section __asm__("__real_sn_container_find_section");
extern typeof(sn_container_find_section)
    find_section_copy __asm__("__wrap_sn_container_find_section");
extern typeof(sn_container_find_exact_section)
    real_find_exact_section __asm__("__real_sn_container_find_exact_section");
extern typeof(sn_container_find_exact_section)
    find_exact_section_copy __asm__("__wrap_sn_container_find_exact_section");

const void *find_section_copy(const sn_container *container, const char *group, const char *part,
                              size_t item_size, size_t *count)
{
    const void *items = real_find_section(container, group, part, item_size, count);
    return copy_to_heap(items, *count * item_size);
}

const void *find_exact_section_copy(const sn_container *container, const char *group,
                                    const char *part, size_t item_size, size_t count)
{
    return copy_to_heap(real_find_exact_section(container, group, part, item_size, count),
                        count * item_size);
}
