#include "frontend/cepstra.h"

#include "frontend/level_normalizer.h"
#include "frontend/prefilter.h"

#include <string.h>

/* Storage beyond `capacity`; it exceeds the delay of the prefilter. */
enum { FLUSH_SECONDS = 1 };

struct sn_cepstra_reader {
    sn_mfcc *mfcc;
    sn_audio *audio;
    sn_prefilter *prefilter;     /* or nullptr */
    sn_floats *filtered_samples; /* or nullptr */
    bool needs_preview, is_at_end;
    uint64_t total_sample_count;
    size_t capacity;
    float samples[];
};

sn_cepstra_reader *sn_cepstra_reader_open(sn_mfcc *mfcc, const sn_audio_source *source,
                                          bool is_live, senone_error *error)
{
    const uint32_t rate = sn_mfcc_get_config(mfcc)->sample_rate;
    const size_t capacity = (size_t)SN_PREVIEW_SECONDS * rate;
    sn_cepstra_reader *reader =
        malloc(sizeof *reader + (capacity + (size_t)FLUSH_SECONDS * rate) * sizeof(float));
    if (!reader) {
        (void)sn_fail_memory(error);
        return nullptr;
    }
    sn_mfcc_reset(mfcc);
    *reader = (sn_cepstra_reader){.mfcc = mfcc,
                                  .audio = sn_audio_open(source, rate, error),
                                  .needs_preview = !is_live,
                                  .capacity = capacity};
    if (reader->audio)
        return reader;
    free(reader);
    return nullptr;
}

bool sn_cepstra_reader_enable_prefilter(sn_cepstra_reader *reader, sn_floats *filtered_samples,
                                        senone_error *error)
{
    assert(!reader->prefilter && reader->total_sample_count == 0);
    reader->filtered_samples = filtered_samples;
    reader->prefilter =
        sn_prefilter_open(sn_mfcc_get_config(reader->mfcc)->sample_rate, false, error);
    return reader->prefilter != nullptr;
}

/* Like sn_audio_read, through the prefilter if it is enabled. */
static bool read_filtered_samples(sn_cepstra_reader *reader, float *samples, size_t capacity,
                                  size_t *sample_count, senone_error *error)
{
    if (!reader->prefilter)
        return sn_audio_read(reader->audio, samples, capacity, sample_count, error);
    for (*sample_count = 0; *sample_count == 0 && !reader->is_at_end;) {
        size_t read_count = 0;
        if (!sn_audio_read(reader->audio, samples, capacity, &read_count, error))
            return false;
        reader->is_at_end = read_count == 0;
        *sample_count = reader->is_at_end
                            ? sn_prefilter_flush(reader->prefilter, samples)
                            : sn_prefilter_feed(reader->prefilter, samples, read_count);
    }
    return true;
}

/* Fills the buffer completely for a preview, so that the result is independent of chunking. */
static bool read_samples(sn_cepstra_reader *reader, size_t *sample_count, senone_error *error)
{
    size_t read_count = 0;
    *sample_count = 0;
    do {
        if (!read_filtered_samples(reader, reader->samples + *sample_count,
                                   reader->capacity - *sample_count, &read_count, error))
            return false;
        *sample_count += read_count;
    } while (reader->needs_preview && read_count > 0 && *sample_count < reader->capacity);
    if (reader->needs_preview)
        reader->needs_preview = !sn_mfcc_preview(reader->mfcc, reader->samples, *sample_count);
    reader->total_sample_count += *sample_count;
    sn_floats *copy = reader->filtered_samples;
    if (!copy || *sample_count == 0)
        return true;
    if (!SN_RESERVE(*copy, copy->count + *sample_count))
        return sn_fail_memory(error);
    memcpy(copy->items + copy->count, reader->samples, *sample_count * sizeof(float));
    copy->count += *sample_count;
    return true;
}

bool sn_cepstra_reader_read(sn_cepstra_reader *reader, sn_cepstra *cepstra, size_t *added_count,
                            senone_error *error)
{
    const size_t frame_size = sn_mfcc_get_frame_size(reader->mfcc);
    sn_floats *values = &cepstra->values;
    size_t sample_count = 0;
    do {
        if (!read_samples(reader, &sample_count, error))
            return false;
        const size_t frame_count = SN_MAX(sn_mfcc_count_frames(reader->mfcc, sample_count), 1);
        if (!SN_RESERVE(*values, values->count + frame_count * frame_size))
            return sn_fail_memory(error);
        *added_count = sn_mfcc_feed(reader->mfcc, reader->samples, sample_count,
                                    values->items + values->count);
    } while (*added_count == 0 && sample_count > 0);

    values->count += *added_count * frame_size;
    cepstra->frame_count += *added_count;
    cepstra->duration =
        (double)reader->total_sample_count / sn_mfcc_get_config(reader->mfcc)->sample_rate;
    cepstra->fraction_read = sn_audio_get_fraction_read(reader->audio);
    const char *warning = sample_count == 0 ? sn_audio_get_warning(reader->audio) : nullptr;
    if (warning)
        sn_error_set(&cepstra->warning, SENONE_ERROR_FORMAT, "%s", warning);
    return true;
}

void sn_cepstra_reader_close(sn_cepstra_reader *reader)
{
    if (!reader)
        return;
    sn_audio_close(reader->audio);
    sn_prefilter_close(reader->prefilter);
    free(reader);
}

void sn_cepstra_discard_frames(sn_cepstra *cepstra, size_t frame_count)
{
    if (frame_count == 0)
        return;
    assert(frame_count <= cepstra->frame_count);
    sn_floats *values = &cepstra->values;
    const size_t discarded_value_count = values->count / cepstra->frame_count * frame_count;
    values->count -= discarded_value_count;
    cepstra->frame_count -= frame_count;
    memmove(values->items, values->items + discarded_value_count,
            values->count * sizeof *values->items);
}

bool sn_cepstra_read(sn_cepstra *cepstra, sn_mfcc *mfcc, const sn_audio_source *source,
                     senone_error *error)
{
    *cepstra = (sn_cepstra){
        .values = {.items = cepstra->values.items, .capacity = cepstra->values.capacity}};
    sn_cepstra_reader *reader = sn_cepstra_reader_open(mfcc, source, false, error);
    const sn_mfcc_config *config = sn_mfcc_get_config(mfcc);
    assert(sn_mfcc_get_frame_size(mfcc) == config->cepstrum_count);
    SN_AUTO(sn_level_normalizer_free) sn_level_normalizer normalizer = {};
    bool ok = reader && sn_cepstra_reader_enable_prefilter(reader, &normalizer.samples, error);
    for (size_t added_count = 1; ok && added_count > 0;)
        ok = sn_cepstra_reader_read(reader, cepstra, &added_count, error)
             && sn_level_normalizer_update(&normalizer, config, cepstra->values.items,
                                           cepstra->frame_count, added_count == 0, error);
    sn_cepstra_reader_close(reader);
    return ok;
}
