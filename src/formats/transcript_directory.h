/* Finds the transcript files under a directory. */
#ifndef SN_FORMATS_TRANSCRIPT_DIRECTORY_H
#define SN_FORMATS_TRANSCRIPT_DIRECTORY_H

#include "text/text.h"

typedef struct {
    const char *path;
    sn_span stem; /* relative to the directory, without the transcript's extension */
} sn_listed_transcript;

/* Zero-initialize before use, and release with sn_transcript_listing_free. */
typedef struct {
    SN_ARRAY(sn_listed_transcript) files; /* sorted by stem */
    sn_arena arena;
} sn_transcript_listing;

/* Lists the files with a transcript extension under `directory`, recursively, except hidden files
 * and READMEs. Of several with one stem, such as a.txt and a.srt, lists the preferred one. */
[[nodiscard]] bool sn_list_transcripts(sn_transcript_listing *listing, const char *directory,
                                       senone_error *error);
void sn_transcript_listing_free(sn_transcript_listing *listing);

#endif
