#include "api/handles.h"
#include "recognizer/stream.h"

senone_stream *senone_stream_open(const senone_model *model, uint32_t sample_rate,
                                  const senone_transcribe_options *options, senone_error *error)
{
    const senone_transcribe_options resolved_options =
        options ? *options : senone_transcribe_defaults();
    return sn_stream_open(model->search_resource, "", sample_rate, &resolved_options, error);
}

void senone_stream_close(senone_stream *stream)
{
    sn_stream_close(stream);
}

size_t senone_stream_feed(senone_stream *stream, const float *samples, size_t sample_count)
{
    return sn_stream_feed(stream, samples, sample_count);
}

void senone_stream_flush(senone_stream *stream)
{
    sn_stream_flush(stream);
}

bool senone_stream_next(senone_stream *stream, senone_stream_result *result, senone_error *error)
{
    return sn_stream_get_result(stream, result, error);
}

bool senone_stream_file(const senone_model *model, const char *path,
                        const senone_transcribe_options *options, senone_stream_handler *handler,
                        void *context, senone_error *error)
{
    const senone_transcribe_options resolved_options =
        options ? *options : senone_transcribe_defaults();
    return sn_stream_decode_file(model->search_resource, path, &resolved_options, handler, context,
                                 error);
}
