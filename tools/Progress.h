// Shows on a terminal what a long compilation is doing.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace oc {

/// After a second, keeps one line of standard error current, and in the end
/// clears it. It does nothing unless that is a terminal.
class Progress {
public:
  Progress();
  void setStep(llvm::StringRef name);

private:
  void show(const std::stop_token &stop);

  std::mutex mutex;
  std::string step;
  std::jthread thread;
};

} // namespace oc
