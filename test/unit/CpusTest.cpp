extern "C" {
#include "runtime/os/cpu_count.h"
}

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace {

/// The quota on a system that has these files under /sys/fs/cgroup.
uint64_t quotaWith(const std::string &groups,
                   std::map<std::string, std::string> files) {
  std::filesystem::path root =
      testing::TempDir() + "cgroups" + std::to_string(getpid());
  files["../../../proc/self/cgroup"] = groups;
  for (const auto &[name, text] : files) {
    std::filesystem::path path =
        (root / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  uint64_t cpus = oc_quota_cpus(root.c_str());
  std::filesystem::remove_all(root);
  return cpus;
}

TEST(Cpus, AContainersQuotaIsRoundedUp) {
  EXPECT_EQ(quotaWith("0::/\n", {{"cpu.max", "250000 100000\n"}}), 3U);
  EXPECT_EQ(quotaWith("0::/\n", {{"cpu.max", "max 100000\n"}}), 0U);
  EXPECT_EQ(quotaWith("", {}), 0U);
}

TEST(Cpus, TheTightestGroupOnTheWayUpCounts) {
  EXPECT_EQ(quotaWith("0::/pods/one/app\n",
                      {{"pods/cpu.max", "800000 100000\n"},
                       {"pods/one/cpu.max", "200000 100000\n"},
                       {"pods/one/app/cpu.max", "max 100000\n"}}),
            2U);
}

TEST(Cpus, Version1ShowsAContainerItsGroupAsTheRoot) {
  EXPECT_EQ(quotaWith("5:memory:/other\n4:cpu,cpuacct:/docker/1f\n",
                      {{"cpu/cpu.cfs_quota_us", "400000\n"},
                       {"cpu/cpu.cfs_period_us", "100000\n"}}),
            4U);
}

} // namespace
