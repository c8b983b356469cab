/* CPU time to read a manifest, to normalize its text, and to write subtitles. */
#include "bench.h"
#include "corpus/corpus.h"
#include "text/text_normalizer.h"

#include <senone/formats.h>
#include <unistd.h>

static const char plain_text[] =
    "the quick brown fox jumps over the lazy dog and doesn't stop to rest";
static const char written_text[] =
    "“Café 21,” she said — it’s well-known [laughs] and costs $3.50 now.";

static void time_reading(size_t row_count)
{
    char path[] = P_tmpdir "/senone-bench-XXXXXX.tsv";
    const int descriptor = mkstemps(path, 4);
    FILE *manifest = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
    if (!manifest) {
        perror(path);
        exit(1);
    }
    fputs("path\tspeaker\ttext\n", manifest);
    for (size_t i = 0; i < row_count; i++) /* each file name recurs in every speaker's directory */
        fprintf(manifest, "/audio/%zu/%zu.wav\t%zu\t%s\n", i / 100, i % 100, i / 100, written_text);
    fclose(manifest);
    sn_corpus corpus;
    get_lap_seconds();
    const bool ok = sn_corpus_read(&corpus, (const char *[]){path}, 1, nullptr, &error);
    printf("  read %zu rows: %.3f s\n", corpus.utterances.count, get_lap_seconds());
    sn_corpus_free(&corpus);
    unlink(path);
    check_success(ok);
}

static void time_normalization(size_t row_count, const char *name, const char *text)
{
    sn_text_normalizer *normalizer = sn_text_normalizer_open("en", nullptr, &error);
    check_success(normalizer);
    const sn_normalized_word *words;
    size_t word_count = 0;
    get_lap_seconds();
    for (size_t i = 0; i < row_count; i++)
        check_success(
            sn_normalize_text(normalizer, sn_span_from_string(text), &words, &word_count, &error));
    printf("  normalize %zu %s words: %.3f s\n", row_count * word_count, name, get_lap_seconds());
    sn_text_normalizer_close(normalizer);
}

static void time_subtitles(size_t word_count)
{
    SN_AUTO_POINTER senone_word *words = calloc(word_count, sizeof *words);
    FILE *null_stream = fopen("/dev/null", "w");
    check_success(words && null_stream);
    for (size_t i = 0; i < word_count; i++)
        words[i] =
            (senone_word){.word = "word", .start = 0.3 * (double)i, .end = 0.3 * (double)(i + 1)};
    const senone_transcript transcript = {.words = words, .word_count = word_count};
    get_lap_seconds();
    check_success(
        senone_transcript_write(&transcript, SENONE_FORMAT_SRT, false, null_stream, &error));
    printf("  write %zu words as SRT: %.3f s\n", word_count, get_lap_seconds());
    fclose(null_stream);
}

int main(void)
{
    for (size_t row_count = 10000; row_count <= 100000; row_count *= 10) {
        printf("%zu utterances\n", row_count);
        time_reading(row_count);
        time_normalization(row_count, "plain", plain_text);
        time_normalization(row_count, "written-form", written_text);
        time_subtitles(row_count);
    }
    return 0;
}
