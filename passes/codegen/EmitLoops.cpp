// Replaces the model's function by an entry function, which checks the sizes,
// lays out memory and launches a function for each kernel.
//
// Requires: memory is planned.
// Ensures:  no `nn` op is left; the checks that depend only on the inputs'
//           shapes come before any work; no size overflows unnoticed.

#include "dialects/nn/Queries.h"
#include "dialects/rt/Ops.h"
#include "passes/Passes.h"
#include "passes/codegen/KernelFunctions.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/memory/Arena.h"
#include "passes/schedule/Traffic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

#include <set>

namespace oc {

#define GEN_PASS_DEF_EMITLOOPS
#include "passes/Passes.h.inc"

using namespace nn;
using namespace codegen;

/// `text` as a part of a check's message.
static std::string escapeBraces(StringRef text) {
  std::string escaped;
  for (char c : text)
    escaped.append(c == '{' ? 2 : 1, c);
  return escaped;
}

static std::string prefixFor(Location loc) {
  std::string node = describeNode(loc);
  return node.empty() ? "" : escapeBraces(node) + ": ";
}

static StringAttr nameIn(DictionaryAttr attributes, const Twine &fallback,
                         MLIRContext *context) {
  auto name = attributes ? attributes.getAs<StringAttr>(NNDialect::nameAttrName)
                         : nullptr;
  return name ? name : StringAttr::get(context, fallback);
}

static StringAttr inputName(func::FuncOp model, unsigned number) {
  return nameIn(model.getArgAttrDict(number), "input" + Twine(number),
                model.getContext());
}

static bool usesData(Operation *op) {
  return llvm::any_of(usedSymbols(op),
                      [](const Dim &dim) { return dim.dependsOnData(); });
}

namespace {
class EntryEmitter {
public:
  EntryEmitter(func::FuncOp model, func::FuncOp entry, const Cpu &target,
               bool plain)
      : model(model), code(entry, target, /*lanes=*/1), space(code),
        kernels(model->getParentOfType<ModuleOp>(), target, plain),
        bufferType(rt::BufferType::get(model.getContext())) {
    space.watchOverflow = std::bind_front(&EntryEmitter::watchOverflow, this);
    space.defineUnknown = std::bind_front(&EntryEmitter::reportUnknown, this);
  }

  LogicalResult emit();

private:
  void watchOverflow(Lanes fits);
  void reportUnknown(const Dim &symbol);

  SmallVector<Value> evaluate(ArrayRef<Dim> dims);
  void bindInputs();
  void layOutArena();
  void emitCheck(CheckOp check);
  LogicalResult emitLaunch(KernelOp kernel);
  LogicalResult emitLoop(LoopOp loop);
  LogicalResult emitIf(IfOp op);
  LogicalResult emitOp(Operation *op);
  LogicalResult emitOps(Block &block);
  /// Copies `tensor` into a block, and returns where it ends.
  Lanes store(uint64_t block, Lanes offset, Value tensor);
  /// Makes `tensors` the contents of every other block, from `firstBlock` on.
  void setState(uint64_t firstBlock, ValueRange tensors);
  void bindBlocks(uint64_t firstBlock, ValueRange tensors);
  void defineSymbols(ArrayAttr names, ArrayRef<Lanes> values);

  func::FuncOp model;
  FunctionBuilder code;
  IndexSpace space;
  KernelFunctions kernels;
  Type bufferType;
  /// The context's blocks up to here are taken.
  uint64_t blocks = 0;
  bool hasUnknownSymbol = false;
  DenseMap<Value, Value> buffers;
  DenseMap<uint64_t, Value> arenaSlots;
};
} // namespace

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

SmallVector<Value> EntryEmitter::evaluate(ArrayRef<Dim> dims) {
  return llvm::map_to_vector(
      dims, [&](const Dim &dim) { return space.evaluate(dim).value(); });
}

void EntryEmitter::bindInputs() {
  std::map<Dim, std::string, DimOrder> origins;
  for (BlockArgument input : model.getArguments()) {
    unsigned number = input.getArgNumber();
    buffers[input] = rt::InputOp::create(code, bufferType, number);
    for (auto [axis, size] : llvm::enumerate(shapeOf(input.getType()))) {
      if (size.isConstant())
        continue;
      Lanes given(code, rt::InputSizeOp::create(code, code.getIndexType(),
                                                number, axis));
      std::string place = llvm::formatv("axis {0} of input '{1}'", axis,
                                        escapeBraces(inputName(model, number)));
      if (!space.isDefined(size) && size.asAtom() &&
          size.asAtom()->isSymbol()) {
        space.define(size, given);
        origins[size] = place;
        continue;
      }
      Lanes expected = space.evaluate(size);
      std::string origin =
          origins.contains(size) ? " from " + origins[size] : "";
      rt::CheckOp::create(code, (given == expected).value(),
                          place + " has size {}, but " +
                              escapeBraces(size.str()) + " is {}" + origin,
                          ValueRange{given.value(), expected.value()});
    }
  }
}

void EntryEmitter::layOutArena() {
  model.walk([&](KernelOp kernel) {
    if (kernel.getSlot() && kernel.isReservedLate())
      blocks = std::max(blocks, *kernel.getSlot() + 1);
  });
  auto demands = arenaDemands(model);
  if (demands.empty())
    return;

  auto bytes = [&](const Dim &size) {
    // As an unsigned number, a size that has wrapped wins, and is refused.
    return Lanes(code, space.evaluate(size).value(), /*isUnsigned=*/true);
  };
  SmallVector<Value> sizes;
  SmallVector<Attribute> nodes;
  std::set<Dim, DimOrder> seen;
  Lanes record = bytes(0), culprit = space.evaluate(0);
  for (const auto &[slot, candidates] : demands) {
    Lanes largest = bytes(0);
    for (const auto &[size, loc] : candidates) {
      code.setLoc(loc);
      largest = maximum(bytes(size), largest);
      if (!seen.insert(size).second)
        continue;
      culprit = select(record < bytes(size), nodes.size(), culprit);
      record = maximum(bytes(size), record);
      nodes.push_back(code.getStringAttr(describeNode(loc)));
    }
    sizes.push_back(largest.value());
  }
  auto arena =
      rt::ArenaOp::create(code, SmallVector<Type>(sizes.size(), bufferType),
                          sizes, culprit.value(), code.getArrayAttr(nodes));
  for (auto [slot, buffer] :
       llvm::zip_equal(llvm::make_first_range(demands), arena.getSlots()))
    arenaSlots[slot] = buffer;
}

void EntryEmitter::emitCheck(CheckOp check) {
  Lanes holds = Lanes::of(code, code.getI1Type(), 1);
  for (Value condition : evaluate(check.getConditions().getValues()))
    holds = holds & (Lanes(code, condition) != 0);
  rt::CheckOp::create(code, holds.value(),
                      prefixFor(check.getLoc()) + check.getMessage().str(),
                      evaluate(check.getValues().getValues()));
}

LogicalResult EntryEmitter::emitLaunch(KernelOp kernel) {
  if (!kernel.getSlot() && !kernel.getOutput())
    return kernel.emitOpError("has no place in memory; run nn-plan-memory");
  Dim bytes = byteSize(kernel.getType());
  Value &result = buffers[kernel];
  if (std::optional<uint64_t> output = kernel.getOutput())
    result =
        rt::OutputOp::create(code, bufferType, *output, evaluate(bytes)[0]);
  else if (kernel.isReservedLate())
    result = rt::ReserveOp::create(code, bufferType, *kernel.getSlot(),
                                   evaluate(bytes)[0]);
  else
    result = arenaSlots.at(*kernel.getSlot());

  // A kernel cannot fail, so any overflow in its integers is caught here.
  kernel.walk([&](DimOp op) {
    for (const Dim &element : op.getElements().getValues())
      if (!element.bounds().isBounded())
        space.evaluate(element);
  });
  SmallVector<Value> operands = llvm::map_to_vector(
      kernel.getInputs(), [&](Value input) { return buffers.at(input); });
  operands.push_back(result);
  auto [function, symbols, demands] = kernels.get(kernel);
  SmallVector<Value> needs =
      evaluate({demands.tasks, demands.work, demands.scratchBytes, bytes});
  rt::LaunchOp::create(code, function.getName(), operands, evaluate(symbols),
                       needs[0], needs[1], needs[2], needs[3]);
  Traffic traffic = estimateTraffic(kernel);
  SmallVector<Value> counts =
      evaluate({demands.operations, demands.byteOperations, traffic.data,
                traffic.weights});
  rt::ReportOp::create(code, function.getName(),
                       llvm::join(kernel.getNodeNames(), ", "), counts[0],
                       counts[1], counts[2], counts[3]);
  return success();
}

Lanes EntryEmitter::store(uint64_t block, Lanes offset, Value tensor) {
  Lanes size = space.evaluate(byteSize(tensor.getType()));
  rt::StoreOp::create(code, block, offset.value(), buffers.at(tensor),
                      size.value());
  return offset + size;
}

void EntryEmitter::setState(uint64_t firstBlock, ValueRange tensors) {
  // All are copied before any is replaced, as the new state may read the old.
  for (auto [i, tensor] : llvm::enumerate(tensors))
    store(firstBlock + 2 * i + 1, space.evaluate(0), tensor);
  for (size_t i = 0; i < tensors.size(); ++i)
    rt::SwapOp::create(code, firstBlock + 2 * i + 1);
}

void EntryEmitter::bindBlocks(uint64_t firstBlock, ValueRange tensors) {
  for (auto [i, tensor] : llvm::enumerate(tensors))
    buffers[tensor] = rt::BlockOp::create(code, bufferType, firstBlock + 2 * i);
}

void EntryEmitter::defineSymbols(ArrayAttr names, ArrayRef<Lanes> values) {
  for (auto [name, value] :
       llvm::zip(names.getAsValueRange<StringAttr>(), values))
    space.redefine(Dim::data(name), value);
}

LogicalResult EntryEmitter::emitIf(IfOp op) {
  uint64_t firstBlock = std::exchange(blocks, blocks + 2 * op.getNumResults());
  SmallVector<Lanes> values(op.getSymbols().size(), space.evaluate(0));
  Lanes holds = space.isTrue(op.getCondition().getValues().front());
  LogicalResult status = success();
  for (Region *region : op.getRegions()) {
    code.when(region == &op.getIfTrue() ? holds : ~holds, values, [&] {
      if (failed(status) || failed(status = emitOps(region->front())))
        return;
      auto exit = cast<ExitOp>(region->front().back());
      for (auto [i, tensor] : llvm::enumerate(exit.getTensors()))
        store(firstBlock + 2 * i, space.evaluate(0), tensor);
      for (auto [value, given] :
           llvm::zip(values, exit.getValues().getValues()))
        value = space.evaluate(given);
    });
  }
  defineSymbols(op.getSymbols(), values);
  bindBlocks(firstBlock, op.getResults());
  return status;
}

LogicalResult EntryEmitter::emitLoop(LoopOp loop) {
  auto exit = cast<ExitOp>(loop.getBody()->back());
  size_t stateCount = loop.getInits().size(),
         symbolCount = loop.getSymbols().size();
  uint64_t firstBlock =
      std::exchange(blocks, blocks + 2 * loop.getNumResults());
  setState(firstBlock, loop.getInits());

  // The symbols are carried, and then the length of each further result.
  SmallVector<Lanes> carried;
  for (const Dim &start : loop.getStarts().getValues())
    carried.push_back(space.evaluate(start));
  carried.append(loop.getNumResults() - stateCount, space.evaluate(0));
  auto condition = [&] {
    defineSymbols(loop.getSymbols(), carried);
    return space.isTrue(loop.getCondition().getValues().front());
  };
  LogicalResult status = success();
  code.loopWhile(carried, condition, [&] {
    defineSymbols(loop.getSymbols(), carried);
    bindBlocks(firstBlock, loop.getBody()->getArguments());
    if (failed(status = emitOps(*loop.getBody())))
      return;
    for (size_t i = stateCount; i < loop.getNumResults(); ++i) {
      Lanes &length = carried[symbolCount + i - stateCount];
      length = store(firstBlock + 2 * i, length, exit.getOperand(i));
    }
    setState(firstBlock, exit.getTensors().take_front(stateCount));
    for (auto [value, next] : llvm::zip(carried, exit.getValues().getValues()))
      value = space.evaluate(next);
  });
  defineSymbols(loop.getSymbols(), carried);
  bindBlocks(firstBlock, loop.getResults());
  return status;
}

LogicalResult EntryEmitter::emitOp(Operation *op) {
  if (auto kernel = dyn_cast<KernelOp>(op))
    return emitLaunch(kernel);
  if (auto loop = dyn_cast<LoopOp>(op))
    return emitLoop(loop);
  if (auto branches = dyn_cast<IfOp>(op))
    return emitIf(branches);
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    buffers[constant] =
        rt::WeightOp::create(code, bufferType, constant.getValue());
  } else if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    Value buffer = buffers.at(reshape.getInput());
    buffers[reshape] = buffer;
  } else if (auto bind = dyn_cast<BindDimOp>(op)) {
    space.define(Dim::data(bind.getSymbol()),
                 {code, rt::ReadOp::create(code, code.getIndexType(),
                                           buffers.at(bind.getInput()))});
  } else if (auto key = dyn_cast<BindKeyOp>(op)) {
    space.define(
        Dim::data(key.getSymbol()),
        {code, rt::RandomKeyOp::create(code, code.getIndexType(),
                                       key.getStream(), key.getOwnSeed())});
  } else if (auto check = dyn_cast<CheckOp>(op)) {
    if (usesData(check) || check->getParentOp() != model)
      emitCheck(check);
  } else if (isa<func::ReturnOp>(op)) {
    for (auto [number, type] : llvm::enumerate(op->getOperandTypes()))
      rt::OutputShapeOp::create(code, number, evaluate(shapeOf(type)));
    func::ReturnOp::create(code);
  } else if (!isa<ExitOp>(op)) {
    return op->emitOpError("is outside any kernel; run nn-fuse");
  }
  return success();
}

LogicalResult EntryEmitter::emitOps(Block &block) {
  for (Operation &op : block) {
    code.setLoc(op.getLoc());
    if (failed(emitOp(&op)))
      return failure();
  }
  return success();
}

LogicalResult EntryEmitter::emit() {
  bindInputs();
  for (CheckOp check : model.getOps<CheckOp>()) {
    code.setLoc(check.getLoc());
    if (!usesData(check))
      emitCheck(check);
  }
  code.setLoc(model.getLoc());
  layOutArena();
  return failure(failed(emitOps(model.front())) || hasUnknownSymbol);
}

static void recordSignature(ModuleOp module, func::FuncOp model) {
  Builder builder(module);
  auto describe = [&](DictionaryAttr attributes, const Twine &fallback,
                      Type type) {
    auto form = attributes
                    ? attributes.getAs<IntegerAttr>(NNDialect::formAttrName)
                    : nullptr;
    return builder.getArrayAttr(
        {nameIn(attributes, fallback, module.getContext()), TypeAttr::get(type),
         form ? form : builder.getI64IntegerAttr(0)});
  };
  SmallVector<Attribute> inputs, outputs;
  for (auto [number, type] : llvm::enumerate(model.getArgumentTypes()))
    inputs.push_back(
        describe(model.getArgAttrDict(number), "input" + Twine(number), type));
  for (auto [number, type] : llvm::enumerate(model.getResultTypes()))
    outputs.push_back(describe(model.getResultAttrDict(number),
                               "output" + Twine(number), type));
  module->setAttr(rt::RTDialect::inputsAttrName, builder.getArrayAttr(inputs));
  module->setAttr(rt::RTDialect::outputsAttrName,
                  builder.getArrayAttr(outputs));
}

namespace {
struct EmitLoops : impl::EmitLoopsBase<EmitLoops> {
  using Base::Base;

  LogicalResult run(ModuleOp module) {
    const Cpu *target = Cpu::find(cpu);
    if (!target)
      return emitError(module.getLoc(), "unknown CPU '") << cpu << "'";
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    if (functions.size() != 1 || !functions[0].getBody().hasOneBlock())
      return emitError(module.getLoc(), "expected one function with one block");

    func::FuncOp model = functions[0];
    OpBuilder builder(model);
    auto entry =
        func::FuncOp::create(builder, model.getLoc(), rt::RTDialect::entryName,
                             builder.getFunctionType({}, {}));
    entry.addEntryBlock();
    if (failed(EntryEmitter(model, entry, *target, plain).emit()))
      return failure();
    recordSignature(module, model);
    model.erase();
    module->removeAttr(NNDialect::versionAttrName);
    return success();
  }

  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace oc
