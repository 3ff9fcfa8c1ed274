#include "frontend/file/ModelFile.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Dialect.h"
#include "frontend/Refusal.h"
#include "frontend/file/ConstantStrings.h"
#include "frontend/file/FileKinds.h"
#include "frontend/file/TensorDecoding.h"
#include "frontend/file/TextParser.h"

#include "onnx/onnx_pb.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <filesystem>

namespace oc::frontend {

namespace fs = std::filesystem;

/// Parses `bytes` into `message`, but leaves each field of that `number` to
/// `take`. Both return false for bytes that are not valid.
static bool parseAround(google::protobuf::MessageLite &message, StringRef bytes,
                        int number, function_ref<bool(StringRef)> take) {
  const char *next = bytes.begin();
  auto parseUpTo = [&](const char *end) {
    return next == end || message.MergeFromString({next, size_t(end - next)});
  };
  bool isValid = true;
  forEachWholeField(bytes, number, [&](StringRef payload, StringRef whole) {
    isValid = isValid && parseUpTo(whole.begin()) && take(payload);
    next = whole.end();
  });
  return isValid && parseUpTo(bytes.end());
}

void ModelFile::parseBinary(StringRef bytes) {
  if (bytes.size() > INT_MAX)
    refuse(
        "an ONNX file holds at most 2 GiB; save the weights as external data");
  checkBinaryLimits(bytes);
  // Weights stay in the file until they are needed. A pipe cannot be read
  // twice.
  bool canReadAgain = llvm::sys::fs::is_regular_file(path);
  auto parseInitializer = [&](StringRef encoded) {
    onnx::TensorProto *tensor = model->mutable_graph()->add_initializer();
    return parseAround(*tensor, encoded, onnx::TensorProto::kRawDataFieldNumber,
                       [&](StringRef raw) {
                         rawData.erase(tensor);
                         if (canReadAgain && raw.size() > nn::maxInlineBytes)
                           rawData[tensor] = {
                               uint64_t(raw.data() - bytes.data()), raw.size()};
                         else
                           tensor->set_raw_data(raw.str());
                         return true;
                       });
  };
  auto parseGraph = [&](StringRef graph) {
    return parseAround(*model->mutable_graph(), graph,
                       onnx::GraphProto::kInitializerFieldNumber,
                       parseInitializer);
  };
  if (!parseAround(*model, bytes, onnx::ModelProto::kGraphFieldNumber,
                   parseGraph) ||
      !model->has_graph()) {
    refuseKnownKind(bytes);
    if (bytes.take_front(256).contains("ir_version"))
      refuse("this is text; ONNX's own syntax is read from a file that ends in "
             ".onnxtxt");
    // A model starts with its IR version.
    refuse(bytes.front() == '\x08'
               ? "the model is truncated or corrupt"
               : "this is not an ONNX model, or it is corrupt");
  }
}

void ModelFile::parseText(StringRef text) {
  text.consume_front("\xEF\xBB\xBF"); // Windows editors' byte order mark
  if (text.trim().empty())
    refuse("the file is empty");
  if (size_t nul = text.find('\0'); nul != StringRef::npos)
    refuse("this is not ONNX text in UTF-8: byte {0} is zero", nul);
  try {
    parseModelText(text, *model);
  } catch (const Refusal &) {
    refuseKnownKind(text);
    throw;
  }
}

ModelFile::ModelFile(StringRef givenPath, ArrayRef<std::string> dataFolders)
    : path(fs::absolute(givenPath.str()).string()), dataFolders(dataFolders),
      model(std::make_unique<onnx::ModelProto>()) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    refuse("cannot read the model: {0}", file.getError().message());
  StringRef extension = llvm::sys::path::extension(path);
  if (extension.equals_insensitive(".onnxtxt") ||
      extension.equals_insensitive(".onnxtext"))
    parseText((*file)->getBuffer());
  else
    parseBinary((*file)->getBuffer());
}

ModelFile::~ModelFile() = default;

/// A model must not make the compiler copy an arbitrary file into a library.
/// The folder of the model's own target counts too, since a download cache
/// links both the model and its data into one folder of blobs.
std::string ModelFile::resolveExternal(StringRef location) const {
  std::error_code error;
  fs::path folder = fs::path(path).parent_path();
  fs::path data = fs::canonical(folder / location.str(), error);
  if (error)
    refuse("cannot read its external data '{0}': {1}", location,
           error.message());
  dataFiles.insert(folder / location.str());
  SmallVector<fs::path> folders{fs::canonical(folder, error),
                                fs::canonical(path, error).parent_path()};
  for (const std::string &other : dataFolders)
    folders.push_back(fs::canonical(other, error));
  for (const fs::path &allowed : folders)
    if (!allowed.empty() &&
        std::ranges::mismatch(allowed, data).in1 == allowed.end())
      return data.string();
  refuse("its external data '{0}' lies outside the model's folder, in '{1}'; "
         "--data-folder can allow that",
         location, data.parent_path().string());
}

/// Refers to bytes in a file, or reads them if they are few.
static TypedAttr referTo(StringRef file, uint64_t offset, uint64_t length,
                         RankedTensorType type) {
  checkByteCount(type, length);
  MLIRContext *context = type.getContext();
  auto blob = nn::BlobAttr::get(context, type, StringAttr::get(context, file),
                                offset, length);
  // Mapping the bytes shows that they exist, and touches none of them.
  llvm::Expected<nn::Bytes> bytes = nn::readConstant(blob);
  if (!bytes)
    refuse("{0}", llvm::toString(bytes.takeError()));
  if (length > nn::maxInlineBytes && storedBits(type.getElementType()) >= 8)
    return blob;
  return nn::makeConstant(type, spreadElements(std::move(*bytes), type));
}

TypedAttr ModelFile::readExternal(const onnx::TensorProto &tensor,
                                  RankedTensorType type) const {
  StringRef location;
  uint64_t offset = 0, length = 0;
  for (const onnx::StringStringEntryProto &entry : tensor.external_data()) {
    StringRef key = entry.key(), value = entry.value();
    if (key == "location")
      location = value;
    else if ((key == "offset" || key == "length") &&
             value.getAsInteger(10, key == "offset" ? offset : length))
      refuse("its external data has the {0} '{1}'", key, value);
  }
  std::string file = resolveExternal(location);
  if (fs::is_regular_file(file))
    checkDataFile(file);
  // A length of 0 is as good as none, as in ONNX Runtime.
  return referTo(file, offset, length ? length : storedBytes(type), type);
}

TypedAttr ModelFile::readTensor(const onnx::TensorProto &tensor,
                                MLIRContext &context,
                                ConstantStrings &strings) const {
  try {
    RankedTensorType type = typeOf(tensor, context);
    // ONNX has no raw or external form of strings.
    if (nn::isStringType(type.getElementType()))
      return strings.makeConstant(
          type, llvm::to_vector_of<StringRef>(tensor.string_data()));
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
      return readExternal(tensor, type);
    if (auto raw = rawData.find(&tensor); raw != rawData.end())
      return referTo(path, raw->second.offset, raw->second.length, type);
    return nn::makeConstant(type, readElements(tensor, type));
  } catch (const Refusal &refusal) {
    refuse("tensor '{0}': {1}", tensor.name(), refusal.what());
  }
}

TypedAttr ModelFile::readTensor(const onnx::SparseTensorProto &tensor,
                                MLIRContext &context,
                                ConstantStrings &strings) const {
  TypedAttr values = readTensor(tensor.values(), context, strings),
            indices = readTensor(tensor.indices(), context, strings);
  try {
    return densify(values, indices,
                   nn::Shape(tensor.dims().begin(), tensor.dims().end()));
  } catch (const Refusal &refusal) {
    refuse("sparse tensor '{0}': {1}", tensor.values().name(), refusal.what());
  }
}

} // namespace oc::frontend
