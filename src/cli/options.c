/* Option tables, parsed by getopt and printed as help. */
#include "messages.h"
#include "output_path.h"

#include <assert.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr size_t MAX_OPTIONS = 48;
static constexpr int FIRST_LONG_CODE = 256; /* getopt code of options with no short form */

static void print_help(const cli_command *command, const cli_option *options, size_t option_count)
{
    printf("%s\n\nUsage:\n", command->summary);
    for (const char *form = command->usage; *form; form += *form == '\n') {
        const int length = (int)strcspn(form, "\n");
        printf("  senone %s %.*s\n", command->name, length, form);
        form += length;
    }
    puts("\nOptions:");
    for (const cli_option *option = options; option < options + option_count; option++) {
        char synopsis[64];
        snprintf(synopsis, sizeof synopsis, "--%s %s", option->name,
                 option->value_name ? option->value_name : "");
        if (option->letter)
            printf("  -%c, %-20s %s\n", option->letter, synopsis, option->help);
        else
            printf("      %-20s %s\n", synopsis, option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

static void parse_value(const cli_invocation *invocation, const cli_option *option,
                        const char *value)
{
    if (option->flag) {
        *option->flag = true;
    } else if (option->text) {
        *option->text = value;
    } else {
        char *end;
        const double number = strtod(value, &end);
        const bool is_integer = number >= 0 && number <= UINT32_MAX && number == floor(number);
        if (end == value || *end || isnan(number) || (option->count && !is_integer))
            exit(cli_report_usage_error(invocation, "--%s takes a %s, not \"%s\"", option->name,
                                        option->count ? "non-negative integer" : "number", value));
        if (option->count)
            *option->count = (uint32_t)number;
        else
            *option->number = number;
    }
}

static void append_option(cli_option *options, size_t *option_count, cli_option option)
{
    assert(*option_count < MAX_OPTIONS);
    options[(*option_count)++] = option;
}

/* Fills `all_options` with `options` and the common options, and returns their number. */
static size_t collect_options(cli_option *all_options, const cli_option *options,
                              cli_invocation *invocation, bool *help)
{
    size_t option_count = 0;
    for (const cli_option *option = options; option && option->name; option++) {
        append_option(all_options, &option_count, *option);
        if (option->letter == 'o')
            append_option(all_options, &option_count,
                          (cli_option){"overwrite", nullptr,
                                       "replace an existing transcript that Senone did not write",
                                       .flag = &invocation->overwrite});
    }
    append_option(all_options, &option_count,
                  (cli_option){"jobs", "N", "use N threads (default: all available CPUs)", 'j',
                               .count = &invocation->thread_count});
    append_option(all_options, &option_count,
                  (cli_option){"quiet", nullptr, "print no progress or summary", 'q',
                               .flag = &invocation->quiet});
    append_option(all_options, &option_count,
                  (cli_option){"help", nullptr, "show this help", 'h', .flag = help});
    return option_count;
}

void cli_parse_arguments(cli_invocation *invocation, const cli_command *command,
                         const cli_option *options, int argc, char **argv)
{
    *invocation = (cli_invocation){.command = command};
    bool help = false;
    cli_option all_options[MAX_OPTIONS];
    const size_t option_count = collect_options(all_options, options, invocation, &help);
    struct option long_options[MAX_OPTIONS + 1] = {};
    char short_options[2 * MAX_OPTIONS + 2] = ":", *letter = short_options + 1;
    for (size_t i = 0; i < option_count; i++) {
        long_options[i] = (struct option){
            all_options[i].name, all_options[i].flag ? no_argument : required_argument, nullptr,
            all_options[i].letter ? all_options[i].letter : FIRST_LONG_CODE + (int)i};
        if (all_options[i].letter)
            *letter++ = all_options[i].letter;
        if (all_options[i].letter && !all_options[i].flag)
            *letter++ = ':';
    }
    const char *values[MAX_OPTIONS] = {}, *output_path = nullptr, *argument_after_output = nullptr;
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, nullptr)) != -1;) {
        size_t i = 0;
        while (i < option_count && long_options[i].val != code)
            i++;
        if (code == ':')
            exit(cli_report_usage_error(invocation, "%s needs a value", argv[optind - 1]));
        if (i == option_count && optopt > 0 && optopt < FIRST_LONG_CODE)
            exit(cli_report_usage_error(invocation, "unknown option -%c", optopt));
        if (i == option_count)
            exit(cli_report_usage_error(invocation, "unknown option %s", argv[optind - 1]));
        if (values[i] && strcmp(values[i], optarg) != 0)
            exit(cli_report_usage_error(
                invocation, "--%s is given twice, as \"%s\" and \"%s\"; it takes one value",
                all_options[i].name, values[i], optarg));
        values[i] = all_options[i].flag ? nullptr : optarg;
        if (code == 'o') {
            output_path = optarg;
            argument_after_output = argv[optind];
        }
        parse_value(invocation, &all_options[i], optarg);
    }
    if (help) {
        print_help(command, all_options, option_count);
        exit(CLI_OK);
    }
    if (output_path)
        cli_check_output_replaceable(invocation, output_path, argument_after_output);
    invocation->arguments = (const char *const *)argv + optind;
    invocation->argument_count = (size_t)(argc - optind);
    invocation->observer = cli_create_observer(invocation);
}
