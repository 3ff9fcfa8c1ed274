// What lasts from one call to the next in C: states, and outputs that come
// back.

#include "test/unit/TextModel.h"

#include <array>

namespace {

using namespace onnx_compile;
using Numbers = std::vector<float>;

constexpr const char *history = R"(
  g (float[batch, 1] x, float[batch, past] old) => (sums, all) {
    all = Concat<axis = 1>(old, x)
    sums = Einsum<equation = "bt->b">(all)
  })";

CompileOptions keepingHistory() {
  CompileOptions options;
  options.states = {"all=old"};
  return options;
}

Numbers elementsOf(const OcOutput &output) {
  const auto *data = static_cast<const float *>(output.tensor.data);
  size_t count = output.size / sizeof(float);
  return {data, data + count};
}

Numbers sumsAfter(Session &session, const Numbers &x) {
  int64_t shape[] = {std::ssize(x), 1};
  OcTensor input{OC_FLOAT32, 2, shape, nullptr, x.data()};
  return elementsOf(session.run({&input, 1})[0]);
}

OcStatus statusOf(const auto &action) {
  try {
    action();
    return OC_OK;
  } catch (const RunError &error) {
    return error.status;
  }
}

TEST(State, GrowsRewindsAndReorders) {
  Model model = jitText(history, keepingHistory());
  ASSERT_EQ(model.states().size(), 1U);
  EXPECT_STREQ(model.states()[0].name, "old");
  EXPECT_STREQ(model.states()[0].dims[1].symbol, "past");
  Session session(model);
  sumsAfter(session, {1, 2});
  EXPECT_EQ(sumsAfter(session, {10, 20}), (Numbers{11, 22}));
  session.rewindState(1);
  session.reorderState(std::array<int64_t, 3>{1, 1, 0});
  EXPECT_EQ(sumsAfter(session, {100, 200, 300}), (Numbers{102, 202, 301}));
  EXPECT_EQ(session.stateLength(), 2);
  session.resetState();
  EXPECT_EQ(sumsAfter(session, {5}), Numbers{5});
}

TEST(State, StaysWhereItIsUpToItsCapacity) {
  Session session(jitText(history, keepingHistory()), {.state_capacity = 200});
  sumsAfter(session, {1, 2});
  const void *place = session.getState(0).data;
  while (session.stateLength() < 200)
    sumsAfter(session, {1, 2});
  EXPECT_EQ(session.getState(0).data, place);
  EXPECT_EQ(statusOf([&] { sumsAfter(session, {1, 2}); }), OC_STATE_FULL);
  session.rewindState(199);
  EXPECT_EQ(sumsAfter(session, {0, 0}), (Numbers{199, 398}));
}

TEST(State, CanBeSetFromAViewOfItself) {
  Session session(jitText(history, keepingHistory()));
  for (float x : {1.0F, 2.0F, 4.0F})
    sumsAfter(session, {x, -x});
  OcTensor view = session.getState(0);
  int64_t shape[] = {2, 2};
  view.shape = shape;
  view.data = static_cast<const float *>(view.data) + 1;
  session.setState(0, view);
  EXPECT_EQ(sumsAfter(session, {0, 0}), (Numbers{6, -6}));
  EXPECT_EQ(statusOf([&] { session.getState(1); }), OC_INVALID_ARGUMENT);
  EXPECT_EQ(oc_rewind_state(nullptr, 0), OC_INVALID_ARGUMENT);
}

TEST(State, OutlastsACallThatIsCancelledAfterItsRowsAreWritten) {
  OcCancellation cancellation{};
  OcOptions options{.user = &cancellation};
  options.observe = [](void *user, const OcKernelRun *run) {
    if (std::string_view(run->kernel).starts_with("append"))
      oc_cancel(static_cast<OcCancellation *>(user));
  };
  Session session(jitText(history, keepingHistory()), options);
  sumsAfter(session, {1});
  oc_reset_cancellation(&cancellation);
  int64_t shape[] = {1, 1};
  float x = 7;
  OcTensor input{OC_FLOAT32, 2, shape, nullptr, &x};
  EXPECT_EQ(statusOf([&] { session.run({&input, 1}, &cancellation); }),
            OC_CANCELLED);
  EXPECT_EQ(sumsAfter(session, {2}), Numbers{3});
}

TEST(Outputs, ThatComeBackAsInputsTakeTurnsInTwoBlocks) {
  Session session(jitText(history));
  Numbers first(4000, 1);
  int64_t one[] = {1, 1}, many[] = {1, 4000};
  OcTensor inputs[] = {{OC_FLOAT32, 2, one, nullptr, first.data()},
                       {OC_FLOAT32, 2, many, nullptr, first.data()}};
  std::vector<const void *> places;
  for (int step = 1; step < 200; ++step) {
    std::span<const OcOutput> outputs = session.run(inputs);
    ASSERT_EQ(elementsOf(outputs[0]), Numbers{float(4000 + step)});
    inputs[1] = outputs[1].tensor;
    places.push_back(inputs[1].data);
  }
  for (size_t step = 40; step < places.size(); ++step) {
    ASSERT_NE(places[step], places[step - 1]);
    ASSERT_EQ(places[step], places[step - 2]);
  }
}

TEST(Outputs, MayHaveToKeepTheirShapes) {
  Session session(jitText("g (float[a, b] x) => (y) { y = Transpose(x) }"),
                  {.checks_buffers = 1});
  Numbers memory{1, 2, 3, 4, 5, 6};
  int64_t wide[] = {2, 3}, tall[] = {3, 2};
  OcTensor input{OC_FLOAT32, 2, wide, nullptr, memory.data()};
  OcOutput output{memory.data(), 6 * sizeof(float), {OC_FLOAT32, 2, tall}};
  session.run({&input, 1}, {&output, 1});
  EXPECT_EQ(memory, (Numbers{1, 4, 2, 5, 3, 6}));
  // The output now has the context's copy of that shape.
  input.shape = tall;
  EXPECT_EQ(statusOf([&] { session.run({&input, 1}, {&output, 1}); }),
            OC_INVALID_ARGUMENT);
  EXPECT_EQ(memory, (Numbers{1, 4, 2, 5, 3, 6}));
}

} // namespace
