#include "passes/codegen/builder/IndexSpace.h"

#include "passes/codegen/builder/Conversions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace oc::codegen {

using nn::Atom;

IndexSpace::IndexSpace(FunctionBuilder &code) : code(code) {
  if (code.lanes == 1)
    return;
  laneNumber = Dim::index("lane", code.lanes);
  auto numbers =
      DenseIntElementsAttr::get(code.vectorOf(code.getIndexType()),
                                llvm::to_vector(llvm::seq(code.lanes)));
  define(laneNumber, {code, code.constant(numbers)});
}

bool IndexSpace::varies(ArrayRef<Dim> index) const {
  bool found = false;
  for (const Dim &dim : index)
    dim.forEachSymbol([&](const nn::AtomRef &symbol) {
      auto known = values.find(Dim(symbol));
      found |= known != values.end() && known->second.value.isVector();
    });
  return found;
}

LaneSplit IndexSpace::split(const Dim &dim) const {
  LaneSplit parts{dim.getOffset(), 0, 0};
  for (const Dim::Term &term : dim.getTerms()) {
    Dim whole(term), others = term.coefficient;
    int64_t laneFactors = 0;
    for (const nn::AtomRef &factor : term.factors) {
      if (Dim(factor) == laneNumber)
        ++laneFactors;
      else
        others *= Dim(factor);
    }
    if (laneFactors > 1 || varies(others))
      parts.irregular += whole;
    else
      (laneFactors ? parts.stride : parts.uniform) += others;
  }
  return parts;
}

void IndexSpace::define(const Dim &symbol, Lanes value) {
  values[symbol] = {value, /*isWatched=*/true};
}

void IndexSpace::redefine(const Dim &symbol, Lanes value) {
  if (isDefined(symbol))
    std::erase_if(values, [&](const auto &known) {
      bool isStale = false;
      known.first.forEachSymbol(
          [&](const nn::AtomRef &used) { isStale |= Dim(used) == symbol; });
      return isStale;
    });
  define(symbol, value);
}

std::optional<Index> IndexSpace::perLane(const Dim &dim) const {
  Index values;
  for (int64_t lane : llvm::seq(code.lanes))
    if (varies(
            values.emplace_back(dim.substitute([&](const nn::AtomRef &symbol) {
              return Dim(symbol) == laneNumber ? lane : Dim(symbol);
            }))))
      return std::nullopt;
  return values;
}

Dim IndexSpace::name(Lanes value, const Dim &limit) {
  Dim symbol = Dim::index("i" + std::to_string(symbolCount++), limit);
  define(symbol, value);
  return symbol;
}

Dim IndexSpace::pin(const Dim &dim, const Dim &limit) {
  return dim.isConstant() ? dim : name(evaluate(dim), limit);
}

static int64_t depthOf(Block *block) {
  int64_t depth = 0;
  for (; !isa<func::FuncOp>(block->getParentOp());
       block = block->getParentOp()->getBlock())
    ++depth;
  return depth;
}

/// The outermost block in which all symbols of `dim` are known.
Block *IndexSpace::home(const Dim &dim) const {
  Block *innermost = code.getInsertionBlock();
  while (!isa<func::FuncOp>(innermost->getParentOp()))
    innermost = innermost->getParentOp()->getBlock();
  dim.forEachSymbol([&](const nn::AtomRef &symbol) {
    Block *block = values.at(Dim(symbol)).value.value().getParentBlock();
    if (depthOf(block) > depthOf(innermost))
      innermost = block;
  });
  return innermost;
}

void IndexSpace::moveHome(const Dim &dim) {
  for (Block *block = home(dim); code.getInsertionBlock() != block;)
    code.setInsertionPoint(code.getInsertionBlock()->getParentOp());
}

Lanes IndexSpace::evaluate(const Dim &dim) {
  if (defineUnknown)
    dim.forEachSymbol([&](const nn::AtomRef &symbol) {
      if (!isDefined(Dim(symbol)))
        defineUnknown(Dim(symbol));
    });
  Lanes value = evaluateWrapping(dim);
  if (!watchOverflow || dim.isConstant() || dim.bounds().isBounded() ||
      (dim.asAtom() && !dim.hasGroup()) ||
      std::exchange(values.at(dim).isWatched, true))
    return value;
  // A value that has wrapped is off by 2^64, far more than rounding explains.
  OpBuilder::InsertionGuard guard(code);
  moveHome(dim);
  watchOverflow(abs(approximate(dim) - fromIndex(value, code.getF64Type())) <
                0x1p62);
  return value;
}

Lanes IndexSpace::approximate(const Dim &dim) {
  Lanes sum;
  for (Dim::Term term : dim.getTerms()) {
    int64_t coefficient = std::exchange(term.coefficient, 1);
    Lanes product = approximateProduct(term);
    if (coefficient != 1)
      product = product * coefficient;
    sum = sum ? sum + product : product;
  }
  Lanes offset = Lanes::of(code, code.getF64Type(), dim.getOffset());
  return !sum ? offset : dim.getOffset() == 0 ? sum : sum + offset;
}

/// Many sizes are multiples of the same few products, which are kept.
Lanes IndexSpace::approximateProduct(Dim::Term term) {
  Dim whole(term);
  evaluateWrapping(whole);
  if (Lanes known = values.at(whole).approximation)
    return known;
  OpBuilder::InsertionGuard guard(code);
  moveHome(whole);
  nn::AtomRef last = term.factors.pop_back_val();
  Lanes product = !term.factors.empty() ? approximateProduct(term) *
                                              approximateProduct({1, {last}})
                  : last->kind == Atom::Group
                      ? approximate(last->operands.front())
                      : fromIndex(evaluate(whole), code.getF64Type());
  return values.at(whole).approximation = product;
}

Lanes IndexSpace::evaluateWrapping(const Dim &dim) {
  if (dim.isConstant())
    return Lanes::of(code, code.getIndexType(), dim.getOffset());
  if (auto known = values.find(dim); known != values.end())
    return known->second.value;
  OpBuilder::InsertionGuard guard(code);
  moveHome(dim);
  Lanes value = compute(dim);
  values.emplace(dim, Known{value});
  return value;
}

/// Takes off the part that changes most often, so that the rest is shared. The
/// constant goes last, where it can become part of an address.
Lanes IndexSpace::compute(const Dim &dim) {
  if (int64_t offset = dim.getOffset()) {
    Lanes sum = evaluateWrapping(dim - offset) + offset;
    if (code.target.architecture == Architecture::Wasm && offset > 0 &&
        !watchOverflow && (dim - offset).bounds().low >= 0)
      sum.value().getDefiningOp<arith::AddIOp>().setOverflowFlags(
          arith::IntegerOverflowFlags::nuw);
    return sum;
  }
  auto frequency = [&](const auto &part) { return depthOf(home(Dim(part))); };
  ArrayRef<Dim::Term> terms = dim.getTerms();
  if (terms.size() > 1) {
    const Dim::Term &last = *std::ranges::max_element(terms, {}, frequency);
    // A counter times a sum of sizes then takes one multiplication.
    Dim counter(*std::ranges::max_element(last.factors, {}, frequency)), stride;
    if (frequency(counter) > 0)
      for (Dim::Term term : terms)
        if (auto *factor = llvm::find_if(
                term.factors,
                [&](const nn::AtomRef &x) { return Dim(x) == counter; });
            factor != term.factors.end()) {
          term.factors.erase(factor);
          stride += Dim(term);
        }
    bool isShared = stride.getTerms().size() + (stride.getOffset() != 0) > 1;
    Dim part = isShared ? counter * stride : Dim(last);
    if (part == dim) {
      Lanes value = evaluateWrapping(counter);
      return value * evaluateWrapping(stride);
    }
    Lanes rest = evaluateWrapping(dim - part);
    return rest + evaluateWrapping(part);
  }
  if (const Atom *atom = dim.asAtom())
    return computeAtom(*atom);

  Dim::Term others = terms.front();
  auto *factor = std::ranges::max_element(others.factors, {}, frequency);
  Lanes last = evaluateWrapping(Dim(*factor));
  others.factors.erase(factor);
  return last * evaluateWrapping(Dim(others));
}

Lanes IndexSpace::computeAtom(const Atom &atom) {
  ArrayRef<Dim> operands = atom.operands;
  if (atom.kind == Atom::Group)
    return evaluateWrapping(operands.front());
  Lanes result = evaluate(operands.front());
  for (const Dim &operand : operands.drop_front()) {
    Lanes a = result, b = evaluate(operand);
    switch (atom.kind) {
    case Atom::FloorDiv:
      if (operands[0].bounds().low >= 0 && operand.bounds().low >= 0) {
        result =
            a.with((Lanes(code, a.value(), /*isUnsigned=*/true) / b).value());
      } else {
        Lanes quotient = a / b, remainder = a - quotient * b;
        result = select((remainder != 0) & ((remainder ^ b) < 0), quotient - 1,
                        quotient);
      }
      break;
    case Atom::Min:
      result = minimum(a, b);
      break;
    case Atom::Max:
      result = maximum(a, b);
      break;
    case Atom::Less:
      result = toIndex(a < b);
      break;
    case Atom::Broadcast:
      result = select(a == 1, b, a);
      break;
    case Atom::Size:
    case Atom::Data:
    case Atom::Index:
    case Atom::Group:
      llvm_unreachable("the atom is not an operation on two values");
    }
  }
  return result;
}

Lanes IndexSpace::isTrue(const Dim &condition) {
  return evaluate(condition) != 0;
}

Lanes IndexSpace::isInside(const Dim &position, const Dim &size) {
  // As an unsigned number, a negative position is beyond any size.
  return Lanes(code, evaluate(position).value(), /*isUnsigned=*/true) <
         evaluate(size);
}

Lanes IndexSpace::isInside(const nn::Window &window, ArrayRef<Dim> source) {
  Lanes all;
  for (size_t axis : window.paddedAxes) {
    if (axis >= source.size())
      break;
    Lanes inside = isInside(source[axis], window.inputSizes[axis]);
    all = all ? all & inside : inside;
  }
  return all;
}

Dim IndexSpace::blockLength(const Dim &total, const Dim &first,
                            int64_t size) const {
  if (total.bounds().high <= size)
    return total;
  if (nn::mod(total, size) == 0)
    return size;
  if (nn::mod(total, code.lanes) == 0)
    return nn::min(nn::floorDiv(total - first, code.lanes), size / code.lanes) *
           code.lanes;
  return nn::min(total - first, size);
}

Mask IndexSpace::below(const Dim &position, const Dim &limit) {
  if (nn::provablyAtMost(position + 1, limit))
    return {};
  auto [uniform, stride, irregular] = split(position);
  if (stride != 1 || irregular != 0)
    return splat(evaluate(position) < evaluate(limit));
  // Lane numbers fit 32 bits, which keeps the comparison in one register.
  Type narrow = code.getI32Type();
  return fromIndex(evaluate(laneNumber), narrow) <
         fromIndex(evaluate(nn::clamp(limit - uniform, 0, code.lanes)), narrow);
}

void IndexSpace::loop(const Dim &count, MutableArrayRef<Lanes> carried,
                      function_ref<void(Dim)> body) {
  if (count == 1)
    return body(0);
  if (count.bounds().high > 0)
    code.loop(evaluate(0), evaluate(count), carried,
              [&](Lanes counter) { body(name(counter, count)); });
}

void IndexSpace::unrolledLoop(const Dim &count, int64_t factor,
                              MutableArrayRef<Lanes> carried,
                              function_ref<void(Dim)> body) {
  Dim rounds = nn::floorDiv(count, factor);
  loop(rounds, carried, [&](const Dim &round) {
    for (int64_t i = 0; i < factor; ++i)
      body(round * factor + i);
  });
  loop(count - rounds * factor, carried,
       [&](const Dim &i) { body(rounds * factor + i); });
}

void IndexSpace::when(const Dim &condition, MutableArrayRef<Lanes> carried,
                      function_ref<void()> body) {
  if (!condition.isConstant())
    code.when(isTrue(condition), carried, body);
  else if (condition != 0)
    body();
}

void IndexSpace::loops(ArrayRef<Dim> shape, MutableArrayRef<Lanes> carried,
                       function_ref<void(Index)> body) {
  if (shape.empty())
    return body({});
  loops(shape.drop_back(), carried, [&](const Index &outer) {
    loop(shape.back(), carried,
         [&](const Dim &inner) { body(nn::join(outer, inner)); });
  });
}

void IndexSpace::vectorLoop(const Dim &count, MutableArrayRef<Lanes> carried,
                            function_ref<void(Dim, Mask)> body) {
  Dim whole = nn::floorDiv(count, code.lanes);
  loop(whole, carried,
       [&](const Dim &vector) { body(vector * code.lanes + laneNumber, {}); });
  Dim rest = count - whole * code.lanes;
  when(nn::isLess(0, rest), carried,
       [&] { body(whole * code.lanes + laneNumber, below(laneNumber, rest)); });
}

} // namespace oc::codegen
