/* The CMU Sphinx format: NAME.fileids lists the audio, and NAME.transcription is a TRN file. */
#include "corpus/formats/key_value_file.h"
#include "formats/fields.h"
#include "formats/trn.h"

constexpr int SPHINX_RAW_RATE = 16000;
constexpr double SPHINX_FRAMES_PER_SECOND = 100;

static void use_line_as_key(sn_span line, sn_key_value_line *entry)
{
    entry->key = entry->value = line;
}

static void split_trailing_key(sn_span line, sn_key_value_line *entry)
{
    if (!sn_trn_split_line(line, &entry->value, &entry->key))
        entry->value = line;
}

/* Removes and returns the last component of `path`: "a/b/c" becomes "a/b" and yields "c". */
static sn_span remove_last_component(sn_span *path)
{
    size_t start = path->length;
    while (start > 0 && path->text[start - 1] != '/' && path->text[start - 1] != '\\')
        start--;
    const sn_span name = {path->text + start, path->length - start};
    path->length = start ? start - 1 : 0;
    return name;
}

/* Removes sentence boundary tokens, silences and pronunciation variant suffixes such as "(2)". */
static sn_span strip_sphinx_markup(sn_corpus_reader *reader, sn_span text)
{
    char *plain = SN_NEW(&reader->scratch, char, text.length + 1), *output = plain;
    for (sn_span word; plain && sn_read_field(&text, &word);) {
        if (sn_span_equals(word, "<s>") || sn_span_equals(word, "</s>")
            || sn_span_equals(word, "<sil>"))
            continue;
        const char *end = word.text + word.length;
        if (word.length > 3 && end[-3] == '(' && end[-2] >= '0' && end[-2] <= '9' && end[-1] == ')')
            word.length -= 3;
        output = mempcpy(output, word.text, word.length);
        *output++ = ' ';
    }
    return plain ? (sn_span){plain, (size_t)(output - plain)} : sn_span_from_string("");
}

static sn_audio_source resolve_audio_source(sn_corpus_reader *reader, const char *directory,
                                            sn_span name)
{
    static const char *const search_directories[] = {"../wav/", "wav/", "", nullptr};
    sn_audio_source audio = {
        .path = sn_path_resolve_audio(reader, directory, search_directories, name)};
    if (sn_path_is_file(audio.path))
        return audio;
    const char *raw_path = sn_corpus_reader_format_string(reader, "%s.raw", audio.path);
    return sn_path_is_file(raw_path)
               ? (sn_audio_source){.path = raw_path, .raw_rate = SPHINX_RAW_RATE}
               : audio;
}

/* A line of a control file: `name [start_frame end_frame [id]]`. */
typedef struct {
    sn_span name, id;
    double start_frame, end_frame; /* an `end_frame` of -1 is the end of the file */
} control_line;

static control_line parse_control_line(sn_span line)
{
    sn_span remaining = line, fields[5] = {};
    const size_t field_count = sn_read_fields(&remaining, fields, SN_COUNT(fields));
    control_line control = {.name = fields[0], .id = fields[3]};
    if ((field_count == 3 || field_count == 4) && sn_parse_number(fields[1], &control.start_frame)
        && sn_parse_number(fields[2], &control.end_frame))
        return control;
    return (control_line){.name = line, .end_frame = -1}; /* the name may contain spaces */
}

static void add_utterance(sn_corpus_reader *reader, const sn_key_value_file *files, size_t index,
                          sn_key_value_file *texts)
{
    const sn_key_value_line *file = &files->lines.items[index];
    const control_line control = parse_control_line(file->key);
    sn_span remaining = control.name;
    const sn_span name = remove_last_component(&remaining);
    sn_span id = control.id.length ? control.id : control.name;
    const sn_key_value_line *text = sn_key_value_file_use_key(texts, id);
    if (!text && !control.id.length)
        text = sn_key_value_file_use_key(texts, id = name);
    if (!text && texts->lines.count == files->lines.count)
        text = sn_key_value_file_use_key(
            texts, sn_span_from_string(sn_corpus_reader_format_string(reader, " %zu", index)));
    if (!(control.start_frame >= 0 && control.start_frame < INT32_MAX)
        || (control.end_frame != -1
            && !(control.end_frame > control.start_frame && control.end_frame < INT32_MAX))) {
        sn_corpus_reader_add_diagnostic(reader,
                                        "%s:%zu: expected \"file start_frame end_frame id\", with "
                                        "the end after the start; found \"%.*s\"",
                                        files->path, file->line_number, SN_QUOTE(file->key));
        return;
    }
    const bool is_unnamed_segment =
        !control.id.length && (control.start_frame > 0 || control.end_frame > 0);
    sn_corpus_entry entry = {.id = is_unnamed_segment ? (sn_span){} : id,
                             .speaker = remove_last_component(&remaining),
                             .text = text ? strip_sphinx_markup(reader, text->value) : (sn_span){},
                             .manifest_path = files->path,
                             .line_number = file->line_number,
                             .audio = resolve_audio_source(
                                 reader, sn_path_get_directory(reader, files->path), control.name)};
    entry.audio.start = control.start_frame / SPHINX_FRAMES_PER_SECOND;
    entry.audio.end = SN_MAX(control.end_frame, 0) / SPHINX_FRAMES_PER_SECOND;
    sn_corpus_reader_add_entry(reader, &entry);
}

static void add_utterances(sn_corpus_reader *reader, const sn_key_value_file *files,
                           sn_key_value_file *texts)
{
    for (size_t i = 0; i < files->lines.count; i++)
        add_utterance(reader, files, i, texts);
    sn_key_value_file_report_unused(texts, reader, files->path);
}

void sn_read_sphinx(sn_corpus_reader *reader, const char *path)
{
    const char *transcription = sn_path_replace_extension(reader, path, ".transcription");
    sn_key_value_file files = {}, texts = {};
    if (sn_key_value_file_load(&files, reader, sn_path_replace_extension(reader, path, ".fileids"),
                               use_line_as_key)
        && ((!reader->options->requires_text && !sn_path_is_file(transcription))
            || sn_key_value_file_load(&texts, reader, transcription, split_trailing_key)))
        add_utterances(reader, &files, &texts);
    sn_key_value_file_free(&files);
    sn_key_value_file_free(&texts);
}
