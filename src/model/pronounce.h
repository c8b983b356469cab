/* Pronunciation lookup, with G2P for out-of-vocabulary words. */
#ifndef SN_MODEL_PRONOUNCE_H
#define SN_MODEL_PRONOUNCE_H

#include "model/search_resource.h"

/* Normalizes `text` and calls `handler` with `context` for each pronunciation of each word, from
 * the lexicon of `resource` or from G2P. Returns false on failure. */
[[nodiscard]] bool sn_pronounce(const sn_search_resource *resource, const char *text,
                                senone_pronunciation_handler *handler, void *context,
                                senone_error *error);

#endif
