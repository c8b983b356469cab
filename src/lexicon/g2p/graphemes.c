#include "lexicon/g2p/graphemes.h"

#include "lexicon/g2p/digraphs.h"

/* Minimum occurrence count of a phone. A small corpus lowers it to one per CLUSTERS_PER_MIN_COUNT
 * clusters. */
constexpr int MIN_PHONE_COUNT = 10;
constexpr int CLUSTERS_PER_MIN_COUNT = 4000;
/* Excludes silence and the fallback phone. */
constexpr int MAX_GRAPHEME_PHONES = SN_MAX_PHONES - 2;

static const char fallback_phone[] = "<other>";

void sn_grapheme_iterator_free(sn_grapheme_iterator *iterator)
{
    ubrk_close(iterator->breaks);
    utext_close(iterator->text);
    *iterator = (sn_grapheme_iterator){};
}

/* Produces no clusters for a word that is too long or has only ignorable code points. */
static bool split_clusters(sn_grapheme_iterator *iterator, sn_span word,
                           sn_span clusters[SN_MAX_CODE_POINTS], uint32_t *cluster_count)
{
    sn_code_points code_points;
    sn_decompose_text(word, &code_points);
    bool is_pronounceable = false;
    for (uint32_t i = 0; i < code_points.count; i++)
        is_pronounceable |= !sn_is_ignorable_code_point(code_points.items[i]);
    *cluster_count = 0;
    if (!is_pronounceable)
        return true;
    UErrorCode status = U_ZERO_ERROR;
    if (!iterator->breaks)
        iterator->breaks = ubrk_open(UBRK_CHARACTER, "", nullptr, 0, &status);
    iterator->text = utext_openUTF8(iterator->text, word.text, (int64_t)word.length, &status);
    if (U_SUCCESS(status))
        ubrk_setUText(iterator->breaks, iterator->text, &status);
    if (U_FAILURE(status))
        return false;
    for (int32_t start = 0, end;
         *cluster_count < SN_MAX_CODE_POINTS && (end = ubrk_next(iterator->breaks)) != UBRK_DONE;
         start = end)
        clusters[(*cluster_count)++] = (sn_span){word.text + start, (size_t)(end - start)};
    return true;
}

/* An apostrophe denotes a phone in many languages; other punctuation does not. */
static bool is_dropped(uint32_t code_point)
{
    return code_point != '\'' && sn_is_ignorable_code_point(code_point);
}

static sn_span encode_utf8(uint32_t code_point, char buffer[U8_MAX_LENGTH])
{
    size_t length = 0;
    U8_APPEND_UNSAFE(buffer, length, code_point);
    return (sn_span){buffer, length};
}

static uint32_t find_code_point_phone(const sn_symbol_table *phones, uint32_t code_point)
{
    char buffer[U8_MAX_LENGTH];
    const sn_span name = encode_utf8(code_point, buffer);
    return sn_symbol_table_find(phones, name.text, name.length);
}

/* `prediction->length` may exceed SN_MAX_PRONUNCIATION_LENGTH; the caller checks it. */
static bool append_phone(sn_g2p_pronunciation *prediction, uint32_t phone)
{
    if (phone == SN_NONE || phone == SN_SILENCE)
        return false;
    if (prediction->length < SN_MAX_PRONUNCIATION_LENGTH)
        prediction->phones[prediction->length] = (uint8_t)phone;
    prediction->length++;
    return true;
}

/* Returns false if a code point has no phone and there is no fallback phone. */
static bool append_cluster_phones(const sn_symbol_table *phones, sn_span cluster,
                                  sn_g2p_pronunciation *prediction)
{
    if (append_phone(prediction, sn_symbol_table_find(phones, cluster.text, cluster.length)))
        return true;
    sn_code_points parts;
    sn_decompose_text(cluster, &parts);
    bool is_complete = true;
    for (uint32_t i = 0; i < parts.count; i++) {
        const uint32_t part = parts.items[i];
        bool is_handled = is_dropped(part)
                          || append_phone(prediction, find_code_point_phone(phones, part))
                          || sn_is_combining_mark(part) || part == '\'';
        for (const char *ascii = is_handled ? "" : sn_transliterate_code_point(part); *ascii;
             ascii++)
            is_handled |= append_phone(prediction, find_code_point_phone(phones, (uint8_t)*ascii));
        is_complete &= is_handled
                       || append_phone(prediction, sn_symbol_table_find(phones, fallback_phone,
                                                                        strlen(fallback_phone)));
    }
    return is_complete;
}

bool sn_graphemes_predict_pronunciation(const sn_symbol_table *phones,
                                        sn_grapheme_iterator *iterator, sn_span word,
                                        sn_g2p_pronunciation *prediction)
{
    sn_span clusters[SN_MAX_CODE_POINTS];
    uint32_t cluster_count;
    prediction->length = 0;
    if (!split_clusters(iterator, word, clusters, &cluster_count))
        return false;
    for (uint32_t i = 0; i < cluster_count; i++)
        append_cluster_phones(phones, clusters[i], prediction);
    if (prediction->length > SN_MAX_PRONUNCIATION_LENGTH)
        prediction->length = 0;
    prediction->length = sn_digraphs_merge(phones, prediction->phones, prediction->length);
    return true;
}

typedef struct {
    sn_symbol_table names;
    SN_ARRAY(uint64_t) counts;
    uint64_t total;
} histogram;

static bool add_to_histogram(histogram *table, sn_span name, uint64_t count)
{
    const uint32_t name_id = sn_symbol_table_add(&table->names, name.text, name.length);
    if (name_id == SN_NONE || (name_id == table->counts.count && !SN_PUSH(table->counts, 0)))
        return false;
    table->counts.items[name_id] += count;
    table->total += count;
    return true;
}

static void free_histogram(histogram *table)
{
    sn_symbol_table_free(&table->names);
    SN_FREE_ARRAYS(&table->counts);
    *table = (histogram){};
}

static uint32_t count_frequent_entries(const histogram *table, uint64_t min_count)
{
    uint32_t entry_count = 0;
    for (size_t i = 0; i < table->counts.count; i++)
        entry_count += table->counts.items[i] >= min_count;
    return entry_count;
}

static bool count_clusters(histogram *cluster_counts, const sn_symbol_table *words,
                           const uint32_t *counts)
{
    sn_grapheme_iterator iterator = {};
    bool ok = true;
    for (uint32_t word = 0; ok && word < words->count; word++) {
        sn_span clusters[SN_MAX_CODE_POINTS];
        uint32_t cluster_count = 0;
        ok =
            counts[word] == 0
            || split_clusters(&iterator, sn_get_symbol_span(words, word), clusters, &cluster_count);
        for (uint32_t i = 0; ok && i < cluster_count; i++)
            ok = add_to_histogram(cluster_counts, clusters[i], counts[word]);
    }
    sn_grapheme_iterator_free(&iterator);
    return ok;
}

/* Clusters that occur at least `min_count` times are candidates; the others add their counts to
 * their code points. */
static bool count_candidates(histogram *candidates, const histogram *clusters, uint64_t min_count)
{
    free_histogram(candidates);
    bool ok = true;
    for (uint32_t i = 0; ok && i < clusters->counts.count; i++) {
        const sn_span cluster = sn_get_symbol_span(&clusters->names, i);
        const uint64_t count = clusters->counts.items[i];
        sn_code_points parts;
        sn_decompose_text(cluster, &parts);
        if (count >= min_count && parts.count > 1 && !is_dropped(parts.items[0])) {
            ok = add_to_histogram(candidates, cluster, count);
            continue;
        }
        char buffer[U8_MAX_LENGTH];
        for (uint32_t k = 0; ok && k < parts.count; k++)
            ok = is_dropped(parts.items[k])
                 || add_to_histogram(candidates, encode_utf8(parts.items[k], buffer), count);
    }
    return ok;
}

/* Adds up to MAX_GRAPHEME_PHONES candidates that reach `min_count`, by descending count. The most
 * frequent is always added. */
static bool add_most_frequent(sn_symbol_table *phones, const histogram *candidates,
                              uint64_t min_count)
{
    const size_t candidate_count = candidates->counts.count;
    uint64_t *ranks = malloc((candidate_count + 1) * sizeof *ranks);
    if (!ranks)
        return false;
    for (size_t i = 0; i < candidate_count; i++)
        ranks[i] = ~SN_MIN(candidates->counts.items[i], (uint64_t)UINT32_MAX) << 32 | i;
    qsort(ranks, candidate_count, sizeof *ranks, sn_compare_uint64);
    bool ok = true;
    for (size_t i = 0; ok && i < SN_MIN(candidate_count, (size_t)MAX_GRAPHEME_PHONES); i++) {
        const sn_span name = sn_get_symbol_span(&candidates->names, (uint32_t)ranks[i]);
        if (i == 0 || candidates->counts.items[(uint32_t)ranks[i]] >= min_count)
            ok = sn_symbol_table_add(phones, name.text, name.length) != SN_NONE;
    }
    free(ranks);
    return ok;
}

/* Adds the fallback phone only if the corpus uses it: a phone without data cannot be trained. */
static bool add_fallback_phone(sn_symbol_table *phones, const sn_symbol_table *clusters)
{
    for (uint32_t i = 0; i < clusters->count; i++) {
        sn_g2p_pronunciation prediction = {};
        if (!append_cluster_phones(phones, sn_get_symbol_span(clusters, i), &prediction))
            return sn_symbol_table_add(phones, fallback_phone, strlen(fallback_phone)) != SN_NONE;
    }
    return true;
}

bool sn_graphemes_select_phones(sn_symbol_table *phones, const sn_symbol_table *words,
                                const uint32_t *counts, senone_error *error)
{
    histogram clusters = {}, candidates = {};
    bool ok = count_clusters(&clusters, words, counts);
    const uint64_t min_phone_count =
        SN_CLAMP(clusters.total / CLUSTERS_PER_MIN_COUNT, 1, MIN_PHONE_COUNT);
    for (uint64_t min_count = min_phone_count; ok; min_count *= 2) {
        ok = count_candidates(&candidates, &clusters, min_count);
        if (count_frequent_entries(&candidates, min_phone_count) <= MAX_GRAPHEME_PHONES
            || min_count > clusters.total)
            break;
    }
    ok = ok && add_most_frequent(phones, &candidates, min_phone_count)
         && add_fallback_phone(phones, &clusters.names);
    free_histogram(&clusters);
    free_histogram(&candidates);
    if (!ok)
        return sn_fail_memory(error);
    return phones->count > 1
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "the transcripts have no letters to use as graphemic phones");
}
