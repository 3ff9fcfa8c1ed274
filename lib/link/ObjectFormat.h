// What differs between ELF libraries, DLLs and WebAssembly modules.

#pragma once

#include "lib/backend/Variant.h"

namespace oc {

class StagedFile;

/// A model that is to be linked.
struct Library {
  ArrayRef<Variant> variants;
  StringRef path;
  /// The one that returns its `OcModel`.
  std::string function;

  const Platform &platform() const { return *variants.front().platform; }
  ModuleOp module() const { return variants.front().module; }
};

/// A file that is written beside a library.
struct Companion {
  StringRef ending, description;
  /// Only what onnx-compile has written holds this, and may be replaced.
  StringRef mark;
  void (*write)(const Library &library, StagedFile &file);
};

struct ObjectFormat {
  /// Those of its libraries' names. The first is the default.
  ArrayRef<StringLiteral> endings;
  ArrayRef<Companion> companions;
  void (*write)(const Library &library, StagedFile &file);
};

extern const ObjectFormat elfFormat, dllFormat, wasmFormat;

/// The C header, as a `Companion::write`.
void writeHeader(const Library &library, StagedFile &file);

} // namespace oc
