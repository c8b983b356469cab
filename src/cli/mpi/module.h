/* Interface of the MPI module. It is loaded only under a launcher, because linking MPI would slow
 * every startup and make it a dependency for every user. */
#ifndef CLI_MPI_MODULE_H
#define CLI_MPI_MODULE_H

#include <senone/team.h>

typedef struct {
    /* Initializes MPI and fills in `communicator`. Returns false on failure. */
    bool (*initialize)(senone_team *communicator);
    /* Waits for the other processes. */
    void (*finalize)(void);
    /* Terminates all processes with the exit status `status`. */
    void (*abort)(int status);
} cli_mpi_module;

__attribute__((visibility("default"))) extern const cli_mpi_module senone_mpi_module;

#endif
