/* Partitions a training set's speakers over ranks. Each rank holds the features and alignments of
 * its own speakers, and enough metadata of the others to plan every pass as a single process would.
 */
#include "training/training_set.h"

bool sn_training_set_partition(sn_training_set *training_set, const senone_team *communicator,
                               senone_error *error)
{
    training_set->communicator = *communicator;
    SN_AUTO_ARENA sn_arena scratch = {};
    uint64_t *work = SN_NEW(&scratch, uint64_t, training_set->speaker_count);
    uint32_t *owners = SN_NEW(&scratch, uint32_t, training_set->speaker_count);
    bool ok = !scratch.failed || sn_fail_memory(error);
    sn_training_utterance *const first = training_set->utterances.items,
                                 *const end = first + training_set->utterances.count;
    for (const sn_training_utterance *utterance = first; ok && utterance < end; utterance++)
        work[utterance->speaker] += utterance->word_count; /* durations are not yet known */
    ok = ok
         && sn_communicator_partition_work(communicator, work, training_set->speaker_count, owners,
                                           error);
    for (sn_training_utterance *utterance = first; ok && utterance < end; utterance++)
        utterance->is_remote = owners[utterance->speaker] != communicator->rank;
    return ok;
}

/* Each record in `bytes` is an utterance index followed by a NUL-terminated drop reason. */
static bool receive_drops(void *context, uint32_t rank, const void *bytes, size_t size,
                          senone_error *error)
{
    (void)rank, (void)error;
    sn_training_set *training_set = context;
    for (size_t offset = 0, index; offset < size;
         offset += strlen((const char *)bytes + offset) + 1) {
        memcpy(&index, (const char *)bytes + offset, sizeof index);
        offset += sizeof index;
        sn_drop_utterance(training_set, &training_set->utterances.items[index], "%s",
                          (const char *)bytes + offset);
    }
    return true;
}

static bool all_gather_drops(sn_training_set *training_set, senone_error *error)
{
    SN_AUTO_ARRAY sn_chars drops = {};
    bool ok = true;
    for (size_t i = 0; ok && i < training_set->utterances.count; i++) {
        const sn_training_utterance *utterance = &training_set->utterances.items[i];
        if (utterance->drop_reason && !utterance->is_remote && !utterance->is_drop_reported)
            ok = sn_chars_append(&drops, (const char *)&i, sizeof i)
                 && sn_chars_append(&drops, utterance->drop_reason,
                                    strlen(utterance->drop_reason) + 1);
    }
    return (ok || sn_fail_memory(error))
           && sn_communicator_all_gather(&training_set->communicator, drops.items, drops.count,
                                         receive_drops, training_set, error);
}

bool sn_training_set_synchronize(sn_training_set *training_set, senone_error *error)
{
    if (sn_is_single_process(&training_set->communicator))
        return true;
    sn_training_utterance *utterances = training_set->utterances.items;
    const size_t utterance_count = training_set->utterances.count;
    double (*fields)[3] = calloc(utterance_count, sizeof *fields);
    if (!fields)
        return sn_fail_memory(error);
    for (size_t i = 0; i < utterance_count; i++) {
        if (utterances[i].is_remote)
            continue;
        fields[i][0] = utterances[i].frame_count;
        fields[i][1] = sn_is_aligned(&utterances[i]);
        fields[i][2] = utterances[i].mismatch_score;
    }
    const bool ok = sn_communicator_all_reduce(&training_set->communicator, *fields,
                                               utterance_count * SN_COUNT(*fields), error);
    for (size_t i = 0; ok && i < utterance_count; i++) {
        utterances[i].frame_count = (uint32_t)fields[i][0];
        utterances[i].is_aligned_remotely = utterances[i].is_remote && fields[i][1] > 0;
        utterances[i].mismatch_score = (float)fields[i][2];
    }
    free(fields);
    return ok && all_gather_drops(training_set, error);
}
