/* Sidecar transcripts: files with the directory and base name of their audio file. */
#include "corpus/formats/timed_transcript.h"
#include "formats/fields.h"

#include <limits.h>

/* Returns the existing file that is the first `stem_length` bytes of `audio_path` plus one of the
 * space-separated `extensions`, or nullptr. */
static const char *find_sidecar(sn_corpus_reader *reader, const char *audio_path, int stem_length,
                                const char *extensions)
{
    for (sn_span remaining = sn_span_from_string(extensions), extension;
         sn_read_field(&remaining, &extension);) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s%.*s", stem_length, audio_path, SN_QUOTE(extension))
                < PATH_MAX
            && sn_path_is_file(path))
            return sn_corpus_reader_format_string(reader, "%s", path);
    }
    return nullptr;
}

typedef enum {
    SIDECAR_TEXT,            /* the text of the whole recording, whatever its format */
    SIDECAR_TIMED,           /* one utterance for each segment */
    SIDECAR_TIMED_WITH_TEXT, /* as above, but a text sidecar exists too */
} sidecar_kind;

/* Returns false, adding nothing, if the text sidecar should be read instead: a word-level TextGrid
 * is probably an alignment of that text. */
static bool read_sidecar(sn_corpus_reader *reader, const char *path, const char *audio_path,
                         sidecar_kind kind)
{
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    senone_error error;
    const bool is_loaded = sn_corpus_reader_load_transcript(reader, path, &transcript, &error);
    if (kind == SIDECAR_TIMED_WITH_TEXT && transcript.lacks_utterance_tier
        && (is_loaded || error.status != SENONE_ERROR_MEMORY))
        return false;
    if (!is_loaded) {
        sn_corpus_reader_add_error(reader, &error);
        return true;
    }
    sn_corpus_reader_report_skipped_tiers(reader, path, &transcript);
    (kind == SIDECAR_TEXT ? sn_add_whole_transcript
                          : sn_add_timed_segments)(reader, path, &transcript, audio_path);
    return true;
}

/* Subtitles and JSON are often earlier recognition results, so they never replace another
 * transcript, and never select the audio to transcribe. */
static const char *find_fallback_sidecar(sn_corpus_reader *reader, const char *audio_path,
                                         int stem_length)
{
    static const char extensions[] = ".cha .vtt .srt .sbv .ass .ssa .CHA .VTT .SRT .json";
    if (!reader->options->requires_text)
        return nullptr;
    const char *path = find_sidecar(reader, audio_path, stem_length, extensions);
    return path ? path : find_sidecar(reader, audio_path, (int)strlen(audio_path), extensions);
}

void sn_read_sidecar_transcript(sn_corpus_reader *reader, const char *audio_path)
{
    sn_corpus *corpus = reader->corpus;
    const size_t utterance_count = corpus->utterances.count,
                 diagnostic_count = corpus->diagnostics.count;
    const int stem_length = (int)(sn_path_get_extension(audio_path) - audio_path);
    const char *text_path = find_sidecar(reader, audio_path, stem_length,
                                         ".lab .txt .LAB .TXT .normalized.txt .txt.txt");
    text_path =
        text_path ? text_path : find_sidecar(reader, audio_path, (int)strlen(audio_path), ".txt");
    const char *annotation_path = find_sidecar(reader, audio_path, stem_length,
                                               ".eaf .TextGrid .textgrid .Textgrid .TEXTGRID");
    if (!text_path && !annotation_path)
        annotation_path = find_fallback_sidecar(reader, audio_path, stem_length);
    if (!(annotation_path
          && read_sidecar(reader, annotation_path, audio_path,
                          text_path ? SIDECAR_TIMED_WITH_TEXT : SIDECAR_TIMED))
        && text_path)
        read_sidecar(reader, text_path, audio_path, SIDECAR_TEXT);
    if (reader->options->requires_text ? text_path || annotation_path
                                       : corpus->utterances.count > utterance_count)
        return;
    corpus->diagnostics.count = diagnostic_count; /* the transcript is not required */
    sn_corpus_reader_add_entry(reader, &(sn_corpus_entry){.audio.path = audio_path});
}

static bool has_audio(sn_corpus_reader *reader, const char *path)
{
    return sn_path_find_audio(reader, sn_path_replace_extension(reader, path, "")) != nullptr;
}

/* Reads `path` if it is a transcript without an audio file of the same base name. Ignores .txt
 * files and subtitles, which may be a README, recognition results or translations. */
static void read_orphan_transcript(sn_corpus_reader *reader, const char *path)
{
    const bool is_lab_file = sn_path_has_suffix(path, ".lab");
    const bool is_elan_file = sn_path_has_suffix(path, ".eaf");
    const bool is_annotation =
        is_elan_file || sn_path_has_suffix(path, ".TextGrid") || sn_path_has_suffix(path, ".cha");
    if (!(reader->options->requires_text ? is_lab_file || is_annotation : is_elan_file)
        || has_audio(reader, path))
        return;
    if (is_lab_file)
        read_sidecar(reader, path, sn_path_replace_extension(reader, path, ".wav"), SIDECAR_TEXT);
    else
        sn_read_timed_transcript(reader, path);
}

/* Unsupported media without a converted copy is included, so that opening it reports how to convert
 * it. */
static bool is_recording(sn_corpus_reader *reader, const char *path)
{
    return sn_path_is_audio(path)
           || (sn_path_is_unsupported_media(path) && !has_audio(reader, path));
}

/* Returns true if `path` would share its transcript with a preferred file, as a.mp4 with a.wav. */
static bool is_redundant_copy(sn_corpus_reader *reader, const char *path)
{
    if (!reader->options->requires_text || !sn_path_is_audio(path))
        return false;
    const char *preferred_path =
        sn_path_find_audio(reader, sn_path_replace_extension(reader, path, ""));
    /* A case-insensitive file system finds a.WAV as a.wav. */
    return preferred_path && !sn_matches_keyword(sn_span_from_string(preferred_path), path)
           && !find_sidecar(reader, path, (int)strlen(path), ".txt");
}

void sn_read_unlisted_files(sn_corpus_reader *reader, const char *const *paths, size_t path_count)
{
    for (size_t i = 0; i < path_count; i++)
        read_orphan_transcript(reader, paths[i]);
    for (size_t i = 0; i < path_count; i++) {
        if (!is_recording(reader, paths[i]) || is_redundant_copy(reader, paths[i]))
            continue;
        const sn_span absolute_path = sn_span_from_string(sn_path_make_absolute(reader, paths[i]));
        if (sn_symbol_table_find(&reader->annotated_audio_paths, absolute_path.text,
                                 absolute_path.length)
            == SN_NONE)
            sn_read_sidecar_transcript(reader, paths[i]);
    }
}
