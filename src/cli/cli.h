/* Infrastructure for the commands: options, messages and exit statuses. */
#ifndef CLI_H
#define CLI_H

#include "time_estimate.h"

#include <senone/common.h>

enum { CLI_OK = 0, CLI_FAILED = 1, CLI_USAGE_ERROR = 2 };

typedef struct {
    const char *name, *summary;
    const char *usage; /* the text after "senone NAME", one line per form */
    const char *example;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name */
} cli_command;

/* Exactly one of `flag`, `text`, `count` and `number` is set. A table of options ends with {0}. */
typedef struct {
    const char *name;
    const char *value_name; /* nullptr for a flag */
    const char *help;       /* a whole phrase, with the range and the default */
    char letter;            /* short option, or 0 */
    bool *flag;
    const char **text;
    uint32_t *count;
    double *number;
} cli_option;

/* A parsed command line. Every command accepts -j, -q and --help, and one that has -o accepts
 * --overwrite. */
typedef struct {
    const cli_command *command;
    const char *const *arguments;
    size_t argument_count;
    uint32_t thread_count; /* 0 for all CPUs */
    bool quiet, overwrite;
    senone_observer observer; /* prints warnings, and a progress bar on a terminal */
    char progress_line[160];  /* as shown; empty while no bar is shown */
    cli_time_estimate time_estimate;
} cli_invocation;

/* Parses `argv` into `invocation` and the targets of `options`. Exits after --help or a usage
 * error, which includes an option repeated with another value. */
void cli_parse_arguments(cli_invocation *invocation, const cli_command *command,
                         const cli_option *options, int argc, char **argv);
/* Prints one line, with a reference to --help, on standard error. Returns CLI_USAGE_ERROR. */
int cli_report_usage_error(const cli_invocation *invocation, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Prints the message of `error` on standard error. Returns the exit status for it. */
int cli_report_error(cli_invocation *invocation, const senone_error *error);
/* Prints one line on standard error, unless -q was given. */
void cli_print_info(cli_invocation *invocation, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Erases the progress bar, if shown. Call it before other terminal output. */
void cli_clear_progress_bar(cli_invocation *invocation);

#endif
