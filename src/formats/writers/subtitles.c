/* SRT and WebVTT writers. Cue boundaries are optimized over the whole transcript by dynamic
 * programming, as greedy filling breaks phrases and leaves single-word cues. */
#include "formats/writers/writers.h"

#include "text/unicode.h"

#include <inttypes.h>
#include <math.h>
#include <unicode/utf8.h>

constexpr int MAX_LINE_WIDTH = 42;
constexpr int MAX_CUE_MS = 7000;
constexpr int MIN_CUE_MS = 1000;         /* unless the next cue starts earlier */
constexpr int LONG_PAUSE_MS = 1000;      /* always ends a cue */
constexpr int FULL_BREAK_PAUSE_MS = 300; /* has the maximum break strength */

typedef struct {
    sn_span text;
    int64_t start, end;
    size_t width;  /* in characters */
    size_t column; /* start column if all tokens were on one line */
    bool follows_space;
    float cost; /* minimum cost of the cues from this token to the end */
    size_t cue_end;
} token;

/* The tokens of one channel. */
typedef struct {
    SN_ARRAY(token) tokens;
    float *break_strengths; /* of a break before each token */
    char label[32];         /* the prefix of each cue */
    size_t max_line_width;
    size_t next_token; /* the first that has not been written */
} cue_track;

typedef struct {
    char decimal_mark;
    const sn_escape_table *escapes;
    const char *label_prefix, *label_suffix; /* around the name of a channel */
    bool is_label_visible;
} subtitle_format;

static bool add_token(cue_track *track, token next)
{
    if (track->tokens.count > 0) {
        const token *last = &track->tokens.items[track->tokens.count - 1];
        next.follows_space = sn_needs_space_between(last->text, next.text);
        next.column = last->column + last->width + next.follows_space;
        next.start = SN_MAX(next.start, last->end);
    }
    next.end = SN_CLAMP(next.end, next.start + 1, next.start + MAX_CUE_MS);
    return SN_PUSH(track->tokens, next);
}

/* Appends the tokens of one word. A word wider than a line, as in scripts without spaces, is split,
 * and its duration is divided in proportion to byte length. */
static bool add_word(cue_track *track, sn_span text, double start, double end)
{
    const double seconds_per_byte = (end - start) / (double)SN_MAX(text.length, (size_t)1);
    for (size_t start_offset = 0, end_offset = 0; start_offset < text.length;
         start_offset = end_offset) {
        size_t width = 0;
        for (; end_offset < text.length && width < track->max_line_width; width++)
            while (++end_offset < text.length && U8_IS_TRAIL(text.text[end_offset]))
                continue;
        if (!add_token(track, (token){.text = {text.text + start_offset, end_offset - start_offset},
                                      .start = sn_round_to_milliseconds(
                                          start + seconds_per_byte * (double)start_offset),
                                      .end = sn_round_to_milliseconds(
                                          start + seconds_per_byte * (double)end_offset),
                                      .width = width}))
            return false;
    }
    return true;
}

static size_t get_line_width(const token *tokens, size_t first, size_t end)
{
    return tokens[end - 1].column + tokens[end - 1].width - tokens[first].column;
}

static bool has_final_punctuation(sn_span text, const char *marks)
{
    while (text.length > 1 && strchr("\"')", text.text[text.length - 1]))
        text.length--;
    for (sn_span remaining = sn_span_from_string(marks), mark; sn_read_field(&remaining, &mark);)
        if (text.length >= mark.length
            && memcmp(text.text + text.length - mark.length, mark.text, mark.length) == 0)
            return true;
    return false;
}

/* Returns the suitability, from 0 to 1, of a break before token `index`. */
static float compute_break_strength(const token *tokens, size_t index)
{
    const sn_span previous_text = tokens[index - 1].text;
    const float pause = (float)(tokens[index].start - tokens[index - 1].end) / FULL_BREAK_PAUSE_MS;
    const float punctuation =
        has_final_punctuation(previous_text, ". ? ! … 。 ？ ！ । ؟ ” »")  ? 0.9f
        : has_final_punctuation(previous_text, ", ; : — – ， 、 ； ： ،") ? 0.5f
                                                                          : 0;
    return 1 - SN_MAX(1 - pause, 0.0f) * (1 - punctuation);
}

static void optimize_cue_from(cue_track *track, size_t first)
{
    token *tokens = track->tokens.items;
    const size_t token_count = track->tokens.count;
    const float *break_strengths = track->break_strengths;
    size_t second_line = first;
    float skipped_break_cost = 0;
    tokens[first].cost = INFINITY;
    for (size_t end = first + 1; end <= token_count; end++) {
        if (get_line_width(tokens, first, end) <= track->max_line_width)
            second_line = end;
        else if (get_line_width(tokens, second_line, end) > track->max_line_width)
            break;
        const int64_t duration = tokens[end - 1].end - tokens[first].start;
        if (duration > MAX_CUE_MS)
            break;
        /* Penalize the cue count, skipped breaks, short cues and weak final breaks. */
        const float short_cue_penalty = SN_MAX(1 - (float)duration / (1.5f * MIN_CUE_MS), 0.0f);
        const float remaining_cost =
            end < token_count ? 3 * (1 - break_strengths[end]) + tokens[end].cost : 0;
        const float cost = 1 + skipped_break_cost + 3 * short_cue_penalty + remaining_cost;
        if (cost <= tokens[first].cost) {
            tokens[first].cost = cost;
            tokens[first].cue_end = end;
        }
        const int64_t pause =
            end < token_count ? tokens[end].start - tokens[end - 1].end : INT64_MAX;
        if (pause >= LONG_PAUSE_MS)
            break;
        skipped_break_cost +=
            2 * (float)pause / LONG_PAUSE_MS + break_strengths[end] * break_strengths[end];
    }
}

/* Returns the index of the second line's first token, or `end` if the cue fits on one line. */
static size_t find_line_break(const cue_track *track, size_t first, size_t end)
{
    const token *tokens = track->tokens.items;
    size_t best_index = end;
    float min_cost = INFINITY;
    for (size_t index = first + 1;
         index < end && get_line_width(tokens, first, end) > track->max_line_width; index++) {
        const size_t max_width =
            SN_MAX(get_line_width(tokens, first, index), get_line_width(tokens, index, end));
        const float cost = (float)max_width - 10 * track->break_strengths[index];
        if (max_width <= track->max_line_width && cost < min_cost) {
            min_cost = cost;
            best_index = index;
        }
    }
    return best_index;
}

static void write_timestamp(FILE *stream, int64_t milliseconds, char decimal_mark,
                            const char *suffix)
{
    fprintf(stream, "%02" PRId64 ":%02d:%02d%c%03d%s", milliseconds / 3600000,
            (int)(milliseconds / 60000 % 60), (int)(milliseconds / 1000 % 60), decimal_mark,
            (int)(milliseconds % 1000), suffix);
}

static void write_next_cue(sn_transcript_writer *writer, const subtitle_format *format,
                           cue_track *track, int64_t recording_end)
{
    const token *tokens = track->tokens.items;
    const size_t first = track->next_token, end = tokens[first].cue_end;
    const int64_t start = tokens[first].start;
    const int64_t max_end_time = end < track->tokens.count ? tokens[end].start : recording_end;
    const int64_t end_time = SN_MAX(tokens[end - 1].end, SN_MIN(start + MIN_CUE_MS, max_end_time));
    fprintf(writer->stream, "%zu\n", ++writer->cue_count);
    write_timestamp(writer->stream, start, format->decimal_mark, " --> ");
    write_timestamp(writer->stream, end_time, format->decimal_mark, "\n");
    fputs(track->label, writer->stream);
    const size_t second_line = find_line_break(track, first, end);
    for (size_t i = first; i < end; i++) {
        if (i == second_line || (i > first && tokens[i].follows_space))
            putc(i == second_line ? '\n' : ' ', writer->stream);
        sn_write_escaped_span(writer->stream, tokens[i].text, *format->escapes);
    }
    fputs("\n\n", writer->stream);
    track->next_token = end;
}

/* Fills the zeroed `track` with the cues of the words of `channel`. */
static bool build_cues(cue_track *track, const senone_transcript *transcript, uint32_t channel,
                       const subtitle_format *format)
{
    if (channel)
        snprintf(track->label, sizeof track->label, "%schannel %u%s", format->label_prefix, channel,
                 format->label_suffix);
    track->max_line_width = MAX_LINE_WIDTH - (format->is_label_visible ? strlen(track->label) : 0);
    for (size_t i = 0; i < transcript->word_count; i++) {
        const senone_word *word = &transcript->words[i];
        const char *display_text = word->kind == SENONE_WORD_UNWRITTEN ? "[…]" : word->word;
        if (display_text && sn_get_word_channel(transcript, i) == channel
            && word->kind != SENONE_WORD_UNSPOKEN
            && !add_word(track, sn_span_trim(sn_span_from_string(display_text)),
                         transcript->start + word->start, transcript->start + word->end))
            return false;
    }
    if (!(track->break_strengths = calloc(track->tokens.count + 1, sizeof(float))))
        return false;
    for (size_t index = 1; index < track->tokens.count; index++)
        track->break_strengths[index] = compute_break_strength(track->tokens.items, index);
    for (size_t first = track->tokens.count; first-- > 0;)
        optimize_cue_from(track, first);
    return true;
}

/* Returns the track whose next cue starts first, or nullptr if all cues have been written. */
static cue_track *find_earliest_track(cue_track *tracks, size_t track_count)
{
    cue_track *earliest = nullptr;
    for (cue_track *track = tracks; track < tracks + track_count; track++)
        if (track->next_token < track->tokens.count
            && (!earliest
                || track->tokens.items[track->next_token].start
                       < earliest->tokens.items[earliest->next_token].start))
            earliest = track;
    return earliest;
}

static bool write_subtitles(sn_transcript_writer *writer, const senone_transcript *transcript,
                            const subtitle_format *format)
{
    SN_AUTO_ARRAY SN_ARRAY(cue_track) tracks = {};
    uint32_t channel = sn_find_next_channel(transcript, 0);
    bool ok;
    do
        ok = SN_PUSH(tracks, (cue_track){})
             && build_cues(&tracks.items[tracks.count - 1], transcript, channel, format);
    while (ok && (channel = sn_find_next_channel(transcript, channel)));
    const int64_t end = sn_round_to_milliseconds(transcript->start + transcript->duration);
    for (cue_track *track; ok && (track = find_earliest_track(tracks.items, tracks.count));)
        write_next_cue(writer, format, track, end);
    for (size_t i = 0; i < tracks.count; i++) {
        SN_FREE_ARRAYS(&tracks.items[i].tokens);
        free(tracks.items[i].break_strengths);
    }
    return ok;
}

bool sn_write_srt(sn_transcript_writer *writer, const senone_transcript *transcript)
{
    /* SRT has no escape syntax. A word joiner (U+2060) prevents <i>, {\an8}, \N and --> from being
     * parsed as markup. */
    static const sn_escape_table escapes = {
        ['<'] = "<\u2060", ['>'] = "\u2060>", ['{'] = "{\u2060", ['\\'] = "\\\u2060"};
    return write_subtitles(writer, transcript,
                           &(subtitle_format){.decimal_mark = ',',
                                              .escapes = &escapes,
                                              .label_prefix = "[",
                                              .label_suffix = "] ",
                                              .is_label_visible = true});
}

bool sn_write_vtt(sn_transcript_writer *writer, const senone_transcript *transcript)
{
    static const sn_escape_table escapes = {['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;"};
    if (writer->transcript_count == 0)
        fputs("WEBVTT\n\n", writer->stream);
    return write_subtitles(
        writer, transcript,
        &(subtitle_format){
            .decimal_mark = '.', .escapes = &escapes, .label_prefix = "<v ", .label_suffix = ">"});
}
