#include "api/handles.h"
#include "corpus/paths.h"
#include "formats/fields.h"
#include "formats/transcript_reader.h"
#include "recognizer/align_batch.h"

static constexpr int MAX_TEXT_BYTES = 16 << 20;

struct senone_aligner {
    const senone_model *model;
    senone_align_options options;
    sn_corpus corpus;
    sn_chars text; /* the transcript, if the input is a single recording */
};

senone_align_options senone_align_defaults(void)
{
    return (senone_align_options){};
}

static bool append_line(sn_chars *text, sn_span line, senone_error *error)
{
    if (text->count + line.length > MAX_TEXT_BYTES)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "the text is over the limit of %d MB; give only the part that is spoken",
                       MAX_TEXT_BYTES >> 20);
    return (sn_chars_append(text, line.text, line.length) && sn_chars_append(text, "\n", 1))
           || sn_fail_memory(error);
}

static bool read_raw_text(const senone_align_options *options, sn_chars *text, senone_error *error)
{
    if (options->text)
        return append_line(text, sn_span_from_string(options->text), error);
    sn_line_reader *line_reader = sn_line_reader_open(options->text_file, options->encoding, error);
    bool ok = line_reader != nullptr;
    for (sn_span line; ok && sn_line_reader_read(line_reader, &line);)
        ok = append_line(text, line, error)
             || sn_fail_with_location(error, "%s: ", options->text_file);
    return line_reader && sn_line_reader_close(line_reader, error) && ok;
}

/* Returns true if the first row of `transcript`, which was parsed from `text`, names audio. */
static bool is_manifest(const sn_parsed_transcript *transcript, sn_span text)
{
    if (transcript->segments.count == 0)
        return false;
    const sn_text_segment *row = transcript->segments.items;
    if (transcript->format == SN_TRANSCRIPT_JSON_LINES)
        return sn_find_substring(text, "\"audio_filepath\":");
    if (transcript->format == SN_TRANSCRIPT_TIMED_TEXT)
        return row->recording.length > 0
               && !sn_are_spans_equal(row->recording,
                                      row[transcript->segments.count - 1].recording);
    char first_cell[256];
    snprintf(first_cell, sizeof first_cell, "%.*s",
             (int)SN_MIN(row->text.length, sizeof first_cell), row->text.text);
    const size_t length = strcspn(first_cell, "\t,;|");
    const bool has_delimiter =
        first_cell[length] == '\t' || (first_cell[length] && !memchr(first_cell, ' ', length));
    first_cell[length] = '\0';
    return transcript->format == SN_TRANSCRIPT_PLAIN && has_delimiter
           && sn_path_is_audio(first_cell);
}

/* `name` is the path of the text, or its description in messages. */
static bool read_text(senone_aligner *aligner, const char *name, senone_error *error)
{
    SN_AUTO_ARRAY sn_chars raw_text = {};
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    if (!read_raw_text(&aligner->options, &raw_text, error))
        return false;
    if (raw_text.count == 0)
        return true;
    if (!sn_parse_transcript(&transcript, name, (sn_span){raw_text.items, raw_text.count},
                             &(sn_transcript_options){.tiers = aligner->options.tiers}, error))
        return false;
    if (is_manifest(&transcript, (sn_span){raw_text.items, raw_text.count}))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "%s is a manifest, which includes its recordings, so name it alone", name);
    if (transcript.warning)
        sn_warn(&aligner->options.observer, "%s: %s", name, transcript.warning);
    return sn_join_transcript_text(&transcript, name, &aligner->text, error);
}

static bool read_single_recording(senone_aligner *aligner, const char *input, senone_error *error)
{
    const char *text_path = aligner->options.text_file;
    if (text_path && aligner->options.text)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "both text and text_file (%s) are set; set only one", text_path);
    if (text_path && strcmp(text_path, "-") == 0 && strcmp(input, "-") == 0)
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "the audio and the text cannot both be standard input");
    if (text_path && sn_path_is_audio(text_path))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "%s is audio; name one recording and then its text, or one corpus",
                       text_path);
    if (text_path && !sn_path_check_not_document(text_path, error))
        return false;
    if (!sn_corpus_read(&aligner->corpus, &input, 1, nullptr, error))
        return false;
    if (aligner->corpus.diagnostics.count && !aligner->corpus.utterances.count)
        return sn_fail(error, SENONE_ERROR_IO, "%s", aligner->corpus.diagnostics.items[0]);
    if (!aligner->corpus.is_single_audio_file)
        return sn_fail(
            error, SENONE_ERROR_ARGUMENT,
            "%s is not one audio file; a corpus includes its transcripts, so name it alone", input);
    const char *text_name = text_path ? text_path : "the text";
    if (!read_text(aligner, text_name, error))
        return false;
    if (aligner->text.count == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT, "%s is empty; expected the transcript of %s",
                       text_name, input);
    aligner->corpus.utterances.items[0].text = aligner->text.items;
    return true;
}

senone_aligner *senone_aligner_open(const senone_model *model, const char *input,
                                    const senone_align_options *options, senone_error *error)
{
    senone_aligner *aligner = calloc(1, sizeof *aligner);
    if (!aligner) {
        sn_fail_memory(error);
        return nullptr;
    }
    aligner->model = model;
    aligner->options = options ? *options : senone_align_defaults();
    options = &aligner->options;
    const sn_corpus_options corpus_options = {
        .encoding = options->encoding, .requires_text = true, .tiers = options->tiers};
    if (options->text || options->text_file
            ? read_single_recording(aligner, input, error)
            : sn_corpus_read(&aligner->corpus, &input, 1, &corpus_options, error))
        return aligner;
    senone_aligner_close(aligner);
    return nullptr;
}

static bool protect_inputs(const senone_aligner *aligner, senone_sink *sink, senone_error *error)
{
    const sn_corpus *corpus = &aligner->corpus;
    const char *input_paths[] = {aligner->model->path, aligner->options.text_file,
                                 aligner->options.dictionary};
    bool ok = true;
    for (size_t i = 0; ok && i < SN_COUNT(input_paths); i++)
        ok = !input_paths[i] || senone_sink_protect(sink, input_paths[i], error);
    for (size_t i = 0; ok && i < corpus->manifest_paths.count; i++)
        ok = senone_sink_protect(sink, corpus->manifest_paths.items[i], error);
    for (size_t i = 0; ok && i < corpus->utterances.count; i++)
        ok = senone_sink_protect(sink, corpus->utterances.items[i].audio.path, error);
    return ok;
}

senone_sink *senone_aligner_open_sink(const senone_aligner *aligner, senone_format format,
                                      const char *path, senone_error *error)
{
    const senone_sink_options options = {.format = format,
                                         .path = path,
                                         .several = aligner->corpus.utterances.count > 1,
                                         .with_id = !aligner->corpus.is_single_audio_file};
    senone_sink *sink = senone_sink_open(&options, error);
    if (!sink || protect_inputs(aligner, sink, error))
        return sink;
    senone_sink_discard(sink);
    return nullptr;
}

bool senone_aligner_run(const senone_aligner *aligner, senone_alignment_receiver *receiver,
                        void *context, senone_align_summary *summary, senone_error *error)
{
    const sn_corpus *corpus = &aligner->corpus;
    senone_align_summary local_summary = {.failed = corpus->diagnostics.count};
    for (size_t i = 0; i < corpus->diagnostics.count; i++)
        sn_warn(&aligner->options.observer, "%s", corpus->diagnostics.items[i]);
    for (size_t i = 0; i < corpus->warnings.count; i++)
        sn_warn(&aligner->options.observer, "%s", corpus->warnings.items[i]);
    const bool ok = sn_align_corpus(aligner->model->search_resource, corpus, &aligner->options,
                                    receiver, context, &local_summary, error);
    if (summary)
        *summary = local_summary;
    return ok;
}

void senone_aligner_close(senone_aligner *aligner)
{
    if (!aligner)
        return;
    sn_corpus_free(&aligner->corpus);
    SN_FREE_ARRAYS(&aligner->text);
    free(aligner);
}
