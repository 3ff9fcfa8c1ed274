#include "tools/Progress.h"

#include "llvm/Support/Process.h"

#include <cstdio>

namespace oc {

Progress::Progress() {
  if (llvm::sys::Process::StandardErrIsDisplayed())
    thread = std::jthread([this](const std::stop_token &stop) { show(stop); });
}

void Progress::setStep(llvm::StringRef name) {
  std::scoped_lock lock(mutex);
  step = name;
}

void Progress::show(const std::stop_token &stop) {
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  int seconds = 0;
  while (!alarm.wait_for(lock, stop, std::chrono::seconds(1),
                         [&] { return stop.stop_requested(); }))
    std::fprintf(stderr, "\r\033[Kcompiling, %d s: %s", ++seconds,
                 step.c_str());
  if (seconds > 0)
    std::fputs("\r\033[K", stderr);
}

} // namespace oc
