/* Phonetic decision trees, which map a triphone to its three tied states. */
#ifndef SN_ACOUSTIC_TYING_H
#define SN_ACOUSTIC_TYING_H

#include "base/container.h"
#include "lexicon/lexicon.h"

enum { SN_HMM_STATES = 3, SN_MAX_TIED_STATES = 60000 };

typedef enum { SN_WORD_INSIDE, SN_WORD_START, SN_WORD_END, SN_WHOLE_WORD } sn_word_position;

/* Returns the sn_word_position of phone `phone_index` in a word of `phone_count` phones. */
static inline uint8_t sn_get_word_position(size_t phone_index, size_t phone_count)
{
    return (uint8_t)((phone_index == 0 ? SN_WORD_START : 0)
                     | (phone_index + 1 == phone_count ? SN_WORD_END : 0));
}

/* The context element that a question tests. */
typedef enum {
    SN_QUESTION_LEFT,
    SN_QUESTION_RIGHT,
    SN_QUESTION_POSITION,
    SN_QUESTION_KIND_COUNT
} sn_question_kind;

typedef struct {
    uint8_t phone;
    uint8_t context[SN_QUESTION_KIND_COUNT];
} sn_triphone;

typedef struct {
    uint64_t bits[4];
} sn_phone_set;

static_assert(sizeof(sn_phone_set) == 32);
static_assert(offsetof(sn_phone_set, bits) == 0);

/* Returns whether `member` is in `phone_set`. */
static inline bool sn_phone_set_contains(const sn_phone_set *phone_set, uint8_t member)
{
    return phone_set->bits[member / 64] >> (member % 64) & 1;
}

/* Adds `member` to `phone_set`. */
static inline void sn_phone_set_add(sn_phone_set *phone_set, uint8_t member)
{
    phone_set->bits[member / 64] |= (uint64_t)1 << (member % 64);
}

/* A decision-tree node. Stored in models. */
typedef struct {
    uint32_t next; /* the "no" child, which the "yes" child follows; in a leaf, the tied state */
    uint16_t question_index; /* index of the phone set that the context is tested against */
    uint16_t kind;           /* an sn_question_kind; SN_QUESTION_KIND_COUNT in a leaf */
} sn_tying_node;

static_assert(sizeof(sn_tying_node) == 8);
static_assert(offsetof(sn_tying_node, next) == 0);
static_assert(offsetof(sn_tying_node, question_index) == 4);
static_assert(offsetof(sn_tying_node, kind) == 6);

/* Tree `phone * SN_HMM_STATES + hmm_state_index` has its root at the same node index, and its
 * leaves are a contiguous range of tied states. */
typedef struct {
    uint32_t phone_count, state_count, node_count, phone_set_count;
    const sn_tying_node *nodes;
    const sn_phone_set *phone_sets;
    const uint32_t *first_state; /* by tree, plus a sentinel entry */
    sn_arena arena;
} sn_tying;

/* Creates context-independent trees: one tied state for each HMM state of each phone. Even on
 * failure, release with sn_tying_free. */
[[nodiscard]] bool sn_tying_create_monophone(sn_tying *tying, uint32_t phone_count,
                                             senone_error *error);
/* Writes the tied states of `triphone` to `states`. */
void sn_tying_get_states(const sn_tying *tying, sn_triphone triphone,
                         uint16_t states[SN_HMM_STATES]);
/* Releases the trees and zeroes `tying`. */
void sn_tying_free(sn_tying *tying);

/* Adds the trees' sections to `writer`. `tying` must stay valid until they are written. */
void sn_tying_store(const sn_tying *tying, sn_container_writer *writer, const char *group);
/* Validates the sections in `container` and points `tying` at them; `container` must outlive it. */
[[nodiscard]] bool sn_tying_load_mapped(sn_tying *tying, const sn_container *container,
                                        const char *group, uint32_t phone_count,
                                        senone_error *error);

#endif
