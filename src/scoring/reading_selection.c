/* Network alignment takes quadratic time and memory. The default readings are therefore aligned
 * first, that alignment is split into windows at runs of correct units, and only the windows that
 * have both errors and alternatives are aligned as networks. */
#include "scoring/reading_selection.h"

constexpr size_t MIN_WINDOW_EDITS = 256;
constexpr size_t MAX_WINDOW_EDITS = 1024;
constexpr size_t MIN_ANCHOR_LENGTH = 4; /* consecutive correct units without alternatives */

/* The part of one text that is in the current window. */
typedef struct {
    sn_tokenized_text *text;
    size_t first_unit, end_unit;
    size_t first_alternative, end_alternative; /* those that end inside the window */
} text_window;

/* Adds one unit to `window`. Returns true if that unit has no alternative. */
static bool extend_window(text_window *window)
{
    const sn_alternative_reading *alternatives = window->text->alternatives.items;
    const size_t count = window->text->alternatives.count, unit_index = window->end_unit++;
    const bool is_fixed = window->end_alternative == count
                          || alternatives[window->end_alternative].first_unit > unit_index;
    while (window->end_alternative < count
           && alternatives[window->end_alternative].end_unit <= window->end_unit)
        window->end_alternative++;
    return is_fixed;
}

static uint32_t get_field_index(const sn_tokenized_text *text, size_t unit_index)
{
    return text->has_field_indices ? text->field_indices.items[unit_index] : 0;
}

static bool add_default_arcs(sn_word_network *network, const sn_tokenized_text *text,
                             size_t first_unit, size_t end_unit)
{
    for (size_t i = first_unit; i < end_unit; i++)
        if (!sn_word_network_add_arc(
                network, (sn_word_network_arc){.unit = text->units.items[i],
                                               .field_index = get_field_index(text, i)}))
            return false;
    return true;
}

/* The leading epsilon arc has a small cost, so that a tie prefers the default reading. */
static bool add_alternative_arcs(sn_word_network *network, const sn_tokenized_text *text,
                                 const sn_alternative_reading *alternative)
{
    sn_word_network_arc arc = {.unit = SN_NONE, .field_index = alternative->field_index};
    bool ok = sn_word_network_add_arc(network, arc);
    for (size_t i = alternative->first_replacement; ok && i < alternative->end_replacement; i++) {
        arc.unit = text->replacement_units.items[i];
        ok = sn_word_network_add_arc(network, arc);
    }
    return ok;
}

/* An alternative that starts before `window` is ignored. */
static bool build_network(sn_word_network *network, const text_window *window)
{
    const sn_tokenized_text *text = window->text;
    size_t unit_index = window->first_unit;
    bool ok = sn_word_network_reset(network);
    for (size_t i = window->first_alternative; ok && i < window->end_alternative;) {
        const sn_alternative_reading first = text->alternatives.items[i];
        if (first.first_unit < unit_index) {
            i++;
            continue;
        }
        ok = add_default_arcs(network, text, unit_index, first.first_unit);
        const sn_alternation alternation = sn_word_network_open_alternation(network);
        ok = ok && add_default_arcs(network, text, first.first_unit, first.end_unit);
        for (; ok && i < window->end_alternative
               && text->alternatives.items[i].end_unit == first.end_unit
               && text->alternatives.items[i].first_unit == first.first_unit;
             i++)
            ok = sn_word_network_end_branch(network, alternation)
                 && add_alternative_arcs(network, text, &text->alternatives.items[i]);
        ok = ok && sn_word_network_close_alternation(network, alternation);
        unit_index = first.end_unit;
    }
    return ok && add_default_arcs(network, text, unit_index, window->end_unit);
}

static bool add_selected_unit(sn_reading_selector *selector, size_t side, uint32_t unit,
                              uint32_t field_index)
{
    return SN_PUSH(selector->units[side], unit)
           && SN_PUSH(selector->field_indices[side], field_index);
}

static bool select_default_readings(sn_reading_selector *selector, const text_window windows[2])
{
    for (size_t side = 0; side < 2; side++)
        for (size_t i = windows[side].first_unit; i < windows[side].end_unit; i++)
            if (!add_selected_unit(selector, side, windows[side].text->units.items[i],
                                   get_field_index(windows[side].text, i)))
                return false;
    return true;
}

static bool select_best_readings(sn_reading_selector *selector,
                                 const sn_scoring_tokenizer *tokenizer,
                                 const text_window windows[2], senone_error *error)
{
    sn_word_network *networks = selector->networks;
    if (!build_network(&networks[0], &windows[0]) || !build_network(&networks[1], &windows[1]))
        return sn_fail_memory(error);
    selector->window_edits.count = 0;
    if (!sn_word_network_align(&networks[0], &networks[1], tokenizer, &selector->costs,
                               &selector->window_edits, error))
        return false;
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < networks[side].path.count; i++) {
            const sn_word_network_arc *arc =
                &networks[side].arcs.items[networks[side].path.items[i]];
            if (!add_selected_unit(selector, side, arc->unit, arc->field_index))
                return sn_fail_memory(error);
        }
    return true;
}

/* Extends `windows` over the edits from `*edit_index`, up to an anchor. Returns true if any of
 * those edits is an error. */
static bool advance_windows(text_window windows[2], const sn_edits *edits, size_t *edit_index)
{
    for (size_t side = 0; side < 2; side++) {
        windows[side].first_unit = windows[side].end_unit;
        windows[side].first_alternative = windows[side].end_alternative;
    }
    bool has_error = false;
    for (size_t edit_count = 0, anchor_length = 0;
         *edit_index < edits->count && edit_count < MAX_WINDOW_EDITS
         && (edit_count < MIN_WINDOW_EDITS || anchor_length < MIN_ANCHOR_LENGTH);
         edit_count++) {
        const sn_edit edit = edits->items[(*edit_index)++];
        const bool is_reference_fixed = edit != SN_EDIT_INSERTION && extend_window(&windows[0]);
        const bool is_hypothesis_fixed = edit != SN_EDIT_DELETION && extend_window(&windows[1]);
        const bool is_anchor = edit == SN_EDIT_CORRECT && is_reference_fixed && is_hypothesis_fixed;
        anchor_length = is_anchor ? anchor_length + 1 : 0;
        has_error |= edit != SN_EDIT_CORRECT;
    }
    return has_error;
}

static void swap_indices(sn_indices *first, sn_indices *second)
{
    const sn_indices temporary = *first;
    *first = *second;
    *second = temporary;
}

bool sn_select_readings(sn_reading_selector *selector, const sn_scoring_tokenizer *tokenizer,
                        sn_tokenized_text *reference, sn_tokenized_text *hypothesis,
                        senone_error *error)
{
    if (reference->alternatives.count == 0 && hypothesis->alternatives.count == 0)
        return true;
    selector->default_edits.count = 0;
    if (!SN_RESERVE(selector->units[0], 1) || !SN_RESERVE(selector->units[1], 1)
        || !sn_edit_align(&selector->aligner,
                          (sn_sequence){reference->units.items, reference->units.count},
                          (sn_sequence){hypothesis->units.items, hypothesis->units.count},
                          tokenizer->unit_names.count, &selector->default_edits))
        return sn_fail_memory(error);
    text_window windows[2] = {{.text = reference}, {.text = hypothesis}};
    for (size_t side = 0; side < 2; side++)
        selector->units[side].count = selector->field_indices[side].count = 0;
    for (size_t edit_index = 0; edit_index < selector->default_edits.count;) {
        const bool has_error = advance_windows(windows, &selector->default_edits, &edit_index);
        const bool has_alternative = windows[0].end_alternative > windows[0].first_alternative
                                     || windows[1].end_alternative > windows[1].first_alternative;
        if (!(has_error && has_alternative
                  ? select_best_readings(selector, tokenizer, windows, error)
                  : select_default_readings(selector, windows) || sn_fail_memory(error)))
            return false;
    }
    for (size_t side = 0; side < 2; side++) {
        swap_indices(&windows[side].text->units, &selector->units[side]);
        swap_indices(&windows[side].text->field_indices, &selector->field_indices[side]);
        windows[side].text->alternatives.count = 0;
    }
    return true;
}

void sn_reading_selector_free(sn_reading_selector *selector)
{
    sn_edit_aligner_free(&selector->aligner);
    SN_FREE_ARRAYS(&selector->default_edits, &selector->window_edits, &selector->costs);
    for (size_t side = 0; side < 2; side++) {
        sn_word_network_free(&selector->networks[side]);
        SN_FREE_ARRAYS(&selector->units[side], &selector->field_indices[side]);
    }
}
