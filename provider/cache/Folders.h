// Chooses the cache's folder, as `python/onnx_compile/_cache_folder.py` does.

#pragma once

#include "provider/cache/Files.h"

#include <vector>

namespace oc::provider {

/// The folders to look in. New entries go into the first.
std::vector<fs::path> findCacheFolders();

} // namespace oc::provider
