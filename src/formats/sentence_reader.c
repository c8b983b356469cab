#include "formats/sentence_reader.h"

#include "base/path.h"
#include "formats/fields.h"
#include "formats/transcript_directory.h"
#include "formats/transcript_reader.h"

#include <sys/stat.h>

constexpr size_t BLOCK_BYTES = 1 << 18;
constexpr size_t MIN_UTTERANCE_ID_LENGTH = 7;

/* Accepts 19-198-0001, utt1 and a.wav, but not a product code such as B52 or F-16. */
static bool is_utterance_id(sn_span field)
{
    bool has_digit = false, has_separator = false;
    for (size_t i = 0; i < field.length; i++) {
        has_digit |= sn_is_ascii_digit(field.text[i]);
        has_separator |= field.text[i] == '_' || field.text[i] == '-';
    }
    if (sn_find_substring(field, ".wav") || sn_find_substring(field, ".flac"))
        return true;
    const bool has_letter_prefix = (uint8_t)(sn_to_ascii_lower(field.text[0]) - 'a') < 26;
    const bool is_numbered_name =
        has_letter_prefix && sn_is_ascii_digit(field.text[field.length - 1]);
    return field.length >= MIN_UTTERANCE_ID_LENGTH
               ? (has_digit && has_separator) || is_numbered_name
               : is_numbered_name && field.text[0] >= 'a';
}

/* Consumes the first column of `line`. Of LJSpeech's `id|text|normalized text` and of
 * `id|speaker|text`, only the last column remains. */
static bool consume_id(sn_span *line, sn_span *id)
{
    const char *end = line->text + line->length;
    if (!sn_read_field(line, id))
        return false;
    size_t length = 1;
    while (length < id->length && !strchr("|,;", id->text[length]))
        length++;
    if (length == id->length)
        return true;
    const char *delimiter = id->text + length;
    if (*delimiter == '|')
        delimiter = memrchr(delimiter, '|', (size_t)(end - delimiter));
    id->length = length;
    *line = (sn_span){delimiter + 1, (size_t)(end - delimiter) - 1};
    return true;
}

/* Returns true if every line starts with an id of its own, as in Kaldi's and LibriSpeech's text. */
static bool has_id_column(const sn_parsed_transcript *transcript)
{
    sn_span previous_id = {};
    bool has_words = false;
    for (size_t i = 0; i < transcript->segments.count; i++) {
        sn_span text = transcript->segments.items[i].text, id;
        if (!consume_id(&text, &id) || !is_utterance_id(id) || sn_are_spans_equal(id, previous_id))
            return false;
        previous_id = id;
        has_words |= text.length > 0;
    }
    return has_words && transcript->segments.count > 1;
}

/* `line_offset` is the number of lines of the file before `block`. */
static bool emit_block(const sn_sentence_reader *reader, const char *path,
                       const sn_transcript_options *options, sn_span block, size_t line_offset,
                       senone_error *error)
{
    SN_AUTO(sn_parsed_transcript_free) sn_parsed_transcript transcript = {};
    if (!sn_parse_transcript(&transcript, path, block, options, error))
        return false;
    if (!sn_convert_to_utterances(&transcript))
        return sn_fail_memory(error);
    if (transcript.warning)
        sn_warn(reader->observer, "%s: %s", path, transcript.warning);
    const bool skips_ids = options->format == SN_TRANSCRIPT_PLAIN && !options->is_verbatim
                           && has_id_column(&transcript);
    for (size_t i = 0; i < transcript.segments.count; i++) {
        sn_span sentence = transcript.segments.items[i].text, id;
        if (skips_ids)
            consume_id(&sentence, &id);
        if (sentence.length > 0 && !reader->receive(reader->context, sentence, error))
            return sn_fail_with_location(error, "%s:%zu: ", path,
                                         line_offset + transcript.segments.items[i].line_number);
    }
    return true;
}

/* Appends lines to `block` until it has `min_size` bytes or the file ends. */
static bool fill_block(sn_line_reader *line_reader, sn_chars *block, size_t min_size)
{
    bool ok = sn_chars_append(block, "", 0);
    for (sn_span line; ok && block->count < min_size && sn_line_reader_read(line_reader, &line);)
        ok = sn_chars_append(block, line.text, line.length) && sn_chars_append(block, "\n", 1);
    return ok;
}

static bool read_blocks(const sn_sentence_reader *reader, sn_line_reader *line_reader,
                        const char *path, senone_error *error)
{
    SN_AUTO_ARRAY sn_chars block = {};
    sn_transcript_options options = reader->options;
    for (size_t line_offset = 0;; line_offset = sn_line_reader_get_line_number(line_reader)) {
        block.count = 0;
        if (!fill_block(line_reader, &block, BLOCK_BYTES))
            return sn_fail_memory(error);
        if (block.count == 0)
            return true;
        if (!options.format)
            options.format = sn_detect_transcript_format(path, (sn_span){block.items, block.count});
        if (options.format != SN_TRANSCRIPT_PLAIN && !fill_block(line_reader, &block, SIZE_MAX))
            return sn_fail_memory(error);
        if (!emit_block(reader, path, &options, (sn_span){block.items, block.count}, line_offset,
                        error))
            return false;
    }
}

static bool read_file(const sn_sentence_reader *reader, const char *path, senone_error *error)
{
    sn_line_reader *line_reader = sn_line_reader_open(path, reader->options.encoding, error);
    if (!line_reader)
        return false;
    const bool ok =
        read_blocks(reader, line_reader, strcmp(path, "-") == 0 ? "standard input" : path, error);
    return sn_line_reader_close(line_reader, error) && ok;
}

bool sn_read_sentences(const sn_sentence_reader *reader, const char *path, senone_error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return read_file(reader, path, error);
    SN_AUTO(sn_transcript_listing_free) sn_transcript_listing listing = {};
    if (!sn_list_transcripts(&listing, path, error))
        return false;
    if (listing.files.count == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "%s contains no transcript files, such as .txt, .srt or .TextGrid", path);
    for (size_t i = 0; i < listing.files.count; i++) {
        senone_error file_error;
        if (read_file(reader, listing.files.items[i].path, &file_error))
            continue;
        if (file_error.status != SENONE_ERROR_FORMAT || !reader->observer
            || !reader->observer->warning)
            return sn_fail(error, file_error.status, "%s", file_error.message);
        sn_warn(reader->observer, "%s; the file was skipped", file_error.message);
    }
    return true;
}
