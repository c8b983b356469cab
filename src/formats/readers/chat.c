/* CHAT, the transcription format of TalkBank. Only the main tiers, "*CHI:\twords", hold speech. */
#include "formats/readers/parser.h"

#include "text/utf8.h"

constexpr char BULLET_DELIMITER = '\x15';

/* Extends the times of `segment` by a bullet: "1200_2700", or the older `%snd:"a"_1200_2700`.
 * Returns false if `bullet` does not end in two times in milliseconds. */
static bool apply_bullet(sn_span bullet, sn_text_segment *segment)
{
    sn_span start_field = {}, end_field = {};
    for (sn_span field; sn_consume_until(&bullet, '_', &field); end_field = field)
        start_field = end_field;
    double start, end;
    if (!sn_parse_timestamp(start_field, &start) || !sn_parse_timestamp(end_field, &end))
        return false;
    segment->start = fmin(segment->start, start / 1000);
    segment->end = fmax(segment->end, end / 1000);
    return true;
}

/* Appends `tier` without its bullets, bracketed codes and the angle brackets of their scope. */
static void remove_codes(sn_transcript_parser *parser, sn_span tier, sn_text_segment *segment,
                         sn_chars *buffer)
{
    while (tier.length > 0) {
        const char character = tier.text[0];
        sn_span code;
        tier = sn_skip_bytes(tier, 1);
        if (character == '[')
            sn_consume_until(&tier, ']', &code);
        else if (character == BULLET_DELIMITER && sn_consume_until(&tier, BULLET_DELIMITER, &code))
            apply_bullet(code, segment);
        const bool is_delimiter = character == BULLET_DELIMITER || strchr("[<>", character);
        sn_parser_append(parser, buffer, (sn_span){is_delimiter ? " " : &character, 1});
    }
}

/* Returns false for events (&=laughs), omitted words (0is), untranscribed speech (xxx), pauses,
 * linkers and terminators. Removes the prefix of a filler or fragment (&-um, &+fr). */
static bool is_spoken_token(sn_span *token)
{
    if (sn_consume_prefix(token, "&")) {
        if (sn_count_leading_bytes(*token, "=*{}") > 0)
            return false;
        *token = sn_skip_bytes(*token, sn_count_leading_bytes(*token, "-+~"));
        return true;
    }
    return sn_count_leading_bytes(*token, "+0") == 0 && !sn_span_equals(*token, "xxx")
           && !sn_span_equals(*token, "yyy") && !sn_span_equals(*token, "www")
           && !(token->text[0] == '('
                && sn_count_leading_bytes(*token, "(0123456789:.)") == token->length);
}

/* Appends `token` without its form marker (@s), prosody marks and the parentheses around omitted
 * sounds. The parts of a compound become separate words. */
static void append_word(sn_transcript_parser *parser, sn_span token, sn_chars *buffer)
{
    bool is_in_repetition = false, has_letters = false;
    for (size_t offset = 0; offset < token.length && !strchr("@$", token.text[offset]);) {
        const size_t character_start = offset;
        const UChar32 code_point = sn_read_character(token, &offset);
        is_in_repetition ^= code_point == U'↫';
        const bool is_letter =
            U_GET_GC_MASK(code_point) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK)
            && code_point != U'ˈ' && code_point != U'ˌ';
        has_letters |= is_letter;
        if (code_point == '+' || code_point == '_')
            sn_parser_append(parser, buffer, sn_span_from_string(" "));
        else if (!is_in_repetition
                 && (is_letter || code_point == '\'' || code_point == U'’'
                     || (code_point == '-' && has_letters)))
            sn_parser_append(parser, buffer,
                             (sn_span){token.text + character_start, offset - character_start});
    }
    sn_parser_append(parser, buffer, sn_span_from_string(" "));
}

static void add_main_tier(sn_transcript_parser *parser, sn_span tier, sn_text_segment segment,
                          sn_chars *tokens, sn_chars *words)
{
    tokens->count = 0;
    remove_codes(parser, tier, &segment, tokens);
    for (sn_span remaining = {tokens->items, tokens->count}, token;
         remaining.length > 0 && sn_read_field(&remaining, &token);) {
        /* Editors may drop the control characters around a bullet, or show them as dots. */
        sn_span bullet = token;
        sn_consume_prefix(&bullet, "•");
        bullet.length = sn_count_leading_bytes(bullet, "0123456789_");
        if (!apply_bullet(bullet, &segment) && is_spoken_token(&token))
            append_word(parser, token, words);
    }
    if ((segment.text = sn_parser_flush_text(parser, words)).length > 0)
        sn_parser_add_segment(parser, &segment);
}

/* Reads one header or tier, with the indented lines that continue it. */
static bool read_record(sn_line_cursor *cursor, sn_span *record, size_t *line_number)
{
    if (!sn_read_nonblank_line(cursor, record))
        return false;
    *line_number = cursor->line_number;
    sn_line_cursor lookahead = *cursor;
    for (sn_span line;
         sn_read_nonblank_line(&lookahead, &line) && sn_count_leading_bytes(line, "*%@") == 0;
         *cursor = lookahead)
        record->length = (size_t)(line.text + line.length - record->text);
    return true;
}

bool sn_chat_parse(sn_transcript_parser *parser, sn_span text)
{
    SN_AUTO_ARRAY sn_chars tokens = {};
    SN_AUTO_ARRAY sn_chars words = {};
    const char *speakers = parser->options->tiers;
    sn_line_cursor cursor = {.remaining = text};
    size_t line_number;
    for (sn_span record, name; read_record(&cursor, &record, &line_number);) {
        sn_text_segment segment = sn_make_segment(record, line_number);
        if (sn_consume_prefix(&record, "@Media:") && sn_consume_until(&record, ',', &name)) {
            const sn_media_reference media = {.path = sn_parser_copy_text(parser, name).text};
            sn_parser_check_allocation(parser, SN_PUSH(parser->transcript->media, media));
        } else if (sn_count_leading_bytes(segment.text, "%@") == 0) {
            if (!sn_consume_prefix(&record, "*") || !memchr(record.text, ':', record.length))
                return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                               "%s:%zu: expected a CHAT line such as \"*CHI: words\", but found "
                               "\"%.*s\"",
                               parser->path, line_number, SN_QUOTE(segment.text));
            sn_consume_until(&record, ':', &segment.speaker);
            if (!speakers || sn_is_name_listed(segment.speaker, speakers))
                add_main_tier(parser, record, segment, &tokens, &words);
        }
    }
    return true;
}
