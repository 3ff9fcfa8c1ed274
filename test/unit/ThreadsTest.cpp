extern "C" {
#include "runtime/threads.h"
}

#include <gtest/gtest.h>

#include <atomic>

namespace {

using Counts = std::vector<std::atomic<int>>;

void countTasks(const void *arguments, void *, int64_t begin, int64_t end) {
  Counts &counts = **static_cast<Counts *const *>(arguments);
  for (int64_t task = begin; task < end; ++task)
    ++counts[task];
}

TEST(Threads, EachTaskRunsOnce) {
  constexpr uint32_t most = 64;
  OcThreads *pool = oc_threads_create(most);
  for (int job = 0; job < 300; ++job) {
    Counts counts(1 + job * 7 % 500), *address = &counts;
    OcJob work{.kernel = countTasks,
               .arguments = &address,
               .tasks = std::ssize(counts),
               .grain = 1 + job % 5,
               .threads = 2 + job % (most - 1)};
    oc_threads_run(pool, &work);
    ASSERT_EQ(std::count(counts.begin(), counts.end(), 1), work.tasks)
        << "job " << job;
  }
  oc_threads_destroy(pool);
}

} // namespace
