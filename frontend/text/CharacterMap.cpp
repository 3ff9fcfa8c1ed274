#include "frontend/text/CharacterMap.h"

#include "runtime/text/characters.h"

#include <map>

namespace oc::frontend {

Words packCharacterMap(ArrayRef<CharacterRun> runs) {
  uint32_t last = std::max<uint32_t>(runs.back().first, OC_ASCII),
           blockCount = last / OC_MAP_BLOCK + 1;
  Words map(OC_MAP_INDEX + blockCount);
  map[OC_MAP_LAST] = last;
  std::map<std::array<uint32_t, OC_MAP_BLOCK>, uint32_t> offsets;
  for (uint32_t block = 0, c = 0; block < blockCount; ++block) {
    std::array<uint32_t, OC_MAP_BLOCK> values;
    for (uint32_t &value : values) {
      if (runs.size() > 1 && runs[1].first == c)
        runs = runs.drop_front();
      value = runs.front().value;
      if (c < OC_ASCII)
        map[c] = value;
      ++c;
    }
    if (c <= OC_ASCII)
      continue;
    auto [known, isNew] = offsets.try_emplace(values, map.size());
    if (isNew)
      llvm::append_range(map, values);
    map[OC_MAP_INDEX + block] = known->second;
  }
  return map;
}

Words packCharacterMap(function_ref<uint32_t(uint32_t)> valueOf) {
  SmallVector<CharacterRun> runs;
  for (uint32_t c = 0; c < codePointCount; ++c)
    if (uint32_t value = valueOf(c); c == 0 || value != runs.back().value)
      runs.push_back({c, value});
  return packCharacterMap(runs);
}

} // namespace oc::frontend
