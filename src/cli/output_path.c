#include "output_path.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* Any other extension, as in "hyp.dev" or "tmp.Xq3", names no format, so every command accepts it.
 */
static const char known_extensions[] =
    /* transcripts, subtitles and annotations */
    ".txt .text .lab .trn .transcription .ctm .stm .json .jsonl .ndjson .srt .vtt .webvtt .sbv "
    ".ass .ssa .sub .smi .sami .scc .stl .lrc .ttml .dfxp .itt .textgrid .eaf .cha .trs .exb .mlf "
    ".rttm .wrd .phn "
    /* models, grammars, lattices and features */
    ".senone .flm .factored .arpa .lm .dmp .klm .binary .dict .dic .lex .gram .jsgf .grxml .srgs "
    ".abnf .fsg .fst .far .slf .lat .mdl .mmf .onnx .pt .pth .tflite .safetensors .gguf .ark .scp "
    ".htk .mfc .mfcc .fbank .bin .raw .f32 .npy .npz .mat .h5 .hdf5 .pkl .pickle "
    /* tables, markup and documents */
    ".csv .tsv .xls .xlsx .ods .parquet .arrow .feather .db .sqlite .xml .yaml .yml .toml .html "
    ".htm .xhtml .md .rst .tex .rtf .doc .docx .odt .epub .pdf .ps .eps .ppt .pptx "
    /* graphs and images */
    ".dot .gv .svg .png .jpg .jpeg .gif .webp .tif .tiff .bmp "
    /* audio and video */
    ".wav .flac .mp3 .ogg .oga .opus .m4a .aac .aif .aiff .au .sph .wma .amr .mp4 .mkv .mov .webm "
    ".avi "
    /* archives and compression */
    ".gz .xz .bz2 .zst .zstd .lz4 .lzma .lz .br .zip .7z .rar .tar .tgz .txz";

typedef struct {
    const char *text;
    int length;
} path_extension;

/* Returns the extension of the first `length` bytes of `path`, which is empty if there is none. */
static path_extension get_extension(const char *path, size_t length)
{
    const char *dot = memrchr(path, '.', length), *end = path + length;
    return dot && !memchr(dot, '/', (size_t)(end - dot)) ? (path_extension){dot, (int)(end - dot)}
                                                         : (path_extension){end, 0};
}

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_listed(path_extension extension, const char *list)
{
    for (const char *entry = list; (entry = strchr(entry, '.')); entry++)
        if (strcspn(entry, " ") == (size_t)extension.length
            && strncasecmp(entry, extension.text, (size_t)extension.length) == 0)
            return true;
    return false;
}

/* Returns true if `first_path` and `second_path` could be successive matches of "*.EXTENSION". */
static bool is_wildcard_expansion(const char *first_path, const char *second_path)
{
    const path_extension extension = get_extension(first_path, strlen(first_path));
    struct stat status;
    return second_path && second_path[0] != '-' && extension.length > 0
           && strcmp(extension.text, get_extension(second_path, strlen(second_path)).text) == 0
           && stat(first_path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

void cli_check_output_replaceable(const cli_invocation *invocation, const char *path,
                                  const char *next_argument)
{
    if (senone_output_is_unmodified(path))
        return;
    if (senone_path_is_recording(path)) /* as from `-o *.wav` */
        exit(cli_report_usage_error(
            invocation, "%s is a recording and is not replaced; name the output after -o", path));
    if (invocation->overwrite)
        return;
    senone_error error;
    if (!senone_output_check_not_transcript(path, &error))
        exit(cli_report_usage_error(invocation, "%s", error.message));
    if (is_wildcard_expansion(path, next_argument) && strcmp(path, next_argument) != 0)
        exit(cli_report_usage_error(invocation,
                                    "%s may be an input like %s and is not replaced; name the "
                                    "output after -o, or give --overwrite",
                                    path, next_argument));
}

/* Returns the extension of `path` that precedes any .gz or .xz. */
static path_extension get_format_extension(const char *path)
{
    const path_extension extension = get_extension(path, strlen(path));
    return is_listed(extension, ".gz .xz") ? get_extension(path, (size_t)(extension.text - path))
                                           : extension;
}

bool cli_path_has_extension(const char *path, const char *extensions)
{
    return path && is_listed(get_format_extension(path), extensions);
}

void cli_check_output_extension(const cli_invocation *invocation, const char *path,
                                const char *extensions)
{
    if (!path || is_directory(path))
        return;
    path_extension extension = get_extension(path, strlen(path));
    if (is_listed(extension, extensions))
        extension = get_format_extension(path);
    const bool is_compressed_twice = is_listed(extension, ".gz .xz");
    if (is_compressed_twice
        || (is_listed(extension, known_extensions) && !is_listed(extension, extensions)))
        exit(cli_report_usage_error(
            invocation, "%s: this output is not in the %.*s format; use the extension %.*s", path,
            extension.length, extension.text, (int)strcspn(extensions, " "), extensions));
}

void cli_check_model_extension(const cli_invocation *invocation, const char *path)
{
    cli_check_output_extension(invocation, path, ".senone .mdl .bin");
}

senone_format cli_resolve_transcript_format(const cli_invocation *invocation, const char *path,
                                            const char *format_name, senone_format default_format)
{
    senone_format format = senone_format_from_path(path, default_format);
    senone_error error;
    if (format_name && !senone_format_from_name(format_name, &format, &error))
        exit(cli_report_usage_error(invocation, "%s", error.message));
    char extensions[64];
    snprintf(extensions, sizeof extensions, "%s %s .txt .text .gz .xz",
             senone_format_extension(format),
             format == SENONE_FORMAT_JSON   ? ".jsonl .ndjson"
             : format == SENONE_FORMAT_TEXT ? ".lab"
             : format == SENONE_FORMAT_TRN  ? ".transcription"
                                            : "");
    cli_check_output_extension(invocation, path, extensions);
    return format;
}

bool cli_write_batch_transcript(cli_invocation *invocation, senone_sink *sink, const char *path,
                                const senone_transcript *transcript, bool *any_failed,
                                senone_error *error)
{
    cli_clear_progress_bar(invocation);
    if (senone_sink_write(sink, transcript, error))
        return true;
    if (!path || !is_directory(path))
        return false;
    cli_report_error(invocation, error);
    *any_failed = true;
    return true;
}
