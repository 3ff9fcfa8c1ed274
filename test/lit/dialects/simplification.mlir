// RUN: onnx-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func @inverse_transposes_cancel
// CHECK-NEXT: return %arg0
func.func @inverse_transposes_cancel(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = nn.transpose %x [1, 2, 0] : tensor<2x3x4xf32>
  %1 = nn.transpose %0 [2, 0, 1] : tensor<3x4x2xf32>
  return %1 : tensor<2x3x4xf32>
}

// CHECK-LABEL: func @moving_a_unit_axis_is_a_reshape
// CHECK-NEXT: nn.reshape
func.func @moving_a_unit_axis_is_a_reshape(%x: tensor<1x3xf32>) -> tensor<3x1xf32> {
  %0 = nn.transpose %x [1, 0] : tensor<1x3xf32>
  return %0 : tensor<3x1xf32>
}

// CHECK-LABEL: func @a_reversal_stays
// CHECK-NEXT: nn.slice
func.func @a_reversal_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = nn.slice %x from <2> step <-1> : tensor<3xf32> to tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: func @a_narrowing_cast_stays
// CHECK-COUNT-2: nn.cast
func.func @a_narrowing_cast_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = nn.cast %x : tensor<3xf32> to tensor<3xf16>
  %1 = nn.cast %0 : tensor<3xf16> to tensor<3xf32>
  return %1 : tensor<3xf32>
}
