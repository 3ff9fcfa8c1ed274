#include "tools/onnx-run/Profile.h"

#include "lib/Errors.h"
#include "tools/onnx-run/Limits.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <chrono>

namespace oc {

constexpr size_t minProfiledCalls = 3, maxProfiledRuns = 1000000;

static int64_t lengthOf(ArrayRef<OcKernelRun> call) {
  return call.empty() ? 0 : call.back().end_ns - call.front().start_ns;
}

Profile::Profile(const onnx_compile::Model &model, const Arguments &arguments,
                 OcOptions options, double seconds) {
  options.observe = [](void *call, const OcKernelRun *run) {
    static_cast<Call *>(call)->push_back(*run);
  };
  Call current;
  options.user = &current;
  Replay replay(model, options, arguments);
  replay.run(); // It allocates, and starts the threads.
  size_t runs = 0;
  std::vector<double> gaps;
  for (double total = 0; calls.size() < minProfiledCalls ||
                         (total < seconds && runs < maxProfiledRuns);) {
    current.clear();
    auto start = std::chrono::steady_clock::now();
    replay.run();
    std::chrono::duration<double> length =
        std::chrono::steady_clock::now() - start;
    calls.push_back(current);
    runs += current.size() + 1;
    total += length.count();
    gaps.push_back(length.count());
    for (const OcKernelRun &run : current)
      gaps.back() -= 1e-9 * static_cast<double>(lengthOf(run));
  }
  llvm::sort(gaps);
  secondsBetween = gaps[gaps.size() / 2];
  std::ranges::sort(calls, {}, lengthOf);
}

namespace {
/// All runs of a kernel for the same nodes, as in a loop.
struct Row {
  void add(const Row &other) {
    seconds += other.seconds;
    operations += other.operations;
    bytes += other.bytes;
    computing += other.computing;
    reading += other.reading;
  }

  double seconds = 0, operations = 0, bytes = 0;
  /// The least time that the machine needs, for runs that are bound by each.
  double computing = 0, reading = 0;
};
} // namespace

/// Weights are read once in a call, so they come from wherever all of them fit.
static Row summarize(const OcKernelRun &run, double seconds, int64_t allWeights,
                     Limits &limits) {
  auto real = [](int64_t count) { return static_cast<double>(count); };
  double computing = real(run.operations) / limits.floatOperations +
                     real(run.byte_operations) / limits.byteOperations;
  double reading = real(run.data_bytes) / limits.bandwidth(run.data_bytes) +
                   real(run.weight_bytes) / limits.bandwidth(allWeights);
  return {seconds, real(run.operations + run.byte_operations),
          real(run.data_bytes + run.weight_bytes),
          computing > reading ? computing : 0,
          computing > reading ? 0 : reading};
}

static void printRow(raw_ostream &os, const Row &row, double total,
                     StringRef kernel, StringRef nodes) {
  double seconds = std::max(row.seconds, 1e-9);
  os << llvm::formatv(
      "{0,10:f4} {1,6:p1} {2,8:f1} {3,7:f1} {4,5:p0} {5,-7} {6,-13} ",
      1e3 * row.seconds, row.seconds / std::max(total, 1e-9),
      1e-9 * row.operations / seconds, 1e-9 * row.bytes / seconds,
      (row.computing + row.reading) / seconds,
      row.computing > row.reading ? "compute" : "memory", kernel);
  os << printable(nodes.str()) << '\n';
}

void Profile::printTable(raw_ostream &os) const {
  const Call &typical = calls[calls.size() / 2];
  unsigned threads = 1;
  llvm::MapVector<std::pair<StringRef, StringRef>, Row> rows;
  int64_t allWeights = 0;
  for (const OcKernelRun &run : typical) {
    threads = std::max(threads, run.threads);
    if (rows.try_emplace({run.kernel, run.nodes}).second)
      allWeights += run.weight_bytes;
  }
  Limits limits(threads);
  Row total;
  for (auto [position, run] : llvm::enumerate(typical)) {
    std::vector<int64_t> times;
    for (const Call &call : calls)
      if (call.size() == typical.size())
        times.push_back(lengthOf(call[position]));
    llvm::sort(times);
    Row row =
        summarize(run, 1e-9 * static_cast<double>(times[times.size() / 2]),
                  allWeights, limits);
    rows[{run.kernel, run.nodes}].add(row);
    total.add(row);
  }
  total.add(rows[{"entry", "(checks, memory, and this measurement)"}] = {
                secondsBetween});

  os << llvm::formatv("limits with {0} thread(s): {1:f0} GFLOP/s, {2:f0} GOP/s "
                      "on bytes, {3:f0} GB/s for {4:f1} MB of weights\n",
                      threads, 1e-9 * limits.floatOperations,
                      1e-9 * limits.byteOperations,
                      1e-9 * limits.bandwidth(allWeights),
                      1e-6 * static_cast<double>(allWeights))
     << "        ms   time  GFLOP/s    GB/s limit bound   kernel        "
        "nodes\n";
  for (const auto &[key, row] : rows)
    printRow(os, row, total.seconds, key.first, key.second);
  printRow(os, total, total.seconds, "total", "");
}

void Profile::printTrace(raw_ostream &os) const {
  const Call &typical = calls[calls.size() / 2];
  auto microseconds = [](int64_t nanoseconds) {
    return 1e-3 * static_cast<double>(nanoseconds);
  };
  llvm::json::Array events;
  for (const OcKernelRun &run : typical)
    events.push_back(llvm::json::Object{
        {"name", run.kernel},
        {"ph", "X"},
        {"pid", 1},
        {"tid", 1},
        {"ts", microseconds(run.start_ns - typical.front().start_ns)},
        {"dur", microseconds(lengthOf(run))},
        {"args", llvm::json::Object{
                     {"nodes", llvm::json::isUTF8(run.nodes)
                                   ? run.nodes
                                   : llvm::json::fixUTF8(run.nodes)},
                     {"threads", run.threads},
                     {"operations", run.operations + run.byte_operations},
                     {"bytes", run.data_bytes + run.weight_bytes}}}});
  os << llvm::json::Value(
            llvm::json::Object{{"traceEvents", std::move(events)}})
     << '\n';
}

} // namespace oc
