#include "interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static volatile sig_atomic_t received_signal;

/* Redirects standard input to /dev/null, so that a blocked read restarts and returns end of file.
 */
static void end_input(int signal_number)
{
    const int saved_errno = errno, null_descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    received_signal = signal_number;
    if (null_descriptor >= 0) {
        dup2(null_descriptor, STDIN_FILENO);
        close(null_descriptor);
    }
    errno = saved_errno;
}

void cli_end_input_on_interrupt(void)
{
    static const int signal_numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || S_ISREG(status.st_mode))
        return;
    for (unsigned i = 0; i < sizeof signal_numbers / sizeof *signal_numbers; i++) {
        struct sigaction action;
        if (sigaction(signal_numbers[i], nullptr, &action) != 0 || action.sa_handler == SIG_IGN)
            continue; /* as under nohup */
        action.sa_handler = end_input;
        action.sa_flags = SA_RESTART;
        sigaction(signal_numbers[i], &action, nullptr);
    }
}

void cli_reraise_signal(void)
{
    if (!received_signal)
        return;
    signal(received_signal, SIG_DFL);
    raise(received_signal);
}
