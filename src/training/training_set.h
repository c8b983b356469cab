/* The training data: transcripts as word ids, cepstra in a disk cache, and alignments. */
#ifndef SN_TRAINING_TRAINING_SET_H
#define SN_TRAINING_TRAINING_SET_H

#include "alignment/aligner.h"
#include "base/communicator.h"
#include "corpus/corpus.h"
#include "lm/text.h"
#include "training/spill_buffer.h"

/* Each utterance has several variants that share one alignment: the original, two VTLP copies, and
 * optionally copies with noise, reverberation or band limiting. */
enum {
    SN_VTLP_VARIANT_COUNT = 3,
    SN_MAX_VARIANTS = 8,
    SN_MAX_TRAINING_FRAMES = 600 * SN_FRAMES_PER_SECOND
};

typedef struct {
    const sn_utterance *corpus_entry;
    uint32_t speaker;
    uint32_t first_word, word_count;
    uint32_t frame_count;
    uint64_t cache_offset;   /* byte offset in the feature cache */
    const char *drop_reason; /* nullptr unless the utterance is excluded */
    bool is_drop_reported, is_held_out;
    bool is_remote, is_aligned_remotely; /* another rank holds its features and alignment */
    /* 0 if the aligned states score best of all states, 100 if they score as the average state. */
    float mismatch_score;
    sn_alignment alignment; /* stored in the spill buffer, so its capacity is fixed */
} sn_training_utterance;

/* Returns true if any rank holds an alignment of `utterance`. */
static inline bool sn_is_aligned(const sn_training_utterance *utterance)
{
    return utterance->alignment.phones.count > 0 || utterance->is_aligned_remotely;
}

/* The variants of each utterance that a pass processes. */
typedef enum : uint8_t {
    SN_ORIGINAL_VARIANT,
    SN_ANY_VARIANT, /* one, rotating from utterance to utterance and from pass to pass */
    SN_ALL_VARIANTS
} sn_variant_selection;

/* The data that a pass processes. */
typedef struct {
    size_t frame_count; /* approximate size of an evenly spaced sample; 0 for all utterances */
    sn_variant_selection variants;
} sn_data_subset;

/* The normalization of one speaker in one variant. */
typedef struct {
    float cepstral_mean[SN_MAX_CEPSTRA];
    sn_affine *transform;         /* fMLLR transform; nullptr until estimated */
    sn_affine *transform_storage; /* in the spill buffer */
} sn_speaker_variant;

typedef struct sn_training_set {
    SN_ARRAY(sn_training_utterance) utterances; /* sorted by speaker */
    sn_symbol_table vocabulary;
    sn_indices tokens;            /* ids in `vocabulary`, with SN_NONE after each transcript */
    sn_indices lexicon_words;     /* the lexicon's word id for each token */
    bool has_unverbalized_digits; /* see sn_text_normalizer_has_unverbalized_digits */
    uint32_t speaker_count;
    uint32_t vtlp_variant_count, augmented_variant_count; /* VTLP variant 0 is the original */
    uint32_t cepstrum_count;
    sn_speaker_variant *speaker_variants; /* [speaker][variant] */
    FILE *feature_cache;
    uint64_t audio_hash; /* of the contents of `feature_cache` */
    sn_spill_buffer spill_buffer;
    senone_team communicator;
    sn_arena arena;
} sn_training_set;

/* Returns the number of variants of each utterance. */
static inline uint32_t sn_get_variant_count(const sn_training_set *training_set)
{
    return training_set->vtlp_variant_count + training_set->augmented_variant_count;
}

/* Returns the length of `speaker_variants`. */
static inline size_t sn_get_speaker_variant_count(const sn_training_set *training_set)
{
    return (size_t)training_set->speaker_count * sn_get_variant_count(training_set);
}

/* Returns the entry of `speaker_variants` for `speaker` and `variant`. */
static inline sn_speaker_variant *sn_get_speaker_variant(const sn_training_set *training_set,
                                                         uint32_t speaker, uint32_t variant)
{
    return &training_set
                ->speaker_variants[(size_t)speaker * sn_get_variant_count(training_set) + variant];
}

/* Assigns speaker ids and normalizes the transcripts of `corpus`, which must outlive the set.
 * `language` and `known_words` are as for sn_text_normalizer_open. Free the set even on failure. */
[[nodiscard]] bool sn_training_set_init(sn_training_set *training_set, const sn_corpus *corpus,
                                        const char *language, const sn_symbol_table *known_words,
                                        senone_error *error);
/* Fills `lexicon_words`, and drops the utterances that contain a word missing from `lexicon`. */
[[nodiscard]] bool sn_training_set_look_up_words(sn_training_set *training_set,
                                                 const sn_lexicon *lexicon, senone_error *error);
/* Fills `text` with the whole vocabulary and the transcripts that are not held out. The caller
 * zero-initializes and frees `text`. */
[[nodiscard]] bool sn_training_set_get_lm_text(const sn_training_set *training_set,
                                               sn_lm_text *text, senone_error *error);
/* Reserves storage for alignments and transforms, on disk if it exceeds `max_memory_bytes`. The
 * features must be loaded. */
[[nodiscard]] bool sn_training_set_reserve_storage(sn_training_set *training_set,
                                                   uint64_t max_memory_bytes, senone_error *error);
/* Releases everything that `training_set` owns. */
void sn_training_set_free(sn_training_set *training_set);

/* Assigns each speaker to one rank of `communicator`. Call it before loading the features. */
[[nodiscard]] bool sn_training_set_partition(sn_training_set *training_set,
                                             const senone_team *communicator, senone_error *error);
/* Exchanges each utterance's length, alignment status, mismatch score and drop reason between the
 * ranks. */
[[nodiscard]] bool sn_training_set_synchronize(sn_training_set *training_set, senone_error *error);

/* Excludes `utterance` from training, with a printf-formatted reason. The first reason is retained.
 * Not thread-safe. */
void sn_drop_utterance(sn_training_set *training_set, sn_training_utterance *utterance,
                       const char *format, ...) SN_PRINTF(3);
/* Drops `utterance` because its transcript does not match its audio. */
void sn_drop_mismatched_utterance(sn_training_set *training_set, sn_training_utterance *utterance);
/* Returns the number of frames in the utterances that are neither dropped nor held out. */
size_t sn_count_training_frames(const sn_training_set *training_set);

/* Returns 16000, or 8000 if most of the probed files are narrowband. */
uint32_t sn_select_training_sample_rate(const sn_training_set *training_set);
/* Caches the cepstra of every variant, estimates each speaker variant's cepstral mean, and drops
 * unreadable utterances. With `update_prior_mean`, stores the corpus mean in `feature_config`. */
[[nodiscard]] bool sn_training_set_load_features(sn_training_set *training_set,
                                                 sn_feature_config *feature_config,
                                                 bool update_prior_mean, uint32_t thread_count,
                                                 const senone_observer *observer,
                                                 senone_error *error);
/* Reads the cepstra of one variant of a local utterance into `cepstra`, which the caller owns.
 * Thread-safe. */
[[nodiscard]] bool sn_training_set_read_cepstra(const sn_training_set *training_set,
                                                const sn_training_utterance *utterance,
                                                uint32_t variant, sn_floats *cepstra,
                                                senone_error *error);

#endif
