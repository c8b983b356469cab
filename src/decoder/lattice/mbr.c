/* Minimum Bayes risk decoding by the edit-distance recursion of Xu, Povey, Mangu and Zhu (2011).
 *
 * The hypothesis is a sequence of confusion bins: one per word, with an epsilon bin on each side of
 * it. Each iteration aligns the whole lattice to the bins and assigns each bin its most probable
 * word. A node is aligned only to a band of bins near it in time, so the cost is linear. */
#include "decoder/lattice/lattice.h"

constexpr int BAND_WIDTH = 12;
constexpr int MAX_ITERATIONS = 3;

constexpr float infinite_distance = 1e6f;
constexpr float insertion_bias = 1e-4f; /* breaks ties in favor of filling an epsilon bin */

typedef struct {
    uint32_t word;               /* SN_NONE for epsilon */
    uint32_t next;               /* next entry of the same bin, or SN_NONE */
    float posterior, start, end; /* `start` and `end` are posterior-weighted sums of frames */
} bin_entry;

typedef struct {
    uint32_t word, frame; /* `frame` is the bin's midpoint */
    uint32_t first_entry;
} confusion_bin;

/* Element i of a node's band is for alignments that have consumed `first_bin + i` bins. */
typedef struct {
    uint32_t first_bin;
    float distance[BAND_WIDTH], posterior[BAND_WIDTH];
} band;

enum { MATCH, SKIP_ARC, SKIP_BIN };

typedef struct {
    const sn_lattice *lattice;
    float *arc_posteriors; /* by arc: its fraction of its destination's forward probability */
    band *bands;
    SN_ARRAY(confusion_bin) bins;
    SN_ARRAY(bin_entry) bin_entries;
    sn_floats row;
    sn_chars edit_operations;
    bool failed;
} mbr_decoder;

static void add_bin_posterior(mbr_decoder *decoder, uint32_t bin_index, uint32_t word,
                              float posterior, uint32_t start, uint32_t end)
{
    confusion_bin *target = &decoder->bins.items[bin_index];
    uint32_t entry_index = target->first_entry;
    while (entry_index != SN_NONE && decoder->bin_entries.items[entry_index].word != word)
        entry_index = decoder->bin_entries.items[entry_index].next;
    if (entry_index == SN_NONE) {
        if (!SN_PUSH(decoder->bin_entries,
                     (bin_entry){.word = word, .next = target->first_entry})) {
            decoder->failed = true;
            return;
        }
        entry_index = target->first_entry = (uint32_t)decoder->bin_entries.count - 1;
    }
    decoder->bin_entries.items[entry_index].posterior += posterior;
    decoder->bin_entries.items[entry_index].start += posterior * (float)start;
    decoder->bin_entries.items[entry_index].end += posterior * (float)end;
}

static bool initialize_bins(mbr_decoder *decoder, const sn_timed_words *words)
{
    const sn_lattice *lattice = decoder->lattice;
    const size_t bin_count = 2 * words->count + 1;
    if (!SN_RESERVE(decoder->bins, bin_count)
        || !SN_RESERVE(decoder->row, bin_count + BAND_WIDTH + 1)
        || !SN_RESERVE(decoder->edit_operations, bin_count + BAND_WIDTH + 1))
        return false;
    decoder->bins.count = decoder->bin_entries.count = 0;
    for (size_t w = 0; w < words->count; w++) {
        const sn_timed_word word = words->items[w];
        decoder->bins.items[decoder->bins.count++] = (confusion_bin){SN_NONE, word.start, SN_NONE};
        decoder->bins.items[decoder->bins.count++] =
            (confusion_bin){word.word, (word.start + word.end) / 2, SN_NONE};
    }
    decoder->bins.items[decoder->bins.count++] = (confusion_bin){SN_NONE, UINT32_MAX, SN_NONE};
    const uint32_t max_first_bin =
        bin_count + 1 > BAND_WIDTH ? (uint32_t)bin_count + 1 - BAND_WIDTH : 0;
    for (uint32_t n = 0, preceding_bin_count = 0; n < lattice->nodes.count; n++) {
        while (decoder->bins.items[preceding_bin_count].frame < lattice->nodes.items[n].frame)
            preceding_bin_count++;
        const uint32_t first_bin =
            preceding_bin_count >= BAND_WIDTH / 2 ? preceding_bin_count + 1 - BAND_WIDTH / 2 : 0;
        decoder->bands[n] =
            (band){.first_bin = n + 1 == lattice->nodes.count ? max_first_bin
                                                              : SN_MIN(first_bin, max_first_bin)};
    }
    return true;
}

/* Computes the row of edit distances through `arc`, from the start of its source's band to the end
 * of its destination's band. Returns the row's length. */
static uint32_t align_arc(mbr_decoder *decoder, const sn_lattice_arc *arc)
{
    const band *from = &decoder->bands[arc->from];
    const uint32_t end =
        SN_MIN(decoder->bands[arc->to].first_bin + BAND_WIDTH, (uint32_t)decoder->bins.count + 1);
    const float insertion_cost = arc->word == SN_NONE ? 0 : 1 + insertion_bias;
    float *row = decoder->row.items;
    row[0] = from->distance[0] + insertion_cost;
    decoder->edit_operations.items[0] = SKIP_ARC;
    for (uint32_t i = 1; from->first_bin + i < end; i++) {
        const uint32_t word = decoder->bins.items[from->first_bin + i - 1].word;
        const float match = i <= BAND_WIDTH ? from->distance[i - 1] + (float)(word != arc->word)
                                            : infinite_distance;
        const float skip_arc =
            i < BAND_WIDTH ? from->distance[i] + insertion_cost : infinite_distance;
        const float skip_bin = row[i - 1] + (float)(word != SN_NONE);
        row[i] = SN_MIN(match, SN_MIN(skip_arc, skip_bin));
        decoder->edit_operations.items[i] = (char)(row[i] == match      ? MATCH
                                                   : row[i] == skip_arc ? SKIP_ARC
                                                                        : SKIP_BIN);
    }
    return end - from->first_bin;
}

static void align_forward(mbr_decoder *decoder)
{
    for (uint32_t i = 1; i < BAND_WIDTH && i <= decoder->bins.count; i++)
        decoder->bands[0].distance[i] =
            decoder->bands[0].distance[i - 1] + (float)(decoder->bins.items[i - 1].word != SN_NONE);
    for (size_t index = 0; index < decoder->lattice->arcs.count; index++) {
        const sn_lattice_arc *arc = &decoder->lattice->arcs.items[index];
        band *to = &decoder->bands[arc->to];
        const uint32_t length = align_arc(decoder, arc),
                       shift = to->first_bin - decoder->bands[arc->from].first_bin;
        for (uint32_t i = shift; i < length; i++)
            to->distance[i - shift] += decoder->arc_posteriors[index] * decoder->row.items[i];
    }
}

/* Backward pass: propagates posteriors along the alignments and accumulates them in the bins. */
static void accumulate_bin_posteriors(mbr_decoder *decoder)
{
    const sn_lattice_node *nodes = decoder->lattice->nodes.items;
    band *last = &decoder->bands[decoder->lattice->nodes.count - 1];
    last->posterior[decoder->bins.count - last->first_bin] = 1;
    for (size_t index = decoder->lattice->arcs.count; index-- > 0;) {
        const sn_lattice_arc *arc = &decoder->lattice->arcs.items[index];
        band *from = &decoder->bands[arc->from];
        const band *to = &decoder->bands[arc->to];
        const uint32_t shift = to->first_bin - from->first_bin;
        float posterior = 0;
        for (uint32_t i = align_arc(decoder, arc); i-- > 0;) {
            posterior += i >= shift ? decoder->arc_posteriors[index] * to->posterior[i - shift] : 0;
            if (posterior == 0 || decoder->edit_operations.items[i] == SKIP_BIN)
                continue;
            const bool is_match = decoder->edit_operations.items[i] == MATCH;
            if (is_match && arc->word != SN_NONE)
                add_bin_posterior(decoder, from->first_bin + i - 1, arc->word, posterior,
                                  nodes[arc->from].frame, nodes[arc->to].frame);
            from->posterior[i - is_match] += posterior;
            posterior = 0;
        }
    }
}

/* Replaces `words` by each bin's most probable word; epsilon has the posterior that no word has.
 * Returns true if any bin's word changed. */
static bool update_hypothesis(mbr_decoder *decoder, sn_timed_words *words)
{
    bool has_changed = false;
    words->count = 0;
    for (const confusion_bin *bin = decoder->bins.items;
         bin < decoder->bins.items + decoder->bins.count; bin++) {
        bin_entry best = {.word = SN_NONE};
        float epsilon_posterior = 1;
        for (uint32_t entry_index = bin->first_entry; entry_index != SN_NONE;
             entry_index = decoder->bin_entries.items[entry_index].next) {
            epsilon_posterior -= decoder->bin_entries.items[entry_index].posterior;
            best = decoder->bin_entries.items[entry_index].posterior > best.posterior
                       ? decoder->bin_entries.items[entry_index]
                       : best;
        }
        has_changed |= bin->word != (best.posterior > epsilon_posterior ? best.word : SN_NONE);
        if (best.posterior <= epsilon_posterior)
            continue;
        sn_timed_word word = {best.word, (uint32_t)lrintf(best.start / best.posterior),
                              (uint32_t)lrintf(best.end / best.posterior),
                              SN_MIN(best.posterior, 1)};
        if (words->count > 0 && words->items[words->count - 1].end > word.start) {
            sn_timed_word *previous =
                &words->items[words->count - 1]; /* averaged times may overlap */
            previous->end = word.start =
                SN_MAX((previous->end + word.start) / 2, previous->start + 1);
        }
        word.end = SN_MAX(word.end, word.start + 1);
        decoder->failed |= !SN_PUSH(*words, word);
    }
    return has_changed;
}

bool sn_lattice_decode_mbr(sn_lattice *lattice, double scale, sn_timed_words *words)
{
    if (!sn_lattice_get_best_path(lattice, words))
        return false;
    if (sn_lattice_compute_forward_backward(lattice, scale) == -INFINITY)
        return true;
    mbr_decoder decoder = {.lattice = lattice,
                           .arc_posteriors = calloc(lattice->arcs.count, sizeof(float)),
                           .bands = calloc(lattice->nodes.count, sizeof(band))};
    decoder.failed = !decoder.arc_posteriors || !decoder.bands;
    for (size_t index = 0; !decoder.failed && index < lattice->arcs.count; index++) {
        const sn_lattice_arc *arc = &lattice->arcs.items[index];
        const double from = lattice->nodes.items[arc->from].forward;
        if (from > -INFINITY)
            decoder.arc_posteriors[index] =
                expf((float)(from + scale * arc->score - lattice->nodes.items[arc->to].forward));
    }
    bool has_changed = true;
    for (uint32_t iteration = 0;
         has_changed && iteration < MAX_ITERATIONS
         && !(decoder.failed = decoder.failed || !initialize_bins(&decoder, words));
         iteration++) {
        align_forward(&decoder);
        accumulate_bin_posteriors(&decoder);
        has_changed = update_hypothesis(&decoder, words);
    }
    free(decoder.arc_posteriors);
    free(decoder.bands);
    SN_FREE_ARRAYS(&decoder.bins, &decoder.bin_entries, &decoder.row, &decoder.edit_operations);
    return !decoder.failed;
}
