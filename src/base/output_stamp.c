#include "base/output_stamp.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

constexpr size_t STAMP_SIZE = 64;
static const char attribute_name[] = "user.senone.output";

/* Returns the length of `stamp`. */
static size_t format_stamp(char stamp[static STAMP_SIZE], const struct stat *status)
{
    return (size_t)snprintf(stamp, STAMP_SIZE, "%lld %lld.%09ld", (long long)status->st_size,
                            (long long)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

void sn_stamp_output(int descriptor)
{
    struct stat status;
    char stamp[STAMP_SIZE];
    if (fstat(descriptor, &status) == 0)
        fsetxattr(descriptor, attribute_name, stamp, format_stamp(stamp, &status), 0);
}

bool sn_is_unmodified_output(const char *path)
{
    struct stat status;
    char actual_stamp[STAMP_SIZE] = {}, expected_stamp[STAMP_SIZE];
    if (getxattr(path, attribute_name, actual_stamp, STAMP_SIZE - 1) <= 0
        || stat(path, &status) != 0)
        return false;
    format_stamp(expected_stamp, &status);
    return strcmp(actual_stamp, expected_stamp) == 0;
}
