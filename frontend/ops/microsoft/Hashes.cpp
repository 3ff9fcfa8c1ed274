// The hash with which scikit-learn's FeatureHasher picks a column.

#include "frontend/builder/BuiltinCall.h"
#include "frontend/graph/Registry.h"

namespace oc::frontend {

static void convertMurmurHash3(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  if (nn::byteWidth(x.elementType()) < 4)
    refuse("the input has type {0}, but must be of strings or of numbers with "
           "32 or 64 bits",
           x.elementType());
  Type type = node.integer("positive", 1) == 1
                  ? b.ops().getIntegerType(32, /*isSigned=*/false)
                  : b.int32Type();
  node.setOutput(BuiltinCall(b, "murmur_hash")
                     .emit(x, Type(nn::tensorType(x.shape(), type)),
                           {node.integer("seed", 0), x.isString()})
                     .front());
}

void registerMicrosoftHashes(Registry &registry) {
  registry.add("com.microsoft.MurmurHash3", 1, convertMurmurHash3);
}

} // namespace oc::frontend
