// RUN: onnx-opt %s --nn-recognize-composites | FileCheck %s

!m = tensor<8x8xf32>
!column = tensor<8x1xf32>

// CHECK-LABEL: func @layer_norm
// CHECK-NEXT: nn.normalize %arg0 [1] epsilon = 2.500000e-01
// CHECK-NEXT: return
func.func @layer_norm(%x: !m) -> !m {
  %count = nn.constant dense<8.0> : !column
  %epsilon = nn.constant dense<0.25> : !column
  %0 = nn.reduce sum %x [1] : !m
  %mean = nn.div %0, %count : !column
  %1 = nn.broadcast %mean : !column to !m
  %centered = nn.sub %x, %1 : !m
  %2 = nn.mul %centered, %centered : !m
  %3 = nn.reduce sum %2 [1] : !m
  %variance = nn.div %3, %count : !column
  %4 = nn.add %variance, %epsilon : !column
  %5 = nn.sqrt %4 : !column
  %6 = nn.broadcast %5 : !column to !m
  %7 = nn.div %centered, %6 : !m
  return %7 : !m
}

// CHECK-LABEL: func @an_unbiased_variance_stays
// CHECK-NOT: nn.normalize
// CHECK: nn.sqrt
func.func @an_unbiased_variance_stays(%x: !m) -> !m {
  %count = nn.constant dense<8.0> : !column
  %fewer = nn.constant dense<7.0> : !column
  %epsilon = nn.constant dense<0.25> : !column
  %0 = nn.reduce sum %x [1] : !m
  %mean = nn.div %0, %count : !column
  %1 = nn.broadcast %mean : !column to !m
  %centered = nn.sub %x, %1 : !m
  %2 = nn.mul %centered, %centered : !m
  %3 = nn.reduce sum %2 [1] : !m
  %variance = nn.div %3, %fewer : !column
  %4 = nn.add %variance, %epsilon : !column
  %5 = nn.sqrt %4 : !column
  %6 = nn.broadcast %5 : !column to !m
  %7 = nn.div %centered, %6 : !m
  return %7 : !m
}

// CHECK-LABEL: func @gelu
// CHECK-NEXT: nn.gelu %arg0
// CHECK-NEXT: return
func.func @gelu(%x: !m) -> !m {
  %root = nn.constant dense<1.41421356> : !m
  %one = nn.constant dense<1.0> : !m
  %half = nn.constant dense<0.5> : !m
  %0 = nn.div %x, %root : !m
  %1 = nn.erf %0 : !m
  %2 = nn.add %1, %one : !m
  %3 = nn.mul %x, %2 : !m
  %4 = nn.mul %3, %half : !m
  return %4 : !m
}

// CHECK-LABEL: func @a_gate_with_another_constant_stays
// CHECK: nn.erf
// CHECK-NOT: nn.gelu
func.func @a_gate_with_another_constant_stays(%x: !m) -> !m {
  %root = nn.constant dense<1.414> : !m
  %one = nn.constant dense<1.0> : !m
  %half = nn.constant dense<0.5> : !m
  %0 = nn.div %x, %root : !m
  %1 = nn.erf %0 : !m
  %2 = nn.add %1, %one : !m
  %3 = nn.mul %x, %2 : !m
  %4 = nn.mul %3, %half : !m
  return %4 : !m
}

// CHECK-LABEL: func @attention_takes_its_scale_and_bias
// CHECK-NEXT: nn.attention %arg0, %arg1, %arg2 bias %arg3 {scale = 2.500000e-01 : f64}
// CHECK-NEXT: return
func.func @attention_takes_its_scale_and_bias(%q: !m, %k: !m, %v: !m, %bias: !m) -> !m {
  %four = nn.constant dense<4.0> : !m
  %0 = nn.matmul %q, %k : !m, !m
  %1 = nn.div %0, %four : !m
  %2 = nn.add %bias, %1 : !m
  %3 = nn.softmax %2 [1] : !m
  %4 = nn.matmul %3, %v : !m, !m
  return %4 : !m
}

// CHECK-LABEL: func @attention_takes_a_guard_against_nans
// CHECK-NEXT: nn.attention {{.*}} zero_nans
// CHECK-NEXT: return
func.func @attention_takes_a_guard_against_nans(%q: !m, %k: !m, %v: !m) -> !m {
  %zero = nn.constant dense<0.0> : !m
  %0 = nn.matmul %q, %k : !m, !m
  %1 = nn.softmax %0 [1] : !m
  %2 = nn.equal %1, %1 : !m
  %3 = nn.not %2 : tensor<8x8xi1>
  %4 = nn.select %3, %zero, %1 : !m
  %5 = nn.matmul %4, %v : !m, !m
  return %5 : !m
}

// CHECK-LABEL: func @a_softmax_over_queries_stays
// CHECK: nn.softmax
// CHECK-NEXT: nn.matmul
func.func @a_softmax_over_queries_stays(%q: !m, %k: !m, %v: !m) -> !m {
  %0 = nn.matmul %q, %k : !m, !m
  %1 = nn.softmax %0 [0] : !m
  %2 = nn.matmul %1, %v : !m, !m
  return %2 : !m
}

// CHECK-LABEL: func @scores_with_a_second_user_stay
// CHECK: nn.softmax
// CHECK-NEXT: nn.matmul
func.func @scores_with_a_second_user_stay(%q: !m, %k: !m, %v: !m) -> (!m, !m) {
  %0 = nn.matmul %q, %k : !m, !m
  %1 = nn.softmax %0 [1] : !m
  %2 = nn.matmul %1, %v : !m, !m
  return %2, %0 : !m, !m
}
