#include "base/path.h"

#include <string.h>
#include <sys/stat.h>

const char *sn_path_get_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *sn_path_get_extension(const char *path)
{
    const char *name = sn_path_get_basename(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

bool sn_path_has_suffix(const char *path, const char *suffix)
{
    const size_t length = strlen(path), suffix_length = strlen(suffix);
    if (length < suffix_length)
        return false;
    for (size_t i = 0; i < suffix_length; i++)
        if (sn_to_ascii_lower(path[length - suffix_length + i]) != sn_to_ascii_lower(suffix[i]))
            return false;
    return true;
}

bool sn_path_has_any_suffix(const char *path, const char *const *suffixes, size_t suffix_count)
{
    for (size_t i = 0; i < suffix_count; i++)
        if (sn_path_has_suffix(path, suffixes[i]))
            return true;
    return false;
}

bool sn_path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}
