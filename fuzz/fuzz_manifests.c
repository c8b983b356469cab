/* Reads the input as a Lhotse manifest, an STM or CTM corpus, or the commands of a wav.scp. */
#include "read_corpus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"table/cuts.jsonl",       "table/supervisions.jsonl",
                                        "table/recordings.jsonl", "table/set.stm",
                                        "table/set.ctm",          "scp/wav.scp"};
    fuzz_read_corpus(files[fuzz_write_selected_file(files, SN_COUNT(files), data, size)], size % 2);
    return 0;
}
