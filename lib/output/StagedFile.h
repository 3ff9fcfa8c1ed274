// Output that appears whole or not at all.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

namespace oc {

/// A temporary file beside its destination. Unless it is committed, it is gone
/// after its destruction.
class StagedFile {
public:
  explicit StagedFile(const Twine &destination);
  StagedFile(const Twine &destination,
             function_ref<void(raw_ostream &)> contents);
  StagedFile(const StagedFile &) = delete;
  ~StagedFile();

  /// From now on, a fatal signal removes such files too. This installs handlers
  /// for the whole process, so only a program may ask for it.
  static void removeOnSignals();

  void write(function_ref<void(raw_ostream &)> contents);
  /// Where it is until it is committed.
  StringRef path() const { return temporary; }
  std::unique_ptr<llvm::MemoryBuffer> read() const;
  /// Replaces the destination.
  void commit();

private:
  std::string destination;
  SmallString<0> temporary;
  bool isCommitted = false;
};

/// True for "-", a device or a pipe, none of which a file may replace.
bool isStream(StringRef path);

/// Writes a file as a whole, or standard output for "-".
void writeOutput(StringRef path, function_ref<void(raw_ostream &)> write);

} // namespace oc
