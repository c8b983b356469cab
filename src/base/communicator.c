#include "base/communicator.h"

#include "base/memory.h"

#include <string.h>

static bool fail_communication(senone_error *error)
{
    return sn_fail(error, SENONE_ERROR_IO, "communication with the job's other processes failed");
}

static bool broadcast_from_rank(const senone_team *communicator, void *bytes, size_t byte_count,
                                uint32_t root_rank, senone_error *error)
{
    return sn_is_single_process(communicator)
           || communicator->broadcast(communicator->context, bytes, byte_count, root_rank)
           || fail_communication(error);
}

bool sn_communicator_all_reduce(const senone_team *communicator, double *values, size_t value_count,
                                senone_error *error)
{
    return sn_is_single_process(communicator)
           || communicator->sum(communicator->context, values, value_count)
           || fail_communication(error);
}

bool sn_communicator_broadcast(const senone_team *communicator, void *bytes, size_t byte_count,
                               senone_error *error)
{
    return broadcast_from_rank(communicator, bytes, byte_count, 0, error);
}

bool sn_communicator_check_equal(const senone_team *communicator, uint64_t value, bool *is_equal,
                                 senone_error *error)
{
    uint64_t root_value = value;
    if (!sn_communicator_broadcast(communicator, &root_value, sizeof root_value, error))
        return false;
    double mismatch_count = root_value != value;
    const bool ok = sn_communicator_all_reduce(communicator, &mismatch_count, 1, error);
    *is_equal = mismatch_count == 0;
    return ok;
}

bool sn_communicator_all_gather(const senone_team *communicator, const void *bytes,
                                size_t byte_count, sn_gather_callback *callback, void *context,
                                senone_error *error)
{
    bool ok = true;
    for (uint32_t rank = 0; ok && rank < SN_MAX(communicator->size, 1); rank++) {
        uint64_t message_size = byte_count;
        if (!broadcast_from_rank(communicator, &message_size, sizeof message_size, rank, error))
            return false;
        SN_AUTO_POINTER void *received =
            rank == communicator->rank ? nullptr : malloc(message_size + 1);
        if (rank != communicator->rank && !received)
            return sn_fail_memory(error);
        void *message = received ? received : (void *)bytes; /* the root's buffer is only read */
        ok = broadcast_from_rank(communicator, message, message_size, rank, error)
             && callback(context, rank, message, message_size, error);
    }
    return ok;
}

typedef struct {
    uint64_t work;
    size_t index;
} work_item;

static int compare_work_descending(const void *first, const void *second)
{
    const work_item *a = first, *b = second;
    if (a->work != b->work)
        return a->work > b->work ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

bool sn_communicator_partition_work(const senone_team *communicator, const uint64_t *work,
                                    size_t item_count, uint32_t *owner_ranks, senone_error *error)
{
    SN_AUTO_ARENA sn_arena arena = {};
    work_item *items = SN_NEW(&arena, work_item, item_count);
    uint64_t *loads = SN_NEW(&arena, uint64_t, communicator->size);
    if (!items || !loads)
        return sn_fail_memory(error);
    for (size_t i = 0; i < item_count; i++)
        items[i] = (work_item){.work = work[i], .index = i};
    qsort(items, item_count, sizeof *items, compare_work_descending);
    for (size_t i = 0; i < item_count; i++) {
        uint32_t min_load_rank = 0;
        for (uint32_t rank = 1; rank < communicator->size; rank++)
            min_load_rank = loads[rank] < loads[min_load_rank] ? rank : min_load_rank;
        owner_ranks[items[i].index] = min_load_rank;
        loads[min_load_rank] += items[i].work;
    }
    return sn_communicator_broadcast(communicator, owner_ranks, item_count * sizeof *owner_ranks,
                                     error);
}
