// RUN: onnx-opt %s --nn-zero-denormal-weights | FileCheck %s

!m = tensor<2x2xf32>

// 0x00800000 is the smallest normal number.
// CHECK-LABEL: func @only_denormals_become_zero
// CHECK-NEXT: dense<{{\[}}[0.000000e+00, 0.000000e+00], [1.17549435E-38, 1.000000e+00]]>
func.func @only_denormals_become_zero(%x: !m) -> !m {
  %w = nn.constant dense<[[0x007FFFFF, 0x80000001], [0x00800000, 1.0]]> : !m
  %0 = nn.matmul %x, %w : !m, !m
  return %0 : !m
}

// CHECK-LABEL: func @weights_are_found_under_views_and_widening
// CHECK-NEXT: dense<0.000000e+00>
func.func @weights_are_found_under_views_and_widening(%x: !m) -> !m {
  %w = nn.constant dense<0x0001> : tensor<2x2xbf16>
  %0 = nn.transpose %w [1, 0] : tensor<2x2xbf16>
  %1 = nn.cast %0 : tensor<2x2xbf16> to !m
  %2 = nn.matmul %x, %1 : !m, !m
  return %2 : !m
}

// The denormals of f16 are normal once they are widened.
// CHECK-LABEL: func @f16_stays
// CHECK-NEXT: dense<5.96{{[0-9]*}}e-08>
func.func @f16_stays(%x: !m) -> !m {
  %w = nn.constant dense<0x0001> : tensor<2x2xf16>
  %0 = nn.cast %w : tensor<2x2xf16> to !m
  %1 = nn.matmul %x, %0 : !m, !m
  return %1 : !m
}

// CHECK-LABEL: func @a_constant_that_another_op_reads_stays
// CHECK-NEXT: dense<1.40{{[0-9]*}}e-45>
func.func @a_constant_that_another_op_reads_stays(%x: !m) -> !m {
  %w = nn.constant dense<0x00000001> : !m
  %0 = nn.matmul %x, %w : !m, !m
  %1 = nn.div %0, %w : !m
  return %1 : !m
}
