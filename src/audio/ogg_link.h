/* Finds the links of a chained Ogg file (RFC 3533), since libsndfile decodes only one. */
#ifndef SN_AUDIO_OGG_LINK_H
#define SN_AUDIO_OGG_LINK_H

#include "audio/byte_reader.h"

typedef struct {
    int64_t end;         /* the offset of the next link, or the file's size */
    bool is_complete;    /* its last page is whole and has the end-of-stream flag */
    bool is_multiplexed; /* it has several logical streams, as video does */
} sn_ogg_link;

/* Returns the extent of the link at offset `start` of the seekable `input`. Takes logarithmic time,
 * because a corpus opens a long recording once for each of its segments. */
sn_ogg_link sn_ogg_link_find(sn_byte_reader *input, int64_t start);

#endif
