#include "lm/factored/factored.h"

constexpr int FINE_PER_COARSE = 8;

typedef struct {
    sn_factored_lm *lm;
    const sn_factored_lm_options *options;
    uint32_t class_count;
    uint32_t completed_job_count, job_count;
} flm_trainer;

static bool report_progress(flm_trainer *trainer, const char *stage, senone_error *error)
{
    return sn_report_progress(trainer->options->observer, stage,
                              (double)trainer->completed_job_count++ / trainer->job_count, error);
}

static bool is_induced_class(const flm_trainer *trainer, uint32_t factor_index)
{
    const char letter = trainer->lm->spec.letters[factor_index];
    return strchr("ck", letter) && !strchr(trainer->options->explicit_factor_letters, letter);
}

/* For induced classes, sets only `value_count`; cluster_classes assigns the values. */
static bool create_factor(const flm_trainer *trainer, uint32_t factor_index, senone_error *error)
{
    sn_factored_lm *lm = trainer->lm;
    sn_factor *factor = &lm->factors[factor_index];
    const char letter = lm->spec.letters[factor_index],
               *explicit_letter = strchr(trainer->options->explicit_factor_letters, letter);
    factor->values = SN_NEW(&lm->arena, uint32_t, (size_t)lm->words.count + SN_SPECIAL_TOKEN_COUNT);
    if (!factor->values)
        return sn_fail_memory(error);
    if (factor_index == 0) {
        for (uint32_t word = 0; word < lm->words.count; word++)
            factor->values[word] = word;
        factor->value_count = lm->words.count;
    } else if (explicit_letter) {
        const sn_factor *source =
            &trainer->options
                 ->explicit_factors[explicit_letter - trainer->options->explicit_factor_letters];
        memcpy(factor->values, source->values, lm->words.count * sizeof *factor->values);
        factor->value_count = source->value_count;
    } else if (is_induced_class(trainer, factor_index)) {
        const uint32_t fine_class_count = SN_MIN(trainer->class_count, lm->words.count);
        factor->value_count =
            letter == 'c' ? fine_class_count : (fine_class_count - 1) / FINE_PER_COARSE + 1;
    } else if (letter == 's' || letter == 'x') {
        return sn_factors_split_words(&lm->words, letter == 's' ? factor : nullptr,
                                      letter == 'x' ? factor : nullptr, error);
    } else {
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "factor %c is not annotated in the text, and only c, k, s and x are induced",
                       letter);
    }
    return true;
}

static bool cluster_classes(flm_trainer *trainer, sn_tokens tokens, bool resume,
                            senone_error *error)
{
    for (uint32_t factor_index = 1; factor_index < trainer->lm->spec.factor_count; factor_index++)
        if (!report_progress(trainer, "word classes", error)
            || (is_induced_class(trainer, factor_index)
                && !sn_factors_cluster_words(&trainer->lm->words, tokens, resume,
                                             &trainer->lm->factors[factor_index], error)))
            return false;
    return true;
}

/* Returns `tokens` with the model's ids for the special tokens. */
static uint32_t *convert_to_word_ids(const sn_factored_lm *lm, sn_tokens tokens, sn_arena *arena)
{
    uint32_t *words = SN_NEW(arena, uint32_t, tokens.count);
    for (size_t position = 0; words && position < tokens.count; position++)
        words[position] = sn_get_token_word_id(tokens.items[position], lm->words.count);
    return words;
}

static bool count_backoff_path(sn_factored_lm *lm, uint32_t path_index, sn_tokens tokens,
                               senone_error *error)
{
    const sn_backoff_path *backoff_path = &lm->spec.paths[path_index];
    SN_AUTO_ARENA sn_arena scratch = {};
    const uint32_t *words = convert_to_word_ids(lm, tokens, &scratch);
    uint32_t *rows = SN_NEW(&scratch, uint32_t, tokens.count *(backoff_path->parent_count + 2));
    bool ok = (words && rows) || sn_fail_memory(error);
    size_t element_count = 0;
    for (size_t position = 0, begin = 0; ok && position < tokens.count; position++) {
        element_count += sn_backoff_path_build_row(lm, backoff_path, words + begin,
                                                   position - begin, rows + element_count);
        rows[element_count++] = SN_NONE;
        begin = tokens.items[position] == SN_NONE ? position + 1 : begin;
    }
    ok = ok
         && sn_ngram_model_count_rows(
             &lm->path_models[path_index], sn_backoff_path_count_values(lm, backoff_path),
             (sn_tokens){rows, element_count}, backoff_path->parent_count + 1, error);
    return ok;
}

static bool estimate_backoff_path(flm_trainer *trainer, uint32_t path_index, sn_tokens tokens,
                                  senone_error *error)
{
    sn_factored_lm *lm = trainer->lm;
    const sn_backoff_path *backoff_path = &lm->spec.paths[path_index];
    const sn_smoothing_config smoothing = {.method = SN_KNESER_NEY,
                                           .predicted_value_count =
                                               lm->factors[backoff_path->child].value_count
                                               + SN_SPECIAL_TOKEN_COUNT - 1,
                                           .fixed_parent_count = backoff_path->conditional_index};
    return report_progress(trainer, "routes", error)
           && count_backoff_path(lm, path_index, tokens, error)
           && sn_ngram_model_smooth_and_prune(&lm->path_models[path_index], &smoothing,
                                              &trainer->options->pruning, error);
}

/* The scores of each held-out token under every model. */
typedef struct {
    size_t token_count;
    sn_token_score *ngram_scores; /* `is_known` is false for a word unseen in training */
    sn_backoff_path_score *path_scores;
} held_out_scores;

static bool score_ngram_model(const flm_trainer *trainer, const sn_text_split *split,
                              held_out_scores *scores, sn_arena *arena, senone_error *error)
{
    const sn_symbol_table *words = &trainer->lm->words;
    sn_ngram_model ngram_model;
    bool ok = sn_ngram_model_count_text(&ngram_model, words, split->training,
                                        trainer->options->ngram_order, error)
              && sn_ngram_model_smooth(
                  &ngram_model, &(sn_smoothing_config){.method = SN_KNESER_NEY}, nullptr, error)
              && ((scores->ngram_scores =
                       sn_ngram_model_score_tokens(&ngram_model, words, split->held_out, arena))
                  || sn_fail_memory(error));
    for (size_t position = 0; ok && position < scores->token_count; position++)
        if (!ngram_model.levels[1]
                 .counts[sn_get_token_word_id(split->held_out.items[position], words->count)])
            scores->ngram_scores[position].is_known = false;
    sn_ngram_model_free(&ngram_model);
    return ok;
}

static bool score_backoff_paths(flm_trainer *trainer, const sn_text_split *split,
                                held_out_scores *scores, sn_arena *arena, senone_error *error)
{
    sn_factored_lm *lm = trainer->lm;
    const uint32_t path_count = lm->spec.path_count;
    const uint32_t *words = convert_to_word_ids(lm, split->held_out, arena);
    scores->path_scores = SN_NEW(arena, sn_backoff_path_score, scores->token_count * path_count);
    if (!words || !scores->path_scores)
        return sn_fail_memory(error);
    for (uint32_t path_index = 0; path_index < path_count; path_index++) {
        if (!estimate_backoff_path(trainer, path_index, split->training, error))
            return false;
        for (size_t position = 0, begin = 0; position < scores->token_count; position++) {
            scores->path_scores[position * path_count + path_index] =
                sn_score_backoff_path(lm, path_index, words + begin, position - begin);
            begin = split->held_out.items[position] == SN_NONE ? position + 1 : begin;
        }
        sn_ngram_model_free(&lm->path_models[path_index]);
    }
    return true;
}

/* One EM iteration for the FLM interpolated with the n-gram model. A path's weight is scaled by the
 * ratio of its posterior count to its prior expected count, with add-one smoothing of both. */
static void update_weights(sn_factored_lm *lm, const held_out_scores *scores)
{
    sn_factored_lm_weights *weights = &lm->weights;
    double numerators[SN_MAX_BACKOFF_PATHS][SN_WEIGHT_BUCKETS] = {};
    double denominators[SN_MAX_BACKOFF_PATHS][SN_WEIGHT_BUCKETS] = {};
    double posterior_sum = 1, token_count = 2;
    for (size_t position = 0; position < scores->token_count; position++) {
        const sn_backoff_path_score *path_scores =
            &scores->path_scores[position * lm->spec.path_count];
        double probabilities[SN_MAX_FACTORS], weight_sums[SN_MAX_FACTORS];
        const double flm_probability =
            weights->interpolation_weight
            * sn_factored_lm_combine_paths(lm, path_scores, probabilities, weight_sums);
        if (!scores->ngram_scores[position].is_known || !(flm_probability > 0))
            continue;
        const double posterior = flm_probability
                                 / (flm_probability
                                    + (1 - weights->interpolation_weight)
                                          * expf(scores->ngram_scores[position].log_prob));
        posterior_sum += posterior;
        token_count++;
        for (uint32_t path_index = 0; path_index < lm->spec.path_count; path_index++) {
            const uint32_t conditional_index = lm->spec.paths[path_index].conditional_index,
                           weight_bucket = path_scores[path_index].weight_bucket;
            const double scaled_posterior = posterior / weight_sums[conditional_index];
            denominators[path_index][weight_bucket] += scaled_posterior;
            numerators[path_index][weight_bucket] +=
                scaled_posterior * weights->path_weights[path_index][weight_bucket]
                * path_scores[path_index].probability / probabilities[conditional_index];
        }
    }
    weights->interpolation_weight = (float)fmin(posterior_sum / token_count, 0.99);
    for (uint32_t path_index = 0; path_index < lm->spec.path_count; path_index++)
        for (uint32_t bucket = 0; bucket < SN_WEIGHT_BUCKETS; bucket++)
            weights->path_weights[path_index][bucket] =
                (float)((numerators[path_index][bucket] + 1)
                        / (denominators[path_index][bucket] + 1));
}

static bool fit_weights(flm_trainer *trainer, const sn_text_split *split, senone_error *error)
{
    constexpr int ITERATION_COUNT = 60;
    sn_factored_lm_weights *weights = &trainer->lm->weights;
    weights->interpolation_weight = 0.5f;
    for (uint32_t path_index = 0; path_index < SN_MAX_BACKOFF_PATHS; path_index++)
        for (uint32_t bucket = 0; bucket < SN_WEIGHT_BUCKETS; bucket++)
            weights->path_weights[path_index][bucket] = 1;
    SN_AUTO_ARENA sn_arena scratch = {};
    held_out_scores scores = {.token_count = split->held_out.count};
    const bool ok = score_ngram_model(trainer, split, &scores, &scratch, error)
                    && score_backoff_paths(trainer, split, &scores, &scratch, error);
    for (uint32_t iteration = 0; ok && iteration < ITERATION_COUNT; iteration++)
        update_weights(trainer->lm, &scores);
    return ok;
}

static bool train_model(flm_trainer *trainer, const sn_lm_text *text, const sn_text_split *split,
                        senone_error *error)
{
    sn_factored_lm *lm = trainer->lm;
    const char *spec_text = trainer->options->spec_text;
    if (!sn_flm_spec_parse(&lm->spec, spec_text, error))
        return false;
    lm->spec_text = sn_arena_copy_string(&lm->arena, spec_text, strlen(spec_text));
    if (!lm->spec_text || !sn_symbol_table_add_all(&lm->words, &text->words))
        return sn_fail_memory(error);
    trainer->job_count = 2 * (lm->spec.factor_count - 1 + lm->spec.path_count);
    for (uint32_t factor_index = 0; factor_index < lm->spec.factor_count; factor_index++)
        if (!create_factor(trainer, factor_index, error))
            return false;
    const sn_tokens all_tokens = sn_lm_text_get_tokens(text);
    if (!cluster_classes(trainer, split->training, false, error)
        || !fit_weights(trainer, split, error)
        || !cluster_classes(trainer, all_tokens, true, error))
        return false;
    for (uint32_t path_index = 0; path_index < lm->spec.path_count; path_index++)
        if (!estimate_backoff_path(trainer, path_index, all_tokens, error))
            return false;
    return true;
}

sn_factored_lm *sn_factored_lm_train(const sn_lm_text *text, const sn_text_split *split,
                                     const sn_factored_lm_options *options, senone_error *error)
{
    const uint32_t default_class_count =
        (uint32_t)SN_CLAMP(sqrt((double)text->tokens.count) / 5, 8, 1000);
    flm_trainer trainer = {.lm = calloc(1, sizeof *trainer.lm),
                           .options = options,
                           .class_count =
                               options->class_count ? options->class_count : default_class_count};
    if (trainer.lm ? train_model(&trainer, text, split, error) : sn_fail_memory(error))
        return trainer.lm;
    sn_factored_lm_free(trainer.lm);
    return nullptr;
}

sn_factored_lm *sn_factored_lm_train_compact(const sn_lm_text *text, uint32_t ngram_order,
                                             senone_error *error)
{
    constexpr double min_gain = 2.5; /* per n-gram, in nats over the whole text */
    const sn_factored_lm_options options = {
        .spec_text = "c: c1 c2 | k1 k2 k3; w:",
        .explicit_factor_letters = "",
        .ngram_order = ngram_order,
        .pruning = {.min_count = 2, .threshold = min_gain / (double)text->tokens.count}};
    sn_text_split split = {};
    sn_factored_lm *lm = sn_lm_text_split(text, nullptr, &split, error)
                             ? sn_factored_lm_train(text, &split, &options, error)
                             : nullptr;
    sn_arena_free(&split.arena);
    return lm;
}
