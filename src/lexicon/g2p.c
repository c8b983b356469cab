#include "lexicon/g2p.h"

#include "base/parallel.h"
#include "lexicon/g2p/graphemes.h"
#include "lexicon/g2p/joint_sequence_model.h"

enum { METHOD_GRAPHEMIC, METHOD_JOINT_SEQUENCE };

struct sn_g2p {
    uint32_t method;
    sn_joint_sequence_model model;
};

static sn_g2p *create_g2p(uint32_t method, senone_error *error)
{
    sn_g2p *g2p = calloc(1, sizeof *g2p);
    if (g2p)
        g2p->method = method;
    else
        sn_fail_memory(error);
    return g2p;
}

void sn_g2p_free(sn_g2p *g2p)
{
    if (g2p)
        sn_arena_free(&g2p->model.arena);
    free(g2p);
}

sn_g2p *sn_g2p_train(const sn_lexicon *lexicon, senone_error *error)
{
    sn_g2p *g2p = create_g2p(METHOD_JOINT_SEQUENCE, error);
    if (g2p && sn_joint_sequence_model_train(&g2p->model, lexicon, error))
        return g2p;
    sn_g2p_free(g2p);
    return nullptr;
}

sn_g2p *sn_g2p_create_graphemic(sn_lexicon *lexicon, const sn_symbol_table *words,
                                const uint32_t *counts, senone_error *error)
{
    return sn_graphemes_select_phones(&lexicon->phones, words, counts, error)
               ? create_g2p(METHOD_GRAPHEMIC, error)
               : nullptr;
}

constexpr int BATCH_SIZE = 128;

typedef struct {
    sn_g2p_decoder *decoder;
    sn_grapheme_iterator iterator;
    sn_g2p_pronunciation predictions[BATCH_SIZE];
} worker_state;

typedef struct {
    const sn_g2p *g2p;
    sn_lexicon *lexicon;
    const sn_symbol_table *words;
    sn_indices oov_words;
    worker_state *workers;
} prediction_job;

static size_t get_batch_size(const prediction_job *job, size_t batch)
{
    return SN_MIN(job->oov_words.count - batch * BATCH_SIZE, (size_t)BATCH_SIZE);
}

static sn_span get_oov_word(const prediction_job *job, size_t batch, size_t index)
{
    return sn_get_symbol_span(job->words, job->oov_words.items[batch * BATCH_SIZE + index]);
}

static bool predict_batch(void *context, size_t batch, uint32_t worker, senone_error *error)
{
    const prediction_job *job = context;
    worker_state *state = &job->workers[worker];
    if (job->g2p->method == METHOD_JOINT_SEQUENCE && !state->decoder
        && !(state->decoder = sn_g2p_decoder_create(&job->g2p->model)))
        return sn_fail_memory(error);
    for (size_t i = 0; i < get_batch_size(job, batch); i++) {
        const sn_span word = get_oov_word(job, batch, i);
        if (state->decoder)
            sn_g2p_decode_word(state->decoder, word, &state->predictions[i]);
        else if (!sn_graphemes_predict_pronunciation(&job->lexicon->phones, &state->iterator, word,
                                                     &state->predictions[i]))
            return sn_fail_memory(error);
    }
    return true;
}

static bool add_batch(void *context, size_t batch, uint32_t worker, senone_error *error)
{
    const prediction_job *job = context;
    for (size_t i = 0; i < get_batch_size(job, batch); i++) {
        const sn_g2p_pronunciation *prediction = &job->workers[worker].predictions[i];
        if (prediction->length
            && !sn_lexicon_add(job->lexicon, get_oov_word(job, batch, i), prediction->phones,
                               prediction->length, 0, error))
            return false;
    }
    return true;
}

static bool predict_oov_words(prediction_job *job, uint32_t thread_count, senone_error *error)
{
    const size_t batch_count = (job->oov_words.count + BATCH_SIZE - 1) / BATCH_SIZE;
    thread_count = sn_resolve_thread_count(thread_count);
    thread_count = (uint32_t)SN_MIN(thread_count, batch_count);
    if (!(job->workers = calloc(thread_count, sizeof *job->workers)))
        return sn_fail_memory(error);
    const bool ok =
        sn_parallel_ordered(batch_count, thread_count, predict_batch, add_batch, job, error);
    for (uint32_t i = 0; i < thread_count; i++) {
        free(job->workers[i].decoder);
        sn_grapheme_iterator_free(&job->workers[i].iterator);
    }
    free(job->workers);
    return ok;
}

bool sn_g2p_add_oov_words(const sn_g2p *g2p, sn_lexicon *lexicon, const sn_symbol_table *words,
                          uint32_t thread_count, senone_error *error)
{
    prediction_job job = {.g2p = g2p, .lexicon = lexicon, .words = words};
    bool ok = true;
    for (uint32_t i = 0; ok && i < words->count; i++) {
        const sn_span word = sn_get_symbol_span(words, i);
        if (sn_symbol_table_find(&lexicon->words, word.text, word.length) == SN_NONE)
            ok = SN_PUSH(job.oov_words, i) || sn_fail_memory(error);
    }
    ok = ok && (job.oov_words.count == 0 || predict_oov_words(&job, thread_count, error));
    SN_FREE_ARRAYS(&job.oov_words);
    return ok;
}

void sn_g2p_store(const sn_g2p *g2p, sn_container_writer *writer)
{
    sn_container_add(writer, "speller", "method", &g2p->method, 1, sizeof g2p->method);
    if (g2p->method == METHOD_JOINT_SEQUENCE)
        sn_joint_sequence_model_store(&g2p->model, writer);
}

sn_g2p *sn_g2p_load_mapped(const sn_container *container, uint32_t phone_count, senone_error *error)
{
    const uint32_t *method =
        sn_container_find_exact_section(container, "speller", "method", sizeof *method, 1);
    if (!method || *method > METHOD_JOINT_SEQUENCE) {
        sn_fail_corrupt_model(error, "speller");
        return nullptr;
    }
    sn_g2p *g2p = create_g2p(*method, error);
    if (!g2p || *method == METHOD_GRAPHEMIC
        || sn_joint_sequence_model_load_mapped(&g2p->model, container, phone_count, error))
        return g2p;
    sn_g2p_free(g2p);
    return nullptr;
}
