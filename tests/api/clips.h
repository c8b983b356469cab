/* Real speech from Debian's pocketsphinx-testdata, for the bundled model. */
#ifndef TESTS_API_CLIPS_H
#define TESTS_API_CLIPS_H

#include "support/support.h"

#include <unistd.h>

enum { CLIP_YOUNG_MAN = 880, CLIP_AMIABLE = 930 };

static inline const char *require_clip(int number)
{
    const char *path = test_format("/usr/share/pocketsphinx/test/data/librivox/"
                                   "sense_and_sensibility_01_austen_64kb-%04d.wav",
                                   number);
    if (access(path, R_OK) != 0 || access(TEST_SOURCE_DIR "/models/english.senone", R_OK) != 0)
        skip();
    return path;
}

#endif
