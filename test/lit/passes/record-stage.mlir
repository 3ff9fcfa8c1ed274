// RUN: onnx-opt %s --nn-record-stage=stage=fused | FileCheck %s
// RUN: onnx-opt %s --nn-record-stage=stage=planned --verify-diagnostics
// RUN: not onnx-opt %s --nn-record-stage=stage=baked 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// The new stage replaces the old one, and its rules apply at once.
// CHECK: module attributes {nn.stage = "fused"}
// UNKNOWN: error: unknown stage "baked"
!v = tensor<4xf32>
module attributes {nn.stage = "optimized"} {
  func.func @main(%x: !v) -> !v {
    // expected-error @+1 {{has no place in memory}}
    %0 = nn.kernel(%x) : (!v) -> !v {
    ^bb0(%a: !v):
      nn.yield %a : !v
    }
    return %0 : !v
  }
}
