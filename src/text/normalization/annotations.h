/* Detection of non-speech annotations, such as [laughter]. */
#ifndef SN_TEXT_NORMALIZATION_ANNOTATIONS_H
#define SN_TEXT_NORMALIZATION_ANNOTATIONS_H

#include "text/text.h"

/* Returns the length in bytes of the annotation that starts at `offset` in `text`, or 0 if none. */
size_t sn_get_annotation_length(sn_span text, size_t offset);

#endif
