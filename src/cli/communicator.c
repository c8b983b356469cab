#include "communicator.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool is_mpi_job(void)
{
    const char *process_count = getenv("OMPI_COMM_WORLD_SIZE");
    process_count = process_count ? process_count : getenv("PMI_SIZE");
    process_count =
        process_count || !getenv("PMIX_RANK") ? process_count : getenv("SLURM_STEP_NUM_TASKS");
    return process_count && strtol(process_count, nullptr, 10) > 1;
}

/* Returns nullptr on success, or the reason for the failure. */
static const char *load_module(cli_communicator *communicator)
{
#ifdef CLI_MPI_DIRECTORY
    char program[PATH_MAX] = "", path[2 * PATH_MAX];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return "/proc is not mounted";
    const int directory_length = (int)(strrchr(program, '/') - program);
    snprintf(path, sizeof path, "%.*s/senone-mpi.so", directory_length, program);
    if (access(path, F_OK) != 0) /* not a build tree */
        snprintf(path, sizeof path, "%.*s/%s/senone-mpi.so", directory_length, program,
                 CLI_MPI_DIRECTORY);
    /* RTLD_GLOBAL, because MPI's own plug-ins resolve its symbols. */
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the kernel supplies `program`
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    communicator->module = library ? dlsym(library, "senone_mpi_module") : nullptr;
    const char *failure_reason = communicator->module ? nullptr : dlerror();
    return failure_reason || communicator->module ? failure_reason : "senone-mpi.so is corrupt";
#else
    (void)communicator;
    return "this build has no MPI module; install libopenmpi-dev and build again";
#endif
}

bool cli_communicator_initialize(cli_communicator *communicator, cli_invocation *invocation,
                                 senone_error *error)
{
    *communicator = (cli_communicator){};
    if (!is_mpi_job())
        return true;
    const char *failure_reason = load_module(communicator);
    if (!failure_reason
        && (!communicator->module->initialize(&communicator->group)
            || communicator->group.size < 2))
        failure_reason = "the launcher belongs to another MPI than the one Senone was built with";
    if (failure_reason) {
        communicator->module = nullptr;
        error->status = SENONE_ERROR_IO;
        snprintf(error->message, sizeof error->message, "cannot use MPI: %s", failure_reason);
        return false;
    }
    if (communicator->group.rank > 0) {
        invocation->quiet = true;
        invocation->observer.progress = nullptr;
    }
    return true;
}

int cli_communicator_abort(const cli_communicator *communicator, cli_invocation *invocation,
                           const senone_error *error)
{
    if (!communicator->module)
        return cli_report_error(invocation, error);
    senone_error ranked_error = *error;
    if (communicator->group.rank > 0) {
        /* Most errors occur on every rank. The delay lets rank 0 abort first and report once. */
        nanosleep(&(struct timespec){.tv_sec = 2}, nullptr);
        snprintf(ranked_error.message, sizeof ranked_error.message, "rank %u: %.1000s",
                 communicator->group.rank, error->message);
    }
    const int status = cli_report_error(invocation, &ranked_error);
    communicator->module->abort(status);
    return status;
}

int cli_communicator_finalize(const cli_communicator *communicator, int status)
{
    fflush(stdout);
    if (communicator->module)
        communicator->module->finalize();
    return status;
}
