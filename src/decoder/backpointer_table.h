/* The word starts and word ends that a search records, from which the lattice is built. */
#ifndef SN_DECODER_BACKPOINTER_TABLE_H
#define SN_DECODER_BACKPOINTER_TABLE_H

#include "acoustic/tying.h"

/* A word boundary from which at least one word was entered. */
typedef struct {
    uint32_t frame;
    uint32_t previous_word_end; /* best predecessor, or SN_NONE at the start of the utterance */
    uint32_t lm_state;          /* after any back-off */
    int32_t cost;               /* path cost from the start of the utterance */
    uint8_t left, right;        /* context phones; if `right` is silence, so is `left` */
} sn_word_start;

/* A path leaving a word's first phone. Paths from different word starts recombine in the second
 * phone, so this is the only record of those that are not the best. */
typedef struct {
    uint32_t frame;
    uint32_t start;        /* index in `starts` */
    int32_t acoustic_cost; /* of the first phone */
    uint16_t states[SN_HMM_STATES];
} sn_first_phone_exit;

typedef struct {
    uint32_t frame;            /* one past the word's last frame */
    uint32_t start;            /* index in `starts` */
    uint32_t first_phone_exit; /* SN_NONE for silence and single-phone words */
    uint32_t rank;             /* of the pronunciation; SN_NONE for silence */
    uint32_t fanout_hmm;       /* determines the allowed right contexts */
    uint32_t lm_state;         /* after the word */
    int32_t cost;              /* path cost from the start of the utterance */
    int32_t acoustic_cost;     /* of this word alone */
    uint8_t phone;             /* the word's last phone */
} sn_word_end;

/* Each array is sorted by frame. */
typedef struct {
    SN_ARRAY(sn_word_start) starts;
    SN_ARRAY(sn_first_phone_exit) first_phone_exits;
    SN_ARRAY(sn_word_end) ends;
    uint32_t frame_count;
} sn_backpointer_table;

#endif
