// The C interface and the C++ one, on a model that looks up rows and adds them.

#include "onnx_compile/compiler.h"

#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <numeric>
#include <thread>

namespace {

using namespace onnx_compile;
using Floats = std::vector<float>;

class Interface : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "interface-XXXXXX";
    folder = mkdtemp(pattern.data());
    std::ofstream(folder / "model.onnxtxt") << R"(
      <ir_version: 8, opset_import: ["" : 17]>
      lookup (float[rows, 2] x, int64[rows] picks) => (float[rows, 2] y)
      <float[3, 2] table = {10, 20, 30, 40, 50, 60}> {
        [pick] picked = Gather(table, picks)
        y = Add(x, picked)
      })";
    model = jit(folder / "model.onnxtxt");
    ASSERT_EQ(oc_create(model.get(), nullptr, &context), OC_OK);
  }

  void TearDown() override {
    oc_destroy(context);
    std::filesystem::remove_all(folder);
  }

  OcStatus run() { return oc_run(context, inputs, 2, &output, 1); }
  std::string message() { return oc_message(context); }
  static Floats values(const OcOutput &result) {
    const auto *data = static_cast<const float *>(result.tensor.data);
    size_t count = result.size / sizeof(float);
    return {data, data + count};
  }

  std::filesystem::path folder;
  Model model{nullptr};
  OcContext *context = nullptr;
  float x[4] = {1, 2, 3, 4};
  int64_t picks[2] = {2, 0}, shape[2] = {2, 2}, length = 2;
  OcTensor inputs[2] = {{OC_FLOAT32, 2, shape, nullptr, x},
                        {OC_INT64, 1, &length, nullptr, picks}};
  OcOutput output{};
  const Floats sums{51, 62, 13, 24};
};

TEST_F(Interface, DescribesNamesTypesAndShapes) {
  ASSERT_EQ(model.inputs().size(), 2U);
  EXPECT_STREQ(model.inputs()[1].name, "picks");
  EXPECT_EQ(model.inputs()[1].type, OC_INT64);
  const OcValueInfo &y = model.outputs()[0];
  EXPECT_STREQ(y.dims[0].symbol, "rows");
  EXPECT_EQ(y.dims[0].size, -1);
  EXPECT_EQ(y.dims[1].symbol, nullptr);
  EXPECT_EQ(y.dims[1].size, 2);
}

TEST_F(Interface, WritesToTheContextsMemory) {
  ASSERT_EQ(run(), OC_OK);
  EXPECT_EQ(values(output), sums);
  EXPECT_EQ(output.tensor.shape[0], 2);
}

TEST_F(Interface, WritesToTheCallersMemory) {
  Floats mine(4);
  output = {.buffer = mine.data(), .capacity = 15};
  EXPECT_EQ(run(), OC_BUFFER_TOO_SMALL);
  EXPECT_EQ(mine, Floats(4));
  output.capacity = output.size;
  ASSERT_EQ(run(), OC_OK);
  EXPECT_EQ(mine, sums);
}

TEST_F(Interface, TakesItsLastOutputAsAnInput) {
  std::ofstream(folder / "turn.onnxtxt") << R"(
    <ir_version: 8, opset_import: ["" : 17]>
    turn (float[m, n] x) => (float[n, m] y) { y = Transpose(x) })";
  Session session(jit(folder / "turn.onnxtxt"));
  Floats numbers(size_t{40} * 50);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  int64_t sizes[] = {40, 50};
  OcTensor input{OC_FLOAT32, 2, sizes, nullptr, numbers.data()};
  const OcTensor &turned = session.run({&input, 1})[0].tensor;
  const OcOutput &again = session.run({&turned, 1})[0];
  EXPECT_EQ(values(again), numbers);
  EXPECT_EQ(again.tensor.shape[0], 40);
}

TEST_F(Interface, CompilesOverNoModel) {
  std::filesystem::path source = folder / "model.onnxtxt";
  EXPECT_THROW(compile(source, source), Error);
  EXPECT_THROW(compile(source, folder / "model.h"), Error);
  EXPECT_EQ(jit(source).inputs().size(), 2U);
}

TEST_F(Interface, LeavesTheProgramsSignalsAlone) {
  compile(folder / "model.onnxtxt", folder / "other.so");
  for (int number : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
  }
}

TEST_F(Interface, FollowsStrides) {
  int64_t strides[] = {-1, 2};
  inputs[0].strides = strides;
  inputs[0].data = x + 1;
  ASSERT_EQ(run(), OC_OK);
  EXPECT_EQ(values(output), (Floats{52, 64, 11, 23}));
}

TEST_F(Interface, NamesAnInputOfTheWrongType) {
  inputs[0].type = OC_FLOAT64;
  EXPECT_EQ(run(), OC_INVALID_ARGUMENT);
  EXPECT_EQ(message(),
            "input 'x' has type float64, but the model takes float32");
}

TEST_F(Interface, NamesAnInputOfTheWrongShape) {
  inputs[0].rank = 1;
  EXPECT_EQ(run(), OC_INVALID_ARGUMENT);
  EXPECT_EQ(message(),
            "input 'x' has shape [2], but the model takes [rows, 2]");
}

TEST_F(Interface, ChecksSizesThatShareAName) {
  length = 1;
  EXPECT_EQ(run(), OC_MODEL_ERROR);
  EXPECT_EQ(message(),
            "axis 0 of input 'picks' has size 1, but rows is 2 from "
            "axis 0 of input 'x'; if they may differ, rename one with --shape");
}

TEST_F(Interface, StaysUsableAfterAnIndexOutOfRange) {
  picks[1] = 3;
  EXPECT_EQ(run(), OC_MODEL_ERROR);
  EXPECT_EQ(message(), "node 'pick' (Gather): index 3 is out of range for an "
                       "axis of size 3");
  picks[1] = -3;
  ASSERT_EQ(run(), OC_OK);
  EXPECT_EQ(message(), "");
  EXPECT_EQ(values(output), sums);
}

TEST_F(Interface, CountsItsArguments) {
  EXPECT_EQ(oc_run(context, inputs, 1, &output, 1), OC_INVALID_ARGUMENT);
  EXPECT_EQ(oc_run(context, inputs, 2, nullptr, 1), OC_INVALID_ARGUMENT);
}

TEST_F(Interface, CompilesOnSeveralThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (const char *name : {"a.so", "b.so", "c.so"})
    threads.emplace_back([&, name] {
      compile(folder / "model.onnxtxt", folder / name);
      Session session(Model::load(folder / name));
      EXPECT_EQ(values(session.run(inputs)[0]), sums);
    });
}

TEST_F(Interface, ThrowsForAModelThatIsRefused) {
  EXPECT_THROW(jit(folder / "model.onnxtxt", {.dims = {{"columns", 1}}}),
               Error);
  EXPECT_THROW(jit(folder / "missing.onnx"), Error);
}

} // namespace
