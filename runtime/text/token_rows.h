// Collects the tokens of each string of an operator's first input, and gives
// them as its first result, whose last axis is as long as the longest row
// needs.

#pragma once

#include "runtime/text/builtin.h"
#include "runtime/text/characters.h"

/// The scratch area that the rows have to themselves.
enum { OC_TOKEN_AREA = 0 };

/// Set `op`, and leave the rest zero.
typedef struct OcTokenRows {
  OcBuiltinCall *op;
  /// The tokens' numbers, with -1 after each row.
  int32_t *numbers;
  size_t count, capacity;
  size_t row_start, longest_row;
  /// The tokens of one byte that have been met, which need no hashing again.
  int32_t ascii[OC_ASCII];
} OcTokenRows;

// These return false after failing the call.

bool oc_add_token(OcTokenRows *rows, const char *data, size_t size);

bool oc_end_row(OcTokenRows *rows);

/// Fills each row up with the string `padding`. Unless they are null or there
/// is no token at all, the two `marks` come before and after each row's tokens.
bool oc_give_rows(const OcTokenRows *rows, int32_t padding,
                  const int32_t *marks);
