/* Loads imported grammars and resolves rule references. */
#include "lm/grammar/rules.h"

#include <limits.h>

constexpr uint32_t AMBIGUOUS = SN_NONE - 1;

constexpr int NAME_SIZE = 256;

/* All three maps are keyed by name id. The last two describe the file being linked. */
typedef struct {
    sn_grammar *grammar;
    sn_index_map files;          /* full names */
    sn_index_map short_names;    /* of the file itself and those that it imports */
    sn_index_map imported_rules; /* simple names */
    size_t binding_count;
    senone_error *error;
} grammar_linker;

/* "com.acme.polite.start" is the rule "start" of the grammar "com.acme.polite". */
typedef struct {
    char grammar[NAME_SIZE], rule[NAME_SIZE];
} qualified_name;

static const char *get_last_component(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static bool split_name(const grammar_linker *linker, uint32_t name, qualified_name *parts)
{
    const char *text = sn_symbol_table_get_name(&linker->grammar->names, name),
               *rule = get_last_component(text);
    if (rule - text < 2 || strlen(text) >= NAME_SIZE || memchr(text, '/', (size_t)(rule - text)))
        return sn_fail(linker->error, SENONE_ERROR_FORMAT,
                       "<%.80s> must be <grammar.rule> or <grammar.*>, for a file grammar.gram",
                       text);
    snprintf(parts->grammar, NAME_SIZE, "%.*s", (int)(rule - text - 1), text);
    snprintf(parts->rule, NAME_SIZE, "%s", rule);
    return true;
}

static uint32_t find_binding(const grammar_linker *linker, const sn_index_map *map,
                             const char *name)
{
    return sn_index_map_find(map,
                             sn_symbol_table_find(&linker->grammar->names, name, strlen(name)));
}

static bool bind_name_id(grammar_linker *linker, sn_index_map *map, uint32_t name, uint32_t value)
{
    if (++linker->binding_count > SN_GRAMMAR_MAX_SIZE)
        return sn_fail_grammar_size(linker->error);
    uint32_t *bound = name == SN_NONE ? nullptr : sn_index_map_find_or_insert(map, name);
    if (!bound)
        return sn_fail_memory(linker->error);
    *bound = *bound == SN_NONE || *bound == value ? value : AMBIGUOUS;
    return true;
}

static bool bind_name(grammar_linker *linker, sn_index_map *map, const char *name, uint32_t value)
{
    return bind_name_id(linker, map,
                        sn_symbol_table_add(&linker->grammar->names, name, strlen(name)), value);
}

/* For `name` a.b, tries a/b, a.b and b, with .gram or .jsgf, in the root grammar's directory. */
static bool find_path(const grammar_linker *linker, const char *name, char path[PATH_MAX])
{
    const char *root = linker->grammar->files.items[0].path, *slash = strrchr(root, '/');
    const int directory_length = slash ? (int)(slash - root) : 1;
    const char *directory = slash ? root : ".";
    char nested[NAME_SIZE];
    snprintf(nested, sizeof nested, "%s", name);
    for (char *dot = nested; (dot = strchr(dot, '.'));)
        *dot = '/';
    const char *const stems[] = {nested, name, get_last_component(name)};
    for (size_t i = 0; i < 2 * SN_COUNT(stems); i++) {
        if (snprintf(path, PATH_MAX, "%.*s/%s.%s", directory_length, directory, stems[i / 2],
                     i % 2 ? "jsgf" : "gram")
                < PATH_MAX
            && sn_grammar_is_regular_file(path))
            return true;
    }
    return sn_fail(linker->error, SENONE_ERROR_IO,
                   "cannot find the grammar %s; expected the file %.*s/%s.gram", name,
                   directory_length, directory, nested);
}

static bool load_grammar_file(grammar_linker *linker, const char *name, uint32_t *file)
{
    if ((*file = find_binding(linker, &linker->files, name)) != SN_NONE)
        return true;
    *file = (uint32_t)linker->grammar->files.count;
    if (*file == SN_GRAMMAR_MAX_FILES)
        return sn_fail(linker->error, SENONE_ERROR_LIMIT,
                       "importing %.80s exceeds the limit of %d grammar files", name,
                       SN_GRAMMAR_MAX_FILES);
    char path[PATH_MAX];
    return find_path(linker, name, path) && sn_grammar_parse(linker->grammar, path, linker->error)
           && bind_name(linker, &linker->files, name, *file);
}

uint32_t sn_grammar_find_rule(const sn_grammar *grammar, uint32_t file, sn_span name)
{
    const uint32_t name_id = sn_symbol_table_find(&grammar->names, name.text, name.length);
    return sn_index_map_find(&grammar->rule_indices, sn_grammar_make_key(file, name_id));
}

static bool find_visible_rule(const grammar_linker *linker, uint32_t importing_file, uint32_t file,
                              const char *name, uint32_t *rule)
{
    *rule = sn_grammar_find_rule(linker->grammar, file, sn_span_from_string(name));
    if (*rule != SN_NONE
        && (file == importing_file || linker->grammar->rules.items[*rule].is_public))
        return true;
    return sn_fail(linker->error, SENONE_ERROR_FORMAT, "%s has no %srule <%.80s>",
                   linker->grammar->files.items[file].path, file == importing_file ? "" : "public ",
                   name);
}

static bool import_rules(grammar_linker *linker, uint32_t importing_file, uint32_t name)
{
    qualified_name parts;
    uint32_t file, rule;
    if (!split_name(linker, name, &parts) || !load_grammar_file(linker, parts.grammar, &file)
        || !bind_name(linker, &linker->short_names, get_last_component(parts.grammar), file))
        return false;
    if (strcmp(parts.rule, "*") != 0)
        return find_visible_rule(linker, importing_file, file, parts.rule, &rule)
               && bind_name(linker, &linker->imported_rules, parts.rule, rule);
    const sn_grammar_range range = linker->grammar->files.items[file].rules;
    const sn_grammar_rule *rules = linker->grammar->rules.items;
    for (rule = range.first; rule < range.end; rule++)
        if (!rules[rule].is_public)
            linker->binding_count++; /* bounds the work of importing one file repeatedly */
        else if (!bind_name_id(linker, &linker->imported_rules, rules[rule].name, rule))
            return false;
    return true;
}

static bool resolve_reference(grammar_linker *linker, uint32_t importing_file, uint32_t name,
                              uint32_t *rule)
{
    const char *text = sn_symbol_table_get_name(&linker->grammar->names, name);
    *rule = sn_index_map_find(&linker->grammar->rule_indices,
                              sn_grammar_make_key(importing_file, name));
    if (*rule == SN_NONE)
        *rule = sn_index_map_find(&linker->imported_rules, name);
    if (*rule == SN_NONE && strchr(text, '.')) {
        qualified_name parts;
        if (!split_name(linker, name, &parts))
            return false;
        uint32_t file = find_binding(linker, &linker->short_names, parts.grammar);
        if (file != AMBIGUOUS)
            return (file != SN_NONE || load_grammar_file(linker, parts.grammar, &file))
                   && find_visible_rule(linker, importing_file, file, parts.rule, rule);
        *rule = AMBIGUOUS;
    }
    if (*rule == AMBIGUOUS)
        return sn_fail(linker->error, SENONE_ERROR_FORMAT,
                       "<%.80s> is ambiguous among the imported rules; qualify it with its "
                       "grammar's full name",
                       text);
    return *rule != SN_NONE
           || sn_fail(linker->error, SENONE_ERROR_FORMAT,
                      "<%.80s> is neither defined nor imported (rule names are case-sensitive)",
                      text);
}

static bool link_file(grammar_linker *linker, uint32_t file_index)
{
    sn_grammar *grammar = linker->grammar;
    const sn_grammar_file file = grammar->files.items[file_index];
    sn_index_map_clear(&linker->short_names);
    sn_index_map_clear(&linker->imported_rules);
    if (file.name != SN_NONE) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%s",
                 get_last_component(sn_symbol_table_get_name(&grammar->names, file.name)));
        if ((file_index == 0 && !bind_name_id(linker, &linker->files, file.name, 0))
            || !bind_name(linker, &linker->short_names, name, file_index))
            return false;
    }
    for (uint32_t i = file.imports.first; i < file.imports.end; i++)
        if (!import_rules(linker, file_index, grammar->imports.items[i].name))
            return sn_fail_with_location(linker->error, "%s:%u: ", file.path,
                                         grammar->imports.items[i].line);
    for (uint32_t i = file.nodes.first, rule; i < file.nodes.end; i++) {
        if (grammar->nodes.items[i].kind != SN_GRAMMAR_NODE_REFERENCE)
            continue;
        if (!resolve_reference(linker, file_index, grammar->nodes.items[i].value, &rule))
            return sn_fail_with_location(linker->error, "%s:%u: ", file.path,
                                         grammar->nodes.items[i].line);
        grammar->nodes.items[i].value = rule;
    }
    return true;
}

bool sn_grammar_link(sn_grammar *grammar, senone_error *error)
{
    grammar_linker linker = {.grammar = grammar, .error = error};
    bool ok = true;
    for (uint32_t file = 0; ok && file < grammar->files.count; file++)
        ok = link_file(&linker, file);
    sn_index_map_free(&linker.files);
    sn_index_map_free(&linker.short_names);
    sn_index_map_free(&linker.imported_rules);
    return ok;
}
