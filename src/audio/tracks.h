/* Divides the channels of a recording into tracks, each of which is recognized as mono audio.
 *
 * Channels with one sound field form one track, and channels with different speech form one each,
 * with crosstalk muted. Channels of silence, hum or stationary noise are in no track. */
#ifndef SN_AUDIO_TRACKS_H
#define SN_AUDIO_TRACKS_H

#include "audio/audio.h"
#include "audio/downmix.h"
#include "base/memory.h"

#include <stdio.h>

/* Zero-initialize before use. */
typedef struct {
    uint32_t track_count; /* at least 1 */
    senone_error warning; /* from the analysis; its status is SENONE_OK when there is none */
    /* Private: */
    sn_audio_source source;
    uint32_t channel_count;
    sn_track *tracks; /* `track_count` and their downmix; nullptr if `source` is the only track */
    FILE *spool;      /* the copy of a pipe's audio */
    char spool_path[32];
    sn_arena arena;
} sn_track_list;

/* Replaces `list` by the tracks of `source`, whose strings must outlive it. `sample_rate` is the
 * rate at which they will be read. Reads all of the audio, unless it is mono or `source` selects a
 * channel. Returns false on failure. */
[[nodiscard]] bool sn_track_list_open(sn_track_list *list, const sn_audio_source *source,
                                      uint32_t sample_rate, senone_error *error);
/* As sn_track_list_open, but never waits for the end of a pipe, which has a single track. */
[[nodiscard]] bool sn_track_list_open_live(sn_track_list *list, const sn_audio_source *source,
                                           uint32_t sample_rate, senone_error *error);
/* Returns the source of track `index`, or of the downmix of all tracks if `index` is `track_count`
 * and that exceeds 1. It borrows from `list`. Mono audio can be opened only once. */
sn_audio_source sn_track_list_take_source(sn_track_list *list, uint32_t index);
/* Returns the 1-based channel that labels the source `index`, or 0 if it is mono audio or a downmix
 * that stands for the whole recording. */
uint32_t sn_track_list_get_channel(const sn_track_list *list, uint32_t index);
/* Releases the members of `list`, and leaves it zeroed. */
void sn_track_list_free(sn_track_list *list);

#endif
