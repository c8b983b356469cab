#include "cli.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#define CLI_COMMAND(name) extern const cli_command cli_##name;
#include "commands.inc"
#undef CLI_COMMAND

#define CLI_COMMAND(name) &cli_##name,
static const cli_command *const commands[] = {
#include "commands.inc"
    nullptr};

static void print_overview(FILE *stream)
{
    fputs("Senone, a speech recognizer.\n\nUsage: senone COMMAND [OPTIONS]\n\n", stream);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-11s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`senone help COMMAND` shows the options and an example.\n", stream);
}

static bool is_help_request(const char *name)
{
    return strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0;
}

/* Runs the command named by argv[0], and returns its exit status. */
static int run_command(int argc, char **argv)
{
    for (const cli_command *const *command = commands; *command; command++)
        if (strcmp(argv[0], (*command)->name) == 0)
            return (*command)->run(argc, argv);
    fprintf(stderr, "senone: unknown command \"%s\" (see `senone --help`)\n", argv[0]);
    return CLI_USAGE_ERROR;
}

static int dispatch_command(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return CLI_USAGE_ERROR;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("senone %s\n", senone_version());
        return CLI_OK;
    }
    if (!is_help_request(argv[1]))
        return run_command(argc - 1, argv + 1);
    if (argc > 2 && !is_help_request(argv[2]))
        return run_command(2, (char *[]){argv[2], (char[]){"--help"}, nullptr});
    print_overview(stdout);
    return CLI_OK;
}

static void configure_resource_limits(void)
{
    signal(SIGXFSZ, SIG_IGN); /* a write beyond `ulimit -f` then fails with EFBIG */
#ifdef M_ARENA_MAX
    /* Each thread's malloc arena would reserve 64 MiB of the limited address space. */
    struct rlimit address_limit;
    if (getrlimit(RLIMIT_AS, &address_limit) == 0 && address_limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
#endif
}

int main(int argc, char **argv)
{
    configure_resource_limits();
    const int status = dispatch_command(argc, argv);
    if (status != CLI_OK || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    fprintf(stderr, "senone: cannot write standard output: %s\n", strerror(errno));
    return CLI_FAILED;
}
