#include "lexicon/g2p/joint_sequence_model.h"

#include "lm/fsa.h"

#include <math.h>

/* Entropy pruning threshold. It removes over half of a large dictionary's model, with little loss
 * of accuracy. */
static constexpr double pruning_threshold = 2e-7;

static sn_packed_index_cost pack_index_cost(uint32_t index, float log_prob)
{
    const float cost = rintf(-log_prob * SN_JOINT_COST_SCALE) + SN_PACKED_COST_BIAS;
    return index << 8 | (uint32_t)SN_CLAMP(cost, 0, UINT8_MAX);
}

static bool pack_fsa(sn_joint_sequence_model *model, const sn_lm_fsa *lm, senone_error *error)
{
    const uint32_t arc_count = lm->states[lm->state_count].first_arc;
    if (SN_MAX(arc_count, lm->state_count) > sn_unpack_index(UINT32_MAX))
        return sn_fail(error, SENONE_ERROR_LIMIT,
                       "the G2P model has %u arcs and %u states; the limit is %u each, so use a "
                       "smaller dictionary",
                       arc_count, lm->state_count, sn_unpack_index(UINT32_MAX));
    sn_joint_state *states = SN_NEW(&model->arena, sn_joint_state, lm->state_count + 1);
    uint16_t *labels = SN_NEW(&model->arena, uint16_t, arc_count);
    sn_packed_index_cost *targets = SN_NEW(&model->arena, sn_packed_index_cost, arc_count);
    if (model->arena.failed)
        return sn_fail_memory(error);
    for (uint32_t i = 0; i < lm->state_count; i++) {
        const sn_lm_state *state = &lm->states[i];
        states[i] = (sn_joint_state){
            .first_arc = pack_index_cost(state->first_arc, state->final),
            .backoff = i ? pack_index_cost(state->backoff_state, state->backoff) : 0};
    }
    states[lm->state_count].first_arc = pack_index_cost(arc_count, 0);
    for (uint32_t i = 0; i < arc_count; i++) {
        labels[i] = (uint16_t)lm->arcs[i].word;
        targets[i] = pack_index_cost(lm->arcs[i].next, lm->arcs[i].log_prob);
    }
    model->states = states;
    model->labels = labels;
    model->targets = targets;
    model->state_count = lm->state_count;
    model->start = lm->start;
    return true;
}

static bool estimate_fsa(sn_lm_fsa *lm, const sn_graphone_corpus *corpus, senone_error *error)
{
    sn_symbol_table names = {};
    bool ok = true;
    for (uint32_t i = 0; ok && i < corpus->graphones.count; i++) {
        char name[SN_NUMBER_SIZE];
        ok = sn_symbol_table_add(&names, name, strlen(sn_format_number(name, i, 0))) != SN_NONE
             || sn_fail_memory(error);
    }
    ok = ok
         && sn_lm_fsa_estimate(lm, &names, (sn_tokens){corpus->tokens.items, corpus->tokens.count},
                               SN_JOINT_ORDER,
                               &(sn_pruning_options){.threshold = pruning_threshold}, error);
    sn_symbol_table_free(&names);
    return ok;
}

bool sn_joint_sequence_model_train(sn_joint_sequence_model *model, const sn_lexicon *lexicon,
                                   senone_error *error)
{
    const sn_lm_state empty_states[2] = {};
    sn_graphone_corpus corpus = {};
    sn_lm_fsa lm = {};
    *model = (sn_joint_sequence_model){};
    bool ok = sn_graphones_align(&corpus, lexicon) || sn_fail_memory(error);
    if (ok && corpus.tokens.count == 0) {
        ok = pack_fsa(model, &(sn_lm_fsa){.states = empty_states, .state_count = 1}, error);
    } else if (ok && (ok = estimate_fsa(&lm, &corpus, error))) {
        model->graphone_count = (uint32_t)corpus.graphones.count;
        model->graphones = sn_arena_copy(&model->arena, corpus.graphones.items,
                                         corpus.graphones.count, sizeof(sn_graphone));
        ok = pack_fsa(model, &lm, error);
        sn_lm_fsa_free(&lm);
    }
    SN_FREE_ARRAYS(&corpus.graphones, &corpus.tokens);
    return ok;
}

void sn_joint_sequence_model_store(const sn_joint_sequence_model *model,
                                   sn_container_writer *writer)
{
    const uint32_t arc_count = sn_unpack_index(model->states[model->state_count].first_arc);
    sn_container_add(writer, "speller", "graphones", model->graphones, model->graphone_count,
                     sizeof(sn_graphone));
    sn_container_add(writer, "speller", "start", &model->start, 1, sizeof(uint32_t));
    sn_container_add(writer, "speller", "states", model->states, model->state_count + 1,
                     sizeof(sn_joint_state));
    sn_container_add(writer, "speller", "labels", model->labels, arc_count, sizeof(uint16_t));
    sn_container_add(writer, "speller", "targets", model->targets, arc_count,
                     sizeof(sn_packed_index_cost));
}

/* Labels need no check: the decoder uses only those within a letter's graphone range. */
static bool is_valid(const sn_joint_sequence_model *model, size_t arc_count, uint32_t phone_count)
{
    uint32_t error_flags = 0, max_packed = 0;
    for (uint32_t i = 0; i < model->graphone_count; i++)
        for (uint32_t k = 0; k < SN_MAX_GRAPHONE_PHONES; k++)
            error_flags |= sn_graphone_get_phone(model->graphones[i], k) >= phone_count;
    for (size_t i = 0; i < model->state_count; i++) {
        const sn_joint_state *state = &model->states[i];
        error_flags |= sn_unpack_index(state->first_arc) > sn_unpack_index(state[1].first_arc);
        max_packed = SN_MAX(max_packed, state->backoff);
    }
    for (size_t i = 0; i < arc_count; i++)
        max_packed = SN_MAX(max_packed, model->targets[i]);
    return !error_flags && sn_unpack_index(max_packed) < model->state_count
           && model->start < model->state_count
           && sn_unpack_index(model->states[model->state_count].first_arc) == arc_count;
}

bool sn_joint_sequence_model_load_mapped(sn_joint_sequence_model *model,
                                         const sn_container *container, uint32_t phone_count,
                                         senone_error *error)
{
    size_t graphone_count, state_count, arc_count;
    const uint32_t *start =
        sn_container_find_exact_section(container, "speller", "start", sizeof *start, 1);
    *model = (sn_joint_sequence_model){};
    model->graphones = sn_container_find_section(container, "speller", "graphones",
                                                 sizeof(sn_graphone), &graphone_count);
    model->states = sn_container_find_section(container, "speller", "states",
                                              sizeof(sn_joint_state), &state_count);
    model->labels =
        sn_container_find_section(container, "speller", "labels", sizeof(uint16_t), &arc_count);
    model->targets = sn_container_find_exact_section(container, "speller", "targets",
                                                     sizeof(sn_packed_index_cost), arc_count);
    if (!start || !model->graphones || !model->labels || !model->targets || state_count < 2
        || graphone_count > SN_MAX_GRAPHONES)
        return sn_fail_corrupt_model(error, "speller");
    model->graphone_count = (uint32_t)graphone_count;
    model->state_count = (uint32_t)state_count - 1;
    model->start = *start;
    return is_valid(model, arc_count, phone_count) || sn_fail_corrupt_model(error, "speller");
}
