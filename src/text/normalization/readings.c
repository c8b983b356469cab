#include "text/normalization/readings.h"

void sn_readings_clear(sn_readings *readings)
{
    readings->output.count = readings->alternatives.count = readings->alternative_text.count = 0;
}

void sn_readings_begin(sn_readings *readings)
{
    readings->is_out_of_memory |= !sn_chars_append(&readings->output, " ", 1);
    readings->default_start = readings->current_start = readings->output.count;
    readings->choice_count = readings->reading_count = 0;
    memset(readings->choices, 0, sizeof readings->choices);
}

uint32_t sn_readings_choose(sn_readings *readings, size_t option_count)
{
    if (!readings->should_enumerate || option_count < 2
        || readings->choice_count == SN_MAX_READING_CHOICES)
        return 0;
    readings->option_counts[readings->choice_count] = (uint32_t)option_count;
    return readings->choices[readings->choice_count++];
}

void sn_readings_append(sn_readings *readings, sn_span words, bool is_attached)
{
    sn_chars *output = &readings->output;
    output->count -= is_attached && output->count > readings->current_start;
    const size_t start = output->count;
    readings->is_out_of_memory |=
        !sn_chars_append(output, words.text, words.length) || !sn_chars_append(output, " ", 1);
    for (size_t i = start; i < output->count; i++)
        if (strchr("_-,.", output->items[i]))
            output->items[i] = ' ';
}

/* Moves the current reading from the output to the alternatives. */
static void store_alternative(sn_readings *readings)
{
    sn_chars *output = &readings->output, *text = &readings->alternative_text;
    const size_t length = output->count - readings->current_start;
    const sn_reading alternative = {.start = readings->default_start,
                                    .end = readings->current_start,
                                    .text_start = text->count,
                                    .text_end = text->count + length};
    readings->is_out_of_memory |=
        !sn_chars_append(text, output->items + readings->current_start, length)
        || !SN_PUSH(readings->alternatives, alternative);
    output->count = readings->current_start;
}

bool sn_readings_next(sn_readings *readings)
{
    if (readings->is_out_of_memory)
        return false;
    if (readings->reading_count++ > 0)
        store_alternative(readings);
    readings->current_start = readings->output.count;
    while (readings->reading_count < SN_MAX_READINGS && readings->choice_count > 0) {
        const uint32_t last = --readings->choice_count;
        if (++readings->choices[last] < readings->option_counts[last]) {
            readings->choice_count = 0;
            return true;
        }
        readings->choices[last] = 0;
    }
    return false;
}

void sn_readings_free(sn_readings *readings)
{
    SN_FREE_ARRAYS(&readings->output, &readings->alternatives, &readings->alternative_text);
}
