/* Viterbi and forward-backward recursions over a lattice, and beam pruning. */
#include "decoder/lattice/lattice.h"

static inline double combine_scores(double a, double b, bool use_log_sum)
{
    const double maximum = SN_MAX(a, b), difference = SN_MIN(a, b) - maximum;
    return use_log_sum && difference > -20 ? maximum + log1pf(expf((float)difference)) : maximum;
}

static inline double run_forward_backward(sn_lattice *lattice, double scale, bool use_log_sum)
{
    if (lattice->arcs.count == 0)
        return -INFINITY;
    sn_lattice_node *nodes = lattice->nodes.items;
    const sn_lattice_arc *arcs = lattice->arcs.items, *end = arcs + lattice->arcs.count;
    for (size_t n = 0; n < lattice->nodes.count; n++)
        nodes[n].forward = nodes[n].backward = -INFINITY;
    nodes[0].forward = nodes[lattice->nodes.count - 1].backward = 0;
    for (const sn_lattice_arc *arc = arcs; arc < end; arc++)
        nodes[arc->to].forward = combine_scores(
            nodes[arc->to].forward, nodes[arc->from].forward + scale * arc->score, use_log_sum);
    for (const sn_lattice_arc *arc = end; arc-- > arcs;)
        nodes[arc->from].backward = combine_scores(
            nodes[arc->from].backward, nodes[arc->to].backward + scale * arc->score, use_log_sum);
    return nodes[0].backward;
}

double sn_lattice_compute_viterbi(sn_lattice *lattice)
{
    return run_forward_backward(lattice, 1, false);
}

double sn_lattice_compute_forward_backward(sn_lattice *lattice, double scale)
{
    return run_forward_backward(lattice, scale, true);
}

/* Returns the score of the paths through `arc`, relative to that of all paths. */
static double get_arc_log_posterior(const sn_lattice *lattice, const sn_lattice_arc *arc,
                                    double scale)
{
    const sn_lattice_node *nodes = lattice->nodes.items;
    return nodes[arc->from].forward + scale * arc->score + nodes[arc->to].backward
           - nodes[0].backward;
}

double sn_lattice_get_arc_posterior(const sn_lattice *lattice, const sn_lattice_arc *arc,
                                    double scale)
{
    return exp(get_arc_log_posterior(lattice, arc, scale));
}

void sn_lattice_prune(sn_lattice *lattice, float beam)
{
    if (sn_lattice_compute_viterbi(lattice) == -INFINITY) {
        lattice->nodes.count = lattice->arcs.count = 0;
        return;
    }
    sn_lattice_node *nodes = lattice->nodes.items;
    sn_lattice_arc *arcs = lattice->arcs.items;
    size_t kept_count = 0;
    for (size_t a = 0; a < lattice->arcs.count; a++) {
        const double score_deficit = -get_arc_log_posterior(lattice, &arcs[a], 1);
        if (score_deficit <= beam + 1e-6 && isfinite(score_deficit))
            arcs[kept_count++] = arcs[a];
    }
    lattice->arcs.count = kept_count;

    /* `forward` is reused, first to mark the nodes in use and then to hold their new indices. */
    for (size_t n = 0; n < lattice->nodes.count; n++)
        nodes[n].forward = -1;
    for (size_t a = 0; a < kept_count; a++)
        nodes[arcs[a].from].forward = nodes[arcs[a].to].forward = 0;
    size_t node_count = 0;
    for (size_t n = 0; n < lattice->nodes.count; n++)
        if (nodes[n].forward == 0)
            nodes[n].forward = (double)node_count++;
    for (size_t a = 0; a < kept_count; a++) {
        arcs[a].from = (uint32_t)nodes[arcs[a].from].forward;
        arcs[a].to = (uint32_t)nodes[arcs[a].to].forward;
    }
    for (size_t n = 0; n < lattice->nodes.count; n++)
        if (nodes[n].forward >= 0)
            nodes[(size_t)nodes[n].forward] = nodes[n];
    lattice->nodes.count = node_count;
}

bool sn_lattice_get_best_path(sn_lattice *lattice, sn_timed_words *words)
{
    words->count = 0;
    if (sn_lattice_compute_viterbi(lattice) == -INFINITY)
        return true;
    const sn_lattice_node *nodes = lattice->nodes.items;
    uint32_t node = 0;
    for (size_t a = 0; a < lattice->arcs.count; a++) {
        const sn_lattice_arc *arc = &lattice->arcs.items[a];
        if (arc->from != node || nodes[arc->to].backward + arc->score != nodes[node].backward)
            continue;
        if (arc->word != SN_NONE
            && !SN_PUSH(*words,
                        (sn_timed_word){arc->word, nodes[node].frame, nodes[arc->to].frame, 1}))
            return false;
        node = arc->to;
    }
    return true;
}
