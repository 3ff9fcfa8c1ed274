// Changes one field of a model at a time, so that most results still parse and
// reach the converters.

#include "onnx/defs/schema.h"
#include "onnx/onnx_pb.h"

#include <random>

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

class Mutator {
public:
  Mutator(onnx::ModelProto &model, unsigned seed) : random(seed) {
    collect(model);
  }

  void mutate() {
    auto [message, field] = pick(fields);
    const auto *access = message->GetReflection();
    if (!field->is_repeated())
      return below(10) == 0 ? access->ClearField(message, field)
                            : change(*message, field, -1);
    int size = access->FieldSize(*message, field), position = below(size);
    switch (below(6)) {
    case 0:
      access->SwapElements(message, field, position, size - 1);
      return access->RemoveLast(message, field);
    case 1:
      return access->SwapElements(message, field, position, below(size));
    case 2:
      return change(*message, field, size);
    default:
      return change(*message, field, position);
    }
  }

private:
  int below(size_t limit) { return static_cast<int>(random() % limit); }
  template <typename List>
  typename List::value_type pick(const List &list) {
    return list[below(list.size())];
  }

  void collect(Message &message) {
    const auto *access = message.GetReflection();
    std::vector<const FieldDescriptor *> present;
    access->ListFields(message, &present);
    for (const FieldDescriptor *field : present) {
      bool isMessage = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
      if (field->is_repeated() || !isMessage)
        fields.emplace_back(&message, field);
      if (field->name() == "name" || field->name() == "dim_param")
        names.push_back(access->GetString(message, field));
      for (int i = 0;
           isMessage &&
           i < (field->is_repeated() ? access->FieldSize(message, field) : 1);
           ++i)
        collect(field->is_repeated()
                    ? *access->MutableRepeatedMessage(&message, field, i)
                    : *access->MutableMessage(&message, field));
    }
    if (auto *dim = google::protobuf::DynamicCastMessage<
            onnx::TensorShapeProto::Dimension>(&message))
      fields.emplace_back(dim,
                          dim->GetDescriptor()->FindFieldByName("dim_param"));
  }

  int64_t integer() {
    static constexpr std::array<int64_t, 10> extremes{
        255,       65536,     INT32_MAX, INT32_MIN, 1LL << 32,
        1LL << 40, 1LL << 48, 1LL << 62, INT64_MAX, INT64_MIN};
    return below(4) == 0 ? pick(extremes) : below(2) ? below(8) - 3 : below(28);
  }

  std::string text(const FieldDescriptor *field, std::string old) {
    static const std::vector<onnx::OpSchema> schemas =
        onnx::OpSchemaRegistry::get_all_schemas();
    if (field->name() == "op_type")
      return schemas[below(schemas.size())].Name();
    if (field->name() != "raw_data" || old.size() < sizeof(int64_t))
      return pick(names);
    int64_t value = integer();
    std::memcpy(&old[below(old.size() / sizeof value) * sizeof value], &value,
                sizeof value);
    return old;
  }

  /// `position` is -1 for a single field, and the size of a list to add to it.
  void change(Message &message, const FieldDescriptor *field, int position) {
    static constexpr std::array<float, 8> reals{0,      -1,    0.5,      3,
                                                1e-30F, 1e30F, INFINITY, NAN};
    const auto *access = message.GetReflection();
    bool adds = position >= 0 && position == access->FieldSize(message, field);
#define OC_WRITE(Type, value)                                                  \
  position < 0 ? access->Set##Type(&message, field, value)                     \
  : adds       ? access->Add##Type(&message, field, value)                     \
               : access->SetRepeated##Type(&message, field, position, value)
    switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT64:
      return OC_WRITE(Int64, integer());
    case FieldDescriptor::CPPTYPE_INT32:
      return OC_WRITE(Int32, static_cast<int32_t>(integer()));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return OC_WRITE(Float, pick(reals));
    case FieldDescriptor::CPPTYPE_STRING:
      return OC_WRITE(
          String,
          text(field, position < 0 ? access->GetString(message, field) : ""));
    case FieldDescriptor::CPPTYPE_MESSAGE: {
      const Message &original = access->GetRepeatedMessage(
          message, field, below(access->FieldSize(message, field)));
      return access->AddMessage(&message, field)->CopyFrom(original);
    }
    default:
      return;
    }
#undef OC_WRITE
  }

  std::minstd_rand random;
  std::vector<std::pair<Message *, const FieldDescriptor *>> fields;
  std::vector<std::string> names{"", "n"};
};

} // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 16 == 0 || !model.ParseFromArray(data, static_cast<int>(size)) ||
      model.graph().node().empty())
    return LLVMFuzzerMutate(data, size, maxSize);
  Mutator(model, seed).mutate();
  size_t length = model.ByteSizeLong();
  return length <= maxSize &&
                 model.SerializeToArray(data, static_cast<int>(length))
             ? length
             : size;
}
