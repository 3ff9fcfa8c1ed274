// The quantized formats of GGUF files, as DequantizePacked specifies them.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

class GgufBlocks;

struct GgufFormat {
  /// Refuses a name that is unknown. One that is known is "gguf:q4_0".
  static const GgufFormat &named(StringRef name);

  /// From `[blocks, bytes]` of `ui8` to `[blocks, elements]` of `f32`.
  Tensor decode(GraphBuilder &b, Tensor blocks) const;

  StringRef name;
  /// Those of one block.
  int64_t elements, bytes;
  Tensor (GgufBlocks::*decoder)();
};

} // namespace oc::frontend
