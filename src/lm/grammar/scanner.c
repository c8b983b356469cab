#include "lm/grammar/scanner.h"

static const char operators[] = ";=|*+()[]}>";

void sn_scanner_init(sn_scanner *scanner, char *text)
{
    *scanner = (sn_scanner){.cursor = text, .line = 1};
    sn_span rest = sn_span_from_string(text), field;
    for (bool has_more = true; has_more; text += field.length) {
        has_more = sn_read_field(&rest, &field);
        for (; text < field.text; text++)
            *text = *text == '\n' ? '\n' : ' ';
    }
}

static bool is_comment_start(const char *cursor)
{
    return cursor[0] == '/' && (cursor[1] == '/' || cursor[1] == '*');
}

/* Scans the text between an opening delimiter of `opening_length` bytes and `closing`. */
static bool scan_delimited(sn_scanner *scanner, size_t opening_length, const char *closing,
                           senone_error *error)
{
    const char *start = scanner->cursor + opening_length, *cursor = start;
    const size_t closing_length = strlen(closing);
    const bool allows_escapes = *closing == '"' || *closing == '}',
               allows_newlines = *closing == '*' || *closing == '}';
    for (; strncmp(cursor, closing, closing_length) != 0; cursor++) {
        cursor += allows_escapes && cursor[0] == '\\' && cursor[1];
        if (!*cursor || (*cursor == '\n' && !allows_newlines))
            return sn_fail(error, SENONE_ERROR_FORMAT, "this %.*s has no closing %s",
                           (int)opening_length, scanner->cursor, closing);
        scanner->token_newline_count += *cursor == '\n';
    }
    scanner->text = (sn_span){start, (size_t)(cursor - start)};
    scanner->cursor = cursor + closing_length;
    return true;
}

static bool skip_ignored(sn_scanner *scanner, senone_error *error)
{
    for (bool ok = true; ok;) {
        scanner->line += scanner->token_newline_count;
        scanner->token_newline_count = 0;
        if (*scanner->cursor == ' ' || *scanner->cursor == '\n')
            scanner->line += *scanner->cursor++ == '\n';
        else if (*scanner->cursor == '{')
            ok = scan_delimited(scanner, 1, "}", error);
        else if (!is_comment_start(scanner->cursor))
            return true;
        else if (scanner->cursor[1] == '*')
            ok = scan_delimited(scanner, 2, "*/", error);
        else
            scanner->cursor = strchrnul(scanner->cursor, '\n');
    }
    return false;
}

bool sn_scanner_next(sn_scanner *scanner, senone_error *error)
{
    const uint32_t last_line = scanner->line;
    if (!skip_ignored(scanner, error))
        return false;
    const char *cursor = scanner->cursor;
    scanner->kind = SN_SCAN_TOKEN;
    if (*cursor == '"')
        return scan_delimited(scanner, 1, "\"", error);
    if (*cursor == '<' || *cursor == '/') {
        scanner->kind = *cursor == '<' ? SN_SCAN_RULE : SN_SCAN_WEIGHT;
        if (!scan_delimited(scanner, 1, *cursor == '<' ? ">" : "/", error))
            return false;
        scanner->text = sn_span_trim(scanner->text);
        return true;
    }
    if (!*cursor) {
        scanner->kind = SN_SCAN_END;
        scanner->line = last_line;
    } else if (strchr(operators, *cursor)) {
        scanner->kind = (uint8_t)*cursor++;
    } else {
        while (!strchr(operators, *cursor) && !strchr(" \n<{\"", *cursor)
               && !is_comment_start(cursor))
            cursor++;
    }
    scanner->text = (sn_span){scanner->cursor, (size_t)(cursor - scanner->cursor)};
    scanner->cursor = cursor;
    return true;
}
