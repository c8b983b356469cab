/* Locates the bundled English model. */
#ifndef SN_API_BUNDLED_H
#define SN_API_BUNDLED_H

#include <senone/common.h>

/* Writes to `path`, a buffer of `path_size` bytes, $SENONE_MODEL if it is set, else the path of the
 * model built or installed with this library, else the system's. Returns false if there is none. */
[[nodiscard]] bool sn_find_bundled_model(char *path, size_t path_size, senone_error *error);

#endif
