/* Serialization of an n-gram trie in a container. */
#include "lm/ngram/model.h"

typedef struct {
    char text[SN_SECTION_NAME_SIZE];
} group_name;

static group_name format_level_group(const char *group, uint32_t level)
{
    group_name name;
    snprintf(name.text, sizeof name.text, "%s.%u", group, level);
    return name;
}

void sn_ngram_model_store(const sn_ngram_model *lm, sn_container_writer *writer, const char *group)
{
    for (uint32_t n = 0; n <= lm->order; n++) {
        const sn_ngram_level *level = &lm->levels[n];
        const group_name name = format_level_group(group, n);
        const size_t ngram_count = level->count;
        sn_container_add(writer, name.text, "word", level->word, ngram_count, sizeof(uint32_t));
        sn_container_add(writer, name.text, "suffix", level->suffix, ngram_count, sizeof(uint32_t));
        sn_container_add(writer, name.text, "score", level->log_prob, ngram_count, sizeof(float));
        if (n == lm->order)
            break;
        sn_container_add(writer, name.text, "backoff", level->backoff, ngram_count, sizeof(float));
        sn_container_add(writer, name.text, "first", level->first_child, ngram_count + 1,
                         sizeof(uint32_t));
    }
}

static bool load_mapped_level(sn_ngram_level *level, const sn_container *container,
                              const char *group, bool is_top_level)
{
    size_t ngram_count;
    level->word = (uint32_t *)sn_container_find_section(container, group, "word", sizeof(uint32_t),
                                                        &ngram_count);
    level->count = (uint32_t)ngram_count;
    level->suffix = (uint32_t *)sn_container_find_exact_section(container, group, "suffix",
                                                                sizeof(uint32_t), ngram_count);
    level->log_prob = (float *)sn_container_find_exact_section(container, group, "score",
                                                               sizeof(float), ngram_count);
    level->backoff = (float *)sn_container_find_exact_section(container, group, "backoff",
                                                              sizeof(float), ngram_count);
    level->first_child = (uint32_t *)sn_container_find_exact_section(
        container, group, "first", sizeof(uint32_t), ngram_count + 1);
    return ngram_count <= SN_MAX_NGRAMS && level->word && level->suffix && level->log_prob
           && (is_top_level || (level->backoff && level->first_child));
}

static bool is_linked(const sn_ngram_level *lower_level, const sn_ngram_level *level)
{
    uint32_t error_flags = lower_level->first_child[lower_level->count] > level->count;
    for (uint32_t i = 0; i < lower_level->count; i++)
        error_flags |= lower_level->first_child[i] > lower_level->first_child[i + 1];
    for (uint32_t i = 0; i < level->count; i++)
        error_flags |= level->suffix[i] >= lower_level->count;
    return !error_flags;
}

bool sn_ngram_model_load_mapped(sn_ngram_model *lm, const sn_container *container,
                                const char *group, uint32_t value_count, uint32_t order,
                                senone_error *error)
{
    *lm = (sn_ngram_model){.words.count = value_count, .order = order};
    for (uint32_t n = 0; n <= order; n++)
        if (!load_mapped_level(&lm->levels[n], container, format_level_group(group, n).text,
                               n == order)
            || (n > 0 && !is_linked(&lm->levels[n - 1], &lm->levels[n])))
            return sn_fail_corrupt_model(error, group);
    return lm->levels[1].count == (size_t)value_count + SN_SPECIAL_TOKEN_COUNT
           || sn_fail_corrupt_model(error, group);
}
