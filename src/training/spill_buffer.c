#include "training/spill_buffer.h"

#include "base/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *get_spill_directory(void)
{
    return sn_get_temporary_directory("/var/tmp");
}

static bool fail_spill_io(const char *action, senone_error *error)
{
    return sn_fail(
        error, SENONE_ERROR_IO,
        "cannot %s the training cache in %s: %s; set TMPDIR to a directory with free space", action,
        get_spill_directory(), strerror(errno));
}

FILE *sn_spill_file_open(senone_error *error)
{
    const int descriptor = sn_open_temporary_file(get_spill_directory());
    FILE *file = descriptor < 0 ? nullptr : fdopen(descriptor, "w+b");
    if (!file)
        fail_spill_io("create", error);
    if (descriptor >= 0 && !file)
        close(descriptor);
    return file;
}

bool sn_spill_file_append(FILE *file, const void *bytes, size_t size, uint64_t *offset,
                          senone_error *error)
{
    *offset = (uint64_t)ftello(file);
    return size == 0 || (fwrite(bytes, 1, size, file) == size && fflush(file) == 0)
           || fail_spill_io("write", error);
}

bool sn_spill_file_read(FILE *file, uint64_t offset, void *bytes, size_t size, senone_error *error)
{
    return pread(fileno(file), bytes, size, (off_t)offset) == (ssize_t)size
           || fail_spill_io("read", error);
}

bool sn_spill_buffer_open(sn_spill_buffer *buffer, size_t size, bool is_on_disk,
                          senone_error *error)
{
    FILE *file = nullptr;
    if (is_on_disk && !(file = sn_spill_file_open(error)))
        return false;
    /* Allocate the blocks now: on a full disk, a later write to the mapping would raise SIGBUS. */
    bool ok = !file || (errno = posix_fallocate(fileno(file), 0, (off_t)size)) == 0
              || fail_spill_io("write", error);
    void *bytes =
        ok ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                  file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file ? fileno(file) : -1, 0)
           : MAP_FAILED;
    ok = ok && (bytes != MAP_FAILED || sn_fail_memory(error));
    if (ok)
        *buffer = (sn_spill_buffer){.bytes = bytes, .size = size, .is_on_disk = is_on_disk};
    if (file)
        fclose(file);
    return ok;
}

void sn_spill_buffer_release(const sn_spill_buffer *buffer)
{
    if (buffer->is_on_disk)
        madvise(buffer->bytes, buffer->size, MADV_DONTNEED);
}

void sn_spill_buffer_close(sn_spill_buffer *buffer)
{
    if (buffer->bytes)
        munmap(buffer->bytes, buffer->size);
    *buffer = (sn_spill_buffer){};
}
