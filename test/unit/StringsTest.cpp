// Who owns the strings of a call, and how long they last.

#include "test/unit/TextModel.h"

#include <array>

namespace {

using namespace onnx_compile;
using Texts = std::vector<std::string>;

Texts textsOf(const OcOutput &output) {
  Texts texts;
  for (const OcString &text :
       std::span(static_cast<const OcString *>(output.tensor.data),
                 output.size / sizeof(OcString))) {
    EXPECT_EQ(text.data[text.size], '\0');
    texts.emplace_back(text.data, text.size);
  }
  return texts;
}

/// Gives its strings in reverse, and then one of its own.
Model reversing() {
  return jitText(R"(g (string[n] x) => (y)
      <int64[1] last = {-1}, int64[1] end = {-999}, int64[1] axis = {0},
       string[1] own = {"own"}> {
    back = Slice(x, last, end, axis, last)
    y = Concat<axis = 0>(back, own)
  })");
}

OcStatus statusOf(Session &session, const OcTensor &input, OcOutput &output,
                  const std::string &message) {
  try {
    session.run({&input, 1}, {&output, 1});
  } catch (const RunError &error) {
    EXPECT_EQ(error.what(), message);
    return error.status;
  }
  return OC_OK;
}

TEST(Strings, OutputsOutliveTheInputsAndCanBeGivenBack) {
  Session session(reversing());
  std::string line = "one two";
  std::array<OcString, 3> given{{{line.data(), 3}, {}, {&line[4], 3}}};
  int64_t length = 3;
  OcTensor input{OC_STRING, 1, &length, nullptr, given.data()};
  OcOutput output = session.run({&input, 1})[0];
  line.assign(line.size(), '?');
  Texts expected{"two", "", "one", "own"};
  for (int call = 0; call < 3; ++call) {
    ASSERT_EQ(textsOf(output), expected);
    input = output.tensor;
    output = session.run({&input, 1})[0];
    std::ranges::reverse(expected);
    expected.emplace_back("own");
  }
}

TEST(Strings, ABufferHoldsTheElementsAndMayHoldTheInput) {
  Session session(reversing());
  std::array<OcString, 5> buffer{{{"first", 5}, {"b", 1}}};
  int64_t length = 2;
  OcTensor input{OC_STRING, 1, &length, nullptr, buffer.data()};
  OcOutput output{buffer.data(), 3 * sizeof(OcString)};
  ASSERT_EQ(statusOf(session, input, output, ""), OC_OK);
  length = 3;
  EXPECT_EQ(statusOf(session, input, output,
                     "output 'y' takes 64 bytes, but its buffer has 48"),
            OC_BUFFER_TOO_SMALL);
  // The failure has left the texts of the last outputs whole.
  output.capacity = output.size;
  ASSERT_EQ(statusOf(session, input, output, ""), OC_OK);
  EXPECT_EQ(textsOf(output), (Texts{"own", "first", "b", "own"}));
}

TEST(Strings, StridesCountElements) {
  Session session(reversing());
  std::array<OcString, 3> given{{{"a", 1}, {nullptr, 9}, {"c", 1}}};
  int64_t length = 2, stride = -2;
  OcTensor input{OC_STRING, 1, &length, &stride, &given[2]};
  OcOutput output{};
  ASSERT_EQ(statusOf(session, input, output, ""), OC_OK);
  EXPECT_EQ(textsOf(output), (Texts{"a", "c", "own"}));
  stride = -1;
  EXPECT_EQ(statusOf(session, input, output,
                     "element [1] of input 'x' has the size 9, but no data"),
            OC_INVALID_ARGUMENT);
}

TEST(Strings, ReadingThemCanBeCancelled) {
  Session session(jitText("g (string[n] x) => (y) { y = Shape(x) }"),
                  {.poll = [](void *) { return 1; }});
  std::string text(1 << 20, 'x');
  OcString each{text.data(), text.size()};
  int64_t length = 1 << 20, stride = 0;
  OcOutput output{};
  EXPECT_EQ(statusOf(session, {OC_STRING, 1, &length, &stride, &each}, output,
                     "the call was cancelled"),
            OC_CANCELLED);
}

TEST(Maps, AreValuesAndThenKeys) {
  Model model = jitText("g (seq(map(string, float)) x) => (x) {}");
  for (std::span<const OcValueInfo> ports : {model.inputs(), model.outputs()}) {
    ASSERT_EQ(ports.size(), 2);
    EXPECT_EQ(std::tuple(ports[0].form, ports[0].type, ports[0].rank),
              std::tuple(OC_MAP_VALUES, OC_FLOAT32, 2));
    EXPECT_EQ(std::tuple(ports[1].form, ports[1].type, ports[1].rank),
              std::tuple(OC_MAP_KEYS, OC_STRING, 1));
    EXPECT_STREQ(ports[1].name, "x:keys");
  }
  std::array<int64_t, 2> shape{1, 2};
  std::array<float, 2> values{};
  OcString key{"a", 1};
  std::array<OcTensor, 2> inputs{
      {{OC_FLOAT32, 2, shape.data(), nullptr, values.data()},
       {OC_STRING, 1, shape.data(), nullptr, &key}}};
  EXPECT_THROW(Session(model).run(inputs), RunError);
}

} // namespace
