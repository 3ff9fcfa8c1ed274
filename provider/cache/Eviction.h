// Keeps the cache within its size. It shares the running total in the file
// `bytes` with `python/onnx_compile/_cache_size.py`, and follows its rules.

#pragma once

#include "provider/cache/Files.h"

namespace oc::provider {

/// Adds a new entry to its folder's total.
void countEntry(const fs::path &entry);

/// If the entries take more than `room` bytes, removes those that were used
/// least recently. A library that is loaded stays usable.
void evictBeyond(const fs::path &folder, uint64_t room);

/// Removes what processes that were killed have left in `scratch`.
void removeStaleScratch(const fs::path &scratch);

} // namespace oc::provider
