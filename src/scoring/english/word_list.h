/* Lookups in word lists, which are strings of words separated by single spaces. */
#ifndef SN_SCORING_ENGLISH_WORD_LIST_H
#define SN_SCORING_ENGLISH_WORD_LIST_H

#include "text/span.h"

/* Returns true if `word` is in `list`. The empty word is in no list. */
static inline bool sn_is_in_word_list(const char *list, sn_span word)
{
    const char *end = list + strlen(list);
    for (const char *match = list;
         word.length && (match = memmem(match, (size_t)(end - match), word.text, word.length));
         match++)
        if ((match == list || match[-1] == ' ')
            && (match + word.length == end || match[word.length] == ' '))
            return true;
    return false;
}

/* Returns true if `word` ends in `suffix` and is longer than it. */
static inline bool sn_has_proper_suffix(sn_span word, const char *suffix)
{
    const size_t length = strlen(suffix);
    return word.length > length && memcmp(word.text + word.length - length, suffix, length) == 0;
}

#endif
