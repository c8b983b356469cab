#include "module.h"

#include <mpi.h>
#include <time.h>

static constexpr int MAX_CHUNK_SIZE = 1 << 24; /* MPI's element counts are of type int */

/* Polls with sleeps, because MPI_Barrier busy-waits on a core that a slower rank may need. */
static bool wait_at_barrier(void)
{
    MPI_Request request;
    int is_done = 0, status = MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (uint32_t poll_count = 0; status == MPI_SUCCESS && !is_done; poll_count++) {
        if (poll_count > 200)
            nanosleep(&(struct timespec){.tv_nsec = poll_count > 400 ? 2000000 : 100000}, nullptr);
        status = MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
    return status == MPI_SUCCESS;
}

static int get_chunk_size(size_t remaining_count)
{
    return remaining_count < MAX_CHUNK_SIZE ? (int)remaining_count : MAX_CHUNK_SIZE;
}

static bool broadcast_bytes(void *context, void *bytes, size_t size, uint32_t root_rank)
{
    (void)context;
    bool ok = wait_at_barrier();
    for (size_t offset = 0; ok && offset < size; offset += MAX_CHUNK_SIZE)
        ok = MPI_Bcast((char *)bytes + offset, get_chunk_size(size - offset), MPI_BYTE,
                       (int)root_rank, MPI_COMM_WORLD)
             == MPI_SUCCESS;
    return ok;
}

/* Reduces and then broadcasts: MPI_Allreduce does not guarantee bit-identical results on all ranks,
 * and their models would diverge. */
static bool all_reduce_sum(void *context, double *values, size_t count)
{
    int rank;
    bool ok = MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS && wait_at_barrier();
    for (size_t offset = 0; ok && offset < count; offset += MAX_CHUNK_SIZE)
        ok = MPI_Reduce(rank == 0 ? MPI_IN_PLACE : values + offset,
                        rank == 0 ? values + offset : nullptr, get_chunk_size(count - offset),
                        MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD)
             == MPI_SUCCESS;
    return ok && broadcast_bytes(context, values, count * sizeof *values, 0);
}

static bool initialize_mpi(senone_team *communicator)
{
    int thread_support, rank, size;
    if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &thread_support) != MPI_SUCCESS
        || MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS
        || MPI_Comm_size(MPI_COMM_WORLD, &size) != MPI_SUCCESS)
        return false;
    *communicator = (senone_team){.rank = (uint32_t)rank,
                                  .size = (uint32_t)size,
                                  .sum = all_reduce_sum,
                                  .broadcast = broadcast_bytes};
    return true;
}

static void finalize_mpi(void)
{
    wait_at_barrier();
    MPI_Finalize();
}

static void abort_all(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

const cli_mpi_module senone_mpi_module = {
    .initialize = initialize_mpi, .finalize = finalize_mpi, .abort = abort_all};
