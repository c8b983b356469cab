/* Limits on the size of a grammar. */
#ifndef SN_LM_GRAMMAR_LIMITS_H
#define SN_LM_GRAMMAR_LIMITS_H

constexpr int SN_GRAMMAR_MAX_FILES = 1000;
constexpr int SN_GRAMMAR_MAX_BRACKET_DEPTH = 200; /* nested groups */
constexpr int SN_GRAMMAR_MAX_DEPTH = 2000;        /* nested rules, sequences and alternations */
constexpr int SN_GRAMMAR_MAX_RANGE_SIZE = 100000; /* numbers in FIRST..LAST */
/* Words and operators, before and after rule expansion. */
constexpr int SN_GRAMMAR_MAX_SIZE = 4000000;

#endif
