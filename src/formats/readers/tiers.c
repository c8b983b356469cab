#include "formats/readers/tiers.h"

constexpr size_t MAX_LISTED_TIERS = 8;

/* The tiers of a file's highest rank are read. */
typedef enum { RANK_NON_SPEECH, RANK_SPEAKER, RANK_WORDS, RANK_UTTERANCES } tier_rank;

typedef struct {
    tier_rank rank;
    bool has_text, is_selected;
    double text_seconds, overlap_seconds; /* in total, and concurrent with a selected tier */
} tier_state;

typedef struct {
    double start, end;
} time_range;

typedef SN_ARRAY(time_range) time_ranges;

static bool is_word_tier(const sn_tier *tier)
{
    return sn_contains_keyword(tier->name, "word mot palabra wort");
}

static tier_rank get_tier_rank(const sn_tier *tier, const char *requested_tiers)
{
    if (requested_tiers)
        return sn_is_name_listed(tier->name, requested_tiers) ? RANK_UTTERANCES : RANK_NON_SPEECH;
    if (sn_contains_keyword(
            tier->name, "phone phoneme phonetic syllable morph morpheme tone pitch gloss gls "
                        "pos translation ft ref segnum note comment gesture gaze noise mau kan"))
        return RANK_NON_SPEECH;
    if (is_word_tier(tier))
        return RANK_WORDS;
    if (sn_contains_keyword(tier->name, "utterance sentence phrase text txt tx transcript "
                                        "transcription ort ortho orthography"))
        return RANK_UTTERANCES;
    return tier->is_dependent ? RANK_NON_SPEECH : RANK_SPEAKER;
}

/* A personal name identifies a speaker across recordings; "A" or "speaker 1" does not. */
static bool has_global_speaker(const sn_tier *tier)
{
    return tier->participant.length
           || (get_tier_rank(tier, nullptr) == RANK_SPEAKER && tier->name.length > 2
               && !sn_contains_keyword(tier->name,
                                       "default tier speaker spk speech silence channel left right "
                                       "interviewer interviewee participant"));
}

static int compare_ranges(const void *a, const void *b)
{
    const time_range *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static bool has_timed_text(const sn_interval *interval)
{
    return interval->text.length > 0 && interval->end > interval->start;
}

/* Sets `ranges` to the sorted, disjoint times at which a selected tier has text. */
static bool collect_selected_ranges(const sn_annotation *annotation, const tier_state *states,
                                    time_ranges *ranges)
{
    for (size_t i = 0; i < annotation->intervals.count; i++) {
        const sn_interval *interval = &annotation->intervals.items[i];
        if (states[interval->tier_index].is_selected && has_timed_text(interval)
            && !SN_PUSH(*ranges, (time_range){interval->start, interval->end}))
            return false;
    }
    if (ranges->count == 0)
        return true;
    qsort(ranges->items, ranges->count, sizeof *ranges->items, compare_ranges);
    size_t last = 0;
    for (size_t i = 1; i < ranges->count; i++)
        if (ranges->items[i].start <= ranges->items[last].end)
            ranges->items[last].end = fmax(ranges->items[last].end, ranges->items[i].end);
        else
            ranges->items[++last] = ranges->items[i];
    ranges->count = last + 1;
    return true;
}

static double measure_overlap(const time_ranges *ranges, const sn_interval *interval)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].end <= interval->start)
            low = middle + 1;
        else
            high = middle;
    }
    double seconds = 0;
    for (size_t i = low; i < ranges->count && ranges->items[i].start < interval->end; i++)
        seconds += fmin(ranges->items[i].end, interval->end)
                   - fmax(ranges->items[i].start, interval->start);
    return seconds;
}

/* Selects the tiers of `rank` whose text lies mostly where the selected tiers have none. Such a
 * tier holds another speaker's turns, not another description of the same speech. */
static bool select_complementary_tiers(const sn_annotation *annotation, tier_state *states,
                                       tier_rank rank)
{
    SN_AUTO_ARRAY time_ranges ranges = {};
    if (!collect_selected_ranges(annotation, states, &ranges))
        return false;
    for (size_t i = 0; i < annotation->intervals.count; i++) {
        const sn_interval *interval = &annotation->intervals.items[i];
        tier_state *state = &states[interval->tier_index];
        if (state->rank == rank && has_timed_text(interval)) {
            state->text_seconds += interval->end - interval->start;
            state->overlap_seconds += measure_overlap(&ranges, interval);
        }
    }
    for (size_t i = 0; i < annotation->tiers.count; i++)
        states[i].is_selected |=
            2 * states[i].overlap_seconds < states[i].text_seconds
            && !sn_contains_keyword(annotation->tiers.items[i].name,
                                    "silence pause event sound music background laughter breath "
                                    "nonverbal action topic misc label annotation");
    return true;
}

/* Fills `states`, and returns the highest rank of a tier with text. */
static tier_rank select_tiers(sn_transcript_parser *parser, const sn_annotation *annotation,
                              tier_state *states)
{
    tier_rank max_rank = RANK_NON_SPEECH;
    for (size_t i = 0; i < annotation->intervals.count; i++)
        states[annotation->intervals.items[i].tier_index].has_text |=
            annotation->intervals.items[i].text.length > 0;
    for (size_t i = 0; i < annotation->tiers.count; i++)
        if (states[i].has_text) {
            states[i].rank = get_tier_rank(&annotation->tiers.items[i], parser->options->tiers);
            max_rank = SN_MAX(max_rank, states[i].rank);
        }
    for (size_t i = 0; i < annotation->tiers.count; i++)
        states[i].is_selected = max_rank != RANK_NON_SPEECH && states[i].rank == max_rank;
    for (int rank = (int)max_rank - 1; rank > RANK_NON_SPEECH; rank--)
        sn_parser_check_allocation(parser,
                                   select_complementary_tiers(annotation, states, (tier_rank)rank));
    return max_rank;
}

/* Appends the quoted names of the skipped tiers with text, or of all tiers if `states` is nullptr.
 * Returns their number. */
static size_t list_tier_names(sn_transcript_parser *parser, const sn_annotation *annotation,
                              const tier_state *states, sn_chars *names)
{
    size_t tier_count = 0;
    for (size_t i = 0; i < annotation->tiers.count; i++) {
        const bool has_points = annotation->tiers.items[i].has_points;
        if (states && !has_points && (states[i].is_selected || !states[i].has_text))
            continue;
        if (tier_count < MAX_LISTED_TIERS) {
            sn_parser_append(parser, names, sn_span_from_string(tier_count ? ", \"" : "\""));
            sn_parser_append(parser, names, annotation->tiers.items[i].name);
            sn_parser_append(parser, names, sn_span_from_string(has_points ? "\" (points)" : "\""));
        } else if (tier_count == MAX_LISTED_TIERS) {
            sn_parser_append(parser, names, sn_span_from_string(" and others"));
        }
        tier_count++;
    }
    return tier_count;
}

static void report_skipped_tiers(sn_transcript_parser *parser, const sn_annotation *annotation,
                                 const tier_state *states)
{
    SN_AUTO_ARRAY sn_chars message = {};
    sn_parser_append(parser, &message, sn_span_from_string("skipped the text of tier "));
    if (list_tier_names(parser, annotation, states, &message) == 0)
        return;
    sn_parser_append(parser, &message,
                     sn_span_from_string("; use --tier to select the tiers that hold speech"));
    parser->transcript->warning = sn_parser_flush_text(parser, &message).text;
}

/* ELAN's subdivisions share their parent's times, or have untimed boundaries. */
static bool should_merge_subdivisions(const sn_text_segment *merged, const sn_text_segment *next)
{
    return isnan(merged->end) || (next->start == merged->start && next->end == merged->end);
}

static bool should_merge_word_intervals(const sn_text_segment *merged, const sn_text_segment *next)
{
    return should_merge_subdivisions(merged, next) || sn_should_merge_words(merged, next);
}

/* Untimed segments sort first. */
static int compare_segments(const void *a, const void *b)
{
    const sn_text_segment *first = a, *second = b;
    const double first_start = fmax(first->start, -1), second_start = fmax(second->start, -1);
    if (first_start != second_start)
        return first_start < second_start ? -1 : 1;
    return (first->line_number > second->line_number) - (first->line_number < second->line_number);
}

static void add_selected_tiers(sn_transcript_parser *parser, const sn_annotation *annotation,
                               const tier_state *states)
{
    sn_parsed_transcript *transcript = parser->transcript;
    const sn_interval *intervals = annotation->intervals.items;
    for (size_t i = 0; i < annotation->intervals.count;) {
        const uint32_t tier_index = intervals[i].tier_index;
        const sn_tier *tier = &annotation->tiers.items[tier_index];
        const size_t first_segment = transcript->segments.count;
        sn_text_segment segment = {.speaker =
                                       tier->participant.length ? tier->participant : tier->name,
                                   .has_global_speaker = has_global_speaker(tier),
                                   .confidence = NAN};
        for (; i < annotation->intervals.count && intervals[i].tier_index == tier_index; i++) {
            segment.text = intervals[i].text;
            segment.start = intervals[i].start;
            segment.end = intervals[i].end;
            segment.line_number = intervals[i].line_number;
            if (states[tier_index].is_selected && segment.text.length > 0)
                sn_parser_add_segment(parser, &segment);
        }
        sn_parser_merge_segments(parser, first_segment,
                                 is_word_tier(tier) ? should_merge_word_intervals
                                                    : should_merge_subdivisions);
    }
    if (transcript->segments.count > 1)
        qsort(transcript->segments.items, transcript->segments.count, sizeof(sn_text_segment),
              compare_segments);
}

bool sn_add_transcript_tiers(sn_transcript_parser *parser, const sn_annotation *annotation)
{
    tier_state *states = SN_NEW(&parser->transcript->arena, tier_state, annotation->tiers.count);
    if (!states)
        return sn_fail_memory(parser->error);
    const tier_rank rank = select_tiers(parser, annotation, states);
    parser->transcript->lacks_utterance_tier = rank == RANK_NON_SPEECH || rank == RANK_WORDS;
    if (rank == RANK_NON_SPEECH) {
        SN_AUTO_ARRAY sn_chars names = {};
        list_tier_names(parser, annotation, nullptr, &names);
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "%s: no tier contains a transcript (it has %s); %s", parser->path,
                       names.count ? names.items : "none",
                       parser->options->tiers ? "specify one of these"
                                              : "put the text on a tier called \"utterances\"");
    }
    if (!parser->options->tiers)
        report_skipped_tiers(parser, annotation, states);
    add_selected_tiers(parser, annotation, states);
    return true;
}
