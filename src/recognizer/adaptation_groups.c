#include "recognizer/adaptation_groups.h"

#include "recognizer/speaker_change.h"

/* Group size limits. Adaptation gains little beyond them, and smaller groups balance better across
 * threads. The extended limit applies when only a few of a speaker's recordings would remain. */
static constexpr size_t FRAMES_PER_MINUTE = 60 * SN_FRAMES_PER_SECOND;
static constexpr size_t MAX_SPEAKER_GROUP_FRAMES = 8 * FRAMES_PER_MINUTE;
static constexpr size_t MAX_EXTENDED_GROUP_FRAMES = 10 * FRAMES_PER_MINUTE;
static constexpr size_t MAX_UNLABELLED_GROUP_FRAMES = 3 * FRAMES_PER_MINUTE;

sn_recording *sn_recordings_create(const sn_utterance *utterances, size_t utterance_count)
{
    sn_recording *recordings = calloc(utterance_count + 1, sizeof *recordings);
    SN_AUTO_ARENA sn_arena arena = {};
    sn_recording **first_recordings =
        SN_NEW(&arena, sn_recording *, utterance_count); /* indexed by speaker */
    SN_AUTO(sn_symbol_table_free) sn_symbol_table speakers = {};
    bool ok = recordings && first_recordings;
    for (size_t i = utterance_count; ok && i-- > 0;) {
        const char *name = utterances[i].speaker;
        recordings[i].utterance = &utterances[i];
        const uint32_t speaker =
            name ? sn_symbol_table_add(&speakers, name, strlen(name)) : SN_NONE;
        ok = !name || speaker != SN_NONE;
        if (speaker == SN_NONE)
            continue;
        if (first_recordings[speaker]) {
            first_recordings[speaker]->has_predecessor = true;
            recordings[i].next = first_recordings[speaker];
            recordings[i].remaining_recording_count =
                first_recordings[speaker]->remaining_recording_count + 1;
        }
        first_recordings[speaker] = &recordings[i];
    }
    if (ok)
        return recordings;
    free(recordings);
    return nullptr;
}

void sn_recording_clear(sn_recording *recording)
{
    for (size_t i = 0; i < recording->track_count; i++)
        sn_speech_segments_free(recording->tracks[i].segments);
    free(recording->tracks);
    free(recording->diagnostic);
    recording->tracks = nullptr;
    recording->track_count = 0;
    recording->diagnostic = nullptr;
}

void sn_group_reader_start(sn_group_reader *reader, sn_recording *first_recording)
{
    reader->recording = first_recording;
    sn_track_list_free(&reader->track_list);
    reader->track_index = 0;
    reader->last_link = nullptr;
    reader->pending_segment = nullptr;
    reader->counted_fraction = 0;
}

/* Advances to the next recording. `failure` is nullptr if the current one was read completely.
 * Returns false on allocation failure. */
static bool end_recording(sn_group_reader *reader, const senone_error *failure)
{
    sn_recording *recording = reader->recording;
    const senone_error diagnostic = failure ? *failure
                                    : reader->track_list.warning.status != SENONE_OK
                                        ? reader->track_list.warning
                                        : reader->segment_reader.cepstra.warning;
    recording->has_failed = failure != nullptr;
    recording->duration = reader->segment_reader.cepstra.duration;
    sn_group_reader_start(reader, recording->next);
    if (diagnostic.status == SENONE_OK)
        return true;
    if (!(recording->diagnostic = malloc(sizeof diagnostic)))
        return false;
    *recording->diagnostic = diagnostic;
    if (recording->utterance->source_location)
        sn_error_prepend(recording->diagnostic, "%s: ", recording->utterance->source_location);
    return true;
}

static bool open_recording(sn_group_reader *reader, const sn_settings *settings,
                           senone_error *error)
{
    sn_recording *recording = reader->recording;
    const sn_audio_source source =
        sn_settings_configure_source(settings, recording->utterance->audio);
    if (!sn_track_list_open(&reader->track_list, &source,
                            settings->acoustic->feature_config->mfcc.sample_rate, error))
        return false;
    if (!(recording->tracks = calloc(reader->track_list.track_count, sizeof *recording->tracks)))
        return sn_fail_memory(error);
    recording->track_count = reader->track_list.track_count;
    return true;
}

static bool open_track(sn_group_reader *reader, const sn_settings *settings, senone_error *error)
{
    sn_decoded_track *track = &reader->recording->tracks[reader->track_index];
    track->channel = sn_track_list_get_channel(&reader->track_list, reader->track_index);
    reader->last_link = &track->segments;
    const sn_audio_source source =
        sn_track_list_take_source(&reader->track_list, reader->track_index);
    return sn_segment_reader_open(&reader->segment_reader,
                                  &settings->acoustic->feature_config->mfcc, &source,
                                  sn_search_resource_is_grammar(settings->resource), error);
}

/* Reads the current recording's next segment, if any, into `pending_segment`. */
static bool read_segment(sn_group_reader *reader, const sn_settings *settings, senone_error *error)
{
    if (!reader->last_link
        && (!open_recording(reader, settings, error) || !open_track(reader, settings, error)))
        return false;
    while (sn_segment_reader_read(&reader->segment_reader, &reader->pending_segment, error)) {
        if (reader->pending_segment) {
            *reader->last_link = reader->pending_segment;
            reader->last_link = &reader->pending_segment->next;
            return true;
        }
        if (++reader->track_index == reader->recording->track_count)
            return true;
        if (!open_track(reader, settings, error))
            break;
    }
    return false;
}

/* Returns true if the pending segment belongs in `group`. For a long unlabelled recording, also
 * accumulates the segment into `group_stats`. */
static bool should_join_group(const sn_group_reader *reader, const sn_adaptation_group *group,
                              sn_speaker_stats *group_stats, uint32_t cepstrum_count)
{
    const sn_recording *recording = reader->recording;
    const sn_decoder_utterance *pending = &reader->pending_segment->utterance;
    const size_t frame_count = group->frame_count + pending->frame_count;
    if (reader->track_index > 0 && group->frame_count > 0
        && reader->pending_segment == recording->tracks[reader->track_index].segments)
        return false; /* another track has another speaker */
    if (recording->utterance->speaker)
        return frame_count <= (recording->remaining_recording_count < group->segments.count / 4
                                   ? MAX_EXTENDED_GROUP_FRAMES
                                   : MAX_SPEAKER_GROUP_FRAMES);
    if (reader->segment_reader.is_short)
        return true;
    sn_speaker_stats segment_stats = {};
    sn_speaker_stats_accumulate(&segment_stats, pending->cepstra, pending->frame_count,
                                cepstrum_count);
    const bool is_match = group->frame_count == 0
                          || (frame_count <= MAX_UNLABELLED_GROUP_FRAMES
                              && sn_is_same_speaker(group_stats, &segment_stats, cepstrum_count));
    sn_speaker_stats_accumulate(group_stats, pending->cepstra, pending->frame_count,
                                cepstrum_count);
    return is_match;
}

static void update_progress(sn_group_reader *reader, sn_adaptation_group *group,
                            double fraction_read)
{
    group->progress += fraction_read - reader->counted_fraction;
    reader->counted_fraction = fraction_read;
}

bool sn_group_reader_read(sn_group_reader *reader, const sn_settings *settings,
                          sn_adaptation_group *group, senone_error *error)
{
    sn_speaker_stats group_stats = {};
    group->segments.count = group->frame_count = 0;
    group->progress = 0;
    while (reader->recording) {
        senone_error failure;
        const bool ok = reader->pending_segment || read_segment(reader, settings, &failure);
        if (!reader->pending_segment) {
            update_progress(reader, group, 1);
            if ((!ok && failure.status == SENONE_ERROR_MEMORY)
                || !end_recording(reader, ok ? nullptr : &failure))
                return sn_fail_memory(error);
            continue;
        }
        if (!should_join_group(reader, group, &group_stats,
                               settings->acoustic->feature_config->mfcc.cepstrum_count))
            break;
        if (!SN_PUSH(group->segments, (sn_group_segment){.segment = reader->pending_segment,
                                                         .recording = reader->recording}))
            return sn_fail_memory(error);
        group->frame_count += reader->pending_segment->utterance.frame_count;
        reader->pending_segment = nullptr;
        update_progress(reader, group,
                        (reader->track_index + reader->segment_reader.cepstra.fraction_read)
                            / reader->track_list.track_count);
    }
    return true;
}

void sn_group_reader_free(sn_group_reader *reader)
{
    sn_segment_reader_free(&reader->segment_reader);
    sn_track_list_free(&reader->track_list);
}
