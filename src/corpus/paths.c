#include "corpus/paths.h"

#include "base/memory.h"

/* In order of preference: video is last, because its audio is often extracted beside it. */
static const char *const audio_extensions[] = {
    ".wav",  ".flac", ".opus", ".mp3",  ".ogg",  ".sph", ".WAV", ".FLAC", ".MP3", ".SPH",
    ".oga",  ".aif",  ".aiff", ".aifc", ".nist", ".au",  ".snd", ".caf",  ".w64", ".rf64",
    ".wave", ".bwf",  ".m4a",  ".M4A",  ".m4b",  ".aac", ".wma", ".WMA",  ".amr", ".awb",
    ".3ga",  ".mka",  ".weba", ".mp2",  ".mpga", ".spx", ".ac3", ".eac3", ".dts", ".ape",
    ".wv",   ".tta",  ".mpc",  ".shn",  ".voc",  ".dss", ".qcp", ".oma",  ".ra",  ".mp4",
    ".MP4",  ".mov",  ".MOV",  ".webm", ".mkv",  ".m4v", ".3gp", ".3g2",  ".avi", ".wmv",
    ".asf",  ".flv",  ".ogv",  ".mpg",  ".mpeg", ".vob", ".mts", ".m2ts", ".mxf", ".rm"};
static const char *const unsupported_media_extensions[] = {".raw",  ".pcm", ".sln",  ".ulaw",
                                                           ".alaw", ".gsm", ".g722", ".g729",
                                                           ".vox",  ".m4p", ".aax",  ".ds2"};

const char *sn_get_audio_extension(size_t index)
{
    return index < SN_COUNT(audio_extensions) ? audio_extensions[index] : nullptr;
}

bool sn_path_is_audio(const char *path)
{
    return sn_path_has_any_suffix(path, audio_extensions, SN_COUNT(audio_extensions));
}

bool sn_path_is_unsupported_media(const char *path)
{
    return sn_path_has_any_suffix(path, unsupported_media_extensions,
                                  SN_COUNT(unsupported_media_extensions));
}

bool sn_path_check_not_document(const char *path, senone_error *error)
{
    static const char *const spreadsheet_extensions[] = {".xlsx", ".xls", ".ods", ".numbers"};
    static const char *const document_extensions[] = {".docx",  ".doc", ".odt", ".rtf",
                                                      ".pages", ".pdf", ".epub"};
    if (sn_path_has_any_suffix(path, spreadsheet_extensions, SN_COUNT(spreadsheet_extensions)))
        return sn_fail(error, SENONE_ERROR_FORMAT, "%s is a spreadsheet; save it as CSV in UTF-8",
                       path);
    return !sn_path_has_any_suffix(path, document_extensions, SN_COUNT(document_extensions))
           || sn_fail(error, SENONE_ERROR_FORMAT,
                      "%s is a formatted document; save it as plain text in UTF-8", path);
}
