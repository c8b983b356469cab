/* Real speech from Debian's pocketsphinx-testdata, for the bundled model or that in $SENONE_MODEL.
 */
#ifndef TEST_SUPPORT_SPEECH_CLIPS_H
#define TEST_SUPPORT_SPEECH_CLIPS_H

#include "support/support.h"

#include <senone/model.h>
#include <string.h>
#include <unistd.h>

#define YOUNG_MAN "librivox/sense_and_sensibility_01_austen_64kb-0880.wav"
#define AMIABLE "librivox/sense_and_sensibility_01_austen_64kb-0930.wav"

static const char young_man_text[] = "he was not an ill disposed young man";
static const char amiable_text[] = "he might even have been made amiable himself";

/* Returns the path of the clip `name`, or skips the test if the clip or the model is absent. */
static inline const char *require_speech_clip(const char *name)
{
    const char *path = test_format("/usr/share/pocketsphinx/test/data/%s", name);
    static bool has_model;
    if (!has_model) {
        senone_model *model = senone_model_open(nullptr, nullptr, nullptr);
        has_model = model != nullptr;
        senone_model_close(model);
    }
    if (access(path, R_OK) != 0
        || (!has_model && access(TEST_SOURCE_DIR "/models/english.senone", F_OK) != 0))
        skip();
    return path;
}

/* Writes the clips' transcripts to clips.txt and returns its path. With an LM of this text,
 * recognition is exact. */
static inline const char *write_clip_transcripts(void)
{
    return test_write("clips.txt", test_format("%s\n%s\n", young_man_text, amiable_text));
}

#endif
