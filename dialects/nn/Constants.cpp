#include "dialects/nn/Constants.h"

#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/xxhash.h"

namespace oc::nn {

using llvm::MemoryBuffer;

TypedAttr makeConstant(RankedTensorType type, Bytes elements) {
  ArrayRef<char> data(elements->getBufferStart(), elements->getBufferSize());
  if (data.size() <= maxInlineBytes) {
    if (!type.getElementType().isInteger(1))
      return DenseElementsAttr::getFromRawBuffer(type, data);
    SmallVector<bool> truths(data.begin(), data.end());
    return DenseElementsAttr::get(type, ArrayRef(truths));
  }
  std::string name =
      "blob_" + llvm::utohexstr(llvm::xxh3_64bits(elements->getBuffer()));
  // The deleter owns the buffer, and frees it when it is itself destroyed.
  auto owner = [kept = std::move(elements)](void *, size_t, size_t) {};
  return DenseResourceElementsAttr::get(
      type, name,
      AsmResourceBlob(data, /*dataAlignment=*/1, std::move(owner),
                      /*dataIsMutable=*/false));
}

static bool readsUnsigned(Type element) {
  return element.isUnsignedInteger() || element.isInteger(1);
}

DenseElementsAttr makeUniform(RankedTensorType type, double value) {
  Type element = type.getElementType();
  if (isa<FloatType>(element))
    return DenseElementsAttr::get(type, FloatAttr::get(element, value));
  APSInt integer(element.getIntOrFloatBitWidth(), readsUnsigned(element));
  bool isExact = false;
  APFloat(value).convertToInteger(integer, APFloat::rmTowardZero, &isExact);
  return DenseElementsAttr::get(type, integer);
}

static Bytes readDense(DenseElementsAttr dense) {
  ArrayRef<char> raw = dense.getRawData();
  bool isBool = dense.getElementType().isInteger(1);
  if (!isBool && !dense.isSplat())
    return MemoryBuffer::getMemBuffer(StringRef(raw.data(), raw.size()), "",
                                      /*RequiresNullTerminator=*/false);
  auto bytes = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      dense.size() * byteWidth(dense.getElementType()));
  char *next = bytes->getBufferStart();
  if (isBool)
    llvm::copy(dense.getValues<bool>(), next);
  else
    for (int64_t i = 0; i < dense.size(); ++i)
      next = llvm::copy(raw, next);
  return bytes;
}

static llvm::Expected<Bytes> readBlob(BlobAttr blob) {
  StringRef path = blob.getFile();
  uint64_t size = 0;
  if (std::error_code error = llvm::sys::fs::file_size(path, size))
    return llvm::createFileError(path, error);
  if (blob.getOffset() > size || blob.getLength() > size - blob.getOffset())
    return llvm::createFileError(
        path, llvm::createStringError("the file has " + Twine(size) +
                                      " bytes, too few for " +
                                      Twine(blob.getLength()) + " at offset " +
                                      Twine(blob.getOffset())));
  auto bytes =
      MemoryBuffer::getFileSlice(path, blob.getLength(), blob.getOffset());
  if (!bytes)
    return llvm::createFileError(path, bytes.getError());
  return std::move(*bytes);
}

llvm::Expected<Bytes> readConstant(TypedAttr constant) {
  if (auto dense = dyn_cast<DenseElementsAttr>(constant))
    return readDense(dense);
  if (auto blob = dyn_cast<BlobAttr>(constant))
    return readBlob(blob);
  auto resource = cast<DenseResourceElementsAttr>(constant);
  ArrayRef<char> data = resource.getData();
  if (byteSize(constant.getType()) != std::ssize(data))
    return llvm::createStringError("resource '" +
                                   resource.getRawHandle().getKey() +
                                   "' is missing or has the wrong size");
  return MemoryBuffer::getMemBuffer(StringRef(data.data(), data.size()), "",
                                    /*RequiresNullTerminator=*/false);
}

DenseElementsAttr matchDense(Value tensor) {
  auto constant = tensor.getDefiningOp<ConstantOp>();
  return constant ? dyn_cast<DenseElementsAttr>(constant.getValue()) : nullptr;
}

std::optional<double> matchUniform(Value tensor) {
  DenseElementsAttr dense = matchDense(stripViews(tensor));
  if (!dense || !dense.isSplat() || dense.empty())
    return std::nullopt;
  Type element = dense.getElementType();
  if (isa<FloatType>(element))
    return dense.getSplatValue<FloatAttr>().getValueAsDouble();
  return dense.getSplatValue<APInt>().roundToDouble(
      /*isSigned=*/!readsUnsigned(element));
}

/// True if the op's code calls the C library, whose last bit may differ from
/// one build machine to the next.
static bool usesLibm(Operation *op) {
  return isa<SinOp, CosOp>(op) ||
         (isa<PowOp, AtanOp, ErfOp, GeluOp>(op) &&
          Tensor(op->getResult(0)).elementType().isF64());
}

ConstantValues::ConstantValues(Block &block) {
  for (Operation *op : allOps(block))
    add(op);
}

/// The steps that an op on static shapes takes.
static double estimateWork(Operation *op) {
  auto elements = [](Tensor x) {
    return static_cast<double>(x.type().getNumElements());
  };
  double work = elements(Value(op->getResult(0)));
  if (auto anchor = dyn_cast<AnchorOpInterface>(op))
    work *= static_cast<double>(anchor.getTerms().estimate(1));
  for (Value operand : op->getOperands())
    work = std::max(work, elements(operand));
  return work;
}

void ConstantValues::add(Operation *op) {
  constexpr double freeWork = 1 << 26, workPerWeight = 256;
  // A broadcast may be too large to stand alone, and still meet weights as
  // large.
  auto isFixed = [&](Value value) {
    auto repeated = value.getDefiningOp<BroadcastOp>();
    return contains(value) || (repeated && contains(repeated.getInput()) &&
                               usedSymbols(repeated).empty());
  };
  if (op->getNumResults() != 1 ||
      !isa_and_present<NNDialect>(op->getDialect()) ||
      isa<CallOp, ForestOp, UnpackOp>(op) || op->getNumRegions() != 0 ||
      usesLibm(op) || !llvm::all_of(op->getOperands(), isFixed) ||
      !usedSymbols(op).empty())
    return;
  int64_t weights = 0;
  for (Tensor operand : op->getOperands())
    weights = std::max(weights, operand.getDefiningOp<ConstantOp>() &&
                                        !matchUniform(operand)
                                    ? operand.type().getNumElements()
                                    : values.lookup(operand));
  if (estimateWork(op) <=
      freeWork + workPerWeight * static_cast<double>(weights))
    values[op->getResult(0)] = weights;
}

bool ConstantValues::contains(Value value) const {
  return value.getDefiningOp<ConstantOp>() || values.contains(value);
}

/// The ops that `values` depend on, each after those that it reads.
static SmallVector<Operation *> backwardSlice(ArrayRef<Value> values) {
  SetVector<Operation *> slice;
  SmallVector<Value> stack(values);
  while (!stack.empty()) {
    Operation *op = stack.back().getDefiningOp();
    size_t height = stack.size();
    for (Value operand : op->getOperands())
      if (!slice.contains(operand.getDefiningOp()))
        stack.push_back(operand);
    if (stack.size() == height)
      slice.insert(stack.pop_back_val().getDefiningOp());
  }
  return SmallVector<Operation *>(slice.getArrayRef());
}

/// The type in which the evaluator passes a tensor: strings as their numbers.
static RankedTensorType passedType(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return isStringType(tensor.getElementType())
             ? tensor.clone(IntegerType::get(type.getContext(), 32))
             : tensor;
}

FailureOr<SmallVector<TypedAttr>> evaluateConstants(ArrayRef<Value> values) {
  Location loc = values.front().getLoc();
  const Evaluator &evaluator =
      loc.getContext()->getLoadedDialect<NNDialect>()->evaluator;
  if (!evaluator)
    return emitError(loc, "no evaluator of constants is installed");

  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto builder = OpBuilder::atBlockEnd(module->getBody());
  auto function = func::FuncOp::create(builder, loc, evaluatedFunctionName,
                                       builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);

  auto reinterpret = [&](Value value, Type type) -> Value {
    if (value.getType() == type)
      return value;
    return BitcastOp::create(builder, loc, type, value);
  };

  // Weights become arguments, so that they are read in place.
  IRMapping mapping;
  SmallVector<TypedAttr> arguments;
  for (Operation *op : backwardSlice(values)) {
    auto constant = dyn_cast<ConstantOp>(op);
    if (!constant || isa<DenseElementsAttr>(constant.getValue())) {
      builder.clone(*op, mapping);
      continue;
    }
    arguments.push_back(constant.getValue());
    Type type = constant.getType();
    mapping.map(
        constant.getResult(),
        reinterpret(body->addArgument(passedType(type), op->getLoc()), type));
  }
  auto results = func::ReturnOp::create(
      builder, loc, llvm::map_to_vector(values, [&](Value value) {
        return reinterpret(mapping.lookup(value), passedType(value.getType()));
      }));
  function.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           results.getOperandTypes()));
  FailureOr<SmallVector<TypedAttr>> constants = evaluator(*module, arguments);
  if (failed(constants))
    return failure();
  for (auto [constant, value] : llvm::zip_equal(*constants, values))
    if (constant.getType() != value.getType())
      constant = makeConstant(Tensor(value).type(),
                              llvm::cantFail(readConstant(constant)));
  return constants;
}

} // namespace oc::nn
