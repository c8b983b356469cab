/* The terminal report. The totals are last, so that they remain visible. */
#include "scoring/report/report.h"

#include <math.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

constexpr int LINE_WIDTH = 94;
constexpr int NAME_WIDTH = 24;

/* Returns the display width of `text`, and writes it unless `stream` is nullptr. Control characters
 * become "?" to prevent terminal escape injection. */
static size_t write_sanitized(FILE *stream, const char *text)
{
    size_t column_count = 0;
    for (size_t offset = 0, start = 0, length = strlen(text); offset < length; start = offset) {
        UChar32 character;
        U8_NEXT_OR_FFFD((const uint8_t *)text, offset, length, character);
        const uint32_t category = U_GET_GC_MASK(character);
        const int32_t width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
        if (!(category & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)))
            column_count += width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
        if (stream && category & U_GC_CC_MASK)
            fputc('?', stream);
        else if (stream)
            fwrite(text + start, 1, offset - start, stream);
    }
    return column_count;
}

static void write_padding(FILE *stream, char filler, size_t used_width, size_t width)
{
    for (; used_width < width; used_width++)
        fputc(filler, stream);
}

static const char *get_unit_text(const sn_report *report, uint32_t unit)
{
    return unit == SN_NONE ? "" : sn_get_unit_name(&report->score->tokenizer, unit).text;
}

static size_t get_edit_width(const sn_report *report, const sn_edit_iterator *iterator)
{
    const size_t reference_width =
        write_sanitized(nullptr, get_unit_text(report, iterator->reference_unit));
    const size_t hypothesis_width =
        write_sanitized(nullptr, get_unit_text(report, iterator->hypothesis_unit));
    return SN_MAX(SN_MAX(reference_width, hypothesis_width), (size_t)1);
}

typedef enum { ROW_REFERENCE, ROW_HYPOTHESIS, ROW_MARKS } row_kind;

static void write_row(const sn_report *report, sn_edit_iterator iterator, row_kind row)
{
    static const char *const row_labels[] = {"  REF", "  HYP", "     "};
    static const char *const marks[SN_EDIT_KIND_COUNT] = {"", "S", "D", "I", "", ""};
    fputs(row_labels[row], report->stream);
    for (size_t pending_spaces = 1; sn_edit_iterator_next(&iterator);
         pending_spaces++) { /* deferred, to avoid trailing spaces */
        const size_t width = get_edit_width(report, &iterator);
        const uint32_t unit =
            row == ROW_REFERENCE ? iterator.reference_unit : iterator.hypothesis_unit;
        const char *text = row == ROW_MARKS ? marks[iterator.edit] : get_unit_text(report, unit);
        size_t used_width = 0;
        if (*text || row != ROW_MARKS) {
            write_padding(report->stream, ' ', 0, pending_spaces);
            pending_spaces = 0;
            used_width = *text ? write_sanitized(report->stream, text) : width;
            write_padding(report->stream, '*', *text ? width : 0, width);
        }
        pending_spaces += width - used_width;
    }
    fputc('\n', report->stream);
}

static void write_alignment(const sn_report *report, const sn_scored_utterance *utterance)
{
    const senone_error_counts *counts = &utterance->counts;
    write_sanitized(report->stream, utterance->id);
    fprintf(report->stream, ": %zu correct, %zu sub, %zu del, %zu ins%s\n", counts->correct,
            counts->substitutions, counts->deletions, counts->insertions,
            utterance->is_missing ? " (no hypothesis)" : "");
    sn_edit_iterator remaining = sn_edit_iterator_create(&report->score->systems[0], utterance);
    while (remaining.next_edit < remaining.end_edit) {
        sn_edit_iterator line = remaining;
        size_t used_width = 0;
        for (sn_edit_iterator lookahead = remaining; sn_edit_iterator_next(&lookahead);
             remaining = lookahead) {
            used_width += get_edit_width(report, &lookahead) + 1;
            if (used_width > LINE_WIDTH && remaining.next_edit > line.next_edit)
                break;
        }
        line.end_edit = remaining.next_edit;
        for (row_kind row = ROW_REFERENCE; row <= ROW_MARKS; row++)
            write_row(report, line, row);
    }
    fputc('\n', report->stream);
}

static void write_confusions(const sn_report *report, size_t kind)
{
    const sn_top_confusions *list = &report->confusions[kind];
    if (list->count == 0)
        return;
    fprintf(report->stream, "Most frequent %s\n", sn_confusion_names[kind]);
    for (const sn_confusion *item = list->items; item < list->items + list->count; item++) {
        fprintf(report->stream, "%7zu  ", item->count);
        write_sanitized(report->stream, get_unit_text(report, item->reference_unit));
        fputs(kind == 0 ? " -> " : "", report->stream);
        write_sanitized(report->stream, get_unit_text(report, item->hypothesis_unit));
        fputc('\n', report->stream);
    }
    fputc('\n', report->stream);
}

static void write_speakers(const sn_report *report)
{
    const sn_symbol_table *names = &report->score->speakers;
    if (names->count == 0) {
        fputs("The reference names no speakers.\n\n", report->stream);
        return;
    }
    fprintf(report->stream, "%-*s %10s %10s %7s %7s %7s %5s %%\n", NAME_WIDTH, "speaker",
            "utterances", report->unit_name, "sub", "del", "ins", report->rate_name);
    for (uint32_t i = 0; i < names->count; i++) {
        const senone_error_counts *counts = &report->speaker_counts[i];
        write_padding(report->stream, ' ',
                      write_sanitized(report->stream, sn_symbol_table_get_name(names, i)),
                      NAME_WIDTH);
        fprintf(report->stream, " %10zu %10zu %7zu %7zu %7zu %7s\n", counts->utterances,
                counts->words, counts->substitutions, counts->deletions, counts->insertions,
                sn_format_percent(sn_get_error_rate(counts)).text);
    }
    fputc('\n', report->stream);
}

static void write_totals(const sn_report *report, const senone_score_summary *summary)
{
    const senone_error_counts *counts = &summary->counts;
    FILE *stream = report->stream;
    fprintf(stream,
            "%s %s%s (%zu errors in %zu %s: %zu substitutions, %zu deletions, %zu insertions)\n",
            report->rate_name, sn_format_percent(summary->error_rate).text,
            counts->words ? "%" : "", sn_get_error_count(counts), counts->words, report->unit_name,
            counts->substitutions, counts->deletions, counts->insertions);
    if (!isnan(summary->low))
        fprintf(stream, "95%% interval %s%% to %s%%\n", sn_format_percent(summary->low).text,
                sn_format_percent(summary->high).text);
    fprintf(stream, "%zu of %zu utterances with errors", counts->wrong_utterances,
            counts->utterances);
    if (summary->missing)
        fprintf(stream, ", %zu missing", summary->missing);
    fputc('\n', stream);
    if (!isnan(summary->nce))
        fprintf(stream, "NCE of the confidences %s\n", sn_format_decimal(summary->nce, 3).text);
}

bool sn_report_write_text(const sn_report *report)
{
    const senone_score *score = report->score;
    for (size_t i = 0; report->options->alignments && i < score->systems[0].utterances.count; i++)
        write_alignment(report, &score->systems[0].utterances.items[i]);
    for (size_t kind = 0; kind < SN_COUNT(report->confusions); kind++)
        write_confusions(report, kind);
    if (report->options->speakers)
        write_speakers(report);
    if (score->system_count == 1) {
        write_totals(report, &score->systems[0].summary);
        return true;
    }
    for (size_t i = 0; i < score->system_count; i++) {
        fputs(i ? "Second: " : "First: ", report->stream);
        write_sanitized(report->stream, score->systems[i].name);
        fputc('\n', report->stream);
        write_totals(report, &score->systems[i].summary);
        fputc('\n', report->stream);
    }
    sn_write_significance(&score->comparison, report->stream);
    return true;
}
