/* Senone, a speech recognizer. This program prints the transcript of a recording:
 *
 *     #include <senone.h>
 *
 *     int main(int argc, char **argv)
 *     {
 *         senone_error error;
 *         senone_model *model = senone_model_open(NULL, NULL, &error); // the English model
 *         senone_decoder *decoder = model ? senone_decoder_open(model, NULL, &error) : NULL;
 *         const senone_transcript *transcript =
 *             decoder ? senone_transcribe_file(decoder, argc > 1 ? argv[1] : "-", &error) : NULL;
 *         const int status = transcript ? 0 : 1;
 *         puts(transcript ? transcript->text : error.message);
 *         senone_decoder_close(decoder);
 *         senone_model_close(model);
 *         return status;
 *     }
 *
 * Build it with `cc example.c $(pkg-config --cflags --libs senone)`.
 *
 * On failure a function returns false or NULL and fills in its `error` parameter, which may be
 * NULL. Pointer parameters are borrowed for the duration of the call unless documented otherwise.
 * The library never exits or prints. Any number of threads may share a model; each needs its own
 * decoder. */
#ifndef SENONE_H
#define SENONE_H

#include <senone/adapt.h>
#include <senone/align.h>
#include <senone/common.h>
#include <senone/features.h>
#include <senone/formats.h>
#include <senone/hmm.h>
#include <senone/lm.h>
#include <senone/model.h>
#include <senone/score.h>
#include <senone/team.h>
#include <senone/train.h>
#include <senone/transcribe.h>
#include <senone/transcript.h>

#endif
