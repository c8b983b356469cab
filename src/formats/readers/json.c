/* JSON transcripts: Senone's JSON Lines, and the documents of Whisper and its derivatives. */
#include "formats/readers/parser.h"

#include "text/json.h"

constexpr size_t MAX_SPLIT_SEGMENT_BYTES = 128;

static void release_json(json_t **value)
{
    json_decref(*value);
}

/* Returns the string or integer member `key` of `object` as text, or "" for any other type. */
static sn_span copy_member(sn_transcript_parser *parser, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    char number[SN_NUMBER_SIZE] = "";
    if (json_is_integer(value))
        snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return sn_parser_copy_text(
        parser, sn_span_from_string(json_is_string(value) ? json_string_value(value) : number));
}

static double get_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : (double)NAN;
}

static sn_text_segment convert_object(sn_transcript_parser *parser, const json_t *object,
                                      size_t line_number)
{
    sn_text_segment segment = sn_make_segment(copy_member(parser, object, "text"), line_number);
    segment.speaker = copy_member(parser, object, "speaker");
    segment.start = get_number(json_object_get(object, "start"));
    segment.end = get_number(json_object_get(object, "end"));
    return segment;
}

/* Returns the confidences of `words` in `arena`, or nullptr unless there is one from 0 to 1 for
 * each field of `text`. */
static const float *read_confidences(sn_arena *arena, const json_t *words, sn_span text)
{
    const size_t word_count = json_array_size(words);
    float *confidences = word_count ? SN_NEW(arena, float, word_count) : nullptr;
    sn_span field;
    for (size_t i = 0; confidences && i < word_count; i++) {
        const double confidence =
            get_number(json_object_get(json_array_get(words, i), "confidence"));
        if (!(confidence >= 0 && confidence <= 1) || !sn_read_field(&text, &field))
            return nullptr;
        confidences[i] = (float)confidence;
    }
    return sn_read_field(&text, &field) ? nullptr : confidences;
}

bool sn_json_lines_parse(sn_transcript_parser *parser, sn_span text)
{
    sn_line_cursor cursor = {.remaining = text};
    for (sn_span line; sn_read_nonblank_line(&cursor, &line);) {
        json_error_t parse_error;
        SN_AUTO(release_json) json_t *object = sn_json_parse(line, 0, &parse_error);
        if (!object && !parse_error.text[0])
            return sn_fail_memory(parser->error);
        if (!object)
            return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                           "%s:%zu: %s; JSON Lines has one whole object on each line", parser->path,
                           cursor.line_number, parse_error.text);
        sn_text_segment segment = convert_object(parser, object, cursor.line_number);
        segment.id = copy_member(parser, object, "id");
        if (!json_is_string(json_object_get(object, "text")))
            return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                           "%s:%zu: each object needs an \"id\" and a \"text\"", parser->path,
                           cursor.line_number);
        segment.recording = copy_member(parser, object, "recording");
        segment.channel = copy_member(parser, object, "channel");
        segment.word_confidences = read_confidences(&parser->transcript->arena,
                                                    json_object_get(object, "words"), segment.text);
        sn_parser_add_segment(parser, &segment);
    }
    return true;
}

/* Returns the segment array of Whisper, whisper.cpp or Transformers, or nullptr. */
static const json_t *find_segment_array(const json_t *document)
{
    static const char *const keys[] = {"segments", "transcription", "chunks"};
    for (size_t i = 0; i < SN_COUNT(keys); i++)
        if (json_is_array(json_object_get(document, keys[i])))
            return json_object_get(document, keys[i]);
    return json_is_array(document) ? document : nullptr;
}

/* With --max-len, whisper.cpp splits words into segments; only the first starts with a space.
 * Returns true if the segment at `index` continues the word of the previous one. */
static bool continues_word(const json_t *segments, size_t index, bool *is_word_open)
{
    const json_t *object = json_array_get(segments, index);
    const char *text = json_string_value(json_object_get(object, "text"));
    const bool is_continuation = *is_word_open && text[0] && text[0] != ' ';
    *is_word_open = json_object_get(object, "offsets") && text[0]
                    && (is_continuation || (text[0] == ' ' && text[1]));
    return is_continuation;
}

/* Appends the last segment to the one before it, unless that is too long to end in a split word. */
static void join_last_segments(sn_transcript_parser *parser)
{
    sn_parsed_transcript *transcript = parser->transcript;
    if (transcript->segments.count < 2)
        return;
    sn_text_segment *previous = &transcript->segments.items[transcript->segments.count - 2];
    if (previous->text.length > MAX_SPLIT_SEGMENT_BYTES)
        return;
    SN_AUTO_ARRAY sn_chars text = {};
    sn_parser_append(parser, &text, previous[0].text);
    sn_parser_append(parser, &text, previous[1].text);
    previous->text = sn_parser_flush_text(parser, &text);
    previous->end = previous[1].end;
    transcript->segments.count--;
}

static bool add_whisper_segment(sn_transcript_parser *parser, const json_t *object)
{
    if (!json_is_string(json_object_get(object, "text")))
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "%s is not a JSON transcript; expected a \"text\" string, or \"segments\" "
                       "that each have one",
                       parser->path);
    sn_text_segment segment = convert_object(parser, object, 0);
    const json_t *offsets = json_object_get(object, "offsets");     /* whisper.cpp */
    const json_t *timestamp = json_object_get(object, "timestamp"); /* Transformers */
    if (offsets) {
        segment.start = get_number(json_object_get(offsets, "from")) / 1000;
        segment.end = get_number(json_object_get(offsets, "to")) / 1000;
    } else if (json_is_array(timestamp)) {
        segment.start = get_number(json_array_get(timestamp, 0));
        segment.end = get_number(json_array_get(timestamp, 1));
    }
    if (segment.text.length > 0)
        sn_parser_add_segment(parser, &segment);
    return true;
}

/* Python writes NaN and Infinity, which JSON lacks, for undefined scores and times. Copies `text`
 * to `output` with null in their place. */
static void replace_nonfinite_numbers(sn_transcript_parser *parser, sn_span text, sn_chars *output)
{
    for (bool is_in_string = false; text.length > 0;) {
        if (!is_in_string
            && (sn_consume_prefix(&text, "NaN") || sn_consume_prefix(&text, "Infinity")
                || sn_consume_prefix(&text, "-Infinity"))) {
            sn_parser_append(parser, output, sn_span_from_string("null"));
            continue;
        }
        const size_t length = text.text[0] == '\\' && text.length > 1 ? 2 : 1;
        is_in_string ^= text.text[0] == '"';
        sn_parser_append(parser, output, (sn_span){text.text, length});
        text = sn_skip_bytes(text, length);
    }
}

bool sn_whisper_json_parse(sn_transcript_parser *parser, sn_span text)
{
    SN_AUTO_ARRAY sn_chars finite_text = {};
    if (sn_find_substring(text, "NaN") || sn_find_substring(text, "Infinity")) {
        replace_nonfinite_numbers(parser, text, &finite_text);
        if (parser->transcript->arena.failed)
            return sn_fail_memory(parser->error);
        text = (sn_span){finite_text.items, finite_text.count};
    }
    json_error_t parse_error;
    SN_AUTO(release_json) json_t *document = sn_json_parse(text, 0, &parse_error);
    if (!document && !parse_error.text[0])
        return sn_fail_memory(parser->error);
    if (!document)
        return sn_fail(parser->error, SENONE_ERROR_FORMAT, "%s:%d: invalid JSON: %s", parser->path,
                       parse_error.line, parse_error.text);
    const json_t *segments = find_segment_array(document);
    if (json_array_size(segments) == 0)
        return (segments && !json_object_get(document, "text"))
               || add_whisper_segment(parser, document);
    bool is_word_open = false;
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const size_t segment_count = parser->transcript->segments.count;
        if (!add_whisper_segment(parser, json_array_get(segments, i)))
            return false;
        if (continues_word(segments, i, &is_word_open)
            && parser->transcript->segments.count > segment_count)
            join_last_segments(parser);
    }
    return true;
}
