/* Counts n-grams by induced sorting, without hashing or comparisons. If text positions are sorted
 * by the n-gram that starts at each, a stable counting sort on the preceding word sorts them by
 * (n+1)-gram. Equal n-grams become adjacent, and each has the index of its suffix. */
#include "lm/ngram/count.h"

typedef struct {
    uint32_t position; /* of the first word; SN_NONE for <s>, which has no predecessor */
    uint32_t ngram;    /* n-gram index; after distribute_to_buckets, that of its suffix */
} ngram_occurrence;

typedef struct {
    sn_ngram_model *lm;
    sn_tokens tokens;
    bool has_sentence_boundaries; /* whether <s> and </s> are counted */
    ngram_occurrence *occurrences, *bucketed;
    uint32_t occurrence_count, sentence_count;
    uint32_t *bucket_ends;     /* by first word: end offset in `bucketed` */
    uint32_t *first_word_ends; /* by first word: end index in the latest level */
} ngram_counter;

constexpr int PREFETCH_DISTANCE = 24;

/* Sets `bucket_ends` to each bucket's start offset; filling a bucket advances it to the end. */
static void compute_bucket_offsets(const ngram_counter *counter, uint32_t n)
{
    const uint32_t word_count = counter->lm->levels[1].count;
    const uint32_t start = sn_ngram_model_get_special_token_id(counter->lm, SN_SENTENCE_START);
    memset(counter->bucket_ends, 0, word_count * sizeof *counter->bucket_ends);
    uint32_t remaining_count = 0; /* tokens from `position` to the end of the sentence */
    for (size_t position = counter->tokens.count; position-- > 0;) {
        const uint32_t token = counter->tokens.items[position];
        remaining_count = token == SN_NONE ? counter->has_sentence_boundaries : remaining_count + 1;
        counter->bucket_ends[sn_get_token_word_id(token, counter->lm->words.count)] +=
            remaining_count >= n;
        if (counter->has_sentence_boundaries && n > 1
            && (position == 0 || counter->tokens.items[position - 1] == SN_NONE))
            counter->bucket_ends[start] += remaining_count + 1 >= n;
    }
    for (uint32_t word = 0, sum = 0; word < word_count; word++) {
        const uint32_t bucket_size = counter->bucket_ends[word];
        counter->bucket_ends[word] = sum;
        sum += bucket_size;
    }
}

static void count_words(ngram_counter *counter)
{
    sn_ngram_level *unigrams = &counter->lm->levels[1];
    for (uint32_t position = 0; position < counter->tokens.count; position++) {
        if (counter->tokens.items[position] == SN_NONE) {
            counter->sentence_count++;
            if (!counter->has_sentence_boundaries)
                continue;
        }
        const uint32_t word =
            sn_get_token_word_id(counter->tokens.items[position], counter->lm->words.count);
        counter->occurrences[counter->bucket_ends[word]++] =
            (ngram_occurrence){.position = position, .ngram = word};
        unigrams->counts[word]++;
    }
    for (uint32_t word = 0; word < unigrams->count; word++)
        counter->first_word_ends[word] = word + 1;
    counter->occurrence_count = counter->bucket_ends[unigrams->count - 1];
    counter->lm->levels[0].counts[0] =
        counter->has_sentence_boundaries ? counter->occurrence_count : counter->sentence_count;
    unigrams->counts[sn_ngram_model_get_special_token_id(counter->lm, SN_SENTENCE_START)] =
        unigrams->counts[sn_ngram_model_get_special_token_id(counter->lm, SN_SENTENCE_END)];
}

static void distribute_to_buckets(ngram_counter *counter)
{
    const uint32_t *tokens = counter->tokens.items;
    const ngram_occurrence *occurrences = counter->occurrences;
    const uint32_t occurrence_count = counter->occurrence_count,
                   last = (uint32_t)counter->tokens.count - 1;
    const uint32_t unknown = sn_ngram_model_get_special_token_id(counter->lm, SN_UNKNOWN_WORD);
    const uint32_t start = sn_ngram_model_get_special_token_id(counter->lm, SN_SENTENCE_START);
    for (uint32_t i = 0; i < occurrence_count; i++) {
        if (i + PREFETCH_DISTANCE < occurrence_count)
            __builtin_prefetch(
                &tokens[SN_MIN(occurrences[i + PREFETCH_DISTANCE].position - 1, last)]);
        const ngram_occurrence occurrence = occurrences[i];
        if (occurrence.position == SN_NONE)
            continue;
        const uint32_t previous_token =
            occurrence.position ? tokens[occurrence.position - 1] : SN_NONE;
        if (previous_token == SN_NONE && !counter->has_sentence_boundaries)
            continue;
        const uint32_t bucket = previous_token == SN_NONE ? start : SN_MIN(previous_token, unknown);
        counter->bucketed[counter->bucket_ends[bucket]++] = (ngram_occurrence){
            .position = previous_token == SN_NONE ? SN_NONE : occurrence.position - 1,
            .ngram = occurrence.ngram};
    }
    counter->occurrence_count = counter->bucket_ends[counter->lm->levels[1].count - 1];
}

static uint32_t count_distinct_ngrams(const ngram_counter *counter)
{
    uint32_t distinct_count = 0;
    for (uint32_t word = 0, position = 0; word < counter->lm->levels[1].count; word++)
        for (uint32_t previous = SN_NONE; position < counter->bucket_ends[word];
             previous = counter->bucketed[position++].ngram)
            distinct_count += counter->bucketed[position].ngram != previous;
    return distinct_count;
}

/* Creates one n-gram for each run of equal occurrences. */
static void collect_ngrams(ngram_counter *counter, uint32_t n)
{
    const sn_ngram_level *level = &counter->lm->levels[n], *lower_level = level - 1,
                         *second_lower_level = level - 2;
    uint32_t ngram_count = 0, parent = 0;
    for (uint32_t word = 0, position = 0; word < counter->lm->levels[1].count; word++) {
        const uint32_t begin = ngram_count;
        for (uint32_t previous = SN_NONE; position < counter->bucket_ends[word]; position++) {
            const uint32_t suffix = counter->bucketed[position].ngram;
            ngram_count += suffix != previous;
            level->suffix[ngram_count - 1] = previous = suffix;
            level->counts[ngram_count - 1]++;
            counter->bucketed[position].ngram = ngram_count - 1;
        }
        /* The prefixes that start with this word are in the same order as the n-grams. */
        for (uint32_t i = begin; parent < counter->first_word_ends[word]; parent++) {
            const uint32_t limit = second_lower_level->first_child[lower_level->suffix[parent] + 1];
            while (i < ngram_count && level->suffix[i] < limit)
                i++;
            lower_level->first_child[parent + 1] = i;
        }
        counter->first_word_ends[word] = ngram_count;
    }
    for (uint32_t i = 0; i < ngram_count; i++)
        level->word[i] = lower_level->word[level->suffix[i]];
}

static bool allocate_counts(sn_ngram_level *level, senone_error *error)
{
    level->counts = SN_NEW(&level->arena, uint32_t, level->count);
    return level->counts || sn_fail_memory(error);
}

static bool count_levels(ngram_counter *counter, senone_error *error)
{
    sn_ngram_model *lm = counter->lm;
    if (!allocate_counts(&lm->levels[0], error) || !allocate_counts(&lm->levels[1], error))
        return false;
    compute_bucket_offsets(counter, 1);
    count_words(counter);
    for (uint32_t n = 2; n <= lm->order; n++) {
        compute_bucket_offsets(counter, n);
        distribute_to_buckets(counter);
        if (!sn_ngram_model_allocate_level(lm, n, count_distinct_ngrams(counter), error)
            || !allocate_counts(&lm->levels[n], error))
            return false;
        collect_ngrams(counter, n);
        ngram_occurrence *swapped = counter->occurrences;
        counter->occurrences = counter->bucketed;
        counter->bucketed = swapped;
    }
    return true;
}

static bool count_ngrams(sn_ngram_model *lm, sn_tokens tokens, bool has_sentence_boundaries,
                         uint32_t order, senone_error *error)
{
    while (tokens.count && tokens.items[tokens.count - 1] != SN_NONE)
        tokens.count--;
    if (tokens.count > SN_MAX_NGRAMS)
        return sn_fail(error, SENONE_ERROR_LIMIT, "the text has %zu tokens; the limit is %u",
                       tokens.count, SN_MAX_NGRAMS);
    if (!sn_ngram_model_init(lm, order, error))
        return false;
    SN_AUTO_ARENA sn_arena scratch = {};
    ngram_counter counter = {
        .lm = lm, .tokens = tokens, .has_sentence_boundaries = has_sentence_boundaries};
    counter.occurrences = SN_NEW(&scratch, ngram_occurrence, tokens.count);
    counter.bucketed = SN_NEW(&scratch, ngram_occurrence, tokens.count);
    counter.bucket_ends = SN_NEW(&scratch, uint32_t, lm->levels[1].count);
    counter.first_word_ends = SN_NEW(&scratch, uint32_t, lm->levels[1].count);
    const bool ok = scratch.failed ? sn_fail_memory(error) : count_levels(&counter, error);
    return ok;
}

bool sn_ngram_model_count_text(sn_ngram_model *lm, const sn_symbol_table *words, sn_tokens tokens,
                               uint32_t order, senone_error *error)
{
    *lm = (sn_ngram_model){};
    return sn_symbol_table_add_all(&lm->words, words) ? count_ngrams(lm, tokens, true, order, error)
                                                      : sn_fail_memory(error);
}

bool sn_ngram_model_count_rows(sn_ngram_model *lm, uint32_t value_count, sn_tokens rows,
                               uint32_t order, senone_error *error)
{
    *lm = (sn_ngram_model){.words.count = value_count};
    return count_ngrams(lm, rows, false, order, error);
}

static int compare_by_descending_count(const void *a, const void *b, void *context)
{
    const uint32_t *counts = context, x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    if (counts[x] != counts[y])
        return counts[x] > counts[y] ? -1 : 1;
    return (x > y) - (x < y);
}

uint32_t *sn_ngram_model_sort_words_by_frequency(const sn_ngram_model *lm, sn_arena *arena)
{
    uint32_t *words = sn_arena_copy(arena, lm->levels[1].word, lm->words.count, sizeof *words);
    if (words)
        qsort_r(words, lm->words.count, sizeof *words, compare_by_descending_count,
                lm->levels[1].counts);
    return words;
}
