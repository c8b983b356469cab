/* ICU converts the decompressed input to UTF-8. */
#include "text/line_reader.h"

#include "text/decompressor.h"
#include "text/utf8.h"

#include <unicode/ucnv.h>

constexpr size_t PIVOT_UNITS = 1024;
constexpr size_t MAX_UTF8_EXPANSION = 4;

struct sn_line_reader {
    sn_decompressor *file;
    UConverter *source_converter, *utf8_converter;
    UChar pivot[PIVOT_UNITS], *pivot_source, *pivot_target;
    sn_chars decoded;
    size_t line_start;    /* offset of the next line in `decoded` */
    size_t search_offset; /* that line has no line ending before this offset */
    size_t line_number;
    bool may_switch_to_utf8; /* only ASCII has been read so far */
    bool is_after_cr, is_at_eof, has_decoding_error;
    /* Set if no encoding was specified. Callers without such an option pass "UTF-8". */
    const char *encoding_option;
    senone_error error;
    sn_chars path, encoding;
    char raw_chunk[SN_DECOMPRESSOR_CHUNK_BYTES];
};

static bool read_raw_chunk(sn_line_reader *reader, size_t *size)
{
    if (!sn_decompressor_read(reader->file, reader->raw_chunk, size, &reader->error))
        return false;
    reader->is_at_eof = *size < sizeof reader->raw_chunk;
    return true;
}

static bool open_source_converter(sn_line_reader *reader, const char *encoding)
{
    UErrorCode status = U_ZERO_ERROR;
    reader->source_converter = ucnv_open(encoding, &status);
    ucnv_setToUCallBack(reader->source_converter, UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr,
                        nullptr, &status);
    if (status == U_MEMORY_ALLOCATION_ERROR
        || !sn_chars_append(&reader->encoding, encoding, strlen(encoding)))
        return sn_fail_memory(&reader->error);
    if (U_FAILURE(status))
        return sn_fail(&reader->error, SENONE_ERROR_ARGUMENT,
                       "unknown encoding \"%s\"; expected a name such as windows-1252", encoding);
    return true;
}

/* Switches to UTF-8 if `chunk` is the first with non-ASCII bytes and they are valid UTF-8. */
static bool switch_to_utf8_if_valid(sn_line_reader *reader, sn_span chunk)
{
    for (size_t offset = 0; offset < chunk.length;) {
        const UChar32 character = sn_read_character(chunk, &offset);
        reader->may_switch_to_utf8 &= character >= 0 && character < 0x80;
        /* The end of a chunk may split a character. */
        if (character < 0 && (offset < chunk.length || reader->is_at_eof))
            return true;
    }
    if (reader->may_switch_to_utf8)
        return true;
    ucnv_close(reader->source_converter);
    reader->encoding.count = 0;
    return open_source_converter(reader, "UTF-8");
}

/* A decoding error is deferred until the preceding lines are read, so that it has a line number. */
static bool decode_chunk(sn_line_reader *reader, const char *bytes, size_t size)
{
    if (reader->may_switch_to_utf8 && !switch_to_utf8_if_valid(reader, (sn_span){bytes, size}))
        return false;
    sn_chars *decoded = &reader->decoded;
    if (!SN_RESERVE(*decoded, decoded->count + MAX_UTF8_EXPANSION * (size + PIVOT_UNITS)))
        return sn_fail_memory(&reader->error);
    char *const output_start = decoded->items + decoded->count, *output_end = output_start;
    UErrorCode status = U_ZERO_ERROR;
    ucnv_convertEx(reader->utf8_converter, reader->source_converter, &output_end,
                   decoded->items + decoded->capacity - 1, &bytes, bytes + size, reader->pivot,
                   &reader->pivot_source, &reader->pivot_target, reader->pivot + PIVOT_UNITS, false,
                   (UBool)reader->is_at_eof, &status);
    const char *nul = memchr(output_start, '\0', (size_t)(output_end - output_start));
    reader->has_decoding_error = U_FAILURE(status) || nul;
    decoded->count = (size_t)((nul ? nul : output_end) - decoded->items);
    decoded->items[decoded->count] = '\0';
    return true;
}

static bool start_decoding(sn_line_reader *reader, const char *encoding)
{
    size_t size;
    if (!read_raw_chunk(reader, &size))
        return false;
    UErrorCode status = U_ZERO_ERROR;
    int32_t bom_size = 0;
    const char *bom_encoding =
        ucnv_detectUnicodeSignature(reader->raw_chunk, (int32_t)size, &bom_size, &status);
    reader->encoding_option = bom_encoding || encoding ? nullptr : "--encoding";
    reader->utf8_converter = ucnv_open("UTF-8", &status);
    if (U_FAILURE(status))
        return sn_fail_memory(&reader->error);
    if (!open_source_converter(reader, bom_encoding ? bom_encoding : encoding ? encoding : "UTF-8"))
        return false;
    reader->may_switch_to_utf8 &=
        encoding && !bom_encoding && ucnv_getMinCharSize(reader->source_converter) == 1;
    reader->pivot_source = reader->pivot_target = reader->pivot;
    return decode_chunk(reader, reader->raw_chunk + bom_size, size - (size_t)bom_size);
}

static sn_line_reader *open_reader(const char *path, const char *encoding, bool accepts_utf8,
                                   senone_error *error)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    sn_line_reader *reader = calloc(1, sizeof *reader);
    if (!reader || !sn_chars_append(&reader->path, name, strlen(name))) {
        free(reader);
        sn_fail_memory(error);
        return nullptr;
    }
    reader->may_switch_to_utf8 = accepts_utf8;
    reader->file = sn_decompressor_open(path, reader->path.items, &reader->error);
    if (reader->file && start_decoding(reader, encoding))
        return reader;
    sn_line_reader_close(reader, error);
    return nullptr;
}

sn_line_reader *sn_line_reader_open(const char *path, const char *encoding, senone_error *error)
{
    return open_reader(path, encoding, false, error);
}

sn_line_reader *sn_line_reader_open_preferring_utf8(const char *path, const char *encoding,
                                                    senone_error *error)
{
    return open_reader(path, encoding, true, error);
}

void sn_line_reader_set_encoding_option(sn_line_reader *reader, const char *option)
{
    reader->encoding_option = option;
}

static bool refill_buffer(sn_line_reader *reader)
{
    sn_chars *decoded = &reader->decoded;
    if (reader->has_decoding_error)
        return sn_fail(&reader->error, SENONE_ERROR_FORMAT,
                       "%s:%zu: this is not %s text; save it as UTF-8%s%s", reader->path.items,
                       reader->line_number + 1, reader->encoding.items,
                       reader->encoding_option ? ", or specify its encoding with " : "",
                       reader->encoding_option ? reader->encoding_option : "");
    decoded->count -= reader->line_start;
    reader->search_offset -= reader->line_start;
    memmove(decoded->items, decoded->items + reader->line_start, decoded->count);
    reader->line_start = 0;
    if (decoded->count > SN_MAX_LINE_BYTES)
        return sn_fail(&reader->error, SENONE_ERROR_LIMIT,
                       "%s:%zu: the line is longer than the limit of %d MiB; split it",
                       reader->path.items, reader->line_number + 1, SN_MAX_LINE_BYTES >> 20);
    size_t size;
    return read_raw_chunk(reader, &size) && decode_chunk(reader, reader->raw_chunk, size);
}

bool sn_line_reader_read(sn_line_reader *reader, sn_span *line)
{
    while (reader->error.status == SENONE_OK) {
        char *text = reader->decoded.items;
        const size_t byte_count = reader->decoded.count;
        if (reader->is_after_cr && reader->line_start < byte_count) {
            reader->search_offset = reader->line_start += text[reader->line_start] == '\n';
            reader->is_after_cr = false;
        }
        const size_t line_end = reader->search_offset +=
            strcspn(text + reader->search_offset, "\r\n");
        if (line_end == byte_count && (!reader->is_at_eof || reader->has_decoding_error)) {
            refill_buffer(reader);
            continue;
        }
        if (reader->line_start == byte_count)
            break;
        *line = (sn_span){text + reader->line_start, line_end - reader->line_start};
        reader->is_after_cr = text[line_end] == '\r';
        text[line_end] = '\0';
        reader->search_offset = reader->line_start = SN_MIN(line_end + 1, byte_count);
        reader->line_number++;
        return true;
    }
    return false;
}

size_t sn_line_reader_get_line_number(const sn_line_reader *reader)
{
    return reader->line_number;
}

bool sn_line_reader_close(sn_line_reader *reader, senone_error *error)
{
    if (!reader)
        return true;
    const bool ok = reader->error.status == SENONE_OK;
    if (!ok && error)
        *error = reader->error;
    sn_decompressor_close(reader->file);
    ucnv_close(reader->source_converter);
    ucnv_close(reader->utf8_converter);
    SN_FREE_ARRAYS(&reader->decoded, &reader->path, &reader->encoding);
    free(reader);
    return ok;
}

bool sn_read_text_file(const char *path, const char *encoding, sn_chars *text, senone_error *error)
{
    sn_line_reader *reader = sn_line_reader_open(path, encoding, error);
    if (!reader)
        return false;
    bool ok = sn_chars_append(text, "", 0);
    for (sn_span line; ok && sn_line_reader_read(reader, &line);)
        ok = sn_chars_append(text, line.text, line.length) && sn_chars_append(text, "\n", 1);
    return sn_line_reader_close(reader, error) && (ok || sn_fail_memory(error));
}
