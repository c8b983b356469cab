/* Batch transcription across the ranks of a communicator. */
#ifndef SN_RECOGNIZER_DISTRIBUTED_H
#define SN_RECOGNIZER_DISTRIBUTED_H

#include "base/communicator.h"
#include "recognizer/transcriber.h"

/* As sn_transcribe, on every rank of `communicator`. Each speaker is assigned to one rank, so the
 * results equal those of a single process. Rank 0's `receiver` gets all of them, after every rank
 * has finished. */
[[nodiscard]] bool sn_transcribe_distributed(sn_transcriber *transcriber,
                                             const senone_team *communicator,
                                             const sn_utterance *utterances, size_t utterance_count,
                                             const senone_receiver *receiver, senone_error *error);

#endif
