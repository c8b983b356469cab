/* Partitions one speaker's recordings into groups of segments that are adapted together.
 *
 * Group boundaries depend only on the audio, never on thread scheduling. */
#ifndef SN_RECOGNIZER_ADAPTATION_GROUPS_H
#define SN_RECOGNIZER_ADAPTATION_GROUPS_H

#include "audio/tracks.h"
#include "corpus/corpus.h"
#include "recognizer/segment_reader.h"
#include "recognizer/settings.h"
#include "recognizer/transcript_builder.h"

/* The transcription state of one corpus utterance. */
typedef struct sn_recording {
    const sn_utterance *utterance;
    struct sn_recording *next;        /* the same speaker's next recording */
    size_t remaining_recording_count; /* recordings after this one in that list */
    bool has_predecessor;             /* this is not the speaker's first recording */
    sn_decoded_track *tracks;         /* owned */
    size_t track_count;
    double duration;
    senone_error *diagnostic; /* the error if `has_failed`, else a warning or nullptr; owned */
    bool has_failed;
    /* Maintained by the scheduler of the groups: */
    bool is_fully_read;
    size_t undecoded_segment_count;
} sn_recording;

/* Returns one recording for each of the `utterance_count` borrowed `utterances`, linked by speaker,
 * as an array to release with free, or nullptr on allocation failure. */
[[nodiscard]] sn_recording *sn_recordings_create(const sn_utterance *utterances,
                                                 size_t utterance_count);
/* Releases the tracks and the diagnostic of `recording`. */
void sn_recording_clear(sn_recording *recording);

typedef struct {
    sn_speech_segment *segment; /* owned by the recording */
    sn_recording *recording;
} sn_group_segment;

/* Zero-initialize before use; release `segments` with SN_FREE_ARRAYS. */
typedef struct {
    SN_ARRAY(sn_group_segment) segments;
    size_t frame_count;
    double progress; /* the work that this group represents, in recordings */
} sn_adaptation_group;

/* Zero-initialize before use. */
typedef struct {
    sn_recording *recording; /* the first that is not completely read; nullptr at the end */
    /* Private: */
    sn_track_list track_list; /* of `recording`; its tracks are read one after another */
    uint32_t track_index;
    sn_segment_reader segment_reader;
    sn_speech_segment **last_link;      /* tail of the track's list; nullptr until it is opened */
    sn_speech_segment *pending_segment; /* read, but not part of the previous group */
    double counted_fraction; /* of the recording, already included in a group's `progress` */
} sn_group_reader;

/* Positions `reader` at `first_recording`, the head of a speaker's list, or nullptr. */
void sn_group_reader_start(sn_group_reader *reader, sn_recording *first_recording);
/* Replaces `group` with the next group, which may be empty. An unreadable recording is marked as
 * failed; returns false only on allocation failure. */
[[nodiscard]] bool sn_group_reader_read(sn_group_reader *reader, const sn_settings *settings,
                                        sn_adaptation_group *group, senone_error *error);
/* Releases the members of `reader`, but not the recordings. */
void sn_group_reader_free(sn_group_reader *reader);

#endif
