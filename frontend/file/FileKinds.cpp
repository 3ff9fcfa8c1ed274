#include "frontend/file/FileKinds.h"

#include "frontend/Limits.h"
#include "frontend/Refusal.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"
#include "onnx/onnx_pb.h"

#include <fstream>

namespace oc::frontend {

void forEachWholeField(StringRef message, int number,
                       function_ref<void(StringRef, StringRef)> visit) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream stream(
      message.bytes_begin(), static_cast<int>(message.size()));
  for (int start = 0; uint32_t tag = stream.ReadTag();
       start = stream.CurrentPosition()) {
    int length = 0;
    if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&stream, tag))
        return;
    } else if (stream.ReadVarintSizeAsInt(&length) && stream.Skip(length)) {
      visit(message.substr(stream.CurrentPosition() - length, length),
            message.slice(start, stream.CurrentPosition()));
    } else {
      return;
    }
  }
}

void forEachField(StringRef message, int number,
                  function_ref<void(StringRef)> visit) {
  forEachWholeField(message, number,
                    [&](StringRef payload, StringRef) { visit(payload); });
}

static void countNodes(StringRef owner, int field, int64_t depth,
                       int64_t &nodes) {
  if (depth > maxGraphDepth)
    refuse("graphs are nested more than {0} deep", maxGraphDepth);
  forEachField(owner, field, [&](StringRef node) {
    if (++nodes > maxNodes)
      refuse("the model has more than {0} nodes", maxNodes);
    forEachField(
        node, onnx::NodeProto::kAttributeFieldNumber, [&](StringRef attribute) {
          forEachField(attribute, onnx::AttributeProto::kGFieldNumber,
                       [&](StringRef graph) {
                         countNodes(graph, onnx::GraphProto::kNodeFieldNumber,
                                    depth + 1, nodes);
                       });
        });
  });
}

void checkBinaryLimits(StringRef model) {
  int64_t nodes = 0;
  forEachField(
      model, onnx::ModelProto::kGraphFieldNumber, [&](StringRef graph) {
        countNodes(graph, onnx::GraphProto::kNodeFieldNumber, 0, nodes);
      });
  forEachField(
      model, onnx::ModelProto::kFunctionsFieldNumber, [&](StringRef function) {
        countNodes(function, onnx::FunctionProto::kNodeFieldNumber, 0, nodes);
      });
}

constexpr StringLiteral lfsMark = "version https://git-lfs";

void checkDataFile(StringRef path) {
  std::string start(lfsMark.size(), '\0');
  std::ifstream(path.str()).read(start.data(), std::ssize(start));
  if (start == lfsMark)
    refuse("'{0}' is a Git LFS pointer; `git lfs pull` fetches the data", path);
}

void refuseKnownKind(StringRef contents) {
  struct Kind {
    size_t offset;
    StringLiteral mark, advice;
  };
  static constexpr Kind kinds[] = {
      {0, lfsMark, "a Git LFS pointer; `git lfs pull` fetches the model"},
      {0, "PK\3\4",
       "a zip archive, such as a PyTorch checkpoint; export the model to ONNX"},
      {0, "\x80\2",
       "a Python pickle, such as a PyTorch checkpoint; export the model to "
       "ONNX"},
      {0, "\x80\4", "a Python pickle; export the model to ONNX"},
      {8, "{\"", "a safetensors file, which has weights but no graph"},
      {0, "GGUF", "a GGUF file"},
      {4, "TFL3", "a TensorFlow Lite model"},
      {4, "ORTM",
       "in ONNX Runtime's own format; use the .onnx that it was made from"},
      {0, "\x1f\x8b", "compressed by gzip"},
      {0, "\177ELF", "a library or a program"}};
  StringRef start = contents.take_front(512).trim();
  if (start.empty())
    refuse("the file is empty");
  for (const Kind &kind : kinds)
    if (contents.substr(kind.offset).starts_with(kind.mark))
      refuse("this is not an ONNX model: it is {0}", kind.advice);
  if (start.contains_insensitive("<!doctype html") ||
      start.contains_insensitive("<html"))
    refuse("this is not an ONNX model: it is a web page, so the download may "
           "have failed");
}

} // namespace oc::frontend
