#include "frontend/builder/BuiltinCall.h"

#include "dialects/nn/Builtins.h"
#include "frontend/builder/Crossing.h"
#include "frontend/file/TensorDecoding.h"

namespace oc::frontend {

Dim BuiltinCall::decidedSize() {
  std::string symbol = b.newSymbol();
  symbols.push_back(b.ops().getStringAttr(symbol));
  return nn::CallOp::sizeFor(symbol);
}

Tensors BuiltinCall::emit(ArrayRef<Tensor> inputs, ArrayRef<Type> results,
                          ArrayRef<int64_t> parameters) {
  OpBuilder &ops = b.ops();
  for (Type type : results)
    checkShape(nn::shapeOf(type));
  auto names = [&](size_t count, StringRef each) {
    return ops.getStrArrayAttr(SmallVector<StringRef>(count, each));
  };
  auto call = nn::CallOp::create(
      ops, b.getLocation(), results, (nn::builtinPrefix + name).str(),
      /*opset=*/1, llvm::to_vector_of<Value>(inputs), ops.getArrayAttr(symbols),
      ops.getDictionaryAttr(ops.getNamedAttr(
          nn::builtinParameters, ops.getDenseI64ArrayAttr(parameters))),
      names(inputs.size(), "x"), names(results.size(), "y"));
  return tensorsOf(call.getResults());
}

} // namespace oc::frontend
