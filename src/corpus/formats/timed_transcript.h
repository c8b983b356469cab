/* The steps from a transcript file to the utterances of its recording. */
#ifndef SN_CORPUS_FORMATS_TIMED_TRANSCRIPT_H
#define SN_CORPUS_FORMATS_TIMED_TRANSCRIPT_H

#include "corpus/formats/formats.h"
#include "formats/segments.h"

/* Reads the file at `path` into the zeroed `transcript` with the corpus's options, and records it
 * as a manifest. Free `transcript` even on failure. */
[[nodiscard]] bool sn_corpus_reader_load_transcript(sn_corpus_reader *reader, const char *path,
                                                    sn_parsed_transcript *transcript,
                                                    senone_error *error);
/* Adds the warning of `transcript`, unless an earlier file had the same one. */
void sn_corpus_reader_report_skipped_tiers(sn_corpus_reader *reader, const char *path,
                                           const sn_parsed_transcript *transcript);
/* Adds all of `audio_path` as one utterance, with the text of `transcript`. */
void sn_add_whole_transcript(sn_corpus_reader *reader, const char *path,
                             sn_parsed_transcript *transcript, const char *audio_path);
/* Adds one utterance for each segment of `transcript`, or the whole file if it has no times. */
void sn_add_timed_segments(sn_corpus_reader *reader, const char *path,
                           sn_parsed_transcript *transcript, const char *audio_path);

#endif
