#include "formats/transcript_reader.h"

#include "formats/readers/parser.h"

/* The markup of these formats would otherwise be read as plain text. */
static bool check_not_rich_text(const char *path, sn_span text, senone_error *error)
{
    static const char *const signatures[][2] = {{"{\\rtf", "RTF"},
                                                {"<!DOCTYPE html", "HTML"},
                                                {"<html", "HTML"},
                                                {"<tt ", "TTML"},
                                                {"<SAMI>", "SAMI"},
                                                {"Scenarist_SCC", "Scenarist SCC"},
                                                {"[INFORMATION]\n[", "SubViewer"},
                                                {"#!MLF!#", "an HTK master label file"}};
    for (size_t i = 0; i < SN_COUNT(signatures); i++)
        if (sn_matches_keyword((sn_span){text.text, SN_MIN(text.length, strlen(signatures[i][0]))},
                               signatures[i][0]))
            return sn_fail(error, SENONE_ERROR_FORMAT, "%s is %s; save it as plain text or SRT",
                           path, signatures[i][1]);
    const bool has_first_frame = sn_consume_prefix(&text, "{");
    text = sn_skip_bytes(text, sn_count_leading_bytes(text, "0123456789"));
    return !has_first_frame || !sn_has_prefix(text, "}{")
           || sn_fail(error, SENONE_ERROR_FORMAT, "%s is MicroDVD; save it as plain text or SRT",
                      path);
}

/* Returns `text` without the color codes of redirected terminal output, such as whisper.cpp's. */
static sn_span remove_color_codes(sn_arena *arena, sn_span text)
{
    char *copy =
        memchr(text.text, '\033', text.length) ? SN_NEW(arena, char, text.length + 1) : nullptr;
    if (!copy)
        return text;
    size_t length = 0;
    while (text.length > 0) {
        if (sn_consume_prefix(&text, "\033[")) {
            text = sn_skip_bytes(text, sn_count_leading_bytes(text, "0123456789;"));
            sn_consume_prefix(&text, "m");
        } else {
            copy[length++] = text.text[0];
            text = sn_skip_bytes(text, 1);
        }
    }
    return (sn_span){copy, length};
}

bool sn_parse_transcript(sn_parsed_transcript *transcript, const char *path, sn_span text,
                         const sn_transcript_options *options, senone_error *error)
{
    static sn_format_parser *const parsers[] = {
        [SN_TRANSCRIPT_PLAIN] = sn_plain_text_parse,
        [SN_TRANSCRIPT_LABELS] = sn_labels_parse,
        [SN_TRANSCRIPT_TIMED_TEXT] = sn_timed_text_parse,
        [SN_TRANSCRIPT_SUBTITLES] = sn_subtitles_parse,
        [SN_TRANSCRIPT_ASS] = sn_ass_parse,
        [SN_TRANSCRIPT_WHISPER_JSON] = sn_whisper_json_parse,
        [SN_TRANSCRIPT_TEXTGRID] = sn_textgrid_parse,
        [SN_TRANSCRIPT_ELAN] = sn_elan_parse,
        [SN_TRANSCRIPT_CHAT] = sn_chat_parse,
        [SN_TRANSCRIPT_CTM] = sn_ctm_parse,
        [SN_TRANSCRIPT_STM] = sn_stm_parse,
        [SN_TRANSCRIPT_TRN] = sn_trn_parse,
        [SN_TRANSCRIPT_JSON_LINES] = sn_json_lines_parse,
    };
    text = text.text ? text : sn_span_from_string("");
    text = options->is_verbatim ? text : remove_color_codes(&transcript->arena, text);
    transcript->format =
        options->format ? options->format : sn_detect_transcript_format(path, text);
    if (!options->is_verbatim && !check_not_rich_text(path, text, error))
        return false;
    sn_transcript_parser parser = {transcript, path, options, error};
    const bool ok = parsers[transcript->format](&parser, text);
    return transcript->arena.failed ? sn_fail_memory(error) : ok;
}

bool sn_read_transcript(sn_parsed_transcript *transcript, const char *path,
                        const sn_transcript_options *options, senone_error *error)
{
    sn_chars *source = &transcript->source;
    return sn_read_text_file(path, options->encoding, source, error)
           && sn_parse_transcript(transcript, strcmp(path, "-") == 0 ? "standard input" : path,
                                  (sn_span){source->items, source->count}, options, error);
}

static sn_span select_first_alternatives(sn_transcript_parser *parser, sn_span text)
{
    if (!sn_find_substring(text, "{ "))
        return text;
    SN_AUTO_ARRAY sn_chars words = {};
    size_t depth = 0, skipped_depth = 0; /* of the alternation whose later branch is being read */
    for (sn_span field; sn_read_field(&text, &field);) {
        if (sn_span_equals(field, "{")) {
            depth++;
        } else if (depth > 0 && sn_span_equals(field, "}")) {
            skipped_depth = skipped_depth == depth ? 0 : skipped_depth;
            depth--;
        } else if (depth > 0 && sn_span_equals(field, "/")) {
            skipped_depth = skipped_depth ? skipped_depth : depth;
        } else if (!skipped_depth && !(depth > 0 && sn_span_equals(field, "@"))) {
            sn_parser_append(parser, &words, field);
            sn_parser_append(parser, &words, sn_span_from_string(" "));
        }
    }
    return sn_parser_flush_text(parser, &words);
}

/* Sorts each run of segments that have the same recording and channel. */
static void sort_channels(sn_parsed_transcript *transcript)
{
    sn_text_segment *segments = transcript->segments.items;
    for (size_t first = 0, end = 0; first < transcript->segments.count; first = end) {
        while (end < transcript->segments.count
               && sn_are_spans_equal(segments[end].recording, segments[first].recording)
               && sn_are_spans_equal(segments[end].channel, segments[first].channel))
            end++;
        sn_sort_segments(segments + first, end - first);
    }
}

bool sn_convert_to_utterances(sn_parsed_transcript *transcript)
{
    sn_transcript_parser parser = {.transcript = transcript};
    if (transcript->format == SN_TRANSCRIPT_CTM || transcript->format == SN_TRANSCRIPT_STM)
        sort_channels(transcript);
    if (transcript->format == SN_TRANSCRIPT_CTM)
        sn_parser_merge_segments(&parser, 0, sn_should_merge_words);
    size_t retained_count = 0;
    for (size_t i = 0; i < transcript->segments.count; i++) {
        sn_text_segment segment = transcript->segments.items[i];
        if (transcript->format == SN_TRANSCRIPT_STM || transcript->format == SN_TRANSCRIPT_TRN)
            segment.text = sn_span_trim(select_first_alternatives(&parser, segment.text));
        if (segment.text.length > 0
            && !sn_matches_keyword(segment.text, "IGNORE_TIME_SEGMENT_IN_SCORING"))
            transcript->segments.items[retained_count++] = segment;
    }
    transcript->segments.count = retained_count;
    return !transcript->arena.failed;
}

bool sn_join_transcript_text(sn_parsed_transcript *transcript, const char *path, sn_chars *text,
                             senone_error *error)
{
    if (!sn_convert_to_utterances(transcript) || !sn_chars_append(text, "", 0))
        return sn_fail_memory(error);
    const sn_text_segment *segments = transcript->segments.items;
    for (size_t i = 0; i < transcript->segments.count; i++) {
        if (!sn_are_spans_equal(segments[i].recording, segments[0].recording))
            return sn_fail(error, SENONE_ERROR_FORMAT,
                           "%s:%zu: expected the text of one recording, but found \"%.*s\" after "
                           "\"%.*s\"",
                           path, segments[i].line_number, SN_QUOTE(segments[i].recording),
                           SN_QUOTE(segments[0].recording));
        if ((i > 0 && !sn_chars_append(text, "\n", 1))
            || !sn_chars_append(text, segments[i].text.text, segments[i].text.length))
            return sn_fail_memory(error);
    }
    return true;
}
