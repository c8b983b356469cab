/* ICU's rule-based number spellout, plural rules and number symbols for one locale. */
#ifndef SN_TEXT_NORMALIZATION_SPELLOUT_H
#define SN_TEXT_NORMALIZATION_SPELLOUT_H

#include "text/span.h"

#include <unicode/unum.h>
#include <unicode/upluralrules.h>

constexpr int SN_MAX_SPELLOUT_UNITS = 512;
constexpr int SN_SPELLOUT_WORD_SIZE = 64;

/* Zero-initialize, and set `locale`. The other members are valid after sn_spellout_open. */
typedef struct {
    const char *locale;
    UNumberFormat *formatter;
    UPluralRules *plural_rules;
    UChar32 decimal_mark;
    bool has_indian_grouping; /* 1,00,000 */
    char minus_word[SN_SPELLOUT_WORD_SIZE];
    char decimal_word[SN_SPELLOUT_WORD_SIZE]; /* empty unless fractions are read digit by digit */
    sn_chars rule_sets;                       /* ICU's list of public names */
    char text[3 * SN_MAX_SPELLOUT_UNITS];
    bool is_initialized, is_out_of_memory;
} sn_spellout;

/* Loads the rules on the first call, which takes milliseconds. Returns false if there are none. */
[[nodiscard]] bool sn_spellout_open(sn_spellout *spellout);
/* Returns `value` in words, valid until the next call. `rule_set` is a name without "%spellout-";
 * "numbering" replaces one that the locale lacks. */
sn_span sn_spellout_format(sn_spellout *spellout, double value, sn_span rule_set);
/* Stores in `names` up to `capacity` rule sets that start with `prefix`. Returns their count. */
size_t sn_spellout_list_rule_sets(const sn_spellout *spellout, const char *prefix, sn_span *names,
                                  size_t capacity);
/* Returns the plural category of `value`: 0 for one, 1 for few, and 2 for any other. */
size_t sn_spellout_get_plural_category(const sn_spellout *spellout, double value);
/* Releases the ICU objects and buffers. */
void sn_spellout_close(sn_spellout *spellout);

#endif
