/* One decoding pass: beam search, lattice generation, rescoring, and MBR and N-best decoding. */
#ifndef SN_DECODER_DECODER_H
#define SN_DECODER_DECODER_H

#include "decoder/lattice/rescore.h"
#include "decoder/search.h"

/* The input and results of one utterance. Zero-initialize the results before use. */
typedef struct {
    const float *cepstra;
    size_t frame_count;      /* at most SN_MAX_SEARCH_FRAMES */
    bool is_adaptation_only; /* contributes adaptation statistics; its hypothesis is not output */
    sn_timed_words words;
    sn_nbest_list alternatives;
    sn_lattice *lattice; /* if not nullptr, receives the last pass's lattice; owned by the caller */
} sn_decoder_utterance;

/* Releases `words` and `alternatives`. */
void sn_decoder_utterance_free(sn_decoder_utterance *utterance);

typedef struct {
    sn_search_options search;
    const sn_factored_lm *rescoring_lm; /* nullptr disables rescoring */
    uint32_t nbest_count;               /* 0 disables the N-best list */
} sn_pass_options;

/* A search and the working memory for extracting its results. One per thread. */
typedef struct {
    const sn_decoding_graph *graph;
    sn_search *search;
    uint32_t subsampling_factor;
    sn_lattice lattice;
    sn_rescorer rescorer;
} sn_decoder;

/* Opens a search. `acoustic` and `graph` must outlive `decoder`. Returns false and sets `error` on
 * failure; call sn_decoder_free even then. */
[[nodiscard]] bool sn_decoder_init(sn_decoder *decoder, const sn_acoustic_model *acoustic,
                                   const sn_decoding_graph *graph, senone_error *error);
/* Closes the search and releases the working memory. */
void sn_decoder_free(sn_decoder *decoder);
/* Finishes the search, which must have been started with `options->search`, and replaces the
 * results in `utterance`. Returns false and sets `error` on failure. */
[[nodiscard]] bool sn_decoder_finalize(sn_decoder *decoder, const sn_pass_options *options,
                                       sn_decoder_utterance *utterance, senone_error *error);

/* Maps a word's lattice `posterior` to the calibrated probability that the word is correct. The
 * result is non-decreasing in `posterior`, and strictly between 0 and 1. */
float sn_calibrate_confidence(float posterior);

#endif
