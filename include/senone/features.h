/* MFCC features of audio files at 100 frames per second, as the recognizer computes them. */
#ifndef SENONE_FEATURES_H
#define SENONE_FEATURES_H

#include <senone/common.h>

typedef struct {
    uint32_t sample_rate; /* in Hz, a multiple of 100; the audio is resampled to it */
    uint32_t channel;     /* 1-based; 0 downmixes all channels */
    uint32_t raw_rate;    /* if nonzero, the input is raw 16-bit little-endian mono at this rate */
    bool deltas;          /* append deltas and delta-deltas to the 13 cepstra */
    bool subtract_mean;   /* per-recording CMN, which holds all the cepstra in memory */
} senone_features_options;

/* Returns the default options: 16 kHz, without deltas or CMN. */
SENONE_API senone_features_options senone_features_defaults(void);

/* Reads the frames of one recording in order. */
typedef struct senone_features senone_features;

/* Opens the audio file `path` ("-" is standard input). `options` is NULL for the defaults. Returns
 * a reader to release with senone_features_close, or NULL on failure. */
SENONE_API senone_features *
senone_features_open(const char *path, const senone_features_options *options, senone_error *error);
/* Returns the number of values in a frame of `features`: 13, or 39 with deltas. */
SENONE_API uint32_t senone_features_width(const senone_features *features);
/* Sets `*values` to the next `*frame_count` frames, which `features` owns and which are valid until
 * its next call. `*frame_count` is 0 only at the end of the input. Returns false on failure. */
SENONE_API bool senone_features_next(senone_features *features, const float **values,
                                     size_t *frame_count, senone_error *error);
/* After the end of the input, returns a one-line description of non-fatal corruption, such as
 * truncation, or NULL if there was none. `features` owns the string. */
SENONE_API const char *senone_features_warning(const senone_features *features);
/* Releases `features`, which may be NULL. */
SENONE_API void senone_features_close(senone_features *features);

typedef enum {
    SENONE_FEATURES_TEXT,  /* a line for each frame */
    SENONE_FEATURES_BINARY /* raw 32-bit floats in native byte order */
} senone_features_format;

/* Writes the remaining frames of `features` to `stream` in `format`. Unless NULL, `label` is the
 * first column of each text line. Returns false on a read or write error. */
SENONE_API bool senone_features_write(senone_features *features, senone_features_format format,
                                      const char *label, FILE *stream, senone_error *error);

#endif
