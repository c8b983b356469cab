/* Text, JSON and HTML reports of a score. */
#ifndef SN_SCORING_REPORT_REPORT_H
#define SN_SCORING_REPORT_REPORT_H

#include "scoring/score.h"

/* Writes the report of `score` that `options` selects to `stream`. Returns false on allocation
 * failure; the caller detects write errors with ferror. */
[[nodiscard]] bool sn_report_write(const senone_score *score, const senone_report_options *options,
                                   FILE *stream);

constexpr int SN_TOP_CONFUSION_COUNT = 20;

typedef struct {
    uint32_t reference_unit,
        hypothesis_unit; /* SN_NONE for an insertion and a deletion, respectively */
    size_t count;
} sn_confusion;

/* The most frequent errors of one kind, in descending order of count. */
typedef struct {
    sn_confusion items[SN_TOP_CONFUSION_COUNT];
    size_t count;
} sn_top_confusions;

/* The input of the report writers. `speaker_counts` and `confusions` describe the first system. */
typedef struct {
    const senone_score *score;
    const senone_report_options *options;
    FILE *stream;
    const char *rate_name, *unit_name;   /* such as "WER" and "words" */
    senone_error_counts *speaker_counts; /* indexed by speaker id */
    sn_top_confusions confusions[3];     /* substitutions, deletions, insertions */
} sn_report;

extern const char *const sn_confusion_names[3];

/* Each writes `report` to `report->stream`, and returns false on allocation failure. */
[[nodiscard]] bool sn_report_write_text(const sn_report *report);
[[nodiscard]] bool sn_report_write_json(const sn_report *report);
[[nodiscard]] bool sn_report_write_html(const sn_report *report);

/* A decimal number, or "n/a" if the value is not finite. */
typedef struct {
    char text[SN_NUMBER_SIZE];
} sn_formatted_number;

/* Formats `fraction` as a percentage with two decimals and no percent sign. */
sn_formatted_number sn_format_percent(double fraction);
/* Formats `value` with `decimals` digits after the point. */
sn_formatted_number sn_format_decimal(double value, int decimals);

/* Writes the difference and significance in `comparison` to `stream`. The text contains no user
 * input, so it needs no escaping. */
void sn_write_significance(const senone_score_comparison *comparison, FILE *stream);

#endif
