#include "base/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *sn_get_temporary_directory(const char *default_directory)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : default_directory;
}

int sn_open_anonymous_file(const char *directory, mode_t mode)
{
    return open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
}

static int create_unlinked_file(const char *directory)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/senone-XXXXXX", directory) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0 || unlink(path) == 0)
        return descriptor;
    const int unlink_errno = errno;
    close(descriptor);
    errno = unlink_errno;
    return -1;
}

int sn_open_temporary_file(const char *directory)
{
    const int descriptor = sn_open_anonymous_file(directory, 0600);
    return descriptor >= 0 ? descriptor : create_unlinked_file(directory);
}
