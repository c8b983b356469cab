/* Scores transcripts. The input is an option byte, a reference, a form feed, and a hypothesis. */
#include "support.h"

#include <senone/score.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *separator = size > 1 ? memchr(data + 1, '\f', size - 1) : nullptr;
    if (!separator)
        return 0;
    senone_score_options options = senone_score_defaults();
    options.unit = (senone_unit)(data[0] & 3);
    options.sclite = data[0] & 4;
    options.optional = options.fragments = options.sclite && (data[0] & 8);
    options.exact = data[0] & 64;
    if (!options.exact && !options.sclite && (data[0] & 16))
        options.normalization = SENONE_NORMALIZATION_ENGLISH;
    senone_error error = {};
    senone_score *score = senone_score_files(
        fuzz_write_file("reference", data + 1, (size_t)(separator - data - 1)),
        fuzz_write_file("hypothesis", separator + 1, (size_t)(data + size - separator - 1)),
        &options, &error);
    if (!score) {
        fuzz_check_error(&error);
        return 0;
    }
    const senone_error_counts *counts = &senone_score_get(score, 0)->counts;
    require(counts->words == counts->correct + counts->substitutions + counts->deletions);
    const senone_report_options report = {.format = (senone_report_format)(size % 3),
                                          .speakers = true,
                                          .confusions = true,
                                          .alignments = true};
    require(senone_score_report(score, &report, fuzz_get_null_stream(), &error));
    senone_score_free(score);
    return 0;
}
