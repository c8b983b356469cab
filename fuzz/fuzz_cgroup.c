/* Reads the cgroup limits from a mock root in which one file is the input. */
#include "support.h"

#include "base/resource_limits.h"

#include <string.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const directories[] = {"proc", "proc/self", "sys", "sys/fs",
                                              "sys/fs/cgroup"};
    static const char *const paths[] = {"proc/self/cgroup", "sys/fs/cgroup/cpu.max",
                                        "sys/fs/cgroup/memory.max"};
    static const char *const valid_contents[] = {"0::/\n", "150000 100000\n", "max\n"};
    if (size == 0)
        return 0;
    for (size_t i = 0; i < SN_COUNT(directories); i++)
        mkdir(directories[i], 0777);
    for (size_t i = 0; i < SN_COUNT(paths); i++)
        fuzz_write_file(paths[i], valid_contents[i], strlen(valid_contents[i]));
    fuzz_write_selected_file(paths, SN_COUNT(paths), data, size);
    require(sn_read_cgroup_cpu_limit(".") > 0);
    require(sn_read_cgroup_memory_limit(".") > 0);
    return 0;
}
