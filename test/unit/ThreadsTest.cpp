extern "C" {
#include "runtime/os/thread_pool.h"
#include "runtime/tasks.h"
}

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace {

using Counts = std::vector<std::atomic<int>>;

void countTasks(const void *arguments, void *, int64_t begin, int64_t end) {
  Counts &counts = **static_cast<Counts *const *>(arguments);
  for (int64_t task = begin; task < end; ++task)
    ++counts[task];
}

constexpr uint32_t most = 64;

void expectEachTaskOnce(OcPool *pool) {
  alignas(64) char shares[most * 64];
  for (int job = 0; job < 300; ++job) {
    Counts counts(1 + job * 7 % 500), *address = &counts;
    OcWatch watch{};
    OcJob work{.kernel = countTasks,
               .arguments = &address,
               .tasks = std::ssize(counts),
               .grain = 1 + job % 5,
               .slice = 1 + job % 97,
               .watch = job % 2 ? &watch : nullptr,
               .threads = 1 + job % most,
               .shares = shares};
    oc_run_job(pool, &work);
    ASSERT_EQ(std::count(counts.begin(), counts.end(), 1), work.tasks)
        << "job " << job;
  }
}

TEST(Threads, EachTaskRunsOnceWhileCallersShareAPool) {
  OcPool *pool = oc_threads_create(most);
  std::thread other(expectEachTaskOnce, pool);
  expectEachTaskOnce(pool);
  other.join();
  oc_destroy_pool(pool);
}

TEST(Threads, AnyOneCallOfTheWorkIsEnough) {
  OcPool lazy{most, [](OcPool *, OcWork *work, void *argument, uint32_t count) {
                work(argument, count - 1);
              }};
  expectEachTaskOnce(&lazy);
}

} // namespace
