/* Speaker labels, as in "ANN: Hello". Speech such as "Warning: wet floor" has the same form, so a
 * candidate is a label only with evidence from its spelling or from the rest of the file. */
#include "formats/readers/parser.h"

#include "base/symbol_table.h"
#include "text/utf8.h"

constexpr size_t MAX_LABEL_BYTES = 64;
constexpr int MAX_NAME_WORDS = 4;
constexpr size_t MAX_LINES_PER_TURN = 20; /* on average, in a dialogue with recurring names */

typedef struct {
    sn_span name, speech;
    bool is_capitalized; /* no word starts with a lower-case letter */
    bool is_upper_case;
    bool must_recur; /* several words with a comma or in lower case, as in "Lee, Ann" */
    bool has_timestamp, is_bracketed;
} label_candidate;

static bool has_lower_case(sn_span text)
{
    for (size_t offset = 0; offset < text.length;)
        if (u_islower(sn_read_character(text, &offset)))
            return true;
    return false;
}

/* Returns true for the words of a name such as "Dr. van Dyke" or "SPEAKER_01", and sets the case
 * flags of `candidate`. */
static bool classify_name(label_candidate *candidate)
{
    int word_count = 0;
    bool has_upper_case = false;
    candidate->is_capitalized = true;
    for (sn_span remaining = candidate->name, word; sn_read_field(&remaining, &word);) {
        size_t offset = 0;
        const UChar32 initial = sn_read_character(word, &offset);
        if (++word_count > MAX_NAME_WORDS || (word_count == 1 && !u_isalpha(initial)))
            return false;
        if (word_count == 1 && remaining.length && word.length > offset
            && word.text[word.length - 1] == ',') {
            candidate->must_recur = true;
            word.length--;
        }
        const bool is_initial = offset + 1 == word.length;
        if (word.text[word.length - 1] == '.' && remaining.length && !is_initial
            && !sn_contains_keyword(word, "mr ms mx dr prof st rev sen rep gov gen sgt capt"))
            return false; /* the end of a sentence */
        has_upper_case |= u_isupper(initial);
        if (u_islower(initial)
            && !(word_count > 1 && remaining.length
                 && sn_contains_keyword(word, "van von der den de da di del la le bin al")))
            candidate->is_capitalized = false;
        for (offset = 0; offset < word.length;) {
            const UChar32 code_point = sn_read_character(word, &offset);
            if (!(U_GET_GC_MASK(code_point) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK))
                && code_point != U'’'
                && !(code_point > 0 && code_point < 0x80 && strchr(".'-_#&", code_point)))
                return false;
        }
    }
    candidate->is_upper_case = has_upper_case && !has_lower_case(candidate->name);
    candidate->must_recur |= word_count > 1 && !candidate->is_capitalized;
    return word_count == 1 || (word_count > 1 && (candidate->is_capitalized || word_count == 2));
}

static bool is_clock_time(sn_span field)
{
    double seconds;
    return field.length >= 4 && field.text[field.length - 1] != ':'
           && memchr(field.text, ':', field.length) && sn_parse_timestamp(field, &seconds);
}

/* Removes a final "(00:12)", "[off]" or "0:12" from the name of `candidate`. */
static void remove_name_suffix(label_candidate *candidate)
{
    const sn_span name = candidate->name;
    const char last = name.text[name.length - 1];
    const bool is_bracketed = last == ')' || last == ']';
    const char *opening = memrchr(name.text,
                                  last == ')'   ? '('
                                  : last == ']' ? '['
                                                : ' ',
                                  name.length);
    if (!opening)
        return;
    const size_t name_length = (size_t)(opening - name.text);
    candidate->has_timestamp =
        is_clock_time((sn_span){opening + 1, name.length - name_length - 1 - is_bracketed});
    if (is_bracketed || candidate->has_timestamp)
        candidate->name = sn_span_trim((sn_span){name.text, name_length});
}

/* Returns the offset of the colon that could end a label, or SIZE_MAX. Skips those of times. */
static size_t find_label_colon(sn_span line, size_t *colon_length)
{
    for (size_t i = 1; i < SN_MIN(line.length, MAX_LABEL_BYTES); i++) {
        if (line.text[i] != ':' && line.text[i] != "："[0])
            continue;
        const sn_span suffix = sn_skip_bytes(line, i);
        *colon_length = line.text[i] == ':' ? 1 : strlen("：");
        if (line.text[i] == ':' ? suffix.length == 1
                                      || !(suffix.text[1] == '/'
                                           || (sn_is_ascii_digit(suffix.text[1])
                                               && sn_is_ascii_digit(line.text[i - 1])))
                                : sn_has_prefix(suffix, "："))
            return i;
    }
    return SIZE_MAX;
}

static sn_span trim_emphasis(sn_span text)
{
    text = sn_skip_bytes(text, sn_count_leading_bytes(text, "*"));
    while (text.length > 0 && text.text[text.length - 1] == '*')
        text.length--;
    return sn_span_trim(text);
}

static bool is_numbered_speaker(sn_span line)
{
    return (sn_consume_prefix(&line, "Speaker ") || sn_consume_prefix(&line, "SPEAKER_"))
           && line.length > 0 && sn_count_leading_bytes(line, "0123456789") == line.length;
}

static bool remove_name_brackets(label_candidate *candidate)
{
    const sn_span name = candidate->name;
    if (name.length <= 2 || name.text[0] != '[' || name.text[name.length - 1] != ']')
        return false;
    candidate->name = (sn_span){name.text + 1, name.length - 2};
    return true;
}

/* Accepts "Name: speech", "**Name:** speech", "[Name]: speech", "Name (0:12): speech" and the lines
 * "Name  0:12", "[Name] 0:12" and "Speaker 1". */
static bool parse_candidate(sn_span line, label_candidate *candidate)
{
    if (is_numbered_speaker(line)) {
        *candidate = (label_candidate){
            .name = line, .speech = sn_skip_bytes(line, line.length), .is_capitalized = true};
        return true;
    }
    size_t colon_length = 0;
    const size_t colon = find_label_colon(line, &colon_length);
    const bool has_colon = colon != SIZE_MAX;
    if (!has_colon && (line.length > MAX_LABEL_BYTES || !memchr(line.text, ':', line.length)))
        return false;
    sn_span speech = sn_skip_bytes(line, has_colon ? colon + colon_length : line.length);
    sn_consume_prefix(&speech, "**");
    *candidate = (label_candidate){
        .name = trim_emphasis((sn_span){line.text, has_colon ? colon : line.length}),
        .speech = speech};
    candidate->is_bracketed = has_colon && remove_name_brackets(candidate);
    if (candidate->name.length == 0)
        return false;
    remove_name_suffix(candidate);
    candidate->is_bracketed |= candidate->has_timestamp && remove_name_brackets(candidate);
    /* "At 10:30" is speech; exported headings set the time off with two spaces or brackets. */
    const bool is_heading =
        candidate->has_timestamp
        && (candidate->is_bracketed || !sn_is_ascii_digit(line.text[line.length - 1])
            || sn_find_substring(line, "  ") || sn_contains_keyword(candidate->name, "speaker"));
    return (has_colon || is_heading) && classify_name(candidate)
           && !sn_contains_keyword(candidate->name,
                                   "note warning caution attention important remember reminder "
                                   "example chapter part section step rule tip lesson exercise "
                                   "figure table item number first second third finally update "
                                   "breaking error subject title said");
}

static bool is_role_name(const label_candidate *candidate)
{
    return (candidate->is_capitalized || !memchr(candidate->name.text, ' ', candidate->name.length))
           && sn_contains_keyword(candidate->name,
                                  "speaker spk interviewer interviewee respondent participant "
                                  "moderator narrator host guest agent caller customer operator");
}

typedef struct {
    sn_symbol_table names;
    sn_indices name_counts; /* indexed as `names` */
    size_t line_count, paragraph_count, candidate_count;
    bool has_lower_case;
} label_stats;

static bool collect_stats(const sn_parsed_transcript *transcript, label_stats *stats)
{
    const sn_text_segment *segments = transcript->segments.items;
    stats->line_count = transcript->segments.count;
    for (size_t i = 0; i < stats->line_count; i++) {
        label_candidate candidate;
        stats->paragraph_count +=
            i == 0 || segments[i].line_number > segments[i - 1].line_number + 1;
        stats->has_lower_case = stats->has_lower_case || has_lower_case(segments[i].text);
        if (!parse_candidate(segments[i].text, &candidate))
            continue;
        const uint32_t name =
            sn_symbol_table_add(&stats->names, candidate.name.text, candidate.name.length);
        if (name == SN_NONE
            || (name == stats->name_counts.count && !SN_PUSH(stats->name_counts, 0)))
            return false;
        const uint32_t name_count = ++stats->name_counts.items[name];
        /* A name that must recur is counted from its second line on, together with its first. */
        stats->candidate_count += !candidate.must_recur || candidate.is_bracketed || name_count > 2
                                      ? 1
                                      : 2 * (name_count - 1);
    }
    if (stats->paragraph_count == 1)
        stats->paragraph_count = stats->line_count;
    return true;
}

static bool is_label(const label_candidate *candidate, const label_stats *stats)
{
    if (candidate->is_bracketed
        || (!candidate->must_recur
            && (candidate->has_timestamp || is_role_name(candidate)
                || (candidate->is_upper_case && stats->has_lower_case))))
        return true;
    const uint32_t name =
        sn_symbol_table_find(&stats->names, candidate->name.text, candidate->name.length);
    if (name == SN_NONE) /* it starts no line */
        return false;
    const bool is_recurring = stats->name_counts.items[name] > 1;
    const bool is_dialogue =
        stats->candidate_count > 1 && 2 * stats->candidate_count > stats->paragraph_count;
    if (candidate->must_recur)
        return is_recurring && (is_dialogue || candidate->has_timestamp);
    if (!candidate->is_capitalized)
        return is_dialogue && (is_recurring || stats->candidate_count == stats->line_count);
    return is_dialogue
           || (is_recurring && MAX_LINES_PER_TURN * stats->candidate_count >= stats->line_count);
}

/* Returns the offset in `text` of the first label that follows a sentence, or `text.length`. */
static size_t find_inline_label(sn_span text, const label_stats *stats, label_candidate *candidate)
{
    for (size_t i = 2; i < text.length; i++)
        if (text.text[i - 1] == ' ' && text.text[i] != ' ' && strchr(".?!\" ", text.text[i - 2])
            && parse_candidate(sn_skip_bytes(text, i), candidate) && is_label(candidate, stats))
            return i;
    return text.length;
}

/* Appends the turns of the line `segment`. `turn` is the last segment that had a label. */
static void add_turns(sn_transcript_parser *parser, sn_text_segment segment,
                      const label_stats *stats, sn_text_segment *turn)
{
    label_candidate label;
    bool has_label = parse_candidate(segment.text, &label) && is_label(&label, stats);
    /* A label covers the rest of its cue or, in untimed text, of its turn. */
    if (!segment.speaker.length && (isnan(segment.start) || segment.start == turn->start))
        segment.speaker = turn->speaker;
    do {
        if (has_label) {
            segment.speaker = label.name;
            segment.text = label.speech;
            *turn = segment;
        }
        const size_t length = turn->speaker.length ? find_inline_label(segment.text, stats, &label)
                                                   : segment.text.length;
        has_label = length < segment.text.length;
        segment.text = sn_span_trim((sn_span){segment.text.text, length});
        if (segment.text.length > 0)
            sn_parser_add_segment(parser, &segment);
    } while (has_label);
}

void sn_extract_speaker_labels(sn_transcript_parser *parser)
{
    sn_parsed_transcript *transcript = parser->transcript;
    label_stats stats = {};
    if (sn_parser_check_allocation(parser, collect_stats(transcript, &stats))
        && stats.candidate_count > 0) {
        SN_AUTO_ARRAY typeof(transcript->segments) lines = transcript->segments;
        transcript->segments = (typeof(lines)){};
        sn_text_segment turn = sn_make_segment((sn_span){}, 0);
        for (size_t i = 0; i < lines.count; i++)
            add_turns(parser, lines.items[i], &stats, &turn);
    }
    sn_symbol_table_free(&stats.names);
    SN_FREE_ARRAYS(&stats.name_counts);
}
