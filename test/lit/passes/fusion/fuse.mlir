// RUN: onnx-opt %s --nn-fuse | FileCheck %s

!m = tensor<8x8xf32>

// CHECK-LABEL: func @an_epilogue_joins_its_anchor
// CHECK: nn.kernel
// CHECK: nn.matmul
// CHECK-NEXT: nn.tanh
// CHECK-NEXT: nn.add
// CHECK-NOT: nn.kernel
func.func @an_epilogue_joins_its_anchor(%a: !m, %b: !m) -> !m {
  %0 = nn.matmul %a, %b : !m, !m
  %1 = nn.tanh %0 : !m
  %2 = nn.add %0, %1 : !m
  return %2 : !m
}

// CHECK-LABEL: func @an_anchor_never_runs_twice
// CHECK: nn.matmul
// CHECK-NEXT: nn.yield
// CHECK-NOT: nn.matmul
func.func @an_anchor_never_runs_twice(%a: !m, %b: !m) -> (!m, !m) {
  %0 = nn.matmul %a, %b : !m, !m
  %1 = nn.tanh %0 : !m
  %2 = nn.exp %0 : !m
  return %1, %2 : !m, !m
}

// CHECK-LABEL: func @an_operand_that_is_read_often_is_stored
// CHECK: nn.exp
// CHECK-NEXT: nn.yield
func.func @an_operand_that_is_read_often_is_stored(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %0 = nn.exp %a : tensor<64x64xf32>
  %1 = nn.matmul %0, %a : tensor<64x64xf32>, tensor<64x64xf32>
  return %1 : tensor<64x64xf32>
}
