// Measures how fast this machine can compute and read memory.

#pragma once

#include <cstdint>
#include <map>

namespace oc {

/// Each rate is for all threads together, in a second.
class Limits {
public:
  explicit Limits(unsigned threads);

  /// The bytes that can be read, if that many are read over and over.
  double bandwidth(int64_t workingSet);

  const unsigned threads;
  /// A product and its addition are two operations.
  const double floatOperations, byteOperations;

private:
  std::map<uint64_t, double> bandwidths;
};

} // namespace oc
