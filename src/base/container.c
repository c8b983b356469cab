#include "base/container.h"

#include "base/compression.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#ifdef SN_HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

constexpr size_t SECTION_ALIGNMENT = 64;
constexpr uint32_t BYTE_ORDER_MARK = 0x01020304;

/* The CRLF detects corruption by a text-mode transfer. */
static const char magic[8] = {'S', 'E', 'N', 'O', 'N', 'E', '\r', '\n'};

typedef struct {
    char magic[8];
    uint32_t version, byte_order;
    uint64_t file_size, section_count, table_checksum;
} file_header;

static_assert(sizeof(file_header) == 40);
static_assert(offsetof(file_header, magic) == 0);
static_assert(offsetof(file_header, version) == 8);
static_assert(offsetof(file_header, byte_order) == 12);
static_assert(offsetof(file_header, file_size) == 16);
static_assert(offsetof(file_header, section_count) == 24);
static_assert(offsetof(file_header, table_checksum) == 32);

static void format_section_name(char *name, const char *group, const char *part)
{
    memset(name, 0, SN_SECTION_NAME_SIZE);
    snprintf(name, SN_SECTION_NAME_SIZE, "%s.%s", group, part);
}

void sn_container_add(sn_container_writer *writer, const char *group, const char *part,
                      const void *items, size_t item_count, size_t item_size)
{
    sn_section section = {.size = item_count * item_size};
    format_section_name(section.name, group, part);
    if (!SN_PUSH(writer->sections, section) || !SN_PUSH(writer->contents, items))
        writer->has_failed = true;
}

void sn_container_add_copy(sn_container_writer *writer, const char *group, const char *part,
                           const void *record, size_t record_size)
{
    sn_container_add(writer, group, part, sn_arena_copy(&writer->copies, record, 1, record_size), 1,
                     record_size);
}

static void write_sections(sn_container_writer *writer, FILE *stream)
{
    static const char zeros[SECTION_ALIGNMENT];
    sn_section *sections = writer->sections.items;
    const size_t section_count = writer->sections.count,
                 table_size = section_count * sizeof *sections;
    file_header header = {.version = SN_FORMAT_VERSION,
                          .byte_order = BYTE_ORDER_MARK,
                          .file_size = sizeof header + table_size,
                          .section_count = section_count};
    memcpy(header.magic, magic, sizeof magic);
    for (size_t i = 0; i < section_count; i++) {
        sections[i].offset = SN_ROUND_UP(header.file_size, SECTION_ALIGNMENT);
        sections[i].checksum = XXH3_64bits(writer->contents.items[i], sections[i].size);
        header.file_size = sections[i].offset + sections[i].size;
    }
    header.table_checksum = XXH3_64bits(sections, table_size);
    fwrite(&header, sizeof header, 1, stream);
    fwrite(sections, 1, table_size, stream);
    size_t written_size = sizeof header + table_size;
    for (size_t i = 0; i < section_count; i++) {
        fwrite(zeros, 1, sections[i].offset - written_size, stream);
        if (sections[i].size)
            fwrite(writer->contents.items[i], 1, sections[i].size, stream);
        written_size = sections[i].offset + sections[i].size;
    }
}

bool sn_container_write(sn_container_writer *writer, const char *path, senone_error *error)
{
    senone_output *output = nullptr;
    if (writer->has_failed || writer->copies.failed)
        sn_fail_memory(error);
    else if (path && sn_get_path_compression(path) != SN_COMPRESSION_NONE)
        sn_error_set(
            error, SENONE_ERROR_ARGUMENT,
            "cannot write %s: this kind of model cannot be compressed; remove the last extension",
            path);
    else if ((output = senone_output_open(path, error)))
        write_sections(writer, senone_output_stream(output));
    SN_FREE_ARRAYS(&writer->sections, &writer->contents);
    sn_arena_free(&writer->copies);
    *writer = (sn_container_writer){};
    return output && senone_output_commit(output, error);
}

static bool fail_not_a_model(senone_error *error)
{
    return sn_fail(error, SENONE_ERROR_FORMAT,
                   "not a Senone model (create one with `senone train`)");
}

static bool validate_contents(sn_container *container, senone_error *error)
{
    const file_header *header = (const file_header *)container->bytes;
    if (header->byte_order != BYTE_ORDER_MARK)
        return sn_fail(
            error, SENONE_ERROR_FORMAT,
            "the model's byte-order mark is 0x%08x, expected 0x%08x; the file is corrupt "
            "or was written with the other byte order",
            header->byte_order, BYTE_ORDER_MARK);
    if (header->version != SN_FORMAT_VERSION)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "the model has format version %u, expected %d; upgrade Senone",
                       header->version, SN_FORMAT_VERSION);
    if (header->file_size > container->size)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "the model is truncated (%zu of %zu bytes); copy or train it again",
                       container->size, (size_t)header->file_size);
    const sn_section *sections = (const sn_section *)(header + 1);
    if (header->section_count > (container->size - sizeof *header) / sizeof *sections
        || XXH3_64bits(sections, header->section_count * sizeof *sections)
               != header->table_checksum)
        return sn_fail_corrupt_model(error, "header");
    uint64_t previous_end = 0; /* rejecting overlaps bounds the checksum work by the file size */
    for (size_t i = 0; i < header->section_count; i++) {
        const sn_section *section = &sections[i];
        if (section->name[SN_SECTION_NAME_SIZE - 1] || section->offset % SECTION_ALIGNMENT
            || section->offset < previous_end || section->offset > container->size
            || section->size > container->size - section->offset)
            return sn_fail_corrupt_model(error, "header");
        if (XXH3_64bits(container->bytes + section->offset, section->size) != section->checksum)
            return sn_fail_corrupt_model(error, section->name);
        previous_end = section->offset + section->size;
    }
    container->sections = sections;
    container->section_count = (uint32_t)header->section_count;
    return true;
}

static bool fail_to_read(senone_error *error)
{
    return errno == ENOMEM ? sn_fail_memory(error)
                           : sn_fail(error, SENONE_ERROR_IO, "%s", strerror(errno));
}

static bool read_contents(uint8_t *bytes, size_t size, int descriptor, senone_error *error)
{
    madvise(bytes, size, MADV_HUGEPAGE); /* page faults would take most of the time */
    for (size_t offset = 0; offset < size;) {
        const ssize_t read_size = pread(descriptor, bytes + offset, size - offset, (off_t)offset);
        if (read_size < 0)
            return fail_to_read(error);
        if (read_size == 0)
            return sn_fail(error, SENONE_ERROR_IO,
                           "the model was truncated to %zu of %zu bytes while it was read", offset,
                           size);
        offset += (size_t)read_size;
    }
    return mprotect(bytes, size, PROT_READ) == 0 || fail_to_read(error);
}

static bool load_contents(sn_container *container, int descriptor, senone_error *error)
{
    struct stat status;
    file_header header;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)
        || (size_t)status.st_size < sizeof header
        || pread(descriptor, &header, sizeof header, 0) != sizeof header
        || memcmp(header.magic, magic, sizeof magic) != 0)
        return fail_not_a_model(error);
    const size_t size = (size_t)status.st_size;
    void *bytes =
        container->is_file_mapped
            ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0)
            : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return fail_to_read(error);
    container->bytes = bytes;
    container->size = size;
    container->modification_time = status.st_mtim;
    return container->is_file_mapped || read_contents(bytes, size, descriptor, error);
}

static bool open_container(sn_container *container, const char *path, bool should_map,
                           senone_error *error)
{
    *container = (sn_container){};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return sn_fail(error, SENONE_ERROR_IO, "cannot open %s: %s", path, strerror(errno));
    container->is_file_mapped = should_map;
    container->descriptor = descriptor;
    const bool ok =
        load_contents(container, descriptor, error) && validate_contents(container, error);
    if (!should_map)
        close(descriptor);
    if (ok)
        return true;
    sn_container_close(container);
    return sn_fail_with_location(error, "%s: ", path);
}

bool sn_container_open(sn_container *container, const char *path, senone_error *error)
{
    return open_container(container, path, false, error);
}

bool sn_container_map(sn_container *container, const char *path, senone_error *error)
{
    return open_container(container, path, true, error);
}

/* A write updates the modification time before the data. Renaming or deleting changes neither. */
bool sn_container_is_modified(const sn_container *container)
{
    struct stat status;
    return container->is_file_mapped
           && (fstat(container->descriptor, &status) != 0
               || (size_t)status.st_size != container->size
               || status.st_mtim.tv_sec != container->modification_time.tv_sec
               || status.st_mtim.tv_nsec != container->modification_time.tv_nsec);
}

void sn_container_close(sn_container *container)
{
    if (container->bytes)
        munmap((void *)container->bytes, container->size);
    if (container->is_file_mapped)
        close(container->descriptor);
    *container = (sn_container){};
}

const void *sn_container_find_section(const sn_container *container, const char *group,
                                      const char *part, size_t item_size, size_t *item_count)
{
    char name[SN_SECTION_NAME_SIZE];
    format_section_name(name, group, part);
    *item_count = 0;
    for (uint32_t i = 0; i < container->section_count; i++) {
        const sn_section *section = &container->sections[i];
        if (strcmp(section->name, name) == 0 && section->size % item_size == 0) {
            *item_count = section->size / item_size;
            return container->bytes + section->offset;
        }
    }
    return nullptr;
}

const void *sn_container_find_exact_section(const sn_container *container, const char *group,
                                            const char *part, size_t item_size, size_t item_count)
{
    size_t actual_count;
    const void *items = sn_container_find_section(container, group, part, item_size, &actual_count);
    return actual_count == item_count ? items : nullptr;
}
