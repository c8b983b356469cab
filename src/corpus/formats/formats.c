#include "corpus/formats/formats.h"
#include "formats/fields.h"

sn_corpus_format_reader *sn_find_corpus_format_reader(const char *path)
{
    static const struct {
        const char *suffix;
        sn_corpus_format_reader *read;
    } formats[] = {
        {"wav.scp", sn_read_kaldi},
        {".fileids", sn_read_sphinx},
        {".transcription", sn_read_sphinx},
        {".trans.txt", sn_read_librispeech},
        {".tsv", sn_read_table},
        {".csv", sn_read_table},
        {".txt", sn_read_table},
        {".TextGrid", sn_read_timed_transcript},
        {".eaf", sn_read_timed_transcript},
        {".cha", sn_read_timed_transcript},
        {".srt", sn_read_timed_transcript},
        {".vtt", sn_read_timed_transcript},
        {".sbv", sn_read_timed_transcript},
        {".ass", sn_read_timed_transcript},
        {".ssa", sn_read_timed_transcript},
        {".stm", sn_read_nist},
        {".ctm", sn_read_nist},
        {".psv", sn_read_table},
        {".jsonl", sn_read_json},
        {".ndjson", sn_read_json},
        {".json", sn_read_json},
    };
    size_t length = strlen(path);
    if (sn_path_has_suffix(path, ".gz") || sn_path_has_suffix(path, ".xz"))
        length -= strlen(".gz");
    for (size_t i = 0; i < SN_COUNT(formats); i++) {
        const size_t suffix_length = strlen(formats[i].suffix);
        if (length >= suffix_length
            && sn_matches_keyword((sn_span){path + length - suffix_length, suffix_length},
                                  formats[i].suffix))
            /* These layouts derive other file names from `path`. */
            return path[length]
                           && (formats[i].read == sn_read_sphinx
                               || formats[i].read == sn_read_librispeech)
                       ? nullptr
                       : formats[i].read;
    }
    return nullptr;
}
