// RUN: onnx-opt %s --nn-evaluate-constants | FileCheck %s

// CHECK-LABEL: func @arithmetic_is_computed
// CHECK-NEXT: nn.constant dense<[2.000000e+00, 3.000000e+00]>
// CHECK-NEXT: return
func.func @arithmetic_is_computed() -> tensor<2xf32> {
  %0 = nn.constant dense<[4.0, 9.0]> : tensor<2xf32>
  %1 = nn.sqrt %0 : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func @a_broadcast_stays
// CHECK: nn.broadcast
func.func @a_broadcast_stays() -> tensor<999x2xf32> {
  %0 = nn.constant dense<[[4.0, 9.0]]> : tensor<1x2xf32>
  %1 = nn.broadcast %0 : tensor<1x2xf32> to tensor<999x2xf32>
  return %1 : tensor<999x2xf32>
}
