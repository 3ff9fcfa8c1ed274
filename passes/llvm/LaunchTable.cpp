#include "passes/llvm/LaunchTable.h"

#include "dialects/nn/Queries.h"
#include "runtime/launch_table.h"

#include "mlir/IR/Matchers.h"

namespace oc {

constexpr StringLiteral tableName = "launches", textsName = "launch_texts";

static bool fitsTerm(int64_t addend) {
  return llvm::isInt<64 - OC_TERM_SLOT_BITS>(addend);
}

static int64_t makeTerm(int64_t slot, int64_t addend) {
  return (addend << OC_TERM_SLOT_BITS) | slot;
}

static std::optional<int64_t> matchAddend(Value value) {
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)) &&
      fitsTerm(constant.getSExtValue()))
    return constant.getSExtValue();
  return std::nullopt;
}

LaunchTable::LaunchTable(func::FuncOp entry, SymbolTable &symbols)
    : WordBuilder(entry), entry(entry), symbols(symbols) {
  zero = number(0);
  frame = LLVM::AllocaOp::create(*this, pointer, word, zero);
}

Value LaunchTable::addressOf(StringRef global) {
  Value &address = addresses[global];
  if (address)
    return address;
  setInsertionPoint(entry.front().getTerminator());
  auto kernel = symbols.lookup<func::FuncOp>(global);
  if (!kernel)
    return address = LLVM::AddressOfOp::create(*this, pointer, global);
  Value function =
      func::ConstantOp::create(*this, kernel.getFunctionType(), global);
  return address = UnrealizedConversionCastOp::create(*this, pointer, function)
                       .getResult(0);
}

int64_t LaunchTable::slotOf(Value value) {
  auto [known, isNew] = slots.try_emplace(value, slots.size());
  if (isNew) {
    setInsertionPointAfterValue(value == zero ? frame : value);
    Value bits = value.getType() == pointer
                     ? LLVM::PtrToIntOp::create(*this, word, value)
                     : lowered(value);
    LLVM::StoreOp::create(*this, bits, wordAt(frame, known->second));
  }
  return known->second;
}

int64_t LaunchTable::constantTerm(int64_t value) {
  return makeTerm(slotOf(zero), value);
}

int64_t LaunchTable::valueTerm(Value value) {
  if (std::optional<int64_t> constant = matchAddend(value))
    return constantTerm(*constant);
  if (auto sum = value.getDefiningOp<LLVM::GEPOp>())
    if (auto global = sum.getBase().getDefiningOp<LLVM::AddressOfOp>())
      if (auto offset = matchAddend(sum.getDynamicIndices().front()))
        return makeTerm(slotOf(addressOf(global.getGlobalName())), *offset);
  return makeTerm(slotOf(value), 0);
}

int64_t LaunchTable::textTerm(StringRef text) {
  auto [known, isNew] = textOffsets.try_emplace(text, texts.size());
  if (isNew)
    texts += text.str() + '\0';
  return makeTerm(slotOf(addressOf(textsName)), known->second);
}

size_t LaunchTable::countWords(rt::LaunchOp launch) {
  return launch.getBuffers().size() + launch.getSizes().size() +
         launch.getWritten().size();
}

Value LaunchTable::add(rt::LaunchOp launch) {
  setLoc(launch.getLoc());
  launches.push_back(launch);
  Value table = addressOf(tableName);
  setInsertionPoint(launch);
  Value row = wordAt(table, termCount);
  termCount += OC_ROW_WORDS + countWords(launch);
  return row;
}

void LaunchTable::writeRow(rt::LaunchOp launch) {
  setLoc(launch.getLoc());
  size_t start = terms.size();
  int64_t results = llvm::size(launch.getWritten());
  terms.resize(start + OC_ROW_WORDS);
  auto row = MutableArrayRef(terms).drop_front(start);
  row[OC_ROW_KERNEL] = valueTerm(addressOf(launch.getKernel()));
  row[OC_ROW_TASKS] = valueTerm(launch.getTasks());
  row[OC_ROW_WORK] = valueTerm(launch.getWork());
  row[OC_ROW_SCRATCH] = valueTerm(launch.getScratch());
  row[OC_ROW_FIRST_RESULT] =
      constantTerm(llvm::size(launch.getBuffers()) - results);
  row[OC_ROW_RESULTS] = constantTerm(results);
  row[OC_ROW_KEPT_BYTES] =
      launch.getKept() ? valueTerm(launch.getKept()) : constantTerm(-1);
  row[OC_ROW_CULPRIT] = textTerm(nn::describeNode(launch.getLoc()));
  row[OC_ROW_NAME] = textTerm(launch.getKernel());
  row[OC_ROW_NODES] = textTerm(launch.getNodes());
  row[OC_ROW_OPERATIONS] = valueTerm(launch.getOperations());
  row[OC_ROW_BYTE_OPERATIONS] = valueTerm(launch.getByteOperations());
  row[OC_ROW_DATA_BYTES] = valueTerm(launch.getDataBytes());
  row[OC_ROW_WEIGHT_BYTES] = valueTerm(launch.getWeightBytes());
  row[OC_ROW_WORD_COUNT] = constantTerm(int64_t(countWords(launch)));
  for (Value value : llvm::concat<Value>(launch.getBuffers(), launch.getSizes(),
                                         launch.getWritten()))
    terms.push_back(valueTerm(value));
}

LogicalResult LaunchTable::finish() {
  for (rt::LaunchOp launch : launches) {
    writeRow(launch);
    launch.erase();
  }
  if (slots.size() >> OC_TERM_SLOT_BITS)
    return entry.emitError("the model has too many tensors and sizes");
  setLoc(entry.getLoc());
  setInsertionPoint(frame);
  frame.getArraySizeMutable().set(number(slots.size()));
  if (terms.empty())
    return success();
  clearInsertionPoint();
  auto define = [&](StringRef name, Type element, size_t size,
                    Attribute contents) {
    symbols.insert(LLVM::GlobalOp::create(
        *this, LLVM::LLVMArrayType::get(element, size), /*isConstant=*/true,
        LLVM::Linkage::Private, name, contents));
  };
  define(tableName, word, terms.size(), getI64TensorAttr(terms));
  define(textsName, getI8Type(), texts.size(), getStringAttr(texts));
  return success();
}

} // namespace oc
