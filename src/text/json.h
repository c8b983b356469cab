/* JSON parsing with Jansson that handles allocation failure. */
#ifndef SN_TEXT_JSON_H
#define SN_TEXT_JSON_H

#include "text/text.h"

#include <jansson.h>

/* Like json_loadb: returns a new reference, or nullptr on failure. `parse_error` may be nullptr;
 * its text is empty if allocation failed. */
[[nodiscard]] json_t *sn_json_parse(sn_span text, size_t flags, json_error_t *parse_error);

#endif
