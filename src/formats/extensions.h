/* The file name extensions of transcripts. */
#ifndef SN_FORMATS_EXTENSIONS_H
#define SN_FORMATS_EXTENSIONS_H

#include "formats/segments.h"

typedef struct {
    sn_transcript_format format; /* AUTO if the extension is not that of a transcript */
    uint32_t rank;               /* of several files with one stem, the lowest rank is preferred */
    size_t stem_length;          /* of the path without the extension and any .gz or .xz */
} sn_transcript_extension;

/* Classifies the extension of `path`, ignoring ASCII case. */
sn_transcript_extension sn_get_transcript_extension(const char *path);

#endif
