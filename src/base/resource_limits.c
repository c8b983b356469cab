#include "base/resource_limits.h"

#include "base/memory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Returns the limit that the cgroup at `directory` sets, or UINT64_MAX. */
typedef uint64_t limit_reader(const char *directory, bool is_v2);

/* Returns the positive integer in field `field_index` of the file `name`. Returns UINT64_MAX if
 * the file is absent or the field holds anything else, such as "max" or "-1". */
static uint64_t read_field(const char *directory, const char *name, int field_index)
{
    char path[2 * PATH_MAX], fields[2][32];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    const int field_count = fscanf(file, "%31s %31s", fields[0], fields[1]);
    fclose(file);
    const long long value =
        field_index < field_count ? strtoll(fields[field_index], nullptr, 10) : 0;
    return value > 0 ? (uint64_t)value : UINT64_MAX;
}

static uint64_t read_cpu_limit(const char *directory, bool is_v2)
{
    const uint64_t quota = read_field(directory, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota == UINT64_MAX)
        return UINT64_MAX;
    const uint64_t period =
        is_v2 ? read_field(directory, "cpu.max", 1) : read_field(directory, "cpu.cfs_period_us", 0);
    return period == UINT64_MAX ? UINT64_MAX : (quota + period - 1) / period;
}

static uint64_t read_memory_limit(const char *directory, bool is_v2)
{
    if (!is_v2)
        return read_field(directory, "memory.limit_in_bytes", 0);
    const uint64_t hard_limit = read_field(directory, "memory.max", 0);
    const uint64_t throttling_limit = read_field(directory, "memory.high", 0);
    return SN_MIN(hard_limit, throttling_limit);
}

/* Ancestors that do not exist are skipped: a container without a cgroup namespace sees the host's
 * `cgroup_path`, but has its own cgroup mounted as the root of the hierarchy. */
static uint64_t read_hierarchy_limit(const char *root, const char *v1_controller,
                                     const char *cgroup_path, limit_reader *read_limit)
{
    char directory[PATH_MAX];
    if ((size_t)snprintf(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root,
                         v1_controller ? v1_controller : ".", cgroup_path)
        >= sizeof directory)
        return UINT64_MAX;
    char *const relative_path = directory + strlen(directory) - strlen(cgroup_path);
    for (uint64_t lowest_limit = UINT64_MAX;;) {
        const uint64_t limit = read_limit(directory, !v1_controller);
        lowest_limit = SN_MIN(lowest_limit, limit);
        char *slash = strrchr(relative_path, '/');
        if (!slash)
            return lowest_limit;
        *slash = '\0';
    }
}

/* Modifies `controllers`, a comma-separated list. */
static bool has_controller(char *controllers, const char *controller)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, controller) == 0)
            return true;
    return false;
}

/* Each line of /proc/self/cgroup is ID:CONTROLLERS:PATH. CONTROLLERS is empty for cgroup v2. */
static uint64_t read_lowest_limit(const char *root, const char *controller,
                                  limit_reader *read_limit)
{
    char path[PATH_MAX], line[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    uint64_t lowest_limit = UINT64_MAX;
    while (fgets(line, sizeof line, file)) {
        char *cgroup_path = line;
        *strchrnul(line, '\n') = '\0';
        strsep(&cgroup_path, ":");
        char *controllers = strsep(&cgroup_path, ":");
        if (!cgroup_path)
            continue;
        const bool is_v2 = !controllers[0];
        if (!is_v2 && !has_controller(controllers, controller))
            continue;
        const uint64_t limit =
            read_hierarchy_limit(root, is_v2 ? nullptr : controller, cgroup_path, read_limit);
        lowest_limit = SN_MIN(lowest_limit, limit);
    }
    fclose(file);
    return lowest_limit;
}

uint64_t sn_read_cgroup_cpu_limit(const char *root)
{
    return read_lowest_limit(root, "cpu", read_cpu_limit);
}

uint64_t sn_read_cgroup_memory_limit(const char *root)
{
    return read_lowest_limit(root, "memory", read_memory_limit);
}
