/* cgroup limits, read from mock files. */
#include "support/support.h"

#include "base/resource_limits.h"

static void test_v2_uses_lowest_limit_of_ancestors(void **state)
{
    (void)state;
    const char *root = test_get_path("v2");
    test_write("v2/proc/self/cgroup", "0::/slice/job:1\n");
    test_write("v2/sys/fs/cgroup/slice/cpu.max", "250000 100000\n");
    test_write("v2/sys/fs/cgroup/slice/memory.max", "2147483648\n");
    test_write("v2/sys/fs/cgroup/slice/job:1/cpu.max", "max 100000\n");
    test_write("v2/sys/fs/cgroup/slice/job:1/memory.max", "max\n");
    test_write("v2/sys/fs/cgroup/slice/other/cpu.max", "1000 100000\n");
    assert_int_equal(sn_read_cgroup_cpu_limit(root), 3);
    assert_int_equal(sn_read_cgroup_memory_limit(root), 2ull << 30);

    test_write("v2/sys/fs/cgroup/slice/job:1/cpu.max", "5000 100000\n");
    test_write("v2/sys/fs/cgroup/slice/job:1/memory.high", "536870912\n");
    assert_int_equal(sn_read_cgroup_cpu_limit(root), 1);
    assert_int_equal(sn_read_cgroup_memory_limit(root), 512 << 20);
}

static void test_v2_reads_root_of_cgroup_namespace(void **state)
{
    (void)state;
    test_write("namespace/proc/self/cgroup", "0::/\n");
    test_write("namespace/sys/fs/cgroup/cpu.max", "200000 100000\n");
    assert_int_equal(sn_read_cgroup_cpu_limit(test_get_path("namespace")), 2);
}

static void test_v1_reads_each_controller(void **state)
{
    (void)state;
    const char *root = test_get_path("v1");
    test_write(
        "v1/proc/self/cgroup",
        "5:cpuset:/other\n4:memory:/job\n3:cpuacct,cpu:/docker/abc\n1:name=systemd:/\n0::/\n");
    /* As in a container, /docker/abc is mounted as the root of the CPU hierarchy. */
    test_write("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    test_write("v1/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    test_write("v1/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n");
    test_write("v1/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    test_write("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    test_write("v1/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1073741824\n");
    assert_int_equal(sn_read_cgroup_cpu_limit(root), 4);
    assert_int_equal(sn_read_cgroup_memory_limit(root), 1 << 30);

    test_write("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(sn_read_cgroup_cpu_limit(root), UINT64_MAX);
}

static void test_missing_or_invalid_files_set_no_limit(void **state)
{
    (void)state;
    const char *root = test_get_path("invalid");
    assert_int_equal(sn_read_cgroup_cpu_limit(root), UINT64_MAX);
    test_write("invalid/proc/self/cgroup", "text\n\n1:cpu\n0::/\n");
    test_write("invalid/sys/fs/cgroup/cpu.max", "100000 0\n");
    test_write("invalid/sys/fs/cgroup/memory.max", "");
    assert_int_equal(sn_read_cgroup_cpu_limit(root), UINT64_MAX);
    assert_int_equal(sn_read_cgroup_memory_limit(root), UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_v2_uses_lowest_limit_of_ancestors),
        cmocka_unit_test(test_v2_reads_root_of_cgroup_namespace),
        cmocka_unit_test(test_v1_reads_each_controller),
        cmocka_unit_test(test_missing_or_invalid_files_set_no_limit)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
