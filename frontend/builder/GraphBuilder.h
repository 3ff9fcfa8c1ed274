// The small tensor library that converters are written in.

#pragma once

#include "dialects/nn/Constants.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "frontend/Refusal.h"
#include "frontend/file/ConstantStrings.h"

#include <list>
#include <map>
#include <set>
#include <variant>

namespace oc::frontend {

using nn::Axes;
using nn::axisRange;
using nn::Dim;
using nn::Shape;
using nn::Tensor;
using nn::toString;
using Tensors = SmallVector<Tensor>;

/// A list is to be read whose length only a call shows. The importer then
/// converts the node for each length.
struct UnknownLength : Refusal {
  UnknownLength(const std::string &message, Dim length)
      : Refusal(message), length(std::move(length)) {}
  Dim length;
};

/// Sees what the ops ask of sizes that only a call shows.
struct SizeObserver {
  virtual ~SizeObserver() = default;
  virtual void checks(const Dim &condition) = 0;
  virtual void expects(const Dim &a, const Dim &b) = 0;
};

/// Adds to `nn::TensorBuilder` what a model's nodes need: numpy's broadcasting,
/// checks at compile time or else at run time, folding of shape arithmetic, and
/// f32 in place of f16 and bf16 between ops.
class GraphBuilder : public nn::TensorBuilder {
public:
  /// It gives up after creating `opBudget` ops.
  GraphBuilder(OpBuilder &builder, int64_t opBudget)
      : TensorBuilder(builder, builder.getUnknownLoc()),
        constantStrings(*builder.getContext()), opBudget(opBudget) {}

  ~GraphBuilder() override { discardDrafts(); }

  Location getLocation() const { return loc; }
  void setLocation(Location location) { loc = location; }

  /// Refuses the model if `condition` is false, and checks it at run time if it
  /// might be. Each `{}` in `format` stands for a size, a shape or a text.
  using Detail = std::variant<Dim, Shape, StringRef>;
  void require(const Dim &condition, StringRef format,
               ArrayRef<Detail> details = {});

  /// Notes that two sizes meet in an op whose code is quicker if they are one.
  void expectEqual(const Dim &a, const Dim &b) {
    if (observer && a != b)
      observer->expects(a, b);
  }
  SizeObserver *observer = nullptr;

  /// Requires that an axis of `x` has `size`, and returns `x` with that very
  /// expression in its type. `what` names `x` in the message.
  Tensor requireSize(Tensor x, int64_t axis, const Dim &size, StringRef what);
  /// The same for a vector.
  Tensor requireLength(Tensor x, const Dim &length, StringRef what);
  /// Requires that `x` has one element, and returns it with rank 0.
  Tensor requireScalar(Tensor x, StringRef what);
  /// Requires that `x` has `shape`, and returns it with that very type.
  Tensor requireShape(Tensor x, ArrayRef<Dim> shape, StringRef what);
  /// Requires that all `indices` are in `[-size, size)`.
  void requireIndices(Tensor indices, const Dim &size);
  /// The same, and returns them as `i64` counted from the front.
  Tensor resolveIndices(Tensor indices, const Dim &size);
  /// True if `condition` must hold here, also because of an earlier check.
  bool isKnown(const Dim &condition) const {
    return condition == 1 || scope.established.contains(condition);
  }
  static void requireSameType(Tensor a, Tensor b);

  /// `list` with a fixed length, if that is known here.
  Tensor withKnownLength(Tensor list);
  /// The elements of a small integer tensor. Those that do not fold are read at
  /// run time, each into a new symbol.
  Shape readIntegers(Tensor x);
  /// The same for a tensor of one element, and for one boolean.
  Dim readInteger(Tensor x, StringRef what) {
    return readIntegers(requireScalar(x, what)).front();
  }
  Dim readFlag(Tensor x, StringRef what);
  /// The same for sizes, which must not be negative.
  Shape readShape(Tensor x);
  /// The elements of a small tensor, if they are known at compile time.
  std::optional<SmallVector<double>> readReals(Tensor x);
  /// Gives a size with a long expression a symbol of its own, which keeps the
  /// expressions that are built on it small.
  Dim abbreviate(const Dim &size) { return nn::max(shorten(size), 0); }
  /// The same for an integer that may be negative.
  Dim shorten(const Dim &value);
  /// A new symbol for `size`, however short that is.
  Dim nameSize(const Dim &size) {
    return size.isConstant() ? size : nn::max(bind(index(size)), 0);
  }
  /// `value` as an `i64` of rank 0.
  Tensor index(const Dim &value) { return scalar(value, int64Type()); }
  /// `sizes` as a vector of `i64`.
  Tensor vectorOf(ArrayRef<Dim> sizes);

  /// The shape that both broadcast to.
  Shape broadcastShapes(ArrayRef<Dim> a, ArrayRef<Dim> b);
  /// Requires that `x` broadcasts one way onto `shape`, and does so.
  Tensor broadcastOnto(Tensor x, ArrayRef<Dim> shape, StringRef what);

  /// A tensor, or a number that takes the type of the other operand.
  using Operand = std::variant<Tensor, double>;

  /// Applies a binary pointwise op to operands that broadcast.
  template <typename Op>
  Tensor apply(const Operand &lhs, const Operand &rhs) {
    auto [x, y] = align(lhs, rhs);
    return create<Op>(x, y);
  }
  Tensor add(const Operand &x, const Operand &y) {
    return apply<nn::AddOp>(x, y);
  }
  Tensor sub(const Operand &x, const Operand &y) {
    return apply<nn::SubOp>(x, y);
  }
  Tensor mul(const Operand &x, const Operand &y) {
    return apply<nn::MulOp>(x, y);
  }
  Tensor div(const Operand &x, const Operand &y) {
    return apply<nn::DivOp>(x, y);
  }
  Tensor min(const Operand &x, const Operand &y) {
    return apply<nn::MinOp>(x, y);
  }
  Tensor max(const Operand &x, const Operand &y) {
    return apply<nn::MaxOp>(x, y);
  }
  Tensor less(const Operand &x, const Operand &y) {
    return apply<nn::LessOp>(x, y);
  }
  Tensor lessEqual(const Operand &x, const Operand &y) {
    return apply<nn::LessEqualOp>(x, y);
  }
  Tensor equal(const Operand &x, const Operand &y) {
    return apply<nn::EqualOp>(x, y);
  }
  Tensor both(const Operand &x, const Operand &y) {
    return apply<nn::AndOp>(x, y);
  }
  Tensor either(const Operand &x, const Operand &y) {
    return apply<nn::OrOp>(x, y);
  }
  Tensor clamp(Tensor x, const Operand &low, const Operand &high) {
    return min(max(x, low), high);
  }
  /// True where the integer `x` is in `[0, size)`.
  Tensor isInside(Tensor x, const Dim &size) {
    return both(lessEqual(0.0, x), less(x, scalar(size, x.elementType())));
  }
  Tensor invert(Tensor x) { return create<nn::NotOp>(x); }
  Tensor neg(Tensor x) { return create<nn::NegOp>(x); }
  Tensor abs(Tensor x) { return create<nn::AbsOp>(x); }
  Tensor exp(Tensor x) { return create<nn::ExpOp>(x); }
  Tensor log(Tensor x) { return create<nn::LogOp>(x); }
  Tensor sqrt(Tensor x) { return create<nn::SqrtOp>(x); }
  Tensor floor(Tensor x) { return create<nn::FloorOp>(x); }
  Tensor sum(Tensor x, ArrayRef<int64_t> axes) {
    return reduce(nn::Reduction::Sum, x, axes);
  }
  Tensor bitcast(Tensor x, Type type) {
    return create<nn::BitcastOp>(nn::tensorType(x.shape(), type), x);
  }
  Tensor select(Tensor condition, const Operand &ifTrue,
                const Operand &ifFalse);

  Tensor full(ArrayRef<Dim> shape, Type elementType, double value) override;
  /// `x` rounded to a float type, and then widened.
  Tensor roundTo(Tensor x, Type elementType);
  /// A cast that the model spells out. Two in a row round as they say. Only it
  /// converts from and to strings.
  Tensor castExplicitly(Tensor x, Type elementType);
  /// `x` in the type that its arithmetic is done in.
  Tensor widen(Tensor x) { return cast(x, nn::computeType(x.elementType())); }

  /// Indexes one axis, without checking `indices`.
  Tensor gather(Tensor x, Tensor indices, int64_t axis);

  /// Indexes consecutive axes with `coordinates`, which broadcast together.
  Tensor gather(Tensor x, ArrayRef<Tensor> coordinates, int64_t axis);
  Tensor scatter(Tensor matrix, Tensor rows, Tensor updates,
                 std::optional<nn::Reduction> kind = {}) {
    return create<nn::ScatterOp>(
        matrix, rows, updates,
        kind ? nn::ReductionAttr::get(getContext(), *kind) : nullptr);
  }
  Tensor flatten(Tensor x) { return reshape(x, x.numElements()); }
  /// `x` with three axes: all before `axis`, that one, and all after it.
  Tensor around(Tensor x, int64_t axis);
  Tensor insertAxis(Tensor x, int64_t axis);
  /// Takes one position on an axis, and leaves the axis out.
  Tensor pick(Tensor x, int64_t axis, const Dim &position);
  Tensor reverse(Tensor x, int64_t axis) {
    return slice(x, axis, x.size(axis) - 1, x.size(axis), -1);
  }
  /// Each position on one axis of `shape`, in a shape that broadcasts onto it.
  Tensor positions(ArrayRef<Dim> shape, int64_t axis) {
    return alongAxis(iota(shape[axis]), axis, std::ssize(shape));
  }

  Type stringType() const { return nn::stringType(getContext()); }
  /// A constant with these row-major elements. Refuses any that is not UTF-8.
  Tensor strings(ArrayRef<StringRef> elements, ArrayRef<Dim> shape);
  /// The elements of a tensor of strings, if they are known at compile time.
  std::optional<SmallVector<StringRef>> readStrings(Tensor x);
  /// The `i32` numbers of strings. One that is no constant of the model has a
  /// greater number than all that are. They must not show in a result.
  Tensor numbersOf(Tensor strings) { return bitcast(strings, int32Type()); }
  ConstantStrings constantStrings;

  /// A constant that can be used anywhere in the function whose body is given.
  Tensor globalConstant(Block &body, TypedAttr value);
  /// A new symbol with the bits of an `nn.bind_key`.
  Dim bindKey(uint64_t stream, bool hasOwnSeed);
  std::string newSymbol() { return "v" + std::to_string(boundSymbols++); }
  OpBuilder &ops() { return builder; }
  /// A block for the body of control flow, which may never be used.
  Block &draft() { return *drafts.emplace_back(std::make_unique<Block>()); }
  /// Runs `build` with new ops going into `block`, where `assumption` holds.
  /// The block's checks and symbols do not hold after it, but do when it is
  /// filled further.
  void fill(Block &block, const Dim &assumption, function_ref<void()> build);
  /// Notes that the block that is being filled is a loop's body.
  void enterLoop(const Dim &step) { scope.steps.push_back(step); }
  /// The iteration of each loop around the next op.
  ArrayRef<Dim> loopSteps() const { return scope.steps; }
  void adopt(Region &region, Block &draft);
  /// Makes the drafts that were not adopted stop using other values.
  void discardDrafts();

protected:
  Tensor finish(Operation *op) override;

private:
  /// The part of `finish` that folds.
  Tensor fold(Operation *op);
  /// These are in `HalfPrecision.cpp`.
  Tensor finishHalves(Operation *op);
  Tensor finishHalfCast(nn::CastOp op);
  Tensor repeatInFloats(Operation *op);

  /// In `Strings.cpp`: gives what stands for an op on strings, unless that is
  /// the op itself. Refuses one that would compute with their numbers.
  Tensor finishStrings(Operation *op);
  Tensor spellNumbers(Tensor x);
  Tensor parseNumbers(Tensor x, Type elementType);

  std::pair<Tensor, Tensor> align(const Operand &lhs, const Operand &rhs);
  Dim bind(Tensor scalar);
  /// A symbol for `size`, which is the same one each time.
  Dim bindOnce(const Dim &size);
  Shape bindElements(Tensor x);
  DenseElementsAttr evaluate(Tensor x);

  nn::ConstantValues constants;
  DenseMap<Value, DenseElementsAttr> evaluated;
  /// For f16 and bf16 values, the f32 values that they are rounded from.
  DenseMap<Value, Tensor> unrounded;
  DenseSet<Value> explicitCasts;
  /// What is known where the next op goes.
  struct Scope {
    std::set<Dim, nn::DimOrder> established;
    std::map<Dim, Dim, nn::DimOrder> abbreviations;
    DenseMap<Value, Shape> reads;
    Shape steps;
  } scope;
  std::map<Block *, Scope> draftScopes;
  int64_t boundSymbols = 0, opBudget;
  /// They outlive the import, since `constants` may hold their values.
  std::list<std::unique_ptr<Block>> drafts;
};

} // namespace oc::frontend
