// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-lay-out-states | FileCheck %s

// The argument gets spare rows, and the readers of its next value take a slice.
// CHECK-LABEL: func @appended
// CHECK-SAME: tensor<2x?xf32, #nn.dims<"rows of 1">>
// CHECK-SAME: appends = 1 : i64, keeps_rows, lengths = #nn.dims<past, past + 1>
// CHECK: nn.append
// CHECK: %[[NEXT:.*]] = nn.reshape
// CHECK: %[[USED:.*]] = nn.slice %[[NEXT]]
// CHECK: return %[[USED]], %[[NEXT]]
!past = tensor<2x?xf32, #nn.dims<past>>
!all = tensor<2x?xf32, #nn.dims<past + 1>>
func.func @appended(%x: tensor<2x1xf32>, %past: !past {nn.state = {sizes = [2, "grows"]}}) -> (!all, !all) {
  %0 = nn.concat %past, %x axis = 1 : !past, tensor<2x1xf32>
  return %0, %0 : !all, !all
}

// -----

// CHECK-LABEL: func @prepended
// CHECK-NOT: appends
// CHECK: nn.concat
!past = tensor<2x?xf32, #nn.dims<past>>
!all = tensor<2x?xf32, #nn.dims<past + 1>>
func.func @prepended(%x: tensor<2x1xf32>, %past: !past {nn.state = {sizes = [2, "grows"]}}) -> !all {
  %0 = nn.concat %x, %past axis = 1 : tensor<2x1xf32>, !past
  return %0 : !all
}

// -----

!past = tensor<?xf32, #nn.dims<past>>
// expected-error @+1 {{argument 0 has no nn.state that fits it and its next value}}
func.func @sized_by_no_input(%past: !past {nn.state = {sizes = [[3, 0]]}}) -> !past {
  return %past : !past
}
