/* One LibriSpeech chapter: READER-CHAPTER.trans.txt and the audio in the same directory. */
#include "corpus/formats/key_value_file.h"

void sn_read_librispeech(sn_corpus_reader *reader, const char *path)
{
    static const char *const search_directories[] = {"", nullptr};
    const char *directory = sn_path_get_directory(reader, path), *name = sn_path_get_basename(path);
    const sn_span chapter = {name, strlen(name) - strlen(".trans.txt")};
    SN_AUTO(sn_key_value_file_free) sn_key_value_file file = {};
    if (!sn_key_value_file_load(&file, reader, path, sn_split_leading_key))
        return;
    for (size_t i = 0; i < file.lines.count; i++) {
        const sn_key_value_line *line = &file.lines.items[i];
        sn_corpus_reader_add_entry(
            reader, &(sn_corpus_entry){.id = line->key,
                                       .speaker = chapter,
                                       .text = line->value,
                                       .manifest_path = path,
                                       .line_number = line->line_number,
                                       .audio.path = sn_path_resolve_audio(
                                           reader, directory, search_directories, line->key)});
    }
}
