// RUN: onnx-opt %s --nn-fuse --nn-merge-kernels --nn-plan-memory --nn-record-stage=stage=planned | onnx-opt | FileCheck %s

!m = tensor<?x32xf32, #nn.dims<n>>

// CHECK-LABEL: func @an_epilogue_goes_on_past_a_stored_value
// CHECK:      %[[K:.*]]:2 = nn.kernel(%arg0) output 2 output 0
// CHECK:        %[[S:.*]] = nn.softmax
// CHECK-NEXT:   %[[T:.*]] = nn.exp %[[S]]
// CHECK-NEXT:   nn.yield %[[T]], %[[S]]
// CHECK:      nn.kernel(%[[K]]#0) output 1
func.func @an_epilogue_goes_on_past_a_stored_value(%x: !m) -> (!m, !m, !m) {
  %0 = nn.softmax %x [1] : !m
  %1 = nn.exp %0 : !m
  %2 = nn.softmax %1 [1] : !m
  return %0, %2, %1 : !m, !m, !m
}

// CHECK-LABEL: func @the_producer_waits_for_an_operand
// CHECK:      %[[S:.*]] = nn.kernel(%arg0) output 2
// CHECK:      nn.kernel(%arg0, %[[S]]) output 1 output 0
func.func @the_producer_waits_for_an_operand(%x: !m) -> (!m, !m, !m) {
  %0 = nn.exp %x : !m
  %1 = nn.softmax %x [1] : !m
  %2 = nn.mul %0, %1 : !m
  return %0, %2, %1 : !m, !m, !m
}

// CHECK-LABEL: func @nothing_crosses_a_check
// CHECK-COUNT-2: = nn.kernel({{.*}}) output {{[01]}} :
func.func @nothing_crosses_a_check(%x: !m) -> (!m, !m) {
  %0 = nn.exp %x : !m
  nn.check <n> else "empty" <>
  %1 = nn.neg %0 : !m
  return %0, %1 : !m, !m
}

// CHECK-LABEL: func @a_reader_of_other_positions_stays_apart
// CHECK-COUNT-2: = nn.kernel({{.*}}) output {{[01]}} :
func.func @a_reader_of_other_positions_stays_apart(%x: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %0 = nn.exp %x : tensor<8x8xf32>
  %1 = nn.transpose %0 [1, 0] : tensor<8x8xf32>
  return %0, %1 : tensor<8x8xf32>, tensor<8x8xf32>
}
