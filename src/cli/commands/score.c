#include "cli.h"
#include "output_path.h"

#include <senone/score.h>
#include <string.h>

extern const cli_command cli_score;

static bool parse_layout(const char *name, senone_layout *layout)
{
    for (*layout = SENONE_LAYOUT_AUTO; *layout < SENONE_LAYOUT_COUNT; ++*layout)
        if (strcmp(name, senone_layout_name(*layout)) == 0)
            return true;
    return false;
}

static bool parse_report_format(const char *name, senone_report_format *format)
{
    static const char *const names[] = {"text", "json", "html"};
    for (*format = SENONE_REPORT_TEXT; *format <= SENONE_REPORT_HTML; ++*format)
        if (strcmp(name, names[*format]) == 0)
            return true;
    return false;
}

static bool write_report(const senone_score *score, const senone_report_options *report,
                         const char *path, senone_error *error)
{
    for (size_t i = 0; senone_score_input(score, i); i++)
        if (!senone_output_differs(path, senone_score_input(score, i), error))
            return false;
    senone_output *output = senone_output_open(path, error);
    if (!output)
        return false;
    if (senone_score_report(score, report, senone_output_stream(output), error))
        return senone_output_commit(output, error);
    senone_output_discard(output);
    return false;
}

static int score_and_report(cli_invocation *invocation, const senone_score_options *options,
                            const senone_report_options *report, const char *output)
{
    senone_error error;
    senone_score *score =
        senone_score_files(invocation->arguments[0], invocation->arguments[1], options, &error);
    int status = score && write_report(score, report, output, &error)
                     ? CLI_OK
                     : cli_report_error(invocation, &error);
    for (size_t i = 0; status == CLI_OK && senone_score_get(score, i); i++)
        status = senone_score_get(score, i)->skipped ? CLI_FAILED : CLI_OK;
    senone_score_free(score);
    return status;
}

static int run_score(int argc, char **argv)
{
    senone_score_options options = senone_score_defaults();
    senone_report_options report = {};
    const char *format = nullptr, *reference = "auto", *hypothesis = "auto", *output = nullptr;
    const char *normalization = "spoken";
    bool cer = false, spaces = false, mixed = false;
    const cli_option table[] = {
        {"cer", nullptr, "score characters (grapheme clusters) instead of words", .flag = &cer},
        {"spaces", nullptr, "score characters, including the spaces between words",
         .flag = &spaces},
        {"mixed", nullptr, "score characters, but each ASCII word as one unit", .flag = &mixed},
        {"normalize", "NAME",
         "spoken, or english to also equate contractions, fillers and spellings (default: spoken)",
         .text = &normalization},
        {"exact", nullptr, "compare words as written, with case and punctuation",
         .flag = &options.exact},
        {"sclite", nullptr, "use NIST's edit weights and { a / b } markup",
         .flag = &options.sclite},
        {"optional", nullptr, "treat a (word) as optional; implies --sclite", 'D',
         .flag = &options.optional},
        {"fragments", nullptr, "let frag- or -ment match a whole word; implies --sclite", 'F',
         .flag = &options.fragments},
        {"compare", "HYP2", "test whether a second system differs significantly",
         .text = &options.rival},
        {"format", "NAME",
         "write the report as text, json or html (default: by the extension of -o, or text)",
         .text = &format},
        {"speakers", nullptr, "report the errors of each speaker", .flag = &report.speakers},
        {"confusions", nullptr, "report the most frequent errors", .flag = &report.confusions},
        {"alignments", nullptr, "report the alignment of each utterance",
         .flag = &report.alignments},
        {"ref-format", "NAME",
         "read REF as ids, plain, document, trn, stm, ctm, json or corpus (default: auto)",
         .text = &reference},
        {"hyp-format", "NAME", "read HYP in one of the --ref-format formats (default: auto)",
         .text = &hypothesis},
        {"lang", "CODE", "fold case and spell out numerals in this language (default: en)",
         .text = &options.language},
        {"tiers", "NAMES", "read these comma-separated TextGrid or ELAN tiers of REF",
         .text = &options.tiers},
        {"encoding", "NAME", "read the files in this encoding (default: UTF-8)",
         .text = &options.encoding},
        {"output", "PATH", "write the report to this file (default: standard output)", 'o',
         .text = &output},
        {0}};
    cli_invocation invocation;
    cli_parse_arguments(&invocation, &cli_score, table, argc, argv);
    if (invocation.argument_count != 2)
        return cli_report_usage_error(&invocation, "score takes a reference and a hypothesis");
    if (!format)
        format = cli_path_has_extension(output, ".html .htm") ? "html"
                 : cli_path_has_extension(output, ".json")    ? "json"
                                                              : "text";
    if (!parse_report_format(format, &report.format))
        return cli_report_usage_error(&invocation, "--format is text, json or html, not \"%s\"",
                                      format);
    static const char *const extensions[] = {[SENONE_REPORT_TEXT] = ".txt .text .gz .xz",
                                             [SENONE_REPORT_JSON] = ".json .txt .gz .xz",
                                             [SENONE_REPORT_HTML] = ".html .htm .txt .gz .xz"};
    cli_check_output_extension(&invocation, output, extensions[report.format]);
    if (!parse_layout(reference, &options.reference_layout))
        return cli_report_usage_error(&invocation, "unknown --ref-format \"%s\"", reference);
    if (!parse_layout(hypothesis, &options.hypothesis_layout))
        return cli_report_usage_error(&invocation, "unknown --hyp-format \"%s\"", hypothesis);
    if (strcmp(normalization, "english") == 0)
        options.normalization = SENONE_NORMALIZATION_ENGLISH;
    else if (strcmp(normalization, "spoken") != 0)
        return cli_report_usage_error(&invocation, "--normalize is spoken or english, not \"%s\"",
                                      normalization);
    if (spaces && mixed)
        return cli_report_usage_error(&invocation, "--spaces and --mixed do not go together");
    options.unit = mixed    ? SENONE_UNIT_MIXED
                   : spaces ? SENONE_UNIT_CHARACTER_SPACED
                   : cer    ? SENONE_UNIT_CHARACTER
                            : SENONE_UNIT_WORD;
    options.sclite |= options.optional || options.fragments;
    options.observer = &invocation.observer;
    return score_and_report(&invocation, &options, &report, output);
}

const cli_command cli_score = {
    .name = "score",
    .summary = "Compute the error rate of transcripts against a reference",
    .usage = "REF HYP [OPTIONS]",
    .example = "senone score test-corpus hyp.txt --format html -o errors.html",
    .run = run_score};
