/* Estimates the remaining time of a job from its progress reports. */
#ifndef CLI_TIME_ESTIMATE_H
#define CLI_TIME_ESTIMATE_H

#include <stddef.h>

/* Zero-initialize before use. Times are in seconds. */
typedef struct {
    char stage[64];
    double last_fraction;
    double start_fraction, start_time; /* the origin of the rate */
    bool has_origin;
} cli_time_estimate;

/* Records that `fraction` of the job was complete at time `now`, during `stage`. Returns the
 * remaining time at the rate since the fraction first rose in this stage, or a negative number if
 * that interval is too short. A decrease of the fraction also restarts the measurement. */
double cli_estimate_remaining_time(cli_time_estimate *estimate, const char *stage, double fraction,
                                   double now);
/* Writes `seconds` to `text` as ", 40 s left", ", 12 min left" or ", 2 h 05 min left", or an empty
 * string if it is negative. */
void cli_format_remaining_time(char *text, size_t size, double seconds);

#endif
