// RUN: onnx-opt %s --nn-mark-sparse-products | FileCheck %s

!m = tensor<2x2xf32>

// CHECK-LABEL: func @a_product_after_a_relu_is_marked
// CHECK: nn.matmul %arg0, %{{[0-9]+}} :
// CHECK: nn.matmul {{.*}} {sparse}
func.func @a_product_after_a_relu_is_marked(%x: !m) -> !m {
  %w = nn.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !m
  %zero = nn.constant dense<0.0> : !m
  %0 = nn.matmul %x, %w : !m, !m
  %1 = nn.add %0, %w : !m
  %2 = nn.max %1, %zero : !m
  %3 = nn.matmul %2, %w : !m, !m
  return %3 : !m
}

// CHECK-LABEL: func @a_residual_sum_leaves_few_zeros
// CHECK-NOT: sparse
// CHECK: return
func.func @a_residual_sum_leaves_few_zeros(%x: !m) -> !m {
  %w = nn.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !m
  %zero = nn.constant dense<0.0> : !m
  %0 = nn.matmul %x, %w : !m, !m
  %1 = nn.add %0, %x : !m
  %2 = nn.max %1, %zero : !m
  %3 = nn.matmul %2, %w : !m, !m
  return %3 : !m
}

// CHECK-LABEL: func @weights_must_be_known_to_be_finite
// CHECK-NOT: sparse
// CHECK: return
func.func @weights_must_be_known_to_be_finite(%x: !m) -> (!m, !m) {
  %w = nn.constant dense<[[1.0, 2.0], [3.0, 0x7F800000]]> : !m
  %zero = nn.constant dense<0.0> : !m
  %0 = nn.matmul %x, %w : !m, !m
  %1 = nn.max %0, %zero : !m
  %2 = nn.matmul %1, %w : !m, !m
  %3 = nn.matmul %1, %x : !m, !m
  return %2, %3 : !m, !m
}
