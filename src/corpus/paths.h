/* Classification of files by extension. */
#ifndef SN_CORPUS_PATHS_H
#define SN_CORPUS_PATHS_H

#include "base/path.h"

/* Returns the static audio extension at `index`, in order of preference, or nullptr past the last.
 */
const char *sn_get_audio_extension(size_t index);
/* Returns true if `path` has the extension of a supported audio format. */
bool sn_path_is_audio(const char *path);
/* Returns true if `path` has the extension of headerless or encrypted audio, which may need an
 * option or a conversion. */
bool sn_path_is_unsupported_media(const char *path);
/* Returns false and sets `error`, with export advice, if `path` has the extension of a spreadsheet
 * or a formatted document. */
[[nodiscard]] bool sn_path_check_not_document(const char *path, senone_error *error);

#endif
