// RUN: onnx-opt %s --nn-narrow-scales | FileCheck %s

!x = tensor<1x16xf32>
!codes = tensor<1x2x16xi32>
!scales = tensor<1x1x16xf32>
!pair = tensor<1x1x2xf32>
!zeros = tensor<1x1x16xui8>

// CHECK-LABEL: func @eight_digits_of_any_size
// CHECK: nn.cast {{.*}} to tensor<1x1x16xbf16>
func.func @eight_digits_of_any_size(%x: !x, %c: !codes, %z: !zeros) -> !x {
  %0 = nn.constant dense<[[[-255.0, 0x7F000000]]]> : !pair
  %s = nn.concat %0, %0, %0, %0, %0, %0, %0, %0 axis = 2
      : !pair, !pair, !pair, !pair, !pair, !pair, !pair, !pair
  %1 = nn.block_matmul %x, %c, %s, %z bits = 4 : !x, !codes, !scales, !zeros to !x
  return %1 : !x
}

// CHECK-LABEL: func @eleven_digits
// CHECK: nn.cast {{.*}} to tensor<1x1x16xf16>
func.func @eleven_digits(%x: !x, %c: !codes, %z: !zeros) -> !x {
  %0 = nn.constant dense<[[[2047.0, 0x33800000]]]> : !pair
  %s = nn.concat %0, %0, %0, %0, %0, %0, %0, %0 axis = 2
      : !pair, !pair, !pair, !pair, !pair, !pair, !pair, !pair
  %1 = nn.block_matmul %x, %c, %s, %z bits = 4 : !x, !codes, !scales, !zeros to !x
  return %1 : !x
}

// CHECK-LABEL: func @eleven_digits_below_the_range_of_f16
// CHECK-NOT: nn.cast
func.func @eleven_digits_below_the_range_of_f16(%x: !x, %c: !codes, %z: !zeros) -> !x {
  %0 = nn.constant dense<[[[2047.0, 0x33000000]]]> : !pair
  %s = nn.concat %0, %0, %0, %0, %0, %0, %0, %0 axis = 2
      : !pair, !pair, !pair, !pair, !pair, !pair, !pair, !pair
  %1 = nn.block_matmul %x, %c, %s, %z bits = 4 : !x, !codes, !scales, !zeros to !x
  return %1 : !x
}

// CHECK-LABEL: func @eleven_digits_above_it
// CHECK-NOT: nn.cast
func.func @eleven_digits_above_it(%x: !x, %c: !codes, %z: !zeros) -> !x {
  %0 = nn.constant dense<[[[2047.0, 65536.0]]]> : !pair
  %s = nn.concat %0, %0, %0, %0, %0, %0, %0, %0 axis = 2
      : !pair, !pair, !pair, !pair, !pair, !pair, !pair, !pair
  %1 = nn.block_matmul %x, %c, %s, %z bits = 4 : !x, !codes, !scales, !zeros to !x
  return %1 : !x
}
