/* Collects a token's default reading and enumerates its alternatives.
 *
 * A verbalizer calls sn_readings_choose wherever speakers differ, and runs in the loop
 *     sn_readings_begin(readings); do verbalize(); while (sn_readings_next(readings));
 * which visits every combination of choices, starting with the default of all zeros. */
#ifndef SN_TEXT_NORMALIZATION_READINGS_H
#define SN_TEXT_NORMALIZATION_READINGS_H

#include "text/span.h"

constexpr int SN_MAX_READING_CHOICES = 16;
constexpr int SN_MAX_READINGS = 256; /* of one numeral */

/* Bytes [start, end) of `output` may be replaced by [text_start, text_end) of `alternative_text`.
 */
typedef struct {
    size_t start, end, text_start, text_end;
} sn_reading;

/* Zero-initialize before use. Words are separated by one or more spaces. */
typedef struct {
    bool should_enumerate; /* if false, only the default reading is produced */
    sn_chars output;
    SN_ARRAY(sn_reading) alternatives;
    sn_chars alternative_text;
    size_t default_start, current_start; /* offsets in `output` */
    uint32_t choices[SN_MAX_READING_CHOICES], option_counts[SN_MAX_READING_CHOICES];
    uint32_t choice_count, reading_count;
    bool is_out_of_memory; /* sticky */
} sn_readings;

/* Discards the output and its alternatives. */
void sn_readings_clear(sn_readings *readings);
/* Starts the default reading of a numeral or symbol. */
void sn_readings_begin(sn_readings *readings);
/* Returns the option, below `option_count`, that the current reading takes. */
uint32_t sn_readings_choose(sn_readings *readings, size_t option_count);
/* Appends `words` and a space, converting "_", "-", "," and "." to spaces. If `is_attached`, the
 * first word continues the last word of the current reading. */
void sn_readings_append(sn_readings *readings, sn_span words, bool is_attached);
/* Ends the current reading. Returns true if another has been started. */
[[nodiscard]] bool sn_readings_next(sn_readings *readings);
/* Releases the storage of `readings`. */
void sn_readings_free(sn_readings *readings);

#endif
