// RUN: onnx-opt %s --nn-fuse=plain --nn-plan-memory | FileCheck %s

!v = tensor<?xf32, #nn.dims<n>>

// CHECK-LABEL: func @a_chain_alternates_between_two_slots
// CHECK: nn.kernel({{.*}}) slot 0
// CHECK: nn.kernel({{.*}}) slot 1
// CHECK: nn.kernel({{.*}}) slot 0
// CHECK: nn.kernel({{.*}}) output 0
func.func @a_chain_alternates_between_two_slots(%x: !v) -> !v {
  %0 = nn.exp %x : !v
  %1 = nn.exp %0 : !v
  %2 = nn.exp %1 : !v
  %3 = nn.exp %2 : !v
  return %3 : !v
}

// CHECK-LABEL: func @a_live_value_keeps_its_slot
// CHECK: nn.kernel({{.*}}) slot 0
// CHECK: nn.kernel({{.*}}) slot 1
// CHECK: nn.kernel({{.*}}) slot 2
func.func @a_live_value_keeps_its_slot(%x: !v) -> !v {
  %0 = nn.exp %x : !v
  %1 = nn.exp %0 : !v
  %2 = nn.exp %1 : !v
  %3 = nn.add %0, %2 : !v
  return %3 : !v
}
