/* Results of recognition and alignment. Times are in seconds, and text is UTF-8. */
#ifndef SENONE_TRANSCRIPT_H
#define SENONE_TRANSCRIPT_H

#include <senone/common.h>

typedef struct {
    const char *phone;
    double start, end;
} senone_phone;

typedef enum {
    SENONE_WORD_SPOKEN,
    SENONE_WORD_UNSPOKEN, /* alignment: in the text but not found in the audio */
    SENONE_WORD_UNWRITTEN /* alignment: untranscribed speech; `word` is empty */
} senone_word_kind;

typedef struct {
    const char *word;
    double start, end;
    float confidence; /* estimated probability that the word is correct */
    senone_word_kind kind;
    const senone_phone *phones; /* alignment only */
    size_t phone_count;
} senone_word;

typedef struct {
    const char *text;
    double score; /* log probability relative to the best alternative */
} senone_alternative;

typedef struct {
    const char *id;
    const char *text;
    double duration;          /* of the audio */
    const senone_word *words; /* by start time; merged channels are ordered turn by turn */
    size_t word_count;
    const senone_alternative *alternatives; /* best first */
    size_t alternative_count;
    /* The recording that this is a time range or a channel of; NULL if `id` names the recording. */
    const char *recording;
    /* The label of the one channel that was used, such as "2" or "B"; NULL for mono audio, for a
     * downmix, and if the words come from several channels. */
    const char *channel;
    const char *speaker; /* NULL if unlabelled */
    double start;        /* on the recording's clock; word and phone times are relative to it */
    /* The 1-based channel of each word if the recording's channels have different speech, and
     * otherwise NULL. */
    const uint32_t *word_channels;
} senone_transcript;

#endif
