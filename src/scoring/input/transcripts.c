/* Reads a transcript file and calls the parser of its layout. */
#include "scoring/input/transcripts.h"

#include "corpus/formats/formats.h"
#include "corpus/paths.h"
#include "formats/fields.h"
#include "formats/transcript_reader.h"
#include "scoring/input/formats.h"

#include <math.h>
#include <sys/stat.h>

const char *sn_get_layout_name(senone_layout layout)
{
    static const char *const names[SENONE_LAYOUT_COUNT] = {
        "auto", "ids", "plain", "document", "trn", "stm", "ctm", "json", "corpus"};
    return layout < SENONE_LAYOUT_COUNT ? names[layout] : nullptr;
}

static bool read_lines(sn_transcript_file *file, const char *encoding, senone_error *error)
{
    if (!sn_read_text_file(file->path, encoding, &file->text, error))
        return false;
    sn_span remaining = {file->text.items, file->text.count};
    for (sn_span line, first; sn_consume_until(&remaining, '\n', &line);) {
        const char *end = line.text + line.length;
        const bool has_content = sn_read_field(&line, &first) && strncmp(first.text, ";;", 2) != 0;
        file->nonblank_line_count += has_content;
        if (!SN_PUSH(file->lines,
                     (sn_span){first.text, has_content ? (size_t)(end - first.text) : 0}))
            return sn_fail_memory(error);
    }
    return true;
}

static bool is_ignored_segment(sn_span text)
{
    sn_span first;
    return sn_read_field(&text, &first)
           && (sn_matches_keyword(first, "IGNORE_TIME_SEGMENT_IN_SCORING")
               || sn_matches_keyword(first, "IGNORETIMESEGMENTINSCORING"));
}

static bool add_segment(sn_transcript_file *file, const sn_text_segment *segment)
{
    const sn_span text = segment->text.length ? segment->text : sn_span_from_string("");
    if (!sn_layout_has_times(file->layout))
        return SN_PUSH(file->entries,
                       (sn_transcript_entry){.id = segment->id,
                                             .speaker = segment->speaker,
                                             .text = text,
                                             .recording = segment->recording,
                                             .channel = segment->channel,
                                             .start = segment->start,
                                             .end = segment->end,
                                             .confidences = segment->word_confidences,
                                             .line_number = segment->line_number});
    return SN_PUSH(
        file->timed_texts,
        (sn_timed_text){.recording = segment->recording,
                        .channel = segment->channel,
                        .speaker = segment->speaker,
                        .text = text,
                        .start = segment->start,
                        .end = segment->end,
                        .confidence = segment->confidence,
                        .is_ignored = file->layout == SENONE_LAYOUT_STM && is_ignored_segment(text),
                        .line_number = segment->line_number});
}

static bool read_segments(sn_transcript_file *file, sn_transcript_format format,
                          const senone_score_options *options, senone_error *error)
{
    const sn_transcript_options transcript_options = {
        .format = format, .keep_alternatives = options->sclite || !options->exact};
    sn_parsed_transcript *parsed = &file->parsed;
    if (!sn_parse_transcript(parsed, file->name, (sn_span){file->text.items, file->text.count},
                             &transcript_options, error))
        return false;
    for (size_t i = 0; i < parsed->segments.count; i++) {
        if (format == SN_TRANSCRIPT_JSON_LINES && parsed->segments.items[i].id.length == 0)
            return sn_fail(error, SENONE_ERROR_FORMAT,
                           "%s:%zu: each object needs an \"id\" and a \"text\"", file->name,
                           parsed->segments.items[i].line_number);
        if (!add_segment(file, &parsed->segments.items[i]))
            return sn_fail_memory(error);
    }
    SN_FREE_ARRAYS(&parsed->segments);
    return true;
}

static sn_span get_optional_span(const char *text)
{
    return sn_span_from_string(text ? text : "");
}

static bool add_utterance(sn_transcript_file *file, const sn_utterance *utterance)
{
    const sn_audio_source *audio = &utterance->audio;
    const char *channel = utterance->channel_name;
    if (!channel && audio->channel > 0) {
        char digits[SN_NUMBER_SIZE];
        sn_format_number(digits, audio->channel, 0);
        channel = sn_arena_copy_string(&file->arena, digits, strlen(digits));
    }
    const double duration = audio->end > 0 ? audio->end - audio->start : INFINITY;
    return !file->arena.failed
           && SN_PUSH(file->entries,
                      (sn_transcript_entry){.id = sn_span_from_string(utterance->id),
                                            .speaker = get_optional_span(utterance->speaker),
                                            .text = sn_span_from_string(utterance->text),
                                            .recording = get_optional_span(utterance->recording),
                                            .channel = get_optional_span(channel),
                                            .start = utterance->start_time,
                                            .end = utterance->start_time + duration});
}

/* A directory is one of transcripts if it has neither audio nor a manifest. */
static bool is_transcript_directory(const sn_corpus *corpus)
{
    for (size_t i = 0; corpus->utterances.count && i < corpus->manifest_paths.count; i++) {
        sn_corpus_format_reader *reader =
            sn_find_corpus_format_reader(corpus->manifest_paths.items[i]);
        if (reader && reader != sn_read_timed_transcript)
            return false;
    }
    for (size_t i = 0; i < corpus->utterances.count; i++) {
        const char *audio_path = corpus->utterances.items[i].audio.path;
        if (audio_path && sn_path_is_audio(audio_path) && sn_path_is_file(audio_path))
            return false;
    }
    return true;
}

static bool read_corpus(sn_transcript_file *file, bool allow_transcript_directory,
                        const senone_score_options *options, senone_error *error)
{
    const sn_corpus *corpus = &file->corpus;
    const sn_corpus_options corpus_options = {.encoding = options->encoding,
                                              .requires_text = true,
                                              .is_text_only = true,
                                              .tiers = options->tiers};
    if (!sn_corpus_read(&file->corpus, &file->path, 1, &corpus_options, error))
        return false;
    if (allow_transcript_directory && is_transcript_directory(corpus)) {
        if (!sn_read_transcript_directory(file, options, error))
            return false;
        if (file->source_paths.count)
            return true;
    }
    if (corpus->utterances.count == 0 && corpus->diagnostics.count)
        return sn_fail(error, SENONE_ERROR_FORMAT, "%s", corpus->diagnostics.items[0]);
    file->skipped_count = corpus->diagnostics.count;
    for (size_t i = 0; i < corpus->diagnostics.count; i++)
        sn_warn(options->observer, "%s", corpus->diagnostics.items[i]);
    for (size_t i = 0; i < corpus->warnings.count; i++)
        sn_warn(options->observer, "%s", corpus->warnings.items[i]);
    bool ok = true;
    for (size_t i = 0; ok && i < corpus->manifest_paths.count; i++)
        ok = SN_PUSH(file->source_paths, corpus->manifest_paths.items[i]);
    for (size_t i = 0; ok && i < corpus->utterances.count; i++)
        ok = add_utterance(file, &corpus->utterances.items[i]);
    return ok || sn_fail_memory(error);
}

static void warn_about_markup(const sn_transcript_file *file, const senone_observer *observer)
{
    for (size_t i = 0; i < file->lines.count; i++) {
        const sn_span line = file->lines.items[i];
        if (memchr(line.text, '{', line.length) && memchr(line.text, '/', line.length)) {
            sn_warn(observer, "%s:%zu: { a / b } counts as two words; --sclite accepts either",
                    file->name, i + 1);
            return;
        }
    }
}

bool sn_transcript_file_read(sn_transcript_file *file, const char *path, senone_layout layout,
                             const senone_score_options *options, senone_error *error)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    *file = (sn_transcript_file){
        .path = path, .name = is_stdin ? "standard input" : path, .layout = layout};
    struct stat status;
    const bool is_directory = !is_stdin && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (is_directory || layout == SENONE_LAYOUT_CORPUS) {
        file->layout = SENONE_LAYOUT_CORPUS;
        return read_corpus(file, is_directory, options, error);
    }
    if (!read_lines(file, options->encoding, error))
        return false;
    const sn_transcript_format format =
        sn_detect_transcript_format(path, (sn_span){file->text.items, file->text.count});
    if (!layout && !sn_detect_layout(file, format, error))
        return false;
    /* Plain text can resemble a label file, but no other document format. */
    const bool is_document_format =
        format != SN_TRANSCRIPT_PLAIN && !sn_transcript_format_has_ids(format);
    if (is_document_format && sn_layout_lacks_ids(file->layout)
        && !(layout && format == SN_TRANSCRIPT_LABELS))
        return sn_read_document(file, options, error);
    if (options->exact && !options->sclite
        && (file->layout == SENONE_LAYOUT_TRN || sn_layout_has_times(file->layout)))
        warn_about_markup(file, options->observer);
    switch (file->layout) {
    case SENONE_LAYOUT_AUTO:
        return true;
    case SENONE_LAYOUT_TRN:
        return read_segments(file, SN_TRANSCRIPT_TRN, options, error);
    case SENONE_LAYOUT_STM:
        return read_segments(file, SN_TRANSCRIPT_STM, options, error);
    case SENONE_LAYOUT_CTM:
        return read_segments(file, SN_TRANSCRIPT_CTM, options, error);
    case SENONE_LAYOUT_JSON:
        return read_segments(file, SN_TRANSCRIPT_JSON_LINES, options, error);
    case SENONE_LAYOUT_CORPUS:
        return read_corpus(file, false, options, error);
    default:
        return sn_parse_text_lines(file, options, error);
    }
}

void sn_transcript_file_free(sn_transcript_file *file)
{
    SN_FREE_ARRAYS(&file->lines, &file->entries, &file->timed_texts, &file->source_paths,
                   &file->text);
    sn_parsed_transcript_free(&file->parsed);
    sn_corpus_free(&file->corpus);
    sn_arena_free(&file->arena);
}
