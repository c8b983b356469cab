/* The self-contained HTML report. User text appears only as escaped element content, never in an
 * attribute or the script. */
#include "scoring/report/report.h"

#include "text/escape.h"

#include <math.h>

static const char style[] =
    ":root{color-scheme:light "
    "dark;--foreground:#1c2330;--muted:#5b6575;--background:#fff;--border:#dfe3ea;"
    "--s:#ffe7a3;--d:#ffd0d0;--i:#c9e4ff}\n"
    "@media(prefers-color-scheme:dark){:root{--foreground:#e4e8ef;--muted:#9aa5b5;--background:#"
    "14181f;"
    "--border:#2d3440;--s:#5c4a12;--d:#662a2a;--i:#1f4468}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--foreground);background:var(--background);"
    "max-width:80rem;margin:2rem auto;padding:0 1rem}\n"
    "h1{margin:0}h2{font-size:1.15rem;margin:2rem 0 .5rem}\n"
    "p,small{color:var(--muted);overflow-wrap:anywhere}\n"
    ".scroll{overflow:auto}.short{max-height:26rem;width:fit-content;max-width:100%;"
    "scrollbar-gutter:stable}\n"
    ".side{display:flex;flex-wrap:wrap;gap:0 3rem}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.3rem .6rem;border-bottom:1px solid var(--border);text-align:right;"
    "vertical-align:top}\n"
    "th{white-space:nowrap;position:sticky;top:0;background:var(--background)}\n"
    ":is(th,td):first-child,.words{text-align:start}\n"
    "td:first-child{overflow-wrap:anywhere;min-width:11rem}\n"
    "td.words{width:100%;min-width:18rem;white-space:pre-wrap;overflow-wrap:anywhere}\n"
    "button,input{font:inherit;color:inherit}\n"
    "button{border:0;padding:0;background:none;cursor:pointer}\n"
    "[aria-sort=ascending] button::after{content:' \\25b2'}\n"
    "[aria-sort=descending] button::after{content:' \\25bc'}\n"
    "del,ins,mark{color:inherit;border-radius:3px;padding:0 2px;unicode-bidi:isolate}\n"
    "del{background:var(--d)}ins{background:var(--i)}mark{background:var(--s)}\n"
    "mark>*{background:none;padding:0}mark>ins{text-decoration:none;font-weight:600}i{color:var(--"
    "muted)}\n";

static const char script[] =
    "for (const button of document.querySelectorAll('th button')) button.onclick = () => {\n"
    "  const head = button.parentNode, body = head.closest('table').tBodies[0];\n"
    "  const column = head.cellIndex, previous = head.getAttribute('aria-sort');\n"
    "  const isAscending = previous ? previous == 'descending' : column == 0;\n"
    "  const collator = new Intl.Collator(undefined, {numeric: true});\n"
    "  const parseNumber = text => isNaN(text) ? -1 : +text;\n"
    "  const order = column ? (a, b) => parseNumber(a) - parseNumber(b) : collator.compare;\n"
    "  const rows = [...body.rows].map(row => [row.cells[column].textContent, row]);\n"
    "  rows.sort((a, b) => isAscending ? order(a[0], b[0]) : order(b[0], a[0]));\n"
    "  for (const other of head.parentNode.cells) other.removeAttribute('aria-sort');\n"
    "  head.setAttribute('aria-sort', isAscending ? 'ascending' : 'descending');\n"
    "  body.replaceChildren();\n"
    "  for (const [, row] of rows) body.append(row);\n"
    "};\n"
    "document.getElementById('find').oninput = event => {\n"
    "  const query = event.target.value.toLowerCase();\n"
    "  for (const row of [...document.getElementById('utterances').tBodies[0].rows])\n"
    "    row.hidden = ![row.firstChild, row.lastChild].some(\n"
    "      cell => cell.textContent.toLowerCase().includes(query));\n"
    "};\n";

static void write_unit(const sn_report *report, const char *opening_tag, uint32_t unit,
                       const char *closing_tag)
{
    fputs(opening_tag, report->stream);
    sn_write_html_text(report->stream, sn_get_unit_name(&report->score->tokenizer, unit).text);
    fputs(closing_tag, report->stream);
}

static void write_edit(const sn_report *report, sn_edit edit, uint32_t reference_unit,
                       uint32_t hypothesis_unit)
{
    if (edit == SN_EDIT_CORRECT) {
        write_unit(report, "", reference_unit, "");
    } else if (edit == SN_EDIT_SUBSTITUTION) {
        write_unit(report, "<mark><del>", reference_unit, "</del> ");
        write_unit(report, "<ins>", hypothesis_unit, "</ins></mark>");
    } else if (edit == SN_EDIT_DELETION) {
        write_unit(report, "<del>", reference_unit, "</del>");
    } else if (edit == SN_EDIT_INSERTION) {
        write_unit(report, "<ins>", hypothesis_unit, "</ins>");
    } else {
        write_unit(report, "<i>(", reference_unit == SN_NONE ? hypothesis_unit : reference_unit,
                   ")</i>");
    }
}

/* Writes the common column headings. The caller may append more to the row. */
static void write_headings(const sn_report *report, const char *first_heading, bool is_sortable)
{
    const char *const names[] = {first_heading, report->unit_name, "sub", "del", "ins", "errors"};
    const char *opening_tag = is_sortable ? "<th><button>" : "<th>",
               *closing_tag = is_sortable ? "</button>" : "";
    fputs("<thead><tr>", report->stream);
    for (size_t i = 0; i < SN_COUNT(names); i++)
        fprintf(report->stream, "%s%s%s", opening_tag, names[i], closing_tag);
    fprintf(report->stream, "%s%s %%%s", opening_tag, report->rate_name, closing_tag);
}

static void write_counts(FILE *stream, const char *name, const senone_error_counts *counts)
{
    fputs("\n<tr><td>", stream);
    sn_write_html_text(stream, name);
    fprintf(stream, "<td>%zu<td>%zu<td>%zu<td>%zu<td>%zu<td>%s", counts->words,
            counts->substitutions, counts->deletions, counts->insertions,
            sn_get_error_count(counts), sn_format_percent(sn_get_error_rate(counts)).text);
}

static void write_totals(const sn_report *report)
{
    const senone_score *score = report->score;
    FILE *stream = report->stream;
    const bool has_nce = !isnan(score->systems[0].summary.nce)
                         || (score->system_count > 1 && !isnan(score->systems[1].summary.nce));
    fputs("<p>Against ", stream);
    sn_write_html_text(stream, score->reference_name);
    fprintf(stream, ", %zu utterances.</p>\n<div class=scroll><table>",
            score->systems[0].utterances.count);
    write_headings(report, "hypothesis", false);
    fprintf(stream, "<th>95%% interval<th>utterances with errors<th>missing%s<tbody>",
            has_nce ? "<th>NCE" : "");
    for (size_t i = 0; i < score->system_count; i++) {
        const senone_score_summary *summary = &score->systems[i].summary;
        write_counts(stream, score->systems[i].name, &summary->counts);
        fprintf(stream, "<td>%s", sn_format_percent(summary->low).text);
        if (!isnan(summary->high))
            fprintf(stream, " to %s", sn_format_percent(summary->high).text);
        fprintf(stream, "<td>%zu<td>%zu", summary->counts.wrong_utterances, summary->missing);
        if (has_nce)
            fprintf(stream, "<td>%s", sn_format_decimal(summary->nce, 3).text);
    }
    fputs("</table></div>\n", stream);
    if (score->system_count > 1) {
        fputs("<p>", stream);
        sn_write_significance(&score->comparison, stream);
        fputs("The details below are of the first.</p>\n", stream);
    }
}

static void write_speakers(const sn_report *report)
{
    const sn_symbol_table *names = &report->score->speakers;
    if (names->count == 0)
        return;
    fputs("<h2>Speakers</h2>\n<div class=\"scroll short\"><table>", report->stream);
    write_headings(report, "speaker", true);
    fputs("<tbody>", report->stream);
    for (uint32_t i = 0; i < names->count; i++)
        write_counts(report->stream, sn_symbol_table_get_name(names, i),
                     &report->speaker_counts[i]);
    fputs("</table></div>\n", report->stream);
}

static void write_confusions(const sn_report *report)
{
    fputs("<div class=side>", report->stream);
    for (size_t kind = 0; kind < SN_COUNT(report->confusions); kind++) {
        const sn_top_confusions *list = &report->confusions[kind];
        if (list->count == 0)
            continue;
        fprintf(report->stream,
                "<section><h2>Most frequent %s</h2><div class=\"scroll short\"><table>",
                sn_confusion_names[kind]);
        for (const sn_confusion *item = list->items; item < list->items + list->count; item++) {
            fputs("\n<tr><td>", report->stream);
            write_edit(report, (sn_edit)(SN_EDIT_SUBSTITUTION + kind), item->reference_unit,
                       item->hypothesis_unit);
            fprintf(report->stream, "<td>%zu", item->count);
        }
        fputs("</table></div></section>\n", report->stream);
    }
    fputs("</div>\n", report->stream);
}

static void write_utterances(const sn_report *report)
{
    const sn_system_result *system = &report->score->systems[0];
    const senone_unit unit = report->score->tokenizer.unit;
    const char *separator = unit == SENONE_UNIT_WORD || unit == SENONE_UNIT_MIXED ? " " : "";
    FILE *stream = report->stream;
    fputs("<h2>Utterances</h2>\n<p><input id=find type=search aria-label=\"Find an id or words\" "
          "placeholder=\"Find an id or words\"> &nbsp; <mark><del>reference</del> "
          "<ins>hypothesis</ins></mark> "
          "<del>deleted</del> <ins>inserted</ins> &nbsp; A heading sorts its column.</p>\n"
          "<div class=scroll><table id=utterances>",
          stream);
    write_headings(report, "id", true);
    fputs("<th class=words>alignment<tbody>", stream);
    for (size_t i = 0; i < system->utterances.count; i++) {
        const sn_scored_utterance *utterance = &system->utterances.items[i];
        write_counts(stream, utterance->id, &utterance->counts);
        fputs("<td class=words dir=auto>", stream);
        for (sn_edit_iterator iterator = sn_edit_iterator_create(system, utterance);
             sn_edit_iterator_next(&iterator);) {
            write_edit(report, iterator.edit, iterator.reference_unit, iterator.hypothesis_unit);
            fputs(separator, stream);
        }
        fputs(utterance->is_missing ? " <small>(no hypothesis)</small></tr>" : "</tr>", stream);
    }
    fputs("</table></div>\n", stream);
}

bool sn_report_write_html(const sn_report *report)
{
    const senone_score_summary *summary = &report->score->systems[0].summary;
    char title[2 * SN_NUMBER_SIZE];
    snprintf(title, sizeof title, "%s %s%s", report->rate_name,
             sn_format_percent(summary->error_rate).text, summary->counts.words ? "%" : "");
    fprintf(report->stream,
            "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
            "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
            "<title>%s</title>\n<style>\n%s</style>\n<h1>%s</h1>\n",
            title, style, title);
    write_totals(report);
    write_speakers(report);
    write_confusions(report);
    write_utterances(report);
    fprintf(report->stream, "<script>\n%s</script>\n</html>\n", script);
    return true;
}
