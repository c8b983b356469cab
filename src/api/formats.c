#include "base/compression.h"
#include "corpus/paths.h"
#include "formats/writers/writers.h"

#include <limits.h>

bool senone_format_from_name(const char *name, senone_format *format, senone_error *error)
{
    for (senone_format candidate = 0; candidate < SN_FORMAT_COUNT; candidate++)
        if (strlen(name) == strlen(sn_output_formats[candidate].name)
            && sn_path_has_suffix(name, sn_output_formats[candidate].name)) {
            *format = candidate;
            return true;
        }
    return sn_fail(error, SENONE_ERROR_ARGUMENT,
                   "unknown format \"%s\"; choose text, trn, ctm, json, srt, vtt or textgrid",
                   name);
}

senone_format senone_format_from_path(const char *path, senone_format fallback)
{
    if (!path)
        return fallback;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%s", sn_path_get_basename(path));
    if (sn_get_path_compression(name) != SN_COMPRESSION_NONE)
        *strrchr(name, '.') = '\0';
    for (senone_format candidate = 0; candidate < SN_FORMAT_COUNT; candidate++)
        if (sn_path_has_suffix(name, sn_output_formats[candidate].extension))
            return candidate;
    return sn_path_has_suffix(name, ".jsonl") || sn_path_has_suffix(name, ".ndjson")
               ? SENONE_FORMAT_JSON
               : fallback;
}

const char *senone_format_extension(senone_format format)
{
    return sn_check_output_format(format, nullptr) ? sn_output_formats[format].extension : "";
}

bool senone_transcript_write(const senone_transcript *transcript, senone_format format,
                             bool with_id, FILE *stream, senone_error *error)
{
    sn_transcript_writer writer = {.stream = stream, .with_id = with_id};
    return sn_check_output_format(format, error)
           && sn_write_transcript(&writer, format, transcript, error);
}

bool senone_path_is_recording(const char *path)
{
    return (sn_path_is_audio(path) || sn_path_is_unsupported_media(path)) && sn_path_is_file(path);
}
