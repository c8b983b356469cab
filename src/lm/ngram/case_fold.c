/* The probabilities of a predicted word's case variants are summed. The variants of a history are
 * averaged, weighted by their probabilities, so that a rare "THE" does not outweigh "the". */
#include "lm/ngram/case_fold.h"

#include <float.h>
#include <math.h>

typedef struct {
    uint32_t *merged_indices; /* by source n-gram: index of the folded n-gram */
    double *weights;          /* by source n-gram: joint probability of its words */
    double *weight_sums;      /* by folded n-gram: sum of its variants' weights */
} case_variants;

typedef struct {
    const sn_ngram_model *source;
    sn_ngram_model folded;
    uint32_t *folded_ids; /* folded id of each word and special token */
    case_variants variants[SN_MAX_ORDER + 1];
    sn_arena arena;
} case_fold_context;

static bool fold_words(case_fold_context *context, const char *language)
{
    const sn_ngram_model *source = context->source;
    context->folded_ids = SN_NEW(&context->arena, uint32_t, source->levels[1].count);
    SN_AUTO_ARRAY sn_chars key = {};
    bool ok = context->folded_ids;
    for (uint32_t word = 0; ok && word < source->words.count; word++)
        ok = sn_normalize_word(sn_get_word_name(&source->words, word), language, &key)
             && (context->folded_ids[word] =
                     sn_symbol_table_add(&context->folded.words, key.items, key.count))
                    != SN_NONE;
    for (sn_special_token special_token = 0; ok && special_token < SN_SPECIAL_TOKEN_COUNT;
         special_token++)
        context->folded_ids[sn_ngram_model_get_special_token_id(source, special_token)] =
            sn_ngram_model_get_special_token_id(&context->folded, special_token);
    return ok;
}

static bool fold_ngrams(case_fold_context *context, senone_error *error)
{
    sn_ngram_lists lists = {};
    bool ok = sn_ngram_model_init(&context->folded, context->source->order, error)
              && sn_ngram_lists_add_model(&lists, context->source, context->folded_ids, error)
              && sn_ngram_model_assemble(&context->folded, &lists, error);
    sn_ngram_lists_free(&lists);
    for (uint32_t n = 0; ok && n <= context->source->order; n++) {
        context->variants[n].merged_indices =
            SN_NEW(&context->arena, uint32_t, context->source->levels[n].count);
        context->variants[n].weights =
            SN_NEW(&context->arena, double, context->source->levels[n].count);
        context->variants[n].weight_sums =
            SN_NEW(&context->arena, double, context->folded.levels[n].count);
        ok = !context->arena.failed || sn_fail_memory(error);
    }
    return ok;
}

/* Averages, over the variants of each history, the back-off weight and each continuation's
 * probability in excess of its back-off estimate. Both results are in the linear domain. */
static void average_variants(case_fold_context *context, uint32_t n)
{
    const sn_ngram_level *source_level = &context->source->levels[n],
                         *source_lower = source_level - 1;
    const sn_ngram_level *folded_level = &context->folded.levels[n],
                         *folded_lower = folded_level - 1;
    const case_variants *variants = &context->variants[n], *histories = variants - 1;
    memset(folded_level->log_prob, 0, folded_level->count * sizeof *folded_level->log_prob);
    memset(folded_lower->backoff, 0, folded_lower->count * sizeof *folded_lower->backoff);
    for (uint32_t h = 0; h < source_lower->count; h++) {
        const sn_ngram history = {n - 1, histories->merged_indices[h]};
        const double fraction = histories->weights[h] / histories->weight_sums[history.index];
        const double backoff = n > 1 ? exp((double)source_lower->backoff[h]) : 0;
        folded_lower->backoff[history.index] += (float)(fraction * backoff);
        for (uint32_t i = source_lower->first_child[h]; i < source_lower->first_child[h + 1]; i++) {
            const uint32_t merged = sn_ngram_model_find_child(
                &context->folded, history, context->folded_ids[source_level->word[i]]);
            const double probability = exp((double)source_level->log_prob[i]);
            const double lower_probability =
                exp((double)source_lower->log_prob[source_level->suffix[i]]);
            folded_level->log_prob[merged] +=
                (float)(fraction * (probability - backoff * lower_probability));
            variants->merged_indices[i] = merged;
            variants->weights[i] = histories->weights[h] * SN_CLAMP(probability, 1e-12, 1);
            variants->weight_sums[merged] += variants->weights[i];
        }
    }
}

static void merge_level(case_fold_context *context, uint32_t n)
{
    average_variants(context, n);
    const sn_ngram_level *level = &context->folded.levels[n], *lower_level = level - 1;
    for (uint32_t h = 0; h < lower_level->count; h++) {
        for (uint32_t i = lower_level->first_child[h]; i < lower_level->first_child[h + 1]; i++) {
            const float backed_off =
                lower_level->backoff[h] * expf(lower_level->log_prob[level->suffix[i]]);
            const float probability = level->log_prob[i] + backed_off;
            /* Only a special token may have zero probability. */
            const float min_probability =
                level->word[i] < context->folded.words.count ? FLT_MIN : 0;
            level->log_prob[i] =
                logf(fminf(fmaxf(probability, fmaxf(1e-6f * backed_off, min_probability)), 1));
        }
    }
    if (n > 1)
        sn_ngram_model_normalize_backoffs(&context->folded, n - 1);
}

bool sn_ngram_model_fold_case(sn_ngram_model *lm, const char *language, senone_error *error)
{
    case_fold_context context = {.source = lm};
    bool ok = fold_words(&context, language) || sn_fail_memory(error);
    if (ok && context.folded.words.count == lm->words.count) {
        sn_symbol_table_free(&lm->words);
        lm->words = context.folded.words;
        context.folded.words = (sn_symbol_table){};
    } else if (ok && (ok = fold_ngrams(&context, error))) {
        context.variants[0].weights[0] = context.variants[0].weight_sums[0] = 1;
        for (uint32_t n = 1; n <= lm->order; n++)
            merge_level(&context, n);
        sn_ngram_model_free(lm);
        *lm = context.folded;
        context.folded = (sn_ngram_model){};
    }
    sn_ngram_model_free(&context.folded);
    sn_arena_free(&context.arena);
    return ok;
}
