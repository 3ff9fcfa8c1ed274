// RUN: onnx-opt %s --nn-expand-composites | FileCheck %s
// RUN: onnx-opt %s --nn-expand-composites=all | not grep nn.softmax

// CHECK-LABEL: func @rows_keep_their_kernel
// CHECK-NEXT: nn.softmax
func.func @rows_keep_their_kernel(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = nn.softmax %x [1] : tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: func @columns_are_spelled_out
// CHECK: nn.reduce max
// CHECK: nn.exp
// CHECK: nn.reduce sum
func.func @columns_are_spelled_out(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = nn.softmax %x [0] : tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
