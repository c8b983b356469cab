#include "time_estimate.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static constexpr double MIN_MEASUREMENT_SECONDS = 2;

double cli_estimate_remaining_time(cli_time_estimate *estimate, const char *stage, double fraction,
                                   double now)
{
    if (strncmp(stage, estimate->stage, sizeof estimate->stage - 1) != 0
        || fraction < estimate->last_fraction) {
        snprintf(estimate->stage, sizeof estimate->stage, "%s", stage);
        estimate->has_origin = false;
    } else if (!estimate->has_origin && fraction > estimate->last_fraction) {
        /* The first rise is excluded: it includes set-up time, or the jump of a resumed run. */
        estimate->start_fraction = fraction;
        estimate->start_time = now;
        estimate->has_origin = true;
    }
    estimate->last_fraction = fraction;
    const double elapsed_time = now - estimate->start_time;
    if (!estimate->has_origin || fraction <= estimate->start_fraction
        || elapsed_time < MIN_MEASUREMENT_SECONDS)
        return -1;
    return elapsed_time * (1 - fraction) / (fraction - estimate->start_fraction);
}

void cli_format_remaining_time(char *text, size_t size, double seconds)
{
    const double minutes = round(seconds / 60);
    if (seconds < 0)
        text[0] = '\0';
    else if (seconds < 90)
        snprintf(text, size, ", %.0f s left", ceil(seconds));
    else if (minutes < 60)
        snprintf(text, size, ", %.0f min left", minutes);
    else
        snprintf(text, size, ", %.0f h %02.0f min left", floor(minutes / 60), fmod(minutes, 60));
}
