// Operators that join strings.

#include "frontend/builder/BuiltinCall.h"
#include "frontend/graph/Registry.h"

namespace oc::frontend {

static void convertStringConcat(Node &node, GraphBuilder &b) {
  Tensor x = node.stringInput(0), y = node.stringInput(1);
  Shape shape = b.broadcastShapes(x.shape(), y.shape());
  x = b.broadcast(x, shape);
  node.setOutput(
      BuiltinCall(b, "concat").emit({x, b.broadcast(y, shape)}, x.type())[0]);
}

void registerStrings(Registry &registry) {
  registry.add("StringConcat", 20, convertStringConcat);
}

} // namespace oc::frontend
