#include "dialects/nn/Forest.h"

#include "dialects/nn/ForestTables.h"

#include "llvm/Support/Endian.h"

namespace oc::nn {

constexpr int64_t nodeFields = 5;

double Forest::identity(Reduction kind) {
  return kind == Reduction::Sum   ? 0
         : kind == Reduction::Min ? HUGE_VAL
                                  : -HUGE_VAL;
}

template <typename Stored, typename Number>
static Tensor makeTableOf(TensorBuilder &b, ArrayRef<Number> numbers,
                          Type element, std::optional<int64_t> columns) {
  auto bytes = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      numbers.size() * sizeof(Stored));
  for (auto [i, number] : llvm::enumerate(numbers))
    llvm::support::endian::write(bytes->getBufferStart() + i * sizeof(Stored),
                                 static_cast<Stored>(number),
                                 llvm::endianness::little);
  int64_t count = std::ssize(numbers);
  Shape shape = columns ? Shape{count / *columns, *columns} : Shape{count};
  return b.constant(makeConstant(tensorType(shape, element), std::move(bytes)));
}

Tensor makeTable(TensorBuilder &b, ArrayRef<int64_t> numbers, Type element,
                 std::optional<int64_t> columns) {
  auto *make = element.isInteger(16)   ? makeTableOf<uint16_t, int64_t>
               : element.isInteger(32) ? makeTableOf<uint32_t, int64_t>
                                       : makeTableOf<uint64_t, int64_t>;
  return make(b, numbers, element, columns);
}

Tensor makeTable(TensorBuilder &b, ArrayRef<double> numbers, Type element,
                 int64_t columns) {
  return element.isF32() ? makeTableOf<float>(b, numbers, element, columns)
                         : makeTableOf<double>(b, numbers, element, columns);
}

/// The elements of a constant are of one of the two types.
template <typename Narrow, typename Wide>
static llvm::Expected<std::vector<Wide>> readTable(TypedAttr constant) {
  llvm::Expected<Bytes> bytes = readConstant(constant);
  if (!bytes)
    return bytes.takeError();
  auto type = cast<ShapedType>(constant.getType());
  int64_t size = byteWidth(type.getElementType());
  std::vector<Wide> numbers(type.getNumElements());
  const char *next = (*bytes)->getBufferStart();
  for (Wide &number : numbers) {
    using llvm::support::endian::read;
    number = size == sizeof(Wide)
                 ? read<Wide>(next, llvm::endianness::little)
                 : read<Narrow>(next, llvm::endianness::little);
    next += size;
  }
  return numbers;
}

llvm::Expected<std::vector<double>> readFloats(TypedAttr constant) {
  Type element = cast<ShapedType>(constant.getType()).getElementType();
  if (element.isF32() || element.isF64())
    return readTable<float, double>(constant);
  auto numbers = element.isF16() ? readTable<uint16_t, double>(constant)
                                 : readTable<uint8_t, double>(constant);
  if (numbers && element.isF16())
    for (double &number : *numbers)
      number = APFloat(APFloat::IEEEhalf(), APInt(16, uint64_t(number)))
                   .convertToDouble();
  return numbers;
}

Tensor Forest::build(TensorBuilder &b, Tensor input, Type element) const {
  std::vector<int64_t> fields;
  fields.reserve(nodes.size() * nodeFields);
  for (const Node &node : nodes)
    fields.insert(fields.end(), {node.feature, node.firstBound, node.endBound,
                                 node.children[0], node.children[1]});
  auto list = [&](ArrayRef<int32_t> numbers) {
    return makeTable(b, llvm::to_vector_of<int64_t>(numbers), b.int32Type());
  };
  Tensor tables[] = {
      list(roots), makeTable(b, fields, b.int32Type(), nodeFields),
      makeTable(b, bounds,
                input.elementType().isF64() ? b.int64Type() : b.int32Type()),
      list(starts), makeTable(b, values, element, width)};
  return b.create<ForestOp>(tensorType({input.size(0), targets}, element), kind,
                            input, tables[0], tables[1], tables[2], tables[3],
                            tables[4]);
}

/// What is wrong with the tables, or "".
static StringRef findFault(const Forest &forest, int64_t features) {
  auto isChild = [&](int64_t child, int64_t parent) {
    return child < 0 ? -child <= std::ssize(forest.starts)
                     : parent < child && child < std::ssize(forest.nodes);
  };
  for (auto [number, node] : llvm::enumerate(forest.nodes)) {
    if (node.feature < 0 ||
        node.feature >= std::min(features, forest::maxFeatures))
      return "a feature is not in the input";
    if (node.firstBound < 0 || node.firstBound > node.endBound ||
        node.endBound > std::ssize(forest.bounds) ||
        !llvm::is_sorted(forest.boundsOf(node)))
      return "a node has no increasing run of bounds";
    for (int32_t child : node.children)
      if (!isChild(child, int64_t(number)))
        return "a child is no leaf and no later node";
  }
  if (!llvm::all_of(forest.roots, [&](auto root) { return isChild(root, -1); }))
    return "a root is no leaf and no node";
  for (int64_t start : forest.starts)
    if (start < 0 || start + forest.width > forest.targets)
      return "a leaf's targets are not in the result";
  return "";
}

FailureOr<Forest> Forest::read(ForestOp op) {
  SmallVector<TypedAttr> tables;
  for (Value operand : op->getOperands().drop_front()) {
    auto constant = operand.getDefiningOp<ConstantOp>();
    if (!constant)
      return op.emitOpError("expected its tables to be constants");
    tables.push_back(constant.getValue());
  }
  Forest forest{.kind = op.getKind(),
                .width = op.getValues().getType().getDimSize(1),
                .targets = op.getType().getDimSize(1)};
  std::vector<int64_t> roots, fields, starts;
  auto integers = readTable<int32_t, int64_t>;
  llvm::Error error = llvm::Error::success();
  for (auto [table, numbers] :
       llvm::zip(tables, std::array{&roots, &fields, &forest.bounds, &starts}))
    error = joinErrors(std::move(error), integers(table).moveInto(*numbers));
  error = joinErrors(std::move(error),
                     readFloats(tables.back()).moveInto(forest.values));
  if (error)
    return op.emitError(llvm::toString(std::move(error)));

  forest.roots.assign(roots.begin(), roots.end());
  forest.starts.assign(starts.begin(), starts.end());
  for (size_t i = 0; i < fields.size(); i += nodeFields) {
    auto field = [&](size_t number) { return int32_t(fields[i + number]); };
    forest.nodes.push_back(
        {field(0), field(1), field(2), {field(3), field(4)}});
  }
  StringRef fault =
      findFault(forest, Tensor(op.getInput()).size(1).bounds().high);
  if (!fault.empty())
    return op.emitOpError("has a wrong table: ") << fault;
  return forest;
}

/// The operands after the first are tables, of which `keys` has the input's.
static LogicalResult verifyTables(Operation *op, Reduction kind, Tensor keys,
                                  Tensor values) {
  Tensor input = op->getOperand(0), result = op->getResult(0);
  if (kind == Reduction::Product)
    return op->emitOpError("expected sum, min or max");
  if (input.size(0) != result.size(0) || !result.size(1).isConstant())
    return op->emitOpError("expected a fixed number of targets for each row");
  if (!llvm::all_of(op->getOperands().drop_front(),
                    [](Tensor table) { return table.type().hasStaticShape(); }))
    return op->emitOpError("expected tables of fixed sizes");
  if (int64_t width = values.type().getDimSize(1);
      width < 1 || width > result.type().getDimSize(1))
    return op->emitOpError("expected a leaf to have from one value to one for "
                           "each target");
  if (byteWidth(keys.elementType()) != byteWidth(input.elementType()))
    return op->emitOpError("expected keys as wide as the input's elements");
  return success();
}

LogicalResult ForestOp::verify() {
  if (Tensor(getNodes()).size(1) != nodeFields)
    return emitOpError("expected five numbers for each node");
  if (Tensor(getStarts()).size(0) != Tensor(getValues()).size(0))
    return emitOpError("expected a start for each row of values");
  return verifyTables(*this, getKind(), getBounds(), getValues());
}

LogicalResult PackedForestOp::verify() {
  using namespace forest;
  if (Tensor(getTrees()).size(1) != TreeFields ||
      Tensor(getSteps()).size(1) != StepFields ||
      Tensor(getSearches()).size(1) != SearchFields ||
      Tensor(getSplits()).size(1) != SplitFields)
    return emitOpError("expected the columns that ForestTables.h gives");
  if (byteWidth(getSteps().getType().getElementType()) <
      byteWidth(getInput().getType().getElementType()))
    return emitOpError("expected steps that hold a key");
  if (getCategories() > uint64_t(getColumns().getType().getDimSize(0)))
    return emitOpError("expected no more columns with categories than columns");
  if (getSets() > maxSets || (getSets() != 0 && getLeaves() > maxSets))
    return emitOpError("expected at most ") << maxSets << " sets";
  return verifyTables(*this, getKind(), getCuts(), getValues());
}

} // namespace oc::nn
