/* Serialization of a factored language model in a container. */
#include "lm/factored/factored.h"

#include <sys/stat.h>

static const char group[] = "factored";

typedef struct {
    char text[16];
} indexed_name;

static indexed_name format_indexed_name(const char *prefix, uint32_t index)
{
    indexed_name name;
    snprintf(name.text, sizeof name.text, "%s%u", prefix, index);
    return name;
}

void sn_factored_lm_store(const sn_factored_lm *lm, sn_container_writer *writer)
{
    sn_container_add(writer, group, "routes", lm->spec_text, strlen(lm->spec_text) + 1, 1);
    sn_container_add(writer, group, "weights", &lm->weights, 1, sizeof lm->weights);
    sn_symbol_table_store(&lm->words, writer, "factored.words");
    for (uint32_t factor_index = 0; factor_index < lm->spec.factor_count; factor_index++) {
        const indexed_name name = format_indexed_name("factor", factor_index);
        const sn_factor *factor = &lm->factors[factor_index];
        sn_container_add(writer, name.text, "count", &factor->value_count, 1, sizeof(uint32_t));
        sn_container_add(writer, name.text, "values", factor->values, lm->words.count,
                         sizeof(uint32_t));
    }
    for (uint32_t path_index = 0; path_index < lm->spec.path_count; path_index++)
        sn_ngram_model_store(&lm->path_models[path_index], writer,
                             format_indexed_name("route", path_index).text);
}

bool sn_factored_lm_write(const sn_factored_lm *lm, const char *path, senone_error *error)
{
    sn_container_writer writer = {};
    sn_factored_lm_store(lm, &writer);
    return sn_container_write(&writer, path, error);
}

bool sn_factored_lm_is_in_container(const sn_container *container)
{
    return sn_container_find_section(container, group, "routes", 1, &(size_t){});
}

bool sn_factored_lm_is_file(const char *path)
{
    struct stat status; /* a pipe can be read only once */
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    char header[16];
    const bool has_magic = fread(header, sizeof header, 1, stream) == 1
                           && memchr(header, 0, sizeof header)
                           && memcmp(header, "SENONE", strlen("SENONE")) == 0;
    fclose(stream);
    return has_magic;
}

static bool load_mapped_factor(sn_factored_lm *lm, const sn_container *container,
                               uint32_t factor_index)
{
    const indexed_name name = format_indexed_name("factor", factor_index);
    const uint32_t *value_count =
        sn_container_find_exact_section(container, name.text, "count", sizeof *value_count, 1);
    const uint32_t *values = sn_container_find_exact_section(container, name.text, "values",
                                                             sizeof *values, lm->words.count);
    if (!value_count || !values || *value_count > lm->words.count
        || *value_count > SN_MAX_NGRAMS / SN_MAX_BACKOFF_PATHS)
        return false;
    for (uint32_t word = 0; word < lm->words.count; word++)
        if (values[word] >= *value_count)
            return false;
    lm->factors[factor_index] =
        (sn_factor){.value_count = *value_count, .values = (uint32_t *)values};
    return true;
}

static bool load_mapped_model(sn_factored_lm *lm, const sn_container *container,
                              senone_error *error)
{
    size_t size;
    lm->spec_text = sn_container_find_section(container, group, "routes", 1, &size);
    if (!lm->spec_text)
        return sn_fail(error, SENONE_ERROR_FORMAT,
                       "this is not a language model (\"senone lm train\" creates one)");
    const sn_factored_lm_weights *weights =
        sn_container_find_exact_section(container, group, "weights", sizeof *weights, 1);
    if (!memchr(lm->spec_text, 0, size) || !sn_flm_spec_parse(&lm->spec, lm->spec_text, nullptr)
        || !weights || !(weights->interpolation_weight > 0 && weights->interpolation_weight < 1))
        return sn_fail_corrupt_model(error, group);
    lm->weights = *weights;
    if (!sn_symbol_table_load_mapped(&lm->words, container, "factored.words", error))
        return false;
    for (uint32_t factor_index = 0; factor_index < lm->spec.factor_count; factor_index++)
        if (!load_mapped_factor(lm, container, factor_index))
            return sn_fail_corrupt_model(error, "factors");
    for (uint32_t path_index = 0; path_index < lm->spec.path_count; path_index++) {
        const sn_backoff_path *backoff_path = &lm->spec.paths[path_index];
        if (!sn_ngram_model_load_mapped(&lm->path_models[path_index], container,
                                        format_indexed_name("route", path_index).text,
                                        sn_backoff_path_count_values(lm, backoff_path),
                                        backoff_path->parent_count + 1, error))
            return false;
    }
    return true;
}

sn_factored_lm *sn_factored_lm_load_mapped(const sn_container *container, senone_error *error)
{
    sn_factored_lm *lm = calloc(1, sizeof *lm);
    if (lm ? load_mapped_model(lm, container, error) : sn_fail_memory(error))
        return lm;
    sn_factored_lm_free(lm);
    return nullptr;
}

sn_factored_lm *sn_factored_lm_open(const char *path, senone_error *error)
{
    sn_container file;
    if (!sn_container_open(&file, path, error))
        return nullptr;
    sn_factored_lm *lm = sn_factored_lm_load_mapped(&file, error);
    if (lm) {
        lm->container = file;
        return lm;
    }
    sn_container_close(&file);
    (void)sn_fail_with_location(error, "%s: ", path);
    return nullptr;
}

void sn_factored_lm_free(sn_factored_lm *lm)
{
    if (!lm)
        return;
    sn_symbol_table_free(&lm->words);
    for (uint32_t path_index = 0; path_index < SN_MAX_BACKOFF_PATHS; path_index++)
        sn_ngram_model_free(&lm->path_models[path_index]);
    sn_arena_free(&lm->arena);
    sn_container_close(&lm->container);
    free(lm);
}
