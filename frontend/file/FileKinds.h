// What can be said about a file before it is parsed, or after that has failed.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace oc::frontend {

/// Visits the payload of each length-delimited field with `number`, as far as
/// the protobuf `message` is whole.
void forEachField(StringRef message, int number,
                  function_ref<void(StringRef)> visit);

/// The same, and also gives all of the field's bytes, from its tag on.
void forEachWholeField(
    StringRef message, int number,
    function_ref<void(StringRef payload, StringRef whole)> visit);

/// Refuses a model that would take the parser too much memory or stack.
void checkBinaryLimits(StringRef model);

/// Refuses a Git LFS pointer that stands where external data should be.
void checkDataFile(StringRef path);

/// For a file that is not a model: refuses it by name if it is of a kind that
/// is often mistaken for one.
void refuseKnownKind(StringRef contents);

} // namespace oc::frontend
