// RUN: onnx-opt %s --nn-split-gathers --nn-choose-pools --nn-swap-factors | FileCheck %s

// CHECK-LABEL: func @consecutive_indices_become_a_slice
// CHECK: %[[STRETCH:.*]] = nn.slice %arg0
// CHECK: nn.concat %{{.*}}, %[[STRETCH]] axis = 1
func.func @consecutive_indices_become_a_slice(%x: tensor<4x20xf32>) -> tensor<4x18xf32> {
  %i = nn.constant dense<[9, 7, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17]> : tensor<18xi64>
  %0 = nn.gather %x[%i] axis = 1 : tensor<4x20xf32>, tensor<18xi64>
  return %0 : tensor<4x18xf32>
}

// CHECK-LABEL: func @a_large_window_is_taken_an_axis_at_a_time
// CHECK: nn.pool max %arg0 window [9, 1] {{.*}} pads <4, 0>
// CHECK: nn.pool max {{.*}} window [1, 9] {{.*}} pads <0, 4>
func.func @a_large_window_is_taken_an_axis_at_a_time(%x: tensor<1x20x20x64xf32>) -> tensor<1x20x20x64xf32> {
  %0 = nn.pool max %x window [9, 9] strides [1, 1] dilations [1, 1] pads <4, 4>
      : tensor<1x20x20x64xf32> to tensor<1x20x20x64xf32>
  return %0 : tensor<1x20x20x64xf32>
}

// CHECK-LABEL: func @a_transposed_matrix_is_read_as_it_lies
// CHECK: nn.matmul %{{.*}}, %arg0
func.func @a_transposed_matrix_is_read_as_it_lies(%a: tensor<900x300xf32>, %v: tensor<900x2xf32>) -> tensor<300x2xf32> {
  %t = nn.transpose %a [1, 0] : tensor<900x300xf32>
  %0 = nn.matmul %t, %v : tensor<300x900xf32>, tensor<900x2xf32>
  return %0 : tensor<300x2xf32>
}
