/* Per-speaker counts, confusion counts and number formatting for all report formats. */
#include "scoring/report/report.h"

#include "base/index_map.h"

#include <math.h>

constexpr double SIGNIFICANCE_LEVEL = 0.05;

const char *const sn_confusion_names[3] = {"substitutions", "deletions", "insertions"};

sn_formatted_number sn_format_decimal(double value, int decimals)
{
    sn_formatted_number number = {"n/a"};
    if (isfinite(value))
        sn_format_number(number.text, value, decimals);
    return number;
}

sn_formatted_number sn_format_percent(double fraction)
{
    return sn_format_decimal(100 * fraction, 2);
}

void sn_write_significance(const senone_score_comparison *comparison, FILE *stream)
{
    fprintf(stream, "Second minus first: %s%s points", comparison->difference > 0 ? "+" : "",
            sn_format_percent(comparison->difference).text);
    if (!isnan(comparison->low))
        fprintf(stream, " (95%% interval %s to %s)", sn_format_percent(comparison->low).text,
                sn_format_percent(comparison->high).text);
    fprintf(stream, ".\nThe second is better in %zu utterances and worse in %zu.\n%s (p = %s).\n",
            comparison->better, comparison->worse,
            comparison->p_value >= SIGNIFICANCE_LEVEL ? "The difference is not significant"
            : comparison->difference < 0              ? "The second is significantly better"
                                                      : "The first is significantly better",
            sn_format_decimal(comparison->p_value, 4).text);
}

static bool accumulate_speaker_counts(sn_report *report)
{
    const sn_system_result *system = &report->score->systems[0];
    report->speaker_counts =
        calloc(report->score->speakers.count + (size_t)1, sizeof *report->speaker_counts);
    for (size_t i = 0; report->speaker_counts && i < system->utterances.count; i++) {
        const sn_scored_utterance *utterance = &system->utterances.items[i];
        if (utterance->speaker_id != SN_NONE)
            sn_error_counts_add(&report->speaker_counts[utterance->speaker_id], &utterance->counts);
    }
    return report->speaker_counts;
}

static int compare_names(const sn_scoring_tokenizer *tokenizer, uint32_t a, uint32_t b)
{
    return a == b
               ? 0
               : strcmp(sn_get_unit_name(tokenizer, a).text, sn_get_unit_name(tokenizer, b).text);
}

/* Ties are ordered by text, so that the ranking is independent of the input order. */
static bool is_ranked_higher(const sn_scoring_tokenizer *tokenizer, sn_confusion a, sn_confusion b)
{
    if (a.count != b.count)
        return a.count > b.count;
    const int order = compare_names(tokenizer, a.reference_unit, b.reference_unit);
    return (order ? order : compare_names(tokenizer, a.hypothesis_unit, b.hypothesis_unit)) < 0;
}

static void insert_confusion(sn_report *report, sn_confusion confusion)
{
    sn_top_confusions *list = &report->confusions[confusion.hypothesis_unit == SN_NONE  ? 1
                                                  : confusion.reference_unit == SN_NONE ? 2
                                                                                        : 0];
    size_t index = list->count;
    for (; index > 0
           && is_ranked_higher(&report->score->tokenizer, confusion, list->items[index - 1]);
         index--)
        if (index < SN_TOP_CONFUSION_COUNT)
            list->items[index] = list->items[index - 1];
    if (index < SN_TOP_CONFUSION_COUNT)
        list->items[index] = confusion;
    list->count += list->count < SN_TOP_CONFUSION_COUNT;
}

static bool count_confusions(const sn_system_result *system, sn_index_map *counts)
{
    for (size_t i = 0; i < system->utterances.count; i++)
        for (sn_edit_iterator iterator =
                 sn_edit_iterator_create(system, &system->utterances.items[i]);
             sn_edit_iterator_next(&iterator);) {
            if (iterator.edit == SN_EDIT_CORRECT || iterator.edit > SN_EDIT_INSERTION)
                continue;
            uint32_t *count = sn_index_map_find_or_insert(
                counts, (uint64_t)iterator.reference_unit << 32 | iterator.hypothesis_unit);
            if (!count)
                return false;
            *count = *count == SN_NONE ? 1 : *count + 1;
        }
    return true;
}

static bool find_confusions(sn_report *report)
{
    sn_index_map counts = {};
    const bool ok = count_confusions(&report->score->systems[0], &counts);
    for (size_t i = 0; ok && i < counts.capacity; i++) {
        const sn_index_slot *slot = &counts.slots[i];
        if (slot->generation == counts.generation)
            insert_confusion(report, (sn_confusion){(uint32_t)(slot->key >> 32),
                                                    (uint32_t)slot->key, slot->value});
    }
    sn_index_map_free(&counts);
    return ok;
}

bool sn_report_write(const senone_score *score, const senone_report_options *options, FILE *stream)
{
    static const char *const names[][2] = {
        [SENONE_UNIT_WORD] = {"WER", "words"},
        [SENONE_UNIT_CHARACTER] = {"CER", "characters"},
        [SENONE_UNIT_CHARACTER_SPACED] = {"CER", "characters"},
        [SENONE_UNIT_MIXED] = {"MER", "units"},
    };
    sn_report report = {.score = score,
                        .options = options,
                        .stream = stream,
                        .rate_name = names[score->tokenizer.unit][0],
                        .unit_name = names[score->tokenizer.unit][1]};
    const bool is_text = options->format == SENONE_REPORT_TEXT;
    const bool ok = accumulate_speaker_counts(&report)
                    && ((is_text && !options->confusions) || find_confusions(&report))
                    && (is_text                                 ? sn_report_write_text(&report)
                        : options->format == SENONE_REPORT_JSON ? sn_report_write_json(&report)
                                                                : sn_report_write_html(&report));
    free(report.speaker_counts);
    return ok;
}
