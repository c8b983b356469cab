#include "formats/readers/cue_markup.h"

#include "text/utf8.h"

constexpr size_t MAX_TAG_BYTES = 512;
constexpr size_t MAX_REFERENCE_BYTES = 12;

/* Returns the code point of the HTML entity `name`, or 0. */
static UChar32 find_entity(sn_span name)
{
    static const struct {
        const char *name;
        UChar32 code_point;
    } entities[] = {{"amp", '&'},      {"lt", '<'},       {"gt", '>'},        {"quot", '"'},
                    {"apos", '\''},    {"lrm", 0x200e},   {"rlm", 0x200f},    {"zwnj", 0x200c},
                    {"zwj", 0x200d},   {"ndash", 0x2013}, {"mdash", 0x2014},  {"lsquo", 0x2018},
                    {"rsquo", 0x2019}, {"ldquo", 0x201c}, {"rdquo", 0x201d},  {"bdquo", 0x201e},
                    {"euro", 0x20ac},  {"oelig", 0x153},  {"hellip", 0x2026}, {"OElig", 0x152},
                    {"scaron", 0x161}, {"Scaron", 0x160}, {"thinsp", ' '},    {"ensp", ' '},
                    {"emsp", ' '}};
    static const char latin1_names[] = /* from U+00A0 */
        "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg "
        "plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 "
        "iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml "
        "Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash "
        "Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring "
        "aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve "
        "oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml ";
    for (size_t i = 0; i < SN_COUNT(entities); i++)
        if (sn_span_equals(name, entities[i].name))
            return entities[i].code_point;
    UChar32 code_point = 0xa0;
    for (sn_span remaining = sn_span_from_string(latin1_names), latin1_name;
         sn_consume_until(&remaining, ' ', &latin1_name); code_point++)
        if (sn_are_spans_equal(name, latin1_name))
            return code_point;
    return 0;
}

/* Consumes a character reference without its ampersand, such as "amp;" or "#46;", and returns its
 * code point. Returns 0 if `remaining` starts with none. */
static UChar32 consume_reference(sn_span *remaining)
{
    const char *end = memchr(remaining->text, ';', SN_MIN(remaining->length, MAX_REFERENCE_BYTES));
    if (!end)
        return 0;
    sn_span name = {remaining->text, (size_t)(end - remaining->text)};
    const size_t length = name.length + 1;
    long code_point;
    if (sn_consume_prefix(&name, "#")) {
        const bool is_hex = sn_consume_prefix(&name, "x") || sn_consume_prefix(&name, "X");
        char *number_end;
        code_point = strtol(name.text, &number_end, is_hex ? 16 : 10);
        if (number_end != end || code_point > 0x10ffff || U_IS_SURROGATE(code_point))
            return 0;
    } else {
        code_point = find_entity(name);
    }
    if (code_point <= 0)
        return 0;
    *remaining = sn_skip_bytes(*remaining, length);
    return (UChar32)code_point;
}

/* Direction marks and musical notes are not text. */
static bool is_ignored_character(UChar32 code_point)
{
    return code_point == 0x200e || code_point == 0x200f || code_point == 0xfeff
           || (code_point >= 0x202a && code_point <= 0x202e)
           || (code_point >= 0x2669 && code_point <= 0x266c);
}

static void append_character(sn_transcript_parser *parser, sn_chars *buffer, UChar32 code_point)
{
    uint8_t bytes[U8_MAX_LENGTH];
    size_t length = 0;
    U8_APPEND_UNSAFE(bytes, length, code_point == 0xa0 ? ' ' : code_point);
    if (!is_ignored_character(code_point))
        sn_parser_append(parser, buffer, (sn_span){(const char *)bytes, length});
}

/* Consumes and appends one character or character reference. */
static void copy_character(sn_transcript_parser *parser, sn_span *remaining, sn_chars *buffer)
{
    size_t length = 0;
    UChar32 code_point = sn_read_character(*remaining, &length);
    *remaining = sn_skip_bytes(*remaining, length);
    /* Exported captions are often escaped twice, as in "&amp;#39;". */
    for (UChar32 decoded; code_point == '&' && (decoded = consume_reference(remaining));)
        code_point = decoded;
    append_character(parser, buffer, code_point < 0 ? 0xfffd : code_point);
}

/* Moves the contents of the brackets that start `remaining` to `contents`. */
static bool consume_bracketed(sn_span *remaining, char closer, sn_span *contents)
{
    const char *end = memchr(remaining->text, closer, SN_MIN(remaining->length, MAX_TAG_BYTES));
    if (!end)
        return false;
    *contents = (sn_span){remaining->text + 1, (size_t)(end - remaining->text) - 1};
    *remaining = sn_skip_bytes(*remaining, contents->length + 2);
    return true;
}

/* Consumes a tag such as <i>, </font> or <00:00:01.200>, but not the signs of "1 < 2 > 0". */
static bool consume_tag(sn_span *remaining, sn_span *tag)
{
    sn_span text = *remaining;
    double seconds;
    if (text.text[0] != '<' || !consume_bracketed(&text, '>', tag) || tag->length == 0)
        return false;
    const char first = (char)(tag->text[0] | 0x20);
    if (!(first >= 'a' && first <= 'z') && tag->text[0] != '/' && tag->text[0] != '|'
        && !(memchr(tag->text, ':', tag->length) && sn_parse_timestamp(*tag, &seconds)))
        return false;
    *remaining = text;
    return true;
}

/* Consumes a code such as {\an8}, {y:i} or {/b}. In SubStation Alpha, all braces hold markup. */
static bool consume_override(const sn_transcript_parser *parser, sn_span *remaining)
{
    sn_span text = *remaining, code;
    if (text.text[0] != '{' || !consume_bracketed(&text, '}', &code)
        || !(parser->transcript->format == SN_TRANSCRIPT_ASS || code.length < 2
             || code.text[0] == '\\' || code.text[0] == '/' || code.text[1] == ':'))
        return false;
    /* After {\p1}, the text up to the next override is a vector drawing. */
    const char *drawing_mode = sn_find_substring(code, "\\p");
    while (drawing_mode && (drawing_mode[2] < '1' || drawing_mode[2] > '9'))
        drawing_mode =
            sn_find_substring(sn_skip_bytes(code, (size_t)(drawing_mode + 2 - code.text)), "\\p");
    while (drawing_mode && text.length > 0 && text.text[0] != '{')
        text = sn_skip_bytes(text, 1);
    *remaining = text;
    return true;
}

/* Appends the buffered text as a segment, without a leading dash or ">>" for a change of speaker.
 */
static void flush_segment(sn_transcript_parser *parser, sn_text_segment cue, sn_chars *buffer)
{
    cue.text = sn_parser_flush_text(parser, buffer);
    const bool is_negative_number =
        cue.text.length > 1 && cue.text.text[0] == '-' && sn_is_ascii_digit(cue.text.text[1]);
    if (!is_negative_number && !sn_consume_prefix(&cue.text, "–")
        && !sn_consume_prefix(&cue.text, "—"))
        cue.text = sn_skip_bytes(cue.text, sn_count_leading_bytes(cue.text, "->"));
    if ((cue.text = sn_span_trim(cue.text)).length > 0)
        sn_parser_add_segment(parser, &cue);
}

static void apply_tag(sn_transcript_parser *parser, sn_span tag, sn_span *remaining,
                      sn_text_segment *cue, sn_chars *buffer)
{
    sn_span name_and_classes, name;
    if (!sn_read_field(&tag, &name_and_classes) || !sn_consume_until(&name_and_classes, '.', &name))
        return;
    if (sn_span_equals(name, "v")) {
        flush_segment(parser, *cue, buffer);
        while (tag.length > 0)
            copy_character(parser, &tag, buffer);
        cue->speaker = sn_parser_flush_text(parser, buffer);
    } else if (sn_matches_keyword(name, "br") || sn_matches_keyword(name, "br/")) {
        append_character(parser, buffer, ' ');
    } else if (sn_span_equals(name, "rt")) { /* ruby text repeats the reading of its base text */
        const char *end = sn_find_substring(*remaining, "</r");
        *remaining =
            sn_skip_bytes(*remaining, end ? (size_t)(end - remaining->text) : remaining->length);
    }
}

void sn_add_cue_line(sn_transcript_parser *parser, sn_text_segment *cue, sn_chars *buffer)
{
    for (sn_span remaining = cue->text, tag; remaining.length > 0;) {
        if (consume_tag(&remaining, &tag))
            apply_tag(parser, tag, &remaining, cue, buffer);
        else if (sn_consume_prefix(&remaining, "\\N") || sn_consume_prefix(&remaining, "\\n"))
            flush_segment(parser, *cue, buffer);
        else if (sn_consume_prefix(&remaining, "\\h"))
            append_character(parser, buffer, ' ');
        else if (!consume_override(parser, &remaining))
            copy_character(parser, &remaining, buffer);
    }
    flush_segment(parser, *cue, buffer);
}
