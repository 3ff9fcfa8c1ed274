// RUN: onnx-opt %s --split-input-file --nn-outline-kernels | FileCheck %s
// RUN: onnx-opt %s --split-input-file --nn-outline-kernels --nn-outline-kernels | FileCheck %s

!v = tensor<4xf32>
#wide = #nn.schedule<loops, lanes = 4, grain = 4>

// CHECK-LABEL: func @equal_kernels_share_a_function
// CHECK-NEXT: nn.kernel @[[F:.*]](%arg0) slot 0 {nodes = ["first"], traffic = #nn.dims<32, 0>}
// CHECK-NEXT: nn.kernel @[[F]](%0) output 0 {nodes = ["second"],
// CHECK-NEXT: return
// CHECK: func private @[[F]](%[[X:.*]]: tensor<4xf32>)
// CHECK-NEXT: nn.kernel(%[[X]]) {schedule = #nn.schedule<loops, lanes = 4, grain = 4>}
// CHECK: nn.neg
// CHECK-NOT: func private
func.func @equal_kernels_share_a_function(%x: !v) -> !v {
  %0 = nn.kernel(%x) slot 0 {schedule = #wide} : (!v) -> !v {
  ^bb0(%a: !v):
    %b = nn.neg %a : !v loc("first")
    nn.yield %b : !v
  }
  %1 = nn.kernel(%0) output 0 {schedule = #wide} : (!v) -> !v {
  ^bb0(%a: !v):
    %b = nn.neg %a : !v loc("second")
    nn.yield %b : !v
  }
  return %1 : !v
}

// -----

!v = tensor<4xf32>
#wide = #nn.schedule<loops, lanes = 4, grain = 4>
#scalar = #nn.schedule<loops, lanes = 1, grain = 4>

// CHECK-LABEL: func @differing_schedules_do_not_share
// CHECK-NEXT: nn.kernel @[[F:.*]](%arg0)
// CHECK-NEXT: nn.kernel @[[G:.*]](%0)
// CHECK: func private @[[F]](
// CHECK-NEXT: lanes = 4
// CHECK: func private @[[G]](
// CHECK-NEXT: lanes = 1
func.func @differing_schedules_do_not_share(%x: !v) -> !v {
  %0 = nn.kernel(%x) slot 0 {schedule = #wide} : (!v) -> !v {
  ^bb0(%a: !v):
    %b = nn.neg %a : !v
    nn.yield %b : !v
  }
  %1 = nn.kernel(%0) output 0 {schedule = #scalar} : (!v) -> !v {
  ^bb0(%a: !v):
    %b = nn.neg %a : !v
    nn.yield %b : !v
  }
  return %1 : !v
}

// -----

!v = tensor<4xf32>
#wide = #nn.schedule<loops, lanes = 4, grain = 4>

// CHECK-LABEL: func @differing_ops_do_not_share
// CHECK-NEXT: nn.kernel @[[F:.*]](%arg0)
// CHECK-NEXT: nn.kernel @[[G:.*]](%0)
// CHECK: func private @[[F]](
// CHECK: nn.neg
// CHECK: func private @[[G]](
// CHECK: nn.abs
func.func @differing_ops_do_not_share(%x: !v) -> !v {
  %0 = nn.kernel(%x) slot 0 {schedule = #wide} : (!v) -> !v {
  ^bb0(%a: !v):
    %b = nn.neg %a : !v
    nn.yield %b : !v
  }
  %1 = nn.kernel(%0) output 0 {schedule = #wide} : (!v) -> !v {
  ^bb0(%a: !v):
    %b = nn.abs %a : !v
    nn.yield %b : !v
  }
  return %1 : !v
}
