// The text form of symbolic integers:
//
//   sum     ::= `-`? product ((`+` | `-`) product)*
//   product ::= factor (`*` factor)*
//   factor  ::= integer | name | `data(` name `)` | call
//   call    ::= operation `(` sum (`,` sum)+ `)`
//   name    ::= bare-id | string-literal
//
// The operations are `floordiv`, `min`, `max`, `less` and `broadcast`.

#pragma once

#include "dialects/symbolic/Dim.h"

#include "mlir/IR/OpImplementation.h"

namespace oc::nn {

ParseResult parseDim(AsmParser &parser, Dim &result);

} // namespace oc::nn
