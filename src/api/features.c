#include <senone/features.h>

#include "frontend/cepstra.h"
#include "frontend/deltas.h"
#include "text/text.h"

#include <errno.h>
#include <math.h>

static constexpr size_t BATCH_FRAMES = 512;
static constexpr size_t MAX_WIDTH = 3 * SN_MAX_CEPSTRA;

struct senone_features {
    senone_features_options options;
    sn_mfcc *mfcc;
    sn_cepstra_reader *reader;
    sn_cepstra cepstra;
    size_t emitted_frame_count; /* frames of `cepstra` already returned */
    uint32_t cepstrum_count;
    bool is_at_end;
    float delta_features[(BATCH_FRAMES + 2 * SN_DELTA_CONTEXT_FRAMES) * MAX_WIDTH];
};

senone_features_options senone_features_defaults(void)
{
    return (senone_features_options){.sample_rate = 16000};
}

senone_features *senone_features_open(const char *path, const senone_features_options *options,
                                      senone_error *error)
{
    senone_features *features = calloc(1, sizeof *features);
    if (!features) {
        (void)sn_fail_memory(error);
        return nullptr;
    }
    features->options = options ? *options : senone_features_defaults();
    const sn_mfcc_config config = sn_mfcc_get_default_config(features->options.sample_rate);
    const sn_audio_source source = {
        .path = path, .channel = features->options.channel, .raw_rate = features->options.raw_rate};
    features->cepstrum_count = config.cepstrum_count;
    features->mfcc = sn_mfcc_open(&config, nullptr, 0, error);
    if (features->mfcc)
        features->reader = sn_cepstra_reader_open(features->mfcc, &source, false, error);
    if (features->reader)
        return features;
    senone_features_close(features);
    return nullptr;
}

uint32_t senone_features_width(const senone_features *features)
{
    return features->cepstrum_count * (features->options.deltas ? 3 : 1);
}

static void subtract_mean(sn_cepstra *cepstra, uint32_t cepstrum_count)
{
    double sums[SN_MAX_CEPSTRA] = {};
    float *values = cepstra->values.items;
    for (size_t t = 0; t < cepstra->frame_count; t++)
        for (uint32_t d = 0; d < cepstrum_count; d++)
            sums[d] += values[t * cepstrum_count + d];
    for (size_t t = 0; t < cepstra->frame_count; t++)
        for (uint32_t d = 0; d < cepstrum_count; d++)
            values[t * cepstrum_count + d] -= (float)(sums[d] / (double)cepstra->frame_count);
}

/* Reads until an unreturned frame has `context_frames` frames of right context, retaining as many
 * on the left. With CMN, reads the whole file. */
static bool read_ahead(senone_features *features, size_t context_frames, senone_error *error)
{
    sn_cepstra *cepstra = &features->cepstra;
    const bool read_whole_file = features->options.subtract_mean;
    while (!features->is_at_end
           && (read_whole_file
               || cepstra->frame_count <= features->emitted_frame_count + context_frames)) {
        const size_t dropped_count =
            features->emitted_frame_count - SN_MIN(features->emitted_frame_count, context_frames);
        sn_cepstra_discard_frames(cepstra, dropped_count);
        features->emitted_frame_count -= dropped_count;
        size_t added_count;
        if (!sn_cepstra_reader_read(features->reader, cepstra, &added_count, error))
            return false;
        features->is_at_end = added_count == 0;
        if (features->is_at_end && read_whole_file)
            subtract_mean(cepstra, features->cepstrum_count);
    }
    return true;
}

bool senone_features_next(senone_features *features, const float **values, size_t *frame_count,
                          senone_error *error)
{
    const size_t context_frames = features->options.deltas ? SN_DELTA_CONTEXT_FRAMES : 0;
    if (!read_ahead(features, context_frames, error))
        return false;
    const sn_cepstra *cepstra = &features->cepstra;
    const size_t first_frame = features->emitted_frame_count,
                 cepstrum_count = features->cepstrum_count;
    *frame_count =
        SN_MIN(cepstra->frame_count - first_frame - (features->is_at_end ? 0 : context_frames),
               BATCH_FRAMES);
    *values = cepstra->values.items + first_frame * cepstrum_count;
    features->emitted_frame_count += *frame_count;
    if (features->options.deltas) {
        const size_t left_context = SN_MIN(first_frame, context_frames);
        const size_t right_context =
            SN_MIN(cepstra->frame_count - features->emitted_frame_count, context_frames);
        sn_add_deltas(*values - left_context * cepstrum_count,
                      left_context + *frame_count + right_context, features->cepstrum_count,
                      features->delta_features);
        *values = features->delta_features + left_context * 3 * cepstrum_count;
    }
    return true;
}

const char *senone_features_warning(const senone_features *features)
{
    const senone_error *warning = &features->cepstra.warning;
    return warning->status == SENONE_OK ? nullptr : warning->message;
}

void senone_features_close(senone_features *features)
{
    if (!features)
        return;
    sn_cepstra_reader_close(features->reader);
    sn_mfcc_close(features->mfcc);
    SN_FREE_ARRAYS(&features->cepstra.values);
    free(features);
}

/* Equivalent to sn_format_number with three decimals, but without branches on the sign or length,
 * whose mispredictions cost a tenth of the command's time. Returns the new end of the text. */
static char *append_number(char *end, float value)
{
    const double scaled = fabs((double)value) * 1000 + 0.5;
    if (!(scaled < 1e6))
        return end + strlen(sn_format_number(end, value, 3));
    const uint32_t integer_part = (uint32_t)scaled / 1000, fraction_part = (uint32_t)scaled % 1000;
    *end = '-';
    end += (value < 0) & (scaled >= 1);
    *end = (char)('0' + integer_part / 100);
    end += integer_part >= 100;
    *end = (char)('0' + integer_part / 10 % 10);
    end += integer_part >= 10;
    *end++ = (char)('0' + integer_part % 10);
    *end++ = '.';
    *end++ = (char)('0' + fraction_part / 100);
    *end++ = (char)('0' + fraction_part / 10 % 10);
    *end++ = (char)('0' + fraction_part % 10);
    return end;
}

static void write_row(const float *row, uint32_t width, const char *label, FILE *stream)
{
    char line[MAX_WIDTH * SN_NUMBER_SIZE], *end = line;
    for (uint32_t i = 0; i < width; i++) {
        end = append_number(end, row[i]);
        *end++ = i + 1 < width ? ' ' : '\n';
    }
    if (label) {
        fputs(label, stream);
        fputc('\t', stream);
    }
    fwrite(line, 1, (size_t)(end - line), stream);
}

bool senone_features_write(senone_features *features, senone_features_format format,
                           const char *label, FILE *stream, senone_error *error)
{
    const uint32_t width = senone_features_width(features);
    const float *values;
    for (size_t frame_count = 1; frame_count > 0;) {
        if (!senone_features_next(features, &values, &frame_count, error))
            return false;
        if (format == SENONE_FEATURES_BINARY)
            fwrite(values, width * sizeof *values, frame_count, stream);
        else
            for (size_t t = 0; t < frame_count; t++)
                write_row(values + t * width, width, label, stream);
        if (ferror(stream))
            return sn_fail(error, SENONE_ERROR_IO, "cannot write the features: %s",
                           strerror(errno));
    }
    return true;
}
