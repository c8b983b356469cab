/* Detects the format of each input and calls its reader. */
#include "corpus/corpus.h"

#include "corpus/formats/formats.h"
#include "corpus/utterance_ids.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static void read_input(sn_corpus_reader *reader, const char *path, bool is_only_input)
{
    sn_corpus *corpus = reader->corpus;
    const size_t initial_result_count = corpus->utterances.count + corpus->diagnostics.count;
    sn_corpus_format_reader *format_reader = sn_find_corpus_format_reader(path);
    struct stat status = {};
    senone_error error;
    sn_corpus_reader_begin_corpus(reader);
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0) {
        sn_corpus_reader_add_diagnostic(reader, "cannot open %s: %s", path, strerror(errno));
        corpus->is_single_audio_file = is_only_input && sn_path_is_audio(path);
    } else if (S_ISDIR(status.st_mode)) {
        sn_read_directory(reader, path);
    } else if (!sn_path_check_not_document(path, &error)) {
        sn_corpus_reader_add_error(reader, &error);
    } else if (format_reader) {
        format_reader(reader, path);
    } else {
        corpus->is_single_audio_file = is_only_input;
        if (reader->options->requires_text)
            sn_read_sidecar_transcript(reader, path);
        else
            sn_corpus_reader_add_entry(reader, &(sn_corpus_entry){.audio.path = path});
        corpus->is_single_audio_file &= corpus->utterances.count <= 1;
    }
    if (corpus->utterances.count + corpus->diagnostics.count > initial_result_count)
        return;
    if (S_ISDIR(status.st_mode))
        sn_corpus_reader_add_diagnostic(
            reader,
            "%s: found no audio files (WAV, FLAC, MP3, Ogg, Opus...) and no manifest (wav.scp, "
            ".fileids, .trans.txt, or a TSV, CSV or JSON Lines file "
            "with \"path\" and \"text\")",
            path);
    else
        sn_corpus_reader_add_diagnostic(reader, "%s lists no utterances", path);
}

/* Reports an unknown `encoding` once, instead of once for each transcript. */
static bool check_encoding(const char *encoding, senone_error *error)
{
    if (!encoding)
        return true;
    sn_line_reader *line_reader = sn_line_reader_open("/dev/null", encoding, error);
    return line_reader && sn_line_reader_close(line_reader, error);
}

bool sn_corpus_read(sn_corpus *corpus, const char *const *paths, size_t path_count,
                    const sn_corpus_options *options, senone_error *error)
{
    static const sn_corpus_options defaults = {};
    char working_directory[PATH_MAX];
    *corpus = (sn_corpus){};
    if (options && !check_encoding(options->encoding, error))
        return false;
    sn_corpus_reader reader = {.corpus = corpus,
                               .options = options ? options : &defaults,
                               .working_directory =
                                   getcwd(working_directory, PATH_MAX) ? working_directory : ""};
    for (size_t i = 0; i < path_count; i++)
        read_input(&reader, paths[i], path_count == 1);
    sn_assign_utterance_ids(&reader);
    const bool has_failed = sn_corpus_reader_has_failed(&reader);
    SN_FREE_ARRAYS(&reader.id_paths, &reader.first_utterance_indices, &reader.duplicate_counts,
                   &reader.speaker_corpus_indices, &reader.recording_indices);
    sn_symbol_table_free(&reader.recording_paths);
    sn_symbol_table_free(&reader.warning_texts);
    sn_symbol_table_free(&reader.id_path_table);
    sn_symbol_table_free(&reader.speakers);
    sn_symbol_table_free(&reader.annotated_audio_paths);
    sn_arena_free(&reader.scratch);
    if (has_failed)
        sn_corpus_free(corpus);
    return !has_failed || sn_fail_memory(error);
}

void sn_corpus_free(sn_corpus *corpus)
{
    SN_FREE_ARRAYS(&corpus->utterances, &corpus->diagnostics, &corpus->warnings,
                   &corpus->manifest_paths);
    sn_arena_free(&corpus->arena);
    *corpus = (sn_corpus){};
}
