/* Recursive-descent parser for one JSGF file. */
#include "lm/grammar/rules.h"
#include "lm/grammar/scanner.h"
#include "text/text_normalizer.h"
#include "text/utf8.h"

#include <math.h>
#include <sys/stat.h>

typedef struct {
    sn_grammar *grammar;
    sn_scanner scanner;
    sn_text_normalizer *normalizer;
    uint32_t bracket_depth;
    senone_error *error;
} jsgf_parser;

static bool advance_token(jsgf_parser *parser)
{
    return sn_scanner_next(&parser->scanner, parser->error);
}

static bool fail_expected(const jsgf_parser *parser, const char *expected)
{
    const sn_scanner *scanner = &parser->scanner;
    if (scanner->kind == SN_SCAN_END)
        return sn_fail(parser->error, SENONE_ERROR_FORMAT, "expected %s before the end of the file",
                       expected);
    return sn_fail(parser->error, SENONE_ERROR_FORMAT, "expected %s before \"%.*s\"%s", expected,
                   SN_QUOTE(scanner->text),
                   scanner->kind == '=' ? " (does the rule above lack its ; ?)" : "");
}

static bool expect_symbol(jsgf_parser *parser, char symbol)
{
    const char name[] = {'"', symbol, '"', '\0'};
    return parser->scanner.kind == symbol ? advance_token(parser) : fail_expected(parser, name);
}

static bool is_keyword(const jsgf_parser *parser, const char *keyword)
{
    const sn_span text = parser->scanner.text;
    return parser->scanner.kind == SN_SCAN_TOKEN && text.length == strlen(keyword)
           && (text.text[0] | ' ') == keyword[0] /* editors capitalize the start of a line */
           && memcmp(text.text + 1, keyword + 1, text.length - 1) == 0;
}

static bool parse_name(jsgf_parser *parser, int kind, const char *expected, uint32_t *name)
{
    const sn_span text = parser->scanner.text;
    if (parser->scanner.kind != kind || text.length == 0)
        return fail_expected(parser, expected);
    *name = sn_symbol_table_add(&parser->grammar->names, text.text, text.length);
    return *name == SN_NONE ? sn_fail_memory(parser->error) : advance_token(parser);
}

static bool add_node(jsgf_parser *parser, sn_grammar_node_kind kind, uint32_t value, uint32_t *node)
{
    *node = (uint32_t)parser->grammar->nodes.count;
    if (*node == SN_GRAMMAR_MAX_SIZE)
        return sn_fail_grammar_size(parser->error);
    return SN_PUSH(parser->grammar->nodes, (sn_grammar_node){.kind = kind,
                                                             .value = value,
                                                             .previous = SN_NONE,
                                                             .line = parser->scanner.line,
                                                             .weight = 1})
           || sn_fail_memory(parser->error);
}

static void add_sibling(jsgf_parser *parser, uint32_t *last_child, uint32_t node)
{
    parser->grammar->nodes.items[node].previous = *last_child;
    *last_child = node;
}

/* Returns the child itself if it is the only one and its weight is positive. */
static bool add_parent(jsgf_parser *parser, sn_grammar_node_kind kind, uint32_t last_child,
                       uint32_t *node)
{
    *node = last_child;
    return (last_child != SN_NONE && parser->grammar->nodes.items[last_child].previous == SN_NONE
            && parser->grammar->nodes.items[last_child].weight > 0)
           || add_node(parser, kind, last_child, node);
}

/* A token normalizes to zero or more words: "21" and "New York" give two each. */
static bool add_words(jsgf_parser *parser, sn_span text, uint32_t *node)
{
    const sn_normalized_word *words;
    size_t word_count;
    if (!sn_normalize_text(parser->normalizer, text, &words, &word_count, parser->error))
        return false;
    uint32_t last_child = SN_NONE;
    for (size_t i = 0; i < word_count; i++) {
        if (words[i].is_annotation)
            continue;
        const uint32_t word =
            sn_symbol_table_add(&parser->grammar->words, words[i].key.text, words[i].key.length);
        if (word == SN_NONE)
            return sn_fail_memory(parser->error);
        if (!add_node(parser, SN_GRAMMAR_NODE_WORD, word, node))
            return false;
        add_sibling(parser, &last_child, *node);
    }
    return add_parent(parser, SN_GRAMMAR_NODE_SEQUENCE, last_child, node);
}

/* Rhasspy's number range: FIRST..LAST or FIRST..LAST,STEP. */
typedef struct {
    double first, last, step;
} number_range;

static bool parse_range_syntax(sn_span text, number_range *range)
{
    const char *dots = memmem(text.text, text.length, "..", 2);
    if (!dots)
        return false;
    const size_t dots_offset = (size_t)(dots - text.text);
    const char *comma = memchr(dots, ',', text.length - dots_offset);
    const size_t last_end = comma ? (size_t)(comma - text.text) : text.length;
    range->step = 1;
    return sn_parse_number(sn_span_slice(text, 0, dots_offset), &range->first)
           && sn_parse_number(sn_span_slice(text, dots_offset + 2, last_end), &range->last)
           && (!comma
               || sn_parse_number(sn_span_slice(text, last_end + 1, text.length), &range->step));
}

static bool add_range(jsgf_parser *parser, number_range range, uint32_t *node)
{
    const double step_count = (range.last - range.first) / range.step;
    if (range.first != floor(range.first) || range.last != floor(range.last)
        || range.step != floor(range.step) || range.step < 1
        || !(step_count >= 0 && step_count < SN_GRAMMAR_MAX_RANGE_SIZE)
        || fmax(fabs(range.first), fabs(range.last)) >= 1e9)
        return sn_fail(
            parser->error, SENONE_ERROR_FORMAT,
            "%.*s is not a valid range; expected FIRST..LAST or FIRST..LAST,STEP with at "
            "most %d increasing integers of up to 9 digits",
            SN_QUOTE(parser->scanner.text), SN_GRAMMAR_MAX_RANGE_SIZE);
    uint32_t last_child = SN_NONE;
    for (int i = 0; i <= (int)step_count; i++) {
        char text[SN_NUMBER_SIZE];
        if (!add_words(parser,
                       sn_span_from_string(sn_format_number(text, range.first + i * range.step, 0)),
                       node))
            return false;
        add_sibling(parser, &last_child, *node);
    }
    return add_parent(parser, SN_GRAMMAR_NODE_ALTERNATION, last_child, node);
}

/* Rhasspy's $slot and spoken:output would otherwise be read as words to be spoken. */
static bool check_plain_token(const jsgf_parser *parser)
{
    const sn_span text = parser->scanner.text;
    const bool is_quoted = text.text + text.length != parser->scanner.cursor;
    if (is_quoted)
        return true;
    if (text.text[0] == '$' && u_isalpha(sn_peek_character(text, 1)))
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "the slot %.*s is not JSGF; define its values in a <rule>", SN_QUOTE(text));
    const char *colon = memchr(text.text, ':', text.length);
    const size_t offset = colon ? (size_t)(colon - text.text) : text.length;
    return offset + 1 >= text.length || u_isdigit(sn_peek_previous_character(text, offset))
           || sn_fail(
               parser->error, SENONE_ERROR_FORMAT,
               "the substitution %.*s is not JSGF; write only the spoken words, or quote the token",
               SN_QUOTE(text));
}

static bool parse_token(jsgf_parser *parser, uint32_t *node)
{
    number_range range;
    return (parse_range_syntax(parser->scanner.text, &range)
                ? add_range(parser, range, node)
                : check_plain_token(parser) && add_words(parser, parser->scanner.text, node))
           && advance_token(parser);
}

static bool parse_reference(jsgf_parser *parser, uint32_t *node)
{
    const bool is_null = sn_span_equals(parser->scanner.text, "NULL");
    if (is_null || sn_span_equals(parser->scanner.text, "VOID"))
        return add_node(parser, is_null ? SN_GRAMMAR_NODE_SEQUENCE : SN_GRAMMAR_NODE_ALTERNATION,
                        SN_NONE, node)
               && advance_token(parser);
    return add_node(parser, SN_GRAMMAR_NODE_REFERENCE, SN_NONE, node)
           && parse_name(parser, SN_SCAN_RULE, "a rule's name",
                         &parser->grammar->nodes.items[*node].value);
}

static bool parse_alternation(jsgf_parser *parser, uint32_t *node);

static bool parse_group(jsgf_parser *parser, uint32_t *node)
{
    const bool is_optional = parser->scanner.kind == '[';
    if (++parser->bracket_depth > SN_GRAMMAR_MAX_BRACKET_DEPTH)
        return sn_fail(parser->error, SENONE_ERROR_LIMIT, "brackets are nested more than %d deep",
                       SN_GRAMMAR_MAX_BRACKET_DEPTH);
    if (!advance_token(parser) || !parse_alternation(parser, node)
        || !expect_symbol(parser, is_optional ? ']' : ')'))
        return false;
    parser->bracket_depth--;
    return !is_optional || add_node(parser, SN_GRAMMAR_NODE_OPTIONAL, *node, node);
}

static bool is_item_start(const jsgf_parser *parser)
{
    const int kind = parser->scanner.kind;
    return kind == SN_SCAN_TOKEN || kind == SN_SCAN_RULE || kind == '(' || kind == '[';
}

static bool parse_item(jsgf_parser *parser, uint32_t *node)
{
    const sn_scanner *scanner = &parser->scanner;
    if (!is_item_start(parser))
        return fail_expected(parser, "a word, a <rule> or a group");
    bool ok = scanner->kind == SN_SCAN_TOKEN  ? parse_token(parser, node)
              : scanner->kind == SN_SCAN_RULE ? parse_reference(parser, node)
                                              : parse_group(parser, node);
    while (ok && (scanner->kind == '+' || scanner->kind == '*'))
        ok = add_node(parser, SN_GRAMMAR_NODE_REPEAT, *node, node)
             && (scanner->kind == '+' || add_node(parser, SN_GRAMMAR_NODE_OPTIONAL, *node, node))
             && advance_token(parser);
    return ok;
}

static bool parse_sequence(jsgf_parser *parser, uint32_t *node)
{
    uint32_t last_child = SN_NONE;
    do {
        if (!parse_item(parser, node))
            return false;
        add_sibling(parser, &last_child, *node);
    } while (is_item_start(parser));
    return add_parent(parser, SN_GRAMMAR_NODE_SEQUENCE, last_child, node);
}

static bool parse_weight(jsgf_parser *parser, double *weight)
{
    sn_span text = parser->scanner.text;
    text.length -= text.length > 1 && strchr("fF", text.text[text.length - 1]); /* as in Java */
    if (!sn_parse_number(text, weight) || *weight < 0 || *weight > 1e30)
        return sn_fail(parser->error, SENONE_ERROR_FORMAT,
                       "/%.*s/ is not a weight; expected 0 to 1e30, such as /3/ or /0.25/",
                       SN_QUOTE(parser->scanner.text));
    return advance_token(parser);
}

static bool parse_alternation(jsgf_parser *parser, uint32_t *node)
{
    uint32_t last_child = SN_NONE;
    for (;;) {
        double weight = 1;
        if ((parser->scanner.kind == SN_SCAN_WEIGHT && !parse_weight(parser, &weight))
            || !parse_sequence(parser, node))
            return false;
        parser->grammar->nodes.items[*node].weight = weight;
        add_sibling(parser, &last_child, *node);
        if (parser->scanner.kind != '|')
            return add_parent(parser, SN_GRAMMAR_NODE_ALTERNATION, last_child, node);
        if (!advance_token(parser))
            return false;
    }
}

static bool parse_rule(jsgf_parser *parser)
{
    sn_grammar *grammar = parser->grammar;
    sn_grammar_rule rule = {.file = (uint32_t)grammar->files.count,
                            .is_public = is_keyword(parser, "public")};
    if ((rule.is_public && !advance_token(parser))
        || !parse_name(parser, SN_SCAN_RULE, "a rule such as public <command> = start | stop;",
                       &rule.name))
        return false;
    const char *name = sn_symbol_table_get_name(&grammar->names, rule.name);
    uint32_t *rule_index = sn_index_map_find_or_insert(&grammar->rule_indices,
                                                       sn_grammar_make_key(rule.file, rule.name));
    if (!rule_index)
        return sn_fail_memory(parser->error);
    if (*rule_index != SN_NONE || strcmp(name, "NULL") == 0 || strcmp(name, "VOID") == 0)
        return sn_fail(parser->error, SENONE_ERROR_FORMAT, "<%.80s> is already defined", name);
    *rule_index = (uint32_t)grammar->rules.count;
    return expect_symbol(parser, '=') && parse_alternation(parser, &rule.body)
           && (SN_PUSH(grammar->rules, rule) || sn_fail_memory(parser->error));
}

static bool parse_statement(jsgf_parser *parser, sn_grammar_file *file)
{
    if (is_keyword(parser, "grammar"))
        return advance_token(parser)
               && parse_name(parser, SN_SCAN_TOKEN, "the grammar's name", &file->name);
    if (!is_keyword(parser, "import"))
        return parse_rule(parser);
    sn_grammar_import import = {.line = parser->scanner.line};
    return advance_token(parser)
           && parse_name(parser, SN_SCAN_RULE, "<grammar.rule> or <grammar.*>", &import.name)
           && (SN_PUSH(parser->grammar->imports, import) || sn_fail_memory(parser->error));
}

/* "#JSGF V1.0 encoding locale;", in which the fields after "#JSGF" are optional. */
typedef struct {
    char encoding[64], locale[64];
    size_t length;
} jsgf_header;

static jsgf_header parse_header(sn_span text)
{
    jsgf_header header = {};
    sn_span field, rest = text;
    if (!sn_read_field(&rest, &field) || field.length < 5
        || (memcmp(field.text, "#JSGF", 5) != 0 && memcmp(field.text, "#jsgf", 5) != 0))
        return header;
    rest = (sn_span){field.text + 5, strcspn(field.text + 5, ";\n")};
    header.length = (size_t)(rest.text + rest.length - text.text);
    sn_read_field(&rest, &field); /* the version */
    if (sn_read_field(&rest, &field))
        snprintf(header.encoding, sizeof header.encoding, "%.*s", SN_QUOTE(field));
    if (sn_read_field(&rest, &field))
        snprintf(header.locale, sizeof header.locale, "%.*s", SN_QUOTE(field));
    return header;
}

bool sn_grammar_is_regular_file(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* The header is ASCII in any encoding without a byte-order mark. A pipe can be read only once, so
 * it is assumed to be UTF-8. */
static bool read_text(const char *path, sn_chars *text, senone_error *error)
{
    jsgf_header header = {};
    if (sn_grammar_is_regular_file(path)) {
        sn_line_reader *line_reader = sn_line_reader_open(path, "ISO-8859-1", error);
        if (!line_reader)
            return false;
        sn_span line = {"", 0};
        while (sn_span_trim(line).length == 0 && sn_line_reader_read(line_reader, &line))
            header = parse_header(line);
        sn_line_reader_close(line_reader, nullptr);
    }
    return sn_read_text_file(path, header.encoding[0] ? header.encoding : "UTF-8", text, error)
           && (sn_chars_append(text, "", 0) || sn_fail_memory(error));
}

static bool parse_text(jsgf_parser *parser, sn_chars text, sn_grammar_file *file)
{
    const jsgf_header header = parse_header((sn_span){text.items, text.count});
    for (size_t i = 0; i < header.length; i++)
        text.items[i] = text.items[i] == '\n' ? '\n' : ' ';
    sn_scanner_init(&parser->scanner, text.items);
    parser->normalizer =
        sn_text_normalizer_open(header.locale[0] ? header.locale : parser->grammar->language,
                                parser->grammar->known_words, parser->error);
    bool ok = parser->normalizer && advance_token(parser);
    while (ok && parser->scanner.kind != SN_SCAN_END)
        ok = (parser->scanner.kind == ';' || parse_statement(parser, file))
             && expect_symbol(parser, ';');
    if (parser->normalizer)
        sn_text_normalizer_close(parser->normalizer);
    return ok || sn_fail_with_location(parser->error, "%s:%u: ", file->path, parser->scanner.line);
}

bool sn_grammar_parse(sn_grammar *grammar, const char *path, senone_error *error)
{
    sn_grammar_file file = {.path = sn_arena_copy_string(&grammar->arena, path, strlen(path)),
                            .name = SN_NONE,
                            .nodes.first = (uint32_t)grammar->nodes.count,
                            .rules.first = (uint32_t)grammar->rules.count,
                            .imports.first = (uint32_t)grammar->imports.count};
    if (!file.path)
        return sn_fail_memory(error);
    SN_AUTO_ARRAY sn_chars text = {};
    jsgf_parser parser = {.grammar = grammar, .error = error};
    const bool ok = read_text(path, &text, error) && parse_text(&parser, text, &file);
    file.nodes.end = (uint32_t)grammar->nodes.count;
    file.rules.end = (uint32_t)grammar->rules.count;
    file.imports.end = (uint32_t)grammar->imports.count;
    return ok && (SN_PUSH(grammar->files, file) || sn_fail_memory(error));
}

void sn_grammar_free(sn_grammar *grammar)
{
    sn_symbol_table_free(&grammar->words);
    sn_symbol_table_free(&grammar->names);
    SN_FREE_ARRAYS(&grammar->files, &grammar->nodes, &grammar->rules, &grammar->imports);
    sn_index_map_free(&grammar->rule_indices);
    sn_arena_free(&grammar->arena);
}
