// RUN: onnx-opt %s --nn-sink-widening | FileCheck %s

!f = tensor<4x4xf32>
!h = tensor<4x4xf16>
!u = tensor<4x4xui8>
!s = tensor<4x4xi8>

// CHECK-LABEL: func @weights_are_transposed_while_narrow
// CHECK: %[[NARROW:.*]] = nn.transpose {{.*}} : tensor<4x4xf16>
// CHECK-NEXT: nn.cast %[[NARROW]]
func.func @weights_are_transposed_while_narrow() -> !f {
  %w = nn.constant dense<0.3> : !h
  %0 = nn.cast %w : !h to !f
  %1 = nn.transpose %0 [1, 0] : !f
  return %1 : !f
}

// CHECK-LABEL: func @a_cast_of_an_input_stays
// CHECK-NEXT: nn.cast
// CHECK-NEXT: nn.transpose
func.func @a_cast_of_an_input_stays(%x: !h) -> !f {
  %0 = nn.cast %x : !h to !f
  %1 = nn.transpose %0 [1, 0] : !f
  return %1 : !f
}

// CHECK-LABEL: func @a_view_moves_to_each_operand_of_a_dequantization
// CHECK-DAG: %[[X:.*]] = nn.transpose %arg0
// CHECK-DAG: %[[SCALE:.*]] = nn.transpose %arg1
// CHECK-DAG: %[[ZERO:.*]] = nn.transpose %arg2
// CHECK: nn.dequantize %[[X]], %[[SCALE]], %[[ZERO]]
// CHECK-NEXT: return
func.func @a_view_moves_to_each_operand_of_a_dequantization(%x: !u, %scale: !f, %zero: !u) -> !f {
  %0 = nn.dequantize %x, %scale, %zero : !u to !f
  %1 = nn.transpose %0 [1, 0] : !f
  return %1 : !f
}

// CHECK-LABEL: func @a_concatenation_stays_quantized
// CHECK-NEXT: nn.concat %arg0, %arg0
// CHECK-NEXT: return
func.func @a_concatenation_stays_quantized(%x: !u) -> tensor<8x4xui8> {
  %scale = nn.constant dense<0.5> : !f
  %zero = nn.constant dense<3> : !u
  %scales = nn.constant dense<0.5> : tensor<8x4xf32>
  %zeros = nn.constant dense<3> : tensor<8x4xui8>
  %0 = nn.dequantize %x, %scale, %zero : !u to !f
  %1 = nn.concat %0, %0 axis = 0 : !f, !f
  %2 = nn.quantize %1, %scales, %zeros : tensor<8x4xf32> to tensor<8x4xui8>
  return %2 : tensor<8x4xui8>
}

// CHECK-LABEL: func @another_scale_or_zero_point_stays
// CHECK: nn.dequantize
// CHECK-COUNT-2: nn.quantize
func.func @another_scale_or_zero_point_stays(%x: !u) -> (!u, !u) {
  %scale = nn.constant dense<0.5> : !f
  %zero = nn.constant dense<3> : !u
  %other_scale = nn.constant dense<0.25> : !f
  %other_zero = nn.constant dense<4> : !u
  %0 = nn.dequantize %x, %scale, %zero : !u to !f
  %1 = nn.quantize %0, %other_scale, %zero : !f to !u
  %2 = nn.quantize %0, %scale, %other_zero : !f to !u
  return %1, %2 : !u, !u
}

// CHECK-LABEL: func @activations_become_unsigned
// CHECK: %[[Q:.*]] = nn.quantize {{.*}} to tensor<4x4xui8>
// CHECK: nn.dequantize %[[Q]],
func.func @activations_become_unsigned(%x: !f) -> !f {
  %scale = nn.constant dense<0.5> : !f
  %zero = nn.constant dense<3> : !s
  %0 = nn.quantize %x, %scale, %zero : !f to !s
  %1 = nn.dequantize %0, %scale, %zero : !s to !f
  return %1 : !f
}

// CHECK-LABEL: func @weights_keep_their_sign
// CHECK: nn.dequantize {{.*}} : tensor<4x4xi8>
func.func @weights_keep_their_sign() -> !f {
  %w = nn.constant dense<1.5> : !f
  %scale = nn.constant dense<0.5> : !f
  %zero = nn.constant dense<3> : !s
  %0 = nn.quantize %w, %scale, %zero : !f to !s
  %1 = nn.dequantize %0, %scale, %zero : !s to !f
  return %1 : !f
}
