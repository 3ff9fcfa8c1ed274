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

// The op decides the loops of the kernel that it is in.
def NN_Anchor : NativeOpTrait<"Anchor"> {
  let cppNamespace = "::oc::nn";
}

#endif
