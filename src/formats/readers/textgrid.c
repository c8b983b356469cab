/* Praat's TextGrid format. The long and short forms are the same sequence of numbers and quoted
 * strings. Like Praat, the scanner skips all other text. */
#include "formats/readers/tiers.h"
#include "formats/readers/trigraphs.h"

typedef enum { TOKEN_END, TOKEN_NUMBER, TOKEN_STRING, TOKEN_INVALID } token_kind;

typedef struct {
    sn_transcript_parser *parser;
    const char *cursor, *end;
    size_t line_number;
    token_kind kind; /* of the current token */
    double number;
    sn_span string;
    sn_chars buffer;
} textgrid_scanner;

static void skip_until(textgrid_scanner *scanner, const char *delimiters)
{
    while (scanner->cursor < scanner->end && !strchr(delimiters, *scanner->cursor))
        scanner->cursor++;
}

/* Decodes in place: no trigraph denotes a character of more than three bytes. */
static void decode_trigraphs(sn_chars *text)
{
    size_t length = 0;
    for (size_t i = 0; i < text->count; i++) {
        const sn_span character = text->items[i] == '\\' && i + 2 < text->count
                                      ? sn_decode_trigraph(text->items[i + 1], text->items[i + 2])
                                      : (sn_span){};
        if (character.length == 0) {
            text->items[length++] = text->items[i];
            continue;
        }
        assert(character.length <= 3);
        memcpy(text->items + length, character.text, character.length);
        length += character.length;
        i += 2;
    }
    text->count = length;
}

/* A quote inside a string is doubled. */
static token_kind scan_string(textgrid_scanner *scanner)
{
    const char *const start = ++scanner->cursor;
    for (skip_until(scanner, "\""); scanner->end - scanner->cursor > 1 && scanner->cursor[1] == '"';
         skip_until(scanner, "\""))
        scanner->cursor += 2;
    if (scanner->cursor == scanner->end)
        return TOKEN_INVALID;
    for (const char *source = start; source < scanner->cursor; source += 1 + (*source == '"')) {
        scanner->line_number += *source == '\n';
        sn_parser_append(scanner->parser, &scanner->buffer, (sn_span){source, 1});
    }
    decode_trigraphs(&scanner->buffer);
    scanner->string = sn_parser_flush_text(scanner->parser, &scanner->buffer);
    scanner->cursor++;
    return TOKEN_STRING;
}

static token_kind scan_token(textgrid_scanner *scanner)
{
    while (scanner->cursor < scanner->end) {
        const char *const start = scanner->cursor;
        if (*start == '"')
            return scan_string(scanner);
        if (strchr(" \t\n=", *start)) {
            scanner->line_number += *scanner->cursor++ == '\n';
            continue;
        }
        skip_until(scanner, *start == '!' ? "\n" : *start == '[' ? "]\n" : " \t\n=\"");
        const sn_span word = {start, (size_t)(scanner->cursor - start)};
        if (*start == '-' && sn_parse_number(word, &scanner->number)) {
            scanner->number = 0; /* clamp negative times */
            return TOKEN_NUMBER;
        }
        if (*start >= '0' && *start <= '9')
            return sn_parse_timestamp(word, &scanner->number) ? TOKEN_NUMBER : TOKEN_INVALID;
    }
    return TOKEN_END;
}

static bool consume_number(textgrid_scanner *scanner, double *number)
{
    if (scanner->kind != TOKEN_NUMBER)
        return false;
    *number = scanner->number;
    scanner->kind = scan_token(scanner);
    return true;
}

static bool consume_string(textgrid_scanner *scanner, sn_span *string)
{
    if (scanner->kind != TOKEN_STRING)
        return false;
    *string = scanner->string;
    scanner->kind = scan_token(scanner);
    return true;
}

/* Consumes a start time, an end time and an item count. `declared_count` is used only to detect
 * truncation, never to allocate. */
static bool consume_extent(textgrid_scanner *scanner, double *declared_count)
{
    double start, end;
    return consume_number(scanner, &start) && consume_number(scanner, &end)
           && consume_number(scanner, declared_count);
}

static bool read_tier(textgrid_scanner *scanner, sn_annotation *annotation)
{
    sn_span kind;
    sn_tier tier = {};
    double declared_count, item_count = 0;
    if (!consume_string(scanner, &kind) || !consume_string(scanner, &tier.name)
        || !consume_extent(scanner, &declared_count))
        return false;
    const bool is_point_tier = !sn_span_equals(kind, "IntervalTier");
    for (; scanner->kind == TOKEN_NUMBER; item_count++) {
        sn_interval interval = {.tier_index = (uint32_t)annotation->tiers.count,
                                .line_number = scanner->line_number};
        if (!consume_number(scanner, &interval.start)
            || !(is_point_tier || consume_number(scanner, &interval.end))
            || !consume_string(scanner, &interval.text)
            || !sn_parser_check_allocation(
                scanner->parser, is_point_tier || SN_PUSH(annotation->intervals, interval)))
            return false;
        tier.has_points |= is_point_tier && interval.text.length > 0;
    }
    return (scanner->kind == TOKEN_STRING || item_count >= declared_count)
           && sn_parser_check_allocation(scanner->parser, SN_PUSH(annotation->tiers, tier));
}

static bool read_tiers(textgrid_scanner *scanner, sn_span text, sn_annotation *annotation)
{
    const sn_transcript_parser *parser = scanner->parser;
    scanner->kind = scan_token(scanner);
    sn_span type, object;
    if (!consume_string(scanner, &type) || !consume_string(scanner, &object)
        || !sn_span_equals(object, "TextGrid"))
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "%s is not a TextGrid; in Praat, use \"Save as text file\"", parser->path);
    double declared_count = 0;
    bool ok = consume_extent(scanner, &declared_count) || sn_find_substring(text, "<absent>");
    while (ok && scanner->kind != TOKEN_END)
        ok = read_tier(scanner, annotation);
    return (ok && (double)annotation->tiers.count >= declared_count)
           || sn_fail(parser->error, SENONE_ERROR_FORMAT,
                      "%s:%zu: the TextGrid is %s; save it again from Praat", parser->path,
                      scanner->line_number,
                      scanner->cursor == scanner->end ? "truncated" : "malformed at this line");
}

bool sn_textgrid_parse(sn_transcript_parser *parser, sn_span text)
{
    textgrid_scanner scanner = {
        .parser = parser, .cursor = text.text, .end = text.text + text.length, .line_number = 1};
    sn_annotation annotation = {};
    const bool ok =
        read_tiers(&scanner, text, &annotation) && sn_add_transcript_tiers(parser, &annotation);
    SN_FREE_ARRAYS(&annotation.tiers, &annotation.intervals, &scanner.buffer);
    return ok;
}
