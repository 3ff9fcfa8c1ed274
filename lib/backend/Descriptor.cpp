// The structures here mirror those of `onnx_compile/model.h`, and `OcProgram`.

#include "lib/backend/Descriptor.h"

#include "dialects/nn/Dialect.h"
#include "dialects/rt/Ops.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/file/TensorDecoding.h"
#include "lib/Errors.h"
#include "lib/backend/Weights.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace oc {

static SmallVector<ValueInfo, 1> readValues(ModuleOp module,
                                            StringRef attribute) {
  auto entries = module->getAttrOfType<ArrayAttr>(attribute);
  if (!entries)
    throw Error("the IR has no attribute " + attribute.str());
  SmallVector<ValueInfo, 1> values;
  for (auto entry : entries.getAsRange<ArrayAttr>()) {
    auto type = cast<ShapedType>(cast<TypeAttr>(entry[1]).getValue());
    values.push_back(
        {cast<StringAttr>(entry[0]),
         static_cast<OcType>(frontend::elementTypeCode(type.getElementType())),
         nn::shapeOf(type),
         static_cast<OcForm>(cast<IntegerAttr>(entry[2]).getInt())});
  }
  return values;
}

std::string symbolOf(const nn::Dim &size) {
  const nn::Atom *atom = size.asAtom();
  return atom && atom->kind == nn::Atom::Size ? atom->name : size.str();
}

Signature::Signature(ModuleOp module)
    : inputs(readValues(module, rt::RTDialect::inputsAttrName)),
      outputs(readValues(module, rt::RTDialect::outputsAttrName)) {}

namespace {
class DescriptorBuilder : public llvm::IRBuilder<> {
public:
  explicit DescriptorBuilder(llvm::Module &module)
      : IRBuilder(module.getContext()), module(module) {}

  llvm::Constant *record(ArrayRef<llvm::Constant *> fields) {
    return llvm::ConstantStruct::getAnon(Context, fields);
  }

  llvm::Constant *addressOf(llvm::Constant *value) {
    return new llvm::GlobalVariable(
        module, value->getType(), /*isConstant=*/true,
        llvm::GlobalValue::PrivateLinkage, value, "descriptor");
  }

  llvm::Constant *text(StringRef value) {
    return addressOf(llvm::ConstantDataArray::getString(Context, value));
  }

  llvm::Constant *describe(const nn::Dim &size) {
    if (size.isConstant())
      return record({getInt64(size.getOffset()),
                     llvm::ConstantPointerNull::get(getPtrTy())});
    return record({getInt64(-1), text(symbolOf(size))});
  }

  llvm::Constant *describe(const ValueInfo &value) {
    return record({text(value.name), getInt32(value.type),
                   getInt32(value.shape.size()), array(value.shape),
                   getInt32(value.form)});
  }

  llvm::Constant *describe(const Variant &variant) {
    return text(variant.target->name);
  }

  llvm::Constant *describe(Attribute metadata) {
    auto pair = cast<ArrayAttr>(metadata);
    return record(
        {text(cast<StringAttr>(pair[0])), text(cast<StringAttr>(pair[1]))});
  }

  llvm::Constant *array(const auto &items) {
    return addressOf(record(llvm::map_to_vector(
        items, [&](const auto &item) { return describe(item); })));
  }

private:
  llvm::Module &module;
};
} // namespace

static int64_t countBlocks(ModuleOp module) {
  auto count =
      module->getAttrOfType<IntegerAttr>(rt::RTDialect::blocksAttrName);
  if (!count)
    throw Error("the IR has no attribute " +
                rt::RTDialect::blocksAttrName.str());
  return count.getInt();
}

void addDescriptor(llvm::Module &module, ArrayRef<Variant> variants,
                   ArrayRef<std::string> exportedNames) {
  DescriptorBuilder b(module);
  ModuleOp first = variants.front().module;
  Signature signature(first);
  auto entries = llvm::map_to_vector(variants, [&](const Variant &variant) {
    std::string name = rt::RTDialect::entryName.str() + variant.suffix();
    return cast<llvm::Constant>(
        module.getOrInsertFunction(name, b.getVoidTy(), b.getPtrTy())
            .getCallee());
  });
  ArrayRef<Attribute> metadata;
  if (auto given =
          first->getAttrOfType<ArrayAttr>(nn::NNDialect::metadataAttrName))
    metadata = given.getValue();
  llvm::Constant *program = b.addressOf(b.record(
      {b.addressOf(b.record(entries)), b.getInt64(countBlocks(first)),
       module.getOrInsertGlobal(rt::RTDialect::weightsName, b.getInt8Ty()),
       b.getInt64(Weights(first).size())}));
  llvm::Constant *model = b.addressOf(
      b.record({b.getInt64(OC_ABI_VERSION), b.getInt64(signature.inputs.size()),
                b.array(signature.inputs), b.getInt64(signature.outputs.size()),
                b.array(signature.outputs),
                module.getOrInsertGlobal("oc_rt_functions", b.getPtrTy()),
                program, b.getInt64(variants.size()), b.array(variants),
                b.getInt64(metadata.size()), b.array(metadata), b.getInt64(0),
                llvm::ConstantPointerNull::get(b.getPtrTy())}));

  for (const std::string &name : exportedNames) {
    auto *getter = llvm::Function::Create(
        llvm::FunctionType::get(b.getPtrTy(), false),
        llvm::GlobalValue::ExternalLinkage, name, module);
    b.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", getter));
    b.CreateRet(model);
  }
}

} // namespace oc
