// RUN: onnx-opt %s --nn-pack-weights | FileCheck %s

// The pass does not read the weights, so their resource has no data.

!x = tensor<4x32xf32>
!w = tensor<32x20xf32>
!y = tensor<4x20xf32>

// CHECK-LABEL: func @columns_are_padded_to_panels
// CHECK: %[[W:.*]] = nn.unpack {{.*}} : tensor<2x32x16xf32> to tensor<32x20xf32>
// CHECK-NEXT: nn.matmul %arg0, %[[W]]
func.func @columns_are_padded_to_panels(%x: !x) -> !y {
  %w = nn.constant dense_resource<weights> : !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

// CHECK-LABEL: func @a_few_columns_are_stored_by_themselves
// CHECK: nn.unpack {{.*}} : tensor<2x32x1xf32> to tensor<32x2xf32>
func.func @a_few_columns_are_stored_by_themselves(%x: !x) -> tensor<4x2xf32> {
  %w = nn.constant dense_resource<weights> : tensor<32x2xf32>
  %0 = nn.matmul %x, %w : !x, tensor<32x2xf32>
  return %0 : tensor<4x2xf32>
}

// CHECK-LABEL: func @bytes_are_interleaved
// CHECK: nn.unpack {{.*}} {interleave = 4 : i64} : tensor<1x8x64xi8> to tensor<32x16xi8>
func.func @bytes_are_interleaved(%x: tensor<4x32xui8>) -> tensor<4x16xi32> {
  %w = nn.constant dense_resource<weights> : tensor<32x16xi8>
  %0 = nn.matmul %x, %w : tensor<4x32xui8>, tensor<32x16xi8>
  return %0 : tensor<4x16xi32>
}

// CHECK-LABEL: func @halves_are_packed_before_they_are_widened
// CHECK: %[[W:.*]] = nn.unpack {{.*}} to tensor<32x20xf16>
// CHECK-NEXT: nn.cast %[[W]]
func.func @halves_are_packed_before_they_are_widened(%x: !x) -> !y {
  %stored = nn.constant dense_resource<weights> : tensor<32x20xf16>
  %w = nn.cast %stored : tensor<32x20xf16> to !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

!line = tensor<1x8x32xf32>

// CHECK-LABEL: func @groups_of_whole_panels_are_packed
// CHECK: nn.unpack {{.*}} : tensor<2x3x16x16xf32> to tensor<3x16x32xf32>
func.func @groups_of_whole_panels_are_packed(%x: !line) -> !line {
  %w = nn.constant dense_resource<weights> : tensor<3x16x32xf32>
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> {groups = 2} : !line, tensor<3x16x32xf32> to !line
  return %0 : !line
}

// CHECK-LABEL: func @groups_that_straddle_panels_stay
// CHECK-NEXT: nn.constant
// CHECK-NEXT: nn.conv
func.func @groups_that_straddle_panels_stay(%x: !line) -> tensor<1x8x24xf32> {
  %w = nn.constant dense_resource<weights> : tensor<3x16x24xf32>
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> {groups = 2} : !line, tensor<3x16x24xf32> to tensor<1x8x24xf32>
  return %0 : tensor<1x8x24xf32>
}

// CHECK-LABEL: func @narrow_groups_share_panels
// CHECK: nn.unpack {{.*}} : tensor<2x3x8x16xf32> to tensor<3x8x32xf32>
func.func @narrow_groups_share_panels(%x: !line) -> !line {
  %w = nn.constant dense_resource<weights> : tensor<3x8x32xf32>
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> {groups = 4} : !line, tensor<3x8x32xf32> to !line
  return %0 : !line
}

!stack = tensor<3x32x20xf32>

// CHECK-LABEL: func @a_stack_is_packed_before_a_matrix_is_picked
// CHECK: %[[ALL:.*]] = nn.unpack {{.*}} : tensor<3x2x32x16xf32> to tensor<3x32x20xf32>
// CHECK-NEXT: nn.slice %[[ALL]]
func.func @a_stack_is_packed_before_a_matrix_is_picked(%x: !x, %which: tensor<i64>) -> !y {
  %all = nn.constant dense_resource<weights> : !stack
  nn.bind_dim "e" = %which : tensor<i64>
  %one = nn.slice %all from <data(e), 0, 0> step <1, 1, 1> : !stack to tensor<1x32x20xf32>
  %w = nn.reshape %one : tensor<1x32x20xf32> to !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

// CHECK-LABEL: func @an_input_stays
// CHECK-NEXT: nn.matmul %arg0, %arg1
func.func @an_input_stays(%x: !x, %w: !w) -> !y {
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

// CHECK-LABEL: func @a_constant_product_stays
// CHECK-NOT: nn.unpack
// CHECK: nn.matmul
func.func @a_constant_product_stays() -> !y {
  %x = nn.constant dense<0.3> : !x
  %w = nn.constant dense_resource<weights> : !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}
