/* Viterbi and forward-backward on any HMM. */
#ifndef SN_TRELLIS_TRELLIS_H
#define SN_TRELLIS_TRELLIS_H

#include "base/error.h"
#include "trellis/hmm_graph.h"

/* Working memory, reused between calls. Each thread needs its own. */
typedef struct sn_trellis sn_trellis;

/* Returns a trellis to release with sn_trellis_close, or nullptr on failure. Above `memory_limit`
 * bytes it stores checkpoints and recomputes the other rows, with identical results. */
[[nodiscard]] sn_trellis *sn_trellis_open(size_t memory_limit, senone_error *error);
/* Releases `trellis`, which may be nullptr. */
void sn_trellis_close(sn_trellis *trellis);

/* Writes the best state sequence to `path`, one state per frame, and its log probability to
 * `score`. Each frame keeps the band from the first to the last state within `beam` (which may be
 * INFINITY) of the best. If no path survives, the call succeeds and `score` is -INFINITY. */
[[nodiscard]] bool sn_viterbi(sn_trellis *trellis, const sn_hmm_graph *graph,
                              const sn_emitter *emitter, float beam, uint32_t *path, double *score,
                              senone_error *error);

/* Like sn_viterbi, for a left-to-right graph whose long arcs would make the band too wide.
 * `get_state_limit` bounds the band, and `beam` also prunes each state inside it before scoring.
 * Beyond the best state the beam is divided by SN_BEAM_AHEAD_DIVISOR, because those states can be
 * reached again, whereas earlier ones cannot. */
[[nodiscard]] bool sn_viterbi_with_state_limit(sn_trellis *trellis, const sn_hmm_graph *graph,
                                               const sn_emitter *emitter,
                                               sn_state_limit_callback *get_state_limit, float beam,
                                               uint32_t *path, double *score, senone_error *error);

/* Writes the total `log_likelihood`, and passes the state posteriors to `sink`. If `sink` is
 * nullptr, only the forward pass runs. Pruning is as in sn_viterbi. */
[[nodiscard]] bool sn_forward_backward(sn_trellis *trellis, const sn_hmm_graph *graph,
                                       const sn_emitter *emitter, float beam,
                                       const sn_posterior_sink *sink, double *log_likelihood,
                                       senone_error *error);

#endif
