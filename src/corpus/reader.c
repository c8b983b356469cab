#include "corpus/reader.h"

#include <stdarg.h>

const char *sn_corpus_reader_format_string(sn_corpus_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *formatted;
    const int length = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    if (!sn_corpus_reader_check_allocation(reader, length >= 0))
        return "";
    const char *copy = sn_arena_copy_string(&reader->scratch, formatted, (size_t)length);
    free(formatted);
    return copy ? copy : "";
}

const char *sn_corpus_reader_copy_string(sn_corpus_reader *reader, sn_span text)
{
    return sn_arena_copy_string(&reader->corpus->arena, text.text, text.length);
}

void sn_corpus_reader_add_error(sn_corpus_reader *reader, const senone_error *error)
{
    sn_corpus_reader_check_allocation(
        reader,
        error->status != SENONE_ERROR_MEMORY
            && SN_PUSH(reader->corpus->diagnostics,
                       sn_corpus_reader_copy_string(reader, sn_span_from_string(error->message))));
}

[[gnu::format(printf, 1, 0)]] static senone_error format_error(const char *format,
                                                               va_list arguments)
{
    senone_error error;
    char message[sizeof error.message];
    // NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start
    vsnprintf(message, sizeof message, format, arguments);
    sn_error_set(&error, SENONE_ERROR_FORMAT, "%s", message);
    return error;
}

void sn_corpus_reader_add_diagnostic(sn_corpus_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const senone_error error = format_error(format, arguments);
    va_end(arguments);
    sn_corpus_reader_add_error(reader, &error);
}

void sn_corpus_reader_add_warning(sn_corpus_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const senone_error warning = format_error(format, arguments);
    va_end(arguments);
    const sn_span text = sn_span_from_string(warning.message);
    const uint32_t index = sn_symbol_table_add(&reader->warning_texts, text.text, text.length);
    sn_corpus_reader_check_allocation(
        reader,
        index != SN_NONE
            && (index < reader->corpus->warnings.count
                || SN_PUSH(reader->corpus->warnings, sn_corpus_reader_copy_string(reader, text))));
}

void sn_corpus_reader_record_manifest(sn_corpus_reader *reader, const char *path)
{
    sn_corpus_reader_check_allocation(
        reader, SN_PUSH(reader->corpus->manifest_paths,
                        sn_corpus_reader_copy_string(reader, sn_span_from_string(path))));
}

bool sn_corpus_reader_load_file(sn_corpus_reader *reader, const char *path, sn_span *text)
{
    sn_corpus_reader_record_manifest(reader, path);
    SN_AUTO_ARRAY sn_chars contents = {};
    senone_error error;
    *text = (sn_span){};
    if (sn_read_text_file(path, reader->options->encoding, &contents, &error))
        *text = (sn_span){sn_arena_copy_string(&reader->scratch, contents.items, contents.count),
                          contents.count};
    else
        sn_corpus_reader_add_error(reader, &error);
    return text->text != nullptr;
}

void sn_corpus_reader_begin_corpus(sn_corpus_reader *reader)
{
    reader->corpus_index += reader->corpus->utterances.count > reader->corpus_first_utterance;
    reader->corpus_first_utterance = reader->corpus->utterances.count;
}
