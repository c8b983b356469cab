#include "mapped_model.h"

#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static const int fault_signals[] = {SIGBUS, SIGSEGV, SIGFPE, SIGABRT};
static constexpr size_t FAULT_SIGNAL_COUNT = sizeof fault_signals / sizeof *fault_signals;
static constexpr struct timeval CHECK_INTERVAL = {.tv_sec = 1}; /* of CPU time */

static struct sigaction previous_actions[FAULT_SIGNAL_COUNT];
static const senone_model *_Atomic open_model; /* nullptr while the model is being opened */
static char message[sizeof(senone_error)];

[[noreturn]] static void exit_with_message(void)
{
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reported)) /* another thread is about to exit */
        pause();
    [[maybe_unused]] const ssize_t written_size = write(STDERR_FILENO, message, strlen(message));
    _exit(CLI_FAILED);
}

static void handle_signal(int signal_number)
{
    const int saved_errno = errno;
    const senone_model *model = open_model;
    if (model ? !senone_model_check_file(model, nullptr) : signal_number == SIGBUS)
        exit_with_message();
    for (size_t i = 0; i < FAULT_SIGNAL_COUNT; i++)
        if (signal_number == fault_signals[i]) { /* the model is not the cause */
            sigaction(signal_number, &previous_actions[i], nullptr);
            raise(signal_number);
        }
    errno = saved_errno;
}

static void format_message(const char *path)
{
    snprintf(message, sizeof message,
             "senone: %.800s was modified while in use; replace a model by renaming, and run the "
             "command again\n",
             path);
}

senone_model *cli_open_model(const char *path, senone_model_options options, senone_error *error)
{
    struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    format_message(path ? path : "the model");
    for (size_t i = 0; i < FAULT_SIGNAL_COUNT; i++)
        sigaction(fault_signals[i], &action, &previous_actions[i]);
    /* Building a decoding graph takes far longer than reading the file. */
    options.map_file = !options.dictionary && !options.lm && !options.text;
    senone_model *model = senone_model_open(path, &options, error);
    if (!model)
        return nullptr;
    format_message(senone_model_describe(model).path);
    open_model = model;
    sigaction(SIGVTALRM, &action, nullptr);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){CHECK_INTERVAL, CHECK_INTERVAL}, nullptr);
    return model;
}

void cli_close_model(senone_model *model)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){}, nullptr);
    open_model = nullptr;
    senone_model_close(model);
}
