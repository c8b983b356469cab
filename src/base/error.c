#include "base/error.h"

#include <stdarg.h>
#include <string.h>

/* Replaces control characters by spaces: messages quote user input, which must not insert line
 * breaks or terminal escape sequences. */
[[gnu::format(printf, 3, 0)]] static void format_line(char *line, size_t capacity,
                                                      const char *format, va_list arguments)
{
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start
    vsnprintf(line, capacity, format, arguments);
    for (; *line; line++)
        if ((unsigned char)*line < ' ' || *line == 0x7f)
            *line = ' ';
}

void sn_error_set(senone_error *error, senone_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    format_line(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void sn_error_prepend(senone_error *error, const char *format, ...)
{
    if (!error)
        return;
    const senone_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    format_line(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    const size_t prefix_length = strlen(error->message);
    const size_t cause_length = strnlen(cause.message, sizeof error->message - prefix_length - 1);
    memcpy(error->message + prefix_length, cause.message, cause_length);
    error->message[prefix_length + cause_length] = '\0';
}

void sn_warn(const senone_observer *observer, const char *format, ...)
{
    if (!observer || !observer->warning)
        return;
    senone_error warning;
    va_list arguments;
    va_start(arguments, format);
    format_line(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    observer->warning(observer->context, warning.message);
}

bool sn_report_progress(const senone_observer *observer, const char *stage, double fraction,
                        senone_error *error)
{
    if (!observer || !observer->progress || observer->progress(observer->context, stage, fraction))
        return true;
    return sn_fail(error, SENONE_ERROR_CANCELLED, "cancelled");
}
