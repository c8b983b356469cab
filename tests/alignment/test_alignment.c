/* Long-audio alignment of concatenated utterances, so that each word's time range is known. */
#include "alignment/long_audio_aligner.h"
#include "alignment/sliding_cmn.h"
#include "alignment/tokenized_transcript.h"
#include "api/clips.h"
#include "api/handles.h"
#include "base/random.h"
#include "corpus/corpus.h"
#include "frontend/cepstra.h"

#include <senone/align.h>

enum { SENTENCE_COUNT = 20, UNRELATED_SENTENCE_COUNT = 200, SAMPLE_RATE = 16000 };

static const char young_man_text[] = "He was not an ill-disposed young man.";

static struct {
    senone_model *model;
    sn_corpus dev;
    const char *audio;
    const sn_utterance *utterances[SENTENCE_COUNT];
    double starts[SENTENCE_COUNT + 1];
} concatenated;

static const senone_model *get_english_model(void)
{
    senone_error error;
    (void)require_clip(CLIP_YOUNG_MAN);
    if (!concatenated.model)
        assert_ok(concatenated.model =
                      senone_model_open(TEST_SOURCE_DIR "/models/english.senone", nullptr, &error),
                  error);
    return concatenated.model;
}

static void append_audio(sn_chars *bytes, const sn_audio_source *source)
{
    senone_error error;
    sn_audio *audio = sn_audio_open(source, SAMPLE_RATE, &error);
    assert_ok(audio, error);
    float samples[4096];
    for (size_t count = 1; count > 0;) {
        assert_ok(sn_audio_read(audio, samples, SN_COUNT(samples), &count, &error), error);
        require(sn_chars_append(bytes, (const char *)samples, count * sizeof *samples));
    }
    sn_audio_close(audio);
}

/* Writes four utterances from each of five speakers to one floating-point WAV file. */
static void concatenate_utterances(void)
{
    const char *directory = test_require_shared_path("data/librispeech/dev");
    if (!get_english_model() || concatenated.audio)
        return;
    senone_error error;
    assert_ok(sn_corpus_read(&concatenated.dev, &directory, 1, nullptr, &error), error);
    require(concatenated.dev.utterances.count > 1000);
    const uint16_t format[] = {16, 0, 3, 1, SAMPLE_RATE, 0, 4 * SAMPLE_RATE, 0, 4, 32};
    SN_AUTO_ARRAY sn_chars bytes = {};
    require(sn_chars_append(&bytes, "RIFF....WAVEfmt ", 16)
            && sn_chars_append(&bytes, (const char *)format, sizeof format)
            && sn_chars_append(&bytes, "data....", 8));
    const size_t header_size = bytes.count;
    for (size_t i = 0; i < SENTENCE_COUNT; i++) {
        concatenated.utterances[i] = &concatenated.dev.utterances.items[i / 4 * 150 + i % 4];
        append_audio(&bytes, &concatenated.utterances[i]->audio);
        concatenated.starts[i + 1] =
            (double)(bytes.count - header_size) / sizeof(float) / SAMPLE_RATE;
    }
    memcpy(bytes.items + 4, &(uint32_t){(uint32_t)bytes.count - 8}, 4);
    memcpy(bytes.items + header_size - 4, &(uint32_t){(uint32_t)(bytes.count - header_size)}, 4);
    concatenated.audio = test_write_bytes("joined.wav", bytes.items, bytes.count);
}

/* A transcript, the sentence index of each word (SN_NONE if unrelated), and the result counts. */
typedef struct {
    sn_chars text;
    sn_indices sentences;
    size_t reference_word_count, correctly_timed_count, false_match_count;
    double untranscribed_seconds[SENTENCE_COUNT]; /* by sentence */
} alignment_trial;

static void add_text(alignment_trial *trial, const char *text, uint32_t sentence)
{
    for (sn_span rest = sn_span_from_string(text), word; sn_read_field(&rest, &word);)
        require(sn_chars_append(&trial->text, word.text, word.length)
                && sn_chars_append(&trial->text, " ", 1) && SN_PUSH(trial->sentences, sentence));
}

static void add_spoken_sentences(alignment_trial *trial, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        add_text(trial, concatenated.utterances[i]->text, i);
}

static void add_unrelated_sentences(alignment_trial *trial, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        add_text(trial, concatenated.dev.utterances.items[700 + i].text, SN_NONE);
}

static bool evaluate_transcript(void *context, const senone_transcript *transcript,
                                senone_error *error)
{
    (void)error;
    alignment_trial *trial = context;
    size_t word_index = 0;
    double time = 0;
    for (size_t i = 0; i < transcript->word_count; i++) {
        const senone_word *word = &transcript->words[i];
        require(time <= word->start && word->start <= word->end);
        time = word->end;
        if (word->kind == SENONE_WORD_UNWRITTEN) {
            for (size_t s = 0; s < SENTENCE_COUNT; s++)
                trial->untranscribed_seconds[s] +=
                    fmax(0, fmin(word->end, concatenated.starts[s + 1])
                                - fmax(word->start, concatenated.starts[s]));
            continue;
        }
        require(word_index < trial->sentences.count);
        const uint32_t sentence = trial->sentences.items[word_index++];
        const bool is_aligned = word->kind == SENONE_WORD_SPOKEN;
        require(is_aligned == (word->phone_count > 0));
        require(!is_aligned
                || (word->phones[0].start == word->start
                    && word->phones[word->phone_count - 1].end == word->end));
        trial->reference_word_count += sentence != SN_NONE;
        trial->false_match_count += sentence == SN_NONE && is_aligned;
        trial->correctly_timed_count += sentence != SN_NONE && is_aligned
                                        && word->start >= concatenated.starts[sentence]
                                        && word->end <= concatenated.starts[sentence + 1];
    }
    require(word_index == trial->sentences.count && time <= transcript->duration);
    return true;
}

static senone_align_summary run_trial(alignment_trial *trial)
{
    senone_error error;
    senone_align_summary summary;
    senone_align_options options = senone_align_defaults();
    options.text = trial->text.items;
    senone_aligner *aligner =
        senone_aligner_open(get_english_model(), concatenated.audio, &options, &error);
    assert_ok(aligner && senone_aligner_run(aligner, evaluate_transcript, trial, &summary, &error),
              error);
    senone_aligner_close(aligner);
    SN_FREE_ARRAYS(&trial->text, &trial->sentences);
    return summary;
}

/* The thresholds allow for each sentence's leading and trailing silence. */
static void check_untranscribed_durations(const alignment_trial *trial, uint32_t omitted_mask)
{
    for (size_t s = 0; s < SENTENCE_COUNT; s++) {
        const double length = concatenated.starts[s + 1] - concatenated.starts[s];
        if (omitted_mask >> s & 1)
            assert_true(trial->untranscribed_seconds[s] > 0.6 * length);
        else
            assert_true(trial->untranscribed_seconds[s] < 1);
    }
}

static void test_word_times_fall_within_source_utterances(void **state)
{
    (void)state;
    concatenate_utterances();
    alignment_trial trial = {};
    add_spoken_sentences(&trial, 0, SENTENCE_COUNT);
    assert_int_equal(run_trial(&trial).recordings, 1);
    assert_true(trial.reference_word_count > 300
                && 1000 * trial.correctly_timed_count >= 995 * trial.reference_word_count);
    check_untranscribed_durations(&trial, 0);
}

static void test_deleted_inserted_and_substituted_sentences_are_marked(void **state)
{
    (void)state;
    concatenate_utterances();
    alignment_trial trial = {};
    add_spoken_sentences(&trial, 0, 2);
    add_spoken_sentences(&trial, 3, 6);
    add_unrelated_sentences(&trial, 0, 1);
    add_spoken_sentences(&trial, 6, 10);
    add_unrelated_sentences(&trial, 1, 1); /* substitutes sentence 10 */
    add_spoken_sentences(&trial, 11, 15);
    add_unrelated_sentences(&trial, 2, UNRELATED_SENTENCE_COUNT);
    add_spoken_sentences(&trial, 15, SENTENCE_COUNT);
    run_trial(&trial);
    assert_true(100 * trial.correctly_timed_count >= 98 * trial.reference_word_count);
    assert_in_range(trial.false_match_count, 0, 2);
    check_untranscribed_durations(&trial, 1 << 2 | 1 << 10);
}

static void test_untranscribed_prefix_and_suffix_are_skipped(void **state)
{
    (void)state;
    concatenate_utterances();
    for (uint32_t length = 1; length <= 8; length += 7) { /* without anchors, and with */
        alignment_trial trial = {};
        add_spoken_sentences(&trial, 8, 8 + length);
        run_trial(&trial);
        assert_true(100 * trial.correctly_timed_count >= 98 * trial.reference_word_count);
        check_untranscribed_durations(&trial, ~(((1u << length) - 1) << 8));
    }
}

static void test_recording_is_located_in_longer_text(void **state)
{
    (void)state;
    concatenate_utterances();
    alignment_trial trial = {};
    add_unrelated_sentences(&trial, 0, UNRELATED_SENTENCE_COUNT);
    add_spoken_sentences(&trial, 0, SENTENCE_COUNT);
    add_unrelated_sentences(&trial, UNRELATED_SENTENCE_COUNT, UNRELATED_SENTENCE_COUNT / 2);
    run_trial(&trial);
    assert_true(100 * trial.correctly_timed_count >= 99 * trial.reference_word_count);
    assert_int_equal(trial.false_match_count, 0);
}

static void test_unrelated_text_fails(void **state)
{
    (void)state;
    concatenate_utterances();
    alignment_trial trial = {};
    add_unrelated_sentences(&trial, 0, SENTENCE_COUNT);
    const senone_align_summary summary = run_trial(&trial);
    assert_int_equal(trial.false_match_count, 0);
    assert_int_equal(summary.failed, 1);
    check_untranscribed_durations(&trial, UINT32_MAX);
}

/* A recording and its transcript, for the internal interfaces. OOV words are omitted. */
typedef struct {
    sn_cepstra cepstra;
    sn_tokenized_transcript transcript;
    float mean[SN_MAX_CEPSTRA];
    sn_long_audio_input input;
} audio_fixture;

static void load_fixture(audio_fixture *fixture, const char *audio, const char *text)
{
    const sn_model *model = &get_english_model()->model;
    senone_error error;
    *fixture = (audio_fixture){};
    sn_mfcc *mfcc = sn_mfcc_open(&model->acoustic.feature_config->mfcc, nullptr, 0, &error);
    sn_text_normalizer *normalizer =
        sn_text_normalizer_open(nullptr, &model->lexicon.words, &error);
    assert_ok(
        mfcc && normalizer
            && sn_cepstra_read(&fixture->cepstra, mfcc, &(sn_audio_source){.path = audio}, &error)
            && sn_tokenized_transcript_parse(&fixture->transcript, normalizer, &model->lexicon,
                                             text, &error),
        error);
    require(sn_apply_sliding_cmn(model->acoustic.feature_config, fixture->cepstra.values.items,
                                 fixture->cepstra.frame_count));
    fixture->input = (sn_long_audio_input){
        &model->acoustic,
        &model->lexicon,
        {fixture->cepstra.values.items, fixture->cepstra.frame_count, fixture->mean},
        fixture->transcript.words.items,
        fixture->transcript.words.count};
    sn_text_normalizer_close(normalizer);
    sn_mfcc_close(mfcc);
}

static void free_fixture(audio_fixture *fixture)
{
    SN_FREE_ARRAYS(&fixture->cepstra.values);
    sn_tokenized_transcript_free(&fixture->transcript);
}

static void test_checkpointed_trellis_matches_full_trellis(void **state)
{
    (void)state;
    concatenate_utterances();
    alignment_trial trial = {};
    add_spoken_sentences(&trial, 0, 9);
    add_unrelated_sentences(&trial, 0, 2);
    add_spoken_sentences(&trial, 10, SENTENCE_COUNT);
    audio_fixture fixture;
    load_fixture(&fixture, concatenated.audio, trial.text.items);
    sn_long_audio_options options =
        sn_long_audio_get_default_options(get_english_model()->model.metadata.weights);
    sn_long_audio_aligner full = {}, checkpointed = {};
    senone_error error;
    options.trellis_bytes = SIZE_MAX / 2;
    assert_ok(sn_align_long_audio(&full, &fixture.input, &options, &error), error);
    options.trellis_bytes = 256 << 10; /* about a hundred of the 15,000 rows */
    assert_ok(sn_align_long_audio(&checkpointed, &fixture.input, &options, &error), error);
    assert_true(full.segments.count > 1000);
    assert_memory_equal(full.forced_aligner.path.items, checkpointed.forced_aligner.path.items,
                        fixture.cepstra.frame_count * sizeof(uint32_t));
    sn_long_audio_aligner_free(&full);
    sn_long_audio_aligner_free(&checkpointed);
    free_fixture(&fixture);
    SN_FREE_ARRAYS(&trial.text, &trial.sentences);
}

/* The reference has no garbage states and no pruning. The long-audio aligner's initial beam is far
 * too narrow, which exercises beam doubling. */
static void test_matching_text_reproduces_forced_alignment(void **state)
{
    (void)state;
    audio_fixture fixture;
    load_fixture(&fixture, require_clip(CLIP_YOUNG_MAN), young_man_text);
    const sn_acoustic_model *acoustic = fixture.input.acoustic;
    sn_long_audio_options options =
        sn_long_audio_get_default_options(get_english_model()->model.metadata.weights);
    float *features = malloc(fixture.cepstra.frame_count * SN_FEATURE_STRIDE * sizeof *features);
    require(features);
    sn_projection_apply(&acoustic->feature_config->projection, fixture.input.cepstra, 0,
                        fixture.cepstra.frame_count, features);
    const sn_aligner_config config = {acoustic,
                                      sn_scorer_from_gmm(&acoustic->si_scorer),
                                      fixture.input.lexicon,
                                      options.weights,
                                      INFINITY,
                                      INFINITY};
    const sn_alignment_input input = {features, fixture.cepstra.frame_count, fixture.input.words,
                                      fixture.input.word_count};
    sn_aligner aligner = {};
    sn_alignment forced_alignment = {};
    sn_long_audio_aligner long_audio_aligner = {};
    senone_error error;
    options.beam = 40;
    assert_ok(sn_align(&aligner, &config, &input, &forced_alignment, &error), error);
    assert_ok(sn_align_long_audio(&long_audio_aligner, &fixture.input, &options, &error), error);
    size_t count = 0;
    for (sn_state_segment segment = {}; sn_next_state_segment(&forced_alignment, &segment);) {
        if (segment.hmm_state_index > 0 || segment.phone->phone_instance.pronunciation == SN_NONE)
            continue;
        require(count < long_audio_aligner.segments.count);
        assert_int_equal(long_audio_aligner.segments.items[count].phone,
                         segment.phone->phone_instance.triphone.phone);
        assert_near(long_audio_aligner.segments.items[count++].start, (double)segment.first_frame,
                    1);
    }
    assert_true(count > 20 && count == long_audio_aligner.segments.count);
    sn_long_audio_aligner_free(&long_audio_aligner);
    sn_aligner_free(&aligner);
    SN_FREE_ARRAYS(&forced_alignment.phones);
    free(features);
    free_fixture(&fixture);
}

static void test_command_preserves_spelling_and_punctuation(void **state)
{
    (void)state;
    const char *clip = require_clip(CLIP_YOUNG_MAN);
    test_write("transcript.txt",
               "\xef\xbb\xbf“He was NOT\r\n\r\n[coughs] an ill-disposed yung man !”\r\n");
    const test_result json = test_run("senone align %s transcript.txt", clip);
    assert_int_equal(json.status, 0);
    assert_contains(json.out, "{\"word\": \"“He\", \"start\": 0.");
    assert_contains(json.out, "{\"word\": \"ill-disposed\", ");
    assert_contains(json.out, "\"phones\": [{\"phone\": \"M\", ");
    assert_null(strstr(json.out, "\"kind\""));
    assert_int_equal(test_run("senone align %s transcript.txt -o transcript.srt", clip).status, 0);
    assert_contains(test_read(test_get_path("transcript.srt"), nullptr),
                    "He was NOT an ill-disposed yung man !”");
    assert_contains(test_run("senone align %s - --format textgrid < transcript.txt", clip).out,
                    "text = \"ill-disposed\"");
    assert_int_equal(test_run("senone align %s transcript.txt -o words.TextGrid", clip).status, 0);
    const test_result from_textgrid = test_run("senone align %s words.TextGrid --format srt", clip);
    assert_int_equal(from_textgrid.status, 0);
    assert_string_equal(from_textgrid.out, test_read(test_get_path("transcript.srt"), nullptr));
    const test_result retimed = test_run("senone align %s transcript.srt --format srt", clip);
    assert_string_equal(retimed.err, json.err);
    assert_string_equal(retimed.out, test_read(test_get_path("transcript.srt"), nullptr));
}

static void test_oov_words_use_dictionary_or_g2p(void **state)
{
    (void)state;
    const char *clip = require_clip(CLIP_YOUNG_MAN);
    test_write("odd.txt", "he was not an ill dispozed young 男");
    test_write("odd.dict", "男 M AE N\n");
    const test_result without_dictionary = test_run("senone align %s odd.txt --format ctm", clip);
    assert_contains(without_dictionary.err, "cannot pronounce \"男\"");
    assert_contains(without_dictionary.err, "unspoken: 1 of 8 words");
    assert_contains(without_dictionary.err, "from their letters: 1 word");
    const test_result with_dictionary = test_run("senone align %s odd.txt --dict odd.dict", clip);
    assert_int_equal(with_dictionary.status, 0);
    assert_null(strstr(with_dictionary.out, "\"kind\""));
}

static double get_word_confidence(const char *clip, const char *text, const char *word)
{
    test_write("one.txt", text);
    const char *ctm = test_run("senone align %s one.txt --format ctm", clip).out;
    const char *found = strstr(ctm, word);
    require(found);
    return strtod(found + strlen(word), nullptr);
}

static void test_substituted_word_has_low_confidence(void **state)
{
    (void)state;
    const char *clip = require_clip(CLIP_YOUNG_MAN);
    assert_true(get_word_confidence(clip, young_man_text, " young ") > 0.9);
    assert_true(get_word_confidence(clip, "he was not an ill disposed sharp man", " sharp ") < 0.5);
}

static void test_corpus_alignment_continues_after_invalid_entry(void **state)
{
    (void)state;
    const char *first = require_clip(CLIP_YOUNG_MAN), *second = require_clip(CLIP_AMIABLE);
    test_write("broken.wav", "RIFF");
    test_write("list.tsv", test_format("path\tspeaker\ttext\n%s\ta\t%s\nbroken.wav\ta\thello\n"
                                       "%s\ta\tHe might even have been made amiable himself.\n",
                                       first, young_man_text, second));
    const test_result single_threaded = test_run("senone align list.tsv -j 1");
    assert_int_equal(single_threaded.status, 1);
    assert_contains(single_threaded.err, "list.tsv:3: ");
    assert_contains(single_threaded.out, "\"man.\"");
    assert_contains(single_threaded.out, "\"himself.\"");
    assert_null(strstr(single_threaded.out, "\"kind\""));
    assert_string_equal(single_threaded.out, test_run("senone align list.tsv -j 3").out);
    assert_int_equal(test_run("senone align list.tsv --format srt").status, 2);
    assert_string_equal(test_run("senone align list.tsv --format vtt -o cues; ls cues | wc -l").out,
                        "2\n");
}

static void test_noise_aligns_no_words(void **state)
{
    (void)state;
    size_t size;
    const char *clip = test_read(require_clip(CLIP_YOUNG_MAN), &size);
    char *noise = malloc(size);
    require(noise);
    enum { HEADER_BYTES = 44 };
    memcpy(noise, clip, HEADER_BYTES);
    sn_random random = {3};
    for (size_t i = HEADER_BYTES; i < size; i++)
        noise[i] = (char)(i % 2 ? 0 : sn_random_below(&random, 64));
    test_write_bytes("hiss.wav", noise, size);
    free(noise);
    test_write("hiss.txt", "he was");
    const test_result result = test_run("senone align hiss.wav");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "unspoken: 2 of 2 words");
}

static void test_usage_errors_are_reported_and_preserve_files(void **state)
{
    (void)state;
    const char *clip = require_clip(CLIP_YOUNG_MAN);
    test_write("kept.txt", young_man_text);
    test_write("blank.txt", " \n");
    assert_contains(test_run("senone align kept.txt %s", clip).err, "and then its text");
    assert_contains(test_run("senone align %s blank.txt", clip).err, "blank.txt is empty");
    assert_contains(test_run("senone align %s absent.txt", clip).err, "absent.txt");
    assert_contains(test_run("senone align %s transcript.rtf", clip).err, "save it as plain text");
    test_write("corpus.tsv", test_format("path\ttext\n%s\the was\n", clip));
    assert_contains(test_run("senone align corpus.tsv kept.txt").err, "name it alone");
    assert_int_equal(test_run("senone align %s kept.txt --format trn", clip).status, 2);
    assert_int_not_equal(
        test_run("senone align %s kept.txt --format json -o kept.txt", clip).status, 0);
    assert_int_equal(
        test_run("senone align %s kept.txt --dict absent --format json -o blank.txt", clip).status,
        1);
    assert_string_equal(test_read(test_get_path("kept.txt"), nullptr), young_man_text);
    assert_string_equal(test_read(test_get_path("blank.txt"), nullptr), " \n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_word_times_fall_within_source_utterances),
        cmocka_unit_test(test_deleted_inserted_and_substituted_sentences_are_marked),
        cmocka_unit_test(test_untranscribed_prefix_and_suffix_are_skipped),
        cmocka_unit_test(test_recording_is_located_in_longer_text),
        cmocka_unit_test(test_unrelated_text_fails),
        cmocka_unit_test(test_checkpointed_trellis_matches_full_trellis),
        cmocka_unit_test(test_matching_text_reproduces_forced_alignment),
        cmocka_unit_test(test_command_preserves_spelling_and_punctuation),
        cmocka_unit_test(test_oov_words_use_dictionary_or_g2p),
        cmocka_unit_test(test_substituted_word_has_low_confidence),
        cmocka_unit_test(test_corpus_alignment_continues_after_invalid_entry),
        cmocka_unit_test(test_noise_aligns_no_words),
        cmocka_unit_test(test_usage_errors_are_reported_and_preserve_files),
    };
    const int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    sn_corpus_free(&concatenated.dev);
    senone_model_close(concatenated.model);
    return failures;
}
