/* The file is a container followed by the alignments and transforms. Those may exceed memory, so
 * they are streamed, with a checksum of their own. */
#include "training/checkpoint.h"

#include "training/schedule.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char section_group[] = "checkpoint";

typedef struct {
    uint64_t fingerprint;
    uint32_t next_stage, pass_count, padding, basis_count;
    sn_model_metadata metadata;
    sn_feature_config feature_config;
    float variance_floor[SN_FEATURE_STRIDE];
    uint8_t silence_cost, no_silence_cost;
} checkpoint_header;

typedef struct {
    uint32_t phone_count;
    float mismatch_score;
    uint8_t is_held_out, is_aligned_remotely, is_dropped, padding;
} utterance_record;

typedef struct {
    char stage[48];
    sn_training_iteration iteration;
} iteration_record;

static uint64_t update_hash(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

#define HASH_ARRAY(hash, array)                                                                    \
    update_hash(hash, (array).items, (array).count * sizeof *(array).items)

uint64_t sn_trainer_compute_fingerprint(const sn_trainer *trainer)
{
    const sn_training_set *training_set = &trainer->data;
    const sn_lexicon *lexicon = &trainer->model.output.lexicon;
    const uint64_t settings[] = {SN_STAGE_COUNT,
                                 sizeof(checkpoint_header),
                                 sn_simd_get_best_level(),
                                 SN_MAX(training_set->communicator.size, 1),
                                 sn_get_variant_count(training_set),
                                 trainer->model.output.metadata.is_discriminative,
                                 lexicon->phones.count,
                                 trainer->model.feature_config.mfcc.sample_rate};
    uint64_t hash = update_hash(update_hash(0, SENONE_VERSION, sizeof SENONE_VERSION), settings,
                                sizeof settings);
    hash = HASH_ARRAY(HASH_ARRAY(hash, lexicon->pronunciations), lexicon->phone_ids);
    hash = HASH_ARRAY(HASH_ARRAY(hash, lexicon->words.text), training_set->vocabulary.text);
    hash = update_hash(hash + trainer->config.keep_deltas, &trainer->config.link_options,
                       sizeof trainer->config.link_options);
    hash = HASH_ARRAY(hash, training_set->tokens);
    for (size_t i = 0; i < training_set->utterances.count; i++) {
        const sn_training_utterance *utterance = &training_set->utterances.items[i];
        const uint32_t fields[] = {utterance->speaker, utterance->word_count,
                                   utterance->frame_count};
        hash = update_hash(hash, fields, sizeof fields);
    }
    return hash;
}

void sn_checkpoint_set_paths(sn_checkpoint *checkpoint, const char *model_path,
                             const senone_team *communicator)
{
    struct stat status;
    char rank[16] = "";
    if (communicator->rank > 0)
        snprintf(rank, sizeof rank, "-%u", communicator->rank);
    if (strcmp(model_path, "-") == 0 || (stat(model_path, &status) == 0 && !S_ISREG(status.st_mode))
        || snprintf(checkpoint->path, PATH_MAX, "%s.checkpoint%s", model_path, rank) >= PATH_MAX
        || snprintf(checkpoint->temporary_path, PATH_MAX, "%s.next", checkpoint->path) >= PATH_MAX
        || snprintf(checkpoint->network_path, PATH_MAX, "%s.network", checkpoint->path) >= PATH_MAX)
        checkpoint->network_path[0] = checkpoint->path[0] = checkpoint->temporary_path[0] = '\0';
}

void sn_checkpoint_remove(const sn_checkpoint *checkpoint)
{
    unlink(checkpoint->path);
    unlink(checkpoint->temporary_path);
    unlink(checkpoint->network_path);
}

typedef struct {
    FILE *file;
    bool is_writing, ok;
    uint64_t hash;
} checksum_stream;

static void transfer_bytes(checksum_stream *stream, void *bytes, size_t size)
{
    if (stream->ok && size > 0)
        stream->ok = (stream->is_writing ? fwrite(bytes, size, 1, stream->file)
                                         : fread(bytes, size, 1, stream->file));
    if (stream->ok)
        stream->hash = update_hash(stream->hash, bytes, size);
}

/* Writes or reads the alignments and transforms, and their checksum. Data that is read stays unused
 * until restore_trainer sets the counts and pointers. */
static bool transfer_storage(checksum_stream *stream, const sn_training_set *training_set,
                             const utterance_record *utterances, const uint8_t *has_transform)
{
    for (size_t i = 0; stream->ok && i < training_set->utterances.count; i++) {
        const sn_alignment *alignment = &training_set->utterances.items[i].alignment;
        stream->ok = utterances[i].phone_count <= alignment->phones.capacity;
        transfer_bytes(stream, alignment->phones.items,
                       utterances[i].phone_count * sizeof(sn_aligned_phone));
        sn_spill_buffer_release_periodically(&training_set->spill_buffer, i);
    }
    for (size_t v = 0; stream->ok && v < sn_get_speaker_variant_count(training_set); v++) {
        stream->ok = !has_transform[v] || training_set->speaker_variants[v].transform_storage;
        transfer_bytes(stream, training_set->speaker_variants[v].transform_storage,
                       has_transform[v] ? sizeof(sn_affine) : 0);
        sn_spill_buffer_release_periodically(&training_set->spill_buffer, v);
    }
    const uint64_t expected = stream->hash;
    uint64_t stored = expected;
    transfer_bytes(stream, &stored, sizeof stored);
    return stream->ok && stored == expected;
}

static void store_model(const sn_trainer *trainer, sn_container_writer *writer)
{
    const sn_acoustic_model *acoustic = &trainer->model.output.acoustic;
    const sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    const sn_lexicon *lexicon = &trainer->model.output.lexicon;
    const size_t component_count = sn_gmm_set_get_component_count(gmm_set),
                 row_size = gmm_set->dim * sizeof(float);
    sn_acoustic_model complete = *acoustic;
    if (!complete.sat_scorer.mixture_count) /* not trained yet */
        complete.sat_scorer = complete.si_scorer;
    sn_tying_store(&acoustic->tying, writer, "tying");
    sn_gmm_scorer_store(&complete.si_scorer, writer, "independent");
    sn_gmm_scorer_store(&complete.sat_scorer, writer, "adapted");
    sn_residual_scorer_store(&complete.si_scorer, writer, "independent_links");
    sn_residual_scorer_store(&complete.sat_scorer, writer, "adapted_links");
    sn_container_add(writer, section_group, "first", gmm_set->first_component,
                     gmm_set->mixture_count + 1, sizeof *gmm_set->first_component);
    sn_container_add(writer, section_group, "weight", gmm_set->weights, component_count,
                     sizeof(float));
    sn_container_add(writer, section_group, "mean", gmm_set->means, component_count, row_size);
    sn_container_add(writer, section_group, "variance", gmm_set->variances, component_count,
                     row_size);
    sn_container_add(writer, section_group, "log_stay", trainer->model.self_loop_log_prob.items,
                     gmm_set->mixture_count, sizeof(float));
    sn_container_add(writer, section_group, "leave_cost", acoustic->exit_costs,
                     gmm_set->mixture_count, sizeof *acoustic->exit_costs);
    sn_container_add(writer, section_group, "basis", trainer->model.basis.items,
                     acoustic->fmllr_basis.matrix_count,
                     (sn_fmllr_basis_get_stride(gmm_set->dim) + 1) * sizeof(float));
    sn_container_add(writer, section_group, "pronunciations", lexicon->pronunciations.items,
                     lexicon->pronunciations.count, sizeof(sn_pronunciation));
}

static bool append_storage(const char *path, const sn_training_set *training_set,
                           const utterance_record *utterances, const uint8_t *has_transform,
                           senone_error *error)
{
    checksum_stream stream = {.file = fopen(path, "abe"), .is_writing = true, .ok = true};
    bool ok = stream.file && transfer_storage(&stream, training_set, utterances, has_transform)
              && fflush(stream.file) == 0 && fsync(fileno(stream.file)) == 0;
    ok = ok || sn_fail(error, SENONE_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    if (stream.file)
        fclose(stream.file);
    return ok;
}

static bool write_temporary_file(const sn_checkpoint *checkpoint, const sn_trainer *trainer,
                                 uint32_t next_stage, sn_arena *arena, senone_error *error)
{
    const sn_training_set *training_set = &trainer->data;
    checkpoint_header *header = SN_NEW(arena, checkpoint_header, 1);
    utterance_record *utterances = SN_NEW(arena, utterance_record, training_set->utterances.count);
    iteration_record *history = SN_NEW(arena, iteration_record, trainer->progress.history.count);
    uint8_t *has_transform = SN_NEW(arena, uint8_t, sn_get_speaker_variant_count(training_set));
    if (arena->failed)
        return sn_fail_memory(error);
    *header =
        (checkpoint_header){.fingerprint = checkpoint->fingerprint,
                            .next_stage = next_stage,
                            .pass_count = trainer->progress.pass_count,
                            .basis_count = trainer->model.output.acoustic.fmllr_basis.matrix_count,
                            .metadata = trainer->model.output.metadata,
                            .feature_config = trainer->model.feature_config,
                            .silence_cost = trainer->model.output.lexicon.silence_cost,
                            .no_silence_cost = trainer->model.output.lexicon.no_silence_cost};
    memcpy(header->variance_floor, trainer->model.variance_floor, sizeof header->variance_floor);
    for (size_t i = 0; i < training_set->utterances.count; i++) {
        const sn_training_utterance *utterance = &training_set->utterances.items[i];
        utterances[i] =
            (utterance_record){.phone_count = (uint32_t)utterance->alignment.phones.count,
                               .mismatch_score = utterance->mismatch_score,
                               .is_held_out = utterance->is_held_out,
                               .is_aligned_remotely = utterance->is_aligned_remotely,
                               .is_dropped = utterance->drop_reason != nullptr};
    }
    for (size_t i = 0; i < trainer->progress.history.count; i++) {
        history[i].iteration = trainer->progress.history.items[i];
        history[i].iteration.stage = nullptr;
        snprintf(history[i].stage, sizeof history[i].stage, "%s",
                 trainer->progress.history.items[i].stage);
    }
    for (size_t v = 0; v < sn_get_speaker_variant_count(training_set); v++)
        has_transform[v] = training_set->speaker_variants[v].transform != nullptr;
    sn_container_writer writer = {};
    sn_container_add(&writer, section_group, "header", header, 1, sizeof *header);
    sn_container_add(&writer, section_group, "examples", utterances, training_set->utterances.count,
                     sizeof *utterances);
    sn_container_add(&writer, section_group, "history", history, trainer->progress.history.count,
                     sizeof *history);
    sn_container_add(&writer, section_group, "mapped", has_transform,
                     sn_get_speaker_variant_count(training_set), 1);
    store_model(trainer, &writer);
    return sn_container_write(&writer, checkpoint->temporary_path, error)
           && append_storage(checkpoint->temporary_path, training_set, utterances, has_transform,
                             error);
}

bool sn_checkpoint_save(sn_checkpoint *checkpoint, sn_trainer *trainer, uint32_t next_stage,
                        senone_error *error)
{
    SN_AUTO_ARENA sn_arena arena = {};
    senone_error failure = {.message = "another process could not write its checkpoint"};
    const bool is_enabled = checkpoint->path[0];
    double failure_count =
        is_enabled && !write_temporary_file(checkpoint, trainer, next_stage, &arena, &failure);
    /* All ranks write before any rank renames, so that their checkpoints are of the same stage. */
    if (!sn_communicator_all_reduce(&trainer->data.communicator, &failure_count, 1, error))
        return false;
    if (!is_enabled
        || (failure_count == 0 && rename(checkpoint->temporary_path, checkpoint->path) == 0))
        return true;
    if (failure_count == 0)
        sn_error_set(&failure, SENONE_ERROR_IO, "cannot write %s: %s", checkpoint->path,
                     strerror(errno));
    unlink(checkpoint->temporary_path);
    if (!checkpoint->has_warned)
        sn_warn(trainer->config.observer, "%s; training continues without checkpoints",
                failure.message);
    checkpoint->has_warned = true;
    return true;
}

/* Pointers into the mapped file, which are applied only after all of it has been validated. */
typedef struct {
    const checkpoint_header *header;
    const utterance_record *utterances;
    const iteration_record *history;
    const uint8_t *has_transform;
    const uint32_t *first;
    const float *weight, *mean, *variance, *self_loop_log_prob, *basis;
    const int16_t *exit_cost;
    const sn_pronunciation *pronunciations;
    size_t iteration_count;
    sn_tying tying;
    sn_gmm_scorer si_scorer, sat_scorer;
} checkpoint_contents;

/* A scorer retains the dimensions of its last quantization, which may differ from those of the
 * working set, so they are derived from its section sizes. */
static bool find_scorer(sn_gmm_scorer *scorer, const sn_container *file, const char *name)
{
    size_t offset_count, word_count;
    const uint32_t *first =
        sn_container_find_section(file, name, "first", sizeof *first, &offset_count);
    if (!sn_container_find_section(file, name, "rows", sizeof(uint32_t), &word_count)
        || offset_count < 2)
        return false;
    const size_t dim = word_count / ((size_t)first[offset_count - 1] + SN_GAUSSIAN_TILE_SIZE) - 1;
    return dim <= SN_MAX_FEATURES
           && sn_gmm_scorer_load_mapped(scorer, file, name, (uint32_t)dim,
                                        (uint32_t)offset_count - 1, nullptr);
}

static bool find_model(checkpoint_contents *contents, const sn_container *file,
                       const sn_lexicon *lexicon)
{
    const uint32_t dim = contents->header->feature_config.projection.dim;
    if (dim < SN_MIN_FEATURES || dim > SN_MAX_FEATURES
        || !sn_tying_load_mapped(&contents->tying, file, "tying", lexicon->phones.count, nullptr))
        return false;
    const size_t state_count = contents->tying.state_count, row_size = dim * sizeof(float);
    return (contents->first = sn_container_find_exact_section(
                file, section_group, "first", sizeof *contents->first, state_count + 1))
           && (contents->weight = sn_container_find_exact_section(
                   file, section_group, "weight", sizeof(float), contents->first[state_count]))
           && (contents->mean = sn_container_find_exact_section(
                   file, section_group, "mean", row_size, contents->first[state_count]))
           && (contents->variance = sn_container_find_exact_section(
                   file, section_group, "variance", row_size, contents->first[state_count]))
           && (contents->self_loop_log_prob = sn_container_find_exact_section(
                   file, section_group, "log_stay", sizeof(float), state_count))
           && (contents->exit_cost = sn_container_find_exact_section(
                   file, section_group, "leave_cost", sizeof(int16_t), state_count))
           && (contents->basis = sn_container_find_exact_section(
                   file, section_group, "basis",
                   (sn_fmllr_basis_get_stride(dim) + 1) * sizeof(float),
                   contents->header->basis_count))
           && (contents->pronunciations = sn_container_find_exact_section(
                   file, section_group, "pronunciations", sizeof(sn_pronunciation),
                   lexicon->pronunciations.count))
           && find_scorer(&contents->si_scorer, file, "independent")
           && find_scorer(&contents->sat_scorer, file, "adapted");
}

static bool read_storage(const sn_checkpoint *checkpoint, const sn_training_set *training_set,
                         const checkpoint_contents *contents)
{
    const sn_section *last = &checkpoint->file.sections[checkpoint->file.section_count - 1];
    checksum_stream stream = {.file = fopen(checkpoint->path, "rbe"), .ok = true};
    const bool ok =
        stream.file && fseeko(stream.file, (off_t)(last->offset + last->size), SEEK_SET) == 0
        && transfer_storage(&stream, training_set, contents->utterances, contents->has_transform);
    if (stream.file)
        fclose(stream.file);
    return ok;
}

/* Returns a diagnostic, or nullptr if the checkpoint is valid for `trainer`. */
static const char *validate_checkpoint(sn_checkpoint *checkpoint, const sn_trainer *trainer,
                                       checkpoint_contents *contents)
{
    const sn_training_set *training_set = &trainer->data;
    const sn_container *file = &checkpoint->file;
    if (!sn_container_open(&checkpoint->file, checkpoint->path, nullptr))
        return "is corrupt";
    contents->header =
        sn_container_find_exact_section(file, section_group, "header", sizeof *contents->header, 1);
    if (!contents->header || contents->header->fingerprint != checkpoint->fingerprint)
        return "was made with other inputs or options";
    contents->utterances = sn_container_find_exact_section(file, section_group, "examples",
                                                           sizeof *contents->utterances,
                                                           training_set->utterances.count);
    contents->history = sn_container_find_section(
        file, section_group, "history", sizeof *contents->history, &contents->iteration_count);
    contents->has_transform = sn_container_find_exact_section(
        file, section_group, "mapped", 1, sn_get_speaker_variant_count(training_set));
    const bool is_valid = contents->utterances && contents->history && contents->has_transform
                          && contents->header->next_stage <= SN_STAGE_COUNT
                          && find_model(contents, file, &trainer->model.output.lexicon)
                          && read_storage(checkpoint, training_set, contents);
    return is_valid ? nullptr : "is corrupt";
}

static bool restore_model(sn_trainer *trainer, const checkpoint_contents *contents,
                          senone_error *error)
{
    sn_acoustic_model *acoustic = &trainer->model.output.acoustic;
    sn_lexicon *lexicon = &trainer->model.output.lexicon;
    sn_gmm_set *gmm_set = &trainer->model.gmm_set;
    const uint32_t dim = contents->header->feature_config.projection.dim,
                   state_count = contents->tying.state_count;
    const size_t stride = sn_fmllr_basis_get_stride(dim),
                 basis_count = contents->header->basis_count;
    if (!sn_gmm_set_create_like(gmm_set, dim, state_count, contents->first, error))
        return false;
    if (!SN_RESERVE(trainer->model.self_loop_log_prob, state_count)
        || !SN_RESERVE(trainer->model.exit_cost, state_count)
        || !SN_RESERVE(trainer->model.basis, basis_count * (stride + 1) + 1))
        return sn_fail_memory(error);
    const size_t bytes = sn_gmm_set_get_component_count(gmm_set) * sizeof(float);
    memcpy(gmm_set->weights, contents->weight, bytes);
    memcpy(gmm_set->means, contents->mean, bytes * dim);
    memcpy(gmm_set->variances, contents->variance, bytes * dim);
    sn_gmm_set_prepare(gmm_set);
    memcpy(trainer->model.self_loop_log_prob.items, contents->self_loop_log_prob,
           state_count * sizeof(float));
    acoustic->exit_costs =
        memcpy(trainer->model.exit_cost.items, contents->exit_cost, state_count * sizeof(int16_t));
    const float *basis = memcpy(trainer->model.basis.items, contents->basis,
                                basis_count * (stride + 1) * sizeof(float));
    acoustic->fmllr_basis = (sn_fmllr_basis){.matrix_count = (uint32_t)basis_count,
                                             .basis_matrices = basis,
                                             .prior_counts = basis + basis_count * stride};
    acoustic->tying = contents->tying;
    acoustic->si_scorer = contents->si_scorer;
    acoustic->sat_scorer = contents->sat_scorer;
    memcpy(lexicon->pronunciations.items, contents->pronunciations,
           lexicon->pronunciations.count * sizeof(sn_pronunciation));
    lexicon->silence_cost = contents->header->silence_cost;
    lexicon->no_silence_cost = contents->header->no_silence_cost;
    return true;
}

static bool restore_trainer(sn_trainer *trainer, const checkpoint_contents *contents,
                            senone_error *error)
{
    sn_training_set *training_set = &trainer->data;
    trainer->progress.pass_count = contents->header->pass_count;
    trainer->model.output.metadata = contents->header->metadata;
    trainer->model.feature_config = contents->header->feature_config;
    memcpy(trainer->model.variance_floor, contents->header->variance_floor,
           sizeof trainer->model.variance_floor);
    for (size_t i = 0; i < training_set->utterances.count; i++) {
        sn_training_utterance *utterance = &training_set->utterances.items[i];
        utterance->alignment.phones.count = contents->utterances[i].phone_count;
        utterance->mismatch_score = contents->utterances[i].mismatch_score;
        utterance->is_held_out = contents->utterances[i].is_held_out;
        utterance->is_aligned_remotely = contents->utterances[i].is_aligned_remotely;
        if (contents->utterances[i].is_dropped) /* loading has already set any other reason */
            sn_drop_mismatched_utterance(training_set, utterance);
    }
    for (size_t v = 0; v < sn_get_speaker_variant_count(training_set); v++)
        training_set->speaker_variants[v].transform =
            contents->has_transform[v] ? training_set->speaker_variants[v].transform_storage
                                       : nullptr;
    for (const iteration_record *record = contents->history;
         record < contents->history + contents->iteration_count; record++) {
        sn_training_iteration iteration = record->iteration;
        iteration.stage = sn_arena_copy_string(&training_set->arena, record->stage,
                                               strnlen(record->stage, sizeof record->stage));
        if (!iteration.stage || !SN_PUSH(trainer->progress.history, iteration))
            return sn_fail_memory(error);
    }
    return restore_model(trainer, contents, error);
}

bool sn_checkpoint_resume(sn_checkpoint *checkpoint, sn_trainer *trainer, uint32_t *stage,
                          senone_error *error)
{
    const sn_training_set *training_set = &trainer->data;
    checkpoint->fingerprint =
        update_hash(sn_trainer_compute_fingerprint(trainer), &training_set->audio_hash,
                    sizeof training_set->audio_hash);
    checkpoint_contents contents = {};
    const bool is_present = access(checkpoint->path, F_OK) == 0;
    const char *diagnostic =
        is_present ? validate_checkpoint(checkpoint, trainer, &contents) : "is absent";
    *stage = diagnostic ? 0 : contents.header->next_stage;
    bool is_equal;
    if (!sn_communicator_check_equal(&training_set->communicator, *stage, &is_equal, error))
        return false;
    sn_acoustic_model *acoustic = &trainer->model.output.acoustic;
    if (!diagnostic && is_equal)
        return restore_trainer(trainer, &contents, error)
               && sn_residual_scorer_load_mapped(&acoustic->si_scorer, &checkpoint->file,
                                                 "independent_links", error)
               && sn_residual_scorer_load_mapped(&acoustic->sat_scorer, &checkpoint->file,
                                                 "adapted_links", error);
    if (is_present)
        sn_warn(trainer->config.observer, "%s %s, so training starts from the beginning",
                checkpoint->path,
                diagnostic ? diagnostic : "does not match those of the other processes");
    sn_container_close(&checkpoint->file);
    *stage = 0;
    return true;
}
