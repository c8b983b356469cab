#include "api/bundled.h"

#include "base/error.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char model_name[] = "share/senone/english.senone";

/* The prefix is the module's directory in a build tree, its parent for bin/, and its grandparent
 * for lib/ARCH/. */
static constexpr int MAX_PREFIX_DEPTH = 3;

/* Returns the path of the shared library that contains this code or, if it is statically linked,
 * of the executable. */
static const char *get_module_path(void)
{
    Dl_info info;
    void *link_map_address = nullptr;
    dladdr1(model_name, &info, &link_map_address, RTLD_DL_LINKMAP);
    const struct link_map *object = link_map_address;
    return object && object->l_name[0] ? object->l_name : "/proc/self/exe";
}

static bool find_model_in_prefix(const char *prefix, char *path, size_t path_size)
{
    return (size_t)snprintf(path, path_size, "%s/%s", prefix, model_name) < path_size
           && access(path, F_OK) == 0;
}

static bool find_model_near_module(char *path, size_t path_size)
{
    char prefix[PATH_MAX];
    if (!realpath(get_module_path(), prefix))
        return false;
    char *slash;
    for (int depth = 0; depth < MAX_PREFIX_DEPTH && (slash = strrchr(prefix, '/')); depth++) {
        *slash = '\0';
        if (find_model_in_prefix(prefix, path, path_size))
            return true;
    }
    return false;
}

bool sn_find_bundled_model(char *path, size_t path_size, senone_error *error)
{
    const char *environment_path = secure_getenv("SENONE_MODEL");
    if (environment_path && *environment_path)
        return (size_t)snprintf(path, path_size, "%s", environment_path) < path_size
               || sn_fail(error, SENONE_ERROR_LIMIT,
                          "the path in SENONE_MODEL is too long: %zu bytes; expected at most %zu",
                          strlen(environment_path), path_size - 1);
    if (find_model_near_module(path, path_size)
        || find_model_in_prefix("/usr/local", path, path_size)
        || find_model_in_prefix("/usr", path, path_size))
        return true;
    return sn_fail(error, SENONE_ERROR_IO,
                   "cannot find the English model, %s, where Senone is installed "
                   "(name a model, or set SENONE_MODEL to its path)",
                   model_name);
}
