#include "audio/byte_reader.h"

#include "base/memory.h"
#include "base/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16 };

bool sn_byte_reader_open(sn_byte_reader *reader, const char *path, senone_error *error)
{
    const bool is_standard_input = strcmp(path, "-") == 0;
    *reader = (sn_byte_reader){.name = is_standard_input ? "standard input" : path,
                               .is_standard_input = is_standard_input,
                               .size = -1};
    /* Standard input is not duplicated, so that a signal handler can force its end of file. */
    reader->descriptor = is_standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (reader->descriptor < 0 || fstat(reader->descriptor, &status) != 0)
        return sn_fail(error, SENONE_ERROR_IO, "cannot open %s: %s", reader->name,
                       errno == ENOENT ? "no such file" : strerror(errno));
    if (S_ISDIR(status.st_mode))
        return sn_fail(error, SENONE_ERROR_IO, "%s is a directory, not an audio file",
                       reader->name);
    if (S_ISCHR(status.st_mode) && isatty(reader->descriptor))
        return sn_fail(error, SENONE_ERROR_IO,
                       "%s is a terminal; pipe audio to it, or specify a file", reader->name);
    if (S_ISREG(status.st_mode)) {
        reader->file_start = lseek(reader->descriptor, 0, SEEK_CUR);
        reader->size = SN_MAX(status.st_size - reader->file_start, 0);
    }
    reader->window = malloc(SN_BYTE_READER_WINDOW_SIZE);
    return reader->window || sn_fail_memory(error);
}

static int64_t get_window_end(const sn_byte_reader *reader)
{
    return reader->window_start + (int64_t)reader->window_count;
}

static void discard_before(sn_byte_reader *reader, int64_t offset)
{
    const size_t discarded_count =
        (size_t)(SN_MIN(offset, get_window_end(reader)) - reader->window_start);
    reader->window_count -= discarded_count;
    reader->window_start += (int64_t)discarded_count;
    memmove(reader->window, reader->window + discarded_count, reader->window_count);
}

/* Appends the result of one read to the window. Returns false at end of input or on an error. */
static bool extend_window(sn_byte_reader *reader)
{
    unsigned char *destination = reader->window + reader->window_count;
    const size_t capacity = SN_MIN(SN_BYTE_READER_WINDOW_SIZE - reader->window_count, READ_SIZE);
    while (!reader->is_at_end && !reader->read_errno) {
        const ssize_t byte_count = sn_byte_reader_is_pipe(reader)
                                       ? read(reader->descriptor, destination, capacity)
                                       : pread(reader->descriptor, destination, capacity,
                                               reader->file_start + get_window_end(reader));
        if (byte_count >= 0) {
            reader->window_count += (size_t)byte_count;
            reader->is_at_end = byte_count == 0 && sn_byte_reader_is_pipe(reader);
            return byte_count > 0;
        }
        if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = reader->descriptor, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            reader->read_errno = errno;
    }
    return false;
}

size_t sn_byte_reader_peek(sn_byte_reader *reader, int64_t offset, size_t requested_count,
                           const unsigned char **data)
{
    *data = reader->window;
    const bool is_file = !sn_byte_reader_is_pipe(reader);
    if (offset < 0 || (is_file ? offset >= reader->size : offset < reader->window_start))
        return 0;
    if (is_file && (offset < reader->window_start || offset > get_window_end(reader))) {
        reader->window_start = offset;
        reader->window_count = 0;
    }
    while (get_window_end(reader) - offset < (int64_t)requested_count) {
        if (is_file)
            discard_before(reader, offset);
        else if (reader->window_count == SN_BYTE_READER_WINDOW_SIZE)
            discard_before(reader, SN_MAX(offset - SN_BYTE_READER_LOOK_BACK, reader->window_start));
        if (!extend_window(reader))
            break;
    }
    if (offset >= get_window_end(reader))
        return 0;
    *data += offset - reader->window_start;
    return (size_t)(get_window_end(reader) - offset);
}

bool sn_byte_reader_matches(sn_byte_reader *reader, int64_t offset, const char *text)
{
    const unsigned char *data;
    const size_t length = strlen(text);
    return sn_byte_reader_peek(reader, offset, length, &data) >= length
           && memcmp(data, text, length) == 0;
}

uint64_t sn_byte_reader_read_unsigned(sn_byte_reader *reader, int64_t offset, size_t size,
                                      bool is_big_endian)
{
    const unsigned char *data;
    uint64_t value = 0;
    if (sn_byte_reader_peek(reader, offset, size, &data) >= size)
        for (size_t i = 0; i < size; i++)
            value = value << 8 | data[is_big_endian ? i : size - 1 - i];
    return value;
}

int64_t sn_byte_reader_find(sn_byte_reader *reader, int64_t start, int64_t end, const void *pattern,
                            size_t size)
{
    const unsigned char *data;
    for (size_t available_count;
         start < end && (available_count = sn_byte_reader_peek(reader, start, size, &data)) >= size;
         start += (int64_t)(available_count - size + 1)) {
        available_count = SN_MIN(available_count, (size_t)(end - start) + size - 1);
        const unsigned char *match = memmem(data, available_count, pattern, size);
        if (match)
            return start + (match - data);
    }
    return -1;
}

static bool copy_to_descriptor(sn_byte_reader *reader, int64_t *offset, int descriptor)
{
    const unsigned char *data;
    for (size_t byte_count; (byte_count = sn_byte_reader_peek(reader, *offset, 1, &data)) > 0;) {
        const ssize_t written_count = pwrite(descriptor, data, byte_count, *offset);
        if (written_count < 0 && errno != EINTR)
            return false;
        *offset += SN_MAX(written_count, 0);
    }
    return true;
}

static void release_descriptor(const sn_byte_reader *reader)
{
    if (reader->descriptor >= 0
        && !(reader->is_standard_input && reader->descriptor == STDIN_FILENO))
        close(reader->descriptor);
}

bool sn_byte_reader_spool(sn_byte_reader *reader, int64_t offset, senone_error *error)
{
    const char *directory = sn_get_temporary_directory("/tmp");
    const int spool_descriptor = sn_open_temporary_file(directory);
    if (spool_descriptor < 0 || !copy_to_descriptor(reader, &offset, spool_descriptor)) {
        sn_error_set(error, SENONE_ERROR_IO,
                     "cannot copy %s to a temporary file in %s: %s (set TMPDIR, or pipe WAV)",
                     reader->name, directory, strerror(errno));
        if (spool_descriptor >= 0)
            close(spool_descriptor);
        return false;
    }
    release_descriptor(reader);
    reader->descriptor = spool_descriptor;
    reader->size = offset;
    reader->is_at_end = false;
    return sn_byte_reader_check_error(reader, error);
}

bool sn_byte_reader_check_error(const sn_byte_reader *reader, senone_error *error)
{
    return !reader->read_errno
           || sn_fail(error, SENONE_ERROR_IO, "cannot read %s: %s", reader->name,
                      strerror(reader->read_errno));
}

void sn_byte_reader_close(sn_byte_reader *reader)
{
    release_descriptor(reader);
    free(reader->window);
}
