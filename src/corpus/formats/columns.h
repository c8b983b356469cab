/* The meaning of the column names of tables and the keys of JSON manifests. */
#ifndef SN_CORPUS_FORMATS_COLUMNS_H
#define SN_CORPUS_FORMATS_COLUMNS_H

#include "text/text.h"

typedef enum {
    SN_FIELD_AUDIO,
    SN_FIELD_TEXT,
    SN_FIELD_SPEAKER,
    SN_FIELD_ID,
    SN_FIELD_RECORDING,
    SN_FIELD_START,
    SN_FIELD_END,
    SN_FIELD_DURATION,
    SN_FIELD_CHANNEL,
    SN_FIELD_COUNT,
    SN_FIELD_METADATA, /* a well-known column that selects nothing, such as "gender" */
    SN_FIELD_UNKNOWN,
} sn_manifest_field;

typedef enum {
    SN_UNIT_UNSPECIFIED,
    SN_UNIT_SECONDS,
    SN_UNIT_MILLISECONDS,
    SN_UNIT_MICROSECONDS,
    SN_UNIT_MINUTES,
    SN_UNIT_HOURS,
    SN_UNIT_SAMPLES,
    SN_UNIT_FRAMES,
} sn_time_unit;

typedef struct {
    sn_span name;
    sn_manifest_field field;
    uint32_t rank;      /* among the names of `field`; the lowest is preferred */
    sn_time_unit unit;  /* of a start, an end or a duration */
    bool is_zero_based; /* the name implies that the first channel is 0 */
    /* For an unknown column such as "speech_start", the field that it may hold; otherwise
     * SN_FIELD_UNKNOWN. */
    sn_manifest_field suspected_field;
} sn_column;

/* Returns the meaning of the column or key `name`. The result borrows `name`. */
sn_column sn_classify_column(sn_span name);
/* Returns the rank of `name` among the names of `field`, or 0 if it does not name `field`. */
uint32_t sn_get_field_name_rank(sn_manifest_field field, sn_span name);
/* Returns the unit that `name`, such as "ms", denotes, or SN_UNIT_UNSPECIFIED. */
sn_time_unit sn_parse_time_unit(sn_span name);
/* Returns the 1-based position of `word` in the space-separated, lower-case `list`, ignoring ASCII
 * case, or 0 if it is absent. */
uint32_t sn_find_in_word_list(const char *list, sn_span word);
/* Returns the 1-based channel that a label such as "A", "left" or "2" denotes, or 0 if none. */
uint32_t sn_parse_channel_label(sn_span label);

#endif
