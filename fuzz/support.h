/* Helpers for the fuzz targets, which run in a temporary directory where fuzz/seed.sh has created
 * the other files that they read. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include "base/memory.h"

#include <senone/common.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Prints the failed `condition` and its location, and aborts. */
[[noreturn]] void fuzz_report_failure(const char *condition, const char *file, int line);
#define require(condition)                                                                         \
    ((condition) ? (void)0 : fuzz_report_failure(#condition, __FILE__, __LINE__))

/* Writes `size` bytes to `path`, and returns `path`. */
const char *fuzz_write_file(const char *path, const void *bytes, size_t size);
/* Writes all but the first byte of `data` to the path that this byte, a digit, selects. Returns the
 * index of that path. */
size_t fuzz_write_selected_file(const char *const *paths, size_t path_count, const uint8_t *data,
                                size_t size);
/* Returns a shared stream that discards its output; do not close it. */
FILE *fuzz_get_null_stream(void);
/* Asserts that a failed call has set the status and message of `error`. */
void fuzz_check_error(const senone_error *error);

/* In sections.c: writes a model or factored LM with recomputed checksums, and returns `path`. Each
 * section that is then loaded is a heap copy, so that ASan detects out-of-bounds reads. */
const char *fuzz_write_container(const char *path, const uint8_t *data, size_t size);
/* Frees those copies. */
void fuzz_free_sections(void);

#endif
