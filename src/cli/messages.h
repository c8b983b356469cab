#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "cli.h"

/* Returns an observer that prints warnings and, on a terminal, a progress bar. It borrows
 * `invocation`. */
senone_observer cli_create_observer(cli_invocation *invocation);

#endif
