#include "tools/onnx-run/Limits.h"

#include <algorithm>
#include <array>
#include <barrier>
#include <bit>
#include <chrono>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

namespace oc {

/// The best rate of some rounds in which every thread calls `work`, which gives
/// the units that it has done.
static double bestRate(unsigned threads,
                       const std::function<double(unsigned)> &work) {
  using Clock = std::chrono::steady_clock;
  constexpr int rounds = 8;
  std::vector<double> units(threads);
  double best = 0;
  Clock::time_point start = Clock::now();
  std::barrier finish(threads, [&]() noexcept {
    std::chrono::duration<double> time = Clock::now() - start;
    best = std::max(best, units[0] * threads / time.count());
    start = Clock::now();
  });
  std::vector<std::jthread> workers;
  for (unsigned thread = 0; thread < threads; ++thread)
    workers.emplace_back([&, thread] {
      for (int round = 0; round < rounds; ++round) {
        units[thread] = work(thread);
        finish.arrive_and_wait();
      }
    });
  workers.clear();
  return best;
}

/// Runs `instruction` on twelve independent sums, and gives how often.
#define OC_REPEAT(instruction)                                                 \
  [] {                                                                         \
    int64_t count = 1 << 20;                                                   \
    asm volatile("1:\n.irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction        \
                 "\n.endr\ndec %0\njnz 1b"                                     \
                 : "+r"(count)::"xmm0", "xmm1", "xmm2", "xmm3", "xmm4",        \
                   "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11");  \
    return 12.0 * (1 << 20);                                                   \
  }()

static double multiplyFloats(unsigned) {
  if (!__builtin_cpu_supports("fma"))
    return 4 *
           OC_REPEAT(
               "xorps %%xmm\\sum, %%xmm\\sum\nmulps %%xmm\\sum, %%xmm\\sum");
  asm volatile("vzeroall" ::
                   : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
                     "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
                     "xmm14", "xmm15");
  if (__builtin_cpu_supports("avx512f"))
    return 32 * OC_REPEAT("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\sum");
  return 16 * OC_REPEAT("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\sum");
}

static double multiplyBytes(unsigned) {
  if (__builtin_cpu_supports("avx512vnni"))
    return 128 * OC_REPEAT("vpdpbusd %%zmm14, %%zmm15, %%zmm\\sum");
  if (__builtin_cpu_supports("avxvnni"))
    return 64 * OC_REPEAT("%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\sum");
  if (__builtin_cpu_supports("avx512bw"))
    return 64 * OC_REPEAT("vpmaddwd %%zmm14, %%zmm15, %%zmm\\sum");
  if (__builtin_cpu_supports("avx2"))
    return 32 * OC_REPEAT("vpmaddwd %%ymm14, %%ymm15, %%ymm\\sum");
  return 16 * OC_REPEAT("pmaddwd %%xmm15, %%xmm\\sum");
}

/// Reads four streams at once, which is faster than one.
__attribute__((target_clones("avx512f", "avx2", "default"))) static void
readAll(const char *data, size_t bytes) {
  using Line = uint64_t __attribute__((vector_size(64), aligned(1)));
  constexpr size_t streams = 4;
  std::array<Line, streams> sums{};
  size_t length = bytes / streams;
  for (size_t offset = 0; offset < length; offset += sizeof(Line))
    for (size_t stream = 0; stream < streams; ++stream)
      sums[stream] ^=
          *reinterpret_cast<const Line *>(data + stream * length + offset);
  asm volatile("" ::"m"(sums));
}

Limits::Limits(unsigned threads)
    : threads(threads), floatOperations(bestRate(threads, multiplyFloats)),
      byteOperations(bestRate(threads, multiplyBytes)) {}

double Limits::bandwidth(int64_t workingSet) {
  // Beyond the largest size, no cache helps.
  constexpr int64_t smallest = 16 << 10, largest = 512 << 20,
                    bytesPerRound = 64 << 20;
  uint64_t share = std::bit_floor<uint64_t>(
      std::max(std::min(workingSet, largest) / threads, smallest));
  double &rate = bandwidths[share];
  if (rate == 0) {
    std::vector<char> memory(share * threads + 64, 1);
    const char *start =
        memory.data() + -reinterpret_cast<uintptr_t>(memory.data()) % 64;
    rate = bestRate(threads, [&](unsigned thread) {
      uint64_t done = 0;
      for (; done < bytesPerRound; done += share)
        readAll(start + thread * share, share);
      return static_cast<double>(done);
    });
  }
  return rate;
}

} // namespace oc
