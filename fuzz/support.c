#include "support.h"

void fuzz_report_failure(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
    abort();
}

const char *fuzz_write_file(const char *path, const void *bytes, size_t size)
{
    remove(path); /* some file systems flush a file that is truncated and rewritten */
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

size_t fuzz_write_selected_file(const char *const *paths, size_t path_count, const uint8_t *data,
                                size_t size)
{
    const size_t selected_index = size ? (uint8_t)(data[0] - '0') % path_count : 0;
    fuzz_write_file(paths[selected_index], data + (size > 0), size - (size > 0));
    return selected_index;
}

FILE *fuzz_get_null_stream(void)
{
    static FILE *sink;
    require(sink || (sink = fopen("/dev/null", "w")));
    return sink;
}

void fuzz_check_error(const senone_error *error)
{
    require(error->status != SENONE_OK && error->message[0]);
}
