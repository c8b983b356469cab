/* Writing transcripts as text, NIST formats, JSON, subtitles and Praat TextGrids. */
#ifndef SENONE_FORMATS_H
#define SENONE_FORMATS_H

#include <senone/transcript.h>

typedef enum {
    SENONE_FORMAT_TEXT,
    SENONE_FORMAT_TRN,
    SENONE_FORMAT_CTM,
    SENONE_FORMAT_JSON,
    /* A file in one of the following formats holds a single recording. */
    SENONE_FORMAT_SRT,
    SENONE_FORMAT_VTT,
    SENONE_FORMAT_TEXTGRID
} senone_format;

/* Parses `name` into `*format`. Returns false unless it is "text", "trn", "ctm", "json", "srt",
 * "vtt" or "textgrid", ignoring case. */
SENONE_API bool senone_format_from_name(const char *name, senone_format *format,
                                        senone_error *error);
/* Returns the format for the extension of `path` before any .gz or .xz, or `fallback` if it is
 * unknown or `path` is NULL.
 */
SENONE_API senone_format senone_format_from_path(const char *path, senone_format fallback);
/* Returns the extension of `format` with its dot, as a static string; "" if `format` is invalid. */
SENONE_API const char *senone_format_extension(senone_format format);
/* Returns true if `path` is an existing file with an audio or video extension, which no output
 * should replace. */
SENONE_API bool senone_path_is_recording(const char *path);
/* Returns false, with SENONE_ERROR_ARGUMENT, if `path` is a user's transcript: a non-empty file
 * with a transcript's extension and the base name of a recording in the same directory, for which
 * senone_output_is_unmodified is false. */
SENONE_API bool senone_output_check_not_transcript(const char *path, senone_error *error);

/* Writes `transcript` to `stream` in `format`. `with_id` selects `id words...` over the words
 * alone, in the text format only. Returns false on failure, but the caller checks `stream` for
 * write errors. */
SENONE_API bool senone_transcript_write(const senone_transcript *transcript, senone_format format,
                                        bool with_id, FILE *stream, senone_error *error);

/* Writes a sequence of transcripts to a file, a directory or standard output. Each file is renamed
 * to its path only when complete. */
typedef struct senone_sink senone_sink;

typedef struct {
    senone_format format;
    /* NULL or "-" is standard output. A directory receives one file per id. The path is treated as
     * a directory if it is one, ends in a slash, or is to hold several recordings as subtitles or
     * TextGrids. */
    const char *path;
    /* There are multiple recordings. If false, the transcripts are successive parts of one. */
    bool several;
    bool with_id; /* text lines begin with the id even for a single recording */
} senone_sink_options;

/* Returns the default options: plain text for one recording, on standard output. */
SENONE_API senone_sink_options senone_sink_defaults(void);
/* Returns a sink for `options`, to release with senone_sink_commit or senone_sink_discard, or NULL
 * on failure: SENONE_ERROR_ARGUMENT if a directory is required and no path is given. */
SENONE_API senone_sink *senone_sink_open(const senone_sink_options *options, senone_error *error);
/* Registers the path `input` as a file that `sink` must not replace. Returns false if it is the
 * sink's single output file. In a directory, Senone's own unmodified output is still replaced. */
SENONE_API bool senone_sink_protect(senone_sink *sink, const char *input, senone_error *error);
/* Calls senone_sink_protect for the JSGF file `grammar`, which may be NULL, and for every file that
 * it imports. Returns false on failure. */
SENONE_API bool senone_sink_protect_grammar(senone_sink *sink, const char *grammar,
                                            senone_error *error);
/* Lets `sink` replace files that fail senone_output_check_not_transcript. By default, writing to
 * such a file fails. */
SENONE_API void senone_sink_allow_overwrite(senone_sink *sink);
/* Writes `transcript` to `sink` and flushes, so that a pipe's reader receives it immediately.
 * Returns false on failure, after which the sink remains usable. */
SENONE_API bool senone_sink_write(senone_sink *sink, const senone_transcript *transcript,
                                  senone_error *error);
/* Completes the output and releases `sink`, even on failure. If nothing was written, an existing
 * file is left unchanged. Returns false on failure. */
SENONE_API bool senone_sink_commit(senone_sink *sink, senone_error *error);
/* Releases `sink`, which may be NULL, and leaves an existing output file unchanged. Files already
 * completed in a directory remain. */
SENONE_API void senone_sink_discard(senone_sink *sink);

#endif
