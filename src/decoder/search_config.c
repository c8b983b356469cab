#include "decoder/search_config.h"

#include "acoustic/gmm/kernels.h"
#include "decoder/decoding_graph.h"
#include "text/text.h"

const sn_search_config sn_default_search_config = {
    .phone_entry_margin_divisor = 11,
    .word_entry_margin_tenths = 3,
    .min_histogram_beam_divisor = 2,
    .lm_lookahead_scale = 0.85f,
    .last_phone_lookahead_cost = 4 * SN_LM_SCALE,
    .silence_lookahead_cost = 3 * SN_LM_SCALE,
    .min_lookahead_frames = 8,
    .phone_switch_cost = 14 * SN_COST_SCALE,
    .max_network_bytes = 10 << 20,
    .lattice_beam_scale = 0.7f,
    .posterior_scale = 0.7,
};

const sn_search_config sn_neural_search_config = {
    .phone_entry_margin_divisor = 11,
    .word_entry_margin_tenths = 3,
    .min_histogram_beam_divisor = 2,
    .lm_lookahead_scale = 0.85f,
    .last_phone_lookahead_cost = 4 * SN_LM_SCALE,
    .silence_lookahead_cost = 3 * SN_LM_SCALE,
    .min_lookahead_frames = 4,
    .phone_switch_cost = 20 * SN_COST_SCALE,
    .max_network_bytes = 10 << 20,
    .lattice_beam_scale = 0.7f,
    .posterior_scale = 0.8,
};

static bool check_range(const char *name, double value, double min_value, double max_value,
                        senone_error *error)
{
    if (value >= min_value && value <= max_value)
        return true;
    char value_text[SN_NUMBER_SIZE], min_text[SN_NUMBER_SIZE], max_text[SN_NUMBER_SIZE];
    return sn_fail(error, SENONE_ERROR_ARGUMENT,
                   "search configuration: %s is %s; expected %s to %s", name,
                   sn_format_number(value_text, value, 3), sn_format_number(min_text, min_value, 3),
                   sn_format_number(max_text, max_value, 3));
}

#define CHECK_MEMBER(member, min_value, max_value)                                                 \
    check_range(#member, config->member, min_value, max_value, error)

bool sn_search_config_check(const sn_search_config *config, senone_error *error)
{
    return CHECK_MEMBER(phone_entry_margin_divisor, 2, 1000)
           && CHECK_MEMBER(word_entry_margin_tenths, 0, 5)
           && CHECK_MEMBER(min_histogram_beam_divisor, 1, 128)
           && CHECK_MEMBER(lm_lookahead_scale, 0, 1)
           && CHECK_MEMBER(last_phone_lookahead_cost, 0, 16 * SN_LM_SCALE)
           && CHECK_MEMBER(silence_lookahead_cost, 0, 16 * SN_LM_SCALE)
           && CHECK_MEMBER(min_lookahead_frames, 0, SN_BLOCK_FRAMES)
           && CHECK_MEMBER(phone_switch_cost, 0, 4000)
           && CHECK_MEMBER(max_network_bytes, 0, INT32_MAX)
           && CHECK_MEMBER(lattice_beam_scale, 0.01f, 1) && CHECK_MEMBER(posterior_scale, 0.01, 1);
}
