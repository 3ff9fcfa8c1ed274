// What the entry function checks: the inputs' sizes, overflows and `nn.check`.

#include "dialects/nn/Queries.h"
#include "passes/codegen/entry/EntryEmitter.h"

#include "llvm/Support/FormatVariadic.h"

namespace oc::codegen {

using namespace nn;

/// `text` as a part of a check's message.
static std::string escapeBraces(StringRef text) {
  std::string escaped;
  for (char c : text)
    escaped.append(c == '{' ? 2 : 1, c);
  return escaped;
}

std::string prefixFor(Location loc) {
  std::string node = describeNode(loc);
  return node.empty() ? "" : escapeBraces(node) + ": ";
}

StringAttr nameIn(DictionaryAttr attributes, const Twine &fallback,
                  MLIRContext *context) {
  auto name = attributes ? attributes.getAs<StringAttr>(NNDialect::nameAttrName)
                         : nullptr;
  return name ? name : StringAttr::get(context, fallback);
}

static StringAttr inputName(func::FuncOp model, unsigned number) {
  return nameIn(model.getArgAttrDict(number), "input" + Twine(number),
                model.getContext());
}

void EntryEmitter::watchOverflow(Lanes fits) {
  rt::CheckOp::create(code, fits.value(),
                      prefixFor(code.getLoc()) + "its sizes are too large",
                      ValueRange());
}

void EntryEmitter::reportUnknown(const Dim &symbol) {
  emitError(code.getLoc(), "no input or earlier op defines the size ")
      << symbol.str();
  hasUnknownSymbol = true;
  space.define(symbol, space.evaluate(0));
}

void EntryEmitter::bindInputs() {
  std::map<Dim, std::string, DimOrder> origins;
  for (BlockArgument input : model.getArguments()) {
    unsigned number = input.getArgNumber();
    buffers[input] = rt::InputOp::create(code, bufferType, number);
    const State *state = findState(number, model.getNumArguments());
    Shape shape = shapeOf(input.getType());
    size_t rank = shape.size();
    if (state && state->isAppended())
      shape.push_back(state->length);
    for (auto [axis, size] : llvm::enumerate(shape)) {
      if (size.isConstant())
        continue;
      Lanes given(code, rt::InputSizeOp::create(code, code.getIndexType(),
                                                number, axis));
      std::string place = llvm::formatv(
          "axis {0} of {1} '{2}'", axis < rank ? axis : state->appendedAxis,
          state ? "state" : "input", escapeBraces(inputName(model, number)));
      if (!space.isDefined(size) && size.asAtom() &&
          size.asAtom()->isSymbol()) {
        space.define(size, given);
        origins[size] = place;
        continue;
      }
      Lanes expected = space.evaluate(size);
      std::string origin =
          origins.contains(size)
              ? " from " + origins[size] +
                    (state ? ""
                           : "; if they may differ, rename one with --shape")
              : "";
      rt::CheckOp::create(code, (given == expected).value(),
                          place + " has size {}, but " +
                              escapeBraces(size.str()) + " is {}" + origin,
                          ValueRange{given.value(), expected.value()});
    }
  }
}

bool EntryEmitter::isEarly(CheckOp check) {
  return check->getParentOp() == model &&
         llvm::none_of(usedSymbols(check), std::mem_fn(&Dim::dependsOnData));
}

void EntryEmitter::emitCheck(CheckOp check) {
  Lanes holds = Lanes::of(code, code.getI1Type(), 1);
  for (Value condition : evaluate(check.getConditions().getValues()))
    holds = holds & (Lanes(code, condition) != 0);
  rt::CheckOp::create(code, holds.value(),
                      prefixFor(check.getLoc()) + check.getMessage().str(),
                      evaluate(check.getValues().getValues()));
}

} // namespace oc::codegen
