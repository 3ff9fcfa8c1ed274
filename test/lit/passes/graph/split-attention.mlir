// RUN: onnx-opt %s --nn-split-attention | FileCheck %s

!q = tensor<4x?x8xf32, #nn.dims<new>>
!k = tensor<4x8x?xf32, #nn.dims<total>>
!v = tensor<4x?x8xf32, #nn.dims<total>>

// CHECK-LABEL: func @few_queries_get_several_parts
// CHECK: nn.partial_attention
// CHECK-SAME: #nn.dims<new, max(1, floordiv(total + 1023, 1024) * less(new, 33))>
// CHECK-NOT: nn.attention
func.func @few_queries_get_several_parts(%q: !q, %k: !k, %v: !v) -> !q {
  %0 = nn.attention %q, %k, %v {scale = 1.0} : !q, !k, !v
  return %0 : !q
}

!stored = tensor<2x1x?x8xf32, #nn.dims<total>>
!repeated = tensor<2x2x?x8xf32, #nn.dims<total>>

// CHECK-LABEL: func @heads_that_share_keys_become_rows
// CHECK: nn.partial_attention {{.*}} : (tensor<2x?x8xf32, #nn.dims<2 * new>>,
func.func @heads_that_share_keys_become_rows(%q: !q, %x: !stored) -> !q {
  %0 = nn.broadcast %x : !stored to !repeated
  %v = nn.reshape %0 : !repeated to !v
  %k = nn.transpose %v [0, 2, 1] : !v
  %1 = nn.attention %q, %k, %v {scale = 1.0} : !q, !k, !v
  return %1 : !q
}

!once = tensor<1x2x?x8xf32, #nn.dims<total>>

// CHECK-LABEL: func @heads_that_alternate_stay_apart
// CHECK: nn.partial_attention {{.*}} : (tensor<4x?x8xf32, #nn.dims<new>>,
func.func @heads_that_alternate_stay_apart(%q: !q, %x: !once) -> !q {
  %0 = nn.broadcast %x : !once to !repeated
  %v = nn.reshape %0 : !repeated to !v
  %k = nn.transpose %v [0, 2, 1] : !v
  %1 = nn.attention %q, %k, %v {scale = 1.0} : !q, !k, !v
  return %1 : !q
}

// CHECK-LABEL: func @a_sequence_on_itself_stays
// CHECK-NEXT: nn.attention
func.func @a_sequence_on_itself_stays(%k: !k, %v: !v) -> !v {
  %0 = nn.attention %v, %k, %v {scale = 1.0} : !v, !k, !v
  return %0 : !v
}

// CHECK-LABEL: func @many_queries_stay
// CHECK-NEXT: nn.attention
func.func @many_queries_stay(%q: tensor<4x33x8xf32>, %k: !k, %v: !v) -> tensor<4x33x8xf32> {
  %0 = nn.attention %q, %k, %v {scale = 1.0} : tensor<4x33x8xf32>, !k, !v
  return %0 : tensor<4x33x8xf32>
}
