#include <senone/score.h>

#include "scoring/report/report.h"

const char *senone_layout_name(senone_layout layout)
{
    return sn_get_layout_name(layout);
}

senone_score_options senone_score_defaults(void)
{
    return (senone_score_options){.unit = SENONE_UNIT_WORD};
}

senone_score *senone_score_files(const char *reference, const char *hypothesis,
                                 const senone_score_options *options, senone_error *error)
{
    const senone_score_options defaults = senone_score_defaults();
    return sn_score_files(reference, hypothesis, options ? options : &defaults, error);
}

void senone_score_free(senone_score *score)
{
    sn_score_free(score);
}

const senone_score_summary *senone_score_get(const senone_score *score, size_t system_index)
{
    return system_index < score->system_count ? &score->systems[system_index].summary : nullptr;
}

const senone_score_comparison *senone_score_compare(const senone_score *score)
{
    return score->system_count > 1 ? &score->comparison : nullptr;
}

const char *senone_score_input(const senone_score *score, size_t index)
{
    return index < score->input_paths.count
               ? sn_symbol_table_get_name(&score->input_paths, (uint32_t)index)
               : nullptr;
}

bool senone_score_report(const senone_score *score, const senone_report_options *options,
                         FILE *stream, senone_error *error)
{
    return sn_report_write(score, options, stream) || sn_fail_memory(error);
}
