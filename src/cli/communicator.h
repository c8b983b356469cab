/* MPI lifecycle of the program, under mpirun or srun. */
#ifndef CLI_COMMUNICATOR_H
#define CLI_COMMUNICATOR_H

#include "cli.h"
#include "mpi/module.h"

typedef struct {
    senone_team group;            /* all zeros for a single process */
    const cli_mpi_module *module; /* nullptr for a single process */
} cli_communicator;

/* Initializes `communicator`. Loads MPI only if the environment shows a launcher with several
 * processes; ranks other than 0 then set `invocation->quiet`. Returns false on failure. */
[[nodiscard]] bool cli_communicator_initialize(cli_communicator *communicator,
                                               cli_invocation *invocation, senone_error *error);
/* Prints `error`, terminates the other processes, and returns the exit status. */
int cli_communicator_abort(const cli_communicator *communicator, cli_invocation *invocation,
                           const senone_error *error);
/* Waits for the other processes, and returns `status`. */
int cli_communicator_finalize(const cli_communicator *communicator, int status);

#endif
