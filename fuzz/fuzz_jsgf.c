/* Compiles a JSGF grammar, which may import suits.gram, and checks the resulting FSA. */
#include "support.h"

#include "lm/grammar/jsgf.h"

#include <math.h>

static void check_arcs(const sn_lm_fsa *grammar, uint32_t state)
{
    const uint32_t first_arc = grammar->states[state].first_arc;
    for (uint32_t arc_index = first_arc; arc_index < grammar->states[state + 1].first_arc;
         arc_index++) {
        const sn_lm_arc *arc = &grammar->arcs[arc_index];
        require(arc->word < grammar->words.count && arc->next < grammar->state_count);
        require(!isnan(arc->log_prob) && (arc_index == first_arc || arc[-1].word < arc->word));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    senone_error error = {};
    sn_lm_fsa grammar = {};
    if (sn_lm_fsa_read_jsgf(&grammar, fuzz_write_file("input.gram", data, size), nullptr, &error))
        for (uint32_t state = 0; state < grammar.state_count; state++)
            check_arcs(&grammar, state);
    else
        fuzz_check_error(&error);
    sn_lm_fsa_free(&grammar);
    return 0;
}
