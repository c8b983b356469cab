/* Speech to text.
 *
 *     senone_model *model = senone_model_open(NULL, NULL, &error);
 *     senone_decoder *decoder = model ? senone_decoder_open(model, NULL, &error) : NULL;
 *     const senone_transcript *transcript =
 *         decoder ? senone_transcribe_file(decoder, "talk.mp3", &error) : NULL;
 *     puts(transcript ? transcript->text : error.message);
 *     senone_decoder_close(decoder);
 *     senone_model_close(model);
 *
 * A decoder or stream must be used by one thread at a time. Any number of them may share a model,
 * which must outlive them. */
#ifndef SENONE_TRANSCRIBE_H
#define SENONE_TRANSCRIBE_H

#include <senone/model.h>
#include <senone/team.h>
#include <senone/transcript.h>

enum { SENONE_MAX_NBEST = 1000, SENONE_MIN_BEAM = 6, SENONE_MAX_BEAM = 20 };

typedef struct {
    bool fast;                      /* one pass, without speaker adaptation */
    double beam;                    /* in LM-scale nats; NAN for the default */
    double lm_weight, word_penalty; /* NAN for the model's values */
    uint32_t nbest;                 /* maximum number of alternatives; 0 for none */
    double pause;      /* seconds of silence, 0.1 to 10, that end an utterance in a stream */
    double strictness; /* nats added to the threshold for accepting a grammar's sentence */
    uint32_t channel;  /* of files, 1-based; 0 decodes each distinct source separately */
    uint32_t raw_rate; /* if nonzero, files are raw 16-bit little-endian mono at this rate */
    uint32_t threads;  /* thread count; 0 for all available CPUs; results do not depend on it */
    senone_observer observer; /* receives warnings about non-fatal corruption of the audio */
} senone_transcribe_options;

/* Returns the default options, which the functions below use when `options` is NULL. */
SENONE_API senone_transcribe_options senone_transcribe_defaults(void);

/* Whole recordings, of any length */

typedef struct senone_decoder senone_decoder;

/* Creates a decoder for `model` with a copy of `options`. Returns a decoder to release with
 * senone_decoder_close, or NULL on failure. */
SENONE_API senone_decoder *senone_decoder_open(const senone_model *model,
                                               const senone_transcribe_options *options,
                                               senone_error *error);
/* Releases `decoder`, which may be NULL, and its last transcript. */
SENONE_API void senone_decoder_close(senone_decoder *decoder);

/* Transcribes the audio file `path` ("-" is standard input). Returns a transcript that `decoder`
 * owns and that is valid until its next call, or NULL on failure. No state carries over between
 * calls. */
SENONE_API const senone_transcript *senone_transcribe_file(senone_decoder *decoder,
                                                           const char *path, senone_error *error);
/* As senone_transcribe_file, for `sample_count` mono `samples` at `sample_rate` Hz, with full
 * scale at 1. */
SENONE_API const senone_transcript *
senone_transcribe_samples(senone_decoder *decoder, const float *samples, size_t sample_count,
                          uint32_t sample_rate, senone_error *error);

/* Many recordings */

typedef struct senone_batch senone_batch;

/* Lists the recordings in the `path_count` `paths`: audio files ("-" is standard input),
 * directories and corpora. `encoding` is that of the manifests, or NULL for UTF-8. An invalid input
 * is reported later, to the receiver. Returns a batch to release with senone_batch_close, or NULL
 * on failure. */
SENONE_API senone_batch *senone_batch_open(const char *const *paths, size_t path_count,
                                           const char *encoding, senone_error *error);
/* Releases `batch`, which may be NULL. */
SENONE_API void senone_batch_close(senone_batch *batch);
/* Returns the number of recordings in `batch`. */
SENONE_API size_t senone_batch_size(const senone_batch *batch);
/* Returns true if the only input of `batch` was an audio file. */
SENONE_API bool senone_batch_is_one_file(const senone_batch *batch);
/* Returns the path of input file `index` (the recordings, then the manifests), or NULL if out of
 * range. `batch` owns the string. */
SENONE_API const char *senone_batch_file(const senone_batch *batch, size_t index);

/* Calls come in input order and never overlap, but may come from any of the decoder's threads. */
typedef struct {
    /* `transcript` is valid during the call. To cancel the job, set `error` and return false. */
    bool (*transcript)(void *context, const senone_transcript *transcript, senone_error *error);
    /* Reports an unreadable input; the job continues. May be NULL. */
    void (*failure)(void *context, const senone_error *cause);
    void *context;
} senone_receiver;

/* Transcribes `batch` with `decoder` and passes each result to `receiver`. Recordings with the same
 * speaker label are adapted together. Returns false if the job as a whole fails or is cancelled. */
SENONE_API bool senone_transcribe_batch(senone_decoder *decoder, const senone_batch *batch,
                                        const senone_receiver *receiver, senone_error *error);
/* As senone_transcribe_batch, with the speakers partitioned among the ranks of `communicator`. Only
 * rank 0's receiver is called, after all ranks have finished. */
SENONE_API bool senone_transcribe_batch_divided(senone_decoder *decoder, const senone_batch *batch,
                                                const senone_team *communicator,
                                                const senone_receiver *receiver,
                                                senone_error *error);

/* Live audio: feed samples, then call senone_stream_next until it has no result.
 *
 * Utterances are endpointed at silences, and their times are relative to the stream's first sample.
 * Final results do not depend on the chunk sizes. */

typedef struct senone_stream senone_stream;

typedef struct {
    const senone_transcript *transcript; /* NULL when the buffered audio yields no further result */
    /* If false, the transcript is a partial hypothesis, which may change, with confidences of 0. A
     * final transcript is empty only when it retracts partial hypotheses. */
    bool final;
} senone_stream_result;

/* Creates a stream for `model` and audio at `sample_rate` Hz, with a copy of `options`. Returns a
 * stream to release with senone_stream_close, or NULL on failure. */
SENONE_API senone_stream *senone_stream_open(const senone_model *model, uint32_t sample_rate,
                                             const senone_transcribe_options *options,
                                             senone_error *error);
/* Releases `stream`, which may be NULL, and its last result. */
SENONE_API void senone_stream_close(senone_stream *stream);
/* Buffers `sample_count` mono `samples`, with full scale at 1, in `stream`. Never allocates or
 * searches. Returns the number of samples consumed: all of them, unless 20 seconds or more are
 * pending for senone_stream_next. */
SENONE_API size_t senone_stream_feed(senone_stream *stream, const float *samples,
                                     size_t sample_count);
/* Forces an endpoint after the audio fed so far, at the end of the input or on a push-to-talk
 * release. `stream` may be fed again. */
SENONE_API void senone_stream_flush(senone_stream *stream);
/* Decodes the pending audio up to the next result, and stores that in `result`. `stream` owns the
 * transcript, which is valid until the next call of this function. Returns false on failure. */
SENONE_API bool senone_stream_next(senone_stream *stream, senone_stream_result *result,
                                   senone_error *error);

/* `result` is valid during the call. To cancel the job, set `error` and return false. */
typedef bool senone_stream_handler(void *context, const senone_stream_result *result,
                                   senone_error *error);

/* Streams the file or pipe `path` ("-" is standard input) through `model` as its audio arrives, and
 * calls `handler` with `context` and each result. Returns false on failure or cancellation. */
SENONE_API bool senone_stream_file(const senone_model *model, const char *path,
                                   const senone_transcribe_options *options,
                                   senone_stream_handler *handler, void *context,
                                   senone_error *error);

#endif
