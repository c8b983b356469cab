#include "formats/readers/parser.h"

constexpr double MAX_PAUSE_SECONDS = 0.5;
constexpr double MAX_MERGED_SECONDS = 30;

sn_span sn_parser_copy_text(sn_transcript_parser *parser, sn_span text)
{
    text = text.length ? sn_span_trim(text) : text;
    char *copy = text.length
                     ? sn_arena_copy_string(&parser->transcript->arena, text.text, text.length)
                     : nullptr;
    if (!copy)
        return sn_span_from_string("");
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++)
        if ((uint8_t)text.text[i] > ' ')
            copy[length++] = text.text[i];
        else if (length > 0 && copy[length - 1] != ' ')
            copy[length++] = ' ';
    length -= length > 0 && copy[length - 1] == ' ';
    copy[length] = '\0';
    return (sn_span){copy, length};
}

sn_span sn_parser_flush_text(sn_transcript_parser *parser, sn_chars *buffer)
{
    const sn_span text = {buffer->items, buffer->count};
    buffer->count = 0;
    return sn_parser_copy_text(parser, text);
}

static int compare_segments(const void *a, const void *b)
{
    const sn_text_segment *first = a, *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return (first->line_number > second->line_number) - (first->line_number < second->line_number);
}

void sn_sort_segments(sn_text_segment *segments, size_t segment_count)
{
    if (segment_count > 1)
        qsort(segments, segment_count, sizeof *segments, compare_segments);
}

void sn_parser_merge_segments(sn_transcript_parser *parser, size_t first_segment,
                              sn_merge_predicate *should_merge)
{
    sn_text_segment *segments = parser->transcript->segments.items;
    const size_t segment_count = parser->transcript->segments.count;
    size_t retained_count = first_segment;
    SN_AUTO_ARRAY sn_chars text = {};
    for (size_t first = first_segment, end; first < segment_count; first = end) {
        sn_text_segment merged = segments[first];
        for (end = first + 1; end < segment_count && should_merge(&merged, &segments[end]); end++)
            merged.end = segments[end].end;
        if (end > first + 1) {
            for (size_t i = first; i < end; i++) {
                sn_parser_append(parser, &text, segments[i].text);
                sn_parser_append(parser, &text, sn_span_from_string(" "));
            }
            merged.text = sn_parser_flush_text(parser, &text);
            merged.confidence = NAN;
        }
        segments[retained_count++] = merged;
    }
    parser->transcript->segments.count = retained_count;
}

bool sn_should_merge_words(const sn_text_segment *merged, const sn_text_segment *next)
{
    return next->start >= merged->start && next->start - merged->end < MAX_PAUSE_SECONDS
           && next->end - merged->start < MAX_MERGED_SECONDS
           && sn_are_spans_equal(merged->recording, next->recording)
           && sn_are_spans_equal(merged->channel, next->channel)
           && sn_are_spans_equal(merged->speaker, next->speaker);
}

bool sn_is_name_listed(sn_span name, const char *names)
{
    for (sn_span remaining = sn_span_from_string(names), listed_name;
         sn_consume_until(&remaining, ',', &listed_name);)
        if (sn_are_spans_equal(sn_span_trim(listed_name), name))
            return true;
    return false;
}
