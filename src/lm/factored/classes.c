/* Exchange clustering (Kneser and Ney). With f(n) = n log n, the log likelihood of a class bigram
 * is, up to a constant, the sum of f over class pair counts minus twice its sum over class
 * counts. */
#include "lm/factored/factors.h"

#include <math.h>

constexpr int TABLE_SIZE = 1 << 16;
constexpr int MAX_PASSES = 8;
constexpr int RESUMED_PASSES = 2;

typedef struct {
    uint32_t word, count;
} neighbor;

/* Word and class bigram counts in one direction: successors or predecessors. */
typedef struct {
    uint32_t *first_neighbor;
    neighbor *neighbors;
    uint32_t *pair_counts;     /* [neighbor's class][word's class] */
    uint32_t *neighbor_counts; /* the current word's neighbor counts, by class */
    uint32_t *touched_classes; /* the classes with a nonzero neighbor count */
    uint32_t touched_count;
} adjacency;

typedef struct {
    uint32_t word_count, class_count, width; /* `width` adds one class per special token */
    const uint32_t *counts;
    uint32_t *word_classes, *class_token_counts, *class_word_counts;
    uint32_t *words_by_frequency;
    adjacency sides[2];
    double *gains, *n_log_n_table;
} word_clusterer;

static inline double compute_n_log_n(const word_clusterer *clusterer, uint32_t n)
{
    return n < TABLE_SIZE ? clusterer->n_log_n_table[n] : n * log(n);
}

static inline double compute_delta(const word_clusterer *clusterer, uint32_t n, uint32_t added)
{
    return compute_n_log_n(clusterer, n + added) - compute_n_log_n(clusterer, n);
}

/* Fills `side->neighbor_counts` for `word`. Returns the count of the bigram (`word`, `word`), which
 * those counts exclude. */
static uint32_t count_neighbors(const word_clusterer *clusterer, adjacency *side, uint32_t word)
{
    while (side->touched_count)
        side->neighbor_counts[side->touched_classes[--side->touched_count]] = 0;
    uint32_t self_bigram_count = 0;
    for (uint32_t i = side->first_neighbor[word]; i < side->first_neighbor[word + 1]; i++) {
        const neighbor other = side->neighbors[i];
        const uint32_t class = clusterer->word_classes[other.word];
        if (other.word == word) {
            self_bigram_count = other.count;
            continue;
        }
        if (side->neighbor_counts[class] == 0)
            side->touched_classes[side->touched_count++] = class;
        side->neighbor_counts[class] += other.count;
    }
    return self_bigram_count;
}

/* Adds the current `word` to `class`, or removes it if `sign` is -1. */
static void update_class_counts(word_clusterer *clusterer, uint32_t word, uint32_t class,
                                uint32_t self_bigram_count, uint32_t sign)
{
    for (uint32_t k = 0; k < 2; k++) {
        const adjacency *side = &clusterer->sides[k], *opposite = &clusterer->sides[1 - k];
        for (uint32_t i = 0; i < side->touched_count; i++) {
            const uint32_t other = side->touched_classes[i];
            side->pair_counts[other * clusterer->width + class] +=
                sign * side->neighbor_counts[other];
            opposite->pair_counts[class * clusterer->width + other] +=
                sign * side->neighbor_counts[other];
        }
        side->pair_counts[class * clusterer->width + class] += sign * self_bigram_count;
    }
    clusterer->class_token_counts[class] += sign * clusterer->counts[word];
    clusterer->class_word_counts[class] += sign;
    clusterer->word_classes[word] = class;
}

static uint32_t find_best_class(const word_clusterer *clusterer, uint32_t word,
                                uint32_t self_bigram_count)
{
    const uint32_t class_count = clusterer->class_count;
    double *gains = clusterer->gains;
    for (uint32_t class = 0; class < class_count; class++) {
        gains[class] = -2
                       * compute_delta(clusterer, clusterer->class_token_counts[class],
                                       clusterer->counts[word]);
        /* Both directions add to the diagonal count; correct the sums below, which treat them
         * separately. */
        const uint32_t successor_count = clusterer->sides[0].neighbor_counts[class],
                       predecessor_count = clusterer->sides[1].neighbor_counts[class];
        if (self_bigram_count || (successor_count && predecessor_count)) {
            const uint32_t diagonal_count =
                clusterer->sides[0].pair_counts[class * clusterer->width + class];
            gains[class] += compute_delta(clusterer, diagonal_count,
                                          successor_count + predecessor_count + self_bigram_count)
                            - compute_delta(clusterer, diagonal_count, successor_count)
                            - compute_delta(clusterer, diagonal_count, predecessor_count);
        }
    }
    for (const adjacency *side = clusterer->sides; side < clusterer->sides + 2; side++) {
        for (uint32_t i = 0; i < side->touched_count; i++) {
            const uint32_t *pairs = &side->pair_counts[side->touched_classes[i] * clusterer->width];
            const uint32_t added = side->neighbor_counts[side->touched_classes[i]];
            for (uint32_t class = 0; class < class_count; class++)
                gains[class] += compute_delta(clusterer, pairs[class], added);
        }
    }
    uint32_t best = clusterer->word_classes[word];
    for (uint32_t class = 0; class < class_count; class++)
        best = gains[class] > gains[best] + 1e-7 ? class : best;
    return best;
}

static uint32_t run_exchange_pass(word_clusterer *clusterer)
{
    uint32_t moved_count = 0;
    for (uint32_t rank = 0; rank < clusterer->word_count; rank++) {
        const uint32_t word = clusterer->words_by_frequency[rank],
                       old_class = clusterer->word_classes[word];
        if (clusterer->class_word_counts[old_class] == 1 || clusterer->counts[word] == 0)
            continue;
        count_neighbors(clusterer, &clusterer->sides[0], word);
        const uint32_t self_bigram_count = count_neighbors(clusterer, &clusterer->sides[1], word);
        update_class_counts(clusterer, word, old_class, self_bigram_count, (uint32_t)-1);
        update_class_counts(clusterer, word, find_best_class(clusterer, word, self_bigram_count),
                            self_bigram_count, 1);
        moved_count += clusterer->word_classes[word] != old_class;
    }
    return moved_count;
}

static void index_bigrams(word_clusterer *clusterer, const sn_ngram_model *bigram_model)
{
    const sn_ngram_level *words = &bigram_model->levels[1], *bigrams = &bigram_model->levels[2];
    const adjacency *successors = &clusterer->sides[0], *predecessors = &clusterer->sides[1];
    memcpy(successors->first_neighbor, words->first_child,
           ((size_t)words->count + 1) * sizeof *successors->first_neighbor);
    for (uint32_t i = 0; i < bigrams->count; i++)
        predecessors->first_neighbor[bigrams->word[i] + 2]++;
    for (uint32_t word = 0; word < words->count; word++)
        predecessors->first_neighbor[word + 2] += predecessors->first_neighbor[word + 1];
    for (uint32_t word = 0; word < words->count; word++) {
        const uint32_t class = clusterer->word_classes[word];
        for (uint32_t i = successors->first_neighbor[word];
             i < successors->first_neighbor[word + 1]; i++) {
            const uint32_t next = bigrams->word[i], count = bigrams->counts[i];
            successors->neighbors[i] = (neighbor){.word = next, .count = count};
            predecessors->neighbors[predecessors->first_neighbor[next + 1]++] =
                (neighbor){.word = word, .count = count};
            successors->pair_counts[clusterer->word_classes[next] * clusterer->width + class] +=
                count;
            predecessors->pair_counts[class * clusterer->width + clusterer->word_classes[next]] +=
                count;
        }
        clusterer->class_token_counts[class] += clusterer->counts[word];
        clusterer->class_word_counts[class]++;
    }
}

static bool allocate_buffers(word_clusterer *clusterer, const sn_ngram_model *bigram_model,
                             sn_arena *arena)
{
    clusterer->class_token_counts = SN_NEW(arena, uint32_t, clusterer->width);
    clusterer->class_word_counts = SN_NEW(arena, uint32_t, clusterer->width);
    clusterer->words_by_frequency = sn_ngram_model_sort_words_by_frequency(bigram_model, arena);
    clusterer->gains = SN_NEW(arena, double, clusterer->width);
    clusterer->n_log_n_table = SN_NEW(arena, double, TABLE_SIZE);
    for (adjacency *side = clusterer->sides; side < clusterer->sides + 2; side++) {
        side->first_neighbor = SN_NEW(arena, uint32_t, (size_t)bigram_model->levels[1].count + 2);
        side->neighbors = SN_NEW(arena, neighbor, bigram_model->levels[2].count);
        side->pair_counts = SN_NEW(arena, uint32_t, (size_t)clusterer->width * clusterer->width);
        side->neighbor_counts = SN_NEW(arena, uint32_t, clusterer->width);
        side->touched_classes = SN_NEW(arena, uint32_t, clusterer->width);
    }
    return !arena->failed;
}

static void run_clustering(word_clusterer *clusterer, const sn_ngram_model *bigram_model,
                           bool resume)
{
    for (uint32_t n = 1; n < TABLE_SIZE; n++)
        clusterer->n_log_n_table[n] = n * log(n);
    /* The most frequent words start in singleton classes, and all others in the last class. */
    for (uint32_t rank = 0; !resume && rank < clusterer->word_count; rank++)
        clusterer->word_classes[clusterer->words_by_frequency[rank]] =
            SN_MIN(rank, clusterer->class_count - 1);
    for (sn_special_token special_token = 0; special_token < SN_SPECIAL_TOKEN_COUNT;
         special_token++)
        clusterer->word_classes[clusterer->word_count + special_token] =
            clusterer->class_count + special_token;
    index_bigrams(clusterer, bigram_model);
    for (uint32_t pass = 0; pass < (resume ? RESUMED_PASSES : MAX_PASSES); pass++)
        if (run_exchange_pass(clusterer) <= clusterer->word_count / 200)
            break;
}

bool sn_factors_cluster_words(const sn_symbol_table *words, sn_tokens tokens, bool resume,
                              sn_factor *classes, senone_error *error)
{
    sn_ngram_model bigram_model;
    SN_AUTO_ARENA sn_arena scratch = {};
    bool ok = sn_ngram_model_count_text(&bigram_model, words, tokens, 2, error);
    word_clusterer clusterer = {.word_count = words->count,
                                .class_count = classes->value_count,
                                .width = classes->value_count + SN_SPECIAL_TOKEN_COUNT,
                                .counts = bigram_model.levels[1].counts,
                                .word_classes = classes->values};
    ok = ok && (allocate_buffers(&clusterer, &bigram_model, &scratch) || sn_fail_memory(error));
    if (ok)
        run_clustering(&clusterer, &bigram_model, resume);
    sn_ngram_model_free(&bigram_model);
    return ok;
}
