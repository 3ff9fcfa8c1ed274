// How the compiler describes the entry's launches. It is C++ as well.
//
// A launch is a row of terms in a constant table, which takes no time to
// compile. The entry keeps what only a call knows in a frame of 64-bit words. A
// term's value is the word that its low bits choose, plus its other bits as a
// signed number.

#pragma once

// NOLINTBEGIN(performance-enum-size)

enum { OC_TERM_SLOT_BITS = 24 };

/// The terms of a row.
enum {
  /// Fields of `OcLaunch`.
  OC_ROW_KERNEL,
  OC_ROW_TASKS,
  OC_ROW_WORK,
  OC_ROW_SCRATCH,
  OC_ROW_FIRST_RESULT,
  OC_ROW_RESULTS,
  OC_ROW_KEPT_BYTES,
  /// The node that a failure names.
  OC_ROW_CULPRIT,
  /// Fields of `OcKernelRun`.
  OC_ROW_NAME,
  OC_ROW_NODES,
  OC_ROW_OPERATIONS,
  OC_ROW_BYTE_OPERATIONS,
  OC_ROW_DATA_BYTES,
  OC_ROW_WEIGHT_BYTES,
  /// That many terms follow: the kernel's arguments, then each result's bytes.
  OC_ROW_WORD_COUNT,
  OC_ROW_WORDS
};

// NOLINTEND(performance-enum-size)
