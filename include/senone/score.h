/* Error rates of transcripts against a reference.
 *
 *     const senone_score_options options = senone_score_defaults();
 *     senone_score *score = senone_score_files("ref.txt", "hyp.txt", &options, &error);
 *     if (score)
 *         printf("%.1f%%\n", 100 * senone_score_get(score, 0)->error_rate);
 *     senone_score_free(score);
 */
#ifndef SENONE_SCORE_H
#define SENONE_SCORE_H

#include <senone/common.h>

typedef enum {
    SENONE_LAYOUT_AUTO,     /* detected from the content; fails if ambiguous */
    SENONE_LAYOUT_IDS,      /* `id words` */
    SENONE_LAYOUT_PLAIN,    /* one utterance per line, matched by line number */
    SENONE_LAYOUT_DOCUMENT, /* the whole file is one utterance */
    SENONE_LAYOUT_TRN,
    SENONE_LAYOUT_STM,
    SENONE_LAYOUT_CTM,
    SENONE_LAYOUT_JSON, /* JSON Lines */
    SENONE_LAYOUT_CORPUS,
    SENONE_LAYOUT_COUNT
} senone_layout;

/* Returns the name of `layout` ("auto", "ids", "plain" and so on) as a static string, or NULL if
 * out of range. */
SENONE_API const char *senone_layout_name(senone_layout layout);

typedef enum {
    SENONE_UNIT_WORD,
    SENONE_UNIT_CHARACTER,        /* grapheme clusters */
    SENONE_UNIT_CHARACTER_SPACED, /* grapheme clusters and inter-word spaces; not with `sclite` */
    SENONE_UNIT_MIXED             /* grapheme clusters, but a run of ASCII is one unit */
} senone_unit;

/* How both texts are normalized, unless `exact` or `sclite` is set. */
typedef enum {
    SENONE_NORMALIZATION_SPOKEN, /* as in training: numerals spelled out, annotations removed */
    SENONE_NORMALIZATION_ENGLISH /* also equates contractions, fillers and British spellings */
} senone_normalization;

typedef struct {
    senone_unit unit;
    bool exact;     /* case and punctuation are significant */
    bool sclite;    /* NIST's edit weights and markup; punctuation is significant */
    bool optional;  /* with `sclite`: a (word) is optional */
    bool fragments; /* with `sclite`: frag- and -ment match whole words */
    senone_layout reference_layout, hypothesis_layout;
    const char *rival;    /* a second hypothesis file, to compare with the first; or NULL */
    const char *language; /* a code such as "fr", for case and numerals; or NULL */
    const char *encoding; /* of the files; NULL for UTF-8 */
    const senone_observer *observer;
    senone_normalization normalization;
    const char *tiers; /* comma-separated tier names in the reference; NULL for automatic */
} senone_score_options;

/* Returns the default options: word error rate, with detected layouts. */
SENONE_API senone_score_options senone_score_defaults(void);

/* Counts of the selected unit. `words` is `correct` + `substitutions` + `deletions`. */
typedef struct {
    size_t words, correct, substitutions, deletions, insertions;
    size_t utterances, wrong_utterances;
} senone_error_counts;

/* Rates are fractions. Undefined values are NaN. */
typedef struct {
    senone_error_counts counts;
    double error_rate;
    double low, high; /* bootstrap 95% confidence interval of `error_rate` */
    double nce;       /* normalized cross-entropy of the word confidences */
    size_t missing;   /* utterances with no hypothesis, counted as deletions */
    size_t unmatched; /* hypotheses with no reference, which are excluded */
    size_t skipped;   /* entries of a corpus that could not be read */
} senone_score_summary;

typedef struct {
    double difference;    /* the second system's error rate minus the first's */
    double low, high;     /* paired bootstrap 95% confidence interval of `difference` */
    double p_value;       /* two-sided, by a paired permutation test */
    size_t better, worse; /* utterances in which the second system has fewer errors, and more */
} senone_score_comparison;

typedef struct senone_score senone_score;

/* Scores the file `hypothesis` against the file `reference`; "-" is standard input. `options` is
 * NULL for the defaults. Returns a score that retains no pointer to the arguments, to release with
 * senone_score_free, or NULL on failure. */
SENONE_API senone_score *senone_score_files(const char *reference, const char *hypothesis,
                                            const senone_score_options *options,
                                            senone_error *error);
/* Releases `score`, which may be NULL. */
SENONE_API void senone_score_free(senone_score *score);

/* Returns the summary, owned by `score`, of the hypothesis (`system_index` 0) or the second system
 * (1), or NULL if there is no such system. */
SENONE_API const senone_score_summary *senone_score_get(const senone_score *score,
                                                        size_t system_index);
/* Returns the comparison of the two systems, owned by `score`, or NULL if there is only one. */
SENONE_API const senone_score_comparison *senone_score_compare(const senone_score *score);
/* Returns the path of input file `index`, including corpus manifests, or NULL if out of range.
 * `score` owns the string. */
SENONE_API const char *senone_score_input(const senone_score *score, size_t index);

typedef enum { SENONE_REPORT_TEXT, SENONE_REPORT_JSON, SENONE_REPORT_HTML } senone_report_format;

/* HTML always includes all three sections, and JSON the first two. */
typedef struct {
    senone_report_format format;
    bool speakers, confusions, alignments;
} senone_report_options;

/* Writes the report that `options` selects for `score` to `stream`. Returns false if allocation
 * fails; the caller checks `stream` for write errors. */
SENONE_API bool senone_score_report(const senone_score *score, const senone_report_options *options,
                                    FILE *stream, senone_error *error);

#endif
