/* Converts a timed transcript of one recording, such as a TextGrid or subtitles, to utterances. */
#include "corpus/formats/timed_transcript.h"

#include "formats/extensions.h"
#include "formats/fields.h"
#include "formats/transcript_reader.h"

#include <math.h>

bool sn_corpus_reader_load_transcript(sn_corpus_reader *reader, const char *path,
                                      sn_parsed_transcript *transcript, senone_error *error)
{
    const sn_transcript_options options = {.encoding = reader->options->encoding,
                                           .tiers = reader->options->tiers};
    sn_corpus_reader_record_manifest(reader, path);
    return sn_read_transcript(transcript, path, &options, error)
           && (sn_convert_to_utterances(transcript) || sn_fail_memory(error));
}

void sn_corpus_reader_report_skipped_tiers(sn_corpus_reader *reader, const char *path,
                                           const sn_parsed_transcript *transcript)
{
    if (!transcript->warning)
        return;
    /* The files of a corpus usually have the same tiers, so only the first is named. */
    for (size_t i = 0; i < reader->corpus->warnings.count; i++)
        if (strstr(reader->corpus->warnings.items[i], transcript->warning))
            return;
    sn_corpus_reader_add_warning(reader, "%s: %s", path, transcript->warning);
}

/* A media path may come from Windows. */
static const char *get_media_name(const char *path)
{
    const char *name = sn_path_get_basename(path), *backslash = strrchr(name, '\\');
    return backslash ? backslash + 1 : name;
}

static sn_span get_stem(const char *name)
{
    return (sn_span){name, (size_t)(sn_path_get_extension(name) - name)};
}

/* Returns the referenced media file, which may have been moved to `directory` or converted, or
 * nullptr. */
static const char *find_media(sn_corpus_reader *reader, const char *directory,
                              const char *media_path)
{
    static const char *const search_directories[] = {"", nullptr};
    const char *path = sn_path_resolve_audio(reader, directory, search_directories,
                                             sn_span_from_string(media_path));
    if (sn_path_is_audio(path) && sn_path_is_file(path))
        return path;
    const sn_span stem = get_stem(get_media_name(media_path));
    return sn_path_find_audio(reader, sn_corpus_reader_format_string(reader, "%s%.*s", directory,
                                                                     (int)stem.length, stem.text));
}

/* Returns the audio file with the transcript's base name, otherwise a referenced media file. */
static const char *find_recording(sn_corpus_reader *reader, const char *path,
                                  const sn_parsed_transcript *transcript)
{
    const char *directory = sn_path_get_directory(reader, path);
    const char *stem = sn_corpus_reader_format_string(
        reader, "%.*s", (int)sn_get_transcript_extension(path).stem_length, path);
    const char *found_path = sn_path_find_audio(reader, stem);
    for (size_t i = 0; i < transcript->media.count && !found_path; i++)
        found_path = find_media(reader, directory, transcript->media.items[i].path);
    /* Subtitles are often named talk.wav.srt or talk.en.vtt. */
    if (!found_path && transcript->format == SN_TRANSCRIPT_SUBTITLES)
        found_path = sn_path_find_audio(reader, sn_path_replace_extension(reader, stem, ""));
    if (!found_path)
        return sn_corpus_reader_format_string(reader, "%s.wav", stem);
    const sn_span absolute_path = sn_span_from_string(sn_path_make_absolute(reader, found_path));
    sn_corpus_reader_check_allocation(reader,
                                      sn_symbol_table_add(&reader->annotated_audio_paths,
                                                          absolute_path.text, absolute_path.length)
                                          != SN_NONE);
    return found_path;
}

/* Returns the time origin of the referenced media whose names best match `audio_path`, or NaN if
 * they disagree. */
static double find_time_origin(const sn_parsed_transcript *transcript, const char *audio_path)
{
    const char *audio_name = sn_path_get_basename(audio_path);
    double origin = 0;
    int best_similarity = -1;
    for (size_t i = 0; i < transcript->media.count; i++) {
        const sn_media_reference *media = &transcript->media.items[i];
        const char *name = get_media_name(media->path);
        const int similarity = (strcmp(name, audio_name) == 0)
                               + sn_are_spans_equal(get_stem(name), get_stem(audio_name));
        if (similarity > best_similarity)
            origin = media->time_origin;
        else if (similarity == best_similarity && origin != media->time_origin)
            origin = NAN;
        best_similarity = SN_MAX(best_similarity, similarity);
    }
    return origin;
}

/* A label such as "A" or "speaker 1" is qualified with `audio_path`. */
static sn_span get_speaker(sn_corpus_reader *reader, const sn_text_segment *segment,
                           const char *audio_path)
{
    if (segment->has_global_speaker || segment->speaker.length == 0)
        return segment->speaker;
    return sn_span_from_string(
        sn_corpus_reader_format_string(reader, "%s:%.*s", audio_path, SN_QUOTE(segment->speaker)));
}

void sn_add_whole_transcript(sn_corpus_reader *reader, const char *path,
                             sn_parsed_transcript *transcript, const char *audio_path)
{
    SN_AUTO_ARRAY sn_chars text = {};
    senone_error error;
    if (sn_join_transcript_text(transcript, path, &text, &error))
        sn_corpus_reader_add_entry(reader, &(sn_corpus_entry){.text = {text.items, text.count},
                                                              .manifest_path = path,
                                                              .audio.path = audio_path});
    else
        sn_corpus_reader_add_error(reader, &error);
}

static bool has_times(const sn_parsed_transcript *transcript)
{
    for (size_t i = 0; i < transcript->segments.count; i++)
        if (!isnan(transcript->segments.items[i].start))
            return true;
    return transcript->format == SN_TRANSCRIPT_ELAN;
}

void sn_add_timed_segments(sn_corpus_reader *reader, const char *path,
                           sn_parsed_transcript *transcript, const char *audio_path)
{
    if (!has_times(transcript)) {
        sn_add_whole_transcript(reader, path, transcript, audio_path);
        return;
    }
    const double origin = find_time_origin(transcript, audio_path);
    if (isnan(origin)) {
        sn_corpus_reader_add_diagnostic(
            reader, "%s: its media have different TIME_ORIGIN values; link %s to it in ELAN", path,
            audio_path);
        return;
    }
    for (size_t i = 0; i < transcript->segments.count; i++) {
        const sn_text_segment *segment = &transcript->segments.items[i];
        const sn_corpus_entry entry = {.speaker = get_speaker(reader, segment, audio_path),
                                       .text = segment->text,
                                       .manifest_path = path,
                                       .line_number = segment->line_number,
                                       .audio = {.path = audio_path,
                                                 .start = segment->start + origin,
                                                 .end = segment->end + origin},
                                       .is_sole_utterance = transcript->segments.count == 1};
        if (entry.audio.start >= 0 && entry.audio.end > entry.audio.start)
            sn_corpus_reader_add_entry(reader, &entry);
        else
            sn_corpus_reader_add_diagnostic(reader,
                                            "%s:%zu: \"%.*s\" needs a start time and a later end",
                                            path, entry.line_number, SN_QUOTE(entry.text));
    }
}

void sn_read_timed_transcript(sn_corpus_reader *reader, const char *path)
{
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    senone_error error;
    if (!sn_corpus_reader_load_transcript(reader, path, &transcript, &error)) {
        sn_corpus_reader_add_error(reader, &error);
        return;
    }
    sn_corpus_reader_report_skipped_tiers(reader, path, &transcript);
    sn_add_timed_segments(reader, path, &transcript, find_recording(reader, path, &transcript));
}
