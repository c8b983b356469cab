/* Compiles an n-gram model to an FSA. */
#include "lm/fsa.h"

#include <math.h>

/* The state of a history: its own, or a back-off history's with the accumulated back-off weight. */
typedef struct {
    uint32_t state; /* SN_NONE if no in-vocabulary sentence reaches the history */
    float backoff;
} history_target;

typedef struct {
    const sn_ngram_model *ngram_model;
    history_target *targets[SN_MAX_ORDER];
    sn_lm_state *states;
    sn_lm_arc *arcs;
    uint32_t state_count;
    size_t arc_count;
} fsa_compiler;

static void assign_state_ids(fsa_compiler *compiler, uint32_t n)
{
    const sn_ngram_level *level = &compiler->ngram_model->levels[n], *lower_level = level - 1;
    const uint32_t start =
        sn_ngram_model_get_special_token_id(compiler->ngram_model, SN_SENTENCE_START);
    for (uint32_t h = 0; h < lower_level->count; h++) {
        for (uint32_t i = lower_level->first_child[h]; i < lower_level->first_child[h + 1]; i++) {
            const bool is_start = n == 1 && i == start;
            const history_target backoff_target = compiler->targets[n - 1][level->suffix[i]];
            if (compiler->targets[n - 1][h].state == SN_NONE
                || (level->word[i] >= compiler->ngram_model->words.count && !is_start))
                compiler->targets[n][i] = (history_target){.state = SN_NONE, .backoff = 0};
            else if (is_start || level->first_child[i] < level->first_child[i + 1])
                compiler->targets[n][i] =
                    (history_target){.state = compiler->state_count++, .backoff = 0};
            else
                compiler->targets[n][i] =
                    (history_target){.state = backoff_target.state,
                                     .backoff = backoff_target.backoff + level->backoff[i]};
        }
    }
}

static void add_state(fsa_compiler *compiler, uint32_t n, uint32_t h)
{
    const sn_ngram_model *ngram_model = compiler->ngram_model;
    const sn_ngram_level *level = &ngram_model->levels[n], *higher_level = level + 1;
    sn_lm_state *state = &compiler->states[compiler->state_count++];
    *state = (sn_lm_state){.first_arc = (uint32_t)compiler->arc_count, .backoff_state = SN_NONE};
    if (n > 0) {
        const history_target backoff_target = compiler->targets[n - 1][level->suffix[h]];
        state->backoff_state = backoff_target.state;
        state->backoff = level->backoff[h] + backoff_target.backoff;
        state->final = state->backoff + compiler->states[backoff_target.state].final;
    }
    for (uint32_t i = level->first_child[h]; i < level->first_child[h + 1]; i++) {
        const uint32_t word = higher_level->word[i];
        if (word < ngram_model->words.count) {
            const history_target next = n + 1 < ngram_model->order
                                            ? compiler->targets[n + 1][i]
                                            : compiler->targets[n][higher_level->suffix[i]];
            compiler->arcs[compiler->arc_count++] =
                (sn_lm_arc){.word = word,
                            .next = next.state,
                            .log_prob = higher_level->log_prob[i] + next.backoff};
        } else if (word == sn_ngram_model_get_special_token_id(ngram_model, SN_SENTENCE_END)
                   /* without </s>, the final score is 0 */
                   && isfinite(higher_level->log_prob[i])) {
            state->final = higher_level->log_prob[i];
        }
    }
}

static bool compile_fsa(sn_lm_fsa *lm, const sn_ngram_model *ngram_model, sn_arena *scratch,
                        senone_error *error)
{
    fsa_compiler compiler = {.ngram_model = ngram_model, .state_count = 1};
    size_t ngram_count = 0;
    for (uint32_t n = 0; n < ngram_model->order; n++) {
        ngram_count += ngram_model->levels[n + 1].count;
        compiler.targets[n] = SN_NEW(scratch, history_target, ngram_model->levels[n].count);
    }
    if (ngram_count > SN_MAX_NGRAMS)
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "the language model has %zu n-grams; prune it to at most %u", ngram_count,
                       SN_MAX_NGRAMS);
    if (scratch->failed)
        return sn_fail_memory(error);
    for (uint32_t n = 1; n < ngram_model->order; n++)
        assign_state_ids(&compiler, n);
    lm->states = compiler.states =
        SN_NEW(&lm->arena, sn_lm_state, (size_t)compiler.state_count + 1);
    lm->arcs = compiler.arcs = SN_NEW(&lm->arena, sn_lm_arc, ngram_count);
    if (lm->arena.failed || !sn_symbol_table_add_all(&lm->words, &ngram_model->words))
        return sn_fail_memory(error);
    compiler.state_count = 0;
    for (uint32_t n = 0; n < ngram_model->order; n++)
        for (uint32_t h = 0; h < ngram_model->levels[n].count; h++)
            if (compiler.targets[n][h].state == compiler.state_count)
                add_state(&compiler, n, h);
    compiler.states[compiler.state_count] = (sn_lm_state){.first_arc = (uint32_t)compiler.arc_count,
                                                          .backoff_state = SN_NONE,
                                                          .backoff = 0,
                                                          .final = 0};
    const sn_ngram start = sn_ngram_model_get_start_history(ngram_model);
    lm->start = compiler.targets[start.level][start.index].state;
    lm->state_count = compiler.state_count;
    return true;
}

bool sn_lm_fsa_compile_ngram_model(sn_lm_fsa *lm, const sn_ngram_model *ngram_model,
                                   senone_error *error)
{
    *lm = (sn_lm_fsa){.order = ngram_model->order};
    SN_AUTO_ARENA sn_arena scratch = {};
    const bool ok = compile_fsa(lm, ngram_model, &scratch, error);
    if (!ok)
        sn_lm_fsa_free(lm);
    return ok;
}

bool sn_lm_fsa_load_arpa(sn_lm_fsa *lm, const char *path, const sn_arpa_options *options,
                         senone_error *error)
{
    *lm = (sn_lm_fsa){};
    SN_AUTO(sn_ngram_model_free) sn_ngram_model ngram_model = {};
    return sn_arpa_load(&ngram_model, path, options, error)
           && sn_lm_fsa_compile_ngram_model(lm, &ngram_model, error);
}

bool sn_lm_fsa_estimate(sn_lm_fsa *lm, const sn_symbol_table *words, sn_tokens tokens,
                        uint32_t order, const sn_pruning_options *pruning, senone_error *error)
{
    *lm = (sn_lm_fsa){};
    const sn_smoothing_config smoothing = {.method = SN_KNESER_NEY};
    sn_ngram_model ngram_model;
    const bool ok = sn_ngram_model_count_text(&ngram_model, words, tokens, order, error)
                    && sn_ngram_model_smooth_and_prune(&ngram_model, &smoothing, pruning, error)
                    && sn_lm_fsa_compile_ngram_model(lm, &ngram_model, error);
    sn_ngram_model_free(&ngram_model);
    return ok;
}
