/* Error, warning and progress reporting. `error` and `observer` may be nullptr everywhere. */
#ifndef SN_BASE_ERROR_H
#define SN_BASE_ERROR_H

#include <senone/common.h>

#include <assert.h>

#define SN_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Sets the status and the formatted single-line message of `error`. */
void sn_error_set(senone_error *error, senone_status status, const char *format, ...) SN_PRINTF(3);
/* Prefixes the message with a source location, such as "list.tsv:14: ". */
void sn_error_prepend(senone_error *error, const char *format, ...) SN_PRINTF(2);
/* Passes a formatted single-line message to the observer's warning callback. */
void sn_warn(const senone_observer *observer, const char *format, ...) SN_PRINTF(2);
/* Reports that `fraction` (0 to 1) of `stage` is complete. Returns false, with `error` set, if the
 * observer cancels. */
[[nodiscard]] bool sn_report_progress(const senone_observer *observer, const char *stage,
                                      double fraction, senone_error *error);

/* A call, unlike a literal, causes no unused-value warning when sn_fail is used as a statement. */
static inline bool sn_false(void)
{
    return false;
}

/* These set `error` and evaluate to false, for `return sn_fail(...)`. They are macros so that
 * compilers and static analyzers see the result. */
#define sn_fail(...) (sn_error_set(__VA_ARGS__), sn_false())
#define sn_fail_with_location(...) (sn_error_prepend(__VA_ARGS__), sn_false())
#define sn_fail_memory(error) sn_fail(error, SENONE_ERROR_MEMORY, "out of memory")

#endif
