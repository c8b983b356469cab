/* Parses NIST's markup: `{ one / or another / @ }`, `(optional)`, `frag-` and `word;tag;tag`. */
#include "scoring/word_network.h"

constexpr int MAX_DEPTH = 32;

typedef struct {
    sn_word_network *network;
    sn_scoring_tokenizer *tokenizer;
    uint32_t field_index;
    sn_alternation alternations[MAX_DEPTH];
    size_t depth;
} network_parser;

bool sn_word_network_reset(sn_word_network *network)
{
    network->arcs.count = network->links.count = network->branch_ends.count = 0;
    network->link_count = 0;
    network->final_arcs = (sn_link_range){};
    return sn_word_network_add_arc(network, (sn_word_network_arc){.unit = SN_NONE});
}

bool sn_word_network_add_arc(sn_word_network *network, sn_word_network_arc arc)
{
    arc.predecessors = network->final_arcs;
    network->link_count += arc.predecessors.count;
    network->final_arcs = (sn_link_range){(uint32_t)network->links.count, 1};
    return SN_PUSH(network->links, (uint32_t)network->arcs.count) && SN_PUSH(network->arcs, arc);
}

static bool add_arc(network_parser *parser, sn_word_network_arc arc)
{
    arc.field_index = parser->field_index;
    return sn_word_network_add_arc(parser->network, arc);
}

/* Sets `stripped` to `word` without its tags, and with `\;` unescaped. */
static bool strip_tags(sn_span word, sn_chars *stripped)
{
    if (!SN_RESERVE(*stripped, word.length))
        return false;
    stripped->count = 0;
    for (size_t i = 0; i < word.length && (word.text[i] != ';' || i == 0); i++) {
        i += word.text[i] == '\\' && i + 1 < word.length && word.text[i + 1] == ';';
        stripped->items[stripped->count++] = word.text[i];
    }
    return true;
}

static bool add_word(network_parser *parser, sn_span token)
{
    sn_word_network *network = parser->network;
    if (!strip_tags(token, &network->word))
        return false;
    sn_span word = {network->word.items, network->word.count};
    if (sn_span_equals(word, "@"))
        return add_arc(parser, (sn_word_network_arc){.unit = SN_NONE});
    const bool is_optional = network->allow_optional && word.length > 2 && word.text[0] == '('
                             && word.text[word.length - 1] == ')';
    if (is_optional)
        word = (sn_span){word.text + 1, word.length - 2};
    sn_sequence units;
    if (!sn_scoring_tokenizer_split_field(parser->tokenizer, word, &units))
        return false;
    for (size_t i = 0; i < units.count; i++) {
        const sn_span name = sn_get_unit_name(parser->tokenizer, units.items[i]);
        /* sclite treats (frag-) as a fragment, but not (-ment). */
        const bool is_fragment =
            network->allow_fragments && name.length > 1
            && (name.text[0] == '-' ? !is_optional : name.text[name.length - 1] == '-');
        if (!add_arc(parser, (sn_word_network_arc){.unit = units.items[i],
                                                   .is_optional = is_optional,
                                                   .is_fragment = is_fragment}))
            return false;
    }
    return true;
}

sn_alternation sn_word_network_open_alternation(const sn_word_network *network)
{
    return (sn_alternation){network->final_arcs, network->branch_ends.count};
}

bool sn_word_network_end_branch(sn_word_network *network, sn_alternation alternation)
{
    const sn_link_range predecessors = alternation.predecessors;
    const bool is_empty = network->final_arcs.first == predecessors.first;
    if (is_empty && !sn_word_network_add_arc(network, (sn_word_network_arc){.unit = SN_NONE}))
        return false;
    for (uint32_t i = 0; i < network->final_arcs.count; i++)
        if (!SN_PUSH(network->branch_ends, network->links.items[network->final_arcs.first + i]))
            return false;
    network->final_arcs = predecessors;
    return true;
}

bool sn_word_network_close_alternation(sn_word_network *network, sn_alternation alternation)
{
    if (!sn_word_network_end_branch(network, alternation))
        return false;
    const size_t first = alternation.first_branch_end;
    network->final_arcs = (sn_link_range){(uint32_t)network->links.count,
                                          (uint32_t)(network->branch_ends.count - first)};
    for (size_t i = first; i < network->branch_ends.count; i++)
        if (!SN_PUSH(network->links, network->branch_ends.items[i]))
            return false;
    network->branch_ends.count = first;
    return true;
}

static bool parse_delimiter(network_parser *parser, char delimiter, senone_error *error)
{
    if (delimiter == '{' && parser->depth == MAX_DEPTH)
        return sn_fail(error, SENONE_ERROR_LIMIT, "braces are nested more than %d levels deep",
                       MAX_DEPTH);
    if (delimiter == '{') {
        parser->alternations[parser->depth++] = sn_word_network_open_alternation(parser->network);
        return true;
    }
    if (parser->depth == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "unmatched }; alternatives are written { a / b }");
    const sn_alternation alternation = parser->alternations[parser->depth - 1];
    parser->depth -= delimiter == '}';
    return (delimiter == '/' ? sn_word_network_end_branch(parser->network, alternation)
                             : sn_word_network_close_alternation(parser->network, alternation))
           || sn_fail_memory(error);
}

/* Delimiters need no surrounding spaces. Outside braces, a slash is part of a word. */
static bool parse_field(network_parser *parser, sn_span field, senone_error *error)
{
    size_t start = 0;
    for (size_t offset = 0; offset <= field.length; offset++) {
        const bool is_at_end = offset == field.length;
        if (!is_at_end && field.text[offset] != '{' && field.text[offset] != '}'
            && (field.text[offset] != '/' || parser->depth == 0))
            continue;
        if (offset > start && !add_word(parser, (sn_span){field.text + start, offset - start}))
            return sn_fail_memory(error);
        if (!is_at_end && !parse_delimiter(parser, field.text[offset], error))
            return false;
        start = offset + 1;
    }
    return true;
}

bool sn_word_network_parse(sn_word_network *network, sn_span text, sn_scoring_tokenizer *tokenizer,
                           senone_error *error)
{
    network_parser parser = {.network = network, .tokenizer = tokenizer};
    if (!sn_word_network_reset(network))
        return sn_fail_memory(error);
    for (sn_span field; sn_read_field(&text, &field); parser.field_index++)
        if (!parse_field(&parser, field, error))
            return false;
    return parser.depth == 0
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "unmatched {; alternatives are written { a / b }");
}

void sn_word_network_free(sn_word_network *network)
{
    SN_FREE_ARRAYS(&network->arcs, &network->links, &network->path, &network->branch_ends,
                   &network->word);
}
