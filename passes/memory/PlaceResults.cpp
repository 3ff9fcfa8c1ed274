#include "passes/Passes.h"
namespace oc {
#define GEN_PASS_DEF_PLACERESULTS
#include "passes/Passes.h.inc"
namespace {
struct PlaceResults : impl::PlaceResultsBase<PlaceResults> {
  void runOnModel(Block &body) override {}
};
} // namespace
} // namespace oc
