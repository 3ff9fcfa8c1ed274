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
                   std::map<std::string, std::string> files,
                   const std::string &mounts = "") {
  std::filesystem::path root =
      testing::TempDir() + "cgroups" + std::to_string(getpid());
  files["../../../proc/self/cgroup"] = groups;
  files["../../../proc/self/mountinfo"] = mounts;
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

/// A line of `mountinfo`.
std::string mount(const std::string &top, const std::string &folder,
                  const std::string &type, const std::string &options) {
  return "37 36 0:33 " + top + " /sys/fs/cgroup" + folder +
         " rw,relatime shared:9 - " + type + " cgroup " + options + "\n";
}

/// The files of a group in version 1 that has three CPUs.
std::map<std::string, std::string> threeCpusIn(const std::string &folder) {
  return {{folder + "/cpu.cfs_quota_us", "150000\n"},
          {folder + "/cpu.cfs_period_us", "50000\n"}};
}

TEST(Cpus, TheControllersMayBeInAnyOrder) {
  for (std::string list : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
    std::string groups = "5:cpuset:/a\n4:" + list + ":/job\n3:cpuacct:/b\n";
    EXPECT_EQ(quotaWith(groups, threeCpusIn(list + "/job")), 3U) << list;
    EXPECT_EQ(quotaWith(groups, threeCpusIn("any/job"),
                        mount("/", "/any", "cgroup", "rw," + list)),
              3U)
        << list;
  }
}

TEST(Cpus, OtherControllersDoNotCount) {
  EXPECT_EQ(quotaWith("5:cpuset,cpuacct:/job\n4:cpu:/\n",
                      threeCpusIn("set/job"),
                      mount("/", "/set", "cgroup", "rw,cpuset,cpuacct") +
                          mount("/", "/cpu", "cgroup", "rw,cpu")),
            0U);
}

TEST(Cpus, AHybridSystemHasTheControllerInEitherVersion) {
  std::string unified = mount("/", "/unified", "cgroup2", "rw");
  EXPECT_EQ(
      quotaWith("2:cpuset,cpu,io:/job\n0::/other\n", threeCpusIn("all/job"),
                unified + mount("/", "/all", "cgroup", "rw,cpuset,cpu,io")),
      3U);
  EXPECT_EQ(quotaWith("10:memory:/other\n0::/a:b\n",
                      {{"unified/a:b/cpu.max", "200000 100000\n"}}, unified),
            2U);
}

TEST(Cpus, AGroupIsFoundBelowTheTopOfItsMount) {
  std::string others;
  for (int i = 0; i < 200; ++i)
    others += mount("/pod", "/other", "cgroup", "rw,cpu");
  auto files = threeCpusIn("the cpu/inner");
  files["the cpu/cpu.cfs_quota_us"] = "-1\n";
  files["other/cpu.cfs_quota_us"] = files["other/cpu.cfs_period_us"] = "1\n";
  EXPECT_EQ(quotaWith("4:cpu:/pod\\x2d1/inner/app\n", files,
                      others + mount("/pod\\134x2d1", "/the\\040cpu", "cgroup",
                                     "rw,cpu")),
            3U);
}

} // namespace
