// Cancelling calls that would not end by themselves, or not for a long time.

#include "test/unit/TextModel.h"

#include <atomic>
#include <csignal>
#include <future>
#include <sys/time.h>
#include <thread>

namespace {

using namespace onnx_compile;

/// Its loop launches no kernel.
const Model &idleLoop() {
  static const Model model = jitText(R"(
    g (int64 count, float x) => (float y) {
      [idle] y = Loop(count, "", x) <body = b (int64 i, bool c, float s)
                                            => (bool d, float t) {
        d = Identity(c)
        t = Identity(s)
      }>
    })");
  return model;
}

OcStatus statusOf(Session &session, std::span<const OcTensor> inputs,
                  const OcCancellation *cancellation) {
  try {
    session.run(inputs, cancellation);
    return OC_OK;
  } catch (const RunError &error) {
    return error.status;
  }
}

OcStatus iterate(Session &session, int64_t count,
                 const OcCancellation *cancellation) {
  float x = 5;
  OcTensor inputs[] = {{OC_INT64, 0, nullptr, nullptr, &count},
                       {OC_FLOAT32, 0, nullptr, nullptr, &x}};
  return statusOf(session, inputs, cancellation);
}

TEST(Cancellation, ARequestHoldsUntilItIsResetAndOnlyForItsCalls) {
  Session session(idleLoop());
  OcCancellation requested{}, other{};
  oc_cancel(&requested);
  EXPECT_EQ(iterate(session, 0, &requested), OC_CANCELLED);
  EXPECT_EQ(iterate(session, 3, &other), OC_OK);
  EXPECT_EQ(iterate(session, 3, nullptr), OC_OK);
  EXPECT_EQ(iterate(session, 3, &requested), OC_CANCELLED);
  oc_reset_cancellation(&requested);
  EXPECT_EQ(iterate(session, 3, &requested), OC_OK);
}

TEST(Cancellation, OneRequestEndsSeveralRunningCalls) {
  OcCancellation cancellation{};
  std::atomic<bool> isRunning[2];
  auto call = [&](std::atomic<bool> *flag) {
    auto poll = [](void *user) {
      *static_cast<std::atomic<bool> *>(user) = true;
      return 0;
    };
    Session session(idleLoop(), {.user = flag, .poll = poll});
    return iterate(session, INT64_MAX, &cancellation);
  };
  auto first = std::async(std::launch::async, call, &isRunning[0]),
       second = std::async(std::launch::async, call, &isRunning[1]);
  while (!isRunning[0] || !isRunning[1])
    std::this_thread::yield();
  oc_cancel(&cancellation);
  EXPECT_EQ(first.get(), OC_CANCELLED);
  EXPECT_EQ(second.get(), OC_CANCELLED);
}

TEST(Cancellation, ASignalHandlerEndsALoop) {
  static OcCancellation cancellation;
  Session session(idleLoop());
  auto earlier = std::signal(SIGALRM, [](int) { oc_cancel(&cancellation); });
  itimerval once{.it_value = {.tv_usec = 20000}};
  setitimer(ITIMER_REAL, &once, nullptr);
  EXPECT_EQ(iterate(session, INT64_MAX, &cancellation), OC_CANCELLED);
  std::signal(SIGALRM, earlier);
}

TEST(Cancellation, AShortCallIsNotPolled) {
  Session session(idleLoop(), {.poll = [](void *) { return 1; }});
  EXPECT_EQ(iterate(session, INT64_MAX, nullptr), OC_CANCELLED);
  EXPECT_EQ(iterate(session, 100, nullptr), OC_OK);
}

TEST(Cancellation, AKernelStopsBetweenItsTasks) {
  // The product is never stored, so it takes minutes and little memory.
  Model model = jitText(R"(
    g (float[n, 1] x, float[1, n] w) => (float[n] y) {
      products = Mul(x, w)
      [long] y = ReduceMax<axes = [1], keepdims = 0>(products)
    })");
  std::vector<float> twos(1 << 22, 2);
  for (uint32_t threads : {1, 3}) {
    struct Polls {
      std::thread::id caller = std::this_thread::get_id();
      int count = 0;
    } polls;
    auto poll = [](void *user) -> int {
      Polls &polls = *static_cast<Polls *>(user);
      EXPECT_EQ(std::this_thread::get_id(), polls.caller);
      return ++polls.count == 2;
    };
    Session session(model, {.threads = threads, .user = &polls, .poll = poll});
    int64_t sizes[] = {std::ssize(twos), 1, std::ssize(twos)};
    OcTensor inputs[] = {{OC_FLOAT32, 2, sizes, nullptr, twos.data()},
                         {OC_FLOAT32, 2, sizes + 1, nullptr, twos.data()}};
    try {
      session.run(inputs);
      ADD_FAILURE();
    } catch (const RunError &error) {
      EXPECT_STREQ(error.what(),
                   "the call was cancelled in node 'long' (ReduceMax)");
    }
    EXPECT_EQ(polls.count, 2);

    // This is still cut into slices.
    sizes[0] = sizes[2] = 20001;
    const auto *y =
        static_cast<const float *>(session.run(inputs)[0].tensor.data);
    EXPECT_EQ(std::count(y, y + sizes[0], 4), sizes[0]);
  }
}

} // namespace
