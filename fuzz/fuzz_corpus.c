/* Reads a corpus in which the input replaces one file. The other files keep their seed contents. */
#include "read_corpus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {
        "table/list.csv",  "table/list.tsv",          "table/list.jsonl", "table/metadata.csv",
        "scp/wav.scp",     "segments/segments",       "text/text",        "speakers/utt2spk",
        "ids/set.fileids", "words/set.transcription", "sidecar/a.txt",    "tree/1-2.trans.txt"};
    static const char *const corpora[SN_COUNT(files)] = {
        [4] = "scp", "segments", "text", "speakers", [9] = "words/set.fileids", "sidecar", "tree"};
    const size_t selected_index = fuzz_write_selected_file(files, SN_COUNT(files), data, size);
    fuzz_read_corpus(corpora[selected_index] ? corpora[selected_index] : files[selected_index],
                     size % 2);
    return 0;
}
