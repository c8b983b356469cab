#include "api/lm.h"

/* Scores `text` with `lm`, interpolating in place with `scores` unless that is nullptr. Returns the
 * scores, or nullptr on allocation failure. */
static sn_token_score *score_factored(const sn_factored_lm *lm, const sn_lm_text *text,
                                      sn_token_score *scores, sn_arena *arena)
{
    const sn_tokens tokens = sn_lm_text_get_tokens(text);
    const bool is_standalone = !scores;
    const uint32_t *word_ids = sn_map_word_ids(&text->words, &lm->words, arena);
    uint32_t *sentence = SN_NEW(arena, uint32_t, tokens.count);
    if (is_standalone)
        scores = SN_NEW(arena, sn_token_score, tokens.count);
    if (!word_ids || !sentence || !scores)
        return nullptr;
    for (size_t i = 0, position = 0; i < tokens.count;
         position = tokens.items[i++] == SN_NONE ? 0 : position + 1) {
        sentence[position] = word_ids[sn_get_token_word_id(tokens.items[i], text->words.count)];
        if (is_standalone)
            scores[i] = (sn_token_score){sn_factored_lm_score_word(lm, sentence, position),
                                         sentence[position] != lm->words.count + SN_UNKNOWN_WORD};
        else
            scores[i].log_prob =
                sn_factored_lm_score_interpolated(lm, sentence, position, scores[i].log_prob);
    }
    return scores;
}

static senone_lm_result compute_perplexity(const sn_lm_text *text, const sn_token_score *scores,
                                           const senone_lm_evaluate_options *options)
{
    senone_lm_result result = {};
    size_t scored_count = 0;
    for (size_t i = 0; i < text->tokens.count; i++) {
        const uint32_t token = text->tokens.items[i];
        const double log10_probability = fmax(scores[i].log_prob * M_LOG10E, -99);
        result.sentences += token == SN_NONE;
        result.words += token != SN_NONE;
        result.unknown_words += token != SN_NONE && !scores[i].is_known;
        scored_count += scores[i].is_known;
        result.log10_probability += scores[i].is_known ? log10_probability : 0;
        if (options->on_word)
            options->on_word(
                options->context,
                sn_get_word_name(&text->words, sn_get_token_word_id(token, text->words.count)).text,
                log10_probability, scores[i].is_known);
    }
    result.perplexity =
        scored_count ? pow(10, -result.log10_probability / (double)scored_count) : INFINITY;
    return result;
}

bool senone_lm_evaluate(const senone_lm *lm, const char *const *text_paths, size_t path_count,
                        const senone_lm_evaluate_options *options, senone_lm_result *result,
                        senone_error *error)
{
    static const senone_lm_evaluate_options defaults = {};
    options = options ? options : &defaults;
    if (options->mix && (!lm->factored || options->mix->factored))
        return sn_fail(error, SENONE_ERROR_ARGUMENT,
                       "only a factored model is interpolated while scoring, and with an ARPA one; "
                       "\"senone lm mix\" joins two ARPA models");
    const senone_lm *base = options->mix ? options->mix : lm;
    const sn_symbol_table *known_words =
        base->factored ? &base->factored->words : &base->ngrams.words;
    sn_lm_text text = {};
    SN_AUTO_ARENA sn_arena arena = {};
    bool ok = sn_lm_read_text(&text, text_paths, path_count, &options->text, known_words, nullptr,
                              nullptr, &options->observer, error);
    sn_token_score *scores = nullptr;
    if (ok && !base->factored)
        scores = sn_ngram_model_score_tokens(&base->ngrams, &text.words,
                                             sn_lm_text_get_tokens(&text), &arena);
    if (ok && lm->factored && !arena.failed)
        scores = score_factored(lm->factored, &text, scores, &arena);
    ok = ok && (scores || sn_fail_memory(error));
    if (ok)
        *result = compute_perplexity(&text, scores, options);
    sn_lm_text_free(&text);
    return ok;
}
