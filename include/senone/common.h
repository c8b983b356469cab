/* Definitions shared by the whole API: errors, progress callbacks and atomic output files. */
#ifndef SENONE_COMMON_H
#define SENONE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
#define SENONE_API extern "C" __attribute__((visibility("default")))
#else
#define SENONE_API __attribute__((visibility("default")))
#endif

typedef enum {
    SENONE_OK,
    SENONE_ERROR_ARGUMENT, /* an argument or option is invalid, regardless of file contents */
    SENONE_ERROR_IO,       /* a file cannot be opened, read or written */
    SENONE_ERROR_FORMAT,   /* a file's content is invalid */
    SENONE_ERROR_LIMIT,    /* the input exceeds a documented limit */
    SENONE_ERROR_MEMORY,
    SENONE_ERROR_CANCELLED
} senone_status;

/* A call that fails returns false or NULL and fills in the caller's error, which may be NULL. */
typedef struct {
    senone_status status;
    char message[1024]; /* one line: file, line, cause and remedy */
} senone_error;

/* Callbacks of a long-running call. Either may be NULL; calls to them never overlap. */
typedef struct {
    /* Reports that `fraction` (0 to 1) of the whole job is complete. Return false to cancel it. */
    bool (*progress)(void *context, const char *stage, double fraction);
    /* Reports a non-fatal problem. `message` is one line, valid during the call. */
    void (*warning)(void *context, const char *message);
    void *context;
} senone_observer;

/* Returns the library's version as a static string. */
SENONE_API const char *senone_version(void);

/* An output that is written to a temporary file and atomically renamed on commit. */
typedef struct senone_output senone_output;

/* Opens an output for `path`; NULL or "-" is standard output. Devices, pipes and files that are
 * already open as a redirection, such as /dev/stdout, are written directly. A path that ends in .gz
 * or .xz is compressed. Returns an output to release with senone_output_commit or
 * senone_output_discard, or NULL on failure. */
SENONE_API senone_output *senone_output_open(const char *path, senone_error *error);
/* Returns the stream of `output`, which owns it. senone_output_commit reports any write error. */
SENONE_API FILE *senone_output_stream(senone_output *output);
/* Flushes `output`, renames it to its path and releases it, even on failure. Returns false if a
 * write or the rename failed. */
SENONE_API bool senone_output_commit(senone_output *output, senone_error *error);
/* Releases `output`, which may be NULL, and leaves an existing file at its path unchanged. */
SENONE_API void senone_output_discard(senone_output *output);
/* Returns true if senone_output_commit wrote the file at `path` and nothing has modified it since.
 * This needs a file system with extended attributes. */
SENONE_API bool senone_output_is_unmodified(const char *path);
/* Returns false, with SENONE_ERROR_ARGUMENT, if `output_path` and `input_path` refer to the same
 * regular file. Either may be NULL. */
SENONE_API bool senone_output_differs(const char *output_path, const char *input_path,
                                      senone_error *error);

#endif
