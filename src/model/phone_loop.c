#include "model/phone_loop.h"

/* LM cost of each phone, in nats: low enough for the loop to outscore an incorrect sentence, and
 * high enough for a correct sentence to outscore the loop. */
static constexpr float PHONE_COST = 2.2f;

bool sn_phone_loop_build(sn_phone_loop *loop, const sn_symbol_table *phones,
                         const sn_acoustic_model *acoustic, senone_error *error)
{
    sn_lm_arc arcs[SN_MAX_PHONES];
    if (!sn_lexicon_init(&loop->lexicon, error))
        return false;
    if (!sn_symbol_table_add_all(&loop->lexicon.phones, phones))
        return sn_fail_memory(error);
    loop->lexicon.silence_cost = loop->lexicon.no_silence_cost = 0;
    for (uint32_t phone_id = SN_SILENCE + 1; phone_id < phones->count; phone_id++) {
        const sn_span name = {sn_symbol_table_get_name(phones, phone_id),
                              sn_symbol_table_get_length(phones, phone_id)};
        if (!sn_lexicon_add(&loop->lexicon, name, &(uint8_t){(uint8_t)phone_id}, 1, 0, error))
            return false;
    }
    const uint32_t word_count = loop->lexicon.words.count;
    for (uint32_t word = 0; word < word_count; word++)
        arcs[word] = (sn_lm_arc){.word = word, .log_prob = -PHONE_COST};
    const sn_lm_state states[] = {{0, SN_NONE, 0, 0}, {word_count, SN_NONE, 0, 0}};
    const sn_lm_fsa lm = {
        .words = loop->lexicon.words, .states = states, .arcs = arcs, .state_count = 1, .order = 1};
    return sn_decoding_graph_build(&loop->graph, &lm, &loop->lexicon, acoustic, error);
}

void sn_phone_loop_free(sn_phone_loop *loop)
{
    sn_decoding_graph_free(&loop->graph);
    sn_lexicon_free(&loop->lexicon);
}
