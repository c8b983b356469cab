/* Aligns matched transcripts and counts their errors. */
#include "scoring/reading_selection.h"
#include "scoring/score.h"

#include <math.h>

constexpr int MAX_UNIT_COUNT = 1000000; /* per utterance, as alignment time is quadratic */

typedef struct {
    senone_score *score;
    sn_system_result *system;
    const sn_pairing *pairing;
    sn_floats confidences; /* for each unit of the current hypothesis; may be empty */
    sn_tokenized_text reference_text, hypothesis_text;
    sn_reading_selector selector;
    sn_edit_aligner aligner;
    sn_word_network reference, hypothesis;
    sn_floats costs;
} scoring_context;

void sn_error_counts_add(senone_error_counts *sum, const senone_error_counts *counts)
{
    sum->words += counts->words;
    sum->correct += counts->correct;
    sum->substitutions += counts->substitutions;
    sum->deletions += counts->deletions;
    sum->insertions += counts->insertions;
    sum->utterances += counts->utterances;
    sum->wrong_utterances += counts->wrong_utterances;
}

double sn_get_error_rate(const senone_error_counts *counts)
{
    return counts->words ? (double)sn_get_error_count(counts) / (double)counts->words : NAN;
}

static senone_error_counts count_edits(const uint8_t *edits, size_t edit_count)
{
    size_t kind_counts[SN_EDIT_KIND_COUNT] = {};
    for (size_t i = 0; i < edit_count; i++)
        kind_counts[edits[i]]++;
    const size_t correct_count = kind_counts[SN_EDIT_CORRECT]
                                 + kind_counts[SN_EDIT_OPTIONAL_DELETION]
                                 + kind_counts[SN_EDIT_OPTIONAL_INSERTION];
    return (senone_error_counts){.words = edit_count - kind_counts[SN_EDIT_INSERTION],
                                 .correct = correct_count,
                                 .substitutions = kind_counts[SN_EDIT_SUBSTITUTION],
                                 .deletions = kind_counts[SN_EDIT_DELETION],
                                 .insertions = kind_counts[SN_EDIT_INSERTION],
                                 .utterances = 1,
                                 .wrong_utterances = correct_count < edit_count};
}

static bool add_unit(scoring_context *context, uint32_t unit, const float *confidences,
                     size_t field_index, sn_indices *units)
{
    return SN_PUSH(*units, unit)
           && (!confidences || SN_PUSH(context->confidences, confidences[field_index]));
}

static bool tokenize_entry(scoring_context *context, const sn_transcript_file *file,
                           const sn_transcript_entry *entry, sn_tokenized_text *text,
                           senone_error *error)
{
    if (!sn_tokenize_text(&context->score->tokenizer, entry->text, text, error))
        return false;
    if (text->units.count <= MAX_UNIT_COUNT)
        return true;
    sn_error_set(error, SENONE_ERROR_LIMIT,
                 "an utterance may have at most %d words or characters, but this one has %zu; "
                 "split it",
                 MAX_UNIT_COUNT, text->units.count);
    return sn_fail_with_entry_location(error, file, entry);
}

/* Appends the units of `text` to `units`, without a leading space, and sets `added` to them. */
static bool add_text(scoring_context *context, const sn_tokenized_text *text,
                     const float *confidences, sn_indices *units, sn_sequence *added)
{
    const size_t first =
        context->score->tokenizer.unit == SENONE_UNIT_CHARACTER_SPACED && text->units.count;
    *added = (sn_sequence){text->units.items + first, text->units.count - first};
    for (size_t i = first; confidences && i < text->units.count; i++)
        if (!SN_PUSH(context->confidences, confidences[text->field_indices.items[i]]))
            return false;
    if (!SN_RESERVE(*units, units->count + added->count))
        return false;
    memcpy(units->items + units->count, added->items, added->count * sizeof *units->items);
    units->count += added->count;
    return true;
}

static bool align_texts(scoring_context *context, const sn_transcript_pair *pair,
                        senone_error *error)
{
    sn_system_result *system = context->system;
    const sn_scoring_tokenizer *tokenizer = &context->score->tokenizer;
    sn_tokenized_text *reference = &context->reference_text,
                      *hypothesis = &context->hypothesis_text;
    hypothesis->has_field_indices = pair->hypothesis.confidences;
    if (!tokenize_entry(context, context->pairing->reference, &pair->reference, reference, error)
        || !tokenize_entry(context, context->pairing->hypothesis, &pair->hypothesis, hypothesis,
                           error)
        || !sn_select_readings(&context->selector, tokenizer, reference, hypothesis, error))
        return false;
    sn_sequence reference_units, hypothesis_units;
    return (add_text(context, reference, nullptr, &system->reference_units, &reference_units)
            && add_text(context, hypothesis, pair->hypothesis.confidences,
                        &system->hypothesis_units, &hypothesis_units)
            && sn_edit_align(&context->aligner, reference_units, hypothesis_units,
                             tokenizer->unit_names.count, &system->edits))
           || sn_fail_memory(error);
}

static bool add_path(scoring_context *context, const sn_word_network *network,
                     const float *confidences, sn_indices *units)
{
    for (size_t i = 0; i < network->path.count; i++) {
        const sn_word_network_arc *arc = &network->arcs.items[network->path.items[i]];
        if (!add_unit(context, arc->unit, confidences, arc->field_index, units))
            return false;
    }
    return true;
}

static bool align_networks(scoring_context *context, const sn_transcript_pair *pair,
                           senone_error *error)
{
    sn_scoring_tokenizer *tokenizer = &context->score->tokenizer;
    if (!sn_word_network_parse(&context->hypothesis, pair->hypothesis.text, tokenizer, error))
        return sn_fail_with_entry_location(error, context->pairing->hypothesis, &pair->hypothesis);
    if (!sn_word_network_parse(&context->reference, pair->reference.text, tokenizer, error)
        || !sn_word_network_align(&context->reference, &context->hypothesis, tokenizer,
                                  &context->costs, &context->system->edits, error))
        return sn_fail_with_entry_location(error, context->pairing->reference, &pair->reference);
    return (add_path(context, &context->reference, nullptr, &context->system->reference_units)
            && add_path(context, &context->hypothesis, pair->hypothesis.confidences,
                        &context->system->hypothesis_units))
           || sn_fail_memory(error);
}

static void add_confidences(scoring_context *context, const sn_scored_utterance *utterance)
{
    const float *confidence = context->confidences.items;
    for (sn_edit_iterator iterator = sn_edit_iterator_create(context->system, utterance);
         sn_edit_iterator_next(&iterator);)
        if (iterator.hypothesis_unit != SN_NONE)
            sn_confidence_stats_accumulate(&context->system->confidence_stats, *confidence++,
                                           iterator.edit == SN_EDIT_CORRECT
                                               || iterator.edit == SN_EDIT_OPTIONAL_INSERTION);
}

/* Returns the speaker label, or else the prefix of an id such as "1272-128104-0000" or
 * "anna_12". */
static sn_span get_speaker_name(const sn_transcript_entry *entry)
{
    if (entry->speaker.length)
        return entry->speaker;
    for (size_t i = 0; i < entry->id.length; i++)
        if (entry->id.text[i] == '-' || entry->id.text[i] == '_')
            return (sn_span){entry->id.text, i};
    return entry->speaker;
}

static bool set_utterance_labels(senone_score *score, const sn_transcript_entry *entry,
                                 sn_scored_utterance *utterance)
{
    const sn_span speaker = get_speaker_name(entry);
    utterance->id = sn_arena_copy_string(&score->arena, entry->id.text, entry->id.length);
    utterance->speaker_id =
        speaker.length ? sn_symbol_table_add(&score->speakers, speaker.text, speaker.length)
                       : SN_NONE;
    return utterance->id && (speaker.length == 0 || utterance->speaker_id != SN_NONE);
}

static bool score_pair(scoring_context *context, const sn_transcript_pair *pair,
                       senone_error *error)
{
    sn_system_result *system = context->system;
    sn_scored_utterance utterance = {.is_missing = pair->is_missing,
                                     .first_edit = system->edits.count,
                                     .first_reference_unit = system->reference_units.count,
                                     .first_hypothesis_unit = system->hypothesis_units.count};
    context->confidences.count = 0;
    if (!(context->score->tokenizer.is_sclite ? align_networks : align_texts)(context, pair, error))
        return false;
    utterance.edit_count = system->edits.count - utterance.first_edit;
    utterance.counts =
        count_edits(system->edits.items + utterance.first_edit, utterance.edit_count);
    sn_error_counts_add(&system->summary.counts, &utterance.counts);
    if (context->confidences.count)
        add_confidences(context, &utterance);
    return (set_utterance_labels(context->score, &pair->reference, &utterance)
            && SN_PUSH(system->utterances, utterance))
           || sn_fail_memory(error);
}

bool sn_score_pairs(senone_score *score, sn_system_result *system, const sn_pairing *pairing,
                    const senone_score_options *options, senone_error *error)
{
    const sn_word_network empty = {.allow_optional = options->optional,
                                   .allow_fragments = options->fragments};
    scoring_context context = {.score = score,
                               .system = system,
                               .pairing = pairing,
                               .reference = empty,
                               .hypothesis = empty};
    bool ok = (SN_RESERVE(system->reference_units, 1) && SN_RESERVE(system->hypothesis_units, 1)
               && SN_RESERVE(system->utterances, pairing->pairs.count))
              || sn_fail_memory(error);
    for (size_t i = 0; ok && i < pairing->pairs.count; i++)
        ok = score_pair(&context, &pairing->pairs.items[i], error);
    SN_FREE_ARRAYS(&context.confidences, &context.costs);
    sn_tokenized_text_free(&context.reference_text);
    sn_tokenized_text_free(&context.hypothesis_text);
    sn_reading_selector_free(&context.selector);
    sn_edit_aligner_free(&context.aligner);
    sn_word_network_free(&context.reference);
    sn_word_network_free(&context.hypothesis);
    return ok;
}
