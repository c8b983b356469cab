/* One Viterbi pass over the whole transcript, with a garbage state between every two words. A
 * garbage state can reach any later word, so the anchors impose an upper limit on active states. */
#include "alignment/long_audio_aligner.h"

/* Words beyond an anchor's word that may be reached by the anchor's frame. */
constexpr int ANCHOR_TOLERANCE_WORDS = 4;
/* Width of the band of active states when no anchor is near. */
constexpr int MAX_BAND_STATES = 3000;
/* Within this many frames of an anchor, the band may extend to the anchor's word. */
constexpr int FRAMES_BEFORE_ANCHOR = 1500;
constexpr int FRAMES_AFTER_ANCHOR = 800;
/* Lower bound on the mean word duration. */
constexpr int MIN_FRAMES_PER_WORD = 12;
/* Fewer subsampled speech frames than this are treated as a breath or a click. */
constexpr int MIN_UNTRANSCRIBED_STEPS = 5;
/* A recording of up to this length is realigned with a wider beam if it is not fully aligned. */
constexpr int MAX_RETRY_FRAMES = 6000;
/* State costs more than this above the garbage cost are compressed. */
constexpr int COST_COMPRESSION_MARGIN = 10 * SN_COST_SCALE;
/* Per-frame discount in the long garbage state, which prevents spurious word matches. */
constexpr int LONG_GARBAGE_DISCOUNT = 3 * SN_COST_SCALE;
constexpr int MAX_BEAM_DOUBLINGS = 4;

typedef struct {
    sn_long_audio_aligner *aligner;
    const sn_long_audio_input *input;
    size_t next_anchor;
} long_alignment_context;

sn_long_audio_options sn_long_audio_get_default_options(sn_lm_weights model_weights)
{
    /* No word penalty: it would bias the decision between aligning and skipping a word. */
    return (sn_long_audio_options){.weights = {.lm_weight = model_weights.lm_weight * 0.5f},
                                   .beam = 680,
                                   .trellis_bytes = (size_t)64 << 20};
}

static bool append_words(sn_long_audio_aligner *aligner, const sn_long_audio_input *input,
                         size_t first, size_t end)
{
    for (size_t w = first; w < end; w++)
        if (!SN_PUSH(aligner->words, input->words[w])
            || !SN_PUSH(aligner->word_indices, (uint32_t)w))
            return false;
    return true;
}

/* Omits the words that cannot be spoken in the time between consecutive anchors, such as the other
 * chapters of a book, and renumbers the anchors' words accordingly. */
static bool select_reachable_words(sn_long_audio_aligner *aligner, const sn_long_audio_input *input)
{
    const sn_anchor end = {input->cepstra.frame_count, (uint32_t)input->word_count};
    sn_anchor *anchors = aligner->anchor_search.anchors.items, from = {};
    const size_t anchor_count = aligner->anchor_search.anchors.count;
    aligner->words.count = aligner->word_indices.count = 0;
    for (size_t i = 0; i <= anchor_count; i++) {
        const sn_anchor to = i < anchor_count ? anchors[i] : end;
        const size_t word_count = to.word - from.word;
        const size_t max_word_count =
            (SN_MAX(to.frame, from.frame) - from.frame) / MIN_FRAMES_PER_WORD
            + SN_MAX_UNANCHORED_WORDS / 2;
        const size_t head_count = SN_MIN(word_count, max_word_count),
                     tail_count = SN_MIN(word_count - head_count, max_word_count);
        if (!append_words(aligner, input, from.word, from.word + head_count)
            || !append_words(aligner, input, to.word - tail_count, to.word))
            return false;
        if (i < anchor_count)
            anchors[i].word = (uint32_t)aligner->words.count;
        from = to;
    }
    return true;
}

static uint32_t get_anchor_state_limit(const sn_long_audio_aligner *aligner,
                                       const sn_anchor *anchor)
{
    const sn_indices *garbage_states = &aligner->forced_aligner.graph.garbage_states;
    return garbage_states->items[SN_MIN((size_t)anchor->word + ANCHOR_TOLERANCE_WORDS,
                                        garbage_states->count - 1)]
           + 1;
}

static uint32_t get_state_limit(void *opaque_context, size_t frame, uint32_t min_active_state)
{
    long_alignment_context *context = opaque_context;
    const sn_anchor *anchors = context->aligner->anchor_search.anchors.items;
    const size_t anchor_count = context->aligner->anchor_search.anchors.count;
    while (context->next_anchor > 0 && anchors[context->next_anchor - 1].frame >= frame)
        context->next_anchor--;
    while (context->next_anchor < anchor_count && anchors[context->next_anchor].frame < frame)
        context->next_anchor++;
    const size_t next = context->next_anchor;
    /* Paths behind a correct anchor are soon pruned; those behind an incorrect anchor survive. */
    const bool is_after_anchor = next > 0 && frame - anchors[next - 1].frame < FRAMES_AFTER_ANCHOR;
    const uint32_t previous_limit =
        is_after_anchor ? get_anchor_state_limit(context->aligner, &anchors[next - 1]) : 0;
    const uint32_t band_limit = SN_MAX(min_active_state, previous_limit) + MAX_BAND_STATES;
    if (next == anchor_count)
        return band_limit;
    const uint32_t anchor_limit = get_anchor_state_limit(context->aligner, &anchors[next]);
    return anchors[next].frame - frame < FRAMES_BEFORE_ANCHOR ? anchor_limit
                                                              : SN_MIN(anchor_limit, band_limit);
}

/* Features are computed one block at a time, so their memory is independent of the duration. */
static sn_acoustic_score_cache *load_cache_block(const long_alignment_context *context,
                                                 size_t frame)
{
    sn_acoustic_score_cache *cache = &context->aligner->forced_aligner.cache;
    const size_t block = frame / SN_BLOCK_FRAMES, first = block * SN_BLOCK_FRAMES;
    if (cache->loaded_block_index != block) {
        float features[SN_BLOCK_FRAMES * SN_FEATURE_STRIDE];
        sn_projection_apply(&context->input->acoustic->feature_config->projection,
                            context->input->cepstra, first,
                            SN_MIN(cache->frame_count - first, (size_t)SN_BLOCK_FRAMES), features);
        sn_acoustic_score_cache_load_block(cache, features, block);
    }
    return cache;
}

/* Compresses outlier costs, so that one frame (a click or a deleted phone) cannot outweigh a word.
 */
static int32_t get_compressed_cost(sn_acoustic_score_cache *cache, uint32_t state, size_t frame,
                                   const sn_subsampled_frame *subsampled_frame)
{
    const int32_t cost = sn_acoustic_score_cache_get_cost(cache, state, frame),
                  excess = cost - (subsampled_frame->garbage_cost + COST_COMPRESSION_MARGIN);
    return excess > 0 ? cost - excess + excess / 8 : cost;
}

static void score_outputs(void *opaque_context, size_t frame, const uint32_t *outputs,
                          size_t output_count, float *log_likelihoods)
{
    const long_alignment_context *context = opaque_context;
    sn_acoustic_score_cache *cache = load_cache_block(context, frame);
    const sn_subsampled_frame *subsampled_frame =
        &context->aligner->anchor_search.subsampled_frames.items[frame / SN_SUBSAMPLING_FACTOR];
    const uint32_t garbage_output = cache->session.scorer.state_count;
    const int32_t garbage_costs[] = {
        subsampled_frame->garbage_state_cost,
        subsampled_frame->garbage_state_cost
            - (subsampled_frame->is_speech ? LONG_GARBAGE_DISCOUNT : 0)};
    for (size_t i = 0; i < output_count; i++) {
        const int32_t cost = outputs[i] >= garbage_output
                                 ? garbage_costs[outputs[i] - garbage_output]
                                 : get_compressed_cost(cache, outputs[i], frame, subsampled_frame);
        log_likelihoods[i] = (float)cost * (-1.0f / SN_COST_SCALE);
    }
}

/* Records the speech, if any, in frames [start, end), which are aligned to garbage states. */
static bool mark_untranscribed_speech(sn_long_audio_aligner *aligner, uint32_t word, size_t start,
                                      size_t end)
{
    size_t first = end, last = start, speech_frame_count = 0;
    for (size_t t = start; t < end; t++) {
        if (aligner->anchor_search.subsampled_frames.items[t / SN_SUBSAMPLING_FACTOR].is_speech) {
            first = SN_MIN(first, t);
            last = t;
            speech_frame_count++;
        }
    }
    return speech_frame_count < (size_t)MIN_UNTRANSCRIBED_STEPS * SN_SUBSAMPLING_FACTOR
           || sn_add_untranscribed_segment(&aligner->segments, word, (uint32_t)first,
                                           (uint32_t)last + 1);
}

static float compute_log_likelihood_ratio(const long_alignment_context *context, size_t start,
                                          size_t end)
{
    const sn_aligner *forced_aligner = &context->aligner->forced_aligner;
    int64_t cost_difference = 0;
    for (size_t t = start; t < end; t++) {
        const size_t subsampled_index = t / SN_SUBSAMPLING_FACTOR;
        if (t == sn_get_center_frame(subsampled_index, context->input->cepstra.frame_count))
            cost_difference +=
                context->aligner->anchor_search.subsampled_frames.items[subsampled_index]
                    .garbage_cost
                - sn_acoustic_score_cache_get_cost(
                    load_cache_block(context, t),
                    forced_aligner->graph.output.items[forced_aligner->path.items[t]], t);
    }
    return (float)cost_difference * SN_SUBSAMPLING_FACTOR / SN_COST_SCALE;
}

static bool convert_path(const long_alignment_context *context)
{
    sn_long_audio_aligner *aligner = context->aligner;
    const sn_alignment_graph *graph = &aligner->forced_aligner.graph;
    const uint32_t *path = aligner->forced_aligner.path.items;
    const uint32_t garbage_output = context->input->acoustic->tying.state_count;
    const size_t frame_count = context->input->cepstra.frame_count;
    uint32_t next_word = 0;
    aligner->segments.count = 0;
    for (size_t start = 0, end = 0; start < frame_count; start = end) {
        const sn_alignment_phone *phone_instance =
            &graph->phones.items[path[start] / SN_HMM_STATES];
        const bool is_garbage = graph->output.items[path[start]] >= garbage_output;
        while (end < frame_count
               && (is_garbage ? graph->output.items[path[end]] >= garbage_output
                              : path[end] / SN_HMM_STATES == path[start] / SN_HMM_STATES))
            end++;
        if (is_garbage && !mark_untranscribed_speech(aligner, next_word, start, end))
            return false;
        if (phone_instance->pronunciation == SN_NONE)
            continue;
        const sn_aligned_segment phone = {
            aligner->word_indices.items[phone_instance->word_index], (uint32_t)start, (uint32_t)end,
            phone_instance->triphone.phone, compute_log_likelihood_ratio(context, start, end)};
        next_word = phone.word_index + 1;
        if (!SN_PUSH(aligner->segments, phone))
            return false;
    }
    return true;
}

static bool prepare_alignment(sn_long_audio_aligner *aligner, const sn_long_audio_input *input,
                              const sn_long_audio_options *options, senone_error *error)
{
    const sn_garbage_costs garbage_costs = {
        .entry_cost = 30, .exit_cost = 40, .word_skip_cost = 15, .long_entry_cost = 350};
    sn_aligner *forced_aligner = &aligner->forced_aligner;
    const size_t frame_count = input->cepstra.frame_count;
    if (!forced_aligner->trellis
        && !(forced_aligner->trellis = sn_trellis_open(options->trellis_bytes, error)))
        return false;
    if (!sn_anchor_search_run(&aligner->anchor_search, input)
        || !select_reachable_words(aligner, input) || !SN_RESERVE(forced_aligner->path, frame_count)
        || !sn_acoustic_score_cache_start(&forced_aligner->cache,
                                          sn_scorer_from_gmm(&input->acoustic->si_scorer), nullptr,
                                          frame_count))
        return sn_fail_memory(error);
    return sn_alignment_graph_build_with_garbage(&forced_aligner->graph, input->acoustic,
                                                 input->lexicon, options->weights, &garbage_costs,
                                                 aligner->words.items, aligner->words.count, error);
}

bool sn_align_long_audio(sn_long_audio_aligner *aligner, const sn_long_audio_input *input,
                         const sn_long_audio_options *options, senone_error *error)
{
    const size_t frame_count = input->cepstra.frame_count;
    aligner->segments.count = 0;
    if (frame_count == 0)
        return true;
    if (!prepare_alignment(aligner, input, options, error))
        return false;
    sn_aligner *forced_aligner = &aligner->forced_aligner;
    long_alignment_context context = {aligner, input, 0};
    const sn_emitter emitter = {
        .score = score_outputs, .context = &context, .frame_count = frame_count};
    double best = -INFINITY;
    float beam = options->beam;
    for (int doubling_count = 0; doubling_count <= MAX_BEAM_DOUBLINGS; doubling_count++) {
        double score;
        if (!sn_viterbi_with_state_limit(forced_aligner->trellis, &forced_aligner->graph.hmm,
                                         &emitter, get_state_limit, beam,
                                         forced_aligner->path.items, &score, error))
            return false;
        beam *= 2;
        if (score == -INFINITY)
            continue;
        if (score < best + 1) /* the wider beam found no better path */
            break;
        best = score;
        if (!convert_path(&context))
            return sn_fail_memory(error);
        if (frame_count > MAX_RETRY_FRAMES
            || sn_is_fully_aligned(&aligner->segments, input->word_count))
            break;
    }
    sn_remove_spurious_matches(&aligner->segments, input->word_count);
    return true;
}

void sn_long_audio_aligner_free(sn_long_audio_aligner *aligner)
{
    sn_anchor_search_free(&aligner->anchor_search);
    sn_aligner_free(&aligner->forced_aligner);
    SN_FREE_ARRAYS(&aligner->segments, &aligner->words, &aligner->word_indices);
    *aligner = (sn_long_audio_aligner){};
}
