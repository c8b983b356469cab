/* User text appears only as escaped element content, never in an attribute. There is no script. */
#include "training/report.h"

#include "scoring/report/report.h"
#include "text/escape.h"

enum { WORST_UTTERANCE_COUNT = 25, MAX_TABLE_ROWS = 500 };
enum { CHART_WIDTH = 900, CHART_HEIGHT = 220, CHART_LEFT = 64, CHART_MARGIN = 24 };

static const char html_head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
    "<title>Senone training report</title>\n<style>\n:root{color-scheme:light dark}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}\n"
    "h2{font-size:1.15rem;margin:2rem 0 .3rem}p{margin:.3rem 0;opacity:.75}\n"
    "div{overflow:auto;max-height:28rem}p,td{overflow-wrap:break-word}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.25rem .7rem;border-bottom:1px solid #8884;text-align:start;"
    "vertical-align:top;max-width:36rem}\n"
    "th{position:sticky;top:0;background:Canvas;white-space:nowrap}.n{text-align:right}\n"
    "svg{width:100%;font-size:12px}text{fill:currentColor}line{stroke:#8884}\n"
    "path{stroke:#2f7fe0;stroke-width:2}circle{fill:#2f7fe0}\n</style>\n"
    "<h1>Training report</h1>\n";

static void write_cell(FILE *out, const char *text)
{
    fputs("<td dir=auto>", out);
    sn_write_html_text(out, text);
}

static void end_table(FILE *out, size_t row_count, size_t shown_count)
{
    fputs("</table></div>\n", out);
    if (row_count > shown_count)
        fprintf(out, "<p>And %zu more.</p>\n", row_count - shown_count);
}

static void write_summary(const sn_training_run *run, const char *model_path, FILE *out)
{
    const sn_model *model = &run->trainer.model.output;
    const sn_acoustic_model *acoustic = &model->acoustic;
    const uint32_t state_count = acoustic->tying.state_count;
    fputs("<table>\n<tr><td>Model", out);
    write_cell(out, model_path);
    fprintf(out, "\n<tr><td>Speech<td>%s h, %zu utterances, %u speakers; %zu dropped\n",
            sn_format_decimal(run->summary.hours, 2).text, run->summary.utterances,
            model->metadata.speaker_count, run->summary.dropped);
    fprintf(out, "<tr><td>Size<td>%u phones, %u tied states, %u SAT and %u SI Gaussians\n",
            acoustic->tying.phone_count, state_count,
            acoustic->sat_scorer.first_component[state_count],
            acoustic->si_scorer.first_component[state_count]);
    if (model->metadata.held_out_wer < 0)
        fputs("<tr><td>Held-out WER<td>too few utterances to hold any out\n", out);
    else
        fprintf(out,
                "<tr><td>Held-out WER<td><b>%s%%</b>, before the last stages and with a language "
                "model of the other transcripts\n",
                sn_format_percent(model->metadata.held_out_wer).text);
    if (sn_model_has_network(model))
        fprintf(out, "<tr><td>Network<td>%zu weights, %u tied states; %s\n",
                model->hybrid.acoustic.network.layout.weight_count,
                model->hybrid.acoustic.tying.state_count,
                model->hybrid.metadata.is_default ? "the default" : "not the default");
    if (sn_model_has_network(model) && model->hybrid.metadata.held_out_wer >= 0)
        fprintf(out, "<tr><td>Its held-out WER<td><b>%s%%</b>, halfway through its training\n",
                sn_format_percent(model->hybrid.metadata.held_out_wer).text);
    fputs("</table>\n", out);
}

static bool is_mmi(const sn_training_iteration *iteration)
{
    return strncmp(iteration->stage, "MMI", strlen("MMI")) == 0;
}

/* Consecutive points with the same label are joined by a line. */
typedef struct {
    double value; /* not drawn unless finite */
    const char *label;
    size_t number;
} chart_point;

typedef chart_point chart_source(const sn_training_progress *progress, size_t index);

/* Likelihoods of different features are not comparable, so each stage has a line of its own. */
static chart_point get_likelihood_point(const sn_training_progress *progress, size_t index)
{
    const sn_training_iteration *iteration = &progress->history.items[index];
    return (chart_point){is_mmi(iteration) ? NAN : iteration->objective, iteration->stage,
                         index + 1};
}

static chart_point get_mmi_point(const sn_training_progress *progress, size_t index)
{
    const sn_training_iteration *iteration = &progress->history.items[index];
    return (chart_point){is_mmi(iteration) ? iteration->objective : NAN, iteration->stage,
                         index + 1};
}

static chart_point get_cross_entropy_point(const sn_training_progress *progress, size_t index)
{
    const sn_learning_point *point = &progress->learning_curve.items[index];
    return (chart_point){point->cross_entropy,
                         isnan(point->mmi) ? "cross-entropy" : "lattice-free MMI", point->step};
}

static chart_point get_sequence_point(const sn_training_progress *progress, size_t index)
{
    const sn_learning_point *point = &progress->learning_curve.items[index];
    return (chart_point){point->mmi, "lattice-free MMI", point->step};
}

static void write_chart(const sn_training_progress *progress, chart_source *get_point,
                        size_t point_count, int decimals, const char *heading, FILE *out)
{
    double low = INFINITY, high = -INFINITY;
    int32_t finite_count = 0;
    for (size_t i = 0; i < point_count; i++) {
        const double value = get_point(progress, i).value;
        if (isfinite(value)) {
            low = fmin(low, value);
            high = fmax(high, value);
            finite_count++;
        }
    }
    if (finite_count == 0)
        return;
    const int32_t bottom = CHART_HEIGHT - CHART_MARGIN, height = bottom - CHART_MARGIN;
    fprintf(out, "%s<svg viewBox=\"0 0 %d %d\" role=img>\n", heading, CHART_WIDTH, CHART_HEIGHT);
    for (int32_t tick = 0, y = bottom; tick <= 4; tick++, y -= height / 4)
        fprintf(out, "<line x1=%d x2=%d y1=%d y2=%d /><text x=%d y=%d text-anchor=end>%s</text>\n",
                CHART_LEFT, CHART_WIDTH, y, y, CHART_LEFT - 8, y + 4,
                sn_format_decimal(low + (high - low) * tick / 4, decimals).text);
    int32_t drawn_count = 0, last_x = 0, last_y = 0;
    for (size_t i = 0; i < point_count; i++) {
        const chart_point point = get_point(progress, i);
        if (!isfinite(point.value))
            continue;
        const int32_t x =
            CHART_LEFT + (CHART_WIDTH - CHART_LEFT) * (2 * drawn_count++ + 1) / (2 * finite_count);
        const int32_t y = bottom - (int32_t)(height * (point.value - low) / (high - low + 1e-12));
        if (drawn_count > 1 && strcmp(get_point(progress, i - 1).label, point.label) == 0)
            fprintf(out, "<path d=\"M%d %dL%d %d\" />", last_x, last_y, x, y);
        else
            fprintf(out, "<text x=%d y=%d text-anchor=middle>%zu</text>", x, CHART_HEIGHT - 4,
                    point.number);
        fprintf(out, "<circle cx=%d cy=%d r=3><title>%zu: ", x, y, point.number);
        sn_write_html_text(out, point.label);
        fputs("</title></circle>\n", out);
        last_x = x;
        last_y = y;
    }
    fputs("</svg>\n", out);
}

static void write_iterations(const sn_trainer *trainer, FILE *out)
{
    const sn_training_progress *progress = &trainer->progress;
    write_chart(progress, get_likelihood_point, progress->history.count, 1,
                "<h2>Log likelihood by iteration</h2>\n<p>Per frame. Stages use different "
                "features, so compare along one line only.</p>\n",
                out);
    write_chart(progress, get_mmi_point, progress->history.count, 4,
                "<h2>MMI objective by iteration</h2>\n", out);
    write_chart(progress, get_cross_entropy_point, progress->learning_curve.count, 2,
                "<h2>Network: log posterior of the aligned state by step</h2>\n<p>Per frame, on "
                "augmented speech.</p>\n",
                out);
    write_chart(progress, get_sequence_point, progress->learning_curve.count, 3,
                "<h2>Network: lattice-free MMI objective by step</h2>\n", out);
    fputs("<h2>Iterations</h2>\n<div><table>\n<tr><th class=n>#<th>Stage<th class=n>Objective"
          "<th class=n>States<th class=n>Gaussians<th class=n>Split<th class=n>Pruned\n",
          out);
    for (size_t i = 0; i < trainer->progress.history.count; i++) {
        const sn_training_iteration *iteration = &trainer->progress.history.items[i];
        fprintf(out, "<tr><td class=n>%zu", i + 1);
        write_cell(out, iteration->stage);
        fprintf(out, "<td class=n>%s<td class=n>%u<td class=n>%u<td class=n>%u<td class=n>%u\n",
                sn_format_decimal(iteration->objective, is_mmi(iteration) ? 4 : 2).text,
                iteration->state_count, iteration->gaussian_count,
                iteration->mixup_result.split_count, iteration->mixup_result.pruned_count);
    }
    end_table(out, 0, 0);
}

static void write_dropped_utterances(const sn_training_run *run, FILE *out)
{
    const sn_training_set *training_set = &run->trainer.data;
    if (run->summary.dropped == 0)
        return;
    fputs("<h2>Dropped</h2>\n<div><table>\n<tr><th>Utterance<th>Reason<th>Transcript\n", out);
    size_t row_count = 0;
    for (; row_count < SN_MIN(run->corpus.diagnostics.count, (size_t)MAX_TABLE_ROWS); row_count++) {
        fputs("\n<tr><td colspan=3>", out);
        sn_write_html_text(out, run->corpus.diagnostics.items[row_count]);
    }
    for (size_t i = 0; i < training_set->utterances.count && row_count < MAX_TABLE_ROWS; i++) {
        const sn_training_utterance *utterance = &training_set->utterances.items[i];
        if (!utterance->drop_reason)
            continue;
        row_count++;
        fputs("\n<tr>", out);
        write_cell(out, utterance->corpus_entry->id);
        write_cell(out, utterance->drop_reason);
        write_cell(out, utterance->corpus_entry->text);
    }
    end_table(out, run->summary.dropped, row_count);
}

typedef struct {
    float value;
    uint32_t index;
} ranked_entry;

static int compare_descending(const void *first, const void *second)
{
    const ranked_entry *a = first, *b = second;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void write_worst_utterances(const sn_training_set *training_set, ranked_entry *order,
                                   FILE *out)
{
    size_t count = 0;
    for (uint32_t i = 0; i < training_set->utterances.count; i++)
        if (!training_set->utterances.items[i].drop_reason)
            order[count++] = (ranked_entry){
                .value = training_set->utterances.items[i].mismatch_score, .index = i};
    qsort(order, count, sizeof *order, compare_descending);
    fprintf(out,
            "<h2>Worst retained utterances</h2>\n<p>The alignment mismatch score is 0 if the "
            "transcript's states score best of all states, and 100 if they score as the average "
            "state. The median is %s.</p>\n"
            "<div><table>\n<tr><th>Utterance<th class=n>Mismatch<th>Transcript",
            sn_format_decimal(order[count / 2].value, 2).text);
    for (size_t i = 0; i < SN_MIN(count, (size_t)WORST_UTTERANCE_COUNT); i++) {
        const sn_utterance *entry = training_set->utterances.items[order[i].index].corpus_entry;
        fputs("\n<tr>", out);
        write_cell(out, entry->id);
        fprintf(out, "<td class=n>%s", sn_format_decimal(order[i].value, 2).text);
        write_cell(out, entry->text);
    }
    end_table(out, 0, 0);
}

static uint32_t find_lexicon_word(const sn_trainer *trainer, uint32_t word)
{
    const sn_span name =
        sn_span_from_string(sn_symbol_table_get_name(&trainer->data.vocabulary, word));
    return sn_symbol_table_find(&trainer->model.output.lexicon.words, name.text, name.length);
}

static void write_phones(const sn_lexicon *lexicon, uint32_t word, FILE *out)
{
    const uint32_t pronunciation = lexicon->first_pronunciation.items[word];
    const uint8_t *phones = sn_lexicon_get_phones(lexicon, pronunciation);
    for (size_t p = 0; p < lexicon->pronunciations.items[pronunciation].length; p++) {
        fputs(p ? " " : "", out);
        sn_write_html_text(out, sn_symbol_table_get_name(&lexicon->phones, phones[p]));
    }
}

static void write_oov_words(const sn_trainer *trainer, uint32_t dictionary_word_count,
                            ranked_entry *order, FILE *out)
{
    const sn_training_set *training_set = &trainer->data;
    for (uint32_t word = 0; word < training_set->vocabulary.count; word++)
        order[word] = (ranked_entry){.index = word};
    for (size_t i = 0; i < training_set->tokens.count; i++)
        if (training_set->tokens.items[i] != SN_NONE)
            order[training_set->tokens.items[i]].value++;
    size_t count = 0;
    for (uint32_t word = 0; word < training_set->vocabulary.count; word++)
        if (find_lexicon_word(trainer, word) >= dictionary_word_count)
            order[count++] = order[word];
    qsort(order, count, sizeof *order, compare_descending);
    fprintf(out,
            "<h2>Out-of-vocabulary words</h2>\n<p>%zu of the transcripts' %u words were in no "
            "dictionary.</p>\n",
            count, training_set->vocabulary.count);
    if (count == 0)
        return;
    fputs("<div><table>\n<tr><th>Word<th class=n>Count<th>Pronunciation", out);
    for (size_t i = 0; i < SN_MIN(count, (size_t)MAX_TABLE_ROWS); i++) {
        const uint32_t word = find_lexicon_word(trainer, order[i].index);
        fputs("\n<tr>", out);
        write_cell(out, sn_symbol_table_get_name(&training_set->vocabulary, order[i].index));
        fprintf(out, "<td class=n>%u<td>", (uint32_t)order[i].value);
        if (word != SN_NONE)
            write_phones(&trainer->model.output.lexicon, word, out);
    }
    end_table(out, count, MAX_TABLE_ROWS);
}

bool sn_write_training_report(const sn_training_run *run, uint32_t dictionary_word_count,
                              const char *model_path, const char *path, senone_error *error)
{
    const sn_training_set *training_set = &run->trainer.data;
    ranked_entry *order =
        calloc(training_set->utterances.count + training_set->vocabulary.count, sizeof *order);
    if (!order)
        return sn_fail_memory(error);
    senone_output *output =
        senone_output_differs(path, model_path, error) ? senone_output_open(path, error) : nullptr;
    if (output) {
        FILE *out = senone_output_stream(output);
        fputs(html_head, out);
        write_summary(run, model_path, out);
        write_iterations(&run->trainer, out);
        write_dropped_utterances(run, out);
        write_worst_utterances(training_set, order, out);
        write_oov_words(&run->trainer, dictionary_word_count, order, out);
    }
    free(order);
    return output && senone_output_commit(output, error);
}
