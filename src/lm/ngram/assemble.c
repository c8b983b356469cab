/* Builds the trie from unsorted lists of n-grams. */
#include "lm/ngram/model.h"

#include <math.h>

constexpr int SCORE_COLUMN_COUNT = 2;

bool sn_ngram_lists_add(sn_ngram_lists *lists, const uint32_t *words, uint32_t length,
                        float log_prob, float backoff, senone_error *error)
{
    assert(length >= 1 && length <= SN_MAX_ORDER);
    sn_indices *rows = &lists->rows[length];
    const size_t width = length + SCORE_COLUMN_COUNT;
    if (rows->count >= SN_MAX_NGRAMS * width)
        return sn_fail(error, SENONE_ERROR_LIMIT, "more than %u n-grams of one order; prune them",
                       SN_MAX_NGRAMS);
    if (!SN_RESERVE(*rows, rows->count + width))
        return sn_fail_memory(error);
    uint32_t *row = rows->items + rows->count;
    for (uint32_t i = 0; i < length; i++)
        row[i] = words[i];
    memcpy(row + length, (float[SCORE_COLUMN_COUNT]){log_prob, backoff},
           SCORE_COLUMN_COUNT * sizeof(float));
    rows->count += width;
    return true;
}

bool sn_ngram_lists_add_model(sn_ngram_lists *lists, const sn_ngram_model *lm,
                              const uint32_t *word_ids, senone_error *error)
{
    for (uint32_t n = 1; n <= lm->order; n++) {
        for (sn_ngram_iterator iterator = {.lm = lm, .level = n};
             sn_ngram_iterator_next(&iterator);) {
            uint32_t words[SN_MAX_ORDER];
            for (uint32_t i = 0; i < n; i++)
                words[i] = word_ids[iterator.words[i]];
            if (!sn_ngram_lists_add(lists, words, n, 0, 0, error))
                return false;
        }
    }
    return true;
}

void sn_ngram_lists_free(sn_ngram_lists *lists)
{
    for (uint32_t length = 0; length <= SN_MAX_ORDER; length++)
        SN_FREE_ARRAYS(&lists->rows[length]);
    *lists = (sn_ngram_lists){};
}

static int compare_words(const uint32_t *a, const uint32_t *b, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

/* A stable counting sort on one column. */
static void sort_column(const uint32_t *source, uint32_t *destination, size_t element_count,
                        size_t width, uint32_t column, uint32_t *bucket_offsets,
                        uint32_t word_count)
{
    assert(column < width && width <= element_count);
    memset(bucket_offsets, 0, ((size_t)word_count + 1) * sizeof *bucket_offsets);
    for (size_t offset = column; offset < element_count; offset += width) {
        assert(source[offset] < word_count);
        bucket_offsets[source[offset] + 1]++;
    }
    for (uint32_t word = 0; word < word_count; word++)
        bucket_offsets[word + 1] += bucket_offsets[word];
    for (size_t offset = 0; offset < element_count; offset += width)
        memcpy(destination + bucket_offsets[source[offset + column]]++ * width, source + offset,
               width * sizeof *destination);
}

static bool sort_and_deduplicate(sn_indices *rows, uint32_t length, uint32_t word_count)
{
    const size_t width = length + SCORE_COLUMN_COUNT, element_count = rows->count;
    if (element_count == 0)
        return true;
    uint32_t *scratch = reallocarray(nullptr, element_count, sizeof *scratch);
    uint32_t *bucket_offsets = calloc((size_t)word_count + 1, sizeof *bucket_offsets);
    const bool ok = scratch && bucket_offsets;
    for (uint32_t column = length; ok && column-- > 0;) {
        uint32_t *unsorted = rows->items;
        sort_column(unsorted, scratch, element_count, width, column, bucket_offsets, word_count);
        *rows = (sn_indices){scratch, element_count, element_count};
        scratch = unsorted;
    }
    free(scratch);
    free(bucket_offsets);
    rows->count = width;
    for (size_t offset = width; ok && offset < element_count; offset += width) {
        if (compare_words(rows->items + offset, rows->items + rows->count - width, length) == 0)
            continue;
        if (rows->count != offset)
            memcpy(rows->items + rows->count, rows->items + offset, width * sizeof *rows->items);
        rows->count += width;
    }
    return ok;
}

static void copy_scores(sn_ngram_level *level, uint32_t index, const uint32_t *scores)
{
    memcpy(&level->log_prob[index], &scores[0], sizeof(float));
    if (level->backoff)
        memcpy(&level->backoff[index], &scores[1], sizeof(float));
}

static void fill_unigrams(sn_ngram_model *lm, const sn_indices *rows)
{
    sn_ngram_level *unigrams = &lm->levels[1];
    for (uint32_t word = 0; word < unigrams->count; word++)
        unigrams->log_prob[word] = -INFINITY;
    for (size_t offset = rows->count;
         offset > 0;) { /* in reverse, so that the first duplicate wins */
        offset -= 1 + SCORE_COLUMN_COUNT;
        copy_scores(unigrams, rows->items[offset], &rows->items[offset + 1]);
    }
}

static uint32_t find_ngram(const sn_ngram_model *lm, const uint32_t *words, uint32_t length)
{
    uint32_t index = 0;
    for (uint32_t n = 0; n < length && index != SN_NONE; n++)
        index = sn_ngram_model_find_child(lm, (sn_ngram){n, index}, words[n]);
    return index;
}

/* Builds level `n` from its sorted list. Prefixes and suffixes missing from level `n` - 1 are
 * appended to that level's list, in which case both levels must be rebuilt. */
static bool link_level(sn_ngram_model *lm, sn_ngram_lists *lists, uint32_t n, senone_error *error)
{
    const size_t width = n + SCORE_COLUMN_COUNT;
    const uint32_t ngram_count = (uint32_t)(lists->rows[n].count / width);
    if (!sn_ngram_model_allocate_level(lm, n, ngram_count, error))
        return false;
    sn_ngram_level *level = &lm->levels[n], *lower_level = level - 1;
    memset(lower_level->first_child, 0,
           ((size_t)lower_level->count + 1) * sizeof *lower_level->first_child);
    uint32_t parent = SN_NONE;
    for (uint32_t i = 0; i < ngram_count; i++) {
        const uint32_t *row = lists->rows[n].items + i * width;
        if (i == 0 || compare_words(row, row - width, n - 1) != 0) {
            parent = find_ngram(lm, row, n - 1);
            if (parent == SN_NONE && !sn_ngram_lists_add(lists, row, n - 1, NAN, 0, error))
                return false;
        }
        const uint32_t suffix = find_ngram(lm, row + 1, n - 1);
        if (suffix == SN_NONE && !sn_ngram_lists_add(lists, row + 1, n - 1, NAN, 0, error))
            return false;
        if (parent == SN_NONE || suffix == SN_NONE)
            continue;
        lower_level->first_child[parent + 1]++;
        level->word[i] = row[n - 1];
        level->suffix[i] = suffix;
        copy_scores(level, i, row + n);
        if (isnan(level->log_prob[i]))
            level->log_prob[i] = lower_level->backoff[parent] + lower_level->log_prob[suffix];
    }
    for (uint32_t i = 0; i < lower_level->count; i++)
        lower_level->first_child[i + 1] += lower_level->first_child[i];
    return true;
}

bool sn_ngram_model_assemble(sn_ngram_model *lm, sn_ngram_lists *lists, senone_error *error)
{
    fill_unigrams(lm, &lists->rows[1]);
    for (uint32_t n = 2; n <= lm->order;) {
        assert(n >= 2); /* the unigrams are complete, so linking bigrams adds none */
        const size_t lower_element_count = lists->rows[n - 1].count;
        if (!sort_and_deduplicate(&lists->rows[n], n, lm->levels[1].count))
            return sn_fail_memory(error);
        if (!link_level(lm, lists, n, error))
            return false;
        n = lists->rows[n - 1].count == lower_element_count ? n + 1 : n - 1;
    }
    return true;
}
