// RUN: onnx-opt %s --nn-narrow-products | FileCheck %s

!x = tensor<2x8xf32>
!xq = tensor<2x8xui8>
!w = tensor<8x16xf32>
!wq = tensor<8x16xi8>
!y = tensor<2x16xf32>

// CHECK-LABEL: func @bytes_are_multiplied_then_corrected_and_scaled
// CHECK-NOT: nn.matmul
// CHECK: %[[SUM:.*]] = nn.matmul %arg0, {{.*}} : tensor<2x8xui8>, tensor<8x16xi8>
// CHECK-NEXT: %[[EXACT:.*]] = nn.sub %[[SUM]],
// CHECK: %[[FLOAT:.*]] = nn.cast %[[EXACT]] : tensor<2x16xi32> to tensor<2x16xf32>
// CHECK: nn.mul %[[FLOAT]],
func.func @bytes_are_multiplied_then_corrected_and_scaled(%xq: !xq) -> !y {
  %xs = nn.constant dense<0.5> : !x
  %xz = nn.constant dense<3> : !xq
  %x = nn.dequantize %xq, %xs, %xz : !xq to !x
  %wq = nn.constant dense<5> : !wq
  %ws = nn.constant dense<0.25> : !w
  %wz = nn.constant dense<0> : !wq
  %w = nn.dequantize %wq, %ws, %wz : !wq to !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

// CHECK-LABEL: func @a_zero_point_of_the_weights_needs_row_sums
// CHECK: nn.matmul %arg0, {{.*}} tensor<8x1xi8>
// CHECK: nn.matmul %arg0, {{.*}} tensor<8x16xi8>
func.func @a_zero_point_of_the_weights_needs_row_sums(%xq: !xq) -> !y {
  %xs = nn.constant dense<0.5> : !x
  %xz = nn.constant dense<3> : !xq
  %x = nn.dequantize %xq, %xs, %xz : !xq to !x
  %wq = nn.constant dense<5> : !wq
  %ws = nn.constant dense<0.25> : !w
  %wz = nn.constant dense<1> : !wq
  %w = nn.dequantize %wq, %ws, %wz : !wq to !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

// CHECK-LABEL: func @the_depth_is_padded_to_words
// CHECK: nn.matmul {{.*}} : tensor<2x8xui8>, tensor<8x16xi8>
func.func @the_depth_is_padded_to_words(%xq: tensor<2x7xui8>) -> !y {
  %xs = nn.constant dense<0.5> : tensor<2x7xf32>
  %xz = nn.constant dense<3> : tensor<2x7xui8>
  %x = nn.dequantize %xq, %xs, %xz : tensor<2x7xui8> to tensor<2x7xf32>
  %wq = nn.constant dense<5> : tensor<7x16xi8>
  %ws = nn.constant dense<0.25> : tensor<7x16xf32>
  %wz = nn.constant dense<0> : tensor<7x16xi8>
  %w = nn.dequantize %wq, %ws, %wz : tensor<7x16xi8> to tensor<7x16xf32>
  %0 = nn.matmul %x, %w : tensor<2x7xf32>, tensor<7x16xf32>
  return %0 : !y
}

// CHECK-LABEL: func @weights_that_are_an_input_stay
// CHECK: nn.matmul {{.*}}xf32>
// CHECK-NEXT: return
func.func @weights_that_are_an_input_stay(%xq: !xq, %wq: !wq) -> !y {
  %xs = nn.constant dense<0.5> : !x
  %xz = nn.constant dense<3> : !xq
  %x = nn.dequantize %xq, %xs, %xz : !xq to !x
  %ws = nn.constant dense<0.25> : !w
  %wz = nn.constant dense<0> : !wq
  %w = nn.dequantize %wq, %ws, %wz : !wq to !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

// CHECK-LABEL: func @a_scale_that_varies_along_the_sum_stays
// CHECK: nn.matmul {{.*}}xf32>
// CHECK-NEXT: return
func.func @a_scale_that_varies_along_the_sum_stays(%xq: !xq) -> !y {
  %xs = nn.constant dense<0.5> : !x
  %xz = nn.constant dense<3> : !xq
  %x = nn.dequantize %xq, %xs, %xz : !xq to !x
  %wq = nn.constant dense<5> : !wq
  %rows = nn.constant dense<[[1.], [2.], [3.], [4.], [5.], [6.], [7.], [8.]]> : tensor<8x1xf32>
  %ws = nn.broadcast %rows : tensor<8x1xf32> to !w
  %wz = nn.constant dense<0> : !wq
  %w = nn.dequantize %wq, %ws, %wz : !wq to !w
  %0 = nn.matmul %x, %w : !x, !w
  return %0 : !y
}

// CHECK-LABEL: func @a_sum_that_could_overflow_stays
// CHECK: nn.matmul {{.*}}xf32>
// CHECK-NEXT: return
func.func @a_sum_that_could_overflow_stays(%xq: tensor<2x33026xui8>) -> !y {
  %xs = nn.constant dense<0.5> : tensor<2x33026xf32>
  %xz = nn.constant dense<3> : tensor<2x33026xui8>
  %x = nn.dequantize %xq, %xs, %xz : tensor<2x33026xui8> to tensor<2x33026xf32>
  %wq = nn.constant dense<5> : tensor<33026x16xi8>
  %ws = nn.constant dense<0.25> : tensor<33026x16xf32>
  %wz = nn.constant dense<0> : tensor<33026x16xi8>
  %w = nn.dequantize %wq, %ws, %wz : tensor<33026x16xi8> to tensor<33026x16xf32>
  %0 = nn.matmul %x, %w : tensor<2x33026xf32>, tensor<33026x16xf32>
  return %0 : !y
}

!line = tensor<1x4x8xf32>
!lineq = tensor<1x4x8xui8>

// CHECK-LABEL: func @a_convolution_pads_with_the_zero_point
// CHECK: %[[ZERO:.*]] = nn.constant dense<3> : tensor<ui8>
// CHECK: nn.conv %arg0, {{.*}} fill %[[ZERO]] {{.*}} to tensor<1x4x8xi32>
func.func @a_convolution_pads_with_the_zero_point(%xq: !lineq) -> !line {
  %xs = nn.constant dense<0.5> : !line
  %xz = nn.constant dense<3> : !lineq
  %x = nn.dequantize %xq, %xs, %xz : !lineq to !line
  %wq = nn.constant dense<5> : tensor<3x8x8xi8>
  %ws = nn.constant dense<0.25> : tensor<3x8x8xf32>
  %wz = nn.constant dense<0> : tensor<3x8x8xi8>
  %w = nn.dequantize %wq, %ws, %wz : tensor<3x8x8xi8> to tensor<3x8x8xf32>
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> : !line, tensor<3x8x8xf32> to !line
  return %0 : !line
}

// CHECK-LABEL: func @narrow_groups_stay
// CHECK: nn.conv {{.*}} to tensor<1x4x8xf32>
func.func @narrow_groups_stay(%xq: !lineq) -> !line {
  %xs = nn.constant dense<0.5> : !line
  %xz = nn.constant dense<3> : !lineq
  %x = nn.dequantize %xq, %xs, %xz : !lineq to !line
  %wq = nn.constant dense<5> : tensor<3x4x8xi8>
  %ws = nn.constant dense<0.25> : tensor<3x4x8xf32>
  %wz = nn.constant dense<0> : tensor<3x4x8xi8>
  %w = nn.dequantize %wq, %ws, %wz : tensor<3x4x8xi8> to tensor<3x4x8xf32>
  %0 = nn.conv %x, %w strides [1] dilations [1] pads <1> {groups = 2} : !line, tensor<3x4x8xf32> to !line
  return %0 : !line
}
