/* Praat's backslash trigraphs, such as \e' for é. */
#ifndef SN_FORMATS_READERS_TRIGRAPHS_H
#define SN_FORMATS_READERS_TRIGRAPHS_H

#include "text/text.h"

/* Returns the static UTF-8 character that a backslash followed by `first` and `second` denotes, or
 * an empty span if they are not a trigraph. */
sn_span sn_decode_trigraph(char first, char second);

#endif
