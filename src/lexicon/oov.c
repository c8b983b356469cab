#include "lexicon/oov.h"

#include "text/text_normalizer.h"
#include "text/utf8.h"

typedef struct {
    sn_lexicon *lexicon;
    const sn_symbol_table *words;
    sn_text_normalizer *normalizer;
    sn_symbol_table plain_words;  /* for G2P */
    sn_indices written_words;     /* ids in `words` of those to verbalize */
    sn_symbol_table spoken_words; /* the OOV words of their spoken forms */
    sn_lexicon spoken_lexicon;    /* the pronunciations of `spoken_words` */
} oov_job;

static sn_span get_word(const sn_symbol_table *words, uint32_t word)
{
    return (sn_span){sn_symbol_table_get_name(words, word),
                     sn_symbol_table_get_length(words, word)};
}

static uint32_t find_word(const sn_lexicon *lexicon, sn_span word)
{
    return sn_symbol_table_find(&lexicon->words, word.text, word.length);
}

/* Class tokens ($name, [name], __name__), noise tokens (<noise>, ++um++, %hesitation, !sil) and
 * Kaldi's auxiliary symbols (#0, #nonterm:name). */
static bool is_markup_token(sn_span word)
{
    static const char openers[] = "<[{+_", closers[] = ">]}+_";
    if (word.length < 2)
        return false;
    const char *opener = memchr(openers, word.text[0], sizeof openers - 1);
    if (opener)
        return word.length > 2 && word.text[word.length - 1] == closers[opener - openers];
    if (word.text[0] == '#')
        return sn_span_equals(word, "#0")
               || strncmp(word.text, "#nonterm", strlen("#nonterm")) == 0;
    return strchr("$%!", word.text[0]) && u_isalpha(sn_peek_character(word, 1));
}

static bool has_only_letters(sn_span word)
{
    for (size_t offset = 0; offset < word.length;) {
        const UChar32 character = sn_read_character(word, &offset);
        if (character != '\''
            && !(U_GET_GC_MASK(character) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_CF_MASK)))
            return false;
    }
    return true;
}

static bool classify_word(oov_job *job, uint32_t word_id, senone_error *error)
{
    const sn_span word = get_word(job->words, word_id);
    if (find_word(job->lexicon, word) != SN_NONE || is_markup_token(word))
        return true;
    if (has_only_letters(word))
        return sn_symbol_table_add(&job->plain_words, word.text, word.length) != SN_NONE
               || sn_fail_memory(error);
    const sn_normalized_word *parts;
    size_t part_count;
    if (!sn_normalize_text(job->normalizer, word, &parts, &part_count, error))
        return false;
    for (const sn_normalized_word *part = parts; part < parts + part_count; part++)
        if (!part->is_annotation && find_word(job->lexicon, part->key) == SN_NONE
            && sn_symbol_table_add(&job->spoken_words, part->key.text, part->key.length) == SN_NONE)
            return sn_fail_memory(error);
    return SN_PUSH(job->written_words, word_id) || sn_fail_memory(error);
}

static uint32_t find_best_pronunciation(const sn_lexicon *lexicon, uint32_t word)
{
    const sn_pronunciation *pronunciations = lexicon->pronunciations.items;
    uint32_t best = lexicon->first_pronunciation.items[word];
    for (uint32_t index = best; index != SN_NONE; index = pronunciations[index].next)
        best = pronunciations[index].cost < pronunciations[best].cost ? index : best;
    return best;
}

/* Concatenates the pronunciations of the spoken form of `word`. Adds nothing if one is missing. */
static bool add_spoken_form(oov_job *job, sn_span word, senone_error *error)
{
    const sn_normalized_word *parts;
    size_t part_count, length = 0;
    if (!sn_normalize_text(job->normalizer, word, &parts, &part_count, error))
        return false;
    uint8_t phones[SN_MAX_PRONUNCIATION_LENGTH];
    for (const sn_normalized_word *part = parts; part < parts + part_count; part++) {
        if (part->is_annotation)
            continue;
        const sn_lexicon *source =
            find_word(job->lexicon, part->key) != SN_NONE ? job->lexicon : &job->spoken_lexicon;
        const uint32_t part_id = find_word(source, part->key);
        if (part_id == SN_NONE)
            return true;
        const uint32_t pronunciation = find_best_pronunciation(source, part_id);
        const size_t part_length = source->pronunciations.items[pronunciation].length;
        if (length + part_length > sizeof phones)
            return true;
        memcpy(phones + length, sn_lexicon_get_phones(source, pronunciation), part_length);
        length += part_length;
    }
    return length == 0 || sn_lexicon_add(job->lexicon, word, phones, length, 0, error);
}

static bool add_pronunciations(oov_job *job, const sn_g2p *g2p, uint32_t thread_count,
                               senone_error *error)
{
    for (uint32_t word = 0; word < job->words->count; word++)
        if (!classify_word(job, word, error))
            return false;
    if (!sn_symbol_table_add_all(&job->spoken_lexicon.phones, &job->lexicon->phones))
        return sn_fail_memory(error);
    if (!sn_g2p_add_oov_words(g2p, &job->spoken_lexicon, &job->spoken_words, thread_count, error))
        return false;
    for (size_t i = 0; i < job->written_words.count; i++)
        if (!add_spoken_form(job, get_word(job->words, job->written_words.items[i]), error))
            return false;
    return sn_g2p_add_oov_words(g2p, job->lexicon, &job->plain_words, thread_count, error);
}

/* Returns the number of unpronounced words of one kind, and sets `*example` to the first. */
static uint32_t count_unpronounced_words(const oov_job *job, bool is_markup, sn_span *example)
{
    uint32_t word_count = 0;
    for (uint32_t i = 0; i < job->words->count; i++) {
        const sn_span word = get_word(job->words, i);
        if (is_markup_token(word) == is_markup && find_word(job->lexicon, word) == SN_NONE
            && word_count++ == 0)
            *example = word;
    }
    return word_count;
}

static void warn_unpronounced_words(const oov_job *job, const senone_observer *observer)
{
    sn_span example;
    uint32_t word_count = count_unpronounced_words(job, true, &example);
    if (word_count > 0)
        sn_warn(
            observer,
            "\"%.*s\" is a class or noise token (%u in all), so it is never recognized; replace "
            "it by words, or give its phones with --dict",
            SN_QUOTE(example), word_count);
    word_count = count_unpronounced_words(job, false, &example);
    /* If no word has a pronunciation, building the decoding graph fails with its own message. */
    if (word_count > 0 && word_count < job->words->count)
        sn_warn(observer,
                "\"%.*s\"%s cannot be recognized, because the model has none of the graphemes; "
                "give the pronunciations with --dict",
                SN_QUOTE(example), word_count > 1 ? " and other words" : "");
}

bool sn_add_oov_pronunciations(const sn_g2p *g2p, sn_lexicon *lexicon, const sn_symbol_table *words,
                               const sn_oov_options *options, senone_error *error)
{
    oov_job job = {.lexicon = lexicon,
                   .words = words,
                   .normalizer =
                       sn_text_normalizer_open(options->language, &lexicon->words, error)};
    const bool ok = job.normalizer && sn_lexicon_init(&job.spoken_lexicon, error)
                    && add_pronunciations(&job, g2p, options->thread_count, error);
    if (ok)
        warn_unpronounced_words(&job, options->observer);
    sn_text_normalizer_close(job.normalizer);
    sn_symbol_table_free(&job.plain_words);
    sn_symbol_table_free(&job.spoken_words);
    sn_lexicon_free(&job.spoken_lexicon);
    SN_FREE_ARRAYS(&job.written_words);
    return ok;
}
