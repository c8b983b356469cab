/* Letter-synchronous beam search for a word's graphones, from the last letter to the first. */
#include "lexicon/g2p/joint_sequence_model.h"

constexpr int MAX_HYPOTHESES = 16;
constexpr int BEAM = 10 * SN_JOINT_COST_SCALE;

/* The graphones of one letter. */
typedef struct {
    uint32_t first, end;
} graphone_range;

typedef struct {
    uint32_t state;
    int32_t cost;
    uint16_t graphone;
    uint8_t previous;
    bool has_phones; /* the path has at least one phone */
} hypothesis;

typedef struct {
    uint32_t count;
    int32_t cost_limit;               /* a new hypothesis must cost less */
    hypothesis items[MAX_HYPOTHESES]; /* best first */
} hypothesis_list;

struct sn_g2p_decoder {
    const sn_joint_sequence_model *model;
    hypothesis_list columns[SN_MAX_CODE_POINTS + 1];
    uint64_t current_stamp;
    uint64_t graphone_stamps[]; /* by graphone: `current_stamp` if a longer history has scored it */
};

sn_g2p_decoder *sn_g2p_decoder_create(const sn_joint_sequence_model *model)
{
    sn_g2p_decoder *decoder = calloc(1, sizeof *decoder + model->graphone_count * sizeof(uint64_t));
    if (decoder)
        decoder->model = model;
    return decoder;
}

static uint32_t find_first_graphone(const sn_joint_sequence_model *model, uint32_t code_point)
{
    uint32_t low = 0;
    for (uint32_t high = model->graphone_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (model->graphones[middle] >> SN_GRAPHONE_LETTER_SHIFT < code_point)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool append_graphone_range(const sn_joint_sequence_model *model, uint32_t code_point,
                                  graphone_range *ranges, uint32_t *range_count)
{
    const graphone_range range = {.first = find_first_graphone(model, code_point),
                                  .end = find_first_graphone(model, code_point + 1)};
    if (range.first >= range.end || *range_count == SN_MAX_CODE_POINTS)
        return false;
    ranges[(*range_count)++] = range;
    return true;
}

/* Fills `ranges`, skipping unknown letters and accents, and returns their count. Returns 0 if only
 * punctuation and marks remain. */
static uint32_t collect_graphone_ranges(const sn_joint_sequence_model *model, sn_span text,
                                        graphone_range *ranges)
{
    sn_code_points code_points;
    sn_decompose_text(text, &code_points);
    uint32_t range_count = 0;
    bool is_pronounceable = false;
    for (uint32_t i = 0; i < code_points.count; i++) {
        const uint32_t code_point = code_points.items[i];
        if (append_graphone_range(model, code_point, ranges, &range_count))
            is_pronounceable =
                is_pronounceable
                || !(sn_is_ignorable_code_point(code_point) || sn_is_combining_mark(code_point));
        else
            for (const char *ascii = sn_transliterate_code_point(code_point); *ascii; ascii++)
                is_pronounceable |=
                    append_graphone_range(model, (uint8_t)*ascii, ranges, &range_count);
    }
    return is_pronounceable ? range_count : 0;
}

static void insert_hypothesis(hypothesis_list *destination, hypothesis candidate)
{
    uint32_t index = 0;
    while (index < destination->count
           && (destination->items[index].state != candidate.state
               || destination->items[index].has_phones != candidate.has_phones))
        index++;
    if (index < destination->count && destination->items[index].cost <= candidate.cost)
        return;
    if (index == MAX_HYPOTHESES)
        index--;
    else if (index == destination->count)
        destination->count++;
    for (; index > 0 && destination->items[index - 1].cost > candidate.cost; index--)
        destination->items[index] = destination->items[index - 1];
    destination->items[index] = candidate;
    /* A path without phones may never become valid, so it does not tighten the beam. */
    if (candidate.has_phones)
        destination->cost_limit = SN_MIN(destination->cost_limit, candidate.cost + BEAM);
    if (destination->count == MAX_HYPOTHESES)
        destination->cost_limit =
            SN_MIN(destination->cost_limit, destination->items[MAX_HYPOTHESES - 1].cost);
}

static uint32_t find_first_arc(const uint16_t *labels, uint32_t arc, uint32_t end, uint32_t label)
{
    for (uint32_t size = end - arc; size > 1; size -= size / 2)
        arc += labels[arc + size / 2 - 1] < label ? size / 2 : 0;
    return arc + (arc < end && labels[arc] < label);
}

/* One traversal of the back-off chain scores all graphones in `range`. */
static void extend_hypothesis(sn_g2p_decoder *decoder, hypothesis_list *source, uint8_t index,
                              graphone_range range)
{
    const sn_joint_sequence_model *model = decoder->model;
    const hypothesis *origin = &source->items[index];
    hypothesis_list *destination = source + 1;
    const uint64_t stamp = ++decoder->current_stamp;
    uint32_t state = origin->state;
    int32_t cost = origin->cost;
    for (int depth = 0; depth < SN_JOINT_ORDER && cost < destination->cost_limit; depth++) {
        const sn_joint_state *current_state = &model->states[state];
        uint32_t end = sn_unpack_index(current_state[1].first_arc);
        uint32_t arc = find_first_arc(model->labels, sn_unpack_index(current_state->first_arc), end,
                                      range.first);
        end = SN_MIN(end, arc + range.end - range.first);
        for (; arc < end && model->labels[arc] < range.end; arc++) {
            const uint16_t graphone = model->labels[arc];
            const int32_t total = cost + sn_unpack_cost(model->targets[arc]);
            if (total < destination->cost_limit && decoder->graphone_stamps[graphone] != stamp)
                insert_hypothesis(destination,
                                  (hypothesis){.state = sn_unpack_index(model->targets[arc]),
                                               .cost = total,
                                               .graphone = graphone,
                                               .previous = index,
                                               .has_phones = origin->has_phones
                                                             || sn_graphone_get_phone(
                                                                 model->graphones[graphone], 0)});
            decoder->graphone_stamps[graphone] = stamp;
        }
        if (state == 0)
            break;
        state = sn_unpack_index(current_state->backoff);
        cost += sn_unpack_cost(current_state->backoff);
    }
}

static uint32_t find_best_final_hypothesis(const sn_joint_sequence_model *model,
                                           const hypothesis_list *last)
{
    uint32_t best = SN_NONE;
    int32_t min_cost = INT32_MAX;
    for (uint32_t i = 0; i < last->count; i++) {
        const hypothesis *candidate = &last->items[i];
        const int32_t cost =
            candidate->cost + sn_unpack_cost(model->states[candidate->state].first_arc);
        if (candidate->has_phones && cost < min_cost) {
            min_cost = cost;
            best = i;
        }
    }
    return best;
}

void sn_g2p_decode_word(sn_g2p_decoder *decoder, sn_span word, sn_g2p_pronunciation *prediction)
{
    const sn_joint_sequence_model *model = decoder->model;
    graphone_range ranges[SN_MAX_CODE_POINTS];
    const uint32_t range_count = collect_graphone_ranges(model, word, ranges);
    hypothesis_list *list = decoder->columns;
    *list =
        (hypothesis_list){.count = 1, .cost_limit = INT32_MAX, .items = {{.state = model->start}}};
    for (uint32_t i = range_count; i-- > 0; list++) {
        list[1].count = 0;
        list[1].cost_limit = INT32_MAX;
        for (uint8_t k = 0; k < list->count && list->items[k].cost <= list->cost_limit; k++)
            extend_hypothesis(decoder, list, k, ranges[i]);
    }
    prediction->length = 0;
    for (uint32_t best = find_best_final_hypothesis(model, list);
         best != SN_NONE && list > decoder->columns; list--) {
        const sn_graphone graphone = model->graphones[list->items[best].graphone];
        for (uint32_t k = 0; sn_graphone_get_phone(graphone, k) != SN_SILENCE; k++) {
            if (prediction->length == SN_MAX_PRONUNCIATION_LENGTH) {
                prediction->length = 0;
                return;
            }
            prediction->phones[prediction->length++] = sn_graphone_get_phone(graphone, k);
        }
        best = list->items[best].previous;
    }
}
