#include "formats/segments.h"

void sn_parsed_transcript_free(sn_parsed_transcript *transcript)
{
    SN_FREE_ARRAYS(&transcript->segments, &transcript->media, &transcript->source);
    sn_arena_free(&transcript->arena);
    *transcript = (sn_parsed_transcript){};
}
