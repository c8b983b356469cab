#include "recognizer/utterance_verification.h"

/* How far a sentence may score below the background model and be accepted, in LM-scale nats. */
static constexpr double REJECTION_MARGIN = 3;
/* A click or breath matches a short word within that margin. So the threshold is higher by this if
 * the background model finds no word, or if the sentence is too short to be spoken alone. */
static constexpr double NON_SPEECH_PENALTY = 10;
static constexpr uint32_t MIN_SENTENCE_FRAMES = 18;
static constexpr float PHONE_LOOP_BEAM = 5;

/* `frame_count` is less than the utterance's if no path survived to the last frame. */
typedef struct {
    uint32_t frame_count;
    double score;
    bool has_words;
} best_path_score;

static best_path_score get_best_path_score(const sn_decoder_utterance *utterance)
{
    sn_lattice *lattice = utterance->lattice;
    const double score = sn_lattice_compute_viterbi(lattice);
    return (best_path_score){
        .frame_count =
            lattice->arcs.count ? lattice->nodes.items[lattice->nodes.count - 1].frame : 0,
        .score = score,
        .has_words = utterance->words.count > 0};
}

static bool is_better_path(best_path_score path, best_path_score competitor, double margin)
{
    return path.frame_count != competitor.frame_count ? path.frame_count > competitor.frame_count
                                                      : path.score > competitor.score + margin;
}

/* The MBR word sequence need not be in the grammar, so this replaces it with the Viterbi path and
 * its word posteriors. Returns false on allocation failure. */
static bool extract_best_path(sn_decoder_utterance *utterance)
{
    sn_lattice *lattice = utterance->lattice;
    if (!sn_lattice_get_best_path(lattice, &utterance->words))
        return false;
    sn_lattice_compute_forward_backward(lattice, 1);
    const sn_lattice_node *nodes = lattice->nodes.items;
    for (size_t w = 0; w < utterance->words.count; w++) {
        sn_timed_word *word = &utterance->words.items[w];
        const uint32_t middle_frame = (word->start + word->end) / 2;
        word->posterior = 0;
        for (size_t a = 0; a < lattice->arcs.count; a++) {
            const sn_lattice_arc *arc = &lattice->arcs.items[a];
            if (arc->word == word->word && nodes[arc->from].frame <= middle_frame
                && middle_frame < nodes[arc->to].frame)
                word->posterior += (float)sn_lattice_get_arc_posterior(lattice, arc, 1);
        }
    }
    return true;
}

static bool decode_unadapted(sn_recognizer **recognizer, const sn_settings *settings,
                             const sn_decoding_graph *graph, sn_recognizer_options options,
                             sn_decoder_utterance *utterances, size_t utterance_count,
                             senone_error *error)
{
    options.fast = true;
    return (*recognizer
            || (*recognizer = sn_recognizer_open(settings->acoustic, graph, &options, error)))
           && sn_recognize(*recognizer, utterances, utterance_count, error);
}

static bool score_background_models(sn_utterance_verifier *verifier, const sn_settings *settings,
                                    sn_decoder_utterance *utterances, size_t utterance_count,
                                    best_path_score *background_scores, senone_error *error)
{
    const sn_search_resource *resource = settings->resource;
    const sn_lm_weights weights = settings->search.weights;
    if (!decode_unadapted(&verifier->background_lm, settings, resource->model_graph,
                          (sn_recognizer_options){.weights = weights}, utterances, utterance_count,
                          error))
        return false;
    for (size_t i = 0; i < utterance_count; i++)
        background_scores[i] = get_best_path_score(&utterances[i]);
    if (!resource->phone_loop.graph.lexicon)
        return true;
    if (!decode_unadapted(&verifier->phone_loop, settings, &resource->phone_loop.graph,
                          (sn_recognizer_options){.weights = {.lm_weight = weights.lm_weight},
                                                  .beam = PHONE_LOOP_BEAM},
                          utterances, utterance_count, error))
        return false;
    for (size_t i = 0; i < utterance_count; i++) {
        const best_path_score phone_loop_score = get_best_path_score(&utterances[i]);
        background_scores[i] = is_better_path(phone_loop_score, background_scores[i], 0)
                                   ? phone_loop_score
                                   : background_scores[i];
    }
    return true;
}

static uint32_t count_sentence_frames(const sn_decoder_utterance *utterance)
{
    const sn_timed_words words = utterance->words;
    return words.count ? words.items[words.count - 1].end - words.items[0].start : 0;
}

static bool verify_utterances(sn_utterance_verifier *verifier, const sn_settings *settings,
                              sn_decoder_utterance *utterances, size_t utterance_count,
                              const best_path_score *background_scores, senone_error *error)
{
    if (!decode_unadapted(&verifier->grammar, settings, settings->resource->graph, settings->search,
                          utterances, utterance_count, error))
        return false;
    const double margin = settings->options.strictness - REJECTION_MARGIN;
    for (size_t i = 0; i < utterance_count; i++) {
        sn_decoder_utterance *utterance = &utterances[i];
        const best_path_score score = get_best_path_score(utterance),
                              background = background_scores[i];
        bool is_accepted = is_better_path(score, background, margin);
        if (is_accepted && !extract_best_path(utterance))
            return sn_fail_memory(error);
        if (is_accepted
            && (!background.has_words || count_sentence_frames(utterance) < MIN_SENTENCE_FRAMES))
            is_accepted = is_better_path(score, background, margin + NON_SPEECH_PENALTY);
        if (!is_accepted)
            utterance->words.count = utterance->alternatives.entries.count = 0;
    }
    return true;
}

/* Decodes the accepted utterances with adaptation, using `second_pass` as scratch storage. If the
 * adapted pass finds no sentence, the unadapted result is retained. */
static bool decode_accepted_utterances(sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                                       size_t utterance_count, sn_decoder_utterance *second_pass,
                                       senone_error *error)
{
    size_t accepted_count = 0;
    for (const sn_decoder_utterance *unadapted = utterances;
         unadapted < utterances + utterance_count; unadapted++)
        if (unadapted->words.count > 0)
            second_pass[accepted_count++] =
                (sn_decoder_utterance){.cepstra = unadapted->cepstra,
                                       .frame_count = unadapted->frame_count,
                                       .lattice = unadapted->lattice};
    bool ok = accepted_count == 0 || sn_recognize(recognizer, second_pass, accepted_count, error);
    for (sn_decoder_utterance *unadapted = utterances; unadapted < utterances + utterance_count;
         unadapted++) {
        if (unadapted->words.count == 0)
            continue;
        sn_decoder_utterance adapted = *second_pass++;
        ok = ok && (extract_best_path(&adapted) || sn_fail_memory(error));
        const bool use_adapted = ok && adapted.words.count > 0;
        sn_decoder_utterance_free(use_adapted ? unadapted : &adapted);
        if (use_adapted)
            *unadapted = adapted;
    }
    return ok;
}

bool sn_decode_and_verify(sn_utterance_verifier *verifier, const sn_settings *settings,
                          sn_recognizer *recognizer, sn_decoder_utterance *utterances,
                          size_t utterance_count, senone_error *error)
{
    SN_AUTO_ARENA sn_arena arena = {};
    best_path_score *background_scores = SN_NEW(&arena, best_path_score, utterance_count);
    sn_decoder_utterance *second_pass = SN_NEW(&arena, sn_decoder_utterance, utterance_count);
    return ((background_scores && second_pass) || sn_fail_memory(error))
           && score_background_models(verifier, settings, utterances, utterance_count,
                                      background_scores, error)
           && verify_utterances(verifier, settings, utterances, utterance_count, background_scores,
                                error)
           && (settings->search.fast
               || decode_accepted_utterances(recognizer, utterances, utterance_count, second_pass,
                                             error));
}

void sn_utterance_verifier_free(sn_utterance_verifier *verifier)
{
    sn_recognizer_close(verifier->background_lm);
    sn_recognizer_close(verifier->phone_loop);
    sn_recognizer_close(verifier->grammar);
}
