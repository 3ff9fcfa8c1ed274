#include "frontend/file/ElementTypes.h"

#include "frontend/Refusal.h"

#include "mlir/IR/Builders.h"
#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringSwitch.h"

namespace oc::frontend {

using onnx::TensorProto;

/// The types of IR version 14, which libonnx 1.22 has no names for.
constexpr int32_t float6E2M3 = 27, float6E3M2 = 28;

static SmallVector<std::pair<int32_t, Type>, 32>
supportedTypes(MLIRContext &context) {
  mlir::Builder b(&context);
  return {{TensorProto::FLOAT, b.getF32Type()},
          {TensorProto::DOUBLE, b.getF64Type()},
          {TensorProto::FLOAT16, b.getF16Type()},
          {TensorProto::BFLOAT16, b.getBF16Type()},
          {TensorProto::FLOAT8E4M3FN, b.getType<Float8E4M3FNType>()},
          {TensorProto::FLOAT8E4M3FNUZ, b.getType<Float8E4M3FNUZType>()},
          {TensorProto::FLOAT8E5M2, b.getType<Float8E5M2Type>()},
          {TensorProto::FLOAT8E5M2FNUZ, b.getType<Float8E5M2FNUZType>()},
          {TensorProto::FLOAT8E8M0, b.getType<Float8E8M0FNUType>()},
          {float6E2M3, b.getType<Float6E2M3FNType>()},
          {float6E3M2, b.getType<Float6E3M2FNType>()},
          {TensorProto::FLOAT4E2M1, b.getType<Float4E2M1FNType>()},
          {TensorProto::INT2, b.getI2Type()},
          {TensorProto::INT4, b.getI4Type()},
          {TensorProto::UINT2, b.getIntegerType(2, /*isSigned=*/false)},
          {TensorProto::UINT4, b.getIntegerType(4, /*isSigned=*/false)},
          {TensorProto::STRING, nn::stringType(&context)},
          {TensorProto::BOOL, b.getI1Type()},
          {TensorProto::INT8, b.getI8Type()},
          {TensorProto::INT16, b.getI16Type()},
          {TensorProto::INT32, b.getI32Type()},
          {TensorProto::INT64, b.getI64Type()},
          {TensorProto::UINT8, b.getIntegerType(8, /*isSigned=*/false)},
          {TensorProto::UINT16, b.getIntegerType(16, /*isSigned=*/false)},
          {TensorProto::UINT32, b.getIntegerType(32, /*isSigned=*/false)},
          {TensorProto::UINT64, b.getIntegerType(64, /*isSigned=*/false)}};
}

Type elementType(int64_t code, MLIRContext &context) {
  for (auto [known, type] : supportedTypes(context))
    if (known == code)
      return type;
  if (llvm::isInt<32>(code) && TensorProto::DataType_IsValid(int(code)))
    refuse("element type {0} is not supported",
           TensorProto::DataType_Name(TensorProto::DataType(code)));
  refuse("element type {0} is unknown", code);
}

int32_t elementTypeCode(Type type) {
  for (auto [code, known] : supportedTypes(*type.getContext()))
    if (known == type)
      return code;
  return TensorProto::UNDEFINED;
}

std::string elementTypeName(int32_t code) {
  return code == float6E2M3   ? "FLOAT6E2M3"
         : code == float6E3M2 ? "FLOAT6E3M2"
                              : TensorProto::DataType_Name(code);
}

std::optional<int32_t> findElementType(StringRef name) {
  TensorProto::DataType code = TensorProto::UNDEFINED;
  if (TensorProto::DataType_Parse(name.str(), &code))
    return code;
  return llvm::StringSwitch<std::optional<int32_t>>(name)
      .Case("FLOAT6E2M3", float6E2M3)
      .Case("FLOAT6E3M2", float6E3M2)
      .Default(std::nullopt);
}

int32_t elementTypeCode(StringRef name) {
  if (std::optional<int32_t> code = findElementType(name))
    return *code;
  refuse("element type '{0}' is unknown", name);
}

} // namespace oc::frontend
