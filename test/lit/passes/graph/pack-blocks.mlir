// RUN: onnx-opt %s --nn-pack-blocks | FileCheck %s

!x = tensor<1x32xf32>
!codes = tensor<32x2xi8>
!w = tensor<32x2xf32>
!y = tensor<1x2xf32>

// CHECK-LABEL: func @codes_take_the_bits_of_their_range
// CHECK: nn.block_matmul {{.*}} bits = 4 {{.*}} tensor<1x2x16xf32>
func.func @codes_take_the_bits_of_their_range(%x: !x) -> !y {
  %0 = nn.constant dense<[[-8, 7]]> : tensor<1x2xi8>
  %codes = nn.broadcast %0 : tensor<1x2xi8> to !codes
  %zeros = nn.constant dense<0> : !codes
  %1 = nn.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]]]> : tensor<2x1x2xf32>
  %2 = nn.broadcast %1 : tensor<2x1x2xf32> to tensor<2x16x2xf32>
  %scales = nn.reshape %2 : tensor<2x16x2xf32> to !w
  %w = nn.dequantize %codes, %scales, %zeros : !codes to !w
  %y = nn.matmul %x, %w : !x, !w
  return %y : !y
}

// CHECK-LABEL: func @the_zero_point_counts_in_that_range
// CHECK: nn.block_matmul {{.*}} bits = 8
func.func @the_zero_point_counts_in_that_range(%x: !x) -> !y {
  %0 = nn.constant dense<[[16, 17]]> : tensor<1x2xi8>
  %codes = nn.broadcast %0 : tensor<1x2xi8> to !codes
  %zeros = nn.constant dense<0> : !codes
  %1 = nn.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]]]> : tensor<2x1x2xf32>
  %2 = nn.broadcast %1 : tensor<2x1x2xf32> to tensor<2x16x2xf32>
  %scales = nn.reshape %2 : tensor<2x16x2xf32> to !w
  %w = nn.dequantize %codes, %scales, %zeros : !codes to !w
  %y = nn.matmul %x, %w : !x, !w
  return %y : !y
}

// CHECK-LABEL: func @short_blocks_stay
// CHECK: nn.matmul
func.func @short_blocks_stay(%x: !x) -> !y {
  %0 = nn.constant dense<[[-8, 7]]> : tensor<1x2xi8>
  %codes = nn.broadcast %0 : tensor<1x2xi8> to !codes
  %zeros = nn.constant dense<0> : !codes
  %1 = nn.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]], [[5.0, 6.0]], [[7.0, 8.0]]]> : tensor<4x1x2xf32>
  %2 = nn.broadcast %1 : tensor<4x1x2xf32> to tensor<4x8x2xf32>
  %scales = nn.reshape %2 : tensor<4x8x2xf32> to !w
  %w = nn.dequantize %codes, %scales, %zeros : !codes to !w
  %y = nn.matmul %x, %w : !x, !w
  return %y : !y
}

// CHECK-LABEL: func @bytes_without_blocks_stay
// CHECK: nn.matmul
func.func @bytes_without_blocks_stay(%x: !x) -> !y {
  %0 = nn.constant dense<[[-100, 100]]> : tensor<1x2xi8>
  %codes = nn.broadcast %0 : tensor<1x2xi8> to !codes
  %zeros = nn.constant dense<0> : !codes
  %1 = nn.constant dense<[[[1.0, 2.0]]]> : tensor<1x1x2xf32>
  %2 = nn.broadcast %1 : tensor<1x1x2xf32> to tensor<1x32x2xf32>
  %scales = nn.reshape %2 : tensor<1x32x2xf32> to !w
  %w = nn.dequantize %codes, %scales, %zeros : !codes to !w
  %y = nn.matmul %x, %w : !x, !w
  return %y : !y
}
