// RUN: onnx-opt %s --nn-fold-into-leaves | FileCheck %s

!x = tensor<?x5xf32, #nn.dims<n>>
!y = tensor<?x1xf32, #nn.dims<n>>

// CHECK-LABEL: func @roots_are_taken_of_the_leaves
// CHECK:     dense<{{\[\[}}2.000000e+00], [3.000000e+00]]>
// CHECK-NOT: nn.sqrt
// CHECK:     return
func.func @roots_are_taken_of_the_leaves(%x: !x) -> (!y, !y) {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[0, 0, 1, -1, -2]]> : tensor<1x5xi32>
  %bounds = nn.constant dense<0x3F800000> : tensor<1xi32>
  %starts = nn.constant dense<0> : tensor<2xi32>
  %values = nn.constant dense<[[4.0], [9.0]]> : tensor<2x1xf32>
  %a = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %b = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %y = nn.sqrt %a : !y
  %z = nn.sqrt %b : !y
  return %y, %z : !y, !y
}

// CHECK-LABEL: func @a_lone_tree_keeps_its_epilogue
// CHECK: nn.sqrt
func.func @a_lone_tree_keeps_its_epilogue(%x: !x) -> !y {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[0, 0, 1, -1, -2]]> : tensor<1x5xi32>
  %bounds = nn.constant dense<0x3F800000> : tensor<1xi32>
  %starts = nn.constant dense<0> : tensor<2xi32>
  %values = nn.constant dense<[[4.0], [9.0]]> : tensor<2x1xf32>
  %a = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  %y = nn.sqrt %a : !y
  return %y : !y
}
