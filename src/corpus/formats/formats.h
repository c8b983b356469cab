/* The readers of the corpus formats. */
#ifndef SN_CORPUS_FORMATS_FORMATS_H
#define SN_CORPUS_FORMATS_FORMATS_H

#include "corpus/entry.h"
#include "corpus/formats/columns.h"
#include "corpus/path_resolution.h"

/* Appends the utterances and diagnostics of the input at `path` to `reader->corpus`. */
typedef void sn_corpus_format_reader(sn_corpus_reader *reader, const char *path);

sn_corpus_format_reader sn_read_directory;
sn_corpus_format_reader sn_read_kaldi;       /* wav.scp */
sn_corpus_format_reader sn_read_sphinx;      /* .fileids or .transcription */
sn_corpus_format_reader sn_read_librispeech; /* one chapter's .trans.txt */
sn_corpus_format_reader sn_read_table;
sn_corpus_format_reader sn_read_json;             /* including Lhotse manifests */
sn_corpus_format_reader sn_read_nist;             /* STM or CTM */
sn_corpus_format_reader sn_read_timed_transcript; /* TextGrid, ELAN, CHAT or subtitles */
sn_corpus_format_reader
    sn_read_sidecar_transcript; /* an audio file, with the transcript of the same base name */

/* Reads `paths`, the files of a directory that has no manifest. */
void sn_read_unlisted_files(sn_corpus_reader *reader, const char *const *paths, size_t path_count);

/* Returns the reader for the file name of `path`, or nullptr if it is not a manifest name. */
sn_corpus_format_reader *sn_find_corpus_format_reader(const char *path);

/* Returns true if `leading_text`, the first lines of the file at `path`, starts a table with audio
 * and text columns. */
bool sn_table_is_manifest(sn_corpus_reader *reader, const char *path, sn_span leading_text);
/* As sn_table_is_manifest, for a JSON or Lhotse manifest. */
bool sn_json_file_is_manifest(sn_corpus_reader *reader, const char *path, sn_span leading_text);
/* Returns true if `leading_text` starts with a JSON object that has audio and text fields, or with
 * a Lhotse cut or recording. Returns false on allocation failure. */
bool sn_json_is_manifest(sn_span leading_text);

#endif
