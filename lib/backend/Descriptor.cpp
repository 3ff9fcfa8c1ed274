// The structures here mirror those of `onnx_compile/model.h`, and `OcProgram`.

#include "lib/backend/Descriptor.h"

#include "dialects/nn/Dialect.h"
#include "dialects/rt/Ops.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/file/TensorDecoding.h"
#include "frontend/graph/Namesakes.h"
#include "lib/Errors.h"
#include "lib/backend/Weights.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace oc {

static OcType typeCode(ShapedType type) {
  return static_cast<OcType>(frontend::elementTypeCode(type.getElementType()));
}

static SmallVector<ValueInfo, 1> readValues(ArrayAttr entries) {
  SmallVector<ValueInfo, 1> values;
  for (auto entry : entries.getAsRange<ArrayAttr>()) {
    auto type = dyn_cast<ShapedType>(cast<TypeAttr>(entry[1]).getValue());
    if (!type) {
      values.emplace_back();
      continue;
    }
    values.push_back(
        {cast<StringAttr>(entry[0]), typeCode(type), nn::shapeOf(type),
         static_cast<OcForm>(cast<IntegerAttr>(entry[2]).getInt())});
  }
  return values;
}

static SmallVector<ValueInfo, 1> readValues(ModuleOp module,
                                            StringRef attribute) {
  auto entries = module->getAttrOfType<ArrayAttr>(attribute);
  if (!entries)
    throw Error("the IR has no attribute " + attribute.str());
  return readValues(entries);
}

std::string symbolOf(const nn::Dim &own) {
  nn::Dim size = frontend::Namesakes::asDeclared(own);
  const nn::Atom *atom = size.asAtom();
  return atom && atom->kind == nn::Atom::Size ? atom->name : size.str();
}

/// Moves the states from the ends of the inputs and outputs to their own lists.
static void separateStates(Signature &signature, ArrayAttr plans) {
  size_t count = plans.size();
  if (count > std::min(signature.inputs.size(), signature.outputs.size()))
    throw Error("the IR has more states than inputs or outputs");
  for (auto [attribute, stored, next] :
       llvm::zip_equal(plans, ArrayRef(signature.inputs).take_back(count),
                       ArrayRef(signature.outputs).take_back(count))) {
    std::optional<nn::State> plan = nn::State::fromAttribute(attribute);
    if (!plan || plan->sizes.size() != stored.shape.size())
      throw Error("the IR has a state that does not fit its input");
    ValueInfo &declared = signature.states.emplace_back(stored);
    StateInfo &state = signature.statePlans.emplace_back(*plan, next);
    if (plan->isAppended()) {
      declared.shape[plan->appendedAxis] = plan->length;
      state.next.shape.push_back(plan->nextLength);
    }
  }
  signature.inputs.pop_back_n(count);
  signature.outputs.pop_back_n(count);
}

Signature::Signature(ModuleOp module)
    : inputs(readValues(module, rt::RTDialect::inputsAttrName)),
      outputs(readValues(module, rt::RTDialect::outputsAttrName)) {
  if (auto given =
          module->getAttrOfType<DenseI64ArrayAttr>(rt::RTDialect::tiesAttrName))
    ties = llvm::to_vector(given.asArrayRef());
  ties.resize(outputs.size(), -1);
  if (auto plans =
          module->getAttrOfType<ArrayAttr>(rt::RTDialect::statesAttrName))
    separateStates(*this, plans);
  auto nodes = module->getAttrOfType<ArrayAttr>(rt::RTDialect::nodesAttrName);
  if (!nodes)
    return;
  for (auto node : nodes.getAsRange<ArrayAttr>())
    suppliedNodes.push_back(
        {cast<StringAttr>(node[0]), cast<StringAttr>(node[1]),
         cast<IntegerAttr>(node[2]).getInt(), cast<DictionaryAttr>(node[3]),
         readValues(cast<ArrayAttr>(node[4])),
         readValues(cast<ArrayAttr>(node[5]))});
}

namespace {
class DescriptorBuilder : public llvm::IRBuilder<> {
public:
  explicit DescriptorBuilder(llvm::Module &module)
      : IRBuilder(module.getContext()), module(module) {}

  llvm::Constant *record(ArrayRef<llvm::Constant *> fields) {
    return llvm::ConstantStruct::getAnon(Context, fields);
  }

  /// A `size_t`.
  llvm::Constant *count(size_t value) {
    return llvm::ConstantInt::get(getIntPtrTy(module.getDataLayout()), value);
  }

  llvm::Constant *null() { return llvm::ConstantPointerNull::get(getPtrTy()); }

  llvm::GlobalVariable *addressOf(llvm::Constant *value) {
    return new llvm::GlobalVariable(
        module, value->getType(), /*isConstant=*/true,
        llvm::GlobalValue::PrivateLinkage, value, "descriptor");
  }

  llvm::Constant *text(StringRef value) {
    return addressOf(llvm::ConstantDataArray::getString(Context, value));
  }

  llvm::Constant *describe(const nn::Dim &size) {
    if (size.isConstant())
      return record({getInt64(size.getOffset()), null()});
    return record({getInt64(-1), text(symbolOf(size))});
  }

  llvm::Constant *describe(const ValueInfo &value) {
    return record({text(value.name), getInt32(value.type),
                   getInt32(value.shape.size()), array(value.shape),
                   getInt32(value.form)});
  }

  llvm::Constant *describe(const nn::State::Size &size) {
    return record({getInt64(size.input), getInt64(size.value)});
  }

  llvm::Constant *describe(const StateInfo &state) {
    return record({array(state.plan.sizes), addressOf(describe(state.next)),
                   getInt64(state.plan.appendedAxis),
                   getInt64(state.plan.batchAxis)});
  }

  llvm::Constant *describe(const Variant &variant) {
    return text(variant.target->name);
  }

  llvm::Constant *describe(Attribute metadata) {
    auto pair = cast<ArrayAttr>(metadata);
    return record(
        {text(cast<StringAttr>(pair[0])), text(cast<StringAttr>(pair[1]))});
  }

  llvm::Constant *describe(StringAttr string) {
    return record({text(string), count(string.size())});
  }

  llvm::Constant *describe(const NodeInfo &node) {
    return record({text(node.name), text(node.operatorName),
                   getInt64(node.opset), count(node.attributes.size()),
                   array(node.attributes), count(node.inputs.size()),
                   array(node.inputs), count(node.outputs.size()),
                   array(node.outputs)});
  }

  llvm::Constant *describe(NamedAttribute attribute);

  llvm::Constant *array(const auto &items) {
    return addressOf(record(llvm::map_to_vector(
        items, [&](const auto &item) { return describe(item); })));
  }

  template <typename Number>
  llvm::Constant *numbers(ArrayRef<Number> values) {
    return addressOf(llvm::ConstantDataArray::get(Context, values));
  }

private:
  llvm::Constant *tensor(TypedAttr constant);

  llvm::Module &module;
};
} // namespace

llvm::Constant *DescriptorBuilder::tensor(TypedAttr constant) {
  auto type = cast<ShapedType>(constant.getType());
  llvm::GlobalVariable *data = addressOf(llvm::ConstantDataArray::getString(
      Context, valueOrThrow(nn::readConstant(constant))->getBuffer(),
      /*AddNull=*/false));
  data->setAlignment(llvm::Align(alignof(int64_t)));
  return addressOf(record({getInt32(typeCode(type)), getInt32(type.getRank()),
                           numbers(type.getShape()), null(), data}));
}

llvm::Constant *DescriptorBuilder::describe(NamedAttribute attribute) {
  enum Field : uint8_t { Floats, Ints, Strings, Tensor, FieldCount };
  auto fill = [&](OcAttributeKind kind, size_t length, Field field,
                  llvm::Constant *values) {
    SmallVector<llvm::Constant *> pointers(FieldCount, null());
    pointers[field] = values;
    pointers.insert(pointers.begin(),
                    {text(attribute.getName()), getInt32(kind), count(length)});
    return record(pointers);
  };
  return TypeSwitch<Attribute, llvm::Constant *>(attribute.getValue())
      .Case([&](FloatAttr one) {
        return fill(OC_ATTRIBUTE_FLOAT, 1, Floats,
                    numbers<float>(one.getValue().convertToFloat()));
      })
      .Case([&](IntegerAttr one) {
        return fill(OC_ATTRIBUTE_INT, 1, Ints, numbers<int64_t>(one.getInt()));
      })
      .Case([&](StringAttr one) {
        return fill(OC_ATTRIBUTE_STRING, 1, Strings, addressOf(describe(one)));
      })
      .Case([&](DenseF32ArrayAttr list) {
        return fill(OC_ATTRIBUTE_FLOATS, list.size(), Floats,
                    numbers(list.asArrayRef()));
      })
      .Case([&](DenseI64ArrayAttr list) {
        return fill(OC_ATTRIBUTE_INTS, list.size(), Ints,
                    numbers(list.asArrayRef()));
      })
      .Case([&](ArrayAttr list) {
        return fill(OC_ATTRIBUTE_STRINGS, list.size(), Strings,
                    array(list.getAsRange<StringAttr>()));
      })
      .Default([&](Attribute constant) {
        return fill(OC_ATTRIBUTE_TENSOR, 1, Tensor,
                    tensor(cast<TypedAttr>(constant)));
      });
}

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
      {b.addressOf(b.record(entries)), b.count(countBlocks(first)),
       module.getOrInsertGlobal(rt::RTDialect::weightsName, b.getInt8Ty()),
       b.count(Weights(first).size()), b.numbers<int64_t>(signature.ties),
       b.array(signature.statePlans)}));
  llvm::Constant *model = b.addressOf(b.record(
      {b.getInt64(OC_ABI_VERSION), b.count(signature.inputs.size()),
       b.array(signature.inputs), b.count(signature.outputs.size()),
       b.array(signature.outputs),
       module.getOrInsertGlobal("oc_rt_functions", b.getPtrTy()), program,
       b.count(variants.size()), b.array(variants), b.count(metadata.size()),
       b.array(metadata), b.count(signature.suppliedNodes.size()),
       b.array(signature.suppliedNodes), b.count(signature.states.size()),
       b.array(signature.states)}));

  for (const std::string &name : exportedNames) {
    auto *getter = llvm::Function::Create(
        llvm::FunctionType::get(b.getPtrTy(), false),
        llvm::GlobalValue::ExternalLinkage, name, module);
    b.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", getter));
    b.CreateRet(model);
  }
}

} // namespace oc
