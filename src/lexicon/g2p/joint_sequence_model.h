/* Joint-sequence G2P: an n-gram model over graphones. It is an sn_lm_fsa packed to half the size,
 * because it would otherwise be a large part of a model file. */
#ifndef SN_LEXICON_G2P_JOINT_SEQUENCE_MODEL_H
#define SN_LEXICON_G2P_JOINT_SEQUENCE_MODEL_H

#include "lexicon/g2p/graphones.h"

constexpr int SN_JOINT_ORDER = 6;
constexpr int SN_JOINT_COST_SCALE = 10; /* units per nat */

/* A 24-bit index in the high bits, and a biased 8-bit cost. */
typedef uint32_t sn_packed_index_cost;

constexpr int SN_PACKED_COST_BIAS = 32; /* back-off weights can exceed one */

/* Returns the index in `packed`. */
static inline uint32_t sn_unpack_index(sn_packed_index_cost packed)
{
    return packed >> 8;
}

/* Returns the cost in `packed`, without the bias. */
static inline int32_t sn_unpack_cost(sn_packed_index_cost packed)
{
    return (int32_t)(packed & UINT8_MAX) - SN_PACKED_COST_BIAS;
}

typedef struct {
    sn_packed_index_cost first_arc; /* packed with the final cost */
    sn_packed_index_cost backoff;   /* unused in state 0 */
} sn_joint_state;

static_assert(sizeof(sn_joint_state) == 8);
static_assert(offsetof(sn_joint_state, first_arc) == 0);
static_assert(offsetof(sn_joint_state, backoff) == 4);

typedef struct {
    const sn_graphone *graphones;
    const sn_joint_state *states;        /* plus a sentinel that ends the last state's arcs */
    const uint16_t *labels;              /* by arc: graphone id, ascending within a state */
    const sn_packed_index_cost *targets; /* by arc */
    uint32_t graphone_count, state_count, start;
    sn_arena arena;
} sn_joint_sequence_model;

/* Trains `model` on `lexicon`. Release `model->arena`, even on failure. */
[[nodiscard]] bool sn_joint_sequence_model_train(sn_joint_sequence_model *model,
                                                 const sn_lexicon *lexicon, senone_error *error);
/* Adds the sections of `model` to `writer`. `model` must outlive the write. */
void sn_joint_sequence_model_store(const sn_joint_sequence_model *model,
                                   sn_container_writer *writer);
/* Points `model` at the sections of `container`, which must outlive it, and validates its indices
 * and that its phone ids are below `phone_count`. */
[[nodiscard]] bool sn_joint_sequence_model_load_mapped(sn_joint_sequence_model *model,
                                                       const sn_container *container,
                                                       uint32_t phone_count, senone_error *error);

/* Beam search state, one per thread. */
typedef struct sn_g2p_decoder sn_g2p_decoder;

/* Returns a decoder for `model`, which must outlive it, or nullptr on allocation failure. Release
 * it with free. */
[[nodiscard]] sn_g2p_decoder *sn_g2p_decoder_create(const sn_joint_sequence_model *model);
/* Sets `prediction` to the most probable non-empty pronunciation of `word`, or to length 0 if there
 * is none. */
void sn_g2p_decode_word(sn_g2p_decoder *decoder, sn_span word, sn_g2p_pronunciation *prediction);

#endif
