#include "reading.h"

#include "audio/resampler.h"
#include "frontend/deltas.h"

#include <glob.h>
#include <sndfile.h>
#include <unistd.h>

static const char *get_variant_path(const char *name)
{
    return test_require_shared_path(test_format("formats/wav/made/%s", name));
}

static const char *write_audio_file(const char *name, sn_floats samples, int rate,
                                    int channel_count, int format)
{
    const char *path = test_get_path(name);
    SNDFILE *file =
        sf_open(path, SFM_WRITE,
                &(SF_INFO){.samplerate = rate, .channels = channel_count, .format = format});
    require(file);
    sf_write_float(file, samples.items, (sf_count_t)samples.count);
    sf_close(file);
    return path;
}

static void assert_single_error_line(test_result result, int expected_status,
                                     const char *expected_text)
{
    assert_int_equal(result.status, expected_status);
    assert_contains(result.err, expected_text);
    assert_string_equal(strchr(result.err, '\n'), "\n");
}

static void test_format_variants_match_reference_from_file_and_pipe(void **state)
{
    (void)state;
    const struct {
        const char *name;
        double max_residual_db;
    } variants[] = {{"antiphase.wav", -100},
                    {"right-only.wav", -100},
                    {"float32.wav", -100},
                    {"speech.flac", -100},
                    {"unknown-length.flac", -100},
                    {"streamed-sox.wav", -100},
                    {"streamed-ffffffff.wav", -100},
                    {"streamed-zero-length.wav", -100},
                    {"44k-24bit-stereo.wav", -25},
                    {"8k-ulaw.wav", -10},
                    {"speech.mp3", -10},
                    {"speech.ogg", -10},
                    {"speech.opus", -10}};
    SN_AUTO_ARRAY sn_floats reference =
        read_samples(test_require_shared_path("formats/wav/kaldi/test.wav"));
    for (size_t i = 0; i < SN_COUNT(variants); i++) {
        const char *path = get_variant_path(variants[i].name), *warning;
        assert_true(compute_residual_db(
                        read_source((sn_audio_source){.path = path}, RATE, &warning), reference)
                    < variants[i].max_residual_db);
        assert_string_equal(warning, "");
        assert_true(compute_residual_db(read_piped(path, &warning), reference)
                    < variants[i].max_residual_db);
        assert_string_equal(warning, "");
    }
}

static void test_unusual_wav_files_match_libsndfile(void **state)
{
    (void)state;
    glob_t matches;
    assert_int_equal(glob(test_format("%s/[sp]*/*", test_require_shared_path("formats/wav")), 0,
                          nullptr, &matches),
                     0);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const sn_audio_source source = {.path = matches.gl_pathv[i], .channel = 1};
        SF_INFO info = {};
        SNDFILE *file = sf_open(source.path, SFM_READ, &info);
        if (file && info.frames > 0) {
            SN_AUTO_ARENA sn_arena arena = {};
            float *expected = SN_NEW(&arena, float, (size_t)(info.frames * info.channels));
            require(expected);
            sf_readf_float(file, expected, info.frames);
            SN_AUTO_ARRAY sn_floats first_channel = read_source(source, 0, nullptr);
            assert_int_equal(first_channel.count, info.frames);
            for (size_t t = 0; t < first_channel.count; t++)
                assert_near(first_channel.items[t], expected[t * (size_t)info.channels], 0);
            SN_AUTO_ARRAY sn_floats mixed = read_samples(source.path);
            SN_AUTO_ARRAY sn_floats piped = read_piped(source.path, nullptr);
            assert_int_equal(piped.count, mixed.count);
            assert_memory_equal(piped.items, mixed.items, mixed.count * sizeof(float));
        } else if (strstr(source.path, "5S-64bit.wav")) { /* only FFmpeg decodes it */
            SN_AUTO_ARRAY sn_floats samples = read_source(source, 0, nullptr);
            assert_int_equal(samples.count, 5);
        } else {
            assert_single_error_line(test_run("senone features '%s'", source.path), 1, source.path);
        }
        if (file)
            sf_close(file);
    }
    globfree(&matches);
}

static void test_all_formats_read_segments_and_report_truncation(void **state)
{
    (void)state;
    const int formats[] = {
        SF_FORMAT_WAV | SF_FORMAT_PCM_16,  SF_FORMAT_RF64 | SF_FORMAT_PCM_24,
        SF_FORMAT_FLAC | SF_FORMAT_PCM_16, SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
        SF_FORMAT_AU | SF_FORMAT_ULAW,     SF_FORMAT_NIST | SF_FORMAT_PCM_16,
        SF_FORMAT_W64 | SF_FORMAT_PCM_16,  SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
        SF_FORMAT_OGG | SF_FORMAT_VORBIS,  SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III};
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    for (size_t i = 0; i < SN_COUNT(formats); i++) {
        const char *path = write_audio_file("whole", speech, RATE, 1, formats[i]), *warning;
        SN_AUTO_ARRAY sn_floats complete = read_piped(path, &warning);
        assert_string_equal(warning, "");
        const sn_audio_source segment = {.path = path, .start = 2.5, .end = 4};
        assert_true(compute_residual_db(read_source(segment, RATE, &warning),
                                        (sn_floats){complete.items + 5 * RATE / 2, 3 * RATE / 2, 0})
                    < -80);
        assert_string_equal(warning, "");

        size_t size;
        const char *bytes = test_read(path, &size);
        SN_AUTO_ARRAY sn_floats truncated =
            read_piped(test_write_bytes("half", bytes, size / 2), &warning);
        assert_contains(warning, "truncated");
        assert_in_range(truncated.count, complete.count / 4, complete.count * 3 / 5);
    }
}

static void test_data_after_declared_samples_is_classified(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    const int format = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
    write_audio_file("start.wav", (sn_floats){speech.items, 4000, 0}, RATE, 1, format);
    write_audio_file("all.wav", speech, RATE, 1, format);
    test_run("{ head -c 44 start.wav; tail -c +45 all.wav; } > stale.wav;"
             "{ cat all.wav; printf 'TAG%%125s' title; } > tagged.wav");
    const char *const cases[][2] = {{"stale.wav", "exceeds its header's declared length"},
                                    {"tagged.wav", ""}};
    for (size_t i = 0; i < SN_COUNT(cases); i++) {
        const char *warning;
        assert_true(compute_residual_db(read_piped(test_get_path(cases[i][0]), &warning), speech)
                    < -60);
        assert_contains(warning, cases[i][1]);
        assert_int_equal(*warning != 0, *cases[i][1] != 0);
    }
}

static void test_invalid_samples_are_zeroed_with_warning(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    speech.items[1000] = NAN;
    speech.items[1001] = -INFINITY;
    const char *warning;
    const sn_audio_source source = {
        .path = write_audio_file("nan.wav", speech, 44100, 2, SF_FORMAT_WAV | SF_FORMAT_FLOAT)};
    SN_AUTO_ARRAY sn_floats samples = read_source(source, RATE, &warning);
    assert_true(isfinite(compute_energy(samples)) && compute_energy(samples) > 1);
    assert_contains(warning, "NaN");
}

static void test_pipe_read_returns_available_samples(void **state)
{
    (void)state;
    static const char header[] =
        "RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\x3e\0\0\0\x7d\0\0\2\0\x10\0"
        "data\0\0\0\0";
    const int16_t packet[160] = {16384};
    alarm(20); /* timeout: blocking for more samples would deadlock */
    for (uint32_t raw_rate = 0; raw_rate <= RATE; raw_rate += RATE) {
        int descriptors[2];
        require(pipe(descriptors) == 0
                && write(descriptors[1], header, raw_rate ? 0 : sizeof header - 1) >= 0);
        require(write(descriptors[1], packet, sizeof packet) > 0);
        const sn_audio_source source = {.path = test_format("/dev/fd/%d", descriptors[0]),
                                        .raw_rate = raw_rate};
        senone_error error;
        sn_audio *audio = sn_audio_open(&source, RATE, &error);
        assert_ok(audio, error);
        for (int i = 0; i < 3; i++) {
            float samples[4096];
            size_t sample_count;
            assert_ok(sn_audio_read(audio, samples, SN_COUNT(samples), &sample_count, &error),
                      error);
            assert_int_equal(sample_count, SN_COUNT(packet));
            assert_near(samples[0], 0.5, 0);
            require(write(descriptors[1], packet, sizeof packet) > 0);
        }
        sn_audio_close(audio);
        close(descriptors[0]);
        close(descriptors[1]);
    }
    alarm(0);
}

static sn_floats resample_in_chunks(sn_resampler *resampler, sn_floats input, size_t chunk_size)
{
    sn_floats output = allocate_zeros(input.count);
    output.count = 0;
    for (size_t offset = 0; offset < input.count; offset += chunk_size) {
        const float *next = input.items + offset;
        size_t remaining_count = SN_MIN(chunk_size, input.count - offset);
        for (size_t output_count = 1; output_count > 0; output.count += output_count)
            output_count = sn_resampler_feed(resampler, &next, &remaining_count,
                                             output.items + output.count, 100);
        assert_int_equal(remaining_count, 0);
    }
    for (size_t output_count = 1; output_count > 0; output.count += output_count)
        output_count = sn_resampler_drain(resampler, output.items + output.count, 100);
    assert_true(sn_resampler_reset(resampler, nullptr));
    return output;
}

static void test_resampler_preserves_timing_for_any_chunk_size(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats input = allocate_zeros(44100);
    for (size_t i = 0; i < input.count;
         i++) /* the second tone is above the output Nyquist frequency */
        input.items[i] = (float)(sin(2 * M_PI * 1000 * (double)i / 44100)
                                 + sin(2 * M_PI * 9000 * (double)i / 44100));
    sn_resampler *resampler = sn_resampler_open(44100, RATE, nullptr);
    require(resampler);
    SN_AUTO_ARRAY sn_floats complete = resample_in_chunks(resampler, input, input.count);
    assert_int_equal(complete.count, RATE);
    for (size_t i = 1000; i < RATE - 1000; i++)
        assert_near(complete.items[i], sin(2 * M_PI * 1000 * (double)i / RATE), 2e-3);
    for (size_t chunk_size = 1; chunk_size < 5000; chunk_size *= 13) {
        SN_AUTO_ARRAY sn_floats chunked = resample_in_chunks(resampler, input, chunk_size);
        assert_int_equal(chunked.count, complete.count);
        assert_memory_equal(chunked.items, complete.items, complete.count * sizeof(float));
    }
    sn_resampler_close(resampler);
}

static void test_resampler_limits_outlier(void **)
{
    SN_AUTO_ARRAY sn_floats input = allocate_zeros(44100);
    input.items[20000] = 1e9f;
    sn_resampler *resampler = sn_resampler_open(44100, RATE, nullptr);
    require(resampler);
    SN_AUTO_ARRAY sn_floats output = resample_in_chunks(resampler, input, 500);
    assert_in_range((size_t)compute_energy(output), 1, 16 * 16);
    sn_resampler_close(resampler);
}

static void test_invalid_input_reports_single_error_line(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats silence = allocate_zeros(650);
    const int format = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
    write_audio_file("wide.wav", silence, RATE, 65, format);
    write_audio_file("slow.wav", silence, 1, 1, format);
    write_audio_file("mono.wav", silence, RATE, 1, format);
    test_write("empty.wav", "");
    test_write("page.mp3", "<html>Not found</html>");
    test_write_bytes("memo.m4a",
                     "\0\0\0\x1c"
                     "ftypM4A \0\0\0\0",
                     16);
    const char *const cases[][2] = {
        {"absent.wav", "absent.wav: no such file"},
        {"empty.wav", "empty.wav is empty"},
        {"- < /dev/null", "standard input is empty"},
        {"- < /dev/zero", "--raw RATE"},
        {"page.mp3", "page.mp3 is not audio"},
        {"memo.m4a", "memo.m4a cannot be decoded: it is truncated or corrupt"},
        {".", "is a directory"},
        {"wide.wav", "the limit is 64"},
        {"slow.wav", "expected sample rates from"},
        {"mono.wav --channel 2", "has no channel 2"},
        {"mono.wav -o /dev/full", "cannot write"}};
    for (size_t i = 0; i < SN_COUNT(cases); i++)
        assert_single_error_line(test_run("senone features %s", cases[i][0]), 1, cases[i][1]);
    assert_single_error_line(test_run("senone features"), 2, "name an audio file");
    assert_single_error_line(test_run("senone features mono.wav mono.wav --rate 22050"), 2,
                             "multiple of 100");
    assert_int_not_equal(test_run("senone features mono.wav -o mono.wav").status, 0);

    const test_result batch = test_run("senone features absent.wav mono.wav");
    assert_single_error_line(batch, 1, "absent.wav");
    assert_contains(batch.out, "mono.wav\t");
    senone_error error;
    sn_audio *audio =
        sn_audio_open(&(sn_audio_source){.path = test_get_path("mono.wav"), .start = 9}, 0, &error);
    assert_ok(audio, error);
    assert_false(sn_audio_read(audio, &(float){}, 1, &(size_t){}, &error));
    assert_contains(error.message, "before the requested start time of 9.00 s");
    sn_audio_close(audio);
}

static void test_features_command_outputs_entire_recording(void **state)
{
    (void)state;
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    SN_AUTO_ARRAY sn_floats cepstra = compute_default_cepstra(speech);
    const size_t frame_count = cepstra.count / DIM;
    SN_AUTO_ARRAY sn_floats expected = allocate_zeros(3 * cepstra.count);
    sn_add_deltas(cepstra.items, frame_count, DIM, expected.items);
    assert_int_equal(
        test_run("tail -c +45 %s | senone features - --raw 16000 --deltas --binary -o out",
                 require_speech_path())
            .status,
        0);
    size_t size;
    const char *binary = test_read(test_get_path("out"), &size);
    assert_int_equal(size, expected.count * sizeof(float));
    assert_memory_equal(binary, expected.items, size);

    double means[DIM] = {};
    for (size_t i = 0; i < cepstra.count; i++)
        means[i % DIM] += cepstra.items[i] / (double)frame_count;
    const char *text =
        test_run("senone features --subtract-mean - < %s", require_speech_path()).out;
    for (size_t i = 0; i < cepstra.count; i++) {
        char *end;
        assert_near(strtod(text, &end), cepstra.items[i] - means[i % DIM], 6e-4);
        assert_int_equal(*end, i % DIM == DIM - 1 ? '\n' : ' ');
        text = end + 1;
    }
    assert_string_equal(text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_format_variants_match_reference_from_file_and_pipe),
        cmocka_unit_test(test_unusual_wav_files_match_libsndfile),
        cmocka_unit_test(test_all_formats_read_segments_and_report_truncation),
        cmocka_unit_test(test_data_after_declared_samples_is_classified),
        cmocka_unit_test(test_invalid_samples_are_zeroed_with_warning),
        cmocka_unit_test(test_pipe_read_returns_available_samples),
        cmocka_unit_test(test_resampler_preserves_timing_for_any_chunk_size),
        cmocka_unit_test(test_resampler_limits_outlier),
        cmocka_unit_test(test_invalid_input_reports_single_error_line),
        cmocka_unit_test(test_features_command_outputs_entire_recording),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
