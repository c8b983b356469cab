/* Rescores one-pass lattices with two bigrams instead of the model's LM: one that skips silence,
 * and one that models it as the word <sil>. For each recording, prints one line per bigram with its
 * best hypothesis. */
#include "bench.h"
#include "frontend/cepstra.h"
#include "lm/ngram/arpa.h"
#include "model/model.h"
#include "recognizer/recognizer.h"

/* The best path to a lattice node for one LM history. */
typedef struct {
    double score;
    sn_ngram history;
    bool has_word, follows_silence; /* the path contains a word; silence follows its last word */
    uint32_t word, predecessor;
    uint32_t sibling; /* the node's next token */
} token;

typedef struct {
    const sn_model *model;
    sn_ngram_model lm;
    bool silence_is_word;
    SN_ARRAY(token) tokens;
    sn_indices first_token; /* by node */
} rescorer;

static sn_span get_word_text(const rescorer *context, uint32_t word)
{
    const sn_symbol_table *words = &context->model->lexicon.words;
    return (sn_span){sn_symbol_table_get_name(words, word),
                     sn_symbol_table_get_length(words, word)};
}

/* Silence is scored at the next word, so leading and trailing silence have no LM cost. */
static token extend_token(const rescorer *context, uint32_t from, const sn_lattice_arc *arc,
                          bool is_final_arc)
{
    token next = context->tokens.items[from];
    next.predecessor = from;
    next.word = arc->word;
    next.score += arc->score - arc->lm_log_prob;
    if (arc->word != SN_NONE) {
        if (context->silence_is_word) {
            /* The bigram's silence probabilities replace the lexicon's. */
            const uint8_t cost =
                context->model->lexicon.pronunciations.items[arc->pronunciation].cost;
            next.score -= arc->pronunciation_log_prob + (double)cost / SN_LEXICON_COST_SCALE;
        }
        if (next.follows_silence)
            next.score += sn_ngram_model_score_word(
                &context->lm, &next.history,
                sn_get_word_id(&context->lm.words, (sn_span){"<sil>", 5}));
        next.score += sn_ngram_model_score_word(
            &context->lm, &next.history,
            sn_get_word_id(&context->lm.words, get_word_text(context, arc->word)));
        next.has_word = true;
    }
    next.follows_silence = context->silence_is_word && next.has_word && arc->word == SN_NONE;
    if (!is_final_arc)
        return next;
    next.score += sn_ngram_model_score_word(
        &context->lm, &next.history,
        sn_ngram_model_get_special_token_id(&context->lm, SN_SENTENCE_END));
    return (token){.score = next.score, .word = next.word, .predecessor = from};
}

static void add_token(rescorer *context, uint32_t node, token candidate)
{
    for (uint32_t t = context->first_token.items[node]; t != SN_NONE;
         t = context->tokens.items[t].sibling) {
        token *existing = &context->tokens.items[t];
        if (existing->history.level == candidate.history.level
            && existing->history.index == candidate.history.index
            && existing->follows_silence == candidate.follows_silence) {
            candidate.sibling = existing->sibling;
            *existing = candidate.score > existing->score ? candidate : *existing;
            return;
        }
    }
    candidate.sibling = context->first_token.items[node];
    context->first_token.items[node] = (uint32_t)context->tokens.count;
    check_success(SN_PUSH(context->tokens, candidate));
}

static void print_path(const rescorer *context, uint32_t end)
{
    SN_AUTO_ARRAY sn_indices words = {};
    for (uint32_t t = end; t != SN_NONE; t = context->tokens.items[t].predecessor)
        check_success(context->tokens.items[t].word == SN_NONE
                      || SN_PUSH(words, context->tokens.items[t].word));
    while (words.count > 0)
        printf("%s ", sn_symbol_table_get_name(&context->model->lexicon.words,
                                               words.items[--words.count]));
}

static void print_best_path(rescorer *context, const sn_lattice *lattice)
{
    if (lattice->arcs.count > 0) {
        const uint32_t final_node = (uint32_t)lattice->nodes.count - 1;
        context->tokens.count = context->first_token.count = 0;
        for (uint32_t node = 0; node <= final_node; node++)
            check_success(SN_PUSH(context->first_token, SN_NONE));
        add_token(context, 0,
                  (token){.history = sn_ngram_model_get_start_history(&context->lm),
                          .word = SN_NONE,
                          .predecessor = SN_NONE});
        for (size_t arc_index = 0; arc_index < lattice->arcs.count; arc_index++) {
            const sn_lattice_arc *arc = &lattice->arcs.items[arc_index];
            for (uint32_t t = context->first_token.items[arc->from]; t != SN_NONE;
                 t = context->tokens.items[t].sibling)
                add_token(context, arc->to, extend_token(context, t, arc, arc->to == final_node));
        }
        print_path(context, context->first_token.items[final_node]);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return print_usage("bench_silence_lm MODEL SKIP_ARPA SILENCE_ARPA AUDIO...");
    static sn_model model;
    check_success(sn_model_open(&model, argv[1], &error));
    rescorer rescorers[] = {{.model = &model}, {.model = &model, .silence_is_word = true}};
    for (size_t i = 0; i < SN_COUNT(rescorers); i++)
        check_success(sn_arpa_read(&rescorers[i].lm, argv[2 + i], nullptr, &error));
    const sn_recognizer_options options = {.fast = true, .weights = model.metadata.weights};
    sn_recognizer *recognizer = sn_recognizer_open(&model.acoustic, &model.graph, &options, &error);
    sn_mfcc *mfcc = sn_mfcc_open(&model.acoustic.feature_config->mfcc, nullptr, 0, &error);
    check_success(recognizer && mfcc);

    sn_cepstra cepstra = {};
    sn_lattice lattice = {};
    for (int file = 4; file < argc; file++) {
        check_success(
            sn_cepstra_read(&cepstra, mfcc, &(sn_audio_source){.path = argv[file]}, &error));
        sn_decoder_utterance utterance = {.cepstra = cepstra.values.items,
                                          .frame_count = cepstra.frame_count,
                                          .lattice = &lattice};
        check_success(sn_recognize(recognizer, &utterance, 1, &error));
        for (size_t i = 0; i < SN_COUNT(rescorers); i++)
            print_best_path(&rescorers[i], &lattice);
        sn_decoder_utterance_free(&utterance);
    }

    for (size_t i = 0; i < SN_COUNT(rescorers); i++) {
        sn_ngram_model_free(&rescorers[i].lm);
        SN_FREE_ARRAYS(&rescorers[i].tokens, &rescorers[i].first_token);
    }
    sn_lattice_free(&lattice);
    SN_FREE_ARRAYS(&cepstra.values);
    sn_mfcc_close(mfcc);
    sn_recognizer_close(recognizer);
    sn_model_close(&model);
    return 0;
}
