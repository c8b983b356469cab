/* Corpora that an STM or CTM file describes, such as TED-LIUM and NIST's evaluation sets. */
#include "corpus/audio_probe.h"
#include "corpus/formats/columns.h"
#include "corpus/formats/timed_transcript.h"

typedef struct {
    sn_corpus_reader *reader;
    const char *path;
    sn_symbol_table keys;              /* "recording channel" */
    SN_ARRAY(sn_audio_source) sources; /* indexed as `keys`; the path is nullptr if not found */
} nist_corpus;

static const char *find_audio(const nist_corpus *nist, const char *name)
{
    static const char *const search_directories[] = {"",          "sph/",    "wav/",    "wavs/",
                                                     "audio/",    "../sph/", "../wav/", "../wavs/",
                                                     "../audio/", nullptr};
    const char *path =
        sn_path_resolve_audio(nist->reader, sn_path_get_directory(nist->reader, nist->path),
                              search_directories, sn_span_from_string(name));
    return sn_path_is_file(path) ? path : nullptr;
}

/* Returns the audio of the recording and channel of `segment`. On failure, adds a diagnostic and
 * returns a source without a path. */
static sn_audio_source resolve_source(const nist_corpus *nist, const sn_text_segment *segment)
{
    sn_corpus_reader *reader = nist->reader;
    const char *name = sn_corpus_reader_format_string(
        reader, "%.*s", (int)segment->recording.length, segment->recording.text);
    sn_audio_source audio = {.path = find_audio(nist, name)};
    /* Each channel may be a file of its own, such as call_A.wav. */
    for (const char *separator = "_-."; !audio.path && *separator; separator++)
        audio.path =
            find_audio(nist, sn_corpus_reader_format_string(reader, "%s%c%.*s", name, *separator,
                                                            SN_QUOTE(segment->channel)));
    if (!audio.path) {
        sn_corpus_reader_add_diagnostic(
            reader, "%s:%zu: found no audio file named \"%.80s\"; put it in the same directory",
            nist->path, segment->line_number, name);
    } else if (sn_probe_is_multichannel(reader, audio.path)
               && !(audio.channel = sn_parse_channel_label(segment->channel))) {
        sn_corpus_reader_add_diagnostic(
            reader, "%s:%zu: the channel of %s is \"%.*s\"; expected A, B or a number from 1",
            nist->path, segment->line_number, audio.path, SN_QUOTE(segment->channel));
        audio.path = nullptr;
    }
    return audio;
}

static void add_segment(nist_corpus *nist, const sn_text_segment *segment)
{
    sn_corpus_reader *reader = nist->reader;
    const sn_span key = sn_span_from_string(
        sn_corpus_reader_format_string(reader, "%.*s:%.*s", (int)segment->recording.length,
                                       segment->recording.text, SN_QUOTE(segment->channel)));
    const uint32_t index = sn_symbol_table_add(&nist->keys, key.text, key.length);
    if (!sn_corpus_reader_check_allocation(
            reader, index != SN_NONE
                        && (index < nist->sources.count
                            || SN_PUSH(nist->sources, resolve_source(nist, segment)))))
        return;
    sn_corpus_entry entry = {.speaker = segment->speaker.length ? segment->speaker : key,
                             .text = segment->text,
                             .manifest_path = nist->path,
                             .line_number = segment->line_number,
                             .audio = nist->sources.items[index],
                             .recording = segment->recording,
                             .channel_name = segment->channel};
    entry.audio.start = segment->start;
    entry.audio.end = segment->end;
    if (!(segment->start >= 0 && segment->end > segment->start))
        sn_corpus_reader_add_diagnostic(reader,
                                        "%s:%zu: \"%.*s\" needs a start time and a later end",
                                        nist->path, entry.line_number, SN_QUOTE(entry.text));
    else if (entry.audio.path)
        sn_corpus_reader_add_entry(reader, &entry);
}

void sn_read_nist(sn_corpus_reader *reader, const char *path)
{
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    senone_error error;
    if (!sn_corpus_reader_load_transcript(reader, path, &transcript, &error)) {
        sn_corpus_reader_add_error(reader, &error);
        return;
    }
    if (transcript.format != SN_TRANSCRIPT_STM && transcript.format != SN_TRANSCRIPT_CTM) {
        sn_corpus_reader_add_diagnostic(reader, "%s is not an STM or CTM file; rename it", path);
        return;
    }
    nist_corpus nist = {.reader = reader, .path = path};
    for (size_t i = 0; i < transcript.segments.count && !sn_corpus_reader_has_failed(reader); i++)
        add_segment(&nist, &transcript.segments.items[i]);
    sn_symbol_table_free(&nist.keys);
    SN_FREE_ARRAYS(&nist.sources);
}
