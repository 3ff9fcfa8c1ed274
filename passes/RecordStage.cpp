// Notes in the module which stage it has reached, so that the tools go on from
// there.
//
// Ensures: the verifier holds the module to that stage's rules from now on.

#include "passes/Passes.h"

namespace oc {

#define GEN_PASS_DEF_RECORDSTAGE
#include "passes/Passes.h.inc"

namespace {
struct RecordStage : impl::RecordStageBase<RecordStage> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->setAttr(nn::NNDialect::stageAttrName,
                            StringAttr::get(&getContext(), stage));
  }
};
} // namespace

} // namespace oc
