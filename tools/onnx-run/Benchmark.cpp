#include "tools/onnx-run/Benchmark.h"

#include "llvm/Support/FormatVariadic.h"

#include <chrono>
#include <vector>

namespace oc {

constexpr size_t minCalls = 5, maxCalls = 1000000;

void benchmark(raw_ostream &os, double seconds, function_ref<void()> call) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (double total = 0;
       times.size() < minCalls || (total < seconds && times.size() < maxCalls);
       total += times.back()) {
    Clock::time_point start = Clock::now();
    call();
    times.push_back(
        std::chrono::duration<double>(Clock::now() - start).count());
  }
  llvm::sort(times);
  auto percentile = [&](size_t percent) {
    return 1e3 * times[times.size() * percent / 100];
  };
  os << llvm::formatv("{0} calls: median {1:f4} ms, fastest {2:f4} ms, 90th "
                      "percentile {3:f4} ms\n",
                      times.size(), percentile(50), percentile(0),
                      percentile(90));
}

} // namespace oc
