// Operators that the program supplies, and their declarations.

#include "test/unit/TextModel.h"

#include <functional>
#include <numeric>

namespace {

using namespace onnx_compile;
using Floats = std::vector<float>;
using Sizes = std::vector<int64_t>;
using Function = std::function<void(OcNodeCall *)>;

Sizes shapeOf(const OcTensor &x) { return {x.shape, x.shape + x.rank}; }

Floats valuesOf(const OcTensor &x) {
  const auto *data = static_cast<const float *>(x.data);
  return {data, data + std::reduce(x.shape, x.shape + x.rank, int64_t(1),
                                   std::multiplies())};
}

void give(OcNodeCall *call, size_t output, const Sizes &shape,
          const Floats &values) {
  if (void *y = oc_allocate_result(call, output, shape.size(), shape.data()))
    std::ranges::copy(values, static_cast<float *>(y));
}

/// Keeps the positive elements of a vector.
void keepPositive(OcNodeCall *call) {
  Floats kept = valuesOf(call->inputs[0]);
  std::erase_if(kept, [](float x) { return x <= 0; });
  give(call, 0, {std::ssize(kept)}, kept);
}

/// A model with one vector as its input, and `function` for "my.Op".
class Supplied {
public:
  Supplied(const std::string &body, const std::string &signature,
           Function given, bool optimize = true)
      : function(std::move(given)),
        session(
            jitText("g (float[n] x) => (y) " + body,
                    {.optimize = optimize, .operators = {"my.Op" + signature}}),
            {.operators = &supplied, .operator_count = 1}) {}

  Floats run(const Floats &x, const OcCancellation *cancellation = nullptr) {
    int64_t length = std::ssize(x);
    OcTensor input{OC_FLOAT32, 1, &length, nullptr, x.data()};
    return valuesOf(session.run({&input, 1}, cancellation)[0].tensor);
  }

  std::string failure(Function next, OcStatus status = OC_OPERATOR_FAILED,
                      const OcCancellation *cancellation = nullptr) {
    function = std::move(next);
    try {
      run({1, 2}, cancellation);
    } catch (const RunError &error) {
      EXPECT_EQ(error.status, status);
      return error.what();
    }
    return "";
  }

  Function function;

private:
  OcOperator supplied{"my.Op",
                      [](void *user, OcNodeCall *call) {
                        (*static_cast<Function *>(user))(call);
                      },
                      &function};
  Session session;
};

TEST(Operator, DecidesSizesInsideControlFlow) {
  for (bool optimize : {true, false}) {
    Supplied model(R"(<int64 two = {2}, float one = {1}, int64 zero = {0}> {
      y = Loop(two, "", x) <body = b (int64 i, bool c, s) => (d, t) {
        d = Identity(c)
        less = Sub(s, one)
        first = Equal(i, zero)
        t = If(first) <then_branch = p () => (u) { u = my.Op(less) },
                       else_branch = q () => (w) { v = my.Op(less)
                                                   w = Concat<axis = 0>(v, s) }>
      }> })",
                   " -> float32[?]", keepPositive, optimize);
    EXPECT_EQ(model.run({3, 1, 2, 5}), (Floats{1, 3, 2, 1, 4}));
    EXPECT_EQ(model.run({0}), Floats());
    EXPECT_EQ(model.run(Floats(1000, 7)).size(), 2000U);
  }
}

TEST(Operator, RunsInEachCallEvenOnConstants) {
  float calls = 0;
  Supplied model(R"(<float[1] w = {5}> {
      a = my.Op(w)
      b = my.Op(w)
      y = Mul(a, b) })",
                 "(x) -> x", [&](OcNodeCall *call) {
                   give(call, 0, {1}, {valuesOf(call->inputs[0])[0] + ++calls});
                 });
  EXPECT_EQ(model.run({}), Floats{6 * 7});
  EXPECT_EQ(model.run({}), Floats{8 * 9});
}

TEST(Operator, TakesAnInputOfVaryingRank) {
  int calls = 0;
  Supplied model("{ squeezed = Squeeze(x) y = my.Op(squeezed) }",
                 " -> float32[]", [&](OcNodeCall *call) {
                   ++calls;
                   give(call, 0, {}, {float(call->inputs[0].rank)});
                 });
  EXPECT_EQ(model.run({7}), Floats{0});
  EXPECT_EQ(model.run({7, 8}), Floats{1});
  EXPECT_EQ(calls, 2);
}

TEST(Operator, GetsTheNode) {
  auto inspect = [](OcNodeCall *call) {
    const OcNode *node = call->node;
    EXPECT_STREQ(node->name, "mine");
    EXPECT_EQ(node->opset, 3);
    ASSERT_EQ(node->input_count, 3U);
    EXPECT_EQ(call->inputs[1].type, 0);
    EXPECT_STREQ(node->inputs[2].name, "minus");
    EXPECT_EQ(valuesOf(call->inputs[2]), (Floats{-1, -2}));

    ASSERT_EQ(node->attribute_count, 7U);
    EXPECT_EQ(oc_attribute(node, "other"), nullptr);
    EXPECT_EQ(oc_attribute(node, "f")->floats[0], 0.5);
    EXPECT_EQ(oc_attribute(node, "f")->ints, nullptr);
    EXPECT_EQ(oc_attribute(node, "k")->kind, OC_ATTRIBUTE_INT);
    EXPECT_STREQ(oc_attribute(node, "s")->strings[0].data, "text");
    EXPECT_EQ(oc_attribute(node, "fs")->floats[1], 2.5);
    EXPECT_EQ(oc_attribute(node, "is")->count, 3U);
    EXPECT_EQ(oc_attribute(node, "is")->ints[2], -9);
    EXPECT_EQ(oc_attribute(node, "ss")->strings[1].size, 2U);
    EXPECT_EQ(shapeOf(*oc_attribute(node, "t")->tensor), (Sizes{1, 2}));
    EXPECT_EQ(valuesOf(*oc_attribute(node, "t")->tensor), (Floats{8, 8}));

    EXPECT_EQ(shapeOf(call->outputs[0]), Sizes{7});
    EXPECT_EQ(shapeOf(call->outputs[1]), (Sizes{-1, 2}));
    give(call, 0, {7}, Floats(7, 4));
    give(call, 1, {0, 2}, {});
  };
  Supplied model(R"({ minus = Neg(x)
      [mine] y = my.Op<f = 0.5, k = 3, s = "text", fs = [1.5, 2.5], is = [7, 8, -9],
                       ss = ["a", "bc"], t = float[1, 2] {8, 8}>(x, "", minus) })",
                 "(a[m], b, c[...]) -> a[k * m + 1], float32[?, ...]", inspect);
  EXPECT_EQ(model.run({1, 2}), Floats(7, 4));
}

TEST(Operator, FailsWithAMessageAndLeavesTheContextUsable) {
  Supplied model("{ y, z = my.Op(x) }", "(x[n]) -> x[n, m], x[m]", nullptr);
  auto giving = [](const Sizes &first, const Sizes &second) {
    return [=](OcNodeCall *call) {
      give(call, 0, first, {});
      give(call, 1, second, {});
    };
  };
  std::string node = "node 'y' (my.Op): ", gave = node + "the operator gave ";
  EXPECT_EQ(model.failure([](OcNodeCall *call) {
    oc_fail(call, "no luck");
    oc_fail(call, "again");
  }),
            node + "no luck");
  EXPECT_EQ(model.failure([](OcNodeCall *) {}),
            node + "the operator did not allocate output 0");
  EXPECT_EQ(model.failure(giving({3, 1}, {1})),
            gave + "output 0 the shape [3, 1], but it is declared as [2, ?]");
  EXPECT_EQ(model.failure(giving({2, 1}, {})),
            gave + "output 1 the shape [], but it is declared as [?]");
  EXPECT_EQ(model.failure(giving({2, 1}, {-1})),
            gave + "output 1 the shape [-1], but it is declared as [?]");
  EXPECT_EQ(model.failure(giving({2, int64_t(1) << 48}, {1})),
            gave +
                "output 0 the shape [2, 281474976710656], which is too large");
  EXPECT_EQ(model.failure([](OcNodeCall *call) { give(call, 2, {}, {}); }),
            gave + "output 2, which is not declared");
  EXPECT_EQ(model.failure(giving({2, 1}, {3}), OC_MODEL_ERROR),
            "node 'y' (Op): the operator gave the sizes 1 and 3 to axes that "
            "are declared to be equal");
  OcCancellation cancellation{};
  EXPECT_EQ(model.failure(
                [&](OcNodeCall *call) {
                  oc_cancel(&cancellation);
                  EXPECT_TRUE(oc_is_cancelled(call->cancellation));
                },
                OC_CANCELLED, &cancellation),
            "the call was cancelled in node 'y' (Op)");
  model.function = [](OcNodeCall *call) {
    give(call, 1, {1}, {0});
    give(call, 0, {2, 1}, {5, 6});
  };
  EXPECT_EQ(model.run({1, 2}), (Floats{5, 6}));
}

TEST(Operator, AContextNeedsIt) {
  Model model = jitText("g (float[2] x) => (y) { y = Relu(x) }",
                        {.operators = {"Relu(x) -> x", "my.Unused"}});
  OcContext *context = nullptr;
  EXPECT_EQ(oc_create(model.get(), nullptr, &context), OC_MISSING_OPERATOR);
  EXPECT_STREQ(oc_missing_operator(model.get(), nullptr), "Relu");
  EXPECT_THROW(Session{model}, Error);
}

} // namespace
