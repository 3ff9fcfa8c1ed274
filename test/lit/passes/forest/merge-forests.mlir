// RUN: onnx-opt %s --nn-merge-forests | FileCheck %s

!x = tensor<?x5xf32, #nn.dims<n>>
!y = tensor<?x1xf32, #nn.dims<n>>

// CHECK-LABEL: func @added_forests_share_their_targets
// CHECK:     nn.forest {{.*}} tensor<2xi32>, tensor<2x5xi32>{{.*}} -> tensor<?x1xf32
// CHECK-NOT: nn.forest
// CHECK-NOT: nn.add
func.func @added_forests_share_their_targets(%x: !x) -> !y {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[0, 0, 1, -1, -2]]> : tensor<1x5xi32>
  %bounds = nn.constant dense<0x3F800000> : tensor<1xi32>
  %starts = nn.constant dense<0> : tensor<2xi32>
  %values = nn.constant dense<[[4.0], [9.0]]> : tensor<2x1xf32>
  %a = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %b = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %y = nn.add %a, %b : !y
  return %y : !y
}

// CHECK-LABEL: func @others_lie_side_by_side
// CHECK:     nn.forest {{.*}} -> tensor<?x2xf32
// CHECK-NOT: nn.forest
// CHECK:     nn.mul
func.func @others_lie_side_by_side(%x: !x) -> !y {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[0, 0, 1, -1, -2]]> : tensor<1x5xi32>
  %bounds = nn.constant dense<0x3F800000> : tensor<1xi32>
  %starts = nn.constant dense<0> : tensor<2xi32>
  %values = nn.constant dense<[[4.0], [9.0]]> : tensor<2x1xf32>
  %a = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %b = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %y = nn.mul %a, %b : !y
  return %y : !y
}

// CHECK-LABEL: func @other_rows_stay_apart
// CHECK-COUNT-2: nn.forest
func.func @other_rows_stay_apart(%x: !x, %other: !x) -> !y {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[0, 0, 1, -1, -2]]> : tensor<1x5xi32>
  %bounds = nn.constant dense<0x3F800000> : tensor<1xi32>
  %starts = nn.constant dense<0> : tensor<2xi32>
  %values = nn.constant dense<[[4.0], [9.0]]> : tensor<2x1xf32>
  %a = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %b = nn.forest sum %other, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %y = nn.add %a, %b : !y
  return %y : !y
}
