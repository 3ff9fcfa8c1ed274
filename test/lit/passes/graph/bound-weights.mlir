// RUN: onnx-opt %s --nn-bound-weights | FileCheck %s

!packed = tensor<1x1x4xi8>
!w = tensor<4x1xi8>

// CHECK-LABEL: func @sums_of_128_are_marked
// CHECK: nn.unpack {{.*}} small_pairs}
func.func @sums_of_128_are_marked() -> !w {
  %c = nn.constant dense<[[[64, 64, -64, -64]]]> : !packed
  %0 = nn.unpack %c axis = 0 {interleave = 4} : !packed to !w
  return %0 : !w
}

// CHECK-LABEL: func @opposite_signs_cancel
// CHECK: nn.unpack {{.*}} small_pairs}
func.func @opposite_signs_cancel() -> !w {
  %c = nn.constant dense<[[[-128, 127, 127, -128]]]> : !packed
  %0 = nn.unpack %c axis = 0 {interleave = 4} : !packed to !w
  return %0 : !w
}

// CHECK-LABEL: func @a_sum_of_129_stays
// CHECK: nn.unpack
// CHECK-NOT: small_pairs
// CHECK: return
func.func @a_sum_of_129_stays() -> !w {
  %c = nn.constant dense<[[[0, 0, 64, 65]]]> : !packed
  %0 = nn.unpack %c axis = 0 {interleave = 4} : !packed to !w
  return %0 : !w
}

// CHECK-LABEL: func @a_sum_of_minus_129_stays
// CHECK: nn.unpack
// CHECK-NOT: small_pairs
// CHECK: return
func.func @a_sum_of_minus_129_stays() -> !w {
  %c = nn.constant dense<[[[-64, -65, 0, 0]]]> : !packed
  %0 = nn.unpack %c axis = 0 {interleave = 4} : !packed to !w
  return %0 : !w
}

// CHECK-LABEL: func @bytes_that_are_not_interleaved_stay
// CHECK: nn.unpack
// CHECK-NOT: small_pairs
// CHECK: return
func.func @bytes_that_are_not_interleaved_stay() -> tensor<1x4xi8> {
  %c = nn.constant dense<[[[1, 2, 3, 4]]]> : !packed
  %0 = nn.unpack %c axis = 0 : !packed to tensor<1x4xi8>
  return %0 : tensor<1x4xi8>
}

// CHECK-LABEL: func @an_input_stays
// CHECK: nn.unpack
// CHECK-NOT: small_pairs
// CHECK: return
func.func @an_input_stays(%c: !packed) -> !w {
  %0 = nn.unpack %c axis = 0 {interleave = 4} : !packed to !w
  return %0 : !w
}
