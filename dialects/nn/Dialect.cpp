#include "dialects/nn/Dialect.h"

#include "dialects/nn/MemoryPlan.h"
#include "dialects/nn/Ops.h"
#include "dialects/symbolic/DimSyntax.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace oc::nn {

/// The path is made absolute here, so that IR keeps its weights wherever it is
/// printed next.
static ParseResult parsePath(AsmParser &parser, StringAttr &path) {
  Location source = parser.getEncodedSourceLoc(parser.getCurrentLocation());
  std::string written;
  if (parser.parseString(&written))
    return failure();
  SmallString<256> resolved;
  if (auto file = dyn_cast<FileLineColLoc>(source);
      file && llvm::sys::path::is_relative(written))
    resolved = llvm::sys::path::parent_path(file.getFilename());
  llvm::sys::path::append(resolved, written);
  if (std::error_code error = llvm::sys::fs::make_absolute(resolved))
    return parser.emitError(parser.getNameLoc(), error.message());
  path = parser.getBuilder().getStringAttr(resolved);
  return success();
}

static void printPath(AsmPrinter &printer, StringAttr path) { printer << path; }

} // namespace oc::nn

#include "dialects/nn/Dialect.cpp.inc"
#include "dialects/nn/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/nn/Attributes.cpp.inc"

namespace oc::nn {

void NNDialect::initialize() {
  addAttributes<BlobAttr, DimsAttr, PlaceAttr, ScheduleAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/nn/Ops.cpp.inc"
      >();
}

Operation *NNDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                          Type type, Location loc) {
  return ConstantOp::create(builder, loc, type, cast<TypedAttr>(value));
}

/// From the stage `planned` on, a module must have a sound memory plan.
static LogicalResult verifyStage(Operation *op, Attribute value) {
  auto name = dyn_cast<StringAttr>(value);
  std::optional<Stage> stage = name ? symbolizeStage(name) : std::nullopt;
  auto module = dyn_cast<ModuleOp>(op);
  if (!stage || stage > Stage::Scheduled || !module)
    return mlir::emitError(op->getLoc(), "unknown stage ") << value;
  if (stage >= Stage::Planned)
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic() && !function.isExternal() &&
          failed(verifyMemoryPlan(function.front())))
        return failure();
  return success();
}

/// That they differ is checked only once, when they are hashed for the runtime.
static LogicalResult verifyStrings(Operation *op, Attribute value) {
  auto strings = dyn_cast<ArrayAttr>(value);
  if (!isa<ModuleOp>(op) || !strings || strings.empty() ||
      !llvm::all_of(strings, llvm::IsaPred<StringAttr>) ||
      !cast<StringAttr>(strings[0]).empty())
    return mlir::emitError(op->getLoc(),
                           "expected a module's strings to be an "
                           "array that begins with the empty one");
  return success();
}

LogicalResult NNDialect::verifyOperationAttribute(Operation *op,
                                                  NamedAttribute attribute) {
  if (attribute.getName() == metadataAttrName) {
    auto isPair = [](Attribute entry) {
      auto pair = dyn_cast<ArrayAttr>(entry);
      return pair && pair.size() == 2 &&
             llvm::all_of(pair, llvm::IsaPred<StringAttr>);
    };
    auto entries = dyn_cast<ArrayAttr>(attribute.getValue());
    return entries && llvm::all_of(entries, isPair)
               ? success()
               : op->emitError("expected metadata to be pairs of strings");
  }
  if (attribute.getName() == typicalAttrName) {
    auto isSize = [](NamedAttribute entry) {
      auto size = dyn_cast<IntegerAttr>(entry.getValue());
      return size && size.getValue().isStrictlyPositive() &&
             size.getValue().ule(maxAxisSize);
    };
    auto sizes = dyn_cast<DictionaryAttr>(attribute.getValue());
    return sizes && llvm::all_of(sizes, isSize)
               ? success()
               : op->emitError("expected a positive size for each name");
  }
  if (attribute.getName() == stringsAttrName)
    return verifyStrings(op, attribute.getValue());
  if (attribute.getName() == stageAttrName)
    return verifyStage(op, attribute.getValue());
  if (attribute.getName() != versionAttrName)
    return op->emitError("unknown attribute ") << attribute.getName();
  auto version = dyn_cast<IntegerAttr>(attribute.getValue());
  if (!version || version.getValue() != formatVersion)
    return mlir::emitError(op->getLoc(), "the IR has format version ")
           << attribute.getValue() << ", and this compiler reads version "
           << formatVersion;
  return success();
}

Attribute DimsAttr::parse(AsmParser &parser, Type) {
  Shape values;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&] {
        return parseDim(parser, values.emplace_back());
      }))
    return {};
  return get(parser.getContext(), values);
}

void DimsAttr::print(AsmPrinter &printer) const {
  raw_ostream &os = printer.getStream();
  os << '<';
  llvm::interleaveComma(getValues(), os);
  os << '>';
}

LogicalResult
DimsAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                         function_ref<InFlightDiagnostic()> emitError) const {
  size_t dynamic = llvm::count_if(shape, ShapedType::isDynamic);
  if (dynamic == 0 || getValues().size() != dynamic ||
      llvm::any_of(getValues(), std::mem_fn(&Dim::isConstant)))
    return emitError() << "expected one symbolic expression for each '?'";
  return success();
}

} // namespace oc::nn
