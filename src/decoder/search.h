/* Time-synchronous Viterbi beam search. */
#ifndef SN_DECODER_SEARCH_H
#define SN_DECODER_SEARCH_H

#include "decoder/acoustic_lookahead.h"
#include "decoder/backpointer_table.h"
#include "decoder/search_network.h"

/* Ten minutes. Path costs cannot overflow within this many frames. */
constexpr int SN_MAX_SEARCH_FRAMES = 60000;

typedef struct {
    sn_lm_weights weights;
    float beam;          /* in LM nats; may be INFINITY */
    uint32_t max_tokens; /* histogram pruning narrows the beam above this many active tokens */
} sn_search_options;

typedef struct sn_search sn_search;

/* Creates a search for one thread, with a copy of `config`. `acoustic` and `graph` must outlive it.
 * Returns nullptr and sets `error` if `config` is invalid or allocation fails. */
[[nodiscard]] sn_search *sn_search_open_with_config(const sn_acoustic_model *acoustic,
                                                    const sn_decoding_graph *graph,
                                                    const sn_search_config *config,
                                                    senone_error *error);
/* Calls sn_search_open_with_config with sn_default_search_config. */
[[nodiscard]] sn_search *sn_search_open(const sn_acoustic_model *acoustic,
                                        const sn_decoding_graph *graph, senone_error *error);
/* Releases `search`, which may be nullptr. */
void sn_search_close(sn_search *search);

/* Starts an utterance. `options` is copied; `scorer` is borrowed until the utterance ends. */
void sn_search_start(sn_search *search, sn_scorer scorer, const sn_search_options *options);
/* Accepts `frame_count` rows of SN_FEATURE_STRIDE features. The search lags its input by up to two
 * blocks, and its result is independent of the chunk size. Returns false and sets `error` on
 * allocation failure, cost overflow, or more than SN_MAX_SEARCH_FRAMES frames. */
[[nodiscard]] bool sn_search_feed(sn_search *search, const float *features, size_t frame_count,
                                  senone_error *error);
/* Decodes the remaining frames and records the final word ends. Returns false and sets `error` on
 * allocation failure or cost overflow. */
[[nodiscard]] bool sn_search_finish(sn_search *search, senone_error *error);

/* Returns the configuration, which `search` owns. */
const sn_search_config *sn_search_get_config(const sn_search *search);
/* Returns the current utterance's backpointers, which `search` owns. */
const sn_backpointer_table *sn_search_get_backpointer_table(const sn_search *search);
/* Returns the index of the word start of the best active token, or SN_NONE if none is active. */
uint32_t sn_search_get_best_backpointer(const sn_search *search);
/* Returns the acoustic scores of the current utterance, which `search` owns. */
sn_acoustic_lookahead *sn_search_get_acoustic_lookahead(sn_search *search);

#endif
