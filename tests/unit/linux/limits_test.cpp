#include "support/declared_machine.hpp"

namespace trainpace {
namespace {

class DeclaredLimits : public DeclaredMachine {
 public:
  [[nodiscard]] MachineReading machine() const {
    write("proc/20/status", "Cpus_allowed_list:\t1-2,5\n");
    return table.machine_reading(table.confinement(20).value());
  }
};

TEST_F(DeclaredLimits, OnlyAllowedCoresThatExistCount) {
  write("proc/stat",
        "cpu 9 9 9 9 9 9 9 9\ncpu0 900 0 0 0 0 0 0 0\ncpu1 100 0 100 777 0 0 0 50\ncpu2 0 0 0 9 0 0 0 "
        "0\nintr 1\n");
  write("proc/pressure/io", "some avg10=0.00 total=2500000\nfull avg10=0.00 total=1\n");
  EXPECT_EQ(machine().machine_cores, 3);
  EXPECT_EQ(machine().allowed_cores, 2);
  EXPECT_EQ(machine().cpu_busy_seconds, 2);
  EXPECT_EQ(machine().cpu_stolen_seconds, 0.5);
  EXPECT_EQ(machine().io_pressure_seconds, 2.5);
  EXPECT_EQ(machine().memory_pressure_seconds, std::nullopt);
}

TEST_F(DeclaredLimits, SharedMemoryIsNoPageCache) {
  write("proc/meminfo",
        "MemTotal: 1000 kB\nSwapCached: 7 kB\nCached: 500 kB\nSwapTotal: 80 kB\nSwapFree: 30 kB\nShmem: 200 "
        "kB\n");
  write("proc/vmstat", "workingset_refault_anon 1\nworkingset_refault_file 2\npswpin 3\n");
  EXPECT_EQ(machine().page_cache_bytes, 300 * 1024);
  EXPECT_EQ(machine().swap_free_bytes, 30 * 1024);
  EXPECT_EQ(machine().refaulted_pages, 2);
  EXPECT_EQ(machine().swapped_in_pages, 3);
}

TEST_F(DeclaredLimits, AnAncestorsMemoryLimitIsFoundInVersion2) {
  write("proc/meminfo", "MemTotal: 1000 kB\n");
  write("proc/vmstat", "oom_kill 50\n");
  write("proc/20/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/step/memory.events", "oom 4\noom_kill 2\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  write("sys/fs/cgroup/job/memory.current", "4000\n");
  write("sys/fs/cgroup/job/memory.stat", "inactive_file 300\nactive_file 200\n");
  EXPECT_EQ(machine().limit_bytes, 5000);
  EXPECT_EQ(machine().limit_available_bytes, 1500);
  EXPECT_EQ(machine().out_of_memory_kills, 2);
}

TEST_F(DeclaredLimits, AContainersLimitIsFoundInVersion1) {
  write("proc/meminfo", "MemTotal: 1000 kB\n");
  write("proc/20/cgroup", "4:memory:/docker/abc\n0::/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\noom_kill 3\n");
  EXPECT_EQ(machine().limit_bytes, 5000);
  EXPECT_EQ(machine().out_of_memory_kills, 3);
}

TEST_F(DeclaredLimits, TheTightestQuotaCountsInVersion2) {
  write("proc/20/cgroup", "0::/pod/box/task\n");
  write("sys/fs/cgroup/pod/box/task/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/pod/box/cpu.max", "150000 100000\n");
  write("sys/fs/cgroup/pod/box/cpu.stat", "nr_throttled 9\nthrottled_usec 2500000\n");
  write("sys/fs/cgroup/pod/cpu.max", "400000 100000\n");
  EXPECT_EQ(machine().quota_cores, 1.5);
  EXPECT_EQ(machine().throttled_seconds, 2.5);
}

TEST_F(DeclaredLimits, AQuotaIsFoundInVersion1) {
  write("proc/20/cgroup", "5:cpuset:/\n3:cpu,cpuacct:/slurm/job_7\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(machine().quota_cores, std::nullopt);
  write("sys/fs/cgroup/cpu/slurm/job_7/cpu.cfs_quota_us", "25000\n");
  write("sys/fs/cgroup/cpu/slurm/job_7/cpu.cfs_period_us", "50000\n");
  write("sys/fs/cgroup/cpu/slurm/job_7/cpu.stat", "throttled_time 3000000000\n");
  EXPECT_EQ(machine().quota_cores, 0.5);
  EXPECT_EQ(machine().throttled_seconds, 3);
}

}  // namespace
}  // namespace trainpace
