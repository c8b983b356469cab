/* Inspects an audio file where a manifest alone is ambiguous. An unreadable file gives 0 or false,
 * and is reported when its utterance is decoded. Only regular files are opened. */
#ifndef SN_CORPUS_AUDIO_PROBE_H
#define SN_CORPUS_AUDIO_PROBE_H

#include "corpus/reader.h"

/* Returns the sample rate of the file at `path`, in Hz. */
uint32_t sn_probe_sample_rate(sn_corpus_reader *reader, const char *path);
/* Returns true if the file at `path` has more than one channel. */
bool sn_probe_is_multichannel(sn_corpus_reader *reader, const char *path);
/* Returns true if the file at `path` is longer than `seconds`. */
bool sn_probe_is_longer_than(sn_corpus_reader *reader, const char *path, double seconds);

#endif
