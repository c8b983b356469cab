#include "lm/ngram/arpa.h"

#include <math.h>

constexpr int FLUSH_SIZE = 1 << 16;
constexpr int DECIMALS = 6;

static char *format_score(char *out, float score)
{
    const double log10_score = score * M_LOG10E;
    if (log10_score == 0 || log10_score <= -99)
        return stpcpy(out, log10_score == 0 ? "0" : "-99");
    return out + strlen(sn_format_number(out, log10_score, DECIMALS));
}

static bool append_ngram(const sn_ngram_iterator *iterator, sn_chars *text)
{
    const sn_ngram_level *level = &iterator->lm->levels[iterator->level];
    const uint32_t index = iterator->prefix_indices[iterator->level];
    sn_span names[SN_MAX_ORDER];
    size_t max_line_size = 2 * SN_NUMBER_SIZE + 2;
    for (uint32_t i = 0; i < iterator->level; i++) {
        names[i] = sn_get_word_name(&iterator->lm->words, iterator->words[i]);
        max_line_size += names[i].length + 1;
    }
    if (!SN_RESERVE(*text, text->count + max_line_size) || !text->items)
        return false;
    char *out = format_score(text->items + text->count, level->log_prob[index]);
    for (uint32_t i = 0; i < iterator->level; i++) {
        *out++ = i ? ' ' : '\t';
        out = mempcpy(out, names[i].text, names[i].length);
    }
    if (level->backoff && level->backoff[index] != 0) {
        *out++ = '\t';
        out = format_score(out, level->backoff[index]);
    }
    *out++ = '\n';
    text->count = (size_t)(out - text->items);
    return true;
}

bool sn_arpa_write(const sn_ngram_model *lm, FILE *stream, senone_error *error)
{
    fputs("\\data\\\n", stream);
    for (uint32_t n = 1; n <= lm->order; n++)
        fprintf(stream, "ngram %u=%u\n", n, lm->levels[n].count);
    SN_AUTO_ARRAY sn_chars text = {};
    bool ok = true;
    for (uint32_t n = 1; ok && n <= lm->order; n++) {
        fprintf(stream, "\n\\%u-grams:\n", n);
        sn_ngram_iterator iterator = {.lm = lm, .level = n};
        while (sn_ngram_iterator_next(&iterator) && (ok = append_ngram(&iterator, &text))) {
            if (text.count >= FLUSH_SIZE || iterator.visited_count == lm->levels[n].count) {
                fwrite(text.items, 1, text.count, stream);
                text.count = 0;
            }
        }
    }
    fputs("\n\\end\\\n", stream);
    return ok || sn_fail_memory(error);
}
