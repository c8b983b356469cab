/* Umbrella header for text input: spans, line reading and word normalization. */
#ifndef SN_TEXT_TEXT_H
#define SN_TEXT_TEXT_H

#include "text/line_reader.h"
#include "text/span.h"
#include "text/unicode.h"

#endif
