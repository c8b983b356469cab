#include "training/trainer.h"

#include "base/parallel.h"
#include "training/memory_budget.h"

static constexpr double transition_scale = 1.5;

bool sn_trainer_init(sn_trainer *trainer, uint32_t thread_count, const senone_observer *observer,
                     senone_error *error)
{
    trainer->config.thread_count = sn_resolve_thread_count(thread_count);
    trainer->config.memory_limit = sn_resolve_memory_limit(0);
    trainer->config.observer = observer;
    trainer->model.output.acoustic.feature_config = &trainer->model.feature_config;
    trainer->workers = calloc(trainer->config.thread_count, sizeof *trainer->workers);
    return trainer->workers || sn_fail_memory(error);
}

uint32_t sn_trainer_get_thread_limit(const sn_trainer *trainer)
{
    const sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    return sn_get_thread_limit(&trainer->data,
                               gmm_set->mixture_count ? sn_gmm_set_get_component_count(gmm_set) : 0,
                               trainer->config.thread_count, trainer->config.memory_limit);
}

bool sn_trainer_load_features(sn_trainer *trainer, const senone_observer *observer,
                              senone_error *error)
{
    return sn_training_set_load_features(&trainer->data, &trainer->model.feature_config, true,
                                         sn_trainer_get_thread_limit(trainer), observer, error)
           && sn_training_set_reserve_storage(
               &trainer->data, sn_get_alignment_memory_limit(trainer->config.memory_limit), error);
}

void sn_trainer_begin_stage(sn_trainer *trainer, const char *stage, double end_fraction)
{
    trainer->progress.stage = stage;
    trainer->progress.stage_start = trainer->progress.stage_end;
    trainer->progress.stage_end = end_fraction;
    trainer->progress.stage_pass_count = 0;
}

void sn_trainer_append_transform(sn_trainer *trainer, const sn_affine *transform)
{
    sn_projection *scratch = &trainer->workers->projection;
    sn_projection_compose(&trainer->model.feature_config.projection, transform, scratch);
    trainer->model.feature_config.projection = *scratch;
}

bool sn_trainer_quantize(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error)
{
    if (trainer->model.links.class_count)
        return sn_gmm_scorer_attach_links(sn_trainer_get_scorer(trainer, gmm_kind),
                                          &trainer->model.links, &trainer->model.gmm_set,
                                          trainer->model.self_loop_log_prob.items, error);
    sn_gmm_scorer_free(sn_trainer_get_scorer(trainer, gmm_kind));
    return sn_gmm_scorer_quantize(sn_trainer_get_scorer(trainer, gmm_kind), &trainer->model.gmm_set,
                                  trainer->model.self_loop_log_prob.items, error);
}

bool sn_trainer_fix_transitions(sn_trainer *trainer, senone_error *error)
{
    const sn_acoustic_model *acoustic = &trainer->model.output.acoustic;
    if (!SN_RESERVE(trainer->model.self_loop_log_prob, acoustic->tying.state_count))
        return sn_fail_memory(error);
    for (uint32_t state = 0; state < acoustic->tying.state_count; state++) {
        const double log_odds = acoustic->exit_costs[state] / (transition_scale * SN_COST_SCALE);
        trainer->model.self_loop_log_prob.items[state] =
            (float)(-transition_scale * log1p(exp(fmin(-log_odds, 10))));
    }
    trainer->config.has_fixed_transitions = true;
    return true;
}

bool sn_trainer_dequantize(sn_trainer *trainer, sn_gmm_kind gmm_kind, senone_error *error)
{
    const sn_gmm_scorer *scorer = sn_trainer_get_scorer(trainer, gmm_kind);
    for (uint32_t d = 0; d < scorer->dim; d++)
        trainer->model.variance_floor[d] =
            SN_VARIANCE_FLOOR / (scorer->normalization->scale[d] * scorer->normalization->scale[d]);
    sn_gmm_set_free(&trainer->model.gmm_set);
    return sn_gmm_scorer_dequantize(scorer, &trainer->model.gmm_set, error);
}

bool sn_trainer_dequantize_links(sn_trainer *trainer, const sn_gmm_scorer *scorer,
                                 senone_error *error)
{
    if (!scorer->residual_scorer)
        return true;
    sn_gmm_set_free(&trainer->model.gmm_set);
    return sn_residual_scorer_unpack_links(scorer->residual_scorer, &trainer->model.links, error)
           && sn_gmm_scorer_dequantize(&scorer->residual_scorer->gmm_scorer,
                                       &trainer->model.gmm_set, error);
}

bool sn_trainer_convert_alignments(sn_trainer *trainer, senone_error *error)
{
    const sn_tying *tying = &trainer->model.output.acoustic.tying;
    SN_AUTO_ARENA sn_arena arena = {};
    struct {
        double entry_count, frame_count;
    } *counts = sn_arena_alloc(&arena, tying->state_count, sizeof *counts);
    if (!counts || !SN_RESERVE(trainer->model.self_loop_log_prob, tying->state_count)
        || !SN_RESERVE(trainer->model.exit_cost, tying->state_count))
        return sn_fail_memory(error);
    for (size_t i = 0; i < trainer->data.utterances.count; i++) {
        const sn_alignment *alignment = &trainer->data.utterances.items[i].alignment;
        for (sn_aligned_phone *phone = alignment->phones.items;
             phone < alignment->phones.items + alignment->phones.count; phone++) {
            sn_tying_get_states(tying, phone->phone_instance.triphone, phone->states);
            for (uint32_t hmm_state_index = 0; hmm_state_index < SN_HMM_STATES; hmm_state_index++) {
                counts[phone->states[hmm_state_index]].entry_count++;
                counts[phone->states[hmm_state_index]].frame_count +=
                    phone->frame_counts[hmm_state_index];
            }
        }
        sn_spill_buffer_release_periodically(&trainer->data.spill_buffer, i);
    }
    if (!sn_communicator_all_reduce(&trainer->data.communicator, &counts->entry_count,
                                    2 * (size_t)tying->state_count, error))
        return false;
    for (uint32_t state = 0; state < tying->state_count; state++) {
        const double prior_frames =
            state < SN_HMM_STATES ? 50 : 15; /* for a prior of five entries */
        const double exit_probability =
            SN_CLAMP((counts[state].entry_count + 5) / (counts[state].frame_count + prior_frames),
                     0.02, 0.8);
        trainer->model.self_loop_log_prob.items[state] =
            (float)(transition_scale * log(1 - exit_probability));
        trainer->model.exit_cost.items[state] = (int16_t)lrint(
            transition_scale * SN_COST_SCALE * log((1 - exit_probability) / exit_probability));
    }
    trainer->model.output.acoustic.exit_costs = trainer->model.exit_cost.items;
    return true;
}

void sn_trainer_free(sn_trainer *trainer)
{
    for (uint32_t w = 0; trainer->workers && w < trainer->config.thread_count; w++) {
        sn_training_worker *worker = &trainer->workers[w];
        SN_FREE_ARRAYS(&worker->cepstra, &worker->features, &worker->untransformed_features,
                       &worker->alignment.phones);
        sn_aligner_free(&worker->aligner);
        sn_fmllr_estimator_free(&worker->fmllr_estimator);
    }
    free(trainer->workers);
    SN_FREE_ARRAYS(&trainer->model.self_loop_log_prob, &trainer->model.exit_cost,
                   &trainer->model.basis, &trainer->progress.history,
                   &trainer->progress.learning_curve);
    sn_dependency_links_free(&trainer->model.links);
    sn_gmm_set_free(&trainer->model.gmm_set);
    sn_model_close(&trainer->model.output);
    sn_training_set_free(&trainer->data);
}

bool sn_estimate_transcript_lm(const sn_trainer *trainer, uint32_t order, sn_lm_fsa *lm,
                               senone_error *error)
{
    sn_lm_text text = {};
    const bool ok =
        sn_training_set_get_lm_text(&trainer->data, &text, error)
        && sn_lm_fsa_estimate(lm, &text.words, (sn_tokens){text.tokens.items, text.tokens.count},
                              order, &(sn_pruning_options){}, error);
    sn_lm_text_free(&text);
    return ok;
}
