#include "formats/extensions.h"

#include "base/path.h"
#include "formats/fields.h"

sn_transcript_extension sn_get_transcript_extension(const char *path)
{
    static const struct {
        const char *extension;
        sn_transcript_format format;
    } extensions[] = {
        {".lab", SN_TRANSCRIPT_PLAIN},         {".txt", SN_TRANSCRIPT_PLAIN},
        {".eaf", SN_TRANSCRIPT_ELAN},          {".TextGrid", SN_TRANSCRIPT_TEXTGRID},
        {".cha", SN_TRANSCRIPT_CHAT},          {".stm", SN_TRANSCRIPT_STM},
        {".trn", SN_TRANSCRIPT_TRN},           {".transcription", SN_TRANSCRIPT_TRN},
        {".vtt", SN_TRANSCRIPT_SUBTITLES},     {".srt", SN_TRANSCRIPT_SUBTITLES},
        {".sbv", SN_TRANSCRIPT_SUBTITLES},     {".ass", SN_TRANSCRIPT_ASS},
        {".ssa", SN_TRANSCRIPT_ASS},           {".ctm", SN_TRANSCRIPT_CTM},
        {".json", SN_TRANSCRIPT_WHISPER_JSON}, {".jsonl", SN_TRANSCRIPT_JSON_LINES},
    };
    size_t length = strlen(path);
    if (sn_path_has_suffix(path, ".gz") || sn_path_has_suffix(path, ".xz"))
        length -= strlen(".gz");
    for (uint32_t i = 0; i < SN_COUNT(extensions); i++) {
        const size_t extension_length = strlen(extensions[i].extension);
        if (length >= extension_length
            && sn_matches_keyword((sn_span){path + length - extension_length, extension_length},
                                  extensions[i].extension))
            return (sn_transcript_extension){extensions[i].format, i, length - extension_length};
    }
    return (sn_transcript_extension){.stem_length = length};
}
