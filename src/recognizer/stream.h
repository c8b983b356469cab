/* Streaming recognition. Feeding only computes cepstra, into a preallocated buffer; endpointing and
 * search run when a result is requested. */
#ifndef SN_RECOGNIZER_STREAM_H
#define SN_RECOGNIZER_STREAM_H

#include "model/search_resource.h"

#include <senone/transcribe.h>

typedef struct senone_stream sn_stream;

/* Creates a stream for audio at `sample_rate` Hz, whose transcripts have the id `id`. `resource`
 * and `id` must outlive it. Returns a stream to release with sn_stream_close, or nullptr on
 * failure. */
[[nodiscard]] sn_stream *sn_stream_open(const sn_search_resource *resource, const char *id,
                                        uint32_t sample_rate,
                                        const senone_transcribe_options *options,
                                        senone_error *error);
/* Releases `stream`, which may be nullptr. */
void sn_stream_close(sn_stream *stream);
/* Implements senone_stream_feed. */
size_t sn_stream_feed(sn_stream *stream, const float *samples, size_t sample_count);
/* Implements senone_stream_flush. */
void sn_stream_flush(sn_stream *stream);
/* Implements senone_stream_next. */
[[nodiscard]] bool sn_stream_get_result(sn_stream *stream, senone_stream_result *result,
                                        senone_error *error);

/* Implements senone_stream_file. `options` must not be nullptr. */
[[nodiscard]] bool sn_stream_decode_file(const sn_search_resource *resource, const char *path,
                                         const senone_transcribe_options *options,
                                         senone_stream_handler *handler, void *context,
                                         senone_error *error);

#endif
