#include "corpus/formats/json_objects.h"

constexpr size_t MAX_INTEGER_DIGITS = 18; /* any more may overflow json_int_t */

/* Returns the length of the string, the unquoted value or the punctuation mark that starts `text`.
 * An unterminated string ends with its line. */
static size_t get_token_length(sn_span text)
{
    static const char punctuation[] = " \t\n,:[]{}\"";
    size_t length = 1;
    if (text.text[0] == '"') {
        for (; length < text.length && text.text[length] != '"' && text.text[length] != '\n';
             length++)
            length += text.text[length] == '\\';
        return SN_MIN(length + 1, text.length);
    }
    if (!strchr(punctuation, text.text[0]))
        while (length < text.length && !strchr(punctuation, text.text[length]))
            length++;
    return length;
}

static bool is_large_integer(sn_span token)
{
    for (size_t i = token.text[0] == '-'; i < token.length; i++)
        if (token.text[i] < '0' || token.text[i] > '9')
            return false;
    return token.length > MAX_INTEGER_DIGITS;
}

static bool append_standard_token(sn_chars *output, sn_span token)
{
    if (sn_span_equals(token, "NaN") || sn_span_equals(token, "Infinity")
        || sn_span_equals(token, "-Infinity"))
        token = sn_span_from_string("null");
    const size_t quote_length = is_large_integer(token);
    return sn_chars_append(output, "\"", quote_length)
           && sn_chars_append(output, token.text, token.length)
           && sn_chars_append(output, "\"", quote_length);
}

sn_json_objects sn_json_objects_create(sn_corpus_reader *reader, const char *path, sn_span text)
{
    sn_json_objects objects = {.reader = reader, .path = path, .offset_line_number = 1};
    bool ok = SN_RESERVE(objects.text, text.length + 1);
    for (size_t offset = 0, length; ok && offset < text.length; offset += length) {
        length = get_token_length(sn_span_slice(text, offset, text.length));
        ok = append_standard_token(&objects.text, sn_span_slice(text, offset, offset + length));
    }
    if (!sn_corpus_reader_check_allocation(reader, ok))
        objects.text.count = 0;
    return objects;
}

static void advance_to(sn_json_objects *objects, size_t offset)
{
    for (; objects->offset < SN_MIN(offset, objects->text.count); objects->offset++)
        objects->offset_line_number += objects->text.items[objects->offset] == '\n';
}

/* Skips whitespace and array punctuation. Returns false at the end of the text. */
static bool skip_to_object(sn_json_objects *objects)
{
    while (objects->offset < objects->text.count
           && strchr(" \t\n[],", objects->text.items[objects->offset]))
        advance_to(objects, objects->offset + 1);
    return objects->offset < objects->text.count;
}

static json_t *parse_object(sn_json_objects *objects, json_error_t *error)
{
    json_t *object = sn_json_parse(
        (sn_span){objects->text.items + objects->offset, objects->text.count - objects->offset},
        JSON_DISABLE_EOF_CHECK, error);
    sn_corpus_reader_check_allocation(objects->reader, object || error->text[0] != '\0');
    return object;
}

/* Returns the offset of the next line that starts an object and is indented no more than the
 * current line, or the length of the text. */
static size_t find_next_object(const sn_json_objects *objects)
{
    const char *text = objects->text.items, *line = memrchr(text, '\n', objects->offset);
    const size_t indent = strspn(line ? line + 1 : text, " \t[,");
    for (line = text + objects->offset; (line = strchr(line, '\n'));) {
        const size_t line_indent = strspn(++line, " \t,");
        if (line_indent <= indent && line[line_indent] == '{')
            return (size_t)(line - text);
    }
    return objects->text.count;
}

json_t *sn_json_objects_peek(sn_json_objects *objects)
{
    json_error_t error;
    return skip_to_object(objects) ? parse_object(objects, &error) : nullptr;
}

bool sn_json_objects_read(sn_json_objects *objects)
{
    json_decref(objects->object);
    objects->object = nullptr;
    while (!objects->object && skip_to_object(objects)
           && !sn_corpus_reader_has_failed(objects->reader)) {
        json_error_t error;
        objects->line_number = objects->offset_line_number;
        if (!(objects->object = parse_object(objects, &error)))
            sn_corpus_reader_add_diagnostic(objects->reader,
                                            "%s:%zu: this is not a JSON object: %s", objects->path,
                                            objects->line_number, error.text);
        advance_to(objects, objects->object ? objects->offset + (size_t)error.position
                                            : find_next_object(objects));
    }
    return objects->object != nullptr;
}

void sn_json_objects_free(sn_json_objects *objects)
{
    json_decref(objects->object);
    SN_FREE_ARRAYS(&objects->text);
}

sn_span sn_json_format_scalar(const json_t *value, char buffer[SN_NUMBER_SIZE])
{
    if (json_is_string(value))
        return sn_span_trim(sn_span_from_string(json_string_value(value)));
    if (json_is_integer(value))
        snprintf(buffer, SN_NUMBER_SIZE, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        sn_format_number(buffer, json_real_value(value), 6);
    return json_is_number(value) ? sn_span_from_string(buffer) : (sn_span){};
}
