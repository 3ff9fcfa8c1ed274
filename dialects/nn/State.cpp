#include "dialects/nn/State.h"

#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"

namespace oc::nn {

constexpr std::pair<int64_t, StringLiteral> sizeKinds[] = {
    {State::Size::grows, "grows"},
    {State::Size::open, "open"},
    {State::Size::empty, "empty"}};

static std::optional<int64_t> readInteger(Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  return integer ? integer.getValue().trySExtValue() : std::nullopt;
}

static std::optional<State::Size> readSize(Attribute attribute) {
  for (auto [kind, name] : sizeKinds)
    if (attribute == StringAttr::get(attribute.getContext(), name))
      return State::Size{kind};
  if (int64_t size = readInteger(attribute).value_or(-1); size >= 0)
    return State::Size{State::Size::fixed, size};
  auto pair = dyn_cast<ArrayAttr>(attribute);
  if (!pair || pair.size() != 2)
    return std::nullopt;
  State::Size size{readInteger(pair[0]).value_or(-1),
                   readInteger(pair[1]).value_or(-1)};
  return size.input >= 0 && size.value >= 0 ? std::optional(size)
                                            : std::nullopt;
}

std::optional<State> State::fromAttribute(Attribute attribute) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(attribute);
  auto sizes = fields ? fields.getAs<ArrayAttr>("sizes") : nullptr;
  if (!sizes)
    return std::nullopt;
  State state;
  for (Attribute entry : sizes) {
    std::optional<Size> size = readSize(entry);
    if (!size)
      return std::nullopt;
    state.sizes.push_back(*size);
  }
  for (auto [name, axis] : {std::pair("batch", &state.batchAxis),
                            std::pair("appends", &state.appendedAxis)}) {
    Attribute given = fields.get(name);
    if (!given)
      continue;
    *axis = readInteger(given).value_or(unknownAxis);
    if (*axis >= std::ssize(sizes) || (*axis < 0 && axis != &state.batchAxis))
      return std::nullopt;
  }
  state.batchAxis = std::max(state.batchAxis, unknownAxis);
  if (!state.isAppended())
    return state;
  auto lengths = fields.getAs<DimsAttr>("lengths");
  if (!lengths || lengths.getValues().size() != 2 ||
      state.batchAxis == state.appendedAxis)
    return std::nullopt;
  state.length = lengths.getValues().front();
  state.nextLength = lengths.getValues().back();
  state.keepsRows = fields.contains("keeps_rows");
  return state;
}

Attribute State::toAttribute(MLIRContext *context) const {
  Builder b(context);
  auto describe = [&](const Size &size) -> Attribute {
    if (size.input >= 0)
      return b.getI64ArrayAttr({size.input, size.value});
    for (auto [kind, name] : sizeKinds)
      if (size.input == kind)
        return b.getStringAttr(name);
    return b.getI64IntegerAttr(size.value);
  };
  NamedAttrList fields;
  fields.set("sizes", b.getArrayAttr(llvm::map_to_vector(sizes, describe)));
  if (batchAxis == unknownAxis)
    fields.set("batch", b.getStringAttr("unknown"));
  else if (batchAxis != noAxis)
    fields.set("batch", b.getI64IntegerAttr(batchAxis));
  if (isAppended()) {
    fields.set("appends", b.getI64IntegerAttr(appendedAxis));
    fields.set("lengths", DimsAttr::get(context, {length, nextLength}));
  }
  if (keepsRows)
    fields.set("keeps_rows", b.getUnitAttr());
  return fields.getDictionary(context);
}

/// `inputs` are the types of the arguments that are no states.
static bool fitsTypes(const State &state, Type argument, Type result,
                      TypeRange inputs) {
  auto now = dyn_cast<RankedTensorType>(argument),
       next = dyn_cast<RankedTensorType>(result);
  if (!now || !next || now.getRank() != std::ssize(state.sizes) ||
      now.getElementType() != next.getElementType())
    return false;
  for (auto [size, own] : llvm::zip_equal(state.sizes, now.getShape())) {
    auto [input, value] = size;
    if (input >= std::ssize(inputs) ||
        (ShapedType::isStatic(own) &&
         (input != State::Size::fixed || value != own)))
      return false;
    auto source =
        input < 0 ? nullptr : dyn_cast<RankedTensorType>(inputs[input]);
    if (input >= 0 && (!source || value >= source.getRank()))
      return false;
  }
  return !state.isAppended() ||
         (state.sizes[state.appendedAxis].input == State::Size::grows &&
          next.getRank() == now.getRank());
}

FailureOr<SmallVector<State, 0>> readStates(func::FuncOp model) {
  unsigned end = model.getNumArguments(), first = 0;
  while (first < end && !model.getArgAttr(first, State::attrName))
    ++first;
  SmallVector<State, 0> states;
  for (unsigned number : llvm::seq(first, end)) {
    std::optional<State> state =
        State::fromAttribute(model.getArgAttr(number, State::attrName));
    if (!state || end - number > model.getNumResults() ||
        !fitsTypes(*state, model.getArgumentTypes()[number],
                   model.getResultTypes().take_back(end - number).front(),
                   model.getArgumentTypes().take_front(first)))
      return emitError(model.getLoc(), "argument ")
             << number << " has no " << State::attrName
             << " that fits it and its next value";
    states.push_back(*state);
  }
  return states;
}

CheckedSizes::CheckedSizes(Block &body) {
  for (CheckOp check : body.getOps<CheckOp>())
    for (const Dim &condition : check.getConditions().getValues())
      conditions.insert(condition);
}

std::optional<int64_t> CheckedSizes::findConstant(const Dim &size) const {
  // The number is in the comparisons that such a condition is made of.
  for (const Dim &condition : conditions)
    for (const Dim::Term &term : condition.getTerms())
      for (const Dim &operand : term.factors.front()->operands)
        if (int64_t number = operand.getOffset();
            number >= 0 && condition == isEqual(size, number))
          return number;
  return std::nullopt;
}

} // namespace oc::nn
