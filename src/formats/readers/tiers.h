/* Tiers of timed text, as in Praat's TextGrid and ELAN's EAF files. */
#ifndef SN_FORMATS_READERS_TIERS_H
#define SN_FORMATS_READERS_TIERS_H

#include "formats/readers/parser.h"

typedef struct {
    sn_span name, participant;
    bool has_points;   /* a TextGrid point tier with text, which is never read */
    bool is_dependent; /* annotates a parent tier */
} sn_tier;

typedef struct {
    uint32_t tier_index;
    double start, end; /* seconds; NaN for an untimed ELAN boundary */
    sn_span text;
    size_t line_number;
} sn_interval;

/* Zero-initialize before use. The strings are in the transcript's arena. */
typedef struct {
    SN_ARRAY(sn_tier) tiers;
    SN_ARRAY(sn_interval) intervals; /* grouped by tier */
} sn_annotation;

/* Selects the tiers of `annotation` that hold speech, appends their intervals as segments, and
 * names the others in the transcript's warning. Fails if no tier holds speech. */
[[nodiscard]] bool sn_add_transcript_tiers(sn_transcript_parser *parser,
                                           const sn_annotation *annotation);

#endif
