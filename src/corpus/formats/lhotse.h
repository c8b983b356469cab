/* Lhotse manifests: recordings with their supervisions, and cuts. */
#ifndef SN_CORPUS_FORMATS_LHOTSE_H
#define SN_CORPUS_FORMATS_LHOTSE_H

#include "corpus/formats/json_objects.h"

typedef enum {
    SN_LHOTSE_NONE,
    SN_LHOTSE_RECORDINGS,
    SN_LHOTSE_SUPERVISIONS,
    SN_LHOTSE_CUTS
} sn_lhotse_kind;

/* Returns the kind of the manifest at `path`, given its `first_object`, which may be nullptr. */
sn_lhotse_kind sn_lhotse_get_kind(const char *path, const json_t *first_object);
/* Returns the path of the supervisions that belong to `recordings_path`, or nullptr if there are
 * none. */
const char *sn_lhotse_find_supervisions(sn_corpus_reader *reader, const char *recordings_path);
/* Reads the manifest of `kind` from `objects`, with the other file of its pair if it has one. */
void sn_read_lhotse(sn_json_objects *objects, sn_lhotse_kind kind);

#endif
