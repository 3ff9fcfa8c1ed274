// Replaces the `rt` ops by calls of the functions in `runtime/services.h`, and
// gives kernels the signature by which the runtime calls them.
//
// Requires: control flow is unstructured, so that a failure can return early.
// Ensures:  the entry function takes the context; the module says where each
//           weight lies, and lists the supplied nodes; only a model that passes
//           strings or looks inside them calls `runtime/text`.

#include "dialects/nn/Builtins.h"
#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "dialects/rt/Ops.h"
#include "passes/Passes.h"
#include "passes/llvm/LaunchTable.h"
#include "passes/llvm/Strings.h"
#include "passes/target/Tuning.h"
#include "runtime/text/layout.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace oc {

#define GEN_PASS_DEF_LOWERRUNTIME
#include "passes/Passes.h.inc"

namespace {
class EntryLowering : WordBuilder {
public:
  explicit EntryLowering(func::FuncOp entry)
      : WordBuilder(entry), entry(entry),
        module(entry->getParentOfType<ModuleOp>()), symbols(module) {}

  LogicalResult run();

private:
  LLVM::LLVMFuncOp declare(StringRef name, Type result, TypeRange arguments);
  Value call(StringRef name, Type result, ArrayRef<Value> arguments);
  Value callOrReturn(StringRef name, ArrayRef<Value> arguments,
                     rt::ArenaOp arena = {});
  Value spill(ValueRange values);
  Value text(StringRef message);
  Value weight(TypedAttr constant);
  /// Goes on only if `condition` holds, and returns the block for the other
  /// case: `failure`, or a new one that returns.
  Block *branchUnless(Value condition, Block *failure = nullptr);
  Value isGiven(Value address) {
    return LLVM::ICmpOp::create(*this, LLVM::ICmpPredicate::ne, address, null);
  }
  void callKernel(rt::LaunchOp op);
  void callBuiltin(rt::CallOp op, StringRef name);
  SmallVector<Value> lowerCall(rt::CallOp op);
  SmallVector<Value> lower(Operation *op);
  ArrayRef<Attribute> portsIn(StringRef attribute) {
    auto ports = module->getAttrOfType<ArrayAttr>(attribute);
    return ports ? ports.getValue() : ArrayRef<Attribute>();
  }
  bool usesText(ArrayRef<Operation *> ops);
  LogicalResult enterAndLeaveText();

  func::FuncOp entry;
  ModuleOp module;
  SymbolTable symbols;
  std::optional<LaunchTable> launches;
  Value context, words, null;
  /// It only returns.
  Block *quit = nullptr;
  size_t wordCount = 1;
  llvm::MapVector<Attribute, uint64_t> weightOffsets;
  uint64_t weightBytes = 0;
  llvm::StringMap<LLVM::GlobalOp> messages;
  SmallVector<Attribute> suppliedNodes;
};
} // namespace

/// The type of one of the `[name, type, form]` in `rt.inputs` and the like, or
/// null for an input that is left out.
static ShapedType typeOfPort(Attribute port) {
  return dyn_cast<ShapedType>(
      cast<TypeAttr>(cast<ArrayAttr>(port)[1]).getValue());
}

static bool isStringPort(Attribute port) {
  ShapedType type = typeOfPort(port);
  return type && nn::isStringType(type.getElementType());
}

/// The inputs and then the outputs.
static SmallVector<Attribute> portsOf(rt::CallOp op) {
  return llvm::to_vector(llvm::concat<const Attribute>(
      cast<ArrayAttr>(op.getNode()[4]).getValue(),
      cast<ArrayAttr>(op.getNode()[5]).getValue()));
}

/// The name of the runtime's function, or "" if the program supplies it.
static StringRef findBuiltin(rt::CallOp op) {
  StringRef callee = cast<StringAttr>(op.getNode()[1]);
  return callee.consume_front(nn::builtinPrefix) ? callee : "";
}

LLVM::LLVMFuncOp EntryLowering::declare(StringRef name, Type result,
                                        TypeRange arguments) {
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!callee) {
    OpBuilder detached(getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, module.getLoc(), name,
        LLVM::LLVMFunctionType::get(
            result ? result : LLVM::LLVMVoidType::get(getContext()),
            llvm::to_vector(arguments)));
    symbols.insert(callee);
  }
  return callee;
}

Value EntryLowering::call(StringRef name, Type result,
                          ArrayRef<Value> arguments) {
  SmallVector<Value> operands{context};
  for (Value argument : arguments)
    operands.push_back(lowered(argument));
  return LLVM::CallOp::create(
             *this, declare(name, result, ValueRange(operands).getTypes()),
             operands)
      .getResult();
}

/// Calls a service that gives null when it fails, and then names the node.
Value EntryLowering::callOrReturn(StringRef name, ArrayRef<Value> arguments,
                                  rt::ArenaOp arena) {
  Value result = call(name, pointer, arguments);
  Block *failure = branchUnless(isGiven(result));
  InsertionGuard guard(*this);
  setInsertionPointToStart(failure);
  std::string nodes =
      arena ? llvm::join(arena.getNodes().getAsValueRange<StringAttr>(),
                         StringRef("", 1))
            : nn::describeNode(getLoc());
  call("oc_rt_blame", nullptr,
       {text(nodes), arena ? arena.getLargest() : number(0)});
  return result;
}

Block *EntryLowering::branchUnless(Value condition, Block *failure) {
  // Ops are moved out of the block that is being walked, never the other way,
  // which keeps the whole pass linear.
  Block *rest = getInsertionBlock();
  Block::iterator position = getInsertionPoint();
  Block *before = createBlock(rest);
  rest->replaceAllUsesWith(before);
  for (BlockArgument argument : rest->getArguments())
    argument.replaceAllUsesWith(
        before->addArgument(argument.getType(), argument.getLoc()));
  rest->eraseArguments(0, rest->getNumArguments());
  before->getOperations().splice(before->end(), rest->getOperations(),
                                 rest->begin(), position);
  if (!failure) {
    failure = createBlock(rest);
    func::ReturnOp::create(*this);
  }
  setInsertionPointToEnd(before);
  cf::CondBranchOp::create(*this, condition, rest, failure);
  setInsertionPoint(rest, position);
  return failure;
}

Value EntryLowering::spill(ValueRange values) {
  wordCount = std::max(wordCount, values.size());
  for (auto [position, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(*this, lowered(value), wordAt(words, position));
  return words;
}

Value EntryLowering::text(StringRef message) {
  LLVM::GlobalOp &global = messages[message];
  if (!global) {
    OpBuilder detached(getContext());
    std::string bytes = message.str() + '\0';
    global = LLVM::GlobalOp::create(
        detached, getLoc(), LLVM::LLVMArrayType::get(getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::Private,
        "message_" + std::to_string(messages.size()), getStringAttr(bytes));
    symbols.insert(global);
  }
  return LLVM::AddressOfOp::create(*this, global);
}

Value EntryLowering::weight(TypedAttr constant) {
  auto [place, isNew] = weightOffsets.try_emplace(constant, weightBytes);
  if (isNew)
    weightBytes += llvm::alignTo(nn::byteSize(constant.getType()).getOffset(),
                                 tuning::cacheLineBytes);
  return LLVM::GEPOp::create(
      *this, pointer, getI8Type(),
      LLVM::AddressOfOp::create(*this, pointer, rt::RTDialect::weightsName),
      number(place->second));
}

/// The op's operands are followed by an `OcBuiltinNode`.
void EntryLowering::callBuiltin(rt::CallOp op, StringRef name) {
  ArrayRef<int64_t> parameters;
  if (auto given = cast<DictionaryAttr>(op.getNode()[3])
                       .getAs<DenseI64ArrayAttr>(nn::builtinParameters))
    parameters = given;
  SmallVector<Attribute> ports = portsOf(op);
  SmallVector<Value> all = op.getOperands();
  all.append(
      {LLVM::AddressOfOp::create(
           *this, declare(("oc_builtin_" + name).str(), getI1Type(), pointer)),
       text(name), text(cast<StringAttr>(op.getNode()[0])),
       text(nn::describeNode(getLoc())), number(op.getBuffers().size()),
       number(cast<ArrayAttr>(op.getNode()[5]).size()),
       number(parameters.size())});
  for (int64_t parameter : parameters)
    all.push_back(number(parameter));
  for (Attribute port : ports)
    if (ShapedType type = typeOfPort(port))
      all.append({number(type.getRank()),
                  number(nn::byteWidth(type.getElementType()))});
  callOrReturn("oc_rt_builtin", {wordAt(words, op.getNumOperands()),
                                 number(op.getBlock()), spill(all)});
}

SmallVector<Value> EntryLowering::lowerCall(rt::CallOp op) {
  if (StringRef name = findBuiltin(op); !name.empty()) {
    callBuiltin(op, name);
  } else {
    callOrReturn(llvm::any_of(portsOf(op), isStringPort) ? "oc_rt_text_call"
                                                         : "oc_rt_call",
                 {number(suppliedNodes.size()), number(op.getBlock()),
                  spill(op.getOperands())});
    suppliedNodes.push_back(op.getNode());
  }
  SmallVector<Value> sizes;
  for (size_t position = op.getNumOperands() - op.getNumResults();
       position < op.getNumOperands(); ++position)
    sizes.push_back(
        asIndex(LLVM::LoadOp::create(*this, word, wordAt(words, position))));
  return sizes;
}

SmallVector<Value> EntryLowering::lower(Operation *op) {
  using Values = SmallVector<Value>;
  return TypeSwitch<Operation *, Values>(op)
      .Case([&](rt::InputOp input) -> Values {
        return {call("oc_rt_input", pointer, number(input.getNumber()))};
      })
      .Case([&](rt::InputSizeOp size) -> Values {
        return {
            asIndex(call("oc_rt_input_size", word,
                         {number(size.getNumber()), number(size.getAxis())}))};
      })
      .Case([&](rt::WeightOp constant) -> Values {
        return {weight(constant.getValue())};
      })
      .Case([&](rt::ArenaOp arena) {
        Value base = callOrReturn(
            "oc_rt_arena",
            {spill(arena.getSizes()), number(arena.getNumResults())}, arena);
        Values slots;
        for (size_t slot = 0; slot < arena.getNumResults(); ++slot) {
          Value offset = LLVM::LoadOp::create(*this, word, wordAt(words, slot));
          slots.push_back(
              LLVM::GEPOp::create(*this, pointer, getI8Type(), base, offset));
        }
        return slots;
      })
      .Case([&](rt::ReserveOp reserve) -> Values {
        return {callOrReturn("oc_rt_reserve",
                             {number(reserve.getBlock()), reserve.getSize()})};
      })
      .Case([&](rt::ExtendOp extend) -> Values {
        return {
            callOrReturn("oc_rt_extend", {number(extend.getBlock()),
                                          extend.getKept(), extend.getSize()})};
      })
      .Case([&](rt::CopyOp copy) -> Values {
        call("oc_rt_copy", nullptr,
             {op->getOperand(1), op->getOperand(0), copy.getSize(),
              text(copy.getNodes())});
        return {};
      })
      .Case([&](rt::SwapOp swap) -> Values {
        call("oc_rt_swap", nullptr, number(swap.getBlock()));
        return {};
      })
      .Case([&](rt::BlockOp block) -> Values {
        return {call("oc_rt_block", pointer, number(block.getBlock()))};
      })
      .Case([&](rt::OutputOp output) -> Values {
        ArrayRef<Attribute> ports = portsIn(rt::RTDialect::outputsAttrName);
        bool isText = output.getNumber() < ports.size() &&
                      isStringPort(ports[output.getNumber()]);
        return {callOrReturn(isText ? "oc_rt_text_output" : "oc_rt_output",
                             {number(output.getNumber()), output.getSize()})};
      })
      .Case([&](rt::OutputShapeOp shape) -> Values {
        callOrReturn("oc_rt_output_shape",
                     {number(shape.getNumber()), spill(shape.getSizes())});
        return {};
      })
      .Case([&](rt::SameOp) -> Values {
        Value isSame =
            LLVM::ICmpOp::create(*this, LLVM::ICmpPredicate::eq,
                                 op->getOperand(0), op->getOperand(1));
        return {asIndex(LLVM::ZExtOp::create(*this, word, isSame))};
      })
      .Case([&](rt::ReadOp) -> Values {
        return {asIndex(LLVM::LoadOp::create(*this, word, op->getOperand(0)))};
      })
      .Case([&](rt::RandomKeyOp key) -> Values {
        return {
            asIndex(call("oc_rt_random_key", word,
                         {number(key.getStream()), number(key.getOwnSeed())}))};
      })
      .Case([&](rt::CheckOp check) -> Values {
        Block *failure = branchUnless(check.getCondition());
        setInsertionPointToStart(failure);
        call("oc_rt_fail", nullptr,
             {text(check.getMessage()), spill(check.getValues())});
        return {};
      })
      .Case([&](rt::CallOp supplied) { return lowerCall(supplied); })
      .Case([&](rt::PollOp) -> Values {
        callOrReturn("oc_rt_poll", {});
        return {};
      });
}

void EntryLowering::callKernel(rt::LaunchOp op) {
  wordCount = std::max(wordCount, LaunchTable::countWords(op));
  Value row = launches->add(op);
  branchUnless(isGiven(call("oc_rt_launch", pointer,
                            {row, launches->getFrame(), words})),
               quit);
}

/// Strings that are only moved and compared inside the model need no texts.
bool EntryLowering::usesText(ArrayRef<Operation *> ops) {
  auto needsTexts = [](Operation *op) {
    auto call = dyn_cast<rt::CallOp>(op);
    return call && (!findBuiltin(call).empty() ||
                    llvm::any_of(portsOf(call), isStringPort));
  };
  return llvm::any_of(portsIn(rt::RTDialect::inputsAttrName), isStringPort) ||
         llvm::any_of(portsIn(rt::RTDialect::outputsAttrName), isStringPort) ||
         llvm::any_of(ops, needsTexts);
}

/// No `rt` op is lowered yet, so each return is one of success.
LogicalResult EntryLowering::enterAndLeaveText() {
  TypedAttr constants = packConstantStrings(module);
  if (!constants)
    return failure();
  entry.walk([&](func::ReturnOp success) {
    setInsertionPoint(success);
    call("oc_rt_leave_text", nullptr, {});
  });
  setInsertionPointToStart(entry.front().getNextNode());
  callOrReturn(enterTextName, weight(constants));
  if (auto blocks =
          module->getAttrOfType<IntegerAttr>(rt::RTDialect::blocksAttrName))
    module->setAttr(rt::RTDialect::blocksAttrName,
                    getI64IntegerAttr(blocks.getInt() + OC_TEXT_BLOCKS));
  return success();
}

LogicalResult EntryLowering::run() {
  context = entry.front().addArgument(pointer, getLoc());
  auto array = LLVM::AllocaOp::create(*this, pointer, word, number(1));
  words = array;
  null = LLVM::ZeroOp::create(*this, pointer);
  // The first block, which has the argument, must stay the first.
  Block *first = getInsertionBlock(),
        *rest = first->splitBlock(getInsertionPoint());
  setInsertionPointToEnd(first);
  cf::BranchOp::create(*this, rest);

  SmallVector<Operation *> ops;
  entry.walk([&](Operation *op) {
    if (isa<rt::RTDialect>(op->getDialect()))
      ops.push_back(op);
  });
  if (usesText(ops) && failed(enterAndLeaveText()))
    return failure();
  module->removeAttr(nn::NNDialect::stringsAttrName);
  launches.emplace(entry, symbols);
  quit = createBlock(&entry.getBody(), entry.getBody().end());
  func::ReturnOp::create(*this);
  for (Operation *op : ops) {
    setLoc(op->getLoc());
    setInsertionPoint(op);
    if (auto launch = dyn_cast<rt::LaunchOp>(op)) {
      callKernel(launch);
      continue;
    }
    op->replaceAllUsesWith(lower(op));
    op->erase();
  }
  if (quit->use_empty())
    quit->erase();
  if (failed(launches->finish()))
    return failure();
  setInsertionPoint(array);
  array.getArraySizeMutable().set(number(wordCount));
  entry.setType(getFunctionType(pointer, {}));

  setInsertionPointToEnd(module.getBody());
  LLVM::GlobalOp::create(*this, module.getLoc(),
                         LLVM::LLVMArrayType::get(getI8Type(), 0),
                         /*isConstant=*/true, LLVM::Linkage::External,
                         rt::RTDialect::weightsName, Attribute());
  SmallVector<Attribute> layout;
  for (auto [constant, offset] : weightOffsets)
    layout.push_back(getArrayAttr(
        {getI64IntegerAttr(static_cast<int64_t>(offset)), constant}));
  module->setAttr(rt::RTDialect::weightsAttrName, getArrayAttr(layout));
  if (!suppliedNodes.empty())
    module->setAttr(rt::RTDialect::nodesAttrName, getArrayAttr(suppliedNodes));
  return success();
}

/// Makes `kernel` an `OcKernel`, whose buffers and sizes come in one array.
static LogicalResult packArguments(func::FuncOp kernel) {
  if (kernel.getNumArguments() < 3)
    return kernel.emitError(
        "a kernel must take scratch memory and a range of tasks");
  WordBuilder b(kernel);
  LLVMTypeConverter converter(kernel.getContext());
  Block &body = kernel.front();
  unsigned oldCount = body.getNumArguments(), packedCount = oldCount - 3;
  SmallVector<Type> types{b.pointer, b.pointer, b.word, b.word};
  body.addArguments(types, SmallVector<Location>(types.size(), b.getLoc()));

  for (BlockArgument old : body.getArguments().take_front(oldCount)) {
    unsigned position = old.getArgNumber();
    auto memref = dyn_cast<MemRefType>(old.getType());
    Value raw;
    if (position < packedCount)
      raw =
          LLVM::LoadOp::create(b, memref ? b.pointer : b.word,
                               b.wordAt(body.getArgument(oldCount), position));
    else
      raw = body.getArgument(oldCount + 1 + position - packedCount);
    if (!memref) {
      old.replaceAllUsesWith(b.asIndex(raw));
      continue;
    }
    // Kernels use a memref's address alone.
    auto descriptor =
        MemRefDescriptor::poison(b, b.getLoc(), converter.convertType(memref));
    descriptor.setAlignedPtr(b, b.getLoc(), raw);
    old.replaceAllUsesWith(
        UnrealizedConversionCastOp::create(b, memref, Value(descriptor))
            .getResult(0));
  }
  body.eraseArguments(0, oldCount);
  kernel.setPublic();
  kernel.setType(b.getFunctionType(types, {}));
  return success();
}

namespace {
struct LowerRuntime : impl::LowerRuntimeBase<LowerRuntime> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto entry = module.lookupSymbol<func::FuncOp>(rt::RTDialect::entryName);
    if (!entry || entry.isExternal() || entry.getNumArguments() != 0) {
      emitError(module.getLoc(),
                "there is no entry function; run nn-emit-loops");
      return signalPassFailure();
    }
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      if (function != entry && !function.isExternal() &&
          failed(packArguments(function)))
        return signalPassFailure();
    if (failed(EntryLowering(entry).run()))
      signalPassFailure();
  }
};
} // namespace

} // namespace oc
