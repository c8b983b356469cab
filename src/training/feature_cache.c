/* Computes a training set's cepstra once, and caches them on disk in 16-bit fixed point. */
#include "training/training_set.h"

#include "base/parallel.h"
#include "training/augmentation.h"

#include <xxhash.h>

enum { FIXED_POINT_SCALE = 64, READ_SAMPLES = 1 << 16, RATE_PROBE_COUNT = 25, BATCH_SIZE = 8 };

typedef struct {
    size_t first_value, frame_count;
    sn_cmn_stats cmn_stats[SN_MAX_VARIANTS];
    senone_error failure, warning;
} load_result;

typedef struct {
    sn_mfcc *vtlp_mfcc, *single_warp_mfcc[SN_MAX_VARIANTS];
    sn_floats samples, augmented, cepstra, variant_cepstra;
    SN_ARRAY(int16_t) values;
    load_result results[BATCH_SIZE];
} feature_loader;

typedef struct {
    sn_training_set *training_set;
    const sn_mfcc_config *config;
    const senone_observer *observer;
    feature_loader *loaders;
    sn_cmn_stats *cmn_stats; /* indexed by speaker variant */
} load_job;

uint32_t sn_select_training_sample_rate(const sn_training_set *training_set)
{
    int32_t narrowband_majority = 0; /* narrowband files minus wideband files */
    for (size_t i = 0; i < training_set->utterances.count;
         i += training_set->utterances.count / RATE_PROBE_COUNT + 1) {
        sn_audio *audio =
            sn_audio_open(&training_set->utterances.items[i].corpus_entry->audio, 0, nullptr);
        if (audio)
            narrowband_majority += sn_audio_get_file_rate(audio) < 12000 ? 1 : -1;
        sn_audio_close(audio);
    }
    return narrowband_majority > 0 ? 8000 : 16000;
}

static bool read_samples(feature_loader *loader, const sn_audio_source *source,
                         uint32_t sample_rate, load_result *result)
{
    sn_audio *audio = sn_audio_open(source, sample_rate, &result->failure);
    sn_floats *samples = &loader->samples;
    bool ok = audio != nullptr;
    samples->count = 0;
    for (size_t count = 1; ok && count > 0; samples->count += ok ? count : 0) {
        if (samples->count > (size_t)SN_MAX_TRAINING_FRAMES * (sample_rate / SN_FRAMES_PER_SECOND))
            ok = sn_fail(&result->failure, SENONE_ERROR_LIMIT,
                         "it is longer than the limit of %d s; segment it with `senone align`",
                         SN_MAX_TRAINING_FRAMES / SN_FRAMES_PER_SECOND);
        else
            ok = (SN_RESERVE(*samples, samples->count + READ_SAMPLES)
                  || sn_fail_memory(&result->failure))
                 && sn_audio_read(audio, samples->items + samples->count, READ_SAMPLES, &count,
                                  &result->failure);
    }
    if (ok && sn_audio_get_warning(audio))
        sn_fail(&result->warning, SENONE_ERROR_FORMAT, "%s", sn_audio_get_warning(audio));
    sn_audio_close(audio);
    return ok;
}

/* Appends one variant for each warp factor of `mfcc`, numbered from `variant`. */
static bool append_variants(feature_loader *loader, sn_mfcc *mfcc, const float *samples,
                            uint32_t variant, load_result *result)
{
    const size_t dim = sn_mfcc_get_config(mfcc)->cepstrum_count,
                 frame_size = sn_mfcc_get_frame_size(mfcc);
    sn_mfcc_reset(mfcc);
    const size_t frame_count = result->frame_count =
        sn_mfcc_count_frames(mfcc, loader->samples.count);
    if (!SN_RESERVE(loader->cepstra, frame_count * frame_size)
        || !SN_RESERVE(loader->variant_cepstra, frame_count * dim)
        || !SN_RESERVE(loader->values, loader->values.count + frame_count * frame_size))
        return sn_fail_memory(&result->failure);
    sn_mfcc_preview(mfcc, samples, loader->samples.count);
    sn_mfcc_feed(mfcc, samples, loader->samples.count, loader->cepstra.items);
    for (size_t warp = 0; warp < frame_size / dim; warp++) {
        float *cepstra = loader->variant_cepstra.items;
        for (size_t t = 0; t < frame_count; t++)
            memcpy(cepstra + t * dim, loader->cepstra.items + t * frame_size + warp * dim,
                   dim * sizeof *cepstra);
        sn_cmn_accumulate(&result->cmn_stats[variant + warp], cepstra, frame_count, (uint32_t)dim);
        int16_t *values = loader->values.items + loader->values.count;
        for (size_t i = 0; i < frame_count * dim; i++) { /* the bias makes truncation round */
            const int32_t value = (int32_t)(cepstra[i] * FIXED_POINT_SCALE + 65536.5f) - 65536;
            values[i] = (int16_t)SN_CLAMP(value, INT16_MIN, INT16_MAX);
        }
        loader->values.count += frame_count * dim;
    }
    return true;
}

static bool load_utterance(const load_job *job, feature_loader *loader, size_t index,
                           load_result *result)
{
    const sn_training_set *training_set = job->training_set;
    const sn_training_utterance *utterance = &training_set->utterances.items[index];
    const uint32_t sample_rate = job->config->sample_rate;
    if (!read_samples(loader, &utterance->corpus_entry->audio, sample_rate, result)
        || !append_variants(loader, loader->vtlp_mfcc, loader->samples.items, 0, result))
        return false;
    for (uint32_t variant = training_set->vtlp_variant_count;
         variant < sn_get_variant_count(training_set); variant++) {
        const size_t count = loader->samples.count;
        if (!SN_RESERVE(loader->augmented, count))
            return sn_fail_memory(&result->failure);
        memcpy(loader->augmented.items, loader->samples.items, count * sizeof(float));
        /* The conditions are constant for a speaker variant, as its CMN and fMLLR assume. */
        sn_random condition_random = {(uint64_t)utterance->speaker * SN_MAX_VARIANTS + variant},
                  noise_random = {index << 8 | variant};
        const sn_augmentation_config config = sn_sample_augmentation_config(&condition_random);
        if (!sn_augment_audio(loader->augmented.items, count, sample_rate, &config, &noise_random,
                              &result->failure)
            || !append_variants(loader,
                                loader->single_warp_mfcc[sn_random_below(
                                    &condition_random, training_set->vtlp_variant_count)],
                                loader->augmented.items, variant, result))
            return false;
    }
    return true;
}

static bool load_batch(void *context, size_t batch_index, uint32_t worker_index,
                       senone_error *error)
{
    const load_job *job = context;
    feature_loader *loader = &job->loaders[worker_index];
    loader->values.count = 0;
    for (size_t i = batch_index * BATCH_SIZE;
         i < SN_MIN((batch_index + 1) * BATCH_SIZE, job->training_set->utterances.count); i++) {
        load_result *result = &loader->results[i % BATCH_SIZE];
        *result = (load_result){.first_value = loader->values.count};
        const sn_training_utterance *utterance = &job->training_set->utterances.items[i];
        if (!utterance->drop_reason && !utterance->is_remote
            && !load_utterance(job, loader, i, result)
            && result->failure.status == SENONE_ERROR_MEMORY)
            return sn_fail_memory(error);
    }
    return true;
}

static void add_cmn_stats(sn_cmn_stats *total, const sn_cmn_stats *part)
{
    total->frame_count += part->frame_count;
    for (size_t d = 0; d < SN_MAX_CEPSTRA; d++)
        total->sum[d] += part->sum[d];
}

static bool store_batch(void *context, size_t batch_index, uint32_t worker_index,
                        senone_error *error)
{
    const load_job *job = context;
    sn_training_set *training_set = job->training_set;
    const feature_loader *loader = &job->loaders[worker_index];
    uint64_t offset;
    if (!sn_spill_file_append(training_set->feature_cache, loader->values.items,
                              loader->values.count * sizeof(int16_t), &offset, error))
        return false;
    training_set->audio_hash = XXH3_64bits_withSeed(
        loader->values.items, loader->values.count * sizeof(int16_t), training_set->audio_hash);
    for (size_t i = batch_index * BATCH_SIZE;
         i < SN_MIN((batch_index + 1) * BATCH_SIZE, training_set->utterances.count); i++) {
        const load_result *result = &loader->results[i % BATCH_SIZE];
        sn_training_utterance *utterance = &training_set->utterances.items[i];
        if (utterance->is_remote)
            continue;
        if (result->failure.status != SENONE_OK)
            sn_drop_utterance(training_set, utterance, "%s", result->failure.message);
        else if (utterance->frame_count && result->frame_count != utterance->frame_count)
            sn_drop_utterance(training_set, utterance,
                              "the audio changed from %u to %zu frames after it was aligned",
                              utterance->frame_count, result->frame_count);
        else if (result->frame_count < (size_t)SN_HMM_STATES * utterance->word_count)
            sn_drop_utterance(training_set, utterance,
                              "the audio is too short for its transcript: %zu frames for %u words",
                              result->frame_count, utterance->word_count);
        if (utterance->drop_reason)
            continue;
        if (result->warning.status != SENONE_OK)
            sn_warn(job->observer, "%s", result->warning.message);
        utterance->frame_count = (uint32_t)result->frame_count;
        utterance->cache_offset = offset + result->first_value * sizeof(int16_t);
        for (uint32_t variant = 0; variant < sn_get_variant_count(training_set); variant++)
            add_cmn_stats(
                &job->cmn_stats[sn_get_speaker_variant(training_set, utterance->speaker, variant)
                                - training_set->speaker_variants],
                &result->cmn_stats[variant]);
    }
    return sn_report_progress(
        job->observer, "reading audio",
        (double)(batch_index * BATCH_SIZE) / (double)training_set->utterances.count, error);
}

static bool estimate_cepstral_means(const load_job *job, sn_feature_config *feature_config,
                                    bool update_prior_mean, senone_error *error)
{
    const sn_training_set *training_set = job->training_set;
    const size_t speaker_variant_count = sn_get_speaker_variant_count(training_set);
    sn_cmn_stats global_stats = {};
    for (size_t v = 0; v < speaker_variant_count; v++)
        add_cmn_stats(&global_stats, &job->cmn_stats[v]);
    if (!SN_COMMUNICATOR_ALL_REDUCE(&training_set->communicator, global_stats, error))
        return false;
    if (update_prior_mean)
        sn_cmn_estimate_mean(&global_stats, nullptr, training_set->cepstrum_count,
                             feature_config->prior_mean);
    for (size_t v = 0; v < speaker_variant_count; v++)
        sn_cmn_estimate_mean(&job->cmn_stats[v], feature_config->prior_mean,
                             training_set->cepstrum_count,
                             training_set->speaker_variants[v].cepstral_mean);
    return true;
}

static bool open_loader(const load_job *job, feature_loader *loader, senone_error *error)
{
    static const float warp_factors[SN_VTLP_VARIANT_COUNT] = {1, 1 - 0.06f, 1 + 0.06f};
    bool ok = (loader->vtlp_mfcc = sn_mfcc_open(job->config, warp_factors,
                                                job->training_set->vtlp_variant_count, error));
    for (uint32_t w = 0; ok && job->training_set->augmented_variant_count
                         && w < job->training_set->vtlp_variant_count;
         w++)
        ok = (loader->single_warp_mfcc[w] = sn_mfcc_open(job->config, &warp_factors[w], 1, error));
    return ok;
}

static void close_loader(feature_loader *loader)
{
    sn_mfcc_close(loader->vtlp_mfcc);
    for (size_t w = 0; w < SN_MAX_VARIANTS; w++)
        sn_mfcc_close(loader->single_warp_mfcc[w]);
    SN_FREE_ARRAYS(&loader->samples, &loader->augmented, &loader->cepstra, &loader->variant_cepstra,
                   &loader->values);
}

bool sn_training_set_load_features(sn_training_set *training_set, sn_feature_config *feature_config,
                                   bool update_prior_mean, uint32_t thread_count,
                                   const senone_observer *observer, senone_error *error)
{
    const size_t speaker_variant_count = sn_get_speaker_variant_count(training_set);
    SN_AUTO_ARENA sn_arena scratch = {};
    load_job job = {.training_set = training_set,
                    .config = &feature_config->mfcc,
                    .observer = observer,
                    .loaders = SN_NEW(&scratch, feature_loader, thread_count),
                    .cmn_stats = SN_NEW(&scratch, sn_cmn_stats, speaker_variant_count)};
    if (training_set->feature_cache)
        fclose(training_set->feature_cache);
    training_set->feature_cache = nullptr;
    training_set->cepstrum_count = feature_config->mfcc.cepstrum_count;
    training_set->speaker_variants =
        SN_NEW(&training_set->arena, sn_speaker_variant, speaker_variant_count);
    bool ok = ((!scratch.failed && training_set->speaker_variants) || sn_fail_memory(error))
              && (training_set->feature_cache = sn_spill_file_open(error));
    for (uint32_t w = 0; ok && w < thread_count; w++)
        ok = open_loader(&job, &job.loaders[w], error);
    ok = ok
         && sn_parallel_ordered((training_set->utterances.count + BATCH_SIZE - 1) / BATCH_SIZE,
                                thread_count, load_batch, store_batch, &job, error)
         && estimate_cepstral_means(&job, feature_config, update_prior_mean, error)
         && sn_training_set_synchronize(training_set, error);
    for (uint32_t w = 0; job.loaders && w < thread_count; w++)
        close_loader(&job.loaders[w]);
    return ok;
}

bool sn_training_set_read_cepstra(const sn_training_set *training_set,
                                  const sn_training_utterance *utterance, uint32_t variant,
                                  sn_floats *cepstra, senone_error *error)
{
    int16_t values[16384];
    const size_t value_count = cepstra->count =
        (size_t)utterance->frame_count * training_set->cepstrum_count;
    if (!SN_RESERVE(*cepstra, value_count))
        return sn_fail_memory(error);
    for (size_t read_count = 0; read_count < value_count; read_count += SN_COUNT(values)) {
        const size_t count = SN_MIN(value_count - read_count, SN_COUNT(values));
        if (!sn_spill_file_read(training_set->feature_cache,
                                utterance->cache_offset
                                    + (variant * value_count + read_count) * sizeof *values,
                                values, count * sizeof *values, error))
            return false;
        for (size_t i = 0; i < count; i++)
            cepstra->items[read_count + i] = (float)values[i] * (1.0f / FIXED_POINT_SCALE);
    }
    return true;
}
