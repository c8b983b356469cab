/* The inline markup of subtitles: tags, override codes and character references. */
#ifndef SN_FORMATS_READERS_CUE_MARKUP_H
#define SN_FORMATS_READERS_CUE_MARKUP_H

#include "formats/readers/parser.h"

/* Appends a segment for each voice in the line `cue->text`, without markup and with the other
 * members of `cue`. A voice tag updates `cue->speaker`. `buffer` is scratch storage. */
void sn_add_cue_line(sn_transcript_parser *parser, sn_text_segment *cue, sn_chars *buffer);

#endif
