#ifndef OC_NN_INTERFACES
#define OC_NN_INTERFACES

include "mlir/IR/OpBase.td"

def NN_ViewOpInterface : OpInterface<"ViewOpInterface"> {
  let cppNamespace = "::oc::nn";
  let description = [{
    An op whose every element is an element of its one operand, at a position
    that does not depend on any tensor's contents.
  }];
  let methods = [InterfaceMethod<
    "The position in the operand of the result's element at `index`.",
    "::oc::nn::Shape", "getSourceIndex",
    (ins "::llvm::ArrayRef<::oc::nn::Dim>":$index)>];
}

// Element `i` of the result depends only on element `i` of each operand.
def NN_Pointwise : NativeOpTrait<"Pointwise"> {
  let cppNamespace = "::oc::nn";
}

def NN_AnchorOpInterface : OpInterface<"AnchorOpInterface"> {
  let cppNamespace = "::oc::nn";
  let description = [{
    An op that decides the loops of the kernel that it is in. This is all that
    fusion and the verifier know about it. `Anchors.cpp` has the answers.
  }];
  let methods = [
    InterfaceMethod<"How its loops read that operand.", "::oc::nn::Access",
                    "getAccess", (ins "unsigned":$operand), "",
                    "return ::oc::nn::Access::Once;">,
    InterfaceMethod<"False if no work can be done on its results in the kernel.",
                    "bool", "allowsEpilogue", (ins), "", "return true;">,
    InterfaceMethod<"The steps that it takes for each element of its result.",
                    "::oc::nn::Dim", "getTerms", (ins), "", "return 1;">,
    InterfaceMethod<"For a sum of products, the right factors. Otherwise null.",
                    "::mlir::Value", "getWeights", (ins), "", "return {};">,
    InterfaceMethod<"The emitters that can compute it, in the order of `Emitter`.",
                    "::llvm::SmallVector<::oc::nn::Emitter>", "getEmitters">];
}

#endif
