#include "lexicon/g2p/digraphs.h"

constexpr int MAX_NAME_LENGTH = 64;

/* Returns the length, or 0 if it does not fit. */
static size_t format_digraph_name(const sn_symbol_table *phones, sn_digraph digraph,
                                  char name[MAX_NAME_LENGTH])
{
    const size_t first_length = sn_symbol_table_get_length(phones, digraph.first),
                 second_length = sn_symbol_table_get_length(phones, digraph.second);
    if (first_length + second_length + 2 > MAX_NAME_LENGTH)
        return 0;
    memcpy(name, sn_symbol_table_get_name(phones, digraph.first), first_length);
    name[first_length] = '-';
    memcpy(name + first_length + 1, sn_symbol_table_get_name(phones, digraph.second),
           second_length);
    name[first_length + 1 + second_length] = '.';
    return first_length + 1 + second_length + digraph.is_word_final;
}

bool sn_digraph_add(sn_symbol_table *phones, sn_digraph digraph)
{
    char name[MAX_NAME_LENGTH];
    const size_t length = format_digraph_name(phones, digraph, name);
    return length == 0 || sn_symbol_table_add(phones, name, length) != SN_NONE;
}

static uint32_t find_digraph(const sn_symbol_table *phones, sn_digraph digraph)
{
    char name[MAX_NAME_LENGTH];
    const size_t length = format_digraph_name(phones, digraph, name);
    return length ? sn_symbol_table_find(phones, name, length) : SN_NONE;
}

uint32_t sn_digraphs_merge(const sn_symbol_table *phones, uint8_t *pronunciation, uint32_t length)
{
    for (;; length--) {
        uint32_t earliest = SN_NONE, index = 0;
        for (uint32_t i = 0; i + 1 < length; i++) {
            const uint32_t phone =
                find_digraph(phones, (sn_digraph){.first = pronunciation[i],
                                                  .second = pronunciation[i + 1],
                                                  .is_word_final = i + 2 == length});
            if (phone < earliest) {
                earliest = phone;
                index = i;
            }
        }
        if (earliest == SN_NONE)
            return length;
        pronunciation[index] = (uint8_t)earliest;
        memmove(pronunciation + index + 1, pronunciation + index + 2, length - index - 2);
    }
}
