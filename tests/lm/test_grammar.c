#include "base/random.h"
#include "lm/grammar/jsgf.h"
#include "support/support.h"
#include "text/text.h"

static sn_lm_fsa compile_file(const char *path, const char *rule)
{
    sn_lm_fsa lm;
    senone_error error;
    assert_ok(sn_lm_fsa_read_jsgf(&lm, path, rule, &error), error);
    assert_int_equal(lm.order, 0);
    for (uint32_t s = 0; s < lm.state_count; s++) {
        const sn_lm_state *state = &lm.states[s];
        assert_int_equal(state->backoff_state, SN_NONE);
        assert_true(state[1].first_arc > state->first_arc || isfinite(state->final));
        for (uint32_t i = state->first_arc + 1; i < state[1].first_arc; i++)
            assert_true(lm.arcs[i - 1].word < lm.arcs[i].word);
    }
    return lm;
}

static sn_lm_fsa compile_text(const char *text)
{
    return compile_file(test_write("main.gram", text), nullptr);
}

static sn_lm_fsa compile_shared(const char *name, const char *rule)
{
    return compile_file(test_require_shared_path(test_format("formats/jsgf/%s.gram", name)), rule);
}

static double get_sentence_probability(const sn_lm_fsa *lm, const char *sentence)
{
    uint32_t state = lm->start;
    double score = 0;
    for (sn_span rest = sn_span_from_string(sentence), word; sn_read_field(&rest, &word);) {
        const uint32_t word_id = sn_symbol_table_find(&lm->words, word.text, word.length);
        if (word_id == SN_NONE)
            return 0;
        score += sn_lm_fsa_score_word(lm, state, word_id, &state);
        if (isinf(score))
            return 0;
    }
    return exp(score + lm->states[state].final);
}

/* For a finite language. */
static size_t count_sentences(const sn_lm_fsa *lm, uint32_t state)
{
    size_t count = isfinite(lm->states[state].final) != 0;
    for (uint32_t i = lm->states[state].first_arc; i < lm->states[state + 1].first_arc; i++)
        count += count_sentences(lm, lm->arcs[i].next);
    return count;
}

static void assert_sentence_count(sn_lm_fsa lm, size_t expected_count)
{
    assert_int_equal(count_sentences(&lm, lm.start), expected_count);
    sn_lm_fsa_free(&lm);
}

/* Asserts that the language is exactly the |-separated `sentences`, and frees `lm`. */
static void assert_language(sn_lm_fsa lm, const char *sentences)
{
    size_t count = 0;
    for (const char *cursor = sentences, *end = ""; count == 0 || *end; cursor = end + 1, count++) {
        end = strchrnul(cursor, '|');
        const char *sentence = test_format("%.*s", (int)(end - cursor), cursor);
        if (get_sentence_probability(&lm, sentence) == 0)
            fail_msg("\"%s\" is rejected", sentence);
    }
    assert_sentence_count(lm, count);
}

/* One of PocketSphinx's automata. */
typedef struct {
    struct {
        uint32_t from, to, word;
    } arcs[256];
    uint32_t arc_count, start, final;
} fsg;

typedef struct {
    bool contains[128];
} state_set;

static fsg read_fsg(const char *path, const sn_symbol_table *words)
{
    fsg reference = {};
    senone_error error;
    SN_AUTO_ARRAY sn_chars key = {};
    sn_line_reader *lines = sn_line_reader_open(path, nullptr, &error);
    assert_ok(lines, error);
    for (sn_span line, field, kind; sn_line_reader_read(lines, &line);) {
        double numbers[3] = {};
        sn_read_field(&line, &kind);
        for (int i = 0; i < 3 && sn_read_field(&line, &field); i++)
            if (!sn_parse_number(field, &numbers[i]))
                numbers[i] = 0; /* the name after FSG_BEGIN, or a comment */
        require(numbers[0] < sizeof(state_set) && reference.arc_count < SN_COUNT(reference.arcs));
        if (sn_span_equals(kind, "START_STATE"))
            reference.start = (uint32_t)numbers[0];
        if (sn_span_equals(kind, "FINAL_STATE"))
            reference.final = (uint32_t)numbers[0];
        if (!sn_span_equals(kind, "TRANSITION"))
            continue;
        require(sn_normalize_word(sn_span_trim(line), nullptr, &key));
        const uint32_t word = sn_symbol_table_find(words, key.items, key.count);
        assert_true(word != SN_NONE || key.count == 0);
        reference.arcs[reference.arc_count].from = (uint32_t)numbers[0];
        reference.arcs[reference.arc_count].to = (uint32_t)numbers[1];
        reference.arcs[reference.arc_count++].word = word;
    }
    assert_ok(sn_line_reader_close(lines, &error), error);
    return reference;
}

/* Returns true if a state was added to `to`. */
static bool advance_state_set(const fsg *reference, const state_set *from, uint32_t word,
                              state_set *to)
{
    bool has_new_state = false;
    for (uint32_t i = 0; i < reference->arc_count; i++)
        if (reference->arcs[i].word == word && from->contains[reference->arcs[i].from]
            && !to->contains[reference->arcs[i].to])
            has_new_state = to->contains[reference->arcs[i].to] = true;
    return has_new_state;
}

typedef struct {
    state_set reference_states;
    uint32_t fsa_state;
} state_pair;

/* Visits every reachable state of the product automaton, which proves the languages equal. */
static void assert_same_as_fsg(sn_lm_fsa lm, const char *name)
{
    const fsg reference = read_fsg(
        test_require_shared_path(test_format("formats/jsgf/regression/%s.fsg", name)), &lm.words);
    state_pair pairs[200] = {{.fsa_state = lm.start}};
    pairs[0].reference_states.contains[reference.start] = true;
    for (size_t pair_index = 0, pair_count = 1; pair_index < pair_count; pair_index++) {
        state_pair current = pairs[pair_index];
        for (bool has_new_state = true; has_new_state;)
            has_new_state = advance_state_set(&reference, &current.reference_states, SN_NONE,
                                              &current.reference_states);
        assert_int_equal(current.reference_states.contains[reference.final],
                         isfinite(lm.states[current.fsa_state].final) != 0);
        for (uint32_t word = 0; word < lm.words.count; word++) {
            state_pair next = {};
            const bool is_allowed = advance_state_set(&reference, &current.reference_states, word,
                                                      &next.reference_states);
            const float score = sn_lm_fsa_score_word(&lm, current.fsa_state, word, &next.fsa_state);
            assert_int_equal(is_allowed, isfinite(score) != 0);
            size_t i = 0;
            while (i < pair_count && memcmp(&pairs[i], &next, sizeof next) != 0)
                i++;
            require(pair_count < SN_COUNT(pairs));
            if (is_allowed && i == pair_count)
                pairs[pair_count++] = next;
        }
    }
    sn_lm_fsa_free(&lm);
}

static void test_languages_match_pocketsphinx(void **state)
{
    (void)state;
    static const char *const rules[] = {"command", "kleene", "nestedRightRecursion", "nulltest",
                                        "rightRecursion"};
    for (size_t i = 0; i < SN_COUNT(rules); i++)
        assert_same_as_fsg(compile_shared("regression/test", rules[i]),
                           test_format("test.%s", rules[i]));
    assert_same_as_fsg(compile_shared("regression/right_recursion_53", nullptr),
                       "right_recursion_53");

    assert_language(compile_shared("unit/public", nullptr), "grammar|public|import");
    assert_language(compile_shared("unit/polite", nullptr),
                    "|please|kindly|could you|oh mighty computer|thanks|thank you");
    assert_language(compile_shared("data/goforward", "<goforward.move>"), "go forward ten meters");
    assert_sentence_count(compile_shared("data/goforward", nullptr), 2 * 10 * 3);
    const size_t rank_count = 14, card_count = rank_count * 2 * 4;
    assert_sentence_count(compile_shared("data/cards", nullptr),
                          card_count * card_count * card_count + card_count * card_count
                              + card_count + rank_count * card_count + rank_count * rank_count);
    sn_lm_fsa lm = compile_shared("regression/polite", "allPolite");
    assert_true(get_sentence_probability(&lm, "thank you please could you") > 0);
    assert_true(get_sentence_probability(&lm, "thank could you") == 0);
    sn_lm_fsa_free(&lm);
}

/* The oracle for random grammars: the best probability of every string of a and b up to a length,
 * found by iterating the rules as equations. A string is its bits after a leading 1. */
enum { MAX_LENGTH = 5, STRING_COUNT = 2 << MAX_LENGTH, RULE_COUNT = 3 };

typedef struct {
    double best[STRING_COUNT];
} language;

static int get_string_length(uint32_t string)
{
    return 31 - __builtin_clz(string);
}

static language unite_languages(language a, double a_weight, language b)
{
    for (int i = 1; i < STRING_COUNT; i++)
        a.best[i] = SN_MAX(a.best[i] * a_weight, b.best[i] * (1 - a_weight));
    return a;
}

static language concatenate_languages(language a, language b)
{
    language joined = {};
    for (uint32_t string = 1; string < STRING_COUNT; string++)
        for (int tail = 0; tail <= get_string_length(string); tail++) {
            const uint32_t bit = 1u << tail;
            const double p = a.best[string >> tail] * b.best[bit | (string & (bit - 1))];
            joined.best[string] = SN_MAX(joined.best[string], p);
        }
    return joined;
}

typedef struct {
    sn_random random;
    language rules[RULE_COUNT];
    uint32_t rule;
    sn_chars text;
} grammar_generator;

static const char *const rule_names[RULE_COUNT] = {"<r0>", "<r1>", "<r2>"};

static void emit_text(grammar_generator *generator, const char *text)
{
    require(sn_chars_append(&generator->text, text, strlen(text)));
}

/* A rule may use later rules anywhere, and itself at its end. */
static language generate_leaf(grammar_generator *generator, bool at_end)
{
    static const char *const leaves[] = {" <VOID> ", " <NULL> ", " a ", " B "};
    const uint32_t sample = sn_random_below(&generator->random, 16), rule = sample % RULE_COUNT;
    if (sample >= 10 && (rule > generator->rule || (rule == generator->rule && at_end))) {
        emit_text(generator, rule_names[rule]);
        return generator->rules[rule];
    }
    const uint32_t string = sample < 2 ? sample : 2 + sample % 2;
    language leaf = {};
    leaf.best[string] = string > 0;
    emit_text(generator, leaves[string]);
    return leaf;
}

static language generate_expansion(grammar_generator *generator, int depth, bool at_end)
{
    enum { SEQUENCE, TAGGED, EVEN, WEIGHTED, OPTIONAL, PLUS, STAR, LEAF };
    static const language empty = {{0, 1}}, void_language = {};
    static const char *const openings[] = {"(", "(", "(", "(/3/", "[", "(", "("};
    static const char *const closings[] = {")", ") {tag}", ")", ")", "]", ")+", ")*"};
    const uint32_t kind = sn_random_below(&generator->random, LEAF + 1);
    if (depth == 0 || kind == LEAF)
        return generate_leaf(generator, at_end);
    emit_text(generator, openings[kind]);
    const language first =
        generate_expansion(generator, depth - 1, at_end && kind >= EVEN && kind <= OPTIONAL);
    language result = first;
    if (kind <= TAGGED) {
        result = concatenate_languages(first, generate_expansion(generator, depth - 1, at_end));
    } else if (kind <= WEIGHTED) {
        emit_text(generator, kind == EVEN ? "|" : "| /1/");
        result = unite_languages(first, kind == EVEN ? 0.5 : 0.75,
                                 generate_expansion(generator, depth - 1, at_end));
    } else if (kind >= PLUS) {
        for (int i = 0; i <= MAX_LENGTH; i++)
            result = concatenate_languages(first,
                                           unite_languages(i ? result : void_language, 0.5, empty));
    }
    emit_text(generator, closings[kind]);
    return kind == OPTIONAL || kind == STAR ? unite_languages(result, 0.5, empty) : result;
}

static void generate_grammar(grammar_generator *generator, uint64_t seed)
{
    memset(generator->rules, 0, sizeof generator->rules);
    for (int round = 0; round < RULE_COUNT * (MAX_LENGTH + 2); round++) {
        generator->random.state = seed;
        generator->text.count = 0;
        emit_text(generator, "public");
        for (generator->rule = 0; generator->rule < RULE_COUNT; generator->rule++) {
            emit_text(generator, rule_names[generator->rule]);
            emit_text(generator, "=");
            generator->rules[generator->rule] = generate_expansion(generator, 3, true);
            emit_text(generator, ";\n");
        }
    }
}

static void test_random_grammars_match_brute_force(void **state)
{
    (void)state;
    grammar_generator generator = {};
    uint32_t compiled_count = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        generate_grammar(&generator, seed);
        sn_lm_fsa lm;
        senone_error error;
        const bool ok = sn_lm_fsa_read_jsgf(&lm, test_write("random.gram", generator.text.items),
                                            nullptr, &error);
        if (!ok)
            assert_contains(error.message, "allows no words");
        for (uint32_t string = ok ? 1 : 2; string < STRING_COUNT; string++) {
            char sentence[2 * MAX_LENGTH + 1] = "";
            for (int i = 0, n = get_string_length(string); i < n; i++)
                memcpy(sentence + 2 * i, string >> (n - 1 - i) & 1 ? "b " : "a ", 3);
            const double actual = ok ? get_sentence_probability(&lm, sentence) : 0,
                         expected = generator.rules[0].best[string];
            if ((actual > 0) != (expected > 0) || fabs(actual - expected) > expected * 0.005)
                fail_msg("\"%s\" has %g, not %g, in\n%s", sentence, actual, expected,
                         generator.text.items);
        }
        compiled_count += ok;
        sn_lm_fsa_free(&lm);
    }
    assert_in_range(compiled_count, 300, 400);
    SN_FREE_ARRAYS(&generator.text);
}

static void test_ambiguous_weighted_loops_compile(void **state)
{
    (void)state;
    sn_lm_fsa lm = compile_text("public <s> = (a | b)* x | (a | b | c)* y | (/9/ a | /1/ b)* z;");
    const char *long_sentence = "";
    for (int i = 0; i < 100; i++)
        long_sentence = test_format("%s b", long_sentence);
    assert_true(get_sentence_probability(&lm, test_format("%s z", long_sentence)) > 0);
    assert_true(get_sentence_probability(&lm, test_format("%s c x", long_sentence)) == 0);
    assert_near(log(get_sentence_probability(&lm, "a y")), log(1.0 / 3 / 2 / 3 / 2), 0.01);
    sn_lm_fsa_free(&lm);
}

static void test_parser_accepts_syntax_and_encoding_variants(void **state)
{
    (void)state;
    assert_language(
        compile_text("\xef\xbb\xbf#JSGF V1.0;\r\n/* two\r\nlines */ grammar a.b; // note\r\n"
                     "Public\xc2\xa0<s> = Hello, \"New York\"! {go\\}; \r\n} | don’t stop. |"
                     "/0/ never | /2.5e0f/ <b.t>;;\r\n<t>=x<NULL>|y<VOID>;"),
        "hello new york|don't stop|x");
    assert_language(compile_text("#JSGF V1.0 ISO8859-1 fr;\ngrammar g; public <s> = CAF\xc9;"),
                    "café");
    static const char wide[] = "\xff\xfep\0u\0b\0l\0i\0c\0<\0s\0>\0=\0\x16\x04;\0";
    assert_language(compile_file(test_write_bytes("wide.gram", wide, sizeof wide - 1), nullptr),
                    "ж");
}

static void test_digits_are_verbalized(void **state)
{
    (void)state;
    assert_language(compile_text("public <s> = channel (4 | 21);"),
                    "channel four|channel twenty one");
    assert_language(compile_text("#JSGF V1.0 UTF-8 es;\npublic <s> = canal 4;"), "canal cuatro");
}

static void assert_rejected(const char *text, const char *message)
{
    sn_lm_fsa lm;
    senone_error error;
    assert_false(sn_lm_fsa_read_jsgf(&lm, test_write("main.gram", text), nullptr, &error));
    assert_contains(error.message, message);
}

static void test_imports_follow_scope_rules(void **state)
{
    (void)state;
    test_write("com/acme/pets.gram", "grammar com.acme.pets; import <main.more>;\n"
                                     "public <item> = cat | <hidden>; <hidden> = dog;\n"
                                     "public <tail> = and <more>;");
    test_write("food.jsgf", "grammar food; public <item> = fish; public <drink> = milk;");
    const char *start = "grammar main; import <com.acme.pets.*>; import <food.item>;\n"
                        "public <more> = more; public <s> =";
    assert_language(compile_text(test_format("%s <pets.item> <food.item> | <tail>;", start)),
                    "more|cat fish|dog fish|and more");
    assert_language(compile_text(test_format("%s <item>; <item> = mine;", start)), "more|mine");
    assert_language(compile_text("public <s> = <food.drink>;"), "milk");
    assert_rejected(test_format("%s <item>;", start), "main.gram:2: <item> is ambiguous");
    assert_rejected(test_format("%s <hidden>;", start), "<hidden> is neither defined nor imported");
    assert_rejected(test_format("%s <pets.hidden>;", start), "has no public rule <hidden>");
    assert_rejected("import <absent.*>;", "main.gram:1: cannot find the grammar absent");
    assert_rejected("import <com/acme/pets.*>;", "must be <grammar.rule>");
}

static void test_syntax_errors_report_line(void **state)
{
    (void)state;
    assert_rejected("", "no public rule");
    assert_rejected("public <s> = a\n<t> = b;", "main.gram:2: expected \";\" before \"=\" (does");
    assert_rejected("/*\n*/public <s> = a |\n;", "main.gram:3: expected a word");
    assert_rejected("public <s> = (a\n\n", "main.gram:1: expected \")\" before the end");
    assert_rejected("public <s> = \"a;\n", "this \" has no closing \"");
    assert_rejected("public <s> = /-1/ a | /1/ b;", "/-1/ is not a weight");
    assert_rejected("public <s> = a;\n<s> = b;", "main.gram:2: <s> is already defined");
    assert_rejected("public <s> = a |\n<s> b;", "main.gram:2: <s> is left-recursive");
    assert_rejected("public <s> = a <t> c; <t> = [<s>];", "left-recursive or self-embedding");
    assert_rejected("public <s> = a <s>;", "allows no words");
}

static void test_oversized_grammars_are_rejected(void **state)
{
    (void)state;
    const char *brackets = "public <s> = ", *doubling = "<r30> = a; public";
    const char *repeats = "public <s> = a", *exponential = "public <s> = (a | b)* a";
    for (int i = 0; i <= SN_GRAMMAR_MAX_BRACKET_DEPTH; i++) {
        brackets = test_format("%s(", brackets);
        repeats = test_format("%s++++++++++", repeats);
    }
    for (int i = 0; i < 30; i++) {
        doubling = test_format("%s <r%d> = <r%d> <r%d>;", doubling, i, i + 1, i + 1);
        exponential = test_format("%s (a | b)", exponential);
    }
    assert_rejected(brackets, "nested more than 200 deep");
    assert_rejected(test_format("%s;", repeats), "nested more than 2000 deep");
    assert_rejected(doubling, "more than 4000000 words and operators");
    assert_rejected(test_format("%s;", exponential), "steps to compile");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_languages_match_pocketsphinx),
        cmocka_unit_test(test_random_grammars_match_brute_force),
        cmocka_unit_test(test_ambiguous_weighted_loops_compile),
        cmocka_unit_test(test_parser_accepts_syntax_and_encoding_variants),
        cmocka_unit_test(test_digits_are_verbalized),
        cmocka_unit_test(test_imports_follow_scope_rules),
        cmocka_unit_test(test_syntax_errors_report_line),
        cmocka_unit_test(test_oversized_grammars_are_rejected)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
