#include "training/gmm/denominator_lattice.h"

#include "training/spill_buffer.h"

enum { MAX_ARCS_PER_FRAME = 4, MAX_CHAIN_STATES = SN_MAX_PRONUNCIATION_LENGTH * SN_HMM_STATES };

typedef struct {
    const sn_acoustic_lookahead *lookahead;
    size_t first_frame;
} arc_frames;

static void emit_cached_scores(void *context, size_t frame, const uint32_t *states, size_t count,
                               float *scores)
{
    const arc_frames *arc = context;
    const int16_t *costs =
        sn_acoustic_lookahead_get_frame_costs(arc->lookahead, arc->first_frame + frame);
    for (size_t i = 0; i < count; i++)
        scores[i] = (float)-costs[states[i]];
}

/* The left-to-right HMM of the longest possible word. A shorter word uses a prefix of it. */
typedef struct {
    uint32_t first_arc[MAX_CHAIN_STATES + 1], source[2 * MAX_CHAIN_STATES],
        output[MAX_CHAIN_STATES];
    float log_prob[2 * MAX_CHAIN_STATES], initial[MAX_CHAIN_STATES], final[MAX_CHAIN_STATES];
} linear_hmm;

static void initialize_chain(linear_hmm *chain)
{
    memset(chain, 0, sizeof *chain);
    for (uint32_t state = 0, arc = 0; state < MAX_CHAIN_STATES; state++) {
        if (state > 0)
            chain->source[arc++] = state - 1;
        chain->source[arc++] = state;
        chain->first_arc[state + 1] = arc;
        chain->initial[state] = state == 0 ? 0 : -INFINITY;
        chain->final[state] = -INFINITY;
    }
}

/* Writes the tied states of `arc` to `states` and returns their number. Sets the arc's acoustic
 * cost to that of their transitions. */
static uint32_t expand_arc_to_states(const sn_model *model, const sn_lattice *lattice,
                                     sn_lattice_arc *arc, uint32_t *states)
{
    const uint8_t silence = SN_SILENCE;
    const bool is_word = arc->pronunciation != SN_NONE;
    const uint8_t *phones =
        is_word ? sn_lexicon_get_phones(&model->lexicon, arc->pronunciation) : &silence;
    const uint32_t length =
        is_word ? model->lexicon.pronunciations.items[arc->pronunciation].length : 1;
    uint16_t tied_states[MAX_CHAIN_STATES];
    arc->acoustic_cost = sn_acoustic_model_expand_pronunciation(
        &model->acoustic, phones, length, lattice->nodes.items[arc->from].left,
        lattice->nodes.items[arc->to].right, tied_states);
    for (uint32_t i = 0; i < length * SN_HMM_STATES; i++)
        states[i] = tied_states[i];
    return length * SN_HMM_STATES;
}

static bool align_arc(sn_denominator_lattice_generator *generator, const sn_model *model,
                      sn_lattice *lattice, sn_lattice_arc *arc, linear_hmm *chain,
                      senone_error *error)
{
    arc_frames arc_context = {.lookahead = sn_search_get_acoustic_lookahead(generator->search),
                              .first_frame = lattice->nodes.items[arc->from].frame};
    const size_t frame_count = lattice->nodes.items[arc->to].frame - arc_context.first_frame;
    if (frame_count == 0)
        return true;
    const sn_hmm_graph graph = {.state_count =
                                    expand_arc_to_states(model, lattice, arc, chain->output),
                                .first_arc = chain->first_arc,
                                .source = chain->source,
                                .log_prob = chain->log_prob,
                                .initial = chain->initial,
                                .final = chain->final,
                                .output = chain->output};
    const sn_emitter emitter = {
        .score = emit_cached_scores, .context = &arc_context, .frame_count = frame_count};
    if (!SN_RESERVE(generator->arc_spans, generator->arc_spans.count + graph.state_count))
        return sn_fail_memory(error);
    uint32_t *path = generator->path.items;
    double score = -INFINITY;
    assert(graph.state_count > 0 && graph.state_count <= MAX_CHAIN_STATES);
    chain->final[graph.state_count - 1] = 0;
    const bool ok = sn_viterbi(generator->trellis, &graph, &emitter, INFINITY, path, &score, error);
    chain->final[graph.state_count - 1] = -INFINITY;
    for (size_t t = 0; score > -INFINITY && t < frame_count; t++) {
        if (t == 0 || path[t] != path[t - 1])
            generator->arc_spans.items[generator->arc_spans.count++] =
                (sn_state_span){.state = (uint16_t)chain->output[path[t]],
                                .first_frame = (uint16_t)(arc_context.first_frame + t)};
        generator->arc_spans.items[generator->arc_spans.count - 1].frame_count++;
    }
    return ok;
}

/* Merges the arc spans of one state, listed in `order`, into disjoint spans, and gives each arc
 * span its range of state-frame indices. */
static bool merge_arc_spans(sn_denominator_lattice_generator *generator, const uint32_t *order,
                            size_t span_count, sn_denominator_lattice *denominator,
                            uint32_t *next_index)
{
    uint32_t *indices = generator->state_frame_indices.items, low = UINT32_MAX, high = 0;
    for (size_t i = 0; i < span_count; i++) {
        const sn_state_span arc_span = generator->arc_spans.items[order[i]];
        low = SN_MIN(low, arc_span.first_frame);
        high = SN_MAX(high, (uint32_t)arc_span.first_frame + arc_span.frame_count);
        for (uint32_t t = arc_span.first_frame;
             t < (uint32_t)arc_span.first_frame + arc_span.frame_count; t++)
            indices[t] = 1;
    }
    for (uint32_t t = low; t < high; t++) {
        sn_state_span span = {.state = generator->arc_spans.items[order[0]].state,
                              .first_frame = (uint16_t)t};
        for (; t < high && indices[t]; t++, span.frame_count++)
            indices[t] = (*next_index)++;
        if (span.frame_count > 0 && !SN_PUSH(denominator->spans, span))
            return false;
    }
    for (size_t i = 0; i < span_count; i++) {
        const sn_state_span arc_span = generator->arc_spans.items[order[i]];
        denominator->ranges.items[order[i]] =
            (sn_state_frame_range){.first = indices[arc_span.first_frame],
                                   .end = indices[arc_span.first_frame] + arc_span.frame_count};
    }
    if (span_count > 0)
        memset(indices + low, 0, (high - low) * sizeof *indices);
    return true;
}

static bool index_state_frames(sn_denominator_lattice_generator *generator, uint32_t state_count,
                               size_t frame_count, sn_denominator_lattice *denominator)
{
    const size_t span_count = generator->arc_spans.count;
    if (!SN_RESERVE(generator->first_of_state, state_count + 2)
        || !SN_RESERVE(generator->order, span_count)
        || !SN_RESERVE(generator->state_frame_indices, frame_count)
        || !SN_RESERVE(denominator->ranges, span_count))
        return false;
    uint32_t *first = memset(generator->first_of_state.items, 0, (state_count + 2) * sizeof *first);
    memset(generator->state_frame_indices.items, 0,
           frame_count * sizeof *generator->state_frame_indices.items);
    for (size_t i = 0; i < span_count; i++)
        first[generator->arc_spans.items[i].state + 2]++;
    for (uint32_t state = 2; state <= state_count; state++)
        first[state + 1] += first[state];
    for (uint32_t i = 0; i < span_count; i++)
        generator->order.items[first[generator->arc_spans.items[i].state + 1]++] = i;
    denominator->ranges.count = span_count;
    uint32_t next_index = 0;
    for (uint32_t state = 0; state < state_count; state++)
        if (!merge_arc_spans(generator, generator->order.items + first[state],
                             first[state + 1] - first[state], denominator, &next_index))
            return false;
    return true;
}

static bool decode_utterance(sn_denominator_lattice_generator *generator, sn_trainer *trainer,
                             const sn_decoding_graph *graph, const sn_pass_item *item,
                             sn_lattice *lattice, senone_error *error)
{
    const sn_search_options options = {
        .weights = {.lm_weight = SN_MMI_LM_WEIGHT}, .beam = 11, .max_tokens = 3000};
    const size_t frame_count = item->utterance->frame_count;
    if (!generator->search
        && !(generator->search = sn_search_open(&trainer->model.output.acoustic, graph, error)))
        return false;
    /* Realign the reference with the lattice's weights, or every small shift of a boundary would
     * count as an error. */
    sn_aligner_config aligner_config = sn_trainer_get_aligner_config(trainer, item->gmm_kind, 200);
    aligner_config.weights = options.weights;
    const sn_alignment_input input = sn_pass_item_get_alignment_input(trainer, item);
    if (!sn_align(&trainer->workers[item->worker_index].aligner, &aligner_config, &input,
                  &item->utterance->alignment, error))
        return false;
    sn_search_get_acoustic_lookahead(generator->search)->retain_all_costs = true;
    sn_search_start(generator->search,
                    sn_scorer_from_linked_gmm(sn_trainer_get_scorer(trainer, item->gmm_kind)),
                    &options);
    float beam = 10;
    if (!sn_search_feed(generator->search, item->features, frame_count, error)
        || !sn_search_finish(generator->search, error)
        || !sn_lattice_build(lattice, sn_search_get_backpointer_table(generator->search), graph,
                             options.weights, beam, error))
        return false;
    while (lattice->arcs.count > MAX_ARCS_PER_FRAME * frame_count + 100 && beam > 1)
        sn_lattice_prune(lattice, beam *= 0.85f);
    if (lattice->nodes.count > 0
        && lattice->nodes.items[lattice->nodes.count - 1].frame != frame_count)
        lattice->nodes.count = lattice->arcs.count = 0;
    return true;
}

bool sn_generate_denominator_lattice(sn_denominator_lattice_generator *generator,
                                     sn_trainer *trainer, const sn_decoding_graph *graph,
                                     const sn_pass_item *item, sn_denominator_lattice *denominator,
                                     senone_error *error)
{
    const size_t frame_count = item->utterance->frame_count;
    assert(frame_count <= UINT16_MAX);
    denominator->arc_ends.count = denominator->spans.count = generator->arc_spans.count = 0;
    if ((!generator->trellis && !(generator->trellis = sn_trellis_open(1 << 24, error)))
        || !decode_utterance(generator, trainer, graph, item, &denominator->lattice, error))
        return false;
    if (!SN_RESERVE(generator->path, frame_count)
        || !SN_RESERVE(denominator->arc_ends, denominator->lattice.arcs.count))
        return sn_fail_memory(error);
    linear_hmm chain;
    initialize_chain(&chain);
    for (size_t a = 0; a < denominator->lattice.arcs.count; a++) {
        if (!align_arc(generator, &trainer->model.output, &denominator->lattice,
                       &denominator->lattice.arcs.items[a], &chain, error))
            return false;
        denominator->arc_ends.items[denominator->arc_ends.count++] =
            (uint32_t)generator->arc_spans.count;
    }
    for (sn_state_segment segment = {};
         sn_next_state_segment(&item->utterance->alignment, &segment);)
        if (!SN_PUSH(generator->arc_spans,
                     (sn_state_span){.state = (uint16_t)segment.state,
                                     .first_frame = (uint16_t)segment.first_frame,
                                     .frame_count =
                                         (uint16_t)(segment.end_frame - segment.first_frame)}))
            return sn_fail_memory(error);
    return index_state_frames(generator, trainer->model.gmm_set.mixture_count, frame_count,
                              denominator)
           || sn_fail_memory(error);
}

void sn_denominator_lattice_generator_free(sn_denominator_lattice_generator *generator)
{
    sn_search_close(generator->search);
    sn_trellis_close(generator->trellis);
    SN_FREE_ARRAYS(&generator->arc_spans, &generator->state_frame_indices, &generator->order,
                   &generator->path, &generator->first_of_state);
    *generator = (sn_denominator_lattice_generator){};
}

void sn_denominator_lattice_free(sn_denominator_lattice *denominator)
{
    sn_lattice_free(&denominator->lattice);
    SN_FREE_ARRAYS(&denominator->arc_ends, &denominator->ranges, &denominator->spans);
}

typedef struct {
    size_t node_count, arc_count, range_count, span_count;
} record_header;

#define BYTES_OF(array) (array).items, (array).count * sizeof *(array).items

bool sn_denominator_lattice_write(const sn_denominator_lattice *denominator, FILE *spill_file,
                                  uint64_t *offset, senone_error *error)
{
    const record_header header = {.node_count = denominator->lattice.nodes.count,
                                  .arc_count = denominator->lattice.arcs.count,
                                  .range_count = denominator->ranges.count,
                                  .span_count = denominator->spans.count};
    uint64_t unused_offset;
    return sn_spill_file_append(spill_file, &header, sizeof header, offset, error)
           && sn_spill_file_append(spill_file, BYTES_OF(denominator->lattice.arcs), &unused_offset,
                                   error)
           && sn_spill_file_append(spill_file, BYTES_OF(denominator->arc_ends), &unused_offset,
                                   error)
           && sn_spill_file_append(spill_file, BYTES_OF(denominator->ranges), &unused_offset, error)
           && sn_spill_file_append(spill_file, BYTES_OF(denominator->spans), &unused_offset, error);
}

static bool read_next(FILE *spill_file, uint64_t *offset, void *bytes, size_t size,
                      senone_error *error)
{
    *offset += size;
    return sn_spill_file_read(spill_file, *offset - size, bytes, size, error);
}

bool sn_denominator_lattice_read(sn_denominator_lattice *denominator, FILE *spill_file,
                                 uint64_t offset, senone_error *error)
{
    record_header header;
    if (!read_next(spill_file, &offset, &header, sizeof header, error))
        return false;
    if (!SN_RESERVE(denominator->lattice.nodes, header.node_count)
        || !SN_RESERVE(denominator->lattice.arcs, header.arc_count)
        || !SN_RESERVE(denominator->arc_ends, header.arc_count)
        || !SN_RESERVE(denominator->ranges, header.range_count)
        || !SN_RESERVE(denominator->spans, header.span_count))
        return sn_fail_memory(error);
    denominator->lattice.nodes.count = header.node_count;
    denominator->lattice.arcs.count = denominator->arc_ends.count = header.arc_count;
    denominator->ranges.count = header.range_count;
    denominator->spans.count = header.span_count;
    return read_next(spill_file, &offset, BYTES_OF(denominator->lattice.arcs), error)
           && read_next(spill_file, &offset, BYTES_OF(denominator->arc_ends), error)
           && read_next(spill_file, &offset, BYTES_OF(denominator->ranges), error)
           && read_next(spill_file, &offset, BYTES_OF(denominator->spans), error);
}
