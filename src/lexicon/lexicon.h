/* Words and their pronunciations. */
#ifndef SN_LEXICON_LEXICON_H
#define SN_LEXICON_LEXICON_H

#include "base/symbol_table.h"
#include "text/text.h"

constexpr int SN_SILENCE = 0; /* phone 0 of every lexicon; never part of a pronunciation */
constexpr int SN_MAX_PHONES = 255;
constexpr int SN_MAX_PRONUNCIATION_LENGTH = 255;
constexpr int SN_MAX_WORD_PRONUNCIATIONS = 1000;

typedef struct {
    uint32_t word;
    uint32_t next; /* the word's next pronunciation (a higher index), or SN_NONE */
    uint32_t first_phone;
    uint8_t length; /* at least 1 */
    /* Costs are negative log probabilities, in units of 1/16 nat. */
    uint8_t cost;            /* relative to the word's most probable pronunciation */
    uint8_t silence_cost;    /* of silence after the word */
    uint8_t no_silence_cost; /* of no silence after the word */
} sn_pronunciation;

static_assert(sizeof(sn_pronunciation) == 16);
static_assert(offsetof(sn_pronunciation, word) == 0);
static_assert(offsetof(sn_pronunciation, next) == 4);
static_assert(offsetof(sn_pronunciation, first_phone) == 8);
static_assert(offsetof(sn_pronunciation, length) == 12);
static_assert(offsetof(sn_pronunciation, cost) == 13);
static_assert(offsetof(sn_pronunciation, silence_cost) == 14);
static_assert(offsetof(sn_pronunciation, no_silence_cost) == 15);

constexpr int SN_LEXICON_COST_SCALE = 16;

/* Returns the cost of `probability`, rounded and clamped to 8 bits. */
uint8_t sn_lexicon_quantize_cost(double probability);

typedef struct {
    sn_symbol_table phones;
    sn_symbol_table words;          /* normalized by sn_normalize_word; each has a pronunciation */
    sn_indices first_pronunciation; /* by word */
    SN_ARRAY(sn_pronunciation) pronunciations;
    SN_ARRAY(uint8_t) phone_ids;
    uint8_t silence_cost, no_silence_cost; /* defaults for new pronunciations */
    bool has_fixed_phones;                 /* a dictionary may not add phones */
    bool is_memory_mapped;                 /* read-only view of a container */
} sn_lexicon;

/* Returns the phone ids of `pronunciation`, valid until `lexicon` changes. */
static inline const uint8_t *sn_lexicon_get_phones(const sn_lexicon *lexicon,
                                                   uint32_t pronunciation)
{
    return lexicon->phone_ids.items + lexicon->pronunciations.items[pronunciation].first_phone;
}

/* Initializes `lexicon` with no words and the phone "SIL". On success, call sn_lexicon_free. */
[[nodiscard]] bool sn_lexicon_init(sn_lexicon *lexicon, senone_error *error);
/* Initializes `copy` as a mutable copy of `source`. On success, call sn_lexicon_free. */
[[nodiscard]] bool sn_lexicon_copy(sn_lexicon *copy, const sn_lexicon *source, senone_error *error);
/* Releases the storage of `lexicon` and zeroes it. */
void sn_lexicon_free(sn_lexicon *lexicon);

/* Adds the pronunciation of `length` `phones` to the normalized `word`, unless it is a duplicate.
 * `lexicon` must not be memory-mapped. */
[[nodiscard]] bool sn_lexicon_add(sn_lexicon *lexicon, sn_span word, const uint8_t *phones,
                                  size_t length, uint8_t cost, senone_error *error);

/* Adds the sections of `lexicon` to `writer`. `lexicon` must outlive the write. */
void sn_lexicon_store(const sn_lexicon *lexicon, sn_container_writer *writer);
/* Points `lexicon` at the sections of `container`, which must outlive it, and validates them. On
 * failure `lexicon` is zeroed. */
[[nodiscard]] bool sn_lexicon_load_mapped(sn_lexicon *lexicon, const sn_container *container,
                                          senone_error *error);

#endif
