// RUN: onnx-opt %s --split-input-file --verify-diagnostics --nn-pack-forests | FileCheck %s

!x = tensor<?x5xf32, #nn.dims<n>>
!y = tensor<?x1xf32, #nn.dims<n>>

// CHECK-LABEL: func @many_rows_get_a_sieve
// CHECK: nn.packed_forest sum {{.*}}categories = 0 {{.*}} leaves = 2 : i64, sets = 13
func.func @many_rows_get_a_sieve(%x: !x) -> !y {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[0, 0, 1, -1, -2]]> : tensor<1x5xi32>
  %bounds = nn.constant dense<0x3F800000> : tensor<1xi32>
  %starts = nn.constant dense<0> : tensor<2xi32>
  %values = nn.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  return %y : !y
}

// -----

!x = tensor<1x5xf32>
!y = tensor<1x1xf32>

// The bounds single out 1 and 2.
// CHECK-LABEL: func @one_row_walks_a_set_of_categories
// CHECK: nn.packed_forest sum {{.*}}categories = 1 {{.*}} sets = 0
func.func @one_row_walks_a_set_of_categories(%x: !x) -> !y {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[3, 0, 4, -1, -2]]> : tensor<1x5xi32>
  %bounds = nn.constant dense<[0x3F7FFFFF, 0x3F800000, 0x3FFFFFFF, 0x40000000]> : tensor<4xi32>
  %starts = nn.constant dense<0> : tensor<2xi32>
  %values = nn.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = nn.forest sum %x, %roots, %nodes, %bounds, %starts, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<4xi32>, tensor<2xi32>, tensor<2x1xf32>) -> !y
  return %y : !y
}

// -----

!x = tensor<1x5xf32>
!y = tensor<1x1xf32>

func.func @a_node_is_its_own_child(%x: !x) -> !y {
  %roots = nn.constant dense<0> : tensor<1xi32>
  %nodes = nn.constant dense<[[0, 0, 1, 0, -1]]> : tensor<1x5xi32>
  %values = nn.constant dense<1.0> : tensor<1x1xf32>
  // expected-error @+1 {{a child is no leaf and no later node}}
  %y = nn.forest sum %x, %roots, %nodes, %roots, %roots, %values
      : (!x, tensor<1xi32>, tensor<1x5xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1x1xf32>) -> !y
  return %y : !y
}
