// Encodes a message in protobuf's wire format.

#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace oc::provider {

/// A repeated field is added once for each element.
class Message {
public:
  Message &add(int field, std::integral auto number) {
    addTag(field, Varint);
    addVarint(uint64_t(number));
    return *this;
  }
  Message &add(int field, float number) {
    addTag(field, Fixed32);
    bytes.append(reinterpret_cast<const char *>(&number), sizeof number);
    return *this;
  }
  Message &add(int field, std::string_view text) {
    addTag(field, Delimited);
    addVarint(text.size());
    bytes += text;
    return *this;
  }
  Message &add(int field, const Message &nested) {
    return add(field, nested.bytes);
  }

  std::string bytes;

private:
  enum WireType : uint8_t { Varint = 0, Delimited = 2, Fixed32 = 5 };

  void addTag(int field, WireType type) { addVarint(field << 3 | type); }
  void addVarint(uint64_t number) {
    for (; number >= 0x80; number >>= 7)
      bytes += char(number | 0x80);
    bytes += char(number);
  }
};

} // namespace oc::provider
