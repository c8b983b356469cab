#include "training/neural/sampler.h"

#include "training/neural/filterbank.h"

/* In 10 ms frames. The input layer reads one output frame beyond each end of the chunk. */
enum {
    CHUNK_SPAN = SN_CHUNK_FRAMES * SN_SUBSAMPLING,
    INPUT_FRAMES = CHUNK_SPAN + 2 * SN_SUBSAMPLING
};

/* Bounds on the natural logs of the tempo and of the frequency warp. */
static constexpr double max_log_tempo = 0.15;
static constexpr double max_log_warp = 0.12;
/* How often a chunk is normalized by its utterance's mean, as a file without a speaker label is. */
static constexpr double utterance_mean_probability = 0.4;

bool sn_sampler_select_utterances(sn_sampler *sampler)
{
    uint64_t frame_count = 0;
    sampler->ring.count = 0;
    for (size_t i = 0; i < sampler->training_set->utterances.count; i++) {
        const sn_training_utterance *utterance = &sampler->training_set->utterances.items[i];
        if (utterance->drop_reason || utterance->is_held_out || !utterance->alignment.phones.count)
            continue;
        frame_count += utterance->frame_count;
        if (!SN_PUSH(sampler->ring,
                     (sn_ring_entry){.utterance = utterance, .end_frame = frame_count}))
            return false;
    }
    return true;
}

static bool are_coprime(uint64_t left, uint64_t right)
{
    while (right) {
        const uint64_t remainder = left % right;
        left = right;
        right = remainder;
    }
    return left == 1;
}

/* Consecutive chunks are about the golden ratio of the ring apart, so a batch spans the speakers.
 */
static uint64_t choose_first_frame(uint64_t ring_frames, uint64_t chunk_index)
{
    const uint64_t chunk_count = (ring_frames + CHUNK_SPAN - 1) / CHUNK_SPAN;
    sn_random epoch = {.state = ~(chunk_index / chunk_count)};
    uint64_t stride = (uint64_t)((double)chunk_count * (0.61 + 0.016 * sn_random_uniform(&epoch)));
    while (!are_coprime(stride, chunk_count))
        stride++;
    return (sn_random_next(&epoch) % ring_frames
            + chunk_index % chunk_count * stride % chunk_count * CHUNK_SPAN)
           % ring_frames;
}

static size_t find_ring_entry(const sn_sampler *sampler, uint64_t frame)
{
    size_t low = 0, high = sampler->ring.count - 1;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (sampler->ring.items[middle].end_frame <= frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Appends the units of an utterance that starts `origin` source frames after the chunk's first
 * input frame. A unit that would share its first frame with its predecessor is delayed. */
static void append_units(const sn_unit_graph *graph, const sn_alignment *alignment, int64_t origin,
                         double tempo, sn_supervision *supervision)
{
    for (size_t p = 0; p < alignment->phones.count; p++) {
        const sn_aligned_phone *phone = &alignment->phones.items[p];
        int32_t first_frame = (int32_t)lround((double)origin / tempo / SN_SUBSAMPLING) - 1;
        origin += sn_count_phone_frames(phone);
        if (first_frame <= 0)
            supervision->unit_count = 0;
        else if (supervision->unit_count > 0)
            first_frame =
                SN_MAX(first_frame, supervision->first_frames[supervision->unit_count - 1] + 1);
        if (first_frame >= SN_CHUNK_FRAMES)
            return;
        supervision->first_frames[supervision->unit_count] = first_frame;
        supervision->units[supervision->unit_count++] = sn_index_map_find(
            &graph->unit_indices, sn_get_unit_key(phone->phone_instance.triphone));
    }
}

bool sn_sampler_make_chunk(const sn_sampler *sampler, uint64_t chunk_index, sn_floats *cepstra,
                           float *inputs, sn_supervision *supervision, senone_error *error)
{
    const sn_training_set *training_set = sampler->training_set;
    const uint32_t dim = training_set->cepstrum_count;
    sn_random random = {.state = chunk_index << 16 | training_set->communicator.rank};
    const double tempo = exp(max_log_tempo * (2 * sn_random_uniform(&random) - 1));
    const double warp_factor = exp(max_log_warp * (2 * sn_random_uniform(&random) - 1));
    const uint32_t variant = sn_random_below(&random, sn_get_variant_count(training_set));
    const bool uses_utterance_mean = sn_random_uniform(&random) < utterance_mean_probability;

    const uint64_t first_frame =
        choose_first_frame(sampler->ring.items[sampler->ring.count - 1].end_frame, chunk_index);
    size_t entry = find_ring_entry(sampler, first_frame);
    int64_t origin =
        (int64_t)(entry ? sampler->ring.items[entry - 1].end_frame : 0) - (int64_t)first_frame;
    float normalized[INPUT_FRAMES][SN_MAX_CEPSTRA];
    supervision->unit_count = 0;
    for (size_t t = 0; t < INPUT_FRAMES; entry = (entry + 1) % sampler->ring.count) {
        const sn_training_utterance *utterance = sampler->ring.items[entry].utterance;
        if (!sn_training_set_read_cepstra(training_set, utterance, variant, cepstra, error))
            return false;
        float mean[SN_MAX_CEPSTRA];
        memcpy(mean,
               sn_get_speaker_variant(training_set, utterance->speaker, variant)->cepstral_mean,
               sizeof mean);
        if (uses_utterance_mean) {
            sn_cmn_stats stats = {};
            sn_cmn_accumulate(&stats, cepstra->items, utterance->frame_count, dim);
            sn_cmn_estimate_mean(&stats, mean, dim, mean);
        }
        for (int64_t source;
             t < INPUT_FRAMES
             && (source = (int64_t)(((double)t + 0.5) * tempo) - origin) < utterance->frame_count;
             t++)
            for (uint32_t d = 0; d < dim; d++)
                normalized[t][d] = cepstra->items[source * dim + d] - mean[d];
        append_units(sampler->graph, &utterance->alignment, origin, tempo, supervision);
        origin += utterance->frame_count;
    }

    float matrix[SN_MAX_CEPSTRA][SN_FEATURE_STRIDE], bands[INPUT_FRAMES][SN_FEATURE_STRIDE] = {};
    sn_filterbank_compute_matrix(sampler->mfcc, warp_factor, matrix);
    sn_get_matrix_kernels()->multiply_add(
        (sn_matrix_view){(const float *)normalized, SN_MAX_CEPSTRA, 1}, (const float *)matrix,
        (float *)bands, INPUT_FRAMES, dim, SN_NETWORK_BANDS);
    sn_filterbank_augment(bands, INPUT_FRAMES, &random);
    for (size_t t = 0; t < SN_CHUNK_FRAMES; t++, inputs += SN_SHARD_CHUNKS * SN_NETWORK_INPUT_DIM)
        for (size_t i = 0; i < SN_NETWORK_SPLICE; i++)
            for (size_t band = 0; band < SN_NETWORK_BANDS; band++)
                inputs[i * SN_NETWORK_BANDS + band] =
                    SN_BAND_SCALE * bands[t * SN_SUBSAMPLING + i][band];
    return true;
}
