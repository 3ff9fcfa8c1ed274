#include "dialects/nn/State.h"

#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"

namespace oc::nn {

/// For the values of `Size::input` from -1 down.
constexpr StringLiteral sizeKinds[] = {"fixed", "grows", "open"};

static std::optional<int64_t> readInteger(Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  return integer ? integer.getValue().trySExtValue() : std::nullopt;
}

static std::optional<State::Size> readSize(Attribute attribute) {
  for (auto [number, kind] : llvm::enumerate(sizeKinds))
    if (attribute == StringAttr::get(attribute.getContext(), kind))
      return State::Size{-1 - static_cast<int64_t>(number)};
  auto pair = dyn_cast<ArrayAttr>(attribute);
  if (!pair || pair.size() != 2)
    return std::nullopt;
  State::Size size{readInteger(pair[0]).value_or(-1),
                   readInteger(pair[1]).value_or(-1)};
  return size.input >= 0 && size.axis >= 0 ? std::optional(size) : std::nullopt;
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
  return state;
}

Attribute State::toAttribute(MLIRContext *context) const {
  Builder b(context);
  NamedAttrList fields;
  fields.set("sizes",
             b.getArrayAttr(
                 llvm::map_to_vector(sizes, [&](const Size &size) -> Attribute {
                   if (size.input < 0)
                     return b.getStringAttr(sizeKinds[-1 - size.input]);
                   return b.getI64ArrayAttr({size.input, size.axis});
                 })));
  if (batchAxis == unknownAxis)
    fields.set("batch", b.getStringAttr("unknown"));
  else if (batchAxis != noAxis)
    fields.set("batch", b.getI64IntegerAttr(batchAxis));
  if (appendedAxis != noAxis)
    fields.set("appends", b.getI64IntegerAttr(appendedAxis));
  return fields.getDictionary(context);
}

Axes State::storedOrder() const {
  Axes order = axisRange(0, std::ssize(sizes));
  if (appendedAxis != noAxis)
    std::rotate(order.begin(), &order[appendedAxis], &order[appendedAxis] + 1);
  return order;
}

/// `inputs` are the types of the arguments that are no states.
static bool fitsTypes(const State &state, Type argument, Type result,
                      TypeRange inputs) {
  auto now = dyn_cast<RankedTensorType>(argument),
       next = dyn_cast<RankedTensorType>(result);
  if (!now || !next || now.getRank() != std::ssize(state.sizes) ||
      now.getElementType() != next.getElementType())
    return false;
  for (auto [stored, axis] : llvm::enumerate(state.storedOrder())) {
    auto [input, inputAxis] = state.sizes[axis];
    if ((input == State::Size::fixed) == now.isDynamicDim(stored) ||
        input >= std::ssize(inputs))
      return false;
    auto source =
        input < 0 ? nullptr : dyn_cast<RankedTensorType>(inputs[input]);
    if (input >= 0 && (!source || inputAxis >= source.getRank()))
      return false;
  }
  return state.appendedAxis == State::noAxis ||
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

} // namespace oc::nn
