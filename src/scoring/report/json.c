/* The JSON report. Jansson's constructors propagate failure as nullptr and release their
 * arguments. */
#include "scoring/report/report.h"

#include <jansson.h>
#include <math.h>

static json_t *make_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *make_interval(double low, double high)
{
    return isnan(low) ? json_null() : json_pack("[ff]", low, high);
}

static json_t *make_unit(const sn_report *report, uint32_t index)
{
    return index == SN_NONE ? json_null()
                            : json_string(sn_get_unit_name(&report->score->tokenizer, index).text);
}

/* Both functions take ownership of their arguments, and return nullptr on failure. */
static json_t *merge_objects(json_t *object, json_t *additions)
{
    if (json_object_update_new(object, additions) == 0)
        return object;
    json_decref(object);
    return nullptr;
}

static json_t *append_item(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return nullptr;
}

static json_t *make_error_counts(const senone_error_counts *counts)
{
    return json_pack("{so sI sI sI sI sI sI}", "wer", make_number(sn_get_error_rate(counts)),
                     "words", (json_int_t)counts->words, "errors",
                     (json_int_t)sn_get_error_count(counts), "correct", (json_int_t)counts->correct,
                     "substitutions", (json_int_t)counts->substitutions, "deletions",
                     (json_int_t)counts->deletions, "insertions", (json_int_t)counts->insertions);
}

static json_t *make_group_counts(const senone_error_counts *counts)
{
    return merge_objects(make_error_counts(counts),
                         json_pack("{sI sI}", "utterances", (json_int_t)counts->utterances,
                                   "wrong_utterances", (json_int_t)counts->wrong_utterances));
}

static json_t *make_totals(const sn_report *report, const senone_score_summary *summary)
{
    json_t *object = merge_objects(make_group_counts(&summary->counts),
                                   json_pack("{ss so sI sI}", "unit", report->unit_name, "interval",
                                             make_interval(summary->low, summary->high), "missing",
                                             (json_int_t)summary->missing, "unmatched",
                                             (json_int_t)summary->unmatched));
    if (report->score->tokenizer.unit != SENONE_UNIT_WORD)
        object = merge_objects(object, json_pack("{so}", "cer", make_number(summary->error_rate)));
    return isnan(summary->nce) ? object
                               : merge_objects(object, json_pack("{sf}", "nce", summary->nce));
}

static json_t *make_comparison(const sn_report *report)
{
    const senone_score_comparison *result = &report->score->comparison;
    return merge_objects(make_totals(report, &report->score->systems[1].summary),
                         json_pack("{so so sf sI sI}", "difference",
                                   make_number(result->difference), "difference_interval",
                                   make_interval(result->low, result->high), "p_value",
                                   result->p_value, "better", (json_int_t)result->better, "worse",
                                   (json_int_t)result->worse));
}

static json_t *make_speakers(const sn_report *report)
{
    const sn_symbol_table *names = &report->score->speakers;
    json_t *array = json_array();
    for (uint32_t i = 0; array && i < names->count; i++)
        array = append_item(
            array, merge_objects(json_pack("{ss}", "speaker", sn_symbol_table_get_name(names, i)),
                                 make_group_counts(&report->speaker_counts[i])));
    return array;
}

static json_t *make_confusions(const sn_report *report)
{
    json_t *array = json_array();
    for (size_t kind = 0; kind < SN_COUNT(report->confusions); kind++) {
        const sn_top_confusions *list = &report->confusions[kind];
        for (const sn_confusion *item = list->items; item < list->items + list->count; item++)
            array = append_item(array, json_pack("{so so sI}", "ref",
                                                 make_unit(report, item->reference_unit), "hyp",
                                                 make_unit(report, item->hypothesis_unit), "count",
                                                 (json_int_t)item->count));
    }
    return array;
}

static json_t *make_alignment(const sn_report *report, const sn_scored_utterance *utterance)
{
    static const char *const marks[SN_EDIT_KIND_COUNT] = {"C", "S", "D", "I", "C", "C"};
    json_t *edits = json_array();
    for (sn_edit_iterator iterator = sn_edit_iterator_create(&report->score->systems[0], utterance);
         edits && sn_edit_iterator_next(&iterator);)
        edits = append_item(edits, json_pack("[soo]", marks[iterator.edit],
                                             make_unit(report, iterator.reference_unit),
                                             make_unit(report, iterator.hypothesis_unit)));
    return merge_objects(merge_objects(json_pack("{ss}", "id", utterance->id),
                                       make_error_counts(&utterance->counts)),
                         json_pack("{sb so}", "missing", utterance->is_missing, "steps", edits));
}

/* Writes and releases `value`. Returns false on allocation failure; the caller reports write
 * errors. */
static bool write_json_value(json_t *value, FILE *stream, size_t flags)
{
    const bool ok =
        value
        && (json_dumpf(value, stream, flags | JSON_REAL_PRECISION(15)) == 0 || ferror(stream));
    json_decref(value);
    return ok;
}

bool sn_report_write_json(const sn_report *report)
{
    const sn_system_result *system = &report->score->systems[0];
    json_t *object = make_totals(report, &system->summary);
    if (report->score->system_count > 1)
        object = merge_objects(object, json_pack("{so}", "compare", make_comparison(report)));
    object = merge_objects(object, json_pack("{so so}", "speakers", make_speakers(report),
                                             "confusions", make_confusions(report)));
    fputc('{', report->stream);
    bool ok = write_json_value(object, report->stream, JSON_EMBED);
    if (report->options->alignments) { /* streamed, as they may contain millions of words */
        fputs(", \"alignments\": [", report->stream);
        for (size_t i = 0; ok && i < system->utterances.count; i++) {
            fputs(i ? ",\n" : "\n", report->stream);
            ok = write_json_value(make_alignment(report, &system->utterances.items[i]),
                                  report->stream, 0);
        }
        fputs("\n]", report->stream);
    }
    fputs("}\n", report->stream);
    return ok;
}
