// RUN: onnx-opt %s --nn-split-reductions | FileCheck %s

// CHECK-LABEL: func @a_total_begins_with_rows
// CHECK-NEXT: %[[ROWS:.*]] = nn.reduce sum %arg0 [1]
// CHECK-NEXT: nn.reduce sum %[[ROWS]] [0, 1]
func.func @a_total_begins_with_rows(%x: tensor<512x512xf32>) -> tensor<1x1xf32> {
  %0 = nn.reduce sum %x [0, 1] : tensor<512x512xf32>
  return %0 : tensor<1x1xf32>
}

// CHECK-LABEL: func @trailing_axes_go_first
// CHECK-NEXT: %[[ROWS:.*]] = nn.reduce max %arg0 [2]
// CHECK-NEXT: nn.reduce max %[[ROWS]] [0, 2]
func.func @trailing_axes_go_first(%x: tensor<64x128x64xf32>) -> tensor<1x128x1xf32> {
  %0 = nn.reduce max %x [0, 2] : tensor<64x128x64xf32>
  return %0 : tensor<1x128x1xf32>
}

// CHECK-LABEL: func @a_small_tensor_stays
// CHECK-NEXT: nn.reduce sum %arg0 [0, 1]
// CHECK-NEXT: return
func.func @a_small_tensor_stays(%x: tensor<32x32xf32>) -> tensor<1x1xf32> {
  %0 = nn.reduce sum %x [0, 1] : tensor<32x32xf32>
  return %0 : tensor<1x1xf32>
}

// CHECK-LABEL: func @many_rows_stay
// CHECK-NEXT: nn.reduce sum %arg0 [1, 2]
// CHECK-NEXT: return
func.func @many_rows_stay(%x: tensor<128x64x64xf32>) -> tensor<128x1x1xf32> {
  %0 = nn.reduce sum %x [1, 2] : tensor<128x64x64xf32>
  return %0 : tensor<128x1x1xf32>
}

// CHECK-LABEL: func @halves_stay
// CHECK-NEXT: nn.reduce sum %arg0 [0, 1]
// CHECK-NEXT: return
func.func @halves_stay(%x: tensor<512x512xf16>) -> tensor<1x1xf16> {
  %0 = nn.reduce sum %x [0, 1] : tensor<512x512xf16>
  return %0 : tensor<1x1xf16>
}
