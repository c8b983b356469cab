#include "alignment/anchor_search.h"

#include "acoustic/scorer.h"

/* Garbage-model cost above the best tied state in speech, and above silence in non-speech. */
constexpr int GARBAGE_PENALTY = 11 * SN_COST_SCALE;
constexpr int GARBAGE_SILENCE_PENALTY = SN_COST_SCALE / 2;
/* A match must cost less than this percentage of the best competing match. */
constexpr int MAX_COST_RATIO_PERCENT = 82;
/* A frame is non-speech if silence is within this margin of the best tied state. */
constexpr int SILENCE_MARGIN = 3 * SN_COST_SCALE;
/* Windows with fewer subsampled speech frames are not searched for. */
constexpr int MIN_SPEECH_STEPS = 32;

/* The following are lengths in the state sequence; a second of speech covers about 35 states. */
/* The range that is searched first, starting near the last match. */
constexpr int LOCAL_SEARCH_STATES = 6000;
/* Paths that end within this distance of each other are the same match. */
constexpr int MATCH_TOLERANCE_STATES = 200;
/* Added, per batch of windows, to the budget for searches of the whole transcript. */
constexpr int BUDGET_INCREMENT_STATES = 150000;

typedef struct {
    sn_anchor_search *anchor_search;
    const sn_long_audio_input *input;
    const sn_anchor_kernels *kernels;
    /* Window w is the `step_count` subsampled frames from first_subsampled_frame + w * step_count.
     */
    size_t first_subsampled_frame, step_count;
    sn_window_lanes speech_mask[SN_WINDOW_STEPS];
    uint32_t speech_step_counts[SN_WINDOW_COUNT];
    size_t last_match_position, search_budget; /* in states of the state sequence */
    sn_scoring_session *scoring_session;
} anchor_search_context;

static const uint8_t *get_first_pronunciation(const sn_long_audio_input *input, size_t word,
                                              size_t *length)
{
    const uint32_t pronunciation = input->lexicon->first_pronunciation.items[input->words[word]];
    *length = input->lexicon->pronunciations.items[pronunciation].length;
    return sn_lexicon_get_phones(input->lexicon, pronunciation);
}

/* Expands the transcript to tied states, with each word's first pronunciation and no silence. */
static bool build_state_sequence(sn_anchor_search *anchor_search, const sn_long_audio_input *input)
{
    uint8_t left = SN_SILENCE;
    for (size_t w = 0, length; w < input->word_count; w++) {
        const uint8_t next = w + 1 < input->word_count
                                 ? *get_first_pronunciation(input, w + 1, &length)
                                 : SN_SILENCE;
        const uint8_t *phones = get_first_pronunciation(input, w, &length);
        if (!SN_RESERVE(anchor_search->state_sequence,
                        anchor_search->state_sequence.count + length * SN_HMM_STATES))
            return false;
        sn_acoustic_model_expand_pronunciation(input->acoustic, phones, length, left, next,
                                               anchor_search->state_sequence.items
                                                   + anchor_search->state_sequence.count);
        anchor_search->state_sequence.count += length * SN_HMM_STATES;
        left = phones[length - 1];
        if (!SN_PUSH(anchor_search->word_ends, (uint32_t)anchor_search->state_sequence.count))
            return false;
    }
    return true;
}

static void record_subsampled_frames(anchor_search_context *context, size_t time_step,
                                     sn_window_lanes *costs)
{
    const sn_tying *tying = &context->input->acoustic->tying;
    sn_window_lanes min_costs, silence_costs;
    context->kernels->find_min_costs(costs, tying->first_state[SN_HMM_STATES], &silence_costs);
    context->kernels->find_min_costs(costs, tying->state_count, &min_costs);
    for (size_t w = 0; w < SN_WINDOW_COUNT; w++) {
        const size_t position =
            context->first_subsampled_frame + w * context->step_count + time_step;
        const bool is_in_range = position < context->anchor_search->subsampled_frames.count;
        const bool is_speech =
            is_in_range && silence_costs.lane[w] > min_costs.lane[w] + SILENCE_MARGIN;
        const int16_t garbage_cost = (int16_t)(min_costs.lane[w] + GARBAGE_PENALTY);
        const int16_t garbage_silence_cost =
            (int16_t)(silence_costs.lane[w] + GARBAGE_SILENCE_PENALTY);
        if (is_in_range)
            context->anchor_search->subsampled_frames.items[position] = (sn_subsampled_frame){
                garbage_cost, (int16_t)(is_speech ? garbage_cost : garbage_silence_cost),
                is_speech};
        context->speech_mask[time_step].lane[w] = is_speech ? -1 : 0;
        context->speech_step_counts[w] += is_speech;
    }
    if (context->anchor_search->state_sequence.count)
        context->kernels->normalize_costs(costs, tying->state_count, &min_costs,
                                          &context->speech_mask[time_step]);
}

/* Scores every tied state. The costs are retained only if there is a state sequence to search. */
static void score_windows(anchor_search_context *context)
{
    const sn_acoustic_model *acoustic = context->input->acoustic;
    sn_scoring_session *session = context->scoring_session;
    const uint32_t state_count = session->scorer.state_count;
    const sn_cepstra_view cepstra = context->input->cepstra;
    const size_t start = context->first_subsampled_frame * SN_SUBSAMPLING_FACTOR;
    float *features = context->anchor_search->features.items,
          center_features[SN_WINDOW_COUNT][SN_FEATURE_STRIDE];
    sn_projection_apply(&acoustic->feature_config->projection, cepstra, start,
                        SN_MIN(SN_WINDOW_COUNT * context->step_count * SN_SUBSAMPLING_FACTOR,
                               cepstra.frame_count - start),
                        features);
    memset(context->speech_step_counts, 0, sizeof context->speech_step_counts);
    for (size_t time_step = 0; time_step < context->step_count; time_step++) {
        for (size_t w = 0; w < SN_WINDOW_COUNT; w++) {
            const size_t frame = sn_get_center_frame(context->first_subsampled_frame
                                                         + w * context->step_count + time_step,
                                                     cepstra.frame_count);
            memcpy(center_features[w], features + (frame - start) * SN_FEATURE_STRIDE,
                   sizeof center_features[w]);
        }
        sn_window_lanes *costs =
            context->anchor_search->costs.items
            + (context->anchor_search->state_sequence.count ? time_step * state_count : 0);
        sn_scoring_load_block(session, (const float *)center_features, SN_WINDOW_COUNT);
        sn_scoring_score_states(session, 0, state_count, (int16_t *)costs);
        record_subsampled_frames(context, time_step, costs);
    }
}

/* Returns the end position of the best path of `window`, or SIZE_MAX if a path elsewhere has a
 * similar cost. The ratio test is independent of the model's accuracy, and rejects repeated text.
 */
static size_t find_unambiguous_match(const sn_window_lanes *paths, size_t length, size_t window)
{
    size_t end = 0;
    int32_t best = INT32_MAX, second_best = INT32_MAX;
    for (size_t i = 0; i < length; i++)
        if (paths[i].lane[window] < best)
            best = paths[end = i].lane[window];
    for (size_t i = 0; i < length; i++)
        if (i + MATCH_TOLERANCE_STATES < end || i > end + MATCH_TOLERANCE_STATES)
            second_best = SN_MIN(second_best, paths[i].lane[window]);
    return second_best < INT32_MAX && 100 * best < MAX_COST_RATIO_PERCENT * second_best ? end
                                                                                        : SIZE_MAX;
}

/* Searches `length` states from `first` for each window whose entry in `ends` is SIZE_MAX. */
static bool search_state_sequence(const anchor_search_context *context, size_t first, size_t length,
                                  size_t *ends)
{
    sn_anchor_search *anchor_search = context->anchor_search;
    if (!SN_RESERVE(anchor_search->paths, length))
        return false;
    memset(anchor_search->paths.items, 0, length * sizeof *anchor_search->paths.items);
    for (size_t time_step = 0; time_step < context->step_count; time_step++)
        context->kernels->advance_paths(
            anchor_search->paths.items, anchor_search->state_sequence.items + first, length,
            anchor_search->costs.items + time_step * context->input->acoustic->tying.state_count,
            &context->speech_mask[time_step]);
    for (size_t w = 0; w < SN_WINDOW_COUNT; w++) {
        if (ends[w] != SIZE_MAX || context->speech_step_counts[w] < MIN_SPEECH_STEPS)
            continue;
        const size_t end = find_unambiguous_match(anchor_search->paths.items, length, w);
        ends[w] = end == SIZE_MAX ? end : first + end;
    }
    return true;
}

/* Returns the number of the sorted `values` that are at most `limit`. */
static size_t find_upper_bound(const uint32_t *values, size_t count, size_t limit)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (values[middle] <= limit)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Returns true if the last two speech windows are unmatched, or if every speech window is. */
static bool has_lost_track(const anchor_search_context *context, const size_t *ends)
{
    size_t missed_count = 0, found_count = 0;
    for (size_t w = 0; w < SN_WINDOW_COUNT; w++) {
        found_count += ends[w] != SIZE_MAX;
        missed_count = ends[w] != SIZE_MAX
                           ? 0
                           : missed_count + (context->speech_step_counts[w] >= MIN_SPEECH_STEPS);
    }
    return missed_count >= 2 || (missed_count > 0 && found_count == 0);
}

static bool locate_windows(anchor_search_context *context)
{
    sn_anchor_search *anchor_search = context->anchor_search;
    const size_t length = anchor_search->state_sequence.count,
                 local_length = SN_MIN(length, (size_t)LOCAL_SEARCH_STATES);
    const size_t first =
        SN_MIN(context->last_match_position
                   - SN_MIN(context->last_match_position, (size_t)MATCH_TOLERANCE_STATES),
               length - local_length);
    size_t ends[SN_WINDOW_COUNT];
    memset(ends, 0xff, sizeof ends);
    if (!search_state_sequence(context, first, local_length, ends))
        return false;
    context->search_budget += BUDGET_INCREMENT_STATES;
    if (local_length < length && context->search_budget >= length
        && has_lost_track(context, ends)) {
        context->search_budget -= length;
        if (!search_state_sequence(context, 0, length, ends))
            return false;
    }
    for (size_t w = 0; w < SN_WINDOW_COUNT; w++) {
        if (ends[w] == SIZE_MAX)
            continue;
        context->last_match_position = ends[w];
        /* The match may cover only part of the window, so the anchor's frame is early in it. */
        const sn_anchor anchor = {
            (context->first_subsampled_frame + w * context->step_count + context->step_count / 4)
                * SN_SUBSAMPLING_FACTOR,
            (uint32_t)find_upper_bound(anchor_search->word_ends.items,
                                       anchor_search->word_ends.count, ends[w])};
        if (!SN_PUSH(anchor_search->anchors, anchor))
            return false;
    }
    return true;
}

/* Retains the longest subsequence of anchors whose word indices are non-decreasing. */
static bool retain_monotonic_anchors(sn_anchor_search *anchor_search)
{
    sn_anchor *anchors = anchor_search->anchors.items;
    const size_t anchor_count = anchor_search->anchors.count;
    SN_AUTO_ARENA sn_arena scratch = {};
    /* Element i is the minimum last word of any subsequence of length i + 1. */
    uint32_t *min_last_word = SN_NEW(&scratch, uint32_t, anchor_count);
    uint32_t *rank = SN_NEW(&scratch, uint32_t, anchor_count);
    if (!min_last_word || !rank)
        return false;
    size_t max_length = 0;
    for (size_t i = 0; i < anchor_count; i++) {
        rank[i] = (uint32_t)find_upper_bound(min_last_word, max_length, anchors[i].word);
        min_last_word[rank[i]] = anchors[i].word;
        max_length = SN_MAX(max_length, (size_t)rank[i] + 1);
    }
    for (size_t i = anchor_count, remaining_length = max_length; i-- > 0;)
        if (rank[i] + 1 == remaining_length)
            remaining_length--;
        else
            rank[i] = SN_NONE;
    anchor_search->anchors.count = 0;
    for (size_t i = 0; i < anchor_count; i++)
        if (rank[i] != SN_NONE)
            anchors[anchor_search->anchors.count++] = anchors[i];
    return true;
}

bool sn_anchor_search_run(sn_anchor_search *anchor_search, const sn_long_audio_input *input)
{
    const size_t subsampled_count =
        (input->cepstra.frame_count + SN_SUBSAMPLING_FACTOR - 1) / SN_SUBSAMPLING_FACTOR;
    const bool needs_anchors = input->word_count > SN_MAX_UNANCHORED_WORDS;
    const sn_simd_level simd_level = sn_simd_get_best_level();
    SN_AUTO(sn_scoring_free) sn_scoring_session session = {};
    anchor_search_context context = {
        .scoring_session = &session,
        .anchor_search = anchor_search,
        .input = input,
        .kernels = SN_SIMD_SELECT(sn_anchor_kernels, simd_level),
        .step_count =
            SN_MIN(needs_anchors ? subsampled_count
                                 : (subsampled_count + SN_WINDOW_COUNT - 1) / SN_WINDOW_COUNT,
                   (size_t)SN_WINDOW_STEPS)};
    anchor_search->anchors.count = anchor_search->state_sequence.count =
        anchor_search->word_ends.count = 0;
    if (!sn_scoring_start(&session, sn_scorer_from_gmm(&input->acoustic->si_scorer))
        || (needs_anchors && !build_state_sequence(anchor_search, input))
        || !SN_RESERVE(anchor_search->subsampled_frames, subsampled_count)
        || !SN_RESERVE(anchor_search->costs, (needs_anchors ? context.step_count : 1)
                                                 * input->acoustic->tying.state_count)
        || !SN_RESERVE(anchor_search->features, SN_WINDOW_COUNT * context.step_count
                                                    * SN_SUBSAMPLING_FACTOR * SN_FEATURE_STRIDE))
        return false;
    anchor_search->subsampled_frames.count = subsampled_count;
    context.search_budget = 4 * anchor_search->state_sequence.count;
    for (; context.first_subsampled_frame < subsampled_count;
         context.first_subsampled_frame += SN_WINDOW_COUNT * context.step_count) {
        score_windows(&context);
        if (needs_anchors && !locate_windows(&context))
            return false;
    }
    return !needs_anchors || retain_monotonic_anchors(anchor_search);
}

void sn_anchor_search_free(sn_anchor_search *anchor_search)
{
    SN_FREE_ARRAYS(&anchor_search->subsampled_frames, &anchor_search->anchors,
                   &anchor_search->state_sequence, &anchor_search->word_ends, &anchor_search->costs,
                   &anchor_search->paths, &anchor_search->features);
    *anchor_search = (sn_anchor_search){};
}
