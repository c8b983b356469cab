/* Alignment of a lexicon into graphones, each of which pairs one letter with zero or more
 * phones. */
#ifndef SN_LEXICON_G2P_GRAPHONES_H
#define SN_LEXICON_G2P_GRAPHONES_H

#include "lexicon/g2p/code_points.h"

/* The code point in the high bits, and one byte per phone, starting at the lowest byte. */
typedef uint64_t sn_graphone;

constexpr int SN_MAX_GRAPHONE_PHONES = 5;
constexpr int SN_GRAPHONE_LETTER_SHIFT = 8 * SN_MAX_GRAPHONE_PHONES;
constexpr int SN_MAX_GRAPHONES = UINT16_MAX;

/* Returns phone `index` of `graphone`, or SN_SILENCE past its last phone. */
static inline uint8_t sn_graphone_get_phone(sn_graphone graphone, uint32_t index)
{
    if (index >= SN_MAX_GRAPHONE_PHONES)
        return SN_SILENCE;
    return (uint8_t)(graphone >> 8 * index);
}

/* Zero-initialize before use, and release both arrays. */
typedef struct {
    SN_ARRAY(sn_graphone) graphones; /* sorted, so one letter's graphones are contiguous */
    sn_indices tokens; /* graphone ids of each pronunciation in reverse order, then SN_NONE */
} sn_graphone_corpus;

/* Aligns the letters and phones of `lexicon` by EM, and fills `corpus`. Returns false on allocation
 * failure. Free `corpus` even on failure. */
[[nodiscard]] bool sn_graphones_align(sn_graphone_corpus *corpus, const sn_lexicon *lexicon);

#endif
