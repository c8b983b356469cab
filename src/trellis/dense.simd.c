/* Viterbi and forward-backward with a dense transition matrix.
 *
 * Viterbi rows hold log scores, as in the banded kernel. Forward rows hold scaled probabilities, so
 * that a frame is one matrix product. A probability that would underflow is stored as its log, and
 * is recognized by its negative sign. The product omits such terms, and a result below
 * MIN_LINEAR_PROBABILITY is recomputed in the log domain. Thus no path is lost to underflow, at no
 * cost in the common case.
 *
 * A small model's run time is bound by one dependency chain. Processing frames in blocks keeps the
 * emitter and the exponentials out of that chain, and states that fit one vector ("narrow" below)
 * stay in a register. */
#include "trellis/pass.h"
#include "trellis/product.h"

#include <string.h>

/* The product of two such values is still a normal float. */
constexpr float MIN_LINEAR_VALUE = 1e-18f;
constexpr float LOG_MIN_LINEAR_VALUE = -41.4465f;
/* Far above the total of the terms that a matrix product omits. */
constexpr float MIN_LINEAR_PROBABILITY = 1e-9f;

enum { RENORMALIZATION_INTERVAL = 8 }; /* in frames */

INLINE product_operands make_operands(const sn_trellis_pass *pass, const float *factors,
                                      const float *matrix)
{
    return (product_operands){.factors = factors,
                              .factor_stride = 1,
                              .factor_count = pass->graph->state_count,
                              .matrix = matrix,
                              .stride = pass->dense.stride};
}

INLINE uint32_t get_padded_width(const sn_trellis_pass *pass)
{
    return SN_ROUND_UP(pass->graph->state_count, SN_LANES);
}

INLINE bool is_narrow(const sn_trellis_pass *pass)
{
    return pass->graph->state_count <= SN_LANES;
}

INLINE size_t get_block_frame_count(const sn_trellis_pass *pass, size_t block_index)
{
    return SN_MIN((size_t)SN_DENSE_BLOCK_FRAMES,
                  pass->emitter->frame_count - block_index * SN_DENSE_BLOCK_FRAMES);
}

INLINE sn_trellis_row get_last_frame(const sn_trellis_pass *pass, sn_trellis_row block)
{
    const uint32_t state_count = pass->graph->state_count;
    return (sn_trellis_row){.values = block.values + block.value_count - state_count,
                            .value_count = state_count};
}

INLINE void fetch_emissions(const sn_trellis_pass *pass, size_t block_index, uint32_t width,
                            bool use_sum)
{
    const sn_dense_graph dense = pass->dense;
    const sn_emitter emitter = *pass->emitter;
    const uint32_t state_count = pass->graph->state_count;
    const size_t frame_count = get_block_frame_count(pass, block_index);
    for (size_t t = 0; t < frame_count; t++)
        emitter.score(emitter.context, block_index * SN_DENSE_BLOCK_FRAMES + t, pass->graph->output,
                      state_count, dense.log_emissions + t * dense.stride);
    for (size_t t = 0; t < frame_count; t++) {
        float *logs = dense.log_emissions + t * dense.stride;
        sn_vf max_log_emission = sn_vf_splat(-INFINITY);
        for (uint32_t j = 0; j < width; j += SN_LANES) {
            const sn_vf score =
                sn_vf_max(load_vector(logs + j), sn_vf_splat(-INFINITY)); /* replaces NaN */
            store_vector(logs + j, mask_log_scores(score, state_count - j));
            max_log_emission = sn_vf_max(max_log_emission, load_vector(logs + j));
        }
        if (!use_sum)
            continue;
        max_log_emission = broadcast_max(max_log_emission);
        dense.max_log_emissions[t] = max_log_emission[0];
        for (uint32_t j = 0; j < width; j += SN_LANES)
            store_vector(dense.emissions + t * dense.stride + j,
                         sn_vf_exp(load_vector(logs + j) - max_log_emission));
    }
}

/* Writes the normalized log scores of the block's frame `t`, given log predictions. */
INLINE void apply_log_emissions(sn_trellis_pass *pass, size_t t, float *values)
{
    const float *predicted = pass->predicted;
    const float *emissions = pass->dense.log_emissions + t * pass->dense.stride;
    const uint32_t width = get_padded_width(pass);
    sn_vf best = sn_vf_splat(-INFINITY);
    for (uint32_t j = 0; j < width; j += SN_LANES)
        best = sn_vf_max(best, load_vector(predicted + j) + load_vector(emissions + j));
    best = broadcast_max(best);
    for (uint32_t j = 0; j < width; j += SN_LANES)
        store_vector(values + j, load_vector(predicted + j) + load_vector(emissions + j) - best);
    pass->score += best[0];
}

static void predict_initial(sn_trellis_pass *pass)
{
    memcpy(pass->predicted, pass->graph->initial, pass->graph->state_count * sizeof(float));
}

static void compute_viterbi_frame(sn_trellis_pass *pass, size_t t, const float *previous,
                                  float *values)
{
    if (previous)
        multiply_vector_matrix(make_operands(pass, previous, pass->dense.matrix),
                               get_padded_width(pass), false, pass->predicted);
    else
        predict_initial(pass);
    apply_log_emissions(pass, t, values);
}

/* Computes the block's frames [t, end), where `t` is positive. Returns `end`. */
static size_t run_viterbi_narrow(sn_trellis_pass *pass, size_t t, size_t end, float *values)
{
    const sn_dense_graph dense = pass->dense;
    const uint32_t state_count = pass->graph->state_count;
    double score = pass->score;
    for (sn_vf row = load_vector(values + (t - 1) * state_count); t < end; t++) {
        row = multiply_narrow(row, dense.matrix, dense.stride, false)
              + load_vector(dense.log_emissions + t * dense.stride);
        const sn_vf best = broadcast_max(row);
        store_vector(values + t * state_count, row -= best);
        score += best[0];
    }
    pass->score = score;
    return t;
}

/* Returns the forward frame `row` in the log domain, stored in `pass->emitted`. */
static sn_trellis_row convert_to_logs(const sn_trellis_pass *pass, const sn_trellis_row *row)
{
    for (uint32_t j = 0; j < row->value_count; j += SN_LANES) {
        const sn_vf v = load_vector(row->values + j);
        store_vector(pass->emitted + j, select_lanes(v > 0.0f, sn_vf_log(v), v));
    }
    return (sn_trellis_row){.values = pass->emitted, .value_count = row->value_count};
}

/* Converts the predictions to logs, recomputing those below MIN_LINEAR_PROBABILITY. */
static void predict_logs(sn_trellis_pass *pass, const sn_trellis_row *previous)
{
    sn_trellis_row logs = {};
    for (uint32_t j = 0; j < previous->value_count; j += SN_LANES) {
        const sn_vf predicted = load_vector(pass->predicted + j);
        const sn_vi underflow =
            (predicted < MIN_LINEAR_PROBABILITY) & make_lane_mask(previous->value_count - j);
        store_vector(pass->predicted + j, sn_vf_log(predicted));
        if (!get_mask_bits(underflow))
            continue;
        if (!logs.values)
            logs = convert_to_logs(pass, previous);
        for (uint32_t lane = 0; lane < SN_LANES; lane++)
            if (underflow[lane])
                pass->predicted[j + lane] = sn_compute_log_prediction(pass, &logs, j + lane);
    }
}

static void compute_forward_frame_in_logs(sn_trellis_pass *pass, size_t t,
                                          const sn_trellis_row *previous, float *values)
{
    if (previous)
        predict_logs(pass, previous);
    else
        predict_initial(pass);
    apply_log_emissions(pass, t, values);
    for (uint32_t j = 0; j < pass->graph->state_count; j += SN_LANES) {
        const sn_vf score = load_vector(values + j);
        store_vector(values + j,
                     select_lanes(score > LOG_MIN_LINEAR_VALUE, sn_vf_exp(score), score));
    }
}

INLINE sn_vi find_underflow_lanes(sn_vf prior, sn_vf weight, uint32_t count)
{
    return ((prior < MIN_LINEAR_PROBABILITY) | (weight < MIN_LINEAR_VALUE)) & make_lane_mask(count);
}

/* Returns the factor that scales the largest weight into [1, 2), and compensates `score`. A power
 * of two is exact, and needs neither a division nor a logarithm. */
INLINE sn_vf compute_rescaling_factor(sn_vf weights, float max_log_emission, double *score)
{
    const sn_vi exponent = (sn_vi)broadcast_max(weights) & 0x7f800000;
    const int power = (exponent[0] >> 23) - 127;
    *score += max_log_emission + power * M_LN2;
    return (sn_vf)(0x7f000000 - exponent);
}

static void compute_forward_frame(sn_trellis_pass *pass, size_t t, const sn_trellis_row *previous,
                                  float *values)
{
    const uint32_t state_count = pass->graph->state_count, width = get_padded_width(pass);
    const float *emissions = pass->dense.emissions + t * pass->dense.stride;
    float *predicted = pass->predicted;
    multiply_vector_matrix(make_operands(pass, previous->values, pass->dense.matrix), width, true,
                           predicted);
    sn_vi underflow = {};
    sn_vf best = {};
    for (uint32_t j = 0; j < width; j += SN_LANES) {
        const sn_vf prior = load_vector(predicted + j), weight = prior * load_vector(emissions + j);
        underflow |= find_underflow_lanes(prior, weight, state_count - j);
        best = sn_vf_max(best, weight);
    }
    if (get_mask_bits(underflow)) {
        compute_forward_frame_in_logs(pass, t, previous, values);
        return;
    }
    const sn_vf scale =
        compute_rescaling_factor(best, pass->dense.max_log_emissions[t], &pass->score);
    for (uint32_t j = 0; j < width; j += SN_LANES)
        store_vector(values + j, load_vector(predicted + j) * load_vector(emissions + j) * scale);
}

/* Like run_viterbi_narrow, but stops at a frame that underflows. Returns the first frame that it
 * did not compute. */
static size_t run_forward_narrow(sn_trellis_pass *pass, size_t t, size_t end, float *values)
{
    const sn_dense_graph dense = pass->dense;
    const uint32_t state_count = pass->graph->state_count;
    double score = pass->score;
    for (sn_vf row = load_vector(values + (t - 1) * state_count); t < end; t++) {
        const sn_vf prior = multiply_narrow(row, dense.matrix, dense.stride, true);
        row = prior * load_vector(dense.emissions + t * dense.stride);
        if (get_mask_bits(find_underflow_lanes(prior, row, state_count)))
            break;
        store_vector(values + t * state_count,
                     row *= compute_rescaling_factor(row, dense.max_log_emissions[t], &score));
    }
    pass->score = score;
    return t;
}

INLINE sn_trellis_row forward_step(sn_trellis_pass *pass, size_t block_index,
                                   sn_trellis_row previous, float *values, bool use_sum)
{
    const uint32_t state_count = pass->graph->state_count;
    const size_t frame_count = get_block_frame_count(pass, block_index);
    if (is_narrow(pass))
        fetch_emissions(pass, block_index, SN_LANES, use_sum);
    else
        fetch_emissions(pass, block_index, get_padded_width(pass), use_sum);
    sn_trellis_row previous_frame =
        block_index ? get_last_frame(pass, previous) : (sn_trellis_row){.value_count = state_count};
    for (size_t t = 0; t < frame_count && isfinite(pass->score);) {
        if (!use_sum)
            compute_viterbi_frame(pass, t, previous_frame.values, values + t * state_count);
        else if (previous_frame.values)
            compute_forward_frame(pass, t, &previous_frame, values + t * state_count);
        else
            compute_forward_frame_in_logs(pass, t, nullptr, values);
        t++;
        if (is_narrow(pass))
            t = (use_sum ? run_forward_narrow : run_viterbi_narrow)(pass, t, frame_count, values);
        previous_frame.values = values + (t - 1) * state_count;
    }
    return (sn_trellis_row){.values = values,
                            .value_count =
                                isfinite(pass->score) ? (uint32_t)frame_count * state_count : 0};
}

static sn_trellis_row forward_step_viterbi(sn_trellis_pass *pass, size_t block_index,
                                           sn_trellis_row previous, float *values)
{
    return forward_step(pass, block_index, previous, values, false);
}

static sn_trellis_row forward_step_sum(sn_trellis_pass *pass, size_t block_index,
                                       sn_trellis_row previous, float *values)
{
    return forward_step(pass, block_index, previous, values, true);
}

static uint32_t find_best_source(const sn_trellis_pass *pass, const float *scores, uint32_t target)
{
    const float *arcs = pass->dense.transposed + target * pass->dense.stride;
    const uint32_t last = get_padded_width(pass) - SN_LANES;
    const sn_vf tail = mask_log_scores(load_vector(scores + last) + load_vector(arcs + last),
                                       pass->graph->state_count - last);
    sn_vf best = tail;
    for (uint32_t j = 0; j < last; j += SN_LANES)
        best = sn_vf_max(best, load_vector(scores + j) + load_vector(arcs + j));
    best = broadcast_max(best);
    uint32_t j = 0, found = 0;
    while (j < last
           && !(found = get_mask_bits(load_vector(scores + j) + load_vector(arcs + j) >= best)))
        j += SN_LANES;
    return j + (uint32_t)__builtin_ctz(found ? found : get_mask_bits(~(tail < best)));
}

/* Returns the best source of every target, which removes the dependency on the path. */
INLINE sn_vi find_best_sources_narrow(const sn_dense_graph *dense, const float *scores,
                                      uint32_t state_count)
{
    sn_vf best = scores[0] + load_vector(dense->matrix);
    sn_vi sources = {}, source = {};
    for (uint32_t i = 1; i < state_count; i++) {
        const sn_vf score = scores[i] + load_vector(dense->matrix + i * dense->stride);
        source += 1;
        sources ^= (sources ^ source) & (score > best);
        best = sn_vf_max(best, score);
    }
    return sources;
}

/* Writes the path for the block's first `frame_count` frames. */
static void backtrace_block(const sn_trellis_pass *pass, size_t block_index, const float *values,
                            size_t frame_count)
{
    const sn_dense_graph dense = pass->dense;
    const uint32_t state_count = pass->graph->state_count;
    uint32_t *path = pass->path + block_index * SN_DENSE_BLOCK_FRAMES, state = path[frame_count];
    if (state_count <= SN_LANES)
        for (size_t t = frame_count; t-- > 0;)
            path[t] = state =
                find_best_sources_narrow(&dense, values + t * state_count, state_count)[state];
    else
        for (size_t t = frame_count; t-- > 0;)
            path[t] = state = find_best_source(pass, values + t * state_count, state);
}

static void backward_step_viterbi(sn_trellis_pass *pass, size_t block_index,
                                  const sn_trellis_row *row)
{
    backtrace_block(pass, block_index, row->values, SN_DENSE_BLOCK_FRAMES);
}

static double finalize_viterbi(sn_trellis_pass *pass, const sn_trellis_row *row)
{
    const size_t frame = pass->emitter->frame_count - 1;
    const sn_trellis_row last = get_last_frame(pass, *row);
    const double score = sn_viterbi_finalize(pass, &last);
    backtrace_block(pass, frame / SN_DENSE_BLOCK_FRAMES, row->values,
                    frame % SN_DENSE_BLOCK_FRAMES);
    return score;
}

/* An arc's count is its probability times the sum, over frames, of its source's forward value and
 * its target's ratio. For a block of frames those sums are one matrix product. */
static void accumulate_arc_counts(sn_trellis_pass *pass, size_t frame_count)
{
    const sn_hmm_graph *graph = pass->graph;
    const sn_dense_graph *dense = &pass->dense;
    double *counts = pass->sink->arc_counts;
    for (uint32_t j = 0; j < graph->state_count; j++) {
        multiply_vector_matrix((product_operands){.factors = dense->ratios + j,
                                                  .factor_stride = dense->stride,
                                                  .factor_count = frame_count,
                                                  .matrix = dense->forward,
                                                  .stride = dense->stride},
                               get_padded_width(pass), true, pass->predicted);
        for (uint32_t arc = graph->first_arc[j]; arc < graph->first_arc[j + 1]; arc++)
            counts[arc] += (double)pass->predicted[graph->source[arc]] * dense->probabilities[arc];
    }
}

static void propagate_underflow_posteriors(sn_trellis_pass *pass, const sn_trellis_row *row)
{
    const sn_trellis_row logs = convert_to_logs(pass, row);
    for (uint32_t j = 0; j < row->value_count; j++)
        if (pass->predicted[j] < MIN_LINEAR_PROBABILITY && pass->posteriors.values[j] > 0)
            sn_propagate_posterior(pass, &logs, j, pass->posteriors.values[j]);
}

static void renormalize_posteriors(float *posteriors, uint32_t width)
{
    sn_vf sum = {};
    for (uint32_t j = 0; j < width; j += SN_LANES)
        sum += load_vector(posteriors + j);
    const float scale = 1 / sn_vf_sum(sum);
    for (uint32_t j = 0; j < width; j += SN_LANES)
        store_vector(posteriors + j, load_vector(posteriors + j) * scale);
}

INLINE void compute_frame_posteriors(sn_trellis_pass *pass, size_t frame, const sn_trellis_row *row,
                                     uint32_t width)
{
    const sn_dense_graph *dense = &pass->dense;
    const size_t slot = frame % SN_DENSE_BLOCK_FRAMES;
    float *ratios = dense->ratios + slot * dense->stride;
    float *forward = dense->forward + slot * dense->stride;
    float *next_posteriors = pass->posteriors.values, *current_posteriors = pass->posterior_buffer,
          *predicted = pass->predicted;

    multiply_vector_matrix(make_operands(pass, row->values, dense->matrix), width, true, predicted);
    sn_vi underflow = {};
    for (uint32_t j = 0; j < width; j += SN_LANES) {
        const sn_vf prior = load_vector(predicted + j),
                    posterior = load_vector(next_posteriors + j);
        const sn_vf value = load_vector(row->values + j), inverse = 1.0f / prior;
        const sn_vi has_posterior = posterior > MIN_LINEAR_VALUE;
        underflow |= has_posterior & (prior < MIN_LINEAR_PROBABILITY);
        store_vector(ratios + j, select_lanes(has_posterior & (prior >= MIN_LINEAR_PROBABILITY),
                                              posterior * inverse, (sn_vf){}));
        store_vector(
            forward + j,
            select_lanes(make_lane_mask(row->value_count - j) & (value > 0.0f), value, (sn_vf){}));
    }
    multiply_vector_matrix(make_operands(pass, ratios, dense->transposed), width, true,
                           current_posteriors);
    for (uint32_t j = 0; j < width; j += SN_LANES)
        store_vector(current_posteriors + j,
                     load_vector(current_posteriors + j) * load_vector(forward + j));
    if (get_mask_bits(underflow))
        propagate_underflow_posteriors(pass, row);
    if (frame % RENORMALIZATION_INTERVAL == 0)
        renormalize_posteriors(current_posteriors, width);

    pass->posterior_buffer = next_posteriors;
    pass->posteriors.values = current_posteriors;
    pass->sink->accept_frame(pass->sink->context, frame, 0, current_posteriors, row->value_count);
}

/* Outputs the posteriors of the block's first `frame_count` frames. */
static void compute_block_posteriors(sn_trellis_pass *pass, size_t block_index,
                                     const sn_trellis_row *row, size_t frame_count)
{
    const uint32_t state_count = pass->graph->state_count;
    for (size_t t = frame_count; t-- > 0;) {
        const sn_trellis_row frame = {.values = row->values + t * state_count,
                                      .value_count = state_count};
        if (state_count <= SN_LANES)
            compute_frame_posteriors(pass, block_index * SN_DENSE_BLOCK_FRAMES + t, &frame,
                                     SN_LANES);
        else
            compute_frame_posteriors(pass, block_index * SN_DENSE_BLOCK_FRAMES + t, &frame,
                                     get_padded_width(pass));
    }
    if (pass->sink->arc_counts)
        accumulate_arc_counts(pass, frame_count);
}

static void backward_step_sum(sn_trellis_pass *pass, size_t block_index, const sn_trellis_row *row)
{
    compute_block_posteriors(pass, block_index, row, SN_DENSE_BLOCK_FRAMES);
}

static double finalize_sum(sn_trellis_pass *pass, const sn_trellis_row *row)
{
    const size_t frame = pass->emitter->frame_count - 1;
    const sn_trellis_row last = get_last_frame(pass, *row), logs = convert_to_logs(pass, &last);
    const double score = sn_posteriors_finalize(pass, &logs);
    if (!pass->sink || score == -INFINITY)
        return score;
    const sn_trellis_row band = pass->posteriors; /* zero-extended below to all states */
    memmove(band.values + band.first_state, band.values, band.value_count * sizeof(float));
    memset(band.values, 0, band.first_state * sizeof(float));
    memset(band.values + band.first_state + band.value_count, 0,
           (get_padded_width(pass) - band.first_state - band.value_count) * sizeof(float));
    compute_block_posteriors(pass, frame / SN_DENSE_BLOCK_FRAMES, row,
                             frame % SN_DENSE_BLOCK_FRAMES);
    return score;
}

static void build_transition_matrix(sn_trellis_pass *pass, bool use_sum)
{
    const sn_hmm_graph *graph = pass->graph;
    const sn_dense_graph *dense = &pass->dense;
    const size_t stride = dense->stride, arc_count = graph->first_arc[graph->state_count];
    for (size_t i = 0; i < stride * stride; i++)
        dense->matrix[i] = dense->transposed[i] = use_sum ? 0 : -INFINITY;
    memcpy(dense->probabilities, graph->log_prob, arc_count * sizeof(float));
    for (size_t arc = 0; use_sum && arc < arc_count; arc += SN_LANES)
        store_vector(dense->probabilities + arc,
                     sn_vf_exp(load_vector(dense->probabilities + arc)));

    for (uint32_t j = 0; j < graph->state_count; j++)
        for (uint32_t arc = graph->first_arc[j]; arc < graph->first_arc[j + 1]; arc++) {
            const float weight = dense->probabilities[arc];
            float *element = &dense->transposed[j * stride + graph->source[arc]];
            *element = use_sum ? *element + (weight < MIN_LINEAR_VALUE ? 0 : weight)
                               : SN_MAX(*element, weight);
            dense->matrix[graph->source[arc] * stride + j] = *element;
        }
}

static void prepare_pass(sn_trellis_pass *pass, bool use_sum)
{
    build_transition_matrix(pass, use_sum);
    pass->operations = (sn_trellis_operations){
        .forward_step = use_sum ? forward_step_sum : forward_step_viterbi,
        .finalize = use_sum ? finalize_sum : finalize_viterbi,
        .backward_step = use_sum ? backward_step_sum : backward_step_viterbi,
        .frames_per_row = SN_DENSE_BLOCK_FRAMES};
}

const sn_trellis_kernel SN_SIMD_NAME(sn_dense_kernel) = {.prepare = prepare_pass};
