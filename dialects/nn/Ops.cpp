#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

namespace oc::nn {

static ParseResult parsePlaces(OpAsmParser &parser, ArrayAttr &places) {
  SmallVector<Attribute> all;
  StringRef keyword;
  while (succeeded(parser.parseOptionalKeyword(&keyword))) {
    std::optional<PlaceKind> kind = symbolizePlaceKind(keyword);
    int64_t number = 0;
    if (!kind)
      return parser.emitError(parser.getCurrentLocation(),
                              "expected 'slot', 'output' or 'reuses'");
    if (parser.parseInteger(number))
      return failure();
    if (number < 0)
      return parser.emitError(parser.getNameLoc(), "has a negative place");
    all.push_back(PlaceAttr::get(parser.getContext(), *kind, number));
  }
  if (!all.empty())
    places = parser.getBuilder().getArrayAttr(all);
  return success();
}

static void printPlaces(OpAsmPrinter &printer, Operation *, ArrayAttr places) {
  if (places)
    for (PlaceAttr place : places.getAsRange<PlaceAttr>())
      printer << ' ' << stringifyPlaceKind(place.getKind()) << ' '
              << place.getNumber();
}

} // namespace oc::nn

#include "dialects/nn/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.cpp.inc"
