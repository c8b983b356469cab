/* Progress bar and diagnostics on standard error. */
#include "messages.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

void cli_clear_progress_bar(cli_invocation *invocation)
{
    if (invocation->progress_line[0])
        fputs("\r\033[K", stderr);
    invocation->progress_line[0] = '\0';
}

static bool draw_progress_bar(void *context, const char *stage, double fraction)
{
    static const char bar[] = "####################";
    const int width = (int)sizeof bar - 1, percent = (int)(100 * fraction);
    cli_invocation *invocation = context;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    char remaining_time[32], line[sizeof invocation->progress_line];
    cli_format_remaining_time(
        remaining_time, sizeof remaining_time,
        cli_estimate_remaining_time(&invocation->time_estimate, stage, fraction,
                                    (double)now.tv_sec + 1e-9 * (double)now.tv_nsec));
    snprintf(line, sizeof line, "[%-*.*s] %3d%% %s%s", width, width * percent / 100, bar, percent,
             stage, remaining_time);
    if (strcmp(line, invocation->progress_line) == 0)
        return true;
    memcpy(invocation->progress_line, line, sizeof line);
    struct winsize window; /* a line that wraps cannot be redrawn */
    const bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    fprintf(stderr, "\r%.*s\033[K", has_width ? window.ws_col - 1 : (int)sizeof line, line);
    return true;
}

static void print_diagnostic(void *context, const char *message)
{
    cli_clear_progress_bar(context);
    fprintf(stderr, "senone: %s\n", message);
}

senone_observer cli_create_observer(cli_invocation *invocation)
{
    const bool show_bar = !invocation->quiet && isatty(STDERR_FILENO);
    return (senone_observer){.progress = show_bar ? draw_progress_bar : nullptr,
                             .warning = print_diagnostic,
                             .context = invocation};
}

int cli_report_error(cli_invocation *invocation, const senone_error *error)
{
    print_diagnostic(invocation, error->message);
    return error->status == SENONE_ERROR_ARGUMENT ? CLI_USAGE_ERROR : CLI_FAILED;
}

int cli_report_usage_error(const cli_invocation *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("senone: ", stderr);
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start
    vfprintf(stderr, format, arguments);
    fprintf(stderr, " (see `senone %s --help`)\n", invocation->command->name);
    va_end(arguments);
    return CLI_USAGE_ERROR;
}

void cli_print_info(cli_invocation *invocation, const char *format, ...)
{
    if (invocation->quiet)
        return;
    cli_clear_progress_bar(invocation);
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}
