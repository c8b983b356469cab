/* Compressed containers, video and joined files, generated with the ffmpeg program. */
#include "reading.h"

#include "corpus/paths.h"

static void run_shell(const char *command)
{
    const test_result result = test_run("%s", command);
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
}

/* Encodes the speech clip with the ffmpeg `options`, and returns the path of the file `name`. */
static const char *encode_speech(const char *options, const char *name)
{
    if (test_run("command -v ffmpeg").status != 0)
        skip();
    run_shell(test_format("ffmpeg -nostdin -v error -y -i %s %s %s", require_speech_path(), options,
                          name));
    return test_get_path(name);
}

/* Returns the highest correlation of `reference` with `samples` within `max_lag` of `offset`. */
static double compute_max_correlation(sn_floats samples, size_t offset, sn_floats reference,
                                      size_t max_lag)
{
    double max_correlation = 0;
    const double reference_energy = compute_energy(reference);
    for (size_t start = offset - SN_MIN(offset, max_lag);
         start <= offset + max_lag && start + reference.count <= samples.count; start++) {
        double product = 0, energy = 1e-12;
        for (size_t i = 0; i < reference.count; i++) {
            product += samples.items[start + i] * reference.items[i];
            energy += samples.items[start + i] * samples.items[start + i];
        }
        max_correlation = fmax(max_correlation, product / sqrt(energy * reference_energy));
    }
    return max_correlation;
}

/* Asserts that `samples` have the clip from `start_time`, within `tolerance` seconds. */
static void assert_has_speech(sn_floats samples, double start_time, double tolerance)
{
    SN_AUTO_ARRAY sn_floats speech = read_samples(require_speech_path());
    const sn_floats excerpt = {speech.items + 6 * RATE, RATE / 4, 0};
    assert_true(compute_max_correlation(samples, (size_t)((start_time + 6) * RATE), excerpt,
                                        (size_t)(tolerance * RATE))
                > 0.8);
}

/* Asserts that the second from `start_time` is the same when read alone, to within 2 ms. */
static void assert_range_matches(const char *path, sn_floats complete, double start_time)
{
    const char *warning;
    SN_AUTO_ARRAY sn_floats range =
        read_source((sn_audio_source){.path = path, .start = start_time, .end = start_time + 1},
                    RATE, &warning);
    assert_string_equal(warning, "");
    assert_in_range(range.count, RATE - 1, RATE + 1);
    assert_true(compute_max_correlation(complete, (size_t)(start_time * RATE), range, RATE / 500)
                > 0.95);
}

static sn_floats read_without_warning(const char *path)
{
    const char *warning;
    const sn_floats samples = read_source((sn_audio_source){.path = path}, RATE, &warning);
    assert_string_equal(warning, "");
    SN_AUTO_ARRAY sn_floats piped = read_piped(path, &warning);
    assert_string_equal(warning, "");
    assert_near((double)piped.count, (double)samples.count, 0.05 * RATE);
    return samples;
}

constexpr double CLIP_SECONDS = 7.1;
#define VIDEO_INPUT "-f lavfi -i color=s=32x32:r=5:d=7 "

static void test_containers_are_read_whole_and_in_ranges(void **)
{
    const char *const files[][2] = {
        {"-ar 44100 -ac 2", "a.m4a"},
        {"-c:a alac", "alac.m4a"},
        {"", "a.aac"},
        {"", "a.webm"},
        {"", "a.mka"},
        {"-b:a 32k", "a.wma"},
        {"", "a.mp2"},
        {"-ar 48000 -ac 6", "a.ac3"},
        {"-q:a 4", "vbr.mp3"},
        {"-c:a libmp3lame -q:a 6", "mp3.wav"},
        {"-c:a flac", "flac.oga"},
        {VIDEO_INPUT, "video.mp4"},
        {VIDEO_INPUT "-movflags frag_keyframe+empty_moov", "fragmented.mp4"},
        {VIDEO_INPUT, "video.mov"},
        {VIDEO_INPUT, "video.mkv"},
        {VIDEO_INPUT, "video.ogv"},
        {VIDEO_INPUT, "video.avi"},
        {VIDEO_INPUT "-c:a aac", "video.flv"},
        {VIDEO_INPUT, "video.mts"}};
    for (size_t i = 0; i < SN_COUNT(files); i++) {
        print_message("%s\n", files[i][1]);
        const char *path = encode_speech(files[i][0], files[i][1]);
        assert_true(sn_path_is_audio(path));
        SN_AUTO_ARRAY sn_floats samples = read_without_warning(path);
        assert_near((double)samples.count / RATE, CLIP_SECONDS, 0.45);
        assert_has_speech(samples, 0, 0.4);
        assert_range_matches(path, samples, 0.5);
        assert_range_matches(path, samples, 4.25);
    }
}

static void test_video_streams_are_recognized_by_content(void **)
{
    const char *const options[] = {"-f mpegts", "-f mpegts -mpegts_m2ts_mode 1",
                                   "-f mpeg -ar 32000", "-f flv -c:a aac"};
    for (size_t i = 0; i < SN_COUNT(options); i++)
        assert_true(sn_file_has_audio_signature(encode_speech(options[i], "stream.dat")));
    assert_false(sn_file_has_audio_signature(test_write("module.ts", "Get the source code.\n")));
}

static void test_amr_is_read_whole(void **)
{
    run_shell(test_format("sox %s -r 8000 -C 7 -t amr-nb a.amr", require_speech_path()));
    SN_AUTO_ARRAY sn_floats samples = read_without_warning(test_get_path("a.amr"));
    assert_near((double)samples.count / RATE, CLIP_SECONDS, 0.05);
    assert_range_matches(test_get_path("a.amr"), samples, 4.25);
}

static void test_joined_files_are_read_whole_and_in_ranges(void **)
{
    const char *const files[][3] = {{"wav", "", "-ar 44100 -ac 2"},
                                    {"flac", "", "-ar 44100 -ac 2"},
                                    {"ogg", "-ac 2", "-ar 22050"},
                                    {"ogg", "", "-c:a libopus"},
                                    {"opus", "-fflags +bitexact", "-fflags +bitexact"},
                                    {"mp3", "-write_id3v1 1 -metadata title=a", ""},
                                    {"mp3", "-ar 44100 -write_xing 0 -id3v2_version 0",
                                     "-ar 48000 -ac 2 -write_xing 0 -id3v2_version 0"},
                                    {"mp3", "", "-i cover.png -map 0 -map 1 -c:v copy"},
                                    {"aac", "", "-ar 44100 -ac 2"},
                                    {"m4a", "", "-ar 44100 -ac 2 -movflags faststart"},
                                    {"wma", "", "-ar 44100 -ac 2"},
                                    {"aiff", "", "-ar 44100 -ac 2"},
                                    {"au", "", "-ar 44100 -ac 2"},
                                    {"caf", "", "-ar 44100 -ac 2"},
                                    {"w64", "", "-ar 44100 -ac 2"},
                                    {"ts", "", ""}};
    encode_speech("-f lavfi -i 'nullsrc=s=400x400,geq=random(1)*255' -frames:v 1", "cover.png");
    for (size_t i = 0; i < SN_COUNT(files); i++) {
        print_message("%s %s\n", files[i][0], files[i][2]);
        encode_speech(files[i][1], test_format("first.%s", files[i][0]));
        encode_speech(files[i][2], test_format("second.%s", files[i][0]));
        run_shell(test_format("cat first.%s second.%s first.%s > joined", files[i][0], files[i][0],
                              files[i][0]));
        const char *path = test_get_path("joined");
        assert_true(sn_file_has_audio_signature(path));
        SN_AUTO_ARRAY sn_floats samples = read_without_warning(path);
        assert_near((double)samples.count / RATE, 3 * CLIP_SECONDS, 0.5);
        for (int part = 0; part < 3; part++) {
            assert_has_speech(samples, part * CLIP_SECONDS, 0.45);
            assert_range_matches(path, samples, part * CLIP_SECONDS + 4);
        }
        assert_range_matches(path, samples, CLIP_SECONDS - 0.75);
    }
}

static void test_joined_files_of_other_formats_are_read_whole(void **)
{
    encode_speech("", "a.mp3");
    run_shell(test_format("cp %s a.wav; sox a.wav a.sph; sox a.wav -r 8000 -C 7 -t amr-nb a.amr",
                          require_speech_path()));
    const char *const pairs[] = {"a.sph a.sph", "a.amr a.amr", "a.wav a.mp3"};
    for (size_t i = 0; i < SN_COUNT(pairs); i++) {
        run_shell(test_format("cat %s > joined", pairs[i]));
        SN_AUTO_ARRAY sn_floats samples = read_without_warning(test_get_path("joined"));
        assert_near((double)samples.count / RATE, 2 * CLIP_SECONDS, 0.1);
        assert_range_matches(test_get_path("joined"), samples, CLIP_SECONDS + 4);
    }
}

/* The parts have equal lengths, and are small enough together to be one file. */
static void test_ranges_of_joined_flac_files_come_from_correct_part(void **)
{
    const int repeat_counts[] = {1, 30};
    for (size_t i = 0; i < SN_COUNT(repeat_counts); i++) {
        const char *filter = test_format("-af aloop=%d:113600,volume=0.01", repeat_counts[i] - 1);
        encode_speech(filter, "first.flac");
        encode_speech(test_format("%s,areverse,volume=2", filter), "second.flac");
        run_shell("cat first.flac second.flac > joined.flac");
        const char *path = test_get_path("joined.flac");
        SN_AUTO_ARRAY sn_floats samples = read_without_warning(path);
        const double duration = 2 * repeat_counts[i] * CLIP_SECONDS;
        assert_near((double)samples.count / RATE, duration, 0.001);
        for (int step = 1; step < 12; step++)
            assert_range_matches(path, samples, duration * step / 12);
    }
}

static void test_long_ogg_links_with_one_serial_number_are_found(void **)
{
    encode_speech("-af aloop=9:113600 -ar 48000 -ac 2 -q:a 10 -fflags +bitexact", "long.ogg");
    run_shell(
        "test $(stat -c %s long.ogg) -gt 1000000 && cat long.ogg long.ogg long.ogg > chain.ogg");
    SN_AUTO_ARRAY sn_floats link = read_samples(test_get_path("long.ogg"));
    SN_AUTO_ARRAY sn_floats chain = read_without_warning(test_get_path("chain.ogg"));
    assert_int_equal(chain.count, 3 * link.count);
}

static void test_mp3_without_declared_length_is_read_whole(void **)
{
    encode_speech("-q:a 6 -write_xing 0 -id3v2_version 0", "bare.mp3");
    run_shell("printf 'ID3\\3\\0\\0\\0\\0\\0\\25TIT2\\0\\0\\0\\13\\0\\0\\0abcdefghij' > tag;"
              "cat tag tag bare.mp3 > two_tags.mp3; tail -c +101 bare.mp3 > mid_frame.mp3");
    const char *const names[] = {"bare.mp3", "two_tags.mp3", "mid_frame.mp3"};
    for (size_t i = 0; i < SN_COUNT(names); i++) {
        SN_AUTO_ARRAY sn_floats samples = read_without_warning(test_get_path(names[i]));
        assert_near((double)samples.count / RATE, CLIP_SECONDS, 0.15);
    }
}

static void test_audio_stays_on_container_clock(void **)
{
    const char *path = encode_speech(VIDEO_INPUT "-af asetpts=PTS+2/TB -c:a flac", "late.mkv");
    SN_AUTO_ARRAY sn_floats late = read_without_warning(path);
    assert_has_speech(late, 2, 0.002);
    assert_range_matches(path, late, 6);
    path = encode_speech("-af 'asetpts=PTS+gte(T\\,3)*5/TB' -c:a pcm_s16le", "paused.mka");
    SN_AUTO_ARRAY sn_floats paused = read_without_warning(path);
    assert_has_speech(paused, 5, 0.002);
    assert_range_matches(path, paused, 7.5);
}

static void test_corrupt_file_gives_one_line_of_warning(void **)
{
    const char *const files[][2] = {
        {"-movflags faststart", "a.m4a"}, {"", "a.webm"}, {"", "a.mp3"}};
    for (size_t i = 0; i < SN_COUNT(files); i++) {
        const char *name = files[i][1];
        encode_speech(files[i][0], name);
        const test_result result =
            test_run("head -c $(($(stat -c %%s %s) / 2)) %s | senone features -", name, name);
        assert_int_equal(result.status, 0);
        assert_contains(result.err, "truncated");
        assert_string_equal(strchr(result.err, '\n'), "\n");
    }
}

static void test_missing_and_additional_tracks_are_reported(void **)
{
    encode_speech(VIDEO_INPUT "-an", "silent.mp4");
    assert_contains(test_run("senone features silent.mp4").err, "silent.mp4 has no audio track");
    encode_speech("-map 0 -map 0 -disposition:0 0 -disposition:1 default", "two.mka");
    assert_contains(test_run("senone features two.mka").err,
                    "2 audio tracks, and only the default, track 2");
}

static void test_playlists_are_not_followed(void **)
{
    encode_speech("", "a.mp3");
    test_write("concat.mp4", "ffconcat version 1.0\nfile a.mp3\n");
    test_write("hls.mp4", "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:7,\na.mp3\n#EXT-X-ENDLIST\n");
    assert_contains(test_run("senone features concat.mp4").err, "is not audio");
    assert_contains(test_run("senone features hls.mp4").err, "is not audio");
    assert_false(sn_file_has_audio_signature(test_get_path("hls.mp4")));
}

static void test_ffmpeg_is_loaded_only_on_demand(void **)
{
    const char *const names[] = {"a.wav", "a.flac", "a.opus", "a.m4a"};
    for (size_t i = 0; i < SN_COUNT(names); i++) {
        encode_speech("", names[i]);
        const test_result result = test_run("LD_DEBUG=files senone features %s", names[i]);
        assert_int_equal(result.status, 0);
        assert_int_equal(strstr(result.err, "libavformat") != nullptr, i == 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_containers_are_read_whole_and_in_ranges),
        cmocka_unit_test(test_video_streams_are_recognized_by_content),
        cmocka_unit_test(test_amr_is_read_whole),
        cmocka_unit_test(test_joined_files_are_read_whole_and_in_ranges),
        cmocka_unit_test(test_joined_files_of_other_formats_are_read_whole),
        cmocka_unit_test(test_ranges_of_joined_flac_files_come_from_correct_part),
        cmocka_unit_test(test_long_ogg_links_with_one_serial_number_are_found),
        cmocka_unit_test(test_mp3_without_declared_length_is_read_whole),
        cmocka_unit_test(test_audio_stays_on_container_clock),
        cmocka_unit_test(test_corrupt_file_gives_one_line_of_warning),
        cmocka_unit_test(test_missing_and_additional_tracks_are_reported),
        cmocka_unit_test(test_playlists_are_not_followed),
        cmocka_unit_test(test_ffmpeg_is_loaded_only_on_demand),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
