/* The result of parsing a transcript: timed, speaker-labelled segments of text without markup. */
#ifndef SN_FORMATS_SEGMENTS_H
#define SN_FORMATS_SEGMENTS_H

#include "text/text.h"

typedef enum {
    SN_TRANSCRIPT_AUTO,
    SN_TRANSCRIPT_PLAIN,      /* one segment for each nonblank line, or each turn in it */
    SN_TRANSCRIPT_LABELS,     /* `start end text` lines of Audacity, HTK and TIMIT */
    SN_TRANSCRIPT_TIMED_TEXT, /* Whisper's `[start --> end] text` lines, and tables */
    SN_TRANSCRIPT_SUBTITLES,  /* SRT, WebVTT and SBV */
    SN_TRANSCRIPT_ASS,        /* SubStation Alpha subtitles */
    SN_TRANSCRIPT_WHISPER_JSON,
    SN_TRANSCRIPT_TEXTGRID,
    SN_TRANSCRIPT_ELAN,
    SN_TRANSCRIPT_CHAT,
    /* A file of one of the following formats names its utterances or recordings. */
    SN_TRANSCRIPT_CTM, /* one segment for each word */
    SN_TRANSCRIPT_STM,
    SN_TRANSCRIPT_TRN,
    SN_TRANSCRIPT_JSON_LINES,
} sn_transcript_format;

/* A span that the format lacks has a length of 0, and a number that it lacks is NaN. */
typedef struct {
    sn_span id;                    /* TRN and JSON Lines */
    sn_span recording, channel;    /* CTM, STM, JSON Lines and tables */
    sn_span speaker;               /* for a tier, its participant or else its name */
    sn_span text;                  /* one line; empty only in STM, TRN and JSON Lines */
    double start, end;             /* in seconds, on the clock of the transcript */
    const float *word_confidences; /* JSON Lines: one for each field of `text`, or nullptr */
    float confidence;              /* CTM */
    bool has_global_speaker;       /* `speaker` denotes the same person in other files */
    size_t line_number;            /* from 1; 0 if unknown */
} sn_text_segment;

/* A recording that an ELAN or CHAT file references. */
typedef struct {
    const char *path;
    double time_origin; /* the time in the recording, in seconds, of the transcript's time 0 */
} sn_media_reference;

/* Zero-initialize before use, and release with sn_parsed_transcript_free. */
typedef struct {
    sn_transcript_format format;
    SN_ARRAY(sn_text_segment) segments; /* in file order; tiers are merged by start time */
    SN_ARRAY(sn_media_reference) media;
    const char *warning;       /* names the skipped tiers, without the path; nullptr if none */
    bool lacks_utterance_tier; /* it has at most word tiers, so it is probably an alignment */
    sn_chars source;           /* the contents of the file, if sn_read_transcript read it */
    sn_arena arena;
} sn_parsed_transcript;

/* Zero-initialize for the defaults. */
typedef struct {
    sn_transcript_format format;
    const char *encoding;   /* nullptr for UTF-8 */
    const char *tiers;      /* comma-separated tier names or CHAT speakers; nullptr for automatic */
    bool keep_alternatives; /* CTM: emit "{", "/" and "}" rows, instead of only the first branch */
    bool is_verbatim;       /* plain text: retain speaker labels and timestamps */
} sn_transcript_options;

/* Returns true if a file of `format` may hold several utterances or recordings, each named. */
static inline bool sn_transcript_format_has_ids(sn_transcript_format format)
{
    return format >= SN_TRANSCRIPT_CTM;
}

/* Releases the storage of `transcript` and zeroes it. */
void sn_parsed_transcript_free(sn_parsed_transcript *transcript);

#endif
