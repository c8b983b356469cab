/* Syntax trees of the rules of a grammar and its imports. */
#ifndef SN_LM_GRAMMAR_RULES_H
#define SN_LM_GRAMMAR_RULES_H

#include "base/index_map.h"
#include "lm/fsa.h"
#include "lm/grammar/limits.h"
#include "text/text.h"

typedef enum {
    SN_GRAMMAR_NODE_WORD,
    SN_GRAMMAR_NODE_REFERENCE,
    SN_GRAMMAR_NODE_SEQUENCE,    /* <NULL> when it has no children */
    SN_GRAMMAR_NODE_ALTERNATION, /* <VOID> when it has none */
    SN_GRAMMAR_NODE_OPTIONAL,
    SN_GRAMMAR_NODE_REPEAT /* once or more */
} sn_grammar_node_kind;

typedef struct {
    sn_grammar_node_kind kind;
    uint32_t value;    /* word id; name id (rule index after linking); otherwise the last child */
    uint32_t previous; /* sibling */
    uint32_t line;
    double weight; /* as the child of an alternation */
} sn_grammar_node;

typedef struct {
    uint32_t name, file, body;
    bool is_public;
} sn_grammar_rule;

typedef struct {
    uint32_t name, line;
} sn_grammar_import;

typedef struct {
    uint32_t first, end;
} sn_grammar_range;

typedef struct {
    const char *path;
    uint32_t name; /* as declared, or SN_NONE */
    sn_grammar_range nodes, rules, imports;
} sn_grammar_file;

/* Zero-initialize, except for `known_words` and `language`. File 0 is the root grammar. */
typedef struct {
    const sn_symbol_table *known_words;
    const char *language;
    sn_symbol_table words, names;
    SN_ARRAY(sn_grammar_file) files;
    SN_ARRAY(sn_grammar_node) nodes;
    SN_ARRAY(sn_grammar_rule) rules;
    SN_ARRAY(sn_grammar_import) imports;
    sn_index_map rule_indices; /* by file and name */
    sn_arena arena;
} sn_grammar;

/* Packs `high` and `low` into one sn_index_map key. */
static inline uint64_t sn_grammar_make_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#define sn_fail_grammar_size(error)                                                                \
    sn_fail(error, SENONE_ERROR_LIMIT,                                                             \
            "the grammar expands to more than %d words and operators; simplify it, or use a "      \
            "language model",                                                                      \
            SN_GRAMMAR_MAX_SIZE)

/* Returns whether `path` is a regular file, which unlike a pipe can be read twice. */
bool sn_grammar_is_regular_file(const char *path);
/* Parses the file `path` and appends it to `grammar`. Free `grammar` even on failure. */
[[nodiscard]] bool sn_grammar_parse(sn_grammar *grammar, const char *path, senone_error *error);
/* Parses the imported files, and resolves every rule reference to a rule index. */
[[nodiscard]] bool sn_grammar_link(sn_grammar *grammar, senone_error *error);
/* Returns the index of the rule `name` defined in `file`, or SN_NONE. */
uint32_t sn_grammar_find_rule(const sn_grammar *grammar, uint32_t file, sn_span name);
/* Releases the storage of `grammar`. */
void sn_grammar_free(sn_grammar *grammar);

#endif
