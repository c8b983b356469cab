#include "lm/grammar/jsgf.h"
#include "lm/grammar/nfa.h"

/* Accepts "name", "<name>" and "grammar.name". */
static uint32_t find_named_rule(const sn_grammar *grammar, const char *text)
{
    sn_span name = sn_span_from_string(text);
    if (name.length > 2 && text[0] == '<' && text[name.length - 1] == '>')
        name = (sn_span){text + 1, name.length - 2};
    const char *dot = memrchr(name.text, '.', name.length);
    const uint32_t rule = sn_grammar_find_rule(grammar, 0, name);
    if (rule != SN_NONE || !dot)
        return rule;
    return sn_grammar_find_rule(grammar, 0,
                                (sn_span){dot + 1, (size_t)(name.text + name.length - dot - 1)});
}

static bool select_rules(const sn_grammar *grammar, const char *name, sn_indices *rules,
                         senone_error *error)
{
    const sn_grammar_file *file = &grammar->files.items[0];
    const uint32_t named_rule = name ? find_named_rule(grammar, name) : SN_NONE;
    for (uint32_t i = file->rules.first; i < file->rules.end; i++)
        if ((name ? i == named_rule : grammar->rules.items[i].is_public) && !SN_PUSH(*rules, i))
            return sn_fail_memory(error);
    if (rules->count > 0)
        return true;
    if (name)
        return sn_fail(error, SENONE_ERROR_ARGUMENT, "%s has no rule \"%.80s\"", file->path, name);
    return sn_fail(error, SENONE_ERROR_FORMAT,
                   "%s has no public rule; write one such as public <command> = start | stop;",
                   file->path);
}

static bool compile_nfa(sn_grammar_nfa *nfa, const sn_symbol_table *words, sn_lm_fsa *lm,
                        senone_error *error)
{
    if (!sn_grammar_nfa_trim(nfa, words, &lm->words))
        return sn_fail_memory(error);
    if (lm->words.count == 0)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "the grammar allows no words; check for <VOID>, zero weights, or "
                       "recursion without a base case");
    return sn_grammar_nfa_determinize(nfa, lm, error);
}

bool sn_lm_fsa_read_jsgf_with_options(sn_lm_fsa *lm, const char *path, const char *rule,
                                      const sn_symbol_table *known_words, const char *language,
                                      senone_error *error)
{
    sn_grammar grammar = {.known_words = known_words, .language = language};
    sn_grammar_nfa nfa = {};
    SN_AUTO_ARRAY sn_indices rules = {};
    *lm = (sn_lm_fsa){};
    const bool ok = sn_grammar_parse(&grammar, path, error) && sn_grammar_link(&grammar, error)
                    && select_rules(&grammar, rule, &rules, error)
                    && sn_grammar_nfa_expand(&nfa, &grammar, rules.items, rules.count, error)
                    && (compile_nfa(&nfa, &grammar.words, lm, error)
                        || sn_fail_with_location(error, "%s: ", path));
    SN_FREE_ARRAYS(&nfa.first_arcs, &nfa.arcs);
    sn_grammar_free(&grammar);
    if (!ok)
        sn_lm_fsa_free(lm);
    return ok;
}

bool sn_jsgf_list_files(const char *path, sn_symbol_table *paths, senone_error *error)
{
    if (!sn_grammar_is_regular_file(path))
        return true;
    SN_AUTO(sn_grammar_free) sn_grammar grammar = {};
    if (!sn_grammar_parse(&grammar, path, error) || !sn_grammar_link(&grammar, error))
        return false;
    for (size_t i = 0; i < grammar.files.count; i++) {
        const char *file_path = grammar.files.items[i].path;
        if (sn_symbol_table_add(paths, file_path, strlen(file_path)) == SN_NONE)
            return sn_fail_memory(error);
    }
    return true;
}
