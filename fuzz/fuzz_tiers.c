/* Reads a Praat TextGrid or an ELAN file that is in the same directory as its recording. */
#include "read_corpus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"table/a.TextGrid", "table/a.eaf"};
    fuzz_read_corpus(files[fuzz_write_selected_file(files, SN_COUNT(files), data, size)], size % 2);
    return 0;
}
